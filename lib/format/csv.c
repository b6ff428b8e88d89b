/* csv.c - quote text for CSV. */
#include "format/csv.h"

void qd_csv_add_cell(struct qd_buffer *out, struct qd_bytes text)
{
	const char *characters = text.data;
	bool needs_quotes = false;

	for (size_t i = 0; i < text.length; i++)
		needs_quotes |= characters[i] == ',' || characters[i] == '"' ||
		                (uint8_t)characters[i] < ' ';
	qd_buffer_add(out, "\"", needs_quotes);
	for (size_t i = 0; i < text.length; i++) {
		qd_buffer_add(out, "\"", characters[i] == '"');
		qd_buffer_add(out, &characters[i], 1);
	}
	qd_buffer_add(out, "\"", needs_quotes);
}
