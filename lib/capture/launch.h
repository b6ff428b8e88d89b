/* launch.h - start a program with the library preloaded, and pass our signals on to it. */
#ifndef QD_CAPTURE_LAUNCH_H
#define QD_CAPTURE_LAUNCH_H

#include "base/process.h"
#include "capture/ring.h"

/*
 * From here on the signals that would end us are kept for qd_launch_relay_signals.  They, and the
 * program's end, ring the bell.  One program at a time.
 */
int qd_launch(struct qd_process *process, char *const command[], struct qd_ring *ring,
              const char *address, struct qd_error *error);

void qd_launch_relay_signals(const struct qd_process *process);

/* Call it before the ring goes. */
void qd_launch_forget_ring(void);

#endif
