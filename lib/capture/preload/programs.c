/*
 * programs.c - report the entries and exits of COBOL programs, and how a run unit ends.
 *
 * P1  A program tells libcob its name only after its first entry.  That entry is therefore noted,
 *     with its arguments as they were, and reported from the next hook of any kind.
 * P2  A caller may declare an argument longer than its storage, and a caller in C declares none.
 *     So the kernel copies them, which fails where reading would crash.
 * P3  libcob's chain of callers runs in a circle once an active program has been called at an
 *     ENTRY, so it is followed only for as many programs as are active.
 */
#include "capture/preload/hook.h"

#ifdef QD_HAVE_LIBCOB

#include "base/error.h"
#include "base/os.h"

#include <errno.h>
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

#define ARGUMENTS_MAX 192 /* libcob's own limit */

/* libcob runs in one thread. */
static uint8_t arguments[QD_CONTAINER_MAX];
static const cob_module *unnamed_program;
static struct qd_occurrence unnamed_entry;
static struct qd_ring *ring_of_running_unit; /* from the first entry until STOP RUN */
static sigset_t blocked_at_start;
static size_t active_count;

/* P2 */
static size_t copy_safely(void *to, const void *from, size_t length)
{
	const struct iovec ours = { to, length };
	const struct iovec theirs = { (void *)from, length };
	ssize_t copied = process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0);

	return copied > 0 ? (size_t)copied : 0;
}

/* They end at the first that is omitted or cannot be read in full. */
static struct qd_bytes copy_arguments(const cob_module *program, size_t wanted)
{
	const cob_module *caller = program->next;
	cob_field *fields[ARGUMENTS_MAX];
	size_t count = (size_t)QD_MIN(QD_MAX(program->module_num_params, 0), ARGUMENTS_MAX);
	size_t length = 0;

	if (wanted == 0 || !caller)
		return (struct qd_bytes){ arguments, 0 };
	count = copy_safely((void *)fields, (const void *)caller->cob_procedure_params,
	                    count * sizeof(void *)) /
	        sizeof(void *);
	for (size_t i = 0; i < count && length < wanted; i++) {
		cob_field field;
		size_t copied;

		if (copy_safely(&field, fields[i], sizeof(field)) != sizeof(field))
			break;
		copied = copy_safely(arguments + length, field.data,
		                     QD_MIN(field.size, wanted - length));
		length += copied;
		if (copied < field.size)
			break;
	}
	return (struct qd_bytes){ arguments, length };
}

void qd_hook_finish_entry(void)
{
	const cob_module *program = unnamed_program;
	size_t wanted;

	if (!program || !program->module_name)
		return;
	unnamed_program = NULL;
	unnamed_entry.component = program->module_name;
	if (qd_hook_is_watched(&unnamed_entry, &wanted))
		qd_ring_write(qd_hooks()->ring, &unnamed_entry);
}

static void report(enum qd_point point, const cob_module *program)
{
	const cob_module *caller = program->next;
	struct qd_occurrence occurrence = {
		.point = point,
		.component = program->module_name,
		.context = caller && caller->module_name ? caller->module_name : "",
		.path = "",
	};
	int saved_errno = errno;
	size_t wanted;

	qd_hook_finish_entry();
	unnamed_program = NULL;
	if (qd_hook_is_watched(&occurrence, &wanted)) {
		occurrence.time_ms = qd_os_wall_ns() / QD_NS_PER_MS;
		occurrence.container = copy_arguments(program, QD_MIN(wanted, sizeof(arguments)));
		if (occurrence.component) {
			qd_ring_write(qd_hooks()->ring, &occurrence);
		} else if (point == QD_POINT_PROGRAM_ENTRY) { /* P1 */
			unnamed_program = program;
			unnamed_entry = occurrence;
		}
	}
	errno = saved_errno;
}

int cob_module_global_enter(cob_module **program, cob_global **global, const int initializes,
                            const int entry, const unsigned *name_hash)
{
	const struct qd_hooks *hooks = qd_hooks();
	int refusal =
		hooks->cob_module_global_enter(program, global, initializes, entry, name_hash);

	if (hooks->ring && !ring_of_running_unit)
		pthread_sigmask(SIG_BLOCK, NULL, &blocked_at_start);
	ring_of_running_unit = hooks->ring;
	if (refusal == 0 && hooks->ring) {
		active_count++;
		report(QD_POINT_PROGRAM_ENTRY, *program);
	}
	return refusal;
}

/* The first call that most programs make once they have a name. */
void cob_set_cancel(cob_module *program)
{
	int saved_errno = errno;

	qd_hook_finish_entry();
	errno = saved_errno;
	qd_hooks()->cob_set_cancel(program);
}

void cob_module_leave(cob_module *program)
{
	const struct qd_hooks *hooks = qd_hooks();

	if (hooks->ring)
		report(QD_POINT_PROGRAM_EXIT, program);
	if (active_count > 0)
		active_count--;
	hooks->cob_module_leave(program);
}

/* A program calls this for STOP RUN, and libcob after a runtime error. */
void cob_stop_run(const int status)
{
	const struct qd_hooks *hooks = qd_hooks();
	const cob_module *program = NULL;

	qd_hook_finish_entry();
	if (hooks->ring && qd_hook_is_in_libcob(__builtin_return_address(0)))
		hooks->ring->notes.has_abended = true;
	else if (ring_of_running_unit)
		program = hooks->cob_get_global_ptr()->cob_current_module;
	for (; program && active_count > 0; active_count--) { /* P3 */
		report(QD_POINT_PROGRAM_EXIT, program);
		program = program->next;
	}
	ring_of_running_unit = NULL;
	hooks->cob_stop_run(status);
	__builtin_unreachable();
}

/* libcob exits from within its handler of a signal, so that signal is still blocked. */
__attribute__((destructor)) static void note_caught_signal(void)
{
	static const int caught[] = { SIGSEGV, SIGBUS, SIGFPE,  SIGABRT, SIGTERM,
		                      SIGINT,  SIGHUP, SIGQUIT, SIGPIPE };
	struct qd_ring *ring = ring_of_running_unit;
	sigset_t blocked;

	if (!ring || pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0)
		return;
	for (size_t i = 0; i < QD_COUNT_OF(caught); i++) {
		if (sigismember(&blocked, caught[i]) > sigismember(&blocked_at_start, caught[i])) {
			ring->notes.signal = caught[i];
			ring->notes.has_abended = true;
			return;
		}
	}
}

#endif
