/* number.h - numbers from text, strictly: no blanks, nothing left over, no overflow. */
#ifndef QD_FORMAT_NUMBER_H
#define QD_FORMAT_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* Decimal digits, after an optional minus sign. */
bool qd_integer_parse(const char *text, int64_t *value);

/* What strtod(3) reads in the C locale, "nan" and "inf" included. */
bool qd_real_parse(const char *text, double *value);

#endif
