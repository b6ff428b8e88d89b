/* survey.h - find out from a damaged log what its queue holds, and how sure that is. */
#ifndef QD_STORE_SURVEY_H
#define QD_STORE_SURVEY_H

#include "store/messages.h"
#include "store/queue.h"

enum qd_doubt {
	QD_DOUBT_NONE,
	QD_DOUBT_UNCOMMITTED,
	QD_DOUBT_CONSUMED,
	QD_DOUBT_PREPARED_PUT,
	QD_DOUBT_PREPARED_GET,
	QD_DOUBT_CORRECTED,
	QD_DOUBT_COUNT,
};

/* A messages frame, read with all the help that its checksums give. */
struct qd_salvaged_frame {
	uint64_t offset; /* 0: none has been read */
	struct qd_buffer bytes;
	enum qd_frame_health health;
	struct qd_decoder decoder;
	uint32_t count; /* of messages; 0 if they are lost */
};

int qd_salvaged_frame_read(struct qd_salvaged_frame *frame, const struct qd_log *log,
                           uint64_t offset, uint32_t length, struct qd_error *error);

/* Bytes that may have held a commit. */
struct qd_loss {
	uint64_t offset;
	uint64_t end;
};

struct qd_survey {
	/* The caller sets these, and of the queue its store and its log. */
	struct qd_store_queue queue;
	uint64_t file_bytes;
	uint64_t proven; /* every commit before this did happen */
	bool reads_tail; /* those after it may have, since the journal cannot say */
	uint32_t epoch;  /* which they must be of; 0: any */

	uint64_t last_commit; /* in the tail; 0: it has none */
	uint64_t end;
	uint64_t consumed_below; /* a lost commit may have consumed any message before this */
	struct qd_buffer losses;

	/* Its own. */
	struct qd_log_reader reader;
	struct qd_buffer frames;
	struct qd_salvaged_frame frame;
};

/* Sets last_commit and end. */
int qd_survey_measure(struct qd_survey *survey, struct qd_error *error);

/* After that, fills the queue's index with every message that may still be on it. */
int qd_survey_take(struct qd_survey *survey, struct qd_error *error);

enum qd_doubt qd_survey_doubt(const struct qd_survey *survey, const struct qd_run *run);

/* Closes its log too. */
void qd_survey_free(struct qd_survey *survey);

#endif
