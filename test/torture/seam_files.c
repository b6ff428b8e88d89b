/*
 * seam_files.c - the seam's names, files and locks, on the simulated disk.
 *
 * What would be a bug on a real system, such as a closed descriptor, is a violation here.
 */
#include "machine.h"

#include "base/bytes.h"
#include "trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#define LOWEST_DESCRIPTOR 3
#define DEVICE 8
#define SYNC_MAX_US 400
#define WHOLE_DIRECTORY UINT64_MAX /* in place of a lock's byte */
#define CHANGES_DISK (CALL_USES_DISK | CALL_WRITES)

#define TRACE_CALL(format, ...) TRACE("p%d   " format, process_number(), __VA_ARGS__)

bool (*sync_is_honest)(void);

static int refuse(int cause)
{
	machine->refusals_of_space += cause == ENOSPC;
	errno = cause;
	return -1;
}

/* ---- Descriptors ---- */

struct description *description_of(int file)
{
	REQUIRE(file >= 0 && file < DESCRIPTOR_MAX && machine->running->descriptors[file],
	        "descriptor %d is not open", file);
	return machine->running->descriptors[file];
}

static struct inode *inode_of(int file)
{
	return file == AT_FDCWD ? machine->disk->root : description_of(file)->inode;
}

static struct inode *writable_inode_of(int file)
{
	REQUIRE(description_of(file)->writable, "%s is not open for writing",
	        inode_of(file)->label);
	return inode_of(file);
}

static int add_descriptor(struct description *description)
{
	int file = LOWEST_DESCRIPTOR;

	while (machine->running->descriptors[file])
		REQUIRE(++file < DESCRIPTOR_MAX, "a process has too many descriptors");
	machine->running->descriptors[file] = description;
	description->references++;
	return file;
}

static int open_inode(struct inode *inode, bool writable)
{
	struct description *description = must_allocate(sizeof(*description));

	*description = (struct description){ inode, 0, writable, inode->failed_syncs };
	inode->users++;
	return add_descriptor(description);
}

void description_release(struct machine *computer, struct description *description)
{
	if (--description->references > 0)
		return;
	for (size_t i = computer->lock_count; i-- > 0;)
		if (computer->locks[i].holder == description)
			computer->locks[i] = computer->locks[--computer->lock_count];
	description->inode->users--;
	free(description);
}

size_t process_close_files(struct machine *computer, struct process *process)
{
	size_t count = 0;

	for (size_t file = 0; file < DESCRIPTOR_MAX; file++) {
		if (process->descriptors[file]) {
			description_release(computer, process->descriptors[file]);
			process->descriptors[file] = NULL;
			count++;
		}
	}
	return count;
}

int qd_os_duplicate(int file)
{
	return call_begin(CALL_NEEDS_MEMORY) ? add_descriptor(description_of(file)) : -1;
}

void qd_os_close(int file)
{
	if (file < 0)
		return;
	call_begin(0);
	description_release(machine, description_of(file));
	machine->running->descriptors[file] = NULL;
}

/* ---- Names ---- */

/* Where a name is, or would be. */
struct place {
	struct inode *directory;
	const char *name;
	struct inode *inode;
};

static bool locate(int directory, const char *path, struct place *place)
{
	const char *slash = strrchr(path, '/');
	char *parents = strndupa(path, slash ? (size_t)(slash - path) : 0);

	place->name = slash ? slash + 1 : path;
	place->directory = disk_walk(inode_of(path[0] == '/' ? AT_FDCWD : directory), parents);
	if (!place->directory)
		return false;
	if (!place->directory->is_directory || place->directory->names == 0) {
		errno = place->directory->is_directory ? ENOENT : ENOTDIR;
		return false;
	}
	REQUIRE(strlen(place->name) < NAME_BYTES, "the name %s is too long", path);
	place->inode = disk_walk(place->directory, place->name);
	return true;
}

static bool locate_taken(int directory, const char *path, struct place *place)
{
	return locate(directory, path, place) && place->inode;
}

