/* qschema.c - the event catalog: types, their versions, and who sends and reads them. */
#include "base/name.h"
#include "cli/copybook_options.h"
#include "cli/events.h"
#include "cli/input.h"
#include "cli/outlet.h"
#include "cli/subcommand.h"
#include "format/escape.h"
#include "format/loader.h"
#include "format/topic.h"
#include "schema/addition.h"
#include "schema/listing.h"
#include "schema/outline.h"

#include <inttypes.h>
#include <unistd.h>

#define NAMED_BYTES_MAX 200
#define NAMED_WARNINGS_MAX 20
#define NAMED_BODIES_MAX 100
#define RECORDS_PER_READ 256

enum {
	KEY_PRODUCER = QD_OPTION_LONG_ONLY,
	KEY_TOPIC,
	KEY_DESCRIPTION,
	KEY_CREATE,
	KEY_JSON,
	KEY_FIELDS,
	KEY_ADD,
	KEY_REMOVE,
	KEY_CCSID,
};

enum subcommand {
	ADD = 1 << 0,
	CHECK = 1 << 1,
	LIST = 1 << 2,
	SHOW = 1 << 3,
	CONSUMERS = 1 << 4,
	VALIDATE = 1 << 5,
};

static struct {
	struct qd_arguments arguments;
	char **operands; /* after the subcommand */
	size_t operand_count;
	struct qd_buffer keys; /* of the options that were given */

	struct qd_copybook_file layout;
	bool creates;
	bool as_json;
	bool as_fields;
	const char *consumer;
	bool removes;
	struct qd_buffer texts;
	struct qd_framing framing;
	int32_t ccsid;
} request;

static struct qd_registry registry;
static struct qd_addition addition;
static struct qd_schema schema;
static struct qd_buffer output;
static int status;

static int open_registry(struct qd_error *error)
{
	struct qd_connection *connection;
	int rc = qd_cli_connect(request.arguments.qmgr, request.creates ? QD_CONNECT_CREATE : 0,
	                        &connection, error);

	return rc != 0 ? rc : qd_registry_open(connection, &registry, error);
}

/* ---- add and check ---- */

/* Adds as many as suit one line. */
static void add_some(const struct qd_buffer *texts, const char *between, struct qd_buffer *out)
{
	size_t start = out->length;
	size_t left_out = 0;

	QD_EACH_TEXT (text, texts) {
		if (out->length - start > NAMED_BYTES_MAX)
			left_out++;
		else
			qd_buffer_printf(out, "%s%.*s", out->length > start ? between : "",
			                 NAMED_BYTES_MAX, text);
	}
	if (left_out > 0)
		qd_buffer_printf(out, " and %zu more (-v lists them)", left_out);
}

static void report_refusal(const char *path)
{
	const struct qd_schema_name *name = &addition.schema.name;
	const struct qd_buffer *consumers = &addition.parties.consumers;
	char version[QD_VERSION_TEXT_BYTES];
	char previous[QD_VERSION_TEXT_BYTES];
	struct qd_buffer line = { 0 };

	if (request.arguments.verbose) {
		QD_EACH_TEXT (text, &addition.breaks)
			qd_cli_note("%s: %s", path, text);
		QD_EACH_TEXT (text, consumers)
			qd_cli_note("it would break %s", text);
	}
	add_some(&addition.breaks, "; ", &line);
	qd_buffer_add_text(&line, consumers->length > 0 ? "; that would break "
	                                                : "; no consumer is known yet");
	add_some(consumers, ", ", &line);
	qd_cli_note("%s: %s@%s is not compatible with %s: %s; make it a new major version", path,
	            name->type, qd_version_format(name->version, version),
	            qd_version_format(addition.previous, previous), qd_buffer_text(&line));
	qd_buffer_free(&line);
	status = QD_EXIT_BAD_DATA;
}

