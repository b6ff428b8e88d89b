/* queue_list.c - the queues that names and patterns on a command line stand for. */
#include "cli/queue_list.h"

#include "base/name.h"

struct entry {
	char name[QD_NAME_MAX + 1];
	bool is_named; /* and not only listed */
};

size_t qd_queue_list_count(const struct qd_queue_list *list)
{
	return QD_ITEM_COUNT(&list->names, struct entry);
}

const char *qd_queue_list_name(const struct qd_queue_list *list, size_t index)
{
	return QD_ITEMS(&list->names, struct entry)[index].name;
}

bool qd_queue_list_has_gone(const struct qd_queue_list *list, size_t index, int reason)
{
	return !QD_ITEMS(&list->names, struct entry)[index].is_named &&
	       qd_reason_is_absence(reason);
}

/* Unless it is one of the first old_count. */
static void add_name(struct qd_queue_list *list, size_t old_count, const char *name, bool is_named)
{
	struct entry entry = { .is_named = is_named };

	for (size_t i = 0; i < old_count; i++)
		if (strcmp(qd_queue_list_name(list, i), name) == 0)
			return;
	qd_name_copy(entry.name, name);
	qd_buffer_add(&list->names, &entry, sizeof(entry));
}

/* Frees names.  With dead_letter_queue, that is the only system queue to be added. */
static int add_names(struct qd_queue_list *list, struct qd_names *names,
                     const char *dead_letter_queue, struct qd_error *error)
{
	size_t old_count = qd_queue_list_count(list);

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->names[i];

		if (!dead_letter_queue || !qd_name_is_plumbing(name) ||
		    strcmp(name, dead_letter_queue) == 0)
			add_name(list, old_count, name, false);
	}
	qd_names_free(names);
	return list->names.failed ? qd_fail_memory(error) : 0;
}

int qd_queue_list_add(struct qd_queue_list *list, struct qd_connection *connection,
                      const char *operand, struct qd_error *error)
{
	struct qd_names names;
	int rc;

	if (qd_name_is_valid(operand)) {
		add_name(list, qd_queue_list_count(list), operand, true);
		return list->names.failed ? qd_fail_memory(error) : 0;
	}
	if (!qd_name_is_pattern(operand))
		return qd_fail(error, QD_RC_OBJECT_NAME_ERROR, "'%.64s' is not a queue's name; %s",
		               operand, QD_NAME_RULE);
	rc = qd_object_names(connection, QD_OBJECT_QLOCAL, operand, &names, error);
	if (rc != 0)
		return rc;
	if (names.count > 0)
		return add_names(list, &names, NULL, error);
	qd_names_free(&names);
	return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "no queue matches %.64s", operand);
}

int qd_queue_list_add_usual(struct qd_queue_list *list, struct qd_connection *connection,
                            struct qd_error *error)
{
	struct qd_object qmgr;
	struct qd_names names;
	int rc = qd_object_read(connection, QD_OBJECT_QMGR, NULL, 0, &qmgr, error);

	if (rc != 0)
		return rc;
	rc = qd_object_names(connection, QD_OBJECT_QLOCAL, "*", &names, error);
	if (rc == 0)
		rc = add_names(list, &names, qd_object_value(&qmgr, "DEADQ"), error);
	qd_object_free(&qmgr);
	return rc;
}

int qd_queue_list_add_logs(struct qd_queue_list *list, struct qd_connection *connection,
                           struct qd_error *error)
{
	struct qd_names names;
	int rc = qd_log_names(connection, &names, error);

	return rc != 0 ? rc : add_names(list, &names, NULL, error);
}

void qd_queue_list_free(struct qd_queue_list *list)
{
	qd_buffer_free(&list->names);
}
