/* conn.c - DISPLAY CONN and RESOLVE CONN: units of work between the two phases of a commit. */
#include "mqsc/display.h"

#include "base/ascii.h"
#include "format/timestamp.h"
#include "qdeck-database.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ID_DIGITS 16
#define STAMP_BYTES 24

static const struct qd_attribute columns[] = {
	QD_MQSC_TEXT("CONN"),     QD_MQSC_WORD("TYPE", "CONN"),
	QD_MQSC_TEXT("DATABASE"), QD_MQSC_TEXT("OBJNAME"),
	QD_MQSC_TEXT("REASON"),   QD_MQSC_TEXT("UOWLOGDA"),
	QD_MQSC_TEXT("UOWLOGTI"), QD_MQSC_WORD("UOWSTATE", "NONE ACTIVE PREPARED UNRESOLVED"),
};

static int offer_unit(void *context, const struct qd_undecided *unit, struct qd_error *error)
{
	struct qd_buffer queues = { 0 };
	char id[ID_DIGITS + 1];
	char date[STAMP_BYTES];
	char time[STAMP_BYTES];
	int rc;

	(void)snprintf(id, sizeof(id), "%016" PRIu64, unit->id);
	qd_stamp_format(unit->time_ms, date, time);
	for (size_t i = 0; i < unit->queue_count; i++)
		qd_buffer_printf(&queues, "%s%s", i > 0 ? "," : "", unit->queues[i]);

	const char *texts[] = { id,
		                "CONN",
		                unit->database,
		                qd_buffer_text(&queues),
		                unit->obstacle ? unit->obstacle : "",
		                date,
		                time,
		                unit->obstacle ? "UNRESOLVED" : "PREPARED" };

	rc = queues.failed ? qd_fail_memory(error) : 0;
	if (rc == 0 && qd_mqsc_selects(context, id))
		qd_mqsc_offer(context, texts);
	qd_buffer_free(&queues);
	return rc;
}

static int list_units(struct qd_mqsc_display *display, struct qd_error *error)
{
	return qd_undecided_each(display->call->connection, offer_unit, display, error);
}

const struct qd_mqsc_view qd_mqsc_conn_view = {
	.columns = columns,
	.column_count = QD_COUNT_OF(columns),
	.lead_count = 2,
	.list = list_units,
};

static bool is_id(const char *text)
{
	size_t digits = qd_leading_digits(text);

	return digits > 0 && digits <= ID_DIGITS && text[digits] == '\0';
}

int qd_mqsc_resolve_conn(struct qd_mqsc_call *call, struct qd_error *error)
{
	static const char *const actions[] = { "BACKOUT", "COMMIT", NULL };
	size_t action = QD_COUNT_OF(actions);
	int rc = qd_mqsc_take_choice(call, "ACTION", actions, &action, error);
	bool commits = action == 1;

	qd_mqsc_take_scope(call);
	if (rc == 0)
		rc = qd_mqsc_check_all_taken(call, error);
	if (rc != 0)
		return rc;
	if (!call->name || !is_id(call->name))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "CONN needs one id in parentheses, as DISPLAY CONN(*) shows it");
	if (action == QD_COUNT_OF(actions))
		return qd_fail(error, QD_RC_BAD_DATA, "give ACTION(COMMIT) or ACTION(BACKOUT)");
	if (!qd_mqsc_proceed(call))
		return 0;
	rc = qd_resolve(call->connection, strtoull(call->name, NULL, 10), commits, error);
	if (rc == 0)
		qd_mqsc_say(call->session, 0, "Unit of work %s.",
		            commits ? "committed" : "backed out");
	return rc;
}
