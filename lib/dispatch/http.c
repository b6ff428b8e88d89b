/*
 * http.c - check URLs and send requests, with libcurl.
 *
 * P1  A request goes to its URL alone: no redirection is followed, and one to this machine goes
 *     through no proxy.
 * P2  Certificates and host names are always verified.
 * P3  Once a status has come it is the answer, whatever becomes of the rest.
 */
#include "dispatch/http.h"

#ifdef QD_HAVE_LIBCURL

#include "base/library.h"
#include "base/os.h"
#include "format/duration.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <limits.h>
#include <pthread.h>
#include <strings.h>

#define FIRST_FINAL_STATUS 200
#define LOOPBACK_NETWORK 127

/* The header makes macros of these, which would call the library by name. */
#undef curl_easy_getinfo
#undef curl_easy_setopt

/* clang-format off */
#define CURL_FUNCTIONS(X) \
	X(curl_easy_cleanup) \
	X(curl_easy_getinfo) \
	X(curl_easy_init) \
	X(curl_easy_perform) \
	X(curl_easy_setopt) \
	X(curl_easy_strerror) \
	X(curl_free) \
	X(curl_global_init) \
	X(curl_slist_append) \
	X(curl_slist_free_all) \
	X(curl_url) \
	X(curl_url_cleanup) \
	X(curl_url_get) \
	X(curl_url_set)
/* clang-format on */

static struct {
	CURL_FUNCTIONS(QD_LIBRARY_POINTER)
} curl;
static struct qd_library library = QD_LIBRARY("libcurl.so.4", CURL_FUNCTIONS, &curl);
static CURLcode start_result;

struct qd_http_client {
	CURL *handle;
	char failure[CURL_ERROR_SIZE];
};

static void start_curl(void)
{
	start_result = curl.curl_global_init(CURL_GLOBAL_DEFAULT);
}

static int load_curl(struct qd_error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int rc = qd_library_load(&library, "dispatch to HTTP", error);

	if (rc != 0)
		return rc;
	pthread_once(&once, start_curl);
	if (start_result != CURLE_OK)
		return qd_fail(error, QD_RC_UNAVAILABLE, "libcurl cannot start: %s",
		               curl.curl_easy_strerror(start_result));
	return 0;
}

/* ---- URLs ---- */

/* Whether the URL has the part.  If so, and there is an out, adds before and then the part. */
static bool add_part(CURLU *url, CURLUPart part, const char *before, struct qd_buffer *out)
{
	char *text = NULL;

	if (curl.curl_url_get(url, part, &text, 0) != CURLUE_OK)
		return false;
	if (out)
		qd_buffer_printf(out, "%s%s", before, text);
	curl.curl_free(text);
	return true;
}

static void show_url(CURLU *url, struct qd_buffer *shown)
{
	bool has_user = add_part(url, CURLUPART_USER, "", NULL) ||
	                add_part(url, CURLUPART_PASSWORD, "", NULL);

	add_part(url, CURLUPART_SCHEME, "", shown);
	add_part(url, CURLUPART_HOST, has_user ? "://***@" : "://", shown);
	add_part(url, CURLUPART_PORT, ":", shown);
	add_part(url, CURLUPART_PATH, "", shown);
	if (add_part(url, CURLUPART_QUERY, "", NULL))
		qd_buffer_add_text(shown, "?***");
}

/* NULL if it is malformed. */
static CURLU *parse_url(const char *text)
{
	CURLU *url = curl.curl_url();

	if (url && curl.curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK)
		return url;
	curl.curl_url_cleanup(url);
	return NULL;
}

int qd_url_check(const char *url, struct qd_buffer *shown, struct qd_error *error)
{
	CURLU *parsed;
	int rc;

	if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
	    strncasecmp(url, "https://", strlen("https://")) != 0)
		return qd_fail(error, QD_RC_USAGE, "the URL must start with http:// or https://");
	rc = load_curl(error);
	if (rc != 0)
		return rc;
	parsed = parse_url(url);
	if (!parsed)
		return qd_fail(
			error, QD_RC_USAGE,
			"the URL is malformed; percent-encode any blank, and any / ? # or @ in a password");
	show_url(parsed, shown);
	curl.curl_url_cleanup(parsed);
	return 0;
}

static bool is_loopback(const char *text)
{
	CURLU *url = parse_url(text);
	uint8_t address[sizeof(struct in_addr)];
	char *host = NULL;
	bool is_local =
		url && curl.curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
		(strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
	         (inet_pton(AF_INET, host, address) == 1 && address[0] == LOOPBACK_NETWORK));

	curl.curl_free(host);
	curl.curl_url_cleanup(url);
	return is_local;
}

/* ---- Clients ---- */

static size_t keep_answer(char *data, size_t size, size_t count, void *context)
{
	struct qd_buffer *answer = ((struct qd_http_request *)context)->answer;

	qd_buffer_add(answer, data, QD_MIN(size * count, QD_HTTP_ANSWER_BYTES - answer->length));
	return size * count;
}

static int check_cancelled(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                           curl_off_t sent)
{
	(void)to_get;
	(void)got;
	(void)to_send;
	(void)sent;
	return *((struct qd_http_request *)context)->is_cancelled;
}

