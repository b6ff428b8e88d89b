/* progress.c - the line on a terminal that shows that long work goes on. */
#include "cli/cli.h"

#include "base/clock.h"
#include "base/thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define PROGRESS_DELAY_MS 1000
#define PROGRESS_INTERVAL_MS 200
#define ERASE_LINE "\r\033[K"

static struct {
	int64_t due;       /* 0 before the first call */
	atomic_bool shown; /* any thread may write a note, which clears it */
} progress;

static const char *busy_with; /* guarded by the lock of stderr */

void qd_cli_progress(uint64_t count, uint64_t total, const char *done)
{
	char of_total[32] = "";

	if (progress.due == 0)
		progress.due = qd_deadline_after(PROGRESS_DELAY_MS);
	if (qd_deadline_left_ms(progress.due) > 0)
		return;
	progress.due = qd_deadline_after(PROGRESS_INTERVAL_MS);
	if (!isatty(STDERR_FILENO))
		return;
	if (total > 0)
		(void)snprintf(of_total, sizeof(of_total), " of %" PRIu64, total);
	(void)fprintf(stderr, ERASE_LINE "%s: %" PRIu64 "%s message%s %s", qd_cli_tool_name(),
	              count, of_total, qd_plural(total > 0 ? total : count), done);
	progress.shown = true;
}

void qd_cli_progress_clear(void)
{
	if (progress.shown)
		(void)fputs(ERASE_LINE, stderr);
	progress.shown = false;
}

static void *show_busy(void *unused)
{
	(void)unused;
	for (unsigned seconds = 1; sleep(1) == 0; seconds++) {
		flockfile(stderr);
		if (busy_with) {
			(void)fprintf(stderr, ERASE_LINE "%s: %s, %us so far", qd_cli_tool_name(),
			              busy_with, seconds);
			progress.shown = true;
		}
		funlockfile(stderr);
	}
	return NULL;
}

void qd_cli_busy(const char *doing)
{
	static bool has_started;
	struct qd_error ignored;
	pthread_t thread;

	flockfile(stderr);
	busy_with = doing;
	qd_cli_progress_clear();
	funlockfile(stderr);
	if (!doing || has_started || !isatty(STDERR_FILENO))
		return;
	has_started = qd_thread_start(&thread, show_busy, NULL, &ignored) == 0;
	if (has_started)
		(void)pthread_detach(thread);
}
