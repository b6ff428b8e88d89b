/* report.c - what a tool says on standard error, and the exit status that goes with it. */
#include "cli/cli.h"

#include "base/ascii.h"
#include "base/clock.h"
#include "base/thread.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOTE_MAX 1024
#define ESCAPE_BYTES 4 /* \xHH */
#define PROGRESS_DELAY_MS 1000
#define PROGRESS_INTERVAL_MS 200
#define ERASE_LINE "\r\033[K"

static struct {
	int64_t due;       /* 0 before the first call */
	atomic_bool shown; /* any thread may write a note, which clears it */
} progress;

static const char *busy_with; /* guarded by the lock of stderr */

/* U+0080 to U+009F, which a terminal obeys as it does ESC. */
static bool is_c1_control(const unsigned char *at)
{
	return at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;
}

static void escape(const char *text, char *out)
{
	bool in_control = false;

	for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++) {
		if (*at < ' ' || *at == 0x7f || in_control || is_c1_control(at))
			out += snprintf(out, ESCAPE_BYTES + 1, "\\x%02x", *at);
		else
			*out++ = (char)*at;
		in_control = is_c1_control(at);
	}
	*out = '\0';
}

void qd_cli_note(const char *format, ...)
{
	char text[NOTE_MAX];
	char escaped[NOTE_MAX * ESCAPE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	escape(text, escaped);
	flockfile(stderr);
	qd_cli_progress_clear();
	(void)fprintf(stderr, "%s: %s\n", qd_cli_tool_name(), escaped);
	funlockfile(stderr);
}

void qd_cli_note_text(const char *text)
{
	qd_cli_note("%s", text);
}

void qd_cli_relay_errors(struct qd_bytes bytes)
{
	(void)fwrite(bytes.data, 1, bytes.length, stderr);
}

/* What pages and word processors put for a blank, a hyphen and quotes.  The eye misses them. */
static const char *lookalike_hint(const char *text)
{
	if (strstr(text, "\u00a0"))
		return "; that has a no-break space, so type the blank again";
	if (strstr(text, "\u2013") || strstr(text, "\u2014"))
		return "; that has a typographic dash, so type - or -- for it";
	if (strstr(text, "\u2018") || strstr(text, "\u2019") || strstr(text, "\u201c") ||
	    strstr(text, "\u201d"))
		return "; that has a typographic quote, so type ' or \" for it";
	return "";
}

/* The library cannot name the tools, since a program's users may never see them. */
static const char *remedy(const struct qd_error *error)
{
	static const char no_queue[] = "there is no queue ";
	bool is_bare = qd_starts_with(error->text, no_queue) &&
	               !strchr(error->text + strlen(no_queue), ' ');

	if (error->reason == QD_RC_UNKNOWN_OBJECT_NAME && is_bare)
		return "; qdepth lists the queues, and qadmin defines one";
	return error->reason == QD_RC_BAD_DATA ? lookalike_hint(error->text) : "";
}

int qd_cli_report(const struct qd_error *error)
{
	const char *name = qd_reason_name(error->reason);

	if (name)
		qd_cli_note("%s%s [%d %s]", error->text, remedy(error), error->reason, name);
	else
		qd_cli_note("%s%s", error->text, remedy(error));
	return qd_cli_exit_status(error->reason);
}

void qd_cli_report_first(const struct qd_error *error, int *status)
{
	int new_status = qd_cli_report(error);

	if (*status == QD_EXIT_OK)
		*status = new_status;
}

/* A reason that is not here is damage, or a failure to read or write. */
static const struct {
	int reason;
	enum qd_exit_status status;
} statuses[] = {
	{ QD_RC_NONE, QD_EXIT_OK },
	{ QD_RC_NO_MSG_AVAILABLE, QD_EXIT_WARNING },
	{ QD_RC_USAGE, QD_EXIT_USAGE },
	{ QD_RC_OPTIONS_ERROR, QD_EXIT_USAGE },
	{ QD_RC_OBJECT_NAME_ERROR, QD_EXIT_USAGE },
	{ QD_RC_OBJECT_TYPE_ERROR, QD_EXIT_USAGE },
	{ QD_RC_OPTION_NOT_VALID_FOR_TYPE, QD_EXIT_USAGE },
	{ QD_RC_Q_TYPE_ERROR, QD_EXIT_USAGE },
	{ QD_RC_OBJECT_Q_MGR_NAME_ERROR, QD_EXIT_USAGE },
	{ QD_RC_DYNAMIC_Q_NAME_ERROR, QD_EXIT_USAGE },
	{ QD_RC_REMOTE_Q_NAME_ERROR, QD_EXIT_USAGE },
	{ QD_RC_SELECTOR_SYNTAX_ERROR, QD_EXIT_USAGE },
	{ QD_RC_TOPIC_STRING_ERROR, QD_EXIT_USAGE },
	{ QD_RC_SUB_NAME_ERROR, QD_EXIT_USAGE },
	{ QD_RC_INVALID_DESTINATION, QD_EXIT_USAGE },
	{ QD_RC_TARGET_CCSID_ERROR, QD_EXIT_USAGE },
	{ QD_RC_FUNCTION_NOT_SUPPORTED, QD_EXIT_USAGE },
	{ QD_RC_BAD_DATA, QD_EXIT_BAD_DATA },
	{ QD_RC_MSG_TOO_BIG_FOR_Q, QD_EXIT_BAD_DATA },
	{ QD_RC_MSG_TOO_BIG_FOR_Q_MGR, QD_EXIT_BAD_DATA },
	{ QD_RC_DATA_LENGTH_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_MD_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_EXPIRY_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_FEEDBACK_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_MISSING_REPLY_TO_Q, QD_EXIT_BAD_DATA },
	{ QD_RC_MSG_TYPE_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_MSG_FLAGS_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_MSG_SEQ_NUMBER_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_MSG_TOO_BIG_FOR_CHANNEL, QD_EXIT_BAD_DATA },
	{ QD_RC_OFFSET_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_PERSISTENCE_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_PERSISTENT_NOT_ALLOWED, QD_EXIT_BAD_DATA },
	{ QD_RC_PRIORITY_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_PRIORITY_EXCEEDS_MAXIMUM, QD_EXIT_BAD_DATA },
	{ QD_RC_REPORT_OPTIONS_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_PROPERTY_NAME_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_PROPERTY_NAME_TOO_BIG, QD_EXIT_BAD_DATA },
	{ QD_RC_PROPERTY_NAME_LENGTH_ERR, QD_EXIT_BAD_DATA },
	{ QD_RC_PROP_NUMBER_FORMAT_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_PROPERTY_TYPE_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_PROPERTY_VALUE_TOO_BIG, QD_EXIT_BAD_DATA },
	{ QD_RC_PROPERTIES_TOO_BIG, QD_EXIT_BAD_DATA },
	{ QD_RC_FORMAT_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_SOURCE_CCSID_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_NOT_CONVERTED, QD_EXIT_BAD_DATA },
	{ QD_RC_OBJECT_ALREADY_EXISTS, QD_EXIT_BAD_DATA },
	{ QD_RC_SUB_ALREADY_EXISTS, QD_EXIT_BAD_DATA },
	{ QD_RC_ALTER_SUB_ERROR, QD_EXIT_BAD_DATA },
	{ QD_RC_TOPIC_NOT_ALTERABLE, QD_EXIT_BAD_DATA },
	{ QD_RC_SELECTOR_NOT_ALTERABLE, QD_EXIT_BAD_DATA },
	{ QD_RC_NO_SUCH_FILE, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_HISTORY_GONE, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_Q_MGR_NAME_ERROR, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_Q_DELETED, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_UNKNOWN_OBJECT_NAME, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_UNKNOWN_ALIAS_BASE_Q, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_UNKNOWN_REMOTE_Q_MGR, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_CLUSTER_RESOLUTION_ERROR, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_UNKNOWN_XMIT_Q, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_ALIAS_BASE_Q_TYPE_ERROR, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_XMIT_Q_TYPE_ERROR, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_XMIT_Q_USAGE_ERROR, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_UNKNOWN_DEF_XMIT_Q, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_DEF_XMIT_Q_TYPE_ERROR, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_DEF_XMIT_Q_USAGE_ERROR, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_NO_SUBSCRIPTION, QD_EXIT_NO_SUCH_OBJECT },
	{ QD_RC_UNAVAILABLE, QD_EXIT_UNAVAILABLE },
	{ QD_RC_Q_MGR_NOT_AVAILABLE, QD_EXIT_UNAVAILABLE },
	{ QD_RC_HOST_NOT_AVAILABLE, QD_EXIT_UNAVAILABLE },
	{ QD_RC_KEY_REPOSITORY_ERROR, QD_EXIT_UNAVAILABLE },
	{ QD_RC_SSL_INITIALIZATION_ERROR, QD_EXIT_UNAVAILABLE },
	{ QD_RC_CONFLICT, QD_EXIT_TRY_LATER },
	{ QD_RC_CIRCUIT_OPEN, QD_EXIT_TRY_LATER },
	{ QD_RC_INTERRUPTED, QD_EXIT_TRY_LATER },
	{ QD_RC_BACKED_OUT, QD_EXIT_TRY_LATER },
	{ QD_RC_Q_FULL, QD_EXIT_TRY_LATER },
	{ QD_RC_Q_NOT_EMPTY, QD_EXIT_TRY_LATER },
	{ QD_RC_Q_SPACE_NOT_AVAILABLE, QD_EXIT_TRY_LATER },
	{ QD_RC_STORAGE_MEDIUM_FULL, QD_EXIT_TRY_LATER },
	{ QD_RC_STORAGE_NOT_AVAILABLE, QD_EXIT_TRY_LATER },
	{ QD_RC_PUT_INHIBITED, QD_EXIT_TRY_LATER },
	{ QD_RC_GET_INHIBITED, QD_EXIT_TRY_LATER },
	{ QD_RC_OBJECT_IN_USE, QD_EXIT_TRY_LATER },
	{ QD_RC_OBJECT_CHANGED, QD_EXIT_TRY_LATER },
	{ QD_RC_SUBSCRIPTION_IN_USE, QD_EXIT_TRY_LATER },
	{ QD_RC_MAX_CONNS_LIMIT_REACHED, QD_EXIT_TRY_LATER },
	{ QD_RC_HANDLE_NOT_AVAILABLE, QD_EXIT_TRY_LATER },
	{ QD_RC_SYNCPOINT_LIMIT_REACHED, QD_EXIT_TRY_LATER },
	{ QD_RC_Q_MGR_QUIESCING, QD_EXIT_TRY_LATER },
	{ QD_RC_Q_MGR_STOPPING, QD_EXIT_TRY_LATER },
	{ QD_RC_CONNECTION_QUIESCING, QD_EXIT_TRY_LATER },
	{ QD_RC_SUB_INHIBITED, QD_EXIT_TRY_LATER },
	{ QD_RC_PUBLICATION_FAILURE, QD_EXIT_TRY_LATER },
	{ QD_RC_RETAINED_NOT_DELIVERED, QD_EXIT_TRY_LATER },
	{ QD_RC_NOT_AUTHORIZED, QD_EXIT_NOT_AUTHORIZED },
	{ QD_RC_DURABILITY_NOT_ALLOWED, QD_EXIT_NOT_AUTHORIZED },
};

int qd_cli_exit_status(int reason)
{
	for (size_t i = 0; i < QD_COUNT_OF(statuses); i++)
		if (statuses[i].reason == reason)
			return (int)statuses[i].status;
	return QD_EXIT_IO;
}

void qd_cli_progress(uint64_t count, uint64_t total, const char *done)
{
	char of_total[32] = "";

	if (progress.due == 0)
		progress.due = qd_deadline_after(PROGRESS_DELAY_MS);
	if (qd_deadline_left_ms(progress.due) > 0)
		return;
	progress.due = qd_deadline_after(PROGRESS_INTERVAL_MS);
	if (!isatty(STDERR_FILENO))
		return;
	if (total > 0)
		(void)snprintf(of_total, sizeof(of_total), " of %" PRIu64, total);
	(void)fprintf(stderr, ERASE_LINE "%s: %" PRIu64 "%s message%s %s", qd_cli_tool_name(),
	              count, of_total, qd_plural(total > 0 ? total : count), done);
	progress.shown = true;
}

void qd_cli_progress_clear(void)
{
	if (progress.shown)
		(void)fputs(ERASE_LINE, stderr);
	progress.shown = false;
}

static void *show_busy(void *unused)
{
	(void)unused;
	for (unsigned seconds = 1; sleep(1) == 0; seconds++) {
		flockfile(stderr);
		if (busy_with) {
			(void)fprintf(stderr, ERASE_LINE "%s: %s, %us so far", qd_cli_tool_name(),
			              busy_with, seconds);
			progress.shown = true;
		}
		funlockfile(stderr);
	}
	return NULL;
}

void qd_cli_busy(const char *doing)
{
	static bool has_started;
	struct qd_error ignored;
	pthread_t thread;

	flockfile(stderr);
	busy_with = doing;
	qd_cli_progress_clear();
	funlockfile(stderr);
	if (!doing || has_started || !isatty(STDERR_FILENO))
		return;
	has_started = qd_thread_start(&thread, show_busy, NULL, &ignored) == 0;
	if (has_started)
		(void)pthread_detach(thread);
}

static const char *copies(uint64_t count)
{
	return count == 1 ? "copy" : "copies";
}

static void note_undelivered(uint64_t count, const char *fate, const struct qd_topic_totals *totals)
{
	if (count > 0)
		qd_cli_note("%" PRIu64 " %s %s; the last queue to refuse was %s [%d %s]", count,
		            copies(count), fate, totals->refusing_queue, totals->refusal,
		            qd_reason_name(totals->refusal));
}

void qd_cli_note_copies(const struct qd_queue *topic, bool verbose)
{
	struct qd_topic_totals totals;

	qd_topic_totals(topic, &totals);
	if (verbose)
		qd_cli_note("%" PRIu64 " %s delivered", totals.copies, copies(totals.copies));
	note_undelivered(totals.dead_letters, "dead-lettered", &totals);
	note_undelivered(totals.dropped, "dropped", &totals);
}
