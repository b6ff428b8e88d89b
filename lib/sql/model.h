/*
 * model.h - the tables that a projection writes, and copies of them to go back to.
 *
 * The copies are tables in the same database, so they commit with the position that they stand for.
 * Every call needs an open transaction.
 */
#ifndef QD_SQL_MODEL_H
#define QD_SQL_MODEL_H

#include "sql/script.h"
#include "sql/statements.h"

/* All zeros is ready for qd_model_open. */
struct qd_model {
	long long id; /* of its projection */
	struct qd_buffer tables;
	struct qd_buffer names; /* of those tables, as a list in SQL */
	struct qd_buffer shape; /* text that changes when they or their columns do */
};

/* Finds the tables, and keeps the origin, at seq 0, of each that the projection has not had. */
void qd_model_open(struct qd_model *model, struct qd_sql *sql, long long id,
                   const struct qd_script *script);

/* Fails unless the tables can be copied, and put back with no harm to another projection. */
void qd_model_check_copyable(const struct qd_model *model, struct qd_sql *sql);

/* Takes a snapshot, for a seq above 0 that has none. */
void qd_model_save(const struct qd_model *model, struct qd_sql *sql, long long seq);

/* Makes the tables what they were at a snapshot, or at the origin. */
void qd_model_restore(const struct qd_model *model, struct qd_sql *sql, long long seq);

void qd_model_drop_snapshots(const struct qd_model *model, struct qd_sql *sql);
void qd_model_free(struct qd_model *model);

#endif
