/*
 * compress.c - replace the cold logs of a history with gzipped ones.
 *
 * Z2  The gzipped file gets its name only when it is whole and synced, and the plain one goes only
 *     once that name is durable.  While there are both, the plain one counts.
 */
#include "store/compress.h"

#include "store/archive.h"
#include "store/files.h"
#include "store/generation.h"

#define DRAFT_SUFFIX QD_GZIP_SUFFIX QD_NEXT_SUFFIX

/* A log may end with room for a spill that was never written. */
static int write_archive(struct qd_generation *plain, int to, struct qd_error *error)
{
	const struct qd_log *log = &plain->log;
	struct qd_os_file_status status;
	struct qd_buffer notes = { 0 };
	int reason;

	if (qd_os_status(log->file, &status) < 0)
		return qd_fail_system(error, "cannot examine %s", log->kept_as);
	reason = qd_landmarks_survey(log, plain->header.proven, &notes, error);
	if (reason == 0)
		reason = qd_archive_write(log->file, QD_MIN(status.bytes, plain->header.proven),
		                          qd_buffer_bytes(&notes), to, log->kept_as, error);
	if (reason == 0 && qd_os_sync(to) < 0)
		reason = qd_fail_system(error, "cannot compress %s", log->kept_as);
	qd_buffer_free(&notes);
	return reason;
}

static int replace(struct qd_store *store, int directory, const struct qd_history_file *file,
                   struct qd_generation *plain, struct qd_error *error)
{
	char paths[2][QD_HISTORY_PATH_BYTES];
	const char *draft = qd_history_path(plain->log.queue, file, DRAFT_SUFFIX, paths[0]);
	const char *gzipped = qd_history_path(plain->log.queue, file, QD_GZIP_SUFFIX, paths[1]);
	int to = qd_create_file(store, directory, draft, false);
	int reason = to < 0 ? qd_fail_system(error, "cannot compress %s", plain->log.kept_as)
	                    : write_archive(plain, to, error);

	qd_os_close(to);
	if (reason == 0 && /* Z2 */
	    (qd_os_rename(directory, draft, gzipped) < 0 || qd_os_sync_directory(directory) < 0 ||
	     qd_remove_file(directory, file->name) < 0))
		reason = qd_fail_system(error, "cannot replace %s", plain->log.kept_as);
	if (reason != 0)
		(void)qd_remove_file(directory, draft);
	return reason;
}

static int compress_one(struct qd_store *store, int directory, const struct qd_history_file *file,
                        const struct qd_log *live, struct qd_error *error)
{
	struct qd_generation plain;
	int reason = qd_generation_open(directory, file, live, &plain, error);

	if (reason == 0)
		reason = replace(store, directory, file, &plain, error);
	qd_generation_close(&plain);
	return reason == QD_RC_STORAGE_MEDIUM_FULL || reason == QD_RC_UNAVAILABLE ? 0 : reason;
}

int qd_history_compress(struct qd_store *store, const struct qd_log *live, uint64_t end,
                        struct qd_error *error)
{
	struct qd_buffer list = { 0 };
	struct qd_error later;
	int directory = -1;
	int reason = qd_history_open(store, live->queue, &directory, error);

	if (reason == 0)
		reason = qd_history_list(directory, live->queue, &list, error);
	/* One that is damaged does not keep the others from being compressed. */
	for (size_t i = 0; i < QD_ITEM_COUNT(&list, struct qd_history_file); i++) {
		const struct qd_history_file *file = QD_ITEMS(&list, struct qd_history_file) + i;
		bool is_plain = strcmp(strchr(file->name, '.'), QD_LOG_SUFFIX) == 0;
		int outcome = 0;

		if (is_plain && file->generation < end)
			outcome = compress_one(store, directory, file, live,
			                       reason == 0 ? error : &later);
		if (reason == 0)
			reason = outcome;
	}
	qd_buffer_free(&list);
	qd_os_close(directory);
	return reason;
}
