/*
 * message.c - MQCRTMH and MQDLTMH, and the properties that a message handle holds.
 *
 * The handles are the process's, since one may belong to no connection.  The mutex guards the
 * list and is_in_use; all else belongs to the call that is using the handle.
 */
#include "mqi/message.h"

#include "base/os.h"

#include <pthread.h>

#define USER_PREFIX "usr."

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mqi_message *messages;
static MQHMSG last_handle;

/* ---- Properties ---- */

const char *mqi_plain_name(const char *name)
{
	size_t length = strlen(USER_PREFIX);

	return strncmp(name, USER_PREFIX, length) == 0 && name[length] != '\0' ? name + length
	                                                                       : name;
}

struct mqi_property *mqi_properties(const struct mqi_message *message, size_t *count)
{
	*count = QD_ITEM_COUNT(&message->properties, struct mqi_property);
	return QD_ITEMS(&message->properties, struct mqi_property);
}

int mqi_message_insert(struct mqi_message *message, size_t index,
                       const struct qd_property *property, const MQPD *descriptor,
                       struct qd_error *error)
{
	struct mqi_property copy = { *property, { MQPD_DEFAULT } };
	size_t name_bytes = strlen(property->name) + 1;
	char *memory = qd_os_allocate(name_bytes + property->bytes.length + 1);
	struct mqi_property *properties;
	size_t count;

	if (!memory || !qd_buffer_extend(&message->properties, sizeof(copy))) {
		message->properties.failed = false;
		qd_os_free(memory);
		return qd_fail_memory(error);
	}
	copy.value.name = memcpy(memory, property->name, name_bytes);
	copy.value.bytes.data = memory + name_bytes;
	if (property->bytes.length > 0)
		memcpy(memory + name_bytes, property->bytes.data, property->bytes.length);
	if (descriptor)
		copy.descriptor = *descriptor;
	properties = mqi_properties(message, &count);
	memmove(properties + index + 1, properties + index, (count - index - 1) * sizeof(copy));
	properties[index] = copy;
	message->cursor += index < message->cursor;
	return 0;
}

void mqi_message_remove(struct mqi_message *message, size_t index)
{
	size_t count;
	struct mqi_property *properties = mqi_properties(message, &count);

	qd_os_free((char *)properties[index].value.name);
	memmove(properties + index, properties + index + 1,
	        (count - index - 1) * sizeof(*properties));
	message->properties.length -= sizeof(*properties);
	message->is_under_cursor &= index + 1 != message->cursor;
	message->cursor -= index < message->cursor;
}

void mqi_message_clear(struct mqi_message *message)
{
	size_t count;

	for ((void)mqi_properties(message, &count); count > 0; count--)
		mqi_message_remove(message, count - 1);
}

static int append(struct mqi_message *message, struct qd_property property, struct qd_error *error)
{
	property.name = mqi_plain_name(property.name);
	return mqi_message_insert(message, QD_ITEM_COUNT(&message->properties, struct mqi_property),
	                          &property, NULL, error);
}

int mqi_message_add_all(struct mqi_message *message, const struct qd_descriptor *descriptor,
                        struct qd_error *error)
{
	struct qd_property topic = { .name = MQI_TOPIC_PROPERTY, .type = QD_TYPE_STRING };
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < descriptor->property_count; i++)
		rc = append(message, descriptor->properties[i], error);
	if (rc != 0 || !descriptor->topic)
		return rc;
	topic.bytes = qd_bytes_of(descriptor->topic);
	return append(message, topic, error);
}

/* ---- From handles to a message ---- */

void mqi_descriptor_add(struct qd_descriptor *descriptor, struct qd_buffer *list,
                        const struct qd_property *property)
{
	if (property->type == QD_TYPE_STRING && strcmp(property->name, MQI_TOPIC_PROPERTY) == 0) {
		descriptor->topic = property->bytes.data;
		return;
	}
	qd_buffer_add(list, property, sizeof(*property));
	descriptor->properties = QD_ITEMS(list, struct qd_property);
	descriptor->property_count = QD_ITEM_COUNT(list, struct qd_property);
}

/* Leaves out the names that the descriptor has already, and what is copied for no such use. */
static int give(struct mqi_call *call, MQHMSG handle, MQLONG uses, struct qd_descriptor *descriptor)
{
	size_t earlier_count = descriptor->property_count;
	const struct mqi_property *properties;
	struct mqi_message *message;
	size_t count;
	int rc = mqi_message_find(call, handle, &message);

	if (rc != 0)
		return rc;
	properties = mqi_properties(message, &count);
	for (const struct mqi_property *property = properties; count-- > 0; property++) {
		const struct qd_descriptor earlier = { .properties = descriptor->properties,
			                               .property_count = earlier_count };

		if ((uses == 0 || (property->descriptor.CopyOptions & (uses | MQCOPY_ALL))) &&
		    strcmp(property->value.name, QD_RETAINED_PROPERTY) != 0 &&
		    !qd_property_find(&earlier, property->value.name))
			mqi_descriptor_add(descriptor, &call->connection->properties,
			                   &property->value);
	}
	return call->connection->properties.failed ? qd_fail_memory(call->error) : 0;
}

