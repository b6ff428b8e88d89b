/* small-disk.c - preload this to give the files under $SMALL_DISK only $SMALL_DISK_KIB in all. */
#undef _FILE_OFFSET_BITS
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BLOCK_BYTES 4096

static off_t used_blocks;

static off_t blocks_in(off_t bytes)
{
	return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

static int add_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)path;
	(void)walk;
	if (type == FTW_F)
		used_blocks += blocks_in(status->st_size);
	return 0;
}

/* A file takes the blocks that its length needs, holes included. */
static bool has_room(int file, off_t end)
{
	const char *directory = getenv("SMALL_DISK");
	const char *kib = getenv("SMALL_DISK_KIB");
	struct stat status;

	if (!directory || !kib || fstat(file, &status) < 0 ||
	    blocks_in(end) <= blocks_in(status.st_size))
		return true;
	used_blocks = blocks_in(end) - blocks_in(status.st_size);
	nftw(directory, add_file, FOPEN_MAX, FTW_PHYS);
	return used_blocks <= blocks_in(strtol(kib, NULL, 10) * 1024);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite64(int file, const void *data, size_t length, off64_t offset)
{
	if (has_room(file, offset + (off_t)length))
		return syscall(SYS_pwrite64, file, data, length, offset);
	errno = ENOSPC;
	return -1;
}

int posix_fallocate64(int file, off64_t offset, off64_t length)
{
	return has_room(file, offset + length) ? posix_fallocate(file, offset, length) : ENOSPC;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
