/* membership.h - what a CLUSRCVR does besides receiving: it speaks and listens for its member. */
#ifndef QD_NET_MEMBERSHIP_H
#define QD_NET_MEMBERSHIP_H

#include "net/agent.h"

/* All zeros but for the agent is ready for use.  For a plain receiver these do nothing. */
struct qd_membership {
	struct qd_agent *agent;
	struct qd_buffer seats; /* one for each cluster */
	bool has_listed;
	uint64_t generation; /* of the definitions that have been advertised */
	int64_t deadline;    /* of the next round */
	char stranger[QD_NAME_MAX + 1];
};

/* Makes a round, if one is due.  The unit of work must be empty. */
int qd_membership_tend(struct qd_membership *membership, struct qd_error *error);

/* Makes a round due, and says so, if the sender of a batch may have joined since the last. */
bool qd_membership_meets(struct qd_membership *membership, const char *qmgr);

/* With is_linked it first tells the others that this member is down, or has left. */
void qd_membership_end(struct qd_membership *membership, bool is_linked);

#endif
