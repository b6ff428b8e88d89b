/* campaign.h - run seeds, one after another, in worker processes. */
#ifndef QD_TORTURE_CAMPAIGN_H
#define QD_TORTURE_CAMPAIGN_H

#include "world.h"

#define WORKER_MAX 256

struct campaign {
	uint64_t first_seed;
	uint64_t crash_states; /* it ends with the seed that takes it past this many */
	unsigned workers;
	unsigned failures_allowed; /* before it gives up */
	bool is_quiet;
};

struct campaign_result {
	struct totals totals;
	uint64_t seeds;
	uint64_t failed_seed; /* the last */
	unsigned violations;
	unsigned crashes; /* and hangs */
};

struct campaign_result campaign_run(const struct campaign *campaign);
void campaign_print(const struct campaign_result *result);

#endif
