/*
 * agent.c - run one end of a channel: hold it, obey orders and options, and retry with backoff.
 *
 * A1  One run at a time holds a channel, and only it writes the channel's state.
 * A2  An attempt starts from what is committed, so a failure anywhere is no worse than a death.
 * Left to others: what an attempt does (sender.c, receiver.c).
 */
#include "net/agent.h"

#include "base/clock.h"
#include "base/os.h"
#include "format/duration.h"
#include "nats/client.h"
#include "qdeck-operations.h"

#include <stdarg.h>
#include <stdio.h>

#define FIRST_DELAY_MS 100

/* A run that is meant to end still sits out the election of a leader, and looks often meanwhile. */
#define OUTAGE_MS (60 * QD_MS_PER_SECOND)
#define OUTAGE_DELAY_MS QD_MS_PER_SECOND

void qd_agent_note(const struct qd_agent *agent, const char *format, ...)
{
	struct qd_error note;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(note.text, sizeof(note.text), format, arguments);
	va_end(arguments);
	qd_error_prefix(&note, "channel %s: ", agent->site.channel->name);
	agent->options->note(note.text);
}

int qd_channel_check_length(const struct qd_channel *channel, const struct qd_message *message,
                            struct qd_error *error)
{
	if (channel->max_body_bytes == 0 || message->body.length <= channel->max_body_bytes)
		return 0;
	return qd_fail(error, QD_RC_MSG_TOO_BIG_FOR_CHANNEL,
	               "a message of %zu bytes is too long for the channel (MAXMSGL %zu)",
	               message->body.length, channel->max_body_bytes);
}

/* ---- Going on, and waiting ---- */

static bool follows(const struct qd_agent *agent)
{
	return agent->options->wait_ms == QD_WAIT_FOREVER;
}

/* Whatever cannot be read here is reported by the next attempt. */
static void heed_orders(struct qd_agent *agent)
{
	struct qd_channel_orders orders;
	struct qd_error ignored;

	agent->orders_deadline = qd_deadline_after(QD_AGENT_SLICE_MS);
	if (qd_orders_read(agent->site, &orders, &ignored) != 0 ||
	    qd_check_running(agent->site.connection, &ignored) != 0) {
		agent->is_recalled = true;
	} else if (orders.stops != agent->orders.stops) {
		agent->is_ending = true;
		agent->totals->end = QD_CHANNEL_HALTED;
	} else {
		agent->is_recalled |= orders.resets != agent->orders.resets ||
		                      (orders.starts != agent->orders.starts && !agent->link);
	}
}

bool qd_agent_goes_on(struct qd_agent *agent)
{
	if (qd_deadline_left_ms(agent->orders_deadline) == 0)
		heed_orders(agent);
	agent->is_ending |=
		*agent->options->is_cancelled || qd_deadline_left_ms(agent->deadline) == 0;
	return !agent->is_ending && !agent->is_recalled;
}

int64_t qd_agent_idle_ms(struct qd_agent *agent)
{
	int64_t idle_ms = (qd_os_monotonic_ns() - agent->activity->last_ns) / QD_NS_PER_MS;
	int64_t left_ms = follows(agent) ? INT64_MAX : agent->options->wait_ms - idle_ms;

	agent->is_ending |= left_ms <= 0;
	return QD_MAX(QD_MIN(left_ms, QD_AGENT_SLICE_MS), 0);
}

void qd_agent_pause(struct qd_agent *agent, int64_t wait_ms)
{
	int64_t deadline = qd_deadline_after(wait_ms);

	while ((wait_ms = qd_deadline_left_ms(deadline)) > 0 && qd_agent_goes_on(agent))
		qd_os_sleep(QD_MIN(wait_ms, QD_AGENT_SLICE_MS) * QD_NS_PER_MS);
}

size_t qd_agent_allowance(struct qd_agent *agent)
{
	uint64_t allowance = qd_pacer_allowance(&agent->pacer, qd_os_monotonic_ns());
	uint64_t most = agent->options->commit_every;

	if (most > 0)
		allowance = QD_MIN(allowance, most - agent->uncommitted.messages);
	return (size_t)QD_MIN(allowance, SIZE_MAX);
}

void qd_agent_rest(struct qd_agent *agent)
{
	if (qd_agent_allowance(agent) == 0)
		qd_os_sleep(QD_MIN(qd_pacer_delay_ns(&agent->pacer, qd_os_monotonic_ns()),
		                   QD_AGENT_SLICE_MS * QD_NS_PER_MS));
}

/* ---- Committing ---- */

void qd_agent_count(struct qd_agent *agent, const struct qd_message *messages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		agent->uncommitted.bytes += messages[i].body.length;
	agent->uncommitted.messages += count;
	qd_pacer_spend(&agent->pacer, count);
}

