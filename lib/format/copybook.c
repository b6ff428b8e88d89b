/*
 * copybook.c - make a layout from a copybook, whichever form its source has.
 *
 * Both forms are tried, since a wrong guess could lose fields in the margins or in comments.  If
 * both fit they must agree.  If neither does, the one that got further has the fault to report.
 */
#include "format/copybook_source.h"

#include "base/spelling.h"
#include "format/text.h"

#include <stdlib.h>
#include <strings.h>

#define RECORDS_NAMED_MAX 6

/* ---- Dialects ---- */

static const struct {
	char word[16];
	unsigned flag;
	unsigned opposite;
} dialect_words[] = {
	{ "ibm", QD_DIALECT_IBM, QD_DIALECT_GNUCOBOL },
	{ "gnucobol", QD_DIALECT_GNUCOBOL, QD_DIALECT_IBM },
	{ "tight-binary", QD_DIALECT_TIGHT_BINARY, 0 },
	{ "full-binary", QD_DIALECT_FULL_BINARY, 0 },
	{ "big-endian", QD_DIALECT_BIG_ENDIAN, QD_DIALECT_LITTLE_ENDIAN },
	{ "little-endian", QD_DIALECT_LITTLE_ENDIAN, QD_DIALECT_BIG_ENDIAN },
	{ "hex-float", QD_DIALECT_HEX_FLOAT, QD_DIALECT_IEEE_FLOAT },
	{ "ieee-float", QD_DIALECT_IEEE_FLOAT, QD_DIALECT_HEX_FLOAT },
	{ "ebcdic-sign", QD_DIALECT_EBCDIC_SIGN, 0 },
	{ "actual-size", QD_DIALECT_ACTUAL_SIZE, QD_DIALECT_MAXIMUM_SIZE },
	{ "maximum-size", QD_DIALECT_MAXIMUM_SIZE, QD_DIALECT_ACTUAL_SIZE },
	{ "decimal-comma", QD_DIALECT_DECIMAL_COMMA, 0 },
	{ "require-all", QD_DIALECT_REQUIRE_ALL, 0 },
};

static int add_dialect_word(const char *word, unsigned *dialect, struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(word);

	for (size_t i = 0; i < QD_COUNT_OF(dialect_words); i++) {
		qd_spelling_offer(&spelling, dialect_words[i].word);
		if (strcasecmp(word, dialect_words[i].word) != 0)
			continue;
		if (*dialect & dialect_words[i].opposite)
			return qd_fail(error, QD_RC_USAGE, "%s contradicts an earlier word", word);
		*dialect |= dialect_words[i].flag;
		return 0;
	}
	qd_error_set(error, QD_RC_USAGE, "there is no word '%s'", word);
	if (!qd_spelling_suggest(&spelling, error))
		for (size_t i = 0; i < QD_COUNT_OF(dialect_words); i++)
			qd_error_append(error, "%s %s", i == 0 ? "; there are" : ",",
			                dialect_words[i].word);
	return QD_RC_USAGE;
}

int qd_dialect_parse(const char *list, unsigned *dialect, struct qd_error *error)
{
	int rc = 0;

	while (rc == 0 && *(list += strspn(list, ", ")) != '\0') {
		char word[QD_SPELLING_MAX + 1] = "";
		size_t length = strcspn(list, ", ");

		memcpy(word, list, QD_MIN(length, QD_SPELLING_MAX));
		rc = add_dialect_word(word, dialect, error);
		list += length;
	}
	return rc;
}

/* ---- Memory ---- */

void *qd_copybook_allocate(struct qd_copybook *copybook, size_t bytes)
{
	void **place = qd_buffer_extend(&copybook->blocks, sizeof(*place));

	if (place)
		*place = calloc(1, bytes);
	return place ? *place : NULL;
}

char *qd_copybook_keep(struct qd_copybook *copybook, struct qd_bytes text)
{
	char *copy = qd_copybook_allocate(copybook, text.length + 1);

	return copy && text.length > 0 ? memcpy(copy, text.data, text.length) : copy;
}

void qd_copybook_free(struct qd_copybook *copybook)
{
	if (!copybook)
		return;
	for (size_t i = 0; i < QD_ITEM_COUNT(&copybook->blocks, void *); i++)
		free(QD_ITEMS(&copybook->blocks, void *)[i]);
	qd_buffer_free(&copybook->blocks);
	free(copybook);
}

const struct qd_item *qd_copybook_root(const struct qd_copybook *copybook)
{
	return copybook->root;
}

unsigned qd_copybook_dialect(const struct qd_copybook *copybook)
{
	return copybook->dialect;
}

bool qd_copybook_varies(const struct qd_copybook *copybook)
{
	return copybook->counted_tables > 0;
}

/* ---- Parsing ---- */

struct attempt {
	struct qd_copybook *copybook;
	struct qd_buffer words;
	const struct qd_item *records;
	unsigned line; /* of a fault, or 0 */
	struct qd_error error;
};

static int read_as(enum qd_source_form form, struct qd_bytes source, unsigned dialect,
                   struct attempt *attempt)
{
	int rc;