static bool locate_vacant(int directory, const char *path, struct place *place)
{
	if (!locate(directory, path, place))
		return false;
	errno = EEXIST;
	return !place->inode;
}

int qd_os_open(int directory, const char *name, int flags)
{
	struct place place;

	if (!call_begin(CALL_USES_DISK) || !locate_taken(directory, name, &place))
		return -1;
	TRACE_CALL("open %s", name);
	if ((flags & O_DIRECTORY) && !place.inode->is_directory)
		return refuse(ENOTDIR);
	return open_inode(place.inode, (flags & O_ACCMODE) != O_RDONLY);
}

int qd_os_create(int directory, const char *name)
{
	struct place place;

	if (!call_begin(CHANGES_DISK | CALL_NEEDS_SPACE) || !locate_vacant(directory, name, &place))
		return -1;
	TRACE_CALL("create %s", name);
	place.inode = disk_new_inode(machine->disk, place.name, false);
	disk_change_names(machine->disk, place.directory, NULL, place.name, place.inode);
	return call_end(open_inode(place.inode, true));
}

int qd_os_make_directory(int directory, const char *name, bool inherit)
{
	struct place place;

	(void)inherit;
	if (!call_begin(CHANGES_DISK | CALL_NEEDS_SPACE) || !locate_vacant(directory, name, &place))
		return -1;
	TRACE_CALL("make directory %s", name);
	place.inode = disk_new_inode(machine->disk, place.name, true);
	if (disk_back(machine->disk, place.inode, BLOCK_BYTES) < BLOCK_BYTES)
		return refuse(ENOSPC);
	disk_change_names(machine->disk, place.directory, NULL, place.name, place.inode);
	return call_end(0);
}

static int remove_name(int directory, const char *name, bool is_directory)
{
	struct place place;

	if (!call_begin(CHANGES_DISK) || !locate_taken(directory, name, &place))
		return -1;
	TRACE_CALL("remove %s", name);
	if (place.inode->is_directory != is_directory)
		return refuse(is_directory ? ENOTDIR : EISDIR);
	if (is_directory && place.inode->cached.length > 0)
		return refuse(ENOTEMPTY);
	disk_change_names(machine->disk, place.directory, place.name, NULL, NULL);
	return call_end(0);
}

int qd_os_remove_directory(int directory, const char *name)
{
	return remove_name(directory, name, true);
}

int qd_os_unlink(int directory, const char *name)
{
	return remove_name(directory, name, false);
}

int qd_os_rename(int directory, const char *from, const char *to)
{
	struct place old;
	struct place new;

	if (!call_begin(CHANGES_DISK) || !locate_taken(directory, from, &old) ||
	    !locate(directory, to, &new))
		return -1;
	TRACE_CALL("rename %s to %s", from, to);
	REQUIRE(old.directory == new.directory, "a rename between directories is not simulated");
	if (new.inode &&new.inode->is_directory &&new.inode->cached.length > 0)
		return refuse(ENOTEMPTY);
	if (new.inode != old.inode)
		disk_change_names(machine->disk, old.directory, old.name, new.name, old.inode);
	return call_end(0);
}

int qd_os_link(int from_directory, const char *from, int to_directory, const char *to)
{
	struct place old;
	struct place new;

	if (!call_begin(CHANGES_DISK | CALL_NEEDS_SPACE) ||
	    !locate_taken(from_directory, from, &old) || !locate_vacant(to_directory, to, &new))
		return -1;
	TRACE_CALL("link %s as %s", from, to);
	disk_change_names(machine->disk, new.directory, NULL, new.name, old.inode);
	return call_end(0);
}

