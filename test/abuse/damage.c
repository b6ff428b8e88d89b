/*
 * damage.c - spoil a small store at one byte after another, use it, and repair it.
 *
 * STRIDE=1 visits every byte but those deep in a stretch of zeros, which it samples.  Blocks
 * are wiped at fewer places, since neighbouring ones overlap.
 */
#include "specimen.h"

#include "store/journal.h"

#define STRIDE_DEFAULT 307
#define ZEROS_NEAR_BYTES 64
#define ZEROS_STRIDE 61
#define UNTOUCHED_STRIDE 5
#define WIPE_BYTES 200
#define WIPE_STRIDE 7
#define HANG_SECONDS 30
#define KILLED 42

enum harm {
	FLIP,
	CUT,
	WIPE,
	REMOVE,
	HARM_COUNT
};

static const char *const harm_names[] = { "flipped", "cut", "wiped", "removed" };

struct trial {
	const struct file *file;
	enum harm harm;
	size_t offset;
	bool with_run;
};

struct report {
	size_t lines[QD_REPAIR_LOSS + 1];
	bool names[QUEUE_COUNT]; /* a line of doubt or loss does */
	bool has_lost[QUEUE_COUNT];
	struct qd_buffer text;
};

static struct trial trial;
static struct report report;

#define REQUIRE(condition) ((condition) ? (void)0 : fail_trial(CHECK_HERE(condition)))

/* Nothing here depends on a sync, and there are thousands, so it runs in memory if it can. */
__attribute__((constructor)) static void prefer_memory(void)
{
	if (access("/dev/shm", W_OK) == 0)
		setenv("TMPDIR", "/dev/shm", 1);
}

static _Noreturn void fail_trial(struct check_place place)
{
	printf("%s", qd_buffer_text(&report.text));
	check_fail(place, "is false with %s %s at %zu, %s run/; the last error was: %s",
	           trial.file->path, harm_names[trial.harm], trial.offset,
	           trial.with_run ? "with" : "without", error.text);
}

static void spoil(void)
{
	static const uint8_t zeros[WIPE_BYTES];
	const struct file *file = trial.file;
	uint8_t byte = (uint8_t)(file->bytes.data[trial.offset] ^
	                         1 << (trial.offset + trial.offset / 8) % 8);
	off_t offset = (off_t)trial.offset;
	int descriptor;

	restore_specimen(trial.with_run);
	for (enum queue i = 0; i < QUEUE_COUNT; i++)
		expected[i] &= ~bit_of(MESSAGES_MAX - 1 - i);
	descriptor = open(file->path, O_WRONLY);
	if (trial.harm == FLIP)
		CHECK(pwrite(descriptor, &byte, 1, offset) == 1);
	else if (trial.harm == CUT)
		CHECK(ftruncate(descriptor, offset) == 0);
	else if (trial.harm == WIPE)
		CHECK(pwrite(descriptor, zeros,
		             QD_MIN(sizeof(zeros), file->bytes.length - trial.offset), offset) > 0);
	else
		CHECK(unlink(file->path) == 0);
	close(descriptor);
	qd_buffer_clear(&report.text);
	report = (struct report){ .text = report.text };
	alarm(HANG_SECONDS);
}

/* Adds a bit to *found for each message.  None may be wrong, or come twice. */
static int read_queue(struct qd_store *store, const char *name, uint64_t *found)
{
	struct qd_cursor cursor = { 0 };
	const struct qd_selection all = { QD_FETCH_ALL, MESSAGES_MAX, .cursor = &cursor };
	struct qd_store_queue *queue = NULL;
	struct qd_store_findings findings;
	struct qd_store_batch *batch;
	size_t count = 1;
	int reason;

	CHECK_OK(qd_store_batch_new(&batch, &error));
	reason = qd_store_queue_open(store, name, false, &queue, &error);
	while (reason == 0 && count > 0) {
		const struct qd_stored *messages;

		reason = qd_store_fetch(queue, NULL, &all, batch, &error);
		messages = qd_store_batch_messages(batch, &count);
		for (size_t i = 0; reason == 0 && i < count; i++) {
			unsigned number = *(const uint8_t *)messages[i].body.data % MESSAGES_MAX;

			REQUIRE(qd_bytes_equal(messages[i].body, body_of(number)));
			REQUIRE(!(*found & bit_of(number)));
			*found |= bit_of(number);
		}
	}
	if (reason == 0)
		reason = qd_store_check(queue, &findings, &error);
	qd_store_queue_close(queue);
	qd_store_batch_free(batch);
	return reason;
}

