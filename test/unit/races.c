/*
 * Interleavings that are too narrow for chance to find.  The test stands in for a few functions of
 * the C library, and acts inside them.
 */
#include "store/append.h"
#include "store/lock.h"
#include "store/queue.h"

#include "client.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#define STORE "store"
#define JOURNAL STORE "/" QD_JOURNAL_FILE

/* ---- Stand-ins ---- */

static struct {
	void (*after_journal_write)(uint64_t offset, size_t length);
	int (*instead_of_sync)(void);
	void (*before_mode_change)(void);
	void (*instead_of_sleep)(void);
	bool is_disk_full;
	time_t seconds_away; /* passes in each reading of the clock */
	time_t seconds_passed;
} hooks;

static bool is_journal(int file)
{
	struct stat journal;
	struct stat status;

	return stat(JOURNAL, &journal) == 0 && fstat(file, &status) == 0 &&
	       status.st_ino == journal.st_ino;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int file, const void *data, size_t length, off_t offset)
{
	const struct iovec piece = { (void *)data, length };
	ssize_t count = pwritev(file, &piece, 1, offset);

	if (hooks.after_journal_write && is_journal(file))
		hooks.after_journal_write((uint64_t)offset, length);
	return count;
}

int fdatasync(int file)
{
	return hooks.instead_of_sync ? hooks.instead_of_sync() : fsync(file);
}

int fchmod(int file, mode_t mode)
{
	if (hooks.before_mode_change)
		hooks.before_mode_change();
	return (int)syscall(SYS_fchmod, file, mode);
}

int posix_fallocate(int file, off_t offset, off_t length)
{
	if (hooks.is_disk_full)
		return ENOSPC;
	return fallocate(file, 0, offset, length) == 0 ? 0 : errno;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = (int)syscall(SYS_clock_gettime, clock, now);

	hooks.seconds_passed += hooks.seconds_away;
	now->tv_sec += hooks.seconds_passed;
	return result;
}

int nanosleep(const struct timespec *duration, struct timespec *left)
{
	if (!hooks.instead_of_sleep)
		return clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left) == 0 ? 0 : -1;
	hooks.instead_of_sleep();
	return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* ---- One connection to the store ---- */

struct user {
	struct qd_store *store;
	struct qd_store_queue *queue;
	struct qd_unit *unit;
};

static struct user arrive(void)
{
	struct user user;

	(void)qd_store_create(STORE, &(struct qd_store_layout){ .name = "BANK" }, &error);
	CHECK_OK(qd_store_open(STORE, &user.store, &error));
	CHECK_OK(qd_store_queue_open(user.store, "ORDERS", true, &user.queue, &error));
	CHECK_OK(qd_unit_new(user.store, &user.unit, &error));
	return user;
}

static void add(const struct user *user, const struct qd_stored *message)
{
	CHECK_OK(qd_unit_reserve(user->unit, user->queue, 1, UINT32_MAX, &error));
	CHECK_OK(qd_unit_put(user->unit, user->queue, message, &error));
}

static void put_one(const struct user *user, bool persistent)
{
	add(user, &(struct qd_stored){ .envelope.persistent = persistent });
	CHECK_OK(qd_unit_commit(user->unit, &error));
}

static uint64_t depth_of(const struct user *user)
{
	struct qd_store_status status;

	CHECK_OK(qd_store_status(user->queue, &status, &error));
	return status.depth;
}

/* ---- A failed sync ---- */

static struct user bystander;
static uint64_t record_offset;
static bool was_written_again;

static int fail_once(void)
{
	hooks.instead_of_sync = NULL;
	errno = EIO;
	return -1;
}

static void note_rewrite(uint64_t offset, size_t length)
{
	was_written_again |= offset <= record_offset && record_offset < offset + length;
}

static void let_a_sync_fail(uint64_t offset, size_t length)
{
	(void)length;
	record_offset = offset;
	hooks.after_journal_write = NULL;
	hooks.instead_of_sync = fail_once;
	CHECK_OK(qd_store_checkpoint(bystander.store, &error));
	CHECK(!hooks.instead_of_sync);
	hooks.after_journal_write = note_rewrite;
}

/* The kernel marks its pages clean too, although the journal's end has yet to move past it. */
TEST(a_record_that_is_half_appended_when_a_sync_fails_is_written_again)
{
	struct user committer = arrive();

	bystander = arrive();
	put_one(&committer, true);
	put_one(&bystander, false);
	hooks.after_journal_write = let_a_sync_fail;
	put_one(&committer, true);
	CHECK(was_written_again);
	qd_store_close(committer.store);
	qd_store_close(bystander.store);
}

/* ---- Death ---- */

static int die_inside_a_step(void)
{
	struct qd_index index;

	CHECK_OK(qd_commit_lock(bystander.store, &error));
	CHECK_OK(qd_index_open(bystander.store, "ORDERS", QD_INDEX_SUFFIX, &index, &error));
	CHECK(qd_index_is(&index, QD_INDEX_DROPPED));
	qd_index_begin(&index);
	return raise(SIGKILL);
}

