/* json_schema.c - what each keyword lets through, and which schemas are refused. */
#include "schema.h"

#include "schema/decimal.h"

static struct qd_schema schema;
static struct qd_buffer text;

static int validate(const char *body)
{
	return qd_schema_validate(&schema, with_quotes(body, &text), 0, &error);
}

/* bodies has a | after each but the last. */
static void expect_each(const char *source, const char *bodies, int reason)
{
	char *copy = strdup(bodies);
	char *rest = copy;

	for (char *body; (body = strsep(&rest, "|"));)
		if (validate(body) != reason)
			FAIL("%s with %s: %s", source, body,
			     reason == 0 ? error.text : "it passed");
	free(copy);
}

static void expect(const char *source, const char *valid, const char *invalid)
{
	if (compile(&schema, QD_SCHEMA_JSON, source) != 0)
		FAIL("%s: %s", source, error.text);
	expect_each(source, valid, 0);
	expect_each(source, invalid, QD_RC_BAD_DATA);
}

static void expect_words(const char *source, const char *body, const char *words)
{
	CHECK_OK(compile(&schema, QD_SCHEMA_JSON, source));
	CHECK_REASON(validate(body), QD_RC_BAD_DATA);
	CHECK_CONTAINS(error.text, words);
}

static void expect_refusal(const char *source, const char *words)
{
	if (compile(&schema, QD_SCHEMA_JSON, source) != QD_RC_BAD_DATA)
		FAIL("%s was not refused", source);
	CHECK_CONTAINS(error.text, words);
}

TEST(types_and_values)
{
	expect("{'type':'integer'}", "1|-0|1.0|1e2|1.5e1|123456789012345678901234567890",
	       "1.5|1e-1|'1'|null|true|1.00000000000000000000001");
	expect("{'type':['string','null']}", "''|null", "0|false|[]|{}");
	expect("{'enum':[1,'a',null,{'x':[1],'y':2}]}",
	       "1.0|10e-1|'\\u0061'|null|{'y':2,'x':[1.0]}", "2|true|'A'|'1'|{'x':[1]}|'a\\u0000'");
	expect("{'const':9007199254740993}", "9007199254740993", "9007199254740992");
	expect("{'const':0}", "0|-0.0|0e9", "false|'0'|1e-400");
}

TEST(numbers_never_pass_through_a_double)
{
	expect("{'multipleOf':0.01}",
	       "19.99|0.07|0|-4.35|1e999999|99999999999999999999999999999.99|'x'",
	       "0.001|1e-999999|99999999999999999999999999999.999");
	expect("{'multipleOf':7}", "7e300|-14|86419752308641975230861", "1e300|7.7");
	expect("{'maximum':9007199254740992}", "9007199254740992|-1e999",
	       "9007199254740993|9007199254740992.0000000001|18446744073709551616");
	expect("{'minimum':-9223372036854775809}", "-9223372036854775809", "-9223372036854775810");
	expect("{'exclusiveMinimum':0,'exclusiveMaximum':0.3}", "1e-400|0.29999999999999999999",
	       "0|-0.0|0.3|0.30");
	expect("{'minimum':1,'exclusiveMinimum':true,'maximum':2,'exclusiveMaximum':false}",
	       "1.1|2", "1|2.1");
}

static void write_scaled(char out[64], int units, int style)
{
	if (style == 0)
		snprintf(out, 64, "%s%d.%03d", units < 0 ? "-" : "", abs(units) / 1000,
		         abs(units) % 1000);
	else
		snprintf(out, 64, style == 1 ? "%de-3" : "%d00.0E-5", units);
}

