/*
 * xsd_outline.c - the elements and attributes of an XML Schema that libxml2 has found sound.
 *
 * Named types, groups and references are followed to what they stand for, so a version may rename
 * or rearrange those.  A wildcard is no field: like FILLER, it is room for later ones.
 */
#include "schema/xsd.h"

#include "schema/outline.h"

#ifdef QD_HAVE_LIBXML2

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#define STEPS_MAX 5000000 /* groups within groups can multiply without adding a field */
#define NESTING_MAX 2000
#define STEP_BYTES 512
#define UNBOUNDED UINT64_MAX

struct walk {
	struct qd_outline *outline;
	void *globals; /* a tree of struct global */
	uint64_t steps;
	int nesting;
};

struct global {
	const char *name;
	const char *kind; /* "element", "complexType", ... */
	const char *space;
	const xmlNode *node;
};

/* A field that is being described, and those around it. */
struct frame {
	struct walk *walk;
	struct qd_outline_field *field;
	const struct frame *outer;
	const xmlNode *type; /* its complexType, or NULL */
	size_t rank;         /* of its latest member */
	bool inherits_no_elements;
};

/* What the groups around a particle make of it. */
struct occurrence {
	uint64_t least;
	uint64_t most;
	bool is_needed; /* wherever the nearest group is there */
	bool is_ordered;
	bool shares_rank; /* with the other options of a choice */
};

static void describe_type(struct frame *frame, const xmlNode *type);
static void add_content(struct frame *frame, const xmlNode *holder, struct occurrence around);

static const struct occurrence once = { 1, 1, .is_ordered = true };

static bool may_go_on(struct walk *walk)
{
	if (++walk->steps > STEPS_MAX || walk->nesting > NESTING_MAX)
		qd_error_set(&walk->outline->failure, QD_RC_BAD_DATA,
		             "it is too intricate to compare: its groups and types nest too much");
	return walk->outline->failure.reason == 0;
}

static bool is_true(const xmlNode *node, const char *attribute)
{
	const char *value = qd_xsd_attribute(node, attribute, "");

	return strcmp(value, "true") == 0 || strcmp(value, "1") == 0;
}

/* ---- Names ---- */

static const char *target_of(const xmlNode *node)
{
	return ((const struct qd_xsd_document *)node->doc->_private)->target;
}

static int compare_globals(const void *a, const void *b)
{
	const struct global *first = a;
	const struct global *second = b;
	int order = strcmp(first->name, second->name);

	if (order == 0)
		order = strcmp(first->kind, second->kind);
	return order != 0 ? order : strcmp(first->space, second->space);
}

static void list_global(struct walk *walk, const xmlNode *node)
{
	const char *name = qd_xsd_attribute(node, "name", NULL);
	struct global *global = name ? malloc(sizeof(*global)) : NULL;
	struct global **listed = NULL;

	if (global) {
		*global = (struct global){ name, (const char *)node->name, target_of(node), node };
		listed = tsearch(global, &walk->globals, compare_globals);
	}
	if (name && !listed)
		(void)qd_fail_memory(&walk->outline->failure);
	if (!listed || *listed != global)
		free(global);
}

/* Splits a name such as xs:string, by the prefixes that are declared around the node. */
static struct global resolve(const xmlNode *node, const char *qualified)
{
	const char *colon = strchr(qualified, ':');
	struct qd_bytes prefix = { qualified, colon ? (size_t)(colon - qualified) : 0 };
	struct global global = { colon ? colon + 1 : qualified, "", target_of(node), NULL };

	for (; node && node->type == XML_ELEMENT_NODE; node = node->parent) {
		for (const xmlNs *space = node->nsDef; space; space = space->next) {
			if (!qd_bytes_equal(qd_bytes_of(space->prefix ? (char *)space->prefix : ""),
			                    prefix))
				continue;
			global.space = (const char *)space->href;
			return global;
		}
	}
	return global;
}

static const xmlNode *look_up(const struct walk *walk, struct global wanted, const char *kind)
{
	struct global **found;

	wanted.kind = kind;
	found = tfind(&wanted, &walk->globals, compare_globals);
	if (!found) { /* a name without a prefix may also mean one without a namespace */
		wanted.space = "";
		found = tfind(&wanted, &walk->globals, compare_globals);
	}
	return found ? (*found)->node : NULL;
}

