/* subscribe.c - make or resume a durable subscription, and print what it has collected. */
#include "example.h"

int main(int argc, char *argv[])
{
	expect_arguments(argc, 2, "subscribe NAME PATTERN");

	MQHCONN connection = connect_to_default();
	MQSD wanted = { MQSD_DEFAULT };
	MQHOBJ queue = MQHO_NONE;
	MQHOBJ subscription;

	wanted.Options =
		MQSO_CREATE | MQSO_RESUME | MQSO_DURABLE | MQSO_MANAGED | MQSO_FAIL_IF_QUIESCING;
	wanted.SubName.VSPtr = argv[1];
	wanted.SubName.VSLength = (MQLONG)strlen(argv[1]);
	wanted.ObjectString.VSPtr = argv[2];
	wanted.ObjectString.VSLength = (MQLONG)strlen(argv[2]);
	MQSUB(connection, &wanted, &queue, &subscription, &completion, &reason);
	check("MQSUB");
	print_messages(connection, queue, 0);
	MQCLOSE(connection, &subscription, MQCO_KEEP_SUB, &completion, &reason);
	check("MQCLOSE");
	close_and_disconnect(connection, queue);
	return EXIT_SUCCESS;
}
