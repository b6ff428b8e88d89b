/*
 * hook.h - what the functions that stand in for libcob's share.
 *
 * This library is loaded into every process of a task, COBOL or not.  It links to libc alone, and
 * does nothing until libcob is called.
 *
 * H1  Each hook calls the real function with the same arguments, and leaves errno as that did.
 * H2  No hook prints, opens a file, starts a thread, handles a signal or ends the process.
 */
#ifndef QD_CAPTURE_PRELOAD_HOOK_H
#define QD_CAPTURE_PRELOAD_HOOK_H

#include "capture/ring.h"

#ifdef QD_HAVE_LIBCOB

#include <stdio.h>

#pragma GCC visibility push(default)
#include <libcob.h>
#pragma GCC visibility pop

/* clang-format off */
#define QD_LIBCOB_FUNCTIONS(X) \
	X(cob_delete) \
	X(cob_extfh_delete) \
	X(cob_extfh_rewrite) \
	X(cob_extfh_write) \
	X(cob_get_global_ptr) \
	X(cob_get_llint) \
	X(cob_module_global_enter) \
	X(cob_module_leave) \
	X(cob_rewrite) \
	X(cob_set_cancel) \
	X(cob_stop_run) \
	X(cob_write) \
	X(libcob_version)
/* clang-format on */

#define QD_LIBCOB_POINTER(function) __typeof__(function) *(function);

struct qd_hooks {
	QD_LIBCOB_FUNCTIONS(QD_LIBCOB_POINTER)
	struct qd_ring *ring; /* NULL: capture nothing */
};

/* Finds the real functions and the ring on first use. */
const struct qd_hooks *qd_hooks(void);

/* Whether an address is in libcob. */
bool qd_hook_is_in_libcob(const void *address);

/*
 * Whether the collector wants to hear of it, and of how many bytes of arguments.  A component of
 * NULL may be any.  Only for a process that has a ring.
 */
bool qd_hook_is_watched(const struct qd_occurrence *occurrence, size_t *argument_bytes);

/* Reports a program's entry, if that has been waiting for the program's name (programs.c). */
void qd_hook_finish_entry(void);

#endif

#endif
