/*
 * template.c - compile a template into parts, each some literal text and then a value, and fill it.
 *
 * The parts point into one copy of the text, in which escapes are replaced where they stand.
 */
#include "format/template.h"

#include "format/base64.h"
#include "format/column.h"
#include "format/escape.h"
#include "format/json_writer.h"

#include <ctype.h>
#include <stdlib.h>

typedef void encoder(struct qd_buffer *out, struct qd_bytes value);

struct part {
	struct qd_bytes literal;
	struct qd_column column;
	encoder *encode; /* NULL: the value as it is */
};

struct qd_template {
	char *text;
	struct qd_buffer parts;
	struct qd_bytes ending; /* the literal text after the last value */
	struct qd_buffer value;
};

static void encode_json(struct qd_buffer *out, struct qd_bytes value)
{
	qd_json_add_string(&(struct qd_json_writer){ .out = out }, NULL, value);
}

static const struct {
	char name[8];
	encoder *encode;
} encodings[] = {
	{ "json", encode_json },
	{ "hex", qd_hex_encode },
	{ "base64", qd_base64_encode },
	{ "line", qd_escape },
};

/* ---- Compiling ---- */

static int unescape(char letter, char *byte, struct qd_error *error)
{
	static const char letters[] = "ntr0\\{}";
	static const char bytes[] = "\n\t\r\0\\{}";
	const char *found = letter != '\0' ? strchr(letters, letter) : NULL;

	if (!found)
		return qd_fail(error, QD_RC_USAGE,
		               "a backslash must be followed by n, t, r, 0, \\, { or }");
	*byte = bytes[found - letters];
	return 0;
}

/* Any other brace is literal, so that a template can be JSON. */
static bool starts_value(const char *at)
{
	return at[0] == '{' && isalpha((unsigned char)at[1]);
}

static int read_literal(char **at, struct qd_bytes *literal, struct qd_error *error)
{
	char *start = *at;
	size_t length = 0;
	int rc = 0;

	for (; rc == 0 && **at != '\0' && !starts_value(*at); (*at)++) {
		char byte = **at;

		if (byte == '\\')
			rc = unescape(*++*at, &byte, error);
		start[length++] = byte;
	}
	*literal = (struct qd_bytes){ start, length };
	return rc;
}

static int find_encoding(const char *name, encoder **encode, struct qd_error *error)
{
	for (size_t i = 0; i < QD_COUNT_OF(encodings); i++) {
		if (strcmp(name, encodings[i].name) == 0) {
			*encode = encodings[i].encode;
			return 0;
		}
	}
	return qd_fail(error, QD_RC_USAGE,
	               "there is no encoding '%.64s'; there are json, hex, base64 and line", name);
}

static int read_value(char **at, struct part *part, struct qd_error *error)
{
	char *name = *at + 1;
	char *end = strchr(name, '}');
	char *colon;
	int rc;

	if (!end)
		return qd_fail(error, QD_RC_USAGE, "'%.64s' has no closing brace", *at);
	*end = '\0';
	*at = end + 1;
	colon = strrchr(name, ':');
	if (colon)
		*colon = '\0';
	rc = qd_column_parse(name, &part->column, error);
	return rc == 0 && colon ? find_encoding(colon + 1, &part->encode, error) : rc;
}

static int read_parts(struct qd_template *template, struct qd_error *error)
{
	char *at = template->text;
	int rc;

	while ((rc = read_literal(&at, &template->ending, error)) == 0 && *at != '\0') {
		struct part part = { .literal = template->ending };

		rc = read_value(&at, &part, error);
		if (rc != 0)
			return rc;
		qd_buffer_add(&template->parts, &part, sizeof(part));
	}
	if (template->parts.failed)
		return qd_fail_memory(error);
	/* One written for printf(1) would drain a queue and show nothing of it. */
	if (rc == 0 && template->parts.length == 0)
		return qd_fail(
			error, QD_RC_USAGE,
			"the template names no field; write one such as '{msg_id} {body}\\n'");
	return rc;
}

int qd_template_compile(const char *text, struct qd_template **template, struct qd_error *error)
{
	struct qd_template *made = calloc(1, sizeof(*made));
	int rc;

	if (!made)
		return qd_fail_memory(error);
	made->text = strdup(text);
	rc = made->text ? read_parts(made, error) : qd_fail_memory(error);
	if (rc == 0)
		*template = made;
	else
		qd_template_free(made);
	return rc;
}

void qd_template_free(struct qd_template *template)
{
	if (!template)
		return;
	free(template->text);
	qd_buffer_free(&template->parts);
	qd_buffer_free(&template->value);
	free(template);
}

/* ---- Filling ---- */

void qd_template_fill(struct qd_template *template, const struct qd_message *message,
                      bool for_terminal, struct qd_buffer *out)
{
	const struct part *parts = QD_ITEMS(&template->parts, struct part);
	encoder *by_default = for_terminal ? qd_escape_lines : NULL;

	for (size_t i = 0; i < QD_ITEM_COUNT(&template->parts, struct part); i++) {
		encoder *encode = parts[i].encode ? parts[i].encode : by_default;

		qd_buffer_add(out, parts[i].literal.data, parts[i].literal.length);
		if (!encode) {
			qd_column_add(&parts[i].column, message, out);
			continue;
		}
		qd_buffer_clear(&template->value);
		qd_column_add(&parts[i].column, message, &template->value);
		encode(out, qd_buffer_bytes(&template->value));
		out->failed |= template->value.failed;
	}
	qd_buffer_add(out, template->ending.data, template->ending.length);
}
