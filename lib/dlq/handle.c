/*
 * handle.c - take each message of a batch through its rules.
 *
 * H1  Every attempt has one row in the audit trail, in the unit of work that holds its effect.  A
 *     message that an earlier run has ignored under the same rule is no new attempt.
 * H2  A command is the last thing in its unit of work, so a crash repeats at most one.
 * H3  A message that stays is not seen again in this pass, unless the run waits for its retry.
 */
#include "dlq/handler.h"

#include "base/name.h"

static int count_outcome(struct qd_dlq *dlq, unsigned outcome, size_t count)
{
	dlq->uncommitted.outcomes[outcome] += count;
	return 0;
}

static void audit(struct qd_dlq *dlq, const struct qd_message *message, struct qd_standing standing,
                  const char *failure)
{
	standing.attempts++;
	qd_audit_add(dlq->audit, message, standing, dlq->now_ms, failure);
}

/* ---- Messages that stay ---- */

/* What would change nothing is not written to the log. */
static int keep_at(struct qd_dlq *dlq, const struct qd_message *message,
                   struct qd_standing standing, struct qd_error *error)
{
	struct qd_deferral deferral = qd_rules_deferral(dlq->options->rules, standing, dlq->now_ms);

	if (deferral.mark == message->mark && deferral.not_before_ms == 0)
		return qd_release(dlq->queue, message, error);
	return qd_defer(dlq->queue, message, &deferral, error);
}

/* H3 */
static int leave(struct qd_dlq *dlq, const struct qd_message *message, struct qd_standing standing,
                 unsigned outcome, struct qd_error *error)
{
	int rc = keep_at(dlq, message, standing, error);

	if (rc == 0 && (outcome != QD_DLQ_POSTPONED || dlq->options->wait_ms == 0))
		rc = qd_seq_set_add(&dlq->passed, message->seq, error);
	count_outcome(dlq, outcome, 1);
	return rc;
}

static int ignore(struct qd_dlq *dlq, const struct qd_message *message, struct qd_standing standing,
                  bool has_tried, struct qd_error *error)
{
	uint32_t mark = qd_rules_deferral(dlq->options->rules, standing, dlq->now_ms).mark;

	if (has_tried || mark != message->mark) /* H1 */
		audit(dlq, message, standing, NULL);
	return leave(dlq, message, standing, QD_ACTION_IGNORE, error);
}

/* ---- One message ---- */

/* If the action fails for this message alone, failure->reason is set and the result is 0. */
static int attempt(struct qd_dlq *dlq, const struct qd_message *message,
                   struct qd_standing standing, struct qd_error *failure, struct qd_error *error)
{
	int rc = 0;

	failure->reason = 0;
	if (standing.rule->action == QD_ACTION_EXEC) {
		rc = qd_dlq_run_command(dlq, standing.rule, message, failure, error);
		dlq->has_run_command = true;
		dlq->now_ms = qd_now_ms();
	} else if (qd_rule_puts(standing.rule)) {
		rc = qd_dlq_put(dlq, standing.rule, message, 1, error);
		if (rc != 0 && qd_reason_is_refusal(rc)) {
			*failure = *error;
			rc = 0;
		}
	}
	if (rc == 0)
		audit(dlq, message, standing, failure->reason != 0 ? failure->text : NULL);
	return rc;
}

static bool must_pause(struct qd_dlq *dlq, const struct qd_message *message,
                       const struct qd_rule *rule)
{
	if (qd_dlq_room(dlq, rule, message) > 0)
		return false;
	qd_name_copy(dlq->paused_for, qd_rule_name_for(&rule->queue, message));
	return true;
}

static int give_up(struct qd_dlq *dlq, const struct qd_message *message,
                   const struct qd_error *failure, struct qd_error *error)
{
	dlq->uncommitted.last_failure = *failure;
	return leave(dlq, message, (struct qd_standing){ 0 }, QD_DLQ_FAILED, error);
}

static int handle_one(struct qd_dlq *dlq, const struct qd_message *message,
                      struct qd_standing standing, struct qd_error *error)
{
	struct qd_error failure;
	bool has_tried = false;

