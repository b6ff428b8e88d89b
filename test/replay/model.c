/* model.c - the history reader against a list of what was put, through clock jumps and crashes. */
#include "../torture/simulated.h"

#include "base/bytes.h"
#include "store/store.h"

#define STORE "/store"
#define QUEUE "LEDGER"
#define MESSAGES_MAX 20000
#define BODY_MAX (32 * QD_KIB)
#define SEEDS 8
#define WINDOWS 25

/* What the queue has had, by seq. */
struct fact {
	uint32_t tag; /* from which its body follows */
	uint32_t length;
	int64_t time_ms;
	int64_t left_ms; /* 0: it is still there */
	enum qd_cause cause;
};

static struct fact facts[MESSAGES_MAX + 1];
static uint64_t next_seq;
static struct random dice;

struct session {
	struct qd_store *store;
	struct qd_store_queue *queue;
	struct qd_store_batch *batch;
	struct qd_unit *unit;
};

static const struct qd_history_policy forever = { .kind = QD_HISTORY_FOREVER };

static struct session open_session(void)
{
	struct session session;

	CHECK_OK(qd_store_open(STORE, &session.store, &error));
	CHECK_OK(qd_store_queue_open(session.store, QUEUE, true, &session.queue, &error));
	CHECK_OK(qd_store_batch_new(&session.batch, &error));
	CHECK_OK(qd_unit_new(session.store, &session.unit, &error));
	return session;
}

static void close_session(struct session *session)
{
	qd_store_batch_free(session->batch);
	qd_store_close(session->store);
}

static struct session create_store(uint64_t journal_bytes)
{
	const struct qd_store_layout layout = { "TEST", NULL, journal_bytes, 64 * QD_KIB };

	next_seq = 1;
	CHECK_OK(qd_store_create(STORE, &layout, &error));
	return open_session();
}

/* ---- Traffic ---- */

static struct qd_bytes body_of(const struct fact *fact)
{
	static uint8_t body[BODY_MAX];

	memset(body, (int)(fact->tag % 251), fact->length);
	qd_put_le32(body, fact->tag);
	return (struct qd_bytes){ body, fact->length };
}

static void stage(struct session *session, struct fact *staged, size_t count, unsigned longest)
{
	CHECK_OK(qd_unit_reserve(session->unit, session->queue, count, UINT32_MAX, &error));
	for (size_t i = 0; i < count; i++) {
		struct qd_stored message = { .envelope.persistent = true };

		staged[i] = (struct fact){ .tag = (uint32_t)random_next(&dice),
			                   .length = random_between(&dice, 4, longest) };
		message.envelope.priority = staged[i].tag % 64 == 0;
		message.body = body_of(&staged[i]);
		CHECK_OK(qd_unit_put(session->unit, session->queue, &message, &error));
	}
}

/* Moves the wall clock on, so that no two steps are near each other. */
static int64_t start_step(void)
{
	int64_t now_ms = (machine_wall_ms(machine) / 1000 + 1) * 1000;

	machine->wall_offset_ns = now_ms * QD_NS_PER_MS - machine->monotonic_ns;
	return now_ms;
}

/* The time is learnt from the queue, by a path that shares nothing with replay. */
static void record(struct session *session, const struct fact *staged, size_t count)
{
	const struct qd_selection first = { .scope = QD_FETCH_ALL,
		                            .max_count = 1,
		                            .seq = next_seq };
	const struct qd_stored *found;
	size_t found_count;

	CHECK_OK(qd_store_fetch(session->queue, NULL, &first, session->batch, &error));
	found = qd_store_batch_messages(session->batch, &found_count);
	CHECK_INT(found_count, 1);
	CHECK(next_seq + count <= MESSAGES_MAX);
	for (size_t i = 0; i < count; i++) {
		facts[next_seq] = staged[i];
		facts[next_seq++].time_ms = found->time_ns / QD_NS_PER_MS;
	}
}

