/*
 * settle.c - act on the verdict of an attempt that has finished.
 *
 * S1  Only a message that was handed over alone is blamed, and not by a trial or while stopping.
 * S2  A message that no queue will take as a dead letter stays where it is.
 * S3  A group is blamed as one message is.  It is got again, to give each member the same fate.
 */
#include "work/run.h"

#include "format/duration.h"
#include "format/id.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define NOTE_BYTES 1024
#define FATE_BYTES 640

void qd_attempt_judge(struct qd_attempt *attempt, enum qd_verdict verdict, const char *format, ...)
{
	va_list arguments;

	attempt->verdict = verdict;
	va_start(arguments, format);
	(void)vsnprintf(attempt->cause, sizeof(attempt->cause), format, arguments);
	va_end(arguments);
}

void qd_work_note(const struct qd_work_options *options, const char *format, ...)
{
	char text[NOTE_BYTES];
	size_t length = 0;
	va_list arguments;

	if (options->note_subject)
		length = (size_t)snprintf(text, sizeof(text), "%.100s: ", options->note_subject);
	va_start(arguments, format);
	(void)vsnprintf(text + length, sizeof(text) - length, format, arguments);
	va_end(arguments);
	if (options->note)
		options->note(text);
}

/* "message 0x1f...: post exited with status 3; attempt 1 of 3" */
static void QD_PRINTF(2, 3) note_fate(const struct qd_worker *worker, const char *format, ...)
{
	const struct qd_attempt *attempt = &worker->attempt;
	char id[QD_ID_TEXT_BYTES];
	char fate[FATE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(fate, sizeof(fate), format, arguments);
	va_end(arguments);
	if (worker->group_seq != 0)
		qd_work_note(worker->run->options, "group %s: %s; %s",
		             qd_id_format(&attempt->batch.messages[0].group_id, id), attempt->cause,
		             fate);
	else if (attempt->batch.count == 1)
		qd_work_note(worker->run->options, "message %s: %s; %s",
		             qd_id_format(&attempt->batch.messages[0].msg_id, id), attempt->cause,
		             fate);
	else
		qd_work_note(worker->run->options, "a batch of %zu messages: %s; %s",
		             attempt->batch.count, attempt->cause, fate);
}

int qd_run_threshold(const struct qd_worker *worker, uint32_t *threshold, struct qd_error *error)
{
	struct qd_queue_status status = { 0 };
	int rc = qd_inquire(worker->queue, &status, error);

	*threshold =
		status.backout_threshold > 0 ? status.backout_threshold : QD_WORK_DEFAULT_THRESHOLD;
	return rc;
}

/* ---- Back to the queue ---- */

int64_t qd_work_retry_delay_ms(const struct qd_work_options *options, uint64_t retries)
{
	int64_t longest_ms = QD_MAX(options->max_retry_delay_ms, options->retry_delay_ms);
	int64_t delay_ms = options->retry_delay_ms;

	for (; retries > 0 && delay_ms > 0 && delay_ms < longest_ms; retries--)
		delay_ms *= 2;
	return QD_MIN(delay_ms, longest_ms);
}

static int defer(struct qd_worker *worker, const struct qd_message *message, bool is_counted,
                 int64_t delayed_from_ms, struct qd_error *error)
{
	struct qd_deferral deferral = { .count_backout = is_counted, .mark = message->mark };

	if (delayed_from_ms != 0) {
		/* A mark counts the attempts that were not counted as backouts. */
		uint64_t retries = (uint64_t)message->backout_count + message->mark;

		deferral.not_before_ms =
			delayed_from_ms + qd_work_retry_delay_ms(worker->run->options, retries);
		deferral.mark += !is_counted;
	}
	return qd_defer(worker->queue, message, &deferral, error);
}

static int send_back(struct qd_worker *worker, enum qd_return_kind kind, struct qd_error *error)
{
	const struct qd_batch *batch = &worker->attempt.batch;
	struct qd_run *run = worker->run;
	bool is_counted = kind == QD_RETURN_FAILED;
	bool is_delayed =
		run->options->retry_delay_ms > 0 && !worker->is_trial && !run->options->governor;
	bool is_next = worker->is_trial || (run->limits.keeps_order && kind != QD_RETURN_STUCK);
	bool rests = !is_counted && !is_delayed && !is_next;
	int64_t from_ms = is_delayed ? qd_now_ms() : 0;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < batch->count; i++) {
		const struct qd_message *message = &batch->messages[i];

		if (is_counted || is_delayed)
			rc = defer(worker, message, is_counted, from_ms, error);
		if (rc == 0)
			rc = qd_returns_add(&run->returns, message->seq, kind, rests, error);
	}
	if (rc == 0 && !is_counted && !is_delayed)
		return qd_back_out(worker->attempt.connection, 0, error);
	while (rc == 0 && qd_group_is_under_way(worker->queue)) { /* S3 */
		rc = qd_run_take_members(worker, 1, error);
		if (rc == 0)
			rc = defer(worker, batch->messages, is_counted, from_ms, error);
	}
	return rc != 0 ? rc : qd_commit(worker->attempt.connection, error);
}

