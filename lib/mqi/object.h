/* object.h - what an object handle stands for. */
#ifndef QD_MQI_OBJECT_H
#define QD_MQI_OBJECT_H

#include "mqi/call.h"

#define MQI_ANY_INPUT (MQOO_INPUT_AS_Q_DEF | MQOO_INPUT_SHARED | MQOO_INPUT_EXCLUSIVE)

struct mqi_object {
	MQHOBJ handle;
	MQLONG options; /* of the open, and those that they imply */
	enum qd_object_type type;
	char name[QD_NAME_MAX + 1];

	struct qd_queue *queue; /* NULL unless it leads to a queue or a topic */
	struct qd_subscription *subscription;
	struct qd_selector *selector;

	MQLONG last_get_options;
	MQLONG browse_order; /* MQGMO_LOGICAL_ORDER, as the browse began */
	bool has_browsed;

	bool has_context;
	MQMD context; /* of the last message got */

	/* On an initiation queue. */
	struct qd_triggered_queues triggered;
	int64_t renewal_deadline;
};

/* ---- object.c ---- */

/* Gives it a handle; it is zeros otherwise. */
int mqi_object_new(struct mqi_call *call, struct mqi_object **object);
int mqi_object_find(struct mqi_call *call, MQHOBJ handle, struct mqi_object **object);

/* The same, if it was opened with one of the options; else the reason. */
int mqi_object_find_open(struct mqi_call *call, MQHOBJ handle, MQLONG options, int reason,
                         struct mqi_object **object);

/* Closes what it holds.  NULL is allowed. */
void mqi_object_free(struct mqi_connection *connection, struct mqi_object *object);
void mqi_objects_free(struct mqi_connection *connection);

/* ---- open.c ---- */

/* descriptor is a copy of given.  Only with may_create does a model queue make a queue. */
int mqi_open(struct mqi_call *call, MQOD *descriptor, void *given, MQLONG options, bool may_create,
             struct mqi_object **object);

bool mqi_is_topic(const struct mqi_object *object);

/* With local, a remote queue resolves to its transmission queue. */
void mqi_resolve_names(const struct mqi_call *call, const struct mqi_object *object, bool local,
                       MQCHAR48 queue, MQCHAR48 qmgr);

/* ---- get.c ---- */

/* Makes the triggers that are due, if the object is an initiation queue. */
void mqi_renew_triggers(struct mqi_object *object);

/* ---- subscribe.c ---- */

/* Frees the object, unless the options are refused. */
int mqi_close_subscription(struct mqi_call *call, struct mqi_object *object, MQLONG options,
                           PMQHOBJ handle);

#endif
