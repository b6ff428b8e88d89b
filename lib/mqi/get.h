/* get.h - one MQGET: finding a message (get.c), and handing it to the program (deliver.c). */
#ifndef QD_MQI_GET_H
#define QD_MQI_GET_H

#include "mqi/object.h"

#define MQI_BROWSING (MQGMO_BROWSE_FIRST | MQGMO_BROWSE_NEXT | MQGMO_BROWSE_MSG_UNDER_CURSOR)

struct mqi_get {
	struct mqi_call *call;
	struct mqi_object *object;
	struct mqi_message *properties; /* the message handle, if there is one */
	MQMD md;
	MQGMO gmo;
	void *buffer;
	size_t buffer_length;
	size_t data_length;
	bool is_persistent;
};

/* Set by libmqmcb for a COBOL program that could not read MQ's structures in C's byte order. */
extern _Thread_local bool mqi_caller_is_big_endian;

/* Fills in all that the call yields.  MQRC_TRUNCATED_MSG_FAILED has done so too. */
int mqi_deliver(struct mqi_get *get, const struct qd_message *message, struct qd_error *error);

void mqi_token_of(const struct qd_message *message, MQBYTE16 token);

#endif
