/*
 * copy.c - write a queue's survivors into the next generation of its log, while work goes on.
 *
 * Runs are copied as they are at some moment after a pass begins.  The next pass repeats every
 * consumption and return since that beginning; those state outcomes, not changes, so repeating one
 * does no harm.
 *
 * Y1  A copy keeps its seq and its time, and is marked so that replay skips it.
 * Y2  The new index is built from the new log, by the routine that every index is built by.
 */
#include "store/copy.h"

#include "store/apply.h"
#include "store/runs.h"

/* How many runs are taken from the index at a time. */
#define RUNS_PER_VISIT 64

int qd_copy_begin(struct qd_store_queue *queue, struct qd_copy *copy, struct qd_error *error)
{
	struct qd_store *store = queue->store;

	*copy = (struct qd_copy){ .queue = queue, .log = queue->log, .reader.log = &queue->log };
	copy->may_spend =
		qd_totals_of(&queue->index)->live_bytes <= store->limits.reserve_bytes / 2;
	copy->log.generation++;
	copy->log.file = qd_create_file(store, store->queues,
	                                qd_file_name_of(queue->log.queue, QD_NEXT_SUFFIX).text,
	                                copy->may_spend);
	if (copy->log.file < 0)
		return qd_fail_system(error, "cannot create a new log for %s", queue->log.queue);
	return qd_index_create(store, &copy->log, QD_NEXT_SUFFIX, &copy->index, error);
}

void qd_copy_end(struct qd_copy *copy, bool keep_files)
{
	struct qd_file_name next = qd_file_name_of(copy->log.queue, QD_NEXT_SUFFIX);

	qd_encoder_free(&copy->encoder);
	qd_log_reader_free(&copy->reader);
	qd_index_close(&copy->index);
	qd_os_close(copy->log.file);
	if (keep_files)
		return;
	(void)qd_remove_file(copy->queue->store->queues, next.text);
	(void)qd_remove_file(copy->queue->store->run, next.text);
}

int qd_copy_flush(struct qd_copy *copy, uint64_t next_seq, struct qd_error *error)
{
	struct qd_buffer *frames = &copy->encoder.frames;
	uint64_t end = qd_totals_of(&copy->index)->log_end;
	int reason = qd_encoder_flush(&copy->encoder, error);
	struct qd_commit_frame commit =
		qd_index_next_commit(&copy->index, end + frames->length, QD_COMMIT_COPY);

	commit.first_seq = next_seq;
	commit.span = (uint32_t)frames->length;
	commit.operations = qd_buffer_bytes(&copy->encoder.operations);
	qd_commit_frame_add(frames, &commit);
	if (reason != 0 || frames->failed)
		return qd_fail_memory(error);
	qd_frames_stamp(&copy->log, frames->data, frames->length, end);
	reason = qd_log_write(copy->queue->store, &copy->log, qd_buffer_bytes(frames), end,
	                      copy->may_spend, error);
	if (reason != 0)
		return reason;
	qd_index_extend(&copy->index, end + frames->length, 0);
	reason = qd_index_catch_up(&copy->index, &copy->log, qd_buffer_bytes(frames), error);
	qd_encoder_clear(&copy->encoder);
	return reason;
}

static int flush_if_full(struct qd_copy *copy, struct qd_error *error)
{
	if (qd_encoder_bytes(&copy->encoder) < copy->queue->store->limits.spill_bytes)
		return 0;
	return qd_copy_flush(copy, 0, error);
}

static int carry_operation(void *context, const struct qd_operation *operation,
                           struct qd_error *error)
{
	struct qd_copy *copy = context;

	if ((operation->kind != QD_OPERATION_CONSUME && operation->kind != QD_OPERATION_RETURN) ||
	    operation->first >= copy->next_seq)
		return 0;
	qd_encoder_add_operation(&copy->encoder, operation);
	return flush_if_full(copy, error);
}

static int carry_over(struct qd_copy *copy, uint64_t end, struct qd_error *error)
{
	struct qd_log_reader reader = { .log = &copy->queue->log, .end = end };
	struct qd_commit_frame commit;
	int reason = 0;

	while (reason == 0 && copy->offset < end) {
		reason = qd_commit_frame_next(&reader, &copy->offset, &commit, error);
		if (reason == 0 && commit.offset != 0)
			reason = qd_commit_frame_walk(reader.log, &commit, carry_operation, copy,
			                              error);
	}
	qd_log_reader_free(&reader);
	return reason;
}

