/* program.h - run the program of a process definition. */
#ifndef QD_TRIGGER_PROGRAM_H
#define QD_TRIGGER_PROGRAM_H

#include "trigger/monitor.h"

enum qd_program_end {
	QD_PROGRAM_SUCCEEDED,
	QD_PROGRAM_FAILED,
	QD_PROGRAM_KILLED,
	QD_PROGRAM_NOT_STARTED,
};

/* Sets the attempt's cause and detail, however the program ends, and leaves its verdict done. */
int qd_program_run(const struct qd_monitor_options *options, const struct qd_trigger *trigger,
                   struct qd_attempt *attempt, enum qd_program_end *end, struct qd_error *error);

/* The same for a transmission queue that has no process: its sender runs in this thread. */
int qd_program_run_channel(const struct qd_monitor_options *options,
                           const struct qd_trigger *trigger, struct qd_attempt *attempt,
                           enum qd_program_end *end, struct qd_error *error);

#endif
