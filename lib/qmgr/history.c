/* history.c - what a queue has had, as messages of the public interface. */
#include "base/clock.h"
#include "base/os.h"
#include "qmgr/message.h"
#include "qmgr/queue.h"
#include "qmgr/quiesce.h"

struct qd_history {
	struct qd_queue *queue;
	struct qd_past *past;
	struct qd_unpacker unpacker;
};

int qd_history_start(struct qd_queue *queue, const struct qd_history_window *window,
                     struct qd_history **history, struct qd_history_extent *extent,
                     struct qd_error *error)
{
	int rc;

	*history = NULL;
	if (!(queue->flags & QD_OPEN_BROWSE))
		return qd_fail(error, QD_RC_NOT_OPEN_FOR_BROWSE, "%s is not open for browsing",
		               qd_queue_name(queue));
	if (queue->definition.shared)
		return qd_fail(
			error, QD_RC_FUNCTION_NOT_SUPPORTED,
			"%s is a shared queue, which keeps no history; give it a STREAMQ, and "
			"replay that",
			qd_queue_name(queue));
	*history = qd_os_allocate(sizeof(**history));
	if (!*history)
		return qd_fail_memory(error);
	(*history)->queue = queue;
	rc = qd_past_open(queue->log, window, &(*history)->past, extent, error);
	if (rc != 0) {
		qd_history_close(*history);
		*history = NULL;
	}
	return rc;
}

/* A change of the definitions ends the store's wait, since it may be a quiesce. */
static int read_past(struct qd_history *history, int64_t wait_ms, const struct qd_stored **stored,
                     size_t *count, struct qd_error *error)
{
	struct qd_connection *connection = history->queue->connection;
	int64_t deadline = qd_deadline_after(wait_ms);
	uint64_t generation;
	int rc;

	do {
		generation = qd_store_generation(connection->store);
		rc = wait_ms == 0 ? 0 : qd_check_running(connection, error);
		if (rc == 0)
			rc = qd_past_read(history->past, qd_deadline_left_ms(deadline), stored,
			                  count, error);
	} while (rc == 0 && *count == 0 && generation != qd_store_generation(connection->store));
	return rc;
}

int qd_history_read(struct qd_history *history, int64_t wait_ms, struct qd_batch *batch,
                    struct qd_error *error)
{
	const char *name = qd_queue_name(history->queue);
	const struct qd_stored *stored = NULL;
	size_t count = 0;
	int rc = qd_check_call(0, wait_ms, error);

	*batch = (struct qd_batch){ 0 };
	if (rc == 0)
		rc = read_past(history, wait_ms, &stored, &count, error);
	if (rc == 0 && count == 0)
		return qd_fail(error, QD_RC_NO_MSG_AVAILABLE,
		               "no message is available in that part of the history of %s", name);
	return rc != 0 ? rc : qd_unpack(&history->unpacker, name, stored, count, batch, error);
}

void qd_history_close(struct qd_history *history)
{
	if (!history)
		return;
	qd_past_close(history->past);
	qd_unpacker_free(&history->unpacker);
	qd_os_free(history);
}
