/* execute.c - give a step's program, or its UNDO, its arguments, variables and standard files. */
#include "job/runner.h"

#include "base/os.h"
#include "job/program.h"
#include "job/words.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARAMETERS_MAX (120 * QD_KIB) /* the kernel allows one argument 128 KiB */
#define NOT_FOUND_ABEND "S806"
#define NOT_FOUND_CODE 127 /* as in a shell */
#define UTILITY_ERROR_CODE 12

/* ---- Variables ---- */

static void add_variable(struct qd_variables *variables, const char *prefix, const char *name,
                         const char *value)
{
	qd_buffer_add_text(&variables->text, prefix);
	qd_variables_add(variables, name, value);
}

static const char *find_variable(const struct qd_variables *variables, const char *name)
{
	const char *text = (const char *)variables->text.data;
	size_t length = strlen(name);

	for (size_t at = 0; !variables->text.failed && at < variables->text.length;
	     at += strlen(text + at) + 1)
		if (strncmp(text + at, name, length) == 0 && text[at + length] == '=')
			return text + at + length + 1;
	return NULL;
}

/* Adds each line that has an = and is no comment. */
static void add_lines(struct qd_variables *variables, const char *prefix, const char *text)
{
	while (*(text += strspn(text, " \t\r\n")) != '\0') {
		size_t length = strcspn(text, "\r\n");
		size_t kept = length;

		while (prefix[0] == '\0' && text[kept - 1] == ' ')
			kept--;
		if (text[0] != '#' && memchr(text, '=', kept)) {
			qd_buffer_printf(&variables->text, "%s%.*s", prefix, (int)kept, text);
			qd_buffer_add_byte(&variables->text, '\0');
		}
		text += length;
	}
}

/* The key changes only when the step has been undone, and is to be done anew. */
static void add_keys(const struct qd_step_run *attempt, struct qd_variables *variables)
{
	const struct qd_run_row *run = &attempt->run->row;
	struct qd_buffer key = { 0 };

	qd_buffer_printf(&key, "%s/%s/%s", run->job, run->id, attempt->step->name);
	if (attempt->row->round > 0)
		qd_buffer_printf(&key, "/%d", attempt->row->round + 1);
	qd_variables_add(variables, "QDECK_STEP_KEY", qd_buffer_text(&key));
	qd_buffer_add_text(&key, "/undo");
	if (attempt->is_undo)
		qd_variables_add(variables, "QDECK_UNDO_KEY", qd_buffer_text(&key));
	else
		qd_words_add(variables, "QDECK_UNDO_KEY");
	variables->text.failed |= key.failed;
	qd_buffer_free(&key);
}

static void add_facts(const struct qd_step_run *attempt, struct qd_variables *variables)
{
	const struct qd_run *run = attempt->run;
	char number[sizeof("-2147483648")];

	(void)snprintf(number, sizeof(number), "%d", qd_step_attempt_number(attempt));
	qd_variables_add(variables, "QDECK_QMGR", run->qmgr);
	qd_variables_add(variables, "QDECK_JOB", run->row.job);
	qd_variables_add(variables, "QDECK_RUN_ID", run->row.id);
	qd_variables_add(variables, "QDECK_STEP", attempt->step->name);
	qd_variables_add(variables, "QDECK_ATTEMPT", number);
	qd_variables_add(variables, "PWD", run->directory);
	add_keys(attempt, variables);
	add_lines(variables, "QDECK_SET_", run->job->settings);
	if (!find_variable(variables, "PATH"))
		qd_variables_add(variables, "PATH", run->search_path);
	QD_EACH_BINDING (binding, attempt) {
		const struct qd_dd *dd = binding->dd;

		if (dd->is_concatenated || binding->path[0] == '\0')
			continue;
		add_variable(variables, "DD_", dd->name, binding->path);
		if (strcmp(dd->spelling, dd->name) != 0)
			add_variable(variables, "DD_", dd->spelling, binding->path);
	}
}

/* ---- The command ---- */