/* What its attribute ref stands for, or else the node itself. */
static const xmlNode *declaration_of(const struct walk *walk, const xmlNode *node)
{
	const char *reference = qd_xsd_attribute(node, "ref", NULL);
	const xmlNode *found =
		reference ? look_up(walk, resolve(node, reference), (const char *)node->name)
			  : NULL;

	return found ? found : node;
}

/* ---- Types ---- */

static struct frame inside(const struct frame *outer, const char *separator, const char *step)
{
	return (struct frame){ outer->walk,
		               qd_outline_add(outer->walk->outline, outer->field, separator, step),
		               outer, .type = NULL };
}

static void describe_named_type(struct frame *frame, const xmlNode *node, const char *qualified)
{
	struct global name = resolve(node, qualified);
	const xmlNode *type = look_up(frame->walk, name, "complexType");

	if (!type)
		type = look_up(frame->walk, name, "simpleType");
	if (type && strcmp(name.space, QD_XSD_NAMESPACE) != 0)
		describe_type(frame, type);
	else if (strcmp(name.name, "anyType") != 0)
		qd_buffer_add_text(&frame->field->type, name.name);
}

/* The type that an attribute of the node names, or that the node holds. */
static void describe_given_type(struct frame *frame, const xmlNode *node, const char *attribute)
{
	const char *name = qd_xsd_attribute(node, attribute, NULL);

	if (!frame->field)
		return;
	if (name)
		describe_named_type(frame, node, name);
	QD_EACH_CHILD (child, node)
		if (!name && (qd_xsd_is(child, "complexType") || qd_xsd_is(child, "simpleType")))
			describe_type(frame, child);
}

/* A restriction's enumerations are alternatives, and so are its patterns. */
static void promise_alternatives(struct qd_outline_field *field, const xmlNode *restriction,
                                 const char *facet)
{
	struct qd_promise *promise = NULL;

	QD_EACH_CHILD (child, restriction) {
		if (!qd_xsd_is(child, facet))
			continue;
		if (!promise)
			promise = qd_outline_promise(field, QD_PROMISE_ONE_OF, facet, NULL);
		if (promise)
			QD_TEXTS_ADD(&promise->values, "'%s'",
			             qd_xsd_attribute(child, "value", ""));
	}
}

static void promise_facets(struct qd_outline_field *field, const xmlNode *restriction)
{
	static const struct {
		char facet[sizeof("fractionDigits")];
		char name[sizeof("fractionDigits")];
		enum qd_promise_kind kind;
		bool is_exclusive;
	} facets[] = {
		{ "minInclusive", "minimum", QD_PROMISE_LEAST, false },
		{ "minExclusive", "minimum", QD_PROMISE_LEAST, true },
		{ "maxInclusive", "maximum", QD_PROMISE_MOST, false },
		{ "maxExclusive", "maximum", QD_PROMISE_MOST, true },
		{ "length", "minLength", QD_PROMISE_LEAST, false },
		{ "length", "maxLength", QD_PROMISE_MOST, false },
		{ "minLength", "minLength", QD_PROMISE_LEAST, false },
		{ "maxLength", "maxLength", QD_PROMISE_MOST, false },
		{ "totalDigits", "totalDigits", QD_PROMISE_MOST, false },
		{ "fractionDigits", "fractionDigits", QD_PROMISE_MOST, false },
		{ "whiteSpace", "whiteSpace", QD_PROMISE_EXACT, false },
	};

	QD_EACH_CHILD (child, restriction) {
		for (size_t i = 0; i < QD_COUNT_OF(facets); i++) {
			if (!qd_xsd_is(child, facets[i].facet))
				continue;
			struct qd_promise *promise =
				qd_outline_promise(field, facets[i].kind, facets[i].name,
			                           qd_xsd_attribute(child, "value", ""));

			if (promise)
				promise->is_exclusive = facets[i].is_exclusive;
		}
	}
	promise_alternatives(field, restriction, "enumeration");
	promise_alternatives(field, restriction, "pattern");
}

/* About how many bytes its facets take to describe. */
static size_t weight_of(const xmlNode *restriction)
{
	size_t weight = 0;

	QD_EACH_CHILD (child, restriction)
		if (child->type == XML_ELEMENT_NODE)
			weight += 1 + strlen(qd_xsd_attribute(child, "value", ""));
	return weight;
}