TEST(a_dead_droppers_step_is_not_taken_back_in_the_next_queue_of_that_name)
{
	struct user user = arrive();
	int status;

	put_one(&user, true);
	qd_store_queue_close(user.queue);
	if (fork() == 0) {
		bystander = arrive();
		CHECK_OK(qd_unit_drop(bystander.unit, bystander.queue, QD_DROP_PURGE, &error));
		hooks.instead_of_sync = die_inside_a_step;
		FAIL("survived with %d", qd_unit_commit(bystander.unit, &error));
	}
	CHECK(wait(&status) > 0 && WIFSIGNALED(status));
	CHECK_OK(qd_store_queue_open(user.store, "ORDERS", true, &user.queue, &error));
	CHECK_INT(depth_of(&user), 0);
	qd_store_close(user.store);
}

/* ---- A pause ---- */

TEST(the_time_for_which_a_waiter_was_stopped_is_not_held_against_the_holder)
{
	struct user holder = arrive();
	struct user waiter = arrive();
	struct qd_mutex *mutex = &waiter.store->state->commit;
	int64_t waited_ns = 0;
	bool taken;

	CHECK_OK(qd_commit_lock(holder.store, &error));
	CHECK_OK(qd_mutex_contend(waiter.store, mutex, &waited_ns, &taken, &error));
	hooks.seconds_away = 3600;
	CHECK_OK(qd_mutex_contend(waiter.store, mutex, &waited_ns, &taken, &error));
	CHECK(!taken);
	qd_commit_unlock(holder.store);
	qd_store_close(holder.store);
	qd_store_close(waiter.store);
}

/* ---- A full disk ---- */

static void fill_the_disk(uint64_t offset, size_t length)
{
	(void)offset;
	(void)length;
	hooks.is_disk_full = true;
}

/* Each is a run of its own, with an entry for every key. */
static void add_keyed(const struct user *user, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		uint8_t key[sizeof(i)];
		struct qd_stored message = {
			.envelope = { .expires_ms = INT64_MAX / QD_NS_PER_MS, .persistent = true },
			.id.bytes = { 1 },
			.fields[QD_FIELD_CORREL_ID] = { key, sizeof(key) },
			.fields[QD_FIELD_GROUP_ID] = { key, sizeof(key) },
		};

		qd_put_le32(key, i);
		memcpy(message.id.bytes + 1, key, sizeof(key));
		add(user, &message);
	}
}

TEST(the_index_has_room_for_a_unit_before_it_commits)
{
	const uint32_t count = 1500;
	struct user user = arrive();

	add_keyed(&user, count);
	hooks.after_journal_write = fill_the_disk;
	CHECK_OK(qd_unit_commit(user.unit, &error));
	CHECK_INT(depth_of(&user), count);
	qd_store_close(user.store);
}

static void fail_after_an_hour(void)
{
	hooks.before_mode_change = NULL;
	hooks.seconds_passed += 3600;
	hooks.instead_of_sync = fail_once;
}

TEST(a_rotation_that_has_failed_is_not_tried_again_with_every_commit)
{
	static char body[QD_MIB];
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	const size_t count = 20;

	for (size_t i = 0; i < count; i++)
		put_message_now(queue, (struct qd_message){ .body = { body, sizeof(body) } });
	for (size_t i = 0; i < count; i++)
		(void)got(queue);
	hooks.before_mode_change = fail_after_an_hour;
	commit(connection);
	CHECK(!hooks.before_mode_change && !hooks.instead_of_sync);
	put_now(queue, "a");
	CHECK(status_of(queue).log_bytes > count * sizeof(body));
	hooks.seconds_passed += 86400;
	put_now(queue, "b");
	CHECK(status_of(queue).log_bytes < sizeof(body));
	qd_disconnect(connection);
}

/* ---- Large units ---- */

#define LARGE_COUNT 40000

static unsigned turns;

static void use_the_lock(void)
{
	CHECK_INT(atomic_load(&bystander.store->state->commit.word), 0);
	turns++;
}

static void check_it_took_turns(struct user *user, uint64_t depth)
{
	struct qd_store_findings findings;

	CHECK(turns >= LARGE_COUNT / user->store->limits.turn_runs);
	turns = 0;
	CHECK_OK(qd_store_check(user->queue, &findings, &error));
	CHECK_INT(findings.messages, depth);
}

static void take_all(const struct user *user)
{
	const struct qd_selection selection = { .max_count = LARGE_COUNT };
	struct qd_store_batch *batch;
	size_t count;

	CHECK_OK(qd_store_batch_new(&batch, &error));
	for (size_t taken = 0; taken < LARGE_COUNT; taken += count) {
		CHECK_OK(qd_store_fetch(user->queue, user->unit, &selection, batch, &error));
		CHECK_INT(qd_store_batch_messages(batch, &count)->seq, taken + 1);
	}
	qd_store_batch_free(batch);
}

