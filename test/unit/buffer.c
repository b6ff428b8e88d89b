/* buffer.c - tests of the growing buffer. */
#include "base/buffer.h"
#include "check.h"

TEST(a_buffer_of_zeros_is_empty_text)
{
	struct qd_buffer buffer = { 0 };

	qd_buffer_add(&buffer, NULL, 0);
	CHECK_TEXT(qd_buffer_text(&buffer), "");
	CHECK(buffer.length == 0 && !buffer.failed);
	qd_buffer_free(&buffer);
	qd_buffer_free(&buffer);
}

TEST(items_survive_growth)
{
	struct qd_buffer buffer = { 0 };

	for (uint32_t i = 0; i < 100000; i++)
		qd_buffer_add(&buffer, &i, sizeof(i));
	CHECK_INT(QD_ITEM_COUNT(&buffer, uint32_t), 100000);
	for (uint32_t i = 0; i < 100000; i++)
		CHECK_INT(QD_ITEMS(&buffer, uint32_t)[i], i);
	qd_buffer_free(&buffer);
}

TEST(reserving_makes_room_and_adds_nothing)
{
	struct qd_buffer buffer = { 0 };

	qd_buffer_add_text(&buffer, "ab");
	CHECK(qd_buffer_reserve(&buffer, QD_MIB));
	CHECK(buffer.capacity >= QD_MIB + 2);
	CHECK_BYTES(qd_buffer_bytes(&buffer), "ab");
	qd_buffer_free(&buffer);
}

TEST(formatted_text_is_whole_on_either_side_of_a_growth)
{
	for (int width = 1; width < 1100; width++) {
		struct qd_buffer buffer = { 0 };

		qd_buffer_add_byte(&buffer, '<');
		qd_buffer_printf(&buffer, "%*d", width, 7);
		CHECK_INT(strlen(qd_buffer_text(&buffer)), width + 1);
		CHECK_INT(buffer.length, width + 1);
		CHECK(buffer.data[0] == '<' && buffer.data[width] == '7');
		qd_buffer_free(&buffer);
	}
}

TEST(after_a_failure_additions_are_ignored_until_it_is_cleared)
{
	struct qd_buffer buffer = { 0 };

	qd_buffer_add_text(&buffer, "kept");
	CHECK(!qd_buffer_extend(&buffer, SIZE_MAX - 1));
	qd_buffer_add_text(&buffer, "lost");
	qd_buffer_add_varint(&buffer, 1);
	qd_buffer_add_le64(&buffer, 1);
	qd_buffer_printf(&buffer, "lost");
	CHECK(buffer.failed);
	CHECK_BYTES(qd_buffer_bytes(&buffer), "kept");
	CHECK_TEXT(qd_buffer_text(&buffer), "");

	qd_buffer_clear(&buffer);
	qd_buffer_add_text(&buffer, "new");
	CHECK_TEXT(qd_buffer_text(&buffer), "new");
	qd_buffer_free(&buffer);
}

TEST(a_scanner_reads_back_what_was_added)
{
	struct qd_buffer buffer = { 0 };
	struct qd_scanner scanner;

	qd_buffer_add_le32(&buffer, 17);
	qd_buffer_add_sized(&buffer, qd_bytes_of("order"));
	qd_buffer_add_le64(&buffer, INT64_MAX);
	scanner = qd_scanner_of(buffer.data, buffer.length);
	CHECK_INT(qd_scan_le32(&scanner), 17);
	CHECK_BYTES(qd_scan_sized(&scanner), "order");
	CHECK_INT(qd_scan_le64(&scanner), INT64_MAX);
	CHECK(scanner.left == 0 && !scanner.failed);
	qd_buffer_free(&buffer);
}

TEST(a_gap_is_opened_and_closed_at_either_end_and_between)
{
	struct qd_buffer buffer = { 0 };

	qd_buffer_remove(&buffer, 0, 0);
	*(char *)qd_buffer_insert(&buffer, 0, 1) = 'b';
	*(char *)qd_buffer_insert(&buffer, 1, 1) = 'd';
	*(char *)qd_buffer_insert(&buffer, 1, 1) = 'c';
	*(char *)qd_buffer_insert(&buffer, 0, 1) = 'a';
	CHECK(strcmp(qd_buffer_text(&buffer), "abcd") == 0);
	qd_buffer_remove(&buffer, 1, 1);
	qd_buffer_remove(&buffer, 2, 1);
	CHECK(strcmp(qd_buffer_text(&buffer), "ac") == 0);
	qd_buffer_remove(&buffer, 0, 2);
	CHECK(buffer.length == 0);
	qd_buffer_free(&buffer);
}
