/*
 * timer - the benchmark's stopwatch.
 *
 *	timer commands ROUNDS COMMAND... [+ COMMAND...]...   median seconds and peak KiB of each
 *	timer commits SYSTEM PLACE PROCESSES SECONDS         commits a second, a message each
 *	timer load SYSTEM PLACE FILE                         messages a second
 *	timer drain SYSTEM PLACE                             messages a second
 *	timer wake QUEUE ROUNDS                              median seconds; idle CPU seconds
 *	timer port                                           a free port on loopback
 */
#include "timer.h"

#include <sys/resource.h>
#include <sys/wait.h>

static int compare(const void *first, const void *second)
{
	double a = *(const double *)first;
	double b = *(const double *)second;

	return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

double now_seconds(void)
{
	return (double)qd_os_monotonic_ns() / (double)QD_NS_PER_SECOND;
}

size_t number_in(const char *text)
{
	size_t number = strtoul(text, NULL, 10);

	if (number == 0)
		errx(EXIT_FAILURE, "%s is not a positive number", text);
	return number;
}

void reap(pid_t child, const char *name, struct rusage *usage)
{
	int status = 0;

	if (child < 0 || wait4(child, &status, 0, usage) < 0 || status != 0)
		errx(EXIT_FAILURE, "%s failed", name);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int least_arguments;
		void (*run)(char **arguments);
	} modes[] = {
		{ "commands", 2, time_commands }, { "commits", 4, time_commits },
		{ "load", 3, time_load },         { "drain", 2, time_drain },
		{ "wake", 2, time_wake },         { "port", 0, print_free_port },
	};

	for (size_t i = 0; i < QD_COUNT_OF(modes); i++) {
		if (argc >= 2 + modes[i].least_arguments && strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run(argv + 2);
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "the head of timer.c says how to call this");
}
