/* ccsid.c - name character sets for iconv(3), and convert text. */
#include "format/ccsid.h"

#include <errno.h>
#include <stdio.h>

#define ICONV_FAILED ((size_t)-1)
#define SHIFT_BYTES_MAX ((size_t)16) /* the most that returning to the first shift state takes */

/* Any other is IBM and its number, as most EBCDIC and PC code pages are. */
static const struct {
	int32_t ccsid;
	char name[12];
} names[] = {
	{ 367, "US-ASCII" },    { 813, "ISO-8859-7" },  { 819, "ISO-8859-1" },
	{ 878, "KOI8-R" },      { 912, "ISO-8859-2" },  { 913, "ISO-8859-3" },
	{ 914, "ISO-8859-4" },  { 915, "ISO-8859-5" },  { 916, "ISO-8859-8" },
	{ 920, "ISO-8859-9" },  { 923, "ISO-8859-15" }, { 950, "BIG5" },
	{ 954, "EUC-JP" },      { 970, "EUC-KR" },      { 1051, "HP-ROMAN8" },
	{ 1089, "ISO-8859-6" }, { 1200, "UTF-16BE" },   { 1201, "UTF-16BE" },
	{ 1202, "UTF-16LE" },   { 1203, "UTF-16LE" },   { 1208, "UTF-8" },
	{ 1232, "UTF-32BE" },   { 1234, "UTF-32LE" },   { 1250, "CP1250" },
	{ 1251, "CP1251" },     { 1252, "CP1252" },     { 1253, "CP1253" },
	{ 1254, "CP1254" },     { 1255, "CP1255" },     { 1256, "CP1256" },
	{ 1257, "CP1257" },     { 1258, "CP1258" },     { 1363, "CP949" },
	{ 1383, "EUC-CN" },     { 1386, "GBK" },        { 5026, "IBM930" },
	{ 5035, "IBM939" },     { 5346, "CP1250" },     { 5347, "CP1251" },
	{ 5348, "CP1252" },     { 5488, "GB18030" },    { 13488, "UTF-16BE" },
	{ 17584, "UTF-16BE" },
};

char *qd_ccsid_name(int32_t ccsid, char name[QD_CCSID_NAME_BYTES])
{
	for (size_t i = 0; i < QD_COUNT_OF(names); i++)
		if (names[i].ccsid == ccsid)
			return memcpy(name, names[i].name, sizeof(names[i].name));
	(void)snprintf(name, QD_CCSID_NAME_BYTES, "IBM%03d", ccsid);
	return name;
}

void qd_converter_close(struct qd_converter *converter)
{
	if (converter->is_open)
		iconv_close(converter->handle);
	converter->is_open = false;
}

static bool open_converter(struct qd_converter *converter, int32_t from, int32_t to)
{
	char from_name[QD_CCSID_NAME_BYTES];
	char to_name[QD_CCSID_NAME_BYTES];

	if (converter->is_open && converter->from == from && converter->to == to)
		return true;
	qd_converter_close(converter);
	converter->handle = iconv_open(qd_ccsid_name(to, to_name), qd_ccsid_name(from, from_name));
	converter->is_open = (intptr_t)converter->handle != -1;
	converter->from = from;
	converter->to = to;
	return converter->is_open;
}

static int fail_unknown(int reason, int32_t ccsid, struct qd_error *error)
{
	return qd_fail(error, reason, "this system knows no character set with CCSID %d", ccsid);
}

int qd_ccsid_check(int32_t ccsid, struct qd_error *error)
{
	struct qd_converter converter = { 0 };

	if (ccsid != QD_CCSID_UTF8 && !open_converter(&converter, QD_CCSID_UTF8, ccsid))
		return fail_unknown(QD_RC_TARGET_CCSID_ERROR, ccsid, error);
	qd_converter_close(&converter);
	return 0;
}

/* Runs iconv until it stops for a cause other than room, and returns that errno or 0. */
static int run(iconv_t handle, char **from, size_t *left, struct qd_buffer *out)
{
	for (;;) {
		size_t room = 2 * *left + SHIFT_BYTES_MAX;
		char *to = (char *)qd_buffer_reserve(out, room);
		size_t result;

		if (!to)
			return ENOMEM;
		result = iconv(handle, from, left, &to, &room);
		out->length = (size_t)((uint8_t *)to - out->data);
		if (result != ICONV_FAILED)
			return result == 0 ? 0 : EILSEQ; /* it counts what it has substituted */
		if (errno != E2BIG)
			return errno;
	}
}

