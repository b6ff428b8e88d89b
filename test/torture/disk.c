/* disk.c - files and directories, each as it is cached and as it is durable. */
#include "disk.h"

#include "base/bytes.h"
#include "trace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define REGION_BYTES (256 * QD_MIB)
#define SPARE_REGION_MAX 256

/* Regions are kept, zeroed, because fresh pages cost more than all the rest of a recovery. */
static uint8_t *spare_regions[SPARE_REGION_MAX];
static size_t spare_region_count;

/* ---- Contents ---- */

static uint8_t *take_region(void)
{
	void *region;

	if (spare_region_count > 0)
		return spare_regions[--spare_region_count];
	region = mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE,
	              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (region == MAP_FAILED)
		abort();
	return region;
}

static void contents_free(struct contents *contents)
{
	if (!contents->is_region) {
		free(contents->data);
	} else if (spare_region_count < SPARE_REGION_MAX) {
		memset(contents->data, 0, contents->length);
		spare_regions[spare_region_count++] = contents->data;
	} else {
		munmap(contents->data, REGION_BYTES);
	}
}

void contents_resize(struct contents *contents, size_t length)
{
	REQUIRE(length <= REGION_BYTES, "a file has grown to %zu bytes", length);
	if (length > contents->capacity) {
		contents->capacity = QD_MAX(length, 2 * contents->capacity);
		contents->data = must_resize(contents->data, contents->capacity);
	}
	if (length != contents->length) {
		size_t shorter = QD_MIN(length, contents->length);

		memset(contents->data + shorter, 0, QD_MAX(length, contents->length) - shorter);
	}
	contents->length = length;
}

void contents_copy(struct contents *to, const struct contents *from)
{
	contents_resize(to, from->length);
	if (from->length > 0)
		memcpy(to->data, from->data, from->length);
}

static void contents_put(struct contents *contents, const void *data, size_t length, size_t offset)
{
	contents_resize(contents, QD_MAX(contents->length, offset + length));
	memcpy(contents->data + offset, data, length);
}

const struct entry *disk_entries(const struct contents *directory, size_t *count)
{
	*count = directory->length / sizeof(struct entry);
	return (const void *)directory->data;
}

static struct entry *find_entry(const struct contents *directory, const char *name)
{
	struct entry *entries = (void *)directory->data;

	for (size_t i = 0; i < directory->length / sizeof(*entries); i++)
		if (strcmp(entries[i].name, name) == 0)
			return &entries[i];
	return NULL;
}

static void remove_entry(struct contents *directory, const char *name)
{
	struct entry *entry = find_entry(directory, name);

	if (entry) {
		size_t last = directory->length - sizeof(*entry);

		memmove(entry, directory->data + last, sizeof(*entry));
		contents_resize(directory, last);
	}
}

void contents_apply(struct contents *contents, const struct change *change)
{
	switch (change->kind) {
	case CHANGE_WRITE:
		contents_put(contents, change->data, change->length, change->offset);
		break;
	case CHANGE_LENGTH:
		contents_resize(contents, change->length);
		break;
	case CHANGE_NAMES:
		if (change->removed.inode)
			remove_entry(contents, change->removed.name);
		if (change->added.inode) {
			remove_entry(contents, change->added.name);
			contents_put(contents, &change->added, sizeof(change->added),
			             contents->length);
		}
		break;
	}
}

void contents_apply_torn(struct contents *contents, const struct change *change,
                         struct random *random)
{
	unsigned odds_of_loss = random_between(random, 2, 8);
	size_t end = change->offset + change->length;

	if (change->kind != CHANGE_WRITE) {
		contents_apply(contents, change);
		return;
	}
	for (size_t at = change->offset, next; at < end; at = next) {
		next = QD_MIN(end, (at / SECTOR_BYTES + 1) * SECTOR_BYTES);
		if (!one_in(random, odds_of_loss))
			contents_put(contents, change->data + (at - change->offset), next - at, at);
	}
}

/* ---- Inodes ---- */

static bool is_in_use(const struct inode *inode)
{
	return inode->names > 0 || inode->users > 0;
}

static uint64_t lowest_free_number(const struct disk *disk)
{
	bool taken[BLOCK_BYTES] = { true };
	uint64_t number = 0;

	for (const struct inode *inode = disk->inodes; inode; inode = inode->next)
		taken[inode->number] |= is_in_use(inode);
	while (taken[number])
		REQUIRE(++number < sizeof(taken), "there are too many files");
	return number;
}

struct inode *disk_new_inode(struct disk *disk, const char *label, bool is_directory)
{
	struct inode *inode = must_allocate(sizeof(*inode));

	strncpy(inode->label, label, sizeof(inode->label) - 1);
	inode->number = lowest_free_number(disk);
	inode->is_directory = is_directory;
	inode->parent = inode;
	inode->unsynced_end = &inode->unsynced;
	inode->next = disk->inodes;
	disk->inodes = inode;
	return inode;
}

static void drop_first_change(struct inode *inode)
{
	struct change *change = inode->unsynced;

	inode->unsynced = change->next;
	if (!inode->unsynced)
		inode->unsynced_end = &inode->unsynced;
	free(change);
}

struct disk *disk_new(void)
{
	struct disk *disk = must_allocate(sizeof(*disk));

	disk->capacity_bytes = SIZE_MAX;
	disk->root = disk_new_inode(disk, "/", true);
	disk->root->names = 1;
	return disk;
}

