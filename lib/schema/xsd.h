/* xsd.h - a compiled XML Schema, for xsd.c and xsd_outline.c. */
#ifndef QD_SCHEMA_XSD_H
#define QD_SCHEMA_XSD_H

#include "format/xml.h"
#include "schema/kind.h"

#ifdef QD_HAVE_LIBXML2

#define QD_XSD_NAMESPACE "http://www.w3.org/2001/XMLSchema"
#define QD_XSD_DOCUMENTS_MAX 100

struct qd_xsd_document {
	const char *location; /* NULL for the first */
	const char *target;   /* its namespace, or that of what includes it; may be empty */
	struct qd_buffer text;
	xmlDoc *tree; /* whose _private points here */
};

struct qd_xsd_schema {
	struct qd_xsd_document documents[QD_XSD_DOCUMENTS_MAX];
	size_t count;
	xmlSchema *compiled;
	xmlSchemaValidCtxt *validator;
};

/* Whether it is the element xs:NAME. */
bool qd_xsd_is(const xmlNode *node, const char *name);

/* The value of an attribute that has no namespace, or else the fallback. */
const char *qd_xsd_attribute(const xmlNode *node, const char *name, const char *fallback);

#define QD_EACH_CHILD(child, node)                                                                 \
	for (const xmlNode *(child) = (node)->children; (child); (child) = (child)->next)

#endif

#endif
