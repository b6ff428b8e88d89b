/*
 * guard.c - run a step's program so that none of its processes works on unseen after a kill.
 *
 * The kernel can kill a child when its parent dies, but not the child's children.  So:
 *
 * G1  The program runs in the process group of a warden, which only waits for us to die and then
 *     kills the group.
 * G2  The warden holds a lock, and the program inherits another.  Whoever carries the run on waits
 *     for both, which covers processes that left the group, and a warden that was killed as well.
 * G3  A step that is a unit of work is over only when all that it started is, as a pipe would be.
 */
#include "job/runner.h"

#include "base/clock.h"
#include "base/os.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK_FILE "processes"
#define LOCK_DESCRIPTOR_MIN 100 /* clear of those that scripts redirect */
#define CHECK_MS 5
#define QUIET_WAIT_MS 500
#define SURVIVOR_WAIT_MS 30000

enum lock_byte {
	WARDEN_BYTE,
	PROGRAM_BYTE,
};

struct guard {
	char path[PATH_MAX];
	pid_t warden;
	int lifeline; /* the warden wakes when this closes */
};

static const struct {
	int signal;
	const char *abend;
} abends[] = {
	{ SIGILL, "S0C1" }, { SIGSEGV, "S0C4" }, { SIGBUS, "S0C4" },
	{ SIGFPE, "S0C9" }, { SIGKILL, "S222" }, { SIGTERM, "S222" },
	{ SIGINT, "S222" }, { SIGXCPU, "S322" }, { SIGXFSZ, "SB37" },
};

/* ---- Locks (G2) ---- */

/* Not by qd_os_lock, whose locks no child can inherit. */
static int hold(const char *path, enum lock_byte byte, int *held, struct qd_error *error)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
	struct qd_file file;
	int rc = qd_file_open(path, O_WRONLY | O_CREAT, &file, error);

	*held = rc == 0 ? fcntl(file.descriptor, F_DUPFD_CLOEXEC, LOCK_DESCRIPTOR_MIN) : -1;
	if (*held < 0)
		*held = file.descriptor;
	else
		qd_file_close(&file);
	if (rc == 0 && fcntl(*held, F_OFD_SETLK, &lock) != 0)
		rc = qd_file_fail("lock", path, error);
	return rc;
}

static int await_lock(const struct qd_run *run, const char *step, const char *path,
                      enum lock_byte byte, int64_t wait_ms, struct qd_error *error)
{
	int file = qd_os_open(AT_FDCWD, path, O_RDONLY);
	int64_t deadline = qd_deadline_after(wait_ms);
	int64_t notice = qd_deadline_after(QUIET_WAIT_MS);
	int rc = file < 0 && errno != ENOENT ? qd_file_fail("read", path, error) : 0;

	while (rc == 0 && file >= 0 && qd_os_is_locked(file, byte)) {
		if (qd_deadline_left_ms(notice) == 0) {
			qd_run_log(run, "waiting for processes that %s left running", step);
			notice = qd_deadline_after(QD_WAIT_FOREVER);
		}
		rc = qd_deadline_left_ms(deadline) != 0
		             ? qd_run_pause(run, CHECK_MS, error)
		             : qd_fail(error, QD_RC_OBJECT_IN_USE,
		                       "processes of %s are still running; to find them: fuser %s",
		                       step, path);
	}
	qd_os_close(file);
	return rc;
}

int qd_run_await_survivors(const struct qd_run *run, const char *step, struct qd_error *error)
{
	char path[PATH_MAX];
	int rc = qd_file_path(path, error, "%s/" LOCK_FILE, run->workspace);

	if (rc == 0)
		rc = await_lock(run, step, path, WARDEN_BYTE, SURVIVOR_WAIT_MS, error);
	return rc != 0 ? rc : await_lock(run, step, path, PROGRAM_BYTE, SURVIVOR_WAIT_MS, error);
}

/* ---- The warden (G1) ---- */

/* It has every signal blocked, and a name that is not ours, to outlive what is aimed at us. */
static _Noreturn void keep_watch(const int lifeline[2])
{
	pid_t program = 0;

	close(lifeline[1]);
	(void)setpgid(0, 0);
	(void)prctl(PR_SET_NAME, "step-warden");
	while (read(lifeline[0], &program, sizeof(program)) > 0)
		continue;
	if (program > 0)
		kill(-program, SIGKILL);
	kill(-getpid(), SIGKILL);
	_exit(0);
}

static int start_warden(struct guard *guard, struct qd_error *error)
{
	int lifeline[2] = { -1, -1 };
	sigset_t all;
	sigset_t usual;
	int held;
	int rc = hold(guard->path, WARDEN_BYTE, &held, error);

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	guard->warden = rc == 0 && pipe2(lifeline, O_CLOEXEC) == 0 ? fork() : -1;
	if (guard->warden == 0)
		keep_watch(lifeline);
	if (rc == 0 && (guard->warden < 0 || setpgid(guard->warden, guard->warden) != 0))
		rc = qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot start a process");
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	guard->lifeline = lifeline[1];
	qd_os_close(lifeline[0]);
	qd_os_close(held);
	return rc;
}