TEST(decimals_agree_with_integers_however_they_are_spelled)
{
	unsigned seed = 1;

	for (int round = 0; round < 20000; round++) {
		int range = round % 2 ? 41 : 4001;
		int a = (rand_r(&seed) % range - range / 2) * (round % 3 ? 1 : 50);
		int b = rand_r(&seed) % range - range / 2;
		struct qd_decimal first, second, again;
		char a_text[64], b_text[64];

		write_scaled(a_text, a, rand_r(&seed) % 3);
		write_scaled(b_text, b, rand_r(&seed) % 3);
		CHECK(qd_decimal_parse(a_text, &first) && qd_decimal_parse(b_text, &second));
		CHECK_INT(qd_decimal_compare(&first, &second), (a > b) - (a < b));
		CHECK_INT(qd_decimal_is_whole(&first), a % 1000 == 0);
		if (b != 0)
			CHECK_INT(qd_decimal_is_multiple(&first, &second), a % b == 0);
		qd_buffer_clear(&text);
		qd_decimal_format(&first, &text);
		CHECK(qd_decimal_parse(qd_buffer_text(&text), &again));
		CHECK_INT(qd_decimal_compare(&first, &again), 0);
	}
}

TEST(strings)
{
	expect("{'minLength':2,'maxLength':2}",
	       "'ab'|'\xc3\xa9\xf0\x9f\x92\xb6'|'\\ud83d\\udcb6\\u0000'|7", "'a'|'\xc3\xa9'|'abc'");
	expect("{'pattern':'^[A-Z]{3}$'}", "'EUR'", "'EURO'|'EUR\\n'|'EUR\\u0000x'");
	expect("{'pattern':'\\\\d\\\\u00e9.$'}", "'no 7\xc3\xa9\xe2\x82\xac'",
	       "'\xd9\xa3\xc3\xa9x'");
}

TEST(patterns_mean_what_they_do_in_ecmascript)
{
	expect("{'pattern':'^.[.]\\\\.$'}", "'\\t..'|'\\u0085..'",
	       "'\\r..'|'\\u2028..'|'aa.'|'a.a'");
	expect("{'pattern':'^\\\\S[\\\\S]$'}", "'\\u0085\\udbff\\udfff'", "'\\u00a0a'|'a\\ufeff'");
	expect("{'pattern':'^\\\\s[\\\\s]\\\\v$'}", "'\\u00a0\\u3000\\u000b'", "'  \\n'");
	expect("{'pattern':'^[\\\\w-.+-\\\\s[]+$'}", "'a-.+ ['", "','");
	expect("{'pattern':'^\\\\u{20ac}[\\\\u{1f4b6}]$'}", "'\\u20ac\\ud83d\\udcb6'",
	       "'u{20ac}u'");
}

TEST(a_pattern_gives_the_same_answers_once_it_is_machine_code)
{
	for (int i = 0; i < 150; i++) {
		if (i == 0)
			CHECK_OK(compile(&schema, QD_SCHEMA_JSON, "{'pattern':'^(a|b)+$'}"));
		CHECK_OK(validate("'abba'"));
		CHECK_REASON(validate("'abc'"), QD_RC_BAD_DATA);
	}
	qd_buffer_clear(&text);
	qd_buffer_printf(&text, "\"%100000s\"", "");
	memset(text.data + 1, 'a', text.length - 2);
	CHECK_OK(qd_schema_validate(&schema, qd_buffer_bytes(&text), 0, &error));
}

TEST(formats)
{
	expect("{'format':'date'}", "'2028-02-29'|'2000-02-29'|'2031-12-31'|'2031-04-30'",
	       "'2031-02-29'|'1900-02-29'|'2031-04-31'|'2031-13-01'|'2031-1-01'");
	expect("{'format':'date-time'}", "'2031-03-09T14:30:00Z'|'2031-03-09t23:59:60.25+01:00'",
	       "'2031-03-09T14:30:00'|'2031-03-09 14:30:00Z'|'2031-03-09T24:00:00Z'");
	expect("{'format':'time'}", "'14:30:00Z'", "'14:30Z'");
	expect("{'format':'duration'}", "'P1Y2DT3M'|'P2W'|'PT0S'", "'P'|'PT'|'P1DT'|'P1W2D'");
	expect("{'format':'uuid'}", "'00000000-0000-4000-8000-0000000000aF'", "'0-0-0-0-0'");
	expect("{'format':'email'}", "'pay+eu@bank.example'", "'bank.example'|'a..b@c'|'a@-b'");
	expect("{'format':'hostname'}", "'a-1.example'", "'a_1'|'a..b'|''");
	expect("{'format':'ipv4'}", "'192.0.2.255'", "'192.0.2.256'|'192.0.2'|'192.00.2.1'");
	expect("{'format':'ipv6'}", "'2001:db8::1'|'::'", "'2001:db8::1::2'|'192.0.2.1'");
	expect("{'format':'uri'}", "'urn:x:a%20b?c#d'", "'/path'|'urn:a b'|'urn:%2'");
	expect("{'format':'uri-reference'}", "'/path'|''", "'a b'");
	CHECK_OK(compile(&schema, QD_SCHEMA_JSON, "{'format':'iban'}"));
	CHECK_CONTAINS(qd_buffer_text(&schema.warnings), "'iban' is not known, and has no effect");
}

