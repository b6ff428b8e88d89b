/* loops.c - the same work for every system, from processes that stay connected. */
#include "timer.h"

#include <sys/mman.h>
#include <unistd.h>

#define PROCESSES_MAX 64

/* Time for every process to connect before any starts. */
#define START_DELAY_SECONDS 0.2

static const struct system *system_named(const char *name)
{
	static const struct system *const systems[] = { &qdeck_system, &topic_system,
		                                        &floor_system, &sqlite_system,
		                                        &redis_system, &beanstalkd_system };

	for (size_t i = 0; i < QD_COUNT_OF(systems); i++)
		if (strcmp(systems[i]->name, name) == 0)
			return systems[i];
	errx(EXIT_FAILURE, "there is no system %s", name);
}

static size_t commit_between(const struct system *system, double start, double end)
{
	char body[MESSAGE_BYTES];
	size_t count = 0;

	memset(body, 'x', sizeof(body));
	while (now_seconds() < start)
		qd_os_sleep(QD_NS_PER_MS);
	for (;; count++) {
		system->put(body, 1);
		if (now_seconds() > end)
			return count;
	}
}

void time_commits(char **arguments)
{
	const struct system *system = system_named(arguments[0]);
	size_t processes = QD_MIN(number_in(arguments[2]), PROCESSES_MAX);
	double seconds = (double)number_in(arguments[3]);
	double start = now_seconds() + START_DELAY_SECONDS;
	_Atomic size_t *total = mmap(NULL, sizeof(*total), PROT_READ | PROT_WRITE,
	                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t children[PROCESSES_MAX];

	if (total == MAP_FAILED)
		err(EXIT_FAILURE, "cannot share a counter");
	for (size_t i = 0; i < processes; i++) {
		children[i] = fork();
		if (children[i] == 0) {
			system->open(arguments[1]);
			*total += commit_between(system, start, start + seconds);
			_exit(EXIT_SUCCESS);
		}
	}
	for (size_t i = 0; i < processes; i++)
		reap(children[i], system->name, NULL);
	printf("%.0f\n", (double)*total / seconds);
}

/* The file's lines must be MESSAGE_BYTES long. */
void time_load(char **arguments)
{
	const struct system *system = system_named(arguments[0]);
	char *bodies = malloc(system->load_batch * MESSAGE_BYTES);
	double start = now_seconds();
	FILE *in = fopen(arguments[2], "r");
	size_t total = 0;
	size_t count = 1;

	if (!in || !bodies)
		err(EXIT_FAILURE, "%s", arguments[2]);
	system->open(arguments[1]);
	for (; count > 0; total += count) {
		count = 0;
		while (count < system->load_batch &&
		       fread(bodies + count * MESSAGE_BYTES, MESSAGE_BYTES, 1, in) == 1 &&
		       getc(in) == '\n')
			count++;
		if (count > 0)
			system->put(bodies, count);
	}
	printf("%.0f\n", (double)total / (now_seconds() - start));
	fclose(in);
	free(bodies);
}

void time_drain(char **arguments)
{
	const struct system *system = system_named(arguments[0]);
	FILE *out = fopen("/dev/null", "w");
	double start = now_seconds();
	size_t total = 0;

	if (!out || !system->take)
		errx(EXIT_FAILURE, "cannot drain %s", system->name);
	system->open(arguments[1]);
	for (size_t count = 1; count > 0; total += count)
		count = system->take(out);
	printf("%.0f\n", (double)total / (now_seconds() - start));
	fclose(out);
}
