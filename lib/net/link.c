/*
 * link.c - connect a channel, and read and write its receipts and its claim.
 *
 * K1  Nothing here uses a JetStream consumer or Nats-Msg-Id, so a change of leader costs a retry
 *     and no more, and nothing rests on the servers' de-duplication.
 * K2  A link never reconnects by itself: its owner knows what has to be sent or read again.
 */
#include "net/link_private.h"

#ifdef QD_HAVE_LIBNATS

#include "base/name.h"
#include "base/os.h"

#include <inttypes.h>
#include <stdio.h>

struct qd_subject qd_link_subject(const struct qd_link *link, const char *kind, uint64_t source)
{
	struct qd_subject subject;

	(void)snprintf(subject.text, sizeof(subject.text), "qdeck.%s.%s.%016" PRIx64, kind,
	               link->token, source);
	return subject;
}

static struct qd_subject subject_between(const struct qd_link *link, const char *start,
                                         const char *end)
{
	struct qd_subject subject;

	(void)snprintf(subject.text, sizeof(subject.text), "%s%s%s", start, link->token, end);
	return subject;
}

struct qd_subject qd_link_bell(const struct qd_link *link)
{
	return subject_between(link, "qdeck.bell.", "");
}

static struct qd_subject claim_subject(const struct qd_link *link)
{
	return subject_between(link, "qdeck.receipt.", ".claim");
}

/* ---- Opening ---- */

static int connect_client(struct qd_site site, struct qd_link *link, struct qd_error *error)
{
	const struct qd_channel *channel = site.channel;
	struct qd_nats_description description;
	struct qd_object qmgr;
	int rc = qd_object_read(site.connection, QD_OBJECT_QMGR, NULL, 0, &qmgr, error);

	if (rc != 0)
		return rc;
	description = qd_nats_describe(&qmgr);
	if (channel->servers[0] != '\0')
		description.servers = channel->servers;
	description.tls |= channel->cipher[0] != '\0';
	description.sends_at_once = true;
	rc = qd_nats_connect(&description, &link->client, error); /* K2 */
	qd_object_free(&qmgr);
	return rc;
}

static int ensure_streams(struct qd_link *link, struct qd_error *error)
{
	struct qd_subject parts = subject_between(link, "qdeck.channel.", ".*");
	const char *subjects = "qdeck.receipt.>";
	jsStreamConfig config;
	int rc;

	qd_nats.jsStreamConfig_Init(&config);
	config.Name = QD_RECEIPT_STREAM;
	config.Subjects = &subjects;
	config.SubjectsLen = 1;
	config.MaxMsgsPerSubject = 1;
	rc = qd_nats_stream_ensure(link->client, &config, NULL, error);
	if (rc != 0)
		return rc;
	subjects = parts.text;
	config.Name = link->stream.text;
	config.MaxMsgsPerSubject = -1;
	config.Discard = js_DiscardNew;
	config.AllowDirect = true;
	return qd_nats_stream_ensure(link->client, &config, NULL, error);
}

static int subscribe(struct qd_link *link, bool hears_bell, struct qd_error *error)
{
	natsConnection *connection = link->client->connection;
	natsStatus status = qd_nats.natsInbox_Create(&link->inbox);
	struct qd_subject bell = qd_link_bell(link);
	struct qd_subject answers;

	if (status == NATS_OK) {
		(void)snprintf(answers.text, sizeof(answers.text), "%s.*", link->inbox);
		status = qd_nats.natsConnection_SubscribeSync(&link->answers, connection,
		                                              answers.text);
	}
	if (status == NATS_OK && hears_bell)
		status = qd_nats.natsConnection_SubscribeSync(&link->bell, connection, bell.text);
	return status == NATS_OK ? 0
	                         : qd_nats_fail(link->client, status, 0, error, "cannot subscribe");
}

int qd_link_open(struct qd_site site, struct qd_link **link, struct qd_error *error)
{
	struct qd_link *fresh = qd_os_allocate(sizeof(*fresh));
	int rc;

	*link = NULL;
	if (!fresh)
		return qd_fail_memory(error);
	qd_nats_token(site.channel->name, fresh->token);
	fresh->stream = subject_between(fresh, "QDECK_CHANNEL_", "");
	rc = qd_wire_load(error);
	if (rc == 0)
		rc = connect_client(site, fresh, error);
	if (rc == 0)
		rc = ensure_streams(fresh, error);
	if (rc == 0)
		rc = subscribe(fresh, site.channel->role == QD_CHANNEL_RECEIVER, error);
	if (rc == 0)
		*link = fresh;
	else
		qd_link_close(fresh);
	return rc;
}

void qd_link_drop_fetched(struct qd_link *link)
{
	for (size_t i = 0; i < QD_LINK_WINDOW; i++) {
		qd_nats.natsMsg_Destroy(link->fetched[i]);
		link->fetched[i] = NULL;
	}
}

