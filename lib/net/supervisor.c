/*
 * supervisor.c - run a set of channels side by side, each in a thread with a connection of its own.
 *
 * V1  A run that is meant to end starts each channel once, and adds only those that a cluster comes
 *     to need.  One that follows keeps to the set as it changes, and takes up a channel that is
 *     started, or that another run lets go of.
 * V2  A channel that follows retries its own failures, so one that it returns ends them all, unless
 *     a new connection is the cure.
 */
#include "net/state.h"

#include "base/clock.h"
#include "base/os.h"
#include "base/thread.h"

#include <pthread.h>

#define SLICE_MS 50
#define SCAN_MS 500

struct supervisor {
	struct qd_connection *connection;
	const struct qd_channel_set *set;
	const struct qd_channel_options *options;
	int64_t deadline;
	struct runner *runners;
	struct qd_buffer started; /* each channel so far, of a run that is meant to end */
	_Atomic uint32_t endings; /* to sleep on */
	struct qd_channel_activity activity;
	uint64_t told_messages;
	bool is_ending;
};

struct runner {
	struct runner *next;
	struct supervisor *supervisor;
	struct qd_channel channel;
	struct qd_channel_options options;
	pthread_t thread;
	atomic_bool is_dismissed;
	atomic_bool has_ended;
	struct qd_channel_totals totals;
	struct qd_error failure; /* if it has a reason */
};

static bool follows(const struct supervisor *supervisor)
{
	return supervisor->options->wait_ms == QD_WAIT_FOREVER;
}

static void *run(void *context)
{
	struct runner *runner = context;
	struct supervisor *supervisor = runner->supervisor;
	struct qd_connection *connection = NULL;
	int rc = qd_connect(qd_qmgr_directory(supervisor->connection), 0, &connection,
	                    &runner->failure);

	if (rc == 0)
		rc = qd_channel_run(connection, &runner->channel, &runner->options, &runner->totals,
		                    &runner->failure);
	runner->failure.reason = rc;
	qd_disconnect(connection);
	runner->has_ended = true;
	supervisor->endings++;
	qd_os_wake(&supervisor->endings, 1);
	return NULL;
}

static int start(struct supervisor *supervisor, const struct qd_channel *channel,
                 struct qd_error *error)
{
	struct runner *runner = qd_os_allocate(sizeof(*runner));
	int64_t left_ms = qd_deadline_left_ms(supervisor->deadline);

	if (!runner)
		return qd_fail_memory(error);
	memcpy(&runner->channel, channel, sizeof(*channel));
	runner->supervisor = supervisor;
	runner->options = *supervisor->options;
	runner->options.max_time_ms = left_ms == QD_WAIT_FOREVER ? 0 : QD_MAX(left_ms, 1);
	runner->options.is_cancelled = &runner->is_dismissed;
	runner->options.activity = &supervisor->activity;
	if (qd_thread_start(&runner->thread, run, runner, error) != 0) {
		qd_error_set_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot start channel %s",
		                   channel->name);
		qd_os_free(runner);
		return QD_RC_RESOURCE_PROBLEM;
	}
	runner->next = supervisor->runners;
	supervisor->runners = runner;
	return 0;
}

static void reap(struct supervisor *supervisor)
{
	const struct qd_channel_set *set = supervisor->set;

	for (struct runner **link = &supervisor->runners; *link;) {
		struct runner *runner = *link;
		bool has_failed;

		if (!runner->has_ended) {
			link = &runner->next;
			continue;
		}
		pthread_join(runner->thread, NULL);
		has_failed = runner->failure.reason != 0;
		set->ended(set->context, &runner->channel, &runner->totals,
		           has_failed ? &runner->failure : NULL);
		supervisor->is_ending |= has_failed && follows(supervisor) && /* V2 */
		                         runner->failure.reason != QD_RC_CONNECTION_BROKEN;
		*link = runner->next;
		qd_os_free(runner);
	}
}

static void tell_progress(struct supervisor *supervisor)
{
	uint64_t messages = supervisor->activity.messages;

	if (supervisor->set->progress && messages != supervisor->told_messages)
		supervisor->set->progress(messages);
	supervisor->told_messages = messages;
}

