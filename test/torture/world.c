/* world.c - the story that a seed tells: boots, workloads, faults, power cuts and audits. */
#include "world.h"

#include "base/bytes.h"
#include "store/private.h"
#include "trace.h"

#include <errno.h>
#include <stdlib.h>

#define BOOTS 3
#define ROUNDS_PER_BOOT 2
#define OPERATIONS_PER_ROUND 30
#define OPERATIONS_PER_BRANCH 4
#define DAMAGES_PER_ROUND 3
#define GENERATION_MAX 3
#define FAULT_SEED_PERIOD 8
#define ODDS_OF_BRANCHING_AGAIN 150

/* A write that fails is also short, and a sync that fails drops what it was to write. */
static const struct {
	unsigned traits;
	int cause;
	unsigned period; /* about as many such calls as a few operations make */
} fault_kinds[] = {
	{ CALL_USES_DISK, EIO, 150 },     { CALL_WRITES, EIO, 50 },
	{ CALL_SYNCS, EIO, 20 },          { CALL_SYNCS, ENOSPC, 20 },
	{ CALL_NEEDS_SPACE, ENOSPC, 20 }, { CALL_NEEDS_MEMORY, ENOMEM, 200 },
};

bool (*branch_is_wanted)(void);

static unsigned one_of(struct random *random, unsigned a, unsigned b, unsigned c)
{
	const unsigned choices[] = { a, b, c };

	return RANDOM_PICK(random, choices);
}

static struct plan choose_plan(struct random *random)
{
	struct plan plan = { .clients = random_between(random, 1, 4) };

	/* In statements, since the order in which an initializer is evaluated is not fixed. */
	plan.odds.of_switch = one_of(random, 2, 10, 60);
	plan.odds.of_stall = one_of(random, 0, 200, 2000);
	plan.odds.of_kill = one_of(random, 0, 300, 2000);
	plan.odds.of_preemption = one_of(random, 0, 1500, 6000);
	plan.odds_of_faults = one_of(random, 0, 0, 1);
	plan.odds_of_volatile = one_of(random, 0, 2, 8);
	plan.odds_of_timed = one_of(random, 0, 3, 12);
	plan.odds_of_large = one_of(random, 4, 12, 40);
	plan.odds_of_prepare = one_of(random, 0, 3, 12);
	plan.odds_of_sweep = one_of(random, 0, 8, 40);
	plan.odds_of_clock_jump = one_of(random, 0, 0, 2);
	plan.priorities = one_of(random, 1, 3, QD_PRIORITY_COUNT);
	plan.queues = random_between(random, 1, KEYED_QUEUE);
	plan.spare_disk_bytes = one_in(random, 6) ? random_between(random, 8, 200) * QD_KIB : 0;
	plan.history.kind =
		(enum qd_history_kind)random_between(random, QD_HISTORY_RECENT, QD_HISTORY_AGE);
	plan.evicts_open_files = one_in(random, 2);
	plan.stops_processes = one_in(random, 5);
	plan.history.age_ms = 100;
	plan.history.max_bytes = one_of(random, 0, 0, 20000);
	return plan;
}

static struct fault choose_fault(struct random *random)
{
	size_t kind = random_below(random, QD_COUNT_OF(fault_kinds));
	struct fault fault = { fault_kinds[kind].traits, fault_kinds[kind].cause,
		               .period = fault_kinds[kind].period };

	fault.lasts = one_in(random, 3);
	fault.countdown = random_between(random, 1, fault.period * (fault.lasts ? 3 : 1));
	return fault;
}

void world_heed(struct world *world)
{
	const struct machine *computer = world->machine;
	struct mishaps now = { computer->faults, computer->stops ? computer->stalls : 0,
		               computer->disk->evictions, computer->refusals_of_space };
	struct model *model = world->model;

	model->latest_wall_ms = QD_MAX(model->latest_wall_ms, machine_wall_ms(computer));
	model->shaken |= now.faults > world->heeded.faults || now.stops > world->heeded.stops;
	model->may_recover |= now.evictions > world->heeded.evictions;
	/* What the dead held comes back uncounted if the disk has no room for the count. */
	for (unsigned number = 1; now.refusals_of_space > world->heeded.refusals_of_space &&
	                          number <= model->message_count;
	     number++)
		model->messages[number].owes_backout = false;
	world->totals->failed_calls += now.faults - world->heeded.faults;
	world->heeded = now;
}

