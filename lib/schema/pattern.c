/* pattern.c - load PCRE2, have it read as ECMAScript does, and say what each format is. */
#include "schema/pattern.h"

#include "base/library.h"
#include "base/os.h"
#include "schema/ecmascript.h"

#include <arpa/inet.h>
#include <stdio.h>

#ifdef QD_HAVE_LIBPCRE2

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define AS_ECMASCRIPT                                                                              \
	(PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS |             \
	 PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C)
#define HEAP_KIB_MAX (256 * 1024)
#define COMPLAINT_BYTES 160

/* clang-format off */
#define PCRE_FUNCTIONS(X) \
	X(pcre2_code_free_8) \
	X(pcre2_compile_8) \
	X(pcre2_get_error_message_8) \
	X(pcre2_jit_compile_8) \
	X(pcre2_match_8) \
	X(pcre2_match_context_create_8) \
	X(pcre2_match_context_free_8) \
	X(pcre2_match_data_create_8) \
	X(pcre2_match_data_free_8) \
	X(pcre2_set_callout_8) \
	X(pcre2_set_heap_limit_8)
/* clang-format on */

static struct {
	PCRE_FUNCTIONS(QD_LIBRARY_POINTER)
} pcre;
static struct qd_library library = QD_LIBRARY("libpcre2-8.so.0", PCRE_FUNCTIONS, &pcre);

/* Making machine code pays only for a pattern that is used this often. */
#define USES_BEFORE_COMPILING 100

/*
 * PCRE2's own limit starts afresh at each place in a text, so the work can grow with the square of
 * its length.  A long text is therefore matched by a slower program, which reports each step.
 */
#define UNMETERED_BYTES_MAX 4096
#define STEPS_AT_LEAST 10000000
#define STEPS_PER_BYTE 100

struct program {
	pcre2_code *code;
	uint64_t uses;
};

struct qd_pattern {
	struct program plain;
	struct program metered; /* has no code if that would be too large for PCRE2 */
	pcre2_match_data *match;
	pcre2_match_context *limits;
	bool (*confirm)(struct qd_bytes text); /* what a format needs besides; may be NULL */

	/* Of the metered match in hand. */
	int64_t steps_left;
	size_t position;
};

/* Each byte that the match has passed over counts as a step too. */
static int count_steps(pcre2_callout_block *callout, void *context)
{
	struct qd_pattern *pattern = context;

	pattern->steps_left--;
	if (callout->current_position > pattern->position)
		pattern->steps_left -= (int64_t)(callout->current_position - pattern->position);
	pattern->position = callout->current_position;
	return pattern->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static int make_programs(struct qd_pattern *pattern, const char *text, size_t length,
                         struct qd_error *error)
{
	PCRE2_UCHAR complaint[COMPLAINT_BYTES];
	PCRE2_SIZE offset;
	int code;

	pattern->plain.code =
		pcre.pcre2_compile_8((PCRE2_SPTR)text, length, AS_ECMASCRIPT, &code, &offset, NULL);
	if (!pattern->plain.code) {
		pcre.pcre2_get_error_message_8(code, complaint, sizeof(complaint));
		return qd_fail(error, QD_RC_BAD_DATA, "it is not a regular expression: %s",
		               (const char *)complaint);
	}
	pattern->metered.code = pcre.pcre2_compile_8(
		(PCRE2_SPTR)text, length, AS_ECMASCRIPT | PCRE2_AUTO_CALLOUT, &code, &offset, NULL);
	pattern->match = pcre.pcre2_match_data_create_8(1, NULL);
	pattern->limits = pcre.pcre2_match_context_create_8(NULL);
	if (!pattern->match || !pattern->limits)
		return qd_fail_memory(error);
	pcre.pcre2_set_heap_limit_8(pattern->limits, HEAP_KIB_MAX);
	pcre.pcre2_set_callout_8(pattern->limits, count_steps, pattern);
	return 0;
}

int qd_pattern_compile(struct qd_bytes expression, struct qd_pattern **pattern,
                       struct qd_error *error)
{
	int rc = qd_library_load(&library, "a schema with a pattern or a format", error);
	struct qd_pattern *made = rc == 0 ? qd_os_allocate(sizeof(*made)) : NULL;
	struct qd_buffer translated = { 0 };
	const char *text;

	*pattern = NULL;
	if (!made)
		return rc != 0 ? rc : qd_fail_memory(error);
	qd_ecmascript_translate(expression, &translated);
	text = qd_buffer_text(&translated);
	rc = translated.failed ? qd_fail_memory(error)
	                       : make_programs(made, text, translated.length, error);
	qd_buffer_free(&translated);
	if (rc == 0)
		*pattern = made;
	else
		qd_pattern_free(made);
	return rc;
}

static int search(struct qd_pattern *pattern, const struct program *program, struct qd_bytes text,
                  uint32_t options)
{
	pattern->steps_left = STEPS_AT_LEAST + STEPS_PER_BYTE * (int64_t)text.length;
	pattern->position = 0;
	return pcre.pcre2_match_8(program->code, text.data, text.length, 0, options, pattern->match,
	                          pattern->limits);
}

int qd_pattern_match(struct qd_pattern *pattern, struct qd_bytes text, bool *matches,
                     struct qd_error *error)
{
	bool is_metered = text.length > UNMETERED_BYTES_MAX && pattern->metered.code;
	struct program *program = is_metered ? &pattern->metered : &pattern->plain;
	int code;

	/* Where that is not allowed, the pattern goes on being interpreted. */
	if (++program->uses == USES_BEFORE_COMPILING)
		(void)pcre.pcre2_jit_compile_8(program->code, PCRE2_JIT_COMPLETE);
	code = search(pattern, program, text, 0);
	if (code == PCRE2_ERROR_JIT_STACKLIMIT)
		code = search(pattern, program, text, PCRE2_NO_JIT);
	*matches = code >= 0 && (!pattern->confirm || pattern->confirm(text));
	if (code < 0 && code != PCRE2_ERROR_NOMATCH)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "the schema's pattern takes too much work to match; simplify it");
	return 0;
}

