/*
 * copybook_properties.c - random layouts and values come back from a record as they went in.
 *
 * One function writes a layout and, from the same choices, a JSON object for it, so the expected
 * text owes nothing to the codec.
 */
#include "copybook.h"

#define LAYOUTS 1500
#define DEPTH_MAX 3
#define MEMBERS_MAX 4
#define ENTRIES_MAX 3

static uint64_t shapes; /* decides the layout */
static uint64_t values;
static struct qd_buffer source;
static struct qd_buffer json;
static struct qd_buffer record;

static int below(uint64_t *state, int bound)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (int)((*state >> 33) % (uint64_t)bound);
}

#define PICK(state, array) (array)[below(state, QD_COUNT_OF(array))]

/* Where the two texts go.  A table's entry is described once, and may have no values. */
struct sinks {
	struct qd_buffer *source;
	struct qd_buffer *json;
};

static struct qd_buffer discarded;

static void add_number(int whole, int places, bool is_signed, struct qd_buffer *to)
{
	char digits[QD_COPYBOOK_DIGITS_MAX + 1] = "";
	int zeros = below(&values, 3) == 0 ? below(&values, whole + places + 1) : 0;
	bool is_greatest = below(&values, 8) == 0;
	int skipped;

	for (int i = 0; i < whole + places; i++)
		digits[i] = (char)('0' + (i < zeros ? 0 : is_greatest ? 9 : below(&values, 10)));
	skipped = (int)strspn(digits, "0");
	if (is_signed && skipped < whole + places && below(&values, 2))
		qd_buffer_add_byte(to, '-');
	if (skipped >= whole)
		qd_buffer_add_byte(to, '0');
	else
		qd_buffer_printf(to, "%.*s", whole - skipped, digits + skipped);
	if (places > 0)
		qd_buffer_printf(to, ".%s", digits + whole);
}

static void make_number(struct sinks to)
{
	static const char *const usages[] = { "COMP-3",  "COMP",    "COMP-5 SYNC",      "COMP-6",
		                              "DISPLAY", "LEADING", "TRAILING SEPARATE" };
	int usage = below(&shapes, QD_COUNT_OF(usages));
	int digits = 1 + below(&shapes, QD_COPYBOOK_DIGITS_MAX);
	int places = below(&shapes, digits);
	bool is_signed = below(&shapes, 2);

	qd_buffer_printf(to.source, " PIC %s9(%d)", is_signed ? "S" : "", digits - places);
	if (places > 0)
		qd_buffer_printf(to.source, "V9(%d)", places);
	qd_buffer_printf(to.source, " %s.\n", usages[usage]);
	add_number(digits - places, places, is_signed, to.json);
}

static void make_edited(struct sinks to)
{
	static const char *const pictures[] = { "ZZ,ZZ9.99-", "$$$,$$$.$$CR", "+++,+++.99",
		                                "-(6)V99",    "$**,***.**DB", "+99B999.99" };

	qd_buffer_printf(to.source, " PIC %s.\n", PICK(&shapes, pictures));
	add_number(5, 2, true, to.json);
}

static void make_text(struct sinks to)
{
	static const char *const characters[] = {
		"a", "Z", " b", "\\\"", "\\\\", "\\n", "\xc3\xa9"
	};
	int length = 1 + below(&shapes, 9);

	qd_buffer_printf(to.source, " PIC %c(%d).\n", below(&shapes, 4) ? 'X' : 'N', 2 * length);
	qd_buffer_add_byte(to.json, '"');
	for (int count = below(&values, length + 1); count > 0; count--)
		qd_buffer_add_text(to.json, PICK(&values, characters));
	qd_buffer_add_byte(to.json, '"');
}

static void make_members(struct sinks to, int level);

static void make_content(struct sinks to, int level)
{
	int kind = below(&shapes, level < DEPTH_MAX + 2 ? 6 : 4);

	if (kind == 0)
		make_text(to);
	else if (kind == 1)
		make_edited(to);
	else if (kind < 4)
		make_number(to);
	else
		make_members(to, level + 1);
}

static void make_table(struct sinks to, int level, int number)
{
	int room = 1 + below(&shapes, ENTRIES_MAX);
	bool is_counted = below(&shapes, 2);
	int count = is_counted ? below(&values, room + 1) : room;
	uint64_t entry_shapes = shapes;

	if (is_counted) {
		qd_buffer_printf(to.source, "%d N%d-%d PIC 9 COMP-3.\n", level, level, number);
		qd_buffer_printf(to.json, "\"N%d-%d\":%d,", level, number, count);
	}
	qd_buffer_printf(to.source, "%d T%d OCCURS %d", level, number, room);
	if (is_counted)
		qd_buffer_printf(to.source, " DEPENDING ON N%d-%d", level, number);
	make_content((struct sinks){ to.source, &discarded }, level);
	qd_buffer_printf(to.json, "\"T%d\":[", number);
	for (int i = 0; i < count; i++) {
		shapes = entry_shapes;
		qd_buffer_add_text(to.json, i > 0 ? "," : "");
		make_content((struct sinks){ &discarded, to.json }, level);
	}
	qd_buffer_add_byte(to.json, ']');
}

