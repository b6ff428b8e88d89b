/* table.c - line up cells of text in columns. */
#include "format/table.h"

#include "format/escape.h"

#define GAP 2
#define WIDTH_MAX 64 /* a longer cell sticks out, and does not widen the other rows */

struct cell {
	struct qd_bytes text;
	size_t column;
	size_t width; /* in characters */
	bool ends_row;
};

static bool starts_character(uint8_t byte)
{
	return (byte & 0xc0) != 0x80;
}

/* Steps a cell that starts with ends_row set. */
static bool next_cell(struct qd_scanner *scanner, struct cell *cell)
{
	const uint8_t *tab = scanner->left > 0 ? memchr(scanner->at, '\t', scanner->left) : NULL;

	if (!tab)
		return false;
	cell->column = cell->ends_row ? 0 : QD_MIN(cell->column + 1, QD_TABLE_COLUMNS_MAX - 1);
	cell->width = 0;
	for (const uint8_t *at = scanner->at; at < tab; at++)
		cell->width += starts_character(*at);
	cell->text = qd_scan_bytes(scanner, (size_t)(tab - scanner->at));
	(void)qd_scan_byte(scanner);
	cell->ends_row = scanner->left == 0 || *scanner->at == '\n';
	if (cell->ends_row)
		(void)qd_scan_byte(scanner);
	return true;
}

static void add_blanks(struct qd_buffer *out, size_t count)
{
	void *at = qd_buffer_extend(out, count);

	if (at)
		memset(at, ' ', count);
}

void qd_table_add_cell(struct qd_buffer *cells, const char *text)
{
	qd_escape(cells, qd_bytes_of(text && text[0] != '\0' ? text : "-"));
	qd_buffer_add_byte(cells, '\t');
}

void qd_table_align(struct qd_bytes cells, uint32_t right_aligned, struct qd_buffer *out)
{
	size_t widths[QD_TABLE_COLUMNS_MAX] = { 0 };
	struct qd_scanner scanner = qd_scanner_of(cells.data, cells.length);
	struct cell cell = { .ends_row = true };

	while (next_cell(&scanner, &cell))
		widths[cell.column] = QD_MAX(widths[cell.column], QD_MIN(cell.width, WIDTH_MAX));
	scanner = qd_scanner_of(cells.data, cells.length);
	while (next_cell(&scanner, &cell)) {
		size_t padding = widths[cell.column] - QD_MIN(cell.width, WIDTH_MAX);
		size_t before = right_aligned & QD_TABLE_RIGHT(cell.column) ? padding : 0;

		add_blanks(out, before);
		qd_buffer_add(out, cell.text.data, cell.text.length);
		if (cell.ends_row)
			qd_buffer_add_byte(out, '\n');
		else
			add_blanks(out, padding - before + GAP);
	}
}
