/*
 * balancer.c - handles on cluster queues: a put through one is a put to some of the instances.
 *
 * Such a handle has no log.  It has a leg for each instance that it uses: a plain handle, whose
 * path keeps to that member.  It keeps them until any definition changes, or the directory.
 *
 * B1  Turns are counted in the store's shared state, so all processes go round together.
 * B2  Every leg has checked its share and taken room for it before the first message is put.
 * B3  The rest of a group follows what was put of it first, whatever the binding and the merits.
 * B4  If an instance is inhibited or goes between the choice and the put, the choice is made again.
 */
#include "qmgr/balancer.h"

#include "base/hash.h"
#include "base/name.h"
#include "base/os.h"
#include "format/group.h"
#include "qmgr/affinity.h"
#include "qmgr/queue.h"
#include "qmgr/workload.h"

struct leg {
	struct qd_queue *queue; /* opened on first use */
	size_t start;           /* of its share of the present put */
	size_t count;
};

/* Neighbours in a put that are of one group, which they leave unfinished. */
struct open_group {
	struct qd_affinity affinity;
	bool is_news;
};

struct qd_balancer {
	struct qd_path path; /* as it was opened, and keeps to no member */
	bool is_loaded;
	bool is_bound;
	char member[QD_NAME_MAX + 1]; /* that it is bound to, or has last used */
	struct qd_buffer instances;
	struct qd_buffer legs; /* one for each */
	struct qd_buffer cycle;
	struct qd_affinities affinities;

	/* Of the present put. */
	struct qd_buffer choices; /* an instance for each message */
	struct qd_buffer groups;
	struct qd_buffer shares; /* the messages, by instance */
};

#define INSTANCES(balancer) QD_ITEMS(&(balancer)->instances, struct qd_instance)
#define LEGS(balancer) QD_ITEMS(&(balancer)->legs, struct leg)
#define LEG_COUNT(balancer) QD_ITEM_COUNT(&(balancer)->legs, struct leg)
#define CHOICES(balancer) QD_ITEMS(&(balancer)->choices, uint32_t)

/* ---- Instances and legs ---- */

static void unload(struct qd_balancer *balancer)
{
	balancer->is_loaded = false;
	for (size_t i = 0; i < LEG_COUNT(balancer); i++)
		qd_queue_retire(LEGS(balancer)[i].queue);
	qd_buffer_clear(&balancer->legs);
}

/* A name that no longer leads into the cluster has one instance: whatever it is here. */
static int load(struct qd_queue *handle, struct qd_error *error)
{
	struct qd_balancer *balancer = handle->balancer;
	struct qd_instance own = { .weight = 1 };
	const struct leg unopened = { 0 };
	int rc;

	unload(balancer);
	handle->generation = qd_store_generation(handle->connection->store);
	rc = qd_path_survey(handle->connection, &balancer->path, &balancer->instances, error);
	if (rc != 0)
		return rc;
	qd_name_copy(own.qmgr, qd_qmgr_name(handle->connection));
	if (balancer->instances.length == 0)
		qd_buffer_add(&balancer->instances, &own, sizeof(own));
	for (size_t i = 0; i < QD_ITEM_COUNT(&balancer->instances, struct qd_instance); i++)
		qd_buffer_add(&balancer->legs, &unopened, sizeof(unopened));
	if (balancer->instances.failed || balancer->legs.failed)
		return qd_fail_memory(error);
	rc = qd_instances_cycle(&balancer->instances, &balancer->cycle, error);
	balancer->is_loaded = rc == 0;
	return rc;
}

int qd_balancer_refresh(struct qd_queue *handle, struct qd_error *error)
{
	return handle->balancer->is_loaded && qd_queue_is_current(handle) ? 0 : load(handle, error);
}

static int find_instance(const struct qd_balancer *balancer, const char *qmgr, uint32_t *index,
                         struct qd_error *error)
{
	const struct qd_instance *instance = qd_instance_on(&balancer->instances, qmgr);

	if (!instance)
		return qd_fail_no_instance(balancer->affinities.queue, qmgr, error);
	*index = (uint32_t)(instance - INSTANCES(balancer));
	return 0;
}

static int open_leg(struct qd_queue *handle, uint32_t index, struct qd_queue **leg,
                    struct qd_error *error)
{
	struct qd_balancer *balancer = handle->balancer;
	struct qd_queue **kept = &LEGS(balancer)[index].queue;
	int rc = *kept ? 0
	               : qd_queue_open_instance(handle, INSTANCES(balancer)[index].qmgr, kept,
	                                        error);

	*leg = *kept;
	return rc;
}

