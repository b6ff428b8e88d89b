/*
 * membership.c - advertise this member, show that it is alive, and copy what the others advertise.
 *
 * E1  It is the receiver that pulses, so a member is up just while it takes messages in.
 * E2  A member advertises before it learns of any other.  So whoever gets a message from it can
 *     find the way back.
 * E3  A name belongs to the queue manager that advertised it first, until it is removed.
 * E4  Only a removal ends a membership.  One that the bucket has merely lost is down.
 * E5  With each pulse a member sees that the bucket still has its advert.
 * E6  A member whose channel has the name of this one is not known, for what was sent to it would
 *     go round for ever.  One whose channel has the name of an SDR gets no sender, so it is down.
 */
#include "net/membership.h"

#ifdef QD_HAVE_LIBNATS

#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "format/advert.h"
#include "net/roll.h"

#define ROUND_MS 250
#define PULSE_SECONDS_MAX 5
#define PULSES_MISSED 3 /* make a member down */

/* This member's place in one cluster. */
struct seat {
	struct qd_roll roll;
	struct qd_buffer advert; /* as the definitions would have it */
	bool is_listed;
	bool has_told_of_clash;
	int64_t pulse_deadline; /* 0 until it has pulsed */
};

#define SEATS(membership) QD_ITEMS(&(membership)->seats, struct seat)
#define SEAT_COUNT(membership) QD_ITEM_COUNT(&(membership)->seats, struct seat)

static struct qd_connection *connection_of(const struct qd_membership *membership)
{
	return membership->agent->site.connection;
}

/* ---- Seats ---- */

static int find_seat(struct qd_membership *membership, const char *cluster, struct seat **seat,
                     struct qd_error *error)
{
	for (size_t i = 0; i < SEAT_COUNT(membership); i++) {
		*seat = &SEATS(membership)[i];
		if (strcmp((*seat)->roll.cluster, cluster) == 0)
			return 0;
	}
	*seat = qd_buffer_extend(&membership->seats, sizeof(**seat));
	if (!*seat)
		return qd_fail_memory(error);
	**seat = (struct seat){ 0 };
	return qd_roll_open(qd_link_client(membership->agent->link), cluster, &(*seat)->roll,
	                    error);
}

/* Another of this queue manager's channels may have taken over, and then nothing is to be said. */
static int vacate(struct qd_membership *membership, struct seat *seat, struct qd_error *error)
{
	const char *qmgr = qd_qmgr_name(connection_of(membership));
	const struct qd_member *speaker;
	struct qd_members selves;
	int rc = qd_cluster_members(connection_of(membership), QD_MEMBERS_SELF, &selves, error);

	if (rc == 0 && qd_members_self(&selves, seat->roll.cluster, &speaker, error) != 0)
		rc = qd_roll_advertise(&seat->roll, qmgr, (struct qd_bytes){ 0 }, error);
	else if (rc == 0 && strcmp(speaker->channel, membership->agent->site.channel->name) == 0)
		rc = qd_roll_pulse(&seat->roll, qmgr, 0, error);
	qd_members_free(&selves);
	return rc;
}

/* A goodbye that cannot be said leaves the member to be found down. */
static void drop_seat(struct qd_membership *membership, size_t index, bool is_linked)
{
	struct seat *seat = &SEATS(membership)[index];
	struct qd_error ignored;

	if (is_linked && seat->pulse_deadline != 0)
		(void)vacate(membership, seat, &ignored);
	qd_roll_free(&seat->roll);
	qd_buffer_free(&seat->advert);
	*seat = SEATS(membership)[SEAT_COUNT(membership) - 1];
	membership->seats.length -= sizeof(*seat);
}

static int take_seat(struct qd_membership *membership, const struct qd_member *self,
                     struct qd_error *error)
{
	struct seat *seat;
	int rc = find_seat(membership, self->cluster, &seat, error);

	if (rc != 0)
		return rc;
	seat->is_listed = true;
	seat->roll.has_changed = true; /* a transmission queue may have been deleted */
	qd_buffer_clear(&seat->advert);
	qd_buffer_add(&seat->advert, self->advert.data, self->advert.length);
	return seat->advert.failed ? qd_fail_memory(error) : 0;
}