void disk_free(struct disk *disk)
{
	while (disk->inodes) {
		struct inode *inode = disk->inodes;

		disk->inodes = inode->next;
		while (inode->unsynced)
			drop_first_change(inode);
		contents_free(&inode->cached);
		contents_free(&inode->durable);
		free(inode);
	}
	free(disk);
}

static size_t whole_blocks(size_t bytes)
{
	return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

size_t disk_bytes_of(const struct inode *inode)
{
	return is_in_use(inode) ? whole_blocks(inode->backed_bytes) : 0;
}

size_t disk_used_bytes(const struct disk *disk)
{
	size_t used = 0;

	for (const struct inode *inode = disk->inodes; inode; inode = inode->next)
		used += disk_bytes_of(inode);
	return used;
}

size_t disk_back(struct disk *disk, struct inode *file, size_t length)
{
	size_t most = whole_blocks(file->backed_bytes);

	if (length > most) {
		size_t used = disk_used_bytes(disk);

		if (used < disk->capacity_bytes)
			most += (disk->capacity_bytes - used) / BLOCK_BYTES * BLOCK_BYTES;
	}
	length = QD_MIN(length, most);
	file->backed_bytes = QD_MAX(file->backed_bytes, length);
	return length;
}

/* ---- Changes ---- */

static void make_change(struct disk *disk, struct inode *inode, const struct change *model,
                        const void *data)
{
	struct change *change = must_resize(NULL, sizeof(*change) + (data ? model->length : 0));

	*change = *model;
	change->serial = ++disk->serial;
	if (data)
		memcpy(change->data, data, change->length);
	*inode->unsynced_end = change;
	inode->unsynced_end = &change->next;
	contents_apply(&inode->cached, change);
}

struct inode *disk_find(const struct inode *directory, const char *name)
{
	const struct entry *entry = find_entry(&directory->cached, name);

	return entry ? entry->inode : NULL;
}

struct inode *disk_walk(struct inode *directory, const char *path)
{
	struct inode *at = directory;

	for (path += strspn(path, "/"); *path != '\0'; path += strspn(path, "/")) {
		char name[NAME_BYTES] = "";
		size_t length = strcspn(path, "/");

		if (!at->is_directory) {
			errno = ENOTDIR;
			return NULL;
		}
		memcpy(name, path, QD_MIN(length, sizeof(name) - 1));
		path += length;
		if (strcmp(name, "..") == 0)
			at = at->parent;
		else if (strcmp(name, ".") != 0)
			at = disk_find(at, name);
		if (!at) {
			errno = ENOENT;
			return NULL;
		}
	}
	return at;
}

void disk_change_names(struct disk *disk, struct inode *directory, const char *removed,
                       const char *added, struct inode *inode)
{
	struct change change = { .kind = CHANGE_NAMES };

	if (removed) {
		change.removed = *find_entry(&directory->cached, removed);
		change.removed.inode->names--;
	}
	if (added) {
		struct inode *replaced = disk_find(directory, added);

		if (replaced)
			replaced->names--;
		snprintf(change.added.name, sizeof(change.added.name), "%s", added);
		if (removed)
			snprintf(inode->label, sizeof(inode->label), "%s", added);
		change.added.inode = inode;
		inode->parent = directory;
		inode->names++;
	}
	make_change(disk, directory, &change, NULL);
}

void disk_write(struct disk *disk, struct inode *file, const void *data, size_t length,
                size_t offset)
{
	struct change change = { .kind = CHANGE_WRITE, .offset = offset, .length = length };

	if (length > 0)
		make_change(disk, file, &change, data);
}

void disk_set_length(struct disk *disk, struct inode *file, size_t length)
{
	struct change change = { .kind = CHANGE_LENGTH, .length = length };

	file->backed_bytes = QD_MIN(file->backed_bytes, length);
	make_change(disk, file, &change, NULL);
}

uint8_t *disk_pin(struct inode *file)
{
	if (!file->cached.is_region) {
		struct contents region = { take_region(), 0, REGION_BYTES, true };

		contents_copy(&region, &file->cached);
		contents_free(&file->cached);
		file->cached = region;
	}
	return file->cached.data;
}

/* ---- Durability ---- */

void disk_sync(struct inode *inode, uint64_t serial)
{
	while (inode->unsynced && inode->unsynced->serial <= serial) {
		contents_apply(&inode->durable, inode->unsynced);
		drop_first_change(inode);
	}
	if (inode->cached.is_region)
		contents_copy(&inode->durable, &inode->cached);
}

void disk_fail_sync(struct inode *file, struct random *random)
{
	bool loses_all = one_in(random, 2);

	for (; file->unsynced; drop_first_change(file))
		if (!loses_all || file->unsynced->kind != CHANGE_WRITE)
			contents_apply_torn(&file->durable, file->unsynced, random);
	contents_resize(&file->durable, file->cached.length);
	file->failed_syncs++;
}

void disk_write_back_maps(struct disk *disk)
{
	for (struct inode *inode = disk->inodes; inode; inode = inode->next)
		if (inode->cached.is_region)
			disk_sync(inode, disk->serial);
}

void disk_evict(struct disk *disk, bool even_if_open)
{
	for (struct inode *file = disk->inodes; file; file = file->next) {
		if (file->failed_syncs == 0 || (file->users > 0 && !even_if_open) ||
		    file->cached.is_region)
			continue;
		TRACE("the cache forgets the clean pages of %s", file->label);
		disk->evictions++;
		contents_copy(&file->cached, &file->durable);
		for (const struct change *change = file->unsynced; change; change = change->next)
			contents_apply(&file->cached, change);
	}
}