static void report_verdict(const char *path, const char *outcome)
{
	const struct qd_schema_name *name = &addition.schema.name;
	char version[QD_VERSION_TEXT_BYTES];
	size_t count = 0;

	QD_EACH_TEXT (warning, &addition.schema.warnings)
		if (count++ < NAMED_WARNINGS_MAX || request.arguments.verbose)
			qd_cli_note("%s: warning: %s", path, warning);
	if (count > NAMED_WARNINGS_MAX && !request.arguments.verbose)
		qd_cli_note("%s: -v lists %zu more warnings", path, count - NAMED_WARNINGS_MAX);
	if (request.arguments.verbose && name->type[0] != '\0')
		qd_cli_note("%s@%s %s", name->type, qd_version_format(name->version, version),
		            addition.is_there ? "is in the catalog already" : outcome);
}

static int read_candidate(const char *path, struct qd_error *error)
{
	const struct qd_copybook_options *layout = &request.layout.options;
	struct qd_schema *candidate = &addition.schema;
	int rc =
		qd_schema_read_file(candidate, strcmp(path, "-") == 0 ? "/dev/stdin" : path, error);

	if (rc == 0 && candidate->kind != QD_SCHEMA_COPYBOOK && (layout->record || layout->dialect))
		qd_cli_usage("--record and --dialect go only with a copybook");
	if (layout->record)
		qd_buffer_add_text(&candidate->record, layout->record);
	candidate->dialect = layout->dialect;
	return rc;
}

static int propose(bool commits, struct qd_error *error)
{
	const char *path = request.operands[request.operand_count - 1];
	struct qd_registry *known = request.operand_count > 1 ? &registry : NULL;
	int rc;

	if (known)
		addition.schema.name = qd_cli_schema_name(request.operands[0]);
	rc = read_candidate(path, error);
	if (rc == 0 && known)
		rc = open_registry(error);
	if (rc != 0)
		return rc;
	rc = qd_schema_compile(&addition.schema, qd_registry_import, known, error);
	if (rc == 0)
		rc = commits ? qd_addition_commit(known, &addition, error)
		             : qd_addition_judge(known, &addition, error);
	if (rc == QD_RC_BAD_DATA || rc == QD_RC_UNKNOWN_OBJECT_NAME)
		qd_error_prefix(error, "%.150s: ", path);
	else if (rc == 0 && addition.breaks.length > 0)
		report_refusal(path);
	else if (rc == 0)
		report_verdict(path, commits ? "added" : "can be added");
	return rc;
}

static int add(struct qd_error *error)
{
	return propose(true, error);
}

static int check(struct qd_error *error)
{
	return propose(false, error);
}

/* ---- list, show and consumers ---- */

static int list(struct qd_error *error)
{
	const char *pattern = request.operand_count > 0 ? request.operands[0] : "*";
	size_t count = 0;
	int rc = open_registry(error);

	if (rc == 0)
		rc = qd_registry_list(&registry, pattern, request.as_json, &output, &count, error);
	if (rc != 0 || count > 0 || qd_name_is_pattern(pattern))
		return rc;

	struct qd_schema_name name = qd_cli_schema_name(pattern);

	if (name.version.given > 0)
		qd_cli_usage("list takes a type without a version");
	return qd_registry_read(&registry, &name, &schema, error); /* for its error */
}

static int show_fields(struct qd_error *error)
{
	struct qd_outline outline = { 0 };
	int rc = qd_schema_compile(&schema, qd_registry_import, &registry, error);

	if (rc == 0)
		rc = qd_outline_make(&schema, &outline, error);
	if (rc == 0)
		qd_outline_list(&outline, &output);
	qd_outline_free(&outline);
	return rc;
}

static int show_json(struct qd_error *error)
{
	struct qd_json_writer json = { .out = &output };
	int rc;

	qd_json_begin_object(&json, NULL);
	rc = qd_registry_describe(&registry, &schema.name, &json, error);
	qd_json_add_string(&json, "schema", qd_buffer_bytes(&schema.text));
	qd_json_end_object(&json);
	qd_json_end_line(&json);
	return rc;
}

