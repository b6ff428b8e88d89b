/* element.c - read elements strictly, so that a slip is an error and not a binding that is deaf. */
#include "capture/reader.h"

#ifdef QD_HAVE_LIBXML2

#include "base/spelling.h"
#include "format/number.h"

#include <stdarg.h>
#include <stdio.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

void qd_element_blame(struct qd_binding_reader *reader, const xmlNode *element, int rc,
                      const struct qd_error *cause)
{
	if (rc == 0 || reader->rc != 0)
		return;
	if (rc != QD_RC_NO_SUCH_FILE && rc != QD_RC_STORAGE_NOT_AVAILABLE)
		rc = QD_RC_BAD_DATA;
	reader->rc = qd_fail(reader->error, rc, "line %ld: %s", qd_xml.xmlGetLineNo(element),
	                     cause->text);
}

void qd_element_refuse(struct qd_binding_reader *reader, const xmlNode *element, const char *format,
                       ...)
{
	struct qd_error cause;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(cause.text, sizeof(cause.text), format, arguments);
	va_end(arguments);
	qd_element_blame(reader, element, QD_RC_BAD_DATA, &cause);
}

static bool is_called(const xmlChar *actual, const char *name)
{
	return strcasecmp((const char *)actual, name) == 0;
}

static void check_name(struct qd_binding_reader *reader, const xmlNode *place, const xmlNode *owner,
                       const char *kind, const xmlChar *name, const char *allowed)
{
	struct qd_spelling spelling = qd_spelling_of((const char *)name);
	struct qd_error cause;

	for (const char *at = allowed; *at != '\0'; at += strspn(at, " ")) {
		char word[QD_SPELLING_MAX + 1];
		size_t length = strcspn(at, " ");

		(void)snprintf(word, sizeof(word), "%.*s", (int)length, at);
		if (is_called(name, word))
			return;
		qd_spelling_offer(&spelling, word);
		at += length;
	}
	qd_error_set(&cause, QD_RC_BAD_DATA, "<%s> has no %s '%.64s'", owner->name, kind, name);
	if (!qd_spelling_suggest(&spelling, &cause) && allowed[0] != '\0')
		qd_error_append(&cause, "; it has: %s", allowed);
	qd_element_blame(reader, place, QD_RC_BAD_DATA, &cause);
}

static bool is_blank(const xmlChar *text)
{
	return !text || text[strspn((const char *)text, " \t\r\n")] == '\0';
}

void qd_element_check(struct qd_binding_reader *reader, const xmlNode *element,
                      const char *attributes, const char *children)
{
	/* One with a namespace, such as xsi:schemaLocation, is for somebody else. */
	for (const xmlAttr *each = element->properties; each; each = each->next)
		if (!each->ns)
			check_name(reader, element, element, "attribute", each->name, attributes);
	for (const xmlNode *each = element->children; each; each = each->next) {
		if (each->type == XML_ELEMENT_NODE)
			check_name(reader, each, element, "element", each->name, children);
		else if (each->type == XML_TEXT_NODE && !is_blank(each->content))
			qd_element_refuse(reader, element, "<%s> takes no text", element->name);
	}
}

const xmlNode *qd_element_next(const xmlNode *parent, const char *name, const xmlNode *after)
{
	if (!parent)
		return NULL;
	for (const xmlNode *each = after ? after->next : parent->children; each; each = each->next)
		if (each->type == XML_ELEMENT_NODE && is_called(each->name, name))
			return each;
	return NULL;
}

const xmlNode *qd_element_only(struct qd_binding_reader *reader, const xmlNode *parent,
                               const char *name, bool is_needed)
{
	const xmlNode *first = qd_element_next(parent, name, NULL);
	const xmlNode *second = first ? qd_element_next(parent, name, first) : NULL;

	if (!first && is_needed)
		qd_element_refuse(reader, parent, "<%s> needs <%s>", parent->name, name);
	if (second)
		qd_element_refuse(reader, second, "<%s> takes only one <%s>", parent->name, name);
	return first;
}

const char *qd_element_attribute(const xmlNode *element, const char *name)
{
	for (const xmlAttr *each = element ? element->properties : NULL; each; each = each->next)
		if (!each->ns && is_called(each->name, name))
			return qd_xml_value(each);
	return NULL;
}

const char *qd_element_needed(struct qd_binding_reader *reader, const xmlNode *element,
                              const char *name)
{
	const char *value = qd_element_attribute(element, name);

	if (!value)
		qd_element_refuse(reader, element, "<%s> needs the attribute %s", element->name,
		                  name);
	return value ? value : "";
}

/* It has to serve as a tag, a key and a word on the command line. */
const char *qd_element_name(struct qd_binding_reader *reader, const xmlNode *element)
{
	const char *name = qd_element_needed(reader, element, "name");
	size_t length = strspn(name, LETTERS "0123456789.-");

	if (strspn(name, LETTERS) == 0 || name[length] != '\0' || length > QD_BINDING_NAME_MAX)
		qd_element_refuse(reader, element,
		                  "'%.64s' is not a name: up to %d letters, digits and . - _, with "
		                  "a letter or _ first",
		                  name, QD_BINDING_NAME_MAX);
	return name;
}

size_t qd_element_number(struct qd_binding_reader *reader, const xmlNode *element, const char *name,
                         size_t highest)
{
	const char *text = qd_element_attribute(element, name);
	int64_t number = 0;

	if (!text || (qd_integer_parse(text, &number) && (uint64_t)number <= highest))
		return (size_t)number;
	qd_element_refuse(reader, element, "%s '%.64s' is not a whole number from 0 to %zu", name,
	                  text, highest);
	return 0;
}

unsigned qd_element_choose(struct qd_binding_reader *reader, const xmlNode *element,
                           const char *what, struct qd_bytes word, const char *const choices[])
{
	struct qd_error cause;

	for (unsigned i = 0; choices[i]; i++)
		if (strlen(choices[i]) == word.length &&
		    strncasecmp(choices[i], word.data, word.length) == 0)
			return i;
	qd_error_set(&cause, QD_RC_BAD_DATA, "'%.*s' is not %s; choose from",
	             (int)QD_MIN(word.length, QD_SPELLING_MAX), (const char *)word.data, what);
	for (unsigned i = 0; choices[i]; i++)
		qd_error_append(&cause, "%s %s", i > 0 ? "," : "", choices[i]);
	qd_element_blame(reader, element, QD_RC_BAD_DATA, &cause);
	return 0;
}

void *qd_element_add(struct qd_binding_reader *reader, const xmlNode *element,
                     struct qd_buffer *list, size_t bytes)
{
	void *room;

	if (++reader->item_count > QD_BINDING_ITEMS_MAX)
		qd_element_refuse(reader, element,
		                  "a binding has at most %d captures, data items and filters",
		                  QD_BINDING_ITEMS_MAX);
	if (reader->rc != 0)
		return NULL;
	room = qd_buffer_extend(list, bytes);
	if (room)
		return memset(room, 0, bytes);
	reader->rc = qd_fail_memory(reader->error);
	return NULL;
}

#endif
