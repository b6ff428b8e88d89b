/*
 * attributes.c - MQINQ and MQSET.
 *
 * A selector is the number that the attribute has in an event, so the tables of format/pcf_names.h
 * lead from it to an MQSC keyword, and from MQSC's words to numbers.
 */
#include "mqi/object.h"

#include "format/number.h"
#include "format/pcf_names.h"

#include <stdio.h>

#define SELECTORS_MAX 256
#define NOT_APPLICABLE '*'

/* Where MQ's field is not as wide as the longest value. */
static const struct {
	char keyword[12];
	size_t width;
} widths[] = {
	{ "ALTDATE", MQ_DATE_LENGTH },
	{ "CFSTRUCT", 12 },
	{ "CRDATE", MQ_DATE_LENGTH },
	{ "QMID", MQ_Q_MGR_IDENTIFIER_LENGTH },
	{ "STGCLASS", 8 },
	{ "VERSION", MQ_VERSION_LENGTH },
};

/* What MQSET can change, and the reason for a value that it cannot have. */
static const struct settable {
	MQLONG selector;
	int reason;
} settables[] = {
	{ MQIA_INHIBIT_GET, MQRC_INHIBIT_VALUE_ERROR },
	{ MQIA_INHIBIT_PUT, MQRC_INHIBIT_VALUE_ERROR },
	{ MQIA_TRIGGER_CONTROL, MQRC_TRIGGER_CONTROL_ERROR },
	{ MQIA_TRIGGER_DEPTH, MQRC_TRIGGER_DEPTH_ERROR },
	{ MQIA_TRIGGER_MSG_PRIORITY, MQRC_TRIGGER_MSG_PRIORITY_ERR },
	{ MQIA_TRIGGER_TYPE, MQRC_TRIGGER_TYPE_ERROR },
	{ MQIA_DIST_LISTS, MQRC_SELECTOR_ERROR },
	{ MQCA_TRIGGER_DATA, MQRC_CHAR_ATTRS_ERROR },
};

/* One call. */
struct request {
	struct mqi_call *call;
	struct mqi_object *object;
	const struct qd_object_class *class;
	MQLONG selector_count;
	const MQLONG *selectors;
	MQLONG integer_count;
	MQLONG *integers;
	MQLONG text_length;
	MQCHAR *text;

	/* How much the selectors so far have called for. */
	size_t integers_used;
	size_t text_used;
};

static int check_arrays(const struct request *request, struct qd_error *error)
{
	if (request->selector_count < 0)
		return qd_fail(error, MQRC_SELECTOR_COUNT_ERROR, "SelectorCount is negative");
	if (request->selector_count > SELECTORS_MAX)
		return qd_fail(error, MQRC_SELECTOR_LIMIT_EXCEEDED,
		               "a call has at most %d selectors", SELECTORS_MAX);
	if (request->selector_count > 0 && !request->selectors)
		return qd_fail(error, MQRC_SELECTOR_ERROR, "Selectors is a null pointer");
	if (request->integer_count < 0)
		return qd_fail(error, MQRC_INT_ATTR_COUNT_ERROR, "IntAttrCount is negative");
	if (request->integer_count > 0 && !request->integers)
		return qd_fail(error, MQRC_INT_ATTRS_ARRAY_ERROR, "IntAttrs is a null pointer");
	if (request->text_length < 0)
		return qd_fail(error, MQRC_CHAR_ATTR_LENGTH_ERROR, "CharAttrLength is negative");
	if (request->text_length > 0 && !request->text)
		return qd_fail(error, MQRC_CHAR_ATTRS_ERROR, "CharAttrs is a null pointer");
	return 0;
}

static int start(struct request *request, MQHOBJ handle, MQLONG option, int reason)
{
	int rc = mqi_object_find_open(request->call, handle, option, reason, &request->object);

	if (rc != 0)
		return rc;
	for (size_t i = 0; !request->class || request->class->type != request->object->type; i++)
		request->class = qd_class_at(i);
	(void)mqi_heed_quiesce(request->call, false);
	return check_arrays(request, request->call->error);
}

static int fail_selector(const struct request *request, MQLONG selector)
{
	return qd_fail(request->call->error, MQRC_SELECTOR_ERROR,
	               "the selector %d is not one for this call on a %s", selector,
	               request->class->noun);
}

/* ---- MQINQ ---- */

/* The row that any type of the family has for the keyword, or NULL. */
static const struct qd_attribute *row_in_family(const struct qd_object_class *own,
                                                const char *keyword)
{
	const struct qd_object_class *class;

	for (size_t i = 0; (class = qd_class_at(i)); i++) {
		const struct qd_attribute *row = NULL;

		while (strcmp(class->family, own->family) == 0 &&
		       (row = qd_attribute_after(class, row)))
			if (strcmp(row->keyword, keyword) == 0)
				return row;
	}
	return NULL;
}

