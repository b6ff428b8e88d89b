/* constants.h - MQ's names for the numbers in a descriptor, as people write them in conditions. */
#ifndef QD_FORMAT_CONSTANTS_H
#define QD_FORMAT_CONSTANTS_H

#include "base/error.h"
#include "mq_constants.h"

#define QD_MSG_TYPE_REQUEST MQMT_REQUEST
#define QD_MSG_TYPE_REPLY MQMT_REPLY
#define QD_MSG_TYPE_REPORT MQMT_REPORT

#define QD_APPL_TYPE_UNIX MQAT_UNIX
#define QD_APPL_TYPE_QMGR MQAT_QMGR

/* Whether the name starts with MQRC_, MQFB_, MQMT_, MQPER_ or MQAT_, in any case. */
bool qd_constant_has_prefix(const char *name);

/* Case is ignored.  Fails with QD_RC_BAD_DATA, and suggests the nearest name. */
int qd_constant_parse(const char *name, int32_t *value, struct qd_error *error);

#endif
