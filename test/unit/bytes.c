/* bytes.c - tests of byte order, varints and the scanner. */
#include "check.h"

TEST(integers_are_stored_lowest_byte_first_at_any_alignment)
{
	uint8_t bytes[13] = { 0 };

	qd_put_le32(bytes + 1, 0x04030201);
	qd_put_le64(bytes + 5, 0x0c0b0a0908070605);
	for (size_t i = 0; i < sizeof(bytes); i++)
		CHECK_INT(bytes[i], i);
	CHECK_INT(qd_get_le32(bytes + 1), 0x04030201);
	CHECK_INT(qd_get_le64(bytes + 5), 0x0c0b0a0908070605);
}

TEST(a_varint_is_stored_seven_bits_a_byte)
{
	uint8_t bytes[QD_VARINT_MAX];
	struct qd_bytes stored = { bytes, qd_put_varint(bytes, 300) };

	CHECK_BYTES(stored, "\xac\x02");
}

TEST(a_varint_of_every_width_reads_back_and_fails_when_cut_short)
{
	for (unsigned bits = 1; bits <= 64; bits++) {
		uint64_t value = UINT64_MAX >> (64 - bits);
		uint8_t bytes[QD_VARINT_MAX];
		size_t length = qd_put_varint(bytes, value);
		struct qd_scanner whole = qd_scanner_of(bytes, length);
		struct qd_scanner cut = qd_scanner_of(bytes, length - 1);

		CHECK_INT(length, (bits + 6) / 7);
		CHECK(qd_scan_varint(&whole) == value && !whole.failed && whole.left == 0);
		qd_scan_varint(&cut);
		CHECK(cut.failed);
	}
}

TEST(a_varint_that_never_ends_fails)
{
	uint8_t bytes[2 * QD_VARINT_MAX] = { 0 };
	struct qd_scanner scanner = qd_scanner_of(bytes, sizeof(bytes));

	memset(bytes, 0xff, sizeof(bytes));
	CHECK_INT(qd_scan_varint(&scanner), 0);
	CHECK(scanner.failed);
}

TEST(past_its_end_a_scanner_yields_only_zeros)
{
	struct qd_scanner scanner = qd_scanner_of("abc", 3);

	CHECK_INT(qd_scan_le32(&scanner), 0);
	CHECK(scanner.failed);
	CHECK_INT(qd_scan_byte(&scanner), 0);
	CHECK_INT(qd_scan_le64(&scanner), 0);
}

TEST(a_size_larger_than_the_input_fails)
{
	uint8_t bytes[QD_VARINT_MAX + 1] = { 0 };
	struct qd_scanner scanner = qd_scanner_of(bytes, qd_put_varint(bytes, UINT64_MAX) + 1);

	CHECK_INT(qd_scan_sized(&scanner).length, 0);
	CHECK(scanner.failed);
}

TEST(bytes_are_equal_only_in_both_length_and_content)
{
	CHECK(qd_bytes_equal((struct qd_bytes){ 0 }, qd_bytes_of("")));
	CHECK(!qd_bytes_equal(qd_bytes_of("ab"), qd_bytes_of("abc")));
	CHECK(!qd_bytes_equal(qd_bytes_of("ab"), qd_bytes_of("ac")));
}

TEST(any_byte_sets_an_id)
{
	struct qd_id id = { 0 };

	CHECK(!qd_id_is_set(&id));
	id.bytes[QD_ID_BYTES - 1] = 1;
	CHECK(qd_id_is_set(&id));
}

static size_t tick(size_t *clock)
{
	return *clock += 10;
}

TEST(a_bound_holds_even_on_a_value_that_moves_between_readings)
{
	size_t clock = 0;

	CHECK_INT(QD_MIN(15, tick(&clock)), 10);
	CHECK_INT(QD_MAX(tick(&clock), 15), 20);
	CHECK_INT(clock, 20);
}
