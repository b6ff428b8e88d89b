/* Selectors: what they select, and what is refused before any message is read. */
#include "format/selector.h"
#include "base/buffer.h"
#include "check.h"

#define SELECTS(text) CHECK(selects(text))
#define PASSES_OVER(text) CHECK(!selects(text))
#define UNKNOWN(text) CHECK(!selects(text) && !selects("NOT (" text ")"))
#define REFUSED(text, cause) CHECK_CONTAINS(refusal(text), cause)

static const struct qd_property properties[] = {
	{ .name = "region", .type = QD_TYPE_STRING, .bytes = { "North", 5 } },
	{ .name = "note", .type = QD_TYPE_STRING, .bytes = { "it's 5% off", 11 } },
	{ .name = "blank", .type = QD_TYPE_STRING },
	{ .name = "items", .type = QD_TYPE_INT32, .integer = 15 },
	{ .name = "serial", .type = QD_TYPE_INT64, .integer = INT64_MAX - 1 },
	{ .name = "weight", .type = QD_TYPE_FLOAT64, .real = 2.5 },
	{ .name = "urgent", .type = QD_TYPE_BOOLEAN, .integer = 1 },
	{ .name = "tag", .type = QD_TYPE_BYTES, .bytes = { "\x0a\xfc", 2 } },
	{ .name = "user", .type = QD_TYPE_STRING, .bytes = { "shadow", 6 } },
	{ .name = "usr.floor", .type = QD_TYPE_INT8, .integer = 3 },
	{ .name = "content-type", .type = QD_TYPE_STRING, .bytes = { "json", 4 } },
};

static struct qd_descriptor descriptor = {
	.priority = 6,
	.persistence = QD_PERSISTENT,
	.ccsid = 1208,
	.format = "MQSTR",
	.user = "teller",
	.put_time_ms = 1000000000000, /* 2001-09-09T01:46:40Z */
	.properties = properties,
	.property_count = QD_COUNT_OF(properties),
};

static struct qd_message message = {
	.descriptor = &descriptor,
	.msg_id = { { 0xab, 0x01 } },
	.correl_id = { "order-7" },
	.backout_count = 2,
};

static bool selects(const char *text)
{
	struct qd_selector *selector;
	bool accept;
	bool again;

	CHECK_OK(qd_selector_compile(text, &selector, &error));
	CHECK_OK(qd_selector_match(selector, &message, &accept, &error));
	CHECK_OK(qd_selector_match(selector, &message, &again, &error));
	CHECK_INT(again, accept);
	qd_selector_free(selector);
	return accept;
}

static const char *refusal(const char *text)
{
	struct qd_selector *selector;

	if (qd_selector_compile(text, &selector, &error) != QD_RC_SELECTOR_SYNTAX_ERROR)
		FAIL("not refused: %.200s", text);
	return error.text;
}

TEST(operators_have_the_precedence_of_mq)
{
	SELECTS("");
	SELECTS("\xef\xbb\xbf priority\t> 4\r\n and region = 'North'\r\n");
	SELECTS("1 + 2 * 3 = 7 AND (1 + 2) * 3 = 9 AND 7 - 2 - 1 = 4 AND 7 / 2 = 3 AND 7 % 4 = 3");
	SELECTS("items = 15 OR items = 1 AND items = 2");
	PASSES_OVER("(items = 15 OR items = 1) AND items = 2");
	PASSES_OVER("NOT items = 1 AND items = 2");
	SELECTS("--items = 15 AND items--1 = 16");
	SELECTS("items BETWEEN 15 AND 15 AND items NOT BETWEEN 16 AND 20");
	SELECTS("NOT items NOT BETWEEN 1 AND 20");
	SELECTS("region IN ('South', 'North') AND region NOT IN ('north') AND items IN (15)");
	SELECTS("items <> 14 AND items <= 15 AND items >= 15 AND items < 15.5 AND weight > 2");
	SELECTS("region > 'Nort' AND region < 'P' AND region || '!' = 'North!'");
}

TEST(literals_are_spelled_as_in_mq)
{
	SELECTS("items = 0xF AND items = 017 AND items = 15L AND items = 15. AND items = 1.5E1");
	SELECTS("weight = 25e-1 AND weight > .5");
	SELECTS("serial = 9223372036854775806 AND serial <> 9223372036854775807");
	SELECTS("serial > -9223372036854775808");
	SELECTS("note = 'it''s 5% off' AND blank = ''");
	SELECTS("tag = 0x\"0aFC\" AND tag <> 0x\"0AFC00\"");
	SELECTS("urgent AND urgent = TRUE AND NOT urgent = false");
}

TEST(like_minds_case_and_has_an_escape)
{
	SELECTS("region LIKE 'N_r%' AND region NOT LIKE 'n%'");
	SELECTS("note LIKE '%5!%%' ESCAPE '!'");
	PASSES_OVER("region LIKE 'N!%' ESCAPE '!'");
	SELECTS("lower(region) LIKE 'n%'");
}

