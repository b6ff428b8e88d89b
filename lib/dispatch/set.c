/*
 * set.c - make, change and remove the records of dispatch queues.
 *
 * D1  What is stored has been checked as a whole, so a run meets no setting that it cannot use.
 * D2  Paths are stored whole, since a run starts in another directory.
 * D3  A destination can be a command, so changing one takes the right to alter its queue.
 */
#include "dispatch/destination.h"

#include "dispatch/file.h"
#include "dispatch/headers.h"
#include "dispatch/http.h"
#include "dispatch/status.h"

#include <limits.h>
#include <unistd.h>

/* ---- The queue ---- */

static int find_queue(struct qd_connection *connection, const char *name, unsigned flags,
                      struct qd_error *error)
{
	struct qd_queue *queue = NULL;
	int rc = qd_open(connection, name, flags, &queue, error);

	if (rc == 0 && qd_queue_resolution(queue)->type != QD_OBJECT_QLOCAL)
		rc = qd_fail(error, QD_RC_Q_TYPE_ERROR,
		             "%s is not a local queue, as a dispatch queue must be", name);
	qd_close(queue);
	return rc;
}

/* D3 */
static int check_authority(struct qd_connection *connection, const char *queue,
                           struct qd_error *error)
{
	const struct qd_object_change nothing = { .type = QD_OBJECT_QLOCAL, .name = queue };

	return qd_object_alter(connection, &nothing, error);
}

int qd_dispatch_ensure(struct qd_connection *connection, const char *queue, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(queue) };
	struct qd_connection *apart = NULL;
	int rc = find_queue(connection, queue, QD_OPEN_OUTPUT | QD_OPEN_CREATE, error);

	if (rc == 0)
		rc = qd_record_read(connection, QD_DESTINATION_TABLE, &record, error);
	if (rc != 0 || record.version != 0)
		return rc;
	rc = qd_connect(qd_qmgr_directory(connection), 0, &apart, error);
	if (rc == 0)
		rc = qd_record_write(apart, QD_DESTINATION_TABLE, &record, error);
	if (rc == 0)
		rc = qd_commit(apart, error);
	qd_disconnect(apart);
	return rc == QD_RC_CONFLICT ? 0 : rc;
}

/* ---- Checking (D1) ---- */

/* A destination in the making, and the texts that have been worked out for it. */
struct draft {
	struct qd_destination next;
	struct qd_buffer derived[QD_DESTINATION_TEXT_COUNT];
};

static int keep_derived(struct draft *draft, enum qd_destination_text which, struct qd_error *error)
{
	draft->next.texts[which] = qd_buffer_text(&draft->derived[which]);
	return draft->derived[which].failed ? qd_fail_memory(error) : 0;
}

/* D2.  Links are not followed, since one may later lead to a newer file. */
static int complete_path(struct draft *draft, enum qd_destination_text which,
                         struct qd_error *error)
{
	const char *path = draft->next.texts[which];
	char directory[PATH_MAX];

	if (path[0] == '/' || path[0] == '\0')
		return 0;
	if (!getcwd(directory, sizeof(directory)))
		return qd_fail_errno(error, QD_RC_IO, "cannot tell where %s is", path);
	qd_buffer_printf(&draft->derived[which], "%s/%s", directory[1] ? directory : "", path);
	return keep_derived(draft, which, error);
}

static bool is_given(const struct qd_destination *change, enum qd_destination_text which)
{
	return change->texts[which] && change->texts[which][0] != '\0';
}

/* A file that was named earlier is not looked at, so that its loss blocks no other change. */
static int check_url(struct draft *draft, const struct qd_destination *change,
                     struct qd_error *error)
{
	const char *const *texts = draft->next.texts;
	struct qd_buffer headers = { 0 };
	int rc = qd_url_check(texts[QD_DESTINATION_TARGET], &draft->derived[QD_DESTINATION_SHOWN],
	                      error);

	if (rc == 0)
		rc = keep_derived(draft, QD_DESTINATION_SHOWN, error);
	if (rc == 0)
		rc = complete_path(draft, QD_DESTINATION_CA_FILE, error);
	if (rc == 0)
		rc = complete_path(draft, QD_DESTINATION_HEADER_FILE, error);
	if (rc == 0 && is_given(change, QD_DESTINATION_CA_FILE) &&
	    access(texts[QD_DESTINATION_CA_FILE], R_OK) != 0)
		rc = qd_fail_errno(error, QD_RC_NO_SUCH_FILE, "cannot read %s",
		                   texts[QD_DESTINATION_CA_FILE]);
	if (rc == 0 && is_given(change, QD_DESTINATION_HEADER_FILE))
		rc = qd_headers_read(texts[QD_DESTINATION_HEADER_FILE], &headers, error);
	qd_buffer_free(&headers);
	return rc;
}

