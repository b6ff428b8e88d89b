/* put.c - put the lines of the standard input on a queue, all or nothing. */
#include "example.h"

int main(int argc, char *argv[])
{
	expect_arguments(argc, 1, "put QUEUE");

	MQHCONN connection = connect_to_default();
	MQHOBJ queue = open_queue(connection, argv[1], MQOO_OUTPUT);

	put_lines(connection, queue);
	close_and_disconnect(connection, queue);
	return EXIT_SUCCESS;
}
