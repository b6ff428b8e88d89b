/*
 * cluster_self.c - the clusters that this queue manager is in, and its own notice in each.
 *
 * M1  A CLUSRCVR that names a cluster is what makes a member.  The catalog files such channels, so
 *     a queue manager that has none finds that out in one lookup.
 * M2  Of several for one cluster the first by name speaks for it; the rest only receive.
 */
#include "qmgr/cluster.h"

#include "base/name.h"
#include "qmgr/authority.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SUSPENSIONS "CLUSTER.SUSPENDED" /* a table, with a record under each such cluster */
#define NAME_TOKEN "+QMNAME+"
#define CHANNEL_KEYWORDS                                                                           \
	"BATCHSZ CLWLPRTY CLWLRANK CLWLWGHT DESCR HBINT LONGRTY LONGTMR MAXMSGL SHORTRTY SHORTTMR SSLCIPH USEDLQ"

/* Steps past the next word of a list; false at its end. */
static bool next_word(const char **list, const char *separator, char word[QD_NAME_MAX + 1])
{
	size_t length = strcspn(*list, separator);

	(void)snprintf(word, QD_NAME_MAX + 1, "%.*s", (int)length, *list);
	*list += length;
	*list += strspn(*list, separator);
	return length > 0;
}

void qd_notice_copy(struct qd_buffer *advert, const struct qd_entry *entry, const char *keywords)
{
	char keyword[QD_NAME_MAX + 1];

	while (next_word(&keywords, " ", keyword))
		qd_notice_add(advert, keyword, qd_entry_text(entry, keyword));
}

/* ---- CLUSTER and CLUSNL ---- */

bool qd_entry_is_clustered(const struct qd_entry *entry)
{
	return !qd_entry_is(entry, "CLUSTER", "") || !qd_entry_is(entry, "CLUSNL", "");
}

/* With commas between.  They lie in the entry, or in the namelist, which the caller frees. */
static int read_clusters(struct qd_catalog *catalog, const struct qd_entry *entry,
                         struct qd_entry *namelist, const char **clusters, struct qd_error *error)
{
	const char *name = qd_entry_text(entry, "CLUSNL");
	int rc;

	*namelist = (struct qd_entry){ 0 };
	*clusters = qd_entry_text(entry, "CLUSTER");
	if (name[0] == '\0')
		return 0;
	rc = qd_entry_init(namelist, QD_OBJECT_NAMELIST, name, error);
	if (rc == 0)
		rc = qd_catalog_lookup(catalog, namelist, error);
	if (rc == 0)
		*clusters = qd_entry_text(namelist, "NAMES");
	return rc;
}

int qd_entry_is_in(struct qd_catalog *catalog, const struct qd_entry *entry, const char *cluster,
                   bool *is_in, struct qd_error *error)
{
	char name[QD_NAME_MAX + 1];
	struct qd_entry namelist;
	const char *clusters;
	int rc = read_clusters(catalog, entry, &namelist, &clusters, error);

	*is_in = false;
	while (rc == 0 && !*is_in && next_word(&clusters, ",", name))
		*is_in = strcmp(name, cluster) == 0;
	qd_entry_free(&namelist);
	return rc;
}

/* ---- Memberships ---- */

/* So one script can give each member a channel of its own.  A name that is too long is cut. */
static void name_channel(const char *receiver, const char *qmgr, char channel[QD_NAME_MAX + 1])
{
	const char *token = strstr(receiver, NAME_TOKEN);
	char whole[2 * QD_NAME_MAX + 1];

	if (token)
		(void)snprintf(whole, sizeof(whole), "%.*s%s%s", (int)(token - receiver), receiver,
		               qmgr, token + strlen(NAME_TOKEN));
	qd_name_copy(channel, token ? whole : receiver);
}

static bool is_spoken_for(const struct qd_buffer *members, const char *cluster)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(members, struct qd_member); i++)
		if (strcmp(QD_ITEMS(members, struct qd_member)[i].cluster, cluster) == 0)
			return true;
	return false;
}

