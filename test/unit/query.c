/* The rows of competing queries arrive in the order of their transactions. */
#include "sql/query.h"
#include "check.h"

#include <signal.h>

#define NEXT_NUMBER "UPDATE counter SET n = n + 1 RETURNING n"
#define SET_UP                                                                                     \
	"PRAGMA journal_mode = WAL;"                                                               \
	"CREATE TABLE IF NOT EXISTS counter AS SELECT 0 AS n"

#define HOOK_FUNCTIONS(X) X(sqlite3_wal_hook)
static struct {
	HOOK_FUNCTIONS(QD_LIBRARY_POINTER)
} hooks;
static struct qd_library hook_library = QD_LIBRARY("libsqlite3.so.0", HOOK_FUNCTIONS, &hooks);

struct asker {
	struct qd_connection *connection;
	struct qd_query query;
	struct qd_script script;
};

static int never_stop(struct qd_error *unused)
{
	(void)unused;
	return 0;
}

static void arrive(struct asker *asker)
{
	struct qd_query *query = &asker->query;
	sqlite3 *handle;

	*asker = (struct asker){ .query = { .script = &asker->script, .check_stop = never_stop } };
	CHECK_OK(qd_connect("BANK", QD_CONNECT_CREATE, &asker->connection, &error));
	CHECK_OK(qd_open(asker->connection, "ROWS", QD_OPEN_CREATE | QD_OPEN_INPUT | QD_OPEN_OUTPUT,
	                 &query->queue, &error));
	CHECK_OK(qd_database_open(asker->connection, "books.db", &query->database, &error));
	handle = qd_database_handle(query->database);
	CHECK_OK(qd_sqlite_run(handle, SET_UP, &error));
	CHECK_OK(qd_script_compile(&asker->script, handle,
	                           (struct qd_sql_text){ "--query", NEXT_NUMBER }, false, &error));
}

static void leave(struct asker *asker)
{
	qd_script_free(&asker->script);
	qd_database_close(asker->query.database);
	qd_disconnect(asker->connection);
}

static int signal_self(void *number, sqlite3 *handle, const char *name, int pages)
{
	(void)handle;
	(void)name;
	(void)pages;
	return raise(*(int *)number);
}

/* The child stops twice: before its query, and once its database has committed and is free. */
static pid_t start_slow_asker(void)
{
	static int stop = SIGSTOP;
	pid_t child = fork();
	struct asker asker;
	int status;

	if (child != 0) {
		CHECK_INT(waitpid(child, &status, WUNTRACED), child);
		CHECK(WIFSTOPPED(status));
		return child;
	}
	arrive(&asker);
	CHECK_OK(qd_library_load(&hook_library, "this test", &error));
	hooks.sqlite3_wal_hook(asker.script.database, signal_self, &stop);
	raise(SIGSTOP);
	_exit(qd_query_put_rows(&asker.query, &error) != 0);
}

static int send_and_wait(pid_t child, int signal_number)
{
	int status;

	CHECK(kill(child, signal_number) == 0);
	CHECK_INT(waitpid(child, &status, WUNTRACED), child);
	return status;
}

static void check_next(struct asker *asker, const char *body)
{
	struct qd_message message;

	CHECK_OK(qd_get(asker->query.queue, NULL, &message, &error));
	CHECK(qd_bytes_equal(message.body, qd_bytes_of(body)));
}

static void follow_a_query_that_gets(int signal_number)
{
	pid_t first = start_slow_asker();
	struct asker second;
	int status;
	int rc;

	arrive(&second);
	CHECK_OK(qd_sqlite_run(second.script.database, "PRAGMA busy_timeout = 20", &error));
	status = send_and_wait(first, SIGCONT);
	CHECK(WIFSTOPPED(status));
	rc = qd_query_put_rows(&second.query, &error);
	status = send_and_wait(first, signal_number);
	CHECK_INT(rc, QD_RC_OBJECT_IN_USE);
	CHECK_INT(status, signal_number == SIGKILL ? SIGKILL : 0);
	CHECK_OK(qd_query_put_rows(&second.query, &error));
	check_next(&second, "{\"n\":1}");
	check_next(&second, "{\"n\":2}");
	leave(&second);
}

TEST(a_query_does_not_pass_one_that_is_between_its_two_commits)
{
	follow_a_query_that_gets(SIGCONT);
}

TEST(a_query_does_not_pass_one_that_died_between_its_two_commits)
{
	follow_a_query_that_gets(SIGKILL);
}