TEST(what_is_missing_is_unknown_and_unlike_types_are_false)
{
	UNKNOWN("absent = 1");
	UNKNOWN("absent <> 1");
	UNKNOWN("absent BETWEEN 1 AND 2");
	UNKNOWN("items BETWEEN 1 AND absent");
	UNKNOWN("absent IN ('a')");
	UNKNOWN("absent LIKE '%'");
	UNKNOWN("Region = 'North'");
	SELECTS("items NOT BETWEEN absent AND 3");
	SELECTS("absent IS NULL AND blank IS NOT NULL");
	SELECTS("absent = 1 OR items = 15");
	PASSES_OVER("region > 4 OR region < 4 OR region <> 4 OR items = '15' OR tag > 'a'");
	SELECTS("NOT region > 4");
}

TEST(fields_have_plain_jms_and_mqmd_names)
{
	SELECTS("priority = 6 AND JMSPriority = 6 AND Root.MQMD.Priority = 6");
	SELECTS("persistent AND JMSDeliveryMode = 'PERSISTENT'");
	SELECTS("Root.MQMD.Persistence = MQPER_PERSISTENT AND Root.MQMD.Format = 'MQSTR   '");
	SELECTS("JMSRedelivered AND JMSXDeliveryCount = 3 AND backout_count = 2");
	SELECTS("reply_to IS NULL AND topic IS NULL AND expires IS NULL AND group_id IS NULL");
	SELECTS("user = 'teller' AND properties.user = 'shadow' AND usr.user = 'shadow'");
	SELECTS("floor = 3 AND usr.floor = 3 AND properties.\"content-type\" = 'json'");
	message.descriptor = NULL;
	SELECTS("msg_type = MQMT_DATAGRAM AND region IS NULL");
}

TEST(ids_times_and_reasons_may_be_written_as_text)
{
	SELECTS("correl_id = 'order-7' AND correl_id LIKE 'order-%' AND '0x6F726465722d37' = correl_id");
	SELECTS("msg_id = '0xAB01' AND Root.MQMD.MsgId = 0x\"ab01\" AND msg_id IN ('x', '0xab01')");
	SELECTS("JMSMessageID = 'ID:ab0100000000000000000000000000000000000000000000'");
	SELECTS("put_time = '2001-09-09T01:46:40Z' AND JMSTimestamp = 1000000000000");
	SELECTS("put_time BETWEEN '2001-01-01' AND '1h ago' AND ('1h ago') > put_time");
	SELECTS("reason IS NULL AND dead_letter.put_appl_type IS NULL");
	descriptor.dead_letter = (struct qd_dead_letter){ .reason = 2053, .dest = "PAY" };
	SELECTS("reason = MQRC_Q_FULL AND reason = 'MQRC_Q_FULL' AND dead_letter.dest = 'PAY'");
}

TEST(the_body_is_text_or_json)
{
	message.body = qd_bytes_of("{\"currency\":\"EUR\",\"fee\":\"1.50\",\"paid\":true,"
	                           "\"lines\":[{\"cents\":250}]}");
	SELECTS("priority > 4 AND body ->> '$.currency' = 'EUR' AND body ->> 'currency' = 'EUR'");
	SELECTS("body -> 'lines' -> 0 ->> 'cents' > 200 AND -body ->> '$.lines[#-1].cents' = -250");
	SELECTS("json_extract(body, '$.lines[0].cents') = 250 AND body ->> '$.paid'");
	SELECTS("'in ' || body ->> '$.currency' = 'in EUR' AND body ->> '$.other' IS NULL");
	SELECTS("CAST(body ->> '$.fee' AS REAL) = 1.5 AND body LIKE '%EUR%' AND body_length = 67");
	message.body = qd_bytes_of("\xef\xbb\xbf{\"a\":1}\r\n");
	SELECTS("body ->> '$.a' = 1");
	message.body = qd_bytes_of("\xc8\xc9");
	descriptor.ccsid = 37;
	SELECTS("body = 'HI'");
}

TEST(a_body_that_is_not_json_fails_only_the_tests_that_need_it)
{
	message.body = qd_bytes_of("') OR 1=1 --");
	UNKNOWN("body ->> '$.a' = 1");
	UNKNOWN("(body ->> '$.a') IS NULL");
	UNKNOWN("coalesce(json_extract(body, '$.a'), 1) = 1");
	SELECTS("body ->> '$.a' = 1 OR priority = 6");
	SELECTS("NOT json_valid(body) AND body = ''') OR 1=1 --'");
	PASSES_OVER("region ->> '$.a' = 1");
	message.body = (struct qd_bytes){ 0 };
	UNKNOWN("body ->> '$.a' = 1");
	SELECTS("body = ''");
}

