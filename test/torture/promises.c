/* promises.c - a short run of the crash simulation, and tests that its seeds replay. */
#include "../unit/check.h"
#include "campaign.h"

/* Under the sanitizers there is time for a seed or two, which need not meet every mishap. */
#ifdef __SANITIZE_ADDRESS__
#define CRASH_STATES 2000
#define MEETS_EVERY_MISHAP false
#else
#define CRASH_STATES 8000
#define MEETS_EVERY_MISHAP true
#endif

TEST(the_store_keeps_its_promises_through_power_cuts_kills_and_faults)
{
	struct campaign campaign = { .first_seed = 1, .crash_states = CRASH_STATES, .workers = 1 };
	struct campaign_result result = campaign_run(&campaign);

	campaign_print(&result);
	CHECK_INT(result.violations + result.crashes, 0);
	CHECK(result.totals.crash_states >= CRASH_STATES && result.totals.repeated_cuts > 0);
	CHECK(result.totals.commits > 0);
	if (MEETS_EVERY_MISHAP) {
		CHECK(result.totals.kills > 0 && result.totals.failed_calls > 0);
		CHECK(result.totals.damaged_files > 0);
	}
}

/* The sanitizers have just seen this seed. */
#ifndef __SANITIZE_ADDRESS__
TEST(a_seed_does_the_same_whatever_ran_before_it)
{
	struct totals first = { 0 };
	struct totals again = { 0 };

	run_seed(1, &first);
	run_seed(1, &again);
	CHECK(first.crash_states > 0 && first.commits > 0);
	CHECK_INT(again.crash_states, first.crash_states);
	CHECK_INT(again.commits, first.commits);
	CHECK_INT(again.kills, first.kills);
	CHECK_INT(again.failed_calls, first.failed_calls);
}
#endif
