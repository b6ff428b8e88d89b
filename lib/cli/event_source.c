/*
 * event_source.c - feed a consumer from several event queues, and join the halves of a change.
 *
 * S1  Joined halves are one message to the consumer, so no limit or commit falls between them.
 * S2  A half whose partner cannot be had is passed on alone, so nothing is lost or held back.
 */
#include "cli/event_source.h"

#include "base/clock.h"

#define EVENT_QUEUES "SYSTEM.ADMIN.*.EVENT"

/* A connection can sleep on only one queue, so it looks at the others this often. */
#define LOOK_EVERY_MS 200

struct inlet {
	struct qd_queue *queue;
	struct qd_queue *partners; /* for a browse, a handle with a place of its own */
	struct qd_buffer shown;    /* for a browse, the seqs of partners that lie ahead */
};

static size_t count_inlets(const struct qd_event_source *source)
{
	return QD_ITEM_COUNT(&source->inlets, struct inlet);
}

static int read_batch(const struct qd_event_source *source, struct qd_queue *queue,
                      const struct qd_get_options *options, struct qd_batch *batch,
                      struct qd_error *error)
{
	return (source->consumer->browses ? qd_browse_batch : qd_get_batch)(queue, options, batch,
	                                                                    error);
}

/* ---- Joining ---- */

static int accept_after(void *context, const struct qd_message *message, bool *accept,
                        struct qd_error *error)
{
	(void)context;
	(void)error;
	*accept = qd_event_half_of(message) == QD_EVENT_AFTER;
	return 0;
}

/* The next read through the handle ends the life of what the batch points to. */
static void keep_first_half(struct qd_event_source *source, struct qd_batch *batch)
{
	source->change = batch->messages[0];
	source->descriptor = *source->change.descriptor;
	source->descriptor.topic = NULL;
	source->descriptor.properties = NULL;
	source->descriptor.property_count = 0;
	source->change.descriptor = &source->descriptor;
	qd_buffer_clear(&source->body);
	qd_buffer_add(&source->body, source->change.body.data, source->change.body.length);
	batch->messages = &source->change;
}

/* S1 and S2 */
static int join(struct qd_event_source *source, struct inlet *inlet, struct qd_batch *batch,
                struct qd_error *error)
{
	const struct qd_get_options options = {
		.flags = source->consumer->browses ? QD_GET_FROM_START : 0,
		.max_count = 1,
		.correl_id = batch->messages[0].correl_id,
		.filter = accept_after,
	};
	struct qd_error ignored;
	struct qd_batch after;

	keep_first_half(source, batch);
	if (read_batch(source, inlet->partners, &options, &after, &ignored) == 0) {
		qd_buffer_add(&source->body, after.messages->body.data,
		              after.messages->body.length);
		if (source->consumer->browses)
			qd_buffer_add(&inlet->shown, &after.messages->seq, sizeof(uint64_t));
	}
	source->change.body = qd_buffer_bytes(&source->body);
	if (!source->body.failed && !inlet->shown.failed)
		return 0;
	/* The consumer would commit the unit, which holds these halves unwritten. */
	(void)qd_back_out(source->consumer->connection, 0, &ignored);
	return qd_fail_memory(error);
}

/* Says so only once. */
static bool was_shown(struct inlet *inlet, uint64_t seq)
{
	uint64_t *seqs = QD_ITEMS(&inlet->shown, uint64_t);
	size_t count = QD_ITEM_COUNT(&inlet->shown, uint64_t);

	for (size_t i = 0; i < count; i++) {
		if (seqs[i] == seq) {
			seqs[i] = seqs[count - 1];
			inlet->shown.length -= sizeof(*seqs);
			return true;
		}
	}
	return false;
}

/* ---- Reading ---- */

static int read_inlet(struct qd_event_source *source, struct inlet *inlet,
                      const struct qd_get_options *options, struct qd_batch *batch,
                      struct qd_error *error)
{
	int rc;

