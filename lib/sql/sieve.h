/*
 * sieve.h - --dedupe and --in-order for a projection.
 *
 * What the gate keeps in records and on the queue is here in tables of the model.  So it commits
 * with the position, and goes back in time with the rest.  Fill in the first members of a zeroed
 * sieve.
 */
#ifndef QD_SQL_SIEVE_H
#define QD_SQL_SIEVE_H

#include "format/jsonl_reader.h"
#include "format/render.h"
#include "gate/gate.h"
#include "sql/script.h"
#include "sql/statements.h"

#define QD_SIEVE_STATEMENT_COUNT 9

struct qd_sieve {
	const struct qd_gate_rules *rules; /* which do not skip gaps */
	struct qd_script *script;
	const char *name; /* of the projection */
	void (*note)(const char *text);

	struct qd_gate_totals totals;
	uint64_t refused_seq; /* after a failure: the event that is at fault, or 0 */

	long long id;
	sqlite3_stmt *statements[QD_SIEVE_STATEMENT_COUNT];
	struct qd_buffer key;
	struct qd_buffer line; /* a held event, as JSON */
	struct qd_renderer renderer;
	struct qd_jsonl_reader reader;
};

/*
 * Makes its tables, and adds them to those of the script.  Unless the projection starts afresh, it
 * fails if that was built under other options.
 */
void qd_sieve_open(struct qd_sieve *sieve, struct qd_sql *sql, long long id, bool starts_afresh);

/*
 * Runs the script for the event unless it is a duplicate or early, and then for those that waited
 * for it.  Returns how often it did.  Ids age by clock_ms, the latest time of any event so far.
 */
int64_t qd_sieve_apply(struct qd_sieve *sieve, struct qd_sql *sql, const struct qd_message *event,
                       int64_t clock_ms);

/* Drops the ids that no later event can be a duplicate of. */
void qd_sieve_forget(struct qd_sieve *sieve, struct qd_sql *sql, int64_t clock_ms);

/* When there are no more events: tells, once each, of the gaps that have outlived their time. */
void qd_sieve_report_gaps(struct qd_sieve *sieve, struct qd_sql *sql);

/* At the end of a run that has reported none. */
void qd_sieve_note_held(const struct qd_sieve *sieve, struct qd_sql *sql);

void qd_sieve_free(struct qd_sieve *sieve);

#endif
