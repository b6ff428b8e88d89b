/*
 * event_config.c - tell of a definition's creation, change or deletion, in the unit that makes it.
 *
 * The event is added last and cannot be refused (event.c), so a unit that several changes share
 * never holds an event without its change.
 */
#include "qmgr/catalog_private.h"

#include "base/ascii.h"
#include "base/os.h"
#include "format/constants.h"
#include "format/number.h"
#include "format/pcf.h"
#include "format/pcf_names.h"
#include "qmgr/connection.h"
#include "qmgr/event.h"
#include "qmgr/subscription.h"

#define INTEGER_ID_MAX MQIA_LAST /* strings are numbered above it */
#define PADDED_BYTES_MAX 264
#define MASK "********"

/* MQ's MQEVO_ constants. */
enum origin {
	ORIGIN_CONSOLE = 1,
	ORIGIN_MQSET = 4,
	ORIGIN_INTERNAL = 5,
	ORIGIN_SUBSCRIBER = 6,
};

/* The message that is being made of one state of the object. */
struct portrait {
	struct qd_buffer *body;
	const char *family;
	struct qd_buffer others; /* KEYWORD(value) for what has no number, each ended by a NUL */
	struct qd_buffer items;  /* of struct qd_bytes */
};

/* ---- Attributes as parameters ---- */

static bool is_secret(const char *keyword)
{
	static const char secrets[][sizeof("PASSWORD")] = { "INITKEY", "KEYRPWD", "LDAPPWD",
		                                            "PASSWORD" };

	for (size_t i = 0; i < QD_COUNT_OF(secrets); i++)
		if (strcmp(keyword, secrets[i]) == 0)
			return true;
	return false;
}

/* Leaves the items in the portrait, and returns how many there are. */
static size_t split(struct portrait *portrait, struct qd_bytes list, char separator)
{
	struct qd_scanner rest = qd_scanner_of(list.data, list.length);

	qd_buffer_clear(&portrait->items);
	while (rest.left > 0) {
		const uint8_t *end = memchr(rest.at, separator, rest.left);
		struct qd_bytes item =
			qd_scan_bytes(&rest, end ? (size_t)(end - rest.at) : rest.left);

		qd_buffer_add(&portrait->items, &item, sizeof(item));
		(void)qd_scan_byte(&rest);
	}
	portrait->body->failed |= portrait->items.failed;
	return QD_ITEM_COUNT(&portrait->items, struct qd_bytes);
}

static void add_list(struct portrait *portrait, int32_t id, struct qd_bytes list, char separator,
                     size_t width)
{
	size_t count = split(portrait, list, separator);

	qd_pcf_add_strings(portrait->body, id, QD_ITEMS(&portrait->items, struct qd_bytes), count,
	                   width);
}

static bool add_words(struct portrait *portrait, const struct qd_pcf_name *name, const char *text)
{
	int32_t numbers[sizeof(((struct qd_attribute *)0)->words) / 2];
	size_t count = split(portrait, qd_bytes_of(text), ',');

	for (size_t i = 0; i < count; i++) {
		const struct qd_pcf_value *value = qd_pcf_value_of_word(
			name->set, QD_ITEMS(&portrait->items, struct qd_bytes)[i]);

		if (!value || i == QD_COUNT_OF(numbers))
			return false;
		numbers[i] = value->number;
	}
	qd_pcf_add_integers(portrait->body, name->id, numbers, count);
	return true;
}

static bool add_number(struct portrait *portrait, const struct qd_pcf_name *name, const char *text)
{
	const struct qd_pcf_value *value = qd_pcf_value_of_word(name->set, qd_bytes_of(text));
	int64_t number = value ? value->number : 0;

	if (!value && (!qd_integer_parse(text, &number) || number != (int32_t)number))
		return false;
	qd_pcf_add_integer(portrait->body, name->id, (int32_t)number);
	return true;
}

/* False if MQ has no number for the value. */
static bool add_parameter(struct portrait *portrait, const struct qd_pcf_name *name,
                          const struct qd_attribute *row, const char *text)
{
	if (name->id <= INTEGER_ID_MAX)
		return (row->kind == QD_KIND_WORDS ? add_words : add_number)(portrait, name, text);
	if (row->kind == QD_KIND_NAMES)
		add_list(portrait, name->id, qd_bytes_of(text), ',', QD_NAME_MAX);
	else if (row->kind == QD_KIND_LIST && !(row->traits & QD_TRAIT_UNLISTED))
		add_list(portrait, name->id, qd_bytes_of(text), '\n', 1);
	else
		qd_pcf_add_string(portrait->body, name->id, text,
		                  row->max <= PADDED_BYTES_MAX ? (size_t)row->max : 0);
	return true;
}

static void add_attribute(struct portrait *portrait, const char *keyword,
                          const struct qd_attribute *row, const char *text)
{
	const struct qd_pcf_name *name = qd_pcf_name_of_keyword(portrait->family, keyword);

	if (text[0] != '\0' && is_secret(keyword))
		text = MASK;
	if (name && add_parameter(portrait, name, row, text))
		return;
	qd_buffer_printf(&portrait->others, "%s(%s)", keyword, text);
	qd_buffer_add_byte(&portrait->others, '\0');
}

