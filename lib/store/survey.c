/*
 * survey.c - find out from a damaged log what its queue holds, and how sure that is.
 *
 * Sound commits are applied to an index in the usual way, and the bytes between them are skipped.
 *
 * SV1  A commit that is lost may have consumed anything before it.
 * SV2  Messages that no sound commit adopts, and that lie before a lost one, may have been its own.
 * SV3  A commit that never reached the journal is overwritten by the next.  So of those in a tail
 *      that no journal vouches for, all but the last did happen.
 */
#include "store/survey.h"

#include "store/apply.h"
#include "store/lock.h"
#include "store/owners.h"

#define COMMIT_BYTES_MIN (QD_FRAME_HEADER_BYTES + QD_COMMIT_HEADER_BYTES)

/* Claims what the last commit of a tail would have consumed. */
#define OWNER_LAST_COMMIT 1

enum adoption {
	UNADOPTED,
	HELD,
	ADOPTED,
};

struct seen_frame {
	uint64_t offset;
	uint32_t length;
	enum adoption adoption;
};

/* Since the last sound commit. */
struct trouble {
	struct qd_loss loss; /* offset 0: none */
	bool is_one_commit;  /* the loss is a single frame, whose header says that it is a commit */
};

struct visit {
	struct qd_survey *survey;
	const struct qd_commit_frame *commit;
	enum adoption adoption;
};

int qd_salvaged_frame_read(struct qd_salvaged_frame *frame, const struct qd_log *log,
                           uint64_t offset, uint32_t length, struct qd_error *error)
{
	struct qd_decoder *decoder = &frame->decoder;
	int reason;

	if (frame->offset == offset)
		return 0;
	*frame = (struct qd_salvaged_frame){ .bytes = frame->bytes, .health = QD_FRAME_LOST };
	if (length <= QD_FRAME_HEADER_BYTES)
		return 0;
	qd_buffer_clear(&frame->bytes);
	if (!qd_buffer_extend(&frame->bytes, length))
		return qd_fail_memory(error);
	reason = qd_log_read(log, frame->bytes.data, length, offset, error);
	if (reason != 0)
		return reason;
	frame->offset = offset;
	frame->health = qd_frame_mend(log, frame->bytes.data, length, offset);
	qd_decoder_start(decoder, (struct qd_bytes){ frame->bytes.data + QD_FRAME_HEADER_BYTES,
	                                             length - QD_FRAME_HEADER_BYTES });
	while (frame->health != QD_FRAME_LOST && decoder->rest.left > 0 &&
	       qd_decoder_read(decoder, frame->count))
		frame->count++;
	if (decoder->rest.failed)
		frame->count = 0;
	return 0;
}

static struct qd_index *index_of(struct qd_survey *survey)
{
	return &survey->queue.index;
}

static uint64_t next_seq_of(struct qd_survey *survey)
{
	return qd_totals_of(index_of(survey))->next_seq;
}

/* Leaves commit->offset at 0 if the frame's body is damaged. */
static int read_commit(struct qd_survey *survey, uint64_t offset, struct qd_commit_frame *commit,
                       struct qd_error *error)
{
	int reason = qd_commit_frame_next(&survey->reader, &offset, commit, error);

	if (reason != QD_RC_OBJECT_DAMAGED)
		return reason;
	commit->offset = 0;
	return 0;
}

int qd_survey_measure(struct qd_survey *survey, struct qd_error *error)
{
	uint64_t offset = QD_MAX(survey->proven, QD_LOG_HEADER_BYTES);
	int reason = 0;

	survey->reader.log = &survey->queue.log;
	survey->reader.end = survey->file_bytes;
	survey->end = offset;
	while (reason == 0 && survey->reads_tail && offset < survey->file_bytes) {
		struct qd_commit_frame commit = { 0 };
		struct qd_frame frame = { 0 };

		reason = qd_log_reader_seek(&survey->reader, &offset, &frame, error);
		if (reason == 0 && frame.kind == QD_FRAME_COMMIT)
			reason = read_commit(survey, offset, &commit, error);
		offset += frame.length;
		if (commit.offset != 0 && (survey->epoch == 0 || commit.epoch == survey->epoch)) {
			survey->last_commit = commit.offset;
			survey->end = offset;
		}
	}
	return reason;
}

