/* bytes.h - integers in a fixed byte order, and a reader that cannot run past its input. */
#ifndef QD_BASE_BYTES_H
#define QD_BASE_BYTES_H

#include "base/extremes.h"
#include "qdeck.h"

#include <endian.h>
#include <string.h>

#define QD_KIB ((size_t)1024)
#define QD_MIB (1024 * QD_KIB)
#define QD_VARINT_MAX 10

#define QD_EVERY_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static inline void qd_put_le32(uint8_t *at, uint32_t value)
{
	value = htole32(value);
	memcpy(at, &value, sizeof(value));
}

static inline void qd_put_le64(uint8_t *at, uint64_t value)
{
	value = htole64(value);
	memcpy(at, &value, sizeof(value));
}

static inline uint32_t qd_get_le32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return le32toh(value);
}

static inline uint64_t qd_get_le64(const uint8_t *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return le64toh(value);
}

/* Seven bits a byte, lowest first; the top bit says that more follow.  Returns the length. */
static inline size_t qd_put_varint(uint8_t *at, uint64_t value)
{
	size_t length = 0;

	for (; value >= 0x80; value >>= 7)
		at[length++] = (uint8_t)(value | 0x80);
	at[length++] = (uint8_t)value;
	return length;
}

static inline struct qd_bytes qd_bytes_of(const char *text)
{
	return (struct qd_bytes){ text, strlen(text) };
}

static inline bool qd_bytes_equal(struct qd_bytes a, struct qd_bytes b)
{
	return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool qd_id_equal(const struct qd_id *a, const struct qd_id *b)
{
	return memcmp(a->bytes, b->bytes, QD_ID_BYTES) == 0;
}

static inline bool qd_id_is_set(const struct qd_id *id)
{
	static const struct qd_id none;

	return !qd_id_equal(id, &none);
}

/* Past its end a scanner yields zeros and sets failed, so a caller checks once, afterwards. */
struct qd_scanner {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct qd_scanner qd_scanner_of(const void *data, size_t length)
{
	return (struct qd_scanner){ data, length, false };
}

static inline struct qd_bytes qd_scan_bytes(struct qd_scanner *scanner, uint64_t length)
{
	struct qd_bytes bytes = { scanner->at, 0 };

	if (length > scanner->left) {
		scanner->failed = true;
		scanner->left = 0;
	} else if (length > 0) {
		bytes.length = (size_t)length;
		scanner->at += length;
		scanner->left -= bytes.length;
	}
	return bytes;
}

static inline uint8_t qd_scan_byte(struct qd_scanner *scanner)
{
	struct qd_bytes bytes = qd_scan_bytes(scanner, 1);

	return bytes.length > 0 ? *(const uint8_t *)bytes.data : 0;
}

static inline uint32_t qd_scan_le32(struct qd_scanner *scanner)
{
	struct qd_bytes bytes = qd_scan_bytes(scanner, sizeof(uint32_t));

	return bytes.length > 0 ? qd_get_le32(bytes.data) : 0;
}

static inline uint64_t qd_scan_le64(struct qd_scanner *scanner)
{
	struct qd_bytes bytes = qd_scan_bytes(scanner, sizeof(uint64_t));

	return bytes.length > 0 ? qd_get_le64(bytes.data) : 0;
}

static inline uint64_t qd_scan_varint(struct qd_scanner *scanner)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = qd_scan_byte(scanner);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	scanner->failed = true;
	return 0;
}

/* A varint length, then that many bytes. */
static inline struct qd_bytes qd_scan_sized(struct qd_scanner *scanner)
{
	return qd_scan_bytes(scanner, qd_scan_varint(scanner));
}

#endif
