/*
 * repair.c - make a damaged store sound again.
 *
 * Z1  It works alone, under the lock that recovery takes.
 * Z2  It changes no file that the store's ordinary checks accept.
 * Z3  The order is identity, journal, logs: each is read with the help of the one before.
 * Left to others: the journal (repair_journal.c), a log (repair_log.c), the report
 * (repair_notes.c).
 */
#include "store/repair.h"

#include "base/clock.h"
#include "store/identity.h"
#include "store/lock.h"
#include "store/log.h"
#include "store/queue.h"
#include "store/recover.h"

#include <fcntl.h>

/* Long enough for a tool that is only passing through. */
#define OTHERS_WAIT_MS 2000
#define RETRY_NS (2 * QD_NS_PER_MS)

typedef int queue_step(struct qd_repair *repair, const char *name, struct qd_error *error);

/* The cause of the damage, without the advice that is being followed. */
static const char *cause_in(struct qd_error *damage)
{
	char *advice = strstr(damage->text, QD_REPAIR_ADVICE);

	if (advice)
		*advice = '\0';
	return damage->text;
}

static int open_part(int directory, const char *name, int flags, int *file, struct qd_error *error)
{
	*file = qd_os_open(directory, name, flags);
	if (*file < 0 && errno != ENOENT && errno != ENOTDIR)
		return qd_fail_system(error, "cannot open %s", name);
	return 0;
}

/* Any one of the three parts may be missing from what is still clearly a store. */
static int open_parts(struct qd_store *store, const char *path, struct qd_error *error)
{
	int reason = open_part(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, &store->directory, error);
	int top = store->directory;
	bool is_unfinished = false;

	if (reason == 0 && top >= 0)
		reason = open_part(top, QD_IDENTITY_FILE, O_RDWR, &store->identity, error);
	if (reason == 0 && top >= 0)
		reason = open_part(top, QD_JOURNAL_FILE, O_RDWR, &store->journal, error);
	if (reason == 0 && top >= 0)
		reason = open_part(top, QD_QUEUES_DIRECTORY, O_RDONLY | O_DIRECTORY, &store->queues,
		                   error);
	if (reason == 0 && top >= 0 && store->identity < 0)
		reason = qd_find_file(top, QD_IDENTITY_FILE QD_NEXT_SUFFIX, &is_unfinished, error);
	if (reason != 0)
		return reason;
	if (store->identity < 0 && (store->journal < 0 || store->queues < 0 || is_unfinished))
		return qd_fail(error, QD_RC_Q_MGR_NAME_ERROR, "there is no queue manager in %s",
		               path);
	if (store->identity < 0)
		store->identity = qd_os_create(top, QD_IDENTITY_FILE);
	if (store->identity < 0)
		return qd_fail_system(error, "cannot create %s/%s", path, QD_IDENTITY_FILE);
	return qd_refuse_network(top, path, error);
}

static int exclude_others(struct qd_store *store, const char *path, struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(QD_MIN(store->patience_ms, OTHERS_WAIT_MS));

	while (qd_os_lock(store->identity, QD_CONNECTED_BYTE, QD_OS_EXCLUSIVE) < 0) {
		if (errno != EAGAIN)
			return qd_fail_system(error, "cannot lock %s", path);
		if (qd_deadline_left_ms(deadline) == 0)
			return qd_fail(
				error, QD_RC_OBJECT_IN_USE,
				"other processes are using %s; stop them, and repair it then",
				path);
		qd_os_sleep(RETRY_NS);
	}
	return 0;
}

/* The file is written in place, since every lock is a byte of it. */
static int mend_identity(struct qd_repair *repair, const struct qd_repair_request *request,
                         struct qd_error *error)
{
	struct qd_store *store = repair->store;
	int reason = qd_identity_read(store, request->path, error);
	uint8_t bytes[QD_IDENTITY_BYTES];
	ssize_t count;