/* Some programs, such as timeout(1), make a group of their own.  0 takes the id back. */
static void tell_warden(const struct guard *guard, pid_t program)
{
	struct qd_error ignored;

	(void)qd_file_write((struct qd_file){ guard->lifeline, "the warden" },
	                    (struct qd_bytes){ &program, sizeof(program) }, &ignored);
}

static void end_watch(const struct guard *guard, bool kills_group)
{
	if (guard->warden > 0) {
		if (kills_group)
			kill(-guard->warden, SIGKILL);
		kill(guard->warden, SIGKILL);
		while (waitpid(guard->warden, NULL, 0) < 0 && errno == EINTR)
			continue;
	}
	qd_os_close(guard->lifeline);
}

/* ---- The program ---- */

static int await_exit(const struct qd_run *run, const struct guard *guard,
                      struct qd_process *process, int *status, struct qd_error *error)
{
	int exit_watch = (int)syscall(SYS_pidfd_open, process->id, 0);
	short happened;
	int rc = 0;

	tell_warden(guard, process->id);
	while (rc == 0 && !qd_process_has_exited(process))
		rc = run->host->wait(exit_watch, POLLIN,
		                     exit_watch < 0 ? CHECK_MS : QD_WAIT_FOREVER, &happened, error);
	qd_os_close(exit_watch);
	/* Once it has been waited for, its id may come to mean another process. */
	tell_warden(guard, 0);
	if (getpgid(process->id) == process->id)
		process->group = process->id;
	if (rc == 0)
		rc = qd_process_wait(process, status, error);
	qd_process_stop(process);
	return rc;
}

static void judge(struct qd_step_run *attempt, int status)
{
	char text[QD_PROCESS_STATUS_TEXT_BYTES];

	attempt->code = WEXITSTATUS(status);
	if (!WIFSIGNALED(status))
		return;
	attempt->code = QD_JOB_SIGNAL_CODE_BASE + WTERMSIG(status);
	(void)snprintf(attempt->abend, sizeof(attempt->abend), "U%04d", WTERMSIG(status));
	for (size_t i = 0; i < QD_COUNT_OF(abends); i++)
		if (abends[i].signal == WTERMSIG(status))
			(void)snprintf(attempt->abend, sizeof(attempt->abend), "%s",
			               abends[i].abend);
	qd_error_set(&attempt->detail, 0, "it %s", qd_process_describe(status, text));
}

/* A shell gives the same code for a command of its own that was killed. */
static bool was_cancelled(const struct qd_step_run *attempt)
{
	int signal = attempt->code - QD_JOB_SIGNAL_CODE_BASE;

	return signal == SIGKILL || signal == SIGTERM || signal == SIGINT;
}

static int judge_failure(const struct qd_step_run *attempt, struct qd_error *error)
{
	/* When a machine shuts down, the program gets its signal at the same moment as we do. */
	int rc = qd_run_pause(attempt->run, 0, error);

	/* It may have done its work, which compensation would leave standing. */
	if (rc == 0 && attempt->run->job->is_saga && was_cancelled(attempt))
		rc = qd_fail(error, QD_RC_INTERRUPTED,
		             "it was killed by signal %d, perhaps after its work was done",
		             attempt->code - QD_JOB_SIGNAL_CODE_BASE);
	return rc;
}

static int run_guarded(struct qd_step_run *attempt, const struct qd_launch *launch,
                       const struct guard *guard, struct qd_error *error)
{
	const struct qd_run *run = attempt->run;
	struct qd_process_setting setting = { .group = guard->warden, .directory = run->directory };
	struct qd_process process;
	int status = 0;
	int rc = hold(guard->path, PROGRAM_BYTE, &setting.kept_file, error);

	for (size_t i = 0; i < QD_COUNT_OF(launch->files); i++)
		setting.standard_files[i] = QD_MAX(launch->files[i].descriptor, 0);
	if (rc == 0)
		rc = qd_process_start_in(&process, launch->command, launch->environment,
		                         QD_PROCESS_DIES_WITH_US, &setting, error);
	qd_os_close(setting.kept_file);
	if (rc != 0)
		return rc;
	attempt->has_started = true;
	rc = await_exit(run, guard, &process, &status, error);
	if (rc != 0)
		return rc;
	judge(attempt, status);
	if (!qd_step_has_succeeded(attempt))
		return judge_failure(attempt, error);
	if (attempt->is_undo || !qd_job_is_unit_of_work(attempt->step))
		return 0;
	return await_lock(run, attempt->step->name, guard->path, PROGRAM_BYTE, QD_WAIT_FOREVER,
	                  error); /* G3 */
}

int qd_step_launch(struct qd_step_run *attempt, const struct qd_launch *launch,
                   struct qd_error *error)
{
	struct guard guard = { .warden = -1, .lifeline = -1 };
	int rc = qd_file_path(guard.path, error, "%s/" LOCK_FILE, attempt->run->workspace);

	if (rc != 0)
		return rc;
	/* A daemon that an earlier step has started keeps the old file. */
	(void)unlink(guard.path);
	rc = start_warden(&guard, error);
	if (rc == 0)
		rc = run_guarded(attempt, launch, &guard, error);
	end_watch(&guard, rc != 0 || !qd_step_has_succeeded(attempt));
	return rc;
}
