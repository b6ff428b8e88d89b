/* xml.c - load libxml2, parse with all that reaches outside turned off, and escape text. */
#include "format/xml.h"

#include "format/escape.h"

#ifdef QD_HAVE_LIBXML2

#include <limits.h>
#include <pthread.h>

#if LIBXML_VERSION >= 21400
#define LIBRARY_FILE "libxml2.so.16"
#else
#define LIBRARY_FILE "libxml2.so.2"
#endif

#define PARSE_OPTIONS (XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_BIG_LINES)

struct qd_xml qd_xml;
static struct qd_library library = QD_LIBRARY(LIBRARY_FILE, QD_XML_FUNCTIONS, &qd_xml);

int qd_xml_load(const char *purpose, struct qd_error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int rc = qd_library_load(&library, purpose, error);

	if (rc == 0)
		pthread_once(&once, qd_xml.xmlInitParser);
	return rc;
}

int qd_xml_fail(qd_xml_fault *fault, struct qd_error *error)
{
	const char *words = fault->message ? fault->message : "it is not XML";

	return qd_fail(error, QD_RC_BAD_DATA, "line %d: %.*s", fault->line,
	               (int)strcspn(words, "\n"), words);
}

static void keep_first_fault(void *context, qd_xml_fault *fault)
{
	const xmlParserCtxt *parser = context;
	struct qd_error *first = parser->_private;
	const xmlParserInput *input = parser->input;

	if (fault->level < XML_ERR_ERROR || first->reason != 0)
		return;
	(void)qd_xml_fail(fault, first);
	if (input && input->cur && input->cur < input->end)
		qd_error_show_character(first, input->cur, (size_t)(input->end - input->cur));
}

static void refuse_doctype(void *context, const xmlChar *name, const xmlChar *public_id,
                           const xmlChar *system_id)
{
	xmlParserCtxt *parser = context;

	(void)name;
	(void)public_id;
	(void)system_id;
	qd_error_set(parser->_private, QD_RC_BAD_DATA,
	             "line %d: a DOCTYPE is not allowed; take it out", parser->input->line);
	qd_xml.xmlStopParser(parser);
}

int qd_xml_parse(struct qd_bytes text, xmlDoc **document, struct qd_error *error)
{
	struct qd_error first = { 0 };
	xmlParserCtxt *parser;
	int rc = qd_xml_load("reading XML", error);

	*document = NULL;
	if (rc != 0)
		return rc;
	if (text.length == 0 || text.length > INT_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "it is %s",
		               text.length ? "too long" : "empty");
	parser = qd_xml.xmlNewParserCtxt();
	if (!parser)
		return qd_fail_memory(error);
	parser->_private = &first;
	parser->sax->serror = keep_first_fault;
	parser->sax->internalSubset = refuse_doctype;
	*document = qd_xml.xmlCtxtReadMemory(parser, text.data, (int)text.length, NULL, NULL,
	                                     PARSE_OPTIONS);
	qd_xml.xmlFreeParserCtxt(parser);
	if (first.reason == 0)
		return *document ? 0 : qd_fail(error, QD_RC_BAD_DATA, "it is not XML");
	qd_xml.xmlFreeDoc(*document);
	*document = NULL;
	*error = first;
	return QD_RC_BAD_DATA;
}

#else

int qd_xml_load(const char *purpose, struct qd_error *error)
{
	return qd_fail(error, QD_RC_UNAVAILABLE,
	               "%s needs libxml2, which this build left out; install its headers and "
	               "build again",
	               purpose);
}

#endif

static void blank_out(char *at, const char *end)
{
	for (; at < end; at++)
		*at = *at == '\n' ? '\n' : ' ';
}

static bool has(const char *start, const char *end, const char *word)
{
	const char *found = strcasestr(start, word);

	return found && found < end;
}

void qd_xml_mend_declaration(struct qd_buffer *xml)
{
	char *text = (char *)qd_buffer_text(xml);
	size_t blanks = strspn(text, " \t\r\n");
	char *end = strstr(text, "?>");
	size_t lines = 0;

	if (strncmp(text + blanks, "<?xml", strlen("<?xml")) != 0 || !end)
		return;
	end += strlen("?>");
	/* A file in UTF-16 has been turned into UTF-8, but still says what it was. */
	if (has(text, end, "UTF-16") || has(text, end, "UTF-32")) {
		blank_out(text, end);
		return;
	}
	/* XML allows no blank before its declaration, so they go behind it. */
	for (size_t i = 0; i < blanks; i++)
		lines += text[i] == '\n';
	memmove(text, text + blanks, (size_t)(end - text) - blanks);
	memset(end - blanks, ' ', blanks);
	memset(end - blanks, '\n', lines);
}

/* XML has no way at all to write most control characters, or U+FFFE and U+FFFF. */
static bool is_fit_for_xml(struct qd_bytes text)
{
	const uint8_t *bytes = text.data;

	for (size_t i = 0; i < text.length; i++)
		if ((bytes[i] < ' ' && bytes[i] != '\t' && bytes[i] != '\n' && bytes[i] != '\r') ||
		    (bytes[i] == 0xef && bytes[i + 1] == 0xbf && bytes[i + 2] >= 0xbe))
			return false;
	return true;
}

void qd_xml_add_text(struct qd_buffer *out, struct qd_bytes text, struct qd_bytes stored)
{
	const uint8_t *bytes = text.data;

	if (!is_fit_for_xml(text)) {
		qd_buffer_add_text(out, "<hex>");
		qd_hex_encode(out, stored);
		qd_buffer_add_text(out, "</hex>");
		return;
	}
	for (size_t i = 0; i < text.length; i++) {
		if (bytes[i] == '&')
			qd_buffer_add_text(out, "&amp;");
		else if (bytes[i] == '<' || bytes[i] == '>')
			qd_buffer_add_text(out, bytes[i] == '<' ? "&lt;" : "&gt;");
		else if (bytes[i] < ' ')
			qd_buffer_printf(out, "&#%d;", bytes[i]);
		else
			qd_buffer_add_byte(out, bytes[i]);
	}
}
