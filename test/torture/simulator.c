/* simulator.c - tests that the simulated seam behaves as Linux does, and loses what Linux may. */
#include "simulated.h"

#include <fcntl.h>

#define CUTS 300

static int create_durably(const char *name, const char *text)
{
	int root = qd_os_open(AT_FDCWD, "/", O_RDONLY | O_DIRECTORY);
	int file = qd_os_create(root, name);

	CHECK(file > STDERR_FILENO && qd_os_write(file, text, strlen(text), 0) == 0);
	CHECK(qd_os_sync(file) == 0 && qd_os_sync_directory(root) == 0);
	return file;
}

/* Every state in which power cuts leave a file, as its bytes at some offsets; '-' is none. */
static const char *states_of(const char *name, size_t first, size_t second)
{
	static char states[128];
	bool found[UINT8_MAX + 1][UINT8_MAX + 1] = { 0 };
	size_t length = 0;

	for (int i = 0; i < CUTS; i++) {
		struct disk *disk = disk_after_power_cut(machine->disk, &machine->random);
		const struct inode *file = disk_find(disk->root, name);
		const size_t offsets[] = { first, second };
		uint8_t bytes[] = { '-', '-' };

		for (size_t k = 0; file && k < QD_COUNT_OF(offsets); k++)
			if (offsets[k] < file->cached.length && file->cached.data[offsets[k]])
				bytes[k] = file->cached.data[offsets[k]];
		found[bytes[0]][bytes[1]] = true;
		disk_free(disk);
	}
	for (int a = 0; a <= UINT8_MAX; a++)
		for (int b = 0; b <= UINT8_MAX; b++)
			if (found[a][b] && length + sizeof(" ab") <= sizeof(states))
				length += (size_t)sprintf(states + length, " %c%c", a, b);
	return states + 1;
}

SIMULATED(names_and_reads_fail_as_they_do_on_linux)
{
	int file = create_durably("file", "order 17");
	char text[16] = "";

	CHECK(qd_os_create(AT_FDCWD, "file") == -1 && errno == EEXIST);
	CHECK(qd_os_open(AT_FDCWD, "none/file", O_RDONLY) == -1 && errno == ENOENT);
	CHECK(qd_os_open(AT_FDCWD, "file", O_DIRECTORY) == -1 && errno == ENOTDIR);
	CHECK(qd_os_make_directory(AT_FDCWD, "old", true) == 0);
	CHECK(qd_os_link(AT_FDCWD, "file", AT_FDCWD, "old/file") == 0);
	CHECK(qd_os_remove_directory(AT_FDCWD, "old") == -1 && errno == ENOTEMPTY);
	CHECK(qd_os_unlink(AT_FDCWD, "file") == 0 &&
	      qd_os_unlink(AT_FDCWD, "old/../old/file") == 0);
	CHECK_INT(qd_os_read(file, text, sizeof(text), 6), 2);
	CHECK_TEXT(text, "17");
}

SIMULATED(unsynced_writes_are_dropped_and_reordered_until_a_sync)
{
	int file = create_durably("file", "ab");

	CHECK(qd_os_write(file, "A", 1, 0) == 0 && qd_os_write(file, "B", 1, 1) == 0);
	CHECK_TEXT(states_of("file", 0, 1), "AB Ab aB ab");
	CHECK(qd_os_sync(file) == 0);
	CHECK_TEXT(states_of("file", 0, 1), "AB");
}

SIMULATED(a_write_is_torn_between_sectors_and_spares_the_bytes_beside_it)
{
	char text[2 * SECTOR_BYTES + 1] = "";
	int file = create_durably("file", memset(text, 'o', 2 * SECTOR_BYTES));

	CHECK(qd_os_write(file, "NNNN", 4, SECTOR_BYTES - 2) == 0);
	CHECK_TEXT(states_of("file", SECTOR_BYTES - 1, SECTOR_BYTES), "NN No oN oo");
	CHECK_TEXT(states_of("file", SECTOR_BYTES - 2, SECTOR_BYTES - 1), "NN oo");
	CHECK_TEXT(states_of("file", SECTOR_BYTES - 3, SECTOR_BYTES + 2), "oo");
}

SIMULATED(a_name_needs_a_sync_of_its_directory_and_a_rename_is_atomic)
{
	int root = qd_os_open(AT_FDCWD, ".", O_RDONLY | O_DIRECTORY);
	int file;

	create_durably("file", "ol");
	file = qd_os_create(root, "next");
	CHECK(qd_os_write(file, "NE", 2, 0) == 0 && qd_os_sync(file) == 0);
	CHECK_TEXT(states_of("next", 0, 1), "-- NE");
	CHECK(qd_os_rename(root, "next", "file") == 0);
	CHECK_TEXT(states_of("file", 0, 1), "NE ol");
	CHECK(qd_os_sync_directory(root) == 0);
	CHECK_TEXT(states_of("file", 0, 1), "NE");
}

