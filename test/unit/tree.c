/* The index's B+trees against a plain array, and the undoing of a step. */
#include "store/tree.h"
#include "store/append.h"
#include "store/checksum.h"
#include "store/queue.h"

#include "check.h"

#define KEYS 60000

static struct qd_store *store;

static struct qd_store_queue *entered(void)
{
	struct qd_store_layout layout = { .name = "TREES", .journal_bytes = 64 * QD_KIB };
	struct qd_store_queue *queue;

	(void)qd_store_create("trees", &layout, &error);
	CHECK_OK(qd_store_open("trees", &store, &error));
	CHECK_OK(qd_store_queue_open(store, "Q", true, &queue, &error));
	CHECK_OK(qd_queue_enter(queue, &error));
	return queue;
}

static void finish(struct qd_store_queue *queue)
{
	CHECK_OK(qd_queue_leave(queue, &error));
	qd_store_close(store);
}

static struct qd_key key_of(uint64_t number)
{
	return (struct qd_key){ number / 7, number % 7 };
}

static void set(struct qd_index *index, uint64_t number, bool is_present)
{
	struct qd_key key = key_of(number);

	if (is_present)
		qd_tree_put(index, QD_TREE_ENTRIES, &key);
	else
		qd_tree_remove(index, QD_TREE_ENTRIES, key);
}

static void replace(struct qd_index *index, uint64_t from, uint64_t to)
{
	struct qd_key key = key_of(to);

	qd_tree_replace(index, QD_TREE_ENTRIES, key_of(from), &key);
}

static void step(struct qd_index *index, bool *model, uint64_t number, bool is_present)
{
	if (!is_present && !model[number])
		return;
	qd_index_begin(index);
	set(index, number, is_present);
	qd_index_end(index);
	model[number] = is_present;
}

static void check_against(struct qd_index *index, const bool *model)
{
	uint64_t next = KEYS;

	for (uint64_t number = KEYS; number-- > 0;) {
		struct qd_key found = key_of(KEYS);

		if (model[number])
			next = number;
		CHECK_INT(qd_tree_seek(index, QD_TREE_ENTRIES, key_of(number), &found),
		          next < KEYS);
		CHECK_INT(found.major * 7 + found.minor, next);
	}
}

TEST(a_tree_agrees_with_an_array_as_it_grows_and_empties)
{
	struct qd_store_queue *queue = entered();
	static bool model[KEYS];
	unsigned seed = 1;
	uint32_t pages;

	for (uint64_t number = KEYS; number-- > KEYS / 2;)
		step(&queue->index, model, number, true);
	for (int i = 0; i < 3 * KEYS; i++)
		step(&queue->index, model, (uint64_t)rand_r(&seed) % KEYS, rand_r(&seed) % 4 != 0);
	check_against(&queue->index, model);
	for (uint64_t number = 0; number < KEYS; number++)
		step(&queue->index, model, number * 7919 % KEYS, false);
	check_against(&queue->index, model);

	pages = qd_totals_of(&queue->index)->used_pages;
	for (uint64_t number = 0; number < KEYS; number++)
		step(&queue->index, model, number, true);
	check_against(&queue->index, model);
	CHECK_INT(qd_totals_of(&queue->index)->used_pages, pages);
	finish(queue);
}

TEST(an_item_that_is_replaced_moves_within_its_leaf_or_to_another)
{
	struct qd_store_queue *queue = entered();
	static bool model[KEYS];
	unsigned seed = 1;

	for (uint64_t number = 0; number < KEYS; number += 5)
		step(&queue->index, model, number, true);
	for (int i = 0; i < 3 * KEYS; i++) {
		uint64_t from = (uint64_t)rand_r(&seed) % KEYS;
		uint64_t to = (from + KEYS - 8 + (uint64_t)rand_r(&seed) % 17) % KEYS;

		if (!model[from] || model[to])
			continue;
		qd_index_begin(&queue->index);
		replace(&queue->index, from, to);
		qd_index_end(&queue->index);
		model[from] = false;
		model[to] = true;
	}
	check_against(&queue->index, model);
	finish(queue);
}

TEST(a_step_that_its_process_dies_in_is_taken_back)
{
	struct qd_store_queue *queue = entered();
	static bool model[KEYS];
	int status = -1;

	for (uint64_t number = 0; number < 4000; number += 2)
		step(&queue->index, model, number, true);
	finish(queue);
	if (fork() == 0) {
		queue = entered();
		qd_index_begin(&queue->index);
		for (uint64_t number = 1; number < 4000; number += 400) {
			set(&queue->index, number, true);
			set(&queue->index, number + 1, false);
			replace(&queue->index, number + 101, number + 102);  /* in its place */
			replace(&queue->index, number + 201, KEYS - number); /* to another leaf */
		}
		_exit(queue->index.fault);
	}
	CHECK(wait(&status) > 0);
	CHECK_INT(status, 0);
	queue = entered();
	check_against(&queue->index, model);
	finish(queue);
}

TEST(the_checksum_is_crc32c_with_or_without_the_processor)
{
	uint8_t bytes[5000];

	CHECK_INT(qd_checksum(0, "123456789", 9), 0xe3069283);
	CHECK_INT(qd_checksum(qd_checksum(0, "1234", 4), "56789", 5), 0xe3069283);
	for (size_t i = 0; i < sizeof(bytes); i++) {
		bytes[i] = (uint8_t)(i * i + 3);
		CHECK_INT(qd_checksum(7, bytes + i % 5, i - i % 5),
		          qd_checksum_portable(7, bytes + i % 5, i - i % 5));
	}
}
