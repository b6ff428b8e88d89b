/*
 * projection.h - build a read model from a queue's history, and keep its position beside it.
 *
 * Fill in the first members of a zeroed projection and start it.  Give qd_projection_apply what
 * qd_projection_next yields, commit now and then, finish it, and close it whatever has happened.
 */
#ifndef QD_SQL_PROJECTION_H
#define QD_SQL_PROJECTION_H

#include "qdeck-database.h"
#include "replay/replay.h"
#include "sql/model.h"
#include "sql/sieve.h"

struct qd_projection_position {
	int64_t seq;     /* of the last event passed, selected or not */
	int64_t applied; /* how many were applied */
	int64_t time_ms; /* the latest at which a selected one was committed */
};

struct qd_projection {
	const char *name;
	struct qd_connection *connection;
	struct qd_queue *queue; /* open for browsing */
	struct qd_database *database;
	struct qd_script *script;
	const struct qd_gate_rules *rules;
	int64_t snapshot_every; /* events; 0: never */
	bool rebuilds;
	int64_t as_of_ms; /* 0: as far as the queue goes */
	bool follows;
	void (*note)(const char *text);

	struct qd_projection_position start;    /* once started */
	struct qd_projection_position position; /* in the open transaction */
	struct qd_projection_position committed;

	/* It has reached as_of_ms, or an event that the script refuses: commit, and read no more.
	 */
	bool has_ended;
	struct qd_error refusal; /* its reason is 0 if there was none */

	bool has_met_fleeting;
	bool is_dry;             /* the latest read found no event */
	int64_t review_deadline; /* for the next look for gaps */
	struct qd_sieve sieve;
	struct qd_replay replay;
	struct qd_model model;
};

/*
 * Goes back first, if it is to rebuild or has passed as_of_ms.  QD_RC_HISTORY_GONE, and no change,
 * if the events that it then needs are no longer kept; QD_RC_OBJECT_IN_USE if another run has it.
 */
int qd_projection_start(struct qd_projection *projection, struct qd_error *error);

/* As qd_replay_next.  When there is no event, it reports gaps. */
int qd_projection_next(struct qd_projection *projection, const struct qd_get_options *options,
                       struct qd_batch *batch, struct qd_error *error);

/* Cuts the batch short if it ends there.  After a failure, roll back and close. */
int qd_projection_apply(struct qd_projection *projection, struct qd_batch *batch,
                        struct qd_error *error);

int qd_projection_commit(struct qd_projection *projection, struct qd_error *error);
void qd_projection_roll_back(struct qd_projection *projection);

/* After the last commit: passes what has been left out since, and fails with any refusal. */
int qd_projection_finish(struct qd_projection *projection, struct qd_error *error);

void qd_projection_close(struct qd_projection *projection);

/* Copies a database to a new file, for a projection to be taken back in time there. */
int qd_projection_copy_database(struct qd_database *from, const char *to, struct qd_error *error);

#endif
