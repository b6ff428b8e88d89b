/* id.h - message, correlation and group ids, and other short runs of bytes, as text. */
#ifndef QD_FORMAT_ID_H
#define QD_FORMAT_ID_H

#include "base/bytes.h"
#include "base/error.h"

/* Room for 0x, two digits a byte, and a NUL. */
#define QD_HEX_TEXT_BYTES(length) (2 * (length) + 3)
#define QD_ID_TEXT_BYTES QD_HEX_TEXT_BYTES(QD_ID_BYTES)

/* Up to 24 bytes of text, or 0x and hex.  The rest is zeros. */
int qd_id_parse(struct qd_bytes text, struct qd_id *id, struct qd_error *error);

/* As text if that is printable ASCII and parses back, else in hex; "" for none.  Returns text. */
char *qd_id_format(const struct qd_id *id, char text[QD_ID_TEXT_BYTES]);

/* 0x and pairs of digits, into the first of capacity bytes, which may be text.  The rest is 0. */
int qd_hex_parse(struct qd_bytes text, uint8_t *bytes, size_t capacity, struct qd_error *error);

/* text has room for QD_HEX_TEXT_BYTES(bytes.length).  Returns text. */
char *qd_hex_format(struct qd_bytes bytes, char *text);

#endif
