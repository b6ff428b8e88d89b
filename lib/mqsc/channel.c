/* channel.c - START, STOP, RESET, RESOLVE and PING CHANNEL, and the view of DISPLAY CHSTATUS. */
#include "mqsc/display.h"

#include "base/name.h"
#include "format/number.h"
#include "format/timestamp.h"
#include "nats/client.h"
#include "net/channel.h"

#include <inttypes.h>
#include <stdio.h>

#define CELL_BYTES 24
#define SEQUENCE_MAX 999999999

/* ---- Commands ---- */

/* What a command has been told, and then its channel. */
struct command {
	struct qd_mqsc_call *call;
	struct qd_channel channel;
	size_t choice;
	int64_t sequence;
};

typedef int action(const struct command *command, struct qd_error *error);

/* Checks the keywords that are left, and acts.  A script may name a type that does not run. */
static int carry_out(struct command *command, action *act, struct qd_error *error)
{
	struct qd_mqsc_call *call = command->call;
	bool is_named = call->name && qd_name_is_valid(call->name); /* a cluster's may be long */
	int rc = is_named ? 0 : qd_mqsc_check_name(call, QD_OBJECT_SDR, error);

	qd_mqsc_take_scope(call);
	(void)qd_mqsc_take(call, "CHLDISP");
	(void)qd_mqsc_take(call, "IGNSTATE"); /* no command here minds the state */
	if (rc == 0)
		rc = qd_mqsc_check_all_taken(call, error);
	if (rc != 0 || !qd_mqsc_proceed(call))
		return rc;
	rc = qd_channel_read(call->connection, call->name, &command->channel, error);
	if (rc == QD_RC_OBJECT_TYPE_ERROR && strcmp(call->form->verb, "PING") != 0)
		return qd_mqsc_ignore(call, error);
	return rc != 0 ? rc : act(command, error);
}

static int start(const struct command *command, struct qd_error *error)
{
	const struct qd_mqsc_call *call = command->call;
	struct qd_channel_status status;
	int rc = qd_channel_start(call->connection, &command->channel, error);

	if (rc == 0)
		rc = qd_channel_inquire(call->connection, &command->channel, &status, error);
	if (rc == 0)
		qd_mqsc_say(call->session, call->form->message, "Start qdeck channel accepted%s.",
		            status.condition == QD_CHANNEL_INACTIVE ? "; qchannel runs it" : "");
	return rc;
}

int qd_mqsc_start_channel(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct command command = { .call = call };

	return carry_out(&command, start, error);
}

static int stop(const struct command *command, struct qd_error *error)
{
	const struct qd_mqsc_call *call = command->call;
	int rc = qd_channel_stop(call->connection, &command->channel, command->choice == 0, error);

	if (rc == 0)
		qd_mqsc_say(call->session, call->form->message, "Stop qdeck channel accepted.");
	return rc;
}

/* Every mode stops at the next commit, since that comes within a moment. */
int qd_mqsc_stop_channel(struct qd_mqsc_call *call, struct qd_error *error)
{
	static const char *const modes[] = { "QUIESCE", "FORCE", "TERMINATE", NULL };
	static const char *const conditions[] = { "STOPPED", "INACTIVE", NULL };
	struct command command = { .call = call };
	size_t mode;
	int rc = qd_mqsc_take_choice(call, "MODE", modes, &mode, error);

	if (rc == 0)
		rc = qd_mqsc_take_choice(call, "STATUS", conditions, &command.choice, error);
	return rc != 0 ? rc : carry_out(&command, stop, error);
}

static int reset(const struct command *command, struct qd_error *error)
{
	const struct qd_mqsc_call *call = command->call;
	int rc = qd_channel_reset(call->connection, &command->channel, (uint64_t)command->sequence,
	                          error);

	if (rc == 0)
		qd_mqsc_say(call->session, call->form->message, "qdeck channel reset.");
	return rc;
}

int qd_mqsc_reset_channel(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct command command = { .call = call };
	const char *text = "1";
	int rc = qd_mqsc_take_text(call, "SEQNUM", &text, error);

	if (rc == 0 && (!qd_integer_parse(text, &command.sequence) || command.sequence < 1 ||
	                command.sequence > SEQUENCE_MAX))
		return qd_fail(error, QD_RC_BAD_DATA, "SEQNUM is a number from 1 to %d",
		               SEQUENCE_MAX);
	return rc != 0 ? rc : carry_out(&command, reset, error);
}

