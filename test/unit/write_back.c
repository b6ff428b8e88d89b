/* write_back.c - a log loses bytes that the journal still has, as after a failed write-back. */
#include "store/apply.h"
#include "store/queue.h"

#include "check.h"

#define INDEX_BYTES_MAX 65536

static struct qd_store *store;
static struct qd_store_queue *queue;
static struct qd_unit *unit;

static void put(void)
{
	struct qd_stored message = { .envelope.persistent = true, .body = qd_bytes_of("kept") };

	CHECK_OK(qd_unit_reserve(unit, queue, 1, UINT32_MAX, &error));
	CHECK_OK(qd_unit_put(unit, queue, &message, &error));
}

static void start(void)
{
	CHECK_OK(qd_store_create("bank", &(struct qd_store_layout){ .name = "BANK" }, &error));
	CHECK_OK(qd_store_open("bank", &store, &error));
	CHECK_OK(qd_store_queue_open(store, "ORDERS", true, &queue, &error));
	CHECK_OK(qd_unit_new(store, &unit, &error));
}

/* Commits one message and wipes its frames.  The index may be left as a dead committer's is. */
static void commit_and_lose(bool is_applied)
{
	static uint8_t before[INDEX_BYTES_MAX];
	static const uint8_t zeros[QD_PAGE_BYTES];
	size_t index_bytes = (size_t)queue->index.mapped_pages * QD_PAGE_BYTES;
	uint64_t start = qd_totals_of(&queue->index)->log_end;
	uint64_t end;

	CHECK(index_bytes <= sizeof(before));
	memcpy(before, queue->index.header, index_bytes);
	put();
	CHECK_OK(qd_unit_commit(unit, &error));
	end = qd_totals_of(&queue->index)->log_end;
	CHECK(pwrite(queue->log.file, zeros, end - start, (off_t)start) == (ssize_t)(end - start));
	if (is_applied)
		return;
	memcpy(queue->index.header, before, index_bytes);
	qd_index_extend(&queue->index, end, 0);
}

static void expect_messages(size_t expected)
{
	struct qd_selection selection = { .max_count = expected + 1 };
	const struct qd_stored *messages;
	struct qd_store_batch *batch;
	size_t count;

	CHECK_OK(qd_store_batch_new(&batch, &error));
	CHECK_OK(qd_store_fetch(queue, unit, &selection, batch, &error));
	messages = qd_store_batch_messages(batch, &count);
	CHECK_INT(count, expected);
	CHECK(memcmp(messages->body.data, "kept", messages->body.length) == 0);
	qd_store_batch_free(batch);
	qd_store_close(store);
}

TEST(a_get_is_served_from_the_journal)
{
	start();
	commit_and_lose(true);
	expect_messages(1);
}

TEST(an_index_that_is_behind_catches_up_from_the_journal)
{
	struct qd_store_status status;

	start();
	commit_and_lose(false);
	CHECK_OK(qd_store_status(queue, &status, &error));
	expect_messages(1);
}

TEST(so_does_one_that_a_commit_finds_behind)
{
	struct qd_unit *waiting;

	start();
	put();
	waiting = unit;
	CHECK_OK(qd_unit_new(store, &unit, &error));
	commit_and_lose(false);
	CHECK_OK(qd_unit_commit(waiting, &error));
	expect_messages(2);
}