/* ---- Keeping to the set ---- */

static bool has_runner(const struct supervisor *supervisor, const struct qd_channel *channel)
{
	for (const struct runner *runner = supervisor->runners; runner; runner = runner->next)
		if (qd_channel_is_among(channel, &runner->channel, 1))
			return true;
	return false;
}

static bool is_listed(const struct qd_buffer *channels, const struct qd_channel *channel)
{
	return memmem(channels->data, channels->length, channel, sizeof(*channel)) != NULL;
}

/* If in doubt it is, so that its run says what is wrong. */
static bool is_free_to_run(const struct supervisor *supervisor, const struct qd_channel *channel)
{
	const struct qd_site site = { supervisor->connection, channel };
	struct qd_channel_orders orders;
	struct qd_error ignored;
	bool is_held;

	return qd_orders_read(site, &orders, &ignored) != 0 ||
	       qd_site_is_held(site, &is_held, &ignored) != 0 || !(orders.is_stopped || is_held);
}

/* V1 */
static bool is_to_start(const struct supervisor *supervisor, const struct qd_channel *channel,
                        bool is_first)
{
	const struct qd_buffer *started = &supervisor->started;

	if (has_runner(supervisor, channel))
		return false;
	if (is_first || follows(supervisor))
		return is_first || is_free_to_run(supervisor, channel);
	return channel->is_clustered &&
	       !qd_channel_is_among(channel, QD_ITEMS(started, struct qd_channel),
	                            QD_ITEM_COUNT(started, struct qd_channel));
}

static int scan(struct supervisor *supervisor, bool is_first, struct qd_error *error)
{
	const struct qd_channel_set *set = supervisor->set;
	struct qd_buffer channels = { 0 };
	int rc = set->list(set->context, supervisor->connection, &channels, error);

	for (struct runner *runner = supervisor->runners; rc == 0 && runner; runner = runner->next)
		if (follows(supervisor) &&
		    (channels.length == 0 || !is_listed(&channels, &runner->channel)))
			runner->is_dismissed = true;
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&channels, struct qd_channel); i++) {
		const struct qd_channel *channel = &QD_ITEMS(&channels, struct qd_channel)[i];

		if (!is_to_start(supervisor, channel, is_first))
			continue;
		rc = start(supervisor, channel, error);
		if (!follows(supervisor))
			qd_buffer_add(&supervisor->started, channel, sizeof(*channel));
	}
	qd_buffer_free(&channels);
	return rc == 0 && supervisor->started.failed ? qd_fail_memory(error) : rc;
}

int qd_channels_run(struct qd_connection *connection, const struct qd_channel_set *set,
                    const struct qd_channel_options *options, struct qd_error *error)
{
	int64_t max_time_ms = options->max_time_ms;
	struct supervisor supervisor = {
		.connection = connection,
		.set = set,
		.options = options,
		.deadline = qd_deadline_after(max_time_ms > 0 ? max_time_ms : QD_WAIT_FOREVER),
		.activity.last_ns = qd_os_monotonic_ns(),
	};
	int64_t scan_deadline = qd_deadline_after(SCAN_MS);
	int rc = scan(&supervisor, true, error);

	for (;;) {
		uint32_t endings = supervisor.endings;
		bool starts_more;

		tell_progress(&supervisor);
		reap(&supervisor);
		supervisor.is_ending |= rc != 0 || *options->is_cancelled;
		starts_more =
			!supervisor.is_ending && qd_deadline_left_ms(supervisor.deadline) != 0;
		if (!(starts_more && follows(&supervisor)) && !supervisor.runners)
			break;
		for (struct runner *runner = supervisor.runners; runner; runner = runner->next)
			runner->is_dismissed = runner->is_dismissed || supervisor.is_ending;
		if (starts_more && qd_deadline_left_ms(scan_deadline) == 0) {
			rc = scan(&supervisor, false, error);
			scan_deadline = qd_deadline_after(SCAN_MS);
		}
		(void)qd_os_wait(&supervisor.endings, endings, SLICE_MS * QD_NS_PER_MS);
	}
	qd_buffer_free(&supervisor.started);
	return rc;
}
