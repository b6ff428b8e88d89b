/*
 * kills.c - real producers, movers, consumers and rotation, killed and stopped at random.
 *
 * A message goes INBOX, OUTBOX, consumed.  A worker notes in shared memory what it is about to
 * commit and then that it has, so only a commit that a kill cut short is uncertain.  Even that is
 * settled, since each commit also writes its number to the worker's record.  Hence the oracle is
 * exact: every committed message is consumed once, and no other is ever seen.
 *
 * Most commits are small, keyed and not persistent, so the workers spend their time in the index.
 */
#include "../unit/check.h"

#include "base/os.h"
#include "store/private.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define STORE "store"
#define KILLS_DEFAULT 100
#define MESSAGES_MAX (1U << 25)
#define BATCH_MAX 48
#define DEPTH_MAX 3000
#define KEY_COUNT 5
#define BODY_BYTES_MAX 200
#define PAUSE_MAX_US 6000
#define AIM_TRIES 12
#define KILLS_PER_CHECK 50
#define HANG_SECONDS 120

enum role {
	PRODUCER,
	MOVER,
	CONSUMER,
	ROTATOR
};
enum queue {
	INBOX,
	OUTBOX,
	RECORDS,
	QUEUE_COUNT
};

static const enum role roles[] = { PRODUCER, PRODUCER, MOVER, MOVER, CONSUMER, CONSUMER, ROTATOR };
static const char *const queue_names[] = { "INBOX", "OUTBOX", "RECORDS", NULL };

#define WORKER_COUNT QD_COUNT_OF(roles)

/* The commit that a worker is making.  It outlives the worker. */
struct intent {
	_Atomic uint64_t commit; /* 0: none */
	size_t count;
	uint32_t numbers[BATCH_MAX];
};

static struct ledger {
	_Atomic uint32_t next_number;
	_Atomic uint64_t next_commit;
	_Atomic uint64_t rotations;
	struct intent intents[WORKER_COUNT];

	/* Who committed each step of each message: the low bits of the commit's number. */
	_Atomic uint32_t steps[MESSAGES_MAX][CONSUMER + 1];
} * ledger;

struct worker {
	size_t number;
	struct qd_store *store;
	struct qd_store_queue *queues[QUEUE_COUNT];
	struct qd_store_batch *batch;
	struct qd_unit *unit;
};

static unsigned below(unsigned limit)
{
	return (unsigned)random() % limit;
}

static bool is_persistent(uint32_t number)
{
	return number / BATCH_MAX % 16 == 0;
}

static struct qd_stored message_of(uint32_t number, uint8_t body[BODY_BYTES_MAX])
{
	struct qd_stored message = {
		.envelope = { .priority = (uint8_t)(number % 3),
		              .persistent = is_persistent(number) },
		.fields[QD_FIELD_CORREL_ID] = { "abcdefgh" + number % KEY_COUNT, 2 },
		.fields[QD_FIELD_GROUP_ID] = { body, sizeof(number) },
		.body = { body, sizeof(number) + number % (BODY_BYTES_MAX - sizeof(number)) },
	};

	memset(body, (int)(number % UINT8_MAX), BODY_BYTES_MAX);
	qd_put_le32(body, number);
	qd_put_le32(message.id.bytes, number);
	return message;
}

static void connect_worker(struct worker *worker)
{
	CHECK_OK(qd_store_open(STORE, &worker->store, &error));
	CHECK_OK(qd_store_batch_new(&worker->batch, &error));
	CHECK_OK(qd_unit_new(worker->store, &worker->unit, &error));
	for (size_t i = 0; i < QUEUE_COUNT; i++)
		CHECK_OK(qd_store_queue_open(worker->store, queue_names[i], false,
		                             &worker->queues[i], &error));
}

static const struct qd_stored *read_record(struct worker *worker)
{
	const struct qd_bytes name = { &worker->number, sizeof(worker->number) };
	const struct qd_stored *record;

	CHECK_OK(qd_store_lookup(worker->queues[RECORDS], name, worker->batch, &record, &error));
	return record;
}

