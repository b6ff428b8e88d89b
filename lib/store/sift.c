/*
 * sift.c - write a surveyed log's messages into new logs: the sure, and those in doubt.
 *
 * SF1 A message in doubt never stays on its queue.  A named one is state, not work: it stays, in
 *     its newest version, and is reported.
 * SF2 The queue for those in doubt is a new one, with an id that follows from the damaged log's.
 *     So a repeated repair writes the same one again, and a later repair another.
 */
#include "store/sift.h"

#include "store/checksum.h"
#include "store/copy.h"
#include "store/runs.h"

#include <stdio.h>

#define DOUBT_STEM_MAX 31 /* what is left of a name beside ".DOUBT" and any number */

enum place {
	PLACE_QUEUE,
	PLACE_APART,
	PLACE_NONE,
};

static const char *const doubts[QD_DOUBT_COUNT] = {
	[QD_DOUBT_UNCOMMITTED] = "may never have been committed, or may have been consumed",
	[QD_DOUBT_CONSUMED] = "may have been consumed",
	[QD_DOUBT_PREPARED_PUT] = "put by a prepared unit of work, whose outcome is unknown",
	[QD_DOUBT_PREPARED_GET] = "taken by a prepared unit of work, whose outcome is unknown",
	[QD_DOUBT_CORRECTED] = "read by correcting one byte, which could be the wrong one",
};

/* Neighbours that share a fate make one line of the report. */
struct stretch {
	enum place place;
	enum qd_doubt doubt;
	uint64_t frame; /* of the first */
	uint64_t first;
	uint64_t last;
	uint64_t count;
};

struct output {
	struct qd_store_queue queue; /* as it would be before a rotation into the new log */
	struct qd_copy copy;
	bool is_open;
};

struct sieve {
	struct qd_sifting *sifting;
	struct qd_survey *survey;
	struct output outputs[PLACE_NONE];
	struct qd_salvaged_frame rival;
	struct stretch stretch;
};

static int open_output(struct sieve *sieve, enum place place, const struct qd_log *log,
                       struct qd_error *error)
{
	struct output *output = &sieve->outputs[place];

	output->queue = sieve->survey->queue;
	output->queue.log = *log;
	output->queue.log.generation--;
	output->is_open = true;
	return qd_copy_begin(&output->queue, &output->copy, error);
}

static int complete_output(struct output *output, uint64_t next_seq, struct qd_error *error)
{
	struct qd_copy *copy = &output->copy;
	struct qd_log_header header = { .first_seq = next_seq, .created_ns = qd_os_wall_ns() };
	int reason = qd_copy_flush(copy, next_seq, error);

	if (reason != 0)
		return reason;
	header.last_put_ms = qd_totals_of(&output->queue.index)->last_put_ms;
	header.last_get_ms = qd_totals_of(&output->queue.index)->last_get_ms;
	header.proven = qd_totals_of(&copy->index)->log_end;
	return qd_log_complete(output->queue.store, &copy->log, &header, copy->may_spend, error);
}

/* SF2 */
static int open_apart(struct sieve *sieve, struct qd_error *error)
{
	struct qd_store_queue *from = &sieve->survey->queue;
	const uint64_t origin[] = { from->log.id, from->log.generation };
	struct qd_log log = { .id = qd_wide_hash((struct qd_bytes){ origin, sizeof(origin) }),
		              .generation = 1 };

	for (unsigned number = 1;; number++) {
		struct qd_log_header header;
		struct qd_log other;
		int reason;

		snprintf(log.queue, sizeof(log.queue), "%.*s.DOUBT%.0u", DOUBT_STEM_MAX,
		         from->log.queue, number > 1 ? number : 0);
		reason = qd_log_open(from->store, log.queue, &other, &header, error);
		qd_os_close(other.file);
		if (reason == QD_RC_UNKNOWN_OBJECT_NAME || (reason == 0 && other.id == log.id))
			return open_output(sieve, PLACE_APART, &log, error);
		if (reason != 0 && reason != QD_RC_OBJECT_DAMAGED)
			return reason;
	}
}

static void end_stretch(struct sieve *sieve)
{
	const struct stretch *stretch = &sieve->stretch;
	struct qd_repair *repair = sieve->sifting->repair;
	const char *name = sieve->survey->queue.log.queue;
	char which[sizeof(struct qd_error)];

	if (stretch->count == 0)
		return;
	if (stretch->count == 1)
		snprintf(which, sizeof(which), "1 message (seq %" PRIu64 ")", stretch->first);
	else
		snprintf(which, sizeof(which),
		         "%" PRIu64 " messages (seq %" PRIu64 " to %" PRIu64 ")", stretch->count,
		         stretch->first, stretch->last);
	if (stretch->place == PLACE_NONE)
		qd_repair_say(repair, QD_REPAIR_LOSS, "%s: %s, from offset %" PRIu64, name, which,
		              stretch->frame);
	else if (stretch->place == PLACE_APART)
		qd_repair_say(repair, QD_REPAIR_DOUBT, "%s: %s, now on %s: %s", name, which,
		              sieve->outputs[PLACE_APART].copy.log.queue, doubts[stretch->doubt]);
	else if (stretch->doubt != QD_DOUBT_NONE)
		qd_repair_say(repair, QD_REPAIR_DOUBT,
		              "%s: %s, kept as definitions or records: may be out of date", name,
		              which);
}

static void note_fate(struct sieve *sieve, const struct qd_run *run, enum place place,
                      enum qd_doubt doubt)
{
	struct stretch *stretch = &sieve->stretch;

	if (stretch->count == 0 || stretch->place != place || stretch->doubt != doubt ||
	    (place == PLACE_NONE && stretch->last + 1 != run->first)) {
		end_stretch(sieve);
		*stretch = (struct stretch){ place, doubt, run->frame, .first = run->first };
	}
	stretch->last = run->last;
	stretch->count += qd_run_count(run);
}

