/*
 * os.h - the seam: every system call and allocation that the store makes.
 *
 * A test links its own versions of these to fail the Nth call or to cut the power.  Unless it says
 * otherwise a function returns 0, or -1 with errno set.  Descriptors are above 2 and close on exec.
 */
#ifndef QD_BASE_OS_H
#define QD_BASE_OS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define QD_NS_PER_US ((int64_t)1000)
#define QD_NS_PER_MS (1000 * QD_NS_PER_US)
#define QD_NS_PER_SECOND (1000 * QD_NS_PER_MS)
#define QD_MS_PER_SECOND ((int64_t)1000)
#define QD_BOOT_ID_BYTES 36

/* ---- Memory ---- */

void *qd_os_allocate(size_t bytes); /* zeroed; NULL when there is none */
void *qd_os_resize(void *memory, size_t bytes);
void qd_os_free(void *memory);

/* ---- Names, relative to an open directory or to AT_FDCWD ---- */

/* Returns a descriptor.  flags are those of open(2), without O_CREAT. */
int qd_os_open(int directory, const char *name, int flags);

/* Returns a descriptor of a new, empty file with the directory's owner, group and mode. */
int qd_os_create(int directory, const char *name);

/* With inherit, the new directory takes the owner, group and mode of the one that holds it. */
int qd_os_make_directory(int directory, const char *name, bool inherit);
int qd_os_remove_directory(int directory, const char *name);
int qd_os_rename(int directory, const char *from, const char *to);
int qd_os_link(int from_directory, const char *from, int to_directory, const char *to);
int qd_os_unlink(int directory, const char *name);

/* Calls visit with each name but "." and "..", until it returns false. */
int qd_os_list(int directory, bool (*visit)(void *context, const char *name), void *context);

/* ---- Files ---- */

struct qd_os_file_status {
	uint64_t device;
	uint64_t inode;
	uint64_t bytes;
	uint32_t owner;
};

int qd_os_status(int file, struct qd_os_file_status *status);

/* The name of the file system's kind if it is a network one, else NULL. */
const char *qd_os_network_file_system(int file);

/* Returns the count, which is short only at the end of the file. */
ssize_t qd_os_read(int file, void *data, size_t length, uint64_t offset);

/* Writes all of it.  After a failure any first part may have been written. */
int qd_os_write(int file, const void *data, size_t length, uint64_t offset);

/* Makes a file's bytes and length, or a directory's names, durable. */
int qd_os_sync(int file);
int qd_os_sync_directory(int directory);

/* As qd_os_sync on each, but side by side, so that the disk can serve many with one flush. */
int qd_os_sync_together(const int *files, size_t count);

/* A hint that starts write-back and promises nothing. */
void qd_os_start_sync(int file, uint64_t offset, uint64_t length);

/* Gives the range blocks of its own, and lengthens the file if need be. */
int qd_os_reserve(int file, uint64_t offset, uint64_t length);
int qd_os_truncate(int file, uint64_t length);
int qd_os_duplicate(int file);
void qd_os_close(int file); /* -1 is allowed; errno is kept */

/* Shared and writable; NULL on failure.  A failed remap leaves the old map in place. */
void *qd_os_map(int file, size_t length);
void *qd_os_remap(void *map, size_t old_length, size_t new_length);
void qd_os_unmap(void *map, size_t length);

/* Drops a map's pages from this process's resident set; their contents are kept. */
void qd_os_shed(void *map, size_t length);

/* ---- Locks on one byte of a file, held by the open file description and by no child ---- */

enum qd_os_lock_kind {
	QD_OS_UNLOCKED,
	QD_OS_SHARED,
	QD_OS_EXCLUSIVE,
};

/* Never waits: errno is EAGAIN when another holder is in the way. */
int qd_os_lock(int file, uint64_t byte, enum qd_os_lock_kind kind);

/* Whether another description holds it; true when that cannot be told. */
bool qd_os_is_locked(int file, uint64_t byte);

/* Locks a whole directory until its descriptor is closed.  Never waits, as above. */
int qd_os_lock_directory(int directory);

/* ---- Waiting and time ---- */

/* Sleeps while *word is expected.  errno is ETIMEDOUT or EINTR. */
int qd_os_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns);
void qd_os_wake(_Atomic uint32_t *word, int count);
void qd_os_sleep(int64_t duration_ns);

int64_t qd_os_wall_ns(void);
int64_t qd_os_monotonic_ns(void);

/* ---- Identity ---- */

int qd_os_random(void *data, size_t length);
int qd_os_boot_id(char id[QD_BOOT_ID_BYTES]);

#endif
