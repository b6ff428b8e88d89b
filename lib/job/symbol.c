/*
 * symbol.c - define symbols, and put their values in operands and data.
 *
 * A value is put in once and is not read again for symbols.  Between apostrophes it stays between
 * them, whatever it holds.
 */
#include "job/jcl.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define VALUE_MAX 4096

static struct qd_jcl_symbol *find_symbol(const struct qd_buffer *symbols, struct qd_bytes name)
{
	QD_EACH (struct qd_jcl_symbol, symbol, symbols)
		if (strncasecmp(symbol->name, name.data, name.length) == 0 &&
		    symbol->name[name.length] == '\0')
			return symbol;
	return NULL;
}

void qd_jcl_define(struct qd_jcl *jcl, struct qd_job_place place, struct qd_buffer *symbols,
                   struct qd_jcl_symbol symbol)
{
	struct qd_jcl_symbol *known = find_symbol(symbols, qd_bytes_of(symbol.name));

	if (!qd_jcl_check_name(jcl->job, place, symbol.name, "symbol"))
		return;
	if (strlen(symbol.value) > VALUE_MAX)
		qd_jcl_error(jcl->job, place, "the value of %s is longer than %d bytes",
		             symbol.name, VALUE_MAX);
	else if (known && known->is_fixed && !symbol.is_fixed)
		known->is_used = true;
	else if (known)
		*known = symbol;
	else if (symbols->length < QD_JCL_ITEMS_MAX * sizeof(symbol))
		qd_jcl_add(jcl->job, symbols, &symbol, sizeof(symbol));
	else
		qd_jcl_give_up(jcl->job, place, "a job has at most %d symbols", QD_JCL_ITEMS_MAX);
}

/* ---- The request's symbols ---- */

int qd_job_add_setting(struct qd_buffer *settings, const char *setting, struct qd_error *error)
{
	size_t length = qd_jcl_name_length(setting);

	if (length == 0 || length > QD_JOB_NAME_MAX || setting[length] != '=')
		return qd_fail(error, QD_RC_USAGE, "'%.64s' is not NAME=VALUE", setting);
	if (strchr(setting, '\n') || strlen(setting + length + 1) > VALUE_MAX)
		return qd_fail(error, QD_RC_USAGE, "a value is one line of at most %d bytes",
		               VALUE_MAX);
	qd_buffer_printf(settings, "%s\n", setting);
	return settings->failed ? qd_fail_memory(error) : 0;
}

static int compare_symbols(const void *a, const void *b)
{
	return strcmp(((const struct qd_jcl_symbol *)a)->name,
	              ((const struct qd_jcl_symbol *)b)->name);
}

static void define_settings(struct qd_jcl *jcl, struct qd_job_place place)
{
	struct qd_buffer *symbols = &jcl->top.symbols;
	struct qd_buffer sorted = { 0 };
	struct qd_job *job = jcl->job;

	for (const char *at = jcl->request->settings; at && *at != '\0'; at += *at == '\n') {
		struct qd_jcl_symbol symbol = { .is_fixed = true };
		size_t length = strcspn(at, "=\n");

		symbol.name = qd_jcl_keep_upper(job, (struct qd_bytes){ at, length });
		at += length + (at[length] == '=');
		length = strcspn(at, "\n");
		symbol.value = qd_jcl_keep(job, (struct qd_bytes){ at, length });
		at += length;
		qd_jcl_define(jcl, place, symbols, symbol);
	}
	if (symbols->length > 0)
		qsort(symbols->data, QD_ITEM_COUNT(symbols, struct qd_jcl_symbol),
		      sizeof(struct qd_jcl_symbol), compare_symbols);
	QD_EACH (const struct qd_jcl_symbol, symbol, symbols)
		qd_buffer_printf(&sorted, "%s=%s\n", symbol->name, symbol->value);
	job->settings = qd_jcl_keep_buffer(job, &sorted);
}

static const char *user_name(struct qd_job *job)
{
	char room[4 * QD_KIB];
	struct passwd entry;
	struct passwd *found = NULL;

	if (getpwuid_r(geteuid(), &entry, room, sizeof(room), &found) != 0 || !found)
		return qd_jcl_printf(job, "%u", (unsigned)geteuid());
	return qd_jcl_keep(job, qd_bytes_of(found->pw_name));
}

