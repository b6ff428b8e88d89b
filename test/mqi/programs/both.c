/* both.c - a program with two copies of libqdeck: the shared one, and the one inside libmqm. */
#include <cmqc.h>
#include <qdeck.h>
#include <stdio.h>

int main(void)
{
	struct qd_message message = { .body = { "by libqdeck", 11 } };
	MQPMO put = { MQPMO_DEFAULT };
	MQOD object = { MQOD_DEFAULT };
	MQMD descriptor = { MQMD_DEFAULT };
	struct qd_connection *connection;
	struct qd_queue *queue;
	struct qd_error error;
	struct qd_message got;
	MQLONG completion;
	MQLONG reason;

	if (qd_connect(NULL, 0, &connection, &error) ||
	    qd_open(connection, "ORDERS", QD_OPEN_INPUT | QD_OPEN_OUTPUT, &queue, &error))
		return 1;
	snprintf(object.ObjectName, sizeof(object.ObjectName), "ORDERS");
	put.Options = MQPMO_SYNCPOINT;
	MQPUT1(MQHC_DEF_HCONN, &object, &descriptor, &put, 10, "by the MQI", &completion, &reason);
	printf("%d\n", qd_get(queue, NULL, &got, &error));
	MQCMIT(MQHC_DEF_HCONN, &completion, &reason);
	if (qd_get(queue, NULL, &got, &error))
		return 1;
	printf("%.*s\n", (int)got.body.length, (const char *)got.body.data);
	if (qd_put(queue, &message, NULL, &error) || qd_commit(connection, &error))
		return 1;
	qd_disconnect(connection);
	return completion;
}
