/*
 * json_writer.h - append compact JSON to a buffer.
 *
 * Start with `struct qd_json_writer json = { .out = &buffer }`.  Each function adds one value, as
 * the member called key; key is NULL inside an array, at the top, and after qd_json_add_key.
 */
#ifndef QD_FORMAT_JSON_WRITER_H
#define QD_FORMAT_JSON_WRITER_H

#include "base/buffer.h"

struct qd_json_writer {
	struct qd_buffer *out;
	bool needs_comma;
};

void qd_json_begin_object(struct qd_json_writer *json, const char *key);
void qd_json_end_object(struct qd_json_writer *json);
void qd_json_begin_array(struct qd_json_writer *json, const char *key);
void qd_json_end_array(struct qd_json_writer *json);

/* Adds an LF after a whole top-level value; the next one may follow. */
void qd_json_end_line(struct qd_json_writer *json);

/* For a key that is not a C string. */
void qd_json_add_key(struct qd_json_writer *json, struct qd_bytes key);

/* Every control character is escaped.  A byte that is not UTF-8 becomes U+FFFD. */
void qd_json_add_string(struct qd_json_writer *json, const char *key, struct qd_bytes text);
void qd_json_add_text(struct qd_json_writer *json, const char *key, const char *text);
void qd_json_add_base64(struct qd_json_writer *json, const char *key, struct qd_bytes bytes);
void qd_json_add_integer(struct qd_json_writer *json, const char *key, int64_t value);
void qd_json_add_unsigned(struct qd_json_writer *json, const char *key, uint64_t value);
void qd_json_add_boolean(struct qd_json_writer *json, const char *key, bool value);
void qd_json_add_null(struct qd_json_writer *json, const char *key);

/*
 * Reads back exactly, and always has a fraction or an exponent.  What is not finite becomes the
 * string "NaN", "Infinity" or "-Infinity".
 */
void qd_json_add_real(struct qd_json_writer *json, const char *key, double value);

/* A value that is JSON already, such as the text of a decimal number. */
void qd_json_add_raw(struct qd_json_writer *json, const char *key, struct qd_bytes value);

#endif
