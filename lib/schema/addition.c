/*
 * addition.c - the way of a new version into the catalog.
 *
 * A1  A version is the newest of its major version when it is added, and keeps all that the one
 *     before it promised.  So it keeps what every earlier one did.
 * A2  It is judged under the ledger's write lock, so of two rivals the second meets the first.
 * A3  Its row and its announcement commit together, or neither does.
 */
#include "schema/addition.h"

#include "format/descriptor.h"
#include "format/timestamp.h"
#include "schema/listing.h"
#include "schema/outline.h"
#include "schema/tables.h"

#include <stdio.h>

/* ---- Judging ---- */

/* As qd_registry_read, but where there is no such version it leaves none given. */
static int read_if_there(struct qd_registry *registry, struct qd_schema_name name, int parts,
                         struct qd_schema *schema, struct qd_error *error)
{
	int rc;

	name.version.given = parts;
	rc = qd_registry_read(registry, &name, schema, error);
	return rc == QD_RC_UNKNOWN_OBJECT_NAME ? 0 : rc;
}

/* An editor may add or drop the end of the last line. */
static struct qd_bytes without_last_line_ends(const struct qd_buffer *text)
{
	size_t length = text->length;

	while (length > 0 && text->data[length - 1] == '\n')
		length--;
	return (struct qd_bytes){ text->data, length };
}

static bool is_same(const struct qd_schema *a, const struct qd_schema *b)
{
	return qd_bytes_equal(without_last_line_ends(&a->text), without_last_line_ends(&b->text)) &&
	       qd_bytes_equal(qd_buffer_bytes(&a->record), qd_buffer_bytes(&b->record)) &&
	       a->dialect == b->dialect;
}

/* Makes the version whole, and sees whether the catalog has it. */
static int settle_version(struct qd_registry *registry, struct qd_addition *addition,
                          struct qd_error *error)
{
	struct qd_schema_name *name = &addition->schema.name;
	bool is_chosen = name->version.given > 0;
	char text[QD_VERSION_TEXT_BYTES];
	struct qd_schema known = { 0 };
	int rc = read_if_there(registry, *name, is_chosen ? QD_VERSION_PARTS : 0, &known, error);
	struct qd_version newest = known.name.version;

	addition->is_there = rc == 0 && newest.given > 0 && is_same(&known, &addition->schema);
	qd_schema_free(&known);
	if (addition->is_there)
		name->version = newest;
	else if (rc == 0 && is_chosen && newest.given > 0)
		rc = qd_fail(error, QD_RC_BAD_DATA,
		             "%s@%s is in the catalog with another schema, and a version never "
		             "changes; give a higher one",
		             name->type, qd_version_format(newest, text));
	else if (!is_chosen && newest.given > 0)
		name->version = (struct qd_version){ newest.major, newest.minor + 1, .patch = 0 };
	else if (!is_chosen)
		name->version.major = 1;
	name->version.given = QD_VERSION_PARTS;
	if (rc == 0 && name->version.minor > QD_VERSION_PART_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "%s has no minor version left", name->type);
	return rc;
}

static int compare(struct qd_registry *registry, struct qd_schema *old,
                   struct qd_addition *addition, struct qd_error *error)
{
	struct qd_schema *new = &addition->schema;
	struct qd_outline before = { 0 };
	struct qd_outline after = { 0 };
	int rc;

	if (old->kind != new->kind) {
		QD_TEXTS_ADD(&addition->breaks, "its kind changes from %s to %s",
		             qd_schema_kind_name(old->kind), qd_schema_kind_name(new->kind));
		return 0;
	}
	rc = qd_schema_compile(old, qd_registry_import, registry, error);
	if (rc == 0)
		rc = qd_outline_make(old, &before, error);
	if (rc == 0)
		rc = qd_outline_make(new, &after, error);
	if (rc == 0)
		qd_outline_compare(&before, &after, &addition->breaks, &new->warnings);
	qd_outline_free(&before);
	qd_outline_free(&after);
	return rc;
}

/* A1 */
static int meet_previous(struct qd_registry *registry, struct qd_addition *addition,
                         struct qd_error *error)
{
	struct qd_schema_name name = addition->schema.name;
	char text[QD_VERSION_TEXT_BYTES];
	struct qd_schema previous = { 0 };
	int rc = read_if_there(registry, name, 1, &previous, error);
	bool shares_major = previous.name.version.given > 0;

	if (rc == 0 && !shares_major)
		rc = read_if_there(registry, name, 0, &previous, error);
	if (qd_version_compare(previous.name.version, name.version) < 0)
		addition->previous = previous.name.version;
	else if (rc == 0 && shares_major)
		rc = qd_fail(error, QD_RC_BAD_DATA, "%s has the version %s; give a higher one",
		             name.type, qd_version_format(previous.name.version, text));
	if (rc == 0 && shares_major)
		rc = compare(registry, &previous, addition, error);
	name.version = addition->previous;
	if (rc == 0)
		rc = qd_registry_parties(registry, &name, &addition->parties, error);
	qd_schema_free(&previous);
	return rc;
}

/* A schema that could not be compared could have no successor, so that is found out now. */
static int judge_alone(struct qd_schema *schema, struct qd_error *error)
{
	struct qd_outline outline = { 0 };
	int rc = qd_outline_make(schema, &outline, error);

	qd_buffer_add(&schema->warnings, outline.warnings.data, outline.warnings.length);
	qd_outline_free(&outline);
	return rc;
}

int qd_addition_judge(struct qd_registry *registry, struct qd_addition *addition,
                      struct qd_error *error)
{
	int rc = judge_alone(&addition->schema, error);

