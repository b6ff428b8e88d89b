/*
 * results.c - turn a command's output into messages.
 *
 * R1  A result takes after the message that it came from: all do if there was one, and each after
 *     its own if there are as many results as messages.  Otherwise none can be matched.
 * R2  Each request has exactly one reply.
 */
#include "work/results.h"

#include "base/clock.h"
#include "format/loader.h"
#include "format/splitter.h"
#include "work/reply.h"

#define RECORDS_PER_CALL 256

struct putting {
	const struct qd_results *results;
	size_t total; /* of records in the output */
	size_t done;
	struct qd_descriptor descriptor;
	struct qd_buffer properties;
	struct qd_loader loader;
};

typedef int record_visitor(struct putting *putting, struct qd_bytes record, struct qd_error *error);

/* What tells of the original's own journey is left behind. */
static void take_after(struct putting *putting, const struct qd_message *original,
                       struct qd_message *result)
{
	struct qd_descriptor *descriptor = &putting->descriptor;

	*descriptor = *original->descriptor;
	descriptor->dead_letter = (struct qd_dead_letter){ 0 };
	descriptor->redrives = 0;
	descriptor->report &= QD_REPORT_PASS_MSG_ID | QD_REPORT_PASS_CORREL_ID;
	descriptor->msg_flags = 0; /* the results of a group need not make a whole one */
	descriptor->topic = NULL;
	descriptor->remote_queue[0] = '\0';
	descriptor->remote_qmgr[0] = '\0';
	qd_properties_without_account(descriptor, &putting->properties);
	descriptor->properties = QD_ITEMS(&putting->properties, struct qd_property);
	descriptor->property_count = QD_ITEM_COUNT(&putting->properties, struct qd_property);
	result->correl_id = original->correl_id;
	result->group_id = original->group_id;
	result->expires_ms = original->expires_ms;
}

/* R1 */
static void start_result(struct putting *putting, struct qd_message *result)
{
	const struct qd_batch *batch = &putting->results->attempt->batch;
	const struct qd_descriptor *first = batch->messages[0].descriptor;
	struct qd_descriptor *descriptor = &putting->descriptor;

	result->descriptor = descriptor;
	if (batch->count == 1 || batch->count == putting->total) {
		take_after(putting, &batch->messages[batch->count == 1 ? 0 : putting->done],
		           result);
		return;
	}
	qd_descriptor_init(descriptor);
	memcpy(descriptor->format, first->format, sizeof(descriptor->format));
	descriptor->ccsid = first->ccsid;
	descriptor->persistence = QD_PERSISTENT;
}

/* The wait is cut into slices, since nothing interrupts a worker's own connection. */
static int put_patiently(const struct qd_results *results, struct qd_message *message,
                         struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(results->wait_ms);
	struct qd_put_options options = { 0 };
	int rc;

	while ((rc = qd_put(results->target, message, &options, error)) == QD_RC_Q_FULL &&
	       qd_deadline_left_ms(deadline) != 0 && !*results->attempt->is_cancelled)
		options.wait_ms = QD_WORK_SLICE_MS;
	return rc;
}

static bool has_descriptors(const struct qd_results *results)
{
	return results->framing && qd_framing_has_descriptors(results->framing->kind);
}

static int put_record(struct putting *putting, struct qd_bytes record, struct qd_error *error)
{
	const struct qd_results *results = putting->results;
	const struct qd_message *request =
		results->target ? NULL : &results->attempt->batch.messages[putting->done];
	struct qd_message result = { .body = record };
	int rc = 0;

	start_result(putting, &result);
	if (request)
		qd_reply_start(request, &result, &putting->descriptor);
	putting->done++;
	if (putting->properties.failed)
		return qd_fail_memory(error);
	if (has_descriptors(putting->results))
		rc = qd_loader_read(&putting->loader, putting->results->framing->kind, record,
		                    &result, error);
	if (rc == 0 && request)
		return qd_reply_put(results->attempt->connection, request, &result, results->note,
		                    error);
	return rc != 0 ? rc : put_patiently(results, &result, error);
}

