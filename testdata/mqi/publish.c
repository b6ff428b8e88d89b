/* publish.c - publish the lines of the standard input on a topic. */
#include "example.h"

int main(int argc, char *argv[])
{
	expect_arguments(argc, 1, "publish TOPIC");

	MQHCONN connection = connect_to_default();
	MQOD object = { MQOD_DEFAULT };
	MQHOBJ topic;

	object.Version = MQOD_VERSION_4;
	object.ObjectType = MQOT_TOPIC;
	object.ObjectString.VSPtr = argv[1];
	object.ObjectString.VSLength = MQVS_NULL_TERMINATED;
	MQOPEN(connection, &object, MQOO_OUTPUT | MQOO_FAIL_IF_QUIESCING, &topic, &completion,
	       &reason);
	check("MQOPEN");
	put_lines(connection, topic);
	close_and_disconnect(connection, topic);
	return EXIT_SUCCESS;
}
