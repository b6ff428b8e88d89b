/*
 * dump.c - write destinations as the commands that set them.
 *
 * U1  A command gives every setting, so it also undoes what the queue has had before.
 * U2  It shows secrets, so it takes the right that setting them did.
 */
#include "dispatch/dispatch.h"

#include "base/each.h"
#include "format/duration.h"
#include "qdeck-operations.h"

#include <errno.h>

/* Between single quotes sh treats nothing else specially. */
static void add_option(struct qd_buffer *out, const char *name, struct qd_bytes value)
{
	const char *text = value.data;

	qd_buffer_printf(out, " --%s '", name);
	for (size_t i = 0; i < value.length; i++) {
		if (text[i] == '\'')
			qd_buffer_add_text(out, "'\\''");
		else
			qd_buffer_add_byte(out, (uint8_t)text[i]);
	}
	qd_buffer_add_byte(out, '\'');
}

static void add_url_options(struct qd_buffer *out, const char *const *texts)
{
	const char *header = texts[QD_DESTINATION_HEADERS];

	if (header[0] == '\0')
		add_option(out, "header", qd_bytes_of(""));
	for (const char *end; (end = strchr(header, '\n')); header = end + 1)
		add_option(out, "header", (struct qd_bytes){ header, (size_t)(end - header) });
	add_option(out, "header-file", qd_bytes_of(texts[QD_DESTINATION_HEADER_FILE]));
	add_option(out, "ca-file", qd_bytes_of(texts[QD_DESTINATION_CA_FILE]));
}

/* U1 */
static void add_command(struct qd_buffer *out, const char *queue,
                        const struct qd_destination *destination)
{
	const char *const *texts = destination->texts;
	char timeout[QD_DURATION_TEXT_BYTES];

	/* It may have been installed with a prefix. */
	qd_buffer_printf(out, "%s set %s", program_invocation_short_name, queue);
	if (destination->kind != QD_DESTINATION_NONE) {
		add_option(out, qd_destination_kind_name(destination->kind),
		           qd_bytes_of(texts[QD_DESTINATION_TARGET]));
		add_option(out, "format", qd_bytes_of(texts[QD_DESTINATION_FORMAT]));
	}
	if (destination->kind == QD_DESTINATION_URL)
		add_url_options(out, texts);
	if (qd_dispatch_is_unordered(queue))
		qd_buffer_printf(out, " --max %zu", destination->max_workers);
	qd_buffer_printf(out, " --timeout %s\n",
	                 qd_duration_format(destination->timeout_ms, timeout));
}

static int dump_queue(struct qd_connection *connection, const char *name, struct qd_buffer *out,
                      struct qd_error *error)
{
	struct qd_destination destination = { 0 };
	struct qd_queue *queue = NULL;
	int rc = qd_open(connection, name, 0, &queue, error);

	qd_close(queue);
	/* A deleted queue leaves its record, for which no command would succeed. */
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return 0;
	if (rc == 0) /* U2 */
		rc = qd_check_may_alter(connection, name, error);
	if (rc == 0)
		rc = qd_destination_read(connection, name, &destination, error);
	if (rc == 0 && destination.version != 0)
		add_command(out, name, &destination);
	qd_destination_free(&destination);
	return rc;
}

int qd_dispatch_dump(struct qd_connection *connection, const struct qd_dispatch_choice *choice,
                     struct qd_buffer *out, struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	int rc = qd_dispatch_list(connection, choice, &names, error);

	QD_EACH (const struct qd_dispatch_name, name, &names)
		if (rc == 0)
			rc = dump_queue(connection, name->text, out, error);
	qd_buffer_free(&names);
	return rc;
}
