/*
 * catalog_change.c - define, alter, delete and clear objects, each in one unit of work.
 *
 * C1  A defined queue has a log: the log is made before the definition commits, and both go in
 *     one unit.  A log that a crash leaves with no definition is empty, and is used again.
 * C2  A change holds a lock on its object's name, so a deletion never falls between those steps.
 * C3  A unit names the version that it replaces, and raises the generation unless the
 *     change is to a dynamic queue that no other connection can have read and kept.
 */
#include "qmgr/catalog_private.h"

#include "base/ascii.h"
#include "base/os.h"
#include "qmgr/authrec.h"
#include "qmgr/dynamic.h"
#include "qmgr/subscription.h"
#include "qmgr/temporary.h"
#include "qmgr/topic_object.h"
#include "qmgr/watch.h"

#include <inttypes.h>

/* Under C2 only a commit left pending by a dead process conflicts, so a few tries are plenty. */
#define ATTEMPTS_MAX 8

typedef int stager(struct qd_change *change, struct qd_error *error);

/* What a type adds to a change.  Its objects depend on each other, so they share one lock. */
static const struct rules {
	enum qd_object_type type;
	stager *stage;
	stager *stage_removal;
} type_rules[] = {
	{ QD_OBJECT_TOPIC, qd_topic_stage, qd_topic_stage_removal },
	{ QD_OBJECT_SUB, qd_subscription_stage, qd_subscription_stage_removal },
};

static const struct rules *rules_of(const struct qd_entry *entry)
{
	for (size_t i = 0; i < QD_COUNT_OF(type_rules); i++)
		if (type_rules[i].type == entry->class->type)
			return &type_rules[i];
	return NULL;
}

static int make_log(struct qd_change *change, const char *name, struct qd_error *error)
{
	if (change->unit == change->catalog->pending.unit)
		return qd_pending_add_log(change->catalog, name, error);
	return qd_store_make_queues(change->catalog->store, &name, 1, error);
}

/* Every change of a definition passes here (C3).  A NULL message removes it. */
static int stage_replacement(struct qd_change *change, const struct qd_entry *entry,
                             const struct qd_stored *message, struct qd_error *error)
{
	bool has_monitor = !qd_entry_is(entry, "INITQ", ""); /* which keeps a list of its queues */

	if (has_monitor || (message ? !(change->request->flags & QD_CHANGE_UNANNOUNCED)
	                            : qd_end_is_announced(entry)))
		qd_unit_raise_generation(change->unit);
	return qd_unit_replace(change->unit, change->catalog->queue, qd_buffer_bytes(&entry->key),
	                       entry->version, message, error);
}

int qd_change_stage(struct qd_change *change, struct qd_entry *entry, struct qd_error *error)
{
	int64_t now_ms = qd_os_wall_ns() / QD_NS_PER_MS;
	struct qd_stored message = { .envelope.persistent = true };

	if (entry->version == 0)
		qd_entry_set_number(entry, QD_ENTRY_CREATED, now_ms);
	if (!(change->request->flags & (QD_CHANGE_UNSTAMPED | QD_CHANGE_AS_SET)))
		qd_entry_set_number(entry, QD_ENTRY_ALTERED, now_ms);
	if (entry->body.failed)
		return qd_fail_memory(error);
	if (entry->version == 0 && (entry->class->traits & QD_CLASS_HOLDS_MESSAGES)) {
		int rc = make_log(change, entry->name, error); /* C1 */

		if (rc != 0)
			return rc;
	}
	message.fields[QD_FIELD_NAME] = qd_buffer_bytes(&entry->key);
	message.body = qd_buffer_bytes(&entry->body);

	struct qd_buffer keys = { 0 };

	qd_catalog_index(entry, &keys, &message);

	int rc = keys.failed ? qd_fail_memory(error)
	                     : stage_replacement(change, entry, &message, error);

	qd_buffer_free(&keys);
	return rc;
}

static int stage_by_rules(struct qd_change *change, const struct rules *rules,
                          struct qd_error *error)
{
	int rc = qd_entry_init(&change->before, rules->type, change->entry.name, error);

	if (rc == 0)
		rc = qd_catalog_lookup(change->catalog, &change->before, error);
	return rc != 0 ? rc : rules->stage(change, error);
}

static int stage_settings(struct qd_change *change, struct qd_error *error)
{
	const struct qd_object_change *request = change->request;
	int rc = qd_entry_apply(&change->entry, request->settings, request->setting_count, error);

	if (rc == 0 && rules_of(&change->entry))
		rc = stage_by_rules(change, rules_of(&change->entry), error);
	return rc != 0 ? rc : qd_change_stage(change, &change->entry, error);
}

