/* program.c - the command that a step stands for, and where its program is. */
#include "job/program.h"

#include "job/file.h"
#include "job/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHELL "/bin/sh"
#define SYSTEM_PATH "/usr/bin:/bin"

static bool take_mode(const char **parm, const char *mode)
{
	size_t length = strcspn(*parm, " \t");

	if (length != strlen(mode) || strncasecmp(*parm, mode, length) != 0)
		return false;
	*parm += length;
	*parm += strspn(*parm, " \t");
	return true;
}

/* With no command, the shell reads its standard input. */
static int add_bpxbatch(const char *parm, struct qd_variables *words, struct qd_error *error)
{
	int rc;

	parm += strspn(parm, " \t");
	if (take_mode(&parm, "PGM")) {
		rc = qd_words_split(parm, words, error);
		if (rc == 0 && words->text.length == 0)
			rc = qd_fail(error, QD_RC_BAD_DATA, "a program must follow PGM");
		return rc;
	}
	(void)take_mode(&parm, "SH");
	qd_words_add(words, SHELL);
	if (parm[0] != '\0') {
		qd_words_add(words, "-c");
		qd_words_add(words, parm);
	}
	return 0;
}

int qd_program_command(const struct qd_job_step *step, const char *parm, struct qd_variables *words,
                       struct qd_error *error)
{
	if (step->builtin == QD_BUILTIN_BPXBATCH)
		return add_bpxbatch(parm, words, error);
	qd_words_add(words, step->program);
	return qd_words_split(parm, words, error);
}

const char *qd_program_search_path(void)
{
	const char *path = getenv("PATH");

	return path ? path : SYSTEM_PATH;
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool search(const char *name, const char *search_path, const char *directory,
                   char path[PATH_MAX])
{
	char candidate[PATH_MAX];
	struct qd_error ignored;

	for (const char *at = search_path;; at++) {
		size_t length = strcspn(at, ":");

		if (qd_file_path(candidate, &ignored, "%.*s%s%s", (int)length, at,
		                 length > 0 ? "/" : "", name) == 0 &&
		    qd_file_path_in(directory, candidate, path, &ignored) == 0 && is_program(path))
			return true;
		at += length;
		if (*at == '\0')
			return false;
	}
}

/* A name in capitals is not tried in lower case: z/OS's SORT is not sort(1). */
int qd_program_find(const char *name, const char *search_path, const char *directory,
                    char path[PATH_MAX], struct qd_error *error)
{
	bool is_path = strchr(name, '/');
	char lower[NAME_MAX + 1];

	if (search(name, is_path ? "" : search_path, directory, path))
		return 0;
	(void)snprintf(lower, sizeof(lower), "%s", name);
	for (char *at = lower; *at != '\0'; at++)
		*at = (char)tolower((unsigned char)*at);
	qd_error_set(error, QD_RC_UNAVAILABLE, "there is no program %.200s%s", name,
	             is_path ? " that may be run" : " in STEPLIB or PATH");
	if (!is_path && search(name, "", directory, path))
		qd_error_append(error, "; did you mean ./%s?", name);
	else if (!is_path && search(lower, search_path, directory, path))
		qd_error_append(error, "; did you mean %s?", lower);
	return QD_RC_UNAVAILABLE;
}
