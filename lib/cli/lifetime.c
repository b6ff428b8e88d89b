/* lifetime.c - connect a tool, let signals interrupt it, and end it tidily. */
#include "cli/cli.h"

#include "base/clock.h"
#include "base/os.h"
#include "base/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CONNECTIONS_MAX 256

static const int ending_signals[] = { SIGINT, SIGTERM };

static struct qd_connection *_Atomic connections[CONNECTIONS_MAX];
static _Atomic size_t connection_count;
static _Atomic int caught_signal;
static atomic_bool is_interrupted;

static void interrupt_all(int number)
{
	int saved_errno = errno;

	caught_signal = number;
	is_interrupted = true;
	for (size_t i = 0; i < connection_count; i++)
		qd_interrupt(connections[i]);
	errno = saved_errno;
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = interrupt_all, .sa_flags = (int)SA_RESETHAND };

	for (size_t i = 0; i < QD_COUNT_OF(ending_signals); i++) {
		struct sigaction inherited;

		/* A shell shields its background jobs from SIGINT by ignoring it. */
		if (sigaction(ending_signals[i], NULL, &inherited) == 0 &&
		    inherited.sa_handler != SIG_IGN)
			sigaction(ending_signals[i], &action, NULL);
	}
	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
}

static void warn(const char *text)
{
	qd_cli_note("warning: %s", text);
}

int qd_cli_connect(const char *qmgr, unsigned flags, struct qd_connection **connection,
                   struct qd_error *error)
{
	int rc;

	if (connection_count == CONNECTIONS_MAX)
		return qd_fail(error, QD_RC_MAX_CONNS_LIMIT_REACHED,
		               "one tool can hold at most %d connections", CONNECTIONS_MAX);
	if (connection_count == 0)
		qd_process_raise_file_limit();
	rc = qd_connect(qmgr, flags, connection, error);
	if (rc != 0)
		return rc;
	qd_on_warning(*connection, warn);
	connections[connection_count] = *connection;
	if (++connection_count == 1)
		catch_signals();
	return qd_cli_check_signal(error);
}

bool qd_cli_is_default_qmgr(const char *qmgr)
{
	const char *name = qmgr ? qmgr : getenv("QDECK_QMGR");

	return !name || name[0] == '\0' || strcmp(name, "DEFAULT") == 0;
}

int qd_cli_check_signal(struct qd_error *error)
{
	if (caught_signal == 0)
		return 0;
	return qd_fail(error, QD_RC_INTERRUPTED, "interrupted by %s",
	               caught_signal == SIGINT ? "SIGINT" : "SIGTERM");
}

const atomic_bool *qd_cli_interruption(void)
{
	return &is_interrupted;
}

int qd_cli_wait(int file, short events, int64_t wait_ms, short *happened, struct qd_error *error)
{
	struct pollfd watch = { .fd = file, .events = events };
	int64_t deadline = qd_deadline_after(wait_ms);
	sigset_t held;
	sigset_t usual;
	int rc;

	/* Held back between the check and the wait, a signal cannot slip in unseen. */
	sigemptyset(&held);
	for (size_t i = 0; i < QD_COUNT_OF(ending_signals); i++)
		sigaddset(&held, ending_signals[i]);
	pthread_sigmask(SIG_BLOCK, &held, &usual);
	while ((rc = qd_cli_check_signal(error)) == 0) {
		int64_t left_ms = qd_deadline_left_ms(deadline);
		struct timespec left = { left_ms / QD_MS_PER_SECOND,
			                 left_ms % QD_MS_PER_SECOND * QD_NS_PER_MS };

		if (ppoll(&watch, 1, left_ms < 0 ? NULL : &left, &usual) >= 0)
			break;
		if (errno != EINTR) {
			rc = qd_fail_errno(error, QD_RC_IO, "cannot wait");
			break;
		}
	}
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	*happened = watch.revents;
	return rc;
}

int qd_cli_finish(int status)
{
	struct qd_error error;

	qd_cli_progress_clear();
	while (connection_count > 0)
		qd_disconnect(connections[--connection_count]);
	if ((fflush(stdout) != 0 || ferror(stdout)) && status <= QD_EXIT_WARNING) {
		qd_error_set_errno(&error, QD_RC_IO, "cannot write to standard output");
		status = qd_cli_failure_status(qd_cli_report(&error));
	}
	/* The handler has reset itself, so this is fatal, and tells a shell to stop its script. */
	if (caught_signal != 0 && status != QD_EXIT_OK)
		(void)raise(caught_signal);
	return status;
}

void qd_cli_die_of_broken_pipe(void)
{
	(void)qd_cli_finish(QD_EXIT_IO);
	(void)signal(SIGPIPE, SIG_DFL);
	(void)raise(SIGPIPE);
	_exit(QD_EXIT_IO);
}
