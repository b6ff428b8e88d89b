/*
 * object.c - a connection's object handles.
 *
 * Their numbers count up through the whole process, so one that is stale, or is another
 * connection's, is never taken for a live one.
 */
#include "mqi/object.h"

#include "base/os.h"
#include "format/selector.h"

#include <stdatomic.h>

static struct mqi_object **objects_of(const struct mqi_connection *connection, size_t *count)
{
	*count = QD_ITEM_COUNT(&connection->objects, struct mqi_object *);
	return QD_ITEMS(&connection->objects, struct mqi_object *);
}

/* NULL if there is none. */
static struct mqi_object **place_of(const struct mqi_connection *connection, MQHOBJ handle)
{
	size_t count;
	struct mqi_object **objects = objects_of(connection, &count);

	for (size_t i = 0; i < count; i++)
		if (objects[i]->handle == handle)
			return &objects[i];
	return NULL;
}

int mqi_object_new(struct mqi_call *call, struct mqi_object **object)
{
	static _Atomic uint64_t opened;
	struct qd_buffer *objects = &call->connection->objects;
	bool has_room = qd_buffer_reserve(objects, sizeof(struct mqi_object *));

	objects->failed = false;
	*object = has_room ? qd_os_allocate(sizeof(**object)) : NULL;
	if (!*object)
		return qd_fail_memory(call->error);
	do
		(*object)->handle = (MQHOBJ)(opened++ % MQI_HANDLE_MAX) + 1;
	while (place_of(call->connection, (*object)->handle));
	qd_buffer_add(objects, (const void *)object, sizeof(struct mqi_object *));
	return 0;
}

int mqi_object_find(struct mqi_call *call, MQHOBJ handle, struct mqi_object **object)
{
	struct mqi_object **place = place_of(call->connection, handle);

	if (!place)
		return qd_fail(call->error, MQRC_HOBJ_ERROR,
		               "%d is not the handle of an object that this connection has open",
		               handle);
	*object = *place;
	return 0;
}

int mqi_object_find_open(struct mqi_call *call, MQHOBJ handle, MQLONG options, int reason,
                         struct mqi_object **object)
{
	int rc = mqi_object_find(call, handle, object);

	if (rc == 0 && !((*object)->options & options))
		return qd_fail(call->error, reason, "the handle was not opened for this call");
	return rc;
}

void mqi_object_free(struct mqi_connection *connection, struct mqi_object *object)
{
	size_t count;
	struct mqi_object **objects = objects_of(connection, &count);

	if (!object)
		return;
	*place_of(connection, object->handle) = objects[count - 1];
	connection->objects.length -= sizeof(struct mqi_object *);
	qd_close(object->queue);
	qd_subscription_close(object->subscription);
	qd_selector_free(object->selector);
	qd_names_free(&object->triggered.names);
	qd_os_free(object);
}

/* Subscriptions go last, since a managed queue that is open cannot go with its own. */
void mqi_objects_free(struct mqi_connection *connection)
{
	size_t count;
	struct mqi_object **objects = objects_of(connection, &count);

	for (size_t i = count; i > 0; i--)
		if (!objects[i - 1]->subscription)
			mqi_object_free(connection, objects[i - 1]);
	while (connection->objects.length > 0)
		mqi_object_free(connection, objects[0]);
	qd_buffer_free(&connection->objects);
}