static int show(struct qd_error *error)
{
	const struct qd_schema_name name = qd_cli_schema_name(request.operands[0]);
	int rc;

	if (request.as_fields && request.as_json)
		qd_cli_usage("--fields does not go with --json");
	rc = open_registry(error);
	if (rc == 0)
		rc = qd_registry_read(&registry, &name, &schema, error);
	if (rc != 0)
		return rc;
	if (request.as_fields || request.as_json)
		return request.as_json ? show_json(error) : show_fields(error);
	if (isatty(STDOUT_FILENO))
		qd_escape_lines(&output, qd_buffer_bytes(&schema.text));
	else
		qd_buffer_add(&output, schema.text.data, schema.text.length);
	return 0;
}

static int consumers(struct qd_error *error)
{
	const struct qd_schema_name name = qd_cli_schema_name(request.operands[0]);
	struct qd_schema_name type = name;
	int rc = open_registry(error);

	/* A consumer may be ready for a version that is yet to come. */
	type.version.given = 0;
	if (rc == 0)
		rc = qd_registry_read(&registry, &type, &schema, error);
	if (rc != 0)
		return rc;
	if (!request.consumer)
		return qd_registry_list_consumers(&registry, &name, request.as_json, &output,
		                                  error);
	if (request.removes)
		return qd_registry_forget_consumer(&registry, &name, request.consumer, error);
	return qd_registry_note_consumer(&registry, &name, request.consumer, QD_VIA_DECLARATION,
	                                 error);
}

/* ---- validate ---- */

static struct {
	struct qd_loader loader;
	uint64_t valid;
	uint64_t invalid;
} bodies;

/* input is NULL for -d.  A body that is not valid is no failure. */
static int validate_record(struct qd_bytes record, const struct qd_input *input, uint64_t place,
                           struct qd_error *error)
{
	enum qd_framing_kind kind = request.framing.kind;
	const struct qd_descriptor descriptor = { .ccsid =
		                                          input && !qd_framing_has_descriptors(kind)
		                                                  ? input->splitter.source.ccsid
		                                                  : request.ccsid };
	struct qd_message message = { .body = record, .descriptor = &descriptor };
	int rc = 0;

	if (input && (qd_loader_skips(kind, record) ||
	              (kind == QD_FRAMING_LINES && qd_event_line_is_blank(&schema, record))))
		return 0;
	if (qd_framing_has_descriptors(kind))
		rc = qd_loader_read(&bodies.loader, kind, record, &message, error);
	if (rc == 0)
		rc = qd_event_check(&schema, kind, message.body, message.descriptor->ccsid, error);
	bodies.valid += rc == 0;
	if (rc != QD_RC_BAD_DATA)
		return rc;
	if (input)
		qd_input_locate(input, place, error);
	if (bodies.invalid++ < NAMED_BODIES_MAX || request.arguments.verbose)
		status = qd_cli_report(error);
	return 0;
}

static int validate_file(const char *path, struct qd_error *error)
{
	enum qd_framing_kind kind = request.framing.kind;
	struct qd_input input = {
		.splitter.framing = request.framing,
		.splitter.source.ccsid = qd_framing_has_descriptors(kind) ? 0 : request.ccsid,
	};
	struct qd_bytes records[RECORDS_PER_READ];
	int rc = qd_input_open_file(&input, path, error);
	uint64_t place = 1;

	for (size_t count = 1; rc == 0 && count > 0;) {
		rc = qd_input_next(&input, records, RECORDS_PER_READ, &count, error);
		for (size_t i = 0; rc == 0 && i < count; i++) {
			rc = validate_record(records[i], &input, place, error);
			place += qd_splitter_places(kind, &records[i], 1);
		}
		qd_cli_progress(bodies.valid + bodies.invalid, 0, "read");
		if (rc == 0)
			rc = qd_cli_check_signal(error);
	}
	qd_input_close(&input);
	return rc;
}