/* It can be cut short and done again. */
static void enter_in_ledger(struct worker *worker)
{
	struct intent *intent = &ledger->intents[worker->number];
	uint32_t commit = (uint32_t)atomic_load(&intent->commit);
	enum role role = roles[worker->number];

	for (size_t i = 0; i < intent->count; i++) {
		uint32_t before = atomic_exchange(&ledger->steps[intent->numbers[i]][role], commit);

		if (before != 0 && before != commit)
			FAIL("message %" PRIu32 " took step %d twice", intent->numbers[i], role);
	}
	atomic_store(&intent->commit, 0);
}

static void settle_last_life(struct worker *worker)
{
	struct intent *intent = &ledger->intents[worker->number];
	const struct qd_stored *record = read_record(worker);
	uint64_t commit = atomic_load(&intent->commit);

	if (commit != 0 && record && qd_get_le64(record->body.data) == commit)
		enter_in_ledger(worker);
	atomic_store(&intent->commit, 0);
}

static void commit(struct worker *worker)
{
	const struct qd_stored *record = read_record(worker);
	uint64_t number = atomic_fetch_add(&ledger->next_commit, 1) + 1;
	uint8_t body[sizeof(number)];
	const struct qd_stored next = {
		.fields[QD_FIELD_NAME] = { &worker->number, sizeof(worker->number) },
		.body = { body, sizeof(body) },
	};

	qd_put_le64(body, number);
	CHECK_OK(qd_unit_replace(worker->unit, worker->queues[RECORDS], next.fields[QD_FIELD_NAME],
	                         record ? record->seq : 0, &next, &error));
	atomic_store(&ledger->intents[worker->number].commit, number);
	CHECK_OK(qd_unit_commit(worker->unit, &error));
	enter_in_ledger(worker);
}

static bool put_all(struct worker *worker, enum queue queue)
{
	const struct intent *intent = &ledger->intents[worker->number];
	int reason = qd_unit_reserve(worker->unit, worker->queues[queue], intent->count, DEPTH_MAX,
	                             &error);

	if (reason == QD_RC_Q_FULL)
		return false;
	CHECK_OK(reason);
	for (size_t i = 0; i < intent->count; i++) {
		uint8_t body[BODY_BYTES_MAX];
		struct qd_stored message = message_of(intent->numbers[i], body);

		CHECK_OK(qd_unit_put(worker->unit, worker->queues[queue], &message, &error));
	}
	return true;
}

static unsigned batch_count(void)
{
	return 1 + below(below(8) == 0 ? BATCH_MAX : 3);
}

static bool produce(struct worker *worker)
{
	struct intent *intent = &ledger->intents[worker->number];
	uint32_t first;

	intent->count = batch_count();
	first = atomic_fetch_add(&ledger->next_number, (uint32_t)intent->count);
	for (uint32_t i = 0; i < intent->count; i++)
		intent->numbers[i] = first + i;
	return first + BATCH_MAX < QD_COUNT_OF(ledger->steps) && put_all(worker, INBOX);
}

static bool take(struct worker *worker, enum queue queue, bool may_choose)
{
	struct intent *intent = &ledger->intents[worker->number];
	struct qd_selection selection = { .max_count = batch_count(), .count_death = below(2) };
	const struct qd_stored *messages;
	uint8_t body[BODY_BYTES_MAX];

	if (may_choose && below(2) == 0)
		selection.keys[QD_FIELD_CORREL_ID] =
			message_of(below(KEY_COUNT), body).fields[QD_FIELD_CORREL_ID];
	CHECK_OK(qd_store_fetch(worker->queues[queue], worker->unit, &selection, worker->batch,
	                        &error));
	messages = qd_store_batch_messages(worker->batch, &intent->count);
	for (size_t i = 0; i < intent->count; i++) {
		uint32_t number = qd_get_le32(messages[i].body.data);

		CHECK(number < atomic_load(&ledger->next_number));
		CHECK(qd_bytes_equal(messages[i].body, message_of(number, body).body));
		if (atomic_load(&ledger->steps[number][roles[worker->number]]) != 0)
			FAIL("message %" PRIu32 " came back to %s", number, queue_names[queue]);
		intent->numbers[i] = number;
	}
	return intent->count > 0;
}

