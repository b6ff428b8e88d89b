/*
 * rule.c - SET CHLAUTH and SET POLICY, whose objects are only kept.
 *
 * One profile may have many channel rules, so a rule is named by its profile and then, after a
 * blank, by the keywords that say whom it is for.
 */
#include "mqsc/call.h"

enum action {
	ADD,
	REPLACE,
	REMOVE,
	REMOVE_ALL
};
static const char *const actions[] = { "ADD", "REPLACE", "REMOVE", "REMOVEALL", NULL };

/* TYPE is first, because REMOVEALL goes by it alone. */
static const char *const identity[] = { "TYPE",   "ADDRESS", "CLNTUSER",
	                                "QMNAME", "SSLPEER", "SSLCERTI" };

/* ADD and REMOVE edit these, item by item. */
static const char *const lists[] = { "ADDRLIST", "USERLIST", "SIGNER", "RECIP" };

struct rule {
	const struct qd_object_class *class;
	size_t action;
	struct qd_mqsc_settings settings;
	struct qd_buffer name;
	struct qd_buffer edited[QD_COUNT_OF(lists)];
	struct qd_object_change change;
};

static struct qd_setting *find_setting(struct rule *rule, const char *keyword)
{
	for (size_t i = 0; i < rule->settings.count; i++) {
		struct qd_setting *setting = &rule->settings.list[i];

		if (strcmp(setting->keyword, keyword) == 0 && setting->value &&
		    setting->value[strspn(setting->value, " ")] != '\0')
			return setting;
	}
	return NULL;
}

static int make_name(const struct qd_mqsc_call *call, struct rule *rule, struct qd_error *error)
{
	size_t count = rule->action == REMOVE_ALL ? 1 : QD_COUNT_OF(identity);

	qd_buffer_add_text(&rule->name, call->name);
	if (strchr(call->name, ' '))
		return qd_fail(error, QD_RC_BAD_DATA, "a profile cannot have a blank");
	if (rule->class->type == QD_OBJECT_CHLAUTH && !find_setting(rule, identity[0]))
		return qd_fail(error, QD_RC_BAD_DATA, "SET CHLAUTH needs TYPE");
	for (size_t i = 0; i < count && rule->class->type == QD_OBJECT_CHLAUTH; i++) {
		const struct qd_setting *setting = find_setting(rule, identity[i]);

		if (setting)
			qd_buffer_printf(&rule->name, " %s(%s)", identity[i], setting->value);
	}
	rule->change = (struct qd_object_change){ .type = rule->class->type,
		                                  .name = qd_buffer_text(&rule->name),
		                                  .flags = QD_CHANGE_REPLACE | QD_CHANGE_DEFER,
		                                  .settings = rule->settings.list,
		                                  .setting_count = rule->settings.count };
	if (rule->name.failed)
		return qd_fail_memory(error);
	return qd_object_check_name(rule->change.type, rule->change.name, error);
}

static bool has_item(const char *list, struct qd_bytes wanted)
{
	for (struct qd_bytes item; qd_mqsc_next_in_list(&list, '\n', &item);)
		if (qd_bytes_equal(item, wanted))
			return true;
	return false;
}

/* Makes the setting hold the old items that it does not name, and with ADD its own too. */
static void edit_list(const char *old, bool add, struct qd_setting *setting, struct qd_buffer *out)
{
	for (struct qd_bytes item; old && qd_mqsc_next_in_list(&old, '\n', &item);) {
		if (!has_item(setting->value, item)) {
			qd_buffer_add(out, item.data, item.length);
			qd_buffer_add_byte(out, '\n');
		}
	}
	qd_buffer_add_text(out, add ? setting->value : "");
	setting->value = qd_buffer_text(out);
}

static int edit(struct qd_connection *connection, struct rule *rule, const struct qd_object *old,
                struct qd_error *error)
{
	bool any_list = false;
	bool any_item = rule->class->type != QD_OBJECT_CHLAUTH;

	for (size_t i = 0; i < QD_COUNT_OF(lists); i++) {
		struct qd_setting *setting = find_setting(rule, lists[i]);

		if (!setting)
			continue;
		edit_list(qd_object_value(old, lists[i]), rule->action == ADD, setting,
		          &rule->edited[i]);
		if (rule->edited[i].failed)
			return qd_fail_memory(error);
		any_list = true;
		any_item |= setting->value[0] != '\0';
	}
	if (any_list && any_item)
		return qd_object_alter(connection, &rule->change, error);
	if (rule->action == REMOVE)
		return qd_object_delete(connection, &rule->change, error);
	return qd_fail(error, QD_RC_OBJECT_ALREADY_EXISTS,
	               "the %s %s already exists; add ACTION(REPLACE)", rule->class->noun,
	               rule->change.name);
}

static int remove_all(struct qd_connection *connection, const struct rule *rule,
                      struct qd_error *error)
{
	struct qd_object_change change = rule->change;
	struct qd_names names;
	int rc = qd_object_names(connection, change.type, NULL, &names, error);

	for (size_t i = 0; i < names.count && rc == 0; i++) {
		change.name = names.names[i];
		if (strncmp(change.name, rule->change.name, rule->name.length) == 0 &&
		    strchr(" ", change.name[rule->name.length]))
			rc = qd_object_delete(connection, &change, error);
	}
	qd_names_free(&names);
	return rc;
}

static int apply(struct qd_mqsc_call *call, struct rule *rule, struct qd_error *error)
{
	struct qd_object old = { 0 };
	int rc = 0;

	if (rule->action == REMOVE_ALL)
		return remove_all(call->connection, rule, error);
	if (rule->action != REPLACE)
		rc = qd_object_read(call->connection, rule->change.type, rule->change.name,
		                    QD_READ_TO_CHANGE |
		                            (rule->action == ADD ? QD_READ_OPTIONAL : 0),
		                    &old, error);
	if (rc == 0 && old.count > 0)
		rc = edit(call->connection, rule, &old, error);
	else if (rc == 0)
		rc = qd_object_define(call->connection, &rule->change, error);
	qd_object_free(&old);
	return rc;
}

int qd_mqsc_set_rule(struct qd_mqsc_call *call, struct qd_error *error)
{
	size_t index = 0;
	struct rule rule = { .class = qd_mqsc_next_class(call->subject, &index) };
	int rc = qd_mqsc_check_name(call, rule.class->type, error);

	rule.action = rule.class->type == QD_OBJECT_CHLAUTH ? ADD : REPLACE;
	if (rc == 0)
		rc = qd_mqsc_take_choice(call, "ACTION", actions, &rule.action, error);
	if (rc == 0)
		rc = qd_mqsc_take_settings(call, rule.class, &rule.settings, error);
	if (rc == 0)
		rc = make_name(call, &rule, error);
	if (rc == 0 &&
	    (rule.action == REMOVE_ALL ? qd_mqsc_proceed : qd_mqsc_proceed_deferred)(call))
		rc = apply(call, &rule, error);
	if (rc == 0 && call->connection)
		qd_mqsc_say(call->session, call->subject->created, "qdeck %s set.",
		            call->subject->noun);
	for (size_t i = 0; i < QD_COUNT_OF(lists); i++)
		qd_buffer_free(&rule.edited[i]);
	qd_buffer_free(&rule.settings.texts);
	qd_buffer_free(&rule.name);
	return rc;
}
