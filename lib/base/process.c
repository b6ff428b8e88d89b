/* process.c - start, signal and wait for child processes. */
#include "base/process.h"

#include "base/clock.h"
#include "base/group.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define STANDARD_FILES 3
#define STOP_GRACE_MS 2000
#define STOP_CHECK_NS (2 * QD_NS_PER_MS)

/* The first three pipes go by the child's descriptors; the last carries errno if exec fails. */
enum {
	FAILURE_PIPE = STANDARD_FILES,
	PIPE_COUNT
};

struct launch {
	char *const *command;
	char **environment;
	unsigned flags;
	const struct qd_process_setting *setting;
	pid_t parent;
	sigset_t usual_mask;
	int ours[PIPE_COUNT];
	int theirs[PIPE_COUNT];
};

static struct rlimit inherited_file_limit;
static bool file_limit_raised;

void qd_process_raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
		return;
	inherited_file_limit = limit;
	limit.rlim_cur = limit.rlim_max;
	file_limit_raised = setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

void qd_process_close(int *pipe_end)
{
	qd_os_close(*pipe_end);
	*pipe_end = -1;
}

static bool is_overridden(const char *setting, char *const extra[])
{
	size_t length = strcspn(setting, "=");

	for (; extra && *extra; extra++)
		if (strcspn(*extra, "=") == length && strncmp(*extra, setting, length) == 0)
			return true;
	return false;
}

static char **merge_environment(char *const extra[])
{
	size_t count = 1;
	char **merged;

	for (char **setting = environ; *setting; setting++)
		count++;
	for (char *const *setting = extra; setting && *setting; setting++)
		count++;
	merged = (char **)calloc(count, sizeof(*merged));
	if (!merged)
		return NULL;
	count = 0;
	for (char **setting = environ; *setting; setting++)
		if (!is_overridden(*setting, extra))
			merged[count++] = *setting;
	for (; extra && *extra; extra++)
		if (strchr(*extra, '='))
			merged[count++] = *extra;
	return merged;
}

/* If we were started with a standard file closed, a pipe must not take its place. */
static int above_standard_files(int file)
{
	int moved;

	if (file >= STANDARD_FILES)
		return file;
	moved = fcntl(file, F_DUPFD_CLOEXEC, STANDARD_FILES);
	qd_os_close(file);
	return moved;
}

static bool open_pipes(struct launch *launch)
{
	for (int i = 0; i < PIPE_COUNT; i++) {
		int ends[2];

		if (i != FAILURE_PIPE && !(launch->flags & (1U << i)))
			continue;
		if (pipe2(ends, O_CLOEXEC) != 0)
			return false;
		launch->ours[i] = above_standard_files(ends[i == STDIN_FILENO ? 1 : 0]);
		launch->theirs[i] = above_standard_files(ends[i == STDIN_FILENO ? 0 : 1]);
		if (launch->ours[i] < 0 || launch->theirs[i] < 0)
			return false;
	}
	return true;
}

static bool enter_setting(const struct qd_process_setting *setting)
{
	for (int i = 0; i < STANDARD_FILES; i++)
		if (setting->standard_files[i] > 0 && dup2(setting->standard_files[i], i) != i)
			return false;
	return (setting->kept_file == 0 || fcntl(setting->kept_file, F_SETFD, 0) == 0) &&
	       (setting->group == 0 || setpgid(0, setting->group) == 0) &&
	       (!setting->directory || chdir(setting->directory) == 0);
}

static void reset_signals(const struct launch *launch)
{
	bool inherits = launch->flags & QD_PROCESS_INHERITS_SIGNALS;
	sigset_t none;

	/* An ignored SIGHUP always stays so, so that nohup(1) covers the command too. */
	for (int number = 1; number < NSIG; number++)
		if (signal(number, SIG_DFL) == SIG_IGN && (inherits || number == SIGHUP))
			(void)signal(number, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, inherits ? &launch->usual_mask : &none, NULL);
}

static _Noreturn void become_command(const struct launch *launch)
{
	bool ready = !(launch->flags & QD_PROCESS_OWN_GROUP) || setpgid(0, 0) == 0;
	int cause;

	reset_signals(launch);
	for (int i = 0; ready && i < STANDARD_FILES; i++)
		ready = launch->theirs[i] < 0 || dup2(launch->theirs[i], i) == i;
	/* Before the next step, which a change of ids would undo. */
	ready = ready && qd_group_renounce() && enter_setting(launch->setting);
	if (launch->flags & QD_PROCESS_DIES_WITH_US)
		ready = ready && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
		        getppid() == launch->parent;
	if (file_limit_raised)
		setrlimit(RLIMIT_NOFILE, &inherited_file_limit);
	if (ready)
		execvpe(launch->command[0], launch->command, launch->environment);
	cause = errno;
	_exit(write(launch->theirs[FAILURE_PIPE], &cause, sizeof(cause)) < 0 ? 126 : 127);
}