static int read_definitions(struct qd_membership *membership, struct qd_error *error)
{
	struct qd_connection *connection = connection_of(membership);
	struct qd_members selves;
	int rc;

	membership->has_listed = true;
	membership->generation = qd_cluster_generation(connection);
	rc = qd_cluster_members(connection, QD_MEMBERS_SELF | QD_MEMBERS_OBJECTS, &selves, error);
	for (size_t i = 0; i < SEAT_COUNT(membership); i++)
		SEATS(membership)[i].is_listed = false;
	for (size_t i = 0; rc == 0 && i < selves.count; i++)
		if (strcmp(selves.list[i].channel, membership->agent->site.channel->name) == 0)
			rc = take_seat(membership, &selves.list[i], error);
	qd_members_free(&selves);
	for (size_t i = SEAT_COUNT(membership); rc == 0 && i > 0; i--)
		if (!SEATS(membership)[i - 1].is_listed)
			drop_seat(membership, i - 1, true);
	return rc;
}

/* ---- Speaking ---- */

/* E3 */
static int advertise(struct seat *seat, struct qd_error *error)
{
	struct qd_bytes advert = qd_buffer_bytes(&seat->advert);
	struct qd_notice self = qd_advert_member(advert);
	const struct qd_peer *holder = qd_roll_find(&seat->roll, self.name);
	struct qd_bytes held = holder ? qd_buffer_bytes(&holder->advert) : (struct qd_bytes){ 0 };
	struct qd_notice other = qd_advert_member(held);

	if (held.length > 0 && !qd_notice_says(&other, "QMID", qd_notice_text(&self, "QMID"))) {
		seat->pulse_deadline = 0;
		return qd_fail(
			error, QD_RC_OBJECT_IN_USE,
			"the cluster has another queue manager named %s; if that one is gone "
			"for good, RESET CLUSTER(%s) QMNAME(%s) ACTION(FORCEREMOVE)",
			self.name, seat->roll.cluster, self.name);
	}
	return qd_bytes_equal(held, advert)
	               ? 0
	               : qd_roll_advertise(&seat->roll, self.name, advert, error);
}

/* E1 */
static int pulse(struct seat *seat, struct qd_error *error)
{
	struct qd_notice self = qd_advert_member(qd_buffer_bytes(&seat->advert));
	int64_t seconds = qd_notice_number(&self, "HBINT", 0, PULSE_SECONDS_MAX);

	if (seconds == 0)
		seconds = PULSE_SECONDS_MAX;
	seat->pulse_deadline = qd_deadline_after(seconds * QD_MS_PER_SECOND);
	return qd_roll_pulse(&seat->roll, self.name, seconds * PULSES_MISSED, error);
}

/* ---- Listening ---- */

static int learn(const struct qd_membership *membership, struct qd_bytes advert,
                 enum qd_presence presence, struct qd_error *error)
{
	return qd_cluster_learn(connection_of(membership), membership->agent->site.channel->name,
	                        advert, presence, error);
}

static bool is_defined_sender(const struct qd_membership *membership, const char *channel)
{
	struct qd_object sender = { 0 };
	struct qd_error ignored;
	bool is_defined = qd_object_read(connection_of(membership), QD_OBJECT_SDR, channel,
	                                 QD_READ_OPTIONAL, &sender, &ignored) == 0 &&
	                  sender.count > 0;

	qd_object_free(&sender);
	return is_defined;
}

/* E6 */
static int learn_peer(const struct qd_membership *membership, struct seat *seat,
                      const struct qd_peer *peer, struct qd_error *error)
{
	struct qd_bytes advert = qd_buffer_bytes(&peer->advert);
	struct qd_notice member = qd_advert_member(advert);
	const char *channel = qd_notice_text(&member, "CHANNEL");
	bool is_own = strcmp(channel, membership->agent->site.channel->name) == 0;

	if (!is_own && !is_defined_sender(membership, channel))
		return learn(membership, advert, peer->presence, error);
	if (!seat->has_told_of_clash && is_own)
		qd_agent_note(membership->agent,
		              "nothing is sent to the member %s, whose channel has this name too; "
		              "rename one, or remove that member with RESET CLUSTER",
		              member.name);
	else if (!seat->has_told_of_clash)
		qd_agent_note(membership->agent,
		              "messages for the member %s wait, since the SDR %s has the name of "
		              "its channel; delete that SDR, which the cluster does not need",
		              member.name, channel);
	seat->has_told_of_clash = true;
	return learn(membership, advert, is_own ? QD_PRESENCE_FORMER : QD_PRESENCE_DOWN, error);
}

