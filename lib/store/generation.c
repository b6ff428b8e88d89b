/*
 * generation.c - open a log for replay, and find a place in it.
 *
 * G1  A generation has a descriptor of its own, so neither rotation nor pruning takes it away.
 * G2  Seeking goes by high_time_ns, which never falls, so a clock that was set back hides nothing.
 */
#include "store/generation.h"

#include "store/archive.h"
#include "store/queue.h"
#include "store/runs.h"
#include "store/sync.h"

#include <fcntl.h>

/* ---- Opening ---- */

static void prepare(struct qd_generation *generation, const struct qd_log *live)
{
	*generation = (struct qd_generation){
		.is_open = true,
		.log = *live,
		.commits.log = &generation->log,
		.offset = QD_LOG_HEADER_BYTES,
	};
	generation->log.file = -1;
}

static int parse_header(struct qd_generation *generation, const uint8_t *bytes,
                        struct qd_error *error)
{
	struct qd_log found = generation->log;
	int reason = qd_log_parse_header(bytes, &found, &generation->header, error);

	if (reason == 0 && generation->log.id == 0)
		generation->log.id = found.id;
	if (reason == 0 &&
	    (found.id != generation->log.id || found.generation != generation->log.generation))
		reason = qd_log_damaged(&generation->log, 0, error);
	return reason;
}

static int read_header(struct qd_generation *generation, struct qd_error *error)
{
	uint8_t bytes[QD_LOG_HEADER_BYTES];
	int reason = qd_log_read(&generation->log, bytes, sizeof(bytes), 0, error);

	return reason != 0 ? reason : parse_header(generation, bytes, error);
}

static int open_archive(struct qd_generation *generation, struct qd_error *error)
{
	struct qd_log *log = &generation->log;
	int reason = qd_archive_open(log->file, log->kept_as, &log->archive, error);

	if (reason != 0)
		return reason;
	if (!qd_landmarks_parse(qd_archive_notes(log->archive), &generation->landmarks))
		return qd_log_damaged(log, 0, error);
	return parse_header(generation, generation->landmarks.header, error);
}

int qd_generation_open(int directory, const struct qd_history_file *file, const struct qd_log *live,
                       struct qd_generation *generation, struct qd_error *error)
{
	struct qd_log *log = &generation->log;
	bool is_gzipped = false;
	const char *name;
	int reason;

	prepare(generation, live);
	log->generation = file->generation;
	log->kept_as = generation->path;
	name = qd_history_path(live->queue, file, "", generation->path);
	log->file = qd_os_open(directory, name, O_RDONLY);
	/* The plain file goes only once the gzipped one is whole. */
	if (log->file < 0 && errno == ENOENT) {
		name = qd_history_path(live->queue, file, QD_GZIP_SUFFIX, generation->path);
		log->file = qd_os_open(directory, name, O_RDONLY);
		is_gzipped = true;
	}
	if (log->file < 0 && errno == ENOENT)
		return qd_fail(error, QD_RC_HISTORY_GONE,
		               "HISTORY has dropped part of %s while it was being read",
		               live->queue);
	if (log->file < 0)
		return qd_fail_system(error, "cannot open %s", log->kept_as);
	reason = is_gzipped ? open_archive(generation, error) : read_header(generation, error);
	if (reason == 0 && (!generation->header.is_sealed || generation->header.proven == 0))
		reason = qd_log_damaged(log, 0, error);
	generation->commits.end = generation->header.proven;
	return reason;
}

/* Even what is not persistent is awaited, or a crash could give its seqs to other messages. */
static int see_totals(struct qd_store_queue *queue, struct qd_totals *totals,
                      struct qd_error *error)
{
	int reason = qd_queue_enter(queue, error);
	uint64_t position;

	if (reason != 0)
		return reason;
	qd_runs_pass_time(&queue->index, qd_wall_ms());
	qd_queue_sight(queue, QD_AWAIT_MESSAGE);
	*totals = *qd_totals_of(&queue->index);
	position = qd_journal_tail(queue->store);
	reason = qd_queue_leave(queue, error);
	return reason != 0 ? reason : qd_sync_await(queue->store, position, error);
}

/* What was read ahead may be of a spill that was still being written. */
static void set_end(struct qd_generation *generation, uint64_t end)
{
	generation->commits.end = end;
	generation->commits.window.length = 0;
}

