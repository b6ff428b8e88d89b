/*
 * scarce.c - preload this to be short of things while files in the directory $SCARCE say so.
 *
 * "meminfo" stands in for /proc/meminfo, and with "full" no disk has a free block.
 */
#undef _FILE_OFFSET_BITS
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const char *path_of(const char *name, char path[PATH_MAX])
{
	const char *directory = getenv("SCARCE");

	snprintf(path, PATH_MAX, "%s/%s", directory ? directory : ".", name);
	return path;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
FILE *fopen64(const char *path, const char *mode)
{
	char other[PATH_MAX];
	FILE *file =
		strcmp(path, "/proc/meminfo") == 0 ? fopen(path_of("meminfo", other), mode) : NULL;

	return file ? file : fopen(path, mode);
}

int statvfs64(const char *path, struct statvfs64 *disk)
{
	char marker[PATH_MAX];
	struct statvfs real;

	if (statvfs(path, &real) != 0)
		return -1;
	*disk = (struct statvfs64){ .f_frsize = real.f_frsize, .f_blocks = real.f_blocks };
	if (access(path_of("full", marker), F_OK) != 0)
		disk->f_bavail = real.f_bavail;
	return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