static void make_members(struct sinks to, int level)
{
	int count = 1 + below(&shapes, MEMBERS_MAX);

	qd_buffer_add_text(to.source, ".\n");
	for (int i = 0; i < count; i++) {
		qd_buffer_add_text(to.json, i == 0 ? "{" : ",");
		if (below(&shapes, 8) == 0)
			qd_buffer_printf(to.source, "%d FILLER PIC X.\n", level);
		if (below(&shapes, 4) == 0) {
			make_table(to, level, i);
			continue;
		}
		qd_buffer_printf(to.source, "%d F%d", level, i);
		qd_buffer_printf(to.json, "\"F%d\":", i);
		make_content(to, level);
	}
	qd_buffer_add_byte(to.json, '}');
}

/* Leaves the record in record, and the JSON that it was made from in json. */
static void make_case(uint64_t seed, const char *dialect)
{
	static const int32_t ccsids[] = { 0, 819, 37, 1047 };

	shapes = seed;
	values = ~seed;
	qd_buffer_clear(&source);
	qd_buffer_clear(&json);
	qd_buffer_clear(&discarded);
	qd_buffer_clear(&record);
	qd_buffer_add_text(&source, "01 R");
	make_members((struct sinks){ &source, &json }, 2);
	use(qd_buffer_text(&source), dialect, PICK(&shapes, ccsids));
	CHECK_OK(qd_codec_encode(codec, qd_buffer_bytes(&json), &record, &error));
}

TEST(any_values_come_back_in_any_dialect)
{
	static const char *const dialects[] = { "", "gnucobol", "maximum-size,little-endian",
		                                "tight-binary,ebcdic-sign,actual-size" };

	for (uint64_t seed = 1; seed <= LAYOUTS; seed++) {
		make_case(seed, dialects[seed % QD_COUNT_OF(dialects)]);
		CHECK_TEXT(decoded(qd_buffer_bytes(&record)), qd_buffer_text(&json));
	}
}

TEST(a_record_tells_its_own_length_from_any_first_part)
{
	for (uint64_t seed = 1; seed <= LAYOUTS; seed++) {
		size_t length = 0;

		make_case(seed, "actual-size");
		for (size_t known = SIZE_MAX; known != length;) {
			known = length;
			CHECK_OK(qd_codec_measure(codec, (struct qd_bytes){ record.data, known },
			                          &length, &error));
			CHECK(length >= known && length <= record.length);
		}
		CHECK_INT(length, record.length);
	}
}

/* A null gives no value, so whatever the other views leave there may come back. */
static bool has_values_of(const char *actual, const char *given)
{
	while (*given != '\0') {
		if (strncmp(given, "null", strlen("null")) == 0) {
			given += strlen("null");
			actual += strcspn(actual, ",}");
		} else if (*given++ != *actual++) {
			return false;
		}
	}
	return true;
}

/* Three views of eight bytes, none of which alone keeps every bit of them. */
TEST(any_bytes_under_redefines_give_json_whose_values_all_come_back)
{
	static const uint8_t bytes[] = { 0, 0, 0x40, 0x40, 0x0c, 0x1d, 0x0f, 0xf1, 0xc1, 0xff };

	use("01 R. 05 A. 10 B PIC S9(4) COMP. 10 C PIC X(3). 10 D PIC S9(5) COMP-3."
	    " 05 E REDEFINES A PIC X(8)."
	    " 05 F REDEFINES A. 10 G PIC S9. 10 H COMP-1. 10 I PIC XX JUST. 10 J PIC 9 COMP-3.",
	    "", 37);
	for (int round = 0; round < 10 * LAYOUTS; round++) {
		qd_buffer_clear(&record);
		qd_buffer_clear(&json);
		for (int i = 0; i < 8; i++)
			qd_buffer_add_byte(&record, PICK(&values, bytes));
		qd_buffer_add_text(&json, decoded(qd_buffer_bytes(&record)));
		qd_buffer_clear(&record);
		if (qd_codec_encode(codec, qd_buffer_bytes(&json), &record, &error) != 0)
			FAIL("%s: %s", qd_buffer_text(&json), error.text);
		if (!has_values_of(decoded(qd_buffer_bytes(&record)), qd_buffer_text(&json)))
			FAIL("%s became %s", qd_buffer_text(&json), qd_buffer_text(&out));
	}
}

TEST(a_float_is_written_with_enough_digits_to_give_its_bits_again)
{
	static const char *const dialects[] = { "hex-float", "big-endian" };

	for (size_t i = 0; i < QD_COUNT_OF(dialects); i++) {
		use("01 R. 05 A COMP-1. 05 B COMP-2.", dialects[i], 0);
		for (int round = 0; round < LAYOUTS; round++) {
			uint8_t bytes[sizeof(float) + sizeof(double)];

			for (size_t at = 0; at < sizeof(bytes); at++)
				bytes[at] = (uint8_t)below(&values, UINT8_MAX + 1);
			/* Normalized as hexadecimal floats, and no NaN as IEEE's. */
			bytes[1] = (uint8_t)((bytes[1] | 0x10) & 0x7f);
			bytes[5] = (uint8_t)((bytes[5] | 0x10) & 0x7f);
			qd_buffer_clear(&json);
			qd_buffer_add_text(&json,
			                   decoded((struct qd_bytes){ bytes, sizeof(bytes) }));
			CHECK_OK(encode(qd_buffer_text(&json)));
			CHECK(memcmp(out.data, bytes, sizeof(bytes)) == 0);
		}
	}
}
