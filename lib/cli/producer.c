/*
 * producer.c - turn records into messages, and decide where units of work end.
 *
 * P1  The last unit commits only after the input has ended well and has had the expected count.
 * P2  An id is printed only after its message has been committed.
 * P3  A body goes to the destination from where it was read, with no copy, unless it is
 *     JSON that a copybook makes a record of.
 * P4  The last member of a group says that it is, so a group's latest record is held back, as a
 *     copy, until the next one or the end.
 */
#include "cli/producer.h"

#include "base/clock.h"
#include "cli/input.h"
#include "cli/once.h"
#include "cli/receipts.h"
#include "format/loader.h"

#include <inttypes.h>

#define BATCH_MAX ((size_t)1024)
#define ENCODED_BYTES_MAX (4 * QD_MIB)
#define STREAM_UNIT_MS 1000 /* so that an input that never pauses is committed too */

/* P4 */
struct held {
	bool is_there;
	bool is_last;
	struct qd_buffer record;
	struct qd_input input; /* as it was, to name in an error */
	uint64_t place;
};

struct load {
	const struct qd_producer *producer;
	const struct qd_destination *destination;
	struct qd_descriptor descriptor;
	struct qd_input *input; /* NULL while the records are texts from the command line */
	uint64_t place;         /* in its input, of the next record */
	struct qd_loader loader;
	struct qd_buffer messages;
	struct qd_buffer members; /* the descriptors of a group's messages */
	struct qd_buffer encoded; /* the bodies that a copybook has made */
	struct held held;
	struct qd_event_sender events;
	struct qd_once once;
	struct qd_receipts receipts;

	uint64_t skipped; /* since an earlier run committed them */
	uint64_t committed;
	uint64_t pending;
	int64_t unit_deadline;
	bool is_refused; /* the failure is that of one record, and the unit is sound */
};

static uint64_t count_so_far(const struct load *load)
{
	return load->skipped + load->committed + load->pending;
}

static bool has_descriptors(const struct load *load)
{
	return qd_framing_has_descriptors(load->producer->framing.kind);
}

/* A file of these has its own encoding, whatever its messages are labelled with. */
static bool is_input_unlabelled(const struct load *load)
{
	return has_descriptors(load) || load->producer->encodes;
}

static bool is_no_message(const struct load *load, struct qd_bytes record)
{
	enum qd_framing_kind kind = load->producer->framing.kind;
	bool is_json_line = load->producer->encodes && kind == QD_FRAMING_LINES;

	if (load->input && load->events.is_on && kind == QD_FRAMING_LINES && !is_json_line)
		return qd_event_line_is_blank(&load->events.schema, record);
	return load->input && qd_loader_skips(is_json_line ? QD_FRAMING_JSONL : kind, record);
}

static void pass(struct load *load, const struct qd_bytes *records, size_t count)
{
	load->place += qd_splitter_places(load->producer->framing.kind, records, count);
}

/* ---- Units of work ---- */

static int commit(struct load *load, bool is_last, struct qd_error *error)
{
	int rc = load->producer->once ? qd_once_save(&load->once, is_last, error) : 0;

	if (rc == 0)
		rc = qd_commit(load->destination->connection, error);
	if (rc != 0)
		return rc;
	if (load->pending > 0)
		qd_event_sender_note(&load->events);
	load->committed += load->pending;
	load->pending = 0;
	return load->producer->print_ids ? qd_receipts_print(&load->receipts, error) : 0; /* P2 */
}

/* The unit that completes the expected count must be the last.  P1 */
static int commit_early(struct load *load, struct qd_error *error)
{
	if (load->pending == 0 || count_so_far(load) == load->producer->expected_count)
		return 0;
	return commit(load, false, error);
}

static int commit_on_pause(void *context, bool will_wait, struct qd_error *error)
{
	struct load *load = context;

	if (will_wait || qd_deadline_left_ms(load->unit_deadline) == 0)
		return commit_early(load, error);
	return 0;
}

/* ---- Putting ---- */

static int refuse_record(struct load *load, int rc, struct qd_error *error)
{
	if (load->input)
		qd_input_locate(load->input, load->place + load->loader.unload.line, error);
	load->is_refused = true;
	return rc;
}

static int make_messages(struct load *load, const struct qd_bytes *records, size_t count,
                         struct qd_put_options *options, struct qd_error *error)
{
	const struct qd_producer *producer = load->producer;
	int64_t now_ms = qd_now_ms();
	struct qd_message model = {
		.descriptor = &load->descriptor,
		.msg_id = producer->msg_id,
		.correl_id = producer->correl_id,
		.not_before_ms = producer->delay_ms > 0 ? now_ms + producer->delay_ms : 0,
		.expires_ms = producer->expiry_ms > 0 ? now_ms + producer->expiry_ms : 0,
	};
	struct qd_message *messages;
	int rc;

