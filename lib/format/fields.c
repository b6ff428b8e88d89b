/* fields.c - the table of a message's fields, and access to them. */
#include "format/fields.h"

#include "base/ascii.h"
#include "base/os.h"

#define DEAD_LETTER_PREFIX "dead_letter."

#define PLACE(holder, member) offsetof(struct holder, member), sizeof(((struct holder *)0)->member)
#define MESSAGE(member) 0, PLACE(qd_message, member)
#define READ_ONLY(member) QD_FIELD_READ_ONLY, PLACE(qd_message, member)
#define FLAGGED(flags, member) (QD_FIELD_IN_DESCRIPTOR | (flags)), PLACE(qd_descriptor, member)
#define DESCRIPTOR(member) FLAGGED(0, member)
#define CONTEXT(member) FLAGGED(QD_FIELD_CONTEXT, member)
#define DEAD_LETTER(member) FLAGGED(QD_FIELD_DEAD_LETTER, dead_letter.member)

const struct qd_field qd_fields[] = {
	{ "seq", QD_FIELD_UINT64, READ_ONLY(seq) },
	{ "msg_id", QD_FIELD_ID, MESSAGE(msg_id) },
	{ "correl_id", QD_FIELD_ID, MESSAGE(correl_id) },
	{ "group_id", QD_FIELD_ID, MESSAGE(group_id) },
	{ "priority", QD_FIELD_INT32, DESCRIPTOR(priority) },
	{ "persistent", QD_FIELD_PERSISTENCE, DESCRIPTOR(persistence) },
	{ "put_time", QD_FIELD_TIME_MS, CONTEXT(put_time_ms) },
	{ "commit_time", QD_FIELD_TIME_NS, READ_ONLY(commit_time_ns) },
	{ "not_before", QD_FIELD_TIME_MS, MESSAGE(not_before_ms) },
	{ "expires", QD_FIELD_TIME_MS, MESSAGE(expires_ms) },
	{ "backout_count", QD_FIELD_UINT32, READ_ONLY(backout_count) },
	{ "mark", QD_FIELD_UINT32, READ_ONLY(mark) },
	{ "redrives", QD_FIELD_UINT32, DESCRIPTOR(redrives) },
	{ "reply_to", QD_FIELD_TEXT, DESCRIPTOR(reply_to) },
	{ "reply_to_qmgr", QD_FIELD_TEXT, DESCRIPTOR(reply_to_qmgr) },
	{ "remote_queue", QD_FIELD_TEXT, DESCRIPTOR(remote_queue) },
	{ "remote_qmgr", QD_FIELD_TEXT, DESCRIPTOR(remote_qmgr) },
	{ "topic", QD_FIELD_TEXT_POINTER, DESCRIPTOR(topic) },
	{ "format", QD_FIELD_TEXT, DESCRIPTOR(format) },
	{ "ccsid", QD_FIELD_INT32, DESCRIPTOR(ccsid) },
	{ "encoding", QD_FIELD_INT32, DESCRIPTOR(encoding) },
	{ "msg_type", QD_FIELD_INT32, DESCRIPTOR(msg_type) },
	{ "report", QD_FIELD_INT32, DESCRIPTOR(report) },
	{ "feedback", QD_FIELD_INT32, DESCRIPTOR(feedback) },
	{ "user", QD_FIELD_TEXT, CONTEXT(user) },
	{ "accounting_token", QD_FIELD_HEX, CONTEXT(accounting_token) },
	{ "appl_identity", QD_FIELD_TEXT, CONTEXT(appl_identity) },
	{ "appl_origin", QD_FIELD_TEXT, CONTEXT(appl_origin) },
	{ "put_appl_type", QD_FIELD_INT32, CONTEXT(put_appl_type) },
	{ "put_appl_name", QD_FIELD_TEXT, CONTEXT(put_appl_name) },
	{ "msg_seq_number", QD_FIELD_INT32, DESCRIPTOR(msg_seq_number) },
	{ "offset", QD_FIELD_INT32, DESCRIPTOR(offset) },
	{ "msg_flags", QD_FIELD_INT32, DESCRIPTOR(msg_flags) },
	{ "original_length", QD_FIELD_INT32, DESCRIPTOR(original_length) },
	{ "reason", QD_FIELD_REASON, DEAD_LETTER(reason) },
	{ "dest", QD_FIELD_TEXT, DEAD_LETTER(dest) },
	{ "dest_qmgr", QD_FIELD_TEXT, DEAD_LETTER(dest_qmgr) },
	{ "time", QD_FIELD_TIME_MS, DEAD_LETTER(time_ms) },
	{ "put_appl_type", QD_FIELD_INT32, DEAD_LETTER(put_appl_type) },
	{ "put_appl_name", QD_FIELD_TEXT, DEAD_LETTER(put_appl_name) },
};

const size_t qd_field_count = QD_COUNT_OF(qd_fields);

const struct qd_field *qd_field_find(const char *name)
{
	unsigned needed = 0;

	if (qd_starts_with(name, DEAD_LETTER_PREFIX)) {
		name += strlen(DEAD_LETTER_PREFIX);
		needed = QD_FIELD_DEAD_LETTER;
	}
	for (const struct qd_field *field = qd_fields; field < qd_fields + qd_field_count; field++)
		if ((field->flags & needed) == needed && strcmp(field->name, name) == 0)
			return field;
	return NULL;
}

int64_t qd_field_number(const struct qd_field *field, const struct qd_message *message)
{
	const void *place = qd_field_place(field, message);

	switch (field->type) {
	case QD_FIELD_INT32:
	case QD_FIELD_REASON:
	case QD_FIELD_PERSISTENCE:
		return *(const int32_t *)place;
	case QD_FIELD_UINT32:
		return *(const uint32_t *)place;
	case QD_FIELD_UINT64:
	case QD_FIELD_TIME_MS:
		return *(const int64_t *)place;
	case QD_FIELD_TIME_NS:
		return *(const int64_t *)place / QD_NS_PER_MS;
	default:
		return 0;
	}
}

struct qd_bytes qd_field_bytes(const struct qd_field *field, const struct qd_message *message)
{
	const void *place = qd_field_place(field, message);
	const char *text;

	switch (field->type) {
	case QD_FIELD_TEXT:
		return (struct qd_bytes){ place, strnlen(place, field->size) };
	case QD_FIELD_TEXT_POINTER:
		text = *(const char *const *)place;
		return qd_bytes_of(text ? text : "");
	default:
		return (struct qd_bytes){ place, field->size };
	}
}
