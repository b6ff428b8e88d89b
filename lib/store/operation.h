/* operation.h - the format of commit frames, and of the operations that they list. */
#ifndef QD_STORE_OPERATION_H
#define QD_STORE_OPERATION_H

#include "store/log.h"
#include "store/run.h"

#define QD_COMMIT_HEADER_BYTES 60
#define QD_OPERATION_MAX_BYTES 80

/* A decision includes what was prepared, which includes spills; and a decision may be spilled. */
#define QD_INCLUDE_DEPTH_MAX 3

/* A commit points back to the last one before its own stretch of the log, for two sizes. */
#define QD_NEAR_STRETCH_BYTES (256 * QD_KIB)
#define QD_FAR_STRETCH_BYTES (16 * QD_MIB)

enum qd_commit_flag {
	QD_COMMIT_AWAITED = 1 << 0, /* it was synced before anyone saw it */
	QD_COMMIT_COPY = 1 << 1,    /* a rotation wrote it; it repeats an earlier generation */
};

struct qd_commit_frame {
	uint64_t first_seq;
	uint64_t count;
	int64_t time_ns;
	int64_t high_time_ns; /* the latest so far in this log, copies apart; it never falls */
	uint64_t near;        /* offsets; 0: there is none */
	uint64_t far;
	uint32_t epoch;
	uint32_t flags;
	uint32_t span; /* bytes of its messages frames, which lie just before it */

	/* Set by reading. */
	uint64_t offset;
	struct qd_bytes operations;
};

enum qd_operation_kind {
	QD_OPERATION_FRAME = 1,   /* bytes: the runs that follow are in the next messages frame */
	QD_OPERATION_RUN = 2,     /* run */
	QD_OPERATION_ORIGIN = 3,  /* first, time_ns: what the copies that follow had */
	QD_OPERATION_INCLUDE = 4, /* offset of a frame of operations */
	QD_OPERATION_CONSUME = 5, /* first, last, cause */
	QD_OPERATION_RETURN = 6,  /* first, last, schedule; only its backouts unless reschedules */
	QD_OPERATION_HOLD = 7,    /* id, offset: those operations are prepared */
	QD_OPERATION_RELEASE = 8, /* id: it has been decided */
	QD_OPERATION_DROP = 9,
	QD_OPERATION_SKIPPABLE = 128, /* from here on a reader may ignore what it does not know */
};

struct qd_operation {
	enum qd_operation_kind kind;
	enum qd_cause cause;
	uint64_t first;
	uint64_t last;
	uint64_t id;
	uint64_t offset;
	uint64_t bytes;
	int64_t time_ns;
	bool reschedules;
	struct qd_schedule schedule;
	const struct qd_run *run;
};

void qd_operation_add(struct qd_buffer *operations, const struct qd_operation *operation);

/* Each adds a whole frame.  The span of a frame of operations is all that frames holds so far. */
void qd_commit_frame_add(struct qd_buffer *frames, const struct qd_commit_frame *commit);
void qd_operations_frame_add(struct qd_buffer *frames, struct qd_bytes operations);

/* Reads the next commit from *offset on, and moves *offset past it; commit->offset is 0 if none. */
int qd_commit_frame_next(struct qd_log_reader *reader, uint64_t *offset,
                         struct qd_commit_frame *commit, struct qd_error *error);

/*
 * Visits a commit's operations in order, included ones too.  Frames, origins and includes are not
 * shown; they go into the runs, which come with their sequence numbers, times and places.
 */
typedef int qd_operation_visitor(void *context, const struct qd_operation *operation,
                                 struct qd_error *error);
int qd_commit_frame_walk(const struct qd_log *log, const struct qd_commit_frame *commit,
                         qd_operation_visitor *visit, void *context, struct qd_error *error);

/* The same for what a hold in that commit points at. */
int qd_held_operations_walk(const struct qd_log *log, const struct qd_commit_frame *commit,
                            uint64_t offset, qd_operation_visitor *visit, void *context,
                            struct qd_error *error);

/* ---- The same walk, a step at a time ---- */

/* A list of operations that is being read, and the frame that its next run is in. */
struct qd_walk_list {
	uint64_t offset;
	uint32_t span;
	struct qd_scanner rest;
	uint64_t frame;
	uint64_t frame_bytes;
	uint32_t place;
	struct qd_log_reader reader;
};

struct qd_walk {
	const struct qd_log *log;
	uint64_t end; /* all that is included lies before this */
	uint64_t seq; /* of the next run */
	int64_t time_ns;
	struct qd_run run;
	uint64_t included;
	bool is_entering;
	unsigned depth;
	struct qd_walk_list lists[QD_INCLUDE_DEPTH_MAX + 1];
};

/* The commit's operations must last until the walk is ended. */
void qd_walk_start(struct qd_walk *walk, const struct qd_log *log,
                   const struct qd_commit_frame *commit);

/* The kind is 0 at the end.  Includes are shown too, just before what they include. */
int qd_walk_next(struct qd_walk *walk, struct qd_operation *operation, struct qd_error *error);

/* Passes unread over the include that was just shown, which stands for count messages. */
void qd_walk_skip(struct qd_walk *walk, uint64_t count);
void qd_walk_end(struct qd_walk *walk);

#endif
