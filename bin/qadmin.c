/* qadmin.c - run MQSC commands as runmqsc does, or dump the definitions. */
#include "cli/cli.h"
#include "format/text.h"
#include "mqsc/mqsc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRIPT_BYTES_MAX (256 * QD_MIB)

enum {
	KEY_DUMP = QD_OPTION_LONG_ONLY,
	KEY_JSON
};

static const struct qd_option options[] = {
	{ 'c', "command", "COMMAND", "run this command; may be repeated" },
	{ 'f', "file", "FILE", "run the commands in this file; may be repeated" },
	{ 'v', "verify", NULL, "check the commands, and run none" },
	{ 'e', "no-echo", NULL, "do not repeat the commands in the report" },
	{ KEY_DUMP, "dump", NULL, "write every definition as MQSC" },
	{ KEY_JSON, "json", NULL, "write only what is displayed, as JSON lines" },
	{ 0 },
};

struct script {
	const char *name; /* for errors */
	const char *text; /* NULL: it is read from the file */
	int file;
};

struct run {
	struct qd_mqsc_session session;
	struct qd_buffer scripts;
	const struct script *script; /* the one that is running */
	bool verify;
	bool dump;
};

static void add_script(struct run *run, const char *name, const char *text)
{
	const struct script script = { name, text, -1 };

	qd_buffer_add(&run->scripts, &script, sizeof(script));
}

static void handle_option(void *context, int key, const char *value)
{
	struct run *run = context;

	if (key == 'c')
		add_script(run, "-c", value);
	else if (key == 'f')
		add_script(run, value, NULL);
	else if (key == 'v')
		run->verify = true;
	else if (key == 'e')
		run->session.echo = false;
	else if (key == KEY_DUMP)
		run->dump = true;
	else
		run->session.json = true;
}

static void write_report(void *context, struct qd_bytes text)
{
	const struct run *run = context;

	/* A script runs to its end even if nobody reads the report. */
	if (fwrite(text.data, 1, text.length, stdout) < text.length && errno == EPIPE && run->dump)
		qd_cli_die_of_broken_pipe();
}

static void complain(void *context, size_t line, const struct qd_error *error)
{
	const struct script *script = ((struct run *)context)->script;
	struct qd_error placed = *error;

	if (script && line > 0 && (!script->text || strchr(script->text, '\n')))
		qd_error_prefix(&placed, "%s:%zu: ", script->name, line);
	(void)fflush(stdout);
	qd_cli_report(&placed);
}

static int open_script(struct script *script, struct qd_error *error)
{
	struct stat status;

	if (strcmp(script->name, "-") == 0) {
		*script = (struct script){ "stdin", NULL, STDIN_FILENO };
		return 0;
	}
	script->file = open(script->name, O_RDONLY | O_CLOEXEC);
	if (script->file >= 0 && fstat(script->file, &status) == 0 && !S_ISDIR(status.st_mode))
		return 0;
	if (script->file >= 0)
		errno = EISDIR;
	qd_error_set_errno(error, QD_RC_NO_SUCH_FILE, "cannot read %s", script->name);
	if (!strchr(script->name, '.'))
		qd_error_append(error, "; a queue manager is named with -m, and a command with -c");
	return QD_RC_NO_SUCH_FILE;
}

/* Whoever types or pipes the commands sees each answer before the next is awaited. */
static int read_script(void *context, void *data, size_t capacity, size_t *length,
                       struct qd_error *error)
{
	const struct script *script = context;
	ssize_t got = -1;

	(void)fflush(stdout);
	while (got < 0) {
		short happened;
		int rc = qd_cli_wait(script->file, POLLIN, QD_WAIT_FOREVER, &happened, error);

		if (rc != 0)
			return rc;
		got = read(script->file, data, capacity);
		if (got < 0 && errno != EINTR && errno != EAGAIN)
			return qd_fail_errno(error, QD_RC_IO, "cannot read %s", script->name);
	}
	*length = (size_t)got;
	return 0;
}

static int feed_lines(struct qd_text *text, struct qd_mqsc_lexer *lexer, struct qd_error *error)
{
	struct qd_buffer lines = { 0 };
	int rc = qd_text_next(text, &lines, error);

	if (rc == 0)
		qd_mqsc_feed(lexer, qd_buffer_bytes(&lines));
	qd_buffer_free(&lines);
	return rc;
}