	while (standing.rule) {
		int rc;

		if (standing.rule->action == QD_ACTION_IGNORE)
			return ignore(dlq, message, standing, has_tried, error);
		if (must_pause(dlq, message, standing.rule))
			return has_tried ? keep_at(dlq, message, standing, error)
			                 : qd_release(dlq->queue, message, error);
		rc = attempt(dlq, message, standing, &failure, error);
		if (rc != 0)
			return rc;
		if (failure.reason == 0)
			return count_outcome(dlq, standing.rule->action, 1);
		has_tried = true;
		if (++standing.attempts < standing.rule->attempts)
			return leave(dlq, message, standing, QD_DLQ_POSTPONED, error);
		rc = qd_rules_advance(dlq->options->rules, message, dlq->now_ms, &standing, error);
		if (rc != 0)
			return rc;
	}
	if (has_tried)
		return give_up(dlq, message, &failure, error);
	return leave(dlq, message, standing,
	             message->descriptor->dead_letter.reason == 0 ? QD_DLQ_NO_HEADER
	                                                          : QD_DLQ_UNMATCHED,
	             error);
}

/* ---- Neighbours that go the same way ---- */

static bool is_same_name(const struct qd_rule_name *name, const struct qd_message *a,
                         const struct qd_message *b)
{
	return a->descriptor == b->descriptor ||
	       strcmp(qd_rule_name_for(name, a), qd_rule_name_for(name, b)) == 0;
}

static size_t count_alike(struct qd_dlq *dlq, const struct qd_message *messages,
                          const struct qd_standing *standings, size_t left)
{
	const struct qd_rule *rule = standings->rule;
	uint64_t room = rule && qd_rule_puts(rule) ? qd_dlq_room(dlq, rule, messages) : 0;
	size_t count = 1;

	while (count < left && count < room && standings[count].rule == rule &&
	       is_same_name(&rule->queue, messages, &messages[count]) &&
	       is_same_name(&rule->qmgr, messages, &messages[count]))
		count++;
	return count;
}

static bool must_end_unit(const struct qd_dlq *dlq)
{
	return dlq->has_run_command || dlq->paused_for[0] != '\0'; /* H2 */
}

/* In one put if the queue takes them all, and otherwise each alone.  Sets *done to how many. */
static int handle_alike(struct qd_dlq *dlq, const struct qd_message *messages,
                        const struct qd_standing *standings, size_t count, size_t *done,
                        struct qd_error *error)
{
	int rc;

	*done = 0;
	if (count > 1) {
		rc = qd_dlq_put(dlq, standings->rule, messages, count, error);
		if (rc == 0) {
			for (; *done < count; (*done)++)
				audit(dlq, &messages[*done], standings[*done], NULL);
			return count_outcome(dlq, standings->rule->action, count);
		}
		if (!qd_reason_is_refusal(rc))
			return rc;
	}
	for (rc = 0; rc == 0 && *done < count && !must_end_unit(dlq); (*done)++)
		rc = handle_one(dlq, &messages[*done], standings[*done], error);
	return rc;
}

/* ---- The batch ---- */

static int find_standings(struct qd_dlq *dlq, const struct qd_batch *batch, struct qd_error *error)
{
	struct qd_standing *standings =
		(void *)qd_buffer_reserve(&dlq->standings, batch->count * sizeof(*standings));
	int rc = standings ? 0 : qd_fail_memory(error);

	for (size_t i = 0; rc == 0 && i < batch->count; i++) {
		standings[i] = (struct qd_standing){ 0 };
		if (batch->messages[i].descriptor->dead_letter.reason != 0)
			rc = qd_rules_resume(dlq->options->rules, &batch->messages[i], dlq->now_ms,
			                     &standings[i], error);
	}
	return rc;
}

int qd_dlq_handle_batch(struct qd_dlq *dlq, struct qd_batch *batch, bool *must_commit,
                        struct qd_error *error)
{
	size_t at = 0;
	int rc;

	dlq->now_ms = qd_now_ms();
	dlq->has_run_command = false;
	rc = find_standings(dlq, batch, error);
	if (rc == 0)
		rc = qd_dlq_watch_batch(dlq, batch, error);
	while (rc == 0 && at < batch->count && !must_end_unit(dlq)) {
		const struct qd_standing *standings =
			QD_ITEMS(&dlq->standings, struct qd_standing) + at;
		const struct qd_message *messages = batch->messages + at;
		size_t count = count_alike(dlq, messages, standings, batch->count - at);

		rc = handle_alike(dlq, messages, standings, count, &count, error);
		at += count;
	}
	for (size_t i = at; rc == 0 && i < batch->count; i++)
		rc = qd_release(dlq->queue, &batch->messages[i], error);
	/* The message that met the pause has gone back too. */
	batch->count = at - (at > 0 && dlq->paused_for[0] != '\0');
	*must_commit = must_end_unit(dlq);
	return rc;
}
