/* schemas.c - a schema of any kind, then a NUL and a body; every schema is compatible with itself.
 */
#define REPLAY_STRIDE 3
#include "fuzz.h"

#include "schema/outline.h"
#include "schema/registry.h"

static void compare_with_itself(const struct qd_schema *schema)
{
	struct qd_outline outline = { 0 };
	struct qd_buffer findings = { 0 };

	if (ACCEPTS(qd_outline_make(schema, &outline, &error))) {
		qd_outline_compare(&outline, &outline, &findings, &findings);
		REQUIRE(findings.length == 0);
		qd_outline_list(&outline, &findings);
	}
	qd_outline_free(&outline);
	qd_buffer_free(&findings);
}

FUZZ(SEED("{\"type\":\"object\",\"required\":[\"a\"],\"properties\":{\"a\":{\"multipleOf\":0.01,"
          "\"exclusiveMaximum\":1e30},\"b\":{\"items\":{\"$ref\":\"#\"},\"uniqueItems\":true}},"
          "\"patternProperties\":{\"^x\":{\"format\":\"date\"}},\"additionalProperties\":false}"
          "\0{\"a\":12345678901234567890.5,\"b\":[{\"a\":1}],\"x\":\"2028-02-29\"}"),
     SEED("{\"oneOf\":[{\"enum\":[{\"k\":[1]},null]},{\"$ref\":\"#/$defs/s\"}],\"not\":{\"const\":2},"
          "\"if\":true,\"then\":{\"contains\":{\"maxLength\":1},\"maxContains\":2},"
          "\"$defs\":{\"s\":{\"prefixItems\":[{}],\"dependencies\":{\"k\":[\"l\"]},"
          "\"propertyNames\":{\"pattern\":\"k\"}}}}\0{\"k\":[1.0]}"),
     SEED("<schema xmlns='http://www.w3.org/2001/XMLSchema' xmlns:t='t' targetNamespace='t'>"
          "<element name='a' type='t:A'/><complexType name='B'><choice maxOccurs='2'>"
          "<element ref='t:a'/><any namespace='o'/></choice></complexType><complexType name='A'>"
          "<complexContent><extension base='t:B'><attribute name='n'><simpleType>"
          "<union memberTypes='int'><simpleType><restriction base='string'><length value='1'/>"
          "</restriction></simpleType></union></simpleType></attribute></extension>"
          "</complexContent></complexType></schema>\0<a xmlns='t' n='1'><a/></a>"),
     SEED("01 R. 05 N PIC 9. 05 A-FILLER PIC X.\n05 T PIC X OCCURS 1 TO 2 DEPENDING ON N.\0"
          "2 ab"),
     SEED("pay.made@v1.20.3"))
{
	size_t length = strlen(input.text);
	size_t skipped = QD_MIN(length + 1, input.bytes.length);
	const struct qd_bytes body = { (const char *)input.bytes.data + skipped,
		                       input.bytes.length - skipped };
	struct qd_schema schema = { .kind = input.text[0] == '{'   ? QD_SCHEMA_JSON
		                            : input.text[0] == '<' ? QD_SCHEMA_XSD
		                                                   : QD_SCHEMA_COPYBOOK };

	(void)ACCEPTS(qd_schema_name_parse(input.text, &schema.name, &error));
	qd_buffer_add(&schema.text, input.text, length);
	if (ACCEPTS(qd_schema_compile(&schema, qd_registry_import, NULL, &error))) {
		(void)ACCEPTS(qd_schema_validate(&schema, body, 0, &error));
		compare_with_itself(&schema);
	}
	qd_schema_free(&schema);
}
