/*
 * alert.c - find the queues that a run is about, and check each.
 *
 * R1  A queue is measured under its lock, so overlapping runs see its states in order.
 * R2  One queue's failure does not keep the others from being checked.
 */
#include "alert/check.h"

#include "base/name.h"
#include "format/timestamp.h"

#include <stdio.h>

struct run {
	struct qd_connection *connection;
	const struct qd_alert_options *options;
	struct qd_buffer *findings;
	char dead_letter_queue[QD_NAME_MAX + 1];
};

static bool keeps_state(const struct qd_alert_options *options)
{
	for (size_t i = 0; i < QD_ALERT_EVENT_COUNT; i++)
		if (options->hooks[i])
			return true;
	return options->for_ms > 0 || options->clear_below.amount > 0;
}

/* ---- Choosing the queues ---- */

static bool is_named(const struct run *run, const char *name)
{
	for (size_t i = 0; i < run->options->operand_count; i++)
		if (strcmp(run->options->operands[i], name) == 0)
			return true;
	return false;
}

/* No pattern of queues stands for a channel. */
static bool stands_for(const char *pattern, const char *name)
{
	return !qd_alert_channel_of(pattern) == !qd_alert_channel_of(name) &&
	       qd_name_matches(pattern, name);
}

static bool is_covered(const struct run *run, const char *queue)
{
	if (run->options->operand_count == 0)
		return !qd_name_is_plumbing(queue) || strcmp(queue, run->dead_letter_queue) == 0;
	for (size_t i = 0; i < run->options->operand_count; i++)
		if (stands_for(run->options->operands[i], queue))
			return true;
	return false;
}

static struct qd_finding finding_for(const struct run *run, const char *name)
{
	struct qd_finding finding = {
		.is_named = is_named(run, name),
		.is_dead_letter_queue = strcmp(name, run->dead_letter_queue) == 0,
	};

	(void)snprintf(finding.queue, sizeof(finding.queue), "%s", name);
	return finding;
}

static void add_finding(const struct run *run, const char *name)
{
	struct qd_finding finding = finding_for(run, name);

	qd_buffer_add(run->findings, &finding, sizeof(finding));
}

/* With exactly, whether a finding has that very name; else whether the pattern stands for one. */
static bool is_found(const struct run *run, const char *pattern, bool exactly)
{
	const struct qd_finding *findings = QD_ITEMS(run->findings, struct qd_finding);

	for (size_t i = 0; findings && i < QD_ITEM_COUNT(run->findings, struct qd_finding); i++) {
		const char *queue = findings[i].queue;

		if (exactly || qd_name_is_pattern(queue) ? strcmp(pattern, queue) == 0
		                                         : stands_for(pattern, queue))
			return true;
	}
	return false;
}

/* Those who ask only about queues need no authority over channels. */
static int choose_channels(const struct run *run, struct qd_error *error)
{
	bool is_asked = run->options->operand_count == 0;
	struct qd_buffer names = { 0 };
	int rc = 0;

	for (size_t i = 0; i < run->options->operand_count; i++)
		is_asked |= qd_alert_channel_of(run->options->operands[i]) != NULL;
	if (is_asked)
		rc = qd_alert_list_channels(run->connection, &names, error);
	for (size_t at = 0; rc == 0 && at < names.length; at += strlen((char *)names.data + at) + 1)
		if (is_covered(run, (char *)names.data + at))
			add_finding(run, (char *)names.data + at);
	qd_buffer_free(&names);
	return rc;
}

static int choose_queues(struct run *run, struct qd_error *error)
{
	struct qd_object qmgr;
	struct qd_names names;
	int rc = qd_object_read(run->connection, QD_OBJECT_QMGR, NULL, 0, &qmgr, error);

	if (rc != 0)
		return rc;
	(void)snprintf(run->dead_letter_queue, sizeof(run->dead_letter_queue), "%s",
	               qd_object_value(&qmgr, "DEADQ"));
	qd_object_free(&qmgr);
	rc = qd_object_names(run->connection, QD_OBJECT_QLOCAL, "*", &names, error);
	if (rc != 0)
		return rc;
	for (size_t i = 0; i < names.count; i++)
		if (is_covered(run, names.names[i]))
			add_finding(run, names.names[i]);
	qd_names_free(&names);
	rc = choose_channels(run, error);
	if (rc != 0)
		return rc;
	/* What stands for no queue is a finding too. */
	for (size_t i = 0; i < run->options->operand_count; i++)
		if (!is_found(run, run->options->operands[i], false))
			add_finding(run, run->options->operands[i]);
	if (run->findings->failed)
		return qd_fail_memory(error);
	if (run->findings->length == 0)
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "there is no queue to check");
	return 0;
}

