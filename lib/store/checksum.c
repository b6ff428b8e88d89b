/*
 * checksum.c - CRC-32C.
 *
 * Processors compute CRC-32C several times faster than zlib computes CRC-32, and a tool that needs
 * no zlib starts sooner.
 */
#include "store/checksum.h"

#include "base/bytes.h"

#include <pthread.h>

#ifdef __x86_64__
#include <nmmintrin.h>
#include <wmmintrin.h>

/* glibc has asked the processor already; in a virtual machine each question is slow. */
#if __has_include(<sys/platform/x86.h>)
#include <sys/platform/x86.h>
#define HAS_INSTRUCTIONS (CPU_FEATURE_ACTIVE(SSE4_2) && CPU_FEATURE_ACTIVE(PCLMULQDQ))
#else
#define HAS_INSTRUCTIONS (__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("pclmul"))
#endif
#endif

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
#define WITH_INSTRUCTIONS __attribute__((target("sse4.2,pclmul")))

/* An instruction's result takes three cycles, so neighbouring stretches are summed side by side. */
#define LANES 4
#define LANE_BYTES ((size_t)512)
#define PAST_A_LANE 0xdd7e3b0c /* x^(8 * LANE_BYTES - 33), modulo the polynomial */

/* What a sum would become over a lane of zeros. */
WITH_INSTRUCTIONS static uint64_t skip_lane(uint64_t sum)
{
	__m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)sum),
	                                       _mm_cvtsi64_si128(PAST_A_LANE), 0);

	return _mm_crc32_u64(0, (uint64_t)_mm_cvtsi128_si64(product));
}

WITH_INSTRUCTIONS static uint64_t sum_lanes(uint64_t sum, const uint8_t *at)
{
	uint64_t lanes[LANES] = { sum };

	for (size_t done = 0; done < LANE_BYTES; done += STRIDE) {
#pragma GCC unroll 4
		for (size_t n = 0; n < LANES; n++)
			lanes[n] = _mm_crc32_u64(lanes[n], qd_get_le64(at + n * LANE_BYTES + done));
	}
	sum = lanes[0];
	for (size_t n = 1; n < LANES; n++)
		sum = skip_lane(sum) ^ lanes[n];
	return sum;
}

WITH_INSTRUCTIONS static uint32_t checksum_sse(uint32_t so_far, const uint8_t *at, size_t length)
{
	uint64_t sum = ~so_far;

	for (; length >= LANES * LANE_BYTES; length -= LANES * LANE_BYTES, at += LANES * LANE_BYTES)
		sum = sum_lanes(sum, at);
	for (; length >= STRIDE; length -= STRIDE, at += STRIDE)
		sum = _mm_crc32_u64(sum, qd_get_le64(at));
	for (; length > 0; length--, at++)
		sum = _mm_crc32_u8((uint32_t)sum, *at);
	return ~(uint32_t)sum;
}
#endif

uint32_t qd_checksum(uint32_t so_far, const void *data, size_t length)
{
#ifdef __x86_64__
	if (HAS_INSTRUCTIONS)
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
