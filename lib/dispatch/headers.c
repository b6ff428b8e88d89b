/*
 * headers.c - check the headers that users give, and make those that tell of an event.
 *
 * E1  What comes from a message is visible ASCII with no blank: an id as text or hex, and all else
 *     percent-encoded.
 * E2  No message can make a request that a server would refuse for the size of its headers.
 */
#include "dispatch/headers.h"

#include "base/ascii.h"
#include "base/os.h"
#include "dispatch/destination.h"
#include "format/column.h"
#include "format/escape.h"
#include "format/id.h"
#include "format/text.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#define FILE_BYTES_MAX (64 * QD_KIB)
#define DELETE 0x7f

static bool is_one_of(uint8_t byte, const char *set)
{
	return byte != '\0' && strchr(set, byte);
}

static struct qd_bytes trim(struct qd_bytes text, const char *blanks)
{
	const uint8_t *start = text.data;
	size_t length = text.length;

	for (; length > 0 && is_one_of(*start, blanks); length--)
		start++;
	while (length > 0 && is_one_of(start[length - 1], blanks))
		length--;
	return (struct qd_bytes){ start, length };
}

static bool starts_with(struct qd_bytes line, const char *start)
{
	return line.length >= strlen(start) && strncasecmp(line.data, start, strlen(start)) == 0;
}

/* ---- From users ---- */

static const char *const own_headers[] = { "Idempotency-Key:", "Content-Length:",
	                                   "Transfer-Encoding:", "Qdeck-" };

int qd_headers_add(struct qd_buffer *headers, struct qd_bytes line, struct qd_error *error)
{
	struct qd_bytes header = trim(line, " \t");
	const uint8_t *bytes = header.data;
	size_t at = 0;

	while (at < header.length &&
	       (qd_is_alphanumeric(bytes[at]) || is_one_of(bytes[at], "!#$%&'*+-.^_`|~")))
		at++;
	if (at == 0 || at + 1 >= header.length || bytes[at] != ':')
		return qd_fail(error, QD_RC_BAD_DATA, "a header is a name, a colon and a value");
	for (; at < header.length; at++)
		if ((bytes[at] < ' ' && bytes[at] != '\t') || bytes[at] == DELETE)
			return qd_fail(error, QD_RC_BAD_DATA,
			               "a header cannot hold a control character");
	for (size_t i = 0; i < QD_COUNT_OF(own_headers); i++)
		if (starts_with(header, own_headers[i]))
			return qd_fail(
				error, QD_RC_BAD_DATA,
				"headers that start with %s are set for each event, and cannot be given",
				own_headers[i]);
	if (headers->length + header.length >= QD_DISPATCH_TEXT_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "the headers have more than %d bytes",
		               QD_DISPATCH_TEXT_MAX);
	qd_buffer_add(headers, header.data, header.length);
	qd_buffer_add_byte(headers, '\n');
	return headers->failed ? qd_fail_memory(error) : 0;
}

struct reading {
	int file;
	uint64_t offset;
};

static int read_file(void *context, void *data, size_t capacity, size_t *length,
                     struct qd_error *error)
{
	struct reading *reading = context;
	ssize_t count = qd_os_read(reading->file, data, capacity, reading->offset);

	if (count < 0)
		return qd_fail_errno(error, QD_RC_IO, "cannot read it");
	*length = (size_t)count;
	reading->offset += *length;
	return 0;
}

static int add_lines(const struct qd_buffer *text, struct qd_buffer *headers,
                     struct qd_error *error)
{
	for (size_t at = 0, number = 1; at < text->length; number++) {
		const uint8_t *start = text->data + at;
		const uint8_t *end = memchr(start, '\n', text->length - at);
		size_t length = end ? (size_t)(end - start) : text->length - at;
		struct qd_bytes line = trim((struct qd_bytes){ start, length }, " \t\r");

		if (line.length > 0 && !starts_with(line, "#") &&
		    qd_headers_add(headers, line, error) != 0) {
			qd_error_prefix(error, "line %zu: ", number);
			return error->reason;
		}
		at += length + 1;
	}
	return 0;
}

