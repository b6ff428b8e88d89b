/* round-trip.c - a user's program, for the test of the installed header and libraries. */
#include <qdeck.h>
#include <stdio.h>

int main(void)
{
	struct qd_message sent = { .body = { "order 17", 8 } };
	struct qd_connection *connection = NULL;
	struct qd_message received;
	struct qd_queue *queue;
	struct qd_error error;
	int failed = qd_connect(NULL, QD_CONNECT_CREATE, &connection, &error) ||
	             qd_open(connection, "ORDERS", QD_OPEN_CREATE | QD_OPEN_OUTPUT | QD_OPEN_BROWSE,
	                     &queue, &error) ||
	             qd_put(queue, &sent, NULL, &error) || qd_commit(connection, &error) ||
	             qd_browse(queue, NULL, &received, &error);

	if (failed)
		fprintf(stderr, "%s\n", error.text);
	else
		printf("%.*s\n", (int)received.body.length, (const char *)received.body.data);
	qd_disconnect(connection);
	return failed;
}
