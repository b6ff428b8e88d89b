/* trace.h - say what went wrong and, if asked, all that led to it. */
#ifndef QD_TORTURE_TRACE_H
#define QD_TORTURE_TRACE_H

#include "base/error.h"

#define EXIT_VIOLATION 3 /* the status of a process in which the store broke a promise */

extern bool tracing;

#define TRACE(...) (tracing ? trace_line(__VA_ARGS__) : (void)0)
void trace_line(const char *format, ...) QD_PRINTF(1, 2);

/* Lines are held back, so that those of a side branch that did no harm can be forgotten. */
size_t trace_length(void);
void trace_forget_after(size_t length);
void trace_print(void);

/* Prints the trace and the complaint, and exits. */
_Noreturn void violation(const char *format, ...) QD_PRINTF(1, 2);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))

/* For the harness's own memory, which is never refused. */
void *must_allocate(size_t bytes);
void *must_resize(void *memory, size_t bytes);

#endif
