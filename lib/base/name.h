/* name.h - MQ's object names, and patterns over them. */
#ifndef QD_BASE_NAME_H
#define QD_BASE_NAME_H

#include "qdeck.h"

/* The rule, in words fit for an error message. */
#define QD_NAME_RULE "a name is 1 to 48 letters, digits and . / _ %"

bool qd_name_is_valid(const char *name);

/* Cuts the text to fit, if it is too long. */
void qd_name_copy(char name[QD_NAME_MAX + 1], const char *text);

/* Whether a report on all queues leaves it out: SYSTEM.*, unless it holds a subscriber's backlog.
 */
bool qd_name_is_plumbing(const char *queue);

/* Whether the text holds a * or a ?. */
bool qd_name_is_pattern(const char *text);

/* In a pattern * stands for any run of characters and ? for one.  Case counts. */
bool qd_name_matches(const char *pattern, const char *name);

/*
 * The same for the profile of an authority record, which goes by the parts between dots: * and ?
 * stay within a part, and a part that is ** stands for any number of parts.
 */
bool qd_profile_covers(const char *profile, const char *name);

#endif
