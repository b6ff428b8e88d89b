/*
 * identity.c - who is running: the user, the home directory and the program.
 *
 * Only /etc/passwd is read.  getpwuid loads the name service modules and may ask a server, which
 * costs more than all the rest of a one-message put.
 */
#include "qmgr/identity.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

struct account {
	struct passwd entry;
	char text[PATH_MAX]; /* what the entry points into */
};

static bool find_account(uid_t user, struct account *account)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd *entry;
	bool found = false;

	if (!file)
		return false;
	while (!found && fgetpwent_r(file, &account->entry, account->text, sizeof(account->text),
	                             &entry) == 0)
		found = entry->pw_uid == user;
	(void)fclose(file);
	return found;
}

void qd_identity_find(struct qd_identity *identity)
{
	uid_t user = getuid();
	struct account account;

	if (find_account(user, &account))
		(void)snprintf(identity->user, sizeof(identity->user), "%s", account.entry.pw_name);
	else
		(void)snprintf(identity->user, sizeof(identity->user), "%u", (unsigned)user);
	(void)snprintf(identity->program, sizeof(identity->program), "%s",
	               program_invocation_short_name);
}

bool qd_identity_home(char home[PATH_MAX])
{
	struct account account;

	if (!find_account(getuid(), &account) || account.entry.pw_dir[0] == '\0')
		return false;
	(void)snprintf(home, PATH_MAX, "%s", account.entry.pw_dir);
	return true;
}
