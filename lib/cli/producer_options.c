/* producer_options.c - the options of the tools that send messages. */
#include "cli/producer.h"

#include "base/ascii.h"
#include "base/name.h"
#include "cli/input.h"
#include "format/constants.h"
#include "format/descriptor.h"
#include "format/escape.h"
#include "format/property.h"
#include "format/report_options.h"

#include <stdio.h>
#include <stdlib.h>

#define LOAD_NAME_MAX 1024

enum {
	KEY_EXACT = QD_OPTION_LONG_ONLY,
	KEY_CCSID,
	KEY_EXPIRY,
	KEY_DELAY,
	KEY_PERSISTENT,
	KEY_NON_PERSISTENT,
	KEY_MSG_ID,
	KEY_CORREL_ID,
	KEY_GROUP_ID,
	KEY_REPLY_TO,
	KEY_REPORT,
	KEY_COMMIT_EVERY,
	KEY_STREAM,
	KEY_ONCE,
	KEY_EXPECT_COUNT,
	KEY_PRINT_IDS,
};

void qd_producer_init(struct qd_producer *producer)
{
	*producer = (struct qd_producer){ .expected_count = QD_ANY_COUNT };
	qd_descriptor_init(&producer->descriptor);
}

void qd_producer_free(struct qd_producer *producer)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(&producer->properties, struct qd_property); i++)
		free((char *)QD_ITEMS(&producer->properties, struct qd_property)[i].name);
	qd_buffer_free(&producer->properties);
	qd_buffer_free(&producer->texts);
	qd_codec_close(producer->codec);
	qd_copybook_free(producer->copybook);
}

/* ---- The input ---- */

static const struct qd_option input_options[] = {
	{ 'd', "data", "TEXT", "send TEXT as one message; may be repeated" },
	{ 'f', "format", "FORMAT",
	  "lines (default), nul, fixed:N, rdw, varseq, raw, jsonl or unload" },
	{ KEY_EXACT, "exact", NULL, "keep every byte of a line but its LF" },
	{ KEY_CCSID, "ccsid", "CCSID", "the code page that the input is in" },
	{ 0 },
};

static void handle_input(void *context, int key, const char *value)
{
	struct qd_producer *producer = context;
	struct qd_bytes text;

	switch (key) {
	case 'd':
		text = qd_bytes_of(value);
		qd_buffer_add(&producer->texts, &text, sizeof(text));
		break;
	case 'f':
		producer->framing = qd_cli_framing(value);
		if (producer->framing.kind == QD_FRAMING_DUMP)
			qd_cli_usage("dump is only for output");
		break;
	case KEY_EXACT:
		producer->exact = true;
		break;
	default:
		producer->descriptor.ccsid = qd_cli_ccsid(value);
	}
}

struct qd_option_group qd_producer_input_options(struct qd_producer *producer)
{
	return (struct qd_option_group){ "Input", input_options, handle_input, producer };
}

static const struct qd_option record_options[] = {
	QD_CLI_COPYBOOK_OPTIONS("make each line of JSON a record with this layout"),
	{ 0 },
};

struct qd_option_group qd_producer_record_options(struct qd_producer *producer)
{
	return (struct qd_option_group){ "COBOL records", record_options, qd_cli_handle_copybook,
		                         &producer->copybook_file };
}

static int prepare_records(struct qd_producer *producer, struct qd_error *error)
{
	enum qd_framing_kind kind = producer->framing.kind;
	int rc = qd_cli_load_copybook(&producer->copybook_file, &producer->copybook, error);

	if (rc != 0 || !producer->copybook)
		return rc;
	producer->encodes = kind != QD_FRAMING_FIXED && !qd_framing_has_words(kind);
	/* Left at 0 it would become the queue manager's, which the records may not be in. */
	if (producer->descriptor.ccsid == 0)
		producer->descriptor.ccsid = QD_CCSID_UTF8;
	return qd_codec_open(producer->copybook, producer->descriptor.ccsid, 0, &producer->codec,
	                     error);
}

/* ---- The messages ---- */

