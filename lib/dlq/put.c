/* put.c - send dead letters on, keeping their queues open and no deeper than the run allows. */
#include "dlq/handler.h"

#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "qdeck-operations.h"

#include <inttypes.h>

#define TARGETS_KEPT 64 /* from one unit of work to the next */
#define PAUSE_LOOK_NS (10 * QD_NS_PER_MS)

struct target {
	char name[QD_NAME_MAX + 1];
	char qmgr[QD_NAME_MAX + 1]; /* empty for this one */
	struct qd_queue *queue;     /* NULL: failure says why */
	struct qd_error failure;
	bool knows_room;
	uint64_t room; /* under pause_above */
	bool has_refused;
};

/* NULL if memory has run out.  Valid until the next call. */
static struct target *find_target(struct qd_dlq *dlq, const char *name, const char *qmgr)
{
	const struct qd_open_options options = { QD_OPEN_OUTPUT, name, .qmgr = qmgr };
	struct target *target;

	for (size_t i = 0; i < QD_ITEM_COUNT(&dlq->targets, struct target); i++) {
		target = &QD_ITEMS(&dlq->targets, struct target)[i];
		if (strcmp(target->name, name) == 0 && strcmp(target->qmgr, qmgr) == 0)
			return target;
	}
	target = qd_buffer_extend(&dlq->targets, sizeof(*target));
	if (!target)
		return NULL;
	*target = (struct target){ 0 };
	qd_name_copy(target->name, name);
	qd_name_copy(target->qmgr, qmgr);
	if (name[0] == '\0')
		qd_error_set(&target->failure, QD_RC_UNKNOWN_OBJECT_NAME,
		             "the message names no queue to go to");
	else
		(void)qd_open_with(dlq->connection, &options, &target->queue, &target->failure);
	return target;
}

bool qd_dlq_has_many_targets(const struct qd_dlq *dlq)
{
	return QD_ITEM_COUNT(&dlq->targets, struct target) > TARGETS_KEPT;
}

void qd_dlq_reset_targets(struct qd_dlq *dlq, bool close_all)
{
	struct target *targets = QD_ITEMS(&dlq->targets, struct target);
	size_t kept = 0;

	/* One that has refused may have been deleted, and defined again since. */
	for (size_t i = 0; i < QD_ITEM_COUNT(&dlq->targets, struct target); i++) {
		targets[i].knows_room = false;
		if (close_all || !targets[i].queue || targets[i].has_refused)
			qd_close(targets[i].queue);
		else
			targets[kept++] = targets[i];
	}
	dlq->targets.length = kept * sizeof(*targets);
}

static bool is_local(const struct qd_dlq *dlq, const char *qmgr)
{
	return qmgr[0] == '\0' || strcmp(qmgr, qd_qmgr_name(dlq->connection)) == 0;
}

/* ---- Pausing ---- */

/* A queue that cannot be inquired of has room, so that the put says what is wrong with it. */
static uint64_t measure_room(const struct qd_dlq *dlq, const struct target *target)
{
	uint64_t limit = dlq->options->pause_above;
	struct qd_queue_status status;
	struct qd_error ignored;

	if (!target || !target->queue || qd_inquire(target->queue, &status, &ignored) != 0)
		return UINT64_MAX;
	return limit - QD_MIN(limit, status.depth + status.uncommitted_puts);
}

uint64_t qd_dlq_room(struct qd_dlq *dlq, const struct qd_rule *rule,
                     const struct qd_message *message)
{
	struct target *target;

	if (dlq->options->pause_above == 0 || !qd_rule_puts(rule) ||
	    !is_local(dlq, qd_rule_name_for(&rule->qmgr, message)))
		return UINT64_MAX;
	target = find_target(dlq, qd_rule_name_for(&rule->queue, message), "");
	if (!target)
		return UINT64_MAX;
	if (!target->knows_room)
		target->room = measure_room(dlq, target);
	target->knows_room = true;
	return target->room;
}

static void note_pause(struct qd_dlq *dlq)
{
	struct qd_error note;

	if (dlq->has_noted_pause)
		return;
	dlq->has_noted_pause = true;
	qd_error_set(&note, 0, "pausing while %s holds %" PRIu64 " or more messages",
	             dlq->paused_for, dlq->options->pause_above);
	dlq->options->note(note.text);
}

