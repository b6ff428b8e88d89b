/* messages.c - connecting, putting, getting and browsing through the public interface. */
#include "client.h"

static struct qd_id id_of(const char *text)
{
	struct qd_id id = { 0 };

	memcpy(id.bytes, text, strlen(text));
	return id;
}

static void put_with_priority(struct qd_queue *queue, const char *body, int32_t priority)
{
	struct qd_descriptor descriptor;

	qd_descriptor_init(&descriptor);
	descriptor.priority = priority;
	put_message_now(queue, (struct qd_message){ qd_bytes_of(body), .descriptor = &descriptor });
}

TEST(a_queue_manager_is_created_once_and_never_from_a_mistyped_name)
{
	struct qd_connection *connection;

	CHECK_OK(qd_create("LEDGER", &error));
	CHECK_REASON(qd_create("LEDGER", &error), QD_RC_OBJECT_ALREADY_EXISTS);
	CHECK_REASON(qd_connect("LEGDER", 0, &connection, &error), QD_RC_Q_MGR_NAME_ERROR);
	CHECK_CONTAINS(error.text, "did you mean LEDGER");
	CHECK(access("LEGDER", F_OK) != 0);
	CHECK_REASON(qd_connect("..", QD_CONNECT_CREATE, &connection, &error),
	             QD_RC_Q_MGR_NAME_ERROR);
	CHECK_OK(qd_connect("./LEDGER/", 0, &connection, &error));
	CHECK_TEXT(qd_qmgr_name(connection), "LEDGER");
	qd_disconnect(connection);
}

TEST(a_message_comes_back_with_its_descriptor_and_properties)
{
	const struct qd_property properties[] = {
		{ "cents", QD_TYPE_INT64, .integer = -1999 },
		{ "currency", QD_TYPE_STRING, .bytes = qd_bytes_of("EUR") },
	};
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_descriptor descriptor;
	struct qd_message sent = { .body = { "a\0b", 3 }, &descriptor, .correl_id = id_of("c1") };
	struct qd_message back;
	int64_t start_ms = qd_now_ms();

	qd_descriptor_init(&descriptor);
	memcpy(descriptor.reply_to, "ANSWERS", sizeof("ANSWERS"));
	descriptor.properties = properties;
	descriptor.property_count = QD_COUNT_OF(properties);
	CHECK_OK(qd_put(queue, &sent, NULL, &error));
	commit(connection);
	back = got(queue);
	CHECK(qd_bytes_equal(back.body, sent.body));
	CHECK(qd_id_is_set(&sent.msg_id) && qd_id_equal(&back.msg_id, &sent.msg_id));
	CHECK(qd_id_equal(&back.correl_id, &sent.correl_id));
	CHECK_INT(back.seq, 1);
	CHECK_INT(back.descriptor->persistence, QD_PERSISTENT);
	CHECK_INT(back.descriptor->ccsid, 1208);
	CHECK_TEXT(back.descriptor->reply_to_qmgr, "DEFAULT");
	CHECK_TEXT(back.descriptor->put_appl_name, "messages");
	CHECK(back.descriptor->put_time_ms >= start_ms);
	CHECK_INT(qd_property_find(back.descriptor, "cents")->integer, -1999);
	CHECK_BYTES(qd_property_find(back.descriptor, "currency")->bytes, "EUR");
	qd_disconnect(connection);
}

TEST(generated_ids_differ_between_messages_and_between_handles)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_batch batch;

	put_now(queue, "ab");
	put_now(opened(connection, "ORDERS"), "cd");
	CHECK_OK(qd_browse_batch(queue, NULL, &batch, &error));
	CHECK_INT(batch.count, 4);
	for (size_t i = 0; i < batch.count; i++)
		for (size_t j = 0; j < i; j++)
			CHECK(!qd_id_equal(&batch.messages[i].msg_id, &batch.messages[j].msg_id));
	qd_disconnect(connection);
}

TEST(priority_orders_a_queue_unless_it_is_fifo)
{
	struct qd_connection *connection = connected();

	DEFINE(connection, QLOCAL, "FIFO", { "MSGDLVSQ", "FIFO" });
	for (int fifo = 0; fifo < 2; fifo++) {
		struct qd_queue *queue = opened(connection, fifo ? "FIFO" : "RANKED");

		put_with_priority(queue, "a", 1);
		put_with_priority(queue, "b", 9);
		put_with_priority(queue, "c", 1);
		CHECK_TEXT(contents(queue), fifo ? "abc" : "bac");
		CHECK_INT(got(queue).descriptor->priority, fifo ? 1 : 9);
	}
	qd_disconnect(connection);
}

