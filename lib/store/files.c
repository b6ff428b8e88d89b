/* files.c - the names of a queue's files, and the reserve that lets a full disk be drained. */
#include "store/files.h"

#include "base/ascii.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

/* The reserve goes a piece at a time, since other programs may take what is set free. */
#define RESERVE_PIECES 16

static bool is_plain(char character, bool first)
{
	return qd_is_alphanumeric(character) || character == '_' || (character == '.' && !first);
}

struct qd_file_name qd_file_name_of(const char *queue, const char *suffix)
{
	struct qd_file_name name;
	size_t length = 0;

	for (size_t i = 0; i < QD_NAME_MAX && queue[i] != '\0'; i++) {
		if (is_plain(queue[i], i == 0))
			name.text[length++] = queue[i];
		else
			length += (size_t)snprintf(name.text + length, sizeof(name.text) - length,
			                           "%%%02X", (unsigned char)queue[i]);
	}
	memcpy(name.text + length, suffix, strlen(suffix) + 1);
	return name;
}

bool qd_queue_name_of(const char *file, const char *suffix, char queue[QD_NAME_MAX + 1])
{
	const char *at = file;
	size_t length = 0;

	while (length < QD_NAME_MAX && strlen(at) > strlen(suffix)) {
		if (at[0] == '%' && at[1] != '\0' && at[2] != '\0') {
			const char digits[] = { at[1], at[2], '\0' };

			queue[length++] = (char)strtoul(digits, NULL, 16);
			at += sizeof(digits);
		} else {
			queue[length++] = *at++;
		}
	}
	queue[length] = '\0';
	return length > 0 && strcmp(qd_file_name_of(queue, suffix).text, file) == 0;
}

int qd_find_file(int directory, const char *name, bool *exists, struct qd_error *error)
{
	int file = qd_os_open(directory, name, O_RDONLY);

	*exists = file >= 0;
	qd_os_close(file);
	return file >= 0 || errno == ENOENT ? 0 : qd_fail_system(error, "cannot open %s", name);
}

int qd_remove_file(int directory, const char *name)
{
	return qd_os_unlink(directory, name) < 0 && errno != ENOENT ? -1 : 0;
}

static bool spend_reserve(struct qd_store *store)
{
	uint64_t piece = QD_MAX(store->limits.reserve_bytes / RESERVE_PIECES, 4 * QD_KIB);
	int file = qd_os_open(store->directory, QD_RESERVE_FILE, O_RDWR);
	struct qd_os_file_status status;
	bool spent = file >= 0 && qd_os_status(file, &status) == 0 && status.bytes > 0 &&
	             qd_os_truncate(file, status.bytes - QD_MIN(status.bytes, piece)) == 0;

	qd_os_close(file);
	return spent;
}

bool qd_make_room(struct qd_store *store, bool may_spend)
{
	int cause = errno;
	bool made;

	if (!qd_is_disk_full(cause))
		return false;
	if (store->state)
		atomic_store(&store->state->short_of_space, true);
	made = may_spend && spend_reserve(store);
	errno = cause;
	return made;
}

int qd_restore_reserve(struct qd_store *store, enum qd_reserve_part part, struct qd_error *error)
{
	bool is_whole = part == QD_RESERVE_FOR_GETS;
	uint64_t wanted = is_whole ? store->limits.reserve_bytes : store->limits.reserve_bytes / 2;
	struct qd_os_file_status status;
	int reason = 0;
	int file;

	if (!atomic_load(&store->state->short_of_space))
		return 0;
	file = qd_os_open(store->directory, QD_RESERVE_FILE, O_RDWR);
	if (file < 0 && errno == ENOENT)
		file = qd_os_create(store->directory, QD_RESERVE_FILE);
	if (file < 0 || qd_os_status(file, &status) < 0) {
		reason = qd_fail_system(error, "cannot open the reserve of %s", store->name);
	} else if (qd_os_reserve(file, 0, wanted) < 0) {
		reason = is_whole ? qd_fail_system(error, "%s has room only for gets", store->name)
		                  : qd_fail_system(
					    error,
					    "%s has room only for gets of %d or more at a time",
					    store->name, QD_BULK_GET_COUNT);
		/* Whatever part of it was had would be taken from those gets. */
		(void)qd_os_truncate(file, status.bytes);
	} else if (is_whole) {
		atomic_store(&store->state->short_of_space, false);
	}
	qd_os_close(file);
	return reason;
}

bool qd_store_is_full(struct qd_store *store)
{
	struct qd_error ignored;

	return qd_restore_reserve(store, QD_RESERVE_FOR_GETS, &ignored) != 0;
}

int qd_write_file(struct qd_store *store, int file, struct qd_bytes bytes, uint64_t offset,
                  bool may_spend)
{
	while (qd_os_write(file, bytes.data, bytes.length, offset) < 0)
		if (!qd_make_room(store, may_spend))
			return -1;
	return 0;
}

int qd_create_file(struct qd_store *store, int directory, const char *name, bool may_spend)
{
	int file;

	do
		file = qd_remove_file(directory, name) < 0 ? -1 : qd_os_create(directory, name);
	while (file < 0 && qd_make_room(store, may_spend));
	return file;
}