static int count_record(struct putting *putting, struct qd_bytes record, struct qd_error *error)
{
	(void)record;
	(void)error;
	putting->total++;
	return 0;
}

static int read_output(void *context, void *data, size_t capacity, size_t *length,
                       struct qd_error *error)
{
	struct qd_scanner *scanner = context;
	struct qd_bytes bytes = qd_scan_bytes(scanner, QD_MIN(capacity, scanner->left));

	(void)error;
	memcpy(data, bytes.data, bytes.length);
	*length = bytes.length;
	return 0;
}

static int each_record(struct putting *putting, record_visitor *visit, struct qd_error *error)
{
	const struct qd_results *results = putting->results;
	struct qd_scanner scanner = qd_scanner_of(results->output.data, results->output.length);
	struct qd_splitter splitter = {
		.framing = *results->framing,
		.source = { .read = read_output, .context = &scanner },
	};
	struct qd_bytes records[RECORDS_PER_CALL];
	size_t count = 1;
	int rc = qd_splitter_open(&splitter, error);

	while (rc == 0 && count > 0) {
		rc = qd_splitter_next(&splitter, records, RECORDS_PER_CALL, &count, error);
		for (size_t i = 0; rc == 0 && i < count; i++)
			if (!qd_loader_skips(results->framing->kind, records[i]))
				rc = visit(putting, records[i], error);
	}
	qd_splitter_close(&splitter);
	return rc;
}

static bool ends_with_newline(struct qd_bytes bytes)
{
	return bytes.length > 0 && ((const char *)bytes.data)[bytes.length - 1] == '\n';
}

/* Most commands end what they print with an LF, which is no part of the text. */
static struct qd_bytes bare_body(const struct qd_results *results)
{
	struct qd_bytes body = results->output;

	if (ends_with_newline(body) && !ends_with_newline(results->attempt->batch.messages[0].body))
		body.length--;
	return body;
}

bool qd_is_fault_of_output(int reason)
{
	static const int reasons[] = {
		QD_RC_BAD_DATA,
		QD_RC_MSG_TOO_BIG_FOR_Q,
		QD_RC_MSG_TOO_BIG_FOR_Q_MGR,
		QD_RC_PRIORITY_ERROR,
		QD_RC_EXPIRY_ERROR,
		QD_RC_MSG_TYPE_ERROR,
		QD_RC_FEEDBACK_ERROR,
		QD_RC_MSG_SEQ_NUMBER_ERROR,
		QD_RC_OFFSET_ERROR,
		QD_RC_MISSING_REPLY_TO_Q,
		QD_RC_TOPIC_STRING_ERROR,
		QD_RC_PROPERTY_NAME_ERROR,
		QD_RC_PROPERTY_NAME_TOO_BIG,
		QD_RC_PROPERTY_TYPE_ERROR,
		QD_RC_PROPERTIES_TOO_BIG,
		QD_RC_NOT_CONVERTED,
	};

	for (size_t i = 0; i < QD_COUNT_OF(reasons); i++)
		if (reasons[i] == reason)
			return true;
	return false;
}

int qd_results_put(const struct qd_results *results, struct qd_error *error)
{
	struct putting putting = { .results = results };
	size_t count = results->attempt->batch.count;
	int rc;

	if (results->framing) {
		rc = each_record(&putting, count_record, error);
		if (rc == 0 && !results->target && putting.total != count) /* R2 */
			rc = qd_fail(error, QD_RC_BAD_DATA,
			             "each request needs one reply, and there are %zu for %zu",
			             putting.total, count);
		if (rc == 0)
			rc = each_record(&putting, put_record, error);
	} else {
		rc = put_record(&putting, bare_body(results), error);
	}
	qd_buffer_free(&putting.properties);
	qd_loader_free(&putting.loader);
	if (!qd_is_fault_of_output(rc))
		return rc;
	qd_attempt_judge(results->attempt, QD_VERDICT_FAILED, "its output was refused: %s",
	                 error->text);
	results->attempt->has_put = putting.done > 1;
	return 0;
}
