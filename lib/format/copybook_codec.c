/* copybook_codec.c - join a layout to a code page, and convert the text of one field. */
#include "format/copybook_value.h"

#include "format/escape.h"

#include <stdlib.h>

#define NATIONAL_BYTES 2

/* Most text is ASCII, and goes through these tables without a call of iconv. */
static int make_tables(struct qd_codec *codec, struct qd_error *error)
{
	for (int code = ' '; code <= '~'; code++) {
		char character = (char)code;
		struct qd_bytes text = { &character, 1 };
		uint8_t byte;

		if (qd_text_convert(codec, codec->copybook->root, &text) || text.length != 1)
			continue;
		byte = *(const uint8_t *)text.data;
		codec->from_ascii[code] = byte;
		/* Shift JIS gives the places of these two to other characters. */
		if (qd_text_read(codec, codec->copybook->root, &text) || text.length != 1 ||
		    *(const char *)text.data != character)
			continue;
		codec->to_ascii[byte] = character;
		if (!strchr("\"\\&<>,", character))
			codec->to_plain[byte] = character;
	}
	if (codec->to_ascii[codec->from_ascii[' ']] && codec->to_ascii[codec->from_ascii['0']])
		return 0;
	return qd_fail(error, QD_RC_BAD_DATA,
	               "records cannot be in CCSID %d, where a digit is not one byte",
	               codec->ccsid);
}

static void complete_dialect(struct qd_codec *codec)
{
	unsigned dialect = codec->copybook->dialect;

	codec->is_ebcdic = codec->from_ascii['0'] != '0';
	if (codec->is_ebcdic && !(dialect & (QD_DIALECT_IEEE_FLOAT | QD_DIALECT_GNUCOBOL)))
		dialect |= QD_DIALECT_HEX_FLOAT;
	codec->is_native_little_endian = (dialect & QD_DIALECT_LITTLE_ENDIAN) ||
	                                 (BYTE_ORDER == LITTLE_ENDIAN && !codec->is_ebcdic &&
	                                  !(dialect & QD_DIALECT_BIG_ENDIAN));
	codec->dialect = dialect;
}

int qd_codec_open(const struct qd_copybook *copybook, int32_t ccsid, unsigned flags,
                  struct qd_codec **codec, struct qd_error *error)
{
	struct qd_codec *made;
	int rc = ccsid != 0 ? qd_ccsid_check(ccsid, error) : 0;

	*codec = NULL;
	if (rc != 0)
		return rc;
	made = calloc(1, sizeof(*made));
	if (!made)
		return qd_fail_memory(error);
	made->copybook = copybook;
	made->flags = flags;
	made->json.is_exact = true;
	made->ccsid = ccsid != 0 ? ccsid : QD_CCSID_UTF8;
	made->states = calloc(copybook->item_count, sizeof(*made->states));
	rc = made->states ? make_tables(made, error) : qd_fail_memory(error);
	if (rc != 0) {
		qd_codec_close(made);
		return rc;
	}
	complete_dialect(made);
	*codec = made;
	return 0;
}

void qd_codec_close(struct qd_codec *codec)
{
	if (!codec)
		return;
	for (size_t i = 0; i < QD_COUNT_OF(codec->readers); i++) {
		qd_converter_close(&codec->readers[i]);
		qd_converter_close(&codec->writers[i]);
	}
	free(codec->states);
	qd_buffer_free(&codec->text);
	qd_buffer_free(&codec->padded);
	qd_buffer_free(&codec->scratch);
	qd_buffer_free(&codec->assignments);
	qd_json_parser_free(&codec->json);
	free(codec);
}

void qd_codec_pad(const struct qd_codec *codec, struct qd_buffer *out, size_t start, size_t length)
{
	size_t lacking = length - QD_MIN(length, out->length - start);
	void *at = qd_buffer_extend(out, lacking);

	if (at)
		memset(at, codec->from_ascii[' '], lacking);
}

void qd_codec_advise(const struct qd_codec *codec, struct qd_error *error)
{
	const struct qd_item *item = codec->copybook->root;

	if (codec->is_ebcdic ||
	    (codec->dialect & (QD_DIALECT_IBM | QD_DIALECT_GNUCOBOL | QD_DIALECT_TIGHT_BINARY)))
		return;
	for (; item; item = qd_item_following(item)) {
		if (item->type == QD_ITEM_BINARY &&
		    ((item->digits <= 2 && item->length == sizeof(int16_t)) ||
		     (item->is_synchronized && item->length == sizeof(int64_t)))) {
			qd_error_append(error,
			                "; GnuCOBOL stores %s otherwise, so its records need "
			                "--dialect gnucobol",
			                item->name);
			return;
		}
	}
}

