/*
 * damage.c - spoil a store at rest, and cut the power while it is being repaired.
 *
 * What a repair can save is not the model's business.  It is held to this: however often it is cut
 * short and repeated, it ends as one that was never disturbed.
 */
#include "world.h"

#include "base/bytes.h"
#include "store/files.h"
#include "store/log.h"
#include "trace.h"

#define QUEUES_PATH STORE_PATH "/" QD_QUEUES_DIRECTORY
#define ORDERS_PATH QUEUES_PATH "/ORDERS" QD_LOG_SUFFIX
#define ODDS_OF_CUT 3
#define CUT_MAX 64
#define NAME_HASH_FACTOR 31

/* Sums over names and messages, so that their order does not matter. */
struct result {
	uint64_t messages;
	uint64_t kept_files;
};

struct mending {
	struct world *world;
	struct qd_store *store;
	struct qd_store_batch *batch;
	bool repairs; /* else it only reads */
	struct result result;
	struct result after_cuts[CUT_MAX];
	size_t cut_count;
};

/* ---- Damage ---- */

static void spoil(struct world *world, const char *path)
{
	struct disk *disk = world->machine->disk;
	struct inode *file = disk_walk(disk->root, path);
	struct random *random = &world->random;
	size_t reach;
	size_t offset;
	uint8_t byte;

	if (!file || file->cached.length == 0)
		return;
	reach = one_in(random, 3) ? QD_LOG_HEADER_BYTES : SIZE_MAX;
	offset = random_below(random, QD_MIN(reach, file->cached.length));
	byte = file->cached.data[offset] ^ (uint8_t)random_between(random, 1, UINT8_MAX);
	TRACE("%s is damaged at %zu", file->label, offset);
	if (one_in(random, 4))
		disk_set_length(disk, file, offset);
	else
		disk_write(disk, file, &byte, 1, offset);
	disk_sync(file, disk->serial);
	world->spoilt_file = strrchr(path, '/') + 1;
	world->totals->damaged_files++;
}

/* Work that the journal could not give to a damaged log is kept for a repair. */
static void check_orphans_are_durable(struct world *world)
{
	const char *path = QUEUES_PATH "/ORDERS" QD_ORPHAN_SUFFIX;
	const struct inode *orphans = disk_walk(world->machine->disk->root, path);
	struct disk *after = disk_after_power_cut(world->machine->disk, &world->random);
	const struct inode *left = disk_walk(after->root, path);

	REQUIRE(!orphans || (left && left->cached.length == orphans->cached.length),
	        "promise 4: a power cut loses the work that a damaged log could not take");
	disk_free(after);
}

static void only_recover(void *context)
{
	struct qd_store *store;
	struct qd_error error;

	(void)context;
	REQUIRE(qd_store_open(STORE_PATH, &store, &error) == 0,
	        "promise 4: one damaged log stops the whole store: %s", error.text);
	qd_store_close(store);
}

void world_damage_and_audit(struct world *world)
{
	if (one_in(&world->random, 2))
		world_audit(world);
	world->machine->disk->capacity_bytes = SIZE_MAX;
	spoil(world, ORDERS_PATH);
	world->damaged_queue = queue_names[0];
	machine_spawn(world->machine, only_recover, NULL, NULL);
	machine_run(world->machine);
	check_orphans_are_durable(world);
	world_audit(world);
}

/* ---- Repair ---- */

static uint64_t hash_of(const char *name, uint64_t number)
{
	struct random mixer = { number };

	for (; *name != '\0'; name++)
		mixer.state = mixer.state * NAME_HASH_FACTOR + (uint8_t)*name;
	return random_next(&mixer);
}

/* It leaves out what a reboot or the clock may remove. */
static int sum_queue(void *context, const char *name, struct qd_error *error)
{
	struct mending *mending = context;
	struct qd_cursor cursor = { 0 };
	struct qd_selection selection = { QD_FETCH_ALL, MESSAGE_MAX, .cursor = &cursor };
	struct qd_store_queue *queue = NULL;
	int reason = qd_store_queue_open(mending->store, name, false, &queue, error);
	size_t count = 1;

	while (reason == 0 && count > 0) {
		const struct qd_stored *messages;

		reason = qd_store_fetch(queue, NULL, &selection, mending->batch, error);
		messages = qd_store_batch_messages(mending->batch, &count);
		for (size_t i = 0; i < count; i++) {
			if (!messages[i].envelope.persistent ||
			    messages[i].envelope.expires_ms != 0)
				continue;
			TRACE("repair: %s has m%u", name, message_number(&messages[i]));
			mending->result.messages += hash_of(name, message_number(&messages[i]));
		}
	}
	qd_store_queue_close(queue);
	return reason == QD_RC_UNKNOWN_OBJECT_NAME ? 0 : reason;
}