	if (rc == 0 && registry)
		rc = settle_version(registry, addition, error);
	if (rc == 0 && registry && !addition->is_there)
		rc = meet_previous(registry, addition, error);
	if (addition->breaks.failed || addition->schema.warnings.failed)
		return qd_fail_memory(error);
	return rc;
}

/* ---- Adding ---- */

static int insert(struct qd_registry *registry, struct qd_addition *addition,
                  struct qd_error *error)
{
	struct qd_schema *schema = &addition->schema;
	const struct qd_cell source = { SQLITE_BLOB, .bytes = qd_buffer_bytes(&schema->text) };
	char time[QD_TIMESTAMP_TEXT_BYTES];

	return qd_registry_ask(
		registry,
		"INSERT INTO schema_versions VALUES (?1, ?2, ?3, ?4, ?6, ?7, ?8, ?9, ?10, ?11)",
		QD_CELLS(QD_NAME_CELLS(&schema->name),
	                 qd_cell_text(qd_schema_kind_name(schema->kind)),
	                 qd_cell_text(qd_buffer_text(&schema->record)),
	                 qd_cell_number(schema->dialect),
	                 qd_cell_text(addition->description ? addition->description : ""),
	                 qd_cell_text(qd_timestamp_format(qd_now_ms(), time)), source),
		NULL, NULL, error);
}

static int note_senders(struct qd_registry *registry, const struct qd_addition *addition,
                        struct qd_error *error)
{
	const struct qd_schema_name *name = &addition->schema.name;
	int rc = 0;

	QD_EACH_TEXT (producer, &addition->producers)
		if (rc == 0)
			rc = qd_registry_note_sending(registry, name,
			                              &(struct qd_sending){ .producer = producer },
			                              error);
	QD_EACH_TEXT (topic, &addition->topics)
		if (rc == 0)
			rc = qd_registry_note_sending(
				registry, name, &(struct qd_sending){ .topic = topic }, error);
	return rc;
}

static int write_announcement(struct qd_registry *registry, const struct qd_addition *addition,
                              struct qd_buffer *body, struct qd_error *error)
{
	const struct qd_version *previous = &addition->previous;
	struct qd_json_writer json = { .out = body };
	char text[QD_VERSION_TEXT_BYTES];
	int rc;

	qd_json_begin_object(&json, NULL);
	rc = qd_registry_describe(registry, &addition->schema.name, &json, error);
	if (previous->given > 0)
		qd_json_add_text(&json, "previous", qd_version_format(*previous, text));
	else
		qd_json_add_null(&json, "previous");
	qd_json_add_boolean(&json, "breaking",
	                    previous->given > 0 &&
	                            previous->major != addition->schema.name.version.major);
	qd_json_add_list(&json, "previous_consumers", &addition->parties.consumers);
	qd_json_end_object(&json);
	return rc == 0 && body->failed ? qd_fail_memory(error) : rc;
}

/* A3 */
static int announce_and_commit(struct qd_registry *registry, const struct qd_addition *addition,
                               struct qd_error *error)
{
	char string[sizeof(QD_ANNOUNCEMENT_TOPIC) + QD_EVENT_TYPE_MAX];
	struct qd_descriptor descriptor;
	struct qd_message message = { .descriptor = &descriptor };
	struct qd_buffer body = { 0 };
	struct qd_queue *topic = NULL;
	int rc = write_announcement(registry, addition, &body, error);

	qd_descriptor_init(&descriptor);
	descriptor.persistence = QD_PERSISTENT;
	descriptor.ccsid = QD_CCSID_UTF8;
	memcpy(descriptor.format, QD_TEXT_FORMAT, sizeof(QD_TEXT_FORMAT));
	message.body = qd_buffer_bytes(&body);
	(void)snprintf(string, sizeof(string), QD_ANNOUNCEMENT_TOPIC "%s",
	               addition->schema.name.type);
	if (rc == 0)
		rc = qd_open_topic(registry->connection, NULL, string, &topic, error);
	if (rc == 0)
		rc = qd_put(topic, &message, NULL, error);
	if (rc == 0)
		rc = qd_database_commit(registry->ledger, error);
	else
		qd_error_prefix(error, "cannot announce the version, so it was not added: ");
	qd_close(topic);
	qd_buffer_free(&body);
	return rc;
}

int qd_addition_commit(struct qd_registry *registry, struct qd_addition *addition,
                       struct qd_error *error)
{
	/* An announcement whose process died goes out first, so that they stay in order. */
	int rc = qd_undecided_each(registry->connection, NULL, NULL, error);
	struct qd_error ignored;

	if (rc == 0)
		rc = qd_database_begin(registry->ledger, error); /* A2 */
	if (rc == 0)
		rc = qd_addition_judge(registry, addition, error);
	if (rc == 0 && addition->breaks.length == 0) {
		rc = note_senders(registry, addition, error);
		if (rc == 0 && !addition->is_there)
			rc = insert(registry, addition, error);
		if (rc == 0)
			rc = addition->is_there ? qd_database_commit(registry->ledger, error)
			                        : announce_and_commit(registry, addition, error);
	}
	qd_database_roll_back(registry->ledger);
	(void)qd_back_out(registry->connection, 0, &ignored);
	return rc;
}

void qd_addition_free(struct qd_addition *addition)
{
	qd_schema_free(&addition->schema);
	qd_buffer_free(&addition->producers);
	qd_buffer_free(&addition->topics);
	qd_buffer_free(&addition->breaks);
	qd_parties_free(&addition->parties);
}
