/* log.h - the format of a queue's log: a header, and then frames. */
#ifndef QD_STORE_LOG_H
#define QD_STORE_LOG_H

#include "store/private.h"

#define QD_LOG_HEADER_BYTES 512
#define QD_FRAME_HEADER_BYTES 16

/* One generation of one queue's log, open. */
struct qd_log {
	char queue[QD_NAME_MAX + 1];
	uint64_t id; /* random, and the same in every generation */
	uint64_t generation;
	int file;

	/* Both NULL but for a log in the history. */
	const char *kept_as;
	struct qd_archive *archive; /* if it is gzipped */
};

/* What a log was when it went into the history.  Times are those of commits that are not copies. */
struct qd_seal {
	uint64_t last_commit; /* an offset; 0: there is none */
	uint64_t next_seq;
	int64_t low_time_ns;
	int64_t high_time_ns;
	int64_t regress_ns; /* the furthest that a commit's time lies behind an earlier one's */
};

struct qd_log_header {
	uint64_t first_seq; /* messages before it are copies from an earlier generation */
	int64_t created_ns;
	int64_t last_put_ms; /* both as of the log's creation */
	int64_t last_get_ms;
	uint64_t proven; /* bad bytes before this are damage; 0 if it is unreadable itself */
	bool is_sealed;  /* means nothing in the live log: a rotation was cut short */
	struct qd_seal seal;
};

/* Opens the live log.  QD_RC_UNKNOWN_OBJECT_NAME if there is none. */
int qd_log_open(struct qd_store *store, const char *queue, struct qd_log *log,
                struct qd_log_header *header, struct qd_error *error);

/* Sets log's id and generation from a header, which must name log->queue. */
int qd_log_parse_header(const uint8_t bytes[QD_LOG_HEADER_BYTES], struct qd_log *log,
                        struct qd_log_header *header, struct qd_error *error);

/* The proven length, whatever the rest of the header is like; 0 if it is damaged. */
uint64_t qd_log_parse_proof(const uint8_t bytes[QD_LOG_HEADER_BYTES]);

/* Makes an empty log.  Its name is not yet durable. */
int qd_log_create(struct qd_store *store, const char *queue, struct qd_error *error);

/* The same in steps.  The caller syncs a draft and installs it, or discards it; both close it. */
int qd_log_draft(struct qd_store *store, const char *queue, struct qd_log *log,
                 struct qd_error *error);
void qd_log_discard(struct qd_store *store, struct qd_log *log);
int qd_log_install(struct qd_store *store, struct qd_log *log, struct qd_error *error);

/* Each writes its part of the header, and then syncs the whole file. */
int qd_log_complete(struct qd_store *store, const struct qd_log *log,
                    const struct qd_log_header *header, bool may_spend, struct qd_error *error);
int qd_log_prove(struct qd_store *store, const struct qd_log *log, uint64_t length,
                 struct qd_error *error);
int qd_log_seal(struct qd_store *store, const struct qd_log *log, const struct qd_seal *seal,
                struct qd_error *error);

int qd_log_write(struct qd_store *store, const struct qd_log *log, struct qd_bytes bytes,
                 uint64_t offset, bool may_spend, struct qd_error *error);

/* Reads what should be there; what the file lacks comes as zeros, which no frame passes for. */
int qd_log_read(const struct qd_log *log, void *data, size_t length, uint64_t offset,
                struct qd_error *error);

static inline int qd_log_damaged(const struct qd_log *log, uint64_t offset, struct qd_error *error)
{
	if (log->kept_as)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED, "%s is damaged at offset %" PRIu64,
		               log->kept_as, offset);
	return qd_fail(error, QD_RC_OBJECT_DAMAGED,
	               "%s is damaged at offset %" PRIu64 " of its log; run qctl repair",
	               log->queue, offset);
}

/* ---- Frames ---- */

enum qd_frame_kind {
	QD_FRAME_MESSAGES = 1,
	QD_FRAME_COMMIT = 2,
	QD_FRAME_OPERATIONS = 3, /* they take effect only when a commit includes them */
	QD_FRAME_SPILL = 4,      /* its body is frames, and means nothing until then either */
	QD_FRAME_PADDING = 5,
};

struct qd_frame {
	enum qd_frame_kind kind;
	uint32_t length; /* with its header */
};

/* Fills in a header, but for the checksum that ties it to a place. */
void qd_frame_describe(uint8_t *frame, enum qd_frame_kind kind, size_t length);

/* Adds room for a header, and returns its place for qd_frame_end. */
size_t qd_frame_begin(struct qd_buffer *frames);
void qd_frame_end(struct qd_buffer *frames, size_t start, enum qd_frame_kind kind);

/* Ties each of a series of frames to its place in a log. */
void qd_frames_stamp(const struct qd_log *log, uint8_t *frames, size_t length, uint64_t offset);

/* Whether a whole, sound frame is at the start of bytes. */
bool qd_frame_is_sound(const struct qd_log *log, struct qd_bytes bytes, uint64_t offset,
                       struct qd_frame *frame);

/* ---- Reading frames through a window ---- */

struct qd_log_reader {
	const struct qd_log *log;
	uint64_t end;
	struct qd_bytes window; /* a caller that has the bytes at hand may set these two */
	uint64_t window_offset;
	struct qd_buffer memory;
};

/* Unchecked bytes, which last until the next read. */
int qd_log_reader_view(struct qd_log_reader *reader, uint64_t offset, size_t length,
                       const uint8_t **bytes, struct qd_error *error);

int qd_log_reader_header(struct qd_log_reader *reader, uint64_t offset, struct qd_frame *frame,
                         struct qd_error *error);

/* Reads and checks a frame that must be of that kind.  The body lasts until the next read. */
int qd_log_reader_body(struct qd_log_reader *reader, uint64_t offset, enum qd_frame_kind kind,
                       struct qd_bytes *body, struct qd_error *error);
void qd_log_reader_free(struct qd_log_reader *reader);

/* ---- Reading among damage ---- */

/* Moves *offset on to the next sound header.  If there is none, *frame is all zeros. */
int qd_log_reader_seek(struct qd_log_reader *reader, uint64_t *offset, struct qd_frame *frame,
                       struct qd_error *error);

/* For a log without a header: sets an id under which its frames are sound, if it has any. */
int qd_log_learn_salt(struct qd_log *log, uint64_t file_bytes, bool *is_learnt,
                      struct qd_error *error);

enum qd_frame_health {
	QD_FRAME_INTACT,    /* its body is, whatever its header is like */
	QD_FRAME_CORRECTED, /* one byte of it has been changed, which makes the checksum right */
	QD_FRAME_LOST,
};

/* For what is known to have been a messages frame of that length. */
enum qd_frame_health qd_frame_mend(const struct qd_log *log, uint8_t *frame, size_t length,
                                   uint64_t offset);

#endif
