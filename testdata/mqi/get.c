/* get.c - take the messages from a queue, and print each on a line. */
#include "example.h"

int main(int argc, char *argv[])
{
	expect_arguments(argc, 1, "get QUEUE");

	MQHCONN connection = connect_to_default();
	MQHOBJ queue = open_queue(connection, argv[1], MQOO_INPUT_AS_Q_DEF);

	print_messages(connection, queue, 0);
	close_and_disconnect(connection, queue);
	return EXIT_SUCCESS;
}
