/*
 * courier.c - send an attempt's events to a URL, a command or a file, and judge what happened.
 *
 * K1  An event is refused only if the destination says so, or its format cannot carry the event.
 *     Every other mishap is a transmission error, which blames no event.
 */
#include "dispatch/courier.h"

#include "dispatch/file.h"
#include "dispatch/headers.h"
#include "dispatch/http.h"
#include "work/command.h"

#define KEPT_BYTES_MAX (16 * QD_MIB)

enum http_status {
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_PROXY_AUTHENTICATION_REQUIRED = 407,
	HTTP_REQUEST_TIMEOUT = 408,
	HTTP_TOO_MANY_REQUESTS = 429,
};

enum http_class {
	HTTP_SUCCESS = 2,
	HTTP_REDIRECTION = 3,
	HTTP_CLIENT_ERROR = 4,
};

int qd_courier_aim(struct qd_courier *courier, const struct qd_destination *destination,
                   struct qd_error *error)
{
	if (courier->destination.version == destination->version)
		return 0;
	qd_http_close(&courier->client);
	return qd_destination_decode(qd_buffer_bytes(&destination->encoded), destination->version,
	                             &courier->destination, error);
}

void qd_courier_free(struct qd_courier *courier)
{
	qd_http_close(&courier->client);
	qd_destination_free(&courier->destination);
	qd_buffer_free(&courier->framed);
}

/* ---- URLs ---- */

static void judge_answer(int status, struct qd_attempt *attempt)
{
	int class = status / 100;
	bool is_refusal = class == HTTP_CLIENT_ERROR && status != HTTP_REQUEST_TIMEOUT &&
	                  status != HTTP_TOO_MANY_REQUESTS;

	if (class == HTTP_SUCCESS)
		return;
	qd_attempt_judge(attempt, is_refusal ? QD_VERDICT_REJECTED : QD_VERDICT_LATER,
	                 "the server answered %d%s", status,
	                 class == HTTP_REDIRECTION ? ", and redirections are not followed" : "");
	/* An answer about credentials may repeat them. */
	if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN ||
	    status == HTTP_PROXY_AUTHENTICATION_REQUIRED)
		qd_buffer_clear(&attempt->detail);
}

static int post(struct qd_courier *courier, struct qd_attempt *attempt, struct qd_bytes body,
                struct qd_error *error)
{
	const char *const *texts = courier->destination.texts;
	struct qd_http_request request = {
		.url = texts[QD_DESTINATION_TARGET],
		.ca_file = texts[QD_DESTINATION_CA_FILE],
		.body = body,
		.timeout_ms = courier->destination.timeout_ms,
		.is_cancelled = attempt->is_cancelled,
		.answer = &attempt->detail,
	};
	struct qd_buffer headers = { 0 };
	int rc = 0;

	qd_buffer_add_text(&headers, texts[QD_DESTINATION_HEADERS]);
	if (texts[QD_DESTINATION_HEADER_FILE][0] != '\0')
		rc = qd_headers_read(texts[QD_DESTINATION_HEADER_FILE], &headers, error);
	qd_headers_describe(&headers, attempt->queue, attempt->batch.messages, body);
	request.headers = qd_buffer_text(&headers);
	if (rc == 0)
		rc = headers.failed ? qd_fail_memory(error)
		                    : qd_http_post(&courier->client, &request, error);
	if (rc == 0)
		judge_answer(request.status, attempt);
	courier->retry_after_ms = request.retry_after_ms;
	qd_buffer_free(&headers);
	return rc;
}

/* ---- Commands and files ---- */

static int run_command(const struct qd_courier *courier, const struct qd_framing *framing,
                       struct qd_attempt *attempt, struct qd_error *error)
{
	char *const arguments[] = { "sh", "-c",
		                    (char *)courier->destination.texts[QD_DESTINATION_TARGET],
		                    NULL };
	struct qd_command command = {
		.arguments = arguments,
		.name = "the command",
		.timeout_ms = courier->destination.timeout_ms,
		.relay_errors = courier->relay_errors,
		.framing = framing,
	};
	int rc = qd_command_handle(&command, attempt, error);

	if (attempt->verdict == QD_VERDICT_FAILED) /* K1 */
		attempt->verdict = QD_VERDICT_LATER;
	return rc;
}

static int append(const struct qd_courier *courier, const struct qd_attempt *attempt,
                  enum qd_framing_kind kind, struct qd_bytes records, struct qd_error *error)
{
	const struct qd_append request = {
		.path = courier->destination.texts[QD_DESTINATION_TARGET],
		.kind = kind,
		.records = records,
		.timeout_ms = courier->destination.timeout_ms,
		.is_cancelled = attempt->is_cancelled,
	};

	return qd_file_append(&request, error);
}

/* ---- Any of them ---- */

static int send_framed(struct qd_courier *courier, const struct qd_framing *framing,
                       struct qd_attempt *attempt, struct qd_error *error)
{
	struct qd_buffer *framed = &courier->framed;
	int rc = qd_command_frame(framing, &attempt->batch, framed, error);

	if (rc == QD_RC_BAD_DATA) {
		qd_attempt_judge(attempt, QD_VERDICT_REJECTED, "%s", error->text);
		rc = 0;
	} else if (rc == 0 && courier->destination.kind == QD_DESTINATION_URL) {
		rc = post(courier, attempt, qd_buffer_bytes(framed), error);
	} else if (rc == 0) {
		rc = append(courier, attempt, framing->kind, qd_buffer_bytes(framed), error);
	}
	if (framed->length > KEPT_BYTES_MAX)
		qd_buffer_free(framed);
	qd_buffer_clear(framed);
	return rc;
}

static int send_events(struct qd_courier *courier, struct qd_attempt *attempt,
                       struct qd_error *error)
{
	const char *format = courier->destination.texts[QD_DESTINATION_FORMAT];
	enum qd_destination_kind kind = courier->destination.kind;
	struct qd_framing framing = { 0 };
	bool has_format = format[0] != '\0';
	int rc = has_format ? qd_framing_parse(format, &framing, error) : 0;

	if (rc != 0)
		return rc;
	if (kind == QD_DESTINATION_COMMAND)
		return run_command(courier, has_format ? &framing : NULL, attempt, error);
	if (kind == QD_DESTINATION_URL && !has_format)
		return post(courier, attempt, attempt->batch.messages[0].body, error);
	return send_framed(courier, &framing, attempt, error);
}

int qd_courier_carry(struct qd_courier *courier, struct qd_attempt *attempt, struct qd_error *error)
{
	int rc;

	courier->retry_after_ms = 0;
	rc = send_events(courier, attempt, error);
	if (rc == 0 || rc == QD_RC_INTERRUPTED)
		return rc;
	qd_attempt_judge(attempt, QD_VERDICT_LATER, "%s", error->text); /* K1 */
	return 0;
}