static void add_identity(struct portrait *portrait, const struct qd_entry *entry)
{
	const struct qd_object_class *class = entry->class;
	const struct qd_attribute row = { .kind = QD_KIND_TEXT, .max = (int64_t) class->name_max };

	add_attribute(portrait, "OBJECT", &row, class->family);
	/* The name of a record of authority is made of its attributes. */
	if (class->name_max > 0 && class->type != QD_OBJECT_AUTHREC)
		add_attribute(portrait, class->family, &row, entry->name);
	if (strcmp(class->family, class->keyword) != 0)
		add_attribute(portrait, "TYPE", &row, class->keyword);
}

static void add_attributes(struct qd_buffer *body, const struct qd_entry *entry,
                           const struct qd_object *object)
{
	static const char stamps[][sizeof("ALTDATE")] = { "ALTDATE", "ALTTIME" };
	struct portrait portrait = { .body = body, .family = entry->class->family };

	add_identity(&portrait, entry);
	for (size_t i = 0; i < object->count; i++) {
		const struct qd_value *value = &object->values[i];

		add_attribute(&portrait, value->attribute->keyword, value->attribute, value->text);
	}
	for (size_t i = 0; i < QD_COUNT_OF(stamps); i++)
		if (!qd_object_value(object, stamps[i]))
			add_attribute(&portrait, stamps[i], &qd_unlisted_attribute,
			              qd_entry_text(entry, stamps[i]));
	if (portrait.others.length > 0)
		add_list(&portrait, QD_PCF_USER_LIST, qd_buffer_bytes(&portrait.others), '\0', 0);
	body->failed |= portrait.others.failed;
	qd_buffer_free(&portrait.others);
	qd_buffer_free(&portrait.items);
}

/* ---- The event ---- */

static enum origin origin_of(const struct qd_change *change)
{
	if (change->request->flags & (QD_CHANGE_IF_LAPSED | QD_CHANGE_FROM_MODEL))
		return ORIGIN_INTERNAL;
	if (change->request->flags & QD_CHANGE_AS_SET)
		return ORIGIN_MQSET;
	return change->request->flags & QD_CHANGE_BY_SUBSCRIBER ? ORIGIN_SUBSCRIBER
	                                                        : ORIGIN_CONSOLE;
}

/* The object as it is stored, which is before the change, or else as the change has it. */
static void portray(struct qd_buffer *body, const struct qd_change *change, bool as_stored)
{
	struct qd_connection *connection = change->catalog->connection;
	const struct qd_identity *identity = qd_connection_identity(connection);
	struct qd_object object = { 0 };
	struct qd_error ignored;
	struct qd_entry entry;
	int rc = qd_entry_init(&entry, change->entry.class->type, change->entry.name, &ignored);

	qd_pcf_add_string(body, QD_PCF_EVENT_USER, identity->user, sizeof(identity->user) - 1);
	qd_pcf_add_integer(body, QD_PCF_EVENT_ORIGIN, (int32_t)origin_of(change));
	qd_pcf_add_string(body, QD_PCF_EVENT_QMGR, qd_qmgr_name(connection), QD_NAME_MAX);
	if (rc == 0)
		rc = as_stored ? qd_catalog_lookup(change->catalog, &entry, &ignored)
		               : qd_entry_load(&entry, qd_buffer_bytes(&change->entry.body),
		                               &ignored);
	if (rc == 0)
		rc = qd_entry_derive(&entry, connection, 0, &ignored);
	if (rc == 0 && qd_entry_export(&entry, 0, &object))
		add_attributes(body, &entry, &object);
	else
		body->failed = true;
	qd_object_free(&object);
	qd_entry_free(&entry);
}

/* What lasts only as long as a program, or is part of a subscription, is no configuration. */
static bool is_configuration(const struct qd_entry *entry)
{
	if (qd_entry_number(entry, QD_ENTRY_WHILE_HELD))
		return false;
	return entry->class->type != QD_OBJECT_QLOCAL ||
	       (!qd_entry_is(entry, "DEFTYPE", "TEMPDYN") &&
	        !qd_starts_with(entry->name, QD_MANAGED_PREFIX));
}

/* The change that turns the events on has one, and so has the change that turns them off. */
static bool is_wanted(const struct qd_change *change)
{
	const struct qd_entry *entry = &change->entry;
	struct qd_qmgr_definition qmgr;
	struct qd_error ignored;

	if (entry->class->type == QD_OBJECT_QMGR && qd_entry_is(entry, "CONFIGEV", "ENABLED"))
		return true;
	return is_configuration(entry) && qd_catalog_qmgr(change->catalog, &qmgr, &ignored) == 0 &&
	       qmgr.config_events;
}

void qd_change_announce(struct qd_change *change, bool is_deletion)
{
	struct qd_event_batch event = { .connection = change->catalog->connection,
		                        .command = QD_PCF_CONFIG_EVENT,
		                        .doomed = is_deletion ? change->log : NULL };

	if (!is_wanted(change) || qd_os_random(&event.correl_id, sizeof(event.correl_id)) != 0)
		return;
	if (is_deletion) {
		portray(qd_event_add_part(&event, QD_RC_CONFIG_DELETE_OBJECT, 1, true), change,
		        true);
	} else if (change->entry.version == 0) {
		portray(qd_event_add_part(&event, QD_RC_CONFIG_CREATE_OBJECT, 1, true), change,
		        false);
	} else {
		portray(qd_event_add_part(&event, QD_RC_CONFIG_CHANGE_OBJECT, 1, false), change,
		        true);
		portray(qd_event_add_part(&event, QD_RC_CONFIG_CHANGE_OBJECT, 2, true), change,
		        false);
	}
	(void)qd_event_put(&event, change->unit);
}
