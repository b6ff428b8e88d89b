/*
 * xsd.c - an XML Schema, checked by libxml2.
 *
 * X1  Each document has passed qd_xml_parse, and so has no DOCTYPE, before libxml2 compiles it.
 * X2  While it does, the only documents that it can open are those from the catalog.
 */
#include "schema/xsd.h"

#ifdef QD_HAVE_LIBXML2

#include "base/os.h"

#include <pthread.h>
#include <stdio.h>

#define DECLARATION "<?xml "

bool qd_xsd_is(const xmlNode *node, const char *name)
{
	return node->type == XML_ELEMENT_NODE && strcmp((const char *)node->name, name) == 0 &&
	       node->ns && strcmp((const char *)node->ns->href, QD_XSD_NAMESPACE) == 0;
}

const char *qd_xsd_attribute(const xmlNode *node, const char *name, const char *fallback)
{
	for (const xmlAttr *each = node->properties; each; each = each->next)
		if (!each->ns && strcmp((const char *)each->name, name) == 0)
			return qd_xml_value(each);
	return fallback;
}

/* The length of the XML declaration that the text starts with, or 0. */
static size_t declaration_length(struct qd_bytes text)
{
	const char *end;

	if (!text.data || text.length < strlen(DECLARATION) ||
	    memcmp(text.data, DECLARATION, strlen(DECLARATION)) != 0)
		return 0;
	end = memchr(text.data, '>', text.length);
	return end ? (size_t)(end + 1 - (const char *)text.data) : 0;
}

/* ---- Gathering the documents ---- */

static const struct qd_xsd_document *find_document(const struct qd_xsd_schema *xsd,
                                                   const char *location)
{
	for (size_t i = 1; location && i < xsd->count; i++)
		if (strcmp(xsd->documents[i].location, location) == 0)
			return &xsd->documents[i];
	return NULL;
}

static int fetch(struct qd_xsd_schema *xsd, const xmlNode *reference, qd_schema_importer *import,
                 void *context, struct qd_error *error)
{
	const struct qd_xsd_document *from = reference->doc->_private;
	const char *location = qd_xsd_attribute(reference, "schemaLocation", NULL);
	struct qd_xsd_document *document;

	if (qd_xsd_is(reference, "redefine"))
		return qd_fail(error, QD_RC_BAD_DATA, "redefine is not supported");
	if (!location || find_document(xsd, location))
		return 0;
	if (xsd->count == QD_XSD_DOCUMENTS_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "a schema is at most %d documents",
		               QD_XSD_DOCUMENTS_MAX);
	document = &xsd->documents[xsd->count++];
	document->location = location;
	document->target = qd_xsd_is(reference, "include") ? from->target : "";
	return import(context, location, &document->text, error);
}

/* X1 */
static int read_document(struct qd_xsd_schema *xsd, struct qd_xsd_document *document,
                         qd_schema_importer *import, void *context, struct qd_error *error)
{
	const xmlNode *root;
	int rc;

	qd_xml_mend_declaration(&document->text);
	rc = qd_xml_parse(qd_buffer_bytes(&document->text), &document->tree, error);
	if (rc != 0)
		return rc;
	document->tree->_private = document;
	root = qd_xml.xmlDocGetRootElement(document->tree);
	if (!qd_xsd_is(root, "schema"))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "it is XML, but its root is not the schema of " QD_XSD_NAMESPACE);
	document->target = qd_xsd_attribute(root, "targetNamespace", document->target);
	QD_EACH_CHILD (child, root) {
		if (qd_xsd_is(child, "import") || qd_xsd_is(child, "include") ||
		    qd_xsd_is(child, "redefine"))
			rc = fetch(xsd, child, import, context, error);
		if (rc != 0) {
			qd_error_prefix(error, "line %ld: ", qd_xml.xmlGetLineNo(child));
			return rc;
		}
	}
	return 0;
}

/* ---- Compiling; X2 ---- */

static _Thread_local const struct qd_xsd_schema *being_compiled;
static xmlExternalEntityLoader usual_loader;

/* libxml2 has one loader for the whole process, whose other uses are left as they were. */
static xmlParserInput *load(const char *url, const char *id, xmlParserCtxt *parser)
{
	const struct qd_xsd_document *document;
	xmlParserInputBuffer *input;

	if (!being_compiled)
		return usual_loader(url, id, parser);
	document = find_document(being_compiled, url);
	if (!document)
		return NULL;
	input = qd_xml.xmlParserInputBufferCreateMem((const char *)document->text.data,
	                                             (int)document->text.length,
	                                             XML_CHAR_ENCODING_NONE);
	return input ? qd_xml.xmlNewIOInputStream(parser, input, XML_CHAR_ENCODING_NONE) : NULL;
}

