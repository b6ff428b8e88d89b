/* audit.h - the table dlq_audit in the ledger, whose rows commit with what they tell of. */
#ifndef QD_DLQ_AUDIT_H
#define QD_DLQ_AUDIT_H

#include "dlq/rules.h"

struct qd_audit;

int qd_audit_open(struct qd_connection *connection, const char *queue, struct qd_audit **audit,
                  struct qd_error *error);
void qd_audit_close(struct qd_audit *audit); /* NULL is allowed */

/* Notes one attempt, which standing has counted.  failure is NULL if it succeeded. */
void qd_audit_add(struct qd_audit *audit, const struct qd_message *message,
                  struct qd_standing standing, int64_t time_ms, const char *failure);

/* Commits what has been noted together with the connection's unit of work. */
int qd_audit_commit(struct qd_audit *audit, struct qd_error *error);

void qd_audit_forget(struct qd_audit *audit);

#endif
