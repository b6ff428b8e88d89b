/*
 * emitter.c - turn occurrences into messages, and keep count.
 *
 * M1  Counts commit with their events where they can.  Where they cannot, the events go first, and
 *     the counts are owed until a later commit.
 */
#include "capture/emitter.h"

#include "base/name.h"
#include "capture/registry.h"
#include "format/ccsid.h"
#include "format/constants.h"
#include "format/descriptor.h"
#include "format/escape.h"
#include "format/timestamp.h"
#include "gate/aside.h"

#define PROPERTIES_MAX 12
#define COUNTS_WAIT_MS 250

/* It outlives its binding, which is made anew whenever any is changed. */
struct account {
	struct qd_binding_name binding;
	struct qd_queue *queue; /* NULL until it has been opened */
	struct qd_buffer target;
	bool is_topic;

	struct qd_counts pending;
	struct qd_counts owed;
	bool is_counted; /* the unit of work has both */
	bool has_been_noted;
};

static size_t account_count(const struct qd_emitter *emitter)
{
	return QD_ITEM_COUNT(&emitter->accounts, struct account);
}

static struct account *account_at(const struct qd_emitter *emitter, size_t index)
{
	return &QD_ITEMS(&emitter->accounts, struct account)[index];
}

/* ---- Accounts ---- */

int qd_target_open(struct qd_connection *connection, const struct qd_target *target, unsigned flags,
                   struct qd_queue **queue, struct qd_error *error)
{
	if (target->kind == QD_TARGET_TOPIC)
		return qd_open_topic(connection, NULL, target->name, queue, error);
	return qd_open(connection, target->name, QD_OPEN_OUTPUT | flags, queue, error);
}

static struct account *account_of(struct qd_emitter *emitter, const char *binding)
{
	struct account *account;

	for (size_t i = 0; i < account_count(emitter); i++)
		if (strcmp(account_at(emitter, i)->binding.text, binding) == 0)
			return account_at(emitter, i);
	account = qd_buffer_extend(&emitter->accounts, sizeof(*account));
	if (account) {
		*account = (struct account){ 0 };
		memcpy(account->binding.text, binding, strlen(binding));
	}
	return account;
}

static int put_on_target(struct qd_emitter *emitter, struct account *account,
                         const struct qd_target *target, struct qd_message *message,
                         struct qd_error *error)
{
	bool is_topic = target->kind == QD_TARGET_TOPIC;
	int rc = 0;

	if (!account->queue || account->is_topic != is_topic ||
	    !qd_bytes_equal(qd_buffer_bytes(&account->target), qd_bytes_of(target->name))) {
		qd_close(account->queue);
		account->queue = NULL;
		account->is_topic = is_topic;
		qd_buffer_clear(&account->target);
		qd_buffer_add_text(&account->target, target->name);
		rc = qd_target_open(emitter->connection, target, 0, &account->queue, error);
	}
	return rc != 0 ? rc : qd_put(account->queue, message, NULL, error);
}

/* ---- Messages ---- */

struct parcel {
	struct qd_message message;
	struct qd_descriptor descriptor;
	struct qd_property properties[PROPERTIES_MAX];
	char time[QD_TIMESTAMP_TEXT_BYTES];
};

static void add_property(struct parcel *parcel, const char *name, const char *text)
{
	const struct qd_property property = { name, QD_TYPE_STRING, .bytes = qd_bytes_of(text) };

	if (property.bytes.length > 0 && qd_utf8_is_valid(property.bytes))
		parcel->properties[parcel->descriptor.property_count++] = property;
}