	if (reason != QD_RC_OBJECT_DAMAGED)
		return reason;
	count = qd_os_read(store->identity, bytes, sizeof(bytes), 0);
	if (count < 0)
		return qd_fail_system(error, "cannot read %s", QD_IDENTITY_FILE);
	reason = store->journal < 0 ? reason : qd_identity_read_spare(store, request->path, error);
	if (reason == 0) {
		qd_repair_say(repair, QD_REPAIR_DONE,
		              "the identity file, from its copy in the journal");
	} else if (reason == QD_RC_OBJECT_DAMAGED) {
		reason = qd_identity_invent(store, request->layout, error);
		qd_repair_say(repair, QD_REPAIR_LOSS,
		              "the identity of the queue manager, which is now a new one called %s",
		              store->name);
	}
	if (reason == 0)
		reason = qd_repair_keep_bytes(repair, QD_IDENTITY_FILE,
		                              (struct qd_bytes){ bytes, (size_t)count }, error);
	if (reason == 0)
		reason = qd_repair_file_note(repair, QD_IDENTITY_FILE, error);
	return reason != 0 ? reason : qd_identity_write(store, error);
}

static int mend_queues_directory(struct qd_store *store, struct qd_error *error)
{
	if (store->queues >= 0)
		return 0;
	if (qd_os_make_directory(store->directory, QD_QUEUES_DIRECTORY, true) == 0)
		store->queues =
			qd_os_open(store->directory, QD_QUEUES_DIRECTORY, O_RDONLY | O_DIRECTORY);
	if (store->queues < 0)
		return qd_fail_system(error, "cannot create the queues of %s", store->name);
	return qd_repair_sync_names(store->directory, error);
}

static bool list_queue(void *context, const char *file)
{
	char name[QD_NAME_MAX + 1];

	if (qd_queue_name_of(file, QD_LOG_SUFFIX, name) ||
	    qd_queue_name_of(file, QD_ORPHAN_SUFFIX, name))
		qd_buffer_add(context, name, strlen(name) + 1);
	return true;
}

static int take_step(struct qd_repair *repair, queue_step *step, const char *name,
                     struct qd_error *error)
{
	bool is_done = false;
	int reason = qd_log_finish_salvage(repair, name, &is_done, error);

	return reason != 0 || is_done ? reason : step(repair, name, error);
}

static int each_queue(struct qd_repair *repair, queue_step *step, struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	int reason = 0;

	if (qd_os_list(repair->store->queues, list_queue, &names) < 0)
		reason = qd_fail_system(error, "cannot list the queues of %s", repair->store->name);
	else if (names.failed)
		reason = qd_fail_memory(error);
	for (size_t at = 0; reason == 0 && at < names.length;) {
		const char *name = (const char *)names.data + at;

		at += strlen(name) + 1;
		reason = take_step(repair, step, name, error);
	}
	qd_buffer_free(&names);
	return reason;
}

static int salvage_tail(struct qd_repair *repair, const char *name, struct qd_error *error)
{
	return qd_log_salvage(repair, name, NULL, error);
}

/* Afterwards the logs hold all that the journal did. */
static int connect_alone(struct qd_store *store, struct qd_error *error)
{
	int reason;

	if (store->journal < 0)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED, "the journal of %s is missing",
		               store->name);
	reason = qd_state_join(store, error);
	if (reason == 0 && !store->state)
		reason = qd_state_recover(store, error);
	if (reason == 0)
		reason = qd_store_checkpoint(store, error);
	return reason != 0 ? reason : qd_identity_write_spare(store, error);
}

static int mend_journal(struct qd_repair *repair, struct qd_error *error)
{
	int reason = connect_alone(repair->store, error);
	struct qd_error damage;

	if (reason != QD_RC_OBJECT_DAMAGED && reason != QD_RC_CONNECTION_BROKEN)
		return reason;
	damage = *error;
	qd_state_leave(repair->store);
	reason = qd_journal_salvage(repair, cause_in(&damage), error);
	if (reason == 0)
		reason = each_queue(repair, salvage_tail, error);
	reason = qd_journal_renew(repair, reason, error);
	return reason != 0 ? reason : connect_alone(repair->store, error);
}