/* Returns the child's id once it has become the command, or -1 with errno set. */
static pid_t spawn(struct launch *launch)
{
	sigset_t all;
	int cause = 0;
	pid_t id;

	/* An ignored SIGCHLD, which can be inherited, would throw the exit status away. */
	struct sigaction on_child;

	if (sigaction(SIGCHLD, NULL, &on_child) == 0 && on_child.sa_handler == SIG_IGN)
		(void)signal(SIGCHLD, SIG_DFL);

	/* Our handlers must not run in the child, nor cut the calls below short. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &launch->usual_mask);
	id = fork();
	if (id == 0)
		become_command(launch);
	if (id < 0)
		cause = errno;
	qd_process_close(&launch->theirs[FAILURE_PIPE]);
	if (id > 0 && read(launch->ours[FAILURE_PIPE], &cause, sizeof(cause)) > 0) {
		waitpid(id, NULL, 0);
		id = -1;
	}
	pthread_sigmask(SIG_SETMASK, &launch->usual_mask, NULL);
	errno = cause;
	return id;
}

int qd_process_start(struct qd_process *process, char *const command[], char *const environment[],
                     unsigned flags, struct qd_error *error)
{
	static const struct qd_process_setting ours;

	return qd_process_start_in(process, command, environment, flags, &ours, error);
}

/* cron and systemd give a shorter PATH than a login does, so the error shows it. */
static int fail_to_run(const char *program, struct qd_error *error)
{
	const char *path = getenv("PATH");
	int cause = errno;
	struct stat file;
	bool is_there = strchr(program, '/') && stat(program, &file) == 0 && S_ISREG(file.st_mode);

	errno = cause;
	qd_error_set_errno(error, QD_RC_UNAVAILABLE, "cannot run %s", program);
	if (cause == EACCES && is_there && !(file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		qd_error_append(error, "; make it executable, with chmod +x");
	if (cause != ENOENT)
		return QD_RC_UNAVAILABLE;
	if (is_there)
		qd_error_append(error, "; its interpreter is missing, or its #! line ends in CRLF");
	else if (strchr(program, ' '))
		qd_error_append(error, "; give its words apart, or run it with sh -c");
	else if (!strchr(program, '/'))
		qd_error_append(error, "; give its full path, as PATH is %.120s",
		                path ? path : "not set");
	return QD_RC_UNAVAILABLE;
}

int qd_process_start_in(struct qd_process *process, char *const command[],
                        char *const environment[], unsigned flags,
                        const struct qd_process_setting *setting, struct qd_error *error)
{
	struct launch launch = {
		.command = command,
		.environment = merge_environment(environment),
		.flags = flags,
		.setting = setting,
		.parent = getpid(),
		.ours = { -1, -1, -1, -1 },
		.theirs = { -1, -1, -1, -1 },
	};
	pid_t id = launch.environment && open_pipes(&launch) ? spawn(&launch) : -1;
	int rc = id < 0 ? fail_to_run(command[0], error) : 0;

	for (int i = 0; i < PIPE_COUNT; i++) {
		qd_process_close(&launch.theirs[i]);
		if (id < 0 || i == FAILURE_PIPE)
			qd_process_close(&launch.ours[i]);
	}
	free((void *)launch.environment);
	*process = (struct qd_process){
		.id = id < 0 ? 0 : id,
		.group = flags & QD_PROCESS_OWN_GROUP ? id : setting->group,
		.input = launch.ours[STDIN_FILENO],
		.output = launch.ours[STDOUT_FILENO],
		.errors = launch.ours[STDERR_FILENO],
	};
	return rc;
}

void qd_process_signal(const struct qd_process *process, int number)
{
	if (process->id > 0)
		kill(process->group > 0 ? -process->group : process->id, number);
}

static void close_pipes(struct qd_process *process)
{
	qd_process_close(&process->input);
	qd_process_close(&process->output);
	qd_process_close(&process->errors);
}

int qd_process_wait(struct qd_process *process, int *status, struct qd_error *error)
{
	close_pipes(process);
	if (waitpid(process->id, status, 0) < 0) {
		if (errno == EINTR)
			return qd_fail(error, QD_RC_INTERRUPTED, "interrupted by a signal");
		process->id = 0;
		return qd_fail_errno(error, QD_RC_IO, "cannot wait for the command");
	}
	process->id = 0;
	return 0;
}

bool qd_process_has_exited(const struct qd_process *process)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)process->id, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
	       info.si_pid != 0;
}

void qd_process_stop(struct qd_process *process)
{
	int64_t deadline = qd_deadline_after(STOP_GRACE_MS);

	if (process->id <= 0)
		return;
	/* The signal goes first, or the command would take a closed pipe for the end of input. */
	qd_process_signal(process, SIGTERM);
	close_pipes(process);
	while (!qd_process_has_exited(process) && qd_deadline_left_ms(deadline) != 0)
		qd_os_sleep(STOP_CHECK_NS);
	/* Others of its group may have outlived it. */
	qd_process_signal(process, SIGKILL);
	while (waitpid(process->id, NULL, 0) < 0 && errno == EINTR)
		continue;
	process->id = 0;
}

char *qd_process_describe(int status, char text[QD_PROCESS_STATUS_TEXT_BYTES])
{
	if (WIFSIGNALED(status))
		(void)snprintf(text, QD_PROCESS_STATUS_TEXT_BYTES, "was killed by signal %d (%s)",
		               WTERMSIG(status), strsignal(WTERMSIG(status)));
	else
		(void)snprintf(text, QD_PROCESS_STATUS_TEXT_BYTES, "exited with status %d",
		               WEXITSTATUS(status));
	return text;
}
