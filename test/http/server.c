/*
 * server.c - an HTTP/1.1 server for tests, on 127.0.0.1, which answers as a script says.
 *
 *	server DIRECTORY [CERTIFICATE KEY]
 *
 * ../http.bash tells what it reads and writes in the directory.  Each connection has a thread.  A
 * request is recorded before it is answered, so a client that has its answer finds it there.
 */
#include "script.h"

#include "base/os.h"
#include "format/json_writer.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_BYTES 65536
#define HANG_CHECK_MS 10
#define NAME_BYTES 64
#define END_OF_HEAD "\r\n\r\n"
#define LENGTH_HEADER "\r\nContent-Length:"

struct connection {
	int socket;
	SSL *tls;
	uint64_t number;
	struct qd_buffer input;
	struct qd_buffer head; /* of the request in hand, as text */
	struct qd_bytes body;
	int64_t arrived_ms;
	struct answer answer;
};

static SSL_CTX *tls_context;
static int requests_file;
static int accepted_file;

/* ---- Records ---- */

static int open_record(const char *name)
{
	int file = open(name, O_WRONLY | O_CREAT | O_APPEND, 0644);

	if (file < 0)
		err(1, "%s", name);
	return file;
}

/* One write, so that threads do not mix their lines. */
static void record(int file, struct qd_buffer *line)
{
	if (line->failed || write(file, line->data, line->length) != (ssize_t)line->length)
		err(1, "cannot record");
	qd_buffer_free(line);
}

/* This takes the head apart. */
static void add_head(struct qd_json_writer *json, char *head)
{
	char *line = strsep(&head, "\n");

	qd_json_add_text(json, "method", strsep(&line, " "));
	qd_json_add_text(json, "path", line ? strsep(&line, " ") : "");
	qd_json_begin_object(json, "headers");
	while ((line = strsep(&head, "\n"))) {
		char *name = strsep(&line, ":");

		if (!line)
			continue;
		for (char *at = name; *at != '\0'; at++)
			*at = (char)tolower((unsigned char)*at);
		line[strcspn(line, "\r")] = '\0';
		qd_json_add_text(json, name, line + strspn(line, " "));
	}
	qd_json_end_object(json);
}

static void record_request(struct connection *connection)
{
	int status = QD_MAX(connection->answer.status, 0);
	struct qd_buffer line = { 0 };
	struct qd_json_writer json = { .out = &line };

	qd_json_begin_object(&json, NULL);
	qd_json_add_unsigned(&json, "connection", connection->number);
	qd_json_add_integer(&json, "time_ms", connection->arrived_ms);
	qd_json_add_integer(&json, "status", status);
	add_head(&json, (char *)connection->head.data);
	qd_json_add_string(&json, "body", connection->body);
	qd_json_add_unsigned(&json, "length", connection->body.length);
	qd_json_end_object(&json);
	qd_json_end_line(&json);
	record(requests_file, &line);
	if (status / 100 != 2)
		return;
	qd_buffer_add(&line, connection->body.data, connection->body.length);
	qd_buffer_add_byte(&line, '\n');
	record(accepted_file, &line);
}

/* ---- One connection ---- */

static bool receive(struct connection *connection)
{
	uint8_t *room = qd_buffer_reserve(&connection->input, READ_BYTES);
	ssize_t count;

	if (!room)
		errx(1, "out of memory");
	count = connection->tls ? SSL_read(connection->tls, room, READ_BYTES)
	                        : read(connection->socket, room, READ_BYTES);
	connection->input.length += (size_t)QD_MAX(count, 0);
	return count > 0;
}

/* Clients do not send a request before they have the answer to the last. */
static bool read_request(struct connection *connection)
{
	struct qd_buffer *input = &connection->input;
	const uint8_t *end = NULL;
	const char *length;
	size_t head_bytes;

	qd_buffer_clear(input);
	while (!end) {
		if (!receive(connection))
			return false;
		end = memmem(input->data, input->length, END_OF_HEAD, strlen(END_OF_HEAD));
	}
	head_bytes = (size_t)(end - input->data) + strlen(END_OF_HEAD);
	qd_buffer_clear(&connection->head);
	qd_buffer_add(&connection->head, input->data, head_bytes);
	length = strcasestr(qd_buffer_text(&connection->head), LENGTH_HEADER);
	connection->body.length = length ? strtoul(length + strlen(LENGTH_HEADER), NULL, 10) : 0;
	while (input->length - head_bytes < connection->body.length)
		if (!receive(connection))
			return false;
	connection->body.data = input->data + head_bytes;
	connection->arrived_ms = qd_os_monotonic_ns() / QD_NS_PER_MS;
	return true;
}

