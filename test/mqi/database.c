/* database.c - an enlisted SQLite database commits with the messages, whatever is killed. */
#include "program.h"

#include <sqlite3.h>
#include <sys/syscall.h>

static sqlite3 *database;
static int syncs_to_live; /* 0: any number */

/* A child dies just before or just after one of its syncs, SQLite's or the store's. */
int fdatasync(int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	int result;

	if (syncs_to_live > 0 && --syncs_to_live == 0)
		raise(SIGKILL);
	result = (int)syscall(SYS_fdatasync, file);
	if (syncs_to_live > 0 && --syncs_to_live == 0)
		raise(SIGKILL);
	return result;
}

static int try_sql(const char *sql)
{
	return sqlite3_exec(database, sql, NULL, NULL, NULL);
}

static void run_sql(const char *sql)
{
	CHECK_INT(try_sql(sql), SQLITE_OK);
}

static void open_database(const char *path)
{
	CHECK_INT(sqlite3_open(path, &database), SQLITE_OK);
	run_sql("PRAGMA foreign_keys = ON;"
	        "CREATE TABLE IF NOT EXISTS paid (id INTEGER PRIMARY KEY,"
	        " after REFERENCES paid DEFERRABLE INITIALLY DEFERRED)");
}

/* As another program sees them. */
static int count_rows(void)
{
	sqlite3_stmt *statement;
	sqlite3 *other;
	int count;

	CHECK_INT(sqlite3_open("books.db", &other), SQLITE_OK);
	CHECK_INT(sqlite3_prepare_v2(other, "SELECT count(*) FROM paid", -1, &statement, NULL),
	          SQLITE_OK);
	CHECK_INT(sqlite3_step(statement), SQLITE_ROW);
	count = sqlite3_column_int(statement, 0);
	sqlite3_finalize(statement);
	sqlite3_close(other);
	return count;
}

static void start_with_request(void)
{
	put_each(started(), "a", 0);
	DEFINE(admin, QLOCAL, "OUT", { "DESCR", "" });
}

static void enlist(void)
{
	open_database("books.db");
	OK(qd_mqi_enlist, hconn, database);
}

/* The row comes first, before any call could have begun a transaction for it. */
static void serve_request(void)
{
	run_sql("INSERT INTO paid (after) VALUES (NULL)");
	GETS(open_for("Q", MQOO_INPUT_SHARED), MQGMO_SYNCPOINT, "a");
	put_each(open_for("OUT", MQOO_OUTPUT), "b", MQPMO_SYNCPOINT);
}

static void check_served(bool is_served)
{
	CHECK_TEXT(visible_on("Q"), is_served ? "" : "a");
	CHECK_TEXT(visible_on("OUT"), is_served ? "b" : "");
	CHECK_INT(count_rows(), is_served);
}

TEST(mqback_undoes_rows_and_messages_and_mqcmit_keeps_both)
{
	start_with_request();
	enlist();
	serve_request();
	FAILS(MQRC_UOW_IN_PROGRESS, MQBEGIN, hconn, NULL);
	FAILS(MQRC_UOW_IN_PROGRESS, qd_mqi_enlist, hconn, NULL);
	OK(MQBACK, hconn);
	check_served(false);
	OK(MQBEGIN, hconn, NULL);
	serve_request();
	OK(MQCMIT, hconn);
	check_served(true);
}

TEST(a_unit_may_have_only_rows_or_only_messages_and_mqdisc_hands_the_database_back)
{
	start_with_request();
	enlist();
	put_each(open_for("Q", MQOO_OUTPUT), "b", MQPMO_SYNCPOINT);
	OK(MQCMIT, hconn);
	CHECK_TEXT(visible_on("Q"), "ab");
	run_sql("INSERT INTO paid VALUES (1, NULL)");
	CHECK_INT(count_rows(), 0);
	OK(MQDISC, &hconn);
	run_sql("INSERT INTO paid VALUES (2, NULL)");
	CHECK_INT(count_rows(), 2);
}

