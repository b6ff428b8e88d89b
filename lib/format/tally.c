/*
 * tally.c - count messages by the values of some of their fields.
 *
 * A row's key is the text that will be printed for it: JSON members, or escaped cells that each
 * end with a tab.  The rows are in a search tree, which no choice of values can make slow.
 */
#include "format/tally.h"

#include "format/escape.h"
#include "format/jsonl_writer.h"
#include "format/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

struct row {
	uint64_t count;
	const char *key; /* follows the row in memory */
};

struct qd_tally {
	char *names;
	struct qd_column columns[QD_TALLY_COLUMNS_MAX];
	size_t column_count;
	bool as_json;

	void *tree;
	struct qd_buffer rows; /* of pointers */
	size_t key_bytes;
	struct qd_buffer key;
	struct qd_buffer value;
};

static int add_column(struct qd_tally *tally, const char *name, struct qd_error *error)
{
	struct qd_column *column = &tally->columns[tally->column_count];
	int rc;

	if (tally->column_count == QD_TALLY_COLUMNS_MAX)
		return qd_fail(error, QD_RC_USAGE, "at most %d fields can be counted by",
		               QD_TALLY_COLUMNS_MAX);
	rc = qd_column_parse(name + strspn(name, " "), column, error);
	if (rc != 0)
		return rc;
	if (!tally->as_json && column->field && column->field->type == QD_FIELD_REASON)
		column->kind = QD_COLUMN_REASON_NAME;
	tally->column_count++;
	return 0;
}

int qd_tally_new(const char *names, bool as_json, struct qd_tally **tally, struct qd_error *error)
{
	struct qd_tally *made = calloc(1, sizeof(*made));
	char *rest;
	int rc = 0;

	if (!made)
		return qd_fail_memory(error);
	made->as_json = as_json;
	rest = made->names = strdup(names);
	if (!rest)
		rc = qd_fail_memory(error);
	while (rc == 0 && rest)
		rc = add_column(made, strsep(&rest, ","), error);
	if (rc == 0)
		*tally = made;
	else
		qd_tally_free(made);
	return rc;
}

void qd_tally_free(struct qd_tally *tally)
{
	if (!tally)
		return;
	tdestroy(tally->tree, free);
	qd_buffer_free(&tally->rows);
	qd_buffer_free(&tally->key);
	qd_buffer_free(&tally->value);
	free(tally->names);
	free(tally);
}

/* ---- Counting ---- */

static void add_cell(struct qd_tally *tally, const struct qd_column *column,
                     const struct qd_message *message)
{
	qd_buffer_clear(&tally->value);
	qd_column_add(column, message, &tally->value);
	qd_escape(&tally->key,
	          tally->value.length > 0 ? qd_buffer_bytes(&tally->value) : qd_bytes_of("-"));
	qd_buffer_add_byte(&tally->key, '\t');
	tally->key.failed |= tally->value.failed;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct row *)a)->key, ((const struct row *)b)->key);
}

static int add_row(struct qd_tally *tally, struct qd_error *error)
{
	size_t key_bytes = tally->key.length + 1;
	struct row *row;

	if (QD_ITEM_COUNT(&tally->rows, struct row *) == QD_TALLY_ROWS_MAX ||
	    key_bytes > QD_TALLY_BYTES_MAX - tally->key_bytes)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "there are too many different values to count (%d rows or %zu MiB)",
		               QD_TALLY_ROWS_MAX, QD_TALLY_BYTES_MAX / QD_MIB);
	row = malloc(sizeof(*row) + key_bytes);
	if (!row)
		return qd_fail_memory(error);
	*row = (struct row){ .count = 1, .key = memcpy(row + 1, tally->key.data, key_bytes) };
	if (!tsearch(row, &tally->tree, compare_keys)) {
		free(row);
		return qd_fail_memory(error);
	}
	tally->key_bytes += key_bytes;
	qd_buffer_add(&tally->rows, (const void *)&row, sizeof(struct row *));
	return tally->rows.failed ? qd_fail_memory(error) : 0;
}

int qd_tally_count(struct qd_tally *tally, const struct qd_message *message, struct qd_error *error)
{
	struct qd_json_writer json = { .out = &tally->key };
	struct row wanted = { 0 };
	struct row **found;

	qd_buffer_clear(&tally->key);
	for (size_t i = 0; i < tally->column_count; i++) {
		if (tally->as_json)
			qd_json_add_column(&json, &tally->columns[i], message);
		else
			add_cell(tally, &tally->columns[i], message);
	}
	wanted.key = qd_buffer_text(&tally->key);
	if (tally->key.failed)
		return qd_fail_memory(error);
	found = (struct row **)tfind(&wanted, &tally->tree, compare_keys);
	if (!found)
		return add_row(tally, error);
	(*found)->count++;
	return 0;
}

/* ---- Writing ---- */

static int compare_counts(const void *a, const void *b)
{
	const struct row *first = *(const struct row *const *)a;
	const struct row *second = *(const struct row *const *)b;

	if (first->count != second->count)
		return first->count > second->count ? -1 : 1;
	return compare_keys(first, second);
}

static void add_heading(const struct qd_tally *tally, struct qd_buffer *cells)
{
	qd_buffer_add_text(cells, "COUNT\t");
	for (size_t i = 0; i < tally->column_count; i++) {
		size_t start = cells->length;

		qd_escape(cells, qd_bytes_of(tally->columns[i].name));
		for (size_t at = start; at < cells->length; at++)
			cells->data[at] = (uint8_t)toupper(cells->data[at]);
		qd_buffer_add_byte(cells, '\t');
	}
	qd_buffer_add_byte(cells, '\n');
}

int qd_tally_finish(struct qd_tally *tally, struct qd_buffer *out, struct qd_error *error)
{
	struct row **rows = QD_ITEMS(&tally->rows, struct row *);
	size_t count = QD_ITEM_COUNT(&tally->rows, struct row *);
	struct qd_buffer *cells = &tally->value;

	if (count > 0)
		qsort((void *)rows, count, sizeof(struct row *), compare_counts);
	qd_buffer_clear(cells);
	add_heading(tally, cells);
	for (size_t i = 0; i < count; i++) {
		if (tally->as_json)
			qd_buffer_printf(out, "{\"count\":%" PRIu64 ",%s}\n", rows[i]->count,
			                 rows[i]->key);
		else
			qd_buffer_printf(cells, "%" PRIu64 "\t%s\n", rows[i]->count, rows[i]->key);
	}
	if (!tally->as_json)
		qd_table_align(qd_buffer_bytes(cells), QD_TABLE_RIGHT(0), out);
	return out->failed || cells->failed ? qd_fail_memory(error) : 0;
}
