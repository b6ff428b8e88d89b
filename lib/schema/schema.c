/* schema.c - tell the kinds of schema apart, and hand each its work. */
#include "schema/kind.h"

#include "format/text.h"

#include <strings.h>

static const struct qd_kind *const kinds[] = {
	[QD_SCHEMA_COPYBOOK] = &qd_record_kind,
	[QD_SCHEMA_JSON] = &qd_json_kind,
	[QD_SCHEMA_XSD] = &qd_xsd_kind,
};

const char *qd_schema_kind_name(enum qd_schema_kind kind)
{
	return kinds[kind]->name;
}

static enum qd_schema_kind kind_of(const char *path, char first)
{
	const char *ending = strrchr(path, '.');

	if (first == '<' || (ending && strcasecmp(ending, ".xsd") == 0))
		return QD_SCHEMA_XSD;
	if (first == '{' || first == '[' || (ending && strcasecmp(ending, ".json") == 0))
		return QD_SCHEMA_JSON;
	return QD_SCHEMA_COPYBOOK;
}

int qd_schema_read_file(struct qd_schema *schema, const char *path, struct qd_error *error)
{
	int rc = qd_text_load(path, QD_SCHEMA_BYTES_MAX, &schema->text, error);
	const char *text = qd_buffer_text(&schema->text);
	size_t blanks = strspn(text, " \t\r\n");

	if (rc == 0 && blanks == schema->text.length)
		return qd_fail(error, QD_RC_BAD_DATA, "%.200s is empty", path);
	schema->kind = kind_of(path, text[blanks]);
	return rc;
}

int qd_schema_compile(struct qd_schema *schema, qd_schema_importer *import, void *context,
                      struct qd_error *error)
{
	int rc = kinds[schema->kind]->compile(schema, import, context, error);

	if (schema->text.failed || schema->record.failed || schema->warnings.failed)
		return qd_fail_memory(error);
	return rc;
}

int qd_schema_to_utf8(struct qd_schema *schema, int32_t ccsid, struct qd_bytes *text,
                      struct qd_error *error)
{
	int rc;

	if (qd_ccsid_is_utf8(ccsid))
		return 0;
	qd_buffer_clear(&schema->converted);
	rc = qd_convert(&schema->converter, ccsid, QD_CCSID_UTF8, *text, &schema->converted, error);
	*text = qd_buffer_bytes(&schema->converted);
	return rc;
}

int qd_schema_validate(struct qd_schema *schema, struct qd_bytes body, int32_t ccsid,
                       struct qd_error *error)
{
	int rc = kinds[schema->kind]->validate(schema, body, ccsid, error);
	char version[QD_VERSION_TEXT_BYTES];

	if (rc == QD_RC_NOT_CONVERTED || rc == QD_RC_SOURCE_CCSID_ERROR ||
	    rc == QD_RC_TARGET_CCSID_ERROR)
		rc = error->reason = QD_RC_BAD_DATA;
	if (rc == QD_RC_BAD_DATA)
		qd_error_prefix(error, "not a valid %s@%s: ", schema->name.type,
		                qd_version_format(schema->name.version, version));
	return rc;
}

void qd_schema_free(struct qd_schema *schema)
{
	if (schema->compiled)
		kinds[schema->kind]->free(schema->compiled);
	qd_buffer_free(&schema->text);
	qd_buffer_free(&schema->record);
	qd_buffer_free(&schema->warnings);
	qd_buffer_free(&schema->converted);
	qd_converter_close(&schema->converter);
	*schema = (struct qd_schema){ 0 };
}