/* Prepared work that is no longer listed could never be decided. */
static int refuse_unlisted_work(struct qd_repair *repair, const struct qd_store_queue *queue,
                                struct qd_error *error)
{
	struct qd_file_name list = qd_file_name_of(QD_PREPARED_QUEUE, QD_LOG_SUFFIX);
	bool was_repaired = false;
	bool exists = false;
	int reason;

	if (qd_totals_of(&queue->index)->holdings[QD_HOLDING_PREPARED] == 0)
		return 0;
	reason = qd_repair_has_note(repair, list.text, &was_repaired, error);
	if (reason == 0)
		reason = qd_find_file(repair->store->queues, list.text, &exists, error);
	if (reason != 0 || (exists && !was_repaired))
		return reason;
	return qd_fail(error, QD_RC_OBJECT_DAMAGED, "%s has prepared work that is no longer listed",
	               queue->log.queue);
}

static int check_queue(struct qd_repair *repair, const char *name, struct qd_error *error)
{
	struct qd_store_queue *queue = NULL;
	struct qd_store_findings findings;
	int reason = qd_store_queue_open(repair->store, name, false, &queue, error);

	if (reason == 0)
		reason = qd_store_check(queue, &findings, error);
	if (reason == 0)
		reason = refuse_unlisted_work(repair, queue, error);
	qd_store_queue_close(queue);
	return reason;
}

static int salvage_missing(struct qd_repair *repair, const char *name, struct qd_error *error)
{
	struct qd_error damage;
	bool exists = false;
	int reason = qd_find_file(repair->store->queues, qd_file_name_of(name, QD_LOG_SUFFIX).text,
	                          &exists, error);

	qd_error_set(&damage, QD_RC_OBJECT_DAMAGED, "the log of %s is missing", name);
	return reason != 0 || exists ? reason : qd_log_salvage(repair, name, damage.text, error);
}

static int mend_queue(struct qd_repair *repair, const char *name, struct qd_error *error)
{
	int reason = check_queue(repair, name, error);
	struct qd_error damage;
	bool has_orphan = false;

	/* If it was only the index, that has been given up by now. */
	if (reason == QD_RC_OBJECT_DAMAGED)
		reason = check_queue(repair, name, error);
	if (reason == QD_RC_OBJECT_DAMAGED) {
		damage = *error;
		return qd_log_salvage(repair, name, cause_in(&damage), error);
	}
	if (reason != QD_RC_UNKNOWN_OBJECT_NAME)
		return reason;
	reason = qd_find_file(repair->store->queues, qd_file_name_of(name, QD_ORPHAN_SUFFIX).text,
	                      &has_orphan, error);
	return reason != 0 || !has_orphan ? reason : salvage_missing(repair, name, error);
}

static int mend_queues(struct qd_repair *repair, const char *const *required,
                       struct qd_error *error)
{
	int reason = take_step(repair, mend_queue, QD_PREPARED_QUEUE, error);

	if (reason == 0)
		reason = each_queue(repair, mend_queue, error);
	for (; reason == 0 && required && *required; required++)
		reason = take_step(repair, salvage_missing, *required, error);
	return reason;
}

int qd_store_repair(const struct qd_repair_request *request, struct qd_error *error)
{
	struct qd_repair repair = { .store = qd_store_new(), .directory = -1 };
	int reason;

	if (!repair.store)
		return qd_fail_memory(error);
	reason = open_parts(repair.store, request->path, error);
	if (reason == 0)
		reason = exclude_others(repair.store, request->path, error);
	if (reason == 0)
		reason = qd_repair_resume(&repair, error);
	if (reason == 0)
		reason = mend_identity(&repair, request, error);
	if (reason == 0)
		reason = mend_queues_directory(repair.store, error);
	if (reason == 0)
		reason = mend_journal(&repair, error);
	if (reason == 0)
		reason = mend_queues(&repair, request->layout->queues, error);
	if (reason == 0)
		reason = qd_repair_end(&repair, request, error);
	qd_buffer_free(&repair.note);
	qd_os_close(repair.directory);
	qd_store_close(repair.store);
	return reason;
}