static size_t width_of(const struct qd_attribute *row)
{
	for (size_t i = 0; i < QD_COUNT_OF(widths); i++)
		if (strcmp(widths[i].keyword, row->keyword) == 0)
			return widths[i].width;
	return (size_t)row->max;
}

/* With no value, it does not apply. */
static void add_integer(struct request *request, const struct qd_pcf_name *name, const char *value)
{
	const struct qd_pcf_value *word =
		value ? qd_pcf_value_of_word(name->set, qd_bytes_of(value)) : NULL;
	int64_t number = value ? MQIAV_UNDEFINED : MQIAV_NOT_APPLICABLE;

	if (word)
		number = word->number;
	else if (value && !qd_integer_parse(value, &number))
		number = MQIAV_UNDEFINED;
	if (request->integers_used < (size_t)request->integer_count)
		request->integers[request->integers_used] = (MQLONG)QD_MIN(number, INT32_MAX);
	request->integers_used++;
}

static void add_text(struct request *request, struct qd_bytes value, size_t width, char padding)
{
	for (size_t i = 0; i < width; i++, request->text_used++)
		if (request->text_used < (size_t)request->text_length)
			request->text[request->text_used] =
				(MQCHAR)(i < value.length ? ((const char *)value.data)[i]
			                                  : padding);
}

static void add_names(struct request *request, const char *names)
{
	while (*names != '\0') {
		size_t length = strcspn(names, ",");

		add_text(request, (struct qd_bytes){ names, length }, QD_NAME_MAX, ' ');
		names += length + (names[length] == ',');
	}
}

static int add_attribute(struct request *request, const struct qd_object *object, MQLONG selector)
{
	const struct qd_object_class *class = request->class;
	const struct qd_pcf_name *name = qd_pcf_name_in_family(class->family, selector);
	const struct qd_attribute *row = name ? row_in_family(class, name->keyword) : NULL;
	const char *value = row ? qd_object_value(object, row->keyword) : NULL;

	if (name && strcmp(name->keyword, class->family) == 0)
		add_text(request, qd_bytes_of(request->object->name), QD_NAME_MAX, ' ');
	else if (name && selector == MQIA_Q_TYPE)
		add_integer(request, name, class->keyword);
	else if (!row || row->kind == QD_KIND_WORDS)
		return fail_selector(request, selector);
	else if (selector <= MQIA_LAST)
		add_integer(request, name, value);
	else if (value && row->kind == QD_KIND_NAMES)
		add_names(request, value);
	else
		add_text(request, qd_bytes_of(value ? value : ""), width_of(row),
		         value ? ' ' : NOT_APPLICABLE);
	if (row && !value)
		mqi_warn(request->call, MQRC_SELECTOR_NOT_FOR_TYPE, "a %s has no %s", class->noun,
		         row->keyword);
	return 0;
}

static int inquire(struct request *request)
{
	struct mqi_call *call = request->call;
	struct qd_object object;
	int rc = qd_object_read(call->connection->connection, request->object->type,
	                        request->object->name, QD_READ_STATUS, &object, call->error);

	for (MQLONG i = 0; rc == 0 && i < request->selector_count; i++)
		rc = add_attribute(request, &object, request->selectors[i]);
	qd_object_free(&object);
	if (rc != 0 || call->warning != 0)
		return rc;
	if (request->integers_used > (size_t)request->integer_count)
		mqi_warn(call, MQRC_INT_ATTR_COUNT_TOO_SMALL, "the selectors yield %zu integers",
		         request->integers_used);
	else if (request->text_used > (size_t)request->text_length)
		mqi_warn(call, MQRC_CHAR_ATTRS_TOO_SHORT, "the selectors yield %zu characters",
		         request->text_used);
	return 0;
}

/* ---- MQSET ---- */

struct change {
	struct qd_setting settings[QD_COUNT_OF(settables)];
	char values[QD_COUNT_OF(settables)][MQ_TRIGGER_DATA_LENGTH + 1];
};

static int take_value(struct request *request, const struct qd_pcf_name *name, char *value)
{
	struct qd_error *error = request->call->error;
	const struct qd_pcf_value *word;
	MQLONG number;

	if (name->id > MQIA_LAST) {
		request->text_used += MQ_TRIGGER_DATA_LENGTH;
		if (request->text_used > (size_t)request->text_length)
			return qd_fail(error, MQRC_CHAR_ATTR_LENGTH_ERROR,
			               "CharAttrs is too short for the selectors");
		mqi_unpad(value, request->text + request->text_used - MQ_TRIGGER_DATA_LENGTH,
		          MQ_TRIGGER_DATA_LENGTH);
		return 0;
	}
	if (request->integers_used == (size_t)request->integer_count)
		return qd_fail(error, MQRC_INT_ATTR_COUNT_ERROR,
		               "IntAttrs is too short for the selectors");
	number = request->integers[request->integers_used++];
	word = qd_pcf_value_of_number(name->set, number);
	if (word)
		memcpy(value, word->word, sizeof(word->word));
	else
		(void)snprintf(value, MQ_TRIGGER_DATA_LENGTH, "%d", number);
	return 0;
}

