/* name.c - MQ's object names, and patterns over them. */
#include "base/name.h"

#include <string.h>

static bool is_name_character(char c)
{
	return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
	       c == '.' || c == '/' || c == '_' || c == '%';
}

bool qd_name_is_valid(const char *name)
{
	size_t length = 0;

	while (is_name_character(name[length]))
		length++;
	return name[length] == '\0' && length > 0 && length <= QD_NAME_MAX;
}

void qd_name_copy(char name[QD_NAME_MAX + 1], const char *text)
{
	size_t length = strnlen(text, QD_NAME_MAX);

	memmove(name, text, length);
	name[length] = '\0';
}

bool qd_name_is_pattern(const char *text)
{
	return strpbrk(text, "*?") != NULL;
}

/* Only the last star ever needs to take more, so no pattern costs more than length by length. */
bool qd_name_matches(const char *pattern, const char *name)
{
	const char *after_star = NULL;
	const char *star_end = NULL;

	while (*name != '\0') {
		if (*pattern == '*') {
			after_star = ++pattern;
			star_end = name;
		} else if (*pattern == '?' || *pattern == *name) {
			pattern++;
			name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++star_end;
		} else {
			return false;
		}
	}
	return pattern[strspn(pattern, "*")] == '\0';
}
