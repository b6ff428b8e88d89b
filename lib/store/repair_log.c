/*
 * repair_log.c - replace a damaged log with one that holds what is sure.
 *
 * RL1 The new logs are whole and synced before the note is filed.  Until then a repair starts
 *     afresh, and from then on it only finishes.
 * RL2 Nothing is written to the damaged log but the journal's frames, where redo would put them.
 * Left to others: what the log says (survey.c), where its messages go (sift.c).
 */
#include "store/generation.h"
#include "store/sift.h"

#include <fcntl.h>
#include <stdio.h>

/* A log or an orphan file, and how much of it is known. */
struct source {
	struct qd_survey survey;
	struct qd_log_header header;
	bool has_header;
	bool has_salt; /* its frames can be recognised */
	bool exists;
};

struct salvage {
	struct qd_repair *repair;
	const char *name;
	struct source log;
	struct source orphan;
	bool is_orphan_foreign; /* it belongs to another log of the same name */
};

static int open_source(struct salvage *salvage, const char *suffix, struct source *source,
                       struct qd_error *error)
{
	struct qd_store *store = salvage->repair->store;
	struct qd_survey *survey = &source->survey;
	struct qd_log *log = &survey->queue.log;
	uint8_t bytes[QD_LOG_HEADER_BYTES];
	struct qd_os_file_status status;
	int reason;

	survey->queue.store = store;
	snprintf(log->queue, sizeof(log->queue), "%s", salvage->name);
	log->file = qd_os_open(store->queues, qd_file_name_of(log->queue, suffix).text, O_RDWR);
	source->exists = log->file >= 0;
	if (log->file < 0 && errno == ENOENT)
		return 0;
	if (log->file < 0 || qd_os_status(log->file, &status) < 0)
		return qd_fail_system(error, "cannot open the log of %s", log->queue);
	survey->file_bytes = status.bytes;
	reason = qd_log_read(log, bytes, sizeof(bytes), 0, error);
	if (reason != 0)
		return reason;
	survey->proven = qd_log_parse_proof(bytes);
	reason = qd_log_parse_header(bytes, log, &source->header, error);
	source->has_header = reason == 0;
	source->has_salt = reason == 0;
	if (reason == QD_RC_OBJECT_DAMAGED)
		reason = qd_log_learn_salt(log, status.bytes, &source->has_salt, error);
	return reason;
}

/* An index of the present state knows how far the journal vouched for the log. */
static int consult_index(struct source *source, struct qd_error *error)
{
	struct qd_survey *survey = &source->survey;
	const struct qd_log *log = &survey->queue.log;
	struct qd_index index;
	int reason = qd_index_open(survey->queue.store, log->queue, QD_INDEX_SUFFIX, &index, error);

	if (qd_index_is(&index, QD_INDEX_READY) &&
	    qd_index_describes(&index, log->id, log->generation)) {
		qd_index_refresh(&index);
		if (index.fault == 0)
			survey->proven = QD_MAX(survey->proven, qd_totals_of(&index)->log_end);
	}
	qd_index_close(&index);
	return reason;
}

/* RL2 */
static int merge_orphan(struct salvage *salvage, struct qd_error *error)
{
	struct qd_survey *survey = &salvage->log.survey;
	const struct qd_survey *orphan = &salvage->orphan.survey;
	struct qd_log view = survey->queue.log;
	struct qd_log_reader reader = { .log = &view, .end = orphan->file_bytes };
	uint64_t offset = QD_LOG_HEADER_BYTES;
	bool has_merged = false;
	int reason = 0;

	view.file = orphan->queue.log.file;
	while (reason == 0 && offset < reader.end) {
		struct qd_frame frame = { 0 };
		const uint8_t *bytes = NULL;

		reason = qd_log_reader_seek(&reader, &offset, &frame, error);
		if (frame.kind == QD_FRAME_SPILL)
			frame.length = QD_FRAME_HEADER_BYTES;
		if (reason != 0 || frame.length == 0)
			break;
		reason = qd_log_reader_view(&reader, offset, frame.length, &bytes, error);
		if (reason == 0)
			reason = qd_log_write(survey->queue.store, &survey->queue.log,
			                      (struct qd_bytes){ bytes, frame.length }, offset,
			                      true, error);
		offset += frame.length;
		survey->file_bytes = QD_MAX(survey->file_bytes, offset);
		has_merged = true;
	}
	qd_log_reader_free(&reader);
	if (has_merged)
		survey->proven = QD_MAX(survey->proven, orphan->proven);
	salvage->is_orphan_foreign = !has_merged && salvage->orphan.has_salt;
	return reason;
}

