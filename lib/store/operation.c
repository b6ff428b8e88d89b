/*
 * operation.c - the format of commit frames, and of the operations that they list.
 *
 * O1  Operations hold all that an index needs, so rebuilding one reads no message.
 * O2  Runs find their frames by distance, so a unit can be encoded before its place is known.
 * Left to others: what the operations do (apply.c).
 */
#include "store/operation.h"

/* No queue gets this far, and below it no sum of sequence numbers wraps. */
#define SEQ_MAX ((uint64_t)1 << 62)

#define RUN_PRIORITY_MASK 0x0fU
#define RUN_FLAG_SHIFT 4
#define RUN_STORED_FLAGS (QD_RUN_PERSISTENT | QD_RUN_IDS_COUNT_UP)

/* A run's second byte says what follows: a bit for each hash, and then these. */
#define RUN_HAS_DUE (1U << QD_HASH_COUNT)
#define RUN_HAS_EXPIRY (RUN_HAS_DUE << 1)

static void add_run(struct qd_buffer *out, const struct qd_run *run)
{
	unsigned present = (run->schedule.due_ms != 0 ? RUN_HAS_DUE : 0) |
	                   (run->expires_ms != 0 ? RUN_HAS_EXPIRY : 0);

	for (unsigned i = 0; i < QD_HASH_COUNT; i++)
		if (run->hashes[i] != 0)
			present |= 1U << i;
	qd_buffer_add_byte(
		out, (uint8_t)(run->priority | (run->flags & RUN_STORED_FLAGS) << RUN_FLAG_SHIFT));
	qd_buffer_add_byte(out, (uint8_t)present);
	qd_buffer_add_byte(out, run->id_low);
	qd_buffer_add_varint(out, qd_run_count(run));
	qd_buffer_add_varint(out, run->bytes);
	for (unsigned i = 0; i < QD_HASH_COUNT; i++)
		if (run->hashes[i] != 0)
			qd_buffer_add_le32(out, run->hashes[i]);
	if (present & RUN_HAS_DUE)
		qd_buffer_add_varint(out, (uint64_t)run->schedule.due_ms);
	if (present & RUN_HAS_EXPIRY)
		qd_buffer_add_varint(out, (uint64_t)run->expires_ms);
}

/* Leaves the count in run->last. */
static void scan_run(struct qd_scanner *in, struct qd_run *run)
{
	uint8_t kind = qd_scan_byte(in);
	uint8_t present = qd_scan_byte(in);

	*run = (struct qd_run){ .priority = kind & RUN_PRIORITY_MASK,
		                .flags = kind >> RUN_FLAG_SHIFT & RUN_STORED_FLAGS };
	run->id_low = qd_scan_byte(in);
	run->last = qd_scan_varint(in);
	run->bytes = (uint32_t)qd_scan_varint(in);
	for (unsigned i = 0; i < QD_HASH_COUNT; i++)
		if (present & 1U << i)
			run->hashes[i] = qd_scan_le32(in);
	if (present & RUN_HAS_DUE)
		run->schedule.due_ms = (int64_t)qd_scan_varint(in);
	if (present & RUN_HAS_EXPIRY)
		run->expires_ms = (int64_t)qd_scan_varint(in);
	if (run->priority > QD_PRIORITY_MAX || run->last == 0 || run->last > UINT16_MAX)
		in->failed = true;
}

static void add_pair(struct qd_buffer *out, uint64_t first, uint64_t second)
{
	qd_buffer_add_varint(out, first);
	qd_buffer_add_varint(out, second);
}