TEST(the_lock_is_free_now_and_then_while_a_large_unit_ends)
{
	struct user user = arrive();
	uint64_t id;

	bystander = user;
	hooks.instead_of_sleep = use_the_lock;
	add_keyed(&user, LARGE_COUNT);
	CHECK_OK(qd_unit_commit(user.unit, &error));
	check_it_took_turns(&user, LARGE_COUNT);
	take_all(&user);
	CHECK_OK(qd_unit_back_out(user.unit, false, &error));
	check_it_took_turns(&user, LARGE_COUNT);
	take_all(&user);
	CHECK_OK(qd_unit_commit(user.unit, &error));
	check_it_took_turns(&user, 0);
	add_keyed(&user, LARGE_COUNT);
	CHECK_OK(qd_unit_prepare(user.unit, qd_bytes_of("note"), &id, &error));
	CHECK_OK(qd_store_resolve(user.store, id, true, &error));
	check_it_took_turns(&user, LARGE_COUNT);
	qd_store_close(user.store);
}

TEST(a_search_among_held_messages_takes_turns_too)
{
	struct qd_selection selection = { .scope = QD_FETCH_ALL,
		                          .max_count = 1,
		                          .id.bytes = { 1 } };
	struct user user = arrive();
	struct qd_store_batch *batch;
	size_t count;

	add_keyed(&user, LARGE_COUNT);
	CHECK_OK(qd_unit_commit(user.unit, &error));
	bystander = user;
	hooks.instead_of_sleep = use_the_lock;
	qd_put_le32(selection.id.bytes + 1, LARGE_COUNT - 1);
	CHECK_OK(qd_store_batch_new(&batch, &error));
	CHECK_OK(qd_store_fetch(user.queue, NULL, &selection, batch, &error));
	CHECK_INT(qd_store_batch_messages(batch, &count)->seq, LARGE_COUNT);
	check_it_took_turns(&user, LARGE_COUNT);
	qd_store_batch_free(batch);
	qd_store_close(user.store);
}

static void die(void)
{
	raise(SIGKILL);
}

TEST(a_large_unit_is_whole_although_its_process_dies_between_two_turns)
{
	struct user user = arrive();
	int status;

	if (fork() == 0) {
		user = arrive();
		add_keyed(&user, LARGE_COUNT);
		hooks.instead_of_sleep = die;
		FAIL("survived with %d", qd_unit_commit(user.unit, &error));
	}
	CHECK(wait(&status) > 0 && WIFSIGNALED(status));
	CHECK_INT(depth_of(&user), LARGE_COUNT);
	if (fork() == 0) {
		user = arrive();
		take_all(&user);
		die();
	}
	CHECK(wait(&status) > 0 && WIFSIGNALED(status));
	take_all(&user);
	qd_store_close(user.store);
}

/* ---- Forks ---- */

static int hang_up[2];

static void take_and_fork(struct qd_connection *connection)
{
	char byte;

	CHECK_OK(qd_lock(connection, "nightly", 0, &error));
	(void)got(opened(connection, "ORDERS"));
	if (fork() == 0) {
		close(hang_up[1]);
		_exit((int)read(hang_up[0], &byte, 1));
	}
}

TEST(a_child_that_lives_on_does_not_keep_its_dead_parents_locks)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");

	put_now(queue, "a");
	CHECK(pipe(hang_up) == 0);
	die_after(take_and_fork);
	CHECK_OK(qd_lock(connection, "nightly", LONG_WAIT_MS, &error));
	CHECK_INT(status_of(queue).ready, 1);
	qd_disconnect(connection);
}

TEST(a_child_can_neither_use_nor_end_its_parents_connection)
{
	struct qd_connection *parent = connected();
	struct qd_connection *other = connected();
	struct qd_queue *queue = opened(parent, "ORDERS");
	int status;

	put_now(queue, "a");
	(void)got(queue);
	CHECK_OK(qd_lock(parent, "nightly", 0, &error));
	if (fork() == 0) {
		CHECK_REASON(qd_commit(parent, &error), QD_RC_HCONN_ERROR);
		qd_unlock(parent, "nightly");
		qd_disconnect(parent);
		_exit(EXIT_SUCCESS);
	}
	CHECK(wait(&status) > 0 && status == 0);
	CHECK_INT(status_of(opened(other, "ORDERS")).uncommitted_gets, 1);
	CHECK_REASON(qd_lock(other, "nightly", 0, &error), QD_RC_OBJECT_IN_USE);
	commit(parent);
	qd_disconnect(parent);
	qd_disconnect(other);
}

/* ---- Two users ---- */

static void check_it_has_no_name(void)
{
	CHECK(access("file", F_OK) < 0);
}

TEST(a_new_file_has_its_mode_before_another_user_can_find_it)
{
	int here = open(".", O_RDONLY | O_DIRECTORY);

	if (openat(here, ".", O_TMPFILE | O_RDWR, S_IRUSR | S_IWUSR) < 0)
		check_skip("this file system has no files without a name");
	hooks.before_mode_change = check_it_has_no_name;
	CHECK(qd_os_create(here, "file") >= 0);
	CHECK(access("file", F_OK) == 0);
}
