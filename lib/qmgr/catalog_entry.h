/*
 * catalog_entry.h - one definition, in the form in which it is stored.
 *
 * The body is a format byte and then pairs of keyword and value, each ended by a NUL.  It holds
 * only what differs from the table's initial values.  A keyword that the table lacks is kept.
 */
#ifndef QD_QMGR_CATALOG_ENTRY_H
#define QD_QMGR_CATALOG_ENTRY_H

#include "base/buffer.h"
#include "qmgr/attribute.h"

/* Keywords that are stored but are not attributes, whose keywords are in upper case. */
#define QD_ENTRY_TYPE "type"
#define QD_ENTRY_CREATED "created"   /* milliseconds since the epoch */
#define QD_ENTRY_ALTERED "altered"   /* the same */
#define QD_ENTRY_SUPPLIED "supplied" /* how many initial objects the queue manager has had */
#define QD_ENTRY_FILED "filed"       /* a text by which qd_catalog_filed finds it */
#define QD_ENTRY_UNTIL "until"       /* the millisecond at which it lapses */
#define QD_ENTRY_WHILE_HELD "held"   /* 1: it lapses when no connection holds it */

struct qd_entry {
	const struct qd_object_class *class;
	const char *name; /* the caller's; "" for the queue manager */
	struct qd_buffer key;
	struct qd_buffer body;
	uint64_t version; /* 0: it is not in the catalog */
};

/* Adds what starts the key, or the body, of every definition of the type. */
void qd_entry_add_key_prefix(struct qd_buffer *key, const struct qd_object_class *class);
void qd_entry_add_body_prefix(struct qd_buffer *body, const struct qd_object_class *class);

/* Checks the name, and gives every attribute its initial value.  Free it even after a failure. */
int qd_entry_init(struct qd_entry *entry, enum qd_object_type type, const char *name,
                  struct qd_error *error);
void qd_entry_free(struct qd_entry *entry);

/* Checks a stored body and takes a copy.  QD_RC_OBJECT_TYPE_ERROR: another type has the name. */
int qd_entry_load(struct qd_entry *entry, struct qd_bytes body, struct qd_error *error);

/* The stored value, else the initial one, else "".  It is valid until the entry changes. */
const char *qd_entry_text(const struct qd_entry *entry, const char *keyword);

/* The stored keywords in turn, from previous NULL; NULL after the last. */
const char *qd_entry_keyword_after(const struct qd_entry *entry, const char *previous);

/* 0 for a word, such as NOLIMIT. */
int64_t qd_entry_number(const struct qd_entry *entry, const char *keyword);
bool qd_entry_is(const struct qd_entry *entry, const char *keyword, const char *word);

/* The value must be spelled already, and lie outside the entry.  Check body.failed afterwards. */
void qd_entry_set(struct qd_entry *entry, const char *keyword, const char *value);
void qd_entry_set_number(struct qd_entry *entry, const char *keyword, int64_t number);

/* Sets it to another value, of this entry or of another. */
void qd_entry_copy(struct qd_entry *entry, const char *keyword, const struct qd_entry *from,
                   const char *from_keyword);

/* Checks each setting, sets it, and checks that the attributes go together. */
int qd_entry_apply(struct qd_entry *entry, const struct qd_setting *settings, size_t count,
                   struct qd_error *error);

#endif
