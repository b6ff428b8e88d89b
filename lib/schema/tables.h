/* tables.h - the way to the catalog's tables, for lib/schema alone. */
#ifndef QD_SCHEMA_TABLES_H
#define QD_SCHEMA_TABLES_H

#include "base/rows.h"
#include "qdeck-database.h"
#include "schema/registry.h"

static inline int qd_registry_ask(struct qd_registry *registry, const char *sql,
                                  const struct qd_cell *cells, qd_row_visitor *visit, void *context,
                                  struct qd_error *error)
{
	return qd_sqlite_each_row(qd_database_handle(registry->ledger), sql, cells, visit, context,
	                          error);
}

static inline const char *qd_row_text(sqlite3_stmt *row, int column)
{
	const unsigned char *text = qd_sqlite.sqlite3_column_text(row, column);

	return text ? (const char *)text : "";
}

/* From three columns, the first of them this one. */
struct qd_version qd_row_version(sqlite3_stmt *row, int column);

/* A qd_row_visitor that adds the first column to a list of texts. */
int qd_row_collect(void *texts, sqlite3_stmt *row, struct qd_error *error);

/* With QD_NAME_CELLS as the first parameters, picks the versions that fit a name. */
#define QD_FITS_NAME                                                                               \
	"type = ?1 AND (?5 < 1 OR major = ?2) AND (?5 < 2 OR minor = ?3) AND (?5 < 3 OR patch = ?4)"
#define QD_NAME_CELLS(name)                                                                        \
	qd_cell_text((name)->type), qd_cell_number((name)->version.major),                         \
		qd_cell_number((name)->version.minor), qd_cell_number((name)->version.patch),      \
		qd_cell_number((name)->version.given)

#endif