static void rotate(struct worker *worker)
{
	const struct qd_history_policy policy = { .kind = below(2) ? QD_HISTORY_NONE
		                                                   : QD_HISTORY_RECENT };

	CHECK_OK(qd_store_rotate(worker->queues[below(QUEUE_COUNT)], &policy, true, &error));
	atomic_fetch_add(&ledger->rotations, 1);
	usleep(below(8 * PAUSE_MAX_US));
}

/* Returns whether there was anything to do. */
static bool take_turn(struct worker *worker, bool is_draining)
{
	enum role role = roles[worker->number];
	bool has_work = false;

	if (role == PRODUCER)
		has_work = produce(worker);
	else if (role == MOVER)
		has_work = take(worker, INBOX, !is_draining) && put_all(worker, OUTBOX);
	else if (role == CONSUMER)
		has_work = take(worker, OUTBOX, !is_draining);
	else
		rotate(worker);
	if (has_work && (is_draining || below(16) != 0))
		commit(worker);
	else
		CHECK_OK(qd_unit_back_out(worker->unit, below(4) == 0, &error));
	return has_work;
}

static pid_t start_worker(size_t number)
{
	unsigned seed = (unsigned)random();
	struct worker worker = { .number = number };
	pid_t child = fork();

	CHECK(child >= 0);
	if (child > 0)
		return child;
	CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
	srandom(seed);
	connect_worker(&worker);
	settle_last_life(&worker);
	for (;;)
		if (!take_turn(&worker, false))
			usleep(below(PAUSE_MAX_US / 8));
}

/* ---- The killer ---- */

struct killer {
	struct worker observer; /* only reads; its connection keeps run/ trusted */
	pid_t workers[WORKER_COUNT];
	unsigned in_lock;
	unsigned in_step;
	unsigned stops;
};

