/* name.c - MQ's object names, and patterns over them. */
#include "base/name.h"

#include "base/ascii.h"

#include <string.h>

static bool is_name_character(char c)
{
	return qd_is_alphanumeric(c) || c == '.' || c == '/' || c == '_' || c == '%';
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

bool qd_name_is_plumbing(const char *queue)
{
	return qd_name_matches("SYSTEM.*", queue) &&
	       !qd_name_matches("SYSTEM.MANAGED.DURABLE.*", queue);
}

bool qd_name_is_pattern(const char *text)
{
	return strpbrk(text, "*?") != NULL;
}

/* Only the last star ever needs to take more, so no pattern costs more than length by length. */
static bool matches(const char *pattern, const char *name, const char *ends)
{
	const char *after_star = NULL;
	const char *star_end = NULL;

	while (!strchr(ends, *name)) {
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
	return strchr(ends, pattern[strspn(pattern, "*")]) != NULL;
}

bool qd_name_matches(const char *pattern, const char *name)
{
	return matches(pattern, name, "");
}

/* NULL after the last. */
static const char *next_part(const char *part)
{
	const char *dot = strchr(part, '.');

	return dot ? dot + 1 : NULL;
}

static bool is_any_parts(const char *part)
{
	return part && strncmp(part, "**", 2) == 0 && strchr(".", part[2]);
}

bool qd_profile_covers(const char *profile, const char *name)
{
	const char *after_any = NULL;
	const char *any_end = NULL;

	while (name) {
		if (is_any_parts(profile)) {
			after_any = profile = next_part(profile);
			any_end = name;
		} else if (profile && matches(profile, name, ".")) {
			profile = next_part(profile);
			name = next_part(name);
		} else if (any_end) {
			profile = after_any;
			name = any_end = next_part(any_end);
		} else {
			return false;
		}
	}
	while (is_any_parts(profile))
		profile = next_part(profile);
	return !profile;
}