int qd_headers_read(const char *path, struct qd_buffer *headers, struct qd_error *error)
{
	struct reading reading = { .file = qd_os_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK) };
	struct qd_text text = { path, FILE_BYTES_MAX,
		                .source = { .read = read_file, .context = &reading } };
	struct qd_buffer lines = { 0 };
	size_t old_length = headers->length;
	int rc;

	if (reading.file < 0)
		return qd_fail_errno(error, QD_RC_NO_SUCH_FILE, "cannot read %s", path);
	rc = qd_text_all(&text, &lines, error);
	if (rc == 0)
		rc = add_lines(&lines, headers, error);
	/* It may be half way through being replaced, and a request without it would be refused. */
	if (rc == 0 && headers->length == old_length)
		rc = qd_fail(error, QD_RC_BAD_DATA, "it has no header");
	if (rc != 0 && !strstr(error->text, path))
		qd_error_prefix(error, "%s: ", path);
	qd_buffer_free(&lines);
	qd_os_close(reading.file);
	return rc;
}

/* ---- From messages ---- */

/* E1 */
static void add_encoded(struct qd_buffer *headers, struct qd_bytes text)
{
	const uint8_t *bytes = text.data;

	for (size_t i = 0; i < text.length; i++) {
		if (qd_is_alphanumeric(bytes[i]) || is_one_of(bytes[i], "-._~/"))
			qd_buffer_add_byte(headers, bytes[i]);
		else
			qd_buffer_printf(headers, "%%%02X", bytes[i]);
	}
}

/* E1.  A server would drop the blanks around a value, and so confuse two ids. */
static void add_id(struct qd_buffer *headers, const char *name, const struct qd_id *id)
{
	char text[QD_ID_TEXT_BYTES];

	if (strchr(qd_id_format(id, text), ' '))
		qd_hex_format((struct qd_bytes){ id->bytes, QD_ID_BYTES }, text);
	if (text[0] != '\0')
		qd_buffer_printf(headers, "%s: %s\n", name, text);
}

static void add_text(struct qd_buffer *headers, const char *name, const char *text)
{
	size_t before = headers->length;
	size_t start;

	qd_buffer_printf(headers, "%s: ", name);
	start = headers->length;
	add_encoded(headers, qd_bytes_of(text));
	if (headers->length - start > QD_HEADER_VALUE_MAX) /* E2 */
		headers->length = before;
	else
		qd_buffer_add_byte(headers, '\n');
}

static void add_properties(struct qd_buffer *headers, const struct qd_descriptor *descriptor)
{
	const char *lead = "Qdeck-Properties: ";
	size_t start = headers->length;
	size_t limit = start + strlen(lead) + QD_HEADER_VALUE_MAX;
	struct qd_buffer value = { 0 };

	for (size_t i = 0; i < descriptor->property_count; i++) {
		size_t before = headers->length;

		qd_buffer_clear(&value);
		qd_property_add(&descriptor->properties[i], &value);
		headers->failed |= value.failed;
		qd_buffer_add_text(headers, before == start ? lead : "&");
		add_encoded(headers, qd_bytes_of(descriptor->properties[i].name));
		qd_buffer_add_byte(headers, '=');
		add_encoded(headers, (struct qd_bytes){ value.data, QD_MIN(value.length, limit) });
		if (headers->length > limit) /* E2 */
			headers->length = before;
	}
	if (headers->length > start)
		qd_buffer_add_byte(headers, '\n');
	qd_buffer_free(&value);
}

static bool has_header(const struct qd_buffer *headers, const char *start)
{
	for (size_t at = 0; at < headers->length; at++)
		if ((at == 0 || headers->data[at - 1] == '\n') &&
		    starts_with((struct qd_bytes){ headers->data + at, headers->length - at },
		                start))
			return true;
	return false;
}

static const char *content_type_of(struct qd_bytes body)
{
	struct qd_bytes text = trim(body, " \t\r\n");

	if (!qd_utf8_is_valid(body) || (body.length > 0 && memchr(body.data, '\0', body.length)))
		return "application/octet-stream";
	if (starts_with(text, "{") || starts_with(text, "["))
		return "application/json";
	return starts_with(text, "<") ? "application/xml" : "text/plain; charset=utf-8";
}

void qd_headers_describe(struct qd_buffer *headers, const char *queue,
                         const struct qd_message *message, struct qd_bytes body)
{
	if (!has_header(headers, "Content-Type:"))
		qd_buffer_printf(headers, "Content-Type: %s\n", content_type_of(body));
	add_id(headers, "Idempotency-Key", &message->msg_id);
	add_id(headers, "Qdeck-Correl-Id", &message->correl_id);
	add_text(headers, "Qdeck-Queue", queue);
	if (message->descriptor->topic)
		add_text(headers, "Qdeck-Topic", message->descriptor->topic);
	add_properties(headers, message->descriptor);
}
