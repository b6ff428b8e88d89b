/* resources.c - tests of promises 5 and 7: what the store uses of calls, memory and disk. */
#include "simulated.h"
#include "store/files.h"
#include "world.h"

#define BODY_BYTES 256
#define SHALLOW 1000
#define DEEP 100000
#define REPEATS 8
#define GET_BYTES_MAX 100 /* that a get adds to a log */

struct connection {
	struct qd_store *store;
	struct qd_store_queue *queue;
	struct qd_store_batch *batch;
	struct qd_unit *unit;
};

static const struct qd_history_policy recent_history = { QD_HISTORY_RECENT };
static uint32_t last_put;

static struct connection connect_to(const char *path)
{
	struct connection link;

	CHECK_OK(qd_store_open(path, &link.store, &error));
	CHECK_OK(qd_store_queue_open(link.store, "ORDERS", true, &link.queue, &error));
	CHECK_OK(qd_store_batch_new(&link.batch, &error));
	CHECK_OK(qd_unit_new(link.store, &link.unit, &error));
	return link;
}

static void disconnect(const struct connection *link)
{
	qd_store_batch_free(link->batch);
	qd_store_close(link->store);
}

static struct qd_id id_of(uint32_t number)
{
	struct qd_id id = { { 1 } };
	uint32_t counter = htobe32(number);

	memcpy(id.bytes + QD_ID_BYTES - sizeof(counter), &counter, sizeof(counter));
	return id;
}

static int put(const struct connection *link, unsigned count)
{
	static const char body[BODY_BYTES];
	struct qd_stored message = { .envelope.persistent = true, .body = { body, sizeof(body) } };
	int reason = qd_unit_reserve(link->unit, link->queue, count, UINT32_MAX, &error);

	for (unsigned i = 1; i <= count && reason == 0; i++) {
		message.id = id_of(last_put + i);
		reason = qd_unit_put(link->unit, link->queue, &message, &error);
	}
	if (reason != 0) {
		struct qd_error ignored;

		CHECK(qd_unit_back_out(link->unit, false, &ignored) == 0);
		return reason;
	}
	reason = qd_unit_commit(link->unit, &error);
	last_put += reason == 0 ? count : 0;
	return reason;
}

static size_t claim(const struct connection *link, const struct qd_selection *selection)
{
	size_t count;

	CHECK_OK(qd_store_fetch(link->queue, link->unit, selection, link->batch, &error));
	qd_store_batch_messages(link->batch, &count);
	return count;
}

static size_t get(const struct connection *link, struct qd_selection selection)
{
	size_t count = claim(link, &selection);

	CHECK_OK(qd_unit_commit(link->unit, &error));
	return count;
}

/* ---- Promise 5 ---- */

static void put_one(const struct connection *link)
{
	CHECK_OK(put(link, 1));
}

static void get_one(const struct connection *link)
{
	CHECK_INT(get(link, (struct qd_selection){ .max_count = 1 }), 1);
}

static void get_by_id(const struct connection *link)
{
	static uint32_t asked;
	struct qd_id id = id_of(last_put - SHALLOW / 2 + asked++);

	CHECK_INT(get(link, (struct qd_selection){ .max_count = 1, .id = id }), 1);
}

static void ask_depth(const struct connection *link)
{
	struct qd_store_status status;

	CHECK_OK(qd_store_status(link->queue, &status, &error));
	CHECK(status.depth > 0);
}

static void start_measuring(void)
{
	machine->running->usage =
		(struct usage){ .memory_bytes = machine->running->usage.memory_bytes };
}

/* Of a few processes that each start, do one thing and leave. */
static struct usage cost_of(const char *path, void (*action)(const struct connection *))
{
	start_measuring();
	for (int i = 0; i < REPEATS; i++) {
		struct connection link = connect_to(path);

		action(&link);
		disconnect(&link);
	}
	return machine->running->usage;
}

static struct connection create_store(const char *path)
{
	CHECK_OK(qd_store_create(path, &(struct qd_store_layout){ .name = "BANK" }, &error));
	return connect_to(path);
}

static void check_alike(const char *what, uint64_t deep, uint64_t shallow)
{
	if (deep > shallow + shallow / 4)
		FAIL("%s: %" PRIu64 " when deep, %" PRIu64 " when shallow", what, deep, shallow);
}

