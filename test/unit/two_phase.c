/* A unit of work and an SQLite transaction commit together, whenever their process is killed. */
#include "base/sqlite.h"
#include "check.h"
#include "qdeck-database.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

#define BOOKS "books.db"
#define TEXT_BYTES 600

#define HOOK_FUNCTIONS(X) X(sqlite3_commit_hook) X(sqlite3_wal_hook)
static struct {
	HOOK_FUNCTIONS(QD_LIBRARY_POINTER)
} hooks;
static struct qd_library hook_library = QD_LIBRARY("libsqlite3.so.0", HOOK_FUNCTIONS, &hooks);

/* One process's handles.  A transfer moves a message from IN to OUT, and adds a row for it. */
struct teller {
	struct qd_connection *connection;
	struct qd_queue *in;
	struct qd_queue *out;
	struct qd_database *database;
};

static struct teller arrive(void)
{
	struct teller teller = { 0 };

	CHECK_OK(qd_connect("BANK", QD_CONNECT_CREATE, &teller.connection, &error));
	CHECK_OK(qd_open(teller.connection, "IN", QD_OPEN_CREATE | QD_OPEN_INPUT | QD_OPEN_OUTPUT,
	                 &teller.in, &error));
	CHECK_OK(qd_open(teller.connection, "OUT", QD_OPEN_CREATE | QD_OPEN_INPUT | QD_OPEN_OUTPUT,
	                 &teller.out, &error));
	return teller;
}

static void leave(struct teller *teller)
{
	qd_database_close(teller->database);
	qd_disconnect(teller->connection);
}

static void shell(const char *command)
{
	CHECK_INT(system(command), 0); /* NOLINT(cert-env33-c) */
}

static void run_sql(struct teller *teller, const char *sql)
{
	if (!teller->database)
		CHECK_OK(qd_database_open(teller->connection, BOOKS, &teller->database, &error));
	CHECK_OK(qd_sqlite_run(qd_database_handle(teller->database), sql, &error));
}

static int64_t ask(struct teller *teller, const char *sql)
{
	sqlite3_stmt *statement;
	int64_t answer;

	run_sql(teller, "");
	CHECK_OK(qd_sqlite_prepare(qd_database_handle(teller->database), sql, &statement, &error));
	CHECK_INT(qd_sqlite.sqlite3_step(statement), SQLITE_ROW);
	answer = qd_sqlite.sqlite3_column_int64(statement, 0);
	qd_sqlite.sqlite3_finalize(statement);
	return answer;
}

static void set_up(const char *journal_mode, int message_count)
{
	struct teller teller = arrive();

	run_sql(&teller, journal_mode);
	run_sql(&teller, "CREATE TABLE entries (cents INTEGER)");
	for (int i = 0; i < message_count; i++)
		CHECK_OK(qd_put(teller.in, &(struct qd_message){ .body = qd_bytes_of("250") }, NULL,
		                &error));
	CHECK_OK(qd_commit(teller.connection, &error));
	leave(&teller);
}

static void start_transfer(struct teller *teller)
{
	struct qd_message message;

	run_sql(teller, "");
	CHECK_OK(qd_database_begin(teller->database, &error));
	CHECK_OK(qd_get(teller->in, NULL, &message, &error));
	CHECK_OK(qd_put(teller->out, &message, NULL, &error));
	run_sql(teller, "INSERT INTO entries VALUES (250)");
}

static struct qd_queue_status status_of(struct qd_queue *queue)
{
	struct qd_queue_status status;

	CHECK_OK(qd_inquire(queue, &status, &error));
	return status;
}

/* Returns how many transfers have been made. */
static uint64_t check_books_agree(uint64_t message_count)
{
	struct teller teller = arrive();
	struct qd_queue_status out = status_of(teller.out);

	CHECK_INT(out.uncommitted_puts, 0);
	CHECK_INT(status_of(teller.in).ready, message_count - out.depth);
	CHECK_INT(status_of(teller.in).uncommitted_gets, 0);
	CHECK_INT(ask(&teller, "SELECT count(*) FROM entries"), out.depth);
	leave(&teller);
	return out.depth;
}

/* ---- Death at every system call ---- */

/* Says whether the commit got to its end first. */
static bool transfer_killed_at_call(int call_number)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		struct teller teller = arrive();

		start_transfer(&teller);
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
			_exit(CHECK_SKIPPED);
		raise(SIGSTOP);
		_exit(qd_database_commit(teller.database, &error) != 0);
	}
	CHECK_INT(waitpid(child, &status, 0), child);
	/* A traced process stops on its way into a call, and on its way out. */
	for (int stops = 0; WIFSTOPPED(status) && stops < 2 * call_number; stops++) {
		CHECK(ptrace(PTRACE_SYSCALL, child, NULL, NULL) == 0);
		CHECK_INT(waitpid(child, &status, 0), child);
	}
	if (WIFSTOPPED(status)) {
		kill(child, SIGKILL);
		CHECK_INT(waitpid(child, &status, 0), child);
		return false;
	}
	if (WEXITSTATUS(status) == CHECK_SKIPPED)
		check_skip("this system does not allow ptrace");
	CHECK_INT(status, 0);
	return true;
}