TEST(arrays)
{
	expect("{'items':{'type':'string'},'minItems':1,'maxItems':2}", "['a']|['a','b']|{}",
	       "[]|['a',1]|['a','b','c']");
	expect("{'prefixItems':[{'const':1},true],'items':false}", "[]|[1]|[1,null]",
	       "[2]|[1,2,3]");
	expect("{'items':[{'const':1}],'additionalItems':{'const':2}}", "[1,2,2]", "[2]|[1,1]");
	expect("{'items':{'const':1},'additionalItems':false}", "[1,1]", "[2]");
	expect("{'uniqueItems':true}", "[]|[0,false,'0',null]|[9007199254740992,9007199254740993]",
	       "[1,2,1.0]|[{'a':1,'b':2},{'b':2,'a':1}]");
	expect("{'contains':{'const':1}}", "[0,1]", "[]|[0]");
	expect("{'contains':{'const':1},'minContains':0,'maxContains':1}", "[]|[1,0]", "[1,1]");
}

TEST(objects)
{
	expect("{'required':['a'],'properties':{'a':{'type':'null'},'b':false}}",
	       "{'a':null,'c':1}|[]", "{}|{'a':1}|{'a':null,'b':1}");
	expect("{'properties':{'a':true},'patternProperties':{'^x':{'const':1}},"
	       "'additionalProperties':false}",
	       "{'a':0,'x1':1}", "{'x1':2}|{'b':0}");
	expect("{'propertyNames':{'enum':['a','b']},'minProperties':1,'maxProperties':1}",
	       "{'a':0}", "{}|{'c':0}|{'a':0,'b':0}");
	expect("{'dependentRequired':{'a':['b']},'dependentSchemas':{'b':{'required':['c']}}}",
	       "{}|{'a':0,'b':0,'c':0}", "{'a':0}|{'b':0}");
	expect("{'dependencies':{'a':['b'],'c':false}}", "{'a':0,'b':0}", "{'a':0}|{'c':0}");
	expect("{'properties':{'type':{'const':1},'$ref':{'const':2}}}", "{'type':1}",
	       "{'$ref':1}");
}

TEST(combinations_and_references)
{
	expect("{'allOf':[{'minimum':1},{'maximum':2}]}", "1|2", "0|3");
	expect("{'anyOf':[{'multipleOf':2},{'multipleOf':3}]}", "2|3|6", "5");
	expect("{'oneOf':[{'multipleOf':2},{'multipleOf':3}]}", "2|3", "5|6");
	expect("{'not':{'type':'null'}}", "0", "null");
	expect("{'if':{'minimum':10},'then':{'multipleOf':10},'else':{'const':1}}", "20|1", "15|2");
	expect("{'type':'array','items':{'$ref':'#'}}", "[[],[[]]]", "[[1]]");
	expect("{'$ref':'#/$defs/a~1b%20c/anyOf/1','maximum':5,"
	       "'$defs':{'a/b c':{'anyOf':[false,{'minimum':3}]}}}",
	       "4", "2|6");
	expect("{'$schema':'http://json-schema.org/draft-07/schema#','$ref':'#/definitions/a',"
	       "'maximum':5,'definitions':{'a':{'minimum':3}}}",
	       "6", "2");
	CHECK_CONTAINS(qd_buffer_text(&schema.warnings), "maximum has no effect beside $ref");
}

