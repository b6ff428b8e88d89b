/* record.h - a compiled copybook, for record.c and record_outline.c. */
#ifndef QD_SCHEMA_RECORD_H
#define QD_SCHEMA_RECORD_H

#include "format/copybook_codec.h"
#include "schema/kind.h"

struct qd_record_schema {
	struct qd_copybook *copybook;
	struct qd_codec *codec; /* for the code page of the latest body, or NULL */
	int32_t ccsid;
};

#endif
