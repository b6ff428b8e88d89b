/*
 * copybook_codec.h - turn records into JSON, XML or CSV, and JSON into records.
 *
 * A codec joins a layout to a code page, and serves one thread at a time.  Its memory does not grow
 * with the number of records.  What does not fit the layout fails with QD_RC_BAD_DATA, names the
 * field, and leaves out as it was; the caller adds which record it was.
 */
#ifndef QD_FORMAT_COPYBOOK_CODEC_H
#define QD_FORMAT_COPYBOOK_CODEC_H

#include "format/copybook.h"

struct qd_codec;

/* Flags.  With either, blanks may follow a record. */
enum {
	QD_CODEC_LINES = 1 << 0, /* a record may have lost the blanks at its end */
	QD_CODEC_FIXED =
		1 << 1, /* tables are written at their maximum size, unless the dialect objects */
};

enum qd_style {
	QD_STYLE_JSON,
	QD_STYLE_XML,
	QD_STYLE_CSV,
	QD_STYLE_TEXT, /* for one field: UTF-8 with no quotes or escapes */
};

/* A ccsid of 0 is UTF-8.  The copybook must outlive the codec. */
int qd_codec_open(const struct qd_copybook *copybook, int32_t ccsid, unsigned flags,
                  struct qd_codec **codec, struct qd_error *error);
void qd_codec_close(struct qd_codec *codec); /* NULL is allowed */

/* Adds one JSON object, XML element or CSV row, with no line end. */
int qd_codec_decode(struct qd_codec *codec, struct qd_bytes record, enum qd_style style,
                    struct qd_buffer *out, struct qd_error *error);

/* Fails as qd_codec_decode would. */
int qd_codec_check(struct qd_codec *codec, struct qd_bytes record, struct qd_error *error);

/*
 * Adds the value of one field: a JSON value, or what goes between XML's tags.  The rest of the
 * record is not checked.  A blank number, or an entry past its table's count, is null in JSON and
 * nothing otherwise.  As text, a group or a table is JSON.
 */
int qd_codec_decode_field(struct qd_codec *codec, struct qd_bytes record,
                          const struct qd_copybook_field *field, enum qd_style style,
                          struct qd_buffer *out, struct qd_error *error);

/* Finds a field's bytes in the record.  data is NULL for an entry past its table's count. */
int qd_codec_locate(struct qd_codec *codec, struct qd_bytes record,
                    const struct qd_copybook_field *field, struct qd_bytes *bytes,
                    struct qd_error *error);

/*
 * The length of the record that bytes start with, if tables are stored at their actual size.  If
 * that is more than bytes.length it may be only a lower bound: ask again with more.
 */
int qd_codec_measure(struct qd_codec *codec, struct qd_bytes bytes, size_t *length,
                     struct qd_error *error);

/* Adds the record that one JSON object describes. */
int qd_codec_encode(struct qd_codec *codec, struct qd_bytes json, struct qd_buffer *out,
                    struct qd_error *error);

/* Adds blanks to the record that starts at start in out, until it has length bytes. */
void qd_codec_pad(const struct qd_codec *codec, struct qd_buffer *out, size_t start, size_t length);

/* For records that seem out of step: adds a likely cause to the error, if there is one. */
void qd_codec_advise(const struct qd_codec *codec, struct qd_error *error);

/* Adds the names of the columns, with no line end. */
void qd_copybook_csv_heading(const struct qd_copybook *copybook, struct qd_buffer *out);

#endif
