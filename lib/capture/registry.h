/* registry.h - the bindings that are installed in a queue manager. */
#ifndef QD_CAPTURE_REGISTRY_H
#define QD_CAPTURE_REGISTRY_H

#include "capture/binding.h"

/* How often those who capture look for changes. */
#define QD_BINDINGS_CHECK_MS 250

/* ---- Reading (registry.c) ---- */

/* All zeros is ready for use. */
struct qd_bindings {
	struct qd_buffer each;     /* of struct qd_binding, sorted by name */
	struct qd_buffer versions; /* of the records that they were read from */
};

static inline size_t qd_bindings_count(const struct qd_bindings *bindings)
{
	return QD_ITEM_COUNT(&bindings->each, struct qd_binding);
}

static inline struct qd_binding *qd_bindings_at(const struct qd_bindings *bindings, size_t index)
{
	return &QD_ITEMS(&bindings->each, struct qd_binding)[index];
}

/* Brings them up to date, and says whether that changed them.  A failure leaves them as they were.
 */
int qd_bindings_read(struct qd_connection *connection, struct qd_bindings *bindings,
                     bool *have_changed, struct qd_error *error);
void qd_bindings_free(struct qd_bindings *bindings);

/* The one of that name, or NULL. */
struct qd_binding *qd_bindings_find(const struct qd_bindings *bindings, const char *name);

/* Some names or patterns; none stands for all. */
struct qd_binding_choice {
	char *const *patterns;
	size_t count;
};

/* Adds the names, sorted.  Fails with QD_RC_UNKNOWN_OBJECT_NAME if a pattern matches none. */
int qd_binding_names(struct qd_connection *connection, const struct qd_binding_choice *choice,
                     struct qd_buffer *names, struct qd_error *error);

struct qd_binding_name {
	char text[QD_BINDING_NAME_MAX + 1];
};

/* A binding as it is stored.  Start from all zeros, and free its source. */
struct qd_binding_record {
	struct qd_binding_source source;
	bool is_enabled;
	uint64_t version; /* 0: it is not installed */
};

int qd_binding_record_read(struct qd_connection *connection, const char *name,
                           struct qd_binding_record *record, struct qd_error *error);

/* These two are part of the unit of work. */
int qd_binding_record_write(struct qd_connection *connection, const char *name,
                            const struct qd_binding_record *record, struct qd_error *error);
int qd_binding_record_remove(struct qd_connection *connection, const char *name, uint64_t version,
                             struct qd_error *error);

/* Reads and parses one, without its schema.  Free it even after a failure. */
int qd_binding_load(struct qd_connection *connection, const char *name, struct qd_binding *binding,
                    struct qd_error *error);

/* ---- Changing (install.c); each is part of the unit of work ---- */

struct qd_installing {
	bool creates;       /* define the queue if there is none */
	bool keeps_present; /* refuse to replace a binding by another */
	void (*note)(const char *text);
};

/* One that replaces another takes over its state and its counts. */
int qd_binding_install(struct qd_connection *connection, struct qd_binding_source *source,
                       const struct qd_installing *installing, struct qd_error *error);

int qd_binding_enable(struct qd_connection *connection, const char *name, struct qd_error *error);
int qd_binding_disable(struct qd_connection *connection, const char *name, struct qd_error *error);
int qd_binding_discard(struct qd_connection *connection, const char *name, struct qd_error *error);

/* ---- Listing (list.c) ---- */

/* Adds a table, or a line of JSON for each. */
int qd_binding_list(struct qd_connection *connection, const struct qd_binding_choice *choice,
                    bool as_json, struct qd_buffer *out, struct qd_error *error);

#endif
