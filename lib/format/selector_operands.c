/* selector_operands.c - what a selector's names, literals and functions stand for in SQL. */
#include "base/ascii.h"
#include "base/spelling.h"
#include "format/constants.h"
#include "format/id.h"
#include "format/selector_private.h"
#include "format/timestamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define MQMD "Root.MQMD."
#define JMS_ID_PREFIX "ID:"
#define NAME_BYTES 28

/* Names besides those of the table of fields. */
static const struct alias {
	char name[NAME_BYTES];
	char field[NAME_BYTES];
	enum qd_binding_source source;
	enum qd_selector_type type; /* where there is no field */
} aliases[] = {
#define FIELD(name, field)                                                                         \
	{                                                                                          \
		name, field, QD_SOURCE_FIELD, QD_VALUE_ANY                                         \
	}
	{ "body", "", QD_SOURCE_BODY, QD_VALUE_TEXT },
	{ "body_length", "", QD_SOURCE_BODY_LENGTH, QD_VALUE_NUMBER },
	{ "JMSDeliveryMode", "", QD_SOURCE_DELIVERY_MODE, QD_VALUE_TEXT },
	{ "JMSRedelivered", "", QD_SOURCE_REDELIVERED, QD_VALUE_CONDITION },
	{ "JMSXDeliveryCount", "", QD_SOURCE_DELIVERY_COUNT, QD_VALUE_NUMBER },
	FIELD("JMSCorrelationID", "correl_id"),
	FIELD("JMSExpiration", "expires"),
	FIELD("JMSMessageID", "msg_id"),
	FIELD("JMSPriority", "priority"),
	FIELD("JMSTimestamp", "put_time"),
	FIELD("JMSXAppID", "put_appl_name"),
	FIELD("JMSXGroupID", "group_id"),
	FIELD("JMSXGroupSeq", "msg_seq_number"),
	FIELD("JMSXUserID", "user"),
	FIELD(MQMD "AccountingToken", "accounting_token"),
	FIELD(MQMD "ApplIdentityData", "appl_identity"),
	FIELD(MQMD "ApplOriginData", "appl_origin"),
	FIELD(MQMD "BackoutCount", "backout_count"),
	FIELD(MQMD "CodedCharSetId", "ccsid"),
	FIELD(MQMD "CorrelId", "correl_id"),
	FIELD(MQMD "Encoding", "encoding"),
	FIELD(MQMD "Feedback", "feedback"),
	FIELD(MQMD "Format", "format"),
	FIELD(MQMD "GroupId", "group_id"),
	FIELD(MQMD "MsgFlags", "msg_flags"),
	FIELD(MQMD "MsgId", "msg_id"),
	FIELD(MQMD "MsgSeqNumber", "msg_seq_number"),
	FIELD(MQMD "MsgType", "msg_type"),
	FIELD(MQMD "Offset", "offset"),
	FIELD(MQMD "OriginalLength", "original_length"),
	FIELD(MQMD "Persistence", "persistent"),
	FIELD(MQMD "Priority", "priority"),
	FIELD(MQMD "PutApplName", "put_appl_name"),
	FIELD(MQMD "PutApplType", "put_appl_type"),
	FIELD(MQMD "ReplyToQ", "reply_to"),
	FIELD(MQMD "ReplyToQMgr", "reply_to_qmgr"),
	FIELD(MQMD "Report", "report"),
	FIELD(MQMD "UserIdentifier", "user"),
#undef FIELD
};

/* Each depends on its arguments alone, or on the clock. */
static const struct function {
	char name[NAME_BYTES];
	bool reads_json;
} functions[] = {
	{ "abs", false },         { "coalesce", false },
	{ "date", false },        { "datetime", false },
	{ "hex", false },         { "ifnull", false },
	{ "iif", false },         { "instr", false },
	{ "json_extract", true }, { "json_array_length", true },
	{ "json_type", true },    { "json_valid", false },
	{ "length", false },      { "lower", false },
	{ "ltrim", false },       { "max", false },
	{ "min", false },         { "nullif", false },
	{ "replace", false },     { "round", false },
	{ "rtrim", false },       { "strftime", false },
	{ "substr", false },      { "trim", false },
	{ "typeof", false },      { "unixepoch", false },
	{ "upper", false },
};