static int validate(struct qd_error *error)
{
	const struct qd_schema_name name = qd_cli_schema_name(request.operands[0]);
	int rc;

	if (request.texts.length > 0 && request.operand_count > 1)
		qd_cli_usage("the input is files or -d, not both");
	rc = open_registry(error);
	if (rc == 0)
		rc = qd_registry_load(&registry, &name, &schema, error);
	QD_EACH_TEXT (text, &request.texts)
		if (rc == 0)
			rc = validate_record(qd_bytes_of(text), NULL, 0, error);
	if (rc == 0 && request.texts.length == 0 && request.operand_count == 1)
		rc = validate_file("-", error);
	for (size_t i = 1; rc == 0 && i < request.operand_count; i++)
		rc = validate_file(request.operands[i], error);
	if (request.arguments.verbose || bodies.invalid > NAMED_BODIES_MAX)
		qd_cli_note("%" PRIu64 " valid, %" PRIu64 " not%s", bodies.valid, bodies.invalid,
		            request.arguments.verbose ? "" : "; -v names them all");
	qd_loader_free(&bodies.loader);
	return rc;
}

/* ---- The command line ---- */

static const struct qd_option adding_options[] = {
	{ KEY_PRODUCER, "producer", "NAME", "NAME sends these events; may be repeated" },
	{ KEY_TOPIC, "topic", "TOPIC", "they are published on TOPIC; may be repeated" },
	{ KEY_DESCRIPTION, "description", "TEXT", "what they mean, or what has changed" },
	{ QD_KEY_RECORD, "record", "NAME", "the level 01 to use, if the copybook has several" },
	{ QD_KEY_DIALECT, "dialect", "WORD,...", "how its records are stored: gnucobol, ..." },
	{ KEY_CREATE, "create", NULL, "create the queue manager if need be" },
	{ 0 },
};

static const struct qd_option reading_options[] = {
	{ KEY_JSON, "json", NULL, "print a JSON object for each version or consumer" },
	{ KEY_FIELDS, "fields", NULL, "show the fields that later versions must keep" },
	{ KEY_ADD, "add", "NAME", "declare that NAME is a consumer" },
	{ KEY_REMOVE, "remove", "NAME", "declare that NAME is one no longer" },
	{ 0 },
};

static const struct qd_option input_options[] = {
	{ 'd', "data", "TEXT", "validate TEXT as one body; may be repeated" },
	{ 'f', "format", "FORMAT",
	  "lines (default), nul, fixed:N, rdw, varseq, raw, jsonl or unload" },
	{ KEY_CCSID, "ccsid", "CCSID", "the code page that the input is in" },
	{ 0 },
};

static void note_key(int key)
{
	qd_buffer_add(&request.keys, &key, sizeof(key));
}

static void handle_adding(void *context, int key, const char *value)
{
	struct qd_error error;

	(void)context;
	note_key(key);
	if (key == KEY_TOPIC && qd_topic_check(value, &error) != 0)
		qd_cli_usage("%s", error.text);
	if (key == KEY_TOPIC && qd_topic_has_wildcard(value))
		qd_cli_usage("name the topic itself, with no + or #");
	if (key == KEY_TOPIC)
		QD_TEXTS_ADD(&addition.topics, "%s", value);
	else if (key == KEY_PRODUCER)
		QD_TEXTS_ADD(&addition.producers, "%s", qd_cli_party_name(value));
	else if (key == KEY_DESCRIPTION)
		addition.description = value;
	else if (key == KEY_CREATE)
		request.creates = true;
	else
		qd_cli_handle_copybook(&request.layout, key, value);
}

static void handle_reading(void *context, int key, const char *value)
{
	(void)context;
	note_key(key);
	request.as_json |= key == KEY_JSON;
	request.as_fields |= key == KEY_FIELDS;
	if (!value)
		return;
	if (request.consumer)
		qd_cli_usage("add or remove one consumer at a time");
	request.consumer = qd_cli_party_name(value);
	request.removes = key == KEY_REMOVE;
}

