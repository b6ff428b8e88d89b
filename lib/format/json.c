/* json.c - load json-c, and turn its complaints into errors. */
#include "format/json.h"

#include "format/escape.h"

#include <limits.h>

struct qd_json_c qd_json_c;
static struct qd_library library = QD_LIBRARY("libjson-c.so.5", QD_JSON_C_FUNCTIONS, &qd_json_c);

static int start(struct qd_json_parser *parser, struct qd_error *error)
{
	int rc = qd_library_load(&library, "reading JSON", error);

	if (rc != 0)
		return rc;
	parser->tokener = qd_json_c.json_tokener_new_ex(QD_JSON_DEPTH_MAX);
	if (!parser->tokener)
		return qd_fail_memory(error);
	qd_json_c.json_tokener_set_flags(parser->tokener, JSON_TOKENER_STRICT);
	return 0;
}

int qd_json_parse(struct qd_json_parser *parser, struct qd_bytes text, struct qd_error *error)
{
	int rc = parser->tokener ? 0 : start(parser, error);
	enum json_tokener_error cause;
	size_t end;

	if (rc != 0)
		return rc;
	if (text.length >= INT_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "JSON of 2 GiB or more cannot be read");
	if (!qd_utf8_is_valid(text))
		return qd_fail(error, QD_RC_BAD_DATA, "it is not UTF-8, as JSON must be");
	qd_json_c.json_object_put(parser->value);
	qd_json_c.json_tokener_reset(parser->tokener);
	parser->value =
		qd_json_c.json_tokener_parse_ex(parser->tokener, text.data, (int)text.length);
	end = qd_json_c.json_tokener_get_parse_end(parser->tokener);
	/* Only a NUL tells json-c that no more of a bare number or word is to come. */
	if (qd_json_c.json_tokener_get_error(parser->tokener) == json_tokener_continue)
		parser->value = qd_json_c.json_tokener_parse_ex(parser->tokener, "", 1);
	cause = qd_json_c.json_tokener_get_error(parser->tokener);
	if (cause == json_tokener_success && end == text.length)
		return 0;
	if (cause == json_tokener_error_depth)
		return qd_fail(error, QD_RC_BAD_DATA, "JSON is nested more than %d deep",
		               QD_JSON_DEPTH_MAX);
	if (cause == json_tokener_success)
		cause = json_tokener_error_parse_unexpected;
	return qd_fail(error, QD_RC_BAD_DATA, "it is not JSON: %s at byte %zu",
	               qd_json_c.json_tokener_error_desc(cause), end + 1);
}

void qd_json_parser_free(struct qd_json_parser *parser)
{
	if (parser->tokener) {
		qd_json_c.json_object_put(parser->value);
		qd_json_c.json_tokener_free(parser->tokener);
	}
	*parser = (struct qd_json_parser){ 0 };
}
