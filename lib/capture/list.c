/* list.c - show bindings and their counts, as a table or as JSON. */
#include "capture/registry.h"

#include "capture/counts.h"
#include "format/escape.h"
#include "format/json_writer.h"
#include "format/table.h"

#include <inttypes.h>

#define HEADING "BINDING\tSTATE\tMODE\tCAPTURED\tEMITTED\tFAILED\tBACKED-OUT\tTO\t\n"
#define NUMBER_COLUMNS                                                                             \
	(QD_TABLE_RIGHT(3) | QD_TABLE_RIGHT(4) | QD_TABLE_RIGHT(5) | QD_TABLE_RIGHT(6))

static const char *const target_names[] = {
	[QD_TARGET_QUEUE] = "queue",
	[QD_TARGET_TOPIC] = "topic",
	[QD_TARGET_DISPATCH] = "dispatch",
};

static const char *state_of(const struct qd_binding *binding)
{
	return binding->is_enabled ? "enabled" : "disabled";
}

/* A table's events always share the fate of its transactions. */
static const char *mode_of(const struct qd_binding *binding)
{
	return binding->is_synchronous || !(binding->points & ~QD_TABLE_POINTS) ? "sync" : "async";
}

static void add_object(const struct qd_binding *binding, const struct qd_counts *counts,
                       struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };

	qd_json_begin_object(&json, NULL);
	qd_json_add_text(&json, "name", binding->name);
	qd_json_add_text(&json, "state", state_of(binding));
	qd_json_add_text(&json, "mode", mode_of(binding));
	qd_json_add_unsigned(&json, "captured", qd_counts_captured(counts));
	qd_json_add_unsigned(&json, "emitted", counts->emitted);
	qd_json_add_unsigned(&json, "failed", counts->failed);
	qd_json_add_unsigned(&json, "backed_out", counts->backed_out);
	qd_json_add_text(&json, target_names[binding->target.kind], binding->target.name);
	qd_json_add_text(&json, "format", qd_event_format_names[binding->format]);
	qd_json_begin_array(&json, "points");
	for (unsigned point = 0; point < QD_POINT_COUNT; point++)
		if (binding->points & QD_POINT_BIT(point))
			qd_json_add_text(&json, NULL, qd_point_names[point]);
	qd_json_end_array(&json);
	qd_json_end_object(&json);
	qd_json_end_line(&json);
}

static void add_cells(const struct qd_binding *binding, const struct qd_counts *counts,
                      struct qd_buffer *cells)
{
	qd_buffer_printf(cells,
	                 "%s\t%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s ",
	                 binding->name, state_of(binding), mode_of(binding),
	                 qd_counts_captured(counts), counts->emitted, counts->failed,
	                 counts->backed_out, target_names[binding->target.kind]);
	qd_escape(cells, qd_bytes_of(binding->target.name));
	qd_buffer_add_text(cells, "\t\n");
}

int qd_binding_list(struct qd_connection *connection, const struct qd_binding_choice *choice,
                    bool as_json, struct qd_buffer *out, struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	struct qd_buffer cells = { 0 };
	int rc = qd_binding_names(connection, choice, &names, error);

	qd_buffer_add_text(&cells, HEADING);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&names, struct qd_binding_name); i++) {
		const char *name = QD_ITEMS(&names, struct qd_binding_name)[i].text;
		struct qd_binding binding;
		struct qd_counts counts;

		rc = qd_binding_load(connection, name, &binding, error);
		if (rc == 0)
			rc = qd_counts_read(connection, name, &counts, error);
		if (rc == 0 && as_json)
			add_object(&binding, &counts, out);
		else if (rc == 0)
			add_cells(&binding, &counts, &cells);
		qd_binding_free(&binding);
	}
	if (!as_json)
		qd_table_align(qd_buffer_bytes(&cells), NUMBER_COLUMNS, out);
	out->failed |= cells.failed;
	qd_buffer_free(&names);
	qd_buffer_free(&cells);
	return rc;
}
