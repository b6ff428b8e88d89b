/*
 * index.c - a queue's index: a mapped file of pages, changed in steps that death cannot tear.
 *
 * I1  The index can be rebuilt from the log; the log never relies on the index.
 * I2  Only the holder of the commit lock changes a shared index, and it first copies the old bytes
 *     to the undo log in the shared state.
 * I3  The file has its blocks before they are mapped, and never shrinks.
 * Left to others: what the pages hold (tree.c, runs.c).
 */
#include "store/index.h"

#include "store/checksum.h"

#include <fcntl.h>
#include <stdio.h>

#define FIRST_PAGES (1 + QD_TREE_COUNT)

/* A large index leaves the resident set now and then, so that memory does not follow the depth. */
#define SHED_PAGES (24 * QD_MIB / QD_PAGE_BYTES)
#define SHED_STEPS 4096

_Static_assert(sizeof(struct qd_index_header) <= QD_PAGE_BYTES, "the header is one page");

/* In the undo log it follows the bytes, so that the log can be read backwards. */
struct undo_note {
	uint64_t offset;
	uint64_t length;
};

static size_t bytes_of(uint32_t pages)
{
	return (size_t)pages * QD_PAGE_BYTES;
}

static uint32_t checksum_of(const struct qd_totals *totals)
{
	return qd_checksum(0, totals, offsetof(struct qd_totals, checksum));
}

static void name_index(struct qd_store *store, const char *queue, const char *suffix,
                       struct qd_index *index)
{
	*index = (struct qd_index){ .store = store, .suffix = suffix };
	snprintf(index->queue, sizeof(index->queue), "%s", queue);
}

static int open_file(const struct qd_index *index)
{
	return qd_os_open(index->store->run, qd_file_name_of(index->queue, index->suffix).text,
	                  O_RDWR);
}

static int lengthen(struct qd_index *index, int file, uint32_t pages, bool may_spend)
{
	size_t from = bytes_of(index->header ? qd_totals_of(index)->file_pages : 0);

	while (qd_os_reserve(file, from, bytes_of(pages) - from) < 0)
		if (!qd_make_room(index->store, may_spend))
			return -1;
	return 0;
}

int qd_index_create(struct qd_store *store, const struct qd_log *log, const char *suffix,
                    struct qd_index *index, struct qd_error *error)
{
	struct qd_totals totals = {
		.log_end = QD_LOG_HEADER_BYTES,
		.applied = QD_LOG_HEADER_BYTES,
		.next_seq = 1,
		.roots = { 1, 2 },
		.used_pages = FIRST_PAGES,
		.file_pages = FIRST_PAGES,
	};
	int file =
		qd_create_file(store, store->run, qd_file_name_of(log->queue, suffix).text, true);
	struct qd_os_file_status status = { 0 };

	name_index(store, log->queue, suffix, index);
	if (file >= 0 && qd_os_status(log->file, &status) == 0 &&
	    qd_os_random(&totals.lineage, sizeof(totals.lineage)) == 0 &&
	    lengthen(index, file, FIRST_PAGES, true) == 0)
		index->header = qd_os_map(file, bytes_of(FIRST_PAGES));
	qd_os_close(file);
	if (!index->header)
		return qd_fail_system(error, "cannot create the index of %s", log->queue);
	index->mapped_pages = FIRST_PAGES;
	/* Far from the count in any cursor, which therefore starts afresh. */
	totals.returns = totals.lineage / 2;
	totals.checksum = checksum_of(&totals);
	index->header->totals = totals;
	index->header->log_id = log->id;
	index->header->generation = log->generation;
	index->header->log_inode = status.inode;
	index->header->state_id = store->state->id;
	return 0;
}

/* Touching a page past the end of the file would kill the process. */
static int check_length(struct qd_index *index, int file)
{
	uint32_t pages = qd_totals_of(index)->file_pages;
	struct qd_os_file_status status;

	if (pages <= index->mapped_pages)
		return 0;
	if (qd_os_status(file, &status) < 0)
		return -1;
	if (status.bytes < bytes_of(pages))
		qd_index_close(index);
	return 0;
}

int qd_index_open(struct qd_store *store, const char *queue, const char *suffix,
                  struct qd_index *index, struct qd_error *error)
{
	struct qd_os_file_status status = { 0 };
	int result;
	int file;

	name_index(store, queue, suffix, index);
	index->is_shared = true;
	file = open_file(index);
	if (file < 0 && errno == ENOENT)
		return 0;
	result = file < 0 ? -1 : qd_os_status(file, &status);
	if (result == 0 && status.bytes >= bytes_of(FIRST_PAGES)) {
		index->mapped_pages = (uint32_t)(status.bytes / QD_PAGE_BYTES);
		index->header = qd_os_map(file, bytes_of(index->mapped_pages));
		if (!index->header)
			result = -1;
		else if (index->header->state_id != store->state->id)
			qd_index_close(index);
		else
			result = check_length(index, file);
	}
	qd_os_close(file);
	if (result == 0)
		return 0;
	result = qd_fail_system(error, "cannot open the index of %s", queue);
	qd_index_close(index);
	return result;
}

void qd_index_close(struct qd_index *index)
{
	if (index->header)
		qd_os_unmap(index->header, bytes_of(index->mapped_pages));
	index->header = NULL;
}

static void map_pages(struct qd_index *index, uint32_t pages)
{
	void *map;

	if (pages <= index->mapped_pages)
		return;
	map = qd_os_remap(index->header, bytes_of(index->mapped_pages), bytes_of(pages));
	if (!map) {
		index->fault = errno;
		return;
	}
	index->header = map;
	index->mapped_pages = pages;
}

