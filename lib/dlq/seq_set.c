/* seq_set.c - a bitmap of which only the pages that have a bit set exist. */
#include "dlq/seq_set.h"

#include <limits.h>

#define PAGE_SEQS 1024

struct page {
	uint64_t number;
	uint8_t bits[PAGE_SEQS / CHAR_BIT];
};

/* The page for seq, or NULL.  *index is where it is or belongs. */
static struct page *find(const struct qd_seq_set *set, uint64_t seq, size_t *index)
{
	struct page *pages = QD_ITEMS(&set->pages, struct page);
	size_t end = QD_ITEM_COUNT(&set->pages, struct page);

	for (*index = 0; *index < end;) {
		size_t middle = *index + (end - *index) / 2;

		if (pages[middle].number == seq / PAGE_SEQS)
			return &pages[middle];
		if (pages[middle].number < seq / PAGE_SEQS)
			*index = middle + 1;
		else
			end = middle;
	}
	return NULL;
}

int qd_seq_set_add(struct qd_seq_set *set, uint64_t seq, struct qd_error *error)
{
	size_t index;
	struct page *page = find(set, seq, &index);

	if (!page) {
		page = qd_buffer_insert(&set->pages, index * sizeof(*page), sizeof(*page));
		if (!page)
			return qd_fail_memory(error);
		*page = (struct page){ .number = seq / PAGE_SEQS };
	}
	page->bits[seq % PAGE_SEQS / CHAR_BIT] |= (uint8_t)(1U << seq % CHAR_BIT);
	return 0;
}

bool qd_seq_set_has(const struct qd_seq_set *set, uint64_t seq)
{
	size_t index;
	const struct page *page = find(set, seq, &index);

	return page && (page->bits[seq % PAGE_SEQS / CHAR_BIT] >> seq % CHAR_BIT & 1);
}

void qd_seq_set_free(struct qd_seq_set *set)
{
	qd_buffer_free(&set->pages);
}
