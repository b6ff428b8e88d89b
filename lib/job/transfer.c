/* transfer.c - move messages between a queue and a file, a batch at a time. */
#include "job/transfer.h"

#include "format/id.h"
#include "format/loader.h"
#include "format/render.h"
#include "format/splitter.h"

#include <inttypes.h>

#define GET_COUNT 4096
#define PUT_COUNT 256

/* ---- To a file ---- */

static int refuse_message(const struct qd_transfer *transfer, const struct qd_message *message,
                          struct qd_error *error)
{
	char id[QD_ID_TEXT_BYTES];

	/* The renderer's own advice is about options, which a DD does not have. */
	error->text[strcspn(error->text, ";")] = '\0';
	qd_error_prefix(error, "message %" PRIu64 " (id %s) of %s: ", message->seq,
	                qd_id_format(&message->msg_id, id), qd_queue_name(transfer->queue));
	qd_error_append(error, "; move it away, or use FORMAT=jsonl");
	return error->reason;
}

static int write_batch(struct qd_transfer *transfer, struct qd_renderer *renderer,
                       struct qd_batch batch, struct qd_buffer *out, struct qd_error *error)
{
	int rc = 0;

	for (size_t i = 0; i < batch.count && rc == 0; i++) {
		rc = qd_render(renderer, &batch.messages[i], out, error);
		if (rc == QD_RC_BAD_DATA)
			rc = refuse_message(transfer, &batch.messages[i], error);
	}
	if (rc == 0)
		rc = qd_file_write(transfer->file, qd_buffer_bytes(out), error);
	qd_buffer_clear(out);
	return rc;
}

/* Past the limit, only the rest of a group is taken. */
static int take_batch(const struct qd_transfer *transfer, struct qd_batch *batch,
                      struct qd_error *error)
{
	struct qd_get_options options = { .flags = transfer->get_flags,
		                          .max_count = GET_COUNT,
		                          .before_seq = transfer->before_seq };
	bool is_in_group = qd_group_is_under_way(transfer->queue);
	int rc = qd_run_pause(transfer->run, 0, error);

	*batch = (struct qd_batch){ 0 };
	if (transfer->limit > 0 && !is_in_group)
		options.max_count = (size_t)QD_MIN(
			GET_COUNT, transfer->limit - QD_MIN(transfer->limit, transfer->count));
	if (is_in_group)
		options.before_seq = 0;
	if (rc != 0 || options.max_count == 0)
		return rc;
	rc = (transfer->browses ? qd_browse_batch : qd_get_batch)(transfer->queue, &options, batch,
	                                                          error);
	if (rc != QD_RC_NO_MSG_AVAILABLE)
		return rc;
	*batch = (struct qd_batch){ 0 };
	return is_in_group ? (error->reason = QD_RC_INCOMPLETE_GROUP) : 0;
}

int qd_transfer_to_file(struct qd_transfer *transfer, struct qd_error *error)
{
	struct qd_renderer renderer = { .framing = transfer->framing };
	struct qd_batch batch = { .count = 1 };
	struct qd_queue_status status;
	struct qd_buffer out = { 0 };
	int rc = qd_inquire(transfer->queue, &status, error);

	/* Without an end, producers that keep up would keep the step from ever starting. */
	if (rc == 0 && transfer->before_seq == 0)
		transfer->before_seq = status.enqueued + 1;
	qd_render_heading(&renderer, &out);
	while (rc == 0 && batch.count > 0) {
		rc = take_batch(transfer, &batch, error);
		if (rc == 0 && batch.count > 0 && transfer->file.descriptor >= 0)
			rc = write_batch(transfer, &renderer, batch, &out, error);
		transfer->count += batch.count;
	}
	qd_renderer_free(&renderer);
	qd_buffer_free(&out);
	return rc;
}

/* ---- From a file ---- */

