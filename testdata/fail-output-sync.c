/* fail-output-sync.c - preload this to make every sync of standard output fail. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fdatasync(int file)
{
	if (file != STDOUT_FILENO)
		return (int)syscall(SYS_fdatasync, file);
	errno = EIO;
	return -1;
}
