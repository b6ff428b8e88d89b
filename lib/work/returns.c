/*
 * returns.c - remember what a run has sent back.
 *
 * All that rest wake together.  Each rest is twice as long as the one before, until the list has
 * been emptied, so a message that is put off for ever costs one attempt a minute.
 */
#include "work/returns.h"

#include "base/clock.h"

#define FIRST_REST_MS 1000
#define LONGEST_REST_MS 60000

struct entry {
	uint64_t seq;
	enum qd_return_kind kind;
	bool rests;
};

/* The entry, or NULL.  *index is where it is or would go. */
static struct entry *find(const struct qd_returns *returns, uint64_t seq, size_t *index)
{
	struct entry *entries = QD_ITEMS(&returns->entries, struct entry);
	size_t count = QD_ITEM_COUNT(&returns->entries, struct entry);
	size_t high = count;

	for (*index = 0; *index < high;) {
		size_t middle = *index + (high - *index) / 2;

		if (entries[middle].seq < seq)
			*index = middle + 1;
		else
			high = middle;
	}
	return *index < count && entries[*index].seq == seq ? &entries[*index] : NULL;
}

void qd_returns_restart_rest(struct qd_returns *returns)
{
	returns->rest_deadline = qd_deadline_after(returns->rest_ms);
}

static void start_rest(struct qd_returns *returns)
{
	int64_t first_ms = returns->first_rest_ms > 0 ? returns->first_rest_ms : FIRST_REST_MS;
	int64_t longest_ms =
		returns->longest_rest_ms > 0 ? returns->longest_rest_ms : LONGEST_REST_MS;

	returns->rest_ms = QD_MAX(QD_MIN(2 * returns->rest_ms, longest_ms), first_ms);
	qd_returns_restart_rest(returns);
}

int qd_returns_add(struct qd_returns *returns, uint64_t seq, enum qd_return_kind kind, bool rests,
                   struct qd_error *error)
{
	size_t index;
	struct entry *entry = find(returns, seq, &index);

	if (entry) {
		returns->resting -= entry->rests;
	} else {
		entry = qd_buffer_insert(&returns->entries, index * sizeof(*entry), sizeof(*entry));
		if (!entry)
			return qd_fail_memory(error);
	}
	*entry = (struct entry){ seq, kind, rests };
	if (rests && returns->resting++ == 0)
		start_rest(returns);
	return 0;
}

void qd_returns_remove(struct qd_returns *returns, uint64_t seq)
{
	size_t index;
	struct entry *entry = find(returns, seq, &index);

	if (!entry)
		return;
	returns->resting -= entry->rests;
	qd_buffer_remove(&returns->entries, index * sizeof(*entry), sizeof(*entry));
	if (returns->entries.length == 0)
		returns->rest_ms = 0;
}

bool qd_returns_is_resting(const struct qd_returns *returns, uint64_t seq)
{
	size_t index;
	const struct entry *entry = find(returns, seq, &index);

	return entry && entry->rests;
}

int64_t qd_returns_rest_left_ms(const struct qd_returns *returns)
{
	return returns->resting > 0 ? qd_deadline_left_ms(returns->rest_deadline) : QD_WAIT_FOREVER;
}

void qd_returns_end_rest(struct qd_returns *returns)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(&returns->entries, struct entry); i++)
		QD_ITEMS(&returns->entries, struct entry)[i].rests = false;
	returns->resting = 0;
}

void qd_returns_close(struct qd_returns *returns, struct qd_work_totals *totals)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(&returns->entries, struct entry); i++) {
		enum qd_return_kind kind = QD_ITEMS(&returns->entries, struct entry)[i].kind;

		totals->failed += kind == QD_RETURN_FAILED;
		totals->postponed += kind == QD_RETURN_POSTPONED;
		totals->stuck += kind == QD_RETURN_STUCK;
	}
	qd_buffer_free(&returns->entries);
}