/* A DD that only BPXBATCH knows. */
static const struct qd_binding *bpxbatch_binding(const struct qd_step_run *attempt,
                                                 const char *name)
{
	bool applies = attempt->step->builtin == QD_BUILTIN_BPXBATCH && !attempt->is_undo;

	return applies ? qd_step_binding_of(attempt, name) : NULL;
}

static int read_dd(const struct qd_binding *binding, struct qd_buffer *text, struct qd_error *error)
{
	return qd_file_read_text(binding->path, binding->dd->name, PARAMETERS_MAX, text, error);
}

int qd_step_command(const struct qd_step_run *attempt, struct qd_variables *words,
                    struct qd_error *error)
{
	const struct qd_job_step *step = attempt->step;
	const struct qd_binding *source = step->parm_dd ? qd_step_binding_of(attempt, step->parm_dd)
	                                                : bpxbatch_binding(attempt, "STDPARM");
	struct qd_buffer text = { 0 };
	int rc;

	if (attempt->is_undo)
		return qd_words_split(step->undo, words, error);
	rc = source ? read_dd(source, &text, error) : 0;
	for (size_t i = 0; i < text.length; i++)
		if (text.data[i] == '\n' || text.data[i] == '\r')
			text.data[i] = ' ';
	if (rc == 0)
		rc = qd_program_command(step, text.length > 0 ? qd_buffer_text(&text) : step->parm,
		                        words, error);
	qd_buffer_free(&text);
	return rc;
}

static int make_environment(const struct qd_step_run *attempt, struct qd_variables *variables,
                            struct qd_error *error)
{
	const struct qd_binding *source = bpxbatch_binding(attempt, "STDENV");
	struct qd_buffer text = { 0 };
	int rc = source ? read_dd(source, &text, error) : 0;

	add_lines(variables, "", qd_buffer_text(&text));
	add_facts(attempt, variables);
	qd_buffer_free(&text);
	return rc;
}

static int find_program(const struct qd_step_run *attempt, const char *name,
                        const struct qd_variables *variables, char path[PATH_MAX],
                        struct qd_error *error)
{
	struct qd_buffer places = { 0 };
	int rc;

	QD_EACH_BINDING (binding, attempt)
		if (binding->dd->use == QD_DD_LIBRARY && binding->data_set[0] != '\0')
			qd_buffer_printf(&places, "%s:", binding->data_set);
	qd_buffer_printf(&places, "%s", find_variable(variables, "PATH"));
	rc = qd_program_find(name, qd_buffer_text(&places), attempt->run->directory, path, error);
	qd_buffer_free(&places);
	return rc;
}

/* ---- Standard files ---- */

static struct qd_binding *standard_binding(const struct qd_step_run *attempt, int stream)
{
	return attempt->is_undo
	               ? NULL
	               : qd_step_binding(attempt, qd_job_standard_dd(attempt->step, stream));
}

/* Our own input is not passed on, since it could not be given again to a step that is resumed. */
static int open_standard_files(const struct qd_step_run *attempt, struct qd_launch *launch,
                               struct qd_error *error)
{
	const struct qd_binding *input = standard_binding(attempt, STDIN_FILENO);
	int rc = qd_file_open(input ? input->path : "/dev/null", O_RDONLY,
	                      &launch->files[STDIN_FILENO], error);

	for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO && rc == 0; stream++) {
		const struct qd_binding *output = standard_binding(attempt, stream);

		if (output && output->dd->kind != QD_DD_SYSOUT)
			rc = qd_step_open_output(output, &launch->files[stream], error);
	}
	return rc;
}

/* The program shares our position in the file. */
static void see_input_read(const struct qd_step_run *attempt, struct qd_file file)
{
	struct qd_binding *input = standard_binding(attempt, STDIN_FILENO);
	struct stat status;

	if (input && fstat(file.descriptor, &status) == 0 &&
	    lseek(file.descriptor, 0, SEEK_CUR) >= status.st_size)
		input->is_unread = false;
}

