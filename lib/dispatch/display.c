/*
 * display.c - report on dispatch queues, as a table or as JSON lines.
 *
 * Y1  Of a URL only its shown form appears, and of a header only its name.
 * Y2  Workers are counted by their handles and a run is known by its lock, so a run that has been
 *     killed shows as stopped at once.
 */
#include "dispatch/dispatch.h"

#include "dispatch/status.h"
#include "format/escape.h"
#include "format/json_writer.h"
#include "format/table.h"
#include "format/timestamp.h"

#include <inttypes.h>
#include <stdio.h>

#define HEADING "QUEUE\tSTATE\tDEPTH\tWORKERS\tMAX\tERRORS\tREFUSED\tDESTINATION\tLAST-ERROR\t\n"
#define NUMBER_COLUMNS                                                                             \
	(QD_TABLE_RIGHT(2) | QD_TABLE_RIGHT(3) | QD_TABLE_RIGHT(4) | QD_TABLE_RIGHT(5) |           \
	 QD_TABLE_RIGHT(6))

static const char *const state_names[] = {
	[QD_DISPATCH_RUNNING] = "running",
	[QD_DISPATCH_THROTTLED] = "throttled",
	[QD_DISPATCH_SUSPENDED] = "suspended",
};

struct row {
	const char *queue;
	const char *state;
	uint64_t depth;
	uint32_t workers;
	size_t max_workers;
	struct qd_destination destination;
	struct qd_dispatch_status status;
};

/* ---- Reading ---- */

/* Y2 */
static int count_workers(struct qd_connection *connection, struct row *row, struct qd_error *error)
{
	struct qd_queue_status status = { 0 };
	struct qd_queue *queue = NULL;
	int rc = qd_open(connection, row->queue, 0, &queue, error);

	if (rc == 0)
		rc = qd_inquire(queue, &status, error);
	qd_close(queue);
	row->depth = status.depth;
	if (rc != 0 || status.input_handles == 0)
		return rc;
	rc = qd_dispatch_lock(connection, row->queue, 0, error);
	if (rc == 0)
		qd_dispatch_unlock(connection, row->queue);
	if (rc != QD_RC_OBJECT_IN_USE)
		return rc;
	row->workers = status.input_handles;
	return 0;
}

static void read_row(struct qd_connection *connection, struct row *row)
{
	struct qd_dispatch_status *status = &row->status;
	struct qd_error error;
	int rc = qd_destination_read(connection, row->queue, &row->destination, &error);

	row->max_workers = qd_dispatch_is_unordered(row->queue) ? row->destination.max_workers : 1;
	if (rc == 0)
		rc = qd_dispatch_status_read(connection, row->queue, status, &error);
	if (rc == 0)
		rc = count_workers(connection, row, &error);
	if (rc != 0) {
		row->state = "broken";
		/* It may not be the caller's to see. */
		row->destination.kind = QD_DESTINATION_NONE;
		status->error_ms = qd_now_ms();
		(void)snprintf(status->cause, sizeof(status->cause), "%.*s",
		               (int)sizeof(status->cause) - 1, error.text);
	} else if (row->destination.kind == QD_DESTINATION_NONE) {
		row->state = "unset";
	} else {
		row->state = row->workers > 0 ? state_names[status->state] : "stopped";
	}
}

/* ---- Writing ---- */

