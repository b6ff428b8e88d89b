/* machine.c - run processes in turn on virtual time, and decide what befalls each call. */
#include "machine.h"

#include "base/bytes.h"
#include "trace.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(saved, stack, bytes)                                        \
	((void)(saved), (void)(stack), (void)(bytes))
#define __sanitizer_finish_switch_fiber(saved, stack, bytes) ((void)(saved))
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)0)
#endif

#define STACK_BYTES (512 * QD_KIB)
#define SPARE_STACK_MAX 64
#define CALL_NS QD_NS_PER_US
#define STALL_MAX_US 300000
#define STOP_MAX_US 2000000
#define PREEMPTION_MAX_US 2000
#define ODDS_OF_FATAL_PREEMPTION 8
#define CALLS_MAX 20000000 /* in one boot; any more is taken for a livelock */
#define FIRST_WALL_NS (1800000000 * QD_NS_PER_SECOND)

struct machine *machine;

static void *spare_stacks[SPARE_STACK_MAX];
static size_t spare_stack_count;

/* ---- Coroutines ---- */

static void *take_stack(void)
{
	void *stack;

	if (spare_stack_count > 0)
		return spare_stacks[--spare_stack_count];
	stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (stack == MAP_FAILED || mprotect(stack, BLOCK_BYTES, PROT_NONE) < 0)
		abort();
	return stack;
}