/* Gives the entry the attributes of the object that it is to be like, or else initial ones. */
static int copy_model(struct qd_change *change, struct qd_error *error)
{
	struct qd_entry *entry = &change->entry;
	const char *like = change->request->like;
	int64_t created_ms = qd_entry_number(entry, QD_ENTRY_CREATED);
	const char *model_name = like ? like : entry->class->default_object;
	bool is_dynamic = change->request->flags & QD_CHANGE_FROM_MODEL;
	struct qd_entry model;
	int rc = qd_entry_init(&model, is_dynamic ? QD_OBJECT_QMODEL : entry->class->type,
	                       model_name ? model_name : entry->name, error);

	if (rc == 0 && model_name)
		rc = qd_catalog_require(change->catalog, &model, error);
	if (rc == 0 && is_dynamic) {
		qd_dynamic_inherit(entry, &model);
		qd_entry_free(&model);
		return 0;
	}
	if (rc == 0)
		rc = qd_entry_load(entry, qd_buffer_bytes(&model.body), error);
	else if (like)
		qd_error_prefix(error, "LIKE: ");
	qd_entry_set_number(entry, QD_ENTRY_CREATED, created_ms);
	qd_entry_set(entry, QD_ENTRY_FILED, "");
	qd_entry_set(entry, QD_ENTRY_UNTIL, "");
	qd_entry_set(entry, QD_ENTRY_WHILE_HELD, "");
	qd_watch_reset(entry);
	if (entry->class->type == QD_OBJECT_QLOCAL)
		qd_entry_set(entry, "DEFTYPE", "PREDEFINED");
	qd_entry_free(&model);
	return rc;
}

static int stage_define(struct qd_change *change, struct qd_error *error)
{
	struct qd_entry *entry = &change->entry;
	int rc = qd_catalog_lookup(change->catalog, entry, error);

	if (rc != 0)
		return rc;
	if (entry->version != 0 && !(change->request->flags & QD_CHANGE_REPLACE))
		return qd_fail(error, QD_RC_OBJECT_ALREADY_EXISTS,
		               "the %s %s already exists; use ALTER, or add REPLACE",
		               entry->class->noun, entry->name);
	rc = copy_model(change, error);
	return rc != 0 ? rc : stage_settings(change, error);
}

static int stage_alter(struct qd_change *change, struct qd_error *error)
{
	int rc = qd_catalog_require(change->catalog, &change->entry, error);

	return rc != 0 ? rc : stage_settings(change, error);
}

/* Opens the object's log, which must have no users, and reads its status. */
static int open_idle_log(struct qd_change *change, bool create, struct qd_store_status *status,
                         struct qd_error *error)
{
	const char *name = change->entry.name;
	int rc = qd_store_queue_open(change->catalog->store, name, create, &change->log, error);

	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "%s is defined, but its log is missing; run qctl repair", name);
	if (rc == 0)
		rc = qd_store_status(change->log, status, error);
	if (rc != 0)
		return rc;

	uint64_t inputs = status->roles[QD_ROLE_INPUT] + status->roles[QD_ROLE_EXCLUSIVE_INPUT];
	uint64_t outputs = status->roles[QD_ROLE_OUTPUT];

	if (inputs + outputs > 0)
		return qd_fail(error, QD_RC_OBJECT_IN_USE,
		               "%s is open (IPPROCS %" PRIu64 ", OPPROCS %" PRIu64
		               "); stop its users first",
		               name, inputs, outputs);
	return 0;
}

/* The commit checks again what is checked here; asking first gives the better message. */
static int stage_drop(struct qd_change *change, struct qd_error *error)
{
	bool purge = change->request->flags & QD_CHANGE_PURGE;
	struct qd_store_status status;

	/* A log that has been lost is made again, or its definition could never be deleted. */
	int rc = open_idle_log(change, true, &status, error);

	if (rc != 0)
		return rc;
	if (!purge && status.depth > status.expired)
		return qd_fail(error, QD_RC_Q_NOT_EMPTY,
		               "%s is not empty (CURDEPTH %" PRIu64
		               "); add PURGE to discard its messages",
		               change->entry.name, status.depth - status.expired);
	return qd_unit_drop(change->unit, change->log, purge ? QD_DROP_PURGE : 0, error);
}

