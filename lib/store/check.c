/* check.c - read a queue's whole log, and compare its index with one built afresh. */
#include "store/append.h"
#include "store/apply.h"
#include "store/checkpoint.h"
#include "store/lock.h"
#include "store/messages.h"
#include "store/queue.h"
#include "store/runs.h"

struct reading {
	const struct qd_log *log;
	struct qd_commit_frame commit;
	struct qd_log_reader reader;
	struct qd_decoder decoder;
	uint64_t frame; /* the one in the decoder */
};

static bool describes(const struct qd_run *run, uint32_t place, const struct qd_stored *message)
{
	uint32_t id_low = run->id_low + (run->flags & QD_RUN_IDS_COUNT_UP ? place : 0);

	for (size_t i = 0; i < QD_KEY_FIELD_COUNT; i++)
		if (run->hashes[i] != qd_key_hash(message->fields[i]))
			return false;
	return run->hashes[QD_HASH_ID] == qd_id_hash(&message->id) &&
	       id_low == message->id.bytes[QD_ID_BYTES - 1] &&
	       run->priority == message->envelope.priority &&
	       run->expires_ms == message->envelope.expires_ms;
}

static int read_run(struct reading *reading, const struct qd_run *run, struct qd_error *error)
{
	if (reading->frame != run->frame) {
		struct qd_bytes body = { 0 };
		int reason = qd_log_reader_body(&reading->reader, run->frame, QD_FRAME_MESSAGES,
		                                &body, error);

		if (reason != 0)
			return reason;
		qd_decoder_start(&reading->decoder, body);
		reading->frame = run->frame;
	}
	for (uint32_t i = 0; i < qd_run_count(run); i++) {
		const struct qd_stored *message =
			qd_decoder_read(&reading->decoder, run->place + i);

		if (!message || !describes(run, i, message))
			return qd_log_damaged(reading->log, run->frame, error);
	}
	return 0;
}

static int read_held(void *context, const struct qd_operation *operation, struct qd_error *error)
{
	return operation->kind == QD_OPERATION_RUN ? read_run(context, operation->run, error) : 0;
}

static int read_operation(void *context, const struct qd_operation *operation,
                          struct qd_error *error)
{
	struct reading *reading = context;

	if (operation->kind != QD_OPERATION_HOLD)
		return read_held(context, operation, error);
	return qd_held_operations_walk(reading->log, &reading->commit, operation->offset, read_held,
	                               context, error);
}

static int read_messages(const struct qd_log *log, uint64_t end, struct qd_error *error)
{
	struct reading reading = { .log = log, .reader = { .log = log, .end = end } };
	struct qd_log_reader commits = { .log = log, .end = end };
	uint64_t offset = QD_LOG_HEADER_BYTES;
	int reason = 0;

	while (reason == 0 && offset < end) {
		reason = qd_commit_frame_next(&commits, &offset, &reading.commit, error);
		if (reason == 0 && reading.commit.offset != 0)
			reason = qd_commit_frame_walk(log, &reading.commit, read_operation,
			                              &reading, error);
	}
	qd_log_reader_free(&commits);
	qd_log_reader_free(&reading.reader);
	return reason;
}

/* Under the checkpoint lock, since a checkpoint rewrites the proof. */
static int read_header(struct qd_store_queue *queue, uint64_t end, struct qd_error *error)
{
	struct qd_store *store = queue->store;
	int reason = qd_mutex_lock(store, &store->state->checkpoint, error);
	struct qd_log log = { .file = -1 };
	struct qd_log_header header;

	if (reason != 0)
		return reason;
	reason = qd_checkpoint_locked(store, error);
	if (reason == 0)
		reason = qd_log_open(store, queue->log.queue, &log, &header, error);
	if (reason == QD_RC_UNKNOWN_OBJECT_NAME ||
	    (reason == 0 && (log.id != queue->log.id || header.proven < end)))
		reason = qd_log_damaged(&queue->log, 0, error);
	qd_os_close(log.file);
	qd_mutex_unlock(&store->state->checkpoint);
	return reason;
}

/* Keeps what a log decides, and drops what depends on the living, the clock or the splits. */
static struct qd_run logged_part(const struct qd_run *run, uint64_t first, uint64_t last)
{
	struct qd_run part = qd_run_slice(run, first, last);

	if (!(part.owner & QD_OWNER_PREPARED))
		part.owner = 0;
	part.flags &= QD_RUN_PERSISTENT;
	part.position = 0;
	part.wake_ms = 0;
	part.bytes = 0;
	part.state = 0;
	part.checksum = 0;
	return part;
}