static int measure(struct salvage *salvage, struct source *source, struct qd_error *error)
{
	struct qd_survey *survey = &source->survey;

	/* Without a proof all of it is tail, and may span epochs. */
	survey->reads_tail =
		source->has_salt && (salvage->repair->reads_tails || survey->proven == 0);
	survey->epoch = survey->proven == 0 ? 0 : salvage->repair->epoch;
	return qd_survey_measure(survey, error);
}

static int examine(struct salvage *salvage, struct qd_error *error)
{
	struct source *log = &salvage->log;
	struct qd_log *file = &log->survey.queue.log;
	struct qd_store *store = salvage->repair->store;
	int reason = open_source(salvage, QD_LOG_SUFFIX, log, error);

	if (reason == 0)
		reason = open_source(salvage, QD_ORPHAN_SUFFIX, &salvage->orphan, error);
	if (reason == 0 && !log->exists) {
		file->file = qd_create_file(store, store->queues,
		                            qd_file_name_of(file->queue, QD_LOG_SUFFIX).text, true);
		if (file->file < 0)
			return qd_fail_system(error, "cannot create a log for %s", file->queue);
	}
	if (reason == 0 && !log->has_salt && salvage->orphan.has_salt) {
		file->id = salvage->orphan.survey.queue.log.id;
		file->generation = salvage->orphan.survey.queue.log.generation;
		log->has_salt = true;
	}
	if (reason == 0 && log->has_header)
		reason = consult_index(log, error);
	if (reason == 0 && log->has_salt && salvage->orphan.exists)
		reason = merge_orphan(salvage, error);
	return reason != 0 ? reason : measure(salvage, log, error);
}

/* The newest log in the history, if it can be read, gives the id and the least next seq. */
static void recall_sealed(int directory, const struct qd_history_file *file,
                          struct qd_log *successor, uint64_t *next_seq)
{
	struct qd_log any = *successor;
	struct qd_generation kept;
	struct qd_error ignored;

	any.id = 0;
	if (qd_generation_open(directory, file, &any, &kept, &ignored) == 0) {
		successor->id = kept.log.id;
		*next_seq = kept.header.seal.next_seq;
	}
	qd_generation_close(&kept);
}

/* It must come after all of the history, which would otherwise be taken for leftovers. */
static int choose_successor(struct salvage *salvage, struct qd_log *successor, uint64_t *next_seq,
                            struct qd_error *error)
{
	const struct source *log = &salvage->log;
	struct qd_buffer list = { 0 };
	int directory = -1;
	int reason = qd_history_open(salvage->repair->store, salvage->name, &directory, error);
	size_t count;

	*successor = log->survey.queue.log;
	*next_seq = log->header.first_seq;
	if (!log->has_header)
		successor->generation = 1;
	if (reason == 0 && !log->has_header &&
	    qd_os_random(&successor->id, sizeof(successor->id)) < 0)
		reason = qd_fail_system(error, "cannot create a log for %s", salvage->name);
	if (reason == 0)
		reason = qd_history_list(directory, salvage->name, &list, error);
	count = QD_ITEM_COUNT(&list, struct qd_history_file);
	if (reason == 0 && count > 0) {
		const struct qd_history_file *last =
			&QD_ITEMS(&list, struct qd_history_file)[count - 1];

		successor->generation = QD_MAX(successor->generation, last->generation + 1);
		if (!log->has_header)
			recall_sealed(directory, last, successor, next_seq);
	}
	successor->generation++;
	qd_buffer_free(&list);
	qd_os_close(directory);
	return reason;
}

static void say_losses(struct salvage *salvage, const struct source *source, const char *file)
{
	const struct qd_buffer *list = &source->survey.losses;
	const struct qd_loss *losses = QD_ITEMS(list, struct qd_loss);

	if (qd_index_is(&source->survey.queue.index, QD_INDEX_DROPPED))
		return;
	for (size_t i = 0; i < QD_ITEM_COUNT(list, struct qd_loss); i++)
		qd_repair_say(salvage->repair, QD_REPAIR_LOSS,
		              "%s: the puts and gets that bytes %" PRIu64 " to %" PRIu64
		              " of its %s recorded",
		              salvage->name, losses[i].offset, losses[i].end - 1, file);
	if (!source->has_salt || source->survey.file_bytes < QD_LOG_HEADER_BYTES)
		qd_repair_say(salvage->repair, QD_REPAIR_LOSS, "%s: all that its %s held",
		              salvage->name, file);
	else if (source->survey.proven == 0)
		qd_repair_say(salvage->repair, QD_REPAIR_DOUBT,
		              "%s: its %s may once have gone on past offset %" PRIu64,
		              salvage->name, file, source->survey.end);
}

/* Nothing says which of the two is the newer, so either may have consumed the other's messages. */
static int sift_foreign_orphan(struct salvage *salvage, enum qd_doubt *least_doubt,
                               struct qd_error *error)
{
	struct qd_sifting sifting = { salvage->repair, &salvage->orphan.survey,
		                      .least_doubt = QD_DOUBT_CONSUMED };
	int reason = measure(salvage, &salvage->orphan, error);

