/*
 * tree.c - the two B+trees of an index.
 *
 * T1  A page is freed when it is empty and never merged: a queue empties its pages in order, and
 *     a rotation starts a new index.  So only a root is ever empty.
 * T2  The key of a branch's first link means nothing.
 * T3  Nothing read from a page is trusted: a bad number is a fault, never a wild access or a loop.
 */
#include "store/tree.h"

#define HEIGHT_MAX 10

struct page {
	uint32_t next_free;
	uint16_t count;
	uint16_t level; /* 0: a leaf */
	uint8_t items[QD_PAGE_BYTES - sizeof(uint64_t)];
};

struct link {
	struct qd_key key;
	uint64_t page;
};

/* From the leaf, at level 0, up to the root. */
struct path {
	enum qd_tree tree;
	unsigned height;
	struct stop {
		struct page *page;
		uint32_t number;
		size_t place;
	} stops[HEIGHT_MAX];
};

static size_t item_bytes(enum qd_tree tree, unsigned level)
{
	if (level > 0)
		return sizeof(struct link);
	return tree == QD_TREE_RUNS ? sizeof(struct qd_run) : sizeof(struct qd_key);
}

static bool can_hold(const struct page *page, size_t count, size_t size)
{
	return count * size <= sizeof(page->items);
}

static struct qd_key key_of(const void *item)
{
	struct qd_key key;

	memcpy(&key, item, sizeof(key));
	return key;
}

static bool precedes(struct qd_key a, struct qd_key b)
{
	return a.major < b.major || (a.major == b.major && a.minor < b.minor);
}

static uint64_t child_of(const struct stop *stop)
{
	struct link link;

	memcpy(&link, stop->page->items + stop->place * sizeof(link), sizeof(link));
	return link.page;
}

/* In a leaf, the first item that is not before key; in a branch, the link that covers key. */
static size_t search(const struct page *page, size_t size, struct qd_key key)
{
	bool is_branch = page->level > 0;
	size_t low = is_branch;
	size_t high = page->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct qd_key found = key_of(page->items + middle * size);

		if (is_branch ? !precedes(key, found) : precedes(found, key))
			low = middle + 1;
		else
			high = middle;
	}
	return low - is_branch;
}

static bool descend(struct qd_index *index, struct path *path, unsigned level, uint64_t number,
                    struct qd_key key)
{
	for (;; level--) {
		struct page *page = qd_index_page(index, number);
		size_t size = item_bytes(path->tree, level);

		if (!page)
			return false;
		if (page->level != level || !can_hold(page, page->count, size) ||
		    (page->count == 0 && path->height > 1)) {
			index->fault = QD_FAULT_CORRUPT;
			return false;
		}
		path->stops[level] =
			(struct stop){ page, (uint32_t)number, search(page, size, key) };
		if (level == 0)
			return true;
		number = child_of(&path->stops[level]);
	}
}

static bool find(struct qd_index *index, enum qd_tree tree, struct qd_key key, struct path *path)
{
	uint32_t number = qd_totals_of(index)->roots[tree];
	const struct page *root = qd_index_page(index, number);

	if (!root)
		return false;
	if (root->level >= HEIGHT_MAX - 1) {
		index->fault = QD_FAULT_CORRUPT;
		return false;
	}
	path->tree = tree;
	path->height = root->level + 1U;
	return descend(index, path, root->level, number, key);
}

/* The item that the path ends at, or NULL if it ends after the last one of its leaf. */
static uint8_t *item_at(const struct path *path)
{
	const struct stop *leaf = &path->stops[0];

	if (leaf->place >= leaf->page->count)
		return NULL;
	return leaf->page->items + leaf->place * item_bytes(path->tree, 0);
}

static bool ends_at(const struct path *path, struct qd_key key)
{
	const uint8_t *item = item_at(path);

	return item && !precedes(key, key_of(item));
}

static bool next_leaf(struct qd_index *index, struct path *path, struct qd_key key)
{
	for (unsigned level = 1; level < path->height; level++) {
		struct stop *stop = &path->stops[level];

		if (++stop->place < stop->page->count)
			return descend(index, path, level - 1, child_of(stop), key);
	}
	return false;
}

bool qd_tree_seek(struct qd_index *index, enum qd_tree tree, struct qd_key key, void *item)
{
	const uint8_t *found;
	struct path path;

	if (!find(index, tree, key, &path) || (!item_at(&path) && !next_leaf(index, &path, key)))
		return false;
	found = item_at(&path);
	if (!found || precedes(key_of(found), key)) {
		index->fault = QD_FAULT_CORRUPT;
		return false;
	}
	memcpy(item, found, item_bytes(tree, 0));
	return true;
}

static void set_count(struct qd_index *index, struct page *page, size_t count)
{
	qd_index_touch(index, &page->count, sizeof(page->count));
	page->count = (uint16_t)count;
}

static void insert_at(struct qd_index *index, struct page *page, size_t place, const void *item,
                      size_t size)
{
	uint8_t *at = page->items + place * size;
	size_t after = (page->count - place) * size;

	qd_index_touch(index, at, after + size);
	memmove(at + size, at, after);
	memcpy(at, item, size);
	set_count(index, page, page->count + 1U);
}

static struct page *new_page(struct qd_index *index, unsigned level, uint32_t *number)
{
	struct page *page;

