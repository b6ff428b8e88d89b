/* unload.c - an entry that is read can be written, and that reads back with the same body. */
#include "sample.h"

#include "format/unload.h"

FUZZ(SEED("* QLOAD\nN\nS \"a ~\"b~~\"\nT c\r\nX 0aFF  <..>\n"),
     SEED("A EXP 50\nA MSI 01\nA AID me\nA PTD 20310309\nA PTT 14300025\nX \n"),
     SEED("A FMT MQHRF2\nS \"RFH \"\nX 020000004400000022020000B8040000\nS \"MQSTR   \"\n"
          "X 00000000B80400001C000000\nS \"<usr><n dt='i4'>17</n></usr>body\"\n"),
     SEED("A FMT MQDEAD\nX C4D3C8400000000100000805\n"
          "S \"@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@\"\n"
          "S \"@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@\"\n"))
{
	struct qd_unload_reader first = { 0 };
	struct qd_unload_reader second = { 0 };
	struct qd_message message = sample_message();
	struct qd_message again = sample_message();
	struct qd_buffer scratch = { 0 };
	struct qd_buffer entry = { 0 };

	if (ACCEPTS(qd_unload_read(&first, input.bytes, &message, &error))) {
		REQUIRE(ACCEPTS(qd_unload_write(&message, &scratch, &entry, &error)));
		REQUIRE(ACCEPTS(qd_unload_read(&second, qd_buffer_bytes(&entry), &again, &error)));
		REQUIRE(qd_bytes_equal(message.body, again.body));
		REQUIRE(message.descriptor->property_count == again.descriptor->property_count);
	}
	qd_buffer_free(&scratch);
	qd_buffer_free(&entry);
	qd_unload_reader_free(&first);
	qd_unload_reader_free(&second);
}
