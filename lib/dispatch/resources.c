/* resources.c - read what Linux says of spare memory and disk space. */
#include "dispatch/resources.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#define LINE_BYTES 1024
#define UNKNOWN UINT64_MAX
#define NO_LIMIT_FROM ((uint64_t)1 << 60) /* version 1 has a huge number for "max" */

/* The two versions of control groups name the same things differently. */
static const struct hierarchy {
	const char *marker; /* what comes before a group's path in /proc/self/cgroup */
	const char *mount;
	const char *limit;
	const char *usage;
	const char *cache; /* a line of memory.stat */
} hierarchies[] = {
	{ "0::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file " },
	{ ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
	  "total_inactive_file " },
};

/* What follows the marker on the first line that has it, within line; NULL if none does. */
static char *find_line(const char *directory, const char *name, const char *marker,
                       char line[LINE_BYTES])
{
	char path[PATH_MAX];
	char *found = NULL;
	FILE *file = NULL;

	if (snprintf(path, sizeof(path), "%s/%s", directory, name) < PATH_MAX)
		file = fopen(path, "re");
	if (!file)
		return NULL;
	while (!found && fgets(line, LINE_BYTES, file))
		found = strstr(line, marker);
	(void)fclose(file);
	return found ? found + strlen(marker) : NULL;
}

static uint64_t find_number(const char *directory, const char *name, const char *marker)
{
	char line[LINE_BYTES];
	const char *digits = find_line(directory, name, marker, line);
	char *end = NULL;
	uint64_t number = digits ? strtoull(digits, &end, 10) : 0;

	return end == digits ? UNKNOWN : number;
}

static uint64_t spare_in_group(const struct hierarchy *hierarchy, const char *directory)
{
	uint64_t limit = find_number(directory, hierarchy->limit, "");
	uint64_t usage =
		limit < NO_LIMIT_FROM ? find_number(directory, hierarchy->usage, "") : UNKNOWN;
	uint64_t cache;

	if (usage == UNKNOWN)
		return UNKNOWN;
	cache = find_number(directory, "memory.stat", hierarchy->cache);
	if (cache != UNKNOWN)
		usage -= QD_MIN(usage, cache);
	return limit - QD_MIN(limit, usage);
}

/* The limit of every group above ours binds too, and in a container only the top one is seen. */
static uint64_t spare_in_hierarchy(const char *root, const struct hierarchy *hierarchy)
{
	char line[LINE_BYTES];
	char *group = find_line(root, "proc/self/cgroup", hierarchy->marker, line);
	char *end = group ? group + strcspn(group, "\n") : NULL;
	uint64_t least = UNKNOWN;

	for (; end; end = strrchr(group, '/')) {
		char directory[PATH_MAX];
		uint64_t spare;

		*end = '\0';
		(void)snprintf(directory, sizeof(directory), "%s%s%s", root, hierarchy->mount,
		               group);
		spare = spare_in_group(hierarchy, directory);
		least = QD_MIN(least, spare);
	}
	return least;
}

uint64_t qd_spare_memory_bytes(const char *root)
{
	uint64_t kib = find_number(root, "proc/meminfo", "MemAvailable:");
	uint64_t least = kib < UNKNOWN / QD_KIB ? kib * QD_KIB : UNKNOWN;

	for (size_t i = 0; i < QD_COUNT_OF(hierarchies); i++) {
		uint64_t spare = spare_in_hierarchy(root, &hierarchies[i]);

		least = QD_MIN(least, spare);
	}
	return least;
}

int qd_check_memory(uint64_t spare_bytes, uint64_t floor_mib, struct qd_error *error)
{
	uint64_t spare_mib = spare_bytes / QD_MIB;

	if (spare_mib >= floor_mib)
		return 0;
	return qd_fail(error, QD_RC_STORAGE_NOT_AVAILABLE,
	               "memory is low (%" PRIu64 " MiB left, and --min-memory is %" PRIu64 ")",
	               spare_mib, floor_mib);
}

int qd_check_disk(const char *path, uint64_t floor_mib, struct qd_error *error)
{
	struct statvfs disk;
	uint64_t spare_mib;

	if (floor_mib == 0 || statvfs(path, &disk) != 0 || disk.f_blocks == 0)
		return 0;
	spare_mib = (uint64_t)disk.f_bavail * disk.f_frsize / QD_MIB;
	if (spare_mib >= floor_mib)
		return 0;
	return qd_fail(error, QD_RC_STORAGE_MEDIUM_FULL,
	               "disk space is low (%" PRIu64 " MiB left, and --min-disk is %" PRIu64
	               ") for %s",
	               spare_mib, floor_mib, path);
}
