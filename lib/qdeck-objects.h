/* qdeck-objects.h - the part of qdeck.h that defines, changes and reads queues and other objects.
 */
#ifndef QDECK_OBJECTS_H
#define QDECK_OBJECTS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define QD_NAME_MAX 48 /* characters in the name of a queue or queue manager */

struct qd_connection;
struct qd_error;

/* ---- Types and attributes ---- */

enum qd_object_type {
	QD_OBJECT_QMGR,
	QD_OBJECT_QLOCAL,
	QD_OBJECT_QALIAS,
	QD_OBJECT_QMODEL,
	QD_OBJECT_QREMOTE,
	QD_OBJECT_PROCESS,
	QD_OBJECT_NAMELIST,
	QD_OBJECT_SDR, /* each CHLTYPE is a type, from here to AMQP */
	QD_OBJECT_SVR,
	QD_OBJECT_RCVR,
	QD_OBJECT_RQSTR,
	QD_OBJECT_CLUSSDR,
	QD_OBJECT_CLUSRCVR,
	QD_OBJECT_SVRCONN,
	QD_OBJECT_CLNTCONN,
	QD_OBJECT_AMQP,
	QD_OBJECT_AUTHREC, /* named by its PROFILE, OBJTYPE, ENTTYPE and ENTITY, with blanks between
	                    */
	QD_OBJECT_AUTHINFO,
	QD_OBJECT_LISTENER,
	QD_OBJECT_SERVICE,
	QD_OBJECT_COMMINFO,
	QD_OBJECT_CHLAUTH,
	QD_OBJECT_POLICY,
	QD_OBJECT_STGCLASS,
	QD_OBJECT_CFSTRUCT,
	QD_OBJECT_BUFFPOOL,
	QD_OBJECT_PSID,
	QD_OBJECT_TOPIC,
	QD_OBJECT_SUB,
};

/* An attribute as MQSC spells it: { "MAXDEPTH", "5000" }, or { "NOSHARE", NULL } for a flag. */
struct qd_setting {
	const char *keyword;
	const char *value;
};

#define QD_KEYWORD_MAX 23  /* characters in the keyword of an attribute */
#define QD_VALUE_MAX 16384 /* bytes in its value */

enum qd_attribute_kind {
	QD_KIND_NUMBER,   /* from min to max, or one of the words */
	QD_KIND_DURATION, /* such as 7d, or one of the words */
	QD_KIND_WORD,     /* one of the words */
	QD_KIND_WORDS,    /* some of the words, with commas between */
	QD_KIND_FLAG,     /* set as SHARE or NOSHARE; read as YES or NO */
	QD_KIND_TEXT,     /* up to max bytes */
	QD_KIND_NAME,     /* of another object, which need not exist; or empty */
	QD_KIND_NAMES,    /* any number of those, with commas between */
	QD_KIND_LIST,     /* texts with LFs between, up to max bytes in all */
};

enum qd_attribute_trait {
	QD_TRAIT_READ_ONLY = 1 << 0,
	QD_TRAIT_STATUS = 1 << 1,    /* read from the queue, not from its definition */
	QD_TRAIT_NO_EFFECT = 1 << 2, /* kept and shown, but nothing acts on it */
	QD_TRAIT_UNLISTED = 1 << 3,  /* a keyword that only QD_CLASS_ANY_KEYWORD lets in */
	QD_TRAIT_EXACT = 1 << 4,     /* blanks at its end count, unless there is nothing else */
	QD_TRAIT_SERVERS = 1 << 5,   /* addresses of servers, which may hold no password */
	QD_TRAIT_PATH = 1 << 6,      /* a file's full path, or empty */
};

/* One row of the table of attributes. */
struct qd_attribute {
	char keyword[QD_KEYWORD_MAX + 1];
	enum qd_attribute_kind kind;
	unsigned traits; /* the bits from 1 << 8 up are the library's own */
	int64_t min;
	int64_t max;
	char words[160]; /* with blanks between */
	char initial[QD_NAME_MAX + 1];
};

enum qd_class_trait {
	QD_CLASS_NO_EFFECT = 1 << 0,   /* such objects are kept and shown, but nothing uses them */
	QD_CLASS_ANY_KEYWORD = 1 << 1, /* it keeps keywords that its table lacks, too */
	QD_CLASS_ANY_NAME = 1 << 2,    /* a name is any text with no control character */
	QD_CLASS_TOKEN_NAME = 1 << 3,  /* a name may hold a +, as in TO.+QMNAME+ */
	QD_CLASS_HOLDS_MESSAGES = 1 << 4, /* it has a log */
	QD_CLASS_OWN_NAMES = 1 << 5,      /* it may share a name with another type of its family */
};

