/* campaign.c - share seeds among workers, and name the seed of any that does not come back. */
#include "campaign.h"

#include "trace.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEED_LIMIT_SECONDS 300 /* for a loop that makes no call, which the machine cannot see */

struct board {
	struct totals totals;
	_Atomic uint64_t seeds_taken;
	_Atomic bool stop;
	struct {
		pid_t id;
		uint64_t seed;
	} workers[WORKER_MAX];
};

static _Noreturn void work(const struct campaign *campaign, struct board *board, uint64_t *seed)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (campaign->is_quiet && !freopen("/dev/null", "w", stdout))
		abort();
	while (!board->stop && board->totals.crash_states < campaign->crash_states) {
		*seed = campaign->first_seed + board->seeds_taken++;
		alarm(SEED_LIMIT_SECONDS);
		run_seed(*seed, &board->totals);
	}
	exit(EXIT_SUCCESS);
}

static void start_worker(const struct campaign *campaign, struct board *board, unsigned slot)
{
	pid_t id;

	fflush(stdout);
	id = fork();
	if (id < 0)
		abort();
	if (id == 0)
		work(campaign, board, &board->workers[slot].seed);
	board->workers[slot].id = id;
}

static void report_failure(uint64_t seed, int status)
{
	if (WIFSIGNALED(status))
		printf("# ended by a signal: %s\n", strsignal(WTERMSIG(status)));
	printf("# seed %" PRIu64 " failed; to see why: build/test/torture/torture -t -s %" PRIu64
	       "\n",
	       seed, seed);
}

struct campaign_result campaign_run(const struct campaign *campaign)
{
	struct board *board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE,
	                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct campaign_result result = { 0 };
	int status;

	if (board == MAP_FAILED)
		abort();
	for (unsigned slot = 0; slot < campaign->workers; slot++)
		start_worker(campaign, board, slot);
	for (pid_t id; (id = wait(&status)) > 0;) {
		unsigned slot = 0;

		while (board->workers[slot].id != id)
			slot++;
		if (status == 0)
			continue;
		if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_VIOLATION)
			result.violations++;
		else
			result.crashes++;
		result.failed_seed = board->workers[slot].seed;
		if (!campaign->is_quiet)
			report_failure(result.failed_seed, status);
		if (result.violations + result.crashes > campaign->failures_allowed)
			board->stop = true;
		else
			start_worker(campaign, board, slot);
	}
	result.totals = board->totals;
	result.seeds = board->seeds_taken;
	munmap(board, sizeof(*board));
	return result;
}

void campaign_print(const struct campaign_result *result)
{
	const struct totals *totals = &result->totals;

	printf("# %" PRIu64 " seeds, %" PRIu64 " crash states (%" PRIu64
	       " on the heels of another), %" PRIu64 " commits, %" PRIu64 " kills, %" PRIu64
	       " failed calls, %" PRIu64 " damaged files; %u failures\n",
	       result->seeds, totals->crash_states, totals->repeated_cuts, totals->commits,
	       totals->kills, totals->failed_calls, totals->damaged_files,
	       result->violations + result->crashes);
}
