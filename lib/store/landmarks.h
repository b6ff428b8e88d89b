/*
 * landmarks.h - the notes of a gzipped log, which spare a reader from decompressing what it skips.
 *
 * They are a copy of the log's header, the first commit in each member, and how many messages each
 * included frame of operations stands for.  All zeros is the landmarks of a plain log: none.
 */
#ifndef QD_STORE_LANDMARKS_H
#define QD_STORE_LANDMARKS_H

#include "store/operation.h"

struct qd_landmarks {
	const uint8_t *header;
	struct qd_bytes commits;
	struct qd_bytes includes;
};

/* Reads the commits of a plain log, and adds its notes. */
int qd_landmarks_survey(const struct qd_log *log, uint64_t length, struct qd_buffer *notes,
                        struct qd_error *error);

/* The landmarks point into the notes.  False if those are malformed. */
bool qd_landmarks_parse(struct qd_bytes notes, struct qd_landmarks *landmarks);

/* Given where a commit ends, the offset of the next if that is known, and else end itself. */
uint64_t qd_landmarks_leap(const struct qd_landmarks *landmarks, uint64_t end);

/* The last known commit before which all lies before seq or before time_ns; 0 if none. */
uint64_t qd_landmarks_seek(const struct qd_landmarks *landmarks, uint64_t seq, int64_t time_ns);

/* Sets *count to the messages of the operations at that offset, if it is known. */
bool qd_landmarks_count(const struct qd_landmarks *landmarks, uint64_t offset, uint64_t *count);

#endif