void qd_link_close(struct qd_link *link)
{
	if (!link)
		return;
	if (link->client) {
		qd_link_drop_fetched(link);
		qd_nats.natsSubscription_Destroy(link->bell);
		qd_nats.natsSubscription_Destroy(link->answers);
		qd_nats.natsInbox_Destroy(link->inbox);
		qd_nats_close(link->client);
	}
	qd_buffer_free(&link->part);
	qd_os_free(link);
}

struct qd_nats_client *qd_link_client(const struct qd_link *link)
{
	return link->client;
}

/* ---- Asking ---- */

int qd_link_ask(struct qd_link *link, const char *subject, struct qd_bytes request,
                struct qd_error *error)
{
	struct qd_subject answer;
	natsStatus status;

	(void)snprintf(answer.text, sizeof(answer.text), "%s.%" PRIu64, link->inbox, link->asked++);
	status = qd_nats.natsConnection_PublishRequest(
		link->client->connection, subject, answer.text, request.data, (int)request.length);
	return status == NATS_OK ? 0 : qd_nats_fail(link->client, status, 0, error, "cannot send");
}

int qd_link_last(struct qd_link *link, const char *stream, const char *subject, natsMsg **message,
                 struct qd_error *error)
{
	jsErrCode code = 0;
	natsStatus status;

	*message = NULL;
	status = qd_nats.js_GetLastMsg(message, link->client->jetstream, stream, subject, NULL,
	                               &code);
	if (status == NATS_OK || code == JSNoMessageFoundErr)
		return 0;
	return qd_nats_fail(link->client, status, code, error, "cannot read stream %s", stream);
}

/* ---- Receipts and the claim.  One that cannot be decoded counts as none. ---- */

int qd_link_receipt(struct qd_link *link, uint64_t source, struct qd_receipt *receipt,
                    struct qd_error *error)
{
	struct qd_subject subject = qd_link_subject(link, "receipt", source);
	natsMsg *message;
	int rc = qd_link_last(link, QD_RECEIPT_STREAM, subject.text, &message, error);

	if (!message || !qd_receipt_decode(qd_nats_payload(message), receipt))
		*receipt = (struct qd_receipt){ 0 };
	qd_nats.natsMsg_Destroy(message);
	return rc;
}

int qd_link_claim(struct qd_link *link, struct qd_claim *claim, struct qd_error *error)
{
	struct qd_subject subject = claim_subject(link);
	natsMsg *message;
	int rc = qd_link_last(link, QD_RECEIPT_STREAM, subject.text, &message, error);

	if (!message || !qd_claim_decode(qd_nats_payload(message), claim))
		*claim = (struct qd_claim){ 0 };
	qd_nats.natsMsg_Destroy(message);
	return rc;
}

/* Frees the value. */
static int post(struct qd_link *link, const struct qd_subject *subject, struct qd_buffer *value,
                bool must_be_first, struct qd_error *error)
{
	natsStatus status = NATS_NO_MEMORY;
	jsPubOptions options;
	jsErrCode code = 0;

	qd_nats.jsPubOptions_Init(&options);
	options.ExpectNoMessage = must_be_first;
	if (!value->failed)
		status = qd_nats.js_Publish(NULL, link->client->jetstream, subject->text,
		                            value->data, (int)value->length, &options, &code);
	qd_buffer_free(value);
	if (status == NATS_OK)
		return 0;
	return qd_nats_fail(link->client, status, code, error,
	                    "cannot write to stream " QD_RECEIPT_STREAM);
}

int qd_link_post_claim(struct qd_link *link, const struct qd_claim *claim, bool overrules,
                       struct qd_error *error)
{
	struct qd_subject subject = claim_subject(link);
	struct qd_buffer value = { 0 };

	qd_claim_encode(claim, &value);
	return post(link, &subject, &value, !overrules, error);
}

int qd_link_post_receipt(struct qd_link *link, uint64_t source, const struct qd_receipt *receipt,
                         struct qd_error *error)
{
	struct qd_subject subject = qd_link_subject(link, "receipt", source);
	struct qd_buffer value = { 0 };

	qd_receipt_encode(receipt, &value);
	return post(link, &subject, &value, false, error);
}

int qd_link_ping(struct qd_site site, struct qd_channel_echo *echo, struct qd_error *error)
{
	struct qd_claim claim = { 0 };
	struct qd_link *link;
	int rc = qd_link_open(site, &link, error);

	if (rc != 0)
		return rc;
	rc = qd_link_claim(link, &claim, error);
	qd_name_copy(echo->receiver, claim.qmgr);
	(void)qd_nats_version_warns(qd_nats_version(link->client), &echo->warning);
	qd_link_close(link);
	return rc;
}

#else

int qd_link_ping(struct qd_site site, struct qd_channel_echo *echo, struct qd_error *error)
{
	const struct qd_nats_description description = { 0 };
	struct qd_nats_client *client;

	(void)site;
	(void)echo;
	return qd_nats_connect(&description, &client, error); /* It says what the build lacks. */
}

#endif