/* Not swapcontext, which the address sanitizer warns of.  from is NULL if there is no way back. */
static void jump(ucontext_t *from, const ucontext_t *to, const void *stack, size_t stack_bytes)
{
	volatile bool is_back = false;
	void *fake_stack = NULL;

	if (from)
		getcontext(from);
	if (!is_back) {
		is_back = true;
		__sanitizer_start_switch_fiber(from ? &fake_stack : NULL, stack, stack_bytes);
		setcontext(to);
	}
	__sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

static void jump_to_scheduler(ucontext_t *from)
{
	int cause = errno;

	jump(from, &machine->scheduler, machine->scheduler_stack, machine->scheduler_stack_bytes);
	errno = cause;
}

static _Noreturn void leave(void)
{
	jump_to_scheduler(NULL);
	abort();
}

static void process_start(void)
{
	struct process *process = machine->running;
	size_t files;
	size_t blocks;

	__sanitizer_finish_switch_fiber(NULL, &machine->scheduler_stack,
	                                &machine->scheduler_stack_bytes);
	process->main(process->context);
	files = process_close_files(machine, process);
	blocks = process_free_memory(machine, process);
	REQUIRE(files + blocks == 0,
	        "a process leaked %zu descriptors, and %zu maps or allocations", files, blocks);
	process->alive = false;
	process->mourn = NULL;
	leave();
}

static void bury(struct machine *computer, struct process *process)
{
	process_close_files(computer, process);
	process_free_memory(computer, process);
	ASAN_UNPOISON_MEMORY_REGION(process->stack, STACK_BYTES);
	if (spare_stack_count < SPARE_STACK_MAX)
		spare_stacks[spare_stack_count++] = process->stack;
	else
		munmap(process->stack, STACK_BYTES);
	process->stack = NULL;
}

void machine_spawn(struct machine *computer, void (*main)(void *), void (*mourn)(void *),
                   void *context)
{
	size_t slot = 0;
	struct process *process;

	while (computer->processes[slot].stack)
		REQUIRE(++slot < PROCESS_MAX, "there are too many processes");
	process = &computer->processes[slot];
	*process = (struct process){ .alive = true,
		                     .main = main,
		                     .mourn = mourn,
		                     .context = context,
		                     .stack = take_stack() };
	getcontext(&computer->processes[slot].registers);
	process->registers.uc_stack = (stack_t){ .ss_sp = process->stack, .ss_size = STACK_BYTES };
	makecontext(&process->registers, process_start, 0);
}

/* ---- Machines ---- */

struct machine *machine_new(struct disk *disk, struct random random)
{
	static const char digits[] = "0123456789abcdef";
	struct machine *computer = must_allocate(sizeof(*computer));

	computer->disk = disk;
	computer->random = random;
	computer->monotonic_ns = random_between(&computer->random, 1, 100) * QD_NS_PER_SECOND;
	computer->wall_offset_ns = FIRST_WALL_NS;
	for (size_t i = 0; i < sizeof(computer->boot_id); i++)
		computer->boot_id[i] = digits[random_below(&computer->random, strlen(digits))];
	return computer;
}

void machine_free(struct machine *computer)
{
	for (size_t i = 0; i < PROCESS_MAX; i++)
		if (computer->processes[i].stack)
			bury(computer, &computer->processes[i]);
	disk_free(computer->disk);
	free(computer);
}

struct machine *machine_after_power_cut(struct machine *computer, struct random *random)
{
	struct disk *disk = disk_after_power_cut(computer->disk, random);
	struct machine *after = machine_new(disk, random_fork(random));

	after->wall_offset_ns =
		computer->wall_offset_ns + computer->monotonic_ns - after->monotonic_ns;
	return after;
}

/* Any process that is awake; if none is, time moves on to when one will be. */
static struct process *choose_process(struct machine *computer)
{
	struct process *awake[PROCESS_MAX];
	struct process *earliest = NULL;
	size_t count = 0;

	for (size_t i = 0; i < PROCESS_MAX; i++) {
		struct process *process = &computer->processes[i];

		if (!process->alive)
			continue;
		if (process->wakes_ns <= computer->monotonic_ns)
			awake[count++] = process;
		if (!earliest || process->wakes_ns < earliest->wakes_ns)
			earliest = process;
	}
	if (count > 0)
		return awake[random_below(&computer->random, count)];
	if (earliest)
		computer->monotonic_ns = earliest->wakes_ns;
	return earliest;
}

void machine_run(struct machine *computer)
{
	struct machine *outer = machine;

	machine = computer;
	computer->is_nested = outer != NULL;
	computer->blocks_until_preemption = computer->odds.of_preemption;
	while (!computer->halted && (computer->running = choose_process(computer))) {
		struct process *process = computer->running;

		jump(&computer->scheduler, &process->registers, process->stack, STACK_BYTES);
		if (process->alive)
			continue;
		bury(computer, process);
		if (process->mourn)
			process->mourn(process->context);
	}
	machine = outer;
}

/* ---- The running process ---- */

void machine_halt(void)
{
	machine->halted = true;
	leave();
}

int process_number(void)
{
	return (int)(machine->running - machine->processes);
}

void process_die(void)
{
	TRACE("p%d is killed", process_number());
	machine->kills++;
	machine->running->alive = false;
	leave();
}

void process_sleep(int64_t duration_ns)
{
	struct process *process = machine->running;

	process->wakes_ns = machine->monotonic_ns + QD_MAX(duration_ns, 0);
	jump_to_scheduler(&process->registers);
}

static void stall(void)
{
	unsigned longest_us = machine->stops ? STOP_MAX_US : STALL_MAX_US;

	machine->stalls++;
	process_sleep(random_below(&machine->random, longest_us) * QD_NS_PER_US);
}

void process_tempt_fate(void)
{
	struct random *random = &machine->random;

	if (machine->running->mourn && one_in(random, machine->odds.of_kill))
		process_die();
	if (one_in(random, machine->odds.of_stall))
		stall();
	else if (one_in(random, machine->odds.of_switch))
		process_sleep(0);
}

static void preempt(void)
{
	struct random *random = &machine->random;
	unsigned odds = machine->odds.of_preemption;

	machine->blocks_until_preemption = odds ? random_below(random, 2 * odds) : UINT_MAX;
	if (odds == 0)
		return;
	TRACE("p%d   is preempted", process_number());
	if (machine->odds.of_kill && one_in(random, ODDS_OF_FATAL_PREEMPTION))
		process_die();
	process_sleep(random_below(random, PREEMPTION_MAX_US) * QD_NS_PER_US);
}

void __sanitizer_cov_trace_pc(void)
{
	/* A sanitizer's constructors come here before there is a machine. */
	if (machine && machine->blocks_until_preemption-- == 0)
		preempt();
}

static bool fault_strikes(struct fault *fault, unsigned traits)
{
	if (!(fault->traits & traits) || fault->countdown == 0 || --fault->countdown > 0)
		return false;
	if (fault->lasts)
		fault->countdown = 1;
	else if (fault->period > 0)
		fault->countdown = random_between(&machine->random, 1, fault->period);
	return true;
}

bool call_begin(unsigned traits)
{
	REQUIRE(++machine->calls < CALLS_MAX, "promise 6: the processes make no progress");
	machine->running->usage.calls++;
	machine->monotonic_ns += CALL_NS;
	process_tempt_fate();
	if ((traits & CALL_WRITES) && machine->at_risk)
		machine->at_risk(machine->context);
	if (!fault_strikes(&machine->fault, traits))
		return true;
	TRACE("p%d   FAULT: %s", process_number(), strerror(machine->fault.cause));
	machine->faults++;
	errno = machine->fault.cause;
	return false;
}

int call_end(int result)
{
	process_tempt_fate();
	return result;
}
