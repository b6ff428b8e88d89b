/* courier.h - one worker's means of carrying events to a destination. */
#ifndef QD_DISPATCH_COURIER_H
#define QD_DISPATCH_COURIER_H

#include "dispatch/destination.h"
#include "work/work.h"

/* Start from all zeros. */
struct qd_courier {
	struct qd_destination destination; /* its own copy */
	struct qd_http_client *client;
	struct qd_buffer framed; /* kept, since fresh memory costs more than filling it */
	void (*relay_errors)(struct qd_bytes bytes); /* of a command */
	int64_t retry_after_ms;                      /* that the last answer asked for */
};

/* A destination of another version ends the connection to the last. */
int qd_courier_aim(struct qd_courier *courier, const struct qd_destination *destination,
                   struct qd_error *error);

/*
 * As a qd_work_handler.  Only a file takes more than one event.  The verdict is never a failure,
 * and the one reason code is QD_RC_INTERRUPTED.
 */
int qd_courier_carry(struct qd_courier *courier, struct qd_attempt *attempt,
                     struct qd_error *error);

void qd_courier_free(struct qd_courier *courier);

#endif
