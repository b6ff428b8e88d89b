/* framings.c - a framing's name, an LF, and a stream, whose records never depend on how it arrives.
 */
#include "sample.h"

#include "format/splitter.h"

static bool split(struct qd_framing framing, struct stream stream, struct qd_buffer *out)
{
	struct qd_splitter splitter = { framing,
		                        .source = { .read = read_stream, .context = &stream } };
	bool is_good = ACCEPTS(qd_splitter_open(&splitter, &error));
	struct qd_bytes records[3];

	for (size_t count = 1; is_good && count > 0;) {
		is_good = ACCEPTS(
			qd_splitter_next(&splitter, records, QD_COUNT_OF(records), &count, &error));
		for (size_t i = 0; is_good && i < count; i++)
			qd_buffer_add_sized(out, records[i]);
	}
	qd_splitter_close(&splitter);
	return is_good;
}

FUZZ(SEED("lines\n\xef\xbb\xbfone\r\ntwo\n\nthree"), SEED("lines\n\xff\xfeo\0\n\0k\0"),
     SEED("nul\none\0two"), SEED("fixed:3\nonetwosix"), SEED("rdw\n\0\7\0\0one\0\4\0\0"),
     SEED("varseq\n\0\3\0\0one\0\0\0\0"), SEED("raw\nall\nof it"), SEED("jsonl\n{}\n"),
     SEED("unload\n* QLOAD\nN\nT a\n\nA PRI 1\nX 00"))
{
	size_t name_bytes = strcspn(input.text, "\n");
	struct qd_scanner rest = qd_scanner_of(input.bytes.data, input.bytes.length);
	struct qd_buffer whole = { 0 };
	struct qd_buffer trickled = { 0 };
	struct qd_framing framing;
	bool is_good;

	input.text[name_bytes] = '\0';
	(void)qd_scan_bytes(&rest, name_bytes + 1);
	if (!ACCEPTS(qd_framing_parse(input.text, &framing, &error)) ||
	    framing.kind == QD_FRAMING_DUMP)
		return;
	is_good = split(framing, (struct stream){ rest, SIZE_MAX }, &whole);
	REQUIRE(is_good == split(framing, (struct stream){ rest, 1 }, &trickled));
	REQUIRE(!is_good || qd_bytes_equal(qd_buffer_bytes(&whole), qd_buffer_bytes(&trickled)));
	qd_buffer_free(&whole);
	qd_buffer_free(&trickled);
}
