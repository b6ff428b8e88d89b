/* service.h - serve one dispatch queue, for the files of lib/dispatch alone. */
#ifndef QD_DISPATCH_SERVICE_H
#define QD_DISPATCH_SERVICE_H

#include "dispatch/dispatch.h"

/* The longest that a change of destination, or a reason to stop, goes unseen on an idle queue. */
#define QD_DISPATCH_LOOK_MS 200

/* What the services of one run share. */
struct qd_dispatcher {
	const struct qd_dispatch_options *options;
	const char *qmgr;
	int64_t end_deadline;
	atomic_bool is_ending;

	/* As last measured, by the thread that called qd_dispatch. */
	_Atomic uint64_t spare_memory_bytes;

	_Atomic uint64_t delivered;
	_Atomic uint64_t set_aside;
	_Atomic uint64_t errors;
};

/* What a service leaves. */
struct qd_service_result {
	bool has_leftovers; /* events that it could not deliver */
	uint64_t enqueued;  /* the queue's count at a moment before its last look */
};

/* Returns when the options say to stop, or the queue has no destination.  Signals must be blocked.
 */
int qd_dispatch_serve(struct qd_dispatcher *dispatcher, const char *queue,
                      struct qd_service_result *result, struct qd_error *error);

#endif