void qd_agent_count_undelivered(struct qd_agent *agent, const struct qd_error *why)
{
	if (why->reason != agent->noted_reason)
		qd_agent_note(agent, "cannot deliver a message (reason %d): %s", why->reason,
		              why->text);
	agent->noted_reason = why->reason;
	agent->uncommitted.undelivered++;
}

int qd_agent_commit(struct qd_agent *agent, struct qd_error *error)
{
	struct qd_channel_status *status = &agent->state.status;
	struct qd_channel_totals work = agent->uncommitted;
	int rc;

	agent->uncommitted = (struct qd_channel_totals){ 0 };
	status->messages += work.messages;
	status->bytes += work.bytes;
	if (work.messages > 0)
		status->last_message_ms = qd_now_ms();
	rc = qd_state_write(agent->site, &agent->state, error);
	if (rc == 0)
		rc = qd_commit(agent->site.connection, error);
	if (rc != 0)
		return rc;
	agent->totals->messages += work.messages;
	agent->totals->bytes += work.bytes;
	agent->totals->undelivered += work.undelivered;
	agent->activity->messages += work.messages;
	if (work.messages + work.undelivered > 0)
		agent->activity->last_ns = qd_os_monotonic_ns();
	return 0;
}

int qd_agent_succeed(struct qd_agent *agent, struct qd_error *error)
{
	struct qd_channel_status *status = &agent->state.status;

	if (agent->failing_since_ns != 0)
		qd_agent_note(agent, "running again");
	agent->failing_since_ns = 0;
	agent->retries = 0;
	agent->delay_ms = 0;
	if (status->failure.reason == 0)
		return 0;
	status->failure = (struct qd_error){ 0 };
	status->failing_since_ms = 0;
	return qd_agent_commit(agent, error);
}

/* ---- Attempts ---- */

#ifdef QD_HAVE_LIBNATS

/* The version is remembered, so that a run from cron does not send the same mail every minute. */
static int meet_server(struct qd_agent *agent, struct qd_error *error)
{
	struct qd_channel_status *status = &agent->state.status;
	struct qd_error warning;
	uint64_t version;
	bool is_news;

	/* One that will not tell costs a wait, which a retry is spared. */
	if (agent->has_connected && status->server_version == 0)
		return 0;
	agent->has_connected = true;
	version = qd_nats_version(qd_link_client(agent->link));
	is_news = version != 0 && version != status->server_version;
	if ((is_news || agent->options->repeats_warnings) &&
	    qd_nats_version_warns(version, &warning) &&
	    !atomic_exchange(&agent->activity->has_warned, true))
		qd_agent_note(agent, "%s; DISPLAY CHSTATUS goes on showing this", warning.text);
	if (!is_news)
		return 0;
	status->server_version = version;
	return qd_agent_commit(agent, error);
}

static int work(struct qd_agent *agent, struct qd_error *error)
{
	bool sends = agent->site.channel->role == QD_CHANNEL_SENDER;
	int rc = qd_link_open(agent->site, &agent->link, error);

	if (rc == 0)
		rc = meet_server(agent, error);
	if (rc == 0)
		rc = sends ? qd_sender_attempt(agent, error) : qd_receiver_attempt(agent, error);
	qd_link_close(agent->link);
	agent->link = NULL;
	return rc;
}

#else

static int work(struct qd_agent *agent, struct qd_error *error)
{
	struct qd_channel_echo echo;

	return qd_link_ping(agent->site, &echo, error);
}

#endif

/* A2 */
static int restore(struct qd_agent *agent, struct qd_error *error)
{
	agent->uncommitted = (struct qd_channel_totals){ 0 };
	(void)qd_back_out(agent->site.connection, 0, error);
	return qd_state_read(agent->site, &agent->state, error);
}

static int attempt(struct qd_agent *agent, struct qd_error *error)
{
	uint64_t stops = agent->orders.stops;
	int rc = qd_check_running(agent->site.connection, error);

	agent->is_recalled = false;
	if (rc == 0)
		rc = qd_orders_read(agent->site, &agent->orders, error);
	agent->orders.stops = stops; /* so that one which has only just come is still heeded */
	if (rc == 0)
		rc = restore(agent, error);
	return rc != 0 ? rc : work(agent, error);
}

/* Says whether it is news.  The store may be what has failed, so the record is optional. */
static bool record_failure(struct qd_agent *agent, const struct qd_error *failure)
{
	struct qd_channel_status *status = &agent->state.status;
	bool is_first = agent->failing_since_ns == 0;
	struct qd_error ignored;
	bool is_news;

	if (is_first)
		agent->failing_since_ns = qd_os_monotonic_ns();
	if (restore(agent, &ignored) != 0)
		return true;
	is_news = status->failure.reason != failure->reason;
	if (status->failure.reason == 0)
		status->failing_since_ms = qd_now_ms();
	status->failure = *failure;
	if (qd_agent_commit(agent, &ignored) != 0)
		(void)restore(agent, &ignored);
	return is_first || is_news;
}

/*
 * The delay doubles up to the short interval, and only from there are retries counted.  False when
 * they are used up.
 */