static bool is_of_trial(const char *name)
{
	return strstr(trial.file->path, name) != NULL;
}

static void require_clear_error(int reason, const char *name)
{
	if (trial.harm == REMOVE && reason != QD_RC_OBJECT_DAMAGED) {
		REQUIRE(reason == QD_RC_UNKNOWN_OBJECT_NAME || reason == QD_RC_Q_MGR_NAME_ERROR);
		return;
	}
	REQUIRE(reason == QD_RC_OBJECT_DAMAGED);
	REQUIRE(strstr(error.text, "the index of") || strstr(error.text, "run qctl repair"));
	REQUIRE(is_in_run(trial.file) || trial.harm == REMOVE || strstr(error.text, "at offset"));
	REQUIRE(!is_of_trial(name) || is_in_run(trial.file) || strstr(error.text, name));
}

/* Takes messages as a consumer would, and gives them back. */
static void try_to_get(struct qd_store *store, enum queue which)
{
	const struct qd_selection selection = { .max_count = 2 };
	struct qd_store_queue *queue = NULL;
	struct qd_store_batch *batch;
	struct qd_unit *unit = NULL;
	uint64_t left = expected[which];
	size_t count = 1;

	CHECK_OK(qd_store_batch_new(&batch, &error));
	if (qd_store_queue_open(store, queue_names[which], false, &queue, &error) == 0)
		CHECK_OK(qd_unit_new(store, &unit, &error));
	while (unit && count > 0 && qd_store_fetch(queue, unit, &selection, batch, &error) == 0) {
		const struct qd_stored *messages = qd_store_batch_messages(batch, &count);

		for (size_t i = 0; i < count; i++) {
			unsigned number = *(const uint8_t *)messages[i].body.data % MESSAGES_MAX;

			REQUIRE(qd_bytes_equal(messages[i].body, body_of(number)));
			REQUIRE(left & bit_of(number));
			/* Claims go with a damaged index, and their unit can then only be backed
			 * out. */
			left &= is_in_run(trial.file) ? left : ~bit_of(number);
		}
	}
	qd_unit_free(unit);
	qd_store_queue_close(queue);
	qd_store_batch_free(batch);
}

/* A put that a damaged store accepts must be kept like any other. */
static void try_to_put(struct qd_store *store, enum queue which)
{
	unsigned number = MESSAGES_MAX - 1 - which;
	const struct qd_stored message = { .envelope.persistent = true, .body = body_of(number) };
	struct qd_store_queue *queue = NULL;
	struct qd_unit *unit = NULL;

	CHECK_OK(qd_unit_new(store, &unit, &error));
	if (qd_store_queue_open(store, queue_names[which], false, &queue, &error) == 0 &&
	    qd_unit_reserve(unit, queue, 1, MESSAGES_MAX, &error) == 0 &&
	    qd_unit_put(unit, queue, &message, &error) == 0 && qd_unit_commit(unit, &error) == 0)
		expected[which] |= bit_of(number);
	qd_unit_free(unit);
	qd_store_queue_close(queue);
}

static void use_damaged(void)
{
	struct qd_store *store;
	int reason = qd_store_open(STORE, &store, &error);

	if (reason != 0) {
		REQUIRE(!is_of_trial("queues/"));
		require_clear_error(reason, "the store");
		return;
	}
	for (enum queue i = 0; i < QUEUE_COUNT; i++) {
		uint64_t found = 0;

		try_to_get(store, i);
		if (i == ORDERS || i == SHIPPED)
			try_to_put(store, i);
		reason = read_queue(store, queue_names[i], &found);
		REQUIRE((found & ~expected[i]) == 0);
		REQUIRE(reason != 0 || found == expected[i]);
		REQUIRE(reason == 0 || is_of_trial(queue_names[i]) || is_of_trial("journal") ||
		        is_of_trial("state"));
		if (reason != 0)
			require_clear_error(reason, queue_names[i]);
	}
	qd_store_close(store);
}