static const struct qd_option message_options[] = {
	{ 'p', "priority", "N", "0 to 9, and 9 goes first (default: the queue's DEFPRTY)" },
	{ KEY_EXPIRY, "expiry", "TIME", "discard a message that is still there after TIME" },
	{ KEY_DELAY, "delay", "TIME", "hide each message for TIME" },
	{ KEY_PERSISTENT, "persistent", NULL, "survive any crash (default: the queue's DEFPSIST)" },
	{ KEY_NON_PERSISTENT, "non-persistent", NULL, "do not wait for the disk" },
	{ KEY_MSG_ID, "msg-id", "ID", "the message id (default: a new one for each)" },
	{ KEY_CORREL_ID, "correl-id", "ID", "the correlation id" },
	{ KEY_GROUP_ID, "group-id", "ID", "make the input one group, for one consumer" },
	{ KEY_REPORT, "report", "LIST", "ask for reports: coa, cod, expiry, exception, ..." },
	{ KEY_REPLY_TO, "reply-to", "QUEUE[@QMGR]", "where a reply should go" },
	{ 'P', "property", "NAME[:TYPE]=VALUE", "add a property, a string unless TYPE is given" },
	{ 0 },
};

static void take_name(char name[QD_NAME_MAX + 1], const char *text, size_t length)
{
	(void)snprintf(name, QD_NAME_MAX + 1, "%.*s", (int)length, text);
	if (length > QD_NAME_MAX || !qd_name_is_valid(name))
		qd_cli_usage("'%.*s' is not a name; %s", (int)length, text, QD_NAME_RULE);
}

static void take_reply_to(struct qd_descriptor *descriptor, const char *text)
{
	size_t length = strcspn(text, "@");

	take_name(descriptor->reply_to, text, length);
	descriptor->reply_to_qmgr[0] = '\0';
	if (text[length] == '@')
		take_name(descriptor->reply_to_qmgr, text + length + 1, strlen(text + length + 1));
}

static void take_property(struct qd_producer *producer, const char *text)
{
	struct qd_descriptor *descriptor = &producer->descriptor;
	size_t length = strcspn(text, "=");
	struct qd_property *property;
	struct qd_error error;
	char *name;
	char *colon;

	if (text[length] != '=' || length == 0 || text[0] == ':')
		qd_cli_usage("'%s' is not NAME=VALUE or NAME:TYPE=VALUE", text);
	property = qd_buffer_extend(&producer->properties, sizeof(*property));
	if (!property)
		return;
	name = strdup(text);
	*property = (struct qd_property){ .name = name, .type = QD_TYPE_STRING };
	if (!name) {
		producer->properties.failed = true;
		return;
	}
	name[length] = '\0';
	colon = strrchr(name, ':');
	if (colon)
		*colon = '\0';
	if ((colon && qd_property_type_parse(colon + 1, &property->type, &error) != 0) ||
	    qd_property_value_parse(name + length + 1, property, &error) != 0)
		qd_cli_usage("%s", error.text);
	if (!qd_utf8_is_valid(qd_bytes_of(name)))
		qd_cli_usage("a name must be UTF-8");
	descriptor->properties = QD_ITEMS(&producer->properties, struct qd_property);
	if (qd_property_find(descriptor, name))
		qd_cli_usage("%s is given twice", name);
	descriptor->property_count++;
}

static void handle_message(void *context, int key, const char *value)
{
	struct qd_producer *producer = context;
	struct qd_descriptor *descriptor = &producer->descriptor;
	struct qd_error error;

	switch (key) {
	case 'p':
		descriptor->priority = (int32_t)qd_cli_count(value, 0, QD_PRIORITY_MAX);
		break;
	case KEY_EXPIRY:
		producer->expiry_ms = qd_cli_period_ms(value);
		break;
	case KEY_DELAY:
		producer->delay_ms = qd_cli_duration_ms(value);
		break;
	case KEY_PERSISTENT:
	case KEY_NON_PERSISTENT:
		descriptor->persistence = key == KEY_PERSISTENT ? QD_PERSISTENT : QD_NOT_PERSISTENT;
		break;
	case KEY_MSG_ID:
		producer->msg_id = qd_cli_id(value);
		break;
	case KEY_CORREL_ID:
		producer->correl_id = qd_cli_id(value);
		break;
	case KEY_GROUP_ID:
		producer->group_id = qd_cli_id(value);
		break;
	case KEY_REPORT:
		if (qd_report_options_parse(value, &descriptor->report, &error) != 0)
			qd_cli_usage("%s", error.text);
		break;
	case KEY_REPLY_TO:
		take_reply_to(descriptor, value);
		break;
	default:
		take_property(producer, value);
	}
}

struct qd_option_group qd_producer_message_options(struct qd_producer *producer)
{
	return (struct qd_option_group){ "Messages", message_options, handle_message, producer };
}

/* ---- The units of work ---- */