int qd_dlq_pause(struct qd_dlq *dlq, struct qd_error *error)
{
	while (dlq->paused_for[0] != '\0' &&
	       measure_room(dlq, find_target(dlq, dlq->paused_for, "")) == 0) {
		note_pause(dlq);
		if (qd_check_running(dlq->connection, error) != 0)
			return error->reason;
		if (*dlq->options->is_cancelled)
			return qd_fail(error, QD_RC_INTERRUPTED, "stopped while pausing for %s",
			               dlq->paused_for);
		if (qd_deadline_left_ms(dlq->deadline) == 0)
			return qd_fail(error, QD_RC_NO_MSG_AVAILABLE,
			               "time ran out while pausing for %s", dlq->paused_for);
		qd_os_sleep(PAUSE_LOOK_NS);
	}
	dlq->paused_for[0] = '\0';
	return 0;
}

/* ---- Putting ---- */

bool qd_dlq_redrives(const struct qd_dlq *dlq, const struct qd_rule *rule,
                     const struct qd_message *message)
{
	return qd_rule_puts(rule) &&
	       (!rule->keeps_header ||
	        strcmp(qd_rule_name_for(&rule->queue, message), qd_queue_name(dlq->queue)) == 0);
}

/* Those that shared a descriptor still do, so that it is stored once.  NULL: out of memory. */
static struct qd_message *copy_all(struct qd_dlq *dlq, const struct qd_rule *rule,
                                   const struct qd_message *messages, size_t count)
{
	bool redrives = qd_dlq_redrives(dlq, rule, messages);
	struct qd_message *copies =
		(void *)qd_buffer_reserve(&dlq->copies, count * sizeof(*copies));
	struct qd_descriptor *next =
		(void *)qd_buffer_reserve(&dlq->descriptors, count * sizeof(*next));

	if (!copies || !next)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || messages[i].descriptor != messages[i - 1].descriptor) {
			*next = *messages[i].descriptor;
			next->redrives += redrives && next->redrives < UINT32_MAX;
			if (!rule->keeps_header)
				next->dead_letter = (struct qd_dead_letter){ 0 };
			next++;
		}
		copies[i] = messages[i];
		copies[i].descriptor = next - 1;
		copies[i].not_before_ms = 0;
	}
	return copies;
}

/* For PUTAUT(CTX).  Neighbours mostly have one user, who is asked about once. */
static int check_users(const struct qd_dlq *dlq, const struct target *target,
                       const struct qd_message *messages, size_t count, struct qd_error *error)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < count; i++) {
		const char *user = messages[i].descriptor->user;

		if (i == 0 || strcmp(user, messages[i - 1].descriptor->user) != 0)
			rc = qd_check_user_may_put(dlq->connection, user, target->name,
			                           target->qmgr, error);
	}
	return rc;
}

int qd_dlq_put(struct qd_dlq *dlq, const struct qd_rule *rule, const struct qd_message *messages,
               size_t count, struct qd_error *error)
{
	const struct qd_put_options options = { .flags = QD_PUT_KEEP_CONTEXT };
	const char *qmgr = qd_rule_name_for(&rule->qmgr, messages);
	struct qd_message *copies;
	struct target *target;
	int rc;

	target = find_target(dlq, qd_rule_name_for(&rule->queue, messages),
	                     is_local(dlq, qmgr) ? "" : qmgr);
	copies = copy_all(dlq, rule, messages, count);
	if (!target || !copies)
		return qd_fail_memory(error);
	if (!target->queue) {
		*error = target->failure;
		return error->reason;
	}
	rc = rule->wants_user_authority ? check_users(dlq, target, messages, count, error) : 0;
	if (rc == 0)
		rc = qd_put_batch(target->queue, copies, count, &options, error);
	if (rc != 0) {
		target->has_refused = true;
		return rc;
	}
	target->room -= QD_MIN(target->room, count);
	if (qd_dlq_redrives(dlq, rule, messages))
		dlq->breaker.redriven += count;
	return 0;
}
