/*
 * specimen.h - a small store with one of everything, which can be put back as it was.
 *
 * A message's body follows from its number, so any wrong byte in one shows.
 */
#ifndef QD_TEST_SPECIMEN_H
#define QD_TEST_SPECIMEN_H

#include "../unit/check.h"

#include "base/buffer.h"
#include "store/store.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#define STORE "store"
#define BODY_BYTES 72
#define MESSAGES_MAX 64
#define FILES_MAX 16

enum queue {
	ORDERS,
	SHIPPED,
	RECORDS,
	HELD,
	QUEUE_COUNT
};

static const char *const queue_names[] = { "ORDERS", "SHIPPED", "RECORDS", "HELD", NULL };
static const struct qd_store_layout layout = { "SPECIMEN", queue_names, 64 * QD_KIB, 4 * QD_KIB };

/* A bit for each message that is on the queue. */
static uint64_t expected[QUEUE_COUNT];

static struct file {
	char path[PATH_MAX];
	char twin[PATH_MAX]; /* a second name, which keeps the inode that run/ knows it by */
	struct qd_buffer bytes;
} files[FILES_MAX];
static size_t file_count;

static struct {
	struct qd_store *store;
	struct qd_store_queue *queues[QUEUE_COUNT];
	struct qd_store_batch *batch;
	struct qd_unit *unit;
	unsigned next_number;
} maker;

static inline uint64_t bit_of(unsigned number)
{
	return (uint64_t)1 << number;
}

static inline struct qd_bytes body_of(unsigned number)
{
	static uint8_t body[BODY_BYTES];

	for (size_t i = 0; i < sizeof(body); i++)
		body[i] = (uint8_t)(number * (i + 1) + i);
	return (struct qd_bytes){ body, sizeof(body) - number % 8 };
}

static inline void put(enum queue queue, unsigned count)
{
	CHECK_OK(qd_unit_reserve(maker.unit, maker.queues[queue], count, MESSAGES_MAX, &error));
	while (count-- > 0) {
		unsigned number = maker.next_number++;
		struct qd_stored message = {
			.envelope = { .priority = (uint8_t)(number / 8 % 2), .persistent = true },
			.id.bytes = { 1, [QD_ID_BYTES - 1] = (uint8_t)number },
			.fields[QD_FIELD_CORREL_ID] = qd_bytes_of(number % 5 == 0 ? "fifth" : ""),
			.body = body_of(number),
		};

		CHECK_OK(qd_unit_put(maker.unit, maker.queues[queue], &message, &error));
		expected[queue] |= bit_of(number);
	}
}

static inline void get(enum queue queue, size_t count)
{
	const struct qd_selection selection = { .max_count = count };
	const struct qd_stored *messages;

	CHECK_OK(qd_store_fetch(maker.queues[queue], maker.unit, &selection, maker.batch, &error));
	messages = qd_store_batch_messages(maker.batch, &count);
	for (size_t i = 0; queue != HELD && i < count; i++)
		expected[queue] &= ~bit_of(*(const uint8_t *)messages[i].body.data);
}

static inline void commit(void)
{
	CHECK_OK(qd_unit_commit(maker.unit, &error));
}

static inline void record(const char *name)
{
	struct qd_stored message = { .envelope.persistent = true,
		                     .fields[QD_FIELD_NAME] = qd_bytes_of(name) };
	const struct qd_stored *old;

	CHECK_OK(qd_store_lookup(maker.queues[RECORDS], qd_bytes_of(name), maker.batch, &old,
	                         &error));
	if (old)
		expected[RECORDS] &= ~bit_of(*(const uint8_t *)old->body.data);
	expected[RECORDS] |= bit_of(maker.next_number);
	message.body = body_of(maker.next_number++);
	CHECK_OK(qd_unit_replace(maker.unit, maker.queues[RECORDS], qd_bytes_of(name),
	                         old ? old->seq : 0, &message, &error));
	commit();
}

/* Some of the work ends up in the logs alone, and some in the journal too. */
static inline void work(void)
{
	const struct qd_history_policy none = { .kind = QD_HISTORY_NONE };
	uint64_t id;

	put(SHIPPED, 3);
	commit();
	get(SHIPPED, 1);
	commit();
	CHECK_OK(qd_store_rotate(maker.queues[SHIPPED], &none, true, &error));
	put(ORDERS, 3);
	commit();
	put(ORDERS, 16); /* enough to spill */
	commit();
	get(ORDERS, 2);
	put(SHIPPED, 2);
	commit();
	record("first");
	record("second");
	record("first");
	put(HELD, 3);
	commit();
	get(HELD, 1);
	put(HELD, 1);
	expected[HELD] &= ~bit_of(maker.next_number - 1);
	CHECK_OK(qd_unit_prepare(maker.unit, qd_bytes_of("note"), &id, &error));
	CHECK_OK(qd_store_checkpoint(maker.store, &error));
	put(ORDERS, 2);
	commit();
	get(ORDERS, 3);
	put(SHIPPED, 1);
	commit();
	record("second");
	put(ORDERS, 1);
	commit();
}

static inline void remember(const char *path)
{
	struct file *file = &files[file_count++];
	int descriptor = open(path, O_RDONLY);
	struct stat status;

	CHECK(file_count <= FILES_MAX && descriptor >= 0 && fstat(descriptor, &status) == 0);
	snprintf(file->path, sizeof(file->path), "%s", path);
	snprintf(file->twin, sizeof(file->twin), "twin%zu", file_count);
	CHECK(link(path, file->twin) == 0);
	CHECK_INT(read(descriptor, qd_buffer_extend(&file->bytes, (size_t)status.st_size),
	               (size_t)status.st_size),
	          status.st_size);
	close(descriptor);
}

static inline void make_specimen(void)
{
	glob_t found;

	CHECK_OK(qd_store_create(STORE, &layout, &error));
	CHECK_OK(qd_store_open(STORE, &maker.store, &error));
	CHECK_OK(qd_store_batch_new(&maker.batch, &error));
	CHECK_OK(qd_unit_new(maker.store, &maker.unit, &error));
	for (size_t i = 0; i < QUEUE_COUNT; i++)
		CHECK_OK(qd_store_queue_open(maker.store, queue_names[i], false, &maker.queues[i],
		                             &error));
	work();
	qd_store_batch_free(maker.batch);
	qd_store_close(maker.store);
	CHECK(glob(STORE "/{*,*/*}", GLOB_BRACE | GLOB_MARK, NULL, &found) == 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (found.gl_pathv[i][strlen(found.gl_pathv[i]) - 1] != '/')
			remember(found.gl_pathv[i]);
	globfree(&found);
}

static inline bool is_in_run(const struct file *file)
{
	return strstr(file->path, "/run/") != NULL;
}

static inline void restore_specimen(bool with_run)
{
	nftw(STORE, check_remove, FOPEN_MAX, FTW_DEPTH | FTW_PHYS);
	CHECK(mkdir(STORE, S_IRWXU) == 0 && mkdir(STORE "/queues", S_IRWXU) == 0);
	CHECK(!with_run || mkdir(STORE "/run", S_IRWXU) == 0);
	for (const struct file *file = files; file < files + file_count; file++) {
		int descriptor;

		if (!with_run && is_in_run(file))
			continue;
		descriptor = open(file->twin, O_WRONLY);
		CHECK_INT(write(descriptor, file->bytes.data, file->bytes.length),
		          file->bytes.length);
		CHECK(ftruncate(descriptor, (off_t)file->bytes.length) == 0);
		CHECK(close(descriptor) == 0 && link(file->twin, file->path) == 0);
	}
}

#endif