static void add_arguments(struct qd_buffer *out, const struct qd_operation *operation)
{
	const struct qd_schedule *schedule = &operation->schedule;

	switch (operation->kind) {
	case QD_OPERATION_FRAME:
		qd_buffer_add_varint(out, operation->bytes);
		break;
	case QD_OPERATION_RUN:
		add_run(out, operation->run);
		break;
	case QD_OPERATION_ORIGIN:
		add_pair(out, operation->first, (uint64_t)operation->time_ns);
		break;
	case QD_OPERATION_INCLUDE:
		qd_buffer_add_varint(out, operation->offset);
		break;
	case QD_OPERATION_CONSUME:
		add_pair(out, operation->first, operation->last - operation->first);
		qd_buffer_add_varint(out, operation->cause);
		break;
	case QD_OPERATION_RETURN:
		add_pair(out, operation->first, operation->last - operation->first);
		qd_buffer_add_varint(out, schedule->backouts);
		if (operation->reschedules) {
			add_pair(out, (uint64_t)schedule->due_ms, (uint64_t)schedule->since_ms);
			qd_buffer_add_varint(out, schedule->mark);
		}
		break;
	case QD_OPERATION_HOLD:
		add_pair(out, operation->id, operation->offset);
		break;
	case QD_OPERATION_RELEASE:
		qd_buffer_add_varint(out, operation->id);
		break;
	case QD_OPERATION_DROP:
	case QD_OPERATION_SKIPPABLE:
		break;
	}
}

void qd_operation_add(struct qd_buffer *operations, const struct qd_operation *operation)
{
	size_t start;

	/* Each is short enough for its length to take one byte. */
	qd_buffer_add_byte(operations, (uint8_t)operation->kind);
	qd_buffer_add_byte(operations, 0);
	start = operations->length;
	add_arguments(operations, operation);
	if (!operations->failed)
		operations->data[start - 1] = (uint8_t)(operations->length - start);
}

static void scan_range(struct qd_scanner *in, struct qd_operation *operation)
{
	operation->first = qd_scan_varint(in);
	operation->last = operation->first + qd_scan_varint(in);
	if (operation->last < operation->first || operation->last == UINT64_MAX)
		in->failed = true;
}

static void scan_arguments(struct qd_scanner *in, struct qd_operation *operation,
                           struct qd_run *run)
{
	switch (operation->kind) {
	case QD_OPERATION_FRAME:
		operation->bytes = qd_scan_varint(in);
		break;
	case QD_OPERATION_RUN:
		scan_run(in, run);
		operation->run = run;
		break;
	case QD_OPERATION_ORIGIN:
		operation->first = qd_scan_varint(in);
		operation->time_ns = (int64_t)qd_scan_varint(in);
		in->failed |= operation->first > SEQ_MAX;
		break;
	case QD_OPERATION_INCLUDE:
		operation->offset = qd_scan_varint(in);
		break;
	case QD_OPERATION_CONSUME:
		scan_range(in, operation);
		operation->cause = (enum qd_cause)qd_scan_varint(in);
		break;
	case QD_OPERATION_RETURN:
		scan_range(in, operation);
		operation->schedule.backouts = (uint32_t)qd_scan_varint(in);
		operation->reschedules = in->left > 0;
		if (operation->reschedules) {
			operation->schedule.due_ms = (int64_t)qd_scan_varint(in);
			operation->schedule.since_ms = (int64_t)qd_scan_varint(in);
			operation->schedule.mark = (uint32_t)qd_scan_varint(in);
		}
		break;
	case QD_OPERATION_HOLD:
		operation->id = qd_scan_varint(in);
		operation->offset = qd_scan_varint(in);
		break;
	case QD_OPERATION_RELEASE:
		operation->id = qd_scan_varint(in);
		break;
	case QD_OPERATION_DROP:
		break;
	default:
		in->failed = operation->kind < QD_OPERATION_SKIPPABLE;
	}
}

void qd_commit_frame_add(struct qd_buffer *frames, const struct qd_commit_frame *commit)
{
	size_t start = qd_frame_begin(frames);

	qd_buffer_add_le64(frames, commit->first_seq);
	qd_buffer_add_le64(frames, commit->count);
	qd_buffer_add_le64(frames, (uint64_t)commit->time_ns);
	qd_buffer_add_le64(frames, (uint64_t)commit->high_time_ns);
	qd_buffer_add_le64(frames, commit->near);
	qd_buffer_add_le64(frames, commit->far);
	qd_buffer_add_le32(frames, commit->epoch);
	qd_buffer_add_le32(frames, commit->flags);
	qd_buffer_add_le32(frames, commit->span);
	qd_buffer_add(frames, commit->operations.data, commit->operations.length);
	qd_frame_end(frames, start, QD_FRAME_COMMIT);
}

