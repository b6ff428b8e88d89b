/* mq_convert.h - convert a message's data to another code page and byte order, as MQGET does. */
#ifndef QD_FORMAT_MQ_CONVERT_H
#define QD_FORMAT_MQ_CONVERT_H

#include "format/ccsid.h"

#define QD_ENCODING_INTEGER_MASK 0xf
#define QD_ENCODING_BIG_ENDIAN 1    /* MQENC_INTEGER_NORMAL */
#define QD_ENCODING_LITTLE_ENDIAN 2 /* MQENC_INTEGER_REVERSED */

struct qd_representation {
	int32_t encoding;
	int32_t ccsid;
};

/*
 * Converts text, PCF, an MQTM, and the chain of MQ's headers before any data.  The descriptor
 * says what the data is, and afterwards what out holds.  A reason code means that some last part
 * is in out as it was, and is still rightly described; only a lack of memory leaves less.
 */
int qd_mq_convert(struct qd_converter *converter, struct qd_descriptor *descriptor,
                  struct qd_representation target, struct qd_bytes data, struct qd_buffer *out,
                  struct qd_error *error);

/* The same for the encoding of MQ's own structures alone.  Text and all other data stay as they
 * are. */
int qd_mq_reorder(struct qd_converter *converter, struct qd_descriptor *descriptor,
                  int32_t encoding, struct qd_bytes data, struct qd_buffer *out,
                  struct qd_error *error);

/* Whether data of this format starts with one of those structures. */
bool qd_mq_is_structured(const char *format);

#endif
