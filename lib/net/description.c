/* description.c - describe one end of a channel, from nothing or from its CHANNEL object. */
#include "net/channel.h"

#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_OBJECT_PREFIX "SYSTEM.DEF."
#define DECIMAL 10

#define READ_TEXT(field, object, keyword)                                                          \
	(void)snprintf(field, sizeof(field), "%s", qd_object_value(object, keyword))

static const struct qd_channel defaults = {
	.max_body_bytes = 4 * QD_MIB,
	.uses_dead_letter_queue = true,
	.short_retries = { 10, 60 * QD_MS_PER_SECOND },
	.long_retries = { 999999999, 1200 * QD_MS_PER_SECOND },
	.batch_size = 50,
	.heartbeat_ms = 300 * QD_MS_PER_SECOND,
	.put_retries = { 10, QD_MS_PER_SECOND },
};

/* No attribute says how a receiver retries, for in MQ it is the sender that calls. */
static const struct qd_channel_retries receiver_retries = { 999999999, 10 * QD_MS_PER_SECOND };

void qd_channel_init(struct qd_channel *channel, enum qd_channel_role role, const char *name)
{
	memcpy(channel, &defaults, sizeof(*channel));
	channel->role = role;
	(void)snprintf(channel->name, sizeof(channel->name), "%s", name);
	if (role == QD_CHANNEL_RECEIVER)
		channel->short_retries = receiver_retries;
}

static int64_t number_of(const struct qd_object *object, const char *keyword)
{
	return strtoll(qd_object_value(object, keyword), NULL, DECIMAL);
}

static bool says(const struct qd_object *object, const char *keyword, const char *word)
{
	return strcmp(qd_object_value(object, keyword), word) == 0;
}

static void read_sender(const struct qd_object *object, struct qd_channel *channel)
{
	READ_TEXT(channel->servers, object, "CONNAME");
	READ_TEXT(channel->transmission_queue, object, "XMITQ");
	channel->batch_size = (size_t)number_of(object, "BATCHSZ");
	channel->heartbeat_ms = number_of(object, "HBINT") * QD_MS_PER_SECOND;
	channel->short_retries.count = number_of(object, "SHORTRTY");
	channel->short_retries.interval_ms = number_of(object, "SHORTTMR") * QD_MS_PER_SECOND;
	channel->long_retries.count = number_of(object, "LONGRTY");
	channel->long_retries.interval_ms = number_of(object, "LONGTMR") * QD_MS_PER_SECOND;
}

static void read_receiver(const struct qd_object *object, struct qd_channel *channel)
{
	READ_TEXT(channel->user, object, "MCAUSER");
	channel->checks_message_user =
		says(object, "PUTAUT", "CTX") || says(object, "PUTAUT", "ALTMCA");
	channel->put_retries.count = number_of(object, "MRRTY");
	channel->put_retries.interval_ms = number_of(object, "MRTMR");
}

static int read_as(struct qd_connection *connection, enum qd_channel_role role, const char *name,
                   struct qd_channel *channel, struct qd_error *error)
{
	bool sends = role == QD_CHANNEL_SENDER;
	struct qd_object object;
	int rc = qd_object_read(connection, sends ? QD_OBJECT_SDR : QD_OBJECT_RCVR, name, 0,
	                        &object, error);

	if (rc != 0)
		return rc;
	qd_channel_init(channel, role, name);
	READ_TEXT(channel->cipher, &object, "SSLCIPH");
	channel->max_body_bytes = (size_t)number_of(&object, "MAXMSGL");
	channel->uses_dead_letter_queue = says(&object, "USEDLQ", "YES");
	(sends ? read_sender : read_receiver)(&object, channel);
	qd_object_free(&object);
	return 0;
}

int qd_channel_read(struct qd_connection *connection, const char *name, struct qd_channel *channel,
                    struct qd_error *error)
{
	int rc = read_as(connection, QD_CHANNEL_SENDER, name, channel, error);

	if (rc == QD_RC_OBJECT_TYPE_ERROR)
		rc = read_as(connection, QD_CHANNEL_RECEIVER, name, channel, error);
	if (rc == QD_RC_OBJECT_TYPE_ERROR)
		return qd_fail(error, rc,
		               "channel %s does not run: it is neither an SDR nor an RCVR", name);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return qd_fail(error, rc, "there is no channel %s", name);
	return rc;
}

static int add_all(struct qd_connection *connection, enum qd_channel_role role, const char *pattern,
                   struct qd_buffer *channels, struct qd_error *error)
{
	struct qd_names names = { 0 };
	int rc = qd_object_names(connection,
	                         role == QD_CHANNEL_SENDER ? QD_OBJECT_SDR : QD_OBJECT_RCVR,
	                         pattern, &names, error);

	for (size_t i = 0; rc == 0 && i < names.count; i++) {
		struct qd_channel channel;

		if (strncmp(names.names[i], DEFAULT_OBJECT_PREFIX, strlen(DEFAULT_OBJECT_PREFIX)) ==
		    0)
			continue;
		rc = read_as(connection, role, names.names[i], &channel, error);
		if (rc == 0)
			qd_buffer_add(channels, &channel, sizeof(channel));
		/* It has been deleted since it was listed. */
		if (rc == QD_RC_UNKNOWN_OBJECT_NAME || rc == QD_RC_OBJECT_TYPE_ERROR)
			rc = 0;
	}
	qd_names_free(&names);
	return rc == 0 && channels->failed ? qd_fail_memory(error) : rc;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct qd_channel *)a)->name, ((const struct qd_channel *)b)->name);
}

int qd_channel_read_all(struct qd_connection *connection, const char *pattern,
                        struct qd_buffer *channels, struct qd_error *error)
{
	size_t start = channels->length;
	int rc = add_all(connection, QD_CHANNEL_SENDER, pattern, channels, error);

	if (rc == 0)
		rc = add_all(connection, QD_CHANNEL_RECEIVER, pattern, channels, error);
	if (rc == 0 && channels->length > start)
		qsort(channels->data + start,
		      (channels->length - start) / sizeof(struct qd_channel),
		      sizeof(struct qd_channel), compare_names);
	return rc;
}
