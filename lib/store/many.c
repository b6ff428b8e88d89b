/*
 * many.c - make many queues at once, so that they share the disk's work.
 *
 * The steps are those of one queue, in the same order (log.c's L1, load.c's D1 and D2), but a group
 * takes each together: the logs are synced side by side, and the directory is synced once.
 * A queue that is anything but plainly absent, or that a step fails, is left to the usual way.
 */
#include "store/files.h"
#include "store/lock.h"
#include "store/queue.h"

#define GROUP_MAX 128 /* each has a file open and a lock held */

struct member {
	struct qd_log log;
	bool is_kept;
	bool is_in_step; /* it has come through every step so far */
};

static void draft(struct qd_store *store, const char *name, struct member *member)
{
	struct qd_log_header header;
	struct qd_error ignored;
	int reason;

	*member = (struct member){ .is_kept = strlen(name) <= QD_NAME_MAX && name[0] != '\0' &&
		                              qd_keeper_lock(store, name, 0, &ignored) == 0 };
	if (!member->is_kept)
		return;
	reason = qd_log_open(store, name, &member->log, &header, &ignored);
	qd_os_close(member->log.file);
	member->is_in_step = reason == QD_RC_UNKNOWN_OBJECT_NAME &&
	                     qd_log_draft(store, name, &member->log, &ignored) == 0;
}

/* Returns whether there was any. */
static bool install_drafts(struct qd_store *store, struct member *members, size_t count)
{
	int files[GROUP_MAX];
	struct qd_error ignored;
	size_t drafts = 0;
	bool are_synced;

	for (size_t i = 0; i < count; i++)
		if (members[i].is_in_step)
			files[drafts++] = members[i].log.file;
	if (drafts == 0)
		return false;
	are_synced = qd_os_sync_together(files, drafts) == 0;
	for (struct member *member = members; member < members + count; member++) {
		if (!member->is_in_step)
			continue;
		if (!are_synced)
			qd_log_discard(store, &member->log);
		member->is_in_step =
			are_synced && qd_log_install(store, &member->log, &ignored) == 0;
	}
	return true;
}

static int make_alone(struct qd_store *store, const char *name, struct qd_error *error)
{
	struct qd_store_queue *queue;
	int reason = qd_store_queue_open(store, name, true, &queue, error);

	qd_store_queue_close(queue);
	return reason;
}

static int make_group(struct qd_store *store, const char *const *names, size_t count,
                      struct qd_error *error)
{
	struct member members[GROUP_MAX];
	struct qd_error ignored;
	int reason = 0;

	for (size_t i = 0; i < count; i++)
		draft(store, names[i], &members[i]);
	if (install_drafts(store, members, count) && qd_os_sync_directory(store->queues) < 0)
		reason = qd_fail_system(error, "cannot sync the directory of %s", names[0]);
	for (size_t i = 0; i < count; i++) {
		if (reason == 0 && members[i].is_in_step)
			members[i].is_in_step =
				qd_queue_index_new_log(store, names[i], &ignored) == 0;
		if (members[i].is_kept)
			qd_keeper_unlock(store, names[i]);
	}
	for (size_t i = 0; reason == 0 && i < count; i++)
		if (!members[i].is_in_step)
			reason = make_alone(store, names[i], error);
	return reason;
}

int qd_store_make_queues(struct qd_store *store, const char *const *names, size_t count,
                         struct qd_error *error)
{
	int reason = 0;

	for (size_t done = 0; reason == 0 && done < count; done += GROUP_MAX)
		reason = make_group(store, names + done, QD_MIN(count - done, GROUP_MAX), error);
	return reason;
}