static void listen(void *context, enum qd_repair_kind kind, const char *line)
{
	(void)context;
	report.lines[kind]++;
	qd_buffer_printf(&report.text, "# %s\n", line);
	for (size_t i = 0; i < QUEUE_COUNT; i++) {
		report.names[i] |= kind != QD_REPAIR_DONE && strstr(line, queue_names[i]);
		report.has_lost[i] |= kind == QD_REPAIR_LOSS && strstr(line, queue_names[i]);
	}
}

static void repair(void)
{
	const struct qd_repair_request request = { STORE, &layout, listen, NULL };

	REQUIRE(qd_store_repair(&request, &error) == 0);
}

static void audit_queue(struct qd_store *store, enum queue i)
{
	char doubt_name[QD_NAME_MAX + 1];
	uint64_t sure = 0;
	uint64_t all;
	int reason;

	REQUIRE(read_queue(store, queue_names[i], &sure) == 0);
	all = sure;
	snprintf(doubt_name, sizeof(doubt_name), "%s.DOUBT", queue_names[i]);
	reason = read_queue(store, doubt_name, &all);
	REQUIRE(reason == 0 || reason == QD_RC_UNKNOWN_OBJECT_NAME);
	REQUIRE(report.names[i] || (sure == expected[i] && all == sure));
	/* Only a record can stay in an older version, and never beside the newer. */
	REQUIRE(i == RECORDS ? __builtin_popcountll(sure) <= 2 : (sure & ~expected[i]) == 0);
	REQUIRE((expected[i] & ~all) == 0 || (trial.harm != FLIP && report.has_lost[i]));
	REQUIRE(!report.names[i] || is_of_trial(queue_names[i]) || is_of_trial("journal") ||
	        (i == HELD && is_of_trial(QD_PREPARED_QUEUE)));
	REQUIRE(!report.names[i] || !is_in_run(trial.file));
}

static void audit(void)
{
	struct qd_store *store;
	size_t lines = report.text.length;

	REQUIRE(qd_store_open(STORE, &store, &error) == 0);
	for (enum queue i = 0; i < QUEUE_COUNT; i++)
		audit_queue(store, i);
	qd_store_close(store);
	repair();
	REQUIRE(report.text.length == lines);
}

static bool is_deep_in_zeros(const struct file *file, size_t offset)
{
	size_t end = QD_MIN(offset + ZEROS_NEAR_BYTES, file->bytes.length);

	if (strstr(file->path, "state") && offset < offsetof(struct qd_state, slots))
		return false;
	for (size_t i = offset - QD_MIN(offset, ZEROS_NEAR_BYTES); i < end; i++)
		if (file->bytes.data[i] != 0)
			return false;
	return true;
}

/* With nothing after it to say otherwise, damage to the last record is a torn write. */
static bool wipes_end_of_journal(const struct file *file, size_t offset)
{
	size_t end = file->bytes.length;

	if (!strstr(file->path, "journal"))
		return false;
	while (file->bytes.data[end - 1] == 0)
		end--;
	return offset < end &&
	       offset + WIPE_BYTES + QD_RECORD_HEADER_BYTES + sizeof(uint32_t) > end;
}

static void attempt(struct trial next, bool uses)
{
	trial = next;
	spoil();
	if (uses)
		use_damaged();
	repair();
	audit();
}