/* ---- To the backout queue ---- */

static int put_dead_letter(struct qd_worker *worker, int reason, struct qd_error *error)
{
	const struct qd_attempt *attempt = &worker->attempt;
	const struct qd_account account = { reason, attempt->cause,
		                            qd_buffer_bytes(&attempt->detail) };

	return qd_set_aside_with_account(worker->queue, attempt->batch.messages, &account, error);
}

static int set_aside(struct qd_worker *worker, int reason, struct qd_error *error)
{
	struct qd_run *run = worker->run;
	uint64_t first_seq = worker->attempt.batch.messages[0].seq;
	char fate[QD_ASIDE_TEXT_BYTES];
	struct qd_error obstacle;
	int rc = put_dead_letter(worker, reason, &obstacle);

	while (rc == 0 && qd_group_is_under_way(worker->queue)) { /* S3 */
		rc = qd_run_take_members(worker, 1, error);
		if (rc != 0)
			return rc;
		rc = put_dead_letter(worker, reason, &obstacle);
	}
	if (rc != 0) {
		note_fate(worker, "%s", obstacle.text);
		rc = worker->group_seq != 0 ? qd_run_take_again(worker, error) : 0;
		return rc != 0 ? rc : send_back(worker, QD_RETURN_STUCK, error); /* S2 */
	}
	qd_aside_format(worker->queue, fate);
	rc = qd_commit(worker->attempt.connection, error);
	if (rc != 0)
		return rc;
	qd_returns_remove(&run->returns, first_seq);
	run->totals->set_aside += worker->group_seq != 0 ? worker->group_count : 1;
	note_fate(worker, "%s", fate);
	return 0;
}

int qd_run_retire(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_attempt *attempt = &worker->attempt;

	qd_attempt_judge(attempt, QD_VERDICT_FAILED, "backed out %" PRIu32 " times",
	                 attempt->batch.messages[0].backout_count);
	qd_buffer_clear(&attempt->detail);
	return set_aside(worker, QD_RC_BACKOUT_THRESHOLD_REACHED, error);
}

/* ---- Verdicts ---- */

static void count_done(struct qd_worker *worker)
{
	const struct qd_batch *batch = &worker->attempt.batch;
	struct qd_run *run = worker->run;

	for (size_t i = 0; i < batch->count; i++)
		qd_returns_remove(&run->returns, batch->messages[i].seq);
	if (worker->group_seq != 0)
		qd_returns_remove(&run->returns, worker->group_seq);
	run->has_progressed = true;
	run->totals->done += worker->group_seq != 0 ? worker->group_count : batch->count;
	if (run->options->progress)
		run->options->progress(run->totals->done);
}

