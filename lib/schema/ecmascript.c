/* ecmascript.c - rewrite the few things that no option of PCRE2's gives ECMAScript's meaning. */
#include "schema/ecmascript.h"

#include <string.h>

/* Both go between brackets. */
#define BLANKS "\\t-\\r \\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000\\ufeff"
#define ALL_BUT_BLANKS                                                                             \
	"\\x00-\\x08\\x0e-\\x1f!-\\x9f\\xa1-\\u167f\\u1681-\\u1fff\\u200b-\\u2027\\u202a-\\u202e"  \
	"\\u2030-\\u205e\\u2060-\\u2fff\\u3001-\\ufefe\\uff00-\\N{U+10ffff}"

static const struct rewriting {
	const char *from;
	const char *outside; /* of brackets; NULL: it stays as it is */
	const char *inside;
} rewritings[] = {
	{ ".", "[^\\n\\r\\u2028\\u2029]", NULL },
	{ "\\s", "[" BLANKS "]", BLANKS },
	{ "\\S", "[^" BLANKS "]", ALL_BUT_BLANKS },
	{ "\\v", "\\x0b", "\\x0b" },
	{ "\\u{", "\\N{U+", "\\N{U+" },
	{ "[", NULL, "\\[" }, /* it starts no class of POSIX's */
};

static bool is_at(const char *at, const char *end, const char *text)
{
	return (size_t)(end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

/* Such as \w.  A hyphen beside one makes no range. */
static bool is_set_at(const char *at, const char *end)
{
	return end - at >= 2 && at[0] == '\\' && at[1] != '\0' && strchr("dDsSwW", at[1]);
}

/* Returns where the next piece starts. */
static const char *translate_piece(const char *at, const char *end, bool is_inside,
                                   struct qd_buffer *out)
{
	size_t length = at[0] == '\\' && end - at >= 2 ? 2 : 1;

	for (size_t i = 0; i < QD_COUNT_OF(rewritings); i++) {
		const char *to = is_inside ? rewritings[i].inside : rewritings[i].outside;

		if (to && is_at(at, end, rewritings[i].from)) {
			qd_buffer_add_text(out, to);
			return at + strlen(rewritings[i].from);
		}
	}
	qd_buffer_add(out, at, length);
	return at + length;
}

void qd_ecmascript_translate(struct qd_bytes expression, struct qd_buffer *out)
{
	const char *at = expression.data;
	const char *end = at + expression.length;
	bool is_inside = false;
	bool follows_set = false;

	while (at < end) {
		const char *piece = at;

		if (is_inside && *piece == '-' && (follows_set || is_set_at(piece + 1, end)))
			qd_buffer_add_byte(out, '\\');
		at = translate_piece(piece, end, is_inside, out);
		follows_set = is_set_at(piece, end);
		if (*piece == '[' || *piece == ']')
			is_inside = *piece == '[';
	}
}
