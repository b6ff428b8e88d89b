/*
 * check.h - the harness for C tests.  It supplies main; a file only defines tests:
 *
 *	TEST(a_new_buffer_is_empty)
 *	{
 *		CHECK_INT(buffer.length, 0);
 *	}
 *
 * Each test runs in a process of its own, in an empty scratch directory that is also QDECK_HOME.
 * The first check to fail ends it.  The output is TAP.  An argument runs only the tests whose
 * names contain it.
 */
#ifndef QD_TEST_CHECK_H
#define QD_TEST_CHECK_H

#include "base/bytes.h"
#include "base/error.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK_LIMIT_SECONDS 120
#define CHECK_SKIPPED 77 /* the exit status of a test that was skipped */

#define TEST(name)                                                                                 \
	static void test_##name(void);                                                             \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		static struct check_test test = { #name, test_##name, NULL };                      \
		*check_last = &test;                                                               \
		check_last = &test.next;                                                           \
	}                                                                                          \
	static void test_##name(void)

#define CHECK_HERE(expression) ((struct check_place){ __FILE__, __LINE__, #expression })

#define FAIL(...) check_fail(CHECK_HERE(FAIL), __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : check_fail(CHECK_HERE(condition), "is false"))
#define CHECK_INT(actual, expected)                                                                \
	check_int(CHECK_HERE(actual), (intmax_t)(actual), (intmax_t)(expected))
#define CHECK_TEXT(actual, expected) check_text(CHECK_HERE(actual), actual, expected)
#define CHECK_CONTAINS(text, part) check_contains(CHECK_HERE(text), text, part)

/* A struct qd_bytes against a string. */
#define CHECK_BYTES(actual, expected) check_bytes(CHECK_HERE(actual), actual, expected)

/* For a call that returns a reason code and was given &error, the variable below. */
#define CHECK_OK(call) check_reason(CHECK_HERE(call), call, 0, &error)
#define CHECK_REASON(call, reason) check_reason(CHECK_HERE(call), call, reason, &error)

struct check_test {
	const char *name;
	void (*run)(void);
	struct check_test *next;
};

struct check_place {
	const char *file;
	int line;
	const char *expression;
};

static _Thread_local struct qd_error error __attribute__((unused));

static struct check_test *check_first;
static struct check_test **check_last = &check_first;

/* It leaves by _exit so that what a failed test still holds is not also reported as a leak. */
QD_PRINTF(2, 3)
static inline _Noreturn void check_fail(struct check_place place, const char *format, ...)
{
	va_list arguments;

	printf("# %s:%d: %s ", place.file, place.line, place.expression);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
	_exit(EXIT_FAILURE);
}

static inline _Noreturn void check_skip(const char *why)
{
	printf("# %s\n", why);
	_exit(CHECK_SKIPPED);
}

static inline void check_int(struct check_place place, intmax_t actual, intmax_t expected)
{
	if (actual != expected)
		check_fail(place, "is %jd, not %jd", actual, expected);
}

static inline void check_text(struct check_place place, const char *actual, const char *expected)
{
	if (!actual || strcmp(actual, expected) != 0)
		check_fail(place, "is \"%s\", not \"%s\"", actual ? actual : "(null)", expected);
}

static inline void check_contains(struct check_place place, const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		check_fail(place, "is \"%s\", which lacks \"%s\"", text ? text : "(null)", part);
}

static inline void check_bytes(struct check_place place, struct qd_bytes actual,
                               const char *expected)
{
	if (!qd_bytes_equal(actual, qd_bytes_of(expected)))
		check_fail(place, "is \"%.*s\" (%zu bytes), not \"%s\"",
		           (int)QD_MIN(actual.length, QD_KIB),
		           actual.data ? (const char *)actual.data : "", actual.length, expected);
}

static inline void check_reason(struct check_place place, int actual, int expected,
                                const struct qd_error *detail)
{
	if (actual != expected)
		check_fail(place, "gave %d (%s), not %d", actual, actual ? detail->text : "success",
		           expected);
}

static int check_remove(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

/* Returns the test's wait status. */
static int check_run(const struct check_test *test)
{
	const char *temporary = getenv("TMPDIR");
	char scratch[PATH_MAX];
	int status;
	pid_t child;

	snprintf(scratch, sizeof(scratch), "%s/qdeck-test-XXXXXX", temporary ? temporary : "/tmp");
	CHECK(mkdtemp(scratch));
	child = fork();
	CHECK(child >= 0);
	if (child == 0) {
		CHECK(chdir(scratch) == 0 && setenv("QDECK_HOME", scratch, 1) == 0);
		unsetenv("QDECK_QMGR");
		alarm(CHECK_LIMIT_SECONDS);
		test->run();
		exit(EXIT_SUCCESS);
	}
	CHECK(waitpid(child, &status, 0) == child);
	nftw(scratch, check_remove, FOPEN_MAX, FTW_DEPTH | FTW_PHYS);
	return status;
}

int main(int argc, char *argv[])
{
	int count = 0;
	int failures = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (const struct check_test *test = check_first; test; test = test->next) {
		if (argc > 1 && !strstr(test->name, argv[1]))
			continue;

		int status = check_run(test);
		bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == CHECK_SKIPPED;
		bool failed = status != 0 && !skipped;

		if (WIFSIGNALED(status))
			printf("# ended by a signal: %s\n", strsignal(WTERMSIG(status)));
		printf("%s %d %s%s\n", failed ? "not ok" : "ok", ++count, test->name,
		       skipped ? " # SKIP" : "");
		failures += failed;
	}
	printf("1..%d\n", count);
	return failures > 0 || count == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

#endif
