/*
 * group.c - the group that a set-group-id tool has borrowed, and keeps for the store's files.
 *
 * G1  The group rests in the saved id.  It is lent to one thread, for one call that names a file
 *     within a marked directory, so no path that a caller gives is ever followed with it.
 * G2  A directory is marked only if it belongs to the group, not to the caller, and shuts out all
 *     others; or if it was opened from a marked one.  So the caller has had no hand in its
 *     contents, and cannot reach the files that a tool creates there under that uid.
 */
#include "base/group.h"

#include "base/os.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNCHANGED ((gid_t)-1)
#define DESCRIPTORS_MAX (1 << 20) /* a higher one is never marked */

static bool has_borrowed;
static gid_t borrowed;
static gid_t own;
static atomic_uchar marks[DESCRIPTORS_MAX / CHAR_BIT];

bool qd_group_set_aside(void)
{
	if (has_borrowed)
		return true;
	own = getgid();
	borrowed = getegid();
	has_borrowed = borrowed != own;
	return !has_borrowed || setresgid(UNCHANGED, own, UNCHANGED) == 0;
}

bool qd_group_renounce(void)
{
	return !has_borrowed || setresgid(own, own, own) == 0;
}

static bool can_be_marked(int file)
{
	return has_borrowed && file >= 0 && file < DESCRIPTORS_MAX;
}

static unsigned char bit_of(int file)
{
	return (unsigned char)(1U << file % CHAR_BIT);
}

static bool is_marked(int file)
{
	return can_be_marked(file) && (marks[file / CHAR_BIT] & bit_of(file));
}

void qd_group_mark(int file, bool is_in_store)
{
	if (can_be_marked(file) && is_in_store)
		marks[file / CHAR_BIT] |= bit_of(file);
	else if (can_be_marked(file))
		marks[file / CHAR_BIT] &= (unsigned char)~bit_of(file);
}

bool qd_group_lend(int directory)
{
	if (!is_marked(directory))
		return false;
	(void)setfsgid(borrowed);
	return true;
}

void qd_group_take_back(bool is_lent)
{
	if (is_lent)
		(void)setfsgid(own);
}

/* G2 */
static bool is_the_groups_own(int directory)
{
	struct stat status;

	return fstat(directory, &status) == 0 && status.st_gid == borrowed &&
	       status.st_uid != getuid() && (status.st_mode & S_IRWXO) == 0;
}

int qd_group_open_store(const char *path)
{
	int place;
	int directory;

	if (!has_borrowed)
		return qd_os_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
	place = qd_os_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
	if (place < 0)
		return -1;
	qd_group_mark(place, is_the_groups_own(place));
	directory = qd_os_open(place, ".", O_RDONLY | O_DIRECTORY);
	qd_os_close(place);
	return directory;
}

bool qd_group_is_guest_in(int directory)
{
	return is_marked(directory) && !group_member(borrowed);
}
