/* qdeck-topics.h - the part of qdeck.h that publishes and subscribes; see qdeck-topics(7). */
#ifndef QDECK_TOPICS_H
#define QDECK_TOPICS_H

#include "qdeck-objects.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct qd_queue;
struct qd_subscription;

/* ---- Publishing ---- */

/*
 * Opens a topic for qd_put and qd_put_batch, which give each matching subscription a copy.  The
 * topic is the TOPIC object's string, then a slash, then the string; either may be NULL.
 * qd_queue_name gives it whole, and qd_close closes the handle.
 */
int qd_open_topic(struct qd_connection *connection, const char *object, const char *topic,
                  struct qd_queue **handle, struct qd_error *error);

/* What became of the copies that a handle has put, committed or not. */
struct qd_topic_totals {
	uint64_t copies; /* on their subscriptions' queues */
	uint64_t dead_letters;
	uint64_t dropped;
	char refusing_queue[QD_NAME_MAX + 1]; /* the last to refuse one */
	int refusal;                          /* and its reason */
};

void qd_topic_totals(const struct qd_queue *handle, struct qd_topic_totals *totals);

/* Removes the retained publications that match, at once.  QD_RC_NO_RETAINED_MSG if none does. */
int qd_clear_retained(struct qd_connection *connection, const char *pattern,
                      struct qd_error *error);

/* ---- Inquiring ---- */

struct qd_topic_status {
	struct qd_object attributes;  /* a TOPIC's, as inherited; free with qd_object_free */
	char object[QD_NAME_MAX + 1]; /* the TOPIC at exactly this string, or empty */
	uint64_t subscriptions;
	bool retained;
};

int qd_topic_inquire(struct qd_connection *connection, const char *topic,
                     struct qd_topic_status *status, struct qd_error *error);

/* The topics that match and have an object, a subscription or a retained publication at or below.
 */
int qd_topic_names(struct qd_connection *connection, const char *pattern, struct qd_names *names,
                   struct qd_error *error);

/* The subscriptions that match a topic, whatever their selectors; sorted. */
int qd_topic_subscribers(struct qd_connection *connection, const char *topic,
                         struct qd_names *names, struct qd_error *error);

/* ---- Subscribing ---- */

enum qd_subscribe_flag {
	QD_SUBSCRIBE_CREATE = 1 << 0,
	QD_SUBSCRIBE_RESUME = 1 << 1,
	QD_SUBSCRIBE_DURABLE = 1 << 2,  /* a new one lasts until qd_object_delete */
	QD_SUBSCRIBE_NEW_ONLY = 1 << 3, /* a new one gets no retained publications */
};

/* Any text may be NULL.  On resuming, one that is given must be as it was. */
struct qd_subscribe_options {
	unsigned flags;
	const char *name; /* needed unless it is new and not durable */
	const char *topic_object;
	const char *pattern;
	const char *selector;
	const char *destination;           /* NULL: a managed queue of its own */
	const struct qd_setting *settings; /* other attributes of a new one */
	size_t setting_count;
};

/*
 * Durable when it returns, and no part of the connection's unit of work.  A subscription has one
 * subscriber at a time: QD_RC_SUBSCRIPTION_IN_USE.
 */
int qd_subscribe(struct qd_connection *connection, const struct qd_subscribe_options *options,
                 struct qd_subscription **subscription, struct qd_error *error);

const char *qd_subscription_name(const struct qd_subscription *subscription);

/* The queue that its copies go to, for qd_open. */
const char *qd_subscription_queue(const struct qd_subscription *subscription);

/* One of its attributes, as it was when it was created or resumed. */
const char *qd_subscription_value(const struct qd_subscription *subscription, const char *keyword);

/* Gives it copies of the retained publications that match, at once, or QD_RC_NO_RETAINED_MSG. */
int qd_subscription_request(struct qd_subscription *subscription, size_t *count,
                            struct qd_error *error);

/* One that is not durable ends here, at qd_disconnect, or at death.  NULL is allowed. */
void qd_subscription_close(struct qd_subscription *subscription);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
