/* control.c - the commands that start, stop and ask after what a server would run. */
#include "mqsc/call.h"

#include <stdio.h>

int qd_mqsc_ping(struct qd_mqsc_call *call, struct qd_error *error)
{
	int rc = qd_mqsc_check_all_taken(call, error);

	if (rc == 0 && qd_mqsc_proceed(call))
		qd_mqsc_say(call->session, call->form->message,
		            "Ping qdeck queue manager complete.");
	return rc;
}

int qd_mqsc_ignore(struct qd_mqsc_call *call, struct qd_error *error)
{
	char command[2 * (QD_KEYWORD_MAX + 1)];

	(void)error;
	(void)snprintf(command, sizeof(command), "%s %s", call->form->verb, call->subject->keyword);
	qd_mqsc_note_idle(call->session, command);
	if (qd_mqsc_proceed(call))
		qd_mqsc_say(call->session, call->form->message, "%s has no effect here.", command);
	return 0;
}

/* Starting what is not defined is a mistake in the script, wherever it runs. */
int qd_mqsc_start_nothing(struct qd_mqsc_call *call, struct qd_error *error)
{
	const struct qd_object_class *class;
	int rc = 0;

	if (qd_mqsc_proceed(call) && call->name)
		rc = qd_mqsc_locate(call, &class, error);
	return rc != 0 ? rc : qd_mqsc_ignore(call, error);
}

/* A monitor takes success to mean that the thing is up, so these fail. */
int qd_mqsc_find_nothing(struct qd_mqsc_call *call, struct qd_error *error)
{
	if (!qd_mqsc_proceed(call))
		return 0;
	return qd_fail(error, QD_RC_UNAVAILABLE, "no %s is running", call->subject->noun);
}