static void take_totals(struct qd_generation *generation, const struct qd_totals *totals)
{
	generation->header.seal = qd_seal_of(totals);
	set_end(generation, totals->log_end);
}

int qd_generation_open_live(struct qd_store_queue *queue, struct qd_generation *generation,
                            struct qd_error *error)
{
	struct qd_totals totals;
	int reason = see_totals(queue, &totals, error);

	prepare(generation, &queue->log);
	if (reason != 0)
		return reason;
	generation->log.file = qd_os_duplicate(queue->log.file); /* G1 */
	if (generation->log.file < 0)
		return qd_fail_system(error, "cannot open the log of %s", queue->log.queue);
	reason = read_header(generation, error);
	take_totals(generation, &totals);
	return reason;
}

int qd_generation_extend(struct qd_store_queue *queue, struct qd_generation *generation,
                         bool *is_live, struct qd_error *error)
{
	struct qd_seal seen = generation->header.seal;
	struct qd_totals totals;
	int reason = see_totals(queue, &totals, error);

	*is_live = queue->log.generation == generation->log.generation;
	if (reason != 0)
		return reason;
	if (*is_live) {
		take_totals(generation, &totals);
		return 0;
	}
	/* A rotation proves all of the old log, but seals it only if it is to be kept. */
	reason = read_header(generation, error);
	generation->header.seal = seen;
	if (reason == 0 && generation->header.proven < generation->commits.end)
		reason = qd_log_damaged(&generation->log, 0, error);
	set_end(generation, generation->header.proven);
	return reason;
}

void qd_generation_close(struct qd_generation *generation)
{
	if (generation->is_open) {
		qd_log_reader_free(&generation->commits);
		qd_archive_close(generation->log.archive);
		qd_os_close(generation->log.file);
	}
	generation->is_open = false;
}

/* ---- Finding commits ---- */

int qd_generation_next(struct qd_generation *generation, struct qd_commit_frame *commit,
                       struct qd_error *error)
{
	generation->offset = qd_landmarks_leap(&generation->landmarks, generation->offset);
	return qd_commit_frame_next(&generation->commits, &generation->offset, commit, error);
}

struct search {
	struct qd_generation *generation;
	uint64_t seq;
	int64_t time_ns;
	struct qd_commit_frame wanted; /* the earliest known that cannot be skipped */
	uint64_t skippable;            /* the offset of the latest known that can */
};

/* Learns which side of the place the commit at offset is on, unless it is known already. */
static int probe(struct search *search, uint64_t offset, bool *is_wanted, struct qd_error *error)
{
	struct qd_commit_frame commit;
	uint64_t end = offset;
	int reason;

	*is_wanted = false;
	if (offset <= search->skippable || offset >= search->wanted.offset)
		return 0;
	reason = qd_commit_frame_next(&search->generation->commits, &end, &commit, error);
	if (reason != 0)
		return reason;
	*is_wanted = !(commit.flags & QD_COMMIT_COPY) &&
	             commit.first_seq + commit.count > search->seq &&
	             commit.high_time_ns >= search->time_ns; /* G2 */
	if (*is_wanted)
		search->wanted = commit;
	else
		search->skippable = offset;
	if (!*is_wanted)
		search->generation->offset = QD_MAX(search->generation->offset, end);
	return 0;
}

int qd_generation_seek(struct qd_generation *generation, uint64_t seq, int64_t time_ns,
                       struct qd_error *error)
{
	struct search search = { generation, seq, time_ns, .wanted.offset = UINT64_MAX };
	bool is_wanted;
	int reason;

	if (generation->log.archive) {
		generation->offset =
			QD_MAX(generation->offset,
		               qd_landmarks_seek(&generation->landmarks, seq, time_ns));
		return 0;
	}
	reason = probe(&search, generation->header.seal.last_commit, &is_wanted, error);
	while (reason == 0 && is_wanted) {
		reason = probe(&search, search.wanted.far, &is_wanted, error);
		if (reason == 0 && !is_wanted)
			reason = probe(&search, search.wanted.near, &is_wanted, error);
	}
	/* Reading forwards meets the damage in its turn, after all that lies before it. */
	return reason == QD_RC_OBJECT_DAMAGED ? 0 : reason;
}
