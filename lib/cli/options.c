/* options.c - parse a command line, and print --help, from a tool's tables of options. */
#include "base/group.h"
#include "cli/cli.h"

#include "base/ascii.h"
#include "base/spelling.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HELP_COLUMN 28
#define OPTION_NAME_MAX 64
#define EN_DASH "\u2013"
#define EM_DASH "\u2014"

enum {
	KEY_VERSION = QD_OPTION_LONG_ONLY
};

static const struct qd_option common_options[] = {
	{ 'm', "qmgr", "NAME|DIR", "the queue manager (default: $QDECK_QMGR, or DEFAULT)" },
	{ 'v', "verbose", NULL, "report totals on standard error" },
	{ 'h', "help", NULL, "show this help" },
	{ KEY_VERSION, "version", NULL, "show the version" },
	{ 0 },
};

/* A place in the walk over the tool's groups and then the common one. */
struct cursor {
	const struct qd_option_group *group;
	const struct qd_option *option;
};

static const struct qd_tool *tool;
static const struct qd_option *option_in_hand;
static struct qd_option_group common_group = { .title = "General", .options = common_options };

const char *qd_cli_tool_name(void)
{
	return tool ? tool->name : "qdeck";
}

int qd_cli_failure_status(int usual)
{
	return tool && tool->failure_status != 0 ? tool->failure_status : usual;
}

void qd_cli_usage(const char *format, ...)
{
	struct qd_error error;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(error.text, sizeof(error.text), format, arguments);
	va_end(arguments);
	if (option_in_hand)
		qd_error_prefix(&error, "--%s: ", option_in_hand->name);
	qd_cli_note("%s (see %s --help)", error.text, qd_cli_tool_name());
	exit(qd_cli_failure_status(QD_EXIT_USAGE));
}

/* Steps a cursor that starts as all zeros; false after the last option. */
static bool advance(struct cursor *at)
{
	if (at->option && (++at->option)->key != 0)
		return true;
	if (at->group == &common_group)
		return false;
	at->group = at->group ? at->group + 1 : tool->groups;
	if (!at->group || !at->group->options)
		at->group = &common_group;
	at->option = at->group->options;
	return true;
}

/* By name, or by letter if name is NULL.  The option is NULL if there is none. */
static struct cursor find(const char *name, int letter)
{
	for (struct cursor at = { 0 }; advance(&at);)
		if (name ? strcmp(at.option->name, name) == 0 : at.option->key == letter)
			return at;
	return (struct cursor){ 0 };
}

