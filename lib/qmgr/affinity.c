/*
 * affinity.c - remember which member each unfinished group of a cluster queue has gone to.
 *
 * So another process can go on with a group, whatever has become of the members.  A note commits
 * with the group's first messages.  It is a named message and not a record, so that two putters
 * never conflict: the newest counts, and all expire.  Its body is the member's name, and then a NUL
 * if the group's first message has yet to come.
 *
 * Notes that are not committed cannot be read, so the connection remembers the latest groups of its
 * unit of work.  They then hold for all of its handles, as a series of MQPUT1 needs.
 */
#include "qmgr/affinity.h"

#include "base/name.h"
#include "base/os.h"
#include "qmgr/queue.h"

#include <stdio.h>

#define NOTES_QUEUE QD_INTERNAL_PREFIX "CLUSTER.GROUPS"
#define LIFE_MS (7 * 24 * 3600 * QD_MS_PER_SECOND)
#define RECENT_MAX 1024
#define NOTES_PER_FETCH 1024

struct recent {
	struct qd_affinity affinity;
	char queue[QD_NAME_MAX + 1];
};

struct key {
	struct qd_id group;
	char queue[QD_NAME_MAX + 1];
};

static struct qd_bytes spell_key(const struct qd_affinities *affinities, const struct qd_id *group,
                                 struct key *key)
{
	key->group = *group;
	qd_name_copy(key->queue, affinities->queue);
	return (struct qd_bytes){ key, sizeof(key->group) + strlen(key->queue) };
}

static int open_table(struct qd_affinities *affinities, struct qd_error *error)
{
	int rc = affinities->batch ? 0 : qd_store_batch_new(&affinities->batch, error);

	if (rc != 0 || affinities->table)
		return rc;
	return qd_queue_open_internal(affinities->connection, NOTES_QUEUE, true, &affinities->table,
	                              error);
}

static struct recent *find_recent(const struct qd_affinities *affinities, const struct qd_id *group)
{
	const struct qd_buffer *list = &affinities->connection->recent_groups;
	struct recent *recent = QD_ITEMS(list, struct recent);

	for (size_t i = QD_ITEM_COUNT(list, struct recent); i > 0; i--)
		if (qd_id_equal(&recent[i - 1].affinity.group, group) &&
		    strcmp(recent[i - 1].queue, affinities->queue) == 0)
			return &recent[i - 1];
	return NULL;
}

static void read_note(struct qd_bytes body, struct qd_affinity *affinity)
{
	(void)snprintf(affinity->qmgr, sizeof(affinity->qmgr), "%.*s", (int)body.length,
	               (const char *)body.data);
	affinity->awaits_first = body.length > strlen(affinity->qmgr);
}

int qd_affinity_find(struct qd_affinities *affinities, struct qd_affinity *affinity,
                     struct qd_error *error)
{
	const struct recent *recent = find_recent(affinities, &affinity->group);
	struct qd_cursor cursor = { 0 };
	struct qd_selection selection = { .max_count = NOTES_PER_FETCH, .cursor = &cursor };
	struct key key;
	size_t count = 1;
	int rc;

	if (recent) {
		*affinity = recent->affinity;
		return 0;
	}
	*affinity = (struct qd_affinity){ .group = affinity->group };
	selection.keys[QD_FIELD_NAME] = spell_key(affinities, &affinity->group, &key);
	for (rc = open_table(affinities, error); rc == 0 && count > 0;) {
		const struct qd_stored *notes;

		rc = qd_store_fetch(affinities->table->log, NULL, &selection, affinities->batch,
		                    error);
		notes = qd_store_batch_messages(affinities->batch, &count);
		if (rc == 0 && count > 0)
			read_note(notes[count - 1].body, affinity);
	}
	return rc;
}

static int remember(struct qd_affinities *affinities, const struct qd_affinity *affinity,
                    struct qd_error *error)
{
	struct qd_buffer *list = &affinities->connection->recent_groups;
	struct recent *recent = find_recent(affinities, &affinity->group);

	if (!recent && QD_ITEM_COUNT(list, struct recent) == RECENT_MAX) {
		list->length /= 2;
		memcpy(list->data, list->data + list->length, list->length);
	}
	if (!recent)
		recent = qd_buffer_extend(list, sizeof(*recent));
	if (!recent)
		return qd_fail_memory(error);
	recent->affinity = *affinity;
	qd_name_copy(recent->queue, affinities->queue);
	return 0;
}

int qd_affinity_keep(struct qd_affinities *affinities, struct qd_unit *unit,
                     const struct qd_affinity *affinity, bool is_news, struct qd_error *error)
{
	struct key key;
	const struct qd_stored note = {
		.envelope = { .expires_ms = qd_now_ms() + LIFE_MS, .persistent = true },
		.fields[QD_FIELD_NAME] = spell_key(affinities, &affinity->group, &key),
		.body = { affinity->qmgr, strlen(affinity->qmgr) + affinity->awaits_first },
	};
	bool is_users = unit == affinities->connection->units[QD_WORK_USER];
	int rc = is_users ? remember(affinities, affinity, error) : 0;

	if (rc != 0 || !is_news)
		return rc;
	rc = open_table(affinities, error);
	if (rc != 0)
		return rc;
	affinities->table->changed = true;
	rc = qd_unit_reserve(unit, affinities->table->log, 1, UINT32_MAX, error);
	return rc != 0 ? rc : qd_unit_put(unit, affinities->table->log, &note, error);
}

void qd_affinities_free(struct qd_affinities *affinities)
{
	qd_queue_retire(affinities->table);
	if (affinities->batch)
		qd_store_batch_free(affinities->batch);
}