/* ---- Checking ---- */

typedef void measurer(const struct qd_check *check);

static void measure_present(const struct qd_check *check)
{
	struct qd_error error;

	if (qd_name_is_pattern(check->finding->queue)) {
		qd_error_set(&error, QD_RC_UNKNOWN_OBJECT_NAME, "no %s matches %s",
		             qd_alert_channel_of(check->finding->queue) ? "channel" : "queue",
		             check->finding->queue);
		qd_finding_fail(check->finding, &error);
	} else {
		qd_check_measure(check);
	}
}

/* A queue that had an incident and no longer matches a pattern, or a pattern that now matches. */
static void measure_departed(const struct qd_check *check)
{
	struct qd_finding *finding = check->finding;
	bool is_pattern = qd_name_is_pattern(finding->queue);

	if (!is_pattern)
		qd_check_measure(check);
	if (!is_pattern && finding->reason != QD_RC_UNKNOWN_OBJECT_NAME)
		return;
	finding->level = QD_ALERT_OK;
	finding->reason = QD_RC_UNKNOWN_OBJECT_NAME;
	finding->text[0] = '\0';
	qd_finding_append(finding, "%s %s", finding->queue,
	                  is_pattern ? "matches a queue again" : "has been deleted");
}

static int follow(const struct qd_check *check, measurer *measure, struct qd_error *error)
{
	const struct qd_alert_options *options = check->options;
	bool is_locked = keeps_state(options) && qd_check_lock(check, error) == 0;
	int rc = keeps_state(options) && !is_locked ? error->reason : 0;

	measure(check); /* R1 */
	if (rc == 0 && options->sets_silence && check->finding->reason == 0)
		rc = qd_silence_save(check, error);
	if (rc == 0)
		rc = qd_silence_load(check, error);
	if (rc == 0 && is_locked)
		rc = qd_check_follow_incident(check, error);
	if (is_locked)
		qd_check_unlock(check);
	return rc;
}

/* Fails only if it is interrupted.  R2 */
static int check_one(const struct run *run, struct qd_finding *finding, measurer *measure,
                     struct qd_error *error)
{
	const struct qd_check check = { run->connection, run->options, finding };
	char until[QD_TIMESTAMP_TEXT_BYTES];
	int rc = follow(&check, measure, error);

	if (*run->options->is_cancelled)
		return qd_fail(error, QD_RC_INTERRUPTED, "interrupted by a signal");
	if (finding->silenced_until_ms != 0)
		qd_finding_append(finding, ", silenced until %s",
		                  qd_timestamp_format(finding->silenced_until_ms, until));
	if (rc != 0) {
		run->options->complain(error);
		finding->level = QD_MAX(finding->level, QD_ALERT_UNKNOWN);
		qd_finding_append(finding, "; %s", error->text);
	}
	return 0;
}

/* Nothing else would ever clear their incidents.  They are reported only if that fails. */
static int check_departed(const struct run *run, struct qd_error *error)
{
	const struct qd_check check = { run->connection, run->options, NULL };
	struct qd_buffer names = { 0 };
	int rc = qd_incident_list(&check, &names, error);

	for (size_t at = 0; rc == 0 && at < names.length;
	     at += strlen((char *)names.data + at) + 1) {
		const char *name = (char *)names.data + at;
		struct qd_finding finding = finding_for(run, name);
		bool is_ours = qd_name_is_pattern(name) ? finding.is_named : is_covered(run, name);

		if (is_ours && !is_found(run, name, true))
			rc = check_one(run, &finding, measure_departed, error);
		if (rc == 0 && finding.level != QD_ALERT_OK)
			qd_buffer_add(run->findings, &finding, sizeof(finding));
	}
	qd_buffer_free(&names);
	return rc == 0 && run->findings->failed ? qd_fail_memory(error) : rc;
}

int qd_alert_run(struct qd_connection *connection, const struct qd_alert_options *options,
                 struct qd_buffer *findings, struct qd_error *error)
{
	struct run run = { connection, options, findings, "" };
	int rc = choose_queues(&run, error);

	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(findings, struct qd_finding); i++)
		rc = check_one(&run, QD_ITEMS(findings, struct qd_finding) + i, measure_present,
		               error);
	return rc == 0 && keeps_state(options) ? check_departed(&run, error) : rc;
}
