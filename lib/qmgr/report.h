/*
 * report.h - tell a message's sender of its arrival, delivery, expiry or failure.
 *
 * Each call does nothing for a message that has not asked, and fails only as the store does.
 */
#ifndef QD_QMGR_REPORT_H
#define QD_QMGR_REPORT_H

#include "qmgr/put.h"

void qd_reports_free(struct qd_connection *connection);

/* Whether a report is being put just now, so that no chore may start another. */
bool qd_is_reporting(const struct qd_connection *connection);

/* After the request's messages have been stored.  A failure spoils the unit. */
int qd_report_arrivals(struct qd_queue *queue, const struct qd_put_request *request,
                       struct qd_error *error);

/* After a get has claimed the batch.  In the user's unit the reports wait for the commit. */
int qd_report_deliveries(struct qd_queue *queue, struct qd_unit *unit, const struct qd_batch *batch,
                         struct qd_error *error);

/* For a message of the user's unit that is not going to be consumed after all. */
void qd_report_cancel_delivery(const struct qd_queue *queue, uint64_t seq);

/* Just before the user's unit is committed or prepared; and when it has ended. */
int qd_reports_put_waiting(struct qd_connection *connection, struct qd_error *error);
void qd_reports_end_work(struct qd_connection *connection);

int qd_report_expiries(struct qd_queue *queue, struct qd_unit *unit, const struct qd_stored *stored,
                       size_t count, struct qd_error *error);

/* For a message that cannot be delivered, or has been set aside.  A failure spoils the unit. */
int qd_report_exception(struct qd_connection *connection, struct qd_unit *unit,
                        const struct qd_message *message, int reason, struct qd_error *error);

/* Whether the message would rather be dropped than go to the dead-letter queue. */
static inline bool qd_report_asks_discard(const struct qd_descriptor *descriptor)
{
	return descriptor && (descriptor->report & QD_REPORT_DISCARD);
}

#endif
