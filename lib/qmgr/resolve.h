/* resolve.h - follow a name through aliases and remote definitions to a local queue or a topic. */
#ifndef QD_QMGR_RESOLVE_H
#define QD_QMGR_RESOLVE_H

#include "qmgr/catalog_entry.h"
#include "qmgr/connection.h"

/* Where a name leads, and what the definitions on the way have to say. */
struct qd_path {
	struct qd_resolution resolution;
	char put_inhibitor[QD_NAME_MAX + 1]; /* the first with PUT(DISABLED), or empty */
	char get_inhibitor[QD_NAME_MAX + 1];
	uint32_t expiry_cap_tenths; /* the lowest; 0: none */

	/* The defaults are those of the first definition. */
	bool has_defaults;
	bool default_persistent;
	uint32_t default_priority;
	enum qd_property_control property_control;
	enum qd_bind_mode binding;

	/* The first two are given.  With no member a cluster queue resolves to its best instance.
	 */
	bool may_use_cluster;
	char member[QD_NAME_MAX + 1];
	bool is_clustered; /* it has led to one of the instances of a name */
};

/* What the last reply-to name that a handle has put stands for.  All zeros is ready for use. */
struct qd_reply_alias {
	uint64_t generation;
	char name[QD_NAME_MAX + 1];
	char queue[QD_NAME_MAX + 1];
	char qmgr[QD_NAME_MAX + 1];
};

/* The types of queue share their names, so one lookup finds any.  With none the version is 0. */
int qd_find_queue(struct qd_catalog *catalog, const char *name, struct qd_entry *entry,
                  struct qd_error *error);

/* Whether it is NULL, empty or this queue manager's name. */
bool qd_is_local_qmgr(const struct qd_connection *connection, const char *qmgr);

/* Checks the names that the handle's path starts from, and takes them. */
int qd_path_start(struct qd_queue *queue, const struct qd_open_options *options,
                  struct qd_error *error);

/* The whole path of a queue that has no definition. */
void qd_path_direct(struct qd_path *path, const char *name, const char *qmgr);

/*
 * Follows the path's object and object_qmgr, and fills in the rest.  A path that ends at a local
 * queue yields its definition, as qd_path_apply leaves it; one that is a model or ends at a topic
 * yields none.  A failure changes neither.
 */
int qd_path_follow(struct qd_connection *connection, struct qd_path *path,
                   struct qd_queue_definition *definition, struct qd_error *error);

/* Follows a copy of the path, and leaves the instances of workload.h that it has chosen among. */
int qd_path_survey(struct qd_connection *connection, const struct qd_path *path,
                   struct qd_buffer *instances, struct qd_error *error);

/* Whether a handle that is about to be opened would put to a cluster queue. */
bool qd_path_is_for_cluster(const struct qd_queue *queue, const struct qd_open_options *options);

int qd_fail_no_instance(const char *queue, const char *member, struct qd_error *error);

/*
 * As qd_path_follow for an open handle, whose path must still end at the same place: else it fails
 * with QD_RC_OBJECT_CHANGED, or with QD_RC_Q_DELETED if its name is gone.
 */
int qd_path_follow_again(struct qd_queue *queue, struct qd_error *error);

/* Lays the path's inhibitions, defaults and cap over the definition at its end. */
void qd_path_apply(const struct qd_path *path, struct qd_queue_definition *definition);

/* The name of what refuses the handle's puts, or its gets. */
const char *qd_put_inhibitor(const struct qd_queue *queue);
const char *qd_get_inhibitor(const struct qd_queue *queue);

/* Fills in a message's remote destination, and the queue manager that its reply is to go to. */
void qd_path_address(struct qd_queue *queue, struct qd_descriptor *descriptor);

/* Refuses the handle's open flags, if what its path leads to cannot serve them. */
int qd_path_check_use(const struct qd_queue *queue, struct qd_error *error);

/* Turns the error that an alias's target does not exist into one about the alias. */
int qd_fail_no_target(const char *alias, struct qd_error *error);

/* Whether the reason says that a name leads to no queue that can be used. */
bool qd_is_unresolved(int reason);

#endif
