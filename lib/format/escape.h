/* escape.h - tell UTF-8 from other bytes, and make any bytes safe to show on a terminal. */
#ifndef QD_FORMAT_ESCAPE_H
#define QD_FORMAT_ESCAPE_H

#include "base/buffer.h"

/* The length of the well-formed UTF-8 character that starts at text, or 0 if none does. */
size_t qd_utf8_character_length(const uint8_t *text, size_t left);

bool qd_utf8_is_valid(struct qd_bytes text);

/*
 * Adds text on one line.  Tab, LF and CR become \t, \n and \r; other controls (C0, DEL and C1) and
 * bytes that are not UTF-8 become \xNN.  This is for eyes: a backslash is left as it is.
 */
void qd_escape(struct qd_buffer *out, struct qd_bytes text);

/* The same, but tabs and LFs stay as they are. */
void qd_escape_lines(struct qd_buffer *out, struct qd_bytes text);

/* Ends an error with the character at fault if it is beyond ASCII, as it may look like one within.
 */
void qd_error_show_character(struct qd_error *error, const uint8_t *text, size_t left);

/* Adds two lower-case hex digits for each byte. */
void qd_hex_encode(struct qd_buffer *out, struct qd_bytes bytes);

/* The same in upper case, as MQ writes them. */
void qd_hex_encode_upper(struct qd_buffer *out, struct qd_bytes bytes);

#endif