TEST(a_mistake_is_named_with_its_place)
{
	REFUSED("items == 1", "at character 7 of the selector: write = for ==");
	REFUSED("items != 1", "write <>");
	REFUSED("urgent && urgent", "write AND");
	REFUSED("(items = 1) || (items = 2)", "write OR");
	REFUSED("region = \"North\"", "single quotes");
	REFUSED("region = 'North", "never closed");
	REFUSED("items >", "at the end of the selector: expected a value");
	REFUSED("1 < items < 3", "expected AND or OR but found <");
	REFUSED("(items = 1", "expected )");
	REFUSED("items + 1", "expected a condition but found a number");
	REFUSED("items = NULL", "IS NULL");
	REFUSED("reply_to = ''", "IS NULL");
	REFUSED("priority = 'high'", "priority is not text");
	REFUSED("user = 4", "expected text but found a number");
	REFUSED("items = 09", "octal");
	REFUSED("items = 5x", "not a number");
	REFUSED("items = 99999999999999999999", "64 bits");
	REFUSED("tag = 0x\"0AF\"", "pairs of hex digits");
	REFUSED("region LIKE 'a' ESCAPE 'ab'", "one ASCII character");
	REFUSED("reason = MQRC_QFULL", "did you mean MQRC_Q_FULL?");
	REFUSED("Root.MQMD.Colour = 1", "no field");
	REFUSED("put_time > 'soon'", "soon");
	REFUSED("msg_id = 'a text that is longer than any id'", "24 bytes");
	REFUSED("body ->> '$.a[x]' = 1", "JSON path");
	REFUSED("json_extract(body, 'a') = 1", "JSON path");
	REFUSED("lenght(body) = 1", "did you mean length?");
	REFUSED("length() = 1", "wrong number of arguments");
	REFUSED("max(items) = 1", "aggregate");
}

TEST(nothing_but_an_expression_reaches_sqlite)
{
	REFUSED("items IN (SELECT 1)", "cannot hold a query");
	REFUSED("EXISTS (SELECT 1)", "no function");
	REFUSED("items IN sqlite_schema", "expected (");
	REFUSED("TRUE; DROP TABLE t", "found ;");
	REFUSED("TRUE UNION SELECT 1", "found UNION");
	REFUSED("TRUE /* x */", "expected a value");
	REFUSED("items = ?1", "found ?");
	REFUSED("load_extension('x') = 1", "no function");
	REFUSED("randomblob(9) = 1", "no function");
}

/* count openings, the middle, and as many closings. */
static const char *repeated(const char *opening, size_t count, const char *middle,
                            const char *closing)
{
	static struct qd_buffer text;

	qd_buffer_clear(&text);
	for (size_t i = 0; i < 2 * count + 1; i++)
		qd_buffer_add_text(&text, i < count ? opening : i == count ? middle : closing);
	return qd_buffer_text(&text);
}

TEST(the_limits_are_as_the_manual_says)
{
	SELECTS(repeated("(", 64, "urgent", ")"));
	SELECTS(repeated("items = 1 OR urgent AND (", 15, "items > 1", ")"));
	SELECTS(repeated("items=1 OR ", 900, "urgent", ""));
	SELECTS(repeated(" ", QD_SELECTOR_MAX, "", ""));
	REFUSED(repeated(" ", QD_SELECTOR_MAX + 1, "", ""), "longer than 10240 bytes");
	REFUSED(repeated("(", 5000, "urgent", ")"), "more than 64 deep");
	REFUSED(repeated("-", 5000, "1 = 1", ""), "more than 64 deep");
	REFUSED(repeated("NOT ", 2000, "urgent", ""), "more than 64 deep");
}

TEST(whatever_the_grammar_accepts_is_valid_sql)
{
	static const char *const pieces[] = {
		"items", "items", "body", "msg_id", "put_time", "'a'",  "'$.a'", "1",       "2.5",
		"(",     ")",     "=",    "<",      "+",        "-",    "||",    "->>",     "AND",
		"OR",    "NOT",   "IN (", "LIKE",   "BETWEEN",  "abs(", "TRUE",  "IS NULL",
	};
	unsigned seed = 7;
	unsigned accepted = 0;

	for (int round = 0; round < 100000; round++) {
		struct qd_buffer text = { 0 };
		struct qd_selector *selector;
		bool accept;

		for (int left = 3 + rand_r(&seed) % 5; left > 0; left--)
			qd_buffer_printf(&text, "%s ",
			                 pieces[(size_t)rand_r(&seed) % QD_COUNT_OF(pieces)]);
		if (qd_selector_compile(qd_buffer_text(&text), &selector, &error) == 0) {
			CHECK_OK(qd_selector_match(selector, &message, &accept, &error));
			accepted++;
		} else if (strstr(error.text, "syntax error") || strstr(error.text, "no such")) {
			FAIL("%s: %s", qd_buffer_text(&text), error.text);
		}
		qd_selector_free(selector);
		qd_buffer_free(&text);
	}
	CHECK(accepted > 200);
}
