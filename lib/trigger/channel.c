/* channel.c - run the sender of a triggered transmission queue, as MQ's channel initiator does. */
#include "trigger/program.h"

#include "net/channel.h"

/* TRIGDATA names it.  Without that, it is the first that has this XMITQ. */
static int find_sender(struct qd_connection *connection, const struct qd_trigger *trigger,
                       struct qd_channel *sender, struct qd_error *error)
{
	const char *pattern = trigger->data[0] != '\0' ? trigger->data : "*";
	struct qd_buffer channels = { 0 };
	int rc = qd_channel_read_all(connection, pattern, &channels, error);
	bool is_found = false;

	for (size_t i = 0; !is_found && i < QD_ITEM_COUNT(&channels, struct qd_channel); i++) {
		*sender = QD_ITEMS(&channels, struct qd_channel)[i];
		is_found = strcmp(sender->transmission_queue, trigger->queue) == 0;
	}
	qd_buffer_free(&channels);
	if (rc == 0 && !is_found)
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "no SDR channel%s%s has XMITQ(%s)",
		               trigger->data[0] != '\0' ? " named " : "", trigger->data,
		               trigger->queue);
	return rc;
}

int qd_program_run_channel(const struct qd_monitor_options *options,
                           const struct qd_trigger *trigger, struct qd_attempt *attempt,
                           enum qd_program_end *end, struct qd_error *error)
{
	const struct qd_channel_options once = {
		.max_time_ms = options->timeout_ms,
		.is_cancelled = attempt->is_cancelled,
		.note = options->work.note,
	};
	struct qd_channel_totals totals = { 0 };
	struct qd_connection *connection = NULL;
	struct qd_channel sender;
	int rc = find_sender(attempt->connection, trigger, &sender, error);

	*end = rc != 0 ? QD_PROGRAM_NOT_STARTED : QD_PROGRAM_FAILED;
	/* The worker's own unit of work holds the trigger. */
	if (rc == 0)
		rc = qd_connect(qd_qmgr_directory(attempt->connection), 0, &connection, error);
	if (rc == 0)
		rc = qd_channel_run(connection, &sender, &once, &totals, error);
	qd_disconnect(connection);
	if (rc != 0) {
		qd_attempt_judge(attempt, QD_VERDICT_DONE, "%.250s", error->text);
		return 0;
	}
	*end = QD_PROGRAM_SUCCEEDED;
	qd_attempt_judge(attempt, QD_VERDICT_DONE, "channel %s %s", sender.name,
	                 totals.end == QD_CHANNEL_HALTED  ? "is stopped"
	                 : totals.end == QD_CHANNEL_TAKEN ? "is being run by another process"
	                                                  : "ended");
	return 0;
}