	qd_buffer_clear(&load->messages);
	messages = qd_buffer_extend(&load->messages, count * sizeof(*messages));
	if (!messages)
		return qd_fail_memory(error);
	for (size_t i = 0; i < count; i++) {
		messages[i] = model;
		messages[i].body = records[i]; /* P3 */
	}
	if (!has_descriptors(load))
		return 0;
	load->descriptor.put_time_ms =
		now_ms; /* for a line that gives only the rest of the context */
	rc = qd_loader_read(&load->loader, producer->framing.kind, records[0], messages, error);
	options->flags = qd_loader_has_context(&load->loader) ? QD_PUT_KEEP_CONTEXT : 0;
	return rc;
}

static int encode_bodies(struct load *load, struct qd_message *messages, size_t count,
                         struct qd_error *error)
{
	struct qd_buffer *encoded = &load->encoded;
	const uint8_t *body;

	qd_buffer_clear(encoded);
	for (size_t i = 0; i < count; i++) {
		size_t start = encoded->length;
		int rc = qd_codec_encode(load->producer->codec, messages[i].body, encoded, error);

		if (rc != 0 && !memchr(messages[i].body.data, '{', messages[i].body.length))
			qd_error_append(error, "; a file of records needs -f fixed:%zu or -f rdw",
			                qd_copybook_root(load->producer->copybook)->length);
		if (rc != 0)
			return rc;
		messages[i].body.length = encoded->length - start;
	}
	body = encoded->data; /* only now does it stay where it is */
	for (size_t i = 0; i < count; body += messages[i++].body.length)
		messages[i].body.data = body;
	/* What a line says of its body's encoding is true of the JSON, not of the record. */
	load->loader.jsonl.descriptor.ccsid = load->descriptor.ccsid;
	load->loader.jsonl.descriptor.format[0] = '\0';
	return 0;
}

static int apply_copybook(struct load *load, struct qd_message *messages, size_t count,
                          struct qd_error *error)
{
	int rc = 0;

	if (load->producer->encodes)
		return encode_bodies(load, messages, count, error);
	for (size_t i = 0; rc == 0 && i < count; i++)
		rc = qd_codec_check(load->producer->codec, messages[i].body, error);
	return rc;
}

static int number_members(struct load *load, struct qd_message *messages, size_t count,
                          struct qd_error *error)
{
	uint64_t number = count_so_far(load);
	struct qd_descriptor *members;

	if (number + count > INT32_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "a group has at most %d messages", INT32_MAX);
	qd_buffer_clear(&load->members);
	members = qd_buffer_extend(&load->members, count * sizeof(*members));
	if (!members)
		return qd_fail_memory(error);
	for (size_t i = 0; i < count; i++) {
		members[i] = *messages[i].descriptor;
		members[i].msg_seq_number = (int32_t)++number;
		members[i].offset = 0;
		members[i].msg_flags =
			QD_MSG_IN_GROUP | (load->held.is_last ? QD_MSG_LAST_IN_GROUP : 0);
		messages[i].descriptor = &members[i];
		messages[i].group_id = load->producer->group_id;
	}
	return 0;
}

/* Puts all of the records or none. */
static int put_records(struct load *load, const struct qd_bytes *records, size_t count,
                       int64_t wait_ms, struct qd_error *error)
{
	const struct qd_destination *destination = load->destination;
	struct qd_put_options options = { .wait_ms = wait_ms };
	int rc = make_messages(load, records, count, &options, error);
	struct qd_message *messages = QD_ITEMS(&load->messages, struct qd_message);

	if (rc == 0 && load->producer->codec)
		rc = apply_copybook(load, messages, count, error);
	if (rc == 0 && load->events.is_on)
		rc = qd_event_sender_apply(&load->events, load->producer->framing.kind, messages,
		                           count, error);
	if (rc == 0 && qd_id_is_set(&load->producer->group_id))
		rc = number_members(load, messages, count, error);
	if (rc == 0)
		rc = destination->put(destination->context, messages, count, &options, error);
	if (rc != 0)
		return rc;
	if (load->pending == 0)
		load->unit_deadline = qd_deadline_after(STREAM_UNIT_MS);
	load->pending += count;
	pass(load, records, count);
	if (load->producer->once)
		qd_once_see(&load->once, records, count);
	return load->producer->print_ids ? qd_receipts_add(&load->receipts, messages, count, error)
	                                 : 0;
}

/*
 * Puts the first *count records, or fewer.  Halving a refused batch finds the record that is at
 * fault, or for a stream how many there is room for.
 */
static int put_some(struct load *load, const struct qd_bytes *records, size_t *count,
                    struct qd_error *error)
{
	const struct qd_producer *producer = load->producer;