static void wrap(struct parcel *parcel, const struct qd_event *event,
                 const struct qd_binding *binding, const struct qd_occurrence *occurrence,
                 bool is_text)
{
	struct qd_descriptor *descriptor = &parcel->descriptor;

	parcel->message =
		(struct qd_message){ qd_buffer_bytes(&event->body), .descriptor = descriptor };
	qd_descriptor_init(descriptor);
	descriptor->properties = parcel->properties;
	if (is_text) {
		memcpy(descriptor->format, QD_TEXT_FORMAT, sizeof(QD_TEXT_FORMAT));
		descriptor->ccsid = QD_CCSID_UTF8;
	} else {
		descriptor->ccsid = event->capture->ccsid;
	}
	add_property(parcel, "capture_binding", binding->name);
	add_property(parcel, "capture_name", event->capture->name);
	add_property(parcel, "capture_point", qd_point_names[occurrence->point]);
	add_property(parcel, "capture_context", occurrence->context);
	add_property(parcel, QD_EVENT_SOURCE_PROPERTY, occurrence->component);
	add_property(parcel, QD_EVENT_TIME_PROPERTY,
	             qd_timestamp_format(occurrence->time_ms, parcel->time));
}

/* The stamp's properties are moved into the parcel, which may yet become a dead letter. */
static int certify(struct qd_emitter *emitter, struct qd_binding *binding, struct parcel *parcel,
                   struct qd_error *error)
{
	struct qd_message stamped = parcel->message;
	int rc =
		qd_schema_validate(&binding->schema, stamped.body, parcel->descriptor.ccsid, error);

	emitter->stamper.name = &binding->schema.name;
	emitter->stamper.source = binding->name;
	if (rc == 0)
		rc = qd_stamp(&emitter->stamper, &stamped, 1, error);
	if (rc != 0)
		return rc;
	parcel->descriptor.property_count = stamped.descriptor->property_count;
	memcpy(parcel->properties, stamped.descriptor->properties,
	       stamped.descriptor->property_count * sizeof(*parcel->properties));
	return 0;
}

/* Only an event that is sound is given a destination, for a handler to send it on to. */
static int put_dead_letter(struct qd_emitter *emitter, struct parcel *parcel,
                           const struct qd_target *target, const struct qd_error *cause,
                           struct qd_error *error)
{
	struct qd_dead_letter letter = { .reason = target ? cause->reason : QD_RC_FORMAT_ERROR,
		                         .put_appl_type = QD_APPL_TYPE_UNIX,
		                         .put_appl_name = "qcapture" };
	int rc;

	if (target && target->kind == QD_TARGET_TOPIC)
		parcel->descriptor.topic = target->name;
	else if (target)
		qd_name_copy(letter.dest, target->name);
	add_property(parcel, QD_CAUSE_PROPERTY, cause->text);
	rc = qd_put_dead_letter(emitter->connection, &emitter->dead_letters, &parcel->message,
	                        &letter, NULL, error);
	if (rc != 0)
		qd_error_prefix(error, "%.200s, and ", cause->text);
	return rc;
}

static void note_failure(const struct qd_emitter *emitter, struct account *account,
                         struct qd_error *cause)
{
	if (account->has_been_noted)
		return;
	account->has_been_noted = true;
	qd_error_prefix(cause,
	                "an event of %s goes to the dead-letter queue: ", account->binding.text);
	emitter->note(cause->text);
}

int qd_emit(struct qd_emitter *emitter, struct qd_binding *binding,
            const struct qd_occurrence *occurrence, struct qd_error *error)
{
	int rc = qd_event_make(&emitter->event, binding, occurrence, error);
	bool is_sound;
	struct account *account;
	struct qd_error cause;
	struct parcel parcel;

	if (!emitter->event.capture)
		return rc;
	account = account_of(emitter, binding->name);
	if (!account)
		return qd_fail_memory(error);
	wrap(&parcel, &emitter->event, binding, occurrence,
	     rc == 0 && binding->format != QD_EVENT_BINARY);
	if (rc == 0 && binding->schema_name)
		rc = certify(emitter, binding, &parcel, error);
	is_sound = rc == 0;
	if (is_sound)
		rc = put_on_target(emitter, account, &binding->target, &parcel.message, error);
	if (rc == 0) {
		account->pending.emitted++;
		emitter->pending++;
		return 0;
	}
	cause = *error;
	if (qd_reason_is_refusal(rc) &&
	    (!emitter->can_wait || !is_sound || rc == QD_RC_MSG_TOO_BIG_FOR_Q))
		rc = put_dead_letter(emitter, &parcel, is_sound ? &binding->target : NULL, &cause,
		                     error);
	if (rc == 0)
		note_failure(emitter, account, &cause);
	if (rc == 0 || !emitter->can_wait) {
		account->pending.failed++;
		emitter->pending++;
	}
	return rc;
}

