/* removal.c - take a member that is gone out of its cluster's bucket. */
#include "net/cluster.h"

#include "net/link.h"
#include "net/roll.h"
#include "qdeck-operations.h"

#ifdef QD_HAVE_LIBNATS

static bool is_known(const struct qd_members *all, const char *cluster, const char *qmgr)
{
	for (size_t i = 0; i < all->count; i++)
		if (strcmp(all->list[i].cluster, cluster) == 0 &&
		    strcmp(all->list[i].qmgr, qmgr) == 0)
			return true;
	return false;
}

/* The bucket may have lost a member that the others still remember. */
static int remove_from(struct qd_site site, const struct qd_members *all, const char *cluster,
                       const char *qmgr, struct qd_error *error)
{
	struct qd_roll roll = { 0 };
	struct qd_link *link;
	int rc = qd_link_open(site, &link, error);

	if (rc == 0)
		rc = qd_roll_open(qd_link_client(link), cluster, &roll, error);
	if (rc == 0)
		rc = qd_roll_read(&roll, error);
	if (rc == 0 && !qd_roll_find(&roll, qmgr) && !is_known(all, cluster, qmgr))
		rc = qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "the cluster %s has no member %s",
		             cluster, qmgr);
	if (rc == 0)
		rc = qd_roll_advertise(&roll, qmgr, (struct qd_bytes){ 0 }, error);
	qd_roll_free(&roll);
	qd_link_close(link);
	return rc;
}

#else

static int remove_from(struct qd_site site, const struct qd_members *all, const char *cluster,
                       const char *qmgr, struct qd_error *error)
{
	struct qd_channel_echo echo;

	(void)all;
	(void)cluster;
	(void)qmgr;
	return qd_link_ping(site, &echo, error); /* It says what the build lacks. */
}

#endif

int qd_cluster_remove(struct qd_connection *connection, const char *cluster, const char *qmgr,
                      struct qd_error *error)
{
	const struct qd_member *self;
	struct qd_channel receiver;
	struct qd_members all;
	int rc = qd_cluster_members(connection, QD_MEMBERS_SELF | QD_MEMBERS_OTHERS, &all, error);

	if (rc == 0)
		rc = qd_members_self(&all, cluster, &self, error);
	if (rc == 0)
		rc = qd_channel_of_member(connection, &all, self, &receiver, error);
	if (rc == 0)
		rc = qd_check_may_control(connection, receiver.name, "CTRLX", error);
	if (rc == 0)
		rc = remove_from((struct qd_site){ connection, &receiver }, &all, cluster, qmgr,
		                 error);
	qd_members_free(&all);
	return rc;
}
