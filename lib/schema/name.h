/* name.h - the name of an event's type with its semantic version, as TYPE[@MAJOR[.MINOR[.PATCH]]].
 */
#ifndef QD_SCHEMA_NAME_H
#define QD_SCHEMA_NAME_H

#include "base/bytes.h"
#include "base/error.h"

#define QD_EVENT_TYPE_MAX 128
#define QD_VERSION_PARTS 3
#define QD_VERSION_PART_MAX 999999999
#define QD_VERSION_TEXT_BYTES sizeof("4294967295.4294967295.4294967295")

struct qd_version {
	uint32_t major;
	uint32_t minor;
	uint32_t patch;
	int given; /* how many of the three were written; the others are 0 */
};

struct qd_schema_name {
	char type[QD_EVENT_TYPE_MAX + 1];
	struct qd_version version;
};

/* Fails with QD_RC_USAGE. */
int qd_schema_name_parse(const char *text, struct qd_schema_name *name, struct qd_error *error);

/* "2", "2.1" or "2.1.0", with or without a v before it. */
bool qd_version_parse(struct qd_bytes text, struct qd_version *version);

/* The parts that were given.  Returns text. */
char *qd_version_format(struct qd_version version, char text[QD_VERSION_TEXT_BYTES]);

/* As strcmp. */
int qd_version_compare(struct qd_version a, struct qd_version b);

#endif