static void put(struct session *session, size_t count, unsigned longest)
{
	static struct fact staged[MESSAGES_MAX];
	uint64_t id;

	stage(session, staged, count, longest);
	start_step();
	if (one_in(&dice, 8)) {
		CHECK_OK(qd_unit_prepare(session->unit, qd_bytes_of("note"), &id, &error));
		CHECK_OK(qd_store_resolve(session->store, id, true, &error));
	} else {
		CHECK_OK(qd_unit_commit(session->unit, &error));
	}
	record(session, staged, count);
}

static void consume(struct session *session, size_t count)
{
	const struct qd_selection selection = { .max_count = count };
	const struct qd_fate fate = { .cause = random_below(&dice, QD_CAUSE_SET_ASIDE + 1) };
	const struct qd_fate stays = { .returns = true, .count_backout = true };
	const struct qd_stored *messages;
	int64_t now_ms;

	CHECK_OK(qd_store_fetch(session->queue, session->unit, &selection, session->batch, &error));
	messages = qd_store_batch_messages(session->batch, &count);
	now_ms = start_step();
	for (size_t i = 0; i < count; i++) {
		bool leaves = !one_in(&dice, 20);

		CHECK_OK(qd_unit_settle(session->unit, session->queue, messages[i].seq,
		                        leaves ? &fate : &stays, &error));
		facts[messages[i].seq].left_ms = leaves ? now_ms : 0;
		facts[messages[i].seq].cause = fate.cause;
	}
	CHECK_OK(qd_unit_commit(session->unit, &error));
}

/* Other work commits between the spills of a load, which may never commit itself. */
static void put_slowly(struct session *session, struct session *other)
{
	static struct fact staged[2 * 200];
	size_t half = QD_COUNT_OF(staged) / 2;

	stage(other, staged, half, 2000);
	put(session, 3, 100);
	stage(other, staged + half, half, 2000);
	if (one_in(&dice, 3)) {
		CHECK_OK(qd_unit_back_out(other->unit, false, &error));
		return;
	}
	start_step();
	CHECK_OK(qd_unit_commit(other->unit, &error));
	record(other, staged, 2 * half);
}

static void make_traffic(struct session *session, const struct qd_history_policy *policies,
                         size_t policy_count, bool clock_goes_back)
{
	struct session other = open_session();

	for (unsigned step = 0; step < 120; step++) {
		unsigned choice = random_below(&dice, 40);

		if (choice < 16)
			put(session, random_between(&dice, 1, 20), 300);
		else if (choice < 19)
			put(session, random_between(&dice, 100, 500), 6000);
		else if (choice < 21)
			put_slowly(session, &other);
		else if (choice < 36)
			consume(session, random_between(&dice, 1, 600));
		else if (choice < 38)
			CHECK_OK(qd_store_rotate(session->queue,
			                         &policies[random_below(&dice, policy_count)],
			                         one_in(&dice, 2), &error));
		else if (clock_goes_back)
			machine->wall_offset_ns -= random_below(&dice, 20) * QD_NS_PER_SECOND;
	}
	close_session(&other);
}

/* ---- Replaying ---- */

static bool is_in(const struct qd_history_window *window, uint64_t seq)
{
	const struct fact *fact = &facts[seq];
	bool must_have_left = window->consumed_since_ms != 0 || window->departures != 0;

	if (must_have_left && (fact->left_ms == 0 || fact->left_ms < window->consumed_since_ms ||
	                       (window->departures && !(window->departures & 1U << fact->cause))))
		return false;
	return seq >= window->from_seq && (window->until_seq == 0 || seq < window->until_seq) &&
	       fact->time_ms >= window->from_ms &&
	       (window->until_ms == 0 || fact->time_ms < window->until_ms);
}

/* Only a reading that was called partial may lack a message, and only one that has left. */
static void check_absent(const struct qd_history_window *window, bool is_partial, uint64_t from,
                         uint64_t until)
{
	for (uint64_t seq = from; seq < until; seq++)
		if (is_in(window, seq) && !(is_partial && facts[seq].left_ms != 0))
			FAIL("message %ju is missing", (uintmax_t)seq);
}

