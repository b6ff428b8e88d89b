/* view.c - the table of -l, and the dump format. */
#include "format/view.h"

#include "format/column.h"
#include "format/escape.h"
#include "format/id.h"
#include "format/timestamp.h"

#include <inttypes.h>

#define ID_WIDTH (QD_ID_TEXT_BYTES - 1)
#define PREVIEW_BYTES 40
#define LABEL_WIDTH 26
#define DUMP_LINE_BYTES 16

static const struct qd_column reason_name = { .kind = QD_COLUMN_REASON_NAME };

/* ---- The table ---- */

void qd_view_heading(struct qd_buffer *out)
{
	qd_buffer_printf(out, "%8s  %-24s  PRI  PERSIST  BACKOUTS  %8s  %-*s  BODY\n", "SEQ",
	                 "PUT-TIME", "LENGTH", ID_WIDTH, "MSG-ID");
}

static void add_preview(struct qd_buffer *out, struct qd_bytes body)
{
	const uint8_t *bytes = body.data;
	size_t length = 0;

	/* Whole characters only, or the last would show as bytes. */
	while (length < body.length && length < PREVIEW_BYTES) {
		size_t step = qd_utf8_character_length(bytes + length, body.length - length);

		length += QD_MAX(step, 1);
	}
	qd_escape(out, (struct qd_bytes){ bytes, length });
	if (length < body.length)
		qd_buffer_add_text(out, "...");
}

void qd_view_row(const struct qd_message *message, struct qd_buffer *out)
{
	const struct qd_descriptor *descriptor = message->descriptor;
	char time[QD_TIMESTAMP_TEXT_BYTES] = "-";
	char id[QD_ID_TEXT_BYTES] = "-";

	if (descriptor->put_time_ms != 0)
		qd_timestamp_format(descriptor->put_time_ms, time);
	if (qd_id_is_set(&message->msg_id))
		qd_id_format(&message->msg_id, id);
	qd_buffer_printf(out, "%8" PRIu64 "  %-24s  %3" PRId32 "  %-7s  %8" PRIu32 "  %8zu  %-*s  ",
	                 message->seq, time, descriptor->priority,
	                 descriptor->persistence == QD_NOT_PERSISTENT ? "no" : "yes",
	                 message->backout_count, message->body.length, ID_WIDTH, id);
	if (descriptor->dead_letter.reason != 0) {
		qd_buffer_add_byte(out, '[');
		qd_column_add(&reason_name, message, out);
		qd_buffer_add_byte(out, ' ');
		qd_escape(out, qd_bytes_of(descriptor->dead_letter.dest));
		qd_buffer_add_text(out, "] ");
	}
	add_preview(out, message->body);
	qd_buffer_add_byte(out, '\n');
}

/* ---- The dump ---- */

/* Empties value. */
static void add_labelled(struct qd_buffer *out, const char *prefix, const char *name,
                         struct qd_buffer *value)
{
	size_t start = out->length;

	qd_buffer_add_text(out, prefix);
	qd_escape(out, qd_bytes_of(name));
	qd_buffer_printf(out, "%*s ", (int)(LABEL_WIDTH - QD_MIN(out->length - start, LABEL_WIDTH)),
	                 "");
	qd_escape(out, qd_buffer_bytes(value));
	qd_buffer_add_byte(out, '\n');
	out->failed |= value->failed;
	qd_buffer_clear(value);
}

static void add_hex_line(struct qd_buffer *out, size_t offset, const uint8_t *bytes, size_t count)
{
	qd_buffer_printf(out, "%08zx ", offset);
	for (size_t i = 0; i < DUMP_LINE_BYTES; i++) {
		qd_buffer_add_text(out, i == DUMP_LINE_BYTES / 2 ? "  " : " ");
		if (i < count)
			qd_hex_encode(out, (struct qd_bytes){ bytes + i, 1 });
		else
			qd_buffer_add_text(out, "  ");
	}
	qd_buffer_add_text(out, "  |");
	for (size_t i = 0; i < count; i++)
		qd_buffer_add_byte(out, bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
	qd_buffer_add_text(out, "|\n");
}

void qd_view_dump(const struct qd_message *message, struct qd_buffer *scratch,
                  struct qd_buffer *out)
{
	const struct qd_descriptor *descriptor = message->descriptor;
	const uint8_t *body = message->body.data;
	size_t length = message->body.length;

	qd_buffer_clear(scratch);
	for (const struct qd_field *field = qd_fields; field < qd_fields + qd_field_count;
	     field++) {
		if (!qd_field_is_set(field, message))
			continue;
		qd_field_add(field, message, scratch);
		if (field->type == QD_FIELD_REASON &&
		    qd_reason_name(descriptor->dead_letter.reason))
			qd_buffer_printf(scratch, " %s",
			                 qd_reason_name(descriptor->dead_letter.reason));
		add_labelled(out, field->flags & QD_FIELD_DEAD_LETTER ? "dead_letter." : "",
		             field->name, scratch);
	}
	for (size_t i = 0; i < descriptor->property_count; i++) {
		qd_property_add(&descriptor->properties[i], scratch);
		add_labelled(out, "properties.", descriptor->properties[i].name, scratch);
	}
	qd_buffer_printf(out, "%-*s %zu\n", LABEL_WIDTH, "length", length);
	for (size_t at = 0; at < length; at += DUMP_LINE_BYTES)
		add_hex_line(out, at, body + at, QD_MIN(length - at, DUMP_LINE_BYTES));
	qd_buffer_add_byte(out, '\n');
}
