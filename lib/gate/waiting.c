/*
 * waiting.c - remember the messages that have been given back to the queue.
 *
 * None of this needs to last: it only spares reading them again to find the one whose turn it is.
 *
 * W1  Gets pass over a message only while a series holds it, or it is listed as locked or due.
 */
#include "gate/private.h"

#include "base/os.h"

#include <search.h>

/* ---- Trees of nodes that start with their keys ---- */

static int compare_keys(const void *first, const void *second)
{
	const struct qd_bytes *a = first;
	const struct qd_bytes *b = second;

	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;
	return memcmp(a->data, b->data, a->length);
}

void *qd_node_find(void *const *tree, struct qd_bytes key)
{
	void **found = tfind(&key, tree, compare_keys);

	return found ? *found : NULL;
}

void *qd_node_of(void **tree, struct qd_bytes key, size_t node_bytes, bool *is_new)
{
	struct qd_bytes *node = qd_os_allocate(node_bytes + key.length);
	void **found;

	*is_new = false;
	if (!node)
		return NULL;
	*node = (struct qd_bytes){ memcpy((char *)node + node_bytes, key.data, key.length),
		                   key.length };
	found = tsearch(node, tree, compare_keys);
	*is_new = found && *found == node;
	if (!*is_new)
		qd_os_free(node);
	return found ? *found : NULL;
}

static void remove_node(void **tree, struct qd_bytes *node)
{
	(void)tdelete(node, tree, compare_keys);
	qd_os_free(node);
}

/* ---- Seqs ---- */

int qd_waiting_add(struct qd_gate *gate, uint64_t seq, struct qd_error *error)
{
	const struct qd_bytes key = { &seq, sizeof(seq) };
	bool is_new;

	return qd_node_of(&gate->waiting, key, sizeof(key), &is_new) ? 0 : qd_fail_memory(error);
}

bool qd_waiting_has(const struct qd_gate *gate, uint64_t seq)
{
	return qd_node_find(&gate->waiting, (struct qd_bytes){ &seq, sizeof(seq) }) != NULL;
}

void qd_waiting_remove(struct qd_gate *gate, uint64_t seq)
{
	struct qd_bytes *node =
		qd_node_find(&gate->waiting, (struct qd_bytes){ &seq, sizeof(seq) });

	if (node)
		remove_node(&gate->waiting, node);
}

/* ---- Series ---- */

static size_t held_count(const struct qd_series *series)
{
	return QD_ITEM_COUNT(&series->held, struct qd_held);
}

struct qd_series *qd_series_of(struct qd_gate *gate, struct qd_bytes key)
{
	bool is_new;
	struct qd_series *series = qd_node_of(&gate->series, key, sizeof(*series), &is_new);

	if (!is_new)
		return series;
	series->reported_gap = -1;
	series->older = gate->newest_series;
	if (series->older)
		series->older->newer = series;
	gate->newest_series = series;
	return series;
}

static void free_series(struct qd_gate *gate, struct qd_series *series)
{
	if (series->older)
		series->older->newer = series->newer;
	if (series->newer)
		series->newer->older = series->older;
	else
		gate->newest_series = series->older;
	qd_buffer_free(&series->held);
	remove_node(&gate->series, &series->key);
}

void qd_series_let_go(struct qd_gate *gate, struct qd_series *series)
{
	if (!series->owner && !series->is_ripe && held_count(series) == 0)
		free_series(gate, series);
}

void qd_series_set_owner(struct qd_gate *gate, struct qd_series *series, struct qd_lane *owner)
{
	if (series->owner)
		gate->held_behind -= held_count(series);
	series->owner = owner;
	if (series->owner)
		gate->held_behind += held_count(series);
}

/* One that there is no memory to list is found by the next review. */
void qd_series_ripen(struct qd_gate *gate, struct qd_series *series)
{
	if (series->is_ripe || held_count(series) == 0)
		return;
	qd_buffer_add(&gate->ripe, &series, sizeof(struct qd_series *));
	series->is_ripe = !gate->ripe.failed;
	gate->ripe.failed = false;
}

/* ---- The heap of a series ---- */

static bool comes_before(const struct qd_held *a, const struct qd_held *b)
{
	return a->number != b->number ? a->number < b->number : a->seq < b->seq;
}

int qd_series_hold(struct qd_gate *gate, struct qd_series *series, struct qd_held held,
                   struct qd_error *error)
{
	size_t at = held_count(series);
	struct qd_held *heap;

	if (!qd_buffer_extend(&series->held, sizeof(held)))
		return qd_fail_memory(error);
	heap = QD_ITEMS(&series->held, struct qd_held);
	for (; at > 0 && comes_before(&held, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = held;
	gate->totals.held++;
	gate->held_behind += series->owner != NULL;
	return 0;
}

const struct qd_held *qd_series_first(const struct qd_series *series)
{
	return held_count(series) > 0 ? QD_ITEMS(&series->held, struct qd_held) : NULL;
}

struct qd_held qd_series_take_first(struct qd_gate *gate, struct qd_series *series)
{
	struct qd_held *heap = QD_ITEMS(&series->held, struct qd_held);
	const struct qd_held first = heap[0];
	size_t last = held_count(series) - 1;
	size_t at = 0;

	for (size_t child = 1; child < last; child = 2 * at + 1) {
		child += child + 1 < last && comes_before(&heap[child + 1], &heap[child]);
		if (!comes_before(&heap[child], &heap[last]))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = heap[last];
	series->held.length -= sizeof(first);
	gate->totals.held--;
	gate->held_behind -= series->owner != NULL;
	qd_waiting_remove(gate, first.seq); /* W1 */
	return first;
}

void qd_gate_free(struct qd_gate *gate)
{
	while (gate->newest_series)
		free_series(gate, gate->newest_series);
	tdestroy(gate->waiting, qd_os_free);
	gate->waiting = NULL;
	qd_buffer_free(&gate->key);
	qd_buffer_free(&gate->ripe);
	qd_buffer_free(&gate->locked);
	qd_buffer_free(&gate->due);
}
