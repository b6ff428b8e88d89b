/* dispatch.c - the throttle, the measure of memory, and making sure of a dispatch queue. */
#include "check.h"

#include "dispatch/dispatch.h"
#include "dispatch/throttle.h"

#include <sys/stat.h>

static const struct qd_work_options delays = { .retry_delay_ms = 100, .max_retry_delay_ms = 300 };

TEST(attempts_that_fail_together_double_the_delay_once)
{
	struct qd_throttle throttle = { 0 };

	for (int64_t worker = 0; worker < 8; worker++)
		qd_throttle_fail(&throttle, 0, 0, 1000 + worker);
	CHECK(throttle.workers == 2 && qd_throttle_due_ms(&throttle, &delays) == 1100);
	qd_throttle_fail(&throttle, throttle.round, 0, 2000);
	CHECK(qd_throttle_due_ms(&throttle, &delays) == 2200);
	qd_throttle_fail(&throttle, throttle.round, 0, 3000);
	CHECK(qd_throttle_due_ms(&throttle, &delays) == 3300 && throttle.outage_ms == 1000);
}

TEST(only_a_success_that_began_after_the_failure_lets_the_workers_grow)
{
	struct qd_throttle throttle = { 0 };

	qd_throttle_fail(&throttle, 0, 0, 1000);
	qd_throttle_fail(&throttle, 1, 0, 2000);
	qd_throttle_succeed(&throttle, 1);
	CHECK(throttle.workers == 2 && qd_throttle_due_ms(&throttle, &delays) == 2100);
	for (size_t workers = 4; workers < QD_WORKERS_MAX; workers *= 2) {
		qd_throttle_succeed(&throttle, 2);
		CHECK(throttle.workers == workers && qd_throttle_due_ms(&throttle, &delays) == 0);
	}
	qd_throttle_succeed(&throttle, 2);
	CHECK(throttle.workers == 0);
}

TEST(the_longest_retry_after_holds_until_a_pardon)
{
	struct qd_throttle throttle = { 0 };

	qd_throttle_fail(&throttle, 0, 0, 1000);
	qd_throttle_fail(&throttle, 0, 9000, 1000);
	qd_throttle_fail(&throttle, 0, 2000, 1000);
	qd_throttle_succeed(&throttle, throttle.round);
	CHECK(qd_throttle_due_ms(&throttle, &delays) == 10000);
	qd_throttle_fail(&throttle, throttle.round, 0, 1000);
	qd_throttle_pardon(&throttle);
	CHECK(throttle.workers == 2 && qd_throttle_due_ms(&throttle, &delays) == 0);
}

/* Makes the directories on the way. */
static void write_text(const char *path, const char *text)
{
	char directory[128];
	FILE *file;

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(directory, sizeof(directory), "%.*s", (int)(slash - path), path);
		(void)mkdir(directory, 0700);
	}
	file = fopen(path, "w");
	CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(spare_memory_is_the_least_that_the_machine_and_any_control_group_have)
{
	CHECK(qd_spare_memory_bytes(".") == UINT64_MAX);
	write_text("proc/meminfo", "MemFree: 1 kB\nMemAvailable:     8 kB\n");
	CHECK(qd_spare_memory_bytes(".") == 8192);

	write_text("proc/self/cgroup", "4:memory:/old\n0::/slice/unit\n");
	write_text("sys/fs/cgroup/slice/unit/memory.max", "max\n");
	write_text("sys/fs/cgroup/slice/unit/memory.current", "100\n");
	CHECK(qd_spare_memory_bytes(".") == 8192);
	write_text("sys/fs/cgroup/slice/memory.max", "5000\n");
	write_text("sys/fs/cgroup/slice/memory.current", "4900\n");
	write_text("sys/fs/cgroup/slice/memory.stat", "active_file 7\ninactive_file 900\n");
	CHECK(qd_spare_memory_bytes(".") == 1000);

	write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "600\n");
	write_text("sys/fs/cgroup/memory/memory.usage_in_bytes", "700\n");
	CHECK(qd_spare_memory_bytes(".") == 0);
}

TEST(ensuring_a_queue_keeps_its_destination_and_leaves_the_unit_of_work_alone)
{
	const struct qd_destination change = { .kind = QD_DESTINATION_COMMAND,
		                               .texts[QD_DESTINATION_TARGET] = "true" };
	struct qd_message message = { .body = qd_bytes_of("event") };
	struct qd_destination destination = { 0 };
	struct qd_connection *connection;
	struct qd_queue_status status;
	struct qd_queue *queue;

	CHECK_OK(qd_connect("BANK", QD_CONNECT_CREATE, &connection, &error));
	CHECK_OK(qd_dispatch_ensure(connection, QD_DISPATCH_DEFAULT_QUEUE, &error));
	CHECK_OK(qd_open(connection, QD_DISPATCH_DEFAULT_QUEUE, QD_OPEN_OUTPUT, &queue, &error));
	CHECK_OK(qd_put(queue, &message, NULL, &error));
	CHECK_OK(qd_dispatch_ensure(connection, "LEDGER", &error));
	CHECK_OK(qd_inquire(queue, &status, &error));
	CHECK(status.depth == 0 && status.uncommitted_puts == 1);
	CHECK_OK(qd_back_out(connection, 0, &error));
	CHECK_OK(qd_destination_read(connection, "LEDGER", &destination, &error));
	CHECK(destination.version != 0 && destination.kind == QD_DESTINATION_NONE);

	CHECK_OK(qd_dispatch_set(connection, "LEDGER", false, &change, &error));
	CHECK_OK(qd_dispatch_ensure(connection, "LEDGER", &error));
	CHECK_OK(qd_destination_read(connection, "LEDGER", &destination, &error));
	CHECK(strcmp(destination.texts[QD_DESTINATION_TARGET], "true") == 0);
	CHECK_REASON(qd_dispatch_ensure(connection, "two words", &error), QD_RC_OBJECT_NAME_ERROR);
	qd_destination_free(&destination);
	qd_disconnect(connection);
}
