/* shared_limits.c - refuse what a shared queue cannot honour. */
#include "qmgr/shared_private.h"

#include "format/group.h"

#include <inttypes.h>

#define SEE_MANUAL "; see qdeck-shared(7)"

static bool wants_exclusive_input(const struct qd_queue *queue)
{
	return (queue->flags & QD_OPEN_ANY_INPUT) &&
	       qd_queue_input_role(queue) == QD_ROLE_EXCLUSIVE_INPUT;
}

/* What would need one member to see every put and get; NULL if nothing. */
static const char *unfit_attribute(const struct qd_queue *queue)
{
	const struct qd_queue_definition *definition = &queue->definition;
	const struct qd_watch_rules *watch = &definition->watch;

	if (definition->temporary)
		return "DEFTYPE(TEMPDYN)";
	if (definition->transmits)
		return "USAGE(XMITQ)";
	if (definition->triggers)
		return "TRIGGER";
	if (queue->qmgr.performance_events &&
	    (watch->high || watch->low || watch->slow || watch->prompt))
		return "QDPHIEV, QDPLOEV or QSVCIEV";
	return NULL;
}

int qd_shared_check_use(const struct qd_queue *queue, struct qd_error *error)
{
	bool changes = queue->is_quiet || (queue->flags & (QD_OPEN_ANY_INPUT | QD_OPEN_OUTPUT));

	if (changes && unfit_attribute(queue))
		return qd_fail(error, QD_RC_FUNCTION_NOT_SUPPORTED,
		               "%s is a shared queue, which cannot honour %s" SEE_MANUAL,
		               qd_queue_name(queue), unfit_attribute(queue));
	if (wants_exclusive_input(queue))
		return qd_fail(error, QD_RC_OPTION_NOT_VALID_FOR_TYPE,
		               "%s is a shared queue, which no reader can have to itself; it needs "
		               "SHARE, and an open for shared input" SEE_MANUAL,
		               qd_queue_name(queue));
	return 0;
}

int qd_shared_check_put(const struct qd_queue *queue, const struct qd_descriptor *descriptor,
                        const struct qd_message *messages, size_t count, struct qd_error *error)
{
	const struct qd_queue_definition *definition = &queue->definition;

	/* A dead letter has nowhere else to go. */
	if (!definition->fifo && descriptor->priority != (int32_t)definition->default_priority &&
	    descriptor->dead_letter.reason == 0)
		return qd_fail(error, QD_RC_PRIORITY_ERROR,
		               "%s is a shared queue, which cannot deliver by priority; use its "
		               "DEFPRTY (%" PRIu32 "), or ALTER it to MSGDLVSQ(FIFO)",
		               definition->name, definition->default_priority);
	if (qd_descriptor_is_grouped(descriptor))
		return qd_fail(error, QD_RC_MSG_FLAGS_ERROR,
		               "%s is a shared queue, which cannot keep a group whole" SEE_MANUAL,
		               definition->name);
	for (size_t i = 0; i < count; i++)
		if (messages[i].not_before_ms > 0 && messages[i].not_before_ms > qd_now_ms())
			return qd_fail(
				error, QD_RC_FUNCTION_NOT_SUPPORTED,
				"%s is a shared queue, which takes no delayed put" SEE_MANUAL,
				definition->name);
	return 0;
}
