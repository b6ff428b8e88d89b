/* dynamic.c - queues made from models, and names with a queue manager, through the library. */
#include "client.h"

#include "qmgr/connection.h"

#define TEMPORARY_MODEL "SYSTEM.DEFAULT.MODEL.QUEUE"

static int try_make(struct qd_connection *connection, const char *model, const char *pattern,
                    struct qd_queue **queue)
{
	const struct qd_open_options options = { EVERY_USE, model, .dynamic_name = pattern };

	return qd_open_with(connection, &options, queue, &error);
}

static struct qd_queue *made(struct qd_connection *connection, const char *model,
                             const char *pattern)
{
	struct qd_queue *queue;

	CHECK_OK(try_make(connection, model, pattern, &queue));
	return queue;
}

/* Without the sweep that a listing makes. */
static bool has_log(struct qd_connection *connection, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/queues/%s.qlog", qd_qmgr_directory(connection), name);
	return access(path, F_OK) == 0;
}

TEST(a_dynamic_queue_is_named_by_its_pattern_and_takes_after_its_model)
{
	static const char *const bad[] = { "", "A*B", "A B*",
		                           "A23456789012345678901234567890123*" };
	struct qd_connection *connection = connected();
	const struct qd_resolution *resolution;
	struct qd_queue *queue;

	DEFINE(connection, QMODEL, "SMALL", { "MAXDEPTH", "2" });
	queue = made(connection, "SMALL", "REPLY.*");
	resolution = qd_queue_resolution(queue);
	CHECK(resolution->is_created && resolution->is_temporary);
	CHECK_TEXT(resolution->object, qd_queue_name(queue));
	CHECK_INT(strlen(resolution->object), strlen("REPLY.") + 16);
	CHECK_REASON(try_put(queue, "abc", 0), QD_RC_Q_FULL);
	CHECK_TEXT(qd_queue_name(made(connection, "SMALL", "MINE")), "MINE");
	CHECK_REASON(try_make(connection, "SMALL", "MINE", &queue), QD_RC_OBJECT_ALREADY_EXISTS);
	CHECK_REASON(try_make(connection, "SMALL", "SMALL", &queue), QD_RC_OBJECT_ALREADY_EXISTS);
	for (size_t i = 0; i < QD_COUNT_OF(bad); i++)
		CHECK_REASON(try_make(connection, "SMALL", bad[i], &queue),
		             QD_RC_DYNAMIC_Q_NAME_ERROR);
	qd_disconnect(connection);
}

TEST(a_temporary_queue_takes_no_persistent_message)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = made(connection, TEMPORARY_MODEL, "*");
	struct qd_descriptor descriptor;

	put_now(queue, "a");
	CHECK_INT(got(queue).descriptor->persistence, QD_NOT_PERSISTENT);
	qd_descriptor_init(&descriptor);
	descriptor.persistence = QD_PERSISTENT;
	CHECK_REASON(qd_put(queue, &(struct qd_message){ .descriptor = &descriptor }, NULL, &error),
	             QD_RC_PERSISTENT_NOT_ALLOWED);
	qd_disconnect(connection);
}

TEST(a_temporary_queue_comes_and_goes_without_disturbing_other_connections)
{
	struct qd_connection *connection = connected();
	uint64_t generation = qd_store_generation(connection->store);
	struct qd_queue *queue = made(connection, TEMPORARY_MODEL, "T.*");
	struct qd_resolution resolution = *qd_queue_resolution(queue);

	put_now(queue, "ab");
	CHECK(has_log(connection, resolution.object));
	qd_close(queue);
	CHECK(!has_log(connection, resolution.object));
	CHECK_INT(qd_store_generation(connection->store), generation);
	qd_disconnect(connection);
}