/* ---- Power cuts ---- */

static void at_risk(void *context);

static void adopt(struct world *world, struct machine *computer)
{
	world->machine = computer;
	world->heeded = (struct mishaps){ 0 };
	world->audited = world->heeded;
	computer->evicts_at_once = world->plan.evicts_open_files;
	computer->stops = world->plan.stops_processes;
	computer->at_risk = at_risk;
	computer->context = world;
}

/* after may be the same world.  Its model must be one of its own. */
static void cut_power(struct machine *before, struct world *after)
{
	TRACE("==== the power is cut, in generation %u ====", after->generation);
	after->totals->crash_states++;
	model_power_cut(after->model);
	adopt(after, machine_after_power_cut(before, &after->random));
}

static void work(struct world *world, unsigned operations)
{
	world->machine->odds = world->plan.odds;
	if (one_in(&world->random, world->plan.odds_of_faults))
		world->machine->fault = choose_fault(&world->random);
	world_work(world, operations);
}

static void free_machine(struct world *world, struct machine *computer)
{
	world->totals->kills += computer->kills;
	machine_free(computer);
}

static void explore_branch(struct world *trunk, struct random *luck)
{
	size_t trace_start = trace_length();
	struct world branch = *trunk;

	branch.generation++;
	branch.random = random_fork(luck);
	branch.branching = random_fork(luck);
	branch.odds_of_branch = branch.generation < GENERATION_MAX ? ODDS_OF_BRANCHING_AGAIN : 0;
	branch.risks_until_halt = 0;
	branch.model = model_copy(trunk->model);
	branch.totals->repeated_cuts += trunk->generation > 0;
	cut_power(trunk->machine, &branch);
	if (one_in(&branch.random, 12))
		work(&branch, OPERATIONS_PER_BRANCH);
	world_audit(&branch);
	free_machine(&branch, branch.machine);
	free(branch.model);
	trace_forget_after(trace_start);
}

static void at_risk(void *context)
{
	struct world *world = context;
	struct random luck = random_fork(&world->branching);

	/* Chance alone would seldom kill a creator just after the store has got its name. */
	if (!world->model->store_exists && machine->odds.of_kill &&
	    disk_walk(machine->disk->root, STORE_PATH "/" QD_IDENTITY_FILE) &&
	    one_in(&machine->random, 2))
		process_die();
	if (world->risks_until_halt > 0 && --world->risks_until_halt == 0)
		machine_halt();
	if (one_in(&luck, world->odds_of_branch) &&
	    (!branch_is_wanted || world->generation > 0 || branch_is_wanted())) {
		world_heed(world);
		explore_branch(world, &luck);
	}
}

static void reboot(struct world *world)
{
	struct machine *before = world->machine;

	world_heed(world);
	cut_power(before, world);
	free_machine(world, before);
	world->machine->moves_maps = one_in(&world->random, 2);
	world->risks_until_halt = 0;
}

/* ---- What else happens to a store at rest ---- */

static void remove_files(struct disk *disk, struct inode *directory)
{
	const struct entry *entries;
	size_t count;

	while (entries = disk_entries(&directory->cached, &count), count > 0)
		disk_change_names(disk, directory, entries[0].name, NULL, NULL);
}

static void delete_run_directory(struct world *world)
{
	struct disk *disk = world->machine->disk;
	struct inode *run = disk_walk(disk->root, STORE_PATH "/run");

	if (!run)
		return;
	TRACE("run/ is deleted");
	remove_files(disk, run);
	disk_change_names(disk, run->parent, "run", NULL, NULL);
	world->model->shaken = true;
	world->model->may_recover = true;
}

