/* process.c - child processes, and libraries that are loaded on first use. */
#include "check.h"

#include "base/library.h"
#include "base/process.h"

#include <signal.h>
#include <zlib.h>

#define SHELL(script) ((char *const[]){ "sh", "-c", script, NULL })

static void check_output(const struct qd_process *process, const char *expected)
{
	char text[64] = "";

	CHECK(read(process->output, text, sizeof(text) - 1) >= 0);
	CHECK_TEXT(text, expected);
}

static void check_end(struct qd_process *process, const char *expected)
{
	char text[QD_PROCESS_STATUS_TEXT_BYTES];
	int status;

	CHECK_OK(qd_process_wait(process, &status, &error));
	CHECK_CONTAINS(qd_process_describe(status, text), expected);
}

TEST(a_command_gets_its_input_and_its_changed_environment)
{
	char *const environment[] = { "CHANGED=new", "REMOVED", NULL };
	struct qd_process process;

	CHECK(setenv("CHANGED", "old", 1) == 0 && setenv("REMOVED", "old", 1) == 0);
	CHECK_OK(qd_process_start(&process, SHELL("echo $(cat) $CHANGED ${REMOVED-gone}; exit 3"),
	                          environment, QD_PROCESS_PIPE_INPUT | QD_PROCESS_PIPE_OUTPUT,
	                          &error));
	CHECK_INT(write(process.input, "fed", 3), 3);
	qd_process_close(&process.input);
	check_output(&process, "fed new gone\n");
	check_end(&process, "exited with status 3");
}

TEST(a_command_that_cannot_start_is_told_from_one_that_fails)
{
	struct qd_process process;

	CHECK_REASON(qd_process_start(&process, (char *const[]){ "./absent", NULL }, NULL,
	                              QD_PROCESS_PIPE_OUTPUT, &error),
	             QD_RC_UNAVAILABLE);
	CHECK_TEXT(error.text, "cannot run ./absent: No such file or directory");
	CHECK(process.id == 0 && process.output == -1);
}

TEST(signals_that_we_ignore_neither_reach_the_command_nor_hide_its_status)
{
	struct qd_process process;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_IGN);
	CHECK_OK(qd_process_start(&process, SHELL("kill -PIPE $$"), NULL, 0, &error));
	check_end(&process, "was killed by signal 13");
}

TEST(stopping_a_command_with_its_own_group_stops_its_children)
{
	struct qd_process process;
	int output;

	CHECK_OK(qd_process_start(&process, SHELL("(echo ready; exec sleep 600) & wait"), NULL,
	                          QD_PROCESS_PIPE_OUTPUT | QD_PROCESS_OWN_GROUP, &error));
	check_output(&process, "ready\n");
	output = dup(process.output);
	qd_process_stop(&process);
	process.output = output;
	check_output(&process, "");
}

#define ZLIB_FUNCTIONS(X) X(adler32) X(crc32)
static struct {
	ZLIB_FUNCTIONS(QD_LIBRARY_POINTER)
} zlib;

TEST(a_library_fills_its_table_in_order)
{
	struct qd_library library = QD_LIBRARY("libz.so.1", ZLIB_FUNCTIONS, &zlib);

	CHECK_OK(qd_library_load(&library, "a test", &error));
	CHECK_INT(zlib.crc32(0, (const Bytef *)"123456789", 9), 0xcbf43926);
}

TEST(a_library_that_is_missing_or_lacks_a_function_is_named)
{
	struct qd_library absent = QD_LIBRARY("libabsent.so.1", ZLIB_FUNCTIONS, &zlib);
	struct qd_library wrong = QD_LIBRARY("libm.so.6", ZLIB_FUNCTIONS, &zlib);

	CHECK_REASON(qd_library_load(&absent, "a test", &error), QD_RC_UNAVAILABLE);
	CHECK_CONTAINS(error.text, "a test needs libabsent.so.1");
	CHECK_REASON(qd_library_load(&wrong, "a test", &error), QD_RC_UNAVAILABLE);
	CHECK_CONTAINS(error.text, "adler32");
}
