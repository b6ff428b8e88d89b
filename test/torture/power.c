/*
 * power.c - choose what a power cut leaves of a disk.
 *
 * Each inode meets its luck alone, so nothing orders changes to different files.  Within one, any
 * subset of the unsynced changes may survive, which covers every order in which they were written.
 */
#include "disk.h"

#include "base/bytes.h"
#include "trace.h"

enum luck {
	LUCK_LOSES_ALL,
	LUCK_KEEPS_ALL,
	LUCK_KEEPS_FIRST, /* up to some change, which is torn */
	LUCK_LOSES_ONE,
	LUCK_MIXED,
	LUCK_COUNT,
};

enum fortune {
	KEPT,
	TORN,
	LOST,
};

static enum fortune fortune_of(enum luck luck, size_t index, size_t chosen, struct random *random)
{
	switch (luck) {
	case LUCK_LOSES_ALL:
		return LOST;
	case LUCK_KEEPS_ALL:
		return KEPT;
	case LUCK_KEEPS_FIRST:
		if (index == chosen)
			return TORN;
		return index < chosen ? KEPT : LOST;
	case LUCK_LOSES_ONE:
		return index == chosen ? LOST : KEPT;
	default:
		return (enum fortune)random_between(random, KEPT, LOST);
	}
}

static void trace_fortune(const struct inode *inode, const struct change *change,
                          enum fortune fortune)
{
	static const char *const words[] = { [KEPT] = "kept", [TORN] = "torn", [LOST] = "lost" };

	if (change->kind == CHANGE_WRITE)
		TRACE("  %s: %zu bytes at %zu: %s", inode->label, change->length, change->offset,
		      words[fortune]);
	else if (change->kind == CHANGE_LENGTH)
		TRACE("  %s: length %zu: %s", inode->label, change->length,
		      words[fortune == LOST ? LOST : KEPT]);
	else
		TRACE("  %s: -%s +%s: %s", inode->label, change->removed.name, change->added.name,
		      words[fortune == LOST ? LOST : KEPT]);
}

static void apply_some_changes(const struct inode *inode, struct contents *left,
                               struct random *random)
{
	enum luck luck = (enum luck)random_below(random, LUCK_COUNT);
	size_t count = 0;
	size_t index = 0;
	size_t chosen;

	for (const struct change *change = inode->unsynced; change; change = change->next)
		count++;
	chosen = random_below(random, count);
	for (const struct change *change = inode->unsynced; change; change = change->next) {
		enum fortune fortune = fortune_of(luck, index++, chosen, random);

		trace_fortune(inode, change, fortune);
		if (fortune == KEPT)
			contents_apply(left, change);
		else if (fortune == TORN)
			contents_apply_torn(left, change, random);
	}
}

/* A file's length is written apart from its bytes, so it may run ahead of them or lag behind. */
static void choose_length(const struct inode *file, struct contents *left, struct random *random)
{
	size_t least = QD_MIN(left->length, file->durable.length);

	if (file->cached.length > left->length && one_in(random, 3))
		contents_resize(left, file->cached.length);
	else if (one_in(random, 8))
		contents_resize(left, least + random_below(random, left->length - least + 1));
}

/* Pages of a map reach the disk when the kernel likes.  Garbage stands for every other mixture. */
static void mix_mapped_pages(const struct inode *file, struct contents *left, struct random *random)
{
	static const unsigned odds[] = { 0, 1, 2 };
	unsigned odds_of_fresh = RANDOM_PICK(random, odds);
	unsigned odds_of_garbage = one_in(random, 4) ? RANDOM_PICK(random, odds) : 0;

	for (size_t at = 0; at < left->length; at += BLOCK_BYTES) {
		size_t length = QD_MIN(BLOCK_BYTES, left->length - at);

		if (one_in(random, odds_of_garbage))
			random_fill(random, left->data + at, length);
		else if (at + length <= file->cached.length && one_in(random, odds_of_fresh))
			memcpy(left->data + at, file->cached.data + at, length);
	}
}

static bool number_is_taken(const struct disk *disk, uint64_t number)
{
	for (const struct inode *inode = disk->inodes; inode; inode = inode->next)
		if (inode->number == number)
			return true;
	return false;
}

static void survive(struct disk *after, struct inode *inode, struct random *random);

static void survive_entries(struct disk *after, struct inode *directory, struct random *random)
{
	struct entry *entries = (void *)directory->cached.data;

	for (size_t i = 0; i < directory->cached.length / sizeof(*entries); i++) {
		struct inode *child = entries[i].inode;

		if (!child->survivor) {
			bool keeps_number = !number_is_taken(after, child->number);

			child->survivor =
				disk_new_inode(after, entries[i].name, child->is_directory);
			if (keeps_number)
				child->survivor->number = child->number;
			child->survivor->parent = directory;
			child->survivor->names++;
			survive(after, child, random);
		} else {
			child->survivor->names++;
		}
		entries[i].inode = child->survivor;
	}
}

static void survive(struct disk *after, struct inode *inode, struct random *random)
{
	struct inode *survivor = inode->survivor;
	struct contents *left = &survivor->cached;

	contents_copy(left, &inode->durable);
	apply_some_changes(inode, left, random);
	if (inode->is_directory) {
		survivor->backed_bytes = inode->backed_bytes;
		survive_entries(after, survivor, random);
	} else {
		choose_length(inode, left, random);
		if (inode->cached.is_region)
			mix_mapped_pages(inode, left, random);
		survivor->backed_bytes = left->length;
	}
	contents_copy(&survivor->durable, left);
}

struct disk *disk_after_power_cut(struct disk *disk, struct random *random)
{
	struct disk *after = disk_new();

	for (struct inode *inode = disk->inodes; inode; inode = inode->next)
		inode->survivor = NULL;
	disk->root->survivor = after->root;
	survive(after, disk->root, random);

	/* A file system gives blocks out again only once their release is durable. */
	after->capacity_bytes = disk->capacity_bytes;
	for (const struct inode *inode = disk->inodes; inode && disk->capacity_bytes != SIZE_MAX;
	     inode = inode->next)
		if (inode->survivor && disk_bytes_of(inode->survivor) > disk_bytes_of(inode))
			after->capacity_bytes +=
				disk_bytes_of(inode->survivor) - disk_bytes_of(inode);
	return after;
}
