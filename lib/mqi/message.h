/* message.h - message handles, which hold properties between calls. */
#ifndef QD_MQI_MESSAGE_H
#define QD_MQI_MESSAGE_H

#include "mqi/call.h"

#define MQI_TOPIC_PROPERTY "MQTopicString"

struct mqi_property {
	struct qd_property
		value; /* its name starts the memory that it owns; bytes end with a NUL */
	MQPD descriptor;
};

struct mqi_message {
	MQHMSG handle;
	MQHCONN owner; /* or MQHC_UNASSOCIATED_HCONN */
	bool checks_names;
	bool is_in_use;
	struct qd_buffer properties; /* struct mqi_property */
	size_t cursor;               /* the index after that of the property last inquired of */
	bool is_under_cursor;        /* that property is still there */
	struct mqi_message *next;
};

/* ---- message.c ---- */

/* As mqi_enter, but MQHC_UNASSOCIATED_HCONN is allowed and leaves the call with no connection. */
int mqi_enter_for_message(struct mqi_call *call, MQHCONN handle, PMQLONG comp_code, PMQLONG reason);

/* It is the call's until mqi_leave. */
int mqi_message_find(struct mqi_call *call, MQHMSG handle, struct mqi_message **message);
void mqi_messages_let_go(struct mqi_call *call);
void mqi_messages_free(const struct mqi_connection *connection);

struct mqi_property *mqi_properties(const struct mqi_message *message, size_t *count);

/* Copies the property in before the one at index.  descriptor may be NULL. */
int mqi_message_insert(struct mqi_message *message, size_t index,
                       const struct qd_property *property, const MQPD *descriptor,
                       struct qd_error *error);
void mqi_message_remove(struct mqi_message *message, size_t index);
void mqi_message_clear(struct mqi_message *message);

/* The descriptor's properties, and its topic as one more. */
int mqi_message_add_all(struct mqi_message *message, const struct qd_descriptor *descriptor,
                        struct qd_error *error);

/* The reverse, for one property.  list holds the descriptor's, and may fail. */
void mqi_descriptor_add(struct qd_descriptor *descriptor, struct qd_buffer *list,
                        const struct qd_property *property);

/* Gives the descriptor of a put the properties of the MQPMO's two handles. */
int mqi_messages_give(struct mqi_call *call, const MQPMO *pmo, bool publishes,
                      struct qd_descriptor *descriptor);

/* The name without usr. before it, which says nothing more. */
const char *mqi_plain_name(const char *name);

/* ---- value.c ---- */

/* A value as a program has it. */
struct mqi_value {
	MQLONG type;
	MQLONG encoding;
	MQLONG ccsid;
};

/* The property points into data or scratch. */
int mqi_value_read(struct mqi_value form, MQLONG length, const void *data,
                   struct qd_buffer *scratch, struct qd_property *property, struct qd_error *error);

/* Gives the property another type, if MQ allows that.  It may then point into scratch. */
int mqi_value_retype(struct qd_property *property, MQLONG type, struct qd_buffer *scratch,
                     struct qd_error *error);

/* Text that the code page cannot hold stays UTF-8, with MQRC_PROP_VALUE_NOT_CONVERTED. */
int mqi_value_write(const struct qd_property *property, struct mqi_value *form,
                    struct qd_buffer *out, struct qd_error *error);

#endif