/* ---- Text ---- */

static struct qd_bytes trim_national(const struct qd_item *item, const uint8_t *at)
{
	size_t length = item->length;

	for (; length > 0; length -= NATIONAL_BYTES) {
		const uint8_t *outer = item->is_justified ? at : at + length - NATIONAL_BYTES;

		if (outer[0] != 0 || (outer[1] != ' ' && outer[1] != 0))
			break;
		at += item->is_justified ? NATIONAL_BYTES : 0;
	}
	return (struct qd_bytes){ at, length };
}

struct qd_bytes qd_text_trim(const struct qd_codec *codec, const struct qd_item *item,
                             const uint8_t *at)
{
	uint8_t blank = codec->from_ascii[' '];
	uint64_t others = ~QD_EVERY_BYTE(blank);
	size_t length = item->length;

	if (item->type == QD_ITEM_NATIONAL)
		return trim_national(item, at);
	if (item->is_justified) {
		for (; length > 0 && (*at == blank || *at == 0); length--)
			at++;
		return (struct qd_bytes){ at, length };
	}
	/* A blank is one bit in every code page, so this passes blanks and NULs alike. */
	while (length >= sizeof(others) && !(qd_get_le64(at + length - sizeof(others)) & others))
		length -= sizeof(others);
	while (length > 0 && (at[length - 1] == blank || at[length - 1] == 0))
		length--;
	return (struct qd_bytes){ at, length };
}

/* Leaves the bytes in codec->text, if the text is all printable ASCII. */
static bool convert_ascii(struct qd_codec *codec, struct qd_bytes text)
{
	uint8_t *to = qd_buffer_reserve(&codec->text, text.length);

	for (size_t i = 0; to && i < text.length; i++) {
		to[i] = codec->from_ascii[((const uint8_t *)text.data)[i]];
		if (to[i] == 0)
			return false;
	}
	codec->text.length = to ? text.length : 0;
	return to;
}

static bool convert(struct qd_codec *codec, const struct qd_item *item, bool is_reading,
                    struct qd_bytes *text)
{
	bool is_national = item->type == QD_ITEM_NATIONAL;
	int32_t stored = is_national ? QD_CCSID_UTF16_BE : codec->ccsid;
	struct qd_error ignored;

	if (stored == QD_CCSID_UTF8)
		return qd_utf8_is_valid(*text);
	qd_buffer_clear(&codec->text);
	if ((is_reading || is_national || !convert_ascii(codec, *text)) &&
	    qd_convert(is_reading ? &codec->readers[is_national] : &codec->writers[is_national],
	               is_reading ? stored : QD_CCSID_UTF8, is_reading ? QD_CCSID_UTF8 : stored,
	               *text, &codec->text, &ignored) != 0)
		return false;
	*text = qd_buffer_bytes(&codec->text);
	return true;
}

const char *qd_text_read(struct qd_codec *codec, const struct qd_item *item, struct qd_bytes *text)
{
	if (convert(codec, item, true, text))
		return NULL;
	if (item->type == QD_ITEM_NATIONAL)
		return "is not UTF-16";
	return codec->ccsid == QD_CCSID_UTF8
	               ? "is not UTF-8; name the code page, as in --ccsid 37 or --ccsid 819"
	               : "is not text in the records' code page";
}

const char *qd_text_convert(struct qd_codec *codec, const struct qd_item *item,
                            struct qd_bytes *text)
{
	return convert(codec, item, false, text)
	               ? NULL
	               : "has a character that the records' code page lacks";
}

void qd_text_place(const struct qd_codec *codec, const struct qd_item *item, struct qd_bytes bytes,
                   uint8_t *at)
{
	if (item->type == QD_ITEM_NATIONAL)
		for (size_t i = 0; i < item->length; i++)
			at[i] = i % NATIONAL_BYTES == 0 ? 0 : ' ';
	else
		memset(at, codec->from_ascii[' '], item->length);
	if (bytes.length > 0)
		memcpy(at + (item->is_justified ? item->length - bytes.length : 0), bytes.data,
		       bytes.length);
}
