/*
 * launch.c - make a program's surroundings as they would be without us, but for two variables.
 *
 * L1  A signal that was ignored stays so, and all others reach the program with their usual action.
 * L2  A key such as Ctrl-C signals the program too, so only what a process sends is passed on.
 */
#include "capture/launch.h"

#include "base/buffer.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define PRELOAD_FOLDER "lib/qdeck" /* as in rules.mk */
#define PRELOAD_FILE "libqdeck-capture.so"

static const int relayed_signals[] = {
	SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM
};

static struct qd_ring *_Atomic ring_to_wake;
static _Atomic pid_t program_id;
static atomic_bool is_due[NSIG];

/* ---- Signals ---- */

static void wake(int number, siginfo_t *info, void *context)
{
	struct qd_ring *ring = ring_to_wake;
	int saved_errno = errno;

	(void)context;
	/* L2.  A hang-up may come to us alone, as the session's leader. */
	if (info->si_code == SI_KERNEL ? number == SIGHUP || number == SIGALRM
	                               : info->si_pid != program_id)
		is_due[number] = true;
	if (ring)
		qd_ring_bell(ring);
	errno = saved_errno;
}

static void catch_signal(int number)
{
	const struct sigaction action = { .sa_sigaction = wake,
		                          .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction inherited;

	if (sigaction(number, NULL, &inherited) == 0 &&
	    (inherited.sa_handler != SIG_IGN || number == SIGCHLD)) /* L1 */
		sigaction(number, &action, NULL);
}

static void catch_signals(struct qd_ring *ring)
{
	ring_to_wake = ring;
	for (size_t i = 0; i < QD_COUNT_OF(relayed_signals); i++)
		catch_signal(relayed_signals[i]);
	catch_signal(SIGCHLD);
	/* So that a write of ours fails, and does not kill. */
	catch_signal(SIGPIPE);
	catch_signal(SIGXFSZ);
}

void qd_launch_relay_signals(const struct qd_process *process)
{
	for (size_t i = 0; i < QD_COUNT_OF(relayed_signals); i++)
		if (atomic_exchange(&is_due[relayed_signals[i]], false))
			qd_process_signal(process, relayed_signals[i]);
}

void qd_launch_forget_ring(void)
{
	ring_to_wake = NULL;
}

/* ---- The environment ---- */

static int find_library(struct qd_buffer *path, struct qd_error *error)
{
	char tool[PATH_MAX];

	if (!realpath("/proc/self/exe", tool))
		return qd_fail_errno(error, QD_RC_UNAVAILABLE, "cannot tell where qcapture is");
	for (int level = 0; level < 2 && strchr(tool, '/'); level++)
		*strrchr(tool, '/') = '\0';
	qd_buffer_printf(path, "%s/" PRELOAD_FOLDER "/" PRELOAD_FILE, tool);
	if (access(qd_buffer_text(path), R_OK) != 0)
		return qd_fail_errno(error, QD_RC_UNAVAILABLE,
		                     "qcapture has been parted from its library %.300s",
		                     qd_buffer_text(path));
	if (strpbrk(tool, ":;$"))
		return qd_fail(
			error, QD_RC_UNAVAILABLE,
			"the loader cannot take %.300s; install under a path with no : ; or $",
			qd_buffer_text(path));
	return 0;
}

/* Ours goes last, since a sanitizer's library must be first. */
static char *extend_list(struct qd_buffer *setting, const char *name, const char *text,
                         size_t length)
{
	const char *present = getenv(name);

	qd_buffer_printf(setting, "%s=", name);
	if (present && present[0] != '\0')
		qd_buffer_printf(setting, "%s:", present);
	qd_buffer_add(setting, text, length);
	return (char *)qd_buffer_text(setting);
}

enum {
	RING_SETTING,
	PRELOAD_SETTING,
	SEARCH_SETTING,
	SETTING_COUNT
};

/* LD_PRELOAD would split a path at a blank, and LD_LIBRARY_PATH does not. */
static void preload(const char *path, struct qd_buffer settings[], char *environment[])
{
	const char *name = strchr(path, ' ') ? PRELOAD_FILE : path;

	environment[PRELOAD_SETTING] =
		extend_list(&settings[PRELOAD_SETTING], "LD_PRELOAD", name, strlen(name));
	if (name != path)
		environment[SEARCH_SETTING] =
			extend_list(&settings[SEARCH_SETTING], "LD_LIBRARY_PATH", path,
		                    strlen(path) - strlen("/" PRELOAD_FILE));
}

int qd_launch(struct qd_process *process, char *const command[], struct qd_ring *ring,
              const char *address, struct qd_error *error)
{
	struct qd_buffer settings[SETTING_COUNT] = { 0 };
	char *environment[SETTING_COUNT + 1] = { 0 };
	struct qd_buffer library = { 0 };
	int rc = find_library(&library, error);

	qd_buffer_printf(&settings[RING_SETTING], QD_RING_VARIABLE "=%s", address);
	environment[RING_SETTING] = (char *)qd_buffer_text(&settings[RING_SETTING]);
	if (rc == 0)
		preload(qd_buffer_text(&library), settings, environment);
	for (size_t i = 0; rc == 0 && i < SETTING_COUNT; i++)
		if (settings[i].failed)
			rc = qd_fail_memory(error);
	if (rc == 0) {
		catch_signals(ring);
		rc = qd_process_start(process, command, environment,
		                      QD_PROCESS_DIES_WITH_US | QD_PROCESS_INHERITS_SIGNALS, error);
		program_id = process->id;
	}
	for (size_t i = 0; i < SETTING_COUNT; i++)
		qd_buffer_free(&settings[i]);
	qd_buffer_free(&library);
	return rc;
}
