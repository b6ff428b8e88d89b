/* accepting.c - the consumer's part in the event catalog. */
#include "cli/accepting.h"

#include "base/each.h"
#include "cli/events.h"

#include <stdlib.h>

const struct qd_option qd_cli_accepting_options[] = {
	{ QD_OPTION_LONG_ONLY, "accept", "TYPE@MAJOR",
	  "set aside all but such events; may be repeated" },
	{ 0 },
};

void qd_cli_handle_accepting(void *context, int key, const char *value)
{
	struct qd_buffer *accepted = &((struct qd_cli_selection *)context)->rules.accepted;
	const struct qd_schema_name name = qd_cli_schema_name(value);
	struct qd_error error;

	(void)key;
	if (name.version.given > 1)
		qd_cli_usage(
			"give only the major version, as in %s@%u; it takes in all its minor ones",
			name.type, name.version.major);
	qd_buffer_add(accepted, &name, sizeof(name));
	if (accepted->failed) {
		(void)qd_fail_memory(&error);
		exit(qd_cli_report(&error));
	}
}

int qd_cli_declare_accepted(const struct qd_cli_selection *selection,
                            struct qd_connection *connection, const char *consumer,
                            struct qd_error *error)
{
	const struct qd_buffer *accepted = &selection->rules.accepted;
	struct qd_registry registry = { 0 };
	bool is_known;
	int rc;

	if (accepted->length == 0)
		return 0;
	rc = qd_registry_open(connection, &registry, error);
	QD_EACH (const struct qd_schema_name, name, accepted)
		if (rc == 0)
			rc = qd_registry_check_type(&registry, name->type, &is_known, error);
	if (rc == 0 && consumer)
		rc = qd_registry_note_accepted(&registry, accepted, consumer, error);
	qd_registry_close(&registry);
	if (rc == 0 || rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return rc;
	qd_cli_note("going on without the catalog: %s", error->text);
	return 0;
}