/* The reports, and what was left of the file that was spoilt. */
static uint64_t sum_kept_files(const char *spoilt)
{
	const struct inode *kept = disk_walk(machine->disk->root, STORE_PATH "/damaged.1");
	size_t count = 0;
	const struct entry *entries = kept ? disk_entries(&kept->cached, &count) : NULL;
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++) {
		const struct contents *bytes = &entries[i].inode->cached;
		bool is_note = strstr(entries[i].name, ".txt");

		TRACE("repair: %s is kept, with %zu bytes", entries[i].name, bytes->length);
		if (is_note)
			REQUIRE(bytes->length > 0 && !memchr(bytes->data, 0, bytes->length),
			        "promise 4: the report %s is not whole", entries[i].name);
		if (is_note ||
		    (spoilt && bytes->length > 0 && strcmp(entries[i].name, spoilt) == 0))
			sum += hash_of(entries[i].name, 0);
	}
	return sum;
}

static void trace_report(void *context, enum qd_repair_kind kind, const char *line)
{
	(void)context;
	(void)kind;
	TRACE("repair: %s", line);
}

static void mending_main(void *context)
{
	struct qd_repair_request request = { STORE_PATH, &small_layout, trace_report, NULL };
	struct mending *mending = context;
	struct qd_error error;
	int reason = mending->repairs ? qd_store_repair(&request, &error) : 0;

	REQUIRE(reason == 0, "promise 4: a repair failed: %s", error.text);
	if (machine->at_risk)
		return;
	reason = qd_store_open(STORE_PATH, &mending->store, &error);
	if (reason == 0)
		reason = qd_store_batch_new(&mending->batch, &error);
	if (reason == 0)
		reason = qd_store_each_queue(mending->store, sum_queue, mending, &error);
	REQUIRE(reason == 0, "promise 4: after a repair: %s", error.text);
	mending->result.kept_files = sum_kept_files(mending->world->spoilt_file);
	qd_store_batch_free(mending->batch);
	qd_store_close(mending->store);
}

static struct result result_after_cut(struct world *world, struct machine *before, bool repairs)
{
	struct mending mending = { world, .repairs = repairs };
	struct random luck = random_fork(&world->branching);
	struct machine *after;

	TRACE("==== the power is cut %s a repair ====", repairs ? "in" : "after");
	after = machine_after_power_cut(before, &luck);
	world->totals->crash_states++;
	machine_spawn(after, mending_main, NULL, &mending);
	machine_run(after);
	machine_free(after);
	TRACE("==== that leaves %" PRIx64 " and %" PRIx64 " ====", mending.result.messages,
	      mending.result.kept_files);
	return mending.result;
}

static void cut_repair(void *context)
{
	struct mending *mending = context;
	struct world *world = mending->world;

	if (one_in(&world->random, ODDS_OF_CUT) && mending->cut_count < CUT_MAX &&
	    (!branch_is_wanted || branch_is_wanted()))
		mending->after_cuts[mending->cut_count++] = result_after_cut(world, machine, true);
	else
		random_fork(&world->branching);
}

void world_damage_and_repair(struct world *world)
{
	static const char *const paths[] = {
		ORDERS_PATH,
		ORDERS_PATH,
		QUEUES_PATH "/" QD_PREPARED_QUEUE QD_LOG_SUFFIX,
		STORE_PATH "/" QD_JOURNAL_FILE,
		STORE_PATH "/" QD_IDENTITY_FILE,
	};
	struct mending mending = { world, .repairs = true };
	struct machine *computer = world->machine;
	struct result undisturbed;

	spoil(world, RANDOM_PICK(&world->random, paths));
	computer->disk->capacity_bytes = SIZE_MAX;
	computer->at_risk = cut_repair;
	computer->context = &mending;
	machine_spawn(computer, mending_main, NULL, &mending);
	machine_run(computer);
	undisturbed = result_after_cut(world, computer, false);
	for (size_t i = 0; i < mending.cut_count; i++) {
		REQUIRE(mending.after_cuts[i].messages == undisturbed.messages,
		        "promise 4: cut %zu changes the messages that a repair saves", i + 1);
		REQUIRE(mending.after_cuts[i].kept_files == undisturbed.kept_files,
		        "promise 4: cut %zu changes the files that a repair keeps", i + 1);
	}
}