static int accept_vowels(void *calls, const struct qd_message *message, bool *accept,
                         struct qd_error *unused)
{
	(void)unused;
	(*(int *)calls)++;
	*accept = strchr("aeiou", *(const char *)message->body.data);
	return 0;
}

TEST(a_get_selects_by_id_or_by_filter_and_leaves_the_rest)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	int calls = 0;
	struct qd_get_options vowels = { .filter = accept_vowels, .filter_context = &calls };
	struct qd_message message;

	put_now(queue, "xay");
	put_message_now(queue, (struct qd_message){ qd_bytes_of("m"), .msg_id = id_of("m1") });
	put_message_now(queue, (struct qd_message){ qd_bytes_of("c"), .correl_id = id_of("c1") });
	CHECK_OK(qd_get(queue, &(struct qd_get_options){ .correl_id = id_of("c1") }, &message,
	                &error));
	CHECK_BYTES(message.body, "c");
	CHECK_OK(
		qd_get(queue, &(struct qd_get_options){ .msg_id = id_of("m1") }, &message, &error));
	CHECK_BYTES(message.body, "m");
	CHECK_OK(qd_get(queue, &vowels, &message, &error));
	CHECK_BYTES(message.body, "a");
	CHECK_REASON(qd_get(queue, &vowels, &message, &error), QD_RC_NO_MSG_AVAILABLE);
	calls = 0;
	CHECK_REASON(qd_get(queue, &vowels, &message, &error), QD_RC_NO_MSG_AVAILABLE);
	CHECK_INT(calls, 0);
	commit(connection);
	CHECK_TEXT(contents(queue), "xy");
	qd_disconnect(connection);
}

TEST(a_flood_of_returns_is_offered_again_without_what_was_refused_before_it)
{
	enum {
		FLOOD = 1000
	};
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	int calls = 0;
	struct qd_get_options vowels = { .filter = accept_vowels, .filter_context = &calls };
	struct qd_batch batch;

	put_now(queue, "xyz");
	for (int i = 0; i < FLOOD; i++)
		CHECK_OK(try_put(queue, "a", 0));
	commit(connection);
	CHECK_OK(qd_get_batch(queue, &vowels, &batch, &error));
	for (size_t i = 0; i < batch.count; i++)
		CHECK_OK(qd_release(queue, &batch.messages[i], &error));
	calls = 0;
	for (uint64_t next_seq = 4; next_seq < 4 + FLOOD;) {
		CHECK_OK(qd_get_batch(queue, &vowels, &batch, &error));
		for (size_t i = 0; i < batch.count; i++)
			CHECK_INT(batch.messages[i].seq, next_seq++);
	}
	CHECK_INT(calls, FLOOD);
	qd_disconnect(connection);
}

TEST(a_delayed_message_is_hidden_until_it_is_due)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	int64_t due_ms = qd_now_ms() + 100;
	struct qd_message message;

	put_message_now(queue,
	                (struct qd_message){ qd_bytes_of("l"), .not_before_ms = due_ms * 2 });
	put_message_now(queue, (struct qd_message){ qd_bytes_of("s"), .not_before_ms = due_ms });
	CHECK_OK(qd_get(queue, &(struct qd_get_options){ .wait_ms = LONG_WAIT_MS }, &message,
	                &error));
	CHECK_BYTES(message.body, "s");
	CHECK(qd_now_ms() >= due_ms);
	CHECK_TEXT(contents(queue), "");
	CHECK_INT(status_of(queue).delayed, 1);
	qd_disconnect(connection);
}

TEST(an_expired_message_is_never_served_and_gives_up_its_room)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_message stale = { qd_bytes_of("x"), .expires_ms = qd_now_ms() + 30 };

	ALTER(connection, QLOCAL, "ORDERS", { "MAXDEPTH", "1" });
	put_message_now(queue, stale);
	while (qd_now_ms() <= stale.expires_ms)
		usleep(1000);
	CHECK_TEXT(contents(queue), "");
	CHECK_INT(status_of(queue).depth, 0);
	ALTER(connection, QLOCAL, "ORDERS", { "CAPEXPRY", "36000" });
	put_now(queue, "a");
	stale = got(queue);
	CHECK(stale.expires_ms > qd_now_ms() && stale.expires_ms <= qd_now_ms() + 3600000);
	qd_disconnect(connection);
}