/* Callers learn from the handle where their last message went, and with what context. */
static void reflect(struct qd_queue *handle, uint32_t index)
{
	struct qd_balancer *balancer = handle->balancer;
	const struct qd_queue *leg = LEGS(balancer)[index].queue;

	if (!balancer->is_bound)
		qd_name_copy(balancer->member, INSTANCES(balancer)[index].qmgr);
	handle->path.resolution = leg->path.resolution;
	handle->definition = leg->definition;
	handle->definition.shared = false;
	handle->writer.context_time_ms = leg->writer.context_time_ms;
}

int qd_balancer_present(struct qd_queue *handle, struct qd_queue **leg, struct qd_error *error)
{
	struct qd_balancer *balancer = handle->balancer;
	uint32_t index = 0;
	int rc = qd_balancer_refresh(handle, error);

	if (rc == 0 &&
	    (balancer->is_bound || qd_instance_on(&balancer->instances, balancer->member)))
		rc = find_instance(balancer, balancer->member, &index, error);
	if (rc == 0)
		rc = open_leg(handle, index, leg, error);
	if (rc == 0)
		reflect(handle, index);
	return rc;
}

const char *qd_balancer_local_queue(const struct qd_queue *handle)
{
	const struct qd_balancer *balancer = handle->balancer;

	return qd_instance_on(&balancer->instances, qd_qmgr_name(handle->connection))
	               ? balancer->affinities.queue
	               : NULL;
}

/* ---- Choosing ---- */

static uint32_t whose_turn(const struct qd_balancer *balancer, uint64_t turn)
{
	return QD_ITEMS(&balancer->cycle,
	                uint32_t)[turn % QD_ITEM_COUNT(&balancer->cycle, uint32_t)];
}

/* B1 */
static uint64_t take_turns(const struct qd_queue *handle, size_t count)
{
	return qd_store_take_turns(handle->connection->store, handle->balancer->affinities.queue,
	                           count);
}

static bool is_grouped(const struct qd_message *message)
{
	return message->descriptor && qd_message_is_grouped(message);
}

static bool ends_group(const struct qd_descriptor *descriptor)
{
	int32_t flags = descriptor->msg_flags;
	bool ends_message = !(flags & QD_MSG_SEGMENT) || (flags & QD_MSG_LAST_SEGMENT);

	return ends_message && (!(flags & QD_MSG_IN_GROUP) || (flags & QD_MSG_LAST_IN_GROUP));
}

/* Whether neighbours of one group are all of it. */
static bool is_whole(const struct qd_message *messages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (messages[i].descriptor->msg_seq_number != (int64_t)i + 1 ||
		    messages[i].descriptor->offset != 0)
			return false;
	return ends_group(messages[count - 1].descriptor);
}

static bool has_first(const struct qd_message *messages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (messages[i].descriptor->msg_seq_number == 1 &&
		    messages[i].descriptor->offset == 0)
			return true;
	return false;
}

/* Earlier parts of the present put have not been noted yet. */
static int find_group(struct qd_balancer *balancer, struct qd_affinity *affinity,
                      struct qd_error *error)
{
	const struct open_group *groups = QD_ITEMS(&balancer->groups, struct open_group);

	for (size_t i = QD_ITEM_COUNT(&balancer->groups, struct open_group); i > 0; i--) {
		if (qd_id_equal(&groups[i - 1].affinity.group, &affinity->group)) {
			*affinity = groups[i - 1].affinity;
			return 0;
		}
	}
	return qd_affinity_find(&balancer->affinities, affinity, error);
}

/*
 * B3.  A first message begins a new group of its id, unless the rest has come before it.  Unbound,
 * a new group goes by its id, so putters agree even before any of them has committed.
 */
static int choose_for_part(struct qd_balancer *balancer, const struct qd_message *messages,
                           size_t count, uint32_t *choice, struct qd_error *error)
{
	bool is_first = has_first(messages, count);
	struct open_group group = { .affinity.group = messages->group_id };
	struct qd_affinity *affinity = &group.affinity;
	int rc = find_group(balancer, affinity, error);
	bool is_begun = affinity->qmgr[0] != '\0' && (!is_first || affinity->awaits_first);

	if (rc == 0 && (is_begun || balancer->is_bound))
		rc = find_instance(balancer, is_begun ? affinity->qmgr : balancer->member, choice,
		                   error);
	else
		*choice = whose_turn(
			balancer, qd_wide_hash((struct qd_bytes){ &affinity->group, QD_ID_BYTES }));
	if (rc != 0)
		return rc;
	group.is_news = is_first || !is_begun;
	if (group.is_news)
		affinity->awaits_first = !is_first;
	qd_name_copy(affinity->qmgr, INSTANCES(balancer)[*choice].qmgr);
	qd_buffer_add(&balancer->groups, &group, sizeof(group));
	return 0;
}

