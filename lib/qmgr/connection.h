/* connection.h - what a connection holds, for the files of lib/qmgr alone. */
#ifndef QD_QMGR_CONNECTION_H
#define QD_QMGR_CONNECTION_H

#include "base/buffer.h"
#include "qmgr/catalog.h"
#include "qmgr/identity.h"
#include "qmgr/locate.h"

/* Work of one kind may start work of a later kind, so each kind has a unit of its own. */
enum qd_work {
	QD_WORK_USER,       /* what qd_commit and qd_back_out end */
	QD_WORK_AUTOCOMMIT, /* one call that commits by itself */
	QD_WORK_POISON,     /* moving messages that have reached BOTHRESH */
	QD_WORK_EXPIRY,     /* discarding what has expired */
	QD_WORK_COUNT,
};

/* Memory to read messages into, besides that of each handle. */
enum qd_scratch {
	QD_SCRATCH_RECORD,
	QD_SCRATCH_POISON,
	QD_SCRATCH_EXPIRY,
	QD_SCRATCH_RETAINED,
	QD_SCRATCH_LOCK,
	QD_SCRATCH_COUNT,
};

struct qd_connection {
	struct qd_store *store;
	struct qd_catalog *catalog;
	void (*warn)(const char *text); /* may be NULL */
	bool defer_tidy;
	bool is_putting_event;
	bool administers;
	bool ignores_quiesce;
	bool has_numbered;              /* the user's unit has moved a handle's place in a group */
	uint32_t owner;                 /* the uid of the store's */
	uint64_t running_generation;    /* the last in which it was found not to be quiesced */
	int64_t settling_rest_deadline; /* until which units in doubt are left alone */

	struct qd_queue *queues;  /* the open handles, linked by next */
	struct qd_queue *tables;  /* the handles of record tables, likewise */
	struct qd_queue *working; /* those with work in the user's unit, linked by next_working */
	struct qd_subscription *subscriptions;
	struct qd_buffer recent_groups; /* affinity.c's, until the user's unit ends */

	/* All of these are made on first use. */
	struct qd_unit *units[QD_WORK_COUNT];
	struct qd_store_batch *scratch[QD_SCRATCH_COUNT];
	struct qd_identity identity;
	struct qd_reports *reports;
	struct qd_trigger_source *trigger_sources;
	struct qd_sharing *sharing;

	struct qd_location location;
};

int qd_connection_unit(struct qd_connection *connection, enum qd_work work, struct qd_unit **unit,
                       struct qd_error *error);
int qd_connection_scratch(struct qd_connection *connection, enum qd_scratch scratch,
                          struct qd_store_batch **batch, struct qd_error *error);
const struct qd_identity *qd_connection_identity(struct qd_connection *connection);

/* Starts the descriptor of a message that the queue manager itself puts, keeping its context. */
void qd_connection_describe(const struct qd_connection *connection, const char *format,
                            struct qd_descriptor *descriptor);

#endif