/* Reads what there is, and returns the seq after the last. */
static uint64_t check_reading(struct qd_past *past, const struct qd_history_window *window,
                              bool is_partial, uint64_t seq)
{
	const struct qd_stored *messages;
	size_t count = 1;

	while (count > 0) {
		CHECK_OK(qd_past_read(past, 0, &messages, &count, &error));
		for (const struct qd_stored *at = messages; count > 0 && at < messages + count;
		     at++) {
			CHECK(at->seq >= seq && at->seq < next_seq && is_in(window, at->seq));
			CHECK_INT(at->time_ns / QD_NS_PER_MS, facts[at->seq].time_ms);
			CHECK(qd_bytes_equal(at->body, body_of(&facts[at->seq])));
			check_absent(window, is_partial, seq, at->seq);
			seq = at->seq + 1;
		}
	}
	check_absent(window, is_partial, seq, next_seq);
	return seq;
}

static struct qd_history_extent check_window(struct session *session,
                                             struct qd_history_window window)
{
	struct qd_history_extent extent;
	struct qd_past *past;

	CHECK_OK(qd_past_open(session->queue, &window, &past, &extent, &error));
	check_reading(past, &window, extent.is_partial, 1);
	qd_past_close(past);
	return extent;
}

static uint64_t any_seq(void)
{
	return random_between(&dice, 1, (unsigned)next_seq - 1);
}

static int64_t any_time_ms(void)
{
	return facts[any_seq()].time_ms + random_below(&dice, 2);
}

static struct qd_history_window any_window(void)
{
	return (struct qd_history_window){
		.from_seq = one_in(&dice, 3) ? any_seq() : 0,
		.until_seq = one_in(&dice, 4) ? any_seq() : 0,
		.from_ms = one_in(&dice, 3) ? any_time_ms() : 0,
		.until_ms = one_in(&dice, 4) ? any_time_ms() : 0,
		/* Half way between two steps, since a consumption's time is only known roughly. */
		.consumed_since_ms = one_in(&dice, 4) ? any_time_ms() + 500 : 0,
		.departures = one_in(&dice, 6) ? random_below(&dice, 16) : 0,
	};
}

static void for_each_seed(void (*body)(void *))
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		dice = (struct random){ seed };
		simulate(body);
	}
}

static void replay_all_that_is_kept(void *context)
{
	struct session session = create_store(one_in(&dice, 2) ? 64 * QD_KIB : QD_MIB);

	(void)context;
	make_traffic(&session, &forever, 1, true);
	CHECK(!check_window(&session, (struct qd_history_window){ 0 }).is_partial);
	for (unsigned i = 0; i < WINDOWS; i++)
		CHECK(!check_window(&session, any_window()).is_partial);
	close_session(&session);
}

TEST(any_window_has_exactly_its_messages_though_the_clock_goes_back)
{
	for_each_seed(replay_all_that_is_kept);
}

static unsigned partial_readings;

static void replay_with_gaps(void *context)
{
	static const struct qd_history_policy policies[] = {
		{ .kind = QD_HISTORY_FOREVER },
		{ .kind = QD_HISTORY_RECENT },
		{ .kind = QD_HISTORY_NONE },
		{ .kind = QD_HISTORY_FOREVER, .max_bytes = 200 * QD_KIB },
	};
	struct session session = create_store(256 * QD_KIB);
	struct qd_history_extent extent;

	(void)context;
	make_traffic(&session, policies, QD_COUNT_OF(policies), false);
	for (unsigned i = 0; i < WINDOWS; i++)
		(void)check_window(&session, any_window());
	extent = check_window(&session, (struct qd_history_window){ 0 });
	if (extent.is_partial) {
		struct qd_history_window by_seq = { .from_seq = extent.whole_from_seq };
		struct qd_history_window by_time = { .from_ms = extent.whole_from_ms };

		partial_readings++;
		CHECK(!check_window(&session, by_seq).is_partial);
		CHECK(!check_window(&session, by_time).is_partial);
	}
	close_session(&session);
}

TEST(a_window_that_lacks_a_message_is_called_partial)
{
	for_each_seed(replay_with_gaps);
	CHECK(partial_readings > 0);
}