static int check_format(const struct qd_destination *next, struct qd_error *error)
{
	const char *format = next->texts[QD_DESTINATION_FORMAT];
	struct qd_framing framing;
	int rc;

	if (format[0] == '\0')
		return 0;
	rc = qd_framing_parse(format, &framing, error);
	if (rc == 0 && next->kind == QD_DESTINATION_NONE)
		return qd_fail(error, QD_RC_USAGE, "a format needs a destination; give that too");
	if (rc == 0 && next->kind == QD_DESTINATION_FILE && !qd_file_can_hold(framing.kind))
		return qd_fail(
			error, QD_RC_USAGE,
			"a file takes lines, nul or jsonl, in which a crash spoils no later event");
	return rc;
}

static int check_draft(struct draft *draft, const struct qd_destination *change,
                       struct qd_error *error)
{
	struct qd_destination *next = &draft->next;
	int rc = check_format(next, error);

	if (rc != 0)
		return rc;
	if (strlen(next->texts[QD_DESTINATION_TARGET]) > QD_DISPATCH_TEXT_MAX)
		return qd_fail(error, QD_RC_USAGE, "a destination has at most %d bytes",
		               QD_DISPATCH_TEXT_MAX);
	if (next->kind == QD_DESTINATION_URL)
		return check_url(draft, change, error);
	if (is_given(next, QD_DESTINATION_CA_FILE) || is_given(next, QD_DESTINATION_HEADERS) ||
	    is_given(next, QD_DESTINATION_HEADER_FILE))
		return qd_fail(error, QD_RC_USAGE,
		               "headers and a CA file are only for a destination that is a URL");
	if (next->kind == QD_DESTINATION_FILE)
		rc = complete_path(draft, QD_DESTINATION_TARGET, error);
	if (rc == 0 && change->kind == QD_DESTINATION_FILE)
		rc = qd_file_check(next->texts[QD_DESTINATION_TARGET], error);
	next->texts[QD_DESTINATION_SHOWN] = next->texts[QD_DESTINATION_TARGET];
	return rc;
}

/* ---- Changing ---- */

static void merge(const struct qd_destination *change, struct qd_destination *next)
{
	bool changes_kind = change->kind != QD_DESTINATION_NONE && change->kind != next->kind;

	if (changes_kind)
		next->kind = change->kind;
	if (change->max_workers != 0)
		next->max_workers = change->max_workers;
	if (change->timeout_ms != 0)
		next->timeout_ms = change->timeout_ms;
	for (size_t i = 0; i < QD_DESTINATION_TEXT_COUNT; i++)
		if (change->texts[i] || changes_kind)
			next->texts[i] = change->texts[i] ? change->texts[i] : "";
}

/* With may_write false it only checks. */
static int apply(struct qd_connection *connection, const char *queue,
                 const struct qd_destination *change, bool may_write, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(queue) };
	struct qd_buffer value = { 0 };
	struct draft draft = { 0 };
	int rc = qd_destination_read(connection, queue, &draft.next, error);

	if (rc == 0) {
		merge(change, &draft.next);
		rc = check_draft(&draft, change, error);
	}
	if (rc == 0 && may_write) {
		qd_destination_encode(&draft.next, &value);
		record.value = qd_buffer_bytes(&value);
		record.version = draft.next.version;
		rc = value.failed
		             ? qd_fail_memory(error)
		             : qd_record_write(connection, QD_DESTINATION_TABLE, &record, error);
	}
	if (rc == 0)
		rc = qd_commit(connection, error);
	for (size_t i = 0; i < QD_DESTINATION_TEXT_COUNT; i++)
		qd_buffer_free(&draft.derived[i]);
	qd_destination_free(&draft.next);
	qd_buffer_free(&value);
	return rc;
}

int qd_dispatch_set(struct qd_connection *connection, const char *queue, bool creates,
                    const struct qd_destination *change, struct qd_error *error)
{
	/* First, so that a change that is refused creates nothing. */
	int rc = apply(connection, queue, change, false, error);

	if (rc == 0)
		rc = find_queue(connection, queue, creates ? QD_OPEN_CREATE : 0, error);
	if (rc == 0)
		rc = check_authority(connection, queue, error);
	if (rc != 0)
		return rc;
	do
		rc = apply(connection, queue, change, true, error);
	while (rc == QD_RC_CONFLICT);
	return rc;
}

static int remove_record(struct qd_connection *connection, const char *table, const char *queue,
                         struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(queue) };
	int rc = qd_record_read(connection, table, &record, error);

	if (rc != 0 || record.version == 0)
		return rc;
	return qd_record_remove(connection, table, &record, error);
}

int qd_dispatch_unset(struct qd_connection *connection, const char *queue, struct qd_error *error)
{
	struct qd_error ignored;
	int rc = check_authority(connection, queue, error);

	if (rc != 0 && !qd_reason_is_absence(rc) && rc != QD_RC_OBJECT_TYPE_ERROR)
		return rc;
	do {
		rc = remove_record(connection, QD_DESTINATION_TABLE, queue, error);
		if (rc == 0)
			rc = remove_record(connection, QD_DISPATCH_STATUS_TABLE, queue, error);
		if (rc == 0)
			rc = qd_commit(connection, error);
		else
			(void)qd_back_out(connection, 0, &ignored);
	} while (rc == QD_RC_CONFLICT);
	return rc;
}
