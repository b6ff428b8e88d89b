/*
 * cluster_directory.c - the copy of the other members' adverts, from which names are resolved.
 *
 * D1  A member is one record: its presence, and then its advert.  It is written only if it differs,
 *     in a commit that raises the generation, so a handle may keep what it has read.
 * D2  Its transmission queue is defined before anything can resolve to it.
 * D3  A member that leaves keeps its record, so that what waits for it still has a sender.
 */
#include "qmgr/cluster.h"

#include "base/hash.h"
#include "base/name.h"
#include "base/os.h"
#include "qdeck-operations.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define TABLE "CLUSTER.MEMBERS"
#define TRANSMIT_PREFIX "SYSTEM.CLUSTER.TRANSMIT."
#define TRANSMIT_ROOM (QD_NAME_MAX - (sizeof(TRANSMIT_PREFIX) - 1))
#define HASH_DIGITS 8

/* ---- Members ---- */

/* A channel's name that does not fit gives its plain start, and a hash of the whole. */
static void name_transmission_queue(const char *channel, char name[QD_NAME_MAX + 1])
{
	size_t plain = strcspn(channel, "+");

	if (channel[plain] == '\0' && plain <= TRANSMIT_ROOM)
		(void)snprintf(name, QD_NAME_MAX + 1, TRANSMIT_PREFIX "%.*s", (int)plain, channel);
	else
		(void)snprintf(name, QD_NAME_MAX + 1, TRANSMIT_PREFIX "%.*s%08" PRIX32,
		               (int)QD_MIN(plain, TRANSMIT_ROOM - HASH_DIGITS), channel,
		               (uint32_t)qd_wide_hash(qd_bytes_of(channel)));
}

static struct qd_member member_of(struct qd_bytes advert)
{
	struct qd_notice notice = qd_advert_member(advert);
	struct qd_member member = { .advert = advert };

	qd_name_copy(member.cluster, qd_notice_text(&notice, "CLUSTER"));
	qd_name_copy(member.qmgr, notice.name);
	qd_name_copy(member.channel, qd_notice_text(&notice, "CHANNEL"));
	name_transmission_queue(member.channel, member.transmission_queue);
	return member;
}

struct qd_member *qd_member_add(struct qd_buffer *members, struct qd_bytes advert)
{
	void *copy = qd_os_allocate(advert.length);
	struct qd_member *member = copy ? qd_buffer_extend(members, sizeof(*member)) : NULL;

	if (!member) {
		qd_os_free(copy);
		return NULL;
	}
	*member = member_of(advert);
	member->advert.data = memcpy(copy, advert.data, advert.length);
	return member;
}

static int compare_members(const void *left, const void *right)
{
	const struct qd_member *a = left;
	const struct qd_member *b = right;
	int order = strcmp(a->cluster, b->cluster);

	if (order == 0)
		order = strcmp(a->qmgr, b->qmgr);
	return order != 0 ? order : strcmp(a->channel, b->channel);
}

void qd_members_free(struct qd_members *members)
{
	for (size_t i = 0; i < members->count; i++)
		qd_os_free((void *)members->list[i].advert.data);
	qd_os_free(members->list);
	*members = (struct qd_members){ 0 };
}

bool qd_member_is_self(const struct qd_member *member)
{
	return member->receiver[0] != '\0';
}

int qd_members_self(const struct qd_members *members, const char *cluster,
                    const struct qd_member **self, struct qd_error *error)
{
	for (size_t i = 0; i < members->count; i++) {
		*self = &members->list[i];
		if (qd_member_is_self(*self) && strcmp((*self)->cluster, cluster) == 0)
			return 0;
	}
	*self = NULL;
	return qd_fail(
		error, QD_RC_UNKNOWN_OBJECT_NAME,
		"this queue manager is not in the cluster %.48s, for no CLUSRCVR channel names it",
		cluster);
}

bool qd_notices_next(struct qd_notices *notices, const char *type)
{
	for (;;) {
		while (qd_advert_next(&notices->rest, &notices->notice))
			if (!type || strcmp(notices->notice.type, type) == 0)
				return true;
		if (notices->next == notices->members->count)
			return false;
		notices->member = &notices->members->list[notices->next++];
		notices->rest = notices->member->advert;
	}
}

/* ---- Reading ---- */

/* A record that is written during the reading comes twice, and the second is the newer. */
static int take_record(void *context, const struct qd_record *record, struct qd_error *error)
{
	struct qd_buffer *members = context;
	struct qd_scanner value = qd_scanner_of(record->value.data, record->value.length);
	uint8_t presence = qd_scan_byte(&value);
	struct qd_bytes advert = qd_scan_bytes(&value, value.left);
	struct qd_member *member;
	bool is_joined = false;

	if (presence > QD_PRESENCE_FORMER || !qd_advert_is_valid(advert))
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "a record of " QD_INTERNAL_PREFIX TABLE " cannot be understood");
	member = qd_member_add(members, advert);
	if (!member)
		return qd_fail_memory(error);
	for (struct qd_member *earlier = QD_ITEMS(members, struct qd_member); earlier < member;
	     earlier++) {
		is_joined |= qd_member_is_self(earlier) &&
		             strcmp(earlier->cluster, member->cluster) == 0;
		if (compare_members(earlier, member) == 0)
			earlier->presence = QD_PRESENCE_FORMER;
	}
	member->presence = is_joined ? presence : QD_PRESENCE_FORMER;
	return 0;
}

