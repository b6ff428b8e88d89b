/* numbering.h - give the messages that a handle puts their places in groups. */
#ifndef QD_QMGR_NUMBERING_H
#define QD_QMGR_NUMBERING_H

#include "qmgr/group.h"

/* What the last put left for the next.  All zeros is ready for use. */
struct qd_numbering {
	struct qd_group_place place;
	int32_t grouping; /* its QD_MSG_IN_GROUP */
	int32_t persistence;
	bool autocommits;
	bool in_logical_order;
};

/* A back-out takes each handle back to where the last commit left it. */
void qd_numbering_end_work(struct qd_connection *connection, bool committed);

#endif
