/* query.h - put the rows of a script on a queue, as JSON, in the commit that has its changes. */
#ifndef QD_SQL_QUERY_H
#define QD_SQL_QUERY_H

#include "qdeck-database.h"
#include "sql/script.h"

struct qd_query {
	struct qd_database *database;
	struct qd_script *script; /* compiled for no message */
	struct qd_queue *queue;   /* open for output */
	int (*check_stop)(struct qd_error *error);

	uint64_t count; /* of the rows, if it succeeds */
};

/* All of it is committed or none.  After a failure the caller backs out. */
int qd_query_put_rows(struct qd_query *query, struct qd_error *error);

#endif