static int resolve(const struct command *command, struct qd_error *error)
{
	const struct qd_mqsc_call *call = command->call;
	bool backs_out = command->choice == 0;
	uint64_t count;
	int rc;

	if (command->channel.role != QD_CHANNEL_SENDER)
		return qd_fail(error, QD_RC_OBJECT_TYPE_ERROR,
		               "%s is a receiver, which is never in doubt; resolve its sender",
		               call->name);
	rc = qd_channel_resolve(call->connection, &command->channel, backs_out, &count, error);
	if (rc == 0)
		qd_mqsc_say(call->session, call->form->message,
		            "qdeck channel resolved; unconfirmed messages %s: %" PRIu64 ".",
		            backs_out ? "returned to the transmission queue" : "forgotten", count);
	return rc;
}

int qd_mqsc_resolve_channel(struct qd_mqsc_call *call, struct qd_error *error)
{
	static const char *const actions[] = { "BACKOUT", "COMMIT", NULL };
	struct command command = { .call = call, .choice = QD_COUNT_OF(actions) };
	int rc = qd_mqsc_take_choice(call, "ACTION", actions, &command.choice, error);

	if (rc == 0 && command.choice == QD_COUNT_OF(actions))
		return qd_fail(error, QD_RC_BAD_DATA, "give ACTION(COMMIT) or ACTION(BACKOUT)");
	return rc != 0 ? rc : carry_out(&command, resolve, error);
}

static int ping(const struct command *command, struct qd_error *error)
{
	const struct qd_mqsc_call *call = command->call;
	struct qd_channel_echo echo;
	int rc = qd_channel_ping(call->connection, &command->channel, &echo, error);

	if (rc != 0)
		return rc;
	qd_mqsc_say(call->session, call->form->message, "Ping qdeck channel complete; %s%s.",
	            echo.receiver[0] != '\0' ? "its receiver is " : "no receiver has run yet",
	            qd_name_is_valid(echo.receiver) ? echo.receiver : "");
	if (echo.warning.text[0] != '\0')
		qd_mqsc_say(call->session, 0, "%s", echo.warning.text);
	return 0;
}

int qd_mqsc_ping_channel(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct command command = { .call = call };

	return carry_out(&command, ping, error);
}

int qd_mqsc_check_channel_may_go(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct qd_channel_status status;
	struct qd_channel channel;
	int rc;

	qd_channel_init(&channel, QD_CHANNEL_SENDER, call->name);
	rc = qd_channel_inquire(call->connection, &channel, &status, error);
	if (rc != 0 || status.unconfirmed == 0)
		return rc;
	return qd_fail(error, QD_RC_OBJECT_IN_USE,
	               "%s holds messages that its receiver has not confirmed (%" PRIu64
	               "); run it until it has none, or RESOLVE it",
	               call->name, status.unconfirmed);
}

/* ---- DISPLAY CHSTATUS ---- */

enum {
	CHANNEL,
	CHLTYPE,
	STATUS,
	CONNAME,
	RQMNAME,
	XMITQ,
	BATCHES,
	BYTSRCVD,
	BYTSSENT,
	CHSTADA,
	CHSTATI,
	CURMSGS,
	CURSEQNO,
	INDOUBT,
	LSTERROR,
	LSTMSGDA,
	LSTMSGTI,
	LSTRC,
	LSTSEQNO,
	MCAUSER,
	MSGS,
	NATSVER,
	SSLCIPH,
	WARNING,
	XQMSGSA,
	COLUMN_COUNT
};

#define TEXT(name) [name] = QD_MQSC_TEXT(#name)
#define NUMBER(name) [name] = QD_MQSC_NUMBER(#name)