	*number = qd_index_take_page(index);
	page = qd_index_page(index, *number);
	if (page) {
		page->count = 0;
		page->level = (uint16_t)level;
	}
	return page;
}

static bool is_at_very_end(const struct path *path)
{
	for (unsigned level = 1; level < path->height; level++)
		if (path->stops[level].place + 1 != path->stops[level].page->count)
			return false;
	return !item_at(path);
}

/* Splits a full page and inserts the item.  Returns the link to the new right half. */
static struct link split(struct qd_index *index, const struct stop *stop, const void *item,
                         size_t size, bool is_append)
{
	struct page *left = stop->page;
	size_t kept = is_append ? left->count : left->count / 2U;
	uint32_t number;
	struct page *right = new_page(index, left->level, &number);

	if (!right)
		return (struct link){ 0 };
	right->count = (uint16_t)(left->count - kept);
	memcpy(right->items, left->items + kept * size, right->count * size);
	set_count(index, left, kept);
	if (stop->place < kept)
		insert_at(index, left, stop->place, item, size);
	else
		insert_at(index, right, stop->place - kept, item, size);
	return (struct link){ key_of(right->items), number };
}

static void add_root(struct qd_index *index, const struct path *path, struct link right)
{
	struct link links[] = { { .page = path->stops[path->height - 1].number }, right };
	uint32_t number;
	struct page *root = new_page(index, path->height, &number);

	if (!root)
		return;
	memcpy(root->items, links, sizeof(links));
	root->count = QD_COUNT_OF(links);
	qd_totals_of(index)->roots[path->tree] = number;
}

static void insert(struct qd_index *index, struct path *path, const void *item)
{
	bool is_append = is_at_very_end(path);
	struct link link = { 0 };

	for (unsigned level = 0; level < path->height && index->fault == 0; level++) {
		struct stop *stop = &path->stops[level];
		size_t size = item_bytes(path->tree, level);

		if (level > 0)
			stop->place++;
		if (can_hold(stop->page, stop->page->count + 1U, size)) {
			insert_at(index, stop->page, stop->place, item, size);
			return;
		}
		link = split(index, stop, item, size, is_append);
		item = &link;
	}
	add_root(index, path, link);
}

void qd_tree_put(struct qd_index *index, enum qd_tree tree, const void *item)
{
	size_t size = item_bytes(tree, 0);
	struct qd_key key = key_of(item);
	struct path path;

	if (!find(index, tree, key, &path))
		return;
	if (ends_at(&path, key)) {
		qd_index_touch(index, item_at(&path), size);
		memcpy(item_at(&path), item, size);
		return;
	}
	if (!can_hold(path.stops[0].page, path.stops[0].page->count + 1U, size)) {
		qd_index_make_room(index, path.height + 1, true);
		if (!find(index, tree, key, &path))
			return;
	}
	insert(index, &path, item);
}

static void remove_at(struct qd_index *index, const struct stop *stop, size_t size)
{
	uint8_t *at = stop->page->items + stop->place * size;
	size_t after = (stop->page->count - stop->place - 1) * size;

	qd_index_touch(index, at, after);
	memmove(at, at + size, after);
	set_count(index, stop->page, stop->page->count - 1U);
}

/* A root with one link gives way to its child. */
static void shorten(struct qd_index *index, enum qd_tree tree)
{
	for (unsigned turn = 0; turn < HEIGHT_MAX; turn++) {
		uint32_t *root = &qd_totals_of(index)->roots[tree];
		struct stop top = { qd_index_page(index, *root), *root, 0 };

		if (!top.page || top.page->level == 0 || top.page->count != 1)
			return;
		*root = (uint32_t)child_of(&top);
		qd_index_give_page(index, top.number);
	}
}

void qd_tree_remove(struct qd_index *index, enum qd_tree tree, struct qd_key key)
{
	struct path path;
	unsigned level = 0;

	if (!find(index, tree, key, &path))
		return;
	if (!ends_at(&path, key)) {
		index->fault = QD_FAULT_CORRUPT;
		return;
	}
	for (; level + 1 < path.height && path.stops[level].page->count == 1; level++)
		qd_index_give_page(index, path.stops[level].number);
	remove_at(index, &path.stops[level], item_bytes(tree, level));
	if (level > 0)
		shorten(index, tree);
}

/* Only a neighbour in the same leaf shows that no branch has a key between the old and the new. */
static bool keeps_place(const struct path *path, struct qd_key old, struct qd_key key)
{
	const struct stop *leaf = &path->stops[0];
	size_t size = item_bytes(path->tree, 0);

	if (precedes(key, old))
		return leaf->place > 0 && precedes(key_of(item_at(path) - size), key);
	if (leaf->place + 1 == leaf->page->count)
		return path->height == 1;
	return precedes(key, key_of(item_at(path) + size));
}

void qd_tree_replace(struct qd_index *index, enum qd_tree tree, struct qd_key key, const void *item)
{
	size_t size = item_bytes(tree, 0);
	struct path path;

	if (!find(index, tree, key, &path))
		return;
	if (ends_at(&path, key) && keeps_place(&path, key, key_of(item))) {
		qd_index_touch(index, item_at(&path), size);
		memcpy(item_at(&path), item, size);
		return;
	}
	qd_tree_remove(index, tree, key);
	qd_tree_put(index, tree, item);
}
