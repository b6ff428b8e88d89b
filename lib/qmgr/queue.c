/*
 * queue.c - open and close queue handles, keep their definitions current, and inquire.
 *
 * Q1  A queue's log is made before its definition and goes with it, so a definition without a log
 *     is damage.  Making a new log would hide the loss of every message.
 * Q2  Only the library changes an internal queue.
 */
#include "qmgr/queue.h"

#include "base/ascii.h"
#include "base/name.h"
#include "base/os.h"
#include "qmgr/authority.h"
#include "qmgr/balancer.h"
#include "qmgr/dynamic.h"
#include "qmgr/in_doubt.h"
#include "qmgr/publish.h"
#include "qmgr/quiesce.h"
#include "qmgr/shared.h"
#include "qmgr/stream.h"
#include "qmgr/trigger.h"
#include "qmgr/upkeep.h"

#define CHANGING_FLAGS (QD_OPEN_ANY_INPUT | QD_OPEN_OUTPUT | QD_OPEN_CREATE)
#define IDLE_ON_OUTPUT ((unsigned)(QD_OPEN_CREATE | QD_OPEN_CHECKS_BACKOUTS))
#define OPEN_FLAGS (CHANGING_FLAGS | QD_OPEN_BROWSE | QD_OPEN_LOG | QD_OPEN_CHECKS_BACKOUTS)

static bool is_internal(const char *name)
{
	return qd_name_is_valid(name) && qd_starts_with(name, QD_INTERNAL_PREFIX);
}

/* ---- Definitions ---- */

static int read_definitions(struct qd_queue *queue, struct qd_error *error)
{
	struct qd_connection *connection = queue->connection;
	uint64_t generation = qd_store_generation(connection->store);
	int rc = queue->log ? qd_path_follow_again(queue, error)
	                    : qd_path_follow(connection, &queue->path, &queue->definition, error);

	if (rc == 0)
		rc = qd_path_check_use(queue, error);
	if (rc == 0)
		rc = qd_catalog_qmgr(connection->catalog, &queue->qmgr, error);
	if (rc == 0 && queue->definition.shared)
		rc = qd_shared_check_use(queue, error);
	if (rc == 0)
		queue->generation = generation;
	return rc;
}

int qd_queue_refresh(struct qd_queue *queue, struct qd_error *error)
{
	int rc;

	if (queue->publisher)
		return qd_publisher_refresh(queue, error);
	if (queue->balancer)
		return qd_balancer_refresh(queue, error);
	if (!queue->defined) {
		queue->generation = qd_store_generation(queue->connection->store);
		return 0;
	}
	if (queue->definition.temporary &&
	    qd_dynamic_check_owner(queue, QD_RC_Q_DELETED, error) != 0)
		return QD_RC_Q_DELETED;
	if (qd_queue_is_current(queue))
		return 0;
	qd_stream_forget(queue);
	rc = read_definitions(queue, error);
	if (rc == 0)
		qd_poison_start_afresh(&queue->poison);
	return rc;
}

/* ---- Opening ---- */

/* Opens the log, the topic or the cluster queue that the handle's path leads to.  A model has none.
 */
static int open_path(struct qd_queue *queue, struct qd_error *error)
{
	bool is_leg = queue->path.member[0] != '\0';
	const struct qd_resolution *resolution = &queue->path.resolution;
	const char *name = queue->definition.name;
	int rc;

	/* A queue that is deleted between the two steps is not damaged. */
	do {
		rc = read_definitions(queue, error);
		if (rc != 0 || resolution->type == QD_OBJECT_QMODEL)
			return rc;
		if (resolution->is_topic)
			return qd_publisher_start_aliased(queue, error);
		if (queue->path.is_clustered && !is_leg)
			return qd_balancer_start(queue, error);
		rc = qd_store_queue_open(queue->connection->store, name, false, &queue->log, error);
		if (queue->definition.temporary &&
		    qd_dynamic_check_owner(queue, QD_RC_UNKNOWN_OBJECT_NAME, error) != 0)
			return QD_RC_UNKNOWN_OBJECT_NAME;
	} while (rc != 0 && !qd_queue_is_current(queue));
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED, /* Q1 */
		               "%s is defined, but its log is missing from %s/queues; "
		               "restore the file, or run qctl repair",
		               name, qd_qmgr_directory(queue->connection));
	queue->defined = rc == 0;
	queue->path.may_use_cluster = queue->path.is_clustered;
	return rc;
}

