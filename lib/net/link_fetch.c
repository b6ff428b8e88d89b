/*
 * link_fetch.c - read a channel's stream by place, and remove what has been read.
 *
 * Any replica answers a direct get, which is quick and can be asked for a window at once.  But a
 * replica may be behind or gone, so whatever that does not yield is asked of the leader.
 */
#include "net/link_private.h"

#ifdef QD_HAVE_LIBNATS

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DIRECT_WAIT_MS 1000
#define DECIMAL 10

int qd_link_look(struct qd_link *link, struct qd_link_extent *extent, struct qd_error *error)
{
	jsStreamInfo *info = NULL;
	jsErrCode code = 0;
	natsStatus status = qd_nats.js_GetStreamInfo(&info, link->client->jetstream,
	                                             link->stream.text, NULL, &code);

	if (status != NATS_OK)
		return qd_nats_fail(link->client, status, code, error, "cannot read stream %s",
		                    link->stream.text);
	link->allows_direct_gets = info->Config->AllowDirect;
	extent->created_ns = info->Created;
	extent->end = info->State.LastSeq + 1;
	extent->first = info->State.Msgs > 0 ? info->State.FirstSeq : extent->end;
	qd_nats.jsStreamInfo_Destroy(info);
	return 0;
}

/* ---- Fetching ---- */

static int ask_replicas(struct qd_link *link, uint64_t first, size_t count, struct qd_error *error)
{
	char subject[sizeof(link->stream.text) + sizeof("$JS.API.DIRECT.GET.")];
	int rc = 0;

	(void)snprintf(subject, sizeof(subject), "$JS.API.DIRECT.GET.%s", link->stream.text);
	for (size_t i = 0; rc == 0 && i < count; i++) {
		char request[sizeof("{\"seq\":18446744073709551615}")];

		(void)snprintf(request, sizeof(request), "{\"seq\":%" PRIu64 "}", first + i);
		rc = qd_link_ask(link, subject, qd_bytes_of(request), error);
	}
	return rc;
}

/* An answer that is empty says that the replica has nothing there. */
static void gather_answers(struct qd_link *link, size_t count)
{
	uint64_t first_asked = link->asked - count;

	for (size_t answered = 0; answered < count;) {
		natsMsg *answer = NULL;
		uint64_t index;

		if (qd_nats.natsSubscription_NextMsg(&answer, link->answers, DIRECT_WAIT_MS) !=
		    NATS_OK)
			return;
		index = strtoull(strrchr(qd_nats.natsMsg_GetSubject(answer), '.') + 1, NULL,
		                 DECIMAL) -
		        first_asked;
		answered += index < count;
		if (index < count && !link->fetched[index] && qd_nats_payload(answer).length > 0)
			link->fetched[index] = answer;
		else
			qd_nats.natsMsg_Destroy(answer);
	}
}

static int ask_leader(struct qd_link *link, uint64_t place, natsMsg **part, struct qd_error *error)
{
	jsErrCode code = 0;
	natsStatus status = qd_nats.js_GetMsg(part, link->client->jetstream, link->stream.text,
	                                      place, NULL, &code);

	if (status == NATS_OK || code == JSNoMessageFoundErr)
		return 0;
	return qd_nats_fail(link->client, status, code, error, "cannot read stream %s",
	                    link->stream.text);
}

int qd_link_fetch(struct qd_link *link, uint64_t first, size_t count, struct qd_bytes *parts,
                  struct qd_error *error)
{
	size_t asked = link->allows_direct_gets ? count : 0;
	int rc;

	qd_link_drop_fetched(link);
	rc = ask_replicas(link, first, asked, error);
	if (rc == 0)
		gather_answers(link, asked);
	for (size_t i = 0; rc == 0 && i < count; i++) {
		if (!link->fetched[i])
			rc = ask_leader(link, first + i, &link->fetched[i], error);
		parts[i] = link->fetched[i] ? qd_nats_payload(link->fetched[i])
		                            : (struct qd_bytes){ 0 };
	}
	return rc;
}

/* ---- Trimming and waiting ---- */

int qd_link_trim(struct qd_link *link, uint64_t place, struct qd_error *error)
{
	jsErrCode code = 0;
	jsOptions options;
	natsStatus status;

	/* The servers would take either of these for the whole stream. */
	if (place <= 1)
		return 0;
	qd_nats.jsOptions_Init(&options);
	options.Stream.Purge.Sequence = place;
	status =
		qd_nats.js_PurgeStream(link->client->jetstream, link->stream.text, &options, &code);
	if (status == NATS_OK)
		return 0;
	return qd_nats_fail(link->client, status, code, error, "cannot trim stream %s",
	                    link->stream.text);
}

int qd_link_listen(struct qd_link *link, int64_t wait_ms, bool *has_rung, struct qd_error *error)
{
	natsStatus status;

	*has_rung = false;
	do {
		natsMsg *ring = NULL;

		status = qd_nats.natsSubscription_NextMsg(&ring, link->bell,
		                                          *has_rung ? 0 : wait_ms);
		qd_nats.natsMsg_Destroy(ring);
		*has_rung |= status == NATS_OK;
	} while (status == NATS_OK);
	/* Rings that were dropped, while nobody listened, are no loss. */
	if (status == NATS_TIMEOUT || status == NATS_SLOW_CONSUMER)
		return 0;
	return qd_nats_fail(link->client, status, 0, error, "lost the connection");
}

#endif