/* ---- Units of work ---- */

/* Returns the last failure. */
static int add_counts(struct qd_emitter *emitter, int64_t wait_ms, struct qd_error *error)
{
	int locking = qd_counts_lock(emitter->connection, wait_ms, error);
	int rc = locking;

	for (size_t i = 0; i < account_count(emitter); i++) {
		struct account *account = account_at(emitter, i);
		struct qd_counts due = account->owed;
		int raising = locking;

		qd_counts_add(&due, &account->pending);
		if (raising == 0 && qd_counts_captured(&due) > 0)
			raising = qd_counts_raise(emitter->connection, account->binding.text, &due,
			                          error);
		account->is_counted = raising == 0;
		if (raising != 0)
			rc = raising;
	}
	return rc;
}

static void end_unit(struct qd_emitter *emitter, bool has_committed)
{
	for (size_t i = 0; i < account_count(emitter); i++) {
		struct account *account = account_at(emitter, i);

		qd_counts_add(&emitter->totals, &account->pending);
		qd_counts_add(&account->owed, &account->pending);
		account->pending = (struct qd_counts){ 0 };
		if (has_committed && account->is_counted)
			account->owed = (struct qd_counts){ 0 };
	}
	emitter->pending = 0;
}

int qd_emitter_commit(struct qd_emitter *emitter, struct qd_database *database,
                      struct qd_error *error)
{
	int rc;

	(void)add_counts(emitter, COUNTS_WAIT_MS, error); /* M1 */
	rc = database ? qd_database_commit(database, error) : qd_commit(emitter->connection, error);
	qd_counts_unlock(emitter->connection);
	if (rc == 0)
		end_unit(emitter, true);
	return rc;
}

void qd_emitter_back_out(struct qd_emitter *emitter, enum qd_event_fate fate)
{
	struct qd_error ignored;

	(void)qd_back_out(emitter->connection, 0, &ignored);
	for (size_t i = 0; i < account_count(emitter); i++) {
		struct account *account = account_at(emitter, i);
		uint64_t count = qd_counts_captured(&account->pending);

		account->pending = (struct qd_counts){
			.failed = fate == QD_EVENTS_FAIL ? count : 0,
			.backed_out = fate == QD_EVENTS_ARE_BACKED_OUT ? count : 0,
		};
	}
	end_unit(emitter, false);
}

static void pay_counts(struct qd_emitter *emitter)
{
	struct qd_error error;
	int rc = qd_undecided_each(emitter->connection, NULL, NULL, &error);

	if (rc == 0)
		rc = add_counts(emitter, QD_COUNTS_PATIENCE_MS, &error);
	if (rc == 0)
		rc = qd_commit(emitter->connection, &error);
	qd_counts_unlock(emitter->connection);
	if (rc == 0)
		return;
	qd_error_prefix(&error, "some events are missing from the counts: ");
	emitter->note(error.text);
}

void qd_emitter_finish(struct qd_emitter *emitter)
{
	uint64_t owed = 0;

	for (size_t i = 0; i < account_count(emitter); i++)
		owed += qd_counts_captured(&account_at(emitter, i)->owed);
	if (owed > 0)
		pay_counts(emitter);
	for (size_t i = 0; i < account_count(emitter); i++) {
		struct account *account = account_at(emitter, i);

		qd_close(account->queue);
		qd_buffer_free(&account->target);
	}
	qd_buffer_free(&emitter->accounts);
	qd_close(emitter->dead_letters);
	qd_event_free(&emitter->event);
	qd_stamper_free(&emitter->stamper);
}
