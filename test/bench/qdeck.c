/* qdeck.c - qdeck through its library.  Loads and drains are timed through the tools instead. */
#include "timer.h"

#include <math.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Long enough for the waiter to be asleep again. */
#define WAKE_PAUSE_NS (2 * QD_NS_PER_MS)
#define IDLE_MS 3000

static struct qd_connection *connection;
static struct qd_queue *queue;
static struct qd_error error;

static void check(int reason)
{
	if (reason != 0)
		errx(EXIT_FAILURE, "%s", error.text);
}

static void open_queue(const char *name)
{
	check(qd_connect(NULL, 0, &connection, &error));
	check(qd_open(connection, name, QD_OPEN_OUTPUT | QD_OPEN_INPUT, &queue, &error));
}

static void open_topic(const char *topic)
{
	check(qd_connect(NULL, 0, &connection, &error));
	check(qd_open_topic(connection, NULL, topic, &queue, &error));
}

static void put(const char *bodies, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct qd_message message = { .body = { bodies + i * MESSAGE_BYTES,
			                                MESSAGE_BYTES } };

		check(qd_put(queue, &message, NULL, &error));
	}
	check(qd_commit(connection, &error));
}

const struct system qdeck_system = { "qdeck", open_queue, put, NULL, 1 };
const struct system topic_system = { "topic", open_topic, put, NULL, 1 };

static double cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / (double)QD_NS_PER_SECOND;
}

/* After the rounds it waits for a message that never comes, and notes what that costs. */
static void wait_for_messages(double *arrivals, size_t rounds)
{
	struct qd_get_options options = { .wait_ms = IDLE_MS };
	struct qd_message message;
	double before;

	for (size_t round = 0; round < rounds; round++) {
		check(qd_get(queue, &options, &message, &error));
		arrivals[round] = now_seconds();
		check(qd_commit(connection, &error));
	}
	before = cpu_seconds();
	if (qd_get(queue, &options, &message, &error) != QD_RC_NO_MSG_AVAILABLE)
		errx(EXIT_FAILURE, "the queue should be empty");
	arrivals[rounds] = (cpu_seconds() - before) * QD_MS_PER_SECOND / IDLE_MS;
}

/* Whichever of the two makes the sync returns first and wakes the other; this times the gap. */
void time_wake(char **arguments)
{
	size_t rounds = number_in(arguments[1]);
	double *arrivals = mmap(NULL, (2 * rounds + 1) * sizeof(double), PROT_READ | PROT_WRITE,
	                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	double *commits = arrivals + rounds + 1;
	static const char body[MESSAGE_BYTES];
	pid_t waiter;

	if (arrivals == MAP_FAILED)
		err(EXIT_FAILURE, "cannot share the times");
	waiter = fork();
	open_queue(arguments[0]);
	if (waiter == 0) {
		wait_for_messages(arrivals, rounds);
		_exit(EXIT_SUCCESS);
	}
	for (size_t round = 0; round < rounds; round++) {
		qd_os_sleep(WAKE_PAUSE_NS);
		put(body, 1);
		commits[round] = now_seconds();
	}
	reap(waiter, "the waiter", NULL);
	for (size_t round = 0; round < rounds; round++)
		arrivals[round] = fabs(arrivals[round] - commits[round]);
	printf("%.7f %.7f\n", median(arrivals, rounds), arrivals[rounds]);
	qd_disconnect(connection);
}
