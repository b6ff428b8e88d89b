/* report.c - what a tool says on standard error. */
#include "cli/cli.h"

#include "base/ascii.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NOTE_MAX 1024
#define ESCAPE_BYTES 4 /* \xHH */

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