/* Of a selector that is given twice, the later value holds. */
static int add_setting(struct request *request, MQLONG selector, struct change *change)
{
	const struct qd_pcf_name *name = qd_pcf_name_in_family(request->class->family, selector);
	struct qd_error *error = request->call->error;
	char spelled[QD_VALUE_MAX + 1];
	const struct qd_attribute *row;
	size_t index = 0;
	int rc;

	while (index < QD_COUNT_OF(settables) && settables[index].selector != selector)
		index++;
	if (index == QD_COUNT_OF(settables) ||
	    qd_attribute_find(request->class->type, name->keyword, &row, error) != 0)
		return fail_selector(request, selector);
	rc = take_value(request, name, change->values[index]);
	if (rc != 0)
		return rc;
	if (qd_attribute_parse(row, change->values[index], spelled, error) != 0)
		return settables[index].reason;
	change->settings[index] = (struct qd_setting){ row->keyword, change->values[index] };
	if (selector == MQIA_TRIGGER_CONTROL)
		change->settings[index] =
			(struct qd_setting){ strcmp(spelled, "YES") == 0 ? "TRIGGER" : "NOTRIGGER",
			                     NULL };
	return 0;
}

static int set(struct request *request)
{
	struct change change = { 0 };
	struct qd_object_change alteration = {
		.type = request->object->type,
		.name = request->object->name,
		.flags = QD_CHANGE_AS_SET,
		.settings = change.settings,
	};
	int rc = 0;

	for (MQLONG i = 0; rc == 0 && i < request->selector_count; i++)
		rc = add_setting(request, request->selectors[i], &change);
	for (size_t i = 0; i < QD_COUNT_OF(change.settings); i++)
		if (change.settings[i].keyword)
			change.settings[alteration.setting_count++] = change.settings[i];
	if (rc != 0 || alteration.setting_count == 0)
		return rc;
	return qd_object_alter(request->call->connection->connection, &alteration,
	                       request->call->error);
}

/* ---- The verbs ---- */

/* The two take the same arguments.  option is the one that the object must have been opened with.
 */
static void run(MQLONG option, MQHCONN connection, MQHOBJ handle, MQLONG selector_count,
                PMQLONG selectors, MQLONG integer_count, PMQLONG integers, MQLONG text_length,
                PMQCHAR text, PMQLONG comp_code, PMQLONG reason)
{
	struct mqi_call call;
	struct request request = {
		.call = &call,
		.selector_count = selector_count,
		.selectors = selectors,
		.integer_count = integer_count,
		.integers = integers,
		.text_length = text_length,
		.text = text,
	};
	int rc = mqi_enter(&call, connection, comp_code, reason);

	if (rc == 0)
		rc = start(&request, handle, option,
		           option == MQOO_SET ? MQRC_NOT_OPEN_FOR_SET : MQRC_NOT_OPEN_FOR_INQUIRE);
	if (rc == 0)
		rc = option == MQOO_SET ? set(&request) : inquire(&request);
	mqi_leave(&call, rc == MQRC_UNKNOWN_OBJECT_NAME ? MQRC_Q_DELETED : rc);
}

void MQINQ(MQHCONN Hconn, MQHOBJ Hobj, MQLONG SelectorCount, PMQLONG Selectors, MQLONG IntAttrCount,
           PMQLONG IntAttrs, MQLONG CharAttrLength, PMQCHAR CharAttrs, PMQLONG CompCode,
           PMQLONG Reason)
{
	run(MQOO_INQUIRE, Hconn, Hobj, SelectorCount, Selectors, IntAttrCount, IntAttrs,
	    CharAttrLength, CharAttrs, CompCode, Reason);
}

void MQSET(MQHCONN Hconn, MQHOBJ Hobj, MQLONG SelectorCount, PMQLONG Selectors, MQLONG IntAttrCount,
           PMQLONG IntAttrs, MQLONG CharAttrLength, PMQCHAR CharAttrs, PMQLONG CompCode,
           PMQLONG Reason)
{
	run(MQOO_SET, Hconn, Hobj, SelectorCount, Selectors, IntAttrCount, IntAttrs, CharAttrLength,
	    CharAttrs, CompCode, Reason);
}
