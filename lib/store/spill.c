/*
 * spill.c - write a large unit's frames into the log as it goes, once, and outside the lock.
 *
 * Only a spill's header, and a padding frame after it, pass through the journal.  They keep the log
 * walkable and give the file its length; the bytes between mean nothing until a commit includes
 * them.
 *
 * X1  A spill is synced before the commit that includes it is written.
 * X2  It is written and synced through a descriptor of its own, so nobody else can be told of a
 *     failed write-back in its place.
 * X3  A rotation neither waits for spills nor copies them: their unit does, when it commits.
 */
#include "store/append.h"
#include "store/owners.h"
#include "store/unit.h"

#include <fcntl.h>

/* Under the commit lock, while the name cannot pass to another generation. */
static int own_log(struct qd_part *part, struct qd_log *log, struct qd_error *error)
{
	const struct qd_log *logs = QD_ITEMS(&part->spill_logs, struct qd_log);
	size_t count = QD_ITEM_COUNT(&part->spill_logs, struct qd_log);

	*log = part->queue->log;
	if (count > 0 && logs[count - 1].generation == log->generation) {
		*log = logs[count - 1];
		return 0;
	}
	if (!qd_buffer_reserve(&part->spill_logs, sizeof(*log)))
		return qd_fail_memory(error);
	log->file = qd_os_open(part->unit->store->queues,
	                       qd_file_name_of(log->queue, QD_LOG_SUFFIX).text, O_RDWR);
	if (log->file < 0)
		return qd_fail_system(error, "cannot open the log of %s", log->queue);
	qd_buffer_add(&part->spill_logs, log, sizeof(*log));
	return 0;
}

static int allot_locked(struct qd_part *part, struct qd_spill *spill, struct qd_error *error)
{
	struct qd_store_queue *queue = part->queue;
	struct qd_store *store = queue->store;
	uint64_t end = qd_totals_of(&queue->index)->log_end;
	uint8_t header[QD_FRAME_HEADER_BYTES];
	struct qd_bytes bytes = { header, sizeof(header) };
	int reason = own_log(part, &spill->log, error);

	spill->offset = end + sizeof(header);
	qd_append_start(store);
	qd_frame_describe(header, QD_FRAME_SPILL, sizeof(header) + spill->length);
	qd_append_add(store, queue, end, bytes);
	qd_frame_describe(header, QD_FRAME_PADDING, sizeof(header));
	qd_append_add(store, queue, spill->offset + spill->length, bytes);
	if (reason == 0)
		reason = qd_append_finish(store, false, error);
	if (reason != 0)
		return reason;
	/* Counted as alive, so that a load does not set off the rotations that it must undo. */
	qd_holding_set(&queue->index, part->unit->owner, QD_HOLDING_SPILL,
	               part->spilled_bytes + spill->length);
	reason = qd_index_result(&queue->index, error);
	if (reason == 0)
		reason = qd_append_write(store, !part->unit->has_messages, error);
	/* In doubt or not, an empty spill commits nothing. */
	if (reason == QD_RC_CONNECTION_BROKEN)
		return qd_fail(error, QD_RC_RESOURCE_PROBLEM, "cannot write the journal of %s",
		               store->name);
	return reason;
}

static int allot(struct qd_part *part, struct qd_spill *spill, struct qd_error *error)
{
	for (;;) {
		int reason = qd_queue_enter(part->queue, error);

		if (reason != 0)
			return reason;
		reason = allot_locked(part, spill, error);
		qd_commit_unlock(part->queue->store);
		if (reason != QD_JOURNAL_FULL)
			return reason;
		reason = qd_store_checkpoint(part->queue->store, error);
		if (reason != 0)
			return reason;
	}
}

static int place(struct qd_part *part, uint8_t *frames, struct qd_spill *spill,
                 struct qd_error *error)
{
	int reason = allot(part, spill, error);

