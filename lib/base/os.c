/* os.c - the seam's functions, on Linux. */
#include "base/os.h"

#include "base/fork.h"
#include "base/group.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define LOWEST_DESCRIPTOR (STDERR_FILENO + 1)
#define FILE_MODE_BITS 0666
#define DIRECTORY_MODE_BITS 02777

void *qd_os_allocate(size_t bytes)
{
	return calloc(1, bytes);
}

void *qd_os_resize(void *memory, size_t bytes)
{
	return realloc(memory, bytes);
}

void qd_os_free(void *memory)
{
	free(memory);
}

/* A program that runs with stdout closed must not print into the store. */
static int above_standard_streams(int file)
{
	int moved;

	if (file < 0 || file >= LOWEST_DESCRIPTOR)
		return file;
	moved = fcntl(file, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
	qd_os_close(file);
	return moved;
}

static int with_group_returned(bool is_lent, int result)
{
	qd_group_take_back(is_lent);
	return result;
}

int qd_os_open(int directory, const char *name, int flags)
{
	bool is_lent = qd_group_lend(directory);
	int file = above_standard_streams(openat(directory, name, flags | O_CLOEXEC));

	qd_group_mark(file, is_lent && (flags & O_DIRECTORY));
	return with_group_returned(is_lent, file);
}

static int take_after_directory(int directory, int file, mode_t mode_bits)
{
	struct stat parent;

	if (fstat(directory, &parent) < 0)
		return -1;
	/* Only root can give a file away, and only a member can give it to a group. */
	if (fchown(file, parent.st_uid, parent.st_gid) < 0 &&
	    fchown(file, (uid_t)-1, parent.st_gid) < 0 && errno != EPERM && errno != EINVAL)
		return -1;
	return fchmod(file, parent.st_mode & mode_bits);
}

static int create_after_directory(int directory, const char *name, int flags)
{
	int file = above_standard_streams(
		openat(directory, name, flags | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));

	if (file >= 0 && take_after_directory(directory, file, FILE_MODE_BITS) < 0) {
		qd_os_close(file);
		return -1;
	}
	return file;
}

/* The name comes last where that can be done, or another user could find the file and be refused.
 */
static int create_file(int directory, const char *name)
{
	int nameless = create_after_directory(directory, ".", O_TMPFILE);
	char path[sizeof("/proc/self/fd/-2147483648")];
	bool is_named;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", nameless);
	is_named = nameless >= 0 && linkat(AT_FDCWD, path, directory, name, AT_SYMLINK_FOLLOW) == 0;
	qd_os_close(nameless);
	if (is_named)
		return qd_os_open(directory, name, O_RDWR | O_NOFOLLOW);
	return create_after_directory(directory, name, O_CREAT | O_EXCL);
}

int qd_os_create(int directory, const char *name)
{
	bool is_lent = qd_group_lend(directory);

	return with_group_returned(is_lent, create_file(directory, name));
}

static int make_directory(int directory, const char *name, bool inherit)
{
	int made;
	int result;

	if (mkdirat(directory, name, S_IRWXU | S_IRWXG | S_IRWXO) < 0)
		return -1;
	if (!inherit)
		return 0;
	made = openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (made < 0)
		return -1;
	result = take_after_directory(directory, made, DIRECTORY_MODE_BITS);
	qd_os_close(made);
	return result;
}

int qd_os_make_directory(int directory, const char *name, bool inherit)
{
	bool is_lent = qd_group_lend(directory);

	return with_group_returned(is_lent, make_directory(directory, name, inherit));
}

int qd_os_remove_directory(int directory, const char *name)
{
	bool is_lent = qd_group_lend(directory);

	return with_group_returned(is_lent, unlinkat(directory, name, AT_REMOVEDIR));
}

int qd_os_rename(int directory, const char *from, const char *to)
{
	bool is_lent = qd_group_lend(directory);

	return with_group_returned(is_lent, renameat(directory, from, directory, to));
}

int qd_os_link(int from_directory, const char *from, int to_directory, const char *to)
{
	bool is_lent = qd_group_lend(from_directory);

	return with_group_returned(is_lent, linkat(from_directory, from, to_directory, to, 0));
}

int qd_os_unlink(int directory, const char *name)
{
	bool is_lent = qd_group_lend(directory);

	return with_group_returned(is_lent, unlinkat(directory, name, 0));
}

int qd_os_list(int directory, bool (*visit)(void *context, const char *name), void *context)
{
	bool is_lent = qd_group_lend(directory);
	int file = with_group_returned(is_lent,
	                               openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	DIR *stream = file < 0 ? NULL : fdopendir(file);
	int cause = 0;

	if (!stream) {
		qd_os_close(file);
		return -1;
	}
	for (;;) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(stream);
		if (!entry) {
			cause = errno;
			break;
		}
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (!visit(context, entry->d_name))
			break;
	}
	closedir(stream);
	errno = cause;
	return cause == 0 ? 0 : -1;
}

int qd_os_status(int file, struct qd_os_file_status *status)
{
	struct statx found;

	/*
	 * Asking for a file's times makes the kernel record the next write's time exactly, which
	 * gives the next sync an inode to write as well.
	 */
	if (statx(file, "", AT_EMPTY_PATH, STATX_INO | STATX_SIZE | STATX_UID, &found) < 0)
		return -1;
	status->device = (uint64_t)found.stx_dev_major << 32 | found.stx_dev_minor;
	status->inode = found.stx_ino;
	status->bytes = found.stx_size;
	status->owner = found.stx_uid;
	return 0;
}

const char *qd_os_network_file_system(int file)
{
	static const struct {
		uint32_t magic;
		char name[8];
	} kinds[] = {
		{ 0x6969, "NFS" },      { 0x517b, "SMB" },       { 0xff534d42, "CIFS" },
		{ 0xfe534d42, "SMB" },  { 0x00c36400, "Ceph" },  { 0x5346414f, "AFS" },
		{ 0x6b414653, "AFS" },  { 0x73757245, "Coda" },  { 0x01021997, "9P" },
		{ 0x01161970, "GFS2" }, { 0x7461636f, "OCFS2" }, { 0x0bd00bd0, "Lustre" },
	};
	struct statfs system;

	if (fstatfs(file, &system) < 0)
		return NULL;
	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
		if ((uint32_t)system.f_type == kinds[i].magic)
			return kinds[i].name;
	return NULL;
}

ssize_t qd_os_read(int file, void *data, size_t length, uint64_t offset)
{
	size_t done = 0;

	while (done < length) {
		ssize_t count =
			pread(file, (char *)data + done, length - done, (off_t)(offset + done));

		if (count < 0 && errno != EINTR)
			return -1;
		if (count == 0)
			break;
		if (count > 0)
			done += (size_t)count;
	}
	return (ssize_t)done;
}

int qd_os_write(int file, const void *data, size_t length, uint64_t offset)
{
	size_t done = 0;

	while (done < length) {
		ssize_t count = pwrite(file, (const char *)data + done, length - done,
		                       (off_t)(offset + done));

		if (count < 0 && errno != EINTR)
			return -1;
		if (count > 0)
			done += (size_t)count;
	}
	return 0;
}

int qd_os_sync(int file)
{
	return fdatasync(file);
}

int qd_os_sync_directory(int directory)
{
	return fsync(directory);
}

#define SYNC_THREADS 32

struct sync_crew {
	const int *files;
	size_t count;
	atomic_size_t next;
	atomic_int failure; /* an errno */
};

static void *sync_in_turn(void *context)
{
	struct sync_crew *crew = context;

	for (size_t i; (i = atomic_fetch_add(&crew->next, 1)) < crew->count;)
		if (qd_os_sync(crew->files[i]) < 0)
			atomic_store(&crew->failure, errno);
	return NULL;
}

/* The caller works too, so a lack of threads only makes it slower.  They take no signals. */
int qd_os_sync_together(const int *files, size_t count)
{
	struct sync_crew crew = { .files = files, .count = count };
	pthread_t threads[SYNC_THREADS];
	size_t started = 0;
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (started < SYNC_THREADS && started + 1 < count &&
	       pthread_create(&threads[started], NULL, sync_in_turn, &crew) == 0)
		started++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	sync_in_turn(&crew);
	while (started > 0)
		pthread_join(threads[--started], NULL);
	errno = atomic_load(&crew.failure);
	return errno == 0 ? 0 : -1;
}

void qd_os_start_sync(int file, uint64_t offset, uint64_t length)
{
	(void)sync_file_range(file, (off_t)offset, (off_t)length, SYNC_FILE_RANGE_WRITE);
}

int qd_os_reserve(int file, uint64_t offset, uint64_t length)
{
	do
		errno = posix_fallocate(file, (off_t)offset, (off_t)length);
	while (errno == EINTR);
	return errno == 0 ? 0 : -1;
}

int qd_os_truncate(int file, uint64_t length)
{
	return ftruncate(file, (off_t)length);
}

int qd_os_duplicate(int file)
{
	return fcntl(file, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
}

void qd_os_close(int file)
{
	int cause = errno;

	if (file >= 0) {
		qd_fork_forget(file);
		qd_group_mark(file, false);
		close(file);
	}
	errno = cause;
}

void *qd_os_map(int file, size_t length)
{
	void *map = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	if (map == MAP_FAILED)
		return NULL;
	/* Reading ahead makes folios of up to 2 MiB, and a store to any page dirties all of one. */
	(void)madvise(map, length, MADV_RANDOM);
	return map;
}

void *qd_os_remap(void *map, size_t old_length, size_t new_length)
{
	void *moved = mremap(map, old_length, new_length, MREMAP_MAYMOVE);

	return moved == MAP_FAILED ? NULL : moved;
}

void qd_os_unmap(void *map, size_t length)
{
	if (map)
		munmap(map, length);
}

void qd_os_shed(void *map, size_t length)
{
	(void)madvise(map, length, MADV_DONTNEED);
}

static struct flock one_byte(uint64_t byte, short type)
{
	return (struct flock){
		.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)byte, .l_len = 1
	};
}

int qd_os_lock(int file, uint64_t byte, enum qd_os_lock_kind kind)
{
	static const short types[] = {
		[QD_OS_UNLOCKED] = F_UNLCK,
		[QD_OS_SHARED] = F_RDLCK,
		[QD_OS_EXCLUSIVE] = F_WRLCK,
	};
	struct flock lock = one_byte(byte, types[kind]);
	int result = qd_fork_withhold(file) < 0 ? -1 : fcntl(file, F_OFD_SETLK, &lock);

	if (result < 0 && errno == EACCES)
		errno = EAGAIN;
	return result;
}

bool qd_os_is_locked(int file, uint64_t byte)
{
	struct flock lock = one_byte(byte, F_WRLCK);

	return fcntl(file, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

int qd_os_lock_directory(int directory)
{
	return qd_fork_withhold(directory) < 0 ? -1 : flock(directory, LOCK_EX | LOCK_NB);
}

static struct timespec timespec_of(int64_t duration_ns)
{
	return (struct timespec){ duration_ns / QD_NS_PER_SECOND, duration_ns % QD_NS_PER_SECOND };
}

int qd_os_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns)
{
	struct timespec timeout = timespec_of(timeout_ns > 0 ? timeout_ns : 0);

	if (syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout) < 0 && errno != EAGAIN)
		return -1;
	return 0;
}

void qd_os_wake(_Atomic uint32_t *word, int count)
{
	syscall(SYS_futex, word, FUTEX_WAKE, count);
}

void qd_os_sleep(int64_t duration_ns)
{
	struct timespec duration = timespec_of(duration_ns);

	nanosleep(&duration, NULL);
}

static int64_t read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * QD_NS_PER_SECOND + now.tv_nsec;
}

int64_t qd_os_wall_ns(void)
{
	return read_clock_ns(CLOCK_REALTIME);
}

int64_t qd_os_monotonic_ns(void)
{
	return read_clock_ns(CLOCK_MONOTONIC);
}

int qd_os_random(void *data, size_t length)
{
	return getrandom(data, length, 0) == (ssize_t)length ? 0 : -1;
}

int qd_os_boot_id(char id[QD_BOOT_ID_BYTES])
{
	int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	ssize_t count = file < 0 ? -1 : read(file, id, QD_BOOT_ID_BYTES);

	qd_os_close(file);
	return count == QD_BOOT_ID_BYTES ? 0 : -1;
}
