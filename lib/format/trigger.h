/* trigger.h - the trigger message, MQTM, and the form of it that a program is given, MQTMC2. */
#ifndef QD_FORMAT_TRIGGER_H
#define QD_FORMAT_TRIGGER_H

#include "base/error.h"

#define QD_TRIGGER_FORMAT "MQTRIG"
#define QD_MQTM_BYTES 684
#define QD_MQTMC2_BYTES (QD_MQTM_BYTES + QD_NAME_MAX)

/* Its integers are little-endian, as a new descriptor's encoding says. */
void qd_mqtm_encode(const struct qd_trigger *trigger, uint8_t body[QD_MQTM_BYTES]);

/* Reads the name of the queue that a message is a trigger for, or fails with QD_RC_BAD_DATA. */
int qd_mqtm_queue(struct qd_bytes body, char queue[QD_NAME_MAX + 1], struct qd_error *error);

void qd_mqtmc2_encode(const struct qd_trigger *trigger, const char *qmgr_name,
                      char text[QD_MQTMC2_BYTES + 1]);

/* The MQAT_ number of an APPLTYPE. */
int32_t qd_appl_type_of(const char *text);

#endif
