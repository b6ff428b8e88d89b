/* text.c - a saved file becomes text with no NUL and within its limit, however it arrives. */
#include "sample.h"

#include "format/text.h"

#define MOST_BYTES (64 * QD_KIB)

static void read_in_steps(struct stream stream)
{
	struct qd_text text = { .name = "file",
		                .most_bytes = MOST_BYTES,
		                .source = { .read = read_stream, .context = &stream } };
	struct qd_buffer lines = { 0 };

	if (ACCEPTS(qd_text_all(&text, &lines, &error))) {
		qd_text_blank_sequences(&lines);
		REQUIRE(lines.length <= MOST_BYTES);
		REQUIRE(strlen(qd_buffer_text(&lines)) == lines.length);
	}
	qd_buffer_free(&lines);
}

FUZZ(SEED("\xef\xbb\xbfone\r\r\ntwo\r\n\x1a"), SEED("\xff\xfeo\0\x85\0k\0"),
     SEED("a\rb\x85x\xc2\x85"),
     SEED("SELECT                                                                  00000100\n"
          "1                                                                       00000200\n"))
{
	struct qd_scanner rest = qd_scanner_of(input.bytes.data, input.bytes.length);

	read_in_steps((struct stream){ rest, SIZE_MAX });
	read_in_steps((struct stream){ rest, 1 });
}