static bool back_off(struct qd_agent *agent)
{
	const struct qd_channel_retries *shorter = &agent->site.channel->short_retries;
	const struct qd_channel_retries *longer = &agent->site.channel->long_retries;
	bool is_short = agent->retries < shorter->count;
	int64_t interval_ms = QD_MAX((is_short ? shorter : longer)->interval_ms, FIRST_DELAY_MS);

	if (agent->retries >= shorter->count + longer->count)
		return false;
	agent->delay_ms = is_short
	                          ? QD_MIN(QD_MAX(agent->delay_ms * 2, FIRST_DELAY_MS), interval_ms)
	                          : interval_ms;
	agent->retries += agent->delay_ms == interval_ms;
	return true;
}

/* For a run that is meant to end: how much longer a failure is worth retrying. */
static int64_t patience_ms(const struct qd_agent *agent, int reason)
{
	int64_t failing_ms = (qd_os_monotonic_ns() - agent->failing_since_ns) / QD_NS_PER_MS;

	if (reason != QD_RC_HOST_NOT_AVAILABLE)
		return 0;
	return QD_MAX(agent->options->wait_ms, agent->has_connected ? OUTAGE_MS : 0) - failing_ms;
}

static int give_up(struct qd_agent *agent, struct qd_error *error)
{
	const struct qd_channel_orders stop = { .is_stopped = true, .stops = 1 };

	qd_agent_note(agent, "%s; its retries are used up, so it is stopped until START CHANNEL",
	              error->text);
	agent->is_ending = true;
	agent->totals->end = QD_CHANNEL_HALTED;
	return qd_orders_give(agent->site, &stop, error);
}

/* Waits for the next attempt, or returns what the run ends with. */
static int deal_with_failure(struct qd_agent *agent, struct qd_error *error)
{
	char delay[QD_DURATION_TEXT_BYTES];
	int rc = error->reason;
	int64_t delay_ms;
	bool is_news;

	if (rc == QD_RC_INTERRUPTED || rc == QD_RC_Q_MGR_QUIESCING || rc == QD_RC_CONNECTION_BROKEN)
		return rc;
	is_news = record_failure(agent, error);
	if (!back_off(agent))
		return follows(agent) ? give_up(agent, error) : rc;
	delay_ms = agent->delay_ms;
	if (!follows(agent))
		delay_ms = QD_MIN(QD_MIN(delay_ms, OUTAGE_DELAY_MS), patience_ms(agent, rc));
	if (delay_ms <= 0)
		return rc;
	if (is_news)
		qd_agent_note(agent, "%s; retrying in %s, and then less and less often",
		              error->text, qd_duration_format(delay_ms, delay));
	qd_agent_pause(agent, delay_ms);
	/* Time has run out on a channel that was not working. */
	return qd_deadline_left_ms(agent->deadline) == 0 ? rc : 0;
}

static int run(struct qd_agent *agent, struct qd_error *error)
{
	int rc = qd_orders_read(agent->site, &agent->orders, error);

	if (rc == 0 && agent->orders.is_stopped) {
		agent->totals->end = QD_CHANNEL_HALTED;
		return 0;
	}
	if (rc == 0)
		rc = qd_check_running(agent->site.connection, error);
	if (rc == 0)
		rc = restore(agent, error);
	agent->state.status.started_ms = qd_now_ms();
	if (rc == 0)
		rc = qd_agent_commit(agent, error);
	while (rc == 0 && !agent->is_ending)
		if (attempt(agent, error) != 0)
			rc = deal_with_failure(agent, error);
	return rc;
}

int qd_channel_run(struct qd_connection *connection, const struct qd_channel *channel,
                   const struct qd_channel_options *options, struct qd_channel_totals *totals,
                   struct qd_error *error)
{
	int64_t max_time_ms = options->max_time_ms;
	struct qd_channel_activity own = { .last_ns = qd_os_monotonic_ns() };
	struct qd_agent agent = {
		.site = { connection, channel },
		.options = options,
		.totals = totals,
		.deadline = qd_deadline_after(max_time_ms > 0 ? max_time_ms : QD_WAIT_FOREVER),
		.activity = options->activity ? options->activity : &own,
		.pacer.rate = options->rate,
	};
	struct qd_error ignored;
	int rc = qd_check_may_control(connection, channel->name, "CTRL", error);

	*totals = (struct qd_channel_totals){ 0 };
	if (rc == 0)
		rc = qd_site_hold(agent.site, error); /* A1 */
	if (rc == QD_RC_OBJECT_IN_USE) {
		totals->end = QD_CHANNEL_TAKEN;
		return 0;
	}
	if (rc != 0)
		return rc;
	rc = run(&agent, error);
	(void)qd_back_out(connection, 0, &ignored);
	qd_site_release(agent.site);
	if (rc != 0)
		qd_error_prefix(error, "channel %s: ", channel->name);
	return rc;
}