static void print_option(const struct qd_option *option)
{
	bool has_letter =
		option->key < QD_OPTION_LONG_ONLY && find(NULL, option->key).option == option;
	int width = has_letter ? printf("  -%c, ", option->key) : printf("      ");

	width += printf("--%s", option->name);
	if (option->argument)
		width += printf(" %s", option->argument);
	if (width > HELP_COLUMN - 2) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

static void print_help(void)
{
	const struct qd_option_group *group = NULL;
	const char *lead = "Usage:";
	const char *form = tool->synopsis;

	do {
		int length = (int)strcspn(form, "\n");

		printf("%6s %s [OPTION...] %.*s\n", lead, tool->name, length, form);
		lead = "";
		form += length;
	} while (*form++ != '\0');
	printf("%s\n", tool->summary);
	for (struct cursor at = { 0 }; advance(&at);) {
		if (at.group != group)
			printf("\n%s:\n", at.group->title ? at.group->title : "Options");
		group = at.group;
		if (find(at.option->name, 0).option == at.option)
			print_option(at.option);
	}
	printf("\nThe manual has more: man %s\n", tool->name);
}

static void handle_common(void *context, int key, const char *value)
{
	struct qd_arguments *arguments = context;

	switch (key) {
	case 'm':
		/* An unset shell variable must not send the work to the default queue manager. */
		if (!value || value[0] == '\0')
			qd_cli_usage("the name is empty");
		arguments->qmgr = value;
		break;
	case 'v':
		arguments->verbose = true;
		break;
	case 'h':
		print_help();
		exit(qd_cli_finish(QD_EXIT_OK));
	default:
		printf("%s (qdeck) %s\n", tool->name, QD_VERSION);
		exit(qd_cli_finish(QD_EXIT_OK));
	}
}

static _Noreturn void refuse_name(const char *name)
{
	struct qd_spelling spelling = qd_spelling_of(name);
	const char *completion = NULL;
	const char *stem = NULL; /* as warn is of warning */

	for (struct cursor at = { 0 }; advance(&at);) {
		qd_spelling_offer(&spelling, at.option->name);
		if (!completion && qd_starts_with(at.option->name, name))
			completion = at.option->name;
		if (qd_starts_with(name, at.option->name))
			stem = at.option->name;
	}
	if (!completion && !qd_spelling_nearest(&spelling))
		completion = stem;
	if (!completion && !qd_spelling_nearest(&spelling))
		qd_cli_usage("there is no option --%s", name);
	qd_cli_usage("there is no option --%s; did you mean --%s?", name,
	             completion ? completion : qd_spelling_nearest(&spelling));
}

/* value is what was joined to the option, or NULL.  Returns how many more words it took. */
static int apply(struct cursor found, const char *value, const char *next_word)
{
	bool takes_next = found.option->argument && !value;

	option_in_hand = found.option;
	if (value && !found.option->argument)
		qd_cli_usage("it takes no value");
	if (takes_next && !next_word)
		qd_cli_usage("%s is missing", found.option->argument);
	found.group->handle(found.group->context, found.option->key,
	                    takes_next ? next_word : value);
	option_in_hand = NULL;
	return takes_next ? 1 : 0;
}

static int parse_long(const char *word, const char *next_word)
{
	size_t length = strcspn(word, "=");
	char name[OPTION_NAME_MAX];
	struct cursor found;

	(void)snprintf(name, sizeof(name), "%.*s", (int)length, word);
	found = find(name, 0);
	if (!found.option)
		refuse_name(name);
	return apply(found, word[length] == '=' ? word + length + 1 : NULL, next_word);
}

static int parse_letters(const char *letters, const char *next_word)
{
	/* "-delay" would otherwise be -d with the value "elay". */
	if (letters[1] != '\0' && find(letters, 0).option)
		qd_cli_usage("there is no option -%s; did you mean --%s?", letters, letters);
	for (; *letters != '\0'; letters++) {
		struct cursor found = find(NULL, (unsigned char)*letters);

		if (!found.option)
			qd_cli_usage("there is no option -%c", *letters);
		if (found.option->argument)
			return apply(found, letters[1] != '\0' ? letters + 1 : NULL, next_word);
		apply(found, NULL, NULL);
	}
	return 0;
}

/* Pages and word processors turn - and -- into dashes, and the option would pass for an operand. */
static void refuse_typographic_dash(const char *word)
{
	size_t length = strlen(EN_DASH);

	if ((strncmp(word, EN_DASH, length) == 0 || strncmp(word, EM_DASH, length) == 0) &&
	    access(word, F_OK) != 0)
		qd_cli_usage("%s starts with a typographic dash; type - or -- for it", word);
}

void qd_cli_parse(const struct qd_tool *this_tool, int argc, char **argv,
                  struct qd_arguments *arguments)
{
	int at = 1;

	/* Operands are gathered at the front of argv, behind the word being read. */
	*arguments = (struct qd_arguments){ .operands = argv + 1 };
	tool = this_tool;
	if (!qd_group_set_aside()) {
		qd_cli_note("cannot set aside the group that it was installed with");
		exit(qd_cli_failure_status(QD_EXIT_NOT_AUTHORIZED));
	}
	common_group.handle = handle_common;
	common_group.context = arguments;
	for (; at < argc && strcmp(argv[at], "--") != 0; at++) {
		char *word = argv[at];

		refuse_typographic_dash(word);
		if (word[0] != '-' || word[1] == '\0')
			arguments->operands[arguments->operand_count++] = word;
		else if (word[1] == '-')
			at += parse_long(word + 2, argv[at + 1]);
		else
			at += parse_letters(word + 1, argv[at + 1]);
	}
	common_group.context = NULL;
	if (at < argc && tool->takes_command) {
		if (at + 1 == argc)
			qd_cli_usage("a command must follow --");
		arguments->command = argv + at + 1;
		return;
	}
	for (at++; at < argc; at++)
		arguments->operands[arguments->operand_count++] = argv[at];
}