static int open_defined(struct qd_queue *queue, const struct qd_open_options *options,
                        struct qd_error *error)
{
	int rc = qd_path_start(queue, options, error);

	if (rc == 0)
		rc = open_path(queue, error);
	if (rc != 0 || queue->path.resolution.type != QD_OBJECT_QMODEL)
		return rc;
	rc = qd_dynamic_create(queue, options->dynamic_name, error);
	return rc != 0 ? rc : open_path(queue, error);
}

/* The name must be a valid one. */
static int open_undefined(struct qd_queue *queue, const char *name, bool create,
                          struct qd_error *error)
{
	queue->definition = (struct qd_queue_definition){
		.put_enabled = true,
		.get_enabled = true,
		.max_depth = UINT32_MAX,
		.max_body_bytes = QD_BODY_MAX,
		/* What nobody has defined has no policy that would allow its history to go. */
		.history.kind = is_internal(name) ? QD_HISTORY_NONE : QD_HISTORY_FOREVER,
	};
	qd_name_copy(queue->definition.name, name);
	qd_path_direct(&queue->path, name, qd_qmgr_name(queue->connection));
	queue->qmgr.max_body_bytes = QD_BODY_MAX;
	return qd_store_queue_open(queue->connection->store, name, create, &queue->log, error);
}

static int open_by_name(struct qd_queue *queue, const struct qd_open_options *options,
                        struct qd_error *error)
{
	const char *name = options->name;
	bool is_local = qd_is_local_qmgr(queue->connection, options->qmgr);
	struct qd_error log_error;
	int rc;

	if (is_local && is_internal(name))
		return open_undefined(queue, name, false, error);
	if (is_local && (queue->flags & QD_OPEN_CREATE) &&
	    !qd_path_is_for_cluster(queue, options)) {
		rc = qd_catalog_ensure_queue(queue->connection->catalog, name, error);
		if (rc != 0)
			return rc;
	}
	rc = open_defined(queue, options, error);
	if (rc != QD_RC_UNKNOWN_OBJECT_NAME || queue->definition.temporary ||
	    !(queue->flags & QD_OPEN_LOG))
		return rc;
	rc = open_undefined(queue, name, false, &log_error);
	/* If there is no log either, the catalog's error stands: it suggests a name. */
	if (rc != 0 && rc != QD_RC_UNKNOWN_OBJECT_NAME)
		*error = log_error;
	return rc;
}

static int attach(struct qd_queue *queue, enum qd_role role, struct qd_error *error)
{
	int rc = qd_store_attach(queue->log, role, error);

	queue->attached[role] = rc == 0;
	return rc;
}

enum qd_role qd_queue_input_role(const struct qd_queue *queue)
{
	bool exclusive = !queue->definition.shareable || (queue->flags & QD_OPEN_INPUT_EXCLUSIVE) ||
	                 ((queue->flags & QD_OPEN_INPUT) && queue->definition.default_exclusive);

	return exclusive ? QD_ROLE_EXCLUSIVE_INPUT : QD_ROLE_INPUT;
}

static int check_open(const char *name, unsigned flags, struct qd_error *error)
{
	unsigned input = flags & QD_OPEN_ANY_INPUT;

	if (flags & ~OPEN_FLAGS)
		return qd_fail(error, QD_RC_OPTIONS_ERROR, "unknown open flags %#x",
		               flags & ~OPEN_FLAGS);
	if (input & (input - 1))
		return qd_fail(error, QD_RC_OPTIONS_ERROR, "an open takes at most one input flag");
	if ((flags & QD_OPEN_LOG) && (flags & CHANGING_FLAGS))
		return qd_fail(error, QD_RC_OPTIONS_ERROR,
		               "QD_OPEN_LOG goes with no flag but QD_OPEN_BROWSE");
	if (!name)
		return qd_fail(error, QD_RC_OBJECT_NAME_ERROR, "an open needs the name of a queue");
	if (is_internal(name) && (flags & CHANGING_FLAGS))
		return qd_fail(error, QD_RC_NOT_AUTHORIZED, /* Q2 */
		               "%s is the queue manager's own; it can only be browsed", name);
	return 0;
}

