/*
 * frames.c - a log of any frames can be opened and read, and is sound once it has been repaired.
 *
 * The input is frames, each as a kind, a length and a body.  They get true checksums, so that what
 * lies behind those is reached; a kind of 0 stands for bytes without a header.
 */
#define REPLAY_STRIDE 7
#include "store/log.h"

#include "fuzz.h"
#include "store_seeds.h"

#include <ftw.h>
#include <unistd.h>

#define QUEUE "FUZZ"

#define ZEROS "\0\0\0\0\0\0\0"
#define ONES "\xff\xff\xff\xff\xff\xff\xff\xff"
#define COMMIT(seq, count, span)                                                                   \
	seq ZEROS count ZEROS "\1" ZEROS "\1" ZEROS "\0" ZEROS "\0" ZEROS "\2" ZEROS span "\0\0\0"
#define PUT_TWO(seq) "\1\x0b" TWO_MESSAGES "\2\x46" COMMIT(seq, "\2", "\x1b") FRAME_AND_RUN

static const char *const queues[] = { QUEUE, NULL };
static const struct qd_store_layout layout = { "FUZZ", queues, 64 * QD_KIB, QD_KIB };

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

static void write_log(struct qd_store *store, struct qd_scanner in)
{
	struct qd_log_header header;
	struct qd_buffer frame = { 0 };
	uint64_t end = QD_LOG_HEADER_BYTES;
	struct qd_log log;

	REQUIRE(ACCEPTS(qd_log_open(store, QUEUE, &log, &header, &error)));
	while (in.left > 0) {
		uint8_t kind = qd_scan_byte(&in);
		struct qd_bytes body = qd_scan_sized(&in);

		qd_buffer_clear(&frame);
		if (kind != 0)
			(void)qd_frame_begin(&frame);
		qd_buffer_add(&frame, body.data, body.length);
		if (kind != 0) {
			qd_frame_end(&frame, 0, (enum qd_frame_kind)kind);
			qd_frames_stamp(&log, frame.data, frame.length, end);
		}
		REQUIRE(ACCEPTS(
			qd_log_write(store, &log, qd_buffer_bytes(&frame), end, false, &error)));
		end += frame.length;
	}
	REQUIRE(ACCEPTS(qd_log_prove(store, &log, end, &error)));
	qd_buffer_free(&frame);
	qd_os_close(log.file);
}

static bool can_be_read(struct qd_store *store)
{
	struct qd_cursor cursor = { 0 };
	const struct qd_selection selection = { .max_count = QD_KIB, .cursor = &cursor };
	struct qd_store_queue *queue = NULL;
	struct qd_store_batch *batch = NULL;
	struct qd_store_findings findings;
	bool is_sound;

	REQUIRE(ACCEPTS(qd_store_batch_new(&batch, &error)));
	is_sound = ACCEPTS(qd_store_queue_open(store, QUEUE, true, &queue, &error)) &&
	           ACCEPTS(qd_store_fetch(queue, NULL, &selection, batch, &error)) &&
	           ACCEPTS(qd_store_check(queue, &findings, &error));
	REQUIRE(is_sound || error.reason == QD_RC_OBJECT_DAMAGED);
	qd_store_batch_free(batch);
	qd_store_close(store);
	return is_sound;
}

static void ignore_line(void *context, enum qd_repair_kind kind, const char *line)
{
	(void)context;
	(void)kind;
	(void)line;
}

FUZZ(SEED(PUT_TWO("\1") "\1\x0b" TWO_MESSAGES "\2\1x\2\x3c" ONES ONES ONES ONES ONES ONES ONES
                        "\0\0\0\0"),
     SEED(PUT_TWO("\1") "\2\x49" COMMIT("\3", "\0", "\0") CONSUME_FIRST RETURN_SECOND),
     SEED(PUT_TWO("\1") "\1\x0b" TWO_MESSAGES "\2\1x" PUT_TWO("\5") "\0\3bad"),
     SEED("\1\x0b" TWO_MESSAGES "\3\x0e\x1b\0\0\0" FRAME_AND_RUN
          "\2\x41" COMMIT("\1", "\0", "\0") "\7\3\1\x9b\4"
                                            "\2\x43" COMMIT("\1", "\2", "\0") "\4\2\x9b\4\x08\1\1"))
{
	char path[PATH_MAX];
	const struct qd_repair_request request = { path, &layout, ignore_line, NULL };
	struct qd_store *store;

	snprintf(path, sizeof(path), "%s/qdeck-fuzz-XXXXXX",
	         access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
	REQUIRE(mkdtemp(path) && ACCEPTS(qd_store_create(path, &layout, &error)));
	REQUIRE(ACCEPTS(qd_store_open(path, &store, &error)));
	write_log(store, qd_scanner_of(input.bytes.data, input.bytes.length));
	if (!can_be_read(store)) {
		REQUIRE(ACCEPTS(qd_store_repair(&request, &error)));
		REQUIRE(ACCEPTS(qd_store_open(path, &store, &error)) && can_be_read(store));
	}
	nftw(path, remove_one, FOPEN_MAX, FTW_DEPTH | FTW_PHYS);
}