SIMULATED(start_up_put_get_and_depth_cost_the_same_at_any_depth)
{
	static void (*const actions[])(const struct connection *) = { get_by_id, put_one, get_one,
		                                                      ask_depth };
	static const char *const paths[] = { "shallow", "deep" };
	struct usage costs[2][QD_COUNT_OF(actions)];

	for (size_t deep = 0; deep < 2; deep++) {
		struct connection link = create_store(paths[deep]);

		for (unsigned depth = 0; depth < (deep ? DEEP : SHALLOW); depth += SHALLOW)
			CHECK_OK(put(&link, SHALLOW));
		CHECK_OK(qd_store_checkpoint(link.store, &error));
		disconnect(&link);
		for (size_t i = 0; i < QD_COUNT_OF(actions); i++)
			costs[deep][i] = cost_of(paths[deep], actions[i]);
	}
	for (size_t i = 0; i < QD_COUNT_OF(actions); i++) {
		check_alike("calls", costs[1][i].calls, costs[0][i].calls);
		check_alike("bytes", costs[1][i].bytes_moved, costs[0][i].bytes_moved);
		check_alike("memory", costs[1][i].peak_memory_bytes, costs[0][i].peak_memory_bytes);
		CHECK_INT(costs[1][i].syncs, actions[i] == ask_depth ? 0 : REPEATS);
	}
}

SIMULATED(memory_does_not_grow_with_one_unit_that_loads_or_drains_a_queue)
{
	size_t peaks[2];

	for (size_t deep = 0; deep < 2; deep++) {
		struct connection link = create_store(deep ? "deep" : "shallow");
		unsigned count = deep ? DEEP : DEEP / 5;
		size_t claimed = 0;

		start_measuring();
		CHECK_OK(put(&link, count));
		while (claimed < count)
			claimed += claim(&link, &(struct qd_selection){ .max_count = SHALLOW });
		CHECK_OK(qd_unit_commit(link.unit, &error));
		peaks[deep] = machine->running->usage.peak_memory_bytes;
		disconnect(&link);
	}
	check_alike("memory", peaks[1], peaks[0]);
}

/* ---- Promise 7 ---- */

static struct connection connect_to_small_store(void)
{
	CHECK_OK(qd_store_create(STORE_PATH, &small_layout, &error));
	return connect_to(STORE_PATH);
}

static void do_chores(const struct connection *link)
{
	if (qd_store_chores(link->queue) & QD_CHORE_ROTATE)
		CHECK_OK(qd_store_rotate(link->queue, &recent_history, false, &error));
}

static unsigned fill_disk(const struct connection *link)
{
	unsigned total = 0;

	for (unsigned count = 64; count > 0; count /= 4) {
		while (put(link, count) == 0)
			total += count;
		CHECK_INT(error.reason, QD_RC_STORAGE_MEDIUM_FULL);
	}
	return total;
}

/* One at a time for as long as the store allows it, which must be for a good while. */
static void drain(void *context)
{
	struct connection link = connect_to(STORE_PATH);
	unsigned *count = context;
	size_t got;

	while (claim(&link, &(struct qd_selection){ .max_count = 1 }) > 0 &&
	       qd_unit_commit(link.unit, &error) == 0)
		++*count;
	CHECK(*count > SMALL_RESERVE_BYTES / 3 / GET_BYTES_MAX);
	while ((got = get(&link, (struct qd_selection){ .max_count = QD_BULK_GET_COUNT })) > 0)
		*count += (unsigned)got;
	do_chores(&link);
	disconnect(&link);
}

SIMULATED(a_full_disk_can_be_drained_and_filled_again_and_again)
{
	struct connection link = connect_to_small_store();
	size_t room = 4 * SMALL_RESERVE_BYTES;

	machine->disk->capacity_bytes = disk_used_bytes(machine->disk) + room;
	for (int round = 0; round < REPEATS; round++) {
		unsigned filled = fill_disk(&link);
		unsigned drained = 0;

		CHECK(filled > room / BODY_BYTES / 2);
		drain(&drained);
		CHECK_INT(drained, filled);
	}
}

SIMULATED(a_full_disk_can_be_drained_after_a_power_cut)
{
	struct connection link = connect_to_small_store();
	unsigned filled;

	machine->disk->capacity_bytes = disk_used_bytes(machine->disk) + 4 * SMALL_RESERVE_BYTES;
	filled = fill_disk(&link);
	for (int cut = 0; cut < 50; cut++) {
		struct machine *after = machine_after_power_cut(machine, &machine->random);
		unsigned drained = 0;

		machine_spawn(after, drain, NULL, &drained);
		machine_run(after);
		machine_free(after);
		CHECK_INT(drained, filled);
	}
}

SIMULATED(a_few_old_messages_do_not_pin_the_space_of_many)
{
	struct connection link = connect_to_small_store();
	size_t most_bytes = 0;

	CHECK_OK(put(&link, 3));
	for (unsigned round = 0; round < 2000; round++) {
		CHECK_OK(put(&link, 10));
		for (uint32_t back = 0; back < 10; back++)
			CHECK_INT(claim(&link,
			                &(struct qd_selection){ .max_count = 1,
			                                        .id = id_of(last_put - back) }),
			          1);
		CHECK_OK(qd_unit_commit(link.unit, &error));
		do_chores(&link);
		most_bytes = QD_MAX(most_bytes, disk_used_bytes(machine->disk));
	}
	CHECK(most_bytes < (size_t)last_put * BODY_BYTES / 5);
	CHECK_INT(get(&link, (struct qd_selection){ .max_count = SHALLOW }), 3);
}
