/* reply.c - answer each request with its text in capitals, until the queue manager quiesces. */
#include "example.h"

#include <ctype.h>

/* The request's report options say which ids the reply should have. */
static void send_reply(MQHCONN connection, const MQMD *request, char *text, MQLONG length)
{
	MQOD object = { MQOD_DEFAULT };
	MQMD reply = { MQMD_DEFAULT };
	MQPMO options = { MQPMO_DEFAULT };

	memcpy(object.ObjectName, request->ReplyToQ, MQ_Q_NAME_LENGTH);
	memcpy(object.ObjectQMgrName, request->ReplyToQMgr, MQ_Q_MGR_NAME_LENGTH);
	memcpy(reply.Format, MQFMT_STRING, MQ_FORMAT_LENGTH);
	reply.MsgType = MQMT_REPLY;
	reply.Persistence = request->Persistence;
	reply.Expiry = request->Expiry;
	if (request->Report & MQRO_PASS_MSG_ID)
		memcpy(reply.MsgId, request->MsgId, MQ_MSG_ID_LENGTH);
	memcpy(reply.CorrelId,
	       request->Report & MQRO_PASS_CORREL_ID ? request->CorrelId : request->MsgId,
	       MQ_CORREL_ID_LENGTH);
	options.Options = MQPMO_SYNCPOINT;
	MQPUT1(connection, &object, &reply, &options, length, text, &completion, &reason);
	/* A requester that gave up has taken its temporary queue with it. */
	if (reason != MQRC_UNKNOWN_OBJECT_NAME)
		check("MQPUT1");
}

int main(int argc, char *argv[])
{
	expect_arguments(argc, 1, "reply QUEUE");

	MQHCONN connection = connect_to_default();
	MQHOBJ queue = open_queue(connection, argv[1], MQOO_INPUT_SHARED);
	MQGMO options = { MQGMO_DEFAULT };
	char text[LINE_BYTES];
	MQLONG length;

	options.Options = MQGMO_SYNCPOINT | MQGMO_WAIT | MQGMO_NO_PROPERTIES |
	                  MQGMO_ACCEPT_TRUNCATED_MSG | MQGMO_FAIL_IF_QUIESCING;
	options.WaitInterval = MQWI_UNLIMITED;
	for (;;) {
		MQMD request = { MQMD_DEFAULT };

		MQGET(connection, queue, &request, &options, sizeof(text), text, &length,
		      &completion, &reason);
		if (reason == MQRC_Q_MGR_QUIESCING)
			break;
		check("MQGET");
		length = length < LINE_BYTES ? length : LINE_BYTES;
		for (MQLONG i = 0; i < length; i++)
			text[i] = (char)toupper((unsigned char)text[i]);
		if (request.MsgType == MQMT_REQUEST)
			send_reply(connection, &request, text, length);
		/* The request goes and the reply appears together. */
		MQCMIT(connection, &completion, &reason);
		check("MQCMIT");
	}
	close_and_disconnect(connection, queue);
	return EXIT_SUCCESS;
}