	if (reason == 0)
		reason = qd_survey_take(sifting.survey, error);
	if (reason != 0 || qd_index_is(&sifting.survey->queue.index, QD_INDEX_DROPPED))
		return reason;
	*least_doubt = QD_DOUBT_CONSUMED;
	say_losses(salvage, &salvage->orphan, "other log");
	return qd_sift(&sifting, error);
}

static int write_successor(struct salvage *salvage, const char *damage, struct qd_error *error)
{
	struct qd_log successor;
	struct qd_sifting sifting = { salvage->repair, &salvage->log.survey,
		                      .successor = &successor };
	int reason = choose_successor(salvage, &successor, &sifting.next_seq, error);
	struct qd_totals *totals;

	/* Its units of work are taken apart, and their ids must never be used again. */
	if (strcmp(salvage->name, QD_PREPARED_QUEUE) == 0) {
		sifting.least_doubt = QD_DOUBT_PREPARED_PUT;
		sifting.next_seq = QD_MAX(sifting.next_seq, (uint64_t)qd_wall_ms());
	}
	if (damage)
		qd_repair_say(salvage->repair, QD_REPAIR_DONE, "%s", damage);
	if (reason == 0 && salvage->is_orphan_foreign)
		reason = sift_foreign_orphan(salvage, &sifting.least_doubt, error);
	if (reason == 0)
		reason = qd_survey_take(sifting.survey, error);
	if (reason != 0)
		return reason;
	totals = qd_totals_of(&sifting.survey->queue.index);
	totals->last_put_ms = QD_MAX(totals->last_put_ms, salvage->log.header.last_put_ms);
	totals->last_get_ms = QD_MAX(totals->last_get_ms, salvage->log.header.last_get_ms);
	say_losses(salvage, &salvage->log, "log");
	reason = qd_sift(&sifting, error);
	qd_repair_say(salvage->repair, QD_REPAIR_DONE,
	              "%s has a new log, with %" PRIu64 " message%s", salvage->name, sifting.saved,
	              qd_plural(sifting.saved));
	return reason;
}

int qd_log_finish_salvage(struct qd_repair *repair, const char *queue, bool *is_done,
                          struct qd_error *error)
{
	struct qd_file_name log = qd_file_name_of(queue, QD_LOG_SUFFIX);
	int queues = repair->store->queues;
	int reason = qd_repair_has_note(repair, log.text, is_done, error);

	if (reason != 0 || !*is_done)
		return reason;
	if (qd_remove_file(queues, qd_file_name_of(queue, QD_ORPHAN_SUFFIX).text) < 0 ||
	    (qd_os_rename(queues, qd_file_name_of(queue, QD_NEXT_SUFFIX).text, log.text) < 0 &&
	     errno != ENOENT))
		return qd_fail_system(error, "cannot install the new log of %s", queue);
	return qd_repair_sync_names(queues, error);
}

static int replace(struct salvage *salvage, const char *damage, struct qd_error *error)
{
	struct qd_repair *repair = salvage->repair;
	struct qd_file_name log = qd_file_name_of(salvage->name, QD_LOG_SUFFIX);
	int queues = repair->store->queues;
	bool is_done = false;
	int reason = write_successor(salvage, damage, error);

	if (reason == 0 && salvage->log.exists)
		reason = qd_repair_keep(repair, queues, log.text, error);
	if (reason == 0 && salvage->orphan.exists)
		reason = qd_repair_keep(repair, queues,
		                        qd_file_name_of(salvage->name, QD_ORPHAN_SUFFIX).text,
		                        error);
	if (reason == 0)
		reason = qd_repair_sync_names(queues, error);
	if (reason == 0)
		reason = qd_repair_file_note(repair, log.text, error);
	return reason != 0 ? reason : qd_log_finish_salvage(repair, salvage->name, &is_done, error);
}

int qd_log_salvage(struct qd_repair *repair, const char *queue, const char *damage,
                   struct qd_error *error)
{
	struct salvage salvage = {
		.repair = repair,
		.name = queue,
		.log.survey.queue.log.file = -1,
		.orphan.survey.queue.log.file = -1,
	};
	const struct qd_survey *survey = &salvage.log.survey;
	int reason = examine(&salvage, error);

	if (reason == 0 && (damage || survey->last_commit != 0 || !salvage.log.has_header ||
	                    salvage.orphan.exists))
		reason = replace(&salvage, damage, error);
	else if (reason == 0 && survey->proven > salvage.log.header.proven)
		reason = qd_log_prove(repair->store, &survey->queue.log, survey->proven, error);
	qd_survey_free(&salvage.log.survey);
	qd_survey_free(&salvage.orphan.survey);
	return reason;
}
