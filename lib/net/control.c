/* control.c - start, stop, reset, resolve and ping a channel, and tell how it is. */
#include "net/link.h"

#include "net/outbox.h"
#include "qdeck-operations.h"

/* ---- Status ---- */

const char *qd_channel_condition_name(enum qd_channel_condition condition)
{
	static const char names[][12] = {
		[QD_CHANNEL_INACTIVE] = "INACTIVE", [QD_CHANNEL_RUNNING] = "RUNNING",
		[QD_CHANNEL_RETRYING] = "RETRYING", [QD_CHANNEL_STOPPING] = "STOPPING",
		[QD_CHANNEL_STOPPED] = "STOPPED",
	};

	return names[condition];
}

/* A transmission queue that is missing is for a run to report. */
static void add_waiting(struct qd_site site, struct qd_channel_status *status)
{
	struct qd_queue_status waiting;
	struct qd_queue *queue;
	struct qd_error ignored;

	if (qd_open(site.connection, site.channel->transmission_queue, 0, &queue, &ignored) == 0 &&
	    qd_inquire(queue, &waiting, &ignored) == 0) {
		status->waiting = waiting.depth;
		if (status->oldest_ms == 0)
			status->oldest_ms = waiting.oldest_ready_ms;
	}
	qd_close(queue);
}

int qd_channel_inquire(struct qd_connection *connection, const struct qd_channel *channel,
                       struct qd_channel_status *status, struct qd_error *error)
{
	const struct qd_site site = { connection, channel };
	struct qd_channel_orders orders;
	struct qd_channel_state state;
	bool is_held;
	int rc = qd_site_is_held(site, &is_held, error);

	if (rc == 0)
		rc = qd_orders_read(site, &orders, error);
	if (rc == 0)
		rc = qd_state_read(site, &state, error);
	if (rc != 0)
		return rc;
	*status = state.status;
	if (orders.is_stopped)
		status->condition = is_held ? QD_CHANNEL_STOPPING : QD_CHANNEL_STOPPED;
	else if (is_held)
		status->condition =
			status->failure.reason != 0 ? QD_CHANNEL_RETRYING : QD_CHANNEL_RUNNING;
	if (channel->role == QD_CHANNEL_SENDER)
		add_waiting(site, status);
	return 0;
}

/* ---- Orders ---- */

static int order(struct qd_site site, const char *right, struct qd_channel_orders change,
                 struct qd_error *error)
{
	int rc = qd_check_may_control(site.connection, site.channel->name, right, error);

	return rc != 0 ? rc : qd_orders_give(site, &change, error);
}

int qd_channel_start(struct qd_connection *connection, const struct qd_channel *channel,
                     struct qd_error *error)
{
	const struct qd_channel_orders start = { .starts = 1 };

	return order((struct qd_site){ connection, channel }, "CTRL", start, error);
}

int qd_channel_stop(struct qd_connection *connection, const struct qd_channel *channel,
                    bool stays_stopped, struct qd_error *error)
{
	const struct qd_channel_orders stop = { .is_stopped = stays_stopped, .stops = 1 };

	return order((struct qd_site){ connection, channel }, "CTRL", stop, error);
}

int qd_channel_reset(struct qd_connection *connection, const struct qd_channel *channel,
                     uint64_t sequence, struct qd_error *error)
{
	const struct qd_channel_orders reset = { .resets = 1, .sequence = QD_MAX(sequence, 1) };

	return order((struct qd_site){ connection, channel }, "CTRLX", reset, error);
}

/* ---- Resolving ---- */

static int return_batch(struct qd_site site, uint64_t number, struct qd_queue *queue,
                        struct qd_error *error)
{
	const struct qd_put_options options = { .flags = QD_PUT_KEEP_CONTEXT };
	struct qd_kept_batch batch = { .number = number };
	struct qd_batch_reader reader = { 0 };
	struct qd_buffer encoded = { 0 };
	struct qd_batch run;
	int rc = qd_outbox_read(site, &batch, &encoded, error);

	if (rc == 0)
		rc = qd_batch_start(&reader, qd_buffer_bytes(&encoded), error);
	while (rc == 0 && qd_batch_next(&reader, &run))
		rc = qd_put_batch(queue, run.messages, run.count, &options, error);
	qd_batch_reader_free(&reader);
	qd_buffer_free(&encoded);
	return rc;
}

/* A new source, since the receiver may or may not get what the stream still holds of the old. */
static int empty_outbox(struct qd_site site, struct qd_queue *queue, uint64_t *count,
                        struct qd_error *error)
{
	struct qd_channel_state state;
	int rc = qd_state_read(site, &state, error);

	*count = state.status.unconfirmed;
	if (rc != 0 || *count == 0)
		return rc;
	while (rc == 0 && state.confirmed < state.last) {
		if (queue)
			rc = return_batch(site, state.confirmed + 1, queue, error);
		if (rc == 0)
			rc = qd_outbox_shift(site, &state, error);
	}
	state.status.oldest_ms = 0;
	if (rc == 0)
		rc = qd_state_start_afresh(&state, error);
	if (rc == 0)
		rc = qd_state_write(site, &state, error);
	return rc != 0 ? rc : qd_commit(site.connection, error);
}

int qd_channel_resolve(struct qd_connection *connection, const struct qd_channel *channel,
                       bool backs_out, uint64_t *count, struct qd_error *error)
{
	const struct qd_site site = { connection, channel };
	struct qd_queue *queue = NULL;
	struct qd_error ignored;
	int rc = qd_check_may_control(connection, channel->name, "CTRLX", error);

	if (rc == 0)
		rc = qd_site_hold(site, error);
	if (rc == QD_RC_OBJECT_IN_USE)
		qd_error_append(error, "; STOP it first");
	if (rc != 0)
		return rc;
	if (backs_out)
		rc = qd_open(connection, channel->transmission_queue, QD_OPEN_OUTPUT, &queue,
		             error);
	if (rc == 0)
		rc = empty_outbox(site, queue, count, error);
	(void)qd_back_out(connection, 0, &ignored);
	qd_close(queue);
	qd_site_release(site);
	return rc;
}

/* ---- Pinging ---- */

int qd_channel_ping(struct qd_connection *connection, const struct qd_channel *channel,
                    struct qd_channel_echo *echo, struct qd_error *error)
{
	int rc = qd_check_may_control(connection, channel->name, "CTRL", error);

	*echo = (struct qd_channel_echo){ 0 };
	return rc != 0 ? rc : qd_link_ping((struct qd_site){ connection, channel }, echo, error);
}