int mqi_messages_give(struct mqi_call *call, const MQPMO *pmo, bool publishes,
                      struct qd_descriptor *descriptor)
{
	static const MQLONG uses[] = { [MQACTP_FORWARD] = MQCOPY_FORWARD,
		                       [MQACTP_REPLY] = MQCOPY_REPLY,
		                       [MQACTP_REPORT] = MQCOPY_REPORT };
	MQLONG use;
	int rc = 0;

	if (pmo->Action < MQACTP_NEW || pmo->Action > MQACTP_REPORT)
		return qd_fail(call->error, MQRC_ACTION_ERROR, "there is no Action %d",
		               pmo->Action);
	use = publishes && pmo->Action == MQACTP_FORWARD ? MQCOPY_PUBLISH : uses[pmo->Action];
	qd_buffer_clear(&call->connection->properties);
	if (pmo->NewMsgHandle != MQHM_NONE)
		rc = give(call, pmo->NewMsgHandle, 0, descriptor);
	if (rc == 0 && pmo->OriginalMsgHandle != MQHM_NONE &&
	    pmo->OriginalMsgHandle != pmo->NewMsgHandle)
		rc = give(call, pmo->OriginalMsgHandle, use, descriptor);
	return rc;
}

/* ---- Handles ---- */

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

/* So that no child of fork(2) starts with the mutex held by a thread that it does not have. */
__attribute__((constructor)) static void watch_for_forks(void)
{
	(void)pthread_atfork(lock, unlock, unlock);
}

static MQHCONN owner_for(const struct mqi_call *call)
{
	return call->connection ? call->connection->handle : MQHC_UNASSOCIATED_HCONN;
}

int mqi_enter_for_message(struct mqi_call *call, MQHCONN handle, PMQLONG comp_code, PMQLONG reason)
{
	return handle == MQHC_UNASSOCIATED_HCONN ? mqi_start(call, comp_code, reason)
	                                         : mqi_enter(call, handle, comp_code, reason);
}

int mqi_message_find(struct mqi_call *call, MQHMSG handle, struct mqi_message **message)
{
	struct mqi_message *found;
	int rc = 0;

	lock();
	for (found = messages; found && found->handle != handle;)
		found = found->next;
	if (!found ||
	    (found->owner != MQHC_UNASSOCIATED_HCONN && found->owner != owner_for(call))) {
		rc = qd_fail(call->error, MQRC_HMSG_ERROR,
		             "%ld is not a message handle that this connection may use", handle);
	} else if (found->is_in_use) {
		rc = qd_fail(call->error, MQRC_MSG_HANDLE_IN_USE,
		             "another call is using the message handle");
	} else {
		found->is_in_use = true;
		call->messages[call->messages[0] != NULL] = found;
		*message = found;
	}
	unlock();
	return rc;
}

void mqi_messages_let_go(struct mqi_call *call)
{
	if (!call->messages[0])
		return;
	lock();
	for (size_t i = 0; i < QD_COUNT_OF(call->messages) && call->messages[i]; i++)
		call->messages[i]->is_in_use = false;
	unlock();
}

/* Those of an owner, or else just the one. */
static void free_those(MQHCONN owner, const struct mqi_message *one)
{
	lock();
	for (struct mqi_message **link = &messages; *link;) {
		struct mqi_message *message = *link;

		if (one ? message != one : message->owner != owner) {
			link = &message->next;
			continue;
		}
		*link = message->next;
		mqi_message_clear(message);
		qd_buffer_free(&message->properties);
		qd_os_free(message);
		if (one)
			break;
	}
	unlock();
}

void mqi_messages_free(const struct mqi_connection *connection)
{
	free_those(connection->handle, NULL);
}

static int create(struct mqi_call *call, const void *given, PMQHMSG handle)
{
	struct mqi_message *message;
	MQLONG options;
	int rc = mqi_read_options(MQI_CMHO, given, MQCMHO_VALIDATE | MQCMHO_NO_VALIDATION, &options,
	                          call->error);

	if (rc != 0)
		return rc;
	if (!handle)
		return qd_fail(call->error, MQRC_HMSG_ERROR, "Hmsg is a null pointer");
	message = qd_os_allocate(sizeof(*message));
	if (!message)
		return qd_fail_memory(call->error);
	message->owner = owner_for(call);
	message->checks_names = !(options & MQCMHO_NO_VALIDATION);
	lock();
	message->handle = ++last_handle;
	message->next = messages;
	messages = message;
	*handle = message->handle;
	unlock();
	return 0;
}

void MQCRTMH(MQHCONN Hconn, PMQVOID CrtMsgHOpts, PMQHMSG Hmsg, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter_for_message(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : create(&call, CrtMsgHOpts, Hmsg));
}

static int destroy(struct mqi_call *call, PMQHMSG handle, const void *given)
{
	struct mqi_message *message;
	MQLONG options;
	int rc = mqi_read_options(MQI_DMHO, given, MQDMHO_NONE, &options, call->error);

	if (rc == 0)
		rc = handle ? mqi_message_find(call, *handle, &message)
		            : qd_fail(call->error, MQRC_HMSG_ERROR, "Hmsg is a null pointer");
	if (rc != 0)
		return rc;
	call->messages[0] = NULL;
	free_those(message->owner, message);
	*handle = MQHM_UNUSABLE_HMSG;
	return 0;
}

void MQDLTMH(MQHCONN Hconn, PMQHMSG Hmsg, PMQVOID DltMsgHOpts, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter_for_message(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : destroy(&call, Hmsg, DltMsgHOpts));
}
