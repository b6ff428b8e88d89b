/*
 * parties.c - who sends each type, and who reads it.
 *
 * Subscriptions are looked up when they are wanted, by the topics that have been noted.  So one
 * that was made by any means counts, before the type or after it, and one that is gone does not.
 */
#include "schema/tables.h"

#include "base/each.h"

#include <inttypes.h>

/* With QD_NAME_CELLS, picks the rows of the name's major version, or all if it has none. */
#define FITS_MAJOR "type = ?1 AND (?5 < 1 OR major = ?2 OR major < 0)"

/* ---- Noting ---- */

static int set_flag(void *flag, sqlite3_stmt *row, struct qd_error *error)
{
	(void)row;
	(void)error;
	*(bool *)flag = true;
	return 0;
}

static int ask_whether(struct qd_registry *registry, const char *sql, const struct qd_cell *cells,
                       bool *has_row, struct qd_error *error)
{
	*has_row = false;
	return qd_registry_ask(registry, sql, cells, set_flag, has_row, error);
}

static int64_t major_of(const struct qd_schema_name *name)
{
	return name->version.given > 0 ? (int64_t)name->version.major : QD_EVERY_MAJOR;
}

/* Looking first spares a run that has nothing new to tell the ledger's write lock. */
static int note(struct qd_registry *registry, const char *look, const char *insert,
                const struct qd_schema_name *name, const char *who, const char *how,
                struct qd_error *error)
{
	const struct qd_cell *cells =
		QD_CELLS(qd_cell_text(name->type), qd_cell_number(major_of(name)),
	                 qd_cell_text(who ? who : ""), qd_cell_text(how ? how : ""));
	bool is_there;
	int rc = ask_whether(registry, look, cells, &is_there, error);

	return rc != 0 || is_there ? rc
	                           : qd_registry_ask(registry, insert, cells, NULL, NULL, error);
}

int qd_registry_note_consumer(struct qd_registry *registry, const struct qd_schema_name *name,
                              const char *consumer, const char *via, struct qd_error *error)
{
	return note(registry,
	            "SELECT 1 FROM schema_consumers"
	            " WHERE (type, major, consumer, via) = (?1, ?2, ?3, ?4)",
	            "INSERT OR IGNORE INTO schema_consumers VALUES (?1, ?2, ?3, ?4)", name,
	            consumer, via, error);
}

int qd_registry_note_sending(struct qd_registry *registry, const struct qd_schema_name *name,
                             const struct qd_sending *sending, struct qd_error *error)
{
	int rc = note(registry,
	              "SELECT 1 FROM schema_producers"
	              " WHERE (type, major, producer, topic) = (?1, ?2, ?3, ?4)",
	              "INSERT OR IGNORE INTO schema_producers VALUES (?1, ?2, ?3, ?4)", name,
	              sending->producer, sending->topic, error);

	if (rc != 0 || !sending->queue)
		return rc;
	return qd_registry_note_consumer(registry, name, sending->queue, QD_VIA_QUEUE, error);
}

static int forget_unaccepted(struct qd_registry *registry, const char *type,
                             const struct qd_buffer *names, const char *consumer,
                             struct qd_error *error)
{
#define OLD_ROWS                                                                                   \
	"FROM schema_consumers WHERE (type, consumer, via) = (?1, ?2, '" QD_VIA_ACCEPT "')"        \
	" AND NOT instr(?3, '(' || major || ')')"
	struct qd_buffer majors = { 0 };
	bool has_old = false;
	int rc;

	QD_EACH (const struct qd_schema_name, name, names)
		if (strcmp(name->type, type) == 0)
			qd_buffer_printf(&majors, "(%" PRId64 ")", major_of(name));

	const struct qd_cell *cells = QD_CELLS(qd_cell_text(type), qd_cell_text(consumer),
	                                       qd_cell_text(qd_buffer_text(&majors)));

	rc = majors.failed ? qd_fail_memory(error)
	                   : ask_whether(registry, "SELECT 1 " OLD_ROWS, cells, &has_old, error);
	if (rc == 0 && has_old)
		rc = qd_registry_ask(registry, "DELETE " OLD_ROWS, cells, NULL, NULL, error);
	qd_buffer_free(&majors);
	return rc;
}

int qd_registry_note_accepted(struct qd_registry *registry, const struct qd_buffer *names,
                              const char *consumer, struct qd_error *error)
{
	QD_EACH (const struct qd_schema_name, name, names) {
		int rc = qd_registry_note_consumer(registry, name, consumer, QD_VIA_ACCEPT, error);

		if (rc == 0)
			rc = forget_unaccepted(registry, name->type, names, consumer, error);
		if (rc != 0)
			return rc;
	}
	return 0;
}

int qd_registry_forget_consumer(struct qd_registry *registry, const struct qd_schema_name *name,
                                const char *consumer, struct qd_error *error)
{
#define ITS_ROWS "FROM schema_consumers WHERE " FITS_MAJOR " AND consumer = ?6"
	const struct qd_cell *cells = QD_CELLS(QD_NAME_CELLS(name), qd_cell_text(consumer));
	bool is_there;
	int rc = ask_whether(registry, "SELECT 1 " ITS_ROWS, cells, &is_there, error);

	if (rc == 0 && !is_there)
		return qd_fail(
			error, QD_RC_UNKNOWN_OBJECT_NAME,
			"%.200s is not noted as a consumer of %s; a subscription counts until "
			"it is deleted",
			consumer, name->type);
	return rc != 0 ? rc
	               : qd_registry_ask(registry, "DELETE " ITS_ROWS, cells, NULL, NULL, error);
}