static void sweep(enum harm harm, bool with_run)
{
	const char *setting = getenv("STRIDE");
	size_t stride = setting ? strtoul(setting, NULL, 10) : STRIDE_DEFAULT;
	size_t places = 0;
	size_t trials = 0;

	stride *= harm == WIPE ? WIPE_STRIDE : 1;
	make_specimen();
	for (const struct file *file = files; file < files + file_count; file++) {
		size_t end = harm == REMOVE ? 1 : file->bytes.length;

		for (size_t offset = 0; offset < end && (with_run || !is_in_run(file)); offset++) {
			if ((offset % ZEROS_STRIDE != 0 && is_deep_in_zeros(file, offset)) ||
			    (places++ % stride != 0 && offset != 0))
				continue;
			if (harm == WIPE && wipes_end_of_journal(file, offset))
				continue;
			attempt((struct trial){ file, harm, offset, with_run }, true);
			/* Use may have healed it, so some are repaired untouched as well. */
			if (trials++ % UNTOUCHED_STRIDE == 0 || offset == 0)
				attempt(trial, false);
		}
	}
	printf("# %zu places\n", trials);
}

#define SWEEPS(name, harm)                                                                         \
	TEST(name##_with_run)                                                                      \
	{                                                                                          \
		sweep(harm, true);                                                                 \
	}                                                                                          \
	TEST(name##_without_run)                                                                   \
	{                                                                                          \
		sweep(harm, false);                                                                \
	}

SWEEPS(a_flipped_bit_loses_no_message, FLIP)
SWEEPS(what_a_cut_loses_is_reported, CUT)
SWEEPS(what_a_wiped_block_loses_is_reported, WIPE)
SWEEPS(what_a_missing_file_loses_is_reported, REMOVE)

/* ---- Killing the repair ---- */

static long changes_left;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MORTAL(name, parameters, arguments)                                                        \
	int __real_qd_os_##name parameters;                                                        \
	int __wrap_qd_os_##name parameters;                                                        \
	int __wrap_qd_os_##name parameters                                                         \
	{                                                                                          \
		if (changes_left > 0 && --changes_left == 0)                                       \
			_exit(KILLED);                                                             \
		return __real_qd_os_##name arguments;                                              \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

MORTAL(write, (int file, const void *data, size_t length, uint64_t at), (file, data, length, at))
MORTAL(create, (int directory, const char *name), (directory, name))
MORTAL(rename, (int directory, const char *from, const char *to), (directory, from, to))
MORTAL(link, (int old, const char *from, int new, const char *to), (old, from, new, to))
MORTAL(unlink, (int directory, const char *name), (directory, name))
MORTAL(make_directory, (int parent, const char *name, bool inherit), (parent, name, inherit))

static bool kill_repair(long changes)
{
	pid_t child = fork();
	int status;

	CHECK(child >= 0);
	if (child == 0) {
		changes_left = changes;
		repair();
		_exit(EXIT_SUCCESS);
	}
	CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
	CHECK(WEXITSTATUS(status) == KILLED || WEXITSTATUS(status) == EXIT_SUCCESS);
	return WEXITSTATUS(status) == KILLED;
}

static void kill_everywhere(const char *name, enum harm harm, size_t offset, bool with_run)
{
	const struct file *file = files;
	long changes = 1;

	while (!strstr(file->path, name))
		CHECK(++file < files + file_count);
	trial = (struct trial){ file, harm, offset, with_run };
	for (spoil(); kill_repair(changes); spoil()) {
		/* Whoever comes in between is refused, or is served only what is right. */
		struct qd_store *store = NULL;

		if (changes++ % 2 == 0 && qd_store_open(STORE, &store, &error) == 0)
			try_to_get(store, ORDERS);
		qd_store_close(store);
		repair();
		audit();
	}
	REQUIRE(changes > 10);
}

TEST(a_repair_that_is_killed_before_any_change_can_be_repeated)
{
	make_specimen();
	kill_everywhere("ORDERS.qlog", WIPE, 700, true);
	kill_everywhere("ORDERS.qlog", FLIP, 30, false);
	kill_everywhere("ORDERS.qlog", REMOVE, 0, true);
	kill_everywhere("PREPARED.qlog", CUT, 520, true);
	kill_everywhere("qmgr", FLIP, 24, true);
	kill_everywhere("journal", CUT, 12 * QD_KIB, false);
	kill_everywhere("journal", REMOVE, 0, true);
}