	for (;; *count /= 2) {
		int64_t wait_ms = producer->stream ? 0 : producer->wait_ms;
		int rc = put_records(load, records, *count, wait_ms, error);
		bool is_bad = qd_cli_exit_status(rc) == QD_EXIT_BAD_DATA;

		if (!is_bad && !(rc == QD_RC_Q_FULL && producer->stream))
			return rc;
		if (*count > 1)
			continue;
		if (is_bad)
			return refuse_record(load, rc, error);
		/* Consumers can make room only by taking what has been committed. */
		rc = commit_early(load, error);
		return rc != 0 ? rc : put_records(load, records, 1, producer->wait_ms, error);
	}
}

static int refuse_count(const struct load *load, bool has_more, struct qd_error *error)
{
	uint64_t expected = load->producer->expected_count;
	uint64_t count = has_more ? expected : count_so_far(load);

	return qd_fail(error, QD_RC_BAD_DATA,
	               "the input has %s%" PRIu64 " message%s, but --expect-count is %" PRIu64,
	               has_more ? "more than " : "", count, qd_plural(count), expected);
}

/* Deals with the first *count records, or fewer. */
static int take_some(struct load *load, const struct qd_bytes *records, size_t *count,
                     struct qd_error *error)
{
	const struct qd_producer *producer = load->producer;
	size_t skipped = 0;
	int rc = producer->once ? qd_once_skip(&load->once, records, *count, &skipped, error) : 0;

	if (rc != 0 || skipped > 0) {
		*count = skipped;
		load->skipped += skipped;
		pass(load, records, skipped);
		return rc;
	}
	if (count_so_far(load) >= producer->expected_count)
		return refuse_count(load, true, error);
	*count = (size_t)QD_MIN(*count, producer->expected_count - count_so_far(load));
	if (producer->commit_every > 0)
		*count = (size_t)QD_MIN(*count, producer->commit_every - load->pending);
	rc = put_some(load, records, count, error);
	if (rc == 0 && load->pending == producer->commit_every)
		rc = commit_early(load, error);
	return rc;
}

static int take_held(struct load *load, struct qd_error *error)
{
	struct qd_bytes record = qd_buffer_bytes(&load->held.record);
	struct qd_input *input = load->input;
	uint64_t place = load->place;
	size_t count = 1;
	int rc;

	if (!load->held.is_there)
		return 0;
	load->held.is_there = false;
	load->input = load->held.input.name ? &load->held.input : NULL;
	load->place = load->held.place;
	rc = take_some(load, &record, &count, error);
	load->input = input;
	load->place = place;
	return rc;
}

/* As take_some.  P4 */
static int take_members(struct load *load, const struct qd_bytes *records, size_t *count,
                        struct qd_error *error)
{
	struct held *held = &load->held;
	int rc = take_held(load, error);

	if (rc != 0)
		return rc;
	if (*count > 1) {
		--*count;
		return take_some(load, records, count, error);
	}
	qd_buffer_clear(&held->record);
	qd_buffer_add(&held->record, records->data, records->length);
	if (held->record.failed)
		return qd_fail_memory(error);
	held->is_there = true;
	held->place = load->place;
	if (load->input)
		held->input = *load->input;
	pass(load, records, 1);
	return 0;
}

/* How many of the records can go together.  One with a descriptor of its own goes alone. */
static size_t measure_batch(const struct load *load, const struct qd_bytes *records, size_t count)
{
	const struct qd_producer *producer = load->producer;
	size_t taken = 1;

	if (has_descriptors(load) || is_no_message(load, *records))
		return 1;
	if (!producer->encodes && !load->events.is_on)
		return count;
	/* A short line may make a long record. */
	if (producer->encodes)
		count = QD_MIN(count,
		               ENCODED_BYTES_MAX / qd_copybook_root(producer->copybook)->length);
	while (taken < count && !is_no_message(load, records[taken]))
		taken++;
	return taken;
}

static int take(struct load *load, const struct qd_bytes *records, size_t count,
                struct qd_error *error)
{
	uint64_t expected = load->producer->expected_count;

	for (size_t taken; count > 0; records += taken, count -= taken) {
		int rc = qd_cli_check_signal(error);

		taken = measure_batch(load, records, count);
		if (is_no_message(load, *records))
			pass(load, records, 1);
		else if (rc == 0 && qd_id_is_set(&load->producer->group_id))
			rc = take_members(load, records, &taken, error);
		else if (rc == 0)
			rc = take_some(load, records, &taken, error);
		if (rc != 0)
			return rc;
	}
	qd_cli_progress(count_so_far(load), expected == QD_ANY_COUNT ? 0 : expected, "read");
	return 0;
}

/* ---- Inputs ---- */