int qd_os_list(int directory, bool (*visit)(void *context, const char *name), void *context)
{
	const struct contents *names = &inode_of(directory)->cached;
	struct entry *entries;
	size_t count;

	if (!call_begin(CALL_USES_DISK))
		return -1;

	/* A copy, since visit may change the directory; on the stack, since it may be killed. */
	disk_entries(names, &count);
	entries = alloca(names->length + 1);
	if (count > 0)
		memcpy(entries, names->data, names->length);
	for (size_t i = 0; i < count; i++)
		if (!visit(context, entries[i].name))
			break;
	return 0;
}

/* ---- Files ---- */

int qd_os_status(int file, struct qd_os_file_status *status)
{
	const struct inode *inode = inode_of(file);

	if (!call_begin(CALL_USES_DISK))
		return -1;
	*status = (struct qd_os_file_status){ .device = DEVICE,
		                              .inode = inode->number,
		                              .bytes = inode->cached.length };
	return 0;
}

const char *qd_os_network_file_system(int file)
{
	(void)file;
	return NULL;
}

ssize_t qd_os_read(int file, void *data, size_t length, uint64_t offset)
{
	const struct inode *inode = inode_of(file);

	if (!call_begin(CALL_USES_DISK))
		return -1;
	TRACE_CALL("read %zu bytes at %zu of %s", length, (size_t)offset, inode->label);
	if (inode->is_directory)
		return refuse(EISDIR);
	if (offset >= inode->cached.length || length == 0)
		return 0;
	length = QD_MIN(length, inode->cached.length - offset);
	memcpy(data, inode->cached.data + offset, length);
	machine->running->usage.bytes_moved += length;
	return call_end(0) + (ssize_t)length;
}

static unsigned traits_of_writing(const struct inode *file, size_t end)
{
	return CHANGES_DISK | (end > file->backed_bytes ? CALL_NEEDS_SPACE : 0);
}

/* A write that fails is short: some first part of it is done. */
int qd_os_write(int file, const void *data, size_t length, uint64_t offset)
{
	struct inode *inode = writable_inode_of(file);
	int cause = call_begin(traits_of_writing(inode, offset + length)) ? 0 : errno;
	size_t done = length;
	size_t end;

	if (cause != 0)
		done = one_in(&machine->random, 2) ? 0 : random_below(&machine->random, length);
	end = done > 0 ? disk_back(machine->disk, inode, offset + done) : offset;
	if (end < offset + done) {
		done = end > offset ? end - offset : 0;
		cause = ENOSPC;
	}
	TRACE_CALL("write %zu of %zu bytes at %zu of %s", done, length, (size_t)offset,
	           inode->label);
	disk_write(machine->disk, inode, data, done, offset);
	machine->running->usage.bytes_moved += done;
	return call_end(cause != 0 ? refuse(cause) : 0);
}

/* Like ext4, it keeps what it could get before the space ran out. */
int qd_os_reserve(int file, uint64_t offset, uint64_t length)
{
	struct inode *inode = writable_inode_of(file);
	size_t end;

	if (!call_begin(traits_of_writing(inode, offset + length)))
		return -1;
	end = disk_back(machine->disk, inode, offset + length);
	TRACE_CALL("reserve %zu of %zu bytes of %s", end, (size_t)(offset + length), inode->label);
	if (end > inode->cached.length)
		disk_set_length(machine->disk, inode, end);
	return call_end(end < offset + length ? refuse(ENOSPC) : 0);
}

static size_t mapped_length(const struct inode *file)
{
	size_t length = 0;

	for (size_t i = 0; file->cached.is_region && i < PROCESS_MAX; i++) {
		const struct map *maps = machine->processes[i].maps;

		for (size_t k = 0; k < MAP_MAX; k++)
			if (maps[k].address && maps[k].description->inode == file)
				length = QD_MAX(length, maps[k].length);
	}
	return length;
}

int qd_os_truncate(int file, uint64_t length)
{
	struct inode *inode = writable_inode_of(file);

	if (!call_begin(CHANGES_DISK))
		return -1;
	TRACE_CALL("truncate %s to %zu", inode->label, (size_t)length);
	REQUIRE(length >= mapped_length(inode), "%s is cut short while it is mapped", inode->label);
	disk_set_length(machine->disk, inode, length);
	return call_end(0);
}

