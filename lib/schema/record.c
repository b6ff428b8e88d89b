/* record.c - a copybook as a schema: a body is one record, with sound digits and counts. */
#include "schema/record.h"

#include "base/os.h"

static int compile(struct qd_schema *schema, qd_schema_importer *import, void *context,
                   struct qd_error *error)
{
	struct qd_record_schema *record = qd_os_allocate(sizeof(*record));
	const struct qd_copybook_options options = {
		.record = schema->record.length > 0 ? qd_buffer_text(&schema->record) : NULL,
		.dialect = schema->dialect,
	};

	(void)import;
	(void)context;
	schema->compiled = record;
	if (!record)
		return qd_fail_memory(error);
	return qd_copybook_parse(NULL, qd_buffer_bytes(&schema->text), &options, &record->copybook,
	                         error);
}

static int validate(struct qd_schema *schema, struct qd_bytes body, int32_t ccsid,
                    struct qd_error *error)
{
	struct qd_record_schema *record = schema->compiled;
	int rc = 0;

	if (!record->codec || record->ccsid != ccsid) {
		qd_codec_close(record->codec);
		record->codec = NULL;
		record->ccsid = ccsid;
		rc = qd_codec_open(record->copybook, ccsid, 0, &record->codec, error);
	}
	if (rc == 0)
		rc = qd_codec_check(record->codec, body, error);
	if (rc == QD_RC_BAD_DATA && body.length > 0 && *(const char *)body.data == '{')
		qd_error_append(error, "; --copybook makes records of JSON");
	return rc;
}

static void free_compiled(void *compiled)
{
	struct qd_record_schema *record = compiled;

	qd_codec_close(record->codec);
	qd_copybook_free(record->copybook);
	qd_os_free(record);
}

const struct qd_kind qd_record_kind = { "copybook", compile, validate, free_compiled };
