/*
 * workload.c - the instances of a cluster queue, which are the best, and whose turn it is.
 *
 * An instance's merit has the rules of qdeck-workload(7) as its digits, the weightiest first.  So
 * each rule decides only among those that the earlier ones leave, and none leaves nothing.
 */
#include "qmgr/workload.h"

#include "base/name.h"
#include "qmgr/cluster.h"

#include <stdlib.h>

#define LEVEL_MAX 9 /* of a rank or a priority */
#define WEIGHT_MAX 99

enum qd_bind_mode qd_binding_of(const char *word)
{
	if (strcmp(word, "NOTFIXED") == 0)
		return QD_BIND_NOT_FIXED;
	return strcmp(word, "GROUP") == 0 ? QD_BIND_ON_GROUP : QD_BIND_ON_OPEN;
}

/* ---- Instances ---- */

static uint32_t merit_of(const struct qd_member *member, const struct qd_notice *queue,
                         bool is_preferred)
{
	const struct qd_notice channel = qd_advert_member(member->advert);
	const int64_t digits[] = {
		!qd_notice_says(queue, "PUT", "DISABLED"),
		is_preferred,
		!qd_notice_says(&channel, "SUSPEND", "YES"),
		member->presence == QD_PRESENCE_UP,
		qd_notice_number(&channel, "CLWLRANK", 0, LEVEL_MAX),
		qd_notice_number(queue, "CLWLRANK", 0, LEVEL_MAX),
		qd_notice_number(&channel, "CLWLPRTY", 0, LEVEL_MAX),
		qd_notice_number(queue, "CLWLPRTY", 0, LEVEL_MAX),
	};
	uint32_t merit = 0;

	for (size_t i = 0; i < QD_COUNT_OF(digits); i++)
		merit = merit * (LEVEL_MAX + 1) + (uint32_t)digits[i];
	return merit;
}

const struct qd_instance *qd_instance_on(const struct qd_buffer *instances, const char *qmgr)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(instances, struct qd_instance); i++)
		if (strcmp(QD_ITEMS(instances, struct qd_instance)[i].qmgr, qmgr) == 0)
			return &QD_ITEMS(instances, struct qd_instance)[i];
	return NULL;
}

/* A member that shares several clusters with this one counts once, by the first. */
static void add_instance(struct qd_buffer *instances, const struct qd_member *member,
                         const struct qd_notice *queue, bool is_preferred)
{
	const struct qd_notice channel = qd_advert_member(member->advert);
	struct qd_instance instance = {
		.merit = merit_of(member, queue, is_preferred),
		.weight = (uint32_t)qd_notice_number(&channel, "CLWLWGHT", 1, WEIGHT_MAX),
		.put_enabled = !qd_notice_says(queue, "PUT", "DISABLED"),
		.default_persistent = !qd_notice_says(queue, "DEFPSIST", "NO"),
		.default_priority =
			(uint32_t)qd_notice_number(queue, "DEFPRTY", 0, QD_PRIORITY_MAX),
		.binding = qd_binding_of(qd_notice_text(queue, "DEFBIND")),
	};

	qd_name_copy(instance.qmgr, member->qmgr);
	qd_name_copy(instance.transmission_queue, member->transmission_queue);
	if (!qd_instance_on(instances, member->qmgr))
		qd_buffer_add(instances, &instance, sizeof(instance));
}

static int read_preference(struct qd_catalog *catalog, const struct qd_entry *queue,
                           bool *is_preferred, struct qd_error *error)
{
	struct qd_entry qmgr;
	int rc = qd_catalog_read(catalog, QD_OBJECT_QMGR, NULL, &qmgr, error);

	*is_preferred =
		rc == 0 && qd_entry_is(qd_entry_is(queue, "CLWLUSEQ", "QMGR") ? &qmgr : queue,
	                               "CLWLUSEQ", "LOCAL");
	qd_entry_free(&qmgr);
	return rc;
}

static int add_local(struct qd_catalog *catalog, const struct qd_members *members,
                     const struct qd_entry *queue, struct qd_buffer *instances,
                     struct qd_error *error)
{
	struct qd_buffer advert = { 0 };
	bool is_preferred;
	int rc = read_preference(catalog, queue, &is_preferred, error);

	qd_advertise_queue(&advert, queue);
	if (rc == 0 && advert.failed)
		rc = qd_fail_memory(error);
	for (size_t i = 0; rc == 0 && i < members->count; i++) {
		const struct qd_member *self = &members->list[i];
		struct qd_bytes rest = qd_buffer_bytes(&advert);
		struct qd_notice notice;
		bool is_in = false;

		if (qd_member_is_self(self))
			rc = qd_entry_is_in(catalog, queue, self->cluster, &is_in, error);
		if (is_in && qd_advert_next(&rest, &notice))
			add_instance(instances, self, &notice, is_preferred);
	}
	qd_buffer_free(&advert);
	return rc;
}