/*
 * It covers only what was written before it began.  As on Linux, a failure is told once to each
 * description that was open at the time, and never to one that is opened afterwards.
 */
static int sync_inode(int file, bool is_directory)
{
	struct description *description = description_of(file);
	struct inode *inode = description->inode;
	int cause = call_begin(CALL_USES_DISK | CALL_SYNCS) ? 0 : errno;
	uint64_t serial = machine->disk->serial;

	REQUIRE(inode->is_directory == is_directory, "%s gets the wrong kind of sync",
	        inode->label);
	TRACE_CALL("sync %s ...", inode->label);
	machine->running->usage.syncs++;
	process_sleep(random_below(&machine->random, SYNC_MAX_US) * QD_NS_PER_US);
	process_tempt_fate();
	if (machine->at_risk)
		machine->at_risk(machine->context);
	if (cause == 0 && (!sync_is_honest || sync_is_honest()))
		disk_sync(inode, serial);
	if (cause != 0 && !is_directory)
		disk_fail_sync(inode, &machine->random);
	if (cause != 0 && machine->evicts_at_once && one_in(&machine->random, 2))
		disk_evict(machine->disk, true);
	if (cause == 0 && description->failed_syncs_seen != inode->failed_syncs)
		cause = EIO;
	description->failed_syncs_seen = inode->failed_syncs;
	TRACE_CALL("... sync %s %s", inode->label, cause != 0 ? "FAILED" : "done");
	return call_end(cause != 0 ? refuse(cause) : 0);
}

int qd_os_sync(int file)
{
	return sync_inode(file, false);
}

int qd_os_sync_directory(int directory)
{
	return sync_inode(directory, true);
}

int qd_os_sync_together(const int *files, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (sync_inode(files[i], false) < 0)
			return -1;
	return 0;
}

void qd_os_start_sync(int file, uint64_t offset, uint64_t length)
{
	(void)description_of(file);
	(void)offset;
	(void)length;
	call_begin(0);
}

/* ---- Locks ---- */

static bool is_in_the_way(const struct description *own, uint64_t byte, enum qd_os_lock_kind kind)
{
	for (size_t i = 0; kind != QD_OS_UNLOCKED && i < machine->lock_count; i++) {
		const struct lock *lock = &machine->locks[i];

		if (lock->byte == byte && lock->holder != own &&
		    lock->holder->inode == own->inode &&
		    (kind == QD_OS_EXCLUSIVE || lock->kind == QD_OS_EXCLUSIVE))
			return true;
	}
	return false;
}

int qd_os_lock(int file, uint64_t byte, enum qd_os_lock_kind kind)
{
	const struct description *own = description_of(file);

	if (!call_begin(kind == QD_OS_UNLOCKED ? 0 : CALL_NEEDS_MEMORY))
		return -1;
	if (is_in_the_way(own, byte, kind))
		return call_end(refuse(EAGAIN));
	TRACE_CALL("%s byte %#zx", kind == QD_OS_UNLOCKED ? "unlock" : "lock", (size_t)byte);
	for (size_t i = machine->lock_count; i-- > 0;)
		if (machine->locks[i].holder == own && machine->locks[i].byte == byte)
			machine->locks[i] = machine->locks[--machine->lock_count];
	if (kind != QD_OS_UNLOCKED) {
		REQUIRE(machine->lock_count < LOCK_MAX, "there are too many locks");
		machine->locks[machine->lock_count++] = (struct lock){ own, byte, kind };
	}
	return call_end(0);
}

bool qd_os_is_locked(int file, uint64_t byte)
{
	call_begin(0);
	return call_end(is_in_the_way(description_of(file), byte, QD_OS_EXCLUSIVE));
}

int qd_os_lock_directory(int directory)
{
	return qd_os_lock(directory, WHOLE_DIRECTORY, QD_OS_EXCLUSIVE);
}
