/* properties.c - the value of a property, as text: its type, a colon, and the value. */
#include "fuzz.h"

#include "format/property.h"

FUZZ(SEED("int8:-128"), SEED("int64:9223372036854775807"), SEED("float32:1.5e38"),
     SEED("boolean:true"), SEED("bytes:0x00ff"), SEED("string:caf\xc3\xa9"))
{
	struct qd_property property = { .name = "weight" };
	char *value = strchr(input.text, ':');

	if (!value)
		return;
	*value++ = '\0';
	if (ACCEPTS(qd_property_type_parse(input.text, &property.type, &error)) &&
	    ACCEPTS(qd_property_value_parse(value, &property, &error)))
		REQUIRE(property.type != QD_TYPE_INT8 ||
		        property.integer == (int8_t)property.integer);
}
