/* name.c - read, write and compare the names of schemas. */
#include "schema/name.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

bool qd_version_parse(struct qd_bytes text, struct qd_version *version)
{
	uint32_t *const parts[] = { &version->major, &version->minor, &version->patch };
	const char *letters = text.data;
	size_t at = text.length > 0 && (letters[0] == 'v' || letters[0] == 'V');

	*version = (struct qd_version){ 0 };
	while (version->given < QD_VERSION_PARTS) {
		size_t start = at;
		uint64_t number = 0;

		for (; at < text.length && isdigit((unsigned char)letters[at]); at++) {
			number = number * 10 + (uint64_t)(letters[at] - '0');
			if (number > QD_VERSION_PART_MAX)
				return false;
		}
		if (at == start)
			return false;
		*parts[version->given++] = (uint32_t)number;
		if (at == text.length || letters[at] != '.')
			return at == text.length;
		at++;
	}
	return false;
}

static bool is_type(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)text[i]) && (i == 0 || !strchr("._-", text[i])))
			return false;
	return length > 0 && length <= QD_EVENT_TYPE_MAX;
}

int qd_schema_name_parse(const char *text, struct qd_schema_name *name, struct qd_error *error)
{
	size_t length = strcspn(text, "@");

	*name = (struct qd_schema_name){ 0 };
	if (!is_type(text, length))
		return qd_fail(error, QD_RC_USAGE,
		               "'%.*s' is not a type; that is 1 to %d letters, digits and . _ -, "
		               "and starts with a letter or a digit",
		               (int)QD_MIN(length, QD_EVENT_TYPE_MAX), text, QD_EVENT_TYPE_MAX);
	memcpy(name->type, text, length);
	if (text[length] == '@' &&
	    !qd_version_parse(qd_bytes_of(text + length + 1), &name->version))
		return qd_fail(error, QD_RC_USAGE,
		               "'%.64s' is not a version such as 2, 2.1 or 2.1.0",
		               text + length + 1);
	return 0;
}

char *qd_version_format(struct qd_version version, char text[QD_VERSION_TEXT_BYTES])
{
	(void)snprintf(text, QD_VERSION_TEXT_BYTES, "%" PRIu32 ".%" PRIu32 ".%" PRIu32,
	               version.major, version.minor, version.patch);
	for (int parts = QD_VERSION_PARTS; parts > QD_MAX(version.given, 1); parts--)
		*strrchr(text, '.') = '\0';
	return text;
}

int qd_version_compare(struct qd_version a, struct qd_version b)
{
	if (a.major != b.major)
		return a.major < b.major ? -1 : 1;
	if (a.minor != b.minor)
		return a.minor < b.minor ? -1 : 1;
	return (a.patch > b.patch) - (a.patch < b.patch);
}
