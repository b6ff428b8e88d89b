/* qchannel.c - run sender and receiver channels, and with them the membership of clusters. */
#include "base/name.h"
#include "cli/reading.h"
#include "net/channel.h"

#include <inttypes.h>

struct request {
	struct qd_arguments arguments;
	struct qd_cli_stopping stopping;
	bool has_listed;
	bool has_set_aside;
	int status;
};

static bool follows(const struct request *request)
{
	return request->stopping.wait_ms == QD_WAIT_FOREVER;
}

static bool is_named(const struct request *request, const char *name)
{
	for (size_t i = 0; i < request->arguments.operand_count; i++)
		if (strcmp(request->arguments.operands[i], name) == 0)
			return true;
	return false;
}

static int list_one(struct qd_connection *connection, const char *operand,
                    struct qd_buffer *channels, struct qd_error *error)
{
	size_t before = channels->length;
	struct qd_channel channel;
	int rc;

	if (qd_name_is_pattern(operand)) {
		rc = qd_channel_read_all(connection, operand, channels, error);
		if (rc == 0 && channels->length == before)
			return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME,
			               "no SDR, RCVR or cluster channel matches %s", operand);
		return rc;
	}
	rc = qd_channel_read(connection, operand, &channel, error);
	if (rc == 0)
		qd_buffer_add(channels, &channel, sizeof(channel));
	return rc == 0 && channels->failed ? qd_fail_memory(error) : rc;
}

/* Each operand must stand for a channel at the start.  Later one may be deleted, and come back. */
static int list(void *context, struct qd_connection *connection, struct qd_buffer *channels,
                struct qd_error *error)
{
	struct request *request = context;
	const struct qd_arguments *arguments = &request->arguments;
	int rc = 0;

	if (arguments->operand_count == 0)
		rc = follows(request) || request->has_listed
		             ? qd_channel_read_all(connection, "*", channels, error)
		             : list_one(connection, "*", channels, error);
	for (size_t i = 0; rc == 0 && i < arguments->operand_count; i++) {
		rc = list_one(connection, arguments->operands[i], channels, error);
		if (request->has_listed &&
		    (rc == QD_RC_UNKNOWN_OBJECT_NAME || rc == QD_RC_OBJECT_TYPE_ERROR))
			rc = 0;
	}
	request->has_listed = true;
	return rc;
}

/* That is a failure only if the channel was named, and the run will not wait for it. */
static void note_not_running(struct request *request, const char *name, enum qd_channel_end end)
{
	bool is_wanted = is_named(request, name);

	if (is_wanted || request->arguments.verbose)
		qd_cli_note("channel %s %s", name,
		            end == QD_CHANNEL_TAKEN ? "is being run by another process"
		                                    : "is stopped; START CHANNEL lets it run");
	if (is_wanted && !follows(request) && request->status == QD_EXIT_OK)
		request->status = QD_EXIT_TRY_LATER;
}

static void ended(void *context, const struct qd_channel *channel,
                  const struct qd_channel_totals *totals, const struct qd_error *failure)
{
	struct request *request = context;

	if (failure && follows(request) && failure->reason == QD_RC_CONNECTION_BROKEN)
		qd_cli_note("%s; starting it again", failure->text);
	else if (failure)
		qd_cli_report_first(failure, &request->status);
	else if (totals->end != QD_CHANNEL_FINISHED)
		note_not_running(request, channel->name, totals->end);
	request->has_set_aside |= totals->undelivered + totals->unreadable > 0;
	if (request->arguments.verbose || totals->undelivered > 1)
		qd_cli_note("channel %s: %" PRIu64 " message%s (%" PRIu64 " bytes) %s, %" PRIu64
		            " undeliverable",
		            channel->name, totals->messages, qd_plural(totals->messages),
		            totals->bytes, channel->role == QD_CHANNEL_SENDER ? "sent" : "received",
		            totals->undelivered);
}

static void show_progress(uint64_t messages)
{
	qd_cli_progress(messages, 0, "carried");
}

static int run(struct request *request, struct qd_error *error)
{
	const struct qd_channel_set set = { list, ended, request, show_progress };
	const struct qd_channel_options options = {
		.wait_ms = request->stopping.wait_ms,
		.max_time_ms = request->stopping.max_time_ms,
		.rate = request->stopping.rate,
		.commit_every = request->stopping.commit_every,
		.repeats_warnings = request->arguments.verbose,
		.is_cancelled = qd_cli_interruption(),
		.note = qd_cli_note_text,
	};
	struct qd_connection *connection;
	int rc = qd_cli_connect(request->arguments.qmgr, 0, &connection, error);

	if (rc == 0)
		rc = qd_cli_single_run(&request->stopping, connection, error);
	if (rc == 0)
		rc = qd_channels_run(connection, &set, &options, error);
	if (follows(request))
		return rc == QD_RC_INTERRUPTED ? 0 : rc;
	return rc != 0 ? rc : qd_cli_check_signal(error);
}

int main(int argc, char *argv[])
{
	struct request request = { 0 };
	const struct qd_option_group groups[] = {
		QD_CLI_STOPPING_GROUP(&request.stopping),
		QD_CLI_TAKING_GROUP(&request.stopping),
		{ 0 },
	};
	const struct qd_tool tool = {
		.name = "qchannel",
		.synopsis = "[CHANNEL|PATTERN...]",
		.summary =
			"Send what waits on transmission queues, and deliver what has been sent here.\n"
			"By default it runs every SDR, RCVR and cluster channel that is not stopped.",
		.groups = groups,
	};
	struct qd_error error;

	qd_cli_parse(&tool, argc, argv, &request.arguments);
	if (run(&request, &error) != 0)
		qd_cli_report_first(&error, &request.status);
	if (request.status == QD_EXIT_OK && request.has_set_aside && !follows(&request))
		request.status = QD_EXIT_WARNING;
	return qd_cli_finish(request.status);
}
