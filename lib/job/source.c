/*
 * source.c - find and read the texts of a job, from files or from what an earlier reading saved.
 *
 * The saved form is, for each text, the member's name (empty for the job), its file's name and the
 * text itself, each with its length before it.
 */
#include "job/jcl.h"

#include "job/file.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

static int read_file(const char *path, const char *name, struct qd_buffer *text,
                     struct qd_error *error)
{
	int rc = qd_file_read_text(path, name, QD_JCL_TEXT_MAX, text, error);

	if (text->length > 0 && text->data[text->length - 1] != '\n')
		qd_buffer_add_byte(text, '\n');
	return rc == 0 && text->failed ? qd_fail_memory(error) : rc;
}

static void take_text(struct qd_job *job, const char *member, const char *file,
                      struct qd_bytes text, struct qd_buffer *statements)
{
	qd_buffer_add_sized(&job->sources, qd_bytes_of(member));
	qd_buffer_add_sized(&job->sources, qd_bytes_of(file));
	qd_buffer_add_sized(&job->sources, text);
	qd_jcl_split_statements(job, file, qd_jcl_keep(job, text), statements);
}

static bool find_saved(struct qd_jcl *jcl, const char *member, const char **file,
                       struct qd_bytes *text)
{
	struct qd_bytes saved = jcl->request->saved;
	struct qd_scanner scanner = qd_scanner_of(saved.data, saved.length);

	while (scanner.left > 0) {
		struct qd_bytes name = qd_scan_sized(&scanner);
		struct qd_bytes path = qd_scan_sized(&scanner);

		*text = qd_scan_sized(&scanner);
		if (!scanner.failed && qd_bytes_equal(name, qd_bytes_of(member))) {
			*file = qd_jcl_keep(jcl->job, path);
			return true;
		}
	}
	return false;
}

int qd_jcl_load_job(struct qd_jcl *jcl, struct qd_buffer *statements, struct qd_error *error)
{
	const struct qd_job_request *request = jcl->request;
	struct qd_job *job = jcl->job;
	struct qd_buffer read = { 0 };
	struct qd_bytes text;
	int rc = 0;

	job->file = "";
	if (request->saved.length == 0) {
		bool is_input = strcmp(request->file, "-") == 0;

		job->file = qd_jcl_keep(job, qd_bytes_of(is_input ? "stdin" : request->file));
		rc = read_file(is_input ? NULL : request->file, job->file, &read, error);
		text = qd_buffer_bytes(&read);
	} else if (!find_saved(jcl, "", &job->file, &text)) {
		rc = qd_fail(error, QD_RC_OBJECT_DAMAGED, "the saved text of the job is damaged");
	}
	if (rc == 0)
		take_text(job, "", job->file, text, statements);
	qd_buffer_free(&read);
	return rc;
}

/* ---- Members ---- */

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Tries the name as written, in upper case and in lower case, with each usual ending. */
static bool find_in(const char *directory, const char *name, char path[PATH_MAX])
{
	static const char *const endings[] = { "",     ".jcl", ".prc",  ".proc", ".inc",
		                               ".JCL", ".PRC", ".PROC", ".INC" };
	int (*const cases[])(int) = { NULL, toupper, tolower };
	char spelling[QD_JOB_NAME_MAX + 1];

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		(void)snprintf(spelling, sizeof(spelling), "%s", name);
		for (char *at = spelling; cases[i] && *at != '\0'; at++)
			*at = (char)cases[i]((unsigned char)*at);
		for (size_t k = 0; k < QD_COUNT_OF(endings); k++)
			if (snprintf(path, PATH_MAX, "%s%s%s", directory, spelling, endings[k]) <
			            PATH_MAX &&
			    is_file(path))
				return true;
	}
	return false;
}

static bool find_file(struct qd_jcl *jcl, const char *name, char path[PATH_MAX])
{
	struct qd_job *job = jcl->job;
	const char *slash = strrchr(job->file, '/');
	const char *beside =
		qd_jcl_printf(job, "%.*s", slash ? (int)(slash - job->file) + 1 : 0, job->file);

	QD_EACH (const char *, library, &jcl->libraries)
		if (find_in(qd_jcl_printf(job, "%s/", *library), name, path) ||
		    find_in(qd_jcl_printf(job, "%s%s/", beside, *library), name, path))
			return true;
	return find_in(beside, name, path);
}

static int load(struct qd_jcl *jcl, const char *name, struct qd_jcl_member *member,
                struct qd_error *error)
{
	struct qd_buffer read = { 0 };
	char path[PATH_MAX];
	struct qd_bytes text;
	const char *file;
	int rc = 0;

	if (jcl->request->saved.length == 0 && find_file(jcl, name, path)) {
		file = qd_jcl_keep(jcl->job, qd_bytes_of(path));
		rc = read_file(path, path, &read, error);
		text = qd_buffer_bytes(&read);
	} else if (!find_saved(jcl, member->name, &file, &text)) {
		return qd_fail(error, QD_RC_NO_SUCH_FILE, "there is no member %s %sbeside the job",
		               name,
		               jcl->libraries.length > 0 ? "in JCLLIB's directories or " : "");
	}
	if (rc == 0)
		take_text(jcl->job, member->name, file, text, &member->statements);
	qd_buffer_free(&read);
	return rc;
}

struct qd_jcl_member qd_jcl_load_member(struct qd_jcl *jcl, struct qd_job_place place,
                                        const char *name, bool is_call)
{
	struct qd_job *job = jcl->job;
	struct qd_jcl_member member = { qd_jcl_keep_upper(job, qd_bytes_of(name)),
		                        .is_missing = true };
	struct qd_error error;

	if (!qd_jcl_check_name(job, place, name, is_call ? "procedure" : "member"))
		return member;
	QD_EACH (const struct qd_jcl_member, known, &jcl->members)
		if (qd_jcl_is(known->name, name) && (is_call || !known->is_in_stream))
			return *known;
	if (jcl->members.length >= QD_JCL_ITEMS_MAX * sizeof(member)) {
		qd_jcl_give_up(job, place, "a job has at most %d members", QD_JCL_ITEMS_MAX);
	} else if (load(jcl, name, &member, &error) != 0) {
		qd_jcl_error(job, place, "%s%s", error.text,
		             is_call ? "; EXEC calls a procedure unless it has PGM=" : "");
	} else {
		member.is_missing = false;
		if (!qd_jcl_add(job, &jcl->members, &member, sizeof(member)))
			qd_buffer_free(&member.statements);
	}
	return member;
}
