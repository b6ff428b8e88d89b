/*
 * render.c - turn a message into the bytes of an output format.
 *
 * R1  A body is never cut, padded or split: a format that cannot carry it whole refuses it.
 * R2  Under to_ccsid a line ends with that code page's own line feed, so that the whole output is
 *     text in it.
 */
#include "format/render.h"

#include "base/ascii.h"
#include "format/descriptor.h"
#include "format/escape.h"
#include "format/jsonl_writer.h"
#include "format/template.h"
#include "format/unload.h"
#include "format/view.h"

#define MQ_HEADER_PREFIX "MQH" /* of a format's name */

static bool holds(struct qd_bytes body, int byte)
{
	return body.length > 0 && memchr(body.data, byte, body.length);
}

/* R2 */
static struct qd_bytes line_end(const struct qd_renderer *renderer)
{
	return renderer->line_end.length > 0 ? qd_buffer_bytes(&renderer->line_end)
	                                     : qd_bytes_of("\n");
}

static bool holds_line_end(const struct qd_renderer *renderer, struct qd_bytes body)
{
	struct qd_bytes end = line_end(renderer);

	if (end.length == 1 && *(const uint8_t *)end.data == QD_EBCDIC_LINE_FEED &&
	    (holds(body, QD_EBCDIC_LINE_FEED) || holds(body, QD_EBCDIC_NEW_LINE)))
		return true;
	if (end.length == 1)
		return holds(body, '\n');
	for (size_t at = 0; at + end.length <= body.length; at += end.length)
		if (memcmp((const uint8_t *)body.data + at, end.data, end.length) == 0)
			return true;
	return false;
}

/* R1 */
static int check_body(const struct qd_renderer *renderer, struct qd_bytes body,
                      struct qd_error *error)
{
	enum qd_framing_kind kind = renderer->framing.kind;
	size_t longest = UINT16_MAX - qd_framing_counted_bytes(kind);

	if (kind == QD_FRAMING_LINES && !renderer->is_alone && holds_line_end(renderer, body))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "its body holds an LF; use -f jsonl, -f nul or -n 1");
	if (kind == QD_FRAMING_NUL && holds(body, '\0'))
		return qd_fail(error, QD_RC_BAD_DATA, "its body holds a NUL; use -f jsonl");
	if (kind == QD_FRAMING_FIXED && body.length != renderer->framing.record_bytes)
		return qd_fail(error, QD_RC_BAD_DATA, "its body has %zu bytes, not %zu",
		               body.length, renderer->framing.record_bytes);
	if (qd_framing_has_words(kind) && body.length > longest)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "its body has %zu bytes, and an RDW record holds at most %zu",
		               body.length, longest);
	return 0;
}

static void add_record(const struct qd_renderer *renderer, struct qd_bytes body,
                       struct qd_buffer *out)
{
	enum qd_framing_kind kind = renderer->framing.kind;

	if (qd_framing_has_words(kind)) {
		size_t length = body.length + qd_framing_counted_bytes(kind);
		const uint8_t word[QD_RDW_BYTES] = { (uint8_t)(length >> 8), (uint8_t)length };

		qd_buffer_add(out, word, sizeof(word));
	}
	qd_buffer_add(out, body.data, body.length);
	if (kind == QD_FRAMING_LINES && renderer->line_end.length > 0)
		qd_buffer_add(out, renderer->line_end.data, renderer->line_end.length);
	else if (kind == QD_FRAMING_LINES)
		qd_buffer_add_byte(out, '\n');
	else if (kind == QD_FRAMING_NUL)
		qd_buffer_add_byte(out, '\0');
}

static int render_body(struct qd_renderer *renderer, struct qd_bytes body, struct qd_buffer *out,
                       struct qd_error *error)
{
	int rc = check_body(renderer, body, error);

	if (rc != 0)
		return rc;
	if (!renderer->for_terminal) {
		add_record(renderer, body, out);
		return 0;
	}
	qd_buffer_clear(&renderer->scratch);
	add_record(renderer, body, &renderer->scratch);
	qd_escape_lines(out, qd_buffer_bytes(&renderer->scratch));
	out->failed |= renderer->scratch.failed;
	return 0;
}

static void render_jsonl(const struct qd_message *message, struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };

	qd_json_begin_object(&json, NULL);
	qd_json_add_message(&json, message);
	qd_json_end_object(&json);
	qd_json_end_line(&json);
}

static int render_unload(struct qd_renderer *renderer, const struct qd_message *message,
                         struct qd_buffer *out, struct qd_error *error)
{
	struct qd_buffer entry = { 0 };
	int rc = qd_unload_write(message, &renderer->scratch, renderer->for_terminal ? &entry : out,
	                         error);

	if (rc == 0 && renderer->for_terminal)
		qd_escape_lines(out, qd_buffer_bytes(&entry));
	qd_buffer_free(&entry);
	return rc;
}

static int render_as_it_is(struct qd_renderer *renderer, const struct qd_message *message,
                           struct qd_buffer *out, struct qd_error *error)
{
	int rc = 0;

