/* objects.c - what the calls on objects promise, beyond what MQSC can show. */
#include "check.h"

#include "qmgr/connection.h"

static const struct qd_object_change fees = { QD_OBJECT_QLOCAL, .name = "FEES" };

static struct qd_connection *connect_anew(void)
{
	struct qd_connection *connection;

	CHECK_OK(qd_connect(NULL, QD_CONNECT_CREATE, &connection, &error));
	return connection;
}

static void put_and_close(struct qd_connection *connection)
{
	struct qd_message message = { .body = qd_bytes_of("12.50") };
	struct qd_queue *queue;

	CHECK_OK(qd_open(connection, fees.name, QD_OPEN_OUTPUT, &queue, &error));
	CHECK_OK(qd_put(queue, &message, NULL, &error));
	qd_close(queue);
}

static void check_value(struct qd_connection *connection, const struct qd_object_change *of,
                        const char *keyword, const char *expected)
{
	struct qd_object object;

	CHECK_OK(qd_object_read(connection, of->type, of->name, QD_READ_STATUS, &object, &error));
	CHECK_TEXT(qd_object_value(&object, keyword), expected);
	qd_object_free(&object);
}

TEST(a_change_is_no_part_of_the_unit_of_work)
{
	const struct qd_setting setting = { "maxdepth", "007" };
	const struct qd_object_change change = { fees.type, fees.name, .settings = &setting,
		                                 .setting_count = 1 };
	struct qd_connection *connection = connect_anew();

	CHECK_OK(qd_object_define(connection, &fees, &error));
	put_and_close(connection);
	CHECK_OK(qd_object_alter(connection, &change, &error));
	CHECK_OK(qd_back_out(connection, 0, &error));
	check_value(connection, &fees, "MAXDEPTH", "7");
	check_value(connection, &fees, "CURDEPTH", "0");
	qd_disconnect(connection);
}

TEST(uncommitted_work_saves_a_queue_that_nobody_has_open)
{
	const struct qd_object_change purge = { fees.type, fees.name, .flags = QD_CHANGE_PURGE };
	struct qd_connection *writer = connect_anew();
	struct qd_connection *administrator = connect_anew();

	CHECK_OK(qd_object_define(administrator, &fees, &error));
	put_and_close(writer);
	CHECK_REASON(qd_object_delete(administrator, &purge, &error), QD_RC_OBJECT_IN_USE);
	CHECK_REASON(qd_object_clear(administrator, &fees, &error), QD_RC_OBJECT_IN_USE);
	CHECK_OK(qd_commit(writer, &error));
	check_value(administrator, &fees, "CURDEPTH", "1");
	qd_disconnect(writer);
	qd_disconnect(administrator);
}

TEST(a_log_that_a_crash_left_without_its_definition_is_used_again)
{
	struct qd_connection *connection = connect_anew();
	struct qd_store_queue *log;
	struct qd_object object;

	CHECK_OK(qd_store_queue_open(connection->store, fees.name, true, &log, &error));
	qd_store_queue_close(log);
	CHECK_REASON(qd_object_read(connection, fees.type, fees.name, 0, &object, &error),
	             QD_RC_UNKNOWN_OBJECT_NAME);
	CHECK_OK(qd_object_define(connection, &fees, &error));
	put_and_close(connection);
	CHECK_OK(qd_commit(connection, &error));
	check_value(connection, &fees, "CURDEPTH", "1");
	qd_disconnect(connection);
}

TEST(an_unlisted_keyword_in_any_case_cannot_touch_the_catalogs_own)
{
	const struct qd_setting setting = { "type", "QLOCAL" };
	const struct qd_object_change change = { QD_OBJECT_LISTENER, "FRONT", .settings = &setting,
		                                 .setting_count = 1 };
	struct qd_connection *connection = connect_anew();

	CHECK_OK(qd_object_define(connection, &change, &error));
	check_value(connection, &change, "TYPE", "QLOCAL");
	qd_disconnect(connection);
}