SIMULATED(a_second_sync_succeeds_but_does_not_write_what_the_first_one_dropped)
{
	int file = create_durably("file", "ab");
	int witness = qd_os_open(AT_FDCWD, "file", O_RDWR);
	char byte = 'A';

	for (int tries = 0; states_of("file", 0, 1)[0] == byte || tries == 0; tries++) {
		byte++;
		machine->fault = (struct fault){ CALL_SYNCS, EIO, .countdown = 1 };
		CHECK(qd_os_write(file, &byte, 1, 0) == 0 && qd_os_sync(file) == -1 &&
		      errno == EIO);
		CHECK(qd_os_sync(qd_os_open(AT_FDCWD, "file", O_RDWR)) == 0 &&
		      qd_os_sync(file) == 0);
		CHECK_INT(qd_os_sync(witness), -1);
		CHECK_INT(qd_os_sync(witness), 0);
		CHECK(tries < 20);
	}
	CHECK_INT(disk_find(machine->disk->root, "file")->cached.data[0], byte);
}

SIMULATED(a_full_disk_shortens_a_write_until_a_removed_file_is_closed)
{
	int first = create_durably("first", "x");
	int second = create_durably("second", "x");
	struct qd_os_file_status status;

	machine->disk->capacity_bytes = 2 * BLOCK_BYTES;
	CHECK(qd_os_write(second, "ab", 2, BLOCK_BYTES - 1) == -1 && errno == ENOSPC);
	CHECK(qd_os_status(second, &status) == 0 && status.bytes == BLOCK_BYTES);
	CHECK(qd_os_unlink(AT_FDCWD, "first") == 0);
	CHECK(qd_os_reserve(second, 0, 2 * BLOCK_BYTES) == -1 && errno == ENOSPC);
	qd_os_close(first);
	CHECK(qd_os_reserve(second, 0, 2 * BLOCK_BYTES) == 0);
}

SIMULATED(a_fault_strikes_the_nth_call_once_or_for_good)
{
	machine->fault = (struct fault){ CALL_NEEDS_MEMORY, ENOMEM, .countdown = 2 };
	CHECK(qd_os_allocate(1) && !qd_os_allocate(1) && qd_os_allocate(1));
	machine->fault = (struct fault){ CALL_NEEDS_MEMORY, ENOMEM, .countdown = 2, .lasts = true };
	CHECK(qd_os_allocate(1) && !qd_os_allocate(1) && !qd_os_allocate(1));
}

SIMULATED(a_lock_belongs_to_a_description_which_a_map_keeps_alive)
{
	int first = create_durably("file", "x");
	int second = qd_os_open(AT_FDCWD, "file", O_RDWR);
	void *map = qd_os_map(second, 1);

	CHECK(qd_os_lock(first, 7, QD_OS_SHARED) == 0);
	CHECK(!qd_os_is_locked(first, 7) && qd_os_is_locked(second, 7));
	CHECK(qd_os_lock(second, 7, QD_OS_EXCLUSIVE) == -1 && errno == EAGAIN);
	CHECK(qd_os_lock(second, 7, QD_OS_SHARED) == 0 &&
	      qd_os_lock(second, 8, QD_OS_EXCLUSIVE) == 0);
	qd_os_close(second);
	CHECK(qd_os_is_locked(first, 8));
	qd_os_unmap(map, 1);
	CHECK(qd_os_lock(first, 7, QD_OS_EXCLUSIVE) == 0 && !qd_os_is_locked(first, 8));
}

static void lock_wake_and_die(void *context)
{
	int file = qd_os_open(AT_FDCWD, "file", O_RDWR);
	_Atomic uint32_t *word = qd_os_map(file, BLOCK_BYTES);

	CHECK(word != context && qd_os_lock(file, 0, QD_OS_EXCLUSIVE) == 0);
	*word = 1;
	qd_os_wake(word, 1);
	process_die();
}

SIMULATED(a_killed_process_leaves_its_writes_to_a_map_but_not_its_locks)
{
	int file = create_durably("file", "");
	int64_t start_ns = qd_os_monotonic_ns();
	_Atomic uint32_t *word;

	machine->moves_maps = true;
	CHECK(qd_os_reserve(file, 0, BLOCK_BYTES) == 0);
	word = qd_os_map(file, BLOCK_BYTES);
	machine_spawn(machine, lock_wake_and_die, NULL, (void *)word);
	CHECK(qd_os_wait(word, 0, QD_NS_PER_SECOND) == 0 && *word == 1);
	CHECK(!qd_os_is_locked(file, 0));
	CHECK(qd_os_wait(word, 1, 1000 * QD_NS_PER_SECOND) == -1 && errno == ETIMEDOUT);
	CHECK_INT((qd_os_monotonic_ns() - start_ns) / QD_NS_PER_SECOND, 1000);
}