static int new_queue(struct qd_connection *connection, struct qd_queue **queue,
                     struct qd_error *error)
{
	*queue = qd_os_allocate(sizeof(**queue));
	if (!*queue)
		return qd_fail_memory(error);
	(*queue)->connection = connection;
	return 0;
}

static int free_on_failure(struct qd_queue **queue, int rc)
{
	if (rc != 0) {
		qd_queue_free(*queue);
		*queue = NULL;
	}
	return rc;
}

static int open_for_user(struct qd_connection *connection, const struct qd_open_options *options,
                         bool may_use_cluster, struct qd_queue **queue, struct qd_error *error)
{
	const char *name = options->name;
	unsigned flags = options->flags;
	int rc = check_open(name, flags, error);

	*queue = NULL;
	if (rc == 0)
		rc = new_queue(connection, queue, error);
	if (rc != 0)
		return rc;
	(*queue)->flags = flags;
	(*queue)->binding = options->binding;
	(*queue)->path.may_use_cluster = may_use_cluster;
	rc = flags & CHANGING_FLAGS ? qd_check_may_work(connection, error) : 0;
	if (rc == 0)
		rc = qd_authorize_open(*queue, options, error);
	if (rc == 0)
		rc = open_by_name(*queue, options, error);
	if (rc == 0)
		rc = qd_authorize_path(*queue, error);
	if (rc == 0 && (flags & QD_OPEN_ANY_INPUT))
		rc = attach(*queue, qd_queue_input_role(*queue), error);
	if (rc == 0 && (flags & QD_OPEN_OUTPUT) && (*queue)->log)
		rc = attach(*queue, QD_ROLE_OUTPUT, error);
	if (rc == 0 && (*queue)->definition.shared && (flags & CHANGING_FLAGS))
		rc = qd_shared_open(*queue, error);
	if (rc == 0) {
		(*queue)->next = connection->queues;
		connection->queues = *queue;
		(void)qd_in_doubt_settle(*queue);
	}
	return free_on_failure(queue, rc);
}

int qd_open_with(struct qd_connection *connection, const struct qd_open_options *options,
                 struct qd_queue **queue, struct qd_error *error)
{
	bool only_puts = (options->flags & ~IDLE_ON_OUTPUT) == QD_OPEN_OUTPUT;

	return open_for_user(connection, options, only_puts, queue, error);
}

int qd_open(struct qd_connection *connection, const char *name, unsigned flags,
            struct qd_queue **queue, struct qd_error *error)
{
	const struct qd_open_options options = { .flags = flags, .name = name };

	return qd_open_with(connection, &options, queue, error);
}

/* member is the one that it is to keep to; "" for any, and NULL for no use of a cluster queue. */
static int open_quietly(struct qd_connection *connection, const struct qd_open_options *options,
                        const char *member, struct qd_queue **queue, struct qd_error *error)
{
	int rc = new_queue(connection, queue, error);

	if (rc != 0)
		return rc;
	(*queue)->is_quiet = true;
	(*queue)->binding = QD_BIND_ON_OPEN;
	(*queue)->path.may_use_cluster = member != NULL;
	qd_name_copy((*queue)->path.member, member ? member : "");
	return free_on_failure(queue, open_defined(*queue, options, error));
}

int qd_queue_open_addressed(struct qd_connection *connection, const char *name, const char *qmgr,
                            struct qd_queue **queue, struct qd_error *error)
{
	const struct qd_open_options options = { .name = name, .qmgr = qmgr };
	int rc = open_quietly(connection, &options, "", queue, error);

	return rc == 0 && (*queue)->balancer ? qd_balancer_reduce(queue, error) : rc;
}