static int blame(struct qd_worker *worker, struct qd_error *error)
{
	uint64_t attempts = (uint64_t)worker->attempt.batch.messages[0].backout_count + 1;
	uint32_t threshold;
	int rc = qd_run_threshold(worker, &threshold, error);

	if (rc != 0)
		return rc;
	if (attempts >= threshold)
		return set_aside(worker, QD_RC_BACKOUT_THRESHOLD_REACHED, error);
	note_fate(worker, "attempt %" PRIu64 " of %" PRIu32, attempts, threshold);
	return send_back(worker, QD_RETURN_FAILED, error);
}

static int retry_singly(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_run *run = worker->run;

	note_fate(worker, "trying them one at a time");
	run->suspects += worker->attempt.batch.count;
	run->handed_over -= worker->attempt.batch.count;
	return qd_back_out(worker->attempt.connection, 0, error);
}

static int tell_breaker(struct qd_worker *worker, bool has_failed, struct qd_error *error)
{
	struct qd_run *run = worker->run;
	const struct qd_breaker_options *options = &run->options->breaker;
	enum qd_breaker_event failure =
		worker->is_trial ? QD_BREAKER_FAILED_TRIAL : QD_BREAKER_FAILURE;
	bool was_open = run->breaker.opened_ms != 0;
	char cooldown[QD_DURATION_TEXT_BYTES];
	int rc;

	run->has_failed_trial = worker->is_trial && has_failed;
	if (options->failures == 0 || (!has_failed && run->breaker.failures == 0))
		return 0;
	rc = qd_breaker_record(worker->attempt.connection, run->queue_name,
	                       has_failed ? failure : QD_BREAKER_SUCCESS, options->failures,
	                       &run->breaker, error);
	if (rc != 0 || was_open == (run->breaker.opened_ms != 0))
		return rc;
	if (was_open)
		qd_work_note(run->options, "the circuit of %s is closed again", run->queue_name);
	else if (run->options->wait_ms != 0)
		qd_work_note(run->options, "the circuit of %s has opened; the cooldown is %s",
		             run->queue_name, qd_duration_format(options->cooldown_ms, cooldown));
	return 0;
}

int qd_run_settle(struct qd_worker *worker, struct qd_error *error)
{
	enum qd_verdict verdict = worker->attempt.verdict;
	int reason = worker->attempt.reason;
	bool is_group = worker->group_seq != 0;
	int rc = 0;

	if (is_group ? verdict != QD_VERDICT_DONE
	             : worker->attempt.has_put && worker->attempt.batch.count == 1)
		rc = qd_run_take_again(worker, error);
	if (rc != 0)
		return rc == QD_RC_NO_MSG_AVAILABLE ? 0 : rc;
	if (verdict == QD_VERDICT_DONE) {
		count_done(worker);
	} else if (worker->run->is_stopping && verdict != QD_VERDICT_REJECTED) {
		return qd_back_out(worker->attempt.connection, 0, error); /* S1 */
	} else if (verdict == QD_VERDICT_LATER ||
	           (worker->is_trial && !is_group && verdict == QD_VERDICT_FAILED)) {
		note_fate(worker, "left for later");
		rc = send_back(worker, QD_RETURN_POSTPONED, error);
	} else if (worker->attempt.batch.count > 1) {
		return retry_singly(worker, error);
	} else if (verdict == QD_VERDICT_REJECTED) {
		rc = set_aside(worker, reason != 0 ? reason : QD_RC_BAD_DATA, error);
	} else {
		rc = blame(worker, error);
	}
	if (rc != 0)
		return rc == QD_RC_NO_MSG_AVAILABLE ? 0 : rc;
	/* To reject a message a handler must be working. */
	return tell_breaker(worker, verdict == QD_VERDICT_LATER || verdict == QD_VERDICT_FAILED,
	                    error);
}
