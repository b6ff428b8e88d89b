/* cluster.c - cluster queues through the library, with a directory that no server has filled. */
#include "client.h"

#include "qdeck-cluster.h"

#define ADVERT(qmgr) "CLUSQMGR\0" qmgr "\0CLUSTER\0HUB\0CHANNEL\0" qmgr "\0\0QLOCAL\0PAY\0"
#define TRANSMIT "SYSTEM.CLUSTER.TRANSMIT."

/* EAST and WEST have the queue PAY, and take turns by the open. */
static struct qd_connection *joined(void)
{
	const struct qd_bytes adverts[] = { { ADVERT("EAST"), sizeof(ADVERT("EAST")) },
		                            { ADVERT("WEST"), sizeof(ADVERT("WEST")) } };
	struct qd_connection *connection = connected();

	DEFINE(connection, CLUSRCVR, "HERE", { "CLUSTER", "HUB" });
	for (size_t i = 0; i < QD_COUNT_OF(adverts); i++)
		CHECK_OK(qd_cluster_learn(connection, "HERE", adverts[i], QD_PRESENCE_UP, &error));
	return connection;
}

/* Through a handle of its own, as MQPUT1 does. */
static void put_part(struct qd_connection *connection, const char *letter, int32_t number)
{
	struct qd_descriptor descriptor;
	struct qd_message message = { .body = { letter, 1 },
		                      .descriptor = &descriptor,
		                      .group_id.bytes = "G" };
	struct qd_queue *queue;

	qd_descriptor_init(&descriptor);
	descriptor.msg_seq_number = number;
	descriptor.msg_flags = QD_MSG_IN_GROUP;
	CHECK_OK(qd_open(connection, "PAY", QD_OPEN_OUTPUT, &queue, &error));
	CHECK_OK(qd_put(queue, &message, NULL, &error));
	qd_close(queue);
}

TEST(a_group_that_is_put_through_several_handles_in_one_unit_stays_together)
{
	struct qd_connection *connection = joined();

	put_part(connection, "a", 1);
	put_part(connection, "b", 2);
	commit(connection);
	CHECK_TEXT(contents(opened(connection, TRANSMIT "EAST")), "ab");
	qd_disconnect(connection);
}

TEST(a_group_that_is_backed_out_leaves_no_trace)
{
	struct qd_connection *connection = joined();

	put_part(connection, "a", 1);
	commit(connection);
	put_part(connection, "x", 1);
	CHECK_OK(qd_back_out(connection, 0, &error));
	put_part(connection, "b", 2);
	commit(connection);
	CHECK_TEXT(contents(opened(connection, TRANSMIT "EAST")), "ab");
	qd_disconnect(connection);
}