TEST(a_refused_batch_puts_nothing_and_spares_the_unit)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_message pair[] = { { .body = qd_bytes_of("s") },
		                     { .body = qd_bytes_of("long") } };

	ALTER(connection, QLOCAL, "ORDERS", { "MAXDEPTH", "3" }, { "MAXMSGL", "3" });
	CHECK_OK(try_put(queue, "a", 0));
	CHECK_REASON(try_put(queue, "bcd", 0), QD_RC_Q_FULL);
	CHECK_CONTAINS(error.text, "ORDERS is full (MAXDEPTH 3)");
	CHECK_REASON(qd_put_batch(queue, pair, 2, NULL, &error), QD_RC_MSG_TOO_BIG_FOR_Q);
	CHECK_OK(try_put(queue, "ef", 0));

	/* No wait can make room that its own unit takes up. */
	CHECK_REASON(
		qd_put(queue, pair, &(struct qd_put_options){ .wait_ms = QD_WAIT_FOREVER }, &error),
		QD_RC_Q_FULL);
	commit(connection);
	CHECK_TEXT(contents(queue), "aef");
	qd_disconnect(connection);
}

TEST(the_queue_managers_maxmsgl_binds_every_queue)
{
	static const char body[32769];
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_message message = { .body = { body, sizeof(body) } };

	ALTER(connection, QMGR, NULL, { "MAXMSGL", "32768" });
	CHECK_REASON(qd_put(queue, &message, NULL, &error), QD_RC_MSG_TOO_BIG_FOR_Q_MGR);
	message.body.length--;
	CHECK_OK(qd_put(queue, &message, NULL, &error));
	qd_disconnect(connection);
}

TEST(a_bad_descriptor_is_refused_with_its_reason)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_descriptor descriptor;
	const struct {
		int32_t *field;
		int32_t value;
		int reason;
	} cases[] = {
		{ &descriptor.priority, -2, QD_RC_PRIORITY_ERROR },
		{ &descriptor.persistence, 3, QD_RC_PERSISTENCE_ERROR },
		{ &descriptor.msg_type, 0, QD_RC_MSG_TYPE_ERROR },
		{ &descriptor.msg_type, 1, QD_RC_MISSING_REPLY_TO_Q },
		{ &descriptor.feedback, -1, QD_RC_FEEDBACK_ERROR },
	};

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		qd_descriptor_init(&descriptor);
		*cases[i].field = cases[i].value;
		CHECK_REASON(qd_put(queue, &(struct qd_message){ .descriptor = &descriptor }, NULL,
		                    &error),
		             cases[i].reason);
	}
	qd_disconnect(connection);
}

TEST(inhibition_reaches_a_handle_that_is_already_open)
{
	struct qd_connection *connection = connected();
	struct qd_connection *administrator = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_message message;

	put_now(queue, "a");
	ALTER(administrator, QLOCAL, "ORDERS", { "PUT", "DISABLED" }, { "GET", "DISABLED" });
	CHECK_REASON(try_put(queue, "b", 0), QD_RC_PUT_INHIBITED);
	CHECK_REASON(qd_get(queue, NULL, &message, &error), QD_RC_GET_INHIBITED);
	CHECK_REASON(qd_browse(queue, NULL, &message, &error), QD_RC_GET_INHIBITED);
	ALTER(administrator, QLOCAL, "ORDERS", { "GET", "ENABLED" });
	CHECK_BYTES(got(queue).body, "a");
	qd_disconnect(administrator);
	qd_disconnect(connection);
}

TEST(exclusive_input_admits_one_consumer)
{
	struct qd_connection *first = connected();
	struct qd_connection *second = connected();
	struct qd_queue *owner;
	struct qd_queue *other;

	CHECK_OK(
		qd_open(first, "ORDERS", QD_OPEN_CREATE | QD_OPEN_INPUT_EXCLUSIVE, &owner, &error));
	CHECK_REASON(qd_open(second, "ORDERS", QD_OPEN_INPUT, &other, &error), QD_RC_OBJECT_IN_USE);
	CHECK_REASON(qd_open(first, "ORDERS", QD_OPEN_INPUT, &other, &error), QD_RC_OBJECT_IN_USE);
	CHECK_OK(qd_open(second, "ORDERS", QD_OPEN_BROWSE | QD_OPEN_OUTPUT, &other, &error));
	qd_close(owner);
	ALTER(first, QLOCAL, "ORDERS", { "NOSHARE", NULL });
	CHECK_OK(qd_open(second, "ORDERS", QD_OPEN_INPUT_SHARED, &other, &error));
	CHECK_REASON(qd_open(first, "ORDERS", QD_OPEN_INPUT_SHARED, &owner, &error),
	             QD_RC_OBJECT_IN_USE);
	qd_disconnect(first);
	qd_disconnect(second);
}

