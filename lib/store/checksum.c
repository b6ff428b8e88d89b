/*
 * checksum.c - CRC-32C.
 *
 * Processors compute CRC-32C several times faster than zlib computes CRC-32, and a tool that needs
 * no zlib starts sooner.
 */
#include "store/checksum.h"

#include "base/bytes.h"

#include <pthread.h>

#define POLYNOMIAL 0x82f63b78U
#define STRIDE 8

/* tables[n][byte] is the effect of that byte when n more follow it. */
static uint32_t tables[STRIDE][256];

static void fill_tables(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t sum = byte;

		for (int n = 0; n < STRIDE; n++) {
			for (int bit = 0; bit < 8; bit++)
				sum = sum >> 1 ^ (sum & 1 ? POLYNOMIAL : 0);
			tables[n][byte] = sum;
		}
	}
}

uint32_t qd_checksum_portable(uint32_t so_far, const void *data, size_t length)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint8_t *at = data;
	uint32_t sum = ~so_far;

	pthread_once(&once, fill_tables);
	for (; length >= STRIDE; length -= STRIDE, at += STRIDE) {
		uint64_t word = qd_get_le64(at) ^ sum;

		sum = 0;
		for (int n = STRIDE - 1; n >= 0; n--, word >>= 8)
			sum ^= tables[n][word & 0xff];
	}
	for (; length > 0; length--, at++)
		sum = sum >> 8 ^ tables[0][(sum ^ *at) & 0xff];
	return ~sum;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t checksum_sse(uint32_t so_far, const uint8_t *at,
                                                               size_t length)
{
	uint64_t sum = ~so_far;

	for (; length >= STRIDE; length -= STRIDE, at += STRIDE)
		sum = __builtin_ia32_crc32di(sum, qd_get_le64(at));
	for (; length > 0; length--, at++)
		sum = __builtin_ia32_crc32qi((uint32_t)sum, *at);
	return ~(uint32_t)sum;
}
#endif

uint32_t qd_checksum(uint32_t so_far, const void *data, size_t length)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("sse4.2"))
		return checksum_sse(so_far, data, length);
#endif
	return qd_checksum_portable(so_far, data, length);
}

uint32_t qd_checksum_unwind(uint32_t difference, size_t length)
{
	for (size_t bit = 0; bit < 8 * length; bit++)
		difference =
			difference >> 31 ? (difference ^ POLYNOMIAL) << 1 | 1 : difference << 1;
	return difference;
}
