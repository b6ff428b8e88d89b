/* table.h - line up cells of text in columns. */
#ifndef QD_FORMAT_TABLE_H
#define QD_FORMAT_TABLE_H

#include "base/buffer.h"

#define QD_TABLE_COLUMNS_MAX 32
#define QD_TABLE_RIGHT(column) ((uint32_t)1 << (column))

/* Adds text as a cell, escaped; "-" stands for none. */
void qd_table_add_cell(struct qd_buffer *cells, const char *text);

/*
 * Each cell ends with a tab, and each row with an LF after that; escape a cell so that it holds
 * neither.  right_aligned has a bit for each column of numbers.
 */
void qd_table_align(struct qd_bytes cells, uint32_t right_aligned, struct qd_buffer *out);

#endif
