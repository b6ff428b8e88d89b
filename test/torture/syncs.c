/*
 * syncs.c - show that the harness can fail: turn each of the store's syncs into a lie, in turn.
 *
 * The sites are read from the store's source, so one that no workload reaches fails too.  A sync
 * is matched to its site by its return addresses, which addr2line turns into lines.
 */
/* passes: plain */
#include "../unit/check.h"
#include "campaign.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <glob.h>
#include <sys/mman.h>

#define UNTRIED_SOURCE "lib/store/restore.c" /* no workload restores a backup */
#define FRAME_COUNT 6
#define CALLER_MAX 512
#define SITE_MAX 64
#define TEXT_BYTES 512
#define CRASH_STATES_TO_CATCH 8000
#define RISKS_TO_WATCH 8

/* The seam's three, and helpers whose every caller counts.  The repair's helper counts only once.
 */
static const char *const syncing_calls[] = { "qd_os_sync(",      "sync_directory(",
	                                     " sync_names(",     "qd_os_sync_together(",
	                                     " sync_log(",       "write_durably(",
	                                     "qd_log_complete(", "sync_once(" };

/* Shared with the workers, so that each address is looked up once. */
static struct {
	size_t count;
	struct {
		const void *address;
		uint64_t sites; /* a bit for each; inlining may give it several */
	} callers[CALLER_MAX];
} * known;

static char sites[SITE_MAX][TEXT_BYTES]; /* as "lib/store/log.c:17" */
static size_t site_count;
static size_t chosen_site;
static bool is_lying;
static unsigned risks_to_watch;

static char source_root[PATH_MAX];

/* Tests are started at the top of the tree, but each then runs in a scratch directory. */
__attribute__((constructor)) static void note_source_root(void)
{
	CHECK(getcwd(source_root, sizeof(source_root)));
}

static void find_sites_in(const char *path)
{
	FILE *source = fopen(path, "re");
	char line[TEXT_BYTES];

	CHECK(source);
	for (int number = 1; fgets(line, sizeof(line), source); number++) {
		for (size_t i = 0; line[0] == '\t' && i < QD_COUNT_OF(syncing_calls); i++) {
			if (strstr(line, syncing_calls[i])) {
				CHECK(site_count < SITE_MAX);
				snprintf(sites[site_count++], TEXT_BYTES, "%s:%d", path, number);
				break;
			}
		}
	}
	fclose(source);
}

static uint64_t sites_at(const void *return_address)
{
	char text[TEXT_BYTES];
	uint64_t found = 0;
	Dl_info program;
	FILE *lines;

	CHECK(dladdr(return_address, &program));
	snprintf(text, sizeof(text), "addr2line --inlines --exe=/proc/%d/exe %#tx", (int)getpid(),
	         (const char *)return_address - (const char *)program.dli_fbase - 1);
	lines = popen(text, "re"); /* NOLINT(cert-env33-c): the command holds only numbers */
	CHECK(lines);
	while (fgets(text, sizeof(text), lines)) {
		for (size_t site = 0; site < site_count; site++) {
			const char *match = strstr(text, sites[site]);

			if (match && strchr(" \n", match[strlen(sites[site])]))
				found |= (uint64_t)1 << site;
		}
	}
	CHECK_INT(pclose(lines), 0);
	return found;
}

static bool is_honest(void)
{
	void *frames[FRAME_COUNT];
	int count = backtrace(frames, FRAME_COUNT);
	uint64_t found = 0;

	for (int frame = 0; frame < count; frame++) {
		size_t i = 0;

		while (i < known->count && known->callers[i].address != frames[frame])
			i++;
		if (i == known->count) {
			CHECK(i < CALLER_MAX);
			known->callers[i].address = frames[frame];
			known->callers[i].sites = sites_at(frames[frame]);
			known->count++;
		}
		found |= known->callers[i].sites;
	}
	if (!(found >> chosen_site & 1))
		return true;
	if (!machine->is_nested)
		risks_to_watch = RISKS_TO_WATCH;
	return !is_lying;
}

/* To save time, the power is cut only just after the chosen sync. */
static bool is_watching(void)
{
	if (risks_to_watch == 0)
		return false;
	risks_to_watch--;
	return true;
}

/* The seed that fails must pass when the same sync is honest. */
static bool is_caught(void)
{
	struct campaign campaign = { 1, CRASH_STATES_TO_CATCH, .workers = 1, .is_quiet = true };
	struct campaign_result result;

	alarm(CHECK_LIMIT_SECONDS);
	is_lying = true;
	result = campaign_run(&campaign);
	printf("# %s: %s after %" PRIu64 " seeds\n", sites[chosen_site],
	       result.violations > 0 ? "caught" : "MISSED", result.seeds);
	if (result.crashes > 0)
		printf("# seed %" PRIu64 " crashed\n", result.failed_seed);
	if (result.violations == 0)
		return false;
	is_lying = false;
	campaign = (struct campaign){ result.failed_seed, 1, .workers = 1 };
	result = campaign_run(&campaign);
	return result.violations + result.crashes == 0;
}

TEST(the_loss_of_any_one_sync_is_caught)
{
	unsigned missed = 0;
	glob_t sources;

	known = mmap(NULL, sizeof(*known), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
	             0);
	CHECK(known != MAP_FAILED);
	CHECK(chdir(source_root) == 0 && glob("lib/store/*.c", 0, NULL, &sources) == 0);
	for (size_t i = 0; i < sources.gl_pathc; i++)
		if (strcmp(sources.gl_pathv[i], UNTRIED_SOURCE) != 0)
			find_sites_in(sources.gl_pathv[i]);
	globfree(&sources);
	CHECK(site_count > 0);
	sync_is_honest = is_honest;
	branch_is_wanted = is_watching;
	for (chosen_site = 0; chosen_site < site_count; chosen_site++)
		missed += !is_caught();
	CHECK_INT(missed, 0);
}
