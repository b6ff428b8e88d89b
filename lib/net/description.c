/* description.c - describe one end of a channel, from nothing, its CHANNEL object or a member's
 * advert. */
#include "net/cluster.h"

#include "base/ascii.h"
#include "base/name.h"
#include "base/os.h"
#include "format/advert.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_OBJECT_PREFIX "SYSTEM.DEF."
#define DECIMAL 10
#define NUMBER_MAX 999999999
#define BATCH_SIZE_MAX 9999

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

bool qd_channel_is_among(const struct qd_channel *channel, const struct qd_channel *list,
                         size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].role == channel->role && strcmp(list[i].name, channel->name) == 0)
			return true;
	return false;
}

const char *qd_channel_type_name(const struct qd_channel *channel)
{
	if (channel->role == QD_CHANNEL_SENDER)
		return channel->is_clustered ? "CLUSSDR" : "SDR";
	return channel->is_clustered ? "CLUSRCVR" : "RCVR";
}

/* ---- From objects ---- */

static bool is_absent(int reason)
{
	return reason == QD_RC_UNKNOWN_OBJECT_NAME || reason == QD_RC_OBJECT_TYPE_ERROR;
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

static int read_as(struct qd_connection *connection, enum qd_object_type type, const char *name,
                   struct qd_channel *channel, struct qd_error *error)
{
	bool sends = type == QD_OBJECT_SDR;
	struct qd_object object;
	int rc = qd_object_read(connection, type, name, 0, &object, error);

	if (rc != 0)
		return rc;
	qd_channel_init(channel, sends ? QD_CHANNEL_SENDER : QD_CHANNEL_RECEIVER, name);
	READ_TEXT(channel->cipher, &object, "SSLCIPH");
	channel->max_body_bytes = (size_t)number_of(&object, "MAXMSGL");
	channel->uses_dead_letter_queue = says(&object, "USEDLQ", "YES");
	(sends ? read_sender : read_receiver)(&object, channel);
	qd_object_free(&object);
	return 0;
}

/* ---- From clusters ---- */

static int64_t seconds_in_ms(const struct qd_notice *notice, const char *keyword)
{
	return qd_notice_number(notice, keyword, 0, NUMBER_MAX) * QD_MS_PER_SECOND;
}

/* As in MQ it has the attributes of the receiver.  It uses TLS if either member asks for that. */
static void describe_sender(const struct qd_members *all, const struct qd_member *member,
                            struct qd_channel *channel)
{
	const struct qd_notice theirs = qd_advert_member(member->advert);
	struct qd_notice secure = theirs;
	const struct qd_member *self;
	struct qd_error ignored;

	if (qd_notice_says(&theirs, "SSLCIPH", "") &&
	    qd_members_self(all, member->cluster, &self, &ignored) == 0)
		secure = qd_advert_member(self->advert);
	qd_channel_init(channel, QD_CHANNEL_SENDER, member->channel);
	qd_name_copy(channel->transmission_queue, member->transmission_queue);
	(void)snprintf(channel->cipher, sizeof(channel->cipher), "%s",
	               qd_notice_text(&secure, "SSLCIPH"));
	channel->max_body_bytes = (size_t)qd_notice_number(&theirs, "MAXMSGL", 0, NUMBER_MAX);
	channel->uses_dead_letter_queue = !qd_notice_says(&theirs, "USEDLQ", "NO");
	channel->batch_size = (size_t)qd_notice_number(&theirs, "BATCHSZ", 1, BATCH_SIZE_MAX);
	channel->heartbeat_ms = seconds_in_ms(&theirs, "HBINT");
	channel->short_retries.count = qd_notice_number(&theirs, "SHORTRTY", 0, NUMBER_MAX);
	channel->short_retries.interval_ms = seconds_in_ms(&theirs, "SHORTTMR");
	channel->long_retries.count = qd_notice_number(&theirs, "LONGRTY", 0, NUMBER_MAX);
	channel->long_retries.interval_ms = seconds_in_ms(&theirs, "LONGTMR");
}

int qd_channel_of_member(struct qd_connection *connection, const struct qd_members *all,
                         const struct qd_member *member, struct qd_channel *channel,
                         struct qd_error *error)
{
	int rc = 0;

	if (qd_member_is_self(member))
		rc = read_as(connection, QD_OBJECT_CLUSRCVR, member->receiver, channel, error);
	else
		describe_sender(all, member, channel);
	qd_name_copy(channel->name, member->channel);
	channel->is_clustered = true;
	return rc;
}

static bool is_succeeded(const struct qd_members *all, const struct qd_member *former)
{
	for (size_t i = 0; i < all->count; i++)
		if (all->list[i].presence != QD_PRESENCE_FORMER &&
		    !qd_member_is_self(&all->list[i]) &&
		    strcmp(all->list[i].channel, former->channel) == 0)
			return true;
	return false;
}

/*
 * A former member has a sender for as long as anything is on its way to it.  If a present one has
 * the same channel, it is that one's attributes that count.
 */
static bool is_needed(struct qd_connection *connection, const struct qd_members *all,
                      const struct qd_member *member, const struct qd_channel *channel)
{
	struct qd_channel_status status;
	struct qd_error ignored;

	if (member->presence != QD_PRESENCE_FORMER || qd_member_is_self(member))
		return true;
	return !is_succeeded(all, member) &&
	       (qd_channel_inquire(connection, channel, &status, &ignored) != 0 ||
	        status.waiting + status.unconfirmed > 0);
}

static int add_clustered(struct qd_connection *connection, const char *pattern,
                         struct qd_buffer *channels, struct qd_error *error)
{
	struct qd_members all;
	int rc = qd_cluster_members(
		connection, QD_MEMBERS_SELF | QD_MEMBERS_OTHERS | QD_MEMBERS_FORMER, &all, error);

	for (size_t i = 0; rc == 0 && i < all.count; i++) {
		const struct qd_member *member = &all.list[i];
		struct qd_channel channel;

		if (!qd_name_matches(pattern, member->channel) &&
		    strcmp(pattern, member->receiver) != 0)
			continue;
		rc = qd_channel_of_member(connection, &all, member, &channel, error);
		if (rc == 0 &&
		    !qd_channel_is_among(&channel, QD_ITEMS(channels, struct qd_channel),
		                         QD_ITEM_COUNT(channels, struct qd_channel)) &&
		    is_needed(connection, &all, member, &channel))
			qd_buffer_add(channels, &channel, sizeof(channel));
		if (is_absent(rc))
			rc = 0;
	}
	qd_members_free(&all);
	return rc == 0 && channels->failed ? qd_fail_memory(error) : rc;
}

/* ---- From either ---- */

/* rc says why no SDR or RCVR has the name, and stands if no cluster has it either. */
static int read_clustered(struct qd_connection *connection, const char *name, int rc,
                          struct qd_channel *channel, struct qd_error *error)
{
	struct qd_buffer found = { 0 };

	if (!qd_name_is_pattern(name) && add_clustered(connection, name, &found, error) != 0) {
		rc = error->reason;
	} else if (found.length > 0) {
		memcpy(channel, found.data, sizeof(*channel));
		rc = 0;
	}
	qd_buffer_free(&found);
	return rc;
}

int qd_channel_read(struct qd_connection *connection, const char *name, struct qd_channel *channel,
                    struct qd_error *error)
{
	int rc = read_as(connection, QD_OBJECT_SDR, name, channel, error);

	if (rc == QD_RC_OBJECT_TYPE_ERROR)
		rc = read_as(connection, QD_OBJECT_RCVR, name, channel, error);
	if (is_absent(rc) || rc == QD_RC_OBJECT_NAME_ERROR)
		rc = read_clustered(connection, name, rc, channel, error);
	if (rc == QD_RC_OBJECT_TYPE_ERROR)
		return qd_fail(
			error, rc,
			"channel %s does not run: it is neither an SDR nor an RCVR, nor in use in a cluster",
			name);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return qd_fail(error, rc, "there is no channel %s", name);
	return rc;
}

static int add_all(struct qd_connection *connection, enum qd_object_type type, const char *pattern,
                   struct qd_buffer *channels, struct qd_error *error)
{
	struct qd_names names = { 0 };
	int rc = qd_object_names(connection, type, pattern, &names, error);

	for (size_t i = 0; rc == 0 && i < names.count; i++) {
		struct qd_channel channel;

		if (qd_starts_with(names.names[i], DEFAULT_OBJECT_PREFIX))
			continue;
		rc = read_as(connection, type, names.names[i], &channel, error);
		if (rc == 0)
			qd_buffer_add(channels, &channel, sizeof(channel));
		/* It has been deleted since it was listed. */
		if (is_absent(rc))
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
	int rc = add_all(connection, QD_OBJECT_SDR, pattern, channels, error);

	if (rc == 0)
		rc = add_all(connection, QD_OBJECT_RCVR, pattern, channels, error);
	if (rc == 0)
		rc = add_clustered(connection, pattern, channels, error);
	if (rc == 0 && channels->length > start)
		qsort(channels->data + start,
		      (channels->length - start) / sizeof(struct qd_channel),
		      sizeof(struct qd_channel), compare_names);
	return rc;
}