void qd_jcl_define_first_symbols(struct qd_jcl *jcl)
{
	struct qd_job_place place = { jcl->job->file, 0 };

	define_settings(jcl, place);
	qd_jcl_define(jcl, place, &jcl->top.symbols,
	              (struct qd_jcl_symbol){ "RUNID", jcl->request->run_id, .is_used = true });
	qd_jcl_define(jcl, place, &jcl->top.symbols,
	              (struct qd_jcl_symbol){ "SYSUID", user_name(jcl->job), .is_used = true });
}

/* ---- Substitution ---- */

static bool is_exported(const struct qd_jcl *jcl, const struct qd_jcl_symbol *symbol)
{
	QD_EACH (const char *, name, &jcl->exports)
		if (qd_jcl_is(*name, "*") || qd_jcl_is(*name, symbol->name))
			return true;
	return false;
}

static struct qd_jcl_symbol *look_up(const struct qd_jcl *jcl, const char *text)
{
	struct qd_bytes name = { text, qd_jcl_name_length(text) };
	struct qd_jcl_symbol *symbol = NULL;

	for (const struct qd_jcl_frame *frame = jcl->frame; frame && !symbol; frame = frame->caller)
		symbol = find_symbol(&frame->symbols, name);
	return symbol;
}

static void add_value(struct qd_buffer *out, const char *value, bool is_quoted)
{
	for (; *value != '\0'; value++) {
		qd_buffer_add_byte(out, (uint8_t)*value);
		if (is_quoted && *value == '\'')
			qd_buffer_add_byte(out, '\'');
	}
}

/* The text is followed by something that is no part of a name. */
static const char *substitute(struct qd_jcl *jcl, struct qd_job_place place, struct qd_bytes text,
                              bool is_data)
{
	size_t limit = is_data ? QD_JCL_TEXT_MAX : QD_JCL_FIELD_MAX;
	const char *end = (const char *)text.data + text.length;
	struct qd_buffer out = { 0 };
	bool is_quoted = false;

	for (const char *at = text.data; at < end && out.length <= limit;) {
		struct qd_jcl_symbol *symbol = *at == '&' ? look_up(jcl, at + 1) : NULL;
		size_t length = at[0] == '&' && at[1] == '&' ? 2 : 1;

		if (symbol && (!is_data || is_exported(jcl, symbol))) {
			symbol->is_used = true;
			add_value(&out, symbol->value, is_quoted);
			at += 1 + strlen(symbol->name);
			at += *at == '.';
		} else {
			is_quoted ^= *at == '\'' && !is_data;
			qd_buffer_add(&out, at, length);
			at += length;
		}
	}
	if (out.length > limit)
		qd_jcl_give_up(jcl->job, place, "with its symbols this is longer than %zu KiB",
		               limit / QD_KIB);
	return qd_jcl_keep_buffer(jcl->job, &out);
}

const char *qd_jcl_substitute(struct qd_jcl *jcl, const struct qd_jcl_statement *statement)
{
	return substitute(jcl, statement->place, qd_bytes_of(statement->field), false);
}

struct qd_bytes qd_jcl_substitute_data(struct qd_jcl *jcl, const struct qd_jcl_statement *statement)
{
	if (jcl->exports.length == 0)
		qd_jcl_warn(jcl->job, statement->place,
		            "SYMBOLS replaces nothing without an earlier EXPORT SYMLIST=*");
	if (statement->data.length == 0)
		return statement->data;
	return qd_bytes_of(substitute(jcl, statement->place, statement->data, true));
}

/* Only one in upper case counts, since a shell and a URL have their own uses for &. */
struct qd_bytes qd_jcl_find_unknown_symbol(const char *text)
{
	for (const char *at = text; (at = strchr(at, '&')); at++) {
		if (at[1] == '&')
			at++;
		else if (isupper((unsigned char)at[1]))
			return (struct qd_bytes){ at + 1, QD_MIN(qd_jcl_name_length(at + 1),
				                                 QD_JOB_NAME_MAX) };
	}
	return (struct qd_bytes){ "", 0 };
}
