/* number.c - numbers from text. */
#include "format/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

bool qd_integer_parse(const char *text, int64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[text[0] == '-' ? 1 : 0]))
		return false;
	errno = 0;
	*value = strtoll(text, &end, 10);
	return errno == 0 && *end == '\0';
}

bool qd_real_parse(const char *text, double *value)
{
	char *end;

	if (text[0] == '\0' || isspace((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtod(text, &end);
	return *end == '\0' && !(errno == ERANGE && isinf(*value));
}