static int run_script(struct run *run, struct script *script, struct qd_error *error)
{
	struct qd_text text = { .name = script->name,
		                .most_bytes = SCRIPT_BYTES_MAX,
		                .source = { .read = read_script, .context = script },
		                .has_ended = script->text != NULL };
	struct qd_mqsc_lexer lexer = { 0 };
	struct qd_mqsc_command command;
	bool ended = false;
	int rc = 0;

	run->script = script;
	/* A report on the terminal is progress enough, and a typist wants none. */
	if (!isatty(STDOUT_FILENO) && !isatty(script->file))
		qd_cli_busy("running commands");
	if (script->text)
		qd_mqsc_feed(&lexer, qd_bytes_of(script->text));
	do {
		if (!text.has_ended)
			rc = feed_lines(&text, &lexer, error);
		if (text.has_ended)
			qd_mqsc_feed_end(&lexer);
		while (rc == 0 && !ended && qd_mqsc_next(&lexer, &command)) {
			ended = !qd_mqsc_run(&run->session, &command);
			rc = qd_cli_check_signal(error);
		}
		qd_mqsc_flush(&run->session);
	} while (rc == 0 && !text.has_ended && !ended);
	qd_cli_busy(NULL);
	qd_mqsc_lexer_free(&lexer);
	qd_text_close(&text);
	return rc;
}

/* A mistyped name must not make a queue manager, so only DEFAULT is ever made. */
static int connect_to(struct run *run, const char *qmgr, struct qd_error *error)
{
	bool creates = qd_cli_is_default_qmgr(qmgr) && !run->dump;

	return qd_cli_connect(qmgr, creates ? QD_CONNECT_CREATE : 0, &run->session.connection,
	                      error);
}

/* Nothing runs unless every file can be opened. */
static int run_scripts(struct run *run, const char *qmgr, struct qd_error *error)
{
	struct script *scripts = QD_ITEMS(&run->scripts, struct script);
	size_t count = QD_ITEM_COUNT(&run->scripts, struct script);
	struct qd_error warning;
	int rc = run->scripts.failed ? qd_fail_memory(error) : 0;

	for (size_t i = 0; i < count && rc == 0; i++)
		if (!scripts[i].text)
			rc = open_script(&scripts[i], error);
	if (rc == 0 && !run->verify)
		rc = connect_to(run, qmgr, error);
	if (rc != 0)
		return rc;
	qd_mqsc_write_heading(&run->session);
	for (size_t i = 0; i < count && rc == 0; i++)
		rc = run_script(run, &scripts[i], error);
	qd_mqsc_write_summary(&run->session);
	(void)fflush(stdout);
	if (qd_mqsc_warning(&run->session, &warning))
		qd_cli_note("warning: %s", warning.text);
	return rc;
}

static int dump(struct run *run, const char *qmgr, struct qd_error *error)
{
	int rc = connect_to(run, qmgr, error);

	return rc != 0 ? rc : qd_mqsc_dump(&run->session, error);
}

int main(int argc, char *argv[])
{
	struct run run = { .session = { .echo = true,
		                        .write = write_report,
		                        .complain = complain,
		                        .context = &run } };
	const struct qd_option_group groups[] = { { "MQSC", options, handle_option, &run }, { 0 } };
	const struct qd_tool tool = {
		.name = "qadmin",
		.synopsis = "[FILE...]\n-c COMMAND\n--dump",
		.summary = "Run MQSC commands from files, or from standard input.",
		.groups = groups,
		.failure_status = QD_MQSC_NOT_RUN,
	};
	struct qd_arguments arguments;
	struct qd_error error;

	qd_cli_parse(&tool, argc, argv, &arguments);
	for (size_t i = 0; i < arguments.operand_count; i++)
		add_script(&run, arguments.operands[i], NULL);
	if (run.dump && (run.scripts.length > 0 || run.verify))
		qd_cli_usage("--dump takes no commands, and cannot be verified");
	if (run.scripts.length == 0)
		add_script(&run, "-", NULL);

	int rc = (run.dump ? dump : run_scripts)(&run, arguments.qmgr, &error);
	enum qd_mqsc_status status = qd_mqsc_status(&run.session);

	if (arguments.verbose && !run.dump)
		qd_cli_note("%" PRIu64 " read, %" PRIu64 " with a syntax error, %" PRIu64 " failed",
		            run.session.read_count, run.session.malformed_count,
		            run.session.failed_count);
	if (rc != 0) {
		qd_cli_report(&error);
		status = QD_MQSC_NOT_RUN;
	}
	qd_mqsc_session_free(&run.session);
	qd_buffer_free(&run.scripts);
	return qd_cli_finish((int)status);
}
