/* link_send.c - publish batches in parts, many at a time, and gather the acknowledgements. */
#include "net/link_private.h"

#ifdef QD_HAVE_LIBNATS

#include "nats/exchange.h"

/* A window of these stays well within what a server will buffer for one client. */
#define PART_BYTES_MAX (256 * QD_KIB)
#define UNACKNOWLEDGED_MAX 1024
#define UNACKNOWLEDGED_BYTES_MAX (4 * QD_MIB)

/* ---- Acknowledgements ---- */

static int check_acknowledgement(const struct qd_link *link, natsMsg *answer,
                                 struct qd_error *error)
{
	const char *text = qd_nats.natsMsg_GetData(answer);
	int rc = text ? qd_nats_answer_check(text, error) : 0;

	if (rc != 0)
		qd_error_prefix(error, "stream %s refuses a batch: ", link->stream.text);
	else if (!text || qd_nats_answer_number(text, "seq") == 0)
		return qd_nats_fail(link->client, NATS_NO_RESPONDERS, 0, error, "cannot send");
	return rc;
}

static int gather(struct qd_link *link, struct qd_error *error)
{
	int rc = 0;

	for (; rc == 0 && link->unacknowledged > 0; link->unacknowledged--) {
		natsMsg *answer = NULL;
		natsStatus status = qd_nats.natsSubscription_NextMsg(&answer, link->answers,
		                                                     link->client->timeout_ms);

		if (status == NATS_OK)
			rc = check_acknowledgement(link, answer, error);
		else
			rc = qd_nats_fail(link->client, status, 0, error, "cannot send");
		qd_nats.natsMsg_Destroy(answer);
	}
	link->unacknowledged_bytes = 0;
	return rc;
}

int qd_link_flush(struct qd_link *link, struct qd_error *error)
{
	struct qd_subject bell;
	int rc;

	if (link->unacknowledged == 0)
		return 0;
	rc = gather(link, error);
	bell = qd_link_bell(link);
	/* A receiver that does not hear it looks by itself, a little later. */
	(void)qd_nats.natsConnection_Publish(link->client->connection, bell.text, NULL, 0);
	return rc;
}

/* ---- Parts ---- */

static int send_part(struct qd_link *link, const struct qd_part *part, struct qd_error *error)
{
	struct qd_subject subject = qd_link_subject(link, "channel", part->source);

	if ((link->unacknowledged >= UNACKNOWLEDGED_MAX ||
	     link->unacknowledged_bytes >= UNACKNOWLEDGED_BYTES_MAX) &&
	    qd_link_flush(link, error) != 0)
		return qd_nats_failure(error);
	qd_buffer_clear(&link->part);
	qd_part_encode(part, &link->part);
	if (link->part.failed)
		return qd_fail_memory(error);
	link->unacknowledged++;
	link->unacknowledged_bytes += link->part.length;
	return qd_link_ask(link, subject.text, qd_buffer_bytes(&link->part), error);
}

int qd_link_send(struct qd_link *link, const struct qd_part *whole, struct qd_error *error)
{
	int64_t limit = qd_nats.natsConnection_GetMaxPayload(link->client->connection);
	struct qd_scanner rest = qd_scanner_of(whole->bytes.data, whole->bytes.length);
	struct qd_part part = *whole;
	size_t room;
	int rc = 0;

	if (limit <= QD_PART_HEADER_BYTES)
		return qd_nats_fail(link->client, NATS_MAX_PAYLOAD, 0, error, "cannot send");
	room = QD_MIN((size_t)limit, PART_BYTES_MAX) - QD_PART_HEADER_BYTES;
	part.batch_bytes = (uint32_t)rest.left;
	while (rc == 0 && rest.left > 0) {
		part.offset = part.batch_bytes - (uint32_t)rest.left;
		part.bytes = qd_scan_bytes(&rest, QD_MIN(rest.left, room));
		rc = send_part(link, &part, error);
	}
	return rc;
}

int qd_link_last_whole(struct qd_link *link, uint64_t source, uint64_t *number,
                       struct qd_error *error)
{
	struct qd_subject subject = qd_link_subject(link, "channel", source);
	struct qd_part part;
	natsMsg *message;
	int rc = qd_link_last(link, link->stream.text, subject.text, &message, error);

	*number = 0;
	if (message && qd_part_decode(qd_nats_payload(message), &part))
		*number = part.number - !qd_part_is_last(&part);
	qd_nats.natsMsg_Destroy(message);
	return rc;
}

#endif