static void add_cells(const struct row *row, struct qd_buffer *cells)
{
	const struct qd_destination *destination = &row->destination;
	char time[QD_TIMESTAMP_TEXT_BYTES];

	qd_buffer_printf(cells, "%s\t%s\t%" PRIu64 "\t%" PRIu32 "\t%zu\t%" PRIu64 "\t%" PRIu64 "\t",
	                 row->queue, row->state, row->depth, row->workers, row->max_workers,
	                 row->status.errors, row->status.refusals);
	if (destination->kind == QD_DESTINATION_NONE) {
		qd_buffer_add_text(cells, "-");
	} else {
		if (destination->kind != QD_DESTINATION_URL)
			qd_buffer_printf(cells, "%s ", qd_destination_kind_name(destination->kind));
		qd_escape(cells, qd_bytes_of(destination->texts[QD_DESTINATION_SHOWN])); /* Y1 */
	}
	if (row->status.error_ms == 0)
		qd_buffer_add_text(cells, "\t-");
	else
		qd_buffer_printf(cells, "\t%s ", qd_timestamp_format(row->status.error_ms, time));
	qd_escape(cells, qd_bytes_of(row->status.cause));
	qd_buffer_add_text(cells, "\t\n");
}

static void add_if_set(struct qd_json_writer *json, const char *key, const char *text)
{
	if (text[0] != '\0')
		qd_json_add_text(json, key, text);
}

/* Y1 */
static void add_destination(struct qd_json_writer *json, const struct qd_destination *destination)
{
	const char *const *texts = destination->texts;
	const char *header = texts[QD_DESTINATION_HEADERS];

	qd_json_add_text(json, qd_destination_kind_name(destination->kind),
	                 texts[QD_DESTINATION_SHOWN]);
	qd_json_add_integer(json, "timeout_ms", destination->timeout_ms);
	add_if_set(json, "format", texts[QD_DESTINATION_FORMAT]);
	add_if_set(json, "ca_file", texts[QD_DESTINATION_CA_FILE]);
	add_if_set(json, "header_file", texts[QD_DESTINATION_HEADER_FILE]);
	if (header[0] == '\0')
		return;
	qd_json_begin_array(json, "headers");
	for (const char *end; (end = strchr(header, '\n')); header = end + 1)
		qd_json_add_string(json, NULL, (struct qd_bytes){ header, strcspn(header, ":\n") });
	qd_json_end_array(json);
}

static void add_object(const struct row *row, struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };
	char time[QD_TIMESTAMP_TEXT_BYTES];

	qd_json_begin_object(&json, NULL);
	qd_json_add_text(&json, "queue", row->queue);
	qd_json_add_text(&json, "state", row->state);
	qd_json_add_boolean(&json, "ordered", !qd_dispatch_is_unordered(row->queue));
	qd_json_add_unsigned(&json, "depth", row->depth);
	qd_json_add_unsigned(&json, "workers", row->workers);
	qd_json_add_unsigned(&json, "max_workers", row->max_workers);
	qd_json_add_unsigned(&json, "errors", row->status.errors);
	qd_json_add_unsigned(&json, "refused", row->status.refusals);
	if (row->status.error_ms != 0) {
		qd_json_add_text(&json, "last_error", row->status.cause);
		qd_json_add_text(&json, "last_error_time",
		                 qd_timestamp_format(row->status.error_ms, time));
	}
	if (row->destination.kind != QD_DESTINATION_NONE)
		add_destination(&json, &row->destination);
	qd_json_end_object(&json);
	qd_json_end_line(&json);
}

int qd_dispatch_display(struct qd_connection *connection, const struct qd_dispatch_choice *choice,
                        bool as_json, struct qd_buffer *out, struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	struct qd_buffer cells = { 0 };
	int rc = qd_dispatch_list(connection, choice, &names, error);

	qd_buffer_add_text(&cells, HEADING);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&names, struct qd_dispatch_name); i++) {
		struct row row = { .queue = QD_ITEMS(&names, struct qd_dispatch_name)[i].text };

		read_row(connection, &row);
		if (as_json)
			add_object(&row, out);
		else
			add_cells(&row, &cells);
		qd_destination_free(&row.destination);
	}
	if (!as_json)
		qd_table_align(qd_buffer_bytes(&cells), NUMBER_COLUMNS, out);
	out->failed |= cells.failed;
	qd_buffer_free(&names);
	qd_buffer_free(&cells);
	return rc;
}
