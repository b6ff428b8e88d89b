/*
 * extremes.h - QD_MIN and QD_MAX, of two numbers of any type.
 *
 * Each argument is evaluated once, since a clock or shared memory may answer otherwise the second
 * time, and the result would then be outside the very bound that was asked for.
 */
#ifndef QD_BASE_EXTREMES_H
#define QD_BASE_EXTREMES_H

/* clang-format off */
#define QD_DEFINE_EXTREMES(type, name) \
	static inline type qd_min_##name(type a, type b) { return a < b ? a : b; } \
	static inline type qd_max_##name(type a, type b) { return a > b ? a : b; }

QD_DEFINE_EXTREMES(int, int)
QD_DEFINE_EXTREMES(long, long)
QD_DEFINE_EXTREMES(long long, long_long)
QD_DEFINE_EXTREMES(unsigned, unsigned)
QD_DEFINE_EXTREMES(unsigned long, unsigned_long)
QD_DEFINE_EXTREMES(unsigned long long, unsigned_long_long)
QD_DEFINE_EXTREMES(double, double)

#define QD_EXTREME(which, a, b) _Generic((a) + (b), \
	int: qd_##which##_int, \
	long: qd_##which##_long, \
	long long: qd_##which##_long_long, \
	unsigned: qd_##which##_unsigned, \
	unsigned long: qd_##which##_unsigned_long, \
	unsigned long long: qd_##which##_unsigned_long_long, \
	double: qd_##which##_double)(a, b)
/* clang-format on */

#define QD_MIN(a, b) QD_EXTREME(min, a, b)
#define QD_MAX(a, b) QD_EXTREME(max, a, b)

#endif