SIMULATED(a_follower_misses_nothing_when_its_log_is_rotated_and_not_kept)
{
	const struct qd_history_policy none = { .kind = QD_HISTORY_NONE };
	const struct qd_history_window window = { .follows = true };
	struct session session = create_store(64 * QD_KIB);
	struct session follower = open_session();
	struct qd_history_extent extent;
	const struct qd_stored *messages;
	struct qd_past *past;
	uint64_t seq = 1;
	size_t count;

	CHECK_OK(qd_past_open(follower.queue, &window, &past, &extent, &error));
	for (unsigned round = 0; round < 7; round++) {
		put(&session, 50, 1000);
		consume(&session, 80);
		CHECK_OK(qd_store_rotate(session.queue, &none, true, &error));
		put(&session, 5, 100);
		if (round < 5)
			seq = check_reading(past, &window, false, seq);
	}
	/* It has now slept through a whole generation. */
	while (qd_past_read(past, 0, &messages, &count, &error) == 0)
		CHECK(count > 0);
	CHECK_INT(error.reason, QD_RC_HISTORY_GONE);
	qd_past_close(past);
	close_session(&follower);
	close_session(&session);
}

/* ---- Seeking ---- */

static uint64_t bytes_read_for(struct session *session, struct qd_history_window window)
{
	uint64_t before = machine->running->usage.bytes_moved;

	CHECK(!check_window(session, window).is_partial);
	return machine->running->usage.bytes_moved - before;
}

SIMULATED(a_seek_reads_little_of_a_large_log_whether_plain_or_gzipped)
{
	struct session session = create_store(QD_MIB);

	put(&session, 1000, BODY_MAX);
	while (next_seq < 3000)
		put(&session, 4, BODY_MAX);
	for (unsigned pass = 0; pass < 2; pass++) {
		uint64_t whole = bytes_read_for(&session, (struct qd_history_window){ 0 });

		for (uint64_t seq = 900; seq < next_seq; seq += 1000) {
			struct qd_history_window by_seq = { .from_seq = seq, .until_seq = seq + 2 };
			struct qd_history_window by_time = { .from_ms = facts[seq].time_ms,
				                             .until_ms = facts[seq].time_ms + 1 };

			CHECK(bytes_read_for(&session, by_seq) < whole / 5);
			CHECK(seq < 1000 || bytes_read_for(&session, by_time) < whole / 5);
		}
		for (unsigned i = 0; i < 200; i++)
			consume(&session, 100);
		CHECK_OK(qd_store_rotate(session.queue, &forever, true, &error));
	}
	close_session(&session);
}

/* ---- Crashes ---- */

static unsigned power_cuts;

static void replay_and_compact_again(void *context)
{
	struct session session = open_session();
	const struct inode *directory;
	const struct entry *entries;
	size_t count;

	(void)context;
	CHECK(!check_window(&session, (struct qd_history_window){ 0 }).is_partial);
	CHECK_OK(qd_store_rotate(session.queue, &forever, true, &error));
	CHECK(!check_window(&session, (struct qd_history_window){ 0 }).is_partial);
	directory = disk_walk(machine->disk->root, STORE "/history/" QUEUE);
	entries = disk_entries(&directory->cached, &count);
	for (size_t i = 0; i < count; i++)
		CHECK_TEXT(strchr(entries[i].name, '.'), ".qlog.gz");
	close_session(&session);
}

static void cut_power(void *context)
{
	for (unsigned i = 0; i < 6; i++) {
		struct machine *after = machine_after_power_cut(context, &dice);
		void (*body)(void *) = replay_and_compact_again;

		machine_spawn(after, run_and_halt, NULL, (void *)&body);
		machine_run(after);
		CHECK(after->halted);
		machine_free(after);
		power_cuts++;
	}
}

SIMULATED(a_power_cut_while_history_is_gzipped_loses_nothing_and_leaves_nothing)
{
	struct session session = create_store(64 * QD_KIB);

	put(&session, 200, 500);
	consume(&session, 150);
	machine->at_risk = cut_power;
	machine->context = machine;
	CHECK_OK(qd_store_rotate(session.queue, &forever, true, &error));
	cut_power(machine);
	machine->at_risk = NULL;
	CHECK(power_cuts > 50);
	close_session(&session);
}