static void install_loader(void)
{
	usual_loader = qd_xml.xmlGetExternalEntityLoader();
	qd_xml.xmlSetExternalEntityLoader(load);
}

static void keep_first_fault(void *first, qd_xml_fault *fault)
{
	struct qd_error *error = first;

	if (fault->level < XML_ERR_ERROR || error->reason != 0)
		return;
	(void)qd_xml_fail(fault, error);
	if (error->text[strlen(error->text) - 1] == '.')
		error->text[strlen(error->text) - 1] = '\0';
}

static int compile_documents(struct qd_xsd_schema *xsd, struct qd_error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct qd_buffer *text = &xsd->documents[0].text;
	xmlSchemaParserCtxt *parser =
		qd_xml.xmlSchemaNewMemParserCtxt((const char *)text->data, (int)text->length);

	if (!parser)
		return qd_fail_memory(error);
	pthread_once(&once, install_loader);
	error->reason = 0;
	qd_xml.xmlSchemaSetParserStructuredErrors(parser, keep_first_fault, error);
	being_compiled = xsd;
	xsd->compiled = qd_xml.xmlSchemaParse(parser);
	being_compiled = NULL;
	qd_xml.xmlSchemaFreeParserCtxt(parser);
	if (error->reason != 0)
		return error->reason;
	if (!xsd->compiled)
		return qd_fail(error, QD_RC_BAD_DATA, "libxml2 cannot use it as a schema");
	xsd->validator = qd_xml.xmlSchemaNewValidCtxt(xsd->compiled);
	return xsd->validator ? 0 : qd_fail_memory(error);
}

static int compile(struct qd_schema *schema, qd_schema_importer *import, void *context,
                   struct qd_error *error)
{
	struct qd_xsd_schema *xsd = qd_os_allocate(sizeof(*xsd));
	int rc = qd_xml_load("an XSD", error);

	schema->compiled = xsd;
	if (!xsd)
		return qd_fail_memory(error);
	xsd->documents[xsd->count++].target = "";
	qd_buffer_add(&xsd->documents[0].text, schema->text.data, schema->text.length);
	for (size_t i = 0; rc == 0 && i < xsd->count; i++)
		rc = read_document(xsd, &xsd->documents[i], import, context, error);
	return rc != 0 ? rc : compile_documents(xsd, error);
}

/* ---- Bodies ---- */

static int validate(struct qd_schema *schema, struct qd_bytes body, int32_t ccsid,
                    struct qd_error *error)
{
	const struct qd_xsd_schema *xsd = schema->compiled;
	int rc = qd_schema_to_utf8(schema, ccsid, &body, error);
	xmlDoc *document;
	int outcome;

	/* What was converted is no longer in the encoding that it declares. */
	if (rc == 0 && !qd_ccsid_is_utf8(ccsid) && declaration_length(body) > 0)
		memset(schema->converted.data, ' ', declaration_length(body));
	if (rc == 0)
		rc = qd_xml_parse(body, &document, error);
	if (rc != 0)
		return rc;
	error->reason = 0;
	qd_xml.xmlSchemaSetValidStructuredErrors(xsd->validator, keep_first_fault, error);
	outcome = qd_xml.xmlSchemaValidateDoc(xsd->validator, document);
	qd_xml.xmlFreeDoc(document);
	if (outcome != 0 && error->reason == 0)
		return qd_fail(error, QD_RC_BAD_DATA, "libxml2 could not check it");
	return error->reason;
}

static void free_compiled(void *compiled)
{
	struct qd_xsd_schema *xsd = compiled;

	if (xsd->validator)
		qd_xml.xmlSchemaFreeValidCtxt(xsd->validator);
	if (xsd->compiled)
		qd_xml.xmlSchemaFree(xsd->compiled);
	for (size_t i = 0; i < xsd->count; i++) {
		if (xsd->documents[i].tree)
			qd_xml.xmlFreeDoc(xsd->documents[i].tree);
		qd_buffer_free(&xsd->documents[i].text);
	}
	qd_os_free(xsd);
}

const struct qd_kind qd_xsd_kind = { "xsd", compile, validate, free_compiled };

#else

static int compile(struct qd_schema *schema, qd_schema_importer *import, void *context,
                   struct qd_error *error)
{
	(void)schema;
	(void)import;
	(void)context;
	return qd_xml_load("an XSD", error);
}

const struct qd_kind qd_xsd_kind = { "xsd", compile, NULL, NULL };

#endif