struct load {
	struct qd_transfer *transfer;
	struct qd_descriptor descriptor;
	struct qd_loader loader;
	uint64_t place; /* of the next record, from 1 */
};

static int put_one(struct load *load, struct qd_bytes record, struct qd_error *error)
{
	struct qd_transfer *transfer = load->transfer;
	struct qd_message message = { record, .descriptor = &load->descriptor };
	enum qd_framing_kind kind = transfer->framing.kind;
	struct qd_queue *queue = transfer->queue;
	struct qd_put_options options = { 0 };
	int rc;

	/* A program that writes nothing means no message, though raw could carry an empty one. */
	if (qd_loader_skips(kind, record) || (kind == QD_FRAMING_RAW && record.length == 0))
		return 0;
	rc = transfer->route ? transfer->route(transfer->context, record, &queue, error) : 0;
	if (rc != 0 || !queue)
		return rc;
	if (qd_framing_has_descriptors(kind)) {
		load->descriptor.put_time_ms = qd_now_ms();
		rc = qd_loader_read(&load->loader, kind, record, &message, error);
		options.flags = qd_loader_has_context(&load->loader) ? QD_PUT_KEEP_CONTEXT : 0;
	}
	if (rc == 0)
		rc = qd_put(queue, &message, &options, error);
	transfer->count += rc == 0;
	return rc;
}

static int put_singly(struct load *load, const struct qd_bytes *records, size_t count,
                      struct qd_error *error)
{
	for (size_t i = 0; i < count; i++) {
		int rc = put_one(load, records[i], error);

		if (rc != 0) {
			qd_error_prefix(error, "record %" PRIu64 ": ",
			                load->place + load->loader.unload.line);
			return rc;
		}
		load->place += qd_splitter_places(load->transfer->framing.kind, &records[i], 1);
	}
	return 0;
}

/* A batch that is refused is put singly, to find the record that is at fault. */
static int put_records(struct load *load, const struct qd_bytes *records, size_t count,
                       struct qd_error *error)
{
	struct qd_transfer *transfer = load->transfer;
	struct qd_message messages[PUT_COUNT];
	int rc;

	if (count < 2 || transfer->route || qd_framing_has_descriptors(transfer->framing.kind))
		return put_singly(load, records, count, error);
	for (size_t i = 0; i < count; i++)
		messages[i] = (struct qd_message){ records[i], .descriptor = &load->descriptor };
	rc = qd_put_batch(transfer->queue, messages, count, NULL, error);
	if (rc != 0)
		return qd_reason_is_refusal(rc) ? put_singly(load, records, count, error) : rc;
	transfer->count += count;
	load->place += count;
	return 0;
}

int qd_transfer_from_file(struct qd_transfer *transfer, struct qd_error *error)
{
	struct qd_splitter splitter = {
		.framing = transfer->framing,
		.exact = transfer->is_exact && transfer->framing.kind == QD_FRAMING_LINES,
		.source = { .read = qd_file_read, .context = &transfer->file },
		.is_never_gzip = transfer->is_exact,
	};
	struct load load = { transfer, .place = 1 };
	struct qd_bytes records[PUT_COUNT];
	size_t count = 1;
	int rc = qd_splitter_open(&splitter, error);

	qd_descriptor_init(&load.descriptor);
	if (!qd_framing_has_descriptors(transfer->framing.kind))
		load.descriptor.ccsid = splitter.source.ccsid;
	while (rc == 0 && count > 0) {
		rc = qd_splitter_next(&splitter, records, PUT_COUNT, &count, error);
		if (rc != 0 && splitter.is_refused)
			qd_error_prefix(error, "record %" PRIu64 ": ", load.place);
		if (rc == 0)
			rc = put_records(&load, records, count, error);
		if (rc == 0)
			rc = qd_run_pause(transfer->run, 0, error);
	}
	qd_splitter_close(&splitter);
	qd_loader_free(&load.loader);
	return rc;
}
