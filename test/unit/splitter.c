/* splitter.c - the records of an input do not depend on how its bytes arrive. */
#include "check.h"

#include "format/splitter.h"

#define BYTES(text) ((struct qd_bytes){ text, sizeof(text) - 1 })

/* "one\r\ntw" and "o\n", each a member with one stored block. */
#define GZIP_HEADER "\x1f\x8b\x08\0\0\0\0\0\0\x03"
#define FIRST_MEMBER GZIP_HEADER "\x01\x07\0\xf8\xffone\r\ntw\x03\x70\x71\xf9\x07\0\0\0"
#define SECOND_MEMBER GZIP_HEADER "\x01\x02\0\xfd\xffo\n\x89\x8c\x69\x43\x02\0\0\0"

struct trickle {
	struct qd_scanner rest;
	size_t step;
};

static int read_trickle(void *context, void *data, size_t capacity, size_t *length,
                        struct qd_error *failure)
{
	struct trickle *trickle = context;

	(void)failure;
	*length = QD_MIN(QD_MIN(trickle->step, capacity), trickle->rest.left);
	memcpy(data, qd_scan_bytes(&trickle->rest, *length).data, *length);
	return 0;
}

/* Adds each record and a bar, and after a failure an exclamation mark. */
static void split(const char *format, struct trickle *trickle, struct qd_buffer *out)
{
	struct qd_splitter splitter = { .source = { .read = read_trickle, .context = trickle } };
	struct qd_bytes records[2];
	int rc;

	CHECK_OK(qd_framing_parse(format, &splitter.framing, &error));
	rc = qd_splitter_open(&splitter, &error);
	for (size_t count = 1; rc == 0 && count > 0;) {
		rc = qd_splitter_next(&splitter, records, QD_COUNT_OF(records), &count, &error);
		for (size_t i = 0; i < count; i++) {
			qd_buffer_add(out, records[i].data, records[i].length);
			qd_buffer_add_byte(out, '|');
		}
	}
	qd_buffer_add_text(out, rc != 0 ? "!" : "");
	qd_splitter_close(&splitter);
}

static void check_every_step(const char *format, struct qd_bytes input, const char *expected)
{
	for (size_t step = 1; step <= input.length + 1; step++) {
		struct trickle trickle = { qd_scanner_of(input.data, input.length), step };
		struct qd_buffer out = { 0 };

		split(format, &trickle, &out);
		CHECK_BYTES(qd_buffer_bytes(&out), expected);
		qd_buffer_free(&out);
	}
}

TEST(lines_end_at_lf_or_crlf)
{
	check_every_step("lines", BYTES(""), "");
	check_every_step("lines", BYTES("one\r\n\r\n\na\rb\r\r\nlast"), "one|||a\rb\r|last|");
}

TEST(a_byte_order_mark_is_honoured)
{
	check_every_step("lines", BYTES("\xef\xbb\xbf"), "");
	check_every_step("lines", BYTES("\xef\xbb\xbfone\n"), "one|");
	check_every_step("lines", BYTES("\xff\xfe\x0a\x01\r\0\n\0\x3d\xd8\x00\xde"), "Ċ|😀|");
	check_every_step("lines", BYTES("\xff\xfe\0\0x\0\0\0"), "x|");
	check_every_step("lines", BYTES("\xff\xfex\0\n\0\x3d\xd8"), "x|!");
}

TEST(the_mere_start_of_a_signature_is_data)
{
	check_every_step("lines", BYTES("\xef\xbb"), "\xef\xbb|");
	check_every_step("lines", BYTES("\x1f"), "\x1f|");
	check_every_step("lines", BYTES("\x1f\x8b\n"), "\x1f\x8b|");
}

TEST(counted_records_come_whole_and_before_a_fault)
{
	check_every_step("nul", BYTES("a\r\0\0b"), "a\r||b|");
	check_every_step("fixed:2", BYTES("aabbccd"), "aa|bb|cc|!");
	check_every_step("rdw", BYTES("\0\6\0\0hi\0\4\0\0\0\5\0\0!\0\3\0\0"), "hi||!|!");
	check_every_step("raw", BYTES("\xef\xbb\xbfx\r\n"), "\xef\xbb\xbfx\r\n|");
	check_every_step("raw", BYTES(""), "|");
}

TEST(gzip_ends_well_only_at_the_end_of_a_member)
{
	struct qd_bytes whole = BYTES(FIRST_MEMBER SECOND_MEMBER);

	check_every_step("lines", whole, "one|two|");
	check_every_step("lines", BYTES(FIRST_MEMBER "\0\0"), "one|tw|");
	for (size_t length = 2; length < whole.length; length++) {
		struct trickle trickle = { qd_scanner_of(whole.data, length), length };
		struct qd_buffer out = { 0 };

		split("lines", &trickle, &out);
		CHECK_INT(strchr(qd_buffer_text(&out), '!') == NULL,
		          length == BYTES(FIRST_MEMBER).length);
		qd_buffer_free(&out);
	}
}

TEST(a_short_first_line_is_yielded_without_waiting_for_more)
{
	struct trickle trickle = { qd_scanner_of("\nmore", 5), 1 };
	struct qd_splitter splitter = { .source = { .read = read_trickle, .context = &trickle } };
	struct qd_bytes records[2];
	size_t count;

	CHECK_OK(qd_splitter_open(&splitter, &error));
	CHECK_OK(qd_splitter_next(&splitter, records, QD_COUNT_OF(records), &count, &error));
	CHECK_INT(count, 1);
	CHECK_INT(trickle.rest.left, 4);
	qd_splitter_close(&splitter);
}
