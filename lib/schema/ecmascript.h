/* ecmascript.h - spell a regular expression of ECMAScript's so that PCRE2 reads it the same way. */
#ifndef QD_SCHEMA_ECMASCRIPT_H
#define QD_SCHEMA_ECMASCRIPT_H

#include "base/buffer.h"

/* For PCRE2_UTF and PCRE2_ALT_BSUX.  A mistake is copied, for PCRE2 to find. */
void qd_ecmascript_translate(struct qd_bytes expression, struct qd_buffer *out);

#endif
