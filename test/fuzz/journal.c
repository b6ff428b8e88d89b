/* journal.c - a record is read from raw bytes, and any body under a sound header can be read. */
#include "store/journal.h"

#include "fuzz.h"

FUZZ(SEED("\4FUZZ"
          "log's id"
          "\1\0\0\0\0\0\0\0"
          "\0\2\0\0\0\0\0\0"
          "\6\0\0\0frames"))
{
	static struct qd_state state = { .epoch = 1 };
	const struct qd_store store = { .id = 1, .limits.record_bytes = SIZE_MAX, .state = &state };
	struct qd_scanner ring = qd_scanner_of(input.bytes.data, input.bytes.length);
	struct qd_journal_record header = { .epoch = state.epoch };
	struct qd_journal_point point = { 0 };
	struct qd_buffer record = { 0 };
	struct qd_journal_entry entry;
	struct qd_scanner entries;

	REQUIRE(!qd_record_next(&store, &ring, &point, &entries) || ring.left < input.bytes.length);
	qd_record_start(&record);
	qd_buffer_add(&record, input.bytes.data, input.bytes.length);
	qd_record_finish(&store, &record, &header);
	ring = qd_scanner_of(record.data, record.length);
	point = (struct qd_journal_point){ 0 };
	REQUIRE(qd_record_next(&store, &ring, &point, &entries) && ring.left == 0);
	while (qd_record_next_entry(&entries, &entry))
		REQUIRE(strlen(entry.queue) <= QD_NAME_MAX && entry.frames.length < record.length);
	qd_buffer_free(&record);
}
