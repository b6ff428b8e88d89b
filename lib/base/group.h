/*
 * group.h - the group that a set-group-id tool has borrowed, and keeps for the store's files.
 *
 * In a process that has borrowed none, all of this comes to nothing.
 */
#ifndef QD_BASE_GROUP_H
#define QD_BASE_GROUP_H

#include <stdbool.h>

/* Call it first, before any thread starts.  From then on the process acts as its caller would. */
bool qd_group_set_aside(void);

/* Gives the group up for good.  Safe between fork and exec. */
bool qd_group_renounce(void);

/* Opens a store's directory as qd_os_open does, with the group if it is one of the group's own. */
int qd_group_open_store(const char *path);

/* Whether the caller could not have opened that directory without the borrowed group. */
bool qd_group_is_guest_in(int directory);

/* ---- For the seam.  All of them keep errno. ---- */

/* If the directory is a store's or lies in one, lends the group to this thread and returns true. */
bool qd_group_lend(int directory);
void qd_group_take_back(bool is_lent);

/* Notes that a descriptor is of a directory in a store, or is so no longer. */
void qd_group_mark(int file, bool is_in_store);

#endif