int qd_queue_open_instance(const struct qd_queue *handle, const char *member,
                           struct qd_queue **queue, struct qd_error *error)
{
	const struct qd_resolution *asked = &handle->path.resolution;
	const struct qd_open_options options = { .name = asked->object,
		                                 .qmgr = asked->object_qmgr };
	bool is_own = qd_is_local_qmgr(handle->connection, member);
	int rc = open_quietly(handle->connection, &options, is_own ? NULL : member, queue, error);

	if (rc != 0 || !(handle->flags & QD_OPEN_OUTPUT))
		return rc;
	return free_on_failure(queue, attach(*queue, QD_ROLE_OUTPUT, error));
}

int qd_queue_open_quietly(struct qd_connection *connection, const char *name,
                          struct qd_queue **queue, struct qd_error *error)
{
	const struct qd_open_options options = { .name = name };

	return open_quietly(connection, &options, NULL, queue, error);
}

static int name_dead_letters(struct qd_connection *connection, char name[QD_NAME_MAX + 1],
                             struct qd_error *error)
{
	struct qd_qmgr_definition qmgr;
	int rc = qd_catalog_qmgr(connection->catalog, &qmgr, error);

	if (rc != 0)
		return rc;
	if (qmgr.dead_letter_queue[0] == '\0')
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "the queue manager has no DEADQ");
	qd_name_copy(name, qmgr.dead_letter_queue);
	return 0;
}

int qd_queue_open_dead_letters(struct qd_connection *connection, struct qd_queue **queue,
                               struct qd_error *error)
{
	char name[QD_NAME_MAX + 1];
	int rc = name_dead_letters(connection, name, error);

	return rc != 0 ? rc : qd_queue_open_quietly(connection, name, queue, error);
}

int qd_open_dead_letters(struct qd_connection *connection, struct qd_queue **queue,
                         struct qd_error *error)
{
	char name[QD_NAME_MAX + 1];
	const struct qd_open_options options = { .flags = QD_OPEN_OUTPUT, .name = name };
	int rc = name_dead_letters(connection, name, error);

	return rc != 0 ? rc : open_for_user(connection, &options, false, queue, error);
}

int qd_queue_open_internal(struct qd_connection *connection, const char *name, bool create,
                           struct qd_queue **queue, struct qd_error *error)
{
	int rc = new_queue(connection, queue, error);

	return rc != 0 ? rc : free_on_failure(queue, open_undefined(*queue, name, create, error));
}

/* ---- Closing ---- */

static void detach(struct qd_queue *queue)
{
	for (enum qd_role role = 0; role < QD_ROLE_COUNT; role++) {
		if (queue->attached[role])
			qd_store_detach(queue->log, role);
		queue->attached[role] = false;
	}
	qd_dynamic_disown(queue);
}

void qd_queue_free(struct qd_queue *queue)
{
	if (!queue)
		return;
	detach(queue);
	if (queue->closed && (queue->flags & QD_OPEN_ANY_INPUT))
		qd_trigger_after_close(queue);
	qd_dynamic_leave(queue);
	qd_stream_forget(queue);
	qd_publisher_free(queue->publisher);
	qd_balancer_free(queue->balancer);
	qd_poison_free(&queue->poison);
	qd_reader_free(&queue->reader);
	qd_writer_free(&queue->writer);
	qd_shared_close(queue);
	if (queue->log)
		qd_store_queue_close(queue->log);
	qd_os_free(queue);
}

void qd_queue_retire(struct qd_queue *queue)
{
	if (!queue)
		return;
	if (queue->work.listed) {
		struct qd_queue **link = &queue->connection->working;

		while (*link != queue)
			link = &(*link)->next_working;
		*link = queue->next_working;
	}
	qd_upkeep_when_idle(queue);
	qd_queue_free(queue);
}

void qd_close(struct qd_queue *queue)
{
	struct qd_queue **link;

	if (!queue)
		return;
	link = queue->is_table ? &queue->connection->tables : &queue->connection->queues;
	while (*link != queue)
		link = &(*link)->next;
	*link = queue->next;
	queue->closed = true;
	(void)qd_unlock_message(queue);
	detach(queue);
	if (!queue->work.took)
		qd_queue_retire(queue);
}

