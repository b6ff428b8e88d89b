/*
 * export.c - read an export by the batch.
 *
 * E1  The messages before a bad line are yielded first, and the next call reports it.
 */
#include "cli/export.h"

#include "base/hash.h"
#include "format/descriptor.h"
#include "format/timestamp.h"

static bool has_line(const struct qd_export *export)
{
	return export->lines_used < export->line_count;
}

static void skip_blank_lines(struct qd_export *export)
{
	while (has_line(export) && qd_jsonl_is_blank(export->lines[export->lines_used]))
		export->lines_used++;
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

int qd_export_open(struct qd_export *export, const char *path, struct qd_error *error)
{
	int rc = qd_input_check_file(path, error);

	export->input.splitter.framing.kind = QD_FRAMING_JSONL;
	qd_descriptor_init(&export->defaults);
	export->defaults.ccsid = QD_CCSID_UTF8;
	strcpy(export->defaults.format, QD_TEXT_FORMAT);
	if (rc == 0)
		rc = qd_input_open_file(&export->input, path, error);
	if (rc == 0)
		rc = find_line(export, error);
	if (rc == 0 && has_line(export))
		export->identity = qd_wide_hash(export->lines[export->lines_used]);
	return rc;
}

static int read_message(struct qd_export *export, size_t index, struct qd_error *error)
{
	struct qd_message *message = &export->messages[index];
	uint64_t lines_after = export->line_count - export->lines_used - 1;
	int rc;

	*message = (struct qd_message){ .descriptor = &export->defaults,
		                        .seq = export->message_count + 1 };
	export->readers[index].reads_all = true;
	rc = qd_jsonl_read(&export->readers[index], export->lines[export->lines_used], message,
	                   error);
	if (rc == 0 && message->commit_time_ns == 0)
		message->commit_time_ns = qd_timestamp_to_ns(message->descriptor->put_time_ms);
	if (rc == 0 && message->commit_time_ns == 0 && export->needs_times)
		rc = qd_fail(error, QD_RC_BAD_DATA,
		             "it has neither \"commit_time\" nor \"put_time\" to go by");
	if (rc != 0)
		qd_input_locate(&export->input, export->input.splitter.count - lines_after, error);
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
		export->lines_used++;
		skip_blank_lines(export);
	}
	return batch->count > 0 ? 0 : rc; /* E1 */
}

void qd_export_close(struct qd_export *export)
{
	qd_input_close(&export->input);
	for (size_t i = 0; i < QD_EXPORT_BATCH; i++)
		qd_jsonl_reader_free(&export->readers[i]);
}
