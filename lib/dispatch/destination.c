/*
 * destination.c - read and list the records of dispatch queues.
 *
 * A record's key is the queue's name.  Its value is the kind, the workers and the timeout as
 * varints, and then each text, sized and with its NUL.  An empty value is a queue with no settings.
 */
#include "dispatch/destination.h"

#include "base/name.h"
#include "base/spelling.h"
#include "work/work.h"

#include <stdlib.h>

bool qd_dispatch_is_unordered(const char *queue)
{
	return qd_name_matches(QD_DISPATCH_UNORDERED_PREFIX "*", queue);
}

/* ---- One record ---- */

const char *qd_destination_kind_name(enum qd_destination_kind kind)
{
	static const char *const names[] = {
		[QD_DESTINATION_NONE] = "none",
		[QD_DESTINATION_URL] = "url",
		[QD_DESTINATION_COMMAND] = "command",
		[QD_DESTINATION_FILE] = "file",
	};

	return names[kind];
}

void qd_destination_encode(const struct qd_destination *destination, struct qd_buffer *out)
{
	qd_buffer_add_varint(out, destination->kind);
	qd_buffer_add_varint(out, destination->max_workers);
	qd_buffer_add_varint(out, (uint64_t)destination->timeout_ms);
	for (size_t i = 0; i < QD_DESTINATION_TEXT_COUNT; i++) {
		const char *text = destination->texts[i];

		qd_buffer_add_sized(out, (struct qd_bytes){ text, strlen(text) + 1 });
	}
}

static void set_defaults(struct qd_destination *destination)
{
	destination->kind = QD_DESTINATION_NONE;
	destination->max_workers = QD_DISPATCH_DEFAULT_WORKERS;
	destination->timeout_ms = QD_DISPATCH_DEFAULT_TIMEOUT_MS;
	for (size_t i = 0; i < QD_DESTINATION_TEXT_COUNT; i++)
		destination->texts[i] = "";
}

static bool scan_settings(struct qd_destination *destination)
{
	struct qd_scanner scanner =
		qd_scanner_of(destination->encoded.data, destination->encoded.length);
	uint64_t kind = qd_scan_varint(&scanner);
	uint64_t workers = qd_scan_varint(&scanner);
	uint64_t timeout_ms = qd_scan_varint(&scanner);

	if (kind > QD_DESTINATION_FILE || workers == 0 || workers > QD_WORKERS_MAX ||
	    timeout_ms == 0 || timeout_ms > INT64_MAX)
		return false;
	destination->kind = (enum qd_destination_kind)kind;
	destination->max_workers = (size_t)workers;
	destination->timeout_ms = (int64_t)timeout_ms;
	for (size_t i = 0; i < QD_DESTINATION_TEXT_COUNT; i++) {
		struct qd_bytes text = qd_scan_sized(&scanner);

		if (text.length == 0 || strnlen(text.data, text.length) != text.length - 1)
			return false;
		destination->texts[i] = text.data;
	}
	return true;
}

int qd_destination_decode(struct qd_bytes bytes, uint64_t version,
                          struct qd_destination *destination, struct qd_error *error)
{
	set_defaults(destination);
	destination->version = 0;
	qd_buffer_clear(&destination->encoded);
	qd_buffer_add(&destination->encoded, bytes.data, bytes.length);
	if (destination->encoded.failed)
		return qd_fail_memory(error);
	if (bytes.length > 0 && !scan_settings(destination)) {
		set_defaults(destination);
		return qd_fail(
			error, QD_RC_OBJECT_DAMAGED,
			"the record of the destination is malformed; unset it, and set it again");
	}
	destination->version = version;
	return 0;
}

int qd_destination_read(struct qd_connection *connection, const char *queue,
                        struct qd_destination *destination, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(queue) };
	int rc = qd_record_read(connection, QD_DESTINATION_TABLE, &record, error);

	if (rc != 0 || (record.version != 0 && record.version == destination->version))
		return rc;
	return qd_destination_decode(record.value, record.version, destination, error);
}

void qd_destination_free(struct qd_destination *destination)
{
	qd_buffer_free(&destination->encoded);
	*destination = (struct qd_destination){ 0 };
}

/* ---- All records ---- */

struct listing {
	const struct qd_dispatch_choice *choice;
	struct qd_buffer *names;
};

static int list_record(void *context, const struct qd_record *record, struct qd_error *error)
{
	const struct listing *listing = context;
	struct qd_dispatch_name name = { "" };
	bool is_chosen = listing->choice->count == 0;

	memcpy(name.text, record->key.data, QD_MIN(record->key.length, QD_NAME_MAX));
	for (size_t i = 0; !is_chosen && i < listing->choice->count; i++)
		is_chosen = qd_name_matches(listing->choice->patterns[i], name.text);
	if (is_chosen)
		qd_buffer_add(listing->names, &name, sizeof(name));
	return listing->names->failed ? qd_fail_memory(error) : 0;
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(one, other);
}

int qd_dispatch_list(struct qd_connection *connection, const struct qd_dispatch_choice *choice,
                     struct qd_buffer *names, struct qd_error *error)
{
	struct listing listing = { choice, names };
	int rc;

	qd_buffer_clear(names);
	rc = qd_record_each(connection, QD_DESTINATION_TABLE, list_record, &listing, error);
	if (rc == 0 && names->length > 0)
		qsort(names->data, QD_ITEM_COUNT(names, struct qd_dispatch_name),
		      sizeof(struct qd_dispatch_name), compare_names);
	return rc;
}

static int check_pattern(const char *pattern, const struct qd_buffer *names, struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(pattern);

	for (size_t i = 0; i < QD_ITEM_COUNT(names, struct qd_dispatch_name); i++) {
		const char *name = QD_ITEMS(names, struct qd_dispatch_name)[i].text;

		if (qd_name_matches(pattern, name))
			return 0;
		qd_spelling_offer(&spelling, name);
	}
	if (qd_name_is_pattern(pattern))
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "no dispatch queue matches %.64s",
		               pattern);
	qd_error_set(error, QD_RC_UNKNOWN_OBJECT_NAME, "%.64s is not a dispatch queue", pattern);
	if (!qd_spelling_suggest(&spelling, error))
		qd_error_append(error, "; qdispatch set makes it one");
	return QD_RC_UNKNOWN_OBJECT_NAME;
}

int qd_dispatch_check_choice(struct qd_connection *connection,
                             const struct qd_dispatch_choice *choice, struct qd_error *error)
{
	const struct qd_dispatch_choice all = { 0 };
	struct qd_buffer names = { 0 };
	int rc = qd_dispatch_list(connection, &all, &names, error);

	for (size_t i = 0; rc == 0 && i < choice->count; i++)
		rc = check_pattern(choice->patterns[i], &names, error);
	qd_buffer_free(&names);
	return rc;
}
