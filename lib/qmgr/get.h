/* get.h - the one path by which messages are got and browsed. */
#ifndef QD_QMGR_GET_H
#define QD_QMGR_GET_H

#include "qmgr/cursor.h"
#include "qmgr/group.h"
#include "qmgr/message.h"

/* What a handle keeps from one get or browse to the next.  All zeros is ready for use. */
struct qd_reader {
	struct qd_store_batch *fetched;
	struct qd_unpacker delivered;
	struct qd_unpacker filtered; /* the message that a filter is looking at */

	struct qd_cursor browsed;
	struct qd_under_cursor under_cursor;
	struct qd_cursor refused;
	struct qd_get_options refused_under; /* the selection that made it */
	struct qd_groups groups;
};

void qd_reader_free(struct qd_reader *reader);

#endif
