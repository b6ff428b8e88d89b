/*
 * apply.h - run a script for each message of a unit of work, and set aside those that it refuses.
 *
 * Fill in the first members of a zeroed applier.  Give it each batch that the lane yields, and end
 * each unit with qd_applier_commit or qd_applier_roll_back.
 */
#ifndef QD_SQL_APPLY_H
#define QD_SQL_APPLY_H

#include "gate/gate.h"
#include "qdeck-database.h"
#include "sql/script.h"

enum qd_savepoint_step {
	QD_SAVEPOINT_MAKE,
	QD_SAVEPOINT_UNDO,
	QD_SAVEPOINT_RELEASE,
	QD_SAVEPOINT_STEP_COUNT,
};

struct qd_applier {
	struct qd_database *database;
	struct qd_script *script;
	struct qd_lane *lane;
	bool keeps_groups; /* the gets do, and a group has one fate */

	uint64_t applied; /* messages, in the units that were committed */

	/* After a failure, if not 0: back out, and take at most so many in the next unit. */
	uint64_t retry_size;

	/* Of the present unit.  An item is a message, or a whole group. */
	uint64_t met;
	uint64_t refused;
	uint64_t item_seq;
	uint64_t item_place; /* from 1 */
	bool is_inside_item;

	bool is_careful;        /* each message has a savepoint */
	uint64_t condemned_seq; /* of the item for which the unit is being repeated, or 0 */
	struct qd_error verdict;
	sqlite3_stmt *steps[QD_SAVEPOINT_STEP_COUNT];
};

/* The batch loses the messages that must wait for one that was set aside. */
int qd_applier_take(struct qd_applier *applier, struct qd_batch *batch, struct qd_error *error);

/* Commits the database and the connection's unit of work as one. */
int qd_applier_commit(struct qd_applier *applier, struct qd_error *error);

/* The back-out is the caller's. */
void qd_applier_roll_back(struct qd_applier *applier);

void qd_applier_free(struct qd_applier *applier);

#endif
