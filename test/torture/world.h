/*
 * world.h - a machine, the model of what its store holds, and the plan for tormenting it.
 *
 * Before each write and sync a world branches: the branch has its power cut, recovers, is audited
 * and is thrown away, and may branch in turn.  Branching never changes what the trunk does.
 */
#ifndef QD_TORTURE_WORLD_H
#define QD_TORTURE_WORLD_H

#include "machine.h"
#include "model.h"

#define STORE_PATH "/var/qdeck/BANK"
#define SMALL_JOURNAL_BYTES (64 * QD_KIB)
#define SMALL_RESERVE_BYTES (64 * QD_KIB)

/* What a seed chooses once, so that each run leans its own way.  Odds are "one in"; 0 is never. */
struct plan {
	unsigned clients;
	struct odds odds;
	unsigned odds_of_faults;
	unsigned odds_of_volatile;
	unsigned odds_of_timed;
	unsigned odds_of_large;
	unsigned odds_of_prepare;
	unsigned odds_of_sweep;
	unsigned odds_of_clock_jump;
	unsigned priorities;
	unsigned queues;         /* of those that are not keyed */
	size_t spare_disk_bytes; /* 0: no limit */
	bool evicts_open_files;
	bool stops_processes;
	struct qd_history_policy history;
};

/* Workers share one. */
struct totals {
	_Atomic uint64_t crash_states;
	_Atomic uint64_t repeated_cuts; /* of those, in or just after a recovery */
	_Atomic uint64_t damaged_files;
	_Atomic uint64_t commits;
	_Atomic uint64_t kills;
	_Atomic uint64_t failed_calls;
};

/* Counts, since the boot. */
struct mishaps {
	uint64_t faults;
	uint64_t stops;
	uint64_t evictions;
	uint64_t refusals_of_space;
};

struct world {
	struct machine *machine;
	struct model *model;
	struct plan plan;
	struct totals *totals;
	struct random random;
	struct random branching;
	unsigned generation; /* 0 for the trunk */
	unsigned odds_of_branch;
	unsigned risks_until_halt; /* 0: the power stays on */
	unsigned operations_left;
	struct mishaps heeded;
	struct mishaps audited; /* these excuse nothing any more */
	const char *damaged_queue;
	const char *spoilt_file;
};

/* ---- Stories (world.c) ---- */

/* Returns only if the store kept its promises. */
void run_seed(uint64_t seed, struct totals *totals);

/* If set, it is asked at each write and sync, and false spares the world a branch there. */
extern bool (*branch_is_wanted)(void);

/* Brings the model up to date with the machine's clock and faults. */
void world_heed(struct world *world);

/* ---- Workloads (client.c) and the audit (audit.c) ---- */

/* Runs the plan's connections until they have done so many operations between them. */
void world_work(struct world *world, unsigned operation_count);

/* Reads all that the store holds, with nothing else running, and requires it to fit the model. */
void world_audit(struct world *world);

extern const struct qd_store_layout small_layout;

/* ---- Damage, to a world that has just booted and is then thrown away (damage.c) ---- */

void world_damage_and_audit(struct world *world);
void world_damage_and_repair(struct world *world);

#endif
