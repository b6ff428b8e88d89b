/*
 * incident.c - open and close a queue's incident, so that each is raised once and cleared once.
 *
 *	CALM -> PENDING -> RAISING -> OPEN -> CLEARING -> CALM
 *
 * A1  A raise or a clear is saved as owed before its hook runs, and as done only after the hook has
 *     succeeded.  So whatever fails, the next run repeats it with the same key.
 * A2  An incident whose raise has been tried is always cleared, and never before it is raised.
 * A3  A store that cannot be written, as on a full disk, does not keep a raise from going out.
 */
#include "alert/check.h"

#include "format/duration.h"

#include <inttypes.h>
#include <stdio.h>

struct pursuit {
	const struct qd_check *check;
	struct qd_incident incident;
	int64_t now_ms;
	bool is_bad; /* a limit is reached, or the queue cannot be measured */
	bool is_silenced;
};

static void name_incident(const struct pursuit *pursuit, char key[QD_ALERT_KEY_BYTES])
{
	const struct qd_check *check = pursuit->check;
	const char *name = check->options->name;

	(void)snprintf(key, QD_ALERT_KEY_BYTES, "%.100s:%s:%s%s%" PRId64,
	               qd_qmgr_name(check->connection), check->finding->queue, name,
	               name[0] != '\0' ? ":" : "", pursuit->incident.since_ms);
}

static int notify(const struct pursuit *pursuit, enum qd_alert_event event,
                  enum qd_alert_level level, const char *text, struct qd_error *error)
{
	char key[QD_ALERT_KEY_BYTES];
	const struct qd_notice notice = { event, key, pursuit->incident.since_ms, level, text };

	name_incident(pursuit, key);
	return qd_check_notify(pursuit->check, &notice, error);
}

static int enter(struct pursuit *pursuit, enum qd_phase phase, struct qd_error *error)
{
	pursuit->incident.phase = phase;
	return qd_incident_save(pursuit->check, &pursuit->incident, error);
}

/* Enters a phase in which a hook is owed the present finding.  A1 */
static int owe(struct pursuit *pursuit, enum qd_phase phase, struct qd_error *error)
{
	memcpy(pursuit->incident.text, pursuit->check->finding->text, QD_ALERT_TEXT_BYTES);
	return enter(pursuit, phase, error);
}

/* Finishes a raise, a reminder or an escalation. */
static int announce(struct pursuit *pursuit, enum qd_alert_event event, struct qd_error *error)
{
	const struct qd_finding *finding = pursuit->check->finding;
	struct qd_incident *incident = &pursuit->incident;
	enum qd_alert_level level = pursuit->is_bad ? finding->level : incident->level;
	int rc = notify(pursuit, event, level, pursuit->is_bad ? finding->text : incident->text,
	                error);

	if (rc != 0)
		return rc;
	incident->level = event == QD_ALERT_RAISE ? level : QD_MAX(incident->level, level);
	incident->notified_ms = pursuit->now_ms;
	return enter(pursuit, QD_PHASE_OPEN, error);
}

static int deliver_clear(struct pursuit *pursuit, struct qd_error *error)
{
	int rc = notify(pursuit, QD_ALERT_CLEAR, QD_ALERT_OK, pursuit->incident.text, error);
	struct qd_error ignored;

	if (rc == 0)
		return enter(pursuit, QD_PHASE_CALM, error);
	/* The trouble is back, and nobody has heard that it was over. */
	if (pursuit->is_bad)
		(void)enter(pursuit, QD_PHASE_OPEN, &ignored);
	return rc;
}