TEST(a_handle_does_only_what_it_was_opened_for)
{
	struct qd_connection *connection = connected();
	struct qd_message message;
	struct qd_queue *queue;

	CHECK_OK(qd_open(connection, "ORDERS", QD_OPEN_CREATE, &queue, &error));
	CHECK_REASON(try_put(queue, "a", 0), QD_RC_NOT_OPEN_FOR_OUTPUT);
	CHECK_REASON(qd_get(queue, NULL, &message, &error), QD_RC_NOT_OPEN_FOR_INPUT);
	CHECK_REASON(qd_browse(queue, NULL, &message, &error), QD_RC_NOT_OPEN_FOR_BROWSE);
	CHECK_REASON(try_put(opened(connection, "ORDERS"), "a", QD_PUT_RETAIN),
	             QD_RC_OPTIONS_ERROR);
	CHECK_REASON(qd_open(connection, "ODRERS", 0, &queue, &error), QD_RC_UNKNOWN_OBJECT_NAME);
	CHECK_CONTAINS(error.text, "did you mean ORDERS");
	qd_disconnect(connection);
}

TEST(the_queue_managers_own_queues_can_only_be_browsed)
{
	const char *name = "SYSTEM.QDECK.OBJECTS";
	struct qd_connection *connection = connected();
	struct qd_message message;
	struct qd_queue *queue;

	CHECK_REASON(qd_open(connection, name, QD_OPEN_INPUT, &queue, &error),
	             QD_RC_NOT_AUTHORIZED);
	CHECK_REASON(qd_open(connection, name, QD_OPEN_OUTPUT, &queue, &error),
	             QD_RC_NOT_AUTHORIZED);
	CHECK_OK(qd_open(connection, name, QD_OPEN_BROWSE, &queue, &error));
	CHECK_OK(qd_browse(queue, NULL, &message, &error));
	qd_disconnect(connection);
}

/* Without run/, the next connection recovers as it does after a restart of the machine. */
TEST(a_non_persistent_message_outlives_a_restart_only_under_npmclass_high)
{
	struct qd_connection *connection = connected();

	DEFINE(connection, QLOCAL, "LIGHT", { "DEFPSIST", "NO" });
	DEFINE(connection, QLOCAL, "KEPT", { "DEFPSIST", "NO" }, { "NPMCLASS", "HIGH" });
	put_now(opened(connection, "LIGHT"), "a");
	put_now(opened(connection, "KEPT"), "b");
	qd_disconnect(connection);
	CHECK(nftw("DEFAULT/run", check_remove, FOPEN_MAX, FTW_DEPTH | FTW_PHYS) == 0);
	connection = connected();
	CHECK_TEXT(contents(opened(connection, "LIGHT")), "");
	CHECK_INT(got(opened(connection, "KEPT")).descriptor->persistence, QD_NOT_PERSISTENT);
	qd_disconnect(connection);
}

TEST(draining_a_queue_gives_its_disk_space_back)
{
	static const char body[QD_MIB];
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "ORDERS");
	struct qd_findings findings;
	struct qd_batch batch;

	for (int i = 0; i < 40; i++)
		CHECK_OK(qd_put(queue, &(struct qd_message){ .body = { body, sizeof(body) } }, NULL,
		                &error));
	commit(connection);
	CHECK_OK(qd_check(queue, &findings, &error));
	CHECK_INT(findings.messages, 40);
	while (qd_get_batch(queue, NULL, &batch, &error) == 0)
		commit(connection);
	CHECK_INT(status_of(queue).dequeued, 40);
	CHECK(status_of(queue).log_bytes < 20 * QD_MIB);
	qd_disconnect(connection);
}

TEST(a_property_name_that_json_could_not_carry_is_refused)
{
	const struct qd_property property = { .name = "caf\xe9", .type = QD_TYPE_NULL };
	struct qd_connection *connection = connected();
	struct qd_descriptor descriptor;
	struct qd_message message = { .descriptor = &descriptor };

	qd_descriptor_init(&descriptor);
	descriptor.properties = &property;
	descriptor.property_count = 1;
	CHECK_REASON(qd_put(opened(connection, "ORDERS"), &message, NULL, &error),
	             QD_RC_PROPERTY_NAME_ERROR);
	qd_disconnect(connection);
}
