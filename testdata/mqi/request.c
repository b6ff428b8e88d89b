/* request.c - send a request as a client program does, and print its reply. */
#include "example.h"

#include <cmqxc.h>

#define WAIT_MS 60000

/* qdeck has no use for the channel, and connects by the queue manager's name. */
static MQHCONN connect_as_client(void)
{
	MQCD channel = { MQCD_CLIENT_CONN_DEFAULT };
	MQCNO options = { MQCNO_DEFAULT };
	MQCHAR48 name = "";
	MQHCONN connection;

	strncpy(channel.ChannelName, "BRANCH.SVRCONN", MQ_CHANNEL_NAME_LENGTH);
	strncpy(channel.ConnectionName, "localhost(1414)", MQ_CONN_NAME_LENGTH);
	options.Version = MQCNO_VERSION_2;
	options.Options = MQCNO_CLIENT_BINDING;
	options.ClientConnPtr = &channel;
	MQCONNX(name, &options, &connection, &completion, &reason);
	check("MQCONNX");
	return connection;
}

/* Opening a model makes a queue that lasts until it is closed, and returns its name. */
static MQHOBJ open_reply_queue(MQHCONN connection, MQCHAR48 name)
{
	MQOD object = { MQOD_DEFAULT };
	MQHOBJ queue;

	set_name(object.ObjectName, "SYSTEM.DEFAULT.MODEL.QUEUE");
	set_name(object.DynamicQName, "BRANCH.REPLY.*");
	MQOPEN(connection, &object, MQOO_INPUT_EXCLUSIVE, &queue, &completion, &reason);
	check("MQOPEN");
	memcpy(name, object.ObjectName, MQ_Q_NAME_LENGTH);
	return queue;
}

static void send_request(MQHCONN connection, const char *queue, MQMD *request, char *text)
{
	MQOD object = { MQOD_DEFAULT };
	MQPMO options = { MQPMO_DEFAULT };

	set_name(object.ObjectName, queue);
	memcpy(request->Format, MQFMT_STRING, MQ_FORMAT_LENGTH);
	request->MsgType = MQMT_REQUEST;
	request->Persistence = MQPER_NOT_PERSISTENT;
	request->Expiry = WAIT_MS / 100;
	options.Options = MQPMO_NO_SYNCPOINT | MQPMO_NEW_MSG_ID;
	MQPUT1(connection, &object, request, &options, (MQLONG)strlen(text), text, &completion,
	       &reason);
	check("MQPUT1");
}

static void print_reply(MQHCONN connection, MQHOBJ queue, const MQMD *request)
{
	MQMD reply = { MQMD_DEFAULT };
	MQGMO options = { MQGMO_DEFAULT };
	char text[LINE_BYTES];
	MQLONG length;

	memcpy(reply.CorrelId, request->MsgId, MQ_CORREL_ID_LENGTH);
	options.Version = MQGMO_VERSION_2;
	options.MatchOptions = MQMO_MATCH_CORREL_ID;
	options.Options = MQGMO_WAIT | MQGMO_NO_PROPERTIES | MQGMO_ACCEPT_TRUNCATED_MSG;
	options.WaitInterval = WAIT_MS;
	MQGET(connection, queue, &reply, &options, sizeof(text), text, &length, &completion,
	      &reason);
	check("MQGET");
	printf("%.*s\n", length < LINE_BYTES ? length : LINE_BYTES, text);
}

int main(int argc, char *argv[])
{
	expect_arguments(argc, 2, "request QUEUE TEXT");

	MQMD request = { MQMD_DEFAULT };
	MQHCONN connection = connect_as_client();
	MQHOBJ replies = open_reply_queue(connection, request.ReplyToQ);

	send_request(connection, argv[1], &request, argv[2]);
	print_reply(connection, replies, &request);
	close_and_disconnect(connection, replies);
	return EXIT_SUCCESS;
}