/* From CALM or PENDING. */
static int consider_opening(struct pursuit *pursuit, struct qd_error *error)
{
	struct qd_finding *finding = pursuit->check->finding;
	struct qd_incident *incident = &pursuit->incident;
	int64_t for_ms = pursuit->check->options->for_ms;
	/* After the clock has been set back, the wait starts again instead of growing. */
	bool is_new = incident->phase == QD_PHASE_CALM || incident->since_ms > pursuit->now_ms;
	char duration[QD_DURATION_TEXT_BYTES];
	struct qd_error ignored;
	bool is_too_soon;
	int rc;

	if (!pursuit->is_bad)
		return incident->phase == QD_PHASE_CALM ? 0 : enter(pursuit, QD_PHASE_CALM, error);
	if (is_new)
		*incident = (struct qd_incident){ .since_ms = pursuit->now_ms };
	incident->level = finding->level;
	is_too_soon = pursuit->now_ms - incident->since_ms < for_ms;
	if (is_too_soon || pursuit->is_silenced)
		rc = is_new ? enter(pursuit, QD_PHASE_PENDING, error) : 0;
	else
		rc = owe(pursuit, QD_PHASE_RAISING, error);
	if (rc != 0 && !pursuit->is_silenced)
		(void)notify(pursuit, QD_ALERT_RAISE, finding->level, finding->text,
		             &ignored); /* A3 */
	if (rc == 0 && is_too_soon && finding->level != QD_ALERT_UNKNOWN) {
		finding->level = QD_ALERT_OK;
		qd_finding_append(finding, ", but not yet for %s",
		                  qd_duration_format(for_ms, duration));
	}
	return rc;
}

/* Between the limit and --clear-below an incident stays open. */
static void hold_open(struct pursuit *pursuit)
{
	struct qd_finding *finding = pursuit->check->finding;
	uint64_t below =
		qd_depth_limit_count(pursuit->check->options->clear_below, finding->max_depth);

	if (pursuit->is_bad || below == 0 || finding->depth < below)
		return;
	pursuit->is_bad = true;
	finding->level = QD_ALERT_WARNING;
	qd_finding_append(finding, " (clears below %" PRIu64 ")", below);
}

/* From OPEN. */
static int consider_closing(struct pursuit *pursuit, struct qd_error *error)
{
	const struct qd_alert_options *options = pursuit->check->options;
	int64_t quiet_ms = pursuit->now_ms - pursuit->incident.notified_ms;
	int rc;

	if (!pursuit->is_bad) {
		rc = owe(pursuit, QD_PHASE_CLEARING, error);
		return rc != 0 ? rc : deliver_clear(pursuit, error);
	}
	if (pursuit->is_silenced)
		return 0;
	if (options->hooks[QD_ALERT_ESCALATE] && pursuit->incident.level != QD_ALERT_CRITICAL &&
	    pursuit->check->finding->level == QD_ALERT_CRITICAL)
		return announce(pursuit, QD_ALERT_ESCALATE, error);
	if (options->remind_ms > 0 && (quiet_ms >= options->remind_ms || quiet_ms < 0))
		return announce(pursuit, QD_ALERT_REMIND, error);
	return 0;
}

static int pursue(struct pursuit *pursuit, struct qd_error *error)
{
	const struct qd_incident *incident = &pursuit->incident;
	int rc = 0;

	if (incident->phase == QD_PHASE_CLEARING)
		rc = deliver_clear(pursuit, error);
	if (rc == 0 && incident->phase <= QD_PHASE_PENDING)
		rc = consider_opening(pursuit, error);
	if (rc == 0 && incident->phase >= QD_PHASE_RAISING)
		hold_open(pursuit);
	if (rc == 0 && incident->phase == QD_PHASE_RAISING && !pursuit->is_silenced)
		rc = announce(pursuit, QD_ALERT_RAISE, error); /* A2 */
	if (rc == 0 && incident->phase == QD_PHASE_OPEN)
		rc = consider_closing(pursuit, error);
	return rc;
}

int qd_check_follow_incident(const struct qd_check *check, struct qd_error *error)
{
	struct qd_finding *finding = check->finding;
	struct pursuit pursuit = {
		.check = check,
		.now_ms = qd_now_ms(),
		.is_bad = finding->level != QD_ALERT_OK,
		.is_silenced = finding->silenced_until_ms != 0,
	};
	int rc = qd_incident_load(check, &pursuit.incident, error);

	if (rc != 0)
		return rc;
	rc = pursue(&pursuit, error);
	if (pursuit.incident.phase >= QD_PHASE_RAISING)
		name_incident(&pursuit, finding->incident);
	return rc;
}