static void describe_union(struct frame *frame, const xmlNode *node)
{
	const char *names = qd_xsd_attribute(node, "memberTypes", "");
	char name[STEP_BYTES];
	uint64_t count = 0;

	qd_buffer_add_text(&frame->field->type, "union");
	for (size_t length; *(names += strspn(names, " ")) != '\0'; names += length, count++) {
		struct frame member = inside(frame, NULL, "(member)");

		length = strcspn(names, " ");
		(void)snprintf(name, sizeof(name), "%.*s", (int)length, names);
		if (member.field)
			describe_named_type(&member, node, name);
	}
	QD_EACH_CHILD (child, node) {
		if (!qd_xsd_is(child, "simpleType"))
			continue;
		struct frame member = inside(frame, NULL, "(member)");

		if (member.field)
			describe_type(&member, child);
		count++;
	}
	qd_outline_promise_count(frame->field, QD_PROMISE_MOST, "count of members", count);
}

/* ---- Attributes and elements ---- */

static void promise_identity(struct qd_outline_field *field, const xmlNode *declaration,
                             const char *default_form)
{
	const xmlNode *root = qd_xml.xmlDocGetRootElement(declaration->doc);
	const char *form =
		qd_xsd_attribute(declaration, "form", qd_xsd_attribute(root, default_form, ""));
	bool is_qualified = declaration->parent == root || strcmp(form, "qualified") == 0;
	const char *space = is_qualified ? target_of(declaration) : "";

	qd_outline_promise(field, QD_PROMISE_EXACT, "namespace", space[0] != '\0' ? space : "none");
}

/* A reference to an attribute may give them in place of its declaration. */
static void promise_values(struct qd_outline_field *field, const xmlNode *node,
                           const xmlNode *declaration)
{
	const char *fixed =
		qd_xsd_attribute(node, "fixed", qd_xsd_attribute(declaration, "fixed", NULL));
	const char *usual =
		qd_xsd_attribute(node, "default", qd_xsd_attribute(declaration, "default", fixed));

	if (fixed)
		qd_outline_promise(field, QD_PROMISE_EXACT, "fixed value", fixed);
	if (usual)
		qd_outline_promise(field, QD_PROMISE_EXACT, "default value", usual);
}

static const char *name_of(const xmlNode *node)
{
	return qd_xsd_attribute(node, "name", qd_xsd_attribute(node, "ref", (char *)node->name));
}

/* One that a restriction has stated again is there already. */
static void add_attribute(const struct frame *outer, const xmlNode *node)
{
	const xmlNode *declaration = declaration_of(outer->walk, node);
	const char *use = qd_xsd_attribute(node, "use", "");
	char path[2 * STEP_BYTES];
	struct frame frame;

	if ((size_t)snprintf(path, sizeof(path), "%s/@%s", outer->field->path,
	                     name_of(declaration)) < sizeof(path) &&
	    qd_outline_find(outer->walk->outline, path))
		return;
	(void)snprintf(path, sizeof(path), "@%s", name_of(declaration));
	frame = inside(outer, "/", path);
	if (!frame.field)
		return;
	if (strcmp(use, "required") == 0)
		qd_outline_promise(frame.field, QD_PROMISE_TRAIT, QD_REQUIRED, NULL);
	promise_identity(frame.field, declaration, "attributeFormDefault");
	promise_values(frame.field, node, declaration);
	if (strcmp(use, "prohibited") == 0)
		qd_buffer_add_text(&frame.field->type, "nothing");
	else
		describe_given_type(&frame, declaration, "type");
}

/* An element with no type of its own has that of the one for which it may stand in. */
static void describe_element(struct frame *frame, const xmlNode *declaration)
{
	while (declaration && may_go_on(frame->walk)) {
		const char *head = qd_xsd_attribute(declaration, "substitutionGroup", NULL);

		describe_given_type(frame, declaration, "type");
		if (!head || frame->field->type.length > 0)
			return;
		declaration = look_up(frame->walk, resolve(declaration, head), "element");
	}
}