TEST(a_writer_outlives_the_owner_of_a_temporary_queue_and_still_commits)
{
	struct qd_connection *owner = connected();
	struct qd_connection *other = connected();
	struct qd_queue *own = made(owner, TEMPORARY_MODEL, "T");
	struct qd_queue *writer;
	struct qd_queue *late;

	CHECK_OK(qd_open(other, "T", QD_OPEN_OUTPUT, &writer, &error));
	CHECK_REASON(qd_close_and_delete(writer, 0, &error), QD_RC_OPTION_NOT_VALID_FOR_TYPE);
	CHECK_OK(try_put(writer, "a", 0));
	qd_close(own);
	CHECK_REASON(qd_open(owner, "T", QD_OPEN_OUTPUT, &late, &error), QD_RC_UNKNOWN_OBJECT_NAME);
	CHECK_REASON(try_put(writer, "b", 0), QD_RC_Q_DELETED);
	commit(other);
	qd_close(writer);
	CHECK(!has_log(other, "T"));
	qd_disconnect(owner);
	qd_disconnect(other);
}

static void make_both_kinds(struct qd_connection *connection)
{
	DEFINE(connection, QMODEL, "LASTING", { "DEFTYPE", "PERMDYN" });
	put_now(made(connection, TEMPORARY_MODEL, "T"), "a");
	put_now(made(connection, "LASTING", "P"), "b");
}

TEST(only_a_permanent_queue_outlives_its_maker)
{
	struct qd_connection *connection;

	die_after(make_both_kinds);
	connection = connected();
	CHECK_TEXT(contents(made(connection, TEMPORARY_MODEL, "T")), "");
	CHECK_TEXT(contents(opened(connection, "P")), "b");
	qd_disconnect(connection);
}

TEST(a_permanent_queue_is_deleted_by_a_close_that_asks)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue;

	DEFINE(connection, QMODEL, "LASTING", { "DEFTYPE", "PERMDYN" });
	queue = made(connection, "LASTING", "P");
	put_now(queue, "a");
	CHECK_REASON(qd_close_and_delete(queue, 0, &error), QD_RC_Q_NOT_EMPTY);
	CHECK_INT(status_of(queue).input_handles, 1);
	CHECK_OK(qd_close_and_delete(queue, QD_CHANGE_PURGE, &error));
	CHECK(!has_log(connection, "P"));
	CHECK_REASON(qd_close_and_delete(opened(connection, "DEFINED"), 0, &error),
	             QD_RC_OPTION_NOT_VALID_FOR_TYPE);
	qd_disconnect(connection);
}

TEST(an_open_with_a_queue_manager_resolves_that_name_first)
{
	struct qd_connection *connection = connected();
	struct qd_open_options options = { QD_OPEN_OUTPUT, "IN", .qmgr = "NORWAY" };
	struct qd_queue *queue;

	DEFINE(connection, QLOCAL, "IN", { "DESCR", "" });
	DEFINE(connection, QLOCAL, "WIRE", { "USAGE", "XMITQ" });
	DEFINE(connection, QREMOTE, "NORWAY", { "RQMNAME", "OSLO" }, { "XMITQ", "WIRE" });
	DEFINE(connection, QREMOTE, "MYSELF", { "RQMNAME", "" });
	CHECK_OK(qd_open_with(connection, &options, &queue, &error));
	CHECK_TEXT(qd_queue_name(queue), "WIRE");
	CHECK_TEXT(qd_queue_resolution(queue)->qmgr, "OSLO");
	options.qmgr = "MYSELF";
	CHECK_OK(qd_open_with(connection, &options, &queue, &error));
	CHECK_TEXT(qd_queue_name(queue), "IN");
	options.qmgr = "no such";
	CHECK_REASON(qd_open_with(connection, &options, &queue, &error),
	             QD_RC_OBJECT_Q_MGR_NAME_ERROR);
	qd_disconnect(connection);
}

TEST(a_put_that_its_stream_refuses_keeps_no_room)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue;

	DEFINE(connection, QLOCAL, "PAY", { "STREAMQ", "MISSING" }, { "STRMQOS", "MUSTDUP" });
	queue = opened(connection, "PAY");
	CHECK_REASON(try_put(queue, "ab", 0), QD_RC_UNKNOWN_OBJECT_NAME);
	CHECK_INT(status_of(queue).uncommitted_puts, 0);
	qd_disconnect(connection);
}
