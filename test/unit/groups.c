/* groups.c - logical order through the library: places, back-outs, browsing and segments. */
#include "client.h"

#define FIRST QD_MSG_IN_GROUP
#define LAST (QD_MSG_IN_GROUP | QD_MSG_LAST_IN_GROUP)

typedef int reader(struct qd_queue *queue, const struct qd_get_options *options,
                   struct qd_message *message, struct qd_error *error);

static void put_member(struct qd_queue *queue, const char *letter, int32_t number, int32_t offset,
                       int32_t flags)
{
	struct qd_descriptor descriptor;

	qd_descriptor_init(&descriptor);
	descriptor.msg_seq_number = number;
	descriptor.offset = offset;
	descriptor.msg_flags = flags;
	put_message_now(queue, (struct qd_message){ .body = { letter, 1 },
	                                            .descriptor = &descriptor,
	                                            .group_id.bytes = "G" });
}

/* The letter of the next message, or '-'. */
static char next(reader *read_one, struct qd_queue *queue, unsigned flags)
{
	const struct qd_get_options options = { .flags = flags };
	struct qd_message message;
	int rc = read_one(queue, &options, &message, &error);

	if (rc == QD_RC_NO_MSG_AVAILABLE)
		return '-';
	CHECK_OK(rc);
	return *(const char *)message.body.data;
}

TEST(a_handle_stays_with_its_group_and_a_back_out_rewinds_it)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "Q");

	put_member(queue, "a", 1, 0, FIRST);
	put_now(queue, "x");
	CHECK_INT(next(qd_get, queue, QD_GET_LOGICAL_ORDER), 'a');
	commit(connection);
	CHECK_INT(next(qd_get, queue, QD_GET_LOGICAL_ORDER), '-');
	put_member(queue, "b", 2, 0, LAST);
	CHECK_INT(next(qd_get, queue, QD_GET_LOGICAL_ORDER), 'b');
	CHECK(!qd_group_is_under_way(queue));
	CHECK_OK(qd_back_out(connection, 0, &error));
	CHECK(qd_group_is_under_way(queue));
	CHECK_INT(next(qd_get, queue, QD_GET_LOGICAL_ORDER), 'b');
	CHECK_INT(next(qd_get, queue, QD_GET_LOGICAL_ORDER), 'x');
	qd_disconnect(connection);
}

TEST(a_browse_goes_in_logical_order_through_segments)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue = opened(connection, "Q");

	put_member(queue, "c", 2, 0, LAST);
	put_member(queue, "a", 1, 0, FIRST | QD_MSG_SEGMENT);
	put_now(queue, "x");
	CHECK_INT(next(qd_get, queue, QD_GET_WHOLE_GROUPS), 'x');
	CHECK_OK(qd_back_out(connection, 0, &error));
	put_member(queue, "b", 1, 1, FIRST | QD_MSG_SEGMENT | QD_MSG_LAST_SEGMENT);
	for (const char *letter = "abcx-"; *letter != '\0'; letter++)
		CHECK_INT(next(qd_browse, queue, QD_GET_LOGICAL_ORDER | QD_GET_WHOLE_GROUPS),
		          *letter);
	qd_disconnect(connection);
}
