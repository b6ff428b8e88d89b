/*
 * kill-at.c - preload this to have a process kill itself at its KILL_AT'th moment of consequence.
 *
 * Those are each sync, which follows a write that others can already see, and each time that a
 * child has exited.  The children themselves are left alone.  An fsync of the file KILL_AT_FILE is
 * fatal too.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long moments_left;

__attribute__((constructor)) static void start(void)
{
	const char *count = getenv("KILL_AT");

	moments_left = count ? strtol(count, NULL, 10) : 0;
	unsetenv("LD_PRELOAD");
}

static void pass_moment(void)
{
	if (--moments_left == 0)
		kill(getpid(), SIGKILL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int fsync(int file)
{
	const char *fatal = getenv("KILL_AT_FILE");
	struct stat named;
	struct stat status;

	if (fatal && stat(fatal, &named) == 0 && fstat(file, &status) == 0 &&
	    named.st_dev == status.st_dev && named.st_ino == status.st_ino)
		moments_left = 1;
	pass_moment();
	return (int)syscall(SYS_fsync, file);
}

int fdatasync(int file)
{
	pass_moment();
	return (int)syscall(SYS_fdatasync, file);
}

pid_t waitpid(pid_t child, int *status, int options)
{
	pid_t ended = (pid_t)syscall(SYS_wait4, child, status, options, NULL);

	if (ended > 0 && status && WIFEXITED(*status))
		pass_moment();
	return ended;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
