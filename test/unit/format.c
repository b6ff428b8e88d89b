/*
 * format.c - the frozen specimen has all of format 1, and a newer format is refused.
 *
 * Offsets are those of qdeck-store(5), spelt out again so that a change to the store's own shows.
 */
#include "base/bytes.h"
#include "net/state.h"
#include "qdeck-operations.h"
#include "qmgr/affinity.h"
#include "store/checksum.h"
#include "store/operation.h"

#include "check.h"

#include <fcntl.h>
#include <glob.h>

#define LOG_BYTES_MAX (2 << 20)
#define FIRST_FRAME 512
#define FRAME_HEADER 16
#define HEADER_CHECKSUM 252

enum {
	VERSION = 8,
	COMPATIBLE_FLAGS = 12,
	INCOMPATIBLE_FLAGS = 16,
	CHECKSUM_KIND = 20
};

static uint32_t kinds_seen;
static uint32_t tags_seen;

/* The program starts at the top of the tree, but each test in a directory of its own. */
__attribute__((constructor)) static void find_specimen(void)
{
	char path[PATH_MAX];

	if (realpath("testdata/format-1/specimen.tar.gz", path))
		setenv("SPECIMEN", path, 1);
}

static void unpack_specimen(void)
{
	/* NOLINTNEXTLINE(cert-env33-c): the command is fixed */
	CHECK_INT(system("tar -xf \"$SPECIMEN\""), 0);
}

static void note_operations(const uint8_t *frame, size_t start, size_t length)
{
	struct qd_scanner scanner = qd_scanner_of(frame + start, length - start);

	while (scanner.left > 0) {
		tags_seen |= 1U << qd_scan_byte(&scanner);
		qd_scan_sized(&scanner);
		CHECK(!scanner.failed);
	}
}

static void note_frames(const char *path)
{
	static uint8_t log[LOG_BYTES_MAX];
	int file = open(path, O_RDONLY);
	ssize_t end = read(file, log, sizeof(log));

	CHECK(end >= FIRST_FRAME && end < LOG_BYTES_MAX);
	close(file);
	for (size_t at = FIRST_FRAME; at < (size_t)end;) {
		size_t length = qd_get_le32(log + at + 4);

		CHECK(length >= FRAME_HEADER && at + length <= (size_t)end);
		kinds_seen |= 1U << log[at];
		if (log[at] == QD_FRAME_COMMIT)
			note_operations(log + at, FRAME_HEADER + 60, length);
		if (log[at] == QD_FRAME_OPERATIONS)
			note_operations(log + at, FRAME_HEADER + 4, length);
		at += log[at] == QD_FRAME_SPILL ? FRAME_HEADER : length;
	}
}

TEST(the_specimen_has_every_kind_of_frame_and_of_operation)
{
	glob_t logs;

	unpack_specimen();
	CHECK_INT(glob("SPECIMEN/queues/*.qlog", 0, NULL, &logs), 0);
	for (size_t i = 0; i < logs.gl_pathc; i++)
		note_frames(logs.gl_pathv[i]);
	globfree(&logs);
	CHECK_INT(kinds_seen, (2U << QD_FRAME_PADDING) - 2);
	CHECK_INT(tags_seen, (2U << QD_OPERATION_DROP) - 2);
}

#define POSITION_KEY "position receiver RCVR "

static int find_source(void *source, const struct qd_record *record, struct qd_error *unused)
{
	char key[QD_NAME_MAX * 2];

	(void)unused;
	snprintf(key, sizeof(key), "%.*s", (int)record->key.length, (const char *)record->key.data);
	if (strncmp(key, POSITION_KEY, strlen(POSITION_KEY)) == 0)
		*(uint64_t *)source = strtoull(key + strlen(POSITION_KEY), NULL, 16);
	return 0;
}

/* No tool shows these two without a server, or a third member. */
TEST(the_specimen_has_the_position_of_a_receiver_and_the_member_of_a_group)
{
	struct qd_channel channel;
	struct qd_site site = { .channel = &channel };
	struct qd_affinities affinities = { .queue = "LOANS" };
	struct qd_position position;
	struct qd_affinity affinity = { .group = { "loan" } };
	uint64_t source = 0;

	unpack_specimen();
	CHECK_OK(qd_connect("./SPECIMEN", 0, &site.connection, &error));
	qd_ignore_quiesce(site.connection, true);
	qd_channel_init(&channel, QD_CHANNEL_RECEIVER, "RCVR");
	CHECK_OK(qd_record_each(site.connection, "CHANNELS", find_source, &source, &error));
	CHECK_OK(qd_position_read(site, source, &position, &error));
	CHECK_INT(position.number, 1);
	CHECK(position.id != 0 && position.begun_count == 0);

	affinities.connection = site.connection;
	CHECK_OK(qd_affinity_find(&affinities, &affinity, &error));
	CHECK(strcmp(affinity.qmgr, "BRANCH") == 0 && !affinity.awaits_first);
	qd_affinities_free(&affinities);
	qd_disconnect(site.connection);
}

/* Changes a field of a file's header as a later release might, or changes it back. */
static void toggle(const char *path, size_t field)
{
	uint8_t header[HEADER_CHECKSUM + 4];
	int file = open(path, O_RDWR);

	CHECK(pread(file, header, sizeof(header), 0) == sizeof(header));
	header[field] ^= 2;
	qd_put_le32(header + HEADER_CHECKSUM, qd_checksum(0, header, HEADER_CHECKSUM));
	CHECK(pwrite(file, header, sizeof(header), 0) == sizeof(header));
	close(file);
}

static int open_fields(void)
{
	struct qd_connection *connection = NULL;
	struct qd_queue *queue;
	int reason = qd_connect("./SPECIMEN", 0, &connection, &error);

	if (reason == 0) {
		qd_ignore_quiesce(connection, true);
		reason = qd_open(connection, "FIELDS", QD_OPEN_INPUT, &queue, &error);
	}
	qd_disconnect(connection);
	return reason;
}

static void ignore_line(void *context, enum qd_repair_kind kind, const char *line)
{
	(void)context;
	(void)kind;
	(void)line;
}

TEST(a_newer_format_is_refused_by_name_and_no_repair_touches_it)
{
	static const char *const paths[] = { "SPECIMEN/qmgr", "SPECIMEN/queues/FIELDS.qlog" };
	static const size_t fields[] = { VERSION, INCOMPATIBLE_FLAGS, CHECKSUM_KIND };

	unpack_specimen();
	CHECK_OK(open_fields());
	for (size_t file = 0; file < QD_COUNT_OF(paths); file++) {
		for (size_t i = 0; i < QD_COUNT_OF(fields); i++) {
			toggle(paths[file], fields[i]);
			CHECK_REASON(open_fields(), QD_RC_RESOURCE_PROBLEM);
			CHECK(strstr(error.text, "written by a newer qdeck; upgrade"));
			CHECK_REASON(qd_repair("./SPECIMEN", ignore_line, NULL, &error),
			             QD_RC_RESOURCE_PROBLEM);
			toggle(paths[file], fields[i]);
			CHECK_OK(open_fields());
		}
		toggle(paths[file], COMPATIBLE_FLAGS);
		CHECK_OK(open_fields());
	}
}