static bool is_sought(enum qd_sought sought, const struct qd_notice *notice)
{
	if (sought == QD_SEEK_MEMBER)
		return strcmp(notice->type, QD_NOTICE_MEMBER) == 0;
	if (sought == QD_SEEK_QMGR_ALIAS)
		return strcmp(notice->type, QD_NOTICE_QMGR_ALIAS) == 0;
	return qd_notice_is_queue(notice) &&
	       (sought == QD_SEEK_QUEUE || strcmp(notice->type, "QALIAS") != 0);
}

static int add_all(struct qd_catalog *catalog, const struct qd_members *members,
                   enum qd_sought sought, const char *name, struct qd_buffer *instances,
                   struct qd_error *error)
{
	struct qd_notices notices = { .members = members };
	struct qd_entry local;
	int rc = qd_entry_init(&local, QD_OBJECT_QLOCAL, name, error);
	bool is_hidden;

	if (rc == 0 && (sought == QD_SEEK_QUEUE || sought == QD_SEEK_ALIAS_TARGET))
		rc = qd_catalog_lookup(catalog, &local, error);
	if (rc == 0 && local.version != 0)
		rc = add_local(catalog, members, &local, instances, error);
	is_hidden = local.version != 0 && instances->length == 0;
	qd_entry_free(&local);
	while (rc == 0 && !is_hidden && qd_notices_next(&notices, NULL))
		if (strcmp(notices.notice.name, name) == 0 && !qd_member_is_self(notices.member) &&
		    is_sought(sought, &notices.notice))
			add_instance(instances, notices.member, &notices.notice, false);
	return rc == QD_RC_OBJECT_TYPE_ERROR ? 0 : rc;
}

static int compare_instances(const void *left, const void *right)
{
	const struct qd_instance *a = left;
	const struct qd_instance *b = right;

	if (a->merit != b->merit)
		return a->merit > b->merit ? -1 : 1;
	return strcmp(a->qmgr, b->qmgr);
}

int qd_instances_find(struct qd_connection *connection, enum qd_sought sought, const char *name,
                      struct qd_buffer *instances, struct qd_error *error)
{
	struct qd_members members;
	int rc = qd_cluster_members(connection, QD_MEMBERS_SELF | QD_MEMBERS_OTHERS, &members,
	                            error);

	qd_buffer_clear(instances);
	if (rc == 0 && members.count > 0)
		rc = add_all(connection->catalog, &members, sought, name, instances, error);
	qd_members_free(&members);
	if (rc == 0 && instances->failed)
		rc = qd_fail_memory(error);
	if (rc == 0 && instances->length > 0)
		qsort(instances->data, QD_ITEM_COUNT(instances, struct qd_instance),
		      sizeof(struct qd_instance), compare_instances);
	return rc;
}

/* ---- Turns ---- */

/* The nth of an instance's turns falls due (n + 1/2) / weight of the way through the cycle. */
struct turn {
	uint32_t instance;
	uint32_t halves;
	uint32_t weight;
};

static int compare_turns(const void *left, const void *right)
{
	const struct turn *a = left;
	const struct turn *b = right;
	int order = (int)(a->halves * b->weight) - (int)(b->halves * a->weight);

	return order != 0 ? order : (int)a->instance - (int)b->instance;
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
	while (b != 0) {
		uint32_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

int qd_instances_cycle(const struct qd_buffer *instances, struct qd_buffer *cycle,
                       struct qd_error *error)
{
	const struct qd_instance *list = QD_ITEMS(instances, struct qd_instance);
	struct qd_buffer turns = { 0 };
	uint32_t divisor = 0;
	uint32_t best = 0;
	bool has_failed;

	while (best < QD_ITEM_COUNT(instances, struct qd_instance) &&
	       list[best].merit == list->merit)
		divisor = common_divisor(divisor, list[best++].weight);
	for (uint32_t i = 0; i < best; i++) {
		struct turn turn = { i, 1, list[i].weight / QD_MAX(divisor, 1) };

		for (; turn.halves < 2 * turn.weight; turn.halves += 2)
			qd_buffer_add(&turns, &turn, sizeof(turn));
	}
	if (turns.length > 0)
		qsort(turns.data, QD_ITEM_COUNT(&turns, struct turn), sizeof(struct turn),
		      compare_turns);
	qd_buffer_clear(cycle);
	for (size_t i = 0; i < QD_ITEM_COUNT(&turns, struct turn); i++)
		qd_buffer_add(cycle, &QD_ITEMS(&turns, struct turn)[i].instance, sizeof(uint32_t));
	has_failed = turns.failed || cycle->failed;
	qd_buffer_free(&turns);
	return has_failed ? qd_fail_memory(error) : 0;
}