static int launch_command(struct qd_step_run *attempt, struct qd_variables *words,
                          struct qd_variables *variables, struct qd_error *error)
{
	struct qd_launch launch = { qd_variables_list(words),
		                    qd_variables_list(variables),
		                    { QD_NO_FILE, QD_NO_FILE, QD_NO_FILE } };
	char path[PATH_MAX];
	int rc = launch.command && launch.environment
	                 ? find_program(attempt, launch.command[0], variables, path, error)
	                 : qd_fail_memory(error);

	if (rc == 0)
		rc = open_standard_files(attempt, &launch, error);
	if (rc == 0) {
		QD_ITEMS(&words->list, char *)[0] = path;
		qd_spools_watch(attempt);
		rc = qd_step_launch(attempt, &launch, error);
		see_input_read(attempt, launch.files[STDIN_FILENO]);
	}
	for (size_t i = 0; i < QD_COUNT_OF(launch.files); i++)
		qd_file_close(&launch.files[i]);
	return rc;
}

static int run_program(struct qd_step_run *attempt, struct qd_error *error)
{
	struct qd_variables words = { 0 };
	struct qd_variables variables = { 0 };
	int rc = qd_step_command(attempt, &words, error);

	if (rc == 0)
		rc = make_environment(attempt, &variables, error);
	if (rc == 0)
		rc = launch_command(attempt, &words, &variables, error);
	qd_variables_free(&words);
	qd_variables_free(&variables);
	if (rc != QD_RC_UNAVAILABLE)
		return rc;
	attempt->code = NOT_FOUND_CODE;
	attempt->detail = *error;
	memcpy(attempt->abend, NOT_FOUND_ABEND, sizeof(NOT_FOUND_ABEND));
	return 0;
}

/* ---- Built-in programs ---- */

static int check_generator(const struct qd_step_run *attempt, const struct qd_binding *from,
                           const struct qd_binding *to, struct qd_error *error)
{
	const struct qd_binding *control = qd_step_binding_of(attempt, "SYSIN");
	struct qd_buffer text = { 0 };
	struct stat one;
	struct stat other;
	int rc = control ? read_dd(control, &text, error) : 0;

	if (rc == 0 && strspn(qd_buffer_text(&text), " \t\r\n") < text.length)
		rc = qd_fail(error, QD_RC_FUNCTION_NOT_SUPPORTED,
		             "it only copies, and takes no statements; use //SYSIN DD DUMMY");
	else if (rc == 0 && stat(from->path, &one) == 0 && stat(to->path, &other) == 0 &&
	         S_ISREG(one.st_mode) && one.st_dev == other.st_dev && one.st_ino == other.st_ino)
		rc = qd_fail(error, QD_RC_FUNCTION_NOT_SUPPORTED,
		             "SYSUT1 and SYSUT2 are the same file");
	qd_buffer_free(&text);
	return rc;
}

static int run_generator(struct qd_step_run *attempt, struct qd_error *error)
{
	struct qd_binding *from = qd_step_binding_of(attempt, "SYSUT1");
	const struct qd_binding *to = qd_step_binding_of(attempt, "SYSUT2");
	struct qd_file file = QD_NO_FILE;
	int rc;

	assert(from && to);
	rc = check_generator(attempt, from, to, error);

	if (rc == QD_RC_FUNCTION_NOT_SUPPORTED) {
		attempt->code = UTILITY_ERROR_CODE;
		attempt->is_spoilt = true;
		attempt->detail = *error;
		return 0;
	}
	attempt->has_started = true;
	if (rc == 0)
		rc = qd_step_open_output(to, &file, error);
	if (rc == 0)
		rc = qd_file_copy_path(from->path, file, error);
	qd_file_close(&file);
	from->is_unread = false;
	return rc;
}

int qd_step_execute(struct qd_step_run *attempt, struct qd_error *error)
{
	switch (attempt->is_undo ? QD_BUILTIN_NONE : attempt->step->builtin) {
	case QD_BUILTIN_IEFBR14:
		attempt->has_started = true;
		return 0;
	case QD_BUILTIN_IEBGENER:
		return run_generator(attempt, error);
	case QD_BUILTIN_CSQUTIL:
		return qd_step_run_csqutil(attempt, error);
	default:
		return run_program(attempt, error);
	}
}