static int stage_delete(struct qd_change *change, struct qd_error *error)
{
	struct qd_entry *entry = &change->entry;
	const char *default_object = entry->class->default_object;
	int rc = qd_catalog_require(change->catalog, entry, error);

	if (rc == 0 && default_object && strcmp(entry->name, default_object) == 0)
		return qd_fail(error, QD_RC_OBJECT_IN_USE,
		               "%s gives every new %s its attributes, so it cannot be deleted",
		               entry->name, entry->class->noun);
	if (rc == 0 && (change->request->flags & QD_CHANGE_IF_LAPSED) &&
	    !qd_has_lapsed(change->catalog, entry))
		return qd_fail(error, QD_RC_OBJECT_IN_USE, "%s has not lapsed", entry->name);
	if (rc == 0 && rules_of(&change->entry))
		rc = rules_of(&change->entry)->stage_removal(change, error);
	if (rc == 0 && (entry->class->traits & QD_CLASS_HOLDS_MESSAGES))
		rc = stage_drop(change, error);
	if (rc == 0)
		rc = qd_authrec_stage_removal(change, error);
	return rc != 0 ? rc : stage_replacement(change, entry, NULL, error);
}

static int stage_clear(struct qd_change *change, struct qd_error *error)
{
	struct qd_store_status status;
	int rc = qd_catalog_require(change->catalog, &change->entry, error);

	if (rc == 0)
		rc = open_idle_log(change, false, &status, error);
	return rc != 0 ? rc : qd_unit_clear(change->unit, change->log, error);
}

static int stage_initial_object(struct qd_change *change, const struct qd_initial_object *object,
                                struct qd_error *error)
{
	const struct qd_object_class *class;
	struct qd_entry entry;
	int rc = qd_class_find(object->type, &class, error);

	if (rc != 0)
		return rc;
	rc = qd_entry_init(&entry, object->type,
	                   object->name ? object->name : class->default_object, error);
	if (rc == 0)
		rc = qd_catalog_lookup(change->catalog, &entry, error);
	if (rc == 0 && entry.version == 0) {
		for (size_t i = 0; i < QD_COUNT_OF(object->settings); i++)
			if (object->settings[i].keyword)
				qd_entry_set(&entry, object->settings[i].keyword,
				             object->settings[i].value);
		rc = qd_change_stage(change, &entry, error);
	}
	qd_entry_free(&entry);
	/* An object of another type that has the name already is left as it is. */
	return rc == QD_RC_OBJECT_TYPE_ERROR ? 0 : rc;
}

/* Of several that open a new catalog at once, all but the first find nothing left to do. */
static int stage_supply(struct qd_change *change, struct qd_error *error)
{
	size_t count;
	const struct qd_initial_object *objects = qd_initial_objects(&count);
	int rc = qd_catalog_lookup(change->catalog, &change->entry, error);
	size_t supplied = (size_t)qd_entry_number(&change->entry, QD_ENTRY_SUPPLIED);

	if (change->request->flags & QD_CHANGE_SUPPLY_AGAIN)
		supplied = 0;
	if (rc != 0 || supplied >= count)
		return rc;
	for (size_t i = supplied; i < count && rc == 0; i++)
		rc = stage_initial_object(change, &objects[i], error);
	qd_entry_set_number(&change->entry, QD_ENTRY_SUPPLIED, (int64_t)count);
	return rc != 0 ? rc : qd_change_stage(change, &change->entry, error);
}

static int announced(struct qd_change *change, enum qd_catalog_action action, int rc)
{
	if (rc == 0)
		qd_change_announce(change, action == QD_CATALOG_DELETE);
	return rc;
}

static int stage(struct qd_change *change, enum qd_catalog_action action, struct qd_error *error)
{
	switch (action) {
	case QD_CATALOG_DEFINE:
		return announced(change, action, stage_define(change, error));
	case QD_CATALOG_ALTER:
		return announced(change, action, stage_alter(change, error));
	case QD_CATALOG_DELETE:
		return announced(change, action, stage_delete(change, error));
	case QD_CATALOG_CLEAR:
		return stage_clear(change, error);
	default:
		return stage_supply(change, error);
	}
}

void qd_catalog_tidy(struct qd_catalog *catalog)
{
	const struct qd_history_policy none = { .kind = QD_HISTORY_NONE };
	struct qd_error ignored;

	if (qd_store_chores(catalog->queue) & QD_CHORE_ROTATE)
		(void)qd_store_rotate(catalog->queue, &none, false, &ignored);
}

/* The change is durable by now, so a failure here only leaves the chore to whoever is next. */
static void give_back_space(struct qd_change *change, enum qd_catalog_action action)
{
	struct qd_queue_definition cleared;
	struct qd_error ignored;

	if (action == QD_CATALOG_CLEAR &&
	    qd_catalog_queue(change->catalog, change->entry.name, &cleared, &ignored) == 0)
		(void)qd_store_rotate(change->log, &cleared.history, false, &ignored);
	qd_catalog_tidy(change->catalog);
}

