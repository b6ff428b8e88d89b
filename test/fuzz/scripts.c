/* scripts.c - SQL that qsql accepts can be run for a message, and leaves the transaction open. */
#include "sample.h"

#include "sql/script.h"

#define STEPS_MAX 100000

static int give_up(void *context)
{
	(void)context;
	return 1;
}

FUZZ(SEED("INSERT INTO t VALUES (:body ->> '$.a', :seq); -- a\nUPDATE t SET b = @region"),
     SEED("/* a */ SELECT :property(a-b), :body_blob, :REASON;;\r\nSELECT :bdy"),
     SEED("DELETE FROM t WHERE a = ?1; COMMIT"))
{
	const struct qd_sql_text sql = { "input", input.text };
	struct qd_message message = sample_message();
	struct qd_script script = { 0 };
	sqlite3 *database = NULL;

	REQUIRE(ACCEPTS(
		qd_sqlite_open(":memory:", SQLITE_OPEN_READWRITE, "a test", &database, &error)));
	REQUIRE(ACCEPTS(qd_sqlite_run(database, "CREATE TABLE t (a, b); BEGIN", &error)));
	qd_sqlite.sqlite3_progress_handler(database, STEPS_MAX, give_up, NULL);
	if (ACCEPTS(qd_script_compile(&script, database, sql, true, &error)) &&
	    ACCEPTS(qd_script_run(&script, &message, NULL, NULL, &error)))
		REQUIRE(!qd_sqlite.sqlite3_get_autocommit(database));
	qd_script_free(&script);
	qd_sqlite.sqlite3_close_v2(database);
}