static void add_element(struct frame *outer, const xmlNode *node, struct occurrence occurs)
{
	const xmlNode *declaration = declaration_of(outer->walk, node);
	struct frame frame = inside(outer, "/", name_of(declaration));

	if (!frame.field)
		return;
	if (occurs.is_ordered)
		frame.field->rank = outer->rank += !occurs.shares_rank;
	if (occurs.least > 0)
		qd_outline_promise(frame.field, QD_PROMISE_TRAIT, QD_REQUIRED, NULL);
	else if (occurs.is_needed)
		qd_outline_promise(frame.field, QD_PROMISE_TRAIT, QD_REQUIRED_IN_GROUP, NULL);
	if (occurs.least > 1)
		qd_outline_promise_count(frame.field, QD_PROMISE_LEAST, "minOccurs", occurs.least);
	if (occurs.most != UNBOUNDED)
		qd_outline_promise_count(frame.field, QD_PROMISE_MOST, "maxOccurs", occurs.most);
	if (!is_true(declaration, "nillable"))
		qd_outline_promise(frame.field, QD_PROMISE_TRAIT, "free of nil", NULL);
	promise_identity(frame.field, declaration, "elementFormDefault");
	promise_values(frame.field, node, declaration);
	describe_element(&frame, declaration);
}

/* ---- Groups ---- */

static uint64_t times(uint64_t count, const xmlNode *node, const char *attribute)
{
	const char *text = qd_xsd_attribute(node, attribute, "1");
	uint64_t factor = strstr(text, "unbounded") ? UNBOUNDED : strtoull(text, NULL, 10);

	return factor != 0 && count > UNBOUNDED / factor ? UNBOUNDED : count * factor;
}

/* An option that is a sequence goes by the first element that it must have. */
static void add_options(struct walk *walk, const xmlNode *node, struct qd_buffer *names)
{
	const xmlNode *declaration = declaration_of(walk, node);
	bool is_sequence = qd_xsd_is(node, "sequence");

	if (qd_xsd_is(node, "element") || qd_xsd_is(node, "any")) {
		QD_TEXTS_ADD(names, "%s", name_of(declaration));
		return;
	}
	walk->nesting++;
	QD_EACH_CHILD (child, declaration) {
		if (child->type != XML_ELEMENT_NODE || qd_xsd_is(child, "annotation") ||
		    !may_go_on(walk) || (is_sequence && times(1, child, "minOccurs") == 0))
			continue;
		add_options(walk, child, names);
		if (is_sequence)
			break;
	}
	walk->nesting--;
}

/* A reader counts on getting one of the options that it knows. */
static void add_choice(struct frame *frame, const xmlNode *choice, struct occurrence occurs)
{
	struct qd_promise *options =
		occurs.is_needed
			? qd_outline_promise(frame->field, QD_PROMISE_ONE_OF, "choice", NULL)
			: NULL;

	if (options)
		add_options(frame->walk, choice, &options->values);
	frame->rank++;
	occurs.least = 0;
	occurs.shares_rank = true;
	add_content(frame, choice, occurs);
}

static void add_particle(struct frame *frame, const xmlNode *node, struct occurrence occurs)
{
	occurs.least = times(occurs.least, node, "minOccurs");
	occurs.most = times(occurs.most, node, "maxOccurs");
	occurs.is_needed = times(1, node, "minOccurs") > 0;
	if (occurs.most == 0 || frame->inherits_no_elements)
		return;
	if (qd_xsd_is(node, "element")) {
		add_element(frame, node, occurs);
	} else if (qd_xsd_is(node, "choice")) {
		add_choice(frame, node, occurs);
	} else if (qd_xsd_is(node, "group")) {
		add_content(frame, declaration_of(frame->walk, node), occurs);
	} else if (qd_xsd_is(node, "sequence") || qd_xsd_is(node, "all")) {
		occurs.is_ordered &= qd_xsd_is(node, "sequence");
		occurs.shares_rank = false;
		add_content(frame, node, occurs);
	}
}

static void add_content(struct frame *frame, const xmlNode *holder, struct occurrence around)
{
	frame->walk->nesting++;
	QD_EACH_CHILD (child, holder) {
		if (child->type != XML_ELEMENT_NODE || !may_go_on(frame->walk))
			continue;
		if (qd_xsd_is(child, "attribute"))
			add_attribute(frame, child);
		else if (qd_xsd_is(child, "attributeGroup"))
			add_content(frame, declaration_of(frame->walk, child), around);
		else if (qd_xsd_is(child, "any"))
			frame->field->is_closed = false;
		else
			add_particle(frame, child, around);
	}
	frame->walk->nesting--;
}

/* ---- Derivation ---- */

/* A restriction of complex content states its elements again, and inherits only attributes. */
static void describe_derivation(struct frame *frame, const xmlNode *step)
{
	bool is_restriction = qd_xsd_is(step, "restriction");
	bool was_so = frame->inherits_no_elements;

	if (is_restriction) {
		add_content(frame, step, once);
		frame->inherits_no_elements = true;
	}
	describe_given_type(frame, step, "base");
	frame->inherits_no_elements = was_so;
	if (!is_restriction)
		add_content(frame, step, once);
	else if (qd_outline_afford(frame->walk->outline, weight_of(step)))
		promise_facets(frame->field, step);
}

