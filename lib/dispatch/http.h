/*
 * http.h - POST through libcurl, which is loaded on first use.
 *
 * Without it both calls fail with QD_RC_UNAVAILABLE.  No error quotes a URL or a header.
 */
#ifndef QD_DISPATCH_HTTP_H
#define QD_DISPATCH_HTTP_H

#include "base/buffer.h"

#include <stdatomic.h>

#define QD_HTTP_ANSWER_BYTES 2048 /* how much of the start of an answer's body is kept */
#define QD_HTTP_RETRY_AFTER_MAX_SECONDS (24 * 60 * 60)

/* Fails with QD_RC_USAGE unless it is HTTP or HTTPS.  shown lacks its user, password and query. */
int qd_url_check(const char *url, struct qd_buffer *shown, struct qd_error *error);

/* Keeps its connection from one request to the next.  For one thread at a time. */
struct qd_http_client;

struct qd_http_request {
	const char *url;
	const char *ca_file; /* "": the system's authorities */
	const char *headers; /* each ends with an LF */
	struct qd_bytes body;
	int64_t timeout_ms;
	const atomic_bool *is_cancelled;
	struct qd_buffer *answer;

	/* The results. */
	int status;
	int64_t retry_after_ms; /* 0: none */
};

/*
 * Makes *client if it is NULL; a client serves one URL and one CA file.  Succeeds if there was an
 * answer, of any status.  Otherwise fails with QD_RC_IO, or QD_RC_INTERRUPTED if it was cancelled.
 */
int qd_http_post(struct qd_http_client **client, struct qd_http_request *request,
                 struct qd_error *error);

void qd_http_close(struct qd_http_client **client); /* *client may be NULL */

#endif