/* ---- Using ---- */

const char *qd_queue_name(const struct qd_queue *queue)
{
	return queue->publisher ? qd_publisher_topic(queue->publisher) : queue->definition.name;
}

struct qd_presentation qd_queue_presentation(const struct qd_queue *queue)
{
	return (struct qd_presentation){
		.properties = queue->definition.property_control,
		.ccsid = (int32_t)queue->qmgr.ccsid,
		.is_dead_letter_queue =
			strcmp(qd_queue_name(queue), queue->qmgr.dead_letter_queue) == 0,
	};
}

void qd_queue_enlist(struct qd_queue *queue)
{
	queue->changed = true;
	if (queue->work.listed)
		return;
	queue->work.listed = true;
	queue->next_working = queue->connection->working;
	queue->connection->working = queue;
}

int qd_check_call(unsigned bad_flags, int64_t wait_ms, struct qd_error *error)
{
	if (bad_flags != 0)
		return qd_fail(error, QD_RC_OPTIONS_ERROR, "flags %#x do not apply to this call",
		               bad_flags);
	if (wait_ms < QD_WAIT_FOREVER)
		return qd_fail(error, QD_RC_WAIT_INTERVAL_ERROR,
		               "a wait is negative, but not QD_WAIT_FOREVER");
	return 0;
}

int qd_queue_wait(struct qd_queue *queue, enum qd_store_event event, int64_t wait_ms,
                  struct qd_error *error)
{
	/* The store sees only the changes since the attempt; this sees those just before it. */
	if (!qd_queue_is_current(queue))
		return 0;
	if (qd_check_running(queue->connection, error) != 0)
		return error->reason;
	if (qd_in_doubt_settle(queue))
		return 0;
	if (queue->definition.shared)
		return qd_shared_wait(queue, event, wait_ms, error);
	if ((qd_store_chores(queue->log) & QD_CHORE_PREPARED) &&
	    (wait_ms == QD_WAIT_FOREVER || wait_ms > QD_IN_DOUBT_LOOK_MS))
		wait_ms = QD_IN_DOUBT_LOOK_MS;
	return qd_store_wait(queue->log, event, wait_ms, error);
}

int qd_inquire(struct qd_queue *queue, struct qd_queue_status *status, struct qd_error *error)
{
	const struct qd_queue_definition *definition;
	struct qd_store_status stored = { .next_seq = 1 };
	uint64_t enqueued;
	int rc = queue->balancer ? qd_balancer_present(queue, &queue, error) : 0;

	if (rc == 0)
		rc = qd_queue_refresh(queue, error);
	if (rc == 0 && queue->log)
		rc = qd_store_status(queue->log, &stored, error);
	if (rc == 0 && qd_in_doubt_settle(queue))
		rc = qd_store_status(queue->log, &stored, error);
	if (rc != 0)
		return rc;
	definition = &queue->definition;
	enqueued = stored.next_seq - 1;
	*status = (struct qd_queue_status){
		.depth = stored.depth - stored.expired,
		.ready = stored.ready,
		.delayed = stored.delayed,
		.uncommitted_gets = stored.claimed,
		.uncommitted_puts = stored.uncommitted_puts,
		.enqueued = enqueued,
		.dequeued = enqueued - (stored.depth - stored.expired),
		.oldest_ready_ms = stored.oldest_ready_ms,
		.last_put_ms = stored.last_put_ms,
		.last_get_ms = stored.last_get_ms,
		.input_handles = (uint32_t)(stored.roles[QD_ROLE_INPUT] +
		                            stored.roles[QD_ROLE_EXCLUSIVE_INPUT]),
		.output_handles = (uint32_t)stored.roles[QD_ROLE_OUTPUT],
		.log_bytes = stored.log_bytes,
		.max_depth = definition->max_depth,
		.max_body_bytes = QD_MIN(definition->max_body_bytes, queue->qmgr.max_body_bytes),
		.backout_threshold = definition->backout_threshold,
	};
	return definition->shared ? qd_shared_inquire(queue, status, error) : 0;
}
