/* events.c - the tables of PCF against those of attributes, and events that no tool can cause. */
#include "check.h"

#include "format/event_json.h"
#include "format/pcf_names.h"
#include "mqsc/call.h"
#include "qdeck-database.h"
#include "qmgr/attribute.h"
#include "qmgr/event.h"

static void check_words(const struct qd_attribute *row, const struct qd_pcf_name *name)
{
	const char *words = row->words;

	for (struct qd_bytes word; qd_mqsc_next_in_list(&words, ' ', &word);)
		if (!qd_pcf_value_of_word(name->set, word))
			FAIL("%s(%.*s) has no number", row->keyword, (int)word.length,
			     (const char *)word.data);
}

TEST(every_word_of_an_attribute_that_has_a_parameter_has_a_number)
{
	const struct qd_object_class *class;

	for (size_t i = 0; (class = qd_class_at(i)); i++) {
		CHECK(qd_pcf_value_of_word("object", qd_bytes_of(class->family)));
		for (const struct qd_attribute *row = NULL;
		     (row = qd_attribute_after(class, row));) {
			const struct qd_pcf_name *name =
				qd_pcf_name_of_keyword(class->family, row->keyword);

			if (!name)
				continue;
			check_words(row, name);
			CHECK_TEXT(qd_pcf_name_of_id(name->id)->set, name->set);
		}
	}
}

TEST(a_refusal_is_told_at_once_and_outlives_a_back_out)
{
	const struct qd_setting on = { "AUTHOREV", "ENABLED" };
	const struct qd_object_change enable = { QD_OBJECT_QMGR, .settings = &on,
		                                 .setting_count = 1 };
	const struct qd_denial denial = { QD_DENIED_OPEN, "FEES", .open_flags = QD_OPEN_OUTPUT };
	struct qd_event_writer writer = { .qmgr = "BANK", .queue = QD_QMGR_EVENT_QUEUE };
	struct qd_connection *connection;
	struct qd_buffer json = { 0 };
	struct qd_queue *events;
	struct qd_batch batch;

	CHECK_OK(qd_connect("BANK", QD_CONNECT_CREATE, &connection, &error));
	qd_event_not_authorized(connection, &denial);
	CHECK_OK(qd_object_alter(connection, &enable, &error));
	qd_event_not_authorized(connection, &denial);
	CHECK_OK(qd_back_out(connection, 0, &error));
	CHECK_OK(qd_open(connection, writer.queue, QD_OPEN_BROWSE, &events, &error));
	CHECK_OK(qd_browse_batch(events, NULL, &batch, &error));
	CHECK_INT(batch.count, 1);
	CHECK_OK(qd_event_write(&writer, batch.messages, &json, &error));
	CHECK_CONTAINS(qd_buffer_text(&json), "{\"name\":\"Not Authorized\",\"value\":2035}");
	CHECK_CONTAINS(qd_buffer_text(&json), "\"reasonQualifier\":\"Open Not Authorized\"");
	CHECK_CONTAINS(qd_buffer_text(&json), "\"openOptions\":16,\"queueName\":\"FEES\"");
	qd_buffer_free(&json);
	qd_disconnect(connection);
}

TEST(a_unit_that_commits_with_a_database_raises_its_depth_event)
{
	const struct qd_setting on = { "PERFMEV", "ENABLED" };
	const struct qd_setting watched[] = { { "MAXDEPTH", "1" }, { "QDPHIEV", "ENABLED" } };
	const struct qd_object_change enable = { QD_OBJECT_QMGR, .settings = &on,
		                                 .setting_count = 1 };
	const struct qd_object_change define = { QD_OBJECT_QLOCAL, "FEES", .settings = watched,
		                                 .setting_count = QD_COUNT_OF(watched) };
	struct qd_message message = { .body = qd_bytes_of("one") };
	struct qd_connection *connection;
	struct qd_queue_status status;
	struct qd_database *database;
	struct qd_queue *queue;

	CHECK_OK(qd_connect("BANK", QD_CONNECT_CREATE, &connection, &error));
	CHECK_OK(qd_object_alter(connection, &enable, &error));
	CHECK_OK(qd_object_define(connection, &define, &error));
	CHECK_OK(qd_open(connection, "FEES", QD_OPEN_OUTPUT, &queue, &error));
	CHECK_OK(qd_database_open(connection, "books.db", &database, &error));
	CHECK_OK(qd_database_begin(database, &error));
	CHECK_OK(qd_put(queue, &message, NULL, &error));
	CHECK_OK(qd_database_commit(database, &error));
	CHECK_OK(qd_open(connection, QD_PERFORMANCE_EVENT_QUEUE, 0, &queue, &error));
	CHECK_OK(qd_inquire(queue, &status, &error));
	CHECK_INT(status.depth, 1);
	qd_database_close(database);
	qd_disconnect(connection);
}