/* The commit that replaced a named message may be lost, while its successor is not. */
static int find_successor(struct sieve *sieve, const struct qd_run *run, bool *has_successor,
                          struct qd_error *error)
{
	struct qd_survey *survey = sieve->survey;
	struct qd_bytes name =
		qd_decoder_read(&survey->frame.decoder, run->place)->fields[QD_FIELD_NAME];
	uint64_t major =
		qd_major_of_hash(QD_TABLE_KEYS + QD_FIELD_NAME, run->hashes[QD_FIELD_NAME], 0);
	struct qd_run other;
	int reason = 0;

	for (uint64_t seq = 0; reason == 0 && !*has_successor &&
	                       qd_runs_next_under(&survey->queue.index, major, seq, &other);
	     seq = other.last + 1) {
		if (other.frame < run->frame ||
		    (other.frame == run->frame && other.place <= run->place) ||
		    qd_survey_doubt(survey, &other) == QD_DOUBT_PREPARED_PUT)
			continue;
		reason = qd_salvaged_frame_read(&sieve->rival, &survey->queue.log, other.frame,
		                                other.frame_bytes, error);
		*has_successor =
			reason == 0 && other.place < sieve->rival.count &&
			qd_bytes_equal(name, qd_decoder_read(&sieve->rival.decoder, other.place)
		                                     ->fields[QD_FIELD_NAME]);
	}
	return reason;
}

static int copy_to(struct sieve *sieve, enum place place, const struct qd_run *run,
                   struct qd_error *error)
{
	struct output *output = &sieve->outputs[place];
	struct qd_decoder *decoder = &sieve->survey->frame.decoder;
	int reason = output->is_open ? 0 : open_apart(sieve, error);

	if (reason != 0)
		return reason;
	if (place == PLACE_QUEUE)
		sieve->sifting->saved += qd_run_count(run);
	return qd_copy_run(&output->copy, run, decoder, error);
}

static int sift_run(struct sieve *sieve, const struct qd_run *run, struct qd_error *error)
{
	struct qd_survey *survey = sieve->survey;
	enum qd_doubt doubt = qd_survey_doubt(survey, run);
	bool is_named = run->hashes[QD_FIELD_NAME] != 0;
	bool has_successor = false;
	enum place place = PLACE_APART;
	int reason = qd_salvaged_frame_read(&survey->frame, &survey->queue.log, run->frame,
	                                    run->frame_bytes, error);

	if (reason != 0)
		return reason;
	if (run->place + qd_run_count(run) > survey->frame.count) {
		note_fate(sieve, run, PLACE_NONE, QD_DOUBT_NONE);
		return 0;
	}
	if (doubt == QD_DOUBT_NONE)
		doubt = sieve->sifting->least_doubt;
	if (doubt == QD_DOUBT_NONE && survey->frame.health == QD_FRAME_CORRECTED)
		doubt = QD_DOUBT_CORRECTED;
	if (sieve->sifting->successor &&
	    (doubt == QD_DOUBT_NONE || (is_named && doubt != QD_DOUBT_PREPARED_PUT)))
		place = PLACE_QUEUE;
	if (is_named && place == PLACE_QUEUE)
		reason = find_successor(sieve, run, &has_successor, error);
	if (reason != 0 || has_successor)
		return reason;
	reason = copy_to(sieve, place, run, error);
	note_fate(sieve, run, place, doubt);
	return reason;
}

static int sift_runs(struct sieve *sieve, struct qd_error *error)
{
	struct qd_index *index = &sieve->survey->queue.index;
	struct qd_run run;
	int reason = 0;

	if (qd_index_is(index, QD_INDEX_DROPPED))
		return 0;
	for (uint64_t seq = 0; reason == 0 && qd_runs_next(index, seq, &run); seq = run.last + 1)
		if (run.flags & QD_RUN_PERSISTENT)
			reason = sift_run(sieve, &run, error);
	end_stretch(sieve);
	return reason != 0 ? reason : qd_index_result(index, error);
}

static int install_apart(struct output *apart, uint64_t next_seq, struct qd_error *error)
{
	const char *name = apart->copy.log.queue;
	int reason = complete_output(apart, next_seq, error);

	if (reason == 0 &&
	    qd_os_rename(apart->queue.store->queues, qd_file_name_of(name, QD_NEXT_SUFFIX).text,
	                 qd_file_name_of(name, QD_LOG_SUFFIX).text) < 0)
		reason = qd_fail_system(error, "cannot install the log of %s", name);
	return reason;
}

int qd_sift(struct qd_sifting *sifting, struct qd_error *error)
{
	struct sieve sieve = { .sifting = sifting, .survey = sifting->survey };
	uint64_t next_seq =
		QD_MAX(sifting->next_seq, qd_totals_of(&sieve.survey->queue.index)->next_seq);
	int reason = 0;

	if (sifting->successor)
		reason = open_output(&sieve, PLACE_QUEUE, sifting->successor, error);
	if (reason == 0)
		reason = sift_runs(&sieve, error);
	if (reason == 0 && sifting->successor)
		reason = complete_output(&sieve.outputs[PLACE_QUEUE], next_seq, error);
	if (reason == 0 && sieve.outputs[PLACE_APART].is_open)
		reason = install_apart(&sieve.outputs[PLACE_APART], next_seq, error);
	for (size_t place = 0; place < PLACE_NONE; place++)
		if (sieve.outputs[place].is_open)
			qd_copy_end(&sieve.outputs[place].copy,
			            reason == 0 && place == PLACE_QUEUE);
	qd_buffer_free(&sieve.rival.bytes);
	return reason;
}