	if (reason != 0)
		return reason;
	qd_frames_stamp(&spill->log, frames, spill->length, spill->offset);
	part->has_unsynced_spills = true;
	reason = qd_log_write(part->unit->store, &spill->log,
	                      (struct qd_bytes){ frames, spill->length }, spill->offset,
	                      !part->unit->has_messages, error);
	if (reason == 0)
		qd_os_start_sync(spill->log.file, spill->offset, spill->length);
	return reason;
}

int qd_spill(struct qd_part *part, struct qd_error *error)
{
	struct qd_encoder *encoder = &part->encoder;
	struct qd_unit *unit = part->unit;
	struct qd_spill spill = { 0 };
	int reason = qd_encoder_flush(encoder, error);

	unit->buffered_bytes -= QD_MIN(unit->buffered_bytes, qd_encoder_bytes(encoder));
	spill.operations_start = encoder->frames.length;
	qd_operations_frame_add(&encoder->frames, qd_buffer_bytes(&encoder->operations));
	spill.length = encoder->frames.length;
	if (reason == 0 &&
	    (encoder->frames.failed || !qd_buffer_reserve(&part->spills, sizeof(spill))))
		reason = qd_fail_memory(error);
	if (reason == 0)
		reason = place(part, encoder->frames.data, &spill, error);
	if (reason != 0)
		return reason;
	qd_buffer_add(&part->spills, &spill, sizeof(spill));
	part->spilled_bytes += spill.length;
	qd_encoder_clear(encoder);
	return 0;
}

static int check_frames(const struct qd_spill *spill, const uint8_t *frames, struct qd_error *error)
{
	struct qd_frame frame;

	for (size_t at = 0; at < spill->length; at += frame.length)
		if (!qd_frame_is_sound(&spill->log,
		                       (struct qd_bytes){ frames + at, spill->length - at },
		                       spill->offset + at, &frame))
			return qd_fail(error, QD_RC_RESOURCE_PROBLEM,
			               "the disk lost a write to the log of %s", spill->log.queue);
	return 0;
}

static int move_to_present_log(struct qd_part *part, struct qd_spill *spill, struct qd_error *error)
{
	uint8_t *frames = qd_os_allocate(spill->length);
	int reason = frames ? 0 : qd_fail_memory(error);

	if (reason == 0)
		reason = qd_log_read(&spill->log, frames, spill->length, spill->offset, error);
	if (reason == 0)
		reason = check_frames(spill, frames, error);
	if (reason == 0)
		reason = place(part, frames, spill, error);
	qd_os_free(frames);
	return reason;
}

int qd_spills_settle(struct qd_part *part, struct qd_error *error)
{
	struct qd_spill *spills = QD_ITEMS(&part->spills, struct qd_spill);
	size_t count = QD_ITEM_COUNT(&part->spills, struct qd_spill);
	const struct qd_log *logs;
	int reason = 0;

	for (size_t i = 0; reason == 0 && i < count; i++)
		if (spills[i].log.generation != part->queue->log.generation)
			reason = move_to_present_log(part, &spills[i], error);
	if (reason != 0 || !part->has_unsynced_spills)
		return reason;
	logs = QD_ITEMS(&part->spill_logs, struct qd_log);
	if (qd_os_sync(logs[QD_ITEM_COUNT(&part->spill_logs, struct qd_log) - 1].file) < 0)
		return qd_fail_system(error, "cannot sync the log of %s", logs->queue);
	part->has_unsynced_spills = false;
	return 0;
}

bool qd_spills_are_settled(const struct qd_part *part)
{
	const struct qd_spill *spills = QD_ITEMS(&part->spills, struct qd_spill);

	for (size_t i = 0; i < QD_ITEM_COUNT(&part->spills, struct qd_spill); i++)
		if (spills[i].log.generation != part->queue->log.generation)
			return false;
	return true;
}

void qd_spills_discard(struct qd_part *part)
{
	const struct qd_log *logs = QD_ITEMS(&part->spill_logs, struct qd_log);

	for (size_t i = 0; i < QD_ITEM_COUNT(&part->spill_logs, struct qd_log); i++)
		qd_os_close(logs[i].file);
	qd_buffer_free(&part->spill_logs);
	qd_buffer_free(&part->spills);
	part->has_unsynced_spills = false;
}