static int add_self(struct qd_connection *connection, const struct qd_entry *receiver,
                    const char *cluster, struct qd_buffer *members, struct qd_error *error)
{
	struct qd_record suspension = { .key = qd_bytes_of(cluster) };
	bool is_second = is_spoken_for(members, cluster); /* M2 */
	const char *qmgr = qd_qmgr_name(connection);
	struct qd_buffer advert = { 0 };
	char channel[QD_NAME_MAX + 1];
	char id[2 * QD_NAME_MAX];
	struct qd_member *self;
	int rc = qd_record_read(connection, SUSPENSIONS, &suspension, error);

	if (rc != 0)
		return rc;
	name_channel(receiver->name, qmgr, channel);
	(void)snprintf(id, sizeof(id), "%s_%016" PRIx64, qmgr, qd_store_id(connection->store));
	qd_notice_begin(&advert, QD_NOTICE_MEMBER, qmgr);
	qd_notice_add(&advert, "CLUSTER", cluster);
	qd_notice_add(&advert, "CHANNEL", channel);
	qd_notice_add(&advert, "QMID", id);
	qd_notice_add(&advert, "SUSPEND", suspension.version != 0 ? "YES" : "NO");
	qd_notice_copy(&advert, receiver, CHANNEL_KEYWORDS);
	qd_notice_end(&advert);
	self = advert.failed ? NULL : qd_member_add(members, qd_buffer_bytes(&advert));
	qd_buffer_free(&advert);
	if (!self)
		return qd_fail_memory(error);
	qd_name_copy(self->receiver, receiver->name);
	self->transmission_queue[0] = '\0';
	self->presence = is_second ? QD_PRESENCE_FORMER : QD_PRESENCE_UP;
	return 0;
}

static int add_selves(struct qd_connection *connection, const struct qd_entry *receiver,
                      struct qd_buffer *members, struct qd_error *error)
{
	char cluster[QD_NAME_MAX + 1];
	struct qd_entry namelist;
	const char *clusters;
	int rc = read_clusters(connection->catalog, receiver, &namelist, &clusters, error);

	while (rc == 0 && next_word(&clusters, ",", cluster))
		rc = add_self(connection, receiver, cluster, members, error);
	qd_entry_free(&namelist);
	return rc;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct qd_entry *)a)->name, ((const struct qd_entry *)b)->name);
}

int qd_cluster_selves(struct qd_connection *connection, struct qd_buffer *members,
                      struct qd_error *error)
{
	struct qd_buffer found = { 0 };
	int rc = qd_catalog_filed(connection->catalog, QD_OBJECT_CLUSRCVR, /* M1 */
	                          qd_bytes_of(QD_FILED_AS_JOINING), &found, error);
	struct qd_entry *receivers = QD_ITEMS(&found, struct qd_entry);
	size_t count = QD_ITEM_COUNT(&found, struct qd_entry);

	if (count > 1)
		qsort(receivers, count, sizeof(*receivers), compare_names);
	for (size_t i = 0; rc == 0 && i < count; i++)
		if (strcmp(receivers[i].name, receivers[i].class->default_object) != 0)
			rc = add_selves(connection, &receivers[i], members, error);
	qd_entries_free(&found);
	return rc;
}

/* ---- Suspending ---- */

static int check_membership(struct qd_connection *connection, const char *cluster,
                            struct qd_error *error)
{
	const struct qd_member *self;
	struct qd_members selves;
	int rc = qd_cluster_members(connection, QD_MEMBERS_SELF, &selves, error);

	if (rc == 0)
		rc = qd_members_self(&selves, cluster, &self, error);
	qd_members_free(&selves);
	return rc;
}

int qd_cluster_suspend(struct qd_connection *connection, const char *cluster, bool suspends,
                       struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(cluster) };
	int rc = qd_authorize_control(connection, "CHG", error);

	if (rc == 0)
		rc = check_membership(connection, cluster, error);
	if (rc == 0)
		rc = qd_record_read(connection, SUSPENSIONS, &record, error);
	if (rc != 0 || suspends == (record.version != 0))
		return rc;
	rc = (suspends ? qd_record_write : qd_record_remove)(connection, SUSPENSIONS, &record,
	                                                     error);
	return qd_cluster_commit(connection, rc, error);
}
