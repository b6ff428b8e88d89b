/* sift.h - write a surveyed log's messages into new logs: the sure, and those in doubt. */
#ifndef QD_STORE_SIFT_H
#define QD_STORE_SIFT_H

#include "store/repair.h"
#include "store/survey.h"

struct qd_sifting {
	struct qd_repair *repair;
	struct qd_survey *survey;
	enum qd_doubt least_doubt; /* what to make of the messages that the survey is sure of */

	/* The queue's new log, which is left under QD_NEXT_SUFFIX.  NULL: all is in doubt. */
	const struct qd_log *successor;
	uint64_t next_seq; /* the least for it */

	uint64_t saved; /* set: how many messages it has */
};

/* Installs the log of a queue for those in doubt, if there are any, and says what was done. */
int qd_sift(struct qd_sifting *sifting, struct qd_error *error);

#endif