static bool have_same_messages(struct qd_index *live, struct qd_index *fresh)
{
	for (uint64_t seq = 0;;) {
		struct qd_run a;
		struct qd_run b;
		bool has_more = qd_runs_next(live, seq, &a);

		if (has_more != qd_runs_next(fresh, seq, &b))
			return false;
		if (!has_more)
			return qd_totals_of(live)->next_seq == qd_totals_of(fresh)->next_seq;
		if (QD_MAX(seq, a.first) != QD_MAX(seq, b.first))
			return false;
		a = logged_part(&a, seq, b.last);
		b = logged_part(&b, seq, a.last);
		if (memcmp(&a, &b, offsetof(struct qd_run, checksum)) != 0)
			return false;
		seq = a.last + 1;
	}
}

/* Whether each run has its entries, and the totals add up. */
static bool is_consistent(struct qd_index *index)
{
	struct qd_totals rest = *qd_totals_of(index);
	struct qd_run run;

	for (uint64_t seq = 0; qd_runs_next(index, seq, &run); seq = run.last + 1) {
		struct qd_key entries[QD_RUN_ENTRIES_MAX];
		size_t count = qd_run_entries(&run, entries);
		struct qd_key found;

		for (size_t i = 0; i < count; i++)
			if (!qd_entry_seek(index, entries[i], &found) ||
			    found.major != entries[i].major || found.minor != entries[i].minor)
				return false;
		qd_run_account(&rest, &run, -1);
	}
	for (size_t state = 0; state < QD_RUN_STATE_COUNT; state++)
		rest.runs |= rest.messages[state];
	for (size_t priority = 0; priority < QD_PRIORITY_COUNT; priority++)
		rest.runs |= rest.ready[priority];
	return rest.runs == 0 && rest.expiring_runs == 0 && rest.live_bytes == 0;
}

static int build_up_to(struct qd_index *fresh, const struct qd_log *log, uint64_t end,
                       struct qd_error *error)
{
	qd_index_extend(fresh, end, 0);
	return qd_index_catch_up(fresh, log, (struct qd_bytes){ 0 }, error);
}

static int compare(struct qd_store_queue *queue, struct qd_index *fresh,
                   struct qd_store_findings *findings, struct qd_error *error)
{
	int reason = qd_queue_enter(queue, error);
	struct qd_index *live = &queue->index;
	int fault;

	if (reason != 0)
		return reason;
	reason = build_up_to(fresh, &queue->log, qd_totals_of(live)->log_end, error);
	if (reason == 0 && (!have_same_messages(live, fresh) || !is_consistent(live)))
		live->fault = QD_FAULT_CORRUPT;
	findings->messages = qd_depth_of(qd_totals_of(live));
	findings->bytes = qd_totals_of(live)->log_end;
	fault = qd_queue_leave(queue, error);
	return fault != 0 ? fault : reason;
}

static int check_as_keeper(struct qd_store_queue *queue, struct qd_store_findings *findings,
                           struct qd_error *error)
{
	struct qd_index fresh = { 0 };
	int reason = qd_queue_enter(queue, error);
	uint64_t end;

	if (reason != 0)
		return reason;
	end = qd_totals_of(&queue->index)->log_end;
	reason = qd_queue_leave(queue, error);
	if (reason == 0)
		reason = read_header(queue, end, error);
	if (reason == 0)
		reason = read_messages(&queue->log, end, error);
	if (reason == 0)
		reason = qd_index_create(queue->store, &queue->log, QD_NEXT_SUFFIX, &fresh, error);
	if (reason == 0)
		reason = build_up_to(&fresh, &queue->log, end, error);
	if (reason == 0)
		reason = compare(queue, &fresh, findings, error);
	qd_index_close(&fresh);
	(void)qd_remove_file(queue->store->run,
	                     qd_file_name_of(queue->log.queue, QD_NEXT_SUFFIX).text);
	return reason;
}

int qd_store_check(struct qd_store_queue *queue, struct qd_store_findings *findings,
                   struct qd_error *error)
{
	int reason = qd_queue_keep(queue, queue->store->patience_ms, error);

	*findings = (struct qd_store_findings){ 0 };
	if (reason != 0)
		return reason;
	reason = check_as_keeper(queue, findings, error);
	qd_queue_let_go(queue);
	return reason;
}
