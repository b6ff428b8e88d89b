/*
 * registry.h - the event catalog, in ledger.db; qschema(1) describes the tables.
 *
 * A version never changes once it has been added.
 */
#ifndef QD_SCHEMA_REGISTRY_H
#define QD_SCHEMA_REGISTRY_H

#include "schema/schema.h"

struct qd_registry {
	struct qd_connection *connection;
	struct qd_database *ledger;
};

/* Close it even after a failure, and before its connection. */
int qd_registry_open(struct qd_connection *connection, struct qd_registry *registry,
                     struct qd_error *error);
void qd_registry_close(struct qd_registry *registry);

/*
 * Fills a zeroed schema, but does not compile it, with the newest version that has the parts that
 * the name gives.  Fails with QD_RC_UNKNOWN_OBJECT_NAME, and says what there is instead.
 */
int qd_registry_read(struct qd_registry *registry, const struct qd_schema_name *name,
                     struct qd_schema *schema, struct qd_error *error);

/* The same, compiled.  Free the schema even after a failure. */
int qd_registry_load(struct qd_registry *registry, const struct qd_schema_name *name,
                     struct qd_schema *schema, struct qd_error *error);

/* A qd_schema_importer whose context is a registry, or NULL for one that has nothing. */
int qd_registry_import(void *registry, const char *location, struct qd_buffer *text,
                       struct qd_error *error);

/* For "TYPE[@VERSION]": opens the catalog, loads the schema, and closes the catalog again. */
int qd_schema_find(struct qd_connection *connection, const char *name, struct qd_schema *schema,
                   struct qd_error *error);

/* ---- Who sends and who reads; each is noted apart from any unit of work, and only once ---- */

/* Any of the three may be NULL. */
struct qd_sending {
	const char *producer;
	const char *topic; /* whose subscribers are then consumers */
	const char *queue; /* which is then a consumer */
};

int qd_registry_note_sending(struct qd_registry *registry, const struct qd_schema_name *name,
                             const struct qd_sending *sending, struct qd_error *error);

/* How a consumer came to be known. */
#define QD_VIA_DECLARATION "declaration"
#define QD_VIA_ACCEPT "accept"
#define QD_VIA_QUEUE "queue"
#define QD_VIA_SUBSCRIPTION "subscription"

/* A name with no version stands for every major version. */
int qd_registry_note_consumer(struct qd_registry *registry, const struct qd_schema_name *name,
                              const char *consumer, const char *via, struct qd_error *error);

/* For each type among these struct qd_schema_name, they replace what the consumer last accepted. */
int qd_registry_note_accepted(struct qd_registry *registry, const struct qd_buffer *names,
                              const char *consumer, struct qd_error *error);

/* Fails with QD_RC_UNKNOWN_OBJECT_NAME if none was noted. */
int qd_registry_forget_consumer(struct qd_registry *registry, const struct qd_schema_name *name,
                                const char *consumer, struct qd_error *error);

struct qd_event_consumer {
	const char *name;
	int64_t major; /* QD_EVERY_MAJOR, or the one that it reads */
	const char *via;
	const char *topic; /* of a subscription, or NULL */
};

#define QD_EVERY_MAJOR (-1)

/* Those that were noted, and then the subscriptions that there are now to the type's topics. */
typedef void qd_consumer_visitor(void *context, const struct qd_event_consumer *consumer);
int qd_registry_each_consumer(struct qd_registry *registry, const struct qd_schema_name *name,
                              qd_consumer_visitor *visit, void *context, struct qd_error *error);

/* Of the name's major version, or of all; as in texts.h, and each once. */
struct qd_parties {
	struct qd_buffer producers;
	struct qd_buffer topics;
	struct qd_buffer consumers;
};

int qd_registry_parties(struct qd_registry *registry, const struct qd_schema_name *name,
                        struct qd_parties *parties, struct qd_error *error);
void qd_parties_free(struct qd_parties *parties);

/* Fails as qd_registry_read does for an unknown type, unless the catalog has no types at all. */
int qd_registry_check_type(struct qd_registry *registry, const char *type, bool *is_known,
                           struct qd_error *error);

#endif
