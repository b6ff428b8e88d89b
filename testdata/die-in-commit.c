/*
 * die-in-commit.c - preload this to kill a process as SQLite commits, which it does by deleting its
 * journal: just before that, or with DIE_AFTER in the environment just after.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int unlink(const char *name)
{
	bool is_commit = strstr(name, ".db-journal") != NULL;
	int result = is_commit && !getenv("DIE_AFTER") ? 0 : unlinkat(AT_FDCWD, name, 0);

	if (is_commit)
		raise(SIGKILL);
	return result;
}