static int open_frame(struct qd_copy *copy, const struct qd_run *run, struct qd_error *error)
{
	struct qd_bytes body = { 0 };
	int reason;

	if (copy->frame == run->frame)
		return 0;
	/* No further, since what follows may be a spill that is still being written. */
	copy->reader.end = run->frame + run->frame_bytes;
	reason = qd_log_reader_body(&copy->reader, run->frame, QD_FRAME_MESSAGES, &body, error);
	qd_decoder_start(&copy->decoder, body);
	copy->frame = reason == 0 ? run->frame : 0;
	return reason;
}

static bool has_been_returned(const struct qd_run *run, const struct qd_stored *message)
{
	const struct qd_schedule *schedule = &run->schedule;

	return schedule->backouts != 0 || schedule->mark != 0 ||
	       schedule->due_ms != message->envelope.not_before_ms ||
	       schedule->since_ms != run->time_ns / QD_NS_PER_MS;
}

int qd_copy_run(struct qd_copy *copy, const struct qd_run *run, struct qd_decoder *decoder,
                struct qd_error *error)
{
	struct qd_operation operation = { .kind = QD_OPERATION_ORIGIN,
		                          .first = run->first,
		                          .last = run->last,
		                          .time_ns = run->time_ns,
		                          .reschedules = true,
		                          .schedule = run->schedule };

	qd_encoder_add_operation(&copy->encoder, &operation);
	for (uint32_t i = 0; i < qd_run_count(run); i++) {
		const struct qd_stored *message = qd_decoder_read(decoder, run->place + i);

		if (!message)
			return qd_log_damaged(&copy->queue->log, run->frame, error);
		qd_encoder_add(&copy->encoder, message, copy->queue->store->limits.frame_bytes);
	}
	operation.kind = QD_OPERATION_RETURN;
	if (has_been_returned(run, &decoder->message))
		qd_encoder_add_operation(&copy->encoder, &operation);
	return flush_if_full(copy, error);
}

static int enter(struct qd_copy *copy, struct qd_error *error)
{
	return copy->is_locked ? 0 : qd_queue_enter(copy->queue, error);
}

static int leave(struct qd_copy *copy, struct qd_error *error)
{
	if (copy->is_locked)
		return qd_index_result(&copy->queue->index, error);
	return qd_queue_leave(copy->queue, error);
}

/* Copies some more of the runs that lie before end_seq. */
static int copy_some(struct qd_copy *copy, uint64_t end_seq, struct qd_error *error)
{
	struct qd_run runs[RUNS_PER_VISIT];
	int reason = enter(copy, error);
	size_t count = 0;

	if (reason != 0)
		return reason;
	while (count < RUNS_PER_VISIT && copy->next_seq < end_seq) {
		struct qd_run run;

		if (qd_runs_next(&copy->queue->index, copy->next_seq, &run) &&
		    run.first < end_seq) {
			runs[count] = qd_run_slice(&run, copy->next_seq, end_seq - 1);
			copy->next_seq = runs[count++].last + 1;
		} else {
			copy->next_seq = end_seq;
		}
	}
	reason = leave(copy, error);
	for (size_t i = 0; reason == 0 && i < count; i++) {
		reason = open_frame(copy, &runs[i], error);
		if (reason == 0)
			reason = qd_copy_run(copy, &runs[i], &copy->decoder, error);
	}
	return reason;
}

int qd_copy_pass(struct qd_copy *copy, struct qd_error *error)
{
	int reason = enter(copy, error);
	uint64_t end_seq;
	uint64_t end;

	if (reason != 0)
		return reason;
	end = qd_totals_of(&copy->queue->index)->log_end;
	end_seq = qd_totals_of(&copy->queue->index)->next_seq;
	reason = leave(copy, error);
	if (copy->offset == 0)
		copy->offset = end;
	if (reason == 0)
		reason = carry_over(copy, end, error);
	while (reason == 0 && copy->next_seq < end_seq)
		reason = copy_some(copy, end_seq, error);
	if (reason != 0 || (!copy->is_locked && qd_encoder_bytes(&copy->encoder) == 0))
		return reason;
	return qd_copy_flush(copy, end_seq, error);
}
