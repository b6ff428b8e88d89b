/* os.c - tests of what the seam promises beyond the system calls under it, and of deadlines. */
#include "base/os.h"
#include "base/clock.h"
#include "check.h"

#include <fcntl.h>
#include <sys/stat.h>

#define PAGE_BYTES ((size_t)4096)
#define OTHER_ID 4321

static int open_here(void)
{
	int directory = qd_os_open(AT_FDCWD, ".", O_RDONLY | O_DIRECTORY);

	CHECK(directory >= 0);
	return directory;
}

static int create(const char *name)
{
	int file = qd_os_create(open_here(), name);

	CHECK(file >= 0);
	return file;
}

static struct stat status_of(const char *name)
{
	struct stat status;

	CHECK(stat(name, &status) == 0);
	return status;
}

TEST(descriptors_avoid_the_standard_streams_and_close_on_exec)
{
	int files[3];

	close(STDIN_FILENO);
	files[0] = create("file");
	files[1] = qd_os_open(AT_FDCWD, "file", O_RDONLY);
	files[2] = qd_os_duplicate(files[0]);
	for (size_t i = 0; i < QD_COUNT_OF(files); i++) {
		CHECK(files[i] > STDERR_FILENO);
		CHECK_INT(fcntl(files[i], F_GETFD), FD_CLOEXEC);
	}
}

TEST(creating_never_replaces_a_file)
{
	create("file");
	CHECK_INT(qd_os_create(open_here(), "file"), -1);
	CHECK_INT(errno, EEXIST);
}

TEST(new_files_take_the_mode_of_their_directory_whatever_the_umask)
{
	CHECK(chmod(".", 0770) == 0);
	umask(077);
	create("file");
	CHECK(qd_os_make_directory(open_here(), "heir", true) == 0);
	CHECK(qd_os_make_directory(open_here(), "plain", false) == 0);
	CHECK_INT(status_of("file").st_mode & 0777, 0660);
	CHECK_INT(status_of("heir").st_mode & 0777, 0770);
	CHECK_INT(status_of("plain").st_mode & 0777, 0700);
}

TEST(a_file_that_root_creates_belongs_to_the_owner_of_its_directory)
{
	if (chown(".", OTHER_ID, OTHER_ID) < 0)
		check_skip("only root can give a directory away");
	create("file");
	CHECK_INT(status_of("file").st_uid, OTHER_ID);
	CHECK_INT(status_of("file").st_gid, OTHER_ID);
}

TEST(a_read_is_short_only_at_the_end_of_the_file)
{
	int file = create("file");
	char text[16] = "";

	CHECK(qd_os_write(file, "order 17", 8, 100) == 0 && qd_os_sync(file) == 0);
	CHECK_INT(qd_os_read(file, text, sizeof(text), 106), 2);
	CHECK_TEXT(text, "17");
	CHECK_INT(qd_os_read(file, text, sizeof(text), 108), 0);
}

TEST(a_failed_write_keeps_its_errno_through_a_close)
{
	int file = qd_os_open(AT_FDCWD, "/dev/full", O_WRONLY);

	CHECK_INT(qd_os_write(file, "x", 1, 0), -1);
	qd_os_close(file);
	qd_os_close(file);
	CHECK_INT(errno, ENOSPC);
}

TEST(a_map_keeps_its_contents_when_it_grows_and_is_shed)
{
	int file = create("file");
	struct qd_os_file_status status;
	char *map;
	char byte;

	CHECK(qd_os_reserve(file, 0, 64 * PAGE_BYTES) == 0 && qd_os_status(file, &status) == 0);
	CHECK_INT(status.bytes, 64 * PAGE_BYTES);
	CHECK_INT(status.inode, status_of("file").st_ino);
	map = qd_os_map(file, PAGE_BYTES);
	CHECK(map);
	map[1] = 'x';
	map = qd_os_remap(map, PAGE_BYTES, 64 * PAGE_BYTES);
	CHECK(map);
	qd_os_shed(map, 64 * PAGE_BYTES);
	CHECK_INT(map[1], 'x');
	qd_os_unmap(map, 64 * PAGE_BYTES);
	CHECK(qd_os_read(file, &byte, 1, 1) == 1 && byte == 'x');
	CHECK(!qd_os_map(-1, PAGE_BYTES));
}