void qd_operations_frame_add(struct qd_buffer *frames, struct qd_bytes operations)
{
	size_t start = qd_frame_begin(frames);

	qd_buffer_add_le32(frames, (uint32_t)start);
	qd_buffer_add(frames, operations.data, operations.length);
	qd_frame_end(frames, start, QD_FRAME_OPERATIONS);
}

static int read_commit(struct qd_log_reader *reader, uint64_t offset,
                       struct qd_commit_frame *commit, struct qd_error *error)
{
	struct qd_bytes body = { 0 };
	int reason = qd_log_reader_body(reader, offset, QD_FRAME_COMMIT, &body, error);
	struct qd_scanner in = qd_scanner_of(body.data, body.length);

	commit->offset = offset;
	commit->first_seq = qd_scan_le64(&in);
	commit->count = qd_scan_le64(&in);
	commit->time_ns = (int64_t)qd_scan_le64(&in);
	commit->high_time_ns = (int64_t)qd_scan_le64(&in);
	commit->near = qd_scan_le64(&in);
	commit->far = qd_scan_le64(&in);
	commit->epoch = qd_scan_le32(&in);
	commit->flags = qd_scan_le32(&in);
	commit->span = qd_scan_le32(&in);
	commit->operations = (struct qd_bytes){ in.at, in.left };
	if (reason == 0 && (in.failed || commit->first_seq > SEQ_MAX ||
	                    commit->count > SEQ_MAX - commit->first_seq))
		reason = qd_log_damaged(reader->log, offset, error);
	return reason;
}

int qd_commit_frame_next(struct qd_log_reader *reader, uint64_t *offset,
                         struct qd_commit_frame *commit, struct qd_error *error)
{
	int reason = 0;

	*commit = (struct qd_commit_frame){ 0 };
	while (reason == 0 && commit->offset == 0 && *offset < reader->end) {
		struct qd_frame frame = { 0 };

		reason = qd_log_reader_header(reader, *offset, &frame, error);
		if (reason == 0 && frame.kind == QD_FRAME_COMMIT)
			reason = read_commit(reader, *offset, commit, error);
		if (reason == 0)
			*offset += frame.length;
	}
	return reason;
}

static void place_run(struct qd_walk *walk, struct qd_walk_list *list)
{
	struct qd_run *run = &walk->run;
	uint64_t count = run->last;

	run->first = walk->seq;
	run->last = walk->seq + count - 1;
	run->time_ns = walk->time_ns;
	run->schedule.since_ms = walk->time_ns / QD_NS_PER_MS;
	run->frame = list->frame;
	run->frame_bytes = (uint32_t)list->frame_bytes;
	run->place = list->place;
	list->place += (uint32_t)count;
	walk->seq += count;
}

static void start_list(struct qd_walk *walk, uint64_t offset, uint32_t span, struct qd_scanner rest)
{
	walk->lists[walk->depth] = (struct qd_walk_list){
		.offset = offset,
		.span = span,
		.rest = rest,
		.frame = offset - span,
		.reader = walk->lists[walk->depth].reader,
	};
}

void qd_walk_start(struct qd_walk *walk, const struct qd_log *log,
                   const struct qd_commit_frame *commit)
{
	*walk = (struct qd_walk){
		.log = log,
		.end = commit->offset,
		.seq = commit->first_seq,
		.time_ns = commit->time_ns,
	};
	start_list(walk, commit->offset, commit->span,
	           qd_scanner_of(commit->operations.data, commit->operations.length));
}