static const struct qd_option unit_options[] = {
	{ KEY_COMMIT_EVERY, "commit-every", "COUNT",
	  "commit every COUNT messages, not only at the end" },
	{ KEY_STREAM, "stream", NULL, "commit whenever the input pauses" },
	{ KEY_ONCE, "once", "NAME", "name the load, so that it is safe to run again" },
	{ KEY_EXPECT_COUNT, "expect-count", "COUNT",
	  "fail unless the input has exactly COUNT messages" },
	{ 'w', "wait", "TIME", "wait up to TIME for room on a full queue" },
	{ KEY_PRINT_IDS, "print-ids", NULL, "print the id of each message once it is committed" },
	{ 0 },
};

static void handle_unit(void *context, int key, const char *value)
{
	struct qd_producer *producer = context;

	switch (key) {
	case KEY_COMMIT_EVERY:
		producer->commit_every = qd_cli_count(value, 1, INT64_MAX);
		break;
	case KEY_STREAM:
		producer->stream = true;
		break;
	case KEY_ONCE:
		if (value[0] == '\0' || strlen(value) > LOAD_NAME_MAX)
			qd_cli_usage("a load's name is 1 to %d bytes", LOAD_NAME_MAX);
		producer->once = value;
		break;
	case KEY_EXPECT_COUNT:
		producer->expected_count = qd_cli_count(value, 0, INT64_MAX);
		break;
	case 'w':
		producer->wait_ms = qd_cli_duration_ms(value);
		break;
	default:
		producer->print_ids = true;
	}
}

struct qd_option_group qd_producer_unit_options(struct qd_producer *producer)
{
	return (struct qd_option_group){ "Units of work", unit_options, handle_unit, producer };
}

/* ---- All of them together ---- */

static void refuse_contradictions(const struct qd_producer *producer)
{
	enum qd_framing_kind kind = producer->framing.kind;
	bool has_texts = producer->texts.length > 0;

	if (has_texts + (producer->file_count > 0) + (producer->command != NULL) > 1)
		qd_cli_usage("the input is files, -d or a command, not two of them");
	if (has_texts && kind != QD_FRAMING_LINES && kind != QD_FRAMING_RAW &&
	    kind != QD_FRAMING_JSONL)
		qd_cli_usage(
			"-d gives a whole message, so it goes only with -f lines, raw or jsonl");
	if (qd_report_options_need_reply_to(producer->descriptor.report) &&
	    producer->descriptor.msg_type != QD_MSG_TYPE_REQUEST &&
	    producer->descriptor.reply_to[0] == '\0' && !qd_framing_has_descriptors(kind))
		qd_cli_usage("--report needs --reply-to, to say where the reports should go");
	if (producer->copybook_file.path && kind == QD_FRAMING_UNLOAD)
		qd_cli_usage("--copybook does not go with -f unload");
	if (producer->events.source && producer->events.name.type[0] == '\0')
		qd_cli_usage("--source needs --schema");
	if (producer->exact && kind != QD_FRAMING_LINES)
		qd_cli_usage("--exact goes only with -f lines");
	if (producer->expiry_ms > 0 && producer->expiry_ms <= producer->delay_ms)
		qd_cli_usage("the messages would expire before their delay is over; "
		             "both times count from the put");
}

/* As orders.txt does, and 1.07 does not. */
static bool looks_like_path(const char *operand)
{
	const char *dot = strrchr(operand, '.');

	return strchr(operand, '/') || (dot && !qd_is_digit(dot[1]));
}

int qd_producer_prepare(struct qd_producer *producer, const struct qd_arguments *arguments,
                        struct qd_error *error)
{
	enum qd_framing_kind kind = producer->framing.kind;
	int rc;

	producer->files = arguments->operands + 1;
	producer->file_count = arguments->operand_count - 1;
	producer->command = arguments->command;
	producer->verbose = arguments->verbose;
	if (producer->texts.failed || producer->properties.failed)
		return qd_fail_memory(error);
	refuse_contradictions(producer);
	rc = prepare_records(producer, error);
	if (!producer->codec &&
	    (kind == QD_FRAMING_LINES || kind == QD_FRAMING_NUL || kind == QD_FRAMING_JSONL))
		memcpy(producer->descriptor.format, QD_TEXT_FORMAT, sizeof(QD_TEXT_FORMAT));
	for (size_t i = 0; rc == 0 && i < producer->file_count; i++) {
		rc = qd_input_check_file(producer->files[i], error);
		if (rc != 0 && i == 0 && !looks_like_path(producer->files[i]))
			qd_error_append(error, "; the text of a message goes after -d");
	}
	return rc;
}