	if (renderer->custom)
		rc = renderer->custom(renderer->custom_context, message, out, error);
	else if (renderer->template)
		qd_template_fill(renderer->template, message, renderer->for_terminal, out);
	else if (renderer->is_table)
		qd_view_row(message, out);
	else if (renderer->framing.kind == QD_FRAMING_JSONL)
		render_jsonl(message, out);
	else if (renderer->framing.kind == QD_FRAMING_UNLOAD)
		rc = render_unload(renderer, message, out, error);
	else if (renderer->framing.kind == QD_FRAMING_DUMP)
		qd_view_dump(message, &renderer->scratch, out);
	else
		rc = render_body(renderer, message->body, out, error);
	return out->failed ? qd_fail_memory(error) : rc;
}

static int render_converted(struct qd_renderer *renderer, const struct qd_message *message,
                            struct qd_buffer *out, struct qd_error *error)
{
	struct qd_descriptor descriptor = *message->descriptor;
	struct qd_message converted = *message;
	int rc;

	qd_buffer_clear(&renderer->converted);
	/* A header that is still in the body has numbers in it, which conversion would ruin. */
	if (qd_starts_with(descriptor.format, MQ_HEADER_PREFIX))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "its body starts with an MQ header, which cannot be converted");
	rc = qd_convert(&renderer->converter, descriptor.ccsid, renderer->to_ccsid, message->body,
	                &renderer->converted, error);
	if (rc == QD_RC_NOT_CONVERTED || rc == QD_RC_SOURCE_CCSID_ERROR)
		rc = error->reason = QD_RC_BAD_DATA;
	if (rc != 0)
		return rc;
	descriptor.ccsid = renderer->to_ccsid;
	converted.descriptor = &descriptor;
	converted.body = qd_buffer_bytes(&renderer->converted);
	return render_as_it_is(renderer, &converted, out, error);
}

static int render_text(struct qd_renderer *renderer, const struct qd_message *message,
                       struct qd_buffer *out, struct qd_error *error)
{
	if (renderer->to_ccsid != 0 && renderer->to_ccsid != message->descriptor->ccsid)
		return render_converted(renderer, message, out, error);
	return render_as_it_is(renderer, message, out, error);
}

static int decode_record(struct qd_record_view *view, const struct qd_message *message,
                         struct qd_error *error)
{
	int32_t ccsid = view->ccsid != 0 ? view->ccsid : message->descriptor->ccsid;

	if (!view->codec || view->codec_ccsid != ccsid) {
		int rc;

		qd_codec_close(view->codec);
		view->codec_ccsid = ccsid;
		rc = qd_codec_open(view->copybook, ccsid, 0, &view->codec, error);
		if (rc == QD_RC_TARGET_CCSID_ERROR)
			rc = error->reason = QD_RC_BAD_DATA;
		if (rc != 0)
			return rc;
	}
	qd_buffer_clear(&view->text);
	return qd_codec_decode(view->codec, message->body, view->style, &view->text, error);
}

static int render_record(struct qd_renderer *renderer, const struct qd_message *message,
                         struct qd_buffer *out, struct qd_error *error)
{
	struct qd_descriptor descriptor = *message->descriptor;
	struct qd_message decoded = *message;
	int rc = decode_record(&renderer->records, message, error);

	if (rc != 0)
		return rc;
	descriptor.ccsid = QD_CCSID_UTF8;
	memcpy(descriptor.format, QD_TEXT_FORMAT, sizeof(QD_TEXT_FORMAT));
	decoded.descriptor = &descriptor;
	decoded.body = qd_buffer_bytes(&renderer->records.text);
	return render_text(renderer, &decoded, out, error);
}

void qd_render_heading(const struct qd_renderer *renderer, struct qd_buffer *out)
{
	if (renderer->is_table) {
		qd_view_heading(out);
	} else if (renderer->framing.kind == QD_FRAMING_UNLOAD) {
		qd_unload_heading(out);
	} else if (renderer->records.style == QD_STYLE_CSV) {
		qd_copybook_csv_heading(renderer->records.copybook, out);
		qd_buffer_add_byte(out, '\n');
	}
}

int qd_render(struct qd_renderer *renderer, const struct qd_message *message, struct qd_buffer *out,
              struct qd_error *error)
{
	if (renderer->to_ccsid != 0 && renderer->line_end.length == 0 && /* R2 */
	    qd_convert(&renderer->converter, QD_CCSID_UTF8, renderer->to_ccsid, qd_bytes_of("\n"),
	               &renderer->line_end, error) != 0)
		return error->reason;
	return renderer->records.copybook ? render_record(renderer, message, out, error)
	                                  : render_text(renderer, message, out, error);
}

void qd_renderer_free(struct qd_renderer *renderer)
{
	qd_template_free(renderer->template);
	renderer->template = NULL;
	qd_codec_close(renderer->records.codec);
	qd_copybook_free(renderer->records.copybook);
	qd_buffer_free(&renderer->records.text);
	renderer->records = (struct qd_record_view){ 0 };
	qd_converter_close(&renderer->converter);
	qd_buffer_free(&renderer->converted);
	qd_buffer_free(&renderer->line_end);
	qd_buffer_free(&renderer->scratch);
}
