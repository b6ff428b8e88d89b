/*
 * xml.h - read XML through libxml2, which is loaded on first use.
 *
 * A document is only ever the bytes that were given.  One with a DOCTYPE is refused, so no entity
 * can name a file or a server, or multiply the text.
 */
#ifndef QD_FORMAT_XML_H
#define QD_FORMAT_XML_H

#include "base/buffer.h"
#include "base/library.h"

/* Fails with QD_RC_UNAVAILABLE, also in a build that has no libxml2. */
int qd_xml_load(const char *purpose, struct qd_error *error);

#ifdef QD_HAVE_LIBXML2

#include <libxml/parser.h>
#include <libxml/xmlschemas.h>

/* clang-format off */
#define QD_XML_FUNCTIONS(X) \
	X(xmlCtxtReadMemory) \
	X(xmlDocGetRootElement) \
	X(xmlFreeDoc) \
	X(xmlFreeParserCtxt) \
	X(xmlGetExternalEntityLoader) \
	X(xmlGetLineNo) \
	X(xmlInitParser) \
	X(xmlNewIOInputStream) \
	X(xmlNewParserCtxt) \
	X(xmlParserInputBufferCreateMem) \
	X(xmlSchemaFree) \
	X(xmlSchemaFreeParserCtxt) \
	X(xmlSchemaFreeValidCtxt) \
	X(xmlSchemaNewMemParserCtxt) \
	X(xmlSchemaNewValidCtxt) \
	X(xmlSchemaParse) \
	X(xmlSchemaSetParserStructuredErrors) \
	X(xmlSchemaSetValidStructuredErrors) \
	X(xmlSchemaValidateDoc) \
	X(xmlSetExternalEntityLoader) \
	X(xmlStopParser)
/* clang-format on */

/* Usable once qd_xml_load or qd_xml_parse has succeeded. */
extern struct qd_xml {
	QD_XML_FUNCTIONS(QD_LIBRARY_POINTER)
} qd_xml;

/* What a handler of libxml2's errors is given. */
#if LIBXML_VERSION >= 21200
typedef const xmlError qd_xml_fault;
#else
typedef xmlError qd_xml_fault;
#endif

/* Turns one into QD_RC_BAD_DATA, as "line 7: " and its words. */
int qd_xml_fail(qd_xml_fault *fault, struct qd_error *error);

/* Fails with the first fault.  Free the document with qd_xml.xmlFreeDoc. */
int qd_xml_parse(struct qd_bytes text, xmlDoc **document, struct qd_error *error);

/* The value of one of a parsed document's attributes; it lasts as long as the document. */
static inline const char *qd_xml_value(const xmlAttr *attribute)
{
	const xmlNode *text = attribute->children;

	return text && text->content ? (const char *)text->content : "";
}

#endif

/* Makes fit to parse a file that text.h has read.  Its lines keep their numbers. */
void qd_xml_mend_declaration(struct qd_buffer *xml);

/*
 * Adds UTF-8 text as what goes between two tags.  If XML cannot hold it, this adds a <hex> element
 * of the bytes that it was stored as.  It needs no library.
 */
void qd_xml_add_text(struct qd_buffer *out, struct qd_bytes text, struct qd_bytes stored);

#endif