static int convert(struct qd_converter *converter, int32_t from, int32_t to, struct qd_bytes *text,
                   bool is_whole, struct qd_buffer *out, struct qd_error *error)
{
	size_t old_length = out->length;
	char *at = (char *)text->data;
	size_t left = text->length;
	int cause;

	if (!open_converter(converter, from, to))
		return qd_ccsid_check(to, error) != 0
		               ? error->reason
		               : fail_unknown(QD_RC_SOURCE_CCSID_ERROR, from, error);
	cause = left > 0 ? run(converter->handle, &at, &left, out) : 0;
	if (cause == 0 && is_whole)
		cause = run(converter->handle, NULL, &left, out);
	if (cause == 0 || (cause == EINVAL && !is_whole)) {
		*text = (struct qd_bytes){ at, left };
		return 0;
	}
	qd_converter_close(converter);
	out->length = old_length;
	if (cause == ENOMEM)
		return qd_fail_memory(error);
	return qd_fail(error, QD_RC_NOT_CONVERTED,
	               "byte %zu cannot be converted from CCSID %d to CCSID %d",
	               text->length - left + 1, from, to);
}

/* For these pages of two-byte characters, glibc writes SUB or a likeness and reports nothing. */
static bool may_substitute(int32_t ccsid)
{
	static const int32_t pages[] = { 930,  932,  933,  935,  937,  939,  943, 954,
		                         1364, 1371, 1388, 1390, 1399, 5026, 5035 };

	for (size_t i = 0; i < QD_COUNT_OF(pages); i++)
		if (pages[i] == ccsid)
			return true;
	return false;
}

static bool has_same_characters(int32_t first_ccsid, struct qd_bytes first, int32_t second_ccsid,
                                struct qd_bytes second)
{
	struct qd_converter converter = { 0 };
	struct qd_buffer one = { 0 };
	struct qd_buffer other = { 0 };
	struct qd_error ignored;
	bool is_same = convert(&converter, first_ccsid, QD_CCSID_UTF32_LE, &first, true, &one,
	                       &ignored) == 0 &&
	               convert(&converter, second_ccsid, QD_CCSID_UTF32_LE, &second, true, &other,
	                       &ignored) == 0 &&
	               qd_bytes_equal(qd_buffer_bytes(&one), qd_buffer_bytes(&other));

	qd_converter_close(&converter);
	qd_buffer_free(&one);
	qd_buffer_free(&other);
	return is_same;
}

int qd_convert(struct qd_converter *converter, int32_t from, int32_t to, struct qd_bytes text,
               struct qd_buffer *out, struct qd_error *error)
{
	size_t old_length = out->length;
	struct qd_bytes rest = text;
	int rc = convert(converter, from, to, &rest, true, out, error);

	if (rc != 0 || !may_substitute(to) || text.length == 0 ||
	    has_same_characters(
		    from, text, to,
		    (struct qd_bytes){ out->data + old_length, out->length - old_length }))
		return rc;
	out->length = old_length;
	return qd_fail(error, QD_RC_NOT_CONVERTED,
	               "a character cannot be converted from CCSID %d to CCSID %d", from, to);
}

int qd_convert_part(struct qd_converter *converter, int32_t from, int32_t to, struct qd_bytes *text,
                    struct qd_buffer *out, struct qd_error *error)
{
	return convert(converter, from, to, text, false, out, error);
}

enum qd_ccsid_family qd_ccsid_family(int32_t ccsid)
{
	enum qd_ccsid_family family = QD_CCSID_ASCII;
	struct qd_converter converter = { 0 };
	struct qd_buffer feed = { 0 };
	struct qd_error ignored;

	if (ccsid == 0 || ccsid == QD_CCSID_UTF8)
		return family;
	if (qd_convert(&converter, QD_CCSID_UTF8, ccsid, qd_bytes_of("\n"), &feed, &ignored) == 0) {
		if (feed.length > 1)
			family = QD_CCSID_WIDE;
		else if (feed.length == 1 && feed.data[0] != '\n')
			family = QD_CCSID_EBCDIC;
	}
	qd_converter_close(&converter);
	qd_buffer_free(&feed);
	return family;
}
