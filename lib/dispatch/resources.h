/* resources.h - tell when memory or disk space is low. */
#ifndef QD_DISPATCH_RESOURCES_H
#define QD_DISPATCH_RESOURCES_H

#include "base/error.h"

/* Less than so much is low; 0: nothing is. */
struct qd_resource_floors {
	uint64_t memory_mib;
	uint64_t disk_mib;
};

/*
 * The least that the machine and this process's control groups have to spare, counting caches that
 * can be dropped; UINT64_MAX if none says.  root is where to find /proc and /sys, usually "".
 */
uint64_t qd_spare_memory_bytes(const char *root);

/*
 * These fail with QD_RC_STORAGE_NOT_AVAILABLE or QD_RC_STORAGE_MEDIUM_FULL, saying how much is
 * left. What cannot be measured is not low.
 */
int qd_check_memory(uint64_t spare_bytes, uint64_t floor_mib, struct qd_error *error);
int qd_check_disk(const char *path, uint64_t floor_mib, struct qd_error *error);

#endif