void qd_index_refresh(struct qd_index *index)
{
	const struct qd_totals *totals = qd_totals_of(index);

	index->fault = totals->checksum == checksum_of(totals) ? 0 : QD_FAULT_CORRUPT;
	if (index->fault == 0)
		map_pages(index, totals->file_pages);
}

int qd_index_result(struct qd_index *index, struct qd_error *error)
{
	if (index->fault == 0)
		return 0;
	if (index->fault == QD_FAULT_CORRUPT) {
		atomic_store(&index->header->status, QD_INDEX_UNUSABLE);
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "the index of %s was damaged and will be rebuilt; try again",
		               index->queue);
	}
	errno = index->fault;
	return qd_fail_system(error, "cannot enlarge the index of %s", index->queue);
}

void qd_index_touch(struct qd_index *index, const void *bytes, size_t length)
{
	struct qd_undo *undo = &index->store->state->undo;
	struct undo_note note = { (uint64_t)((const uint8_t *)bytes - (uint8_t *)index->header),
		                  length };
	uint32_t used;

	if (!index->is_shared)
		return;
	used = atomic_load_explicit(&undo->used, memory_order_relaxed);
	if (used + length + sizeof(note) > sizeof(undo->bytes)) {
		index->fault = QD_FAULT_CORRUPT;
		atomic_store(&index->header->status, QD_INDEX_UNUSABLE);
		return;
	}
	memcpy(undo->bytes + used, bytes, length);
	memcpy(undo->bytes + used + length, &note, sizeof(note));
	atomic_store_explicit(&undo->used, used + (uint32_t)(length + sizeof(note)),
	                      memory_order_release);
	/* The compiler must not move the change itself before this. */
	atomic_signal_fence(memory_order_seq_cst);
}

/* It can be cut short and done again. */
static void roll_back(struct qd_index *index)
{
	struct qd_undo *undo = &index->store->state->undo;
	size_t used = QD_MIN(atomic_load(&undo->used), sizeof(undo->bytes));
	size_t mapped = bytes_of(index->mapped_pages);
	struct undo_note note;

	while (used >= sizeof(note)) {
		used -= sizeof(note);
		memcpy(&note, undo->bytes + used, sizeof(note));
		if (note.length > used || note.offset > mapped ||
		    note.length > mapped - note.offset)
			break;
		used -= (size_t)note.length;
		memcpy((uint8_t *)index->header + note.offset, undo->bytes + used,
		       (size_t)note.length);
	}
}

void qd_index_begin(struct qd_index *index)
{
	if (index->is_shared)
		memcpy(index->store->state->undo.queue, index->queue, sizeof(index->queue));
	qd_index_touch(index, qd_totals_of(index), sizeof(struct qd_totals));
}

void qd_index_end(struct qd_index *index)
{
	if (index->fault == 0)
		qd_totals_of(index)->checksum = checksum_of(qd_totals_of(index));
	else if (index->is_shared)
		roll_back(index);
	if (index->is_shared)
		atomic_store_explicit(&index->store->state->undo.used, 0, memory_order_release);
	if (++index->steps % SHED_STEPS == 0 && index->mapped_pages > SHED_PAGES)
		qd_os_shed(index->header, bytes_of(index->mapped_pages));
}

int qd_index_mend(struct qd_store *store, struct qd_error *error)
{
	struct qd_undo *undo = &store->state->undo;
	struct qd_index index;
	int reason;

	if (atomic_load(&undo->used) == 0)
		return 0;
	undo->queue[QD_NAME_MAX] = '\0';
	reason = qd_index_open(store, undo->queue, QD_INDEX_SUFFIX, &index, error);
	if (reason != 0)
		return reason;
	if (index.header)
		roll_back(&index);
	atomic_store(&undo->used, 0);
	qd_index_close(&index);
	return 0;
}

void qd_index_make_room(struct qd_index *index, uint32_t pages, bool may_spend)
{
	const struct qd_totals *totals = qd_totals_of(index);
	uint32_t needed = totals->used_pages + pages;
	uint32_t generous = needed + totals->file_pages / 4;
	int file;

	if (index->fault != 0 || needed <= totals->file_pages)
		return;
	file = open_file(index);
	if (file >= 0 && !atomic_load(&index->store->state->short_of_space) &&
	    lengthen(index, file, generous, false) == 0)
		needed = generous;
	else if (file < 0 || lengthen(index, file, needed, may_spend) < 0)
		index->fault = errno;
	qd_os_close(file);
	if (index->fault == 0)
		map_pages(index, needed);
	if (index->fault == 0)
		qd_totals_of(index)->file_pages = needed;
}

void *qd_index_page(struct qd_index *index, uint64_t number)
{
	if (index->fault != 0)
		return NULL;
	if (number == 0 || number >= index->mapped_pages) {
		index->fault = QD_FAULT_CORRUPT;
		return NULL;
	}
	return (uint8_t *)index->header + bytes_of((uint32_t)number);
}

/* A free page begins with the number of the next one. */
uint32_t qd_index_take_page(struct qd_index *index)
{
	struct qd_totals *totals = qd_totals_of(index);
	uint32_t number = totals->free_page;
	const uint32_t *page;

	if (number == 0)
		return totals->used_pages++;
	page = qd_index_page(index, number);
	if (page) {
		qd_index_touch(index, page, QD_PAGE_BYTES);
		totals->free_page = *page;
	}
	return number;
}

void qd_index_give_page(struct qd_index *index, uint32_t number)
{
	uint32_t *page = qd_index_page(index, number);

	if (!page)
		return;
	qd_index_touch(index, page, sizeof(*page));
	*page = qd_totals_of(index)->free_page;
	qd_totals_of(index)->free_page = number;
}
