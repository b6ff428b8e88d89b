/*
 * replay.h - read a window of a queue's history, or of an export, at a chosen pace.
 *
 * Fill in the first members of a zeroed replay, open its cursor if it has one, and start it on a
 * source.  Call qd_replay_next until it fails, and close it whatever has happened.
 */
#ifndef QD_REPLAY_REPLAY_H
#define QD_REPLAY_REPLAY_H

#include "replay/cursor.h"
#include "replay/schedule.h"

/* Yields at least one message, with a descriptor, or fails with QD_RC_NO_MSG_AVAILABLE. */
typedef int qd_export_reader(void *context, struct qd_batch *batch, struct qd_error *error);

struct qd_export_source {
	qd_export_reader *read;
	void *context;
	const char *name;
	uint64_t identity; /* differs between exports */
};

struct qd_replay {
	struct qd_history_window window;
	bool allows_partial;
	struct qd_schedule schedule; /* with a speed of 0 there are no pauses */
	struct qd_replay_cursor cursor;

	struct qd_history_extent extent; /* of a queue, once started */

	struct qd_history *history;
	struct qd_export_source export;
	struct qd_batch unread; /* what is left of the source's latest batch */
	struct qd_replay_place place;
	int64_t start_ns;   /* when the first message went; 0 until then */
	bool has_just_gone; /* the latest call yielded messages */
};

/*
 * The queue is open for browsing.  Unless it is to follow, the replay stops where the queue ends
 * now.  Fails with QD_RC_HISTORY_GONE, saying what is left, if part of the window has been dropped.
 */
int qd_replay_start(struct qd_replay *replay, struct qd_queue *queue, bool follows,
                    struct qd_error *error);

int qd_replay_start_export(struct qd_replay *replay, const struct qd_export_source *export,
                           struct qd_error *error);

/*
 * Yields the next messages that are due, as qd_browse_batch would under these options.  So that its
 * caller can commit or stop, it yields an empty batch before a pause, and often during one.
 */
int qd_replay_next(struct qd_replay *replay, const struct qd_get_options *options,
                   struct qd_batch *batch, struct qd_error *error);

/* Commits the unit of the cursor's connection, with the cursor past all that has been yielded. */
int qd_replay_commit(struct qd_replay *replay, struct qd_error *error);

void qd_replay_close(struct qd_replay *replay);

#endif
