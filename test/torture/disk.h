/*
 * disk.h - a file system in memory that knows what has reached the platter and what has not.
 *
 * D1  An inode's cached contents are its durable ones with its unsynced changes applied in order,
 *     unless it has been written through a map or a sync of it has failed.
 * D2  Only a sync of an inode makes its changes durable.  A file's name belongs to its directory.
 * D3  A sector is written whole or not at all, and a rename is atomic.  Nothing else is.
 */
#ifndef QD_TORTURE_DISK_H
#define QD_TORTURE_DISK_H

#include "random.h"

#define SECTOR_BYTES ((size_t)512)
#define BLOCK_BYTES ((size_t)4096)
#define NAME_BYTES 96

struct entry {
	char name[NAME_BYTES];
	struct inode *inode;
};

/* A file's bytes, or a directory's entries. */
struct contents {
	uint8_t *data;
	size_t length;
	size_t capacity;
	bool is_region; /* at an address that never changes, and that can be mapped again */
};

enum change_kind {
	CHANGE_WRITE,
	CHANGE_LENGTH,
	CHANGE_NAMES,
};

struct change {
	struct change *next;
	uint64_t serial;
	enum change_kind kind;
	size_t offset;
	size_t length;
	struct entry removed; /* either may have no inode */
	struct entry added;
	uint8_t data[];
};

struct inode {
	struct inode *next;
	struct inode *parent; /* of a directory */
	char label[NAME_BYTES];
	uint64_t number; /* used again once this one has no names and no users */
	bool is_directory;
	unsigned names;
	unsigned users;
	size_t backed_bytes; /* the first part, which has blocks */
	unsigned failed_syncs;
	struct contents cached;
	struct contents durable;
	struct change *unsynced;
	struct change **unsynced_end;
	struct inode *survivor; /* while the power is being cut */
};

struct disk {
	struct inode *inodes;
	struct inode *root;
	uint64_t serial; /* of the latest change */
	size_t capacity_bytes;
	unsigned evictions; /* of files that have had a sync fail */
};

struct disk *disk_new(void);
void disk_free(struct disk *disk);
size_t disk_bytes_of(const struct inode *inode);
size_t disk_used_bytes(const struct disk *disk);

/* A new disk with one of the states in which a power cut could leave this one. */
struct disk *disk_after_power_cut(struct disk *disk, struct random *random);

/* ---- Names ---- */

struct inode *disk_new_inode(struct disk *disk, const char *label, bool is_directory);
const struct entry *disk_entries(const struct contents *directory, size_t *count);
struct inode *disk_find(const struct inode *directory, const char *name);

/* Follows a path; NULL, with errno set, if it leads nowhere. */
struct inode *disk_walk(struct inode *directory, const char *path);

/* Takes one name from a directory and gives inode another, in one step.  Either may be NULL. */
void disk_change_names(struct disk *disk, struct inode *directory, const char *removed,
                       const char *added, struct inode *inode);

/* ---- Bytes ---- */

/* Gives blocks to as much of the first length bytes as there is room for, and returns how much. */
size_t disk_back(struct disk *disk, struct inode *file, size_t length);
void disk_write(struct disk *disk, struct inode *file, const void *data, size_t length,
                size_t offset);
void disk_set_length(struct disk *disk, struct inode *file, size_t length);

/* The address of the file's cached bytes, which from now on may change without notice. */
uint8_t *disk_pin(struct inode *file);

/* ---- Durability ---- */

/* Makes durable the changes up to a serial. */
void disk_sync(struct inode *inode, uint64_t serial);

/* As Linux does: some sectors are not written, yet they stay in the cache and count as clean. */
void disk_fail_sync(struct inode *file, struct random *random);

/* What the kernel may do unasked: write mapped pages back, and forget clean pages. */
void disk_write_back_maps(struct disk *disk);
void disk_evict(struct disk *disk, bool even_if_open);

/* ---- For power.c ---- */

void contents_resize(struct contents *contents, size_t length);
void contents_copy(struct contents *to, const struct contents *from);
void contents_apply(struct contents *contents, const struct change *change);
void contents_apply_torn(struct contents *contents, const struct change *change,
                         struct random *random);

#endif