TEST(a_database_that_refuses_the_commit_backs_out_the_messages)
{
	start_with_request();
	enlist();
	serve_request();
	run_sql("INSERT INTO paid VALUES (7, 8)");
	FAILS(MQRC_BACKED_OUT, MQCMIT, hconn);
	CHECK_CONTAINS(qd_mqi_explanation(), "FOREIGN KEY");
	check_served(false);
	serve_request();
	run_sql("INSERT INTO paid VALUES (7, 8)");
	WARNS(MQRC_BACKED_OUT, MQDISC, &hconn);
	check_served(false);
}

TEST(no_row_commits_without_its_messages_after_the_transaction_is_lost)
{
	start_with_request();
	enlist();
	serve_request();
	CHECK_INT(try_sql("COMMIT"), SQLITE_CONSTRAINT);
	CHECK_INT(try_sql("INSERT INTO paid VALUES (2, NULL)"), SQLITE_CONSTRAINT);
	FAILS(MQRC_BACKED_OUT, MQCMIT, hconn);
	check_served(false);
	serve_request();
	OK(MQCMIT, hconn);
	check_served(true);
}

TEST(a_database_that_could_not_keep_its_promise_is_refused)
{
	start();
	open_database(":memory:");
	FAILS(MQRC_ENVIRONMENT_ERROR, qd_mqi_enlist, hconn, database);
	sqlite3_close(database);
	open_database("books.db");
	FAILS(MQRC_ENVIRONMENT_ERROR, qd_mqi_enlist_from, hconn, database, "of another copy");
	run_sql("PRAGMA journal_mode = OFF");
	FAILS(MQRC_ENVIRONMENT_ERROR, qd_mqi_enlist, hconn, database);
	run_sql("PRAGMA journal_mode = DELETE; BEGIN");
	FAILS(MQRC_UOW_IN_PROGRESS, qd_mqi_enlist, hconn, database);
}

static int fatal_sync;

static void serve_and_die(void)
{
	enlist();
	serve_request();
	syncs_to_live = fatal_sync;
	OK(MQCMIT, hconn);
}

TEST(mqbegin_settles_what_another_left_half_done_before_it_takes_the_lock)
{
	MQHOBJ queue;

	start_with_request();
	queue = open_for("Q", MQOO_INPUT_SHARED);
	enlist();
	for (fatal_sync = 1; in_child(serve_and_die) != 0 && count_rows() == 0; fatal_sync++) {
		OK(MQBEGIN, hconn, NULL);
		GETS(queue, MQGMO_SYNCPOINT, "a");
		OK(MQBACK, hconn);
	}
	check_served(true);
}

static void kill_at_every_sync(const char *journal_mode)
{
	int outcomes[2] = { 0 };
	int status;

	start_with_request();
	OK(MQDISC, &hconn);
	do {
		bool is_served;

		open_database("books.db");
		run_sql(journal_mode);
		run_sql("DELETE FROM paid");
		sqlite3_close(database);
		fatal_sync++;
		status = in_child(serve_and_die);
		CHECK(status == 0 || WIFSIGNALED(status));
		is_served = visible_on("Q")[0] == '\0';
		check_served(is_served);
		outcomes[is_served] += status != 0;
		if (is_served) {
			(void)got(opened(admin, "OUT"));
			CHECK_OK(try_put(opened(admin, "Q"), "a", 0));
			commit(admin);
		}
	} while (status != 0);
	CHECK(outcomes[false] > 0 && outcomes[true] > 0);
}

TEST(a_kill_at_any_sync_of_a_commit_leaves_both_or_neither)
{
	kill_at_every_sync("PRAGMA journal_mode = DELETE");
}

TEST(so_it_does_with_a_write_ahead_log)
{
	kill_at_every_sync("PRAGMA journal_mode = WAL");
}