static bool count_up_to_two(void *context, const char *name)
{
	int *count = context;

	CHECK(name[0] != '.');
	return ++*count < 2;
}

TEST(a_listing_skips_the_dots_starts_afresh_and_can_be_stopped)
{
	int directory = open_here();
	int count = 0;

	create("a");
	CHECK(qd_os_list(directory, count_up_to_two, &count) == 0);
	CHECK_INT(count, 1);
	create("b");
	create("c");
	count = 0;
	CHECK(qd_os_list(directory, count_up_to_two, &count) == 0);
	CHECK_INT(count, 2);
}

TEST(a_lock_covers_one_byte_and_belongs_to_one_description)
{
	int first = create("file");
	int second = qd_os_open(AT_FDCWD, "file", O_RDWR);

	CHECK(qd_os_lock(first, 7, QD_OS_SHARED) == 0);
	CHECK(!qd_os_is_locked(first, 7) && qd_os_is_locked(second, 7));
	CHECK(qd_os_lock(second, 7, QD_OS_EXCLUSIVE) == -1 && errno == EAGAIN);
	CHECK(qd_os_lock(second, 7, QD_OS_SHARED) == 0);
	CHECK(qd_os_lock(second, 8, QD_OS_EXCLUSIVE) == 0);
	qd_os_close(second);
	CHECK(qd_os_lock(first, 7, QD_OS_EXCLUSIVE) == 0 && !qd_os_is_locked(first, 8));
}

TEST(a_directory_is_locked_until_its_descriptor_is_closed)
{
	int first = open_here();
	int second = open_here();

	CHECK(qd_os_lock_directory(first) == 0);
	CHECK(qd_os_lock_directory(second) == -1 && errno == EAGAIN);
	qd_os_close(first);
	CHECK(qd_os_lock_directory(second) == 0);
}

TEST(a_wait_times_out_unless_the_word_has_changed)
{
	_Atomic uint32_t word = 1;

	CHECK(qd_os_wait(&word, 1, QD_NS_PER_MS) == -1 && errno == ETIMEDOUT);
	CHECK(qd_os_wait(&word, 1, -1) == -1 && errno == ETIMEDOUT);
	CHECK(qd_os_wait(&word, 0, 1000 * QD_NS_PER_SECOND) == 0);
}

TEST(another_process_can_wake_a_waiter_through_a_map)
{
	int file = create("file");
	_Atomic uint32_t *word;
	pid_t waiter;
	int status;

	CHECK(qd_os_reserve(file, 0, PAGE_BYTES) == 0);
	word = qd_os_map(file, PAGE_BYTES);
	CHECK(word);
	waiter = fork();
	CHECK(waiter >= 0);
	if (waiter == 0)
		_exit(qd_os_wait(word, 0, 30 * QD_NS_PER_SECOND) == 0 ? 0 : 1);
	while (waitpid(waiter, &status, WNOHANG) == 0) {
		qd_os_wake(word, 1);
		qd_os_sleep(QD_NS_PER_MS);
	}
	CHECK_INT(status, 0);
}

TEST(a_deadline_passes_unless_the_wait_is_endless)
{
	int64_t soon = qd_deadline_after(1);
	int64_t left_ms = qd_deadline_left_ms(qd_deadline_after(1000000));

	CHECK(left_ms > 0 && left_ms <= 1000000);
	qd_os_sleep(2 * QD_NS_PER_MS);
	CHECK_INT(qd_deadline_left_ms(soon), 0);
	CHECK_INT(qd_deadline_left_ms(qd_deadline_after(0)), 0);
	CHECK_INT(qd_deadline_left_ms(qd_deadline_after(QD_WAIT_FOREVER)), QD_WAIT_FOREVER);
	CHECK_INT(qd_deadline_left_ms(qd_deadline_after(INT64_MAX)), QD_WAIT_FOREVER);
}
