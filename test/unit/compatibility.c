/* compatibility.c - which changes to a schema of each kind would break its readers. */
#include "schema.h"

#include "schema/outline.h"

static enum qd_schema_kind kind;
static const char *original;
static struct qd_buffer warnings;

static void make_outline(const char *text, struct qd_outline *outline)
{
	struct qd_schema schema = { 0 };

	if (compile(&schema, kind, text) != 0 || qd_outline_make(&schema, outline, &error) != 0)
		FAIL("%s: %s", text, error.text);
	qd_schema_free(&schema);
}

/* Replaces a part of the original, and expects just these breaks, with commas between. */
static void change(const char *part, const char *replacement, const char *expected)
{
	const char *at = strstr(original, part);
	struct qd_outline old = { 0 };
	struct qd_outline new = { 0 };
	struct qd_buffer breaks = { 0 };
	struct qd_buffer text = { 0 };

	CHECK(at);
	qd_buffer_printf(&text, "%.*s%s%s", (int)(at - original), original, replacement,
	                 at + strlen(part));
	make_outline(original, &old);
	make_outline(qd_buffer_text(&text), &new);
	qd_buffer_clear(&warnings);
	qd_buffer_add(&warnings, new.warnings.data, new.warnings.length);
	qd_outline_compare(&old, &new, &breaks, &warnings);
	qd_buffer_clear(&text);
	CHECK_TEXT(qd_texts_join(&breaks, &text), expected);
	qd_outline_free(&old);
	qd_outline_free(&new);
	qd_buffer_free(&breaks);
	qd_buffer_free(&text);
}

/* ---- Copybooks ---- */

static void start_from_copybook(void)
{
	kind = QD_SCHEMA_COPYBOOK;
	original =
		"01 R.\n"
		" 05 HEAD.\n 10 CODE-A PIC X(4).\n 10 CODE-B PIC X(4).\n 10 HEAD-FILLER PIC X(4).\n"
		" 05 CENTS PIC S9(5)V99 COMP-3.\n"
		" 05 PART OCCURS 2.\n 10 N PIC 9(3).\n 10 FILLER PIC X.\n"
		" 05 FILLER PIC X(16).\n";
}

TEST(a_record_may_use_its_filler_named_or_not)
{
	start_from_copybook();
	change("05 FILLER PIC X(16).", "05 NEW PIC X(6). 05 FILLER PIC X(10).", "");
	change("10 HEAD-FILLER PIC X(4).", "10 NEW PIC X. 10 HEAD-FILLER PIC X(3).", "");
	change("10 FILLER PIC X.", "10 FLAG PIC X.", "");
	change("05 FILLER PIC X(16).", "05 FILLER-1 PIC X(16).\n 05 NEW REDEFINES FILLER-1 PIC 9.",
	       "");
	change("CENTS PIC S9(5)V99 COMP-3", "cents pic s99999v9(2) packed-decimal", "");
	CHECK_INT(warnings.length, 0);
}

TEST(under_a_fifth_of_filler_is_a_warning)
{
	start_from_copybook();
	change("05 FILLER PIC X(16).", "05 NEW PIC X(14). 05 FILLER PIC XX.", "");
	CHECK_INT(warnings.length, 0);
	change("05 FILLER PIC X(16).", "05 NEW PIC X(15). 05 FILLER PIC X.", "");
	CHECK_CONTAINS(qd_buffer_text(&warnings),
	               "only 7 of the record's 40 bytes (17%) are FILLER");
}

