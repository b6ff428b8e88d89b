/* selectors.c - a selector that compiles can be applied, to a body that is the input too. */
#include "sample.h"

#include "format/selector.h"

FUZZ(SEED("priority > 3 AND (region = 'north' OR NOT weight BETWEEN 1 AND 2e1)"),
     SEED("region LIKE 'n!_%' ESCAPE '!' OR region NOT IN ('a', 'it''s') OR x IS NULL"),
     SEED("(body ->> 'total') * -2 >= 0x10 / weight AND body ->> '$.lines[0]' <> 1"),
     SEED("coalesce(body ->> 'id', region) || '/' || seq"),
     SEED("JMSCorrelationID = 'a' OR Root.MQMD.Priority = 4"), SEED("{\"total\": [1e999]}"))
{
	struct qd_message message = sample_message();
	struct qd_selector *selector = NULL;
	struct qd_bytes value;
	bool accept = false;

	if (!ACCEPTS(qd_selector_compile(input.text, &selector, &error))) {
		REQUIRE(error.reason == QD_RC_SELECTOR_SYNTAX_ERROR);
		REQUIRE(ACCEPTS(qd_selector_compile("body ->> 'total' > 1", &selector, &error)));
	}
	REQUIRE(ACCEPTS(qd_selector_match(selector, &message, &accept, &error)));
	message.body = input.bytes;
	REQUIRE(ACCEPTS(qd_selector_match(selector, &message, &accept, &error)));
	qd_selector_free(selector);

	if (ACCEPTS(qd_selector_compile_value(input.text, &selector, &error)))
		REQUIRE(ACCEPTS(qd_selector_evaluate(selector, &message, &value, &error)));
	qd_selector_free(selector);
}
