/* units_of_work.c - commits, backouts, records, locks and threads, through the public interface. */
#include "client.h"

#include <pthread.h>
#include <stdatomic.h>

static void back_out(struct qd_connection *connection, unsigned flags)
{
	CHECK_OK(qd_back_out(connection, flags, &error));
}

TEST(a_move_takes_effect_wholly_at_its_commit_or_not_at_all)
{
	struct qd_connection *mover = connected();
	struct qd_connection *watcher = connected();
	struct qd_queue *from = opened(mover, "FROM");
	struct qd_queue *to = opened(mover, "TO");

	put_now(from, "ab");
	for (int commits = 0; commits < 2; commits++) {
		struct qd_message message = got(from);

		CHECK_OK(qd_put(to, &message, NULL, &error));
		CHECK_TEXT(contents(opened(watcher, "TO")), "");
		CHECK_INT(status_of(from).uncommitted_gets, 1);
		CHECK_INT(status_of(to).uncommitted_puts, 1);
		if (commits)
			commit(mover);
		else
			back_out(mover, 0);
		CHECK_TEXT(contents(opened(watcher, "FROM")), commits ? "b" : "ab");
		CHECK_TEXT(contents(opened(watcher, "TO")), commits ? "a" : "");
	}
	qd_disconnect(mover);
	qd_disconnect(watcher);
}

TEST(an_autocommit_and_a_close_leave_the_unit_of_work_alone)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");

	CHECK_OK(try_put(queue, "x", 0));
	put_now(queue, "ab");
	back_out(connection, 0);
	CHECK_BYTES(got(queue).body, "a");
	CHECK_OK(try_put(queue, "c", 0));
	qd_close(queue);
	commit(connection);
	CHECK_TEXT(contents(opened(connection, "ORDERS")), "bc");
	qd_disconnect(connection);
}

static void take_one_and_put_one(struct qd_connection *connection)
{
	const struct qd_get_options counted = { .flags = QD_GET_COUNT_DEATH };
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_message message;

	CHECK_OK(qd_get(queue, &counted, &message, &error));
	CHECK_OK(try_put(queue, "x", 0));
	CHECK_OK(qd_lock(connection, "nightly", 0, &error));
}

TEST(death_backs_out_frees_locks_and_counts_towards_bothresh)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");

	ALTER(connection, QLOCAL, "ORDERS", { "BOTHRESH", "2" });
	put_now(queue, "ab");
	die_after(take_one_and_put_one);
	CHECK_INT(status_of(queue).ready, 2);
	CHECK_INT(got(queue).backout_count, 1);
	back_out(connection, 0);
	die_after(take_one_and_put_one);
	CHECK_INT(status_of(queue).uncommitted_puts, 0);
	CHECK_BYTES(got(queue).body, "b");
	CHECK_TEXT(contents(queue), "");
	CHECK_TEXT(contents(opened(connection, DEAD_LETTERS)), "a");
	qd_disconnect(connection);
}

TEST(the_backout_that_reaches_bothresh_moves_the_message_to_boqname)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_queue *refuge = opened(connection, "ORDERS.BAD");
	struct qd_message message;

	ALTER(connection, QLOCAL, "ORDERS", { "BOTHRESH", "3" }, { "BOQNAME", "ORDERS.BAD" });
	put_now(queue, "ab");
	for (int count = 0; count < 3; count++) {
		CHECK_INT(got(queue).backout_count, count);
		back_out(connection, QD_BACK_OUT_COUNT);
	}
	CHECK_TEXT(contents(queue), "b");
	message = got(refuge);
	CHECK_BYTES(message.body, "a");
	CHECK_INT(message.backout_count, 0);
	CHECK_INT(message.descriptor->dead_letter.reason, QD_RC_BACKOUT_THRESHOLD_REACHED);
	CHECK_TEXT(message.descriptor->dead_letter.dest, "ORDERS");
	qd_disconnect(connection);
}

TEST(a_poison_message_with_nowhere_to_go_stays_and_lets_the_others_by)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_message message;

	ALTER(connection, QLOCAL, "ORDERS", { "BOTHRESH", "1" }, { "BOQNAME", "MISSING" });
	ALTER(connection, QLOCAL, DEAD_LETTERS, { "MAXDEPTH", "0" });
	put_now(queue, "ab");
	CHECK_BYTES(got(queue).body, "a");
	back_out(connection, QD_BACK_OUT_COUNT);
	CHECK_BYTES(got(queue).body, "b");
	commit(connection);
	CHECK_REASON(qd_get(queue, NULL, &message, &error), QD_RC_NO_MSG_AVAILABLE);
	CHECK_CONTAINS(error.text, DEAD_LETTERS " is full");
	CHECK_INT(status_of(queue).depth, 1);

	ALTER(connection, QLOCAL, DEAD_LETTERS, { "MAXDEPTH", "1" });
	CHECK_REASON(qd_get(queue, NULL, &message, &error), QD_RC_NO_MSG_AVAILABLE);
	CHECK_TEXT(contents(opened(connection, DEAD_LETTERS)), "a");
	CHECK_INT(status_of(queue).depth, 0);
	qd_disconnect(connection);
}