	do
		rc = read_batch(source, inlet->queue, options, batch, error);
	while (rc == 0 && was_shown(inlet, batch->messages[0].seq));
	if (rc != 0)
		return rc;
	source->consumer->queue = inlet->queue;
	source->writer->queue = qd_queue_name(inlet->queue);
	if (source->writer->diffs && qd_id_is_set(&batch->messages[0].correl_id) &&
	    qd_event_half_of(batch->messages) == QD_EVENT_BEFORE)
		return join(source, inlet, batch, error);
	return 0;
}

static int read_any(void *context, const struct qd_get_options *given, struct qd_batch *batch,
                    struct qd_error *error)
{
	struct qd_event_source *source = context;
	int64_t deadline = qd_deadline_after(given->wait_ms);
	struct qd_get_options options = *given;
	size_t count = count_inlets(source);

	if (source->writer->diffs)
		options.max_count = 1;
	options.wait_ms = 0;
	for (size_t tried = 1;; tried++) {
		struct inlet *inlet = &QD_ITEMS(&source->inlets, struct inlet)[source->turn];
		int rc = read_inlet(source, inlet, &options, batch, error);
		int64_t left_ms = qd_deadline_left_ms(deadline);

		if (rc != QD_RC_NO_MSG_AVAILABLE) {
			/* In a run that waits, a busy queue must not starve the others. */
			if (source->consumer->stopping->wait_ms != 0)
				source->turn = (source->turn + 1) % count;
			return rc;
		}
		source->turn = (source->turn + 1) % count;
		options.wait_ms = 0;
		if (tried % count != 0)
			continue;
		if (left_ms == 0)
			return count == 1 ? rc
			                  : qd_fail(error, QD_RC_NO_MSG_AVAILABLE,
			                            "no event is available");
		options.wait_ms = left_ms;
		if (count > 1 && (left_ms == QD_WAIT_FOREVER || left_ms > LOOK_EVERY_MS))
			options.wait_ms = LOOK_EVERY_MS;
	}
}

/* ---- Opening ---- */

static int open_inlet(struct qd_event_source *source, const char *name, struct qd_error *error)
{
	struct qd_cli_consumer *consumer = source->consumer;
	unsigned flags = consumer->browses ? QD_OPEN_BROWSE : qd_cli_input_flag(consumer->stopping);
	struct inlet inlet = { 0 };
	int rc = qd_open(consumer->connection, name, flags, &inlet.queue, error);

	inlet.partners = inlet.queue;
	if (rc == 0 && consumer->browses && source->writer->diffs)
		rc = qd_open(consumer->connection, name, flags, &inlet.partners, error);
	qd_buffer_add(&source->inlets, &inlet, sizeof(inlet));
	return rc == 0 && source->inlets.failed ? qd_fail_memory(error) : rc;
}

static int open_own_queues(struct qd_event_source *source, struct qd_error *error)
{
	struct qd_names names = { 0 };
	int rc = qd_object_names(source->consumer->connection, QD_OBJECT_QLOCAL, EVENT_QUEUES,
	                         &names, error);

	if (rc == 0 && names.count == 0)
		rc = qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME,
		             "there is no local queue " EVENT_QUEUES "; name the queue to read");
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		rc = open_inlet(source, names.names[i], error);
	qd_names_free(&names);
	return rc;
}

int qd_event_source_open(struct qd_event_source *source, const struct qd_arguments *arguments,
                         struct qd_error *error)
{
	struct qd_cli_consumer *consumer = source->consumer;
	int rc = qd_cli_connect(arguments->qmgr, 0, &consumer->connection, error);

	if (rc == 0)
		rc = qd_cli_single_run(consumer->stopping, consumer->connection, error);
	if (rc != 0)
		return rc;
	consumer->source = read_any;
	consumer->source_context = source;
	source->writer->qmgr = qd_qmgr_name(consumer->connection);
	if (arguments->operand_count == 0)
		return open_own_queues(source, error);
	for (size_t i = 0; rc == 0 && i < arguments->operand_count; i++)
		rc = open_inlet(source, arguments->operands[i], error);
	return rc;
}

void qd_event_source_free(struct qd_event_source *source)
{
	for (size_t i = 0; i < count_inlets(source); i++)
		qd_buffer_free(&QD_ITEMS(&source->inlets, struct inlet)[i].shown);
	qd_buffer_free(&source->inlets);
	qd_buffer_free(&source->body);
}
