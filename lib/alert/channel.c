/* channel.c - judge one channel, and say the outcome in words. */
#include "alert/check.h"

#include "net/channel.h"

#include <inttypes.h>

const char *qd_alert_channel_of(const char *name)
{
	size_t length = strlen(QD_ALERT_CHANNEL_PREFIX);

	return strncmp(name, QD_ALERT_CHANNEL_PREFIX, length) == 0 ? name + length : NULL;
}

int qd_alert_list_channels(struct qd_connection *connection, struct qd_buffer *names,
                           struct qd_error *error)
{
	struct qd_buffer channels = { 0 };
	int rc = qd_channel_read_all(connection, "*", &channels, error);

	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&channels, struct qd_channel); i++) {
		qd_buffer_printf(names, QD_ALERT_CHANNEL_PREFIX "%s",
		                 QD_ITEMS(&channels, struct qd_channel)[i].name);
		qd_buffer_add_byte(names, '\0');
	}
	qd_buffer_free(&channels);
	return rc == 0 && names->failed ? qd_fail_memory(error) : rc;
}

/* A receiver cannot see what waits for it, so one that fails is taken to be holding work up. */
static void judge_condition(const struct qd_channel *channel,
                            const struct qd_channel_status *status, struct qd_finding *finding)
{
	bool is_stopped = status->condition >= QD_CHANNEL_STOPPING;
	bool holds_work_up =
		finding->depth > 0 || (channel->role == QD_CHANNEL_RECEIVER && !is_stopped);

	finding->has_limit = true;
	if (is_stopped || status->failure.reason != 0)
		finding->level = holds_work_up ? QD_ALERT_CRITICAL : QD_ALERT_WARNING;
	qd_finding_append(finding, "channel %s is %s", channel->name,
	                  qd_channel_condition_name(status->condition));
	if (channel->role == QD_CHANNEL_SENDER)
		qd_finding_append(finding, " with %" PRIu64 " waiting and %" PRIu64 " unconfirmed",
		                  status->waiting, status->unconfirmed);
}

int qd_check_channel(const struct qd_check *check, const char *name, struct qd_error *error)
{
	struct qd_finding *finding = check->finding;
	struct qd_channel_status status;
	struct qd_channel channel;
	int rc = qd_channel_read(check->connection, name, &channel, error);

	if (rc == 0)
		rc = qd_channel_inquire(check->connection, &channel, &status, error);
	if (rc != 0)
		return rc;
	finding->depth = status.waiting + status.unconfirmed;
	finding->max_depth = QD_ALERT_UNLIMITED_DEPTH;
	judge_condition(&channel, &status, finding);
	qd_finding_judge_backlog(finding, check->options, status.oldest_ms,
	                         status.last_confirmed_ms);
	if (status.failure.reason != 0)
		qd_finding_append(finding, "; it last failed with: %s", status.failure.text);
	return 0;
}