/* ---- Consumers ---- */

struct search {
	struct qd_registry *registry;
	const struct qd_schema_name *name;
	qd_consumer_visitor *visit;
	void *context;
};

static int visit_noted(void *context, sqlite3_stmt *row, struct qd_error *error)
{
	const struct search *search = context;
	const struct qd_event_consumer consumer = { .name = qd_row_text(row, 0),
		                                    .major = qd_sqlite.sqlite3_column_int64(row, 1),
		                                    .via = qd_row_text(row, 2) };

	(void)error;
	search->visit(search->context, &consumer);
	return 0;
}

static int visit_subscription(const struct search *search, const struct qd_event_consumer *consumer,
                              struct qd_error *error)
{
	static const char accepts_only_others[] =
		"SELECT 1 FROM schema_consumers WHERE type = ?1 AND consumer IN (?3, ?4)"
		" AND via = '" QD_VIA_ACCEPT
		"' GROUP BY type HAVING NOT max(major = ?2 OR major < 0)";
	struct qd_object subscription = { 0 };
	bool is_left_out = true;
	int rc = qd_object_read(search->registry->connection, QD_OBJECT_SUB, consumer->name,
	                        QD_READ_OPTIONAL, &subscription, error);

	if (rc == 0 && subscription.count > 0)
		rc = ask_whether(search->registry, accepts_only_others,
		                 QD_CELLS(qd_cell_text(search->name->type),
		                          qd_cell_number(consumer->major),
		                          qd_cell_text(consumer->name),
		                          qd_cell_text(qd_object_value(&subscription, "DEST"))),
		                 &is_left_out, error);
	if (rc == 0 && !is_left_out)
		search->visit(search->context, consumer);
	qd_object_free(&subscription);
	return rc;
}

static int visit_topic(void *context, sqlite3_stmt *row, struct qd_error *error)
{
	const struct search *search = context;
	struct qd_event_consumer consumer = { .topic = qd_row_text(row, 0),
		                              .major = qd_sqlite.sqlite3_column_int64(row, 1),
		                              .via = QD_VIA_SUBSCRIPTION };
	struct qd_names names = { 0 };
	int rc = qd_topic_subscribers(search->registry->connection, consumer.topic, &names, error);

	for (size_t i = 0; rc == 0 && i < names.count; i++) {
		consumer.name = names.names[i];
		rc = visit_subscription(search, &consumer, error);
	}
	qd_names_free(&names);
	return rc;
}

int qd_registry_each_consumer(struct qd_registry *registry, const struct qd_schema_name *name,
                              qd_consumer_visitor *visit, void *context, struct qd_error *error)
{
	/* A queue whose reader has said what it accepts is listed for that alone. */
	static const char noted[] =
		"SELECT consumer, major, via FROM schema_consumers noted WHERE " FITS_MAJOR
		" AND NOT (via = '" QD_VIA_QUEUE "' AND EXISTS (SELECT 1 FROM schema_consumers"
		" WHERE (type, consumer, via) = (?1, noted.consumer, '" QD_VIA_ACCEPT "')))"
		" ORDER BY 1, 2, 3";
	static const char topics[] = "SELECT DISTINCT topic, major FROM schema_producers"
				     " WHERE topic != '' AND " FITS_MAJOR " ORDER BY 1, 2";
	const struct qd_cell *cells = QD_CELLS(QD_NAME_CELLS(name));
	struct search search = { registry, name, visit, context };
	int rc = qd_registry_ask(registry, noted, cells, visit_noted, &search, error);

	return rc != 0 ? rc : qd_registry_ask(registry, topics, cells, visit_topic, &search, error);
}

/* ---- All of them ---- */

static void add_consumer(void *names, const struct qd_event_consumer *consumer)
{
	if (!qd_texts_have(names, consumer->name))
		QD_TEXTS_ADD(names, "%s", consumer->name);
}

int qd_registry_parties(struct qd_registry *registry, const struct qd_schema_name *name,
                        struct qd_parties *parties, struct qd_error *error)
{
#define EACH_OF(column)                                                                            \
	"SELECT DISTINCT " column " FROM schema_producers WHERE " column " != '' AND " FITS_MAJOR  \
	" ORDER BY 1"
	const struct qd_cell *cells = QD_CELLS(QD_NAME_CELLS(name));
	int rc = qd_registry_ask(registry, EACH_OF("producer"), cells, qd_row_collect,
	                         &parties->producers, error);

	if (rc == 0)
		rc = qd_registry_ask(registry, EACH_OF("topic"), cells, qd_row_collect,
		                     &parties->topics, error);
	if (rc == 0)
		rc = qd_registry_each_consumer(registry, name, add_consumer, &parties->consumers,
		                               error);
	return rc == 0 && parties->consumers.failed ? qd_fail_memory(error) : rc;
}

void qd_parties_free(struct qd_parties *parties)
{
	qd_buffer_free(&parties->producers);
	qd_buffer_free(&parties->topics);
	qd_buffer_free(&parties->consumers);
}