/* ---- Which frames belong to a commit ---- */

static struct seen_frame *frames_of(const struct qd_survey *survey, size_t *count)
{
	*count = QD_ITEM_COUNT(&survey->frames, struct seen_frame);
	return QD_ITEMS(&survey->frames, struct seen_frame);
}

static void adopt(struct qd_survey *survey, uint64_t offset, enum adoption adoption)
{
	size_t low = 0;
	size_t high;
	struct seen_frame *frames = frames_of(survey, &high);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (frames[middle].offset == offset)
			frames[middle].adoption = QD_MAX(frames[middle].adoption, adoption);
		if (frames[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
}

static int note_adoption(void *context, const struct qd_operation *operation,
                         struct qd_error *error)
{
	struct visit *visit = context;
	struct qd_survey *survey = visit->survey;
	struct visit inner = *visit;
	uint64_t held = 0;

	if (operation->kind == QD_OPERATION_RUN)
		adopt(survey, operation->run->frame, visit->adoption);
	if (operation->kind == QD_OPERATION_HOLD) {
		inner.adoption = HELD;
		held = operation->offset;
	} else if (operation->kind == QD_OPERATION_RELEASE &&
	           visit->commit->offset != survey->last_commit) {
		held = qd_holding_get(index_of(survey),
		                      QD_OWNER_PREPARED | operation->id % QD_OWNER_PREPARED,
		                      QD_HOLDING_WORK);
	}
	if (held == 0 || visit->adoption == HELD)
		return 0;
	return qd_held_operations_walk(&survey->queue.log, visit->commit, held, note_adoption,
	                               &inner, error);
}

/* Files a frame's messages under the next numbers.  A run's position carries the doubt. */
static int add_frame(struct qd_survey *survey, struct seen_frame *seen, int64_t time_ns,
                     enum qd_doubt doubt, struct qd_error *error)
{
	struct qd_salvaged_frame *frame = &survey->frame;
	int reason = qd_salvaged_frame_read(frame, &survey->queue.log, seen->offset, seen->length,
	                                    error);

	for (uint32_t place = 0; reason == 0 && place < frame->count; place++) {
		const struct qd_stored *message = qd_decoder_read(&frame->decoder, place);
		struct qd_run run = {
			.first = next_seq_of(survey),
			.last = next_seq_of(survey),
			.frame = seen->offset,
			.frame_bytes = seen->length,
			.place = place,
			.position = doubt,
			.time_ns = time_ns,
			.schedule.due_ms = message->envelope.not_before_ms,
			.schedule.since_ms = time_ns / QD_NS_PER_MS,
			.hashes[QD_FIELD_NAME] = qd_key_hash(message->fields[QD_FIELD_NAME]),
			.flags = message->envelope.persistent ? QD_RUN_PERSISTENT : 0,
		};

		qd_runs_add(index_of(survey), &run, qd_wall_ms());
		reason = qd_index_result(index_of(survey), error);
	}
	seen->adoption = ADOPTED;
	return reason;
}

/* If the next commit skips as many numbers as there are messages, the lost one gave them those. */
static int infer_puts(struct qd_survey *survey, uint64_t lost, const struct qd_commit_frame *next,
                      struct qd_error *error)
{
	uint64_t seq = next_seq_of(survey);
	size_t count;
	struct seen_frame *frames = frames_of(survey, &count);
	int reason = 0;

	if (next->first_seq <= seq)
		return 0;
	for (size_t i = 0; reason == 0 && i < count && frames[i].offset < lost; i++) {
		if (frames[i].adoption != UNADOPTED)
			continue;
		reason = qd_salvaged_frame_read(&survey->frame, &survey->queue.log,
		                                frames[i].offset, frames[i].length, error);
		seq += survey->frame.count;
		if (survey->frame.count == 0)
			return reason;
	}
	for (size_t i = 0; seq == next->first_seq && reason == 0 && i < count; i++)
		if (frames[i].adoption == UNADOPTED && frames[i].offset < lost)
			reason = add_frame(survey, &frames[i], next->time_ns, QD_DOUBT_NONE, error);
	return reason;
}

/* ---- Commits ---- */

static void note_loss(struct qd_survey *survey, struct qd_loss loss, uint64_t next_seq)
{
	qd_buffer_add(&survey->losses, &loss, sizeof(loss));
	survey->consumed_below = next_seq;
}

static void add_trouble(struct trouble *trouble, struct qd_loss loss, bool is_commit)
{
	trouble->is_one_commit = is_commit && trouble->loss.offset == 0;
	if (trouble->loss.offset == 0)
		trouble->loss.offset = loss.offset;
	trouble->loss.end = loss.end;
}

static int half_apply(void *context, const struct qd_operation *operation, struct qd_error *error)
{
	struct qd_survey *survey = context;
	struct qd_index *index = index_of(survey);

	if (operation->kind == QD_OPERATION_RUN && operation->run->first >= next_seq_of(survey)) {
		struct qd_run run = *operation->run;

		run.position = QD_DOUBT_UNCOMMITTED;
		qd_runs_add(index, &run, qd_wall_ms());
	} else if (operation->kind == QD_OPERATION_CONSUME) {
		qd_owner_claim_range(index, OWNER_LAST_COMMIT,
		                     (struct qd_range){ operation->first, operation->last }, false);
	}
	return qd_index_result(index, error);
}

static int apply(struct qd_survey *survey, const struct qd_commit_frame *commit, uint32_t length,
                 struct qd_error *error)
{
	const uint8_t *end = (const uint8_t *)commit->operations.data + commit->operations.length;
	const struct qd_log *log = &survey->queue.log;
	struct qd_index *index = index_of(survey);

	if (commit->offset == survey->last_commit)
		return qd_commit_frame_walk(log, commit, half_apply, survey, error);
	qd_totals_of(index)->applied = commit->offset;
	qd_index_extend(index, commit->offset + length, 0);
	return qd_index_catch_up(index, log, (struct qd_bytes){ end - length, length }, error);
}

static int take_commit(struct qd_survey *survey, const struct qd_commit_frame *commit,
                       uint32_t length, struct trouble *trouble, struct qd_error *error)
{
	struct visit visit = { survey, commit, ADOPTED };
	struct qd_totals *totals;
	uint64_t next_seq;
	int reason = 0;

	/* What lies within the commit's span is its own messages. */
	if (trouble->loss.offset != 0 && trouble->loss.offset + commit->span < commit->offset)
		note_loss(survey, trouble->loss, next_seq_of(survey));
	if (trouble->is_one_commit)
		reason = infer_puts(survey, trouble->loss.offset, commit, error);
	*trouble = (struct trouble){ 0 };
	next_seq = next_seq_of(survey);
	if (reason == 0)
		reason = qd_commit_frame_walk(&survey->queue.log, commit, note_adoption, &visit,
		                              error);
	if (reason == 0 || reason == QD_RC_OBJECT_DAMAGED)
		reason = apply(survey, commit, length, error);
	if (reason == QD_RC_OBJECT_DAMAGED && index_of(survey)->fault == 0) {
		/* Operations that it includes are damaged. */
		note_loss(survey, (struct qd_loss){ commit->offset, commit->offset + length },
		          next_seq);
		reason = 0;
	}
	totals = qd_totals_of(index_of(survey));
	totals->next_seq = QD_MAX(totals->next_seq, commit->first_seq + commit->count);
	return reason;
}

static int take_frame(struct qd_survey *survey, uint64_t offset, struct qd_frame frame,
                      struct trouble *trouble, struct qd_error *error)
{
	struct seen_frame seen = { offset, frame.length, UNADOPTED };
	struct qd_commit_frame commit;
	int reason;

	if (frame.kind == QD_FRAME_MESSAGES)
		qd_buffer_add(&survey->frames, &seen, sizeof(seen));
	if (frame.kind != QD_FRAME_COMMIT)
		return 0;
	reason = read_commit(survey, offset, &commit, error);
	if (reason == 0 && commit.offset != 0)
		return take_commit(survey, &commit, frame.length, trouble, error);
	add_trouble(trouble, (struct qd_loss){ offset, offset + frame.length }, true);
	return reason;
}

/* A spill holds no commit, and no bytes in it are damage until one adopts them. */
static int take_spill(struct qd_survey *survey, uint64_t offset, uint64_t end,
                      struct qd_error *error)
{
	uint64_t log_end = survey->reader.end;
	int reason = 0;

	survey->reader.end = end;
	while (reason == 0 && offset < end) {
		struct qd_frame frame = { 0 };

		reason = qd_log_reader_seek(&survey->reader, &offset, &frame, error);
		if (reason == 0 && frame.kind == QD_FRAME_MESSAGES)
			reason = take_frame(survey, offset, frame, NULL, error);
		offset += frame.length;
	}
	survey->reader.end = log_end;
	return reason;
}

static int take_frames(struct qd_survey *survey, struct qd_error *error)
{
	uint64_t offset = QD_LOG_HEADER_BYTES;
	struct trouble trouble = { 0 };
	int reason = 0;

	survey->reader.end = QD_MIN(survey->end, survey->file_bytes);
	while (reason == 0 && offset < survey->end) {
		struct qd_frame frame = { 0 };
		uint64_t from = offset;

		reason = qd_log_reader_seek(&survey->reader, &offset, &frame, error);
		if (frame.length == 0)
			offset = survey->end;
		if (offset - from >= COMMIT_BYTES_MIN)
			add_trouble(&trouble, (struct qd_loss){ from, offset }, false);
		if (reason == 0 && frame.kind == QD_FRAME_SPILL)
			reason = take_spill(survey, offset + QD_FRAME_HEADER_BYTES,
			                    offset + frame.length, error);
		else if (reason == 0)
			reason = take_frame(survey, offset, frame, &trouble, error);
		offset += frame.length;
	}
	if (trouble.loss.offset != 0)
		note_loss(survey, trouble.loss, next_seq_of(survey));
	return reason;
}

static int take_unadopted(struct qd_survey *survey, struct qd_error *error)
{
	size_t losses = QD_ITEM_COUNT(&survey->losses, struct qd_loss);
	uint64_t before =
		losses > 0 ? QD_ITEMS(&survey->losses, struct qd_loss)[losses - 1].end : 0;
	int64_t now_ns = qd_os_wall_ns();
	size_t count;
	struct seen_frame *frames = frames_of(survey, &count);
	int reason = 0;

	for (size_t i = 0; reason == 0 && i < count; i++) {
		struct qd_loss loss = { frames[i].offset, frames[i].offset + frames[i].length };
		bool is_held = frames[i].adoption == HELD;

		if (!is_held && (frames[i].adoption == ADOPTED || loss.offset >= before))
			continue;
		reason = add_frame(survey, &frames[i], now_ns,
		                   is_held ? QD_DOUBT_PREPARED_PUT : QD_DOUBT_UNCOMMITTED, error);
		if (survey->frame.count == 0)
			qd_buffer_add(&survey->losses, &loss, sizeof(loss));
	}
	return reason;
}

int qd_survey_take(struct qd_survey *survey, struct qd_error *error)
{
	struct qd_store_queue *queue = &survey->queue;
	int reason =
		qd_index_create(queue->store, &queue->log, QD_INDEX_SUFFIX, &queue->index, error);

	if (reason == 0)
		reason = take_frames(survey, error);
	if (reason == 0)
		reason = take_unadopted(survey, error);
	if (reason == 0 && (survey->frames.failed || survey->losses.failed))
		reason = qd_fail_memory(error);
	return reason;
}

enum qd_doubt qd_survey_doubt(const struct qd_survey *survey, const struct qd_run *run)
{
	if (run->position != QD_DOUBT_NONE)
		return (enum qd_doubt)run->position;
	if (run->owner & QD_OWNER_PREPARED)
		return QD_DOUBT_PREPARED_GET;
	if (run->owner != 0 || run->first < survey->consumed_below)
		return QD_DOUBT_CONSUMED;
	return QD_DOUBT_NONE;
}

void qd_survey_free(struct qd_survey *survey)
{
	qd_index_close(&survey->queue.index);
	qd_os_close(survey->queue.log.file);
	qd_log_reader_free(&survey->reader);
	qd_buffer_free(&survey->frames);
	qd_buffer_free(&survey->losses);
	qd_buffer_free(&survey->frame.bytes);
}