static const struct qd_attribute columns[] = {
	TEXT(CHANNEL),
	[CHLTYPE] = QD_MQSC_WORD("CHLTYPE", "SDR RCVR CLUSSDR CLUSRCVR"),
	[STATUS] = QD_MQSC_WORD("STATUS", "INACTIVE RUNNING RETRYING STOPPING STOPPED"),
	TEXT(CONNAME),
	TEXT(RQMNAME),
	TEXT(XMITQ),
	NUMBER(BATCHES),
	NUMBER(BYTSRCVD),
	NUMBER(BYTSSENT),
	TEXT(CHSTADA),
	TEXT(CHSTATI),
	NUMBER(CURMSGS),
	NUMBER(CURSEQNO),
	[INDOUBT] = QD_MQSC_WORD("INDOUBT", "YES NO"),
	TEXT(LSTERROR),
	TEXT(LSTMSGDA),
	TEXT(LSTMSGTI),
	NUMBER(LSTRC),
	NUMBER(LSTSEQNO),
	TEXT(MCAUSER),
	NUMBER(MSGS),
	TEXT(NATSVER),
	TEXT(SSLCIPH),
	TEXT(WARNING),
	NUMBER(XQMSGSA),
};

struct row {
	const char *texts[COLUMN_COUNT];
	char cells[COLUMN_COUNT][CELL_BYTES];
};

static void set_count(struct row *row, size_t column, uint64_t count)
{
	(void)snprintf(row->cells[column], CELL_BYTES, "%" PRIu64, count);
	row->texts[column] = row->cells[column];
}

static void set_stamp(struct row *row, size_t date, size_t time, int64_t time_ms)
{
	qd_stamp_format(time_ms, row->cells[date], row->cells[time]);
	row->texts[date] = row->cells[date];
	row->texts[time] = row->cells[time];
}

static void offer(struct qd_mqsc_display *display, const struct qd_channel *channel,
                  const struct qd_channel_status *status)
{
	bool sends = channel->role == QD_CHANNEL_SENDER;
	char version[QD_NATS_VERSION_BYTES];
	struct qd_error warning;
	struct row row = { .texts = {
				   [CHANNEL] = channel->name,
				   [CHLTYPE] = qd_channel_type_name(channel),
				   [STATUS] = qd_channel_condition_name(status->condition),
				   [CONNAME] = channel->servers,
				   [RQMNAME] = status->partner,
				   [XMITQ] = channel->transmission_queue,
				   [INDOUBT] = status->unconfirmed > 0 ? "YES" : "NO",
				   [LSTERROR] = status->failure.text,
				   [MCAUSER] = sends ? NULL : channel->user,
				   [SSLCIPH] = channel->cipher,
			   } };

	(void)qd_nats_version_warns(status->server_version, &warning);
	row.texts[WARNING] = warning.text;
	row.texts[NATSVER] = qd_nats_version_format(status->server_version, version);
	set_count(&row, BATCHES, status->batches);
	set_count(&row, sends ? BYTSSENT : BYTSRCVD, status->bytes);
	set_count(&row, CURMSGS, status->unconfirmed);
	set_count(&row, CURSEQNO, status->sequence);
	set_count(&row, LSTRC, (uint64_t)status->failure.reason);
	set_count(&row, LSTSEQNO, status->sequence - QD_MIN(status->sequence, status->unconfirmed));
	set_count(&row, MSGS, status->messages);
	if (sends)
		set_count(&row, XQMSGSA, status->waiting);
	set_stamp(&row, CHSTADA, CHSTATI, status->started_ms);
	set_stamp(&row, LSTMSGDA, LSTMSGTI, status->last_message_ms);
	qd_mqsc_offer(display, row.texts);
}

static int list_channels(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_connection *connection = display->call->connection;
	struct qd_buffer channels = { 0 };
	int rc = qd_channel_read_all(connection, display->name, &channels, error);

	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&channels, struct qd_channel); i++) {
		const struct qd_channel *channel = &QD_ITEMS(&channels, struct qd_channel)[i];
		struct qd_channel_status status;
		struct qd_error trouble;

		if (qd_channel_inquire(connection, channel, &status, &trouble) == 0)
			offer(display, channel, &status);
		else
			qd_mqsc_pass_over(display, &trouble);
	}
	qd_buffer_free(&channels);
	return rc;
}

/* The status is always saved, so the two are the same. */
static int take_options(struct qd_mqsc_display *display, struct qd_error *error)
{
	bool is_saved = false;

	return qd_mqsc_take_flag(display->call, "SAVED", "CURRENT", &is_saved, error);
}

const struct qd_mqsc_view qd_mqsc_channel_status_view = {
	.columns = columns,
	.column_count = QD_COUNT_OF(columns),
	.lead_count = BATCHES,
	.list = list_channels,
	.take_options = take_options,
};