TEST(a_body_must_be_json_to_every_reader)
{
	expect("{}", " [true,false,null,-0.5e+3,'\\t'] |{'a':{'a':1}}",
	       "|NaN|-Infinity|TRUE|01|-|1.|.5|1e|+1|[1,]|{'a':1,}|{a:1}|'\t'|'\\x'|'\\ud800'|'\xff'|1 2|"
	       "[1]//|{'a':1,'a':2}|{'a\\u0000b':1}|1e1000000000|\xef\xbb\xbf{}|['a'|'a");
}

TEST(an_error_says_where_and_why)
{
	expect_words("{'properties':{'lines':{'items':{'properties':{'cents':{'minimum':1}}}}}}",
	             "{'lines':[{},{'cents':0}]}",
	             "not a valid t@1.0.0: lines[1].cents is 0, but must be at least 1");
	expect_words("{'required':['id']}", "{}", ": id is missing");
	expect_words("{'additionalProperties':false}", "{'x':1}", ": x is not allowed");
	expect_words("{'type':['object','null']}", "[1]",
	             "the body is [1], but must be of the type object or null");
	expect_words("{'enum':['USD','EUR']}", "'GBP'", "must be one of \"EUR\", \"USD\"");
	expect_words(
		"{'anyOf':[{'type':'null'},{'properties':{'a':{'maxLength':1}}}]}", "{'a':'bc'}",
		"a has 2 characters, but maxLength is 1 (nor does another schema of anyOf fit)");
}

TEST(a_schema_that_needs_more_is_refused)
{
	expect_refusal("{'items':{'unevaluatedProperties':false}}",
	               "#/items: the keyword 'unevaluatedProperties' is not supported");
	expect_refusal("{'requierd':[]}", "did you mean required?");
	expect_refusal("{'$defs':{'a':{'$dynamicRef':'#a'}}}", "'$dynamicRef' is not supported");
	expect_refusal("{'$ref':'money.json'}", "copy that schema into $defs");
	expect_refusal("{'$ref':'#/$defs/none'}", "there is no schema at #/$defs/none");
	expect_refusal("{'$ref':'#/items','items':{'$id':'other'}}", "an $id of its own");
	expect_refusal("{'anyOf':[{'not':{'$ref':'#'}}]}", "it refers to itself");
	CHECK_OK(compile(&schema, QD_SCHEMA_JSON, "{'x-owner':[],'title':'','$id':'urn:t'}"));
}

TEST(a_malformed_schema_is_refused)
{
	expect_refusal("{\n'type':\n}", "line 3: it is not JSON");
	expect_refusal("[]", "#: it must be a schema");
	expect_refusal("{'type':'float'}", "#/type: it must be object, array");
	expect_refusal("{'properties':{'a':'string'}}", "#/properties/a: it must be a schema");
	expect_refusal("{'required':true}", "#/required: it must be an array");
	expect_refusal("{'minLength':-1}", "a count");
	expect_refusal("{'minimum':'1'}", "a number");
	expect_refusal("{'multipleOf':0}", "above 0");
	expect_refusal("{'oneOf':[]}", "not empty");
	expect_refusal("{'pattern':'('}", "not a regular expression");
}

TEST(endless_work_is_cut_short_and_never_passes)
{
	struct qd_buffer source = { 0 };

	expect_words("{'not':{'pattern':'^(a+)+\\\\1$'}}",
	             "'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!'", "too much work");
	qd_buffer_printf(&source, "%.40s0%.40s", "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
	                 "]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]");
	expect_words("{'not':{'$ref':'#/$defs/a'},'$defs':{'a':{'type':'array','anyOf':"
	             "[{'items':{'$ref':'#/$defs/a'}},{'items':{'$ref':'#/$defs/a'}}]}}}",
	             qd_buffer_text(&source), "too much work");
	qd_buffer_clear(&source);
	qd_buffer_printf(&source, "'%6000s!'", "");
	expect_words("{'pattern':'[ _]+$'}", qd_buffer_text(&source), "too much work");
	qd_buffer_free(&source);
}
