/* attribute.h - the types of object, and the attributes of each. */
#ifndef QD_QMGR_ATTRIBUTE_H
#define QD_QMGR_ATTRIBUTE_H

#include "qdeck.h"

#define QD_DEAD_LETTER_QUEUE "SYSTEM.DEAD.LETTER.QUEUE"
#define QD_DEFAULT_LOCAL_QUEUE "SYSTEM.DEFAULT.LOCAL.QUEUE"

struct qd_object_class {
	enum qd_object_type type;
	const char *keyword;        /* "QLOCAL"; stored with each definition */
	const char *space;          /* types that share it cannot share a name; starts the key */
	const char *noun;           /* for errors */
	const char *default_object; /* NULL: there is one object of the type, with no name */
	bool holds_messages;        /* it has a log in the store */
	const struct qd_attribute *attributes;
	size_t attribute_count;
};

/* Fails with QD_RC_OBJECT_TYPE_ERROR. */
int qd_class_find(enum qd_object_type type, const struct qd_object_class **class,
                  struct qd_error *error);

/* The row of that keyword, in any case, or NULL. */
const struct qd_attribute *qd_class_attribute(const struct qd_object_class *class,
                                              const char *keyword);

/* An object that every queue manager starts with. */
struct qd_initial_object {
	enum qd_object_type type;
	const char *name;
	struct qd_setting settings[2]; /* as they are stored; unused ones are NULL */
};

/* Those that a queue manager has not been given yet are added, so the list grows at its end. */
const struct qd_initial_object *qd_initial_objects(size_t *count);

#endif