static void keep_those(struct qd_members *members, unsigned flags)
{
	size_t kept = 0;

	for (size_t i = 0; i < members->count; i++) {
		const struct qd_member *member = &members->list[i];
		unsigned needed = qd_member_is_self(member) ? QD_MEMBERS_SELF : QD_MEMBERS_OTHERS;

		if (member->presence == QD_PRESENCE_FORMER)
			needed |= QD_MEMBERS_FORMER;
		if ((flags & needed) == needed)
			members->list[kept++] = *member;
		else
			qd_os_free((void *)member->advert.data);
	}
	members->count = kept;
}

int qd_cluster_members(struct qd_connection *connection, unsigned flags, struct qd_members *members,
                       struct qd_error *error)
{
	struct qd_buffer found = { 0 };
	int rc = qd_cluster_selves(connection, &found, error);

	if (rc == 0 && (flags & (QD_MEMBERS_OTHERS | QD_MEMBERS_OBJECTS)) &&
	    (found.length > 0 || (flags & QD_MEMBERS_FORMER)))
		rc = qd_record_each(connection, TABLE, take_record, &found, error);
	members->list = QD_ITEMS(&found, struct qd_member);
	members->count = QD_ITEM_COUNT(&found, struct qd_member);
	if (members->count > 1)
		qsort(members->list, members->count, sizeof(*members->list), compare_members);
	keep_those(members, flags | QD_MEMBERS_SELF | QD_MEMBERS_OTHERS);
	for (size_t i = 0; rc == 0 && (flags & QD_MEMBERS_OBJECTS) && i < members->count; i++)
		if (qd_member_is_self(&members->list[i]))
			rc = qd_cluster_advertise(connection, members, &members->list[i], error);
	keep_those(members, rc == 0 ? flags : 0);
	return rc;
}

uint64_t qd_cluster_generation(const struct qd_connection *connection)
{
	return qd_store_generation(connection->store);
}

/* ---- Writing ---- */

int qd_cluster_commit(struct qd_connection *connection, int rc, struct qd_error *error)
{
	struct qd_error ignored;

	if (rc != 0) {
		(void)qd_back_out(connection, 0, &ignored);
		return rc;
	}
	qd_unit_raise_generation(connection->units[QD_WORK_USER]);
	return qd_commit(connection, error);
}

/* D2.  It is spared whatever the default object has that would stop, divert or drop messages. */
static int ensure_transmission_queue(struct qd_catalog *catalog, const char *name,
                                     struct qd_error *error)
{
	static const struct qd_setting settings[] = {
		{ "USAGE", "XMITQ" },
		{ "MAXMSGL", "104857600" },
		{ "MAXDEPTH", "999999999" },
		{ "PUT", "ENABLED" },
		{ "GET", "ENABLED" },
		{ "CAPEXPRY", "NOLIMIT" },
		{ "QSGDISP", "QMGR" },
		{ "CLUSTER", "" },
		{ "CLUSNL", "" },
		{ "STREAMQ", "" },
		{ "INITQ", "" },
		{ "BOTHRESH", "0" },
	};
	const struct qd_object_change change = { .type = QD_OBJECT_QLOCAL,
		                                 .name = name,
		                                 .settings = settings,
		                                 .setting_count = QD_COUNT_OF(settings) };
	struct qd_entry entry;
	int rc = qd_entry_init(&entry, change.type, name, error);

	if (rc == 0)
		rc = qd_catalog_lookup(catalog, &entry, error);
	if (rc == 0 && entry.version == 0)
		rc = qd_catalog_change(catalog, QD_CATALOG_DEFINE, &change, error);
	qd_entry_free(&entry);
	return rc == QD_RC_OBJECT_ALREADY_EXISTS ? 0 : rc;
}

/* D1 */
static int store(struct qd_connection *connection, const struct qd_member *member,
                 struct qd_bytes value, struct qd_error *error)
{
	char key[3 * (QD_NAME_MAX + 1)];
	struct qd_record record = { 0 };
	int rc;

	(void)snprintf(key, sizeof(key), "%s %s %s", member->cluster, member->qmgr,
	               member->channel);
	record.key = qd_bytes_of(key);
	rc = qd_record_read(connection, TABLE, &record, error);
	if (rc != 0 || qd_bytes_equal(record.value, value))
		return rc;
	record.value = value;
	return qd_cluster_commit(connection, qd_record_write(connection, TABLE, &record, error),
	                         error);
}

int qd_cluster_learn(struct qd_connection *connection, const char *channel, struct qd_bytes advert,
                     enum qd_presence presence, struct qd_error *error)
{
	struct qd_member member;
	uint8_t *value;
	int rc = qd_check_may_control(connection, channel, "CTRL", error);

	if (rc != 0)
		return rc;
	if (!qd_advert_is_valid(advert))
		return qd_fail(error, QD_RC_BAD_DATA, "that is not a member's advert");
	member = member_of(advert);
	if (presence != QD_PRESENCE_FORMER)
		rc = ensure_transmission_queue(connection->catalog, member.transmission_queue,
		                               error);
	if (rc != 0)
		return rc;
	value = qd_os_allocate(1 + advert.length);
	if (!value)
		return qd_fail_memory(error);
	value[0] = (uint8_t)presence;
	memcpy(value + 1, advert.data, advert.length);
	rc = store(connection, &member, (struct qd_bytes){ value, 1 + advert.length }, error);
	qd_os_free(value);
	return rc;
}
