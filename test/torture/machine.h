/*
 * machine.h - one boot of a simulated computer: processes, a clock, a disk, and bad luck.
 *
 * M1  A process is a coroutine.  It is switched, stalled or killed inside a call of the seam, or
 *     between two basic blocks of code that was compiled with -fsanitize-coverage=trace-pc.
 * M2  Time passes only by calls and by waiting, so a long wait costs nothing.
 * M3  A process that ends, however it ends, leaves no descriptor, map, lock or memory behind.
 * M4  A process may run a whole other machine; its own stands still meanwhile.
 */
#ifndef QD_TORTURE_MACHINE_H
#define QD_TORTURE_MACHINE_H

#include "base/os.h"
#include "disk.h"

#include <ucontext.h>

#define PROCESS_MAX 8
#define DESCRIPTOR_MAX 64
#define MAP_MAX 32
#define LOCK_MAX 256

/* What a call of the seam does, and so which faults can strike it. */
enum call_trait {
	CALL_USES_DISK = 1 << 0,
	CALL_WRITES = 1 << 1, /* bytes, a length or a name */
	CALL_SYNCS = 1 << 2,
	CALL_NEEDS_SPACE = 1 << 3,
	CALL_NEEDS_MEMORY = 1 << 4,
};

struct fault {
	unsigned traits;    /* it strikes calls that have any of these; 0: none */
	int cause;          /* the errno */
	unsigned countdown; /* it strikes the call that takes this to 0 */
	bool lasts;         /* and then every later one */
	unsigned period;    /* or else, unless this is 0, another within so many */
};

/* Each is "one in so many calls"; 0 is never. */
struct odds {
	unsigned of_switch;
	unsigned of_stall;
	unsigned of_kill;
	unsigned of_preemption; /* this one in so many basic blocks */
};

struct usage {
	uint64_t calls;
	uint64_t syncs;
	uint64_t bytes_moved;
	size_t memory_bytes;
	size_t peak_memory_bytes;
};

struct description {
	struct inode *inode;
	unsigned references; /* from descriptors and maps */
	bool writable;
	unsigned failed_syncs_seen;
};

struct map {
	uint8_t *address; /* NULL: this slot is free */
	size_t length;
	struct description *description;
};

struct lock {
	const struct description *holder;
	uint64_t byte;
	enum qd_os_lock_kind kind;
};

struct process {
	bool alive;
	void (*main)(void *context);
	void (*mourn)(void *context); /* is told of a kill; if NULL, the process is never killed */
	void *context;

	int64_t wakes_ns;
	int64_t timed_out_ns; /* when its last wait on a futex did so */
	const void *awaited;  /* the futex that it sleeps on */
	struct usage usage;
	struct description *descriptors[DESCRIPTOR_MAX];
	struct map maps[MAP_MAX];
	struct allocation *allocations;

	void *stack;
	ucontext_t registers;
};

struct machine {
	struct disk *disk;
	struct random random;
	struct odds odds;
	struct fault fault;
	bool evicts_at_once; /* what a failed sync has dropped may leave the cache there and then */
	bool stops;          /* a stall may outlast the others' patience */
	bool moves_maps; /* each map has an address of its own: slower, but stale pointers crash */

	/* Called before each write or sync takes effect, when a power cut would do most harm. */
	void (*at_risk)(void *context);
	void *context;

	char boot_id[QD_BOOT_ID_BYTES];
	int64_t monotonic_ns;
	int64_t wall_offset_ns;
	unsigned blocks_until_preemption;
	uint64_t calls;
	uint64_t kills;
	uint64_t stalls;
	uint64_t faults;
	uint64_t refusals_of_space;

	struct lock locks[LOCK_MAX];
	size_t lock_count;

	struct process processes[PROCESS_MAX];
	struct process *running;
	bool halted;
	bool is_nested; /* M4 */
	ucontext_t scheduler;
	const void *scheduler_stack;
	size_t scheduler_stack_bytes;
};

/* The one that the seam now leads to. */
extern struct machine *machine;

/* The machine owns the disk. */
struct machine *machine_new(struct disk *disk, struct random random);
void machine_free(struct machine *computer);
struct machine *machine_after_power_cut(struct machine *computer, struct random *random);

void machine_spawn(struct machine *computer, void (*main)(void *), void (*mourn)(void *),
                   void *context);

/* Returns when every process has ended, or one has called machine_halt. */
void machine_run(struct machine *computer);

static inline int64_t machine_wall_ms(const struct machine *computer)
{
	return (computer->monotonic_ns + computer->wall_offset_ns) / QD_NS_PER_MS;
}

/* ---- For the running process ---- */

_Noreturn void machine_halt(void);
_Noreturn void process_die(void);
void process_sleep(int64_t duration_ns);
int process_number(void);

/* A moment at which it may be switched, stalled or killed. */
void process_tempt_fate(void);

/* The compiler calls this in each basic block. */
void __sanitizer_cov_trace_pc(void);

/* Starts a call of the seam.  False, with errno set, if a fault strikes it. */
bool call_begin(unsigned traits);

/* Ends a call that changed something, and returns result with errno kept. */
int call_end(int result);

/* ---- What a process holds (seam_files.c, seam_memory.c) ---- */

struct description *description_of(int file);
void description_release(struct machine *computer, struct description *description);

/* Each returns how many there were. */
size_t process_close_files(struct machine *computer, struct process *process);
size_t process_free_memory(struct machine *computer, struct process *process);

/* If set, it is asked before each sync, and false turns that sync into a lie. */
extern bool (*sync_is_honest)(void);

#endif
