/*
 * rfh2.h - the folders of an MQRFH2.
 *
 * Properties are in <usr>, but for those of JMS, whose names start with their folders' as in
 * jms.Dst.  The topic and the mark of a retained publication are in <mqps>.
 */
#ifndef QD_FORMAT_RFH2_H
#define QD_FORMAT_RFH2_H

#include "base/buffer.h"

#define QD_RETAINED_PROPERTY "MQIsRetained"

/* Whether the name starts with mcd., jms. or mqext. */
bool qd_property_is_of_jms(const char *name);

/* Adds each folder after its little-endian length.  QD_RC_BAD_DATA if XML cannot hold a name. */
int qd_rfh2_write(const struct qd_descriptor *descriptor, struct qd_buffer *out,
                  struct qd_error *error);

/* All zeros is ready for use. */
struct qd_rfh2_reader {
	struct qd_buffer text;
	struct qd_buffer names; /* those that take their folders' */
	struct qd_buffer properties;
	struct qd_buffer scratch;
};

/*
 * Adds to the descriptor what the folders hold, which is valid until the reader's next call.
 * Fails if they hold anything else, such as other folders or nested elements.
 */
int qd_rfh2_read(struct qd_rfh2_reader *reader, struct qd_bytes folders, bool is_big_endian,
                 struct qd_descriptor *descriptor, struct qd_error *error);

void qd_rfh2_reader_free(struct qd_rfh2_reader *reader);

#endif