/* E4.  For one that is known here, and that the bucket no longer shows in that form. */
static int reconsider(const struct qd_membership *membership, const struct qd_roll *roll,
                      const struct qd_member *known, struct qd_error *error)
{
	const struct qd_peer *peer = qd_roll_find(roll, known->qmgr);
	struct qd_notice shown;

	if (!peer || peer->advert.length == 0)
		return learn(membership, known->advert,
		             peer && peer->is_removed ? QD_PRESENCE_FORMER : QD_PRESENCE_DOWN,
		             error);
	shown = qd_advert_member(qd_buffer_bytes(&peer->advert));
	return qd_notice_says(&shown, "CHANNEL", known->channel)
	               ? 0
	               : learn(membership, known->advert, QD_PRESENCE_FORMER, error);
}

static int copy_roll(const struct qd_membership *membership, struct seat *seat,
                     struct qd_error *error)
{
	struct qd_roll *roll = &seat->roll;
	const struct qd_peer *self = qd_roll_find(roll, qd_qmgr_name(connection_of(membership)));
	const struct qd_peer *peers = QD_ITEMS(&roll->peers, struct qd_peer);
	struct qd_members known;
	int rc = qd_cluster_members(connection_of(membership), QD_MEMBERS_OTHERS, &known, error);

	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&roll->peers, struct qd_peer); i++)
		if (&peers[i] != self && peers[i].advert.length > 0)
			rc = learn_peer(membership, seat, &peers[i], error);
	for (size_t i = 0; rc == 0 && i < known.count; i++)
		if (strcmp(known.list[i].cluster, roll->cluster) == 0)
			rc = reconsider(membership, roll, &known.list[i], error);
	qd_members_free(&known);
	if (roll->has_met_nonsense)
		qd_agent_note(membership->agent,
		              "passing over what is no advert of this version, in bucket %s",
		              roll->bucket.name);
	roll->has_changed = roll->has_met_nonsense = false;
	return rc;
}

/* ---- Rounds ---- */

/* E2.  The first pulse is read back, for only then can the others' be judged. */
static int tend_seat(struct qd_membership *membership, struct seat *seat, struct qd_error *error)
{
	bool is_first = seat->pulse_deadline == 0;
	bool is_due = is_first || qd_deadline_left_ms(seat->pulse_deadline) == 0;
	int rc = 0;

	if (is_due && !is_first) /* E5 */
		rc = qd_roll_verify(&seat->roll, qd_qmgr_name(connection_of(membership)), error);
	if (rc == 0)
		rc = qd_roll_read(&seat->roll, error);
	if (rc == 0)
		rc = advertise(seat, error);
	if (rc == 0 && is_due)
		rc = pulse(seat, error);
	if (rc == 0 && is_first)
		rc = qd_roll_read(&seat->roll, error);
	return rc == 0 && seat->roll.has_changed ? copy_roll(membership, seat, error) : rc;
}

static int make_round(struct qd_membership *membership, struct qd_error *error)
{
	int rc = 0;

	if (!membership->has_listed ||
	    membership->generation != qd_cluster_generation(connection_of(membership)))
		rc = read_definitions(membership, error);
	for (size_t i = 0; rc == 0 && i < SEAT_COUNT(membership); i++)
		rc = tend_seat(membership, &SEATS(membership)[i], error);
	return rc;
}

/* A short run makes two rounds, since the topics that it learns decide what it has to advertise. */
int qd_membership_tend(struct qd_membership *membership, struct qd_error *error)
{
	bool is_first = !membership->has_listed;
	int rc;

	if (!membership->agent->site.channel->is_clustered ||
	    qd_deadline_left_ms(membership->deadline) > 0)
		return 0;
	rc = make_round(membership, error);
	if (rc == 0 && is_first)
		rc = make_round(membership, error);
	membership->deadline = qd_deadline_after(ROUND_MS);
	return rc;
}

/* A plain sender may feed the channel too, so the last that was not found is not sought again. */
bool qd_membership_meets(struct qd_membership *membership, const char *qmgr)
{
	for (size_t i = 0; i < SEAT_COUNT(membership); i++) {
		const struct qd_peer *peer = qd_roll_find(&SEATS(membership)[i].roll, qmgr);

		if (peer && peer->advert.length > 0)
			return false;
	}
	if (SEAT_COUNT(membership) == 0 || strcmp(membership->stranger, qmgr) == 0)
		return false;
	qd_name_copy(membership->stranger, qmgr);
	membership->deadline = 0;
	return true;
}

void qd_membership_end(struct qd_membership *membership, bool is_linked)
{
	for (size_t i = SEAT_COUNT(membership); i > 0; i--)
		drop_seat(membership, i - 1, is_linked);
	qd_buffer_free(&membership->seats);
}

#endif