/* How many of the messages are like the first: of no group, or of its group. */
static size_t measure_run(const struct qd_message *messages, size_t count)
{
	bool groups = is_grouped(messages);
	size_t run = 1;

	while (run < count && is_grouped(&messages[run]) == groups &&
	       (!groups || qd_id_equal(&messages[run].group_id, &messages->group_id)))
		run++;
	return run;
}

static int choose_for_run(struct qd_queue *handle, const struct qd_message *messages, size_t count,
                          uint32_t *choices, struct qd_error *error)
{
	struct qd_balancer *balancer = handle->balancer;
	bool goes_round = !is_grouped(messages) && !balancer->is_bound;
	uint64_t turn = goes_round ? take_turns(handle, count) : 0;
	uint32_t choice = 0;
	int rc = 0;

	if (is_grouped(messages) && !is_whole(messages, count))
		rc = choose_for_part(balancer, messages, count, &choice, error);
	else if (balancer->is_bound)
		rc = find_instance(balancer, balancer->member, &choice, error);
	else if (!goes_round)
		choice = whose_turn(balancer, take_turns(handle, 1));
	for (size_t i = 0; i < count; i++)
		choices[i] = goes_round ? whose_turn(balancer, turn + i) : choice;
	return rc;
}

static int choose(struct qd_queue *handle, const struct qd_put_request *request,
                  struct qd_error *error)
{
	struct qd_balancer *balancer = handle->balancer;
	int rc = 0;

	qd_buffer_clear(&balancer->choices);
	qd_buffer_clear(&balancer->groups);
	if (!qd_buffer_extend(&balancer->choices, request->count * sizeof(uint32_t)))
		return qd_fail_memory(error);
	for (size_t at = 0, run; rc == 0 && at < request->count; at += run) {
		run = measure_run(request->messages + at, request->count - at);
		rc = choose_for_run(handle, request->messages + at, run, CHOICES(balancer) + at,
		                    error);
	}
	for (size_t i = 0; i < LEG_COUNT(balancer); i++)
		LEGS(balancer)[i].count = 0;
	for (size_t i = 0; rc == 0 && i < request->count; i++)
		LEGS(balancer)[CHOICES(balancer)[i]].count++;
	return rc == 0 && balancer->groups.failed ? qd_fail_memory(error) : rc;
}

/* ---- Putting ---- */

static struct qd_put_request share_of(const struct qd_balancer *balancer, const struct leg *leg,
                                      struct qd_put_request request)
{
	request.messages = QD_ITEMS(&balancer->shares, struct qd_message) + leg->start;
	request.count = leg->count;
	return request;
}

/* Each share keeps the order of the put.  Going back fetches the ids that the legs have given. */
static void deal(struct qd_balancer *balancer, const struct qd_put_request *request, bool goes_back)
{
	struct qd_message *shares = QD_ITEMS(&balancer->shares, struct qd_message);
	size_t end = 0;

	for (size_t i = 0; i < LEG_COUNT(balancer); i++) {
		end += LEGS(balancer)[i].count;
		LEGS(balancer)[i].start = end;
	}
	for (size_t i = request->count; i > 0; i--) {
		struct qd_message *share =
			&shares[--LEGS(balancer)[CHOICES(balancer)[i - 1]].start];

		if (goes_back)
			request->messages[i - 1].msg_id = share->msg_id;
		else
			*share = request->messages[i - 1];
	}
}

static int admit_share(struct qd_queue *handle, uint32_t index,
                       const struct qd_put_request *request, struct qd_error *error)
{
	struct qd_balancer *balancer = handle->balancer;
	struct qd_put_request share = share_of(balancer, &LEGS(balancer)[index], *request);
	struct qd_queue *leg;
	int rc = open_leg(handle, index, &leg, error);

	if (rc == 0)
		rc = qd_put_check(leg, &share, error);
	return rc != 0 ? rc : qd_put_reserve(leg, &share, error);
}

/* B2 */
static int admit_shares(struct qd_queue *handle, const struct qd_put_request *request,
                        struct qd_error *error)
{
	struct leg *legs = LEGS(handle->balancer);

	for (uint32_t i = 0; i < LEG_COUNT(handle->balancer); i++) {
		int rc = legs[i].count > 0 ? admit_share(handle, i, request, error) : 0;

		if (rc == 0)
			continue;
		while (i-- > 0)
			if (legs[i].count > 0)
				qd_unit_unreserve(request->unit, legs[i].queue->log, legs[i].count);
		return rc;
	}
	return 0;
}

