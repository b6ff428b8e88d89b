/* results.h - put what a command wrote on a queue, in the unit of work that took its input. */
#ifndef QD_WORK_RESULTS_H
#define QD_WORK_RESULTS_H

#include "format/framing.h"
#include "work/work.h"

struct qd_results {
	struct qd_attempt *attempt;
	struct qd_bytes output;
	const struct qd_framing *framing; /* NULL: the output is one body */
	struct qd_queue *target;          /* NULL: each is the reply to its message */
	int64_t wait_ms;                  /* for room */
	void (*note)(const char *text);   /* told of a reply that is refused */
};

/* Output that is malformed or too long is no error: it makes the attempt's verdict a failure. */
int qd_results_put(const struct qd_results *results, struct qd_error *error);

/* Whether other output could have been put. */
bool qd_is_fault_of_output(int reason);

#endif
