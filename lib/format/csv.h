/* csv.h - put text into a cell of CSV, as RFC 4180 describes it. */
#ifndef QD_FORMAT_CSV_H
#define QD_FORMAT_CSV_H

#include "base/buffer.h"

/* With quotes only if it holds a comma, a quote or a control character. */
void qd_csv_add_cell(struct qd_buffer *out, struct qd_bytes text);

#endif
