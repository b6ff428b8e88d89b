/*
 * operation.c - the format of commit frames, and of the operations that they list.
 *
 * O1  Operations hold all that an index needs, so rebuilding one reads no message.
 * O2  Runs find their frames by distance, so a unit can be encoded before its place is known.
 * Left to others: what the operations do (apply.c).
 */
#include "store/operation.h"

/* A decision includes what was prepared, which includes spills; and a decision may be spilled. */
#define INCLUDE_DEPTH_MAX 3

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
	if (reason == 0 && in.failed)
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

struct walk {
	const struct qd_log *log;
	uint64_t end; /* all that is included lies before this */
	qd_operation_visitor *visit;
	void *context;
	uint64_t seq;
	int64_t time_ns;
	unsigned depth;
};

/* Where the runs of one list of operations lie. */
struct frames {
	uint64_t offset;
	uint64_t bytes;
	uint32_t place;
};

static int walk_included(struct walk *walk, uint64_t offset, struct qd_error *error);

static void place_run(struct walk *walk, struct frames *frames, struct qd_run *run)
{
	uint64_t count = run->last;

	run->first = walk->seq;
	run->last = walk->seq + count - 1;
	run->time_ns = walk->time_ns;
	run->schedule.since_ms = walk->time_ns / QD_NS_PER_MS;
	run->frame = frames->offset;
	run->frame_bytes = (uint32_t)frames->bytes;
	run->place = frames->place;
	frames->place += (uint32_t)count;
	walk->seq += count;
}

static int walk_list(struct walk *walk, uint64_t offset, uint32_t span, struct qd_bytes list,
                     struct qd_error *error)
{
	struct qd_scanner rest = qd_scanner_of(list.data, list.length);
	struct frames frames = { .offset = offset - span };
	int reason = 0;

	while (reason == 0 && rest.left > 0) {
		struct qd_operation operation = { .kind = qd_scan_byte(&rest) };
		struct qd_bytes arguments = qd_scan_sized(&rest);
		struct qd_scanner in = qd_scanner_of(arguments.data, arguments.length);
		struct qd_run run = { 0 };

		scan_arguments(&in, &operation, &run);
		if (rest.failed || in.failed || span > offset || operation.bytes > span)
			return qd_log_damaged(walk->log, offset, error);
		if (operation.kind == QD_OPERATION_RUN)
			place_run(walk, &frames, &run);
		if (operation.kind == QD_OPERATION_FRAME) {
			frames =
				(struct frames){ frames.offset + frames.bytes, operation.bytes, 0 };
		} else if (operation.kind == QD_OPERATION_ORIGIN) {
			walk->seq = operation.first;
			walk->time_ns = operation.time_ns;
		} else if (operation.kind == QD_OPERATION_INCLUDE) {
			reason = walk_included(walk, operation.offset, error);
		} else if (operation.kind < QD_OPERATION_SKIPPABLE) {
			reason = walk->visit(walk->context, &operation, error);
		}
	}
	return reason;
}

static int walk_included(struct walk *walk, uint64_t offset, struct qd_error *error)
{
	struct qd_log_reader reader = { .log = walk->log, .end = walk->end };
	struct qd_bytes body = { 0 };
	int reason = qd_log_reader_body(&reader, offset, QD_FRAME_OPERATIONS, &body, error);
	struct qd_scanner in = qd_scanner_of(body.data, body.length);
	uint32_t span = qd_scan_le32(&in);

	if (reason == 0 && (in.failed || walk->depth == INCLUDE_DEPTH_MAX))
		reason = qd_log_damaged(walk->log, offset, error);
	walk->depth++;
	if (reason == 0)
		reason = walk_list(walk, offset, span, (struct qd_bytes){ in.at, in.left }, error);
	walk->depth--;
	qd_log_reader_free(&reader);
	return reason;
}

static struct walk walk_of(const struct qd_log *log, const struct qd_commit_frame *commit,
                           qd_operation_visitor *visit, void *context)
{
	return (struct walk){
		.log = log,
		.end = commit->offset,
		.visit = visit,
		.context = context,
		.seq = commit->first_seq,
		.time_ns = commit->time_ns,
	};
}

int qd_commit_frame_walk(const struct qd_log *log, const struct qd_commit_frame *commit,
                         qd_operation_visitor *visit, void *context, struct qd_error *error)
{
	struct walk walk = walk_of(log, commit, visit, context);

	return walk_list(&walk, commit->offset, commit->span, commit->operations, error);
}

int qd_held_operations_walk(const struct qd_log *log, const struct qd_commit_frame *commit,
                            uint64_t offset, qd_operation_visitor *visit, void *context,
                            struct qd_error *error)
{
	struct walk walk = walk_of(log, commit, visit, context);

	return walk_included(&walk, offset, error);
}
