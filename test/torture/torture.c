/* torture.c - the command that runs many seeds, or replays one. */
#include "campaign.h"
#include "trace.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_CRASH_STATES 1000000
#define EXIT_USAGE 64

static _Noreturn void usage(void)
{
	fputs("usage: torture [-n CRASH_STATES] [-f FIRST_SEED] [-j WORKERS] [-k FAILURES]\n"
	      "       torture [-t] -s SEED\n",
	      stderr);
	exit(EXIT_USAGE);
}

static uint64_t number(const char *text, uint64_t least, uint64_t most)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	if (text[0] < '0' || text[0] > '9' || *end != '\0' || value < least || value > most)
		usage();
	return value;
}

/* Printing is not safe in a handler, but the process is lost anyway. */
static void print_trace_and_die(int signal_number)
{
	trace_print();
	raise(signal_number);
}

static int replay(uint64_t seed)
{
	static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGABRT, SIGINT };
	struct sigaction action = { .sa_handler = print_trace_and_die,
		                    .sa_flags = (int)SA_RESETHAND };
	struct campaign_result result = { .seeds = 1 };

	for (size_t i = 0; tracing && i < QD_COUNT_OF(fatal_signals); i++)
		sigaction(fatal_signals[i], &action, NULL);
	run_seed(seed, &result.totals);
	trace_print();
	campaign_print(&result);
	return EXIT_SUCCESS;
}

int main(int argc, char *argv[])
{
	struct campaign campaign = { .first_seed = 1,
		                     .crash_states = DEFAULT_CRASH_STATES,
		                     .workers = 1 };
	struct campaign_result result;
	uint64_t seed = 0;

	for (int option; (option = getopt(argc, argv, "f:j:k:n:s:t")) != -1;) {
		if (option == 'f')
			campaign.first_seed = number(optarg, 1, INT64_MAX);
		else if (option == 'j')
			campaign.workers = (unsigned)number(optarg, 1, WORKER_MAX);
		else if (option == 'k')
			campaign.failures_allowed = (unsigned)number(optarg, 0, INT32_MAX);
		else if (option == 'n')
			campaign.crash_states = number(optarg, 1, INT64_MAX);
		else if (option == 's')
			seed = number(optarg, 1, INT64_MAX);
		else if (option == 't')
			tracing = true;
		else
			usage();
	}
	if (optind < argc || (tracing && seed == 0))
		usage();
	if (seed != 0)
		return replay(seed);
	result = campaign_run(&campaign);
	campaign_print(&result);
	return result.violations + result.crashes > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
