/* copybook.h - what the tests of copybooks share: one layout and its codec, held for a whole test.
 */
#ifndef QD_TEST_COPYBOOK_H
#define QD_TEST_COPYBOOK_H

#include "check.h"

#include "format/copybook_codec.h"

#define BYTES(literal) ((struct qd_bytes){ literal, sizeof(literal) - 1 })

static struct qd_copybook *copybook;
static struct qd_codec *codec;
static struct qd_buffer out;

static inline void forget_copybook(void)
{
	qd_codec_close(codec);
	qd_copybook_free(copybook);
	codec = NULL;
	copybook = NULL;
}

static inline int parse_as(const char *source, const char *dialect, const char *record)
{
	struct qd_copybook_options options = { .record = record };

	forget_copybook();
	CHECK_OK(qd_dialect_parse(dialect, &options.dialect, &error));
	return qd_copybook_parse("test", qd_bytes_of(source), &options, &copybook, &error);
}

static inline void use(const char *source, const char *dialect, int32_t ccsid)
{
	CHECK_OK(parse_as(source, dialect, NULL));
	CHECK_OK(qd_codec_open(copybook, ccsid, 0, &codec, &error));
}

/* The text, or else the error. */
static inline const char *decoded_as(struct qd_bytes record, enum qd_style style)
{
	qd_buffer_clear(&out);
	if (qd_codec_decode(codec, record, style, &out, &error) == 0)
		return qd_buffer_text(&out);
	CHECK_INT(out.length, 0);
	return error.text;
}

static inline const char *decoded(struct qd_bytes record)
{
	return decoded_as(record, QD_STYLE_JSON);
}

/* Leaves the record in out. */
static inline int encode(const char *json)
{
	qd_buffer_clear(&out);
	return qd_codec_encode(codec, qd_bytes_of(json), &out, &error);
}

#endif