static void await_signal(pid_t worker, int signal)
{
	int status;

	CHECK(kill(worker, signal) == 0 && waitpid(worker, &status, WUNTRACED) == worker);
	if (signal == SIGSTOP ? !WIFSTOPPED(status)
	                      : !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		FAIL("a worker ended by itself, with status %#x", (unsigned)status);
}

static size_t lock_holder(const struct killer *killer)
{
	struct qd_state *state = killer->observer.store->state;
	uint32_t word = atomic_load(&state->commit.word);
	uint32_t process = atomic_load(&state->slots[word % QD_SLOT_COUNT].process);
	size_t number = 0;

	while (number < WORKER_COUNT && (word == 0 || (pid_t)process != killer->workers[number]))
		number++;
	return number;
}

/* Stops the holder of the commit lock again and again, to catch it within a step of an index. */
static size_t stop_victim(struct killer *killer, unsigned tries)
{
	struct qd_state *state = killer->observer.store->state;

	for (;;) {
		size_t victim = tries > 0 ? lock_holder(killer) : WORKER_COUNT;

		if (victim == WORKER_COUNT)
			victim = below(WORKER_COUNT);
		await_signal(killer->workers[victim], SIGSTOP);
		killer->stops++;
		if (tries-- == 0 ||
		    (lock_holder(killer) == victim && atomic_load(&state->undo.used) != 0))
			return victim;
		CHECK(kill(killer->workers[victim], SIGCONT) == 0);
		usleep(below(PAUSE_MAX_US / 32));
	}
}

static void kill_one(struct killer *killer)
{
	struct qd_state *state = killer->observer.store->state;
	size_t victim = stop_victim(killer, below(2) == 0 ? AIM_TRIES : 0);
	bool holds_lock = lock_holder(killer) == victim;

	killer->in_lock += holds_lock;
	killer->in_step += holds_lock && atomic_load(&state->undo.used) != 0;
	/* The others then meet a holder that is alive, but does not move. */
	if (below(16) == 0)
		usleep(4 * PAUSE_MAX_US);
	await_signal(killer->workers[victim], SIGKILL);
	killer->workers[victim] = start_worker(victim);
}

static void check_queues(struct worker *observer)
{
	struct qd_store_findings findings;

	for (size_t i = 0; i < QUEUE_COUNT; i++)
		CHECK_OK(qd_store_check(observer->queues[i], &findings, &error));
}

static void drain_as(struct worker *worker, enum role role)
{
	worker->number = 0;
	while (roles[worker->number] != role)
		worker->number++;
	while (take_turn(worker, true))
		;
}

static uint64_t depth_of(struct qd_store_queue *queue)
{
	struct qd_store_status status;

	CHECK_OK(qd_store_status(queue, &status, &error));
	CHECK_INT(status.claimed + status.uncommitted_puts, 0);
	return status.depth;
}

static uint32_t audit(struct worker *observer)
{
	size_t end = QD_MIN(atomic_load(&ledger->next_number), QD_COUNT_OF(ledger->steps));
	uint32_t consumed = 0;

	for (observer->number = 0; observer->number < WORKER_COUNT; observer->number++)
		settle_last_life(observer);
	check_queues(observer);
	while (depth_of(observer->queues[INBOX]) + depth_of(observer->queues[OUTBOX]) > 0) {
		drain_as(observer, MOVER);
		drain_as(observer, CONSUMER);
	}
	for (uint32_t number = 0; number < end; number++) {
		_Atomic uint32_t *steps = ledger->steps[number];
		bool was_put = steps[PRODUCER] != 0;

		if ((steps[MOVER] != 0) != was_put || (steps[CONSUMER] != 0) != was_put)
			FAIL("message %" PRIu32 " was %s", number, was_put ? "lost" : "invented");
		consumed += was_put;
	}
	return consumed;
}

TEST(every_message_is_consumed_exactly_once_whoever_is_killed)
{
	const struct qd_store_layout layout = { "KILLS", queue_names, 256 * QD_KIB, 64 * QD_KIB };
	const char *setting = getenv("KILLS");
	unsigned long kills = setting ? strtoul(setting, NULL, 10) : KILLS_DEFAULT;
	struct killer killer = { 0 };
	uint32_t consumed;

	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE,
	              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	CHECK(ledger != MAP_FAILED);
	CHECK_OK(qd_store_create(STORE, &layout, &error));
	connect_worker(&killer.observer);
	for (size_t i = 0; i < WORKER_COUNT; i++)
		killer.workers[i] = start_worker(i);
	for (unsigned long done = 1; done <= kills; done++) {
		alarm(HANG_SECONDS);
		usleep(below(PAUSE_MAX_US));
		kill_one(&killer);
		if (done % KILLS_PER_CHECK == 0)
			check_queues(&killer.observer);
	}
	while (atomic_load(&ledger->next_commit) <= WORKER_COUNT)
		usleep(PAUSE_MAX_US);
	for (size_t i = 0; i < WORKER_COUNT; i++)
		await_signal(killer.workers[i], SIGKILL);
	consumed = audit(&killer.observer);
	printf("# %lu kills (%u in the commit lock, %u within a step of an index), %u stops, %" PRIu64
	       " commits, %" PRIu64 " rotations, %" PRIu32 " messages\n",
	       kills, killer.in_lock, killer.in_step, killer.stops,
	       atomic_load(&ledger->next_commit), atomic_load(&ledger->rotations), consumed);
	CHECK(consumed > 0);
	qd_store_batch_free(killer.observer.batch);
	qd_store_close(killer.observer.store);
}