/* libcurl's own would be inherited by the commands of other queues. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	(void)context;
	(void)purpose;
	return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

#define SET(client, option, value)                                                                 \
	(curl.curl_easy_setopt((client)->handle, CURLOPT_##option, value) == CURLE_OK)

static bool configure(struct qd_http_client *client, const struct qd_http_request *request)
{
	long timeout_ms = (long)QD_MIN(request->timeout_ms, INT_MAX);

	if (request->ca_file[0] != '\0') {
		/* Not every library for TLS has a directory of authorities to turn off. */
		(void)SET(client, CAPATH, (char *)NULL);
		if (!SET(client, CAINFO, request->ca_file))
			return false;
	}
	return SET(client, URL, request->url) && SET(client, FOLLOWLOCATION, 0L) &&  /* P1 */
	       (!is_loopback(request->url) || SET(client, PROXY, "")) &&             /* P1 */
	       SET(client, SSL_VERIFYPEER, 1L) && SET(client, SSL_VERIFYHOST, 2L) && /* P2 */
	       SET(client, TIMEOUT_MS, timeout_ms) && SET(client, TCP_KEEPALIVE, 1L) &&
	       SET(client, NOSIGNAL, 1L) && SET(client, USERAGENT, "qdeck/" QD_VERSION) &&
	       SET(client, ERRORBUFFER, client->failure) &&
	       SET(client, WRITEFUNCTION, keep_answer) &&
	       SET(client, XFERINFOFUNCTION, check_cancelled) && SET(client, NOPROGRESS, 0L) &&
	       SET(client, OPENSOCKETFUNCTION, open_socket);
}

static int open_client(struct qd_http_client **client, const struct qd_http_request *request,
                       struct qd_error *error)
{
	int rc = load_curl(error);

	if (rc != 0)
		return rc;
	*client = qd_os_allocate(sizeof(**client));
	if (!*client)
		return qd_fail_memory(error);
	(*client)->handle = curl.curl_easy_init();
	if ((*client)->handle && configure(*client, request))
		return 0;
	qd_http_close(client);
	return qd_fail(error, QD_RC_UNAVAILABLE, "libcurl cannot set up a request");
}

void qd_http_close(struct qd_http_client **client)
{
	if (*client)
		curl.curl_easy_cleanup((*client)->handle);
	qd_os_free(*client);
	*client = NULL;
}

/* ---- Requests ---- */

/* NULL for a lack of memory. */
static struct curl_slist *list_headers(const char *headers)
{
	/* Without this a large body would wait for the server's leave to follow. */
	struct curl_slist *list = curl.curl_slist_append(NULL, "Expect:");
	struct qd_buffer line = { 0 };

	for (const char *end; list && (end = strchr(headers, '\n')); headers = end + 1) {
		qd_buffer_clear(&line);
		qd_buffer_add(&line, headers, (size_t)(end - headers));
		if (!curl.curl_slist_append(list, qd_buffer_text(&line)) || line.failed) {
			curl.curl_slist_free_all(list);
			list = NULL;
		}
	}
	qd_buffer_free(&line);
	return list;
}

static CURLcode transfer(struct qd_http_client *client, struct qd_http_request *request)
{
	struct curl_slist *headers = list_headers(request->headers);
	const void *body = request->body.length > 0 ? request->body.data : "";
	CURLcode result = CURLE_OUT_OF_MEMORY;
	curl_off_t seconds = 0;
	long status = 0;

	client->failure[0] = '\0';
	if (headers && SET(client, HTTPHEADER, headers) &&
	    SET(client, POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length) &&
	    SET(client, POSTFIELDS, body) && SET(client, WRITEDATA, request) &&
	    SET(client, XFERINFODATA, request)) {
		result = curl.curl_easy_perform(client->handle);
		curl.curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
		curl.curl_easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &seconds);
	}
	curl.curl_slist_free_all(headers);
	seconds = QD_MIN(QD_MAX(seconds, 0), QD_HTTP_RETRY_AFTER_MAX_SECONDS);
	request->status = (int)status;
	request->retry_after_ms = seconds * QD_MS_PER_SECOND;
	return result;
}

/* libcurl quotes a malformed proxy whole, with its password. */
static const char *describe_failure(const struct qd_http_client *client, CURLcode result)
{
	if (client->failure[0] == '\0' || strchr(client->failure, '@'))
		return curl.curl_easy_strerror(result);
	return client->failure;
}

int qd_http_post(struct qd_http_client **client, struct qd_http_request *request,
                 struct qd_error *error)
{
	char timeout[QD_DURATION_TEXT_BYTES];
	int rc = *client ? 0 : open_client(client, request, error);
	CURLcode result;

	if (rc != 0)
		return rc;
	result = transfer(*client, request);
	if (result == CURLE_OK || request->status >= FIRST_FINAL_STATUS) /* P3 */
		return 0;
	if (*request->is_cancelled)
		return qd_fail(error, QD_RC_INTERRUPTED, "the request was stopped");
	if (result == CURLE_OPERATION_TIMEDOUT)
		return qd_fail(error, QD_RC_IO, "the request timed out after %s",
		               qd_duration_format(request->timeout_ms, timeout));
	qd_error_set(error, QD_RC_IO, "%s", describe_failure(*client, result));
	/* So that the next request reads a CA file that has been put right. */
	qd_http_close(client);
	return QD_RC_IO;
}

#else

static int fail_left_out(struct qd_error *error)
{
	return qd_fail(
		error, QD_RC_UNAVAILABLE,
		"this build has no dispatch to HTTP; install libcurl's headers and build again");
}

int qd_url_check(const char *url, struct qd_buffer *shown, struct qd_error *error)
{
	(void)url;
	(void)shown;
	return fail_left_out(error);
}

int qd_http_post(struct qd_http_client **client, struct qd_http_request *request,
                 struct qd_error *error)
{
	(void)client;
	(void)request;
	return fail_left_out(error);
}

void qd_http_close(struct qd_http_client **client)
{
	(void)client;
}

#endif