static void kill_at_every_call(const char *journal_mode, bool has_bystander)
{
	enum {
		MESSAGE_COUNT = 1000
	};
	struct teller bystander = { 0 };
	uint64_t transfers = 0;
	int calls = 0;

	set_up(journal_mode, MESSAGE_COUNT);
	if (has_bystander)
		bystander = arrive();
	while (!transfer_killed_at_call(calls++)) {
		/* As after a restart of the machine. */
		if (!has_bystander && calls % 2 == 0)
			shell("rm -r \"$QDECK_HOME\"/BANK/run");
		transfers = check_books_agree(MESSAGE_COUNT);
	}
	CHECK_INT(check_books_agree(MESSAGE_COUNT), transfers + 1);
	/* Some were killed before the decision, and some after. */
	CHECK(transfers > 1 && transfers + 2 < (uint64_t)calls);
	leave(&bystander);
}

TEST(a_kill_at_any_call_leaves_both_or_neither_under_a_write_ahead_log)
{
	kill_at_every_call("PRAGMA journal_mode = WAL", false);
}

TEST(a_kill_at_any_call_leaves_both_or_neither_under_a_rollback_journal)
{
	kill_at_every_call("PRAGMA journal_mode = DELETE", true);
}

/* ---- Death on either side of the database's commit ---- */

static int die_before(void *context)
{
	(void)context;
	return raise(SIGKILL);
}

static int die_after(void *context, sqlite3 *handle, const char *name, int pages)
{
	(void)handle;
	(void)name;
	(void)pages;
	return die_before(context);
}

static pid_t start_dying(bool after_commit)
{
	pid_t child = fork();
	struct teller teller;

	if (child != 0)
		return child;
	teller = arrive();
	start_transfer(&teller);
	CHECK_OK(qd_library_load(&hook_library, "this test", &error));
	if (after_commit)
		hooks.sqlite3_wal_hook(qd_database_handle(teller.database), die_after, NULL);
	else
		hooks.sqlite3_commit_hook(qd_database_handle(teller.database), die_before, NULL);
	_exit(qd_database_commit(teller.database, &error));
}

static void die(bool after_commit)
{
	int status;

	CHECK(waitpid(start_dying(after_commit), &status, 0) > 0);
	CHECK_INT(status, SIGKILL);
}

struct sighting {
	int count;
	uint64_t id;
	char obstacle[TEXT_BYTES];
};

static int sight(void *context, const struct qd_undecided *unit, struct qd_error *unused)
{
	struct sighting *sighting = context;

	(void)unused;
	CHECK_CONTAINS(unit->database, "/" BOOKS);
	CHECK_INT(unit->queue_count, 2);
	sighting->count++;
	sighting->id = unit->id;
	snprintf(sighting->obstacle, sizeof(sighting->obstacle), "%s", unit->obstacle);
	return 0;
}

static struct sighting look(const struct teller *teller)
{
	struct sighting sighting = { 0 };

	CHECK_OK(qd_undecided_each(teller->connection, sight, &sighting, &error));
	return sighting;
}

TEST(a_get_through_a_handle_that_was_already_open_settles_the_unit)
{
	struct qd_message message;
	struct teller teller;

	set_up("PRAGMA journal_mode = WAL", 1);
	teller = arrive();
	die(false);
	CHECK_OK(qd_get(teller.in, NULL, &message, &error));
	CHECK_INT(message.backout_count, 0);
	CHECK_OK(qd_back_out(teller.connection, 0, &error));
	die(true);
	CHECK_OK(qd_get(teller.out, NULL, &message, &error));
	leave(&teller);
	CHECK_INT(check_books_agree(1), 1);
}

TEST(a_waiting_get_is_not_left_behind_a_dead_unit)
{
	const struct qd_get_options patiently = { .wait_ms = QD_WAIT_FOREVER };
	struct qd_message message;
	struct teller teller;

	set_up("PRAGMA journal_mode = WAL", 1);
	teller = arrive();
	(void)start_dying(true);
	CHECK_OK(qd_get(teller.out, &patiently, &message, &error));
	CHECK(wait(NULL) > 0);
	leave(&teller);
}

