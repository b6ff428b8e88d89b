/* floor.c - the least that a durable commit can cost: overwrite blocks that exist, and sync. */
#include "timer.h"

#include <fcntl.h>
#include <unistd.h>

static int file;
static off_t length;
static off_t offset;

/* The file must have been written through. */
static void open_file(const char *path)
{
	file = open(path, O_WRONLY);
	length = lseek(file, 0, SEEK_END);
	if (length < MESSAGE_BYTES)
		err(EXIT_FAILURE, "%s", path);
}

static void put(const char *bodies, size_t count)
{
	if (pwrite(file, bodies, count * MESSAGE_BYTES, offset) < 0 || fdatasync(file) < 0)
		err(EXIT_FAILURE, "cannot write the floor's file");
	offset = (offset + MESSAGE_BYTES) % length;
}

const struct system floor_system = { "floor", open_file, put, NULL, 1 };
