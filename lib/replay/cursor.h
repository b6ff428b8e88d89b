/* cursor.h - how far a named replay has come, kept in a record. */
#ifndef QD_REPLAY_CURSOR_H
#define QD_REPLAY_CURSOR_H

#include "base/buffer.h"

/* A place in a source. */
struct qd_replay_place {
	uint64_t passed; /* the seq of the last message passed, or their number in a file */
	uint64_t source; /* tells this source from another of the same name */
};

/* All zeros is no cursor. */
struct qd_replay_cursor {
	struct qd_connection *connection;
	struct qd_buffer key;
	struct qd_replay_place place; /* as last committed; zeros at first */
};

/*
 * Takes the cursor of that name within scope, until the connection ends.  Fails with
 * QD_RC_OBJECT_IN_USE if another run has it.  Close it even after a failure.
 */
int qd_replay_cursor_open(struct qd_replay_cursor *cursor, struct qd_connection *connection,
                          const char *scope, const char *name, struct qd_error *error);

/* Commits the connection's unit of work, with the cursor's move to place. */
int qd_replay_cursor_commit(struct qd_replay_cursor *cursor, struct qd_replay_place place,
                            struct qd_error *error);

void qd_replay_cursor_close(struct qd_replay_cursor *cursor);

#endif