void qd_pattern_free(struct qd_pattern *pattern)
{
	if (!pattern)
		return;
	pcre.pcre2_code_free_8(pattern->plain.code);
	pcre.pcre2_code_free_8(pattern->metered.code);
	pcre.pcre2_match_data_free_8(pattern->match);
	pcre.pcre2_match_context_free_8(pattern->limits);
	qd_os_free(pattern);
}

#else

struct qd_pattern {
	bool (*confirm)(struct qd_bytes text);
};

static int fail_left_out(struct qd_error *error)
{
	return qd_fail(
		error, QD_RC_UNAVAILABLE,
		"this qdeck was built without libpcre2, which a schema's patterns and formats "
		"need; install libpcre2-dev and build it again");
}

int qd_pattern_compile(struct qd_bytes expression, struct qd_pattern **pattern,
                       struct qd_error *error)
{
	(void)expression;
	*pattern = NULL;
	return fail_left_out(error);
}

int qd_pattern_match(struct qd_pattern *pattern, struct qd_bytes text, bool *matches,
                     struct qd_error *error)
{
	(void)pattern;
	(void)text;
	*matches = false;
	return fail_left_out(error);
}

void qd_pattern_free(struct qd_pattern *pattern)
{
	qd_os_free(pattern);
}

#endif

/* ---- Formats ---- */

#define LEAP_YEAR "(?:\\d\\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)"
#define MONTH_AND_DAY                                                                              \
	"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|"                \
	"(?:0[13578]|1[02])-31)"
#define DATE "(?:\\d{4}-" MONTH_AND_DAY "|" LEAP_YEAR "-02-29)"
#define HOUR_AND_MINUTE "(?:[01]\\d|2[0-3]):[0-5]\\d"
#define TIME HOUR_AND_MINUTE ":(?:[0-5]\\d|60)(?:\\.\\d+)?(?:[Zz]|[+-]" HOUR_AND_MINUTE ")"
#define DAYS "(?:\\d+Y)?(?:\\d+M)?(?:\\d+D)?"
#define HOURS "(?:T(?=\\d)(?:\\d+H)?(?:\\d+M)?(?:\\d+S)?)?"
#define LABEL "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
#define HOST "(?=.{1,253}$)" LABEL "(?:\\." LABEL ")*"
#define ATOM "[\\w!#$%&'*+/=?^`{|}~-]+"
#define MAILBOX "(?:" ATOM "(?:\\." ATOM ")*|\"(?:[ !#-\\[\\]-~]|\\\\[ -~])*\")"
#define OCTET "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define HEX "[0-9A-Fa-f]"
#define URI_PART "(?:[\\w.~:/?#\\[\\]@!$&'()*+,;=-]++|%" HEX "{2})*+"

static bool is_ipv6(struct qd_bytes text)
{
	char copy[INET6_ADDRSTRLEN];
	struct in6_addr address;

	(void)snprintf(copy, sizeof(copy), "%.*s", (int)text.length, (const char *)text.data);
	return inet_pton(AF_INET6, copy, &address) == 1;
}

static const struct {
	const char *name;
	const char *expression;
	bool (*confirm)(struct qd_bytes text);
} formats[] = {
	{ "date", "^" DATE "$", NULL },
	{ "date-time", "^" DATE "[Tt]" TIME "$", NULL },
	{ "duration", "^P(?!$)(?:\\d+W|" DAYS HOURS ")$", NULL },
	{ "email", "^" MAILBOX "@(?:" HOST "|\\[[\\w:.]+\\])$", NULL },
	{ "hostname", "^" HOST "$", NULL },
	{ "ipv4", "^" OCTET "(?:\\." OCTET "){3}$", NULL },
	{ "ipv6", "^[0-9A-Fa-f:.]{2,45}$", is_ipv6 },
	{ "time", "^" TIME "$", NULL },
	{ "uri", "^[A-Za-z][A-Za-z0-9+.-]*:" URI_PART "$", NULL },
	{ "uri-reference", "^" URI_PART "$", NULL },
	{ "uuid", "^" HEX "{8}(?:-" HEX "{4}){3}-" HEX "{12}$", NULL },
};

int qd_pattern_of_format(const char *format, struct qd_pattern **pattern, struct qd_error *error)
{
	*pattern = NULL;
	for (size_t i = 0; i < QD_COUNT_OF(formats); i++) {
		if (strcmp(format, formats[i].name) != 0)
			continue;
		int rc = qd_pattern_compile(qd_bytes_of(formats[i].expression), pattern, error);

		if (*pattern)
			(*pattern)->confirm = formats[i].confirm;
		return rc;
	}
	return 0;
}