static void handle_input(void *context, int key, const char *value)
{
	(void)context;
	note_key(key);
	if (key == 'd')
		QD_TEXTS_ADD(&request.texts, "%s", value);
	else if (key == 'f')
		request.framing = qd_cli_framing(value);
	else
		request.ccsid = qd_cli_ccsid(value);
	if (request.framing.kind == QD_FRAMING_DUMP)
		qd_cli_usage("dump is only for output");
}

static const struct qd_option_group groups[] = {
	{ "For add and check", adding_options, handle_adding, NULL },
	{ "For list, show and consumers", reading_options, handle_reading, NULL },
	{ "For validate", input_options, handle_input, NULL },
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qschema",
	.synopsis =
		"add TYPE[@VERSION] FILE\ncheck [TYPE[@VERSION]] FILE\nlist [PATTERN]\n"
		"show TYPE[@VERSION]\nconsumers TYPE[@MAJOR]\nvalidate TYPE[@VERSION] [FILE...]",
	.summary =
		"Keep the catalog of events, whose schemas are copybooks, JSON Schemas or XSDs.\n"
		"A version that would break the consumers of its major version is refused.",
	.groups = groups,
};

static const struct action {
	const char *name;
	enum subcommand subcommand;
	int (*act)(struct qd_error *error);
	size_t least_operands;
	size_t most_operands;
	const char *operands;
} actions[] = {
	{ "add", ADD, add, 2, 2, "TYPE[@VERSION] and a file" },
	{ "check", CHECK, check, 1, 2, "a file, with or without TYPE[@VERSION] before it" },
	{ "list", LIST, list, 0, 1, "one pattern at most; quote it" },
	{ "show", SHOW, show, 1, 1, "TYPE[@VERSION]" },
	{ "consumers", CONSUMERS, consumers, 1, 1, "TYPE[@MAJOR]" },
	{ "validate", VALIDATE, validate, 1, SIZE_MAX, "TYPE[@VERSION], and then any files" },
};

static unsigned takers_of(int key)
{
	switch (key) {
	case KEY_CREATE:
		return ADD;
	case KEY_JSON:
		return LIST | SHOW | CONSUMERS;
	case KEY_FIELDS:
		return SHOW;
	case KEY_ADD:
	case KEY_REMOVE:
		return CONSUMERS;
	case 'd':
	case 'f':
	case KEY_CCSID:
		return VALIDATE;
	default:
		return ADD | CHECK;
	}
}

static void refuse_option(int key, const struct action *action)
{
	for (const struct qd_option_group *group = groups; group->options; group++)
		for (const struct qd_option *option = group->options; option->key != 0; option++)
			if (option->key == key)
				qd_cli_usage("--%s does not go with %s", option->name,
				             action->name);
}

static const struct action *choose_action(void)
{
	const struct qd_arguments *arguments = &request.arguments;
	const struct action *action;

	if (arguments->operand_count == 0)
		qd_cli_usage("name a subcommand: add, check, list, show, consumers or validate");
	action = &actions[QD_CLI_SUBCOMMAND(arguments->operands[0], actions)];
	request.operands = arguments->operands + 1;
	request.operand_count = arguments->operand_count - 1;
	if (request.operand_count < action->least_operands ||
	    request.operand_count > action->most_operands)
		qd_cli_usage("%s takes %s", action->name, action->operands);
	QD_EACH (const int, key, &request.keys)
		if (!(takers_of(*key) & action->subcommand))
			refuse_option(*key, action);
	return action;
}

int main(int argc, char *argv[])
{
	struct qd_error error;
	int rc;

	qd_cli_parse(&tool, argc, argv, &request.arguments);
	if (request.texts.failed || addition.producers.failed || addition.topics.failed)
		rc = qd_fail_memory(&error);
	else
		rc = choose_action()->act(&error);
	if (rc == 0 && (output.length > 0 || output.failed))
		rc = qd_cli_print(&output, &error);
	if (rc != 0)
		status = qd_cli_report(&error);
	qd_registry_close(&registry);
	qd_addition_free(&addition);
	qd_schema_free(&schema);
	return qd_cli_finish(status);
}
