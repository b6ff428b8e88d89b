/* checksum.h - the checksum and the hash that the format is built on. */
#ifndef QD_STORE_CHECKSUM_H
#define QD_STORE_CHECKSUM_H

#include "base/hash.h"

/* CRC-32C.  Start with 0, and pass a result back in to continue it. */
uint32_t qd_checksum(uint32_t so_far, const void *data, size_t length);

/* The same without the processor's help. */
uint32_t qd_checksum_portable(uint32_t so_far, const void *data, size_t length);

/* The change, to the four bytes that start length before the end, that makes this difference. */
uint32_t qd_checksum_unwind(uint32_t difference, size_t length);

#endif
