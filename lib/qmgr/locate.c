/* locate.c - from what a user calls a queue manager to its directory. */
#include "qmgr/locate.h"

#include "base/error.h"
#include "base/name.h"
#include "base/os.h"
#include "base/spelling.h"
#include "qmgr/identity.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_NAME "DEFAULT"
#define UNDER_HOME "/.local/share/qdeck"

/* An empty variable counts as unset. */
static const char *environment(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] != '\0' ? value : NULL;
}

static bool is_qmgr_name(const char *name)
{
	return qd_name_is_valid(name) && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static int set_directory(struct qd_location *location, const char *first, const char *second,
                         const char *third, struct qd_error *error)
{
	int length = snprintf(location->directory, PATH_MAX, "%s%s%s", first, second, third);

	if (length < 0 || length >= PATH_MAX)
		return qd_fail(error, QD_RC_Q_MGR_NAME_ERROR,
		               "the queue manager's directory is longer than %d bytes",
		               PATH_MAX - 1);
	return 0;
}

/* The last part of the path, with an underscore for each byte that a name cannot hold. */
static void name_after_directory(struct qd_location *location)
{
	const char *path = location->directory;
	size_t end = strlen(path);
	size_t start;
	size_t length = 0;

	while (end > 0 && path[end - 1] == '/')
		end--;
	start = end;
	while (start > 0 && path[start - 1] != '/')
		start--;
	for (; start < end && length < QD_NAME_MAX; start++) {
		const char character[] = { path[start], '\0' };

		location->name[length++] = qd_name_is_valid(character) ? path[start] : '_';
	}
	location->name[length] = '\0';
	if (!is_qmgr_name(location->name))
		qd_name_copy(location->name, DEFAULT_NAME);
}

static int locate_in_home(const char *name, struct qd_location *location, struct qd_error *error)
{
	const char *qdeck_home = environment("QDECK_HOME");
	const char *home = environment("HOME");
	char listed_home[PATH_MAX];
	int rc;

	if (!is_qmgr_name(name))
		return qd_fail(error, QD_RC_Q_MGR_NAME_ERROR,
		               "a queue manager is a name of 1 to %d letters, digits and . _ %%, "
		               "or a directory with a slash in it",
		               QD_NAME_MAX);
	if (qdeck_home)
		rc = set_directory(location, qdeck_home, "/", name, error);
	else if (home)
		rc = set_directory(location, home, UNDER_HOME "/", name, error);
	else if (qd_identity_home(listed_home))
		rc = set_directory(location, listed_home, UNDER_HOME "/", name, error);
	else
		rc = qd_fail(error, QD_RC_Q_MGR_NAME_ERROR,
		             "there is no home directory to hold queue manager %s; set QDECK_HOME",
		             name);
	if (rc != 0)
		return rc;
	qd_name_copy(location->name, name);
	location->home_length = strlen(location->directory) - strlen(name) - 1;
	return 0;
}

int qd_locate(const char *qmgr, struct qd_location *location, struct qd_error *error)
{
	int rc;

	if (!qmgr || qmgr[0] == '\0')
		qmgr = environment("QDECK_QMGR");
	if (!qmgr)
		qmgr = DEFAULT_NAME;
	if (!strchr(qmgr, '/'))
		return locate_in_home(qmgr, location, error);
	rc = set_directory(location, qmgr, "", "", error);
	if (rc != 0)
		return rc;
	location->home_length = 0;
	name_after_directory(location);
	return 0;
}

struct neighbours {
	int home;
	struct qd_spelling spelling;
};

/* The home may hold other things, so only a directory with an identity file is offered. */
static bool offer_neighbour(void *context, const char *name)
{
	struct neighbours *neighbours = context;
	char identity[NAME_MAX + sizeof("/qmgr")];
	int file;

	if (!is_qmgr_name(name))
		return true;
	(void)snprintf(identity, sizeof(identity), "%s/qmgr", name);
	file = qd_os_open(neighbours->home, identity, O_PATH);
	if (file >= 0)
		qd_spelling_offer(&neighbours->spelling, name);
	qd_os_close(file);
	return true;
}

int qd_fail_no_qmgr(const struct qd_location *location, struct qd_error *error)
{
	struct neighbours neighbours = { .spelling = qd_spelling_of(location->name) };
	char home[PATH_MAX];

	if (location->home_length == 0)
		return qd_fail(error, QD_RC_Q_MGR_NAME_ERROR,
		               "there is no queue manager in %s; qctl init creates one",
		               location->directory);
	memcpy(home, location->directory, location->home_length);
	home[location->home_length] = '\0';
	neighbours.home = qd_os_open(AT_FDCWD, home, O_RDONLY | O_DIRECTORY);
	if (neighbours.home >= 0)
		(void)qd_os_list(neighbours.home, offer_neighbour, &neighbours);
	qd_os_close(neighbours.home);

	qd_error_set(error, QD_RC_Q_MGR_NAME_ERROR, "there is no queue manager %s in %s",
	             location->name, home);
	if (qd_spelling_suggest(&neighbours.spelling, error))
		return QD_RC_Q_MGR_NAME_ERROR;
	if (strcmp(location->name, DEFAULT_NAME) == 0)
		qd_error_append(error,
		                "; qctl init creates one, and -m or QDECK_QMGR names another");
	else
		qd_error_append(error, "; qctl init %s creates it", location->name);
	return QD_RC_Q_MGR_NAME_ERROR;
}