static int check_allowed(const struct qd_entry *entry, enum qd_catalog_action action,
                         struct qd_error *error)
{
	const struct qd_object_class *class = entry->class;

	if (qd_starts_with(entry->name, QD_INTERNAL_PREFIX))
		return qd_fail(error, QD_RC_OBJECT_NAME_ERROR,
		               "%s is reserved; names that start with %s are qdeck's own",
		               entry->name, QD_INTERNAL_PREFIX);
	if (class->name_max == 0 && (action == QD_CATALOG_DEFINE || action == QD_CATALOG_DELETE))
		return qd_fail(error, QD_RC_OBJECT_TYPE_ERROR, "a %s can only be altered",
		               class->noun);
	if (!(class->traits & QD_CLASS_HOLDS_MESSAGES) && action == QD_CATALOG_CLEAR)
		return qd_fail(error, QD_RC_OBJECT_TYPE_ERROR, "a %s holds no messages to clear",
		               class->noun);
	return 0;
}

const char *qd_catalog_lock_name(const struct qd_entry *entry, struct qd_buffer *scratch)
{
	qd_buffer_add_text(scratch, QD_CATALOG_QUEUE " ");
	if (rules_of(entry))
		qd_buffer_add_text(scratch, entry->class->keyword);
	else
		qd_buffer_add(scratch, entry->key.data, entry->key.length);
	return qd_buffer_text(scratch);
}

static int commit_locked(struct qd_change *change, enum qd_catalog_action action,
                         struct qd_error *error)
{
	struct qd_store *store = change->catalog->store;
	struct qd_buffer lock = { 0 };
	const char *lock_name = qd_catalog_lock_name(&change->entry, &lock);
	int rc = lock.failed ? qd_fail_memory(error)
	                     : qd_store_lock(store, lock_name, qd_store_patience_ms(store), error);

	if (rc == 0) {
		rc = stage(change, action, error);
		if (rc == 0)
			rc = qd_unit_commit(change->unit, error);
		qd_store_unlock(store, lock_name);
	}
	qd_buffer_free(&lock);
	return rc;
}

static int commit_alone(struct qd_change *change, enum qd_catalog_action action,
                        struct qd_error *error)
{
	qd_pending_commit(change->catalog);

	int rc = qd_unit_new(change->catalog->store, &change->unit, error);

	if (rc == 0)
		rc = commit_locked(change, action, error);
	qd_unit_free(change->unit);
	if (rc == 0)
		give_back_space(change, action);
	return rc;
}

/* Only if it reads no definition that may be pending, and no later change would read this one. */
static bool may_defer(const struct qd_change *change, enum qd_catalog_action action)
{
	const struct qd_entry *entry = &change->entry;
	const char *default_object = entry->class->default_object;

	return (change->request->flags & QD_CHANGE_DEFER) &&
	       (action == QD_CATALOG_DEFINE || action == QD_CATALOG_ALTER) &&
	       !change->request->like && !rules_of(entry) && entry->class->name_max > 0 &&
	       strcmp(entry->name, QD_CONFIG_EVENT_QUEUE) != 0 &&
	       !(default_object && strcmp(entry->name, default_object) == 0);
}

/* The unit is shared, so such a change must be refused before it adds anything to it. */
static int defer(struct qd_change *change, enum qd_catalog_action action, struct qd_error *error)
{
	int rc = qd_pending_lock(change->catalog, &change->entry, false, error);

	change->unit = change->catalog->pending.unit;
	return rc != 0 ? rc : stage(change, action, error);
}

static int attempt_change(struct qd_catalog *catalog, enum qd_catalog_action action,
                          const struct qd_object_change *request, struct qd_error *error)
{
	struct qd_change change = { .catalog = catalog, .request = request };
	int rc = qd_entry_init(&change.entry, request->type, request->name, error);

	if (rc == 0)
		rc = check_allowed(&change.entry, action, error);
	if (rc == 0)
		rc = (may_defer(&change, action) ? defer : commit_alone)(&change, action, error);
	if (change.log)
		qd_store_queue_close(change.log);
	qd_entry_free(&change.entry);
	qd_entry_free(&change.before);
	return rc;
}

int qd_catalog_change(struct qd_catalog *catalog, enum qd_catalog_action action,
                      const struct qd_object_change *request, struct qd_error *error)
{
	int rc = QD_RC_CONFLICT;

	for (int attempt = 0; attempt < ATTEMPTS_MAX && rc == QD_RC_CONFLICT; attempt++)
		rc = attempt_change(catalog, action, request, error);
	return rc;
}