TEST(a_record_keeps_its_fields_and_its_length)
{
	start_from_copybook();
	change("CODE-B", "FILLER", "HEAD.CODE-B is removed");
	change("CODE-A PIC X(4).\n 10 CODE-B", "CODE-B PIC X(4).\n 10 CODE-A",
	       "HEAD.CODE-A is moved from offset 0 to 4, HEAD.CODE-B is moved from offset 4 to 0");
	change("05 CENTS", "10 CENTS", "CENTS is moved to HEAD.CENTS");
	change("S9(5)V99", "S9(7)",
	       "CENTS is retyped from packed S9(5)V9(2) of 4 bytes to packed S9(7) of 4 bytes");
	change("FILLER PIC X(16)", "K PIC 9. 05 T PIC X OCCURS 1 TO 15 DEPENDING ON K",
	       "the record changes its count of varying tables from 0 to 1");
	change("9(3)", "9(3) BLANK WHEN ZERO",
	       "PART.N is retyped from zoned 9(3) of 3 bytes to zoned 9(3) blank when zero of 3 bytes");
	change("X(16)", "X(17)", "the record changes its length from 40 to 41");
	change("10 FILLER PIC X.\n 05 FILLER PIC X(16)", "10 FILLER PIC XX.\n 05 FILLER PIC X(14)",
	       "PART is retyped from group of 4 bytes, 2 times to group of 5 bytes, 2 times");
	change("COMP-3.", "COMP-3.\n 05 WORD REDEFINES CENTS PIC X(4).",
	       "CENTS is no longer free of REDEFINES");
}

/* ---- JSON Schema ---- */

static void start_from_json(void)
{
	kind = QD_SCHEMA_JSON;
	original =
		"{'type':'object','required':['id'],'additionalProperties':false,'properties':{"
		"'id':{'type':'string','maxLength':8,'pattern':'^P'},"
		"'unit':{'enum':['EUR','USD']},"
		"'lines':{'items':{'$ref':'#/$defs/line'}},"
		"'way':{'oneOf':[{'type':'null'},{'required':['iban']}],'not':{'maximum':0}},"
		"'next':{'$ref':'#/$defs/link'}},"
		"'$defs':{'line':{'properties':{'cents':{'type':'integer','minimum':1}}},"
		"'link':{'properties':{'more':{'$ref':'#/$defs/link'},'hop':{'type':'number'}}}}}";
}

TEST(json_may_gain_fields_and_stricter_rules)
{
	start_from_json();
	change("'maxLength':8", "'maxLength':7,'minLength':1,'title':'x'", "");
	change("'EUR','USD'", "'USD'", "");
	change("'minimum':1", "'exclusiveMinimum':1.0", "");
	change("{'$ref':'#/$defs/line'}", "{'allOf':[{'type':'object'},{'$ref':'#/$defs/line'}]}",
	       "");
	CHECK_INT(warnings.length, 0);
	change("'unit'", "'note':{},'unit'", "");
	CHECK_CONTAINS(qd_buffer_text(&warnings), "note is new, so a consumer that validates");
	change("['id']", "['id','unit']", "");
	CHECK_CONTAINS(qd_buffer_text(&warnings), "unit is now required");
}

TEST(json_keeps_its_fields)
{
	start_from_json();
	change("'unit'", "'currency'", "unit is removed");
	change("'lines':{'items':{'$ref':'#/$defs/line'}},", "", "lines is removed");
	change("'unit':{'enum':['EUR','USD']}", "'sum':{'properties':{'unit':{}}}",
	       "unit is moved to sum.unit");
	change("'integer'", "'number'", "lines[].cents is retyped from integer to number");
	change("'type':'string'", "'type':['string','null']",
	       "id is retyped from string to string or null");
	change("'hop':{'type':'number'}", "'hop':{}",
	       "next.hop is retyped from number to any, "
	       "next.more.hop is retyped from number to any");
}

TEST(json_keeps_its_rules)
{
	start_from_json();
	change("['id']", "[]", "id is no longer required");
	change("'maxLength':8", "'maxLength':9", "id changes its maxLength from 8 to 9");
	change(",'pattern':'^P'", "", "id loses its pattern");
	change("'USD'", "'USD','GBP'", "unit gains \"GBP\" in its enum");
	change("'minimum':1", "'minimum':0.99999999999999999999",
	       "lines[].cents changes its minimum from 1 to 0.99999999999999999999");
	change("['iban']}", "['iban']},true", "way changes its oneOf's length from 2 to 3");
	change("['iban']", "['card']", "way(oneOf 1).iban is removed");
	change("'maximum':0", "'maximum':-1", "way changes its condition 'not'");
}

