/* attribute.h - the types of object, and the attributes of each. */
#ifndef QD_QMGR_ATTRIBUTE_H
#define QD_QMGR_ATTRIBUTE_H

#include "qdeck.h"

#define QD_DEAD_LETTER_QUEUE "SYSTEM.DEAD.LETTER.QUEUE"
#define QD_CONFIG_EVENT_QUEUE "SYSTEM.ADMIN.CONFIG.EVENT"
#define QD_PERFORMANCE_EVENT_QUEUE "SYSTEM.ADMIN.PERFM.EVENT"
#define QD_QMGR_EVENT_QUEUE "SYSTEM.ADMIN.QMGR.EVENT"
#define QD_BASE_TOPIC "SYSTEM.BASE.TOPIC"

/* Among the traits of a row that only some of the types that share its table have. */
enum qd_table_member {
	QD_MEMBER_QLOCAL = 1 << 8,
	QD_MEMBER_QMODEL = 1 << 9,
	QD_MEMBER_QALIAS = 1 << 10,
	QD_MEMBER_QREMOTE = 1 << 11,
	QD_MEMBER_SDR = 1 << 12,
	QD_MEMBER_SVR = 1 << 13,
	QD_MEMBER_RCVR = 1 << 14,
	QD_MEMBER_RQSTR = 1 << 15,
	QD_MEMBER_CLUSSDR = 1 << 16,
	QD_MEMBER_CLUSRCVR = 1 << 17,
};
#define QD_MEMBERS (~0U << 8)

/* ---- attribute_table.c ---- */

struct qd_attribute_table {
	const struct qd_attribute *rows;
	size_t count;
};

extern const struct qd_attribute_table qd_qmgr_attributes;
extern const struct qd_attribute_table qd_queue_attributes;
extern const struct qd_attribute_table qd_process_attributes;
extern const struct qd_attribute_table qd_namelist_attributes;
extern const struct qd_attribute_table qd_channel_attributes;
extern const struct qd_attribute_table qd_topic_attributes;
extern const struct qd_attribute_table qd_subscription_attributes;
extern const struct qd_attribute_table qd_authrec_attributes;
extern const struct qd_attribute_table qd_common_attributes;

/* Stands for every keyword that only QD_CLASS_ANY_KEYWORD lets in. */
extern const struct qd_attribute qd_unlisted_attribute;

/* What is stored for such a keyword when it has no value.  No list is spelled so. */
#define QD_UNLISTED_FLAG "\n"

/* ---- object_table.c ---- */

/* Fails with QD_RC_OBJECT_TYPE_ERROR. */
int qd_class_find(enum qd_object_type type, const struct qd_object_class **class,
                  struct qd_error *error);

/* An object that every queue manager starts with. */
struct qd_initial_object {
	enum qd_object_type type;
	const char *name;
	struct qd_setting settings[10]; /* as they are stored; unused ones are NULL */
};

/* Those that a queue manager has not been given yet are added, so the list grows at its end. */
const struct qd_initial_object *qd_initial_objects(size_t *count);

/* ---- attribute.c ---- */

/* The row of that keyword, in any case, or NULL. */
const struct qd_attribute *qd_class_attribute(const struct qd_object_class *class,
                                              const char *keyword);

#endif