/* path is NULL for the command. */
static int take_input(struct load *load, const char *path, struct qd_error *error)
{
	const struct qd_producer *producer = load->producer;
	struct qd_bytes records[BATCH_MAX];
	struct qd_input input = {
		.splitter.framing = producer->framing,
		.splitter.exact = producer->exact,
		.splitter.source.ccsid = is_input_unlabelled(load) ? 0 : producer->descriptor.ccsid,
		.before_read = producer->stream ? commit_on_pause : NULL,
		.context = load,
	};
	int rc = path ? qd_input_open_file(&input, path, error)
	              : qd_input_open_command(&input, producer->command, error);

	load->input = &input;
	load->place = 1;
	if (!is_input_unlabelled(load))
		load->descriptor.ccsid = input.splitter.source.ccsid;
	for (size_t count = 1; rc == 0 && count > 0;) {
		rc = qd_input_next(&input, records, BATCH_MAX, &count, error);
		if (rc == 0)
			rc = take(load, records, count, error);
	}
	load->is_refused = load->is_refused || input.splitter.is_refused;
	load->input = NULL;
	qd_input_close(&input);
	return rc;
}

static int take_all(struct load *load, struct qd_error *error)
{
	const struct qd_producer *producer = load->producer;
	const struct qd_buffer *texts = &producer->texts;
	int rc = 0;

	if (texts->length > 0)
		return take(load, QD_ITEMS(texts, struct qd_bytes),
		            QD_ITEM_COUNT(texts, struct qd_bytes), error);
	if (producer->file_count == 0)
		return take_input(load, producer->command ? NULL : "-", error);
	for (size_t i = 0; rc == 0 && i < producer->file_count; i++)
		rc = take_input(load, producer->files[i], error);
	return rc;
}

/* ---- The end ---- */

/* P1 */
static int finish(struct load *load, struct qd_error *error)
{
	const struct qd_producer *producer = load->producer;
	int rc;

	load->held.is_last = true;
	rc = take_held(load, error);
	if (rc == 0 && producer->once)
		rc = qd_once_check_end(&load->once, error);
	if (rc != 0)
		return rc;
	if (producer->expected_count != QD_ANY_COUNT &&
	    count_so_far(load) != producer->expected_count)
		return refuse_count(load, false, error);
	return commit(load, true, error);
}

static void abandon(struct load *load, struct qd_error *error)
{
	const char *done = load->destination->done;
	struct qd_error later;

	/* What a stream has read cannot be read again, so all that was good is kept. */
	if (load->is_refused && load->producer->stream &&
	    (take_held(load, &later) != 0 || commit_early(load, &later) != 0))
		*error = later;
	if (error->reason == QD_RC_INTERRUPTED)
		(void)qd_cli_check_signal(error);
	(void)qd_back_out(load->destination->connection, 0, &later);
	if (error->reason == QD_RC_CONNECTION_BROKEN && load->pending > 0)
		qd_error_append(error, "; %" PRIu64 " were %s, and %" PRIu64 " more are in doubt",
		                load->committed, done, load->pending);
	else if (load->committed == 0)
		qd_error_append(error, "; nothing was %s", done);
	else
		qd_error_append(error, "; %" PRIu64 " message%s %s", load->committed,
		                load->committed == 1 ? " was" : "s were", done);
}

static void report_totals(const struct load *load)
{
	const struct qd_destination *destination = load->destination;

	if (load->skipped > 0)
		qd_cli_note("%" PRIu64 " message%s skipped, already %s by the load '%s'",
		            load->skipped, qd_plural(load->skipped), destination->done,
		            load->producer->once);
	qd_cli_note("%" PRIu64 " message%s %s on %s", load->committed, qd_plural(load->committed),
	            destination->done, destination->name);
}

int qd_produce(const struct qd_producer *producer, const struct qd_destination *destination,
               struct qd_error *error)
{
	struct load load = {
		.producer = producer,
		.destination = destination,
		.descriptor = producer->descriptor,
	};
	bool is_topic = strcmp(destination->kind, "topic") == 0;
	const struct qd_sending sending = { .topic = is_topic ? destination->name : NULL,
		                            .queue = is_topic ? NULL : destination->name };
	int rc = qd_event_sender_open(&load.events, &producer->events, destination->connection,
	                              sending, error);

	if (rc == 0 && producer->once)
		rc = qd_once_open(&load.once, destination, producer->once, error);
	if (rc == 0)
		rc = take_all(&load, error);
	if (rc == 0)
		rc = finish(&load, error);
	if (rc != 0)
		abandon(&load, error);
	else if (producer->verbose)
		report_totals(&load);
	qd_receipts_free(&load.receipts);
	qd_once_close(&load.once);
	qd_event_sender_close(&load.events);
	qd_buffer_free(&load.messages);
	qd_buffer_free(&load.members);
	qd_buffer_free(&load.encoded);
	qd_buffer_free(&load.held.record);
	qd_loader_free(&load.loader);
	return rc != 0 ? error->reason : 0;
}