static void explore_damage(struct world *trunk, void (*story)(struct world *))
{
	size_t trace_start = trace_length();
	struct world branch = *trunk;

	if (!trunk->model->store_exists)
		return;
	world_heed(trunk);
	branch.random = random_fork(&trunk->branching);
	branch.branching = random_fork(&trunk->branching);
	branch.odds_of_branch = 0;
	branch.model = model_copy(trunk->model);
	cut_power(trunk->machine, &branch);
	story(&branch);
	free_machine(&branch, branch.machine);
	free(branch.model);
	trace_forget_after(trace_start);
}

/* ---- Stories ---- */

static struct world world_new(uint64_t seed, struct totals *totals)
{
	struct world world = { .totals = totals, .random = { seed }, .model = model_new() };

	world.random = random_fork(&world.random);
	world.branching = random_fork(&world.random);
	world.plan = choose_plan(&world.random);
	setenv("QDECK_LOCK_WAIT", world.plan.stops_processes ? "1" : "60", true);
	world.machine = machine_new(disk_new(), random_fork(&world.random));
	return world;
}

static void world_free(struct world *world)
{
	free_machine(world, world->machine);
	free(world->model);
}

static void limit_disk(struct world *world)
{
	struct disk *disk = world->machine->disk;

	if (world->plan.spare_disk_bytes > 0 && disk->capacity_bytes == SIZE_MAX) {
		disk->capacity_bytes = disk_used_bytes(disk) + world->plan.spare_disk_bytes;
		TRACE("the disk holds %zu bytes", disk->capacity_bytes);
	}
}

static void live_one_boot(struct world *world)
{
	for (unsigned round = 1; round <= ROUNDS_PER_BOOT; round++) {
		if (round == ROUNDS_PER_BOOT)
			world->risks_until_halt =
				random_between(&world->random, 1, 5 * OPERATIONS_PER_ROUND);
		work(world, OPERATIONS_PER_ROUND);
		world->risks_until_halt = 0;
		if (world->machine->halted)
			return;
		disk_evict(world->machine->disk, false);
		if (!world->plan.spare_disk_bytes && one_in(&world->random, 10))
			delete_run_directory(world);
		for (unsigned i = 0; i < DAMAGES_PER_ROUND; i++)
			explore_damage(world, world_damage_and_audit);
		world_audit(world);
		limit_disk(world);
		explore_damage(world, world_damage_and_repair);
	}
}

static void cut_at_every_risk(uint64_t seed, struct totals *totals)
{
	struct world world = world_new(seed, totals);

	adopt(&world, world.machine);
	world.odds_of_branch = 1;
	for (unsigned boot = 0; boot < BOOTS; boot++) {
		live_one_boot(&world);
		reboot(&world);
		if (boot == BOOTS - 1 || one_in(&world.random, 2))
			world_audit(&world);
	}
	world_free(&world);
}

/* A short run in which the nth call of some kind fails.  False if there were not that many. */
static bool fail_nth_call(uint64_t seed, unsigned nth, struct totals *totals)
{
	struct world world = world_new(seed, totals);
	struct fault fault = choose_fault(&world.random);
	bool struck;

	adopt(&world, world.machine);
	world.plan.odds_of_faults = 0;
	world.plan.spare_disk_bytes = 0;
	fault.countdown = nth;
	fault.period = 0;
	world.machine->fault = fault;
	work(&world, OPERATIONS_PER_ROUND / 2);
	struck = world.machine->faults > 0;
	if (nth % 2 == 0) {
		disk_evict(world.machine->disk, false);
		world_audit(&world);
	}
	reboot(&world);
	world_audit(&world);
	world_free(&world);
	return struck;
}

void run_seed(uint64_t seed, struct totals *totals)
{
	if (seed % FAULT_SEED_PERIOD != 0) {
		cut_at_every_risk(seed, totals);
		return;
	}
	for (unsigned nth = 1; fail_nth_call(seed, nth, totals); nth++)
		trace_forget_after(0);
}