TEST(each_message_of_a_batch_can_have_its_own_fate)
{
	const struct qd_deferral again = { .count_backout = true, .mark = 7 };
	const struct qd_deferral later = { .not_before_ms = qd_now_ms() * 2 };
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_message message;
	struct qd_batch batch;

	put_now(queue, "abcde");
	CHECK_OK(qd_get_batch(queue, NULL, &batch, &error));
	CHECK_INT(batch.count, 5);
	CHECK_OK(qd_defer(queue, &batch.messages[0], &again, &error));
	CHECK_OK(qd_release(queue, &batch.messages[1], &error));
	CHECK_OK(qd_set_aside(queue, &batch.messages[2], QD_RC_BAD_DATA, &error));
	CHECK_REASON(qd_release(queue, &batch.messages[2], &error), QD_RC_USAGE);
	CHECK_REASON(qd_set_aside(queue, &batch.messages[3], 0, &error), QD_RC_USAGE);
	CHECK_OK(qd_defer(queue, &batch.messages[4], &later, &error));
	commit(connection);
	CHECK_TEXT(contents(queue), "abd");
	CHECK_INT(status_of(queue).delayed, 1);
	CHECK_TEXT(contents(opened(connection, DEAD_LETTERS)), "c");
	message = got(queue);
	CHECK_INT(message.backout_count, 1);
	CHECK_INT(message.mark, 7);
	qd_disconnect(connection);
}

static int count_record(void *count, const struct qd_record *record, struct qd_error *unused)
{
	(void)record;
	(void)unused;
	(*(int *)count)++;
	return 0;
}

TEST(a_record_commits_with_messages_and_only_over_the_version_that_was_read)
{
	struct qd_connection *winner = connected();
	struct qd_connection *loser = connected();
	struct qd_queue *queue = opened(loser, "ORDERS");
	struct qd_record record = { .key = qd_bytes_of("monday"), .value = qd_bytes_of("loaded") };
	int count = 0;

	CHECK_OK(try_put(queue, "a", 0));
	CHECK_OK(qd_record_write(loser, "DAYS", &record, &error));
	CHECK_OK(qd_record_write(winner, "DAYS", &record, &error));
	commit(winner);
	CHECK_REASON(qd_commit(loser, &error), QD_RC_CONFLICT);
	CHECK_TEXT(contents(queue), "");

	CHECK_OK(qd_record_each(loser, "DAYS", count_record, &count, &error));
	CHECK_INT(count, 1);
	CHECK_OK(qd_record_read(loser, "DAYS", &record, &error));
	CHECK_BYTES(record.value, "loaded");
	CHECK_OK(qd_record_remove(loser, "DAYS", &record, &error));
	commit(loser);
	CHECK_OK(qd_record_read(winner, "DAYS", &record, &error));
	CHECK_INT(record.version, 0);
	CHECK_REASON(qd_record_write(winner, "OBJECTS", &record, &error), QD_RC_NOT_AUTHORIZED);
	qd_disconnect(winner);
	qd_disconnect(loser);
}

TEST(a_named_lock_has_one_holder)
{
	struct qd_connection *first = connected();
	struct qd_connection *second = connected();

	CHECK_OK(qd_lock(first, "nightly", 0, &error));
	CHECK_REASON(qd_lock(second, "nightly", 0, &error), QD_RC_OBJECT_IN_USE);
	CHECK_OK(qd_lock(second, "weekly", 0, &error));
	qd_unlock(first, "nightly");
	CHECK_OK(qd_lock(second, "nightly", 0, &error));
	qd_disconnect(second);
	CHECK_OK(qd_lock(first, "weekly", 0, &error));
	qd_disconnect(first);
}

static void *wait_until_interrupted(void *queue)
{
	const struct qd_get_options forever = { .wait_ms = QD_WAIT_FOREVER };
	struct qd_message message;

	CHECK_REASON(qd_get(queue, &forever, &message, &error), QD_RC_INTERRUPTED);
	return NULL;
}

TEST(another_thread_can_interrupt_a_wait)
{
	struct qd_connection *connection = connected();
	pthread_t waiter;

	CHECK(pthread_create(&waiter, NULL, wait_until_interrupted, opened(connection, "ORDERS")) ==
	      0);
	qd_interrupt(connection);
	CHECK(pthread_join(waiter, NULL) == 0);
	qd_disconnect(connection);
}

enum {
	PAIRS = 4,
	EACH = 150
};

static atomic_int next_producer;
static atomic_int deliveries[PAIRS * EACH];

static void *produce(void *unused)
{
	const struct qd_put_options options = { QD_PUT_AUTOCOMMIT, LONG_WAIT_MS };
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	int first = atomic_fetch_add(&next_producer, 1) * EACH;

	for (int number = first; number < first + EACH; number++)
		CHECK_OK(qd_put(queue, &(struct qd_message){ .body = { &number, sizeof(number) } },
		                &options, &error));
	qd_disconnect(connection);
	return unused;
}

static void *consume(void *unused)
{
	const struct qd_get_options options = { .wait_ms = LONG_WAIT_MS };
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");

	for (int count = 0; count < EACH; count++) {
		struct qd_message message;
		int number;

		CHECK_OK(qd_get(queue, &options, &message, &error));
		if (count % 10 == 0) {
			back_out(connection, 0);
			CHECK_OK(qd_get(queue, &options, &message, &error));
		}
		memcpy(&number, message.body.data, sizeof(number));
		commit(connection);
		atomic_fetch_add(&deliveries[number], 1);
	}
	qd_disconnect(connection);
	return unused;
}

TEST(threads_with_a_connection_each_pass_every_message_once_through_a_short_queue)
{
	struct qd_connection *connection = connected();
	pthread_t threads[2 * PAIRS];

	DEFINE(connection, QLOCAL, "ORDERS", { "MAXDEPTH", "5" });
	for (size_t i = 0; i < QD_COUNT_OF(threads); i++)
		CHECK(pthread_create(&threads[i], NULL, i % 2 ? produce : consume, NULL) == 0);
	for (size_t i = 0; i < QD_COUNT_OF(threads); i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	for (size_t i = 0; i < QD_COUNT_OF(deliveries); i++)
		CHECK_INT(deliveries[i], 1);
	CHECK_INT(status_of(opened(connection, "ORDERS")).depth, 0);
	qd_disconnect(connection);
}