TEST(a_unit_stays_in_doubt_while_its_database_is_missing_or_is_another)
{
	struct teller teller;

	set_up("PRAGMA journal_mode = WAL", 1);
	die(true);
	shell("mkdir away && mv " BOOKS "* away");
	teller = arrive();
	CHECK_CONTAINS(look(&teller).obstacle, "unable to open");
	CHECK(access(BOOKS, F_OK) != 0);
	run_sql(&teller, "");
	CHECK_CONTAINS(look(&teller).obstacle, "is not the database");
	CHECK_INT(status_of(teller.in).ready, 0);
	CHECK_INT(status_of(teller.out).depth, 0);
	leave(&teller);
	shell("mv away/* .");
	CHECK_INT(check_books_agree(1), 1);
}

TEST(an_operator_decides_only_what_the_database_cannot)
{
	struct teller teller;
	uint64_t id;

	set_up("PRAGMA journal_mode = WAL", 1);
	teller = arrive();
	die(false);
	CHECK(rename(BOOKS, "away") == 0);
	id = look(&teller).id;
	CHECK(rename("away", BOOKS) == 0);
	CHECK_REASON(qd_resolve(teller.connection, id, true, &error), QD_RC_OUTCOME_MIXED);
	CHECK(unlink(BOOKS) == 0);
	CHECK_OK(qd_resolve(teller.connection, id, true, &error));
	CHECK_INT(status_of(teller.out).ready, 1);
	CHECK_INT(look(&teller).count, 0);
	CHECK_REASON(qd_resolve(teller.connection, id, true, &error), QD_RC_UOW_NOT_AVAILABLE);
	leave(&teller);
}

TEST(a_later_commit_keeps_the_token_of_a_unit_that_is_still_prepared)
{
	struct teller teller = arrive();
	struct qd_queue *other;

	set_up("PRAGMA journal_mode = WAL", 1);
	CHECK_OK(qd_open(teller.connection, "OTHER", QD_OPEN_CREATE | QD_OPEN_OUTPUT, &other,
	                 &error));
	die(true);
	run_sql(&teller, "");
	for (int i = 0; i < 3; i++) {
		CHECK_OK(qd_database_begin(teller.database, &error));
		CHECK_OK(qd_put(other, &(struct qd_message){ 0 }, NULL, &error));
		CHECK_OK(qd_database_commit(teller.database, &error));
	}
	CHECK_INT(ask(&teller, "SELECT count(*) FROM qdeck_units"), 2);
	leave(&teller);
	CHECK_INT(check_books_agree(1), 1);
}

/* ---- Failures short of death ---- */

TEST(a_transaction_that_cannot_commit_backs_out_the_unit)
{
	struct teller teller;

	set_up("PRAGMA journal_mode = DELETE", 1);
	teller = arrive();
	run_sql(&teller,
	        "PRAGMA foreign_keys = ON; CREATE TABLE accounts (id INTEGER PRIMARY KEY);"
	        "CREATE TABLE fees (id REFERENCES accounts DEFERRABLE INITIALLY DEFERRED)");
	start_transfer(&teller);
	run_sql(&teller, "INSERT INTO fees VALUES (7)");
	CHECK_REASON(qd_database_commit(teller.database, &error), QD_RC_BAD_DATA);
	CHECK_CONTAINS(error.text, "FOREIGN KEY");
	start_transfer(&teller);
	run_sql(&teller, "ROLLBACK");
	CHECK_REASON(qd_database_commit(teller.database, &error), QD_RC_BACKED_OUT);
	CHECK_INT(check_books_agree(1), 0);
	start_transfer(&teller);
	CHECK_OK(qd_database_commit(teller.database, &error));
	CHECK_INT(check_books_agree(1), 1);
	leave(&teller);
}

TEST(a_database_must_be_a_file)
{
	struct teller teller = arrive();

	CHECK_REASON(qd_database_open(teller.connection, ":memory:", &teller.database, &error),
	             QD_RC_USAGE);
	leave(&teller);
}

TEST(the_ledger_takes_the_group_and_mode_of_its_directory)
{
	static const char *const files[] = { "ledger.db", "ledger.db-wal", "ledger.db-shm" };
	struct teller teller = arrive();
	struct stat directory;
	struct stat file;

	CHECK(chdir(qd_qmgr_directory(teller.connection)) == 0 && chmod(".", 0770) == 0);
	CHECK(geteuid() != 0 || chown(".", 1, 1) == 0);
	CHECK(stat(".", &directory) == 0);
	umask(0077);
	CHECK_OK(qd_database_open(teller.connection, NULL, &teller.database, &error));
	for (size_t i = 0; i < QD_COUNT_OF(files); i++) {
		CHECK(stat(files[i], &file) == 0);
		CHECK_INT(file.st_mode & 0777, 0660);
		CHECK_INT(file.st_gid, directory.st_gid);
	}
	leave(&teller);
}