/* Until the script says otherwise, or the client goes. */
static void hang(struct connection *connection)
{
	struct pollfd watch = { .fd = connection->socket, .events = POLLRDHUP };
	char marker[NAME_BYTES];

	snprintf(marker, sizeof(marker), "hanging/%" PRIu64, connection->number);
	close(open_record(marker));
	while (connection->answer.status == ANSWER_HANG && poll(&watch, 1, HANG_CHECK_MS) == 0)
		script_answer(connection->body, &connection->answer);
	unlink(marker);
}

static bool send_answer(struct connection *connection)
{
	struct answer *answer = &connection->answer;
	struct qd_buffer text = { 0 };
	bool is_sent;

	qd_buffer_printf(&text, "HTTP/1.1 %d Scripted\r\nContent-Length: %zu\r\n%s\r\n",
	                 answer->status, answer->body.length, qd_buffer_text(&answer->headers));
	qd_buffer_add(&text, answer->body.data, answer->body.length);
	is_sent = (connection->tls ? SSL_write(connection->tls, text.data, (int)text.length)
	                           : write(connection->socket, text.data, text.length)) > 0;
	qd_buffer_free(&text);
	return is_sent;
}

static bool serve_request(struct connection *connection)
{
	struct answer *answer = &connection->answer;

	if (!read_request(connection))
		return false;
	script_answer(connection->body, answer);
	if (answer->status == ANSWER_HANG)
		hang(connection);
	if (answer->delay_ms > 0)
		qd_os_sleep(answer->delay_ms * QD_NS_PER_MS);
	record_request(connection);
	return answer->status > 0 && send_answer(connection);
}

static bool shake_hands(struct connection *connection)
{
	connection->tls = SSL_new(tls_context);
	return connection->tls && SSL_set_fd(connection->tls, connection->socket) == 1 &&
	       SSL_accept(connection->tls) == 1;
}

static void *serve_connection(void *context)
{
	struct connection *connection = context;

	if (!tls_context || shake_hands(connection))
		while (serve_request(connection))
			continue;
	SSL_free(connection->tls);
	close(connection->socket);
	qd_buffer_free(&connection->input);
	qd_buffer_free(&connection->head);
	qd_buffer_free(&connection->answer.headers);
	qd_buffer_free(&connection->answer.body);
	free(connection);
	return NULL;
}

/* ---- Starting ---- */

static void load_certificate(const char *certificate, const char *key)
{
	tls_context = SSL_CTX_new(TLS_server_method());
	if (!tls_context || SSL_CTX_use_certificate_chain_file(tls_context, certificate) != 1 ||
	    SSL_CTX_use_PrivateKey_file(tls_context, key, SSL_FILETYPE_PEM) != 1)
		errx(1, "cannot use %s and %s", certificate, key);
}

static int listen_on_loopback(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
		                       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t length = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	struct qd_buffer line = { 0 };

	if (listener < 0 || bind(listener, (struct sockaddr *)&address, length) != 0 ||
	    listen(listener, SOMAXCONN) != 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &length) != 0)
		err(1, "cannot listen");
	qd_buffer_printf(&line, "%d\n", ntohs(address.sin_port));
	record(open_record("port"), &line);
	return listener;
}

int main(int argc, char *argv[])
{
	int connections_file;
	int listener;

	if (argc != 2 && argc != 4)
		errx(1, "usage: server DIRECTORY [CERTIFICATE KEY]");
	if (argc == 4)
		load_certificate(argv[2], argv[3]);
	if (chdir(argv[1]) != 0 || mkdir("hanging", 0755) != 0)
		err(1, "%s", argv[1]);
	signal(SIGPIPE, SIG_IGN);
	requests_file = open_record("requests");
	accepted_file = open_record("accepted");
	connections_file = open_record("connections");
	listener = listen_on_loopback();
	for (uint64_t number = 1;; number++) {
		struct connection *connection = calloc(1, sizeof(*connection));
		struct qd_buffer line = { 0 };
		pthread_t thread;

		if (!connection || (connection->socket = accept(listener, NULL, NULL)) < 0)
			err(1, "cannot accept a connection");
		connection->number = number;
		qd_buffer_printf(&line, "%" PRIu64 "\n", number);
		record(connections_file, &line);
		if (pthread_create(&thread, NULL, serve_connection, connection) != 0)
			errx(1, "cannot start a thread");
		pthread_detach(thread);
	}
}