static int enter_included(struct qd_walk *walk, struct qd_error *error)
{
	struct qd_bytes body = { 0 };
	struct qd_log_reader *reader;
	struct qd_scanner in;
	uint32_t span;
	int reason;

	walk->is_entering = false;
	if (walk->depth == QD_INCLUDE_DEPTH_MAX)
		return qd_log_damaged(walk->log, walk->included, error);
	reader = &walk->lists[++walk->depth].reader;
	reader->log = walk->log;
	reader->end = walk->end;
	reason = qd_log_reader_body(reader, walk->included, QD_FRAME_OPERATIONS, &body, error);
	in = qd_scanner_of(body.data, body.length);
	span = qd_scan_le32(&in);
	start_list(walk, walk->included, span, in);
	return reason == 0 && in.failed ? qd_log_damaged(walk->log, walk->included, error) : reason;
}

/* Keeps track of what the operation says, and returns whether it is one to show. */
static bool follow(struct qd_walk *walk, struct qd_walk_list *list,
                   const struct qd_operation *operation)
{
	switch (operation->kind) {
	case QD_OPERATION_FRAME:
		list->frame += list->frame_bytes;
		list->frame_bytes = operation->bytes;
		list->place = 0;
		return false;
	case QD_OPERATION_ORIGIN:
		walk->seq = operation->first;
		walk->time_ns = operation->time_ns;
		return false;
	case QD_OPERATION_RUN:
		place_run(walk, list);
		return true;
	case QD_OPERATION_INCLUDE:
		walk->included = operation->offset;
		walk->is_entering = true;
		return true;
	default:
		return operation->kind < QD_OPERATION_SKIPPABLE;
	}
}

int qd_walk_next(struct qd_walk *walk, struct qd_operation *operation, struct qd_error *error)
{
	int reason = walk->is_entering ? enter_included(walk, error) : 0;

	while (reason == 0 && (walk->depth > 0 || walk->lists[0].rest.left > 0)) {
		struct qd_walk_list *list = &walk->lists[walk->depth];
		struct qd_bytes arguments;
		struct qd_scanner in;

		if (list->rest.left == 0) {
			walk->depth--;
			continue;
		}
		*operation = (struct qd_operation){ .kind = qd_scan_byte(&list->rest) };
		arguments = qd_scan_sized(&list->rest);
		in = qd_scanner_of(arguments.data, arguments.length);
		scan_arguments(&in, operation, &walk->run);
		if (list->rest.failed || in.failed || list->span > list->offset ||
		    operation->bytes > list->span)
			reason = qd_log_damaged(walk->log, list->offset, error);
		else if (follow(walk, list, operation))
			return 0;
	}
	operation->kind = 0;
	return reason;
}

void qd_walk_skip(struct qd_walk *walk, uint64_t count)
{
	walk->is_entering = false;
	walk->seq += count;
}

void qd_walk_end(struct qd_walk *walk)
{
	for (size_t depth = 1; depth <= QD_INCLUDE_DEPTH_MAX; depth++)
		qd_log_reader_free(&walk->lists[depth].reader);
}

static int visit_all(struct qd_walk *walk, qd_operation_visitor *visit, void *context,
                     struct qd_error *error)
{
	struct qd_operation operation;
	int reason;

	do {
		reason = qd_walk_next(walk, &operation, error);
		if (operation.kind != 0 && operation.kind != QD_OPERATION_INCLUDE)
			reason = visit(context, &operation, error);
	} while (reason == 0 && operation.kind != 0);
	qd_walk_end(walk);
	return reason;
}

int qd_commit_frame_walk(const struct qd_log *log, const struct qd_commit_frame *commit,
                         qd_operation_visitor *visit, void *context, struct qd_error *error)
{
	struct qd_walk walk;

	qd_walk_start(&walk, log, commit);
	return visit_all(&walk, visit, context, error);
}

int qd_held_operations_walk(const struct qd_log *log, const struct qd_commit_frame *commit,
                            uint64_t offset, qd_operation_visitor *visit, void *context,
                            struct qd_error *error)
{
	struct qd_walk walk;

	qd_walk_start(&walk, log, commit);
	walk.lists[0].rest.left = 0;
	walk.included = offset;
	walk.is_entering = true;
	return visit_all(&walk, visit, context, error);
}
