/* outlet.c - when bytes written to a socket count as arrived.  The bats files cover the rest. */
#include "check.h"

#include "cli/outlet.h"

#include <sys/socket.h>

#define TEXT "order 17\n"

/* Returns the other end. */
static int write_to_socket(struct qd_outlet *outlet)
{
	int ends[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK_OK(qd_outlet_open(outlet, ends[0], "the socket", &error));
	CHECK_OK(qd_outlet_write(outlet, qd_bytes_of(TEXT), &error));
	return ends[1];
}

TEST(what_a_peer_read_before_it_left_has_arrived)
{
	struct qd_outlet outlet;
	int peer = write_to_socket(&outlet);
	char text[sizeof(TEXT)];

	CHECK_INT(read(peer, text, sizeof(text)), strlen(TEXT));
	close(peer);
	CHECK_OK(qd_outlet_await(&outlet, &error));
}

TEST(what_a_peer_left_unread_has_not_arrived)
{
	struct qd_outlet outlet;
	int peer = write_to_socket(&outlet);
	char first;

	CHECK_INT(read(peer, &first, 1), 1);
	close(peer);
	CHECK_REASON(qd_outlet_await(&outlet, &error), QD_RC_IO);
	CHECK(outlet.is_broken);
}
