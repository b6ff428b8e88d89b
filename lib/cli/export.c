/*
 * export.c - read an export by the batch.
 *
 * E1  The messages before a bad line are yielded first, and the next call reports it.
 */
#include "cli/export.h"

#include "base/clock.h"
#include "base/hash.h"
#include "format/descriptor.h"

#define BLANKS_MAX QD_MIB /* before the first byte that tells the format */

static bool has_line(const struct qd_export *export)
{
	return export->lines_used < export->line_count;
}

static enum qd_framing_kind kind_of(const struct qd_export *export)
{
	return export->input.splitter.framing.kind;
}

static void pass_line(struct qd_export *export)
{
	export->places_used +=
		qd_splitter_places(kind_of(export), &export->lines[export->lines_used++], 1);
}

static void skip_blank_lines(struct qd_export *export)
{
	while (has_line(export) &&
	       qd_loader_skips(kind_of(export), export->lines[export->lines_used]))
		pass_line(export);
}

/* Leaves has_line false only at the end of the file. */
static int find_line(struct qd_export *export, struct qd_error *error)
{
	int rc = 0;

	for (skip_blank_lines(export); rc == 0 && !has_line(export); skip_blank_lines(export)) {
		export->lines_used = 0;
		rc = qd_input_next(&export->input, export->lines, QD_EXPORT_BATCH,
		                   &export->line_count, error);
		if (export->line_count == 0)
			break;
	}
	return rc;
}

/* An unload file starts with a comment or a descriptor.  Both formats are opened alike. */
static int recognise(struct qd_export *export, struct qd_error *error)
{
	struct qd_splitter *splitter = &export->input.splitter;
	struct qd_source *source = &splitter->source;
	int rc = 0;

	for (size_t at = source->used; rc == 0;) {
		const uint8_t *start = source->window.data + at;

		if (at == source->window.length && (source->has_ended || at > BLANKS_MAX))
			break;
		if (at == source->window.length) {
			at -= source->used;
			rc = qd_source_fill(source, error);
			at += source->used;
		} else if (*start <= ' ') {
			at++;
		} else {
			if (*start == '*' || *start == 'A' || *start == 'N')
				splitter->framing.kind = QD_FRAMING_UNLOAD;
			break;
		}
	}
	if (kind_of(export) == QD_FRAMING_JSONL)
		strcpy(export->defaults.format, QD_TEXT_FORMAT);
	return rc;
}

int qd_export_open(struct qd_export *export, const char *path, struct qd_error *error)
{
	int rc = qd_input_check_file(path, error);

	export->input.splitter.framing.kind = QD_FRAMING_JSONL;
	qd_descriptor_init(&export->defaults);
	export->defaults.ccsid = QD_CCSID_UTF8;
	if (rc == 0)
		rc = qd_input_open_file(&export->input, path, error);
	if (rc == 0)
		rc = recognise(export, error);
	if (rc == 0)
		rc = find_line(export, error);
	if (rc == 0 && has_line(export))
		export->identity = qd_wide_hash(export->lines[export->lines_used]);
	return rc;
}

static int read_message(struct qd_export *export, size_t index, struct qd_error *error)
{
	struct qd_message *message = &export->messages[index];
	struct qd_loader *reader = &export->readers[index];
	int rc;

	*message = (struct qd_message){ .descriptor = &export->defaults,
		                        .seq = export->message_count + 1 };
	reader->jsonl.reads_all = true;
	rc = qd_loader_read(reader, kind_of(export), export->lines[export->lines_used], message,
	                    error);
	if (rc == 0 && message->commit_time_ns == 0)
		message->commit_time_ns = qd_timestamp_to_ns(message->descriptor->put_time_ms);
	if (rc == 0 && message->commit_time_ns == 0 && export->needs_times)
		rc = qd_fail(error, QD_RC_BAD_DATA,
		             "it has neither \"commit_time\" nor \"put_time\" to go by");
	if (rc != 0)
		qd_input_locate(&export->input, export->places_used + reader->unload.line + 1,
		                error);
	return rc;
}

int qd_export_read(void *context, struct qd_batch *batch, struct qd_error *error)
{
	struct qd_export *export = context;
	int rc = find_line(export, error);

	*batch = (struct qd_batch){ export->messages, 0 };
	if (rc == 0 && !has_line(export))
		return qd_fail(error, QD_RC_NO_MSG_AVAILABLE, "no message is available in %.200s",
		               export->input.name);
	while (rc == 0 && has_line(export)) {
		rc = read_message(export, batch->count, error);
		if (rc != 0)
			break;
		batch->count++;
		export->message_count++;
		pass_line(export);
		skip_blank_lines(export);
	}
	return batch->count > 0 ? 0 : rc; /* E1 */
}

void qd_export_close(struct qd_export *export)
{
	qd_input_close(&export->input);
	for (size_t i = 0; i < QD_EXPORT_BATCH; i++)
		qd_loader_free(&export->readers[i]);
}