TEST(a_new_field_keeps_the_rule_for_those_that_were_not_listed)
{
	kind = QD_SCHEMA_JSON;
	original =
		"{'required':['old'],'additionalProperties':{'properties':{'n':{'type':'string'}}},"
		"'properties':{'list':{'items':{'maximum':9}}}}";
	change("'list'", "'new':{'properties':{'n':{'type':'string','maxLength':2}}},'list'", "");
	change("'list'", "'new':{'properties':{'n':{'type':'null'}}},'list'",
	       "new.n is retyped from string to null");
	change("'list'", "'old':{},'list'", "old.n is removed");
	change("'required'", "'patternProperties':{'^x':{}},'required'",
	       "old.n is removed, /^x/.n is removed");
	change("'items'", "'prefixItems':[{'maximum':8}],'items'", "");
	change("'items'", "'prefixItems':[{}],'items'", "list[0] loses its maximum");
}

TEST(no_rule_hides_behind_another_of_its_kind)
{
	kind = QD_SCHEMA_JSON;
	original = "{'allOf':[{'anyOf':[true,true]},{'anyOf':[{'minimum':1},{'maximum':-1}]},"
		   "{'if':{'const':1},'then':false},{'if':{'const':2},'then':true}]}";
	change("{'maximum':-1}", "{'maximum':-1},{}",
	       "the body changes its anyOf#2's length from 2 to 3");
	change("1},'then':false},{'if':{'const':2", "2},'then':false},{'if':{'const':1",
	       "the body changes its condition 'if', the body changes its condition 'if#2'");
	change("false},{'if':{'const':2},'then':true", "true},{'if':{'const':2},'then':false",
	       "(then) is removed");
}

TEST(a_stricter_part_may_not_let_more_through)
{
	kind = QD_SCHEMA_JSON;
	original = "{'contains':{'minimum':1},'maxContains':2,'not':{'type':'object'}}";
	change("'maxContains'", "'minContains':0,'maxContains'",
	       "the body changes its minContains from 1 to 0");
	change("'minimum':1", "'minimum':5", "the body changes its condition 'contains'");
	change("'object'", "'object','additionalProperties':false",
	       "the body changes its condition 'not'");
}

/* Ends two objects, and frees the text. */
static void expect_too_intricate(struct qd_buffer *text)
{
	struct qd_outline outline = { 0 };
	struct qd_schema schema = { 0 };

	qd_buffer_add_text(text, "}}");
	CHECK_OK(compile(&schema, QD_SCHEMA_JSON, qd_buffer_text(text)));
	CHECK_REASON(qd_outline_make(&schema, &outline, &error), QD_RC_BAD_DATA);
	CHECK_CONTAINS(error.text, "to compare");
	qd_outline_free(&outline);
	qd_schema_free(&schema);
	qd_buffer_free(text);
}

TEST(a_schema_that_multiplies_is_refused_at_its_limit)
{
	struct qd_buffer text = { 0 };

	qd_buffer_add_text(&text, "{'$ref':'#/$defs/0','$defs':{'40':{}");
	for (int i = 0; i < 40; i++)
		qd_buffer_printf(&text,
		                 ",'%d':{'not':{'items':{'$ref':'#/$defs/%d'},"
		                 "'contains':{'$ref':'#/$defs/%d'}}}",
		                 i, i + 1, i + 1);
	expect_too_intricate(&text);
}

TEST(so_is_one_that_multiplies_its_rules_and_not_its_fields)
{
	struct qd_buffer text = { 0 };

	qd_buffer_printf(&text, "{'properties':{'long':{'const':'%100000s'}", "");
	for (int i = 0; i < 600; i++)
		qd_buffer_printf(&text, ",'%d':{'$ref':'#/properties/long'}", i);
	expect_too_intricate(&text);
}

/* ---- XSD ---- */

static void start_from_xsd(void)
{
#ifndef QD_HAVE_LIBXML2
	check_skip("this build has no libxml2");
#endif
	kind = QD_SCHEMA_XSD;
	original =
		"<schema xmlns='http://www.w3.org/2001/XMLSchema' xmlns:p='urn:p'"
		" targetNamespace='urn:p' elementFormDefault='qualified'>"
		"<element name='Pay' type='p:Pay'/>"
		"<complexType name='Pay'><sequence>"
		"<element name='Id' type='string'/><element name='Sum' type='p:Money'/>"
		"<choice><element name='Iban' type='token'/><element name='Card' type='long'/></choice>"
		"<group ref='p:Rest'/></sequence></complexType>"
		"<group name='Rest'><sequence>"
		"<element name='Next' type='p:Pay' minOccurs='0' maxOccurs='2'/></sequence></group>"
		"<complexType name='Money'><simpleContent><extension base='p:Figure'>"
		"<attribute name='unit' use='required'><simpleType><restriction base='string'>"
		"<enumeration value='EUR'/></restriction></simpleType></attribute>"
		"</extension></simpleContent></complexType>"
		"<simpleType name='Figure'><restriction base='decimal'><fractionDigits value='2'/>"
		"</restriction></simpleType></schema>";
}

