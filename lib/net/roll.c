/*
 * roll.c - one cluster's bucket on the servers, and what it has said of each member.
 *
 * A pulse is judged by the time that the servers gave it, against that of the newest write, which
 * the reader's own pulses keep fresh.  So the members' clocks need not agree.
 */
#include "net/roll.h"

#ifdef QD_HAVE_LIBNATS

#include "base/name.h"
#include "base/os.h"
#include "format/advert.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ADVERT_PREFIX "advert."
#define PULSE_PREFIX "pulse."
#define PULSE_BYTES sizeof("9999") /* a longer value is read no further */
#define KEY_BYTES (sizeof(ADVERT_PREFIX) + QD_NATS_TOKEN_BYTES)
#define DECIMAL 10

static const char *spell_key(const char *prefix, const char *qmgr, char key[KEY_BYTES])
{
	(void)snprintf(key, KEY_BYTES, "%s", prefix);
	qd_nats_token(qmgr, key + strlen(key));
	return key;
}

int qd_roll_open(struct qd_nats_client *client, const char *cluster, struct qd_roll *roll,
                 struct qd_error *error)
{
	char token[QD_NATS_TOKEN_BYTES];
	char name[QD_NATS_BUCKET_BYTES];

	*roll = (struct qd_roll){ .has_changed = true };
	qd_name_copy(roll->cluster, cluster);
	qd_nats_token(cluster, token);
	(void)snprintf(name, sizeof(name), "QDECK_CLUSTER_%s", token);
	return qd_nats_bucket_open(client, name, &roll->bucket, error);
}

void qd_roll_free(struct qd_roll *roll)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(&roll->peers, struct qd_peer); i++)
		qd_buffer_free(&QD_ITEMS(&roll->peers, struct qd_peer)[i].advert);
	qd_buffer_free(&roll->peers);
}

/* ---- Reading ---- */

static struct qd_peer *find_token(const struct qd_roll *roll, const char *token)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(&roll->peers, struct qd_peer); i++)
		if (strcmp(QD_ITEMS(&roll->peers, struct qd_peer)[i].token, token) == 0)
			return &QD_ITEMS(&roll->peers, struct qd_peer)[i];
	return NULL;
}

const struct qd_peer *qd_roll_find(const struct qd_roll *roll, const char *qmgr)
{
	char token[QD_NATS_TOKEN_BYTES];

	qd_nats_token(qmgr, token);
	return find_token(roll, token);
}

/* The servers' permissions go by keys, so an advert may speak only for its own key and bucket. */
static bool is_in_its_place(const struct qd_roll *roll, const struct qd_peer *peer,
                            struct qd_bytes advert)
{
	struct qd_notice member = qd_advert_member(advert);

	return qd_roll_find(roll, member.name) == peer &&
	       qd_notice_says(&member, "CLUSTER", roll->cluster);
}

static void take_advert(struct qd_roll *roll, struct qd_peer *peer, struct qd_bytes advert)
{
	qd_buffer_clear(&peer->advert);
	peer->is_removed = advert.length == 0;
	roll->has_changed = true;
	if (qd_advert_is_valid(advert) && is_in_its_place(roll, peer, advert))
		qd_buffer_add(&peer->advert, advert.data, advert.length);
	else
		roll->has_met_nonsense |= !peer->is_removed;
}

static void take_pulse(struct qd_peer *peer, const struct qd_nats_item *item)
{
	char text[PULSE_BYTES] = "";

	if (item->value.length > 0)
		memcpy(text, item->value.data, QD_MIN(item->value.length, sizeof(text) - 1));
	peer->alive_until_ns =
		item->time_ns + strtoll(text, NULL, DECIMAL) * QD_MS_PER_SECOND * QD_NS_PER_MS;
}

static int take_item(void *context, const struct qd_nats_item *item, struct qd_error *error)
{
	struct qd_roll *roll = context;
	bool is_advert = qd_name_matches(ADVERT_PREFIX "*", item->key);
	const char *token = strchr(item->key, '.');
	struct qd_peer *peer;

	roll->newest_ns = item->time_ns;
	if (!(is_advert || qd_name_matches(PULSE_PREFIX "*", item->key)) || !token ||
	    strlen(++token) >= sizeof(peer->token))
		return 0;
	peer = find_token(roll, token);
	if (!peer) {
		peer = qd_buffer_extend(&roll->peers, sizeof(*peer));
		if (!peer)
			return qd_fail_memory(error);
		*peer = (struct qd_peer){ .presence = QD_PRESENCE_DOWN };
		memcpy(peer->token, token, strlen(token));
	}
	if (is_advert)
		take_advert(roll, peer, item->value);
	else
		take_pulse(peer, item);
	return peer->advert.failed ? qd_fail_memory(error) : 0;
}

int qd_roll_read(struct qd_roll *roll, struct qd_error *error)
{
	int rc = qd_nats_bucket_read(&roll->bucket, take_item, roll, error);

	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&roll->peers, struct qd_peer); i++) {
		struct qd_peer *peer = &QD_ITEMS(&roll->peers, struct qd_peer)[i];
		enum qd_presence presence =
			peer->alive_until_ns > roll->newest_ns ? QD_PRESENCE_UP : QD_PRESENCE_DOWN;

		roll->has_changed |= presence != peer->presence;
		peer->presence = presence;
	}
	return rc;
}

int qd_roll_verify(struct qd_roll *roll, const char *qmgr, struct qd_error *error)
{
	char key[KEY_BYTES];
	bool has_advert;
	int rc = qd_nats_bucket_has(&roll->bucket, spell_key(ADVERT_PREFIX, qmgr, key), &has_advert,
	                            error);

	if (rc != 0 || has_advert)
		return rc;
	qd_roll_free(roll);
	roll->bucket.last_read = 0;
	roll->has_changed = true;
	return 0;
}

/* ---- Writing ---- */

static int write_key(struct qd_roll *roll, const char *prefix, const char *qmgr,
                     struct qd_bytes value, struct qd_error *error)
{
	char key[KEY_BYTES];

	return qd_nats_bucket_write(&roll->bucket, spell_key(prefix, qmgr, key), value, error);
}

int qd_roll_advertise(struct qd_roll *roll, const char *qmgr, struct qd_bytes advert,
                      struct qd_error *error)
{
	return write_key(roll, ADVERT_PREFIX, qmgr, advert, error);
}

int qd_roll_pulse(struct qd_roll *roll, const char *qmgr, int64_t seconds, struct qd_error *error)
{
	char text[sizeof("-9223372036854775808")];

	(void)snprintf(text, sizeof(text), "%" PRId64, seconds);
	return write_key(roll, PULSE_PREFIX, qmgr, qd_bytes_of(text), error);
}

#endif
