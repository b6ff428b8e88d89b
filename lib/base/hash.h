/* hash.h - FNV-1a, for where 32 bits are too few to tell things apart.  It is stored on disk. */
#ifndef QD_BASE_HASH_H
#define QD_BASE_HASH_H

#include "qdeck.h"

#define QD_FNV_BASIS 0xcbf29ce484222325U
#define QD_FNV_PRIME 0x100000001b3U

static inline uint64_t qd_wide_hash(struct qd_bytes bytes)
{
	const uint8_t *at = bytes.data;
	uint64_t hash = QD_FNV_BASIS;

	for (size_t i = 0; i < bytes.length; i++)
		hash = (hash ^ at[i]) * QD_FNV_PRIME;
	return hash;
}

#endif
