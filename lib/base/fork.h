/* fork.h - keep the kernel's locks from passing to a child of fork(2). */
#ifndef QD_BASE_FORK_H
#define QD_BASE_FORK_H

#include <stdint.h>

/* From now on a child finds the descriptor open but useless.  0, or -1 with errno set. */
int qd_fork_withhold(int file);

/* Call it before closing any descriptor that may have been withheld. */
void qd_fork_forget(int file);

/* Differs in a child from what it was in the parent, once any descriptor has been withheld. */
uint32_t qd_fork_depth(void);

#endif