	attempt->copybook = calloc(1, sizeof(*attempt->copybook));
	if (!attempt->copybook)
		return qd_fail_memory(&attempt->error);
	attempt->copybook->dialect = dialect;
	rc = qd_copybook_scan(attempt->copybook, source, form, &attempt->words, &attempt->line,
	                      &attempt->error);
	if (rc != 0)
		return rc;
	return qd_copybook_read_entries(attempt->copybook,
	                                QD_ITEMS(&attempt->words, struct qd_cobol_word),
	                                &attempt->records, &attempt->line, &attempt->error);
}

static void discard(struct attempt *attempt)
{
	qd_copybook_free(attempt->copybook);
	qd_buffer_free(&attempt->words);
}

static int read_either_form(struct qd_bytes source, unsigned dialect, struct attempt *attempt)
{
	struct attempt fixed = { 0 };
	int rc = read_as(QD_SOURCE_FREE, source, dialect, attempt);
	int fixed_rc;

	if ((rc != 0 && rc != QD_RC_BAD_DATA) || qd_source_is_plainly_free(source))
		return rc;
	fixed_rc = read_as(QD_SOURCE_FIXED, source, dialect, &fixed);
	if (rc == 0 && fixed_rc == 0 &&
	    attempt->copybook->item_count != fixed.copybook->item_count) {
		fixed.line = 0;
		fixed_rc = qd_fail(
			&fixed.error, QD_RC_BAD_DATA,
			"it has other items in fixed form than in free; say which it is with "
			"a first line >>SOURCE FIXED or >>SOURCE FREE, from column 8");
	} else if (fixed_rc != 0 && (rc == 0 || fixed.line < attempt->line)) {
		discard(&fixed);
		return rc;
	}
	discard(attempt);
	*attempt = fixed;
	return fixed_rc;
}

static int refuse_choice(const struct qd_item *record, const char *name, struct qd_error *error)
{
	if (name)
		qd_error_set(error, QD_RC_BAD_DATA, "it has no record %.64s; --record takes", name);
	else
		qd_error_set(error, QD_RC_BAD_DATA, "it has several records; with --record choose");
	for (int count = 0; record && count <= RECORDS_NAMED_MAX; record = record->next, count++)
		qd_error_append(error, "%s %s",
		                count == 0     ? ""
		                : record->next ? ","
		                               : " or",
		                count < RECORDS_NAMED_MAX ? record->name : "...");
	return QD_RC_BAD_DATA;
}

/* Without a name, items of level 77 count only if there is nothing else. */
static const struct qd_item *choose(const struct qd_item *records, const char *name)
{
	const struct qd_item *chosen = NULL;

	if (!name && !records->next)
		return records;
	for (const struct qd_item *record = records; record; record = record->next) {
		if (name ? strcasecmp(record->name, name) != 0 : record->level == QD_LEVEL_ALONE)
			continue;
		if (chosen)
			return name ? chosen : NULL;
		chosen = record;
	}
	return chosen;
}

static int make_layout(struct qd_bytes source, const struct qd_copybook_options *options,
                       struct attempt *attempt)
{
	const struct qd_item *record;
	int rc;

	if (source.length > QD_COPYBOOK_BYTES_MAX)
		return qd_fail(&attempt->error, QD_RC_BAD_DATA,
		               "a copybook has at most %zu MiB; is this the file of records?",
		               QD_COPYBOOK_BYTES_MAX / QD_MIB);
	rc = read_either_form(source, options->dialect, attempt);
	if (rc != 0)
		return rc;
	attempt->line = 0;
	record = choose(attempt->records, options->record);
	if (!record)
		return refuse_choice(attempt->records, options->record, &attempt->error);
	return qd_copybook_lay_out(attempt->copybook, qd_cobol_entry_of(record), &attempt->line,
	                           &attempt->error);
}

int qd_copybook_parse(const char *name, struct qd_bytes source,
                      const struct qd_copybook_options *options, struct qd_copybook **copybook,
                      struct qd_error *error)
{
	struct attempt attempt = { 0 };
	int rc = make_layout(source, options, &attempt);

	*copybook = NULL;
	if (rc == 0) {
		*copybook = attempt.copybook;
		attempt.copybook = NULL;
	} else {
		*error = attempt.error;
		if (name && attempt.line > 0)
			qd_error_prefix(error, "line %u: ", attempt.line);
		if (name)
			qd_error_prefix(error, "%.200s: ", name);
	}
	discard(&attempt);
	return rc;
}

/* ---- Files ---- */

int qd_copybook_load(const struct qd_copybook_file *file, struct qd_copybook **copybook,
                     struct qd_error *error)
{
	struct qd_buffer text = { 0 };
	int rc = qd_text_load(file->path, QD_COPYBOOK_BYTES_MAX, &text, error);

	*copybook = NULL;
	if (rc == 0)
		rc = qd_copybook_parse(file->path, qd_buffer_bytes(&text), &file->options, copybook,
		                       error);
	qd_buffer_free(&text);
	return rc;
}
