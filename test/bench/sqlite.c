/* sqlite.c - a queue in an SQLite table, in WAL mode with synchronous=FULL. */
#include "timer.h"

#include <sqlite3.h>

#define BUSY_MS 60000
#define LOAD_BATCH 10000

static sqlite3 *database;
static sqlite3_stmt *insert;
static sqlite3_stmt *oldest;
static sqlite3_stmt *removal;

static void check(int result)
{
	if (result != SQLITE_OK && result != SQLITE_DONE)
		errx(EXIT_FAILURE, "%s", sqlite3_errmsg(database));
}

static void execute(const char *sql)
{
	check(sqlite3_exec(database, sql, NULL, NULL, NULL));
}

static void open_database(const char *path)
{
	check(sqlite3_open(path, &database));
	check(sqlite3_busy_timeout(database, BUSY_MS));
	execute("PRAGMA synchronous=FULL; PRAGMA secure_delete=OFF");
	check(sqlite3_prepare_v2(database, "INSERT INTO queue(body) VALUES (?)", -1, &insert,
	                         NULL));
	check(sqlite3_prepare_v2(database, "SELECT id, body FROM queue ORDER BY id LIMIT 10000", -1,
	                         &oldest, NULL));
	check(sqlite3_prepare_v2(database, "DELETE FROM queue WHERE id <= ?", -1, &removal, NULL));
}

static void put(const char *bodies, size_t count)
{
	if (count > 1)
		execute("BEGIN IMMEDIATE");
	for (size_t i = 0; i < count; i++) {
		check(sqlite3_bind_blob(insert, 1, bodies + i * MESSAGE_BYTES, MESSAGE_BYTES,
		                        NULL));
		check(sqlite3_step(insert));
		check(sqlite3_reset(insert));
	}
	if (count > 1)
		execute("COMMIT");
}

static size_t take(FILE *out)
{
	size_t count = 0;
	int64_t last = 0;

	execute("BEGIN IMMEDIATE");
	for (; sqlite3_step(oldest) == SQLITE_ROW; count++) {
		last = sqlite3_column_int64(oldest, 0);
		fwrite(sqlite3_column_blob(oldest, 1), MESSAGE_BYTES, 1, out);
	}
	check(sqlite3_reset(oldest));
	check(sqlite3_bind_int64(removal, 1, last));
	check(sqlite3_step(removal));
	check(sqlite3_reset(removal));
	execute("COMMIT");
	return count;
}

const struct system sqlite_system = { "sqlite3", open_database, put, take, LOAD_BATCH };