TEST(xml_may_gain_fields_and_stricter_rules)
{
	start_from_xsd();
	change("<choice>", "<element name='Note' minOccurs='0'/><choice>", "");
	change("</extension>", "<attribute name='rate'/></extension>", "");
	change("value='2'/>", "value='1'/><minInclusive value='0'/>", "");
	change("<element name='Iban' type='token'/><element name='Card' type='long'/>",
	       "<element name='Card' type='long'/><element name='Iban' type='token'/>", "");
	change("<group ref='p:Rest'/>", "<element name='Next' type='p:Pay' minOccurs='0'/>", "");
}

TEST(xml_keeps_its_fields)
{
	start_from_xsd();
	change("<element name='Id' type='string'/>", "", "Pay/Id is removed");
	change("<element name='Id' type='string'/><element name='Sum' type='p:Money'/>",
	       "<element name='Sum' type='p:Money'/><element name='Id' type='string'/>",
	       "Pay/Sum is moved out of its order");
	change("<element name='Id' type='string'/>",
	       "<element name='Head'><complexType><all><element name='Id'/></all></complexType></element>",
	       "Pay/Id is moved to Pay/Head/Id");
	change("'long'", "'int'", "Pay/Card is retyped from long to int");
	change("name='unit'", "name='ccy'", "Pay/Sum/@unit is removed");
	change("name='Id'", "name='Id' form='unqualified'",
	       "Pay/Id changes its namespace from urn:p to none");
}

TEST(xml_keeps_its_rules)
{
	start_from_xsd();
	change("name='Id'", "name='Id' minOccurs='0'", "Pay/Id is no longer required");
	change("name='Id'", "name='Id' nillable='true'", "Pay/Id is no longer free of nil");
	change("maxOccurs='2'", "maxOccurs='unbounded'", "Pay/Next loses its maxOccurs");
	change(" use='required'", "", "Pay/Sum/@unit is no longer required");
	change("value='2'", "value='3'", "Pay/Sum changes its fractionDigits from 2 to 3");
	change("<enumeration", "<enumeration value='USD'/><enumeration",
	       "Pay/Sum/@unit gains 'USD' in its enumeration");
	change("</choice>", "<element name='Cash'/></choice>", "Pay gains Cash in its choice");
}

TEST(xml_keeps_the_rules_within_its_options)
{
	start_from_xsd();
	original =
		"<schema xmlns='http://www.w3.org/2001/XMLSchema' xmlns:p='u:p' targetNamespace='u:p'>"
		"<element name='Pay'><complexType><choice>"
		"<sequence><element name='Iban'/><element name='Bic'/></sequence>"
		"<sequence><element name='Card'/><choice><element name='Pin'/></choice></sequence>"
		"</choice><attribute name='unit' default='EUR'/></complexType></element></schema>";
	change("<element name='Iban'/>",
	       "<element name='Note' minOccurs='0'/><element name='Iban'/>", "");
	change("name='Bic'", "name='Bic' minOccurs='0'",
	       "Pay/Bic is no longer required in its group");
	change("</choice><attribute",
	       "<sequence><element name='Cash'/></sequence></choice><attribute",
	       "Pay gains Cash in its choice");
	change("<element name='Pin'/>", "<element name='Pin'/><element name='Pen'/>",
	       "Pay gains Pen in its choice");
	change("'EUR'", "'USD'", "Pay/@unit changes its default value from EUR to USD");
	change("</schema>", "<element name='Gift' substitutionGroup='p:Pay'/></schema>",
	       "the document gains Gift for Pay in its substitutes");
}
