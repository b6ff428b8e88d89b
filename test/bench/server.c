/* server.c - the peers that are servers on loopback: a Redis list and a beanstalkd tube. */
#include "timer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#define REDIS_BATCH 10000
#define BEANSTALKD_BATCH 100

static FILE *replies;
static FILE *requests;

static struct sockaddr_in loopback(size_t port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
		                     .sin_port = htons((uint16_t)port),
		                     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

void print_free_port(char **arguments)
{
	struct sockaddr_in address = loopback(0);
	socklen_t length = sizeof(address);
	int file = socket(AF_INET, SOCK_STREAM, 0);

	(void)arguments;
	if (file < 0 || bind(file, (struct sockaddr *)&address, length) < 0 ||
	    getsockname(file, (struct sockaddr *)&address, &length) < 0)
		err(EXIT_FAILURE, "cannot find a free port");
	printf("%d\n", ntohs(address.sin_port));
}

static void open_port(const char *port)
{
	static char buffers[2][QD_MIB];
	struct sockaddr_in address = loopback(number_in(port));
	int file = socket(AF_INET, SOCK_STREAM, 0);

	if (file < 0 || connect(file, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    setsockopt(file, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) < 0)
		err(EXIT_FAILURE, "port %s", port);
	replies = fdopen(file, "r");
	requests = fdopen(dup(file), "w");
	if (!replies || !requests)
		err(EXIT_FAILURE, "port %s", port);
	setvbuf(replies, buffers[0], _IOFBF, sizeof(buffers[0]));
	setvbuf(requests, buffers[1], _IOFBF, sizeof(buffers[1]));
}

static void send_body(const char *heading, const char *body)
{
	fputs(heading, requests);
	fwrite(body, MESSAGE_BYTES, 1, requests);
	fputs("\r\n", requests);
}

/* Returns the number after the prefix; -1 if the reply is the other one instead. */
static long reply(const char *prefix, const char *other)
{
	char line[MESSAGE_BYTES] = "";

	if (fflush(requests) != 0 || !fgets(line, sizeof(line), replies))
		errx(EXIT_FAILURE, "the server has gone");
	if (strncmp(line, prefix, strlen(prefix)) == 0)
		return strtol(line + strlen(prefix), NULL, 10);
	if (!other || strncmp(line, other, strlen(other)) != 0)
		errx(EXIT_FAILURE, "the server says %s", line);
	return -1;
}

static void pass_body(FILE *out)
{
	char body[MESSAGE_BYTES + 2];

	if (fread(body, sizeof(body), 1, replies) != 1)
		errx(EXIT_FAILURE, "the server has gone");
	fwrite(body, MESSAGE_BYTES, 1, out);
}

static void redis_put(const char *bodies, size_t count)
{
	fprintf(requests, "*%zu\r\n$5\r\nRPUSH\r\n$1\r\nq\r\n", count + 2);
	for (size_t i = 0; i < count; i++)
		send_body("$256\r\n", bodies + i * MESSAGE_BYTES);
	reply(":", NULL);
}

/* Redis at its fastest, though a reader that dies here loses its batch. */
static size_t redis_take(FILE *out)
{
	long count;

	fprintf(requests, "LPOP q %d\r\n", REDIS_BATCH);
	count = reply("*", NULL);
	for (long i = 0; i < count; i++) {
		reply("$", NULL);
		pass_body(out);
	}
	return (size_t)QD_MAX(count, 0);
}

static void beanstalkd_put(const char *bodies, size_t count)
{
	for (size_t i = 0; i < count; i++)
		send_body("put 0 0 60 256\r\n", bodies + i * MESSAGE_BYTES);
	for (size_t i = 0; i < count; i++)
		reply("INSERTED", NULL);
}

static size_t beanstalkd_take(FILE *out)
{
	long ids[BEANSTALKD_BATCH];
	size_t count = 0;

	for (size_t i = 0; i < BEANSTALKD_BATCH; i++)
		fputs("reserve-with-timeout 0\r\n", requests);
	for (size_t i = 0; i < BEANSTALKD_BATCH; i++) {
		ids[count] = reply("RESERVED", "TIMED_OUT");
		if (ids[count] >= 0) {
			pass_body(out);
			count++;
		}
	}
	for (size_t i = 0; i < count; i++)
		fprintf(requests, "delete %ld\r\n", ids[i]);
	for (size_t i = 0; i < count; i++)
		reply("DELETED", NULL);
	return count;
}

const struct system redis_system = { "redis", open_port, redis_put, redis_take, REDIS_BATCH };
const struct system beanstalkd_system = { "beanstalkd", open_port, beanstalkd_put, beanstalkd_take,
	                                  BEANSTALKD_BATCH };