static int put_shares(struct qd_queue *handle, const struct qd_put_request *request,
                      struct qd_error *error)
{
	struct qd_balancer *balancer = handle->balancer;
	int rc;

	qd_buffer_clear(&balancer->shares);
	if (!qd_buffer_extend(&balancer->shares, request->count * sizeof(struct qd_message)))
		return qd_fail_memory(error);
	deal(balancer, request, false);
	rc = admit_shares(handle, request, error);
	if (rc != 0)
		return rc;
	for (size_t i = 0; rc == 0 && i < LEG_COUNT(balancer); i++) {
		const struct leg *leg = &LEGS(balancer)[i];
		struct qd_put_request share = share_of(balancer, leg, *request);

		if (share.count > 0)
			rc = qd_put_reserved(leg->queue, &share, error);
	}
	if (rc != 0)
		qd_unit_doom(request->unit);
	deal(balancer, request, true);
	return rc;
}

static int keep_groups(struct qd_balancer *balancer, struct qd_unit *unit, struct qd_error *error)
{
	const struct open_group *groups = QD_ITEMS(&balancer->groups, struct open_group);
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&balancer->groups, struct open_group); i++)
		rc = qd_affinity_keep(&balancer->affinities, unit, &groups[i].affinity,
		                      groups[i].is_news, error);
	if (rc != 0)
		qd_unit_doom(unit);
	return rc;
}

static int put_to_chosen(struct qd_queue *handle, const struct qd_put_request *request,
                         struct qd_error *error)
{
	struct qd_balancer *balancer = handle->balancer;
	struct qd_queue *leg;
	uint32_t last;
	int rc = qd_balancer_refresh(handle, error);

	if (rc == 0)
		rc = choose(handle, request, error);
	if (rc != 0)
		return rc;
	last = CHOICES(balancer)[request->count - 1];
	rc = open_leg(handle, last, &leg, error);
	if (rc == 0)
		rc = LEGS(balancer)[last].count == request->count
		             ? qd_put_into(leg, request, error)
		             : put_shares(handle, request, error);
	if (rc != 0)
		return rc;
	reflect(handle, last);
	return keep_groups(balancer, request->unit, error);
}

/* B4 */
static bool was_overtaken(const struct qd_queue *handle, int reason)
{
	return (reason == QD_RC_PUT_INHIBITED || qd_is_unresolved(reason)) &&
	       !qd_queue_is_current(handle);
}

int qd_balance(struct qd_queue *handle, const struct qd_put_request *request,
               struct qd_error *error)
{
	struct qd_queue *leg;
	int rc;

	if (request->count == 0) {
		rc = qd_balancer_present(handle, &leg, error);
		return rc != 0 ? rc : qd_put_into(leg, request, error);
	}
	do
		rc = put_to_chosen(handle, request, error);
	while (was_overtaken(handle, rc));
	return rc;
}

/* ---- Handles ---- */

int qd_balancer_start(struct qd_queue *handle, struct qd_error *error)
{
	struct qd_balancer *balancer = qd_os_allocate(sizeof(*balancer));
	enum qd_bind_mode binding = handle->binding ? handle->binding : handle->path.binding;
	struct qd_queue *leg;
	int rc;

	if (!balancer)
		return qd_fail_memory(error);
	handle->balancer = balancer;
	balancer->path = handle->path;
	balancer->path.member[0] = '\0';
	balancer->affinities.connection = handle->connection;
	qd_name_copy(balancer->affinities.queue, handle->path.resolution.queue);
	rc = load(handle, error);
	if (rc != 0)
		return rc;
	balancer->is_bound = binding == QD_BIND_ON_OPEN;
	if (balancer->is_bound)
		qd_name_copy(balancer->member,
		             INSTANCES(balancer)[whose_turn(balancer, take_turns(handle, 1))].qmgr);
	return qd_balancer_present(handle, &leg, error);
}

int qd_balancer_reduce(struct qd_queue **handle, struct qd_error *error)
{
	struct qd_queue *leg;
	int rc = qd_queue_open_instance(*handle, (*handle)->balancer->member, &leg, error);

	qd_queue_free(*handle);
	*handle = leg;
	return rc;
}

void qd_balancer_free(struct qd_balancer *balancer)
{
	if (!balancer)
		return;
	unload(balancer);
	qd_affinities_free(&balancer->affinities);
	qd_buffer_free(&balancer->instances);
	qd_buffer_free(&balancer->legs);
	qd_buffer_free(&balancer->cycle);
	qd_buffer_free(&balancer->choices);
	qd_buffer_free(&balancer->groups);
	qd_buffer_free(&balancer->shares);
	qd_os_free(balancer);
}