static void describe_parts(struct frame *frame, const xmlNode *holder)
{
	QD_EACH_CHILD (child, holder) {
		if (qd_xsd_is(child, "simpleContent") || qd_xsd_is(child, "complexContent")) {
			describe_parts(frame, child);
		} else if (qd_xsd_is(child, "restriction") || qd_xsd_is(child, "extension")) {
			describe_derivation(frame, child);
		} else if (qd_xsd_is(child, "union")) {
			describe_union(frame, child);
		} else if (qd_xsd_is(child, "list")) {
			struct frame item = inside(frame, NULL, "(item)");

			qd_buffer_add_text(&frame->field->type, "list");
			describe_given_type(&item, child, "itemType");
		}
	}
}

/* Returns whether the type is that of a field around it, in a schema that refers to itself. */
static bool describe_likeness(struct frame *frame, const xmlNode *type)
{
	const struct frame *outer = frame->outer;

	while (outer && outer->type != type)
		outer = outer->outer;
	if (outer)
		qd_buffer_printf(&frame->field->type, "that of %s", outer->field->path);
	return outer != NULL;
}

static void describe_type(struct frame *frame, const xmlNode *type)
{
	bool is_own = qd_xsd_is(type, "complexType") && !frame->type; /* and not inherited */

	if (!may_go_on(frame->walk) || (is_own && describe_likeness(frame, type)))
		return;
	if (is_own) {
		frame->type = type;
		frame->field->is_closed = true;
	}
	frame->walk->nesting++;
	describe_parts(frame, type);
	add_content(frame, type, once);
	frame->walk->nesting--;
	if (is_own && frame->field->type.length == 0)
		qd_buffer_add_text(&frame->field->type,
		                   is_true(type, "mixed") ? "mixed" : "elements");
}

/* ---- The whole ---- */

/* Any global element can be a body's root, and xsi:type can choose any derived type. */
static void add_root(struct frame *whole, const xmlNode *node, struct qd_promise *substitutes)
{
	char mark[STEP_BYTES];

	if (qd_xsd_is(node, "element")) {
		const char *head = qd_xsd_attribute(node, "substitutionGroup", NULL);

		add_element(whole, node, (struct occurrence){ .most = UNBOUNDED });
		if (head && substitutes)
			QD_TEXTS_ADD(&substitutes->values, "%s for %s", name_of(node),
			             resolve(node, head).name);
	}
	QD_EACH_CHILD (child, node) {
		if (!qd_xsd_is(node, "complexType") || !qd_xsd_is(child, "complexContent"))
			continue;
		(void)snprintf(mark, sizeof(mark), "(type %s)", name_of(node));

		struct frame frame = inside(whole, NULL, mark);

		if (frame.field)
			describe_type(&frame, node);
	}
}

void qd_xsd_outline(const struct qd_schema *schema, struct qd_outline *outline)
{
	const struct qd_xsd_schema *xsd = schema->compiled;
	struct walk walk = { .outline = outline };
	struct frame whole = { &walk, qd_outline_add(outline, NULL, NULL, ""), .outer = NULL };
	struct qd_promise *substitutes = NULL;

	outline->whole = "the document";
	if (whole.field) /* A new one is a new option wherever its head is used. */
		substitutes =
			qd_outline_promise(whole.field, QD_PROMISE_ONE_OF, "substitutes", NULL);
	for (size_t i = 0; i < xsd->count; i++)
		QD_EACH_CHILD (child, qd_xml.xmlDocGetRootElement(xsd->documents[i].tree))
			if (child->type == XML_ELEMENT_NODE)
				list_global(&walk, child);
	for (size_t i = 0; whole.field && i < xsd->count; i++)
		QD_EACH_CHILD (child, qd_xml.xmlDocGetRootElement(xsd->documents[i].tree))
			add_root(&whole, child, substitutes);
	tdestroy(walk.globals, free);
}

#else

/* No XSD has been compiled, so this is never reached. */
void qd_xsd_outline(const struct qd_schema *schema, struct qd_outline *outline)
{
	(void)schema;
	(void)qd_xml_load("an XSD", &outline->failure);
}

#endif
