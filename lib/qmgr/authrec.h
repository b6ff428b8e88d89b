/* authrec.h - find the records of authority that bear on an object, and add up what they grant. */
#ifndef QD_QMGR_AUTHREC_H
#define QD_QMGR_AUTHREC_H

#include "qmgr/account.h"
#include "qmgr/catalog_private.h"

#define QD_QMGR_PROFILE "self"
#define QD_CLASS_PROFILE "@class"

/* What a record's OBJTYPE calls the type; NULL if it has no records of its own. */
const char *qd_authrec_type(const struct qd_object_class *class);

/* Adds the text that a record is filed under. */
void qd_authrec_filing(const struct qd_entry *record, struct qd_buffer *text);

struct qd_verdict {
	bool is_covered; /* some record, anybody's, covers the object */
	bool is_granted;
};

/*
 * Adds to the verdict what the records say of one object.  rights has commas between them, and any
 * one is enough.
 */
int qd_authrec_judge(struct qd_catalog *catalog, const struct qd_account *account, const char *type,
                     const char *name, const char *rights, struct qd_verdict *verdict,
                     struct qd_error *error);

/* Adds to a deletion the removal of the records whose profile is the object's very name. */
int qd_authrec_stage_removal(struct qd_change *change, struct qd_error *error);

#endif