/* One row of the table of types. */
struct qd_object_class {
	enum qd_object_type type;
	unsigned traits;
	const char *keyword;        /* "QLOCAL" or "SDR" */
	const char *family;         /* "QUEUE" or "CHANNEL"; within one a name is used once */
	const char *noun;           /* for people */
	const char *default_object; /* gives a new object what it is not told; may be NULL */
	size_t name_max;            /* 0: there is one object of the type, with no name */
	const struct qd_attribute_table *table;
	unsigned member; /* which of a shared table's rows it has */
};

/* Every type in turn, from index 0; NULL after the last. */
const struct qd_object_class *qd_class_at(size_t index);

/* A type's attributes in the order of their keywords, from previous NULL; NULL after the last. */
const struct qd_attribute *qd_attribute_after(const struct qd_object_class *object_class,
                                              const struct qd_attribute *previous);

/* QD_RC_OBJECT_NAME_ERROR says what a name of the type is like. */
int qd_object_check_name(enum qd_object_type type, const char *name, struct qd_error *error);

/* Keywords are in any case.  QD_RC_SELECTOR_ERROR suggests the nearest one. */
int qd_attribute_find(enum qd_object_type type, const char *keyword,
                      const struct qd_attribute **attribute, struct qd_error *error);

/* Checks text, and spells it as it would be read back.  QD_RC_BAD_DATA says what is allowed. */
int qd_attribute_parse(const struct qd_attribute *attribute, const char *text,
                       char value[QD_VALUE_MAX + 1], struct qd_error *error);

/* Both at once, as a definition does it; what is read-only is refused. */
int qd_setting_parse(enum qd_object_type type, const struct qd_setting *setting,
                     const struct qd_attribute **attribute, char value[QD_VALUE_MAX + 1],
                     struct qd_error *error);

/* ---- Changing objects ---- */

enum qd_change_flag {
	QD_CHANGE_REPLACE = 1 << 0, /* define: set every attribute of an object that exists */
	QD_CHANGE_PURGE = 1 << 1,   /* delete: discard the queue's messages */
	QD_CHANGE_DEFER = 1 << 2,   /* define, alter: may wait for qd_object_flush */
	QD_CHANGE_KEEP_AUTHORITY = 1 << 3, /* delete: leave the object's records of authority */
	QD_CHANGE_AS_SET = 1 << 4, /* alter, as MQSET: SET authority will do, and ALTDATE stays */
};

struct qd_object_change {
	enum qd_object_type type;
	const char *name; /* ignored for the queue manager */
	unsigned flags;
	const char *like; /* define: stands in for the default object; may be NULL */
	const struct qd_setting *settings;
	size_t setting_count;
};

/* Each is durable when it returns, unless deferred, and is no part of the connection's unit of
 * work. */
int qd_object_define(struct qd_connection *connection, const struct qd_object_change *change,
                     struct qd_error *error);
int qd_object_alter(struct qd_connection *connection, const struct qd_object_change *change,
                    struct qd_error *error);

/*
 * Deferred changes share their syncs.  Each is checked at once and sees those before it, but only
 * this makes them sure to be durable and visible.  After a failure some may have been lost.
 */
int qd_object_flush(struct qd_connection *connection, struct qd_error *error);

/* These two fail with QD_RC_OBJECT_IN_USE if the queue is open or has uncommitted work. */
int qd_object_delete(struct qd_connection *connection, const struct qd_object_change *change,
                     struct qd_error *error);
int qd_object_clear(struct qd_connection *connection, const struct qd_object_change *change,
                    struct qd_error *error);

/* ---- Reading objects ---- */

struct qd_value {
	const struct qd_attribute *attribute;
	char *text;
};

/* Its attributes, in the order of their keywords. */
struct qd_object {
	struct qd_value *values;
	size_t count;
	struct qd_attribute *unlisted; /* the rows of those that have QD_TRAIT_UNLISTED */
};

enum qd_read_flag {
	QD_READ_STATUS = 1 << 0,    /* with the attributes that have QD_TRAIT_STATUS */
	QD_READ_OPTIONAL = 1 << 1,  /* one that is not there has no values, and is no failure */
	QD_READ_TO_CHANGE = 1 << 2, /* lock it for a deferred change that follows at once */
};

int qd_object_read(struct qd_connection *connection, enum qd_object_type type, const char *name,
                   unsigned flags, struct qd_object *object, struct qd_error *error);

/* The text of one attribute, or NULL. */
const char *qd_object_value(const struct qd_object *object, const char *keyword);
void qd_object_free(struct qd_object *object);

/* The names that match a pattern, in which * is any run of characters and ? any one; sorted. */
struct qd_names {
	char **names;
	size_t count;
};

int qd_object_names(struct qd_connection *connection, enum qd_object_type type, const char *pattern,
                    struct qd_names *names, struct qd_error *error);
void qd_names_free(struct qd_names *names);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