static const char *after_prefix(const char *text, const char *prefix)
{
	return qd_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

void qd_selector_splice(struct qd_selector_parser *parser, size_t start, size_t end,
                        const char *sql)
{
	struct qd_buffer *out = &parser->program->sql;
	struct qd_bytes added = qd_bytes_of(sql);

	if (parser->rc != 0 || !qd_buffer_reserve(out, added.length))
		return;
	memmove(out->data + start + added.length, out->data + end, out->length - end);
	memcpy(out->data + start, added.data, added.length);
	out->length = out->length - (end - start) + added.length;
}

/* ---- Names ---- */

/* A value is bound once, however often it is named.  Parameters count from 1. */
static size_t parameter_for(struct qd_selector_program *program, enum qd_binding_source source,
                            const struct qd_field *field, const char *property)
{
	struct qd_binder *binder = &program->binder;
	const struct qd_binding *known = QD_ITEMS(&binder->bindings, struct qd_binding);
	size_t count = QD_ITEM_COUNT(&binder->bindings, struct qd_binding);
	const char *names = qd_buffer_text(&binder->names);

	for (size_t i = 0; i < count && !binder->names.failed; i++)
		if (known[i].source == source && known[i].field == field &&
		    (!property ||
		     strcmp(names + known[i].name_offset + strlen(QD_USER_FOLDER), property) == 0))
			return i + 1;
	qd_binder_add(binder, source, field, qd_bytes_of(property ? property : ""));
	return count + 1;
}

size_t qd_selector_body_parameter(struct qd_selector_parser *parser)
{
	return parameter_for(parser->program, QD_SOURCE_BODY, NULL, NULL);
}

static void add_parameter(struct qd_selector_parser *parser, enum qd_binding_source source,
                          const struct qd_field *field, const char *property)
{
	qd_buffer_printf(&parser->program->sql, "?%zu ",
	                 parameter_for(parser->program, source, field, property));
}

static enum qd_selector_type type_of(const struct qd_field *field)
{
	if (field->type == QD_FIELD_PERSISTENCE)
		return QD_VALUE_CONDITION;
	if (field->type == QD_FIELD_HEX)
		return QD_VALUE_BYTES;
	return field->type < QD_FIELD_ID ? QD_VALUE_NUMBER : QD_VALUE_TEXT;
}

static const struct alias *find_alias(const char *name)
{
	for (size_t i = 0; i < QD_COUNT_OF(aliases); i++)
		if (strcmp(aliases[i].name, name) == 0)
			return &aliases[i];
	return NULL;
}

static void add_constant(struct qd_selector_parser *parser, struct qd_operand *operand,
                         const char *name)
{
	struct qd_error cause;
	int32_t value = 0;

	if (qd_constant_parse(name, &value, &cause) != 0)
		qd_selector_refuse(parser, operand->first.start, "%s", cause.text);
	qd_buffer_printf(&parser->program->sql, "%" PRId32 " ", value);
	operand->type = QD_VALUE_NUMBER;
}

static void add_property(struct qd_selector_parser *parser, const struct qd_operand *operand,
                         const char *name)
{
	const char *bare = after_prefix(name, "properties.");

	if (after_prefix(name, MQMD) || after_prefix(name, "dead_letter."))
		qd_selector_refuse(parser, operand->first.start,
		                   "there is no field %.64s; qdeck-selector(5) lists them", name);
	if (after_prefix(name, "body."))
		qd_selector_refuse(parser, operand->first.start,
		                   "a member of a JSON body is written body ->> '$.%.64s'",
		                   after_prefix(name, "body."));
	if (!bare)
		bare = after_prefix(name, QD_USER_FOLDER);
	if (bare && *bare == '\0')
		qd_selector_refuse(parser, operand->first.start, "a name must follow the dot");
	add_parameter(parser, QD_SOURCE_PROPERTY, NULL, bare ? bare : name);
}

void qd_selector_add_name(struct qd_selector_parser *parser, struct qd_operand *operand)
{
	const char *name = qd_selector_token_text(parser, &operand->first);
	const struct alias *alias = find_alias(name);

	operand->field = qd_field_find(alias ? alias->field : name);
	if (operand->field) {
		operand->type = type_of(operand->field);
		add_parameter(parser, QD_SOURCE_FIELD, operand->field, NULL);
	} else if (alias) {
		operand->type = alias->type;
		operand->is_body = alias->source == QD_SOURCE_BODY;
		add_parameter(parser, alias->source, NULL, NULL);
	} else if (qd_constant_has_prefix(name)) {
		add_constant(parser, operand, name);
	} else {
		add_property(parser, operand, name);
	}
}

bool qd_selector_add_function(struct qd_selector_parser *parser, struct qd_operand *operand)
{
	const char *name = qd_selector_token_text(parser, &operand->first);
	struct qd_spelling spelling = qd_spelling_of(name);
	struct qd_error cause;

	for (size_t i = 0; i < QD_COUNT_OF(functions); i++) {
		if (strcasecmp(functions[i].name, name) == 0) {
			qd_buffer_add_text(&parser->program->sql, functions[i].name);
			return functions[i].reads_json;
		}
		qd_spelling_offer(&spelling, functions[i].name);
	}
	qd_error_set(&cause, QD_RC_SELECTOR_SYNTAX_ERROR, "there is no function %.64s", name);
	(void)qd_spelling_suggest(&spelling, &cause);
	qd_selector_refuse(parser, operand->first.start, "%s", cause.text);
	return false;
}

/* ---- Literals ---- */

/* The digits of 0x"0AFC". */
static struct qd_bytes digits_of(const struct qd_selector_token *token)
{
	return (struct qd_bytes){ token->start + strlen("0x\""), token->length - strlen("0x\"\"") };
}

void qd_selector_add_literal(struct qd_selector_parser *parser, struct qd_operand *operand)
{
	const struct qd_selector_token *token = &operand->first;
	struct qd_buffer *sql = &parser->program->sql;

	operand->is_literal = token->kind == QD_LEXEME_STRING || token->kind == QD_LEXEME_BYTES;
	if (token->kind == QD_LEXEME_INTEGER) {
		operand->type = QD_VALUE_NUMBER;
		qd_buffer_printf(sql, "%" PRIu64 " ", token->integer);
	} else if (token->kind == QD_LEXEME_BYTES) {
		struct qd_bytes digits = digits_of(token);

		operand->type = QD_VALUE_BYTES;
		qd_buffer_printf(sql, "x'%.*s' ", (int)digits.length, (const char *)digits.data);
	} else {
		/* SQL spells these as MQ does. */
		operand->type = token->kind == QD_LEXEME_REAL ? QD_VALUE_NUMBER : QD_VALUE_TEXT;
		qd_buffer_printf(sql, "%.*s ", (int)token->length, token->start);
	}
}

static void add_quoted(struct qd_buffer *sql, const char *text, size_t length)
{
	qd_buffer_add_byte(sql, '\'');
	for (size_t i = 0; i < length; i++)
		qd_buffer_add(sql, text[i] == '\'' ? "''" : &text[i], text[i] == '\'' ? 2 : 1);
	qd_buffer_add_text(sql, "' ");
}

static int fail_empty(const struct qd_field *field, struct qd_error *error)
{
	return qd_fail(error, QD_RC_BAD_DATA, "an empty %s is NULL; test it with IS NULL",
	               field->name);
}

/* An id has several spellings, and is compared in the one that qd_id_format gives. */
static int adapt_id(const struct qd_selector_token *token, const char *text,
                    const struct qd_field *field, struct qd_buffer *sql, struct qd_error *error)
{
	bool is_bytes = token->kind == QD_LEXEME_BYTES;
	bool is_jms = strlen(text) > QD_ID_BYTES && after_prefix(text, JMS_ID_PREFIX);
	char spelling[QD_ID_TEXT_BYTES + 1]; /* one more, so that too many digits still fail */
	struct qd_id id;
	int rc;

	if (is_bytes || is_jms) {
		snprintf(spelling, sizeof(spelling), "0x%.*s", 2 * QD_ID_BYTES + 1,
		         text + strlen(is_jms ? JMS_ID_PREFIX : "0x"));
		text = spelling;
	}
	rc = qd_id_parse(qd_bytes_of(text), &id, error);
	if (rc != 0)
		return rc;
	if (!qd_id_is_set(&id))
		return fail_empty(field, error);
	add_quoted(sql, spelling, strlen(qd_id_format(&id, spelling)));
	return 0;
}

/* MQ pads its fields with blanks, so a selector written for it may do so too. */
static int adapt_text(const char *text, const struct qd_field *field, struct qd_buffer *sql,
                      struct qd_error *error)
{
	size_t length = strlen(text);

	while (field->type == QD_FIELD_TEXT && length > 0 && text[length - 1] == ' ')
		length--;
	add_quoted(sql, text, length);
	return length > 0 ? 0 : fail_empty(field, error);
}

static int adapt_number(const char *text, const struct qd_field *field, struct qd_buffer *sql,
                        struct qd_error *error)
{
	int32_t constant = 0;
	int64_t number = 0;
	int rc;

	if (field->type == QD_FIELD_TIME_MS || field->type == QD_FIELD_TIME_NS) {
		rc = qd_timestamp_parse(text, NULL, qd_now_ms(), &number, error);
	} else if (qd_constant_has_prefix(text)) {
		rc = qd_constant_parse(text, &constant, error);
		number = constant;
	} else {
		rc = qd_fail(error, QD_RC_BAD_DATA, "%s is not text; leave out the quotes",
		             field->name);
	}
	qd_buffer_printf(sql, "%" PRId64 " ", number);
	return rc;
}

void qd_selector_adapt(struct qd_selector_parser *parser, struct qd_operand *literal, size_t end,
                       const struct qd_field *field)
{
	struct qd_buffer sql = { 0 };
	struct qd_error cause;
	const char *text;
	int rc;

	if (!field || !literal->is_literal || field->type == QD_FIELD_HEX ||
	    (literal->type == QD_VALUE_BYTES && field->type != QD_FIELD_ID))
		return;
	text = qd_selector_token_text(parser, &literal->first);
	literal->type = type_of(field);
	if (field->type == QD_FIELD_ID)
		rc = adapt_id(&literal->first, text, field, &sql, &cause);
	else if (literal->type == QD_VALUE_TEXT)
		rc = adapt_text(text, field, &sql, &cause);
	else
		rc = adapt_number(text, field, &sql, &cause);
	if (rc != 0)
		qd_selector_refuse(parser, literal->first.start, "%s", cause.text);
	qd_selector_splice(parser, literal->start, end, qd_buffer_text(&sql));
	parser->program->sql.failed |= sql.failed;
	qd_buffer_free(&sql);
}

/* ---- JSON paths ---- */

/* Passes .name, ."name", [3] or [#-1].  NULL if it is none of them. */
static const char *after_step(const char *at)
{
	size_t length;

	if (after_prefix(at, ".\"")) {
		at = strchr(at + 2, '"');
		return at ? at + 1 : NULL;
	}
	if (*at == '.') {
		length = strcspn(at + 1, ".[");
		return length > 0 ? at + 1 + length : NULL;
	}
	if (*at != '[')
		return NULL;
	at += after_prefix(at, "[#-") ? strlen("[#-") : 1;
	length = qd_leading_digits(at);
	return length > 0 && at[length] == ']' ? at + length + 1 : NULL;
}

void qd_selector_check_path(struct qd_selector_parser *parser, const struct qd_operand *path,
                            bool may_be_label)
{
	const char *text;
	const char *at;

	if (!path->is_literal)
		return;
	text = qd_selector_token_text(parser, &path->first);
	if (may_be_label && *text != '$' && *text != '\0')
		return;
	for (at = after_prefix(text, "$"); at && *at != '\0';)
		at = after_step(at);
	if (!at)
		qd_selector_refuse(parser, path->first.start,
		                   "this is not a JSON path, such as '$.lines[0].amount'");
}
