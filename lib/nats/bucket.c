/* bucket.c - create, write and read a key-value bucket. */
#include "nats/bucket.h"

#ifdef QD_HAVE_LIBNATS

#include "nats/exchange.h"

#include <inttypes.h>
#include <stdio.h>

struct text {
	char text[2 * QD_NATS_BUCKET_BYTES + 64];
};

static struct text stream_of(const struct qd_nats_bucket *bucket)
{
	struct text stream;

	(void)snprintf(stream.text, sizeof(stream.text), "KV_%s", bucket->name);
	return stream;
}

static struct text subject_of(const struct qd_nats_bucket *bucket, const char *key)
{
	struct text subject;

	(void)snprintf(subject.text, sizeof(subject.text), "$KV.%s.%s", bucket->name, key);
	return subject;
}

int qd_nats_bucket_open(struct qd_nats_client *client, const char *name,
                        struct qd_nats_bucket *bucket, struct qd_error *error)
{
	struct text stream;
	struct text keys;
	const char *subjects;
	jsStreamConfig config;

	*bucket = (struct qd_nats_bucket){ .client = client };
	(void)snprintf(bucket->name, sizeof(bucket->name), "%s", name);
	stream = stream_of(bucket);
	keys = subject_of(bucket, ">");
	subjects = keys.text;
	qd_nats.jsStreamConfig_Init(&config);
	config.Name = stream.text;
	config.Subjects = &subjects;
	config.SubjectsLen = 1;
	config.MaxMsgsPerSubject = 1;
	config.Discard = js_DiscardNew;
	config.AllowRollup = true;
	config.DenyDelete = true;
	return qd_nats_stream_ensure(client, &config, NULL, error);
}

int qd_nats_bucket_write(struct qd_nats_bucket *bucket, const char *key, struct qd_bytes value,
                         struct qd_error *error)
{
	struct text subject = subject_of(bucket, key);
	natsMsg *message = NULL;
	jsErrCode code = 0;
	natsStatus status =
		qd_nats.natsMsg_Create(&message, subject.text, NULL, value.data, (int)value.length);

	if (status == NATS_OK && value.length == 0)
		status = qd_nats.natsMsgHeader_Set(message, "KV-Operation", "DEL");
	if (status == NATS_OK)
		status = qd_nats.js_PublishMsg(NULL, bucket->client->jetstream, message, NULL,
		                               &code);
	qd_nats.natsMsg_Destroy(message);
	if (status == NATS_OK)
		return 0;
	return qd_nats_fail(bucket->client, status, code, error,
	                    "cannot write %s (%zu bytes) to bucket %s", key, value.length,
	                    bucket->name);
}

int qd_nats_bucket_has(const struct qd_nats_bucket *bucket, const char *key, bool *has,
                       struct qd_error *error)
{
	natsMsg *message = NULL;
	jsErrCode code = 0;
	natsStatus status =
		qd_nats.js_GetLastMsg(&message, bucket->client->jetstream, stream_of(bucket).text,
	                              subject_of(bucket, key).text, NULL, &code);

	qd_nats.natsMsg_Destroy(message);
	*has = status == NATS_OK;
	if (*has || code == JSNoMessageFoundErr)
		return 0;
	return qd_nats_fail(bucket->client, status, code, error, "cannot read bucket %s",
	                    bucket->name);
}

/* *sequence is 0 if nothing comes after what has been read. */
static int find_next(const struct qd_nats_bucket *bucket, uint64_t *sequence,
                     struct qd_error *error)
{
	struct qd_nats_exchange exchange = { 0 };
	struct text request;
	const char *answer;
	int rc;

	*sequence = 0;
	(void)snprintf(request.text, sizeof(request.text),
	               "{\"seq\":%" PRIu64 ",\"next_by_subj\":\"$KV.%s.>\"}", bucket->last_read + 1,
	               bucket->name);
	qd_nats_ask(&exchange, qd_bytes_of(request.text), NULL, "$JS.API.STREAM.MSG.GET.%s",
	            stream_of(bucket).text);
	rc = qd_nats_exchange_run(bucket->client, &exchange, 0, error);
	answer = qd_nats_answer(&exchange, 0);
	if (rc == 0 && qd_nats_answer_number(answer, "err_code") != JSNoMessageFoundErr) {
		rc = qd_nats_answer_check(answer, error);
		*sequence = qd_nats_answer_number(answer, "seq");
	}
	if (rc != 0)
		qd_error_prefix(error, "cannot read bucket %s: ", bucket->name);
	qd_nats_exchange_free(&exchange);
	return rc;
}

/* One that has been replaced since it was found comes again, further on. */
static int visit_at(const struct qd_nats_bucket *bucket, uint64_t sequence,
                    qd_nats_item_visitor *visit, void *context, struct qd_error *error)
{
	struct text prefix = subject_of(bucket, "");
	struct qd_nats_item item;
	natsMsg *message = NULL;
	jsErrCode code = 0;
	natsStatus status = qd_nats.js_GetMsg(&message, bucket->client->jetstream,
	                                      stream_of(bucket).text, sequence, NULL, &code);
	int rc;

	if (code == JSNoMessageFoundErr)
		return 0;
	if (status != NATS_OK)
		return qd_nats_fail(bucket->client, status, code, error, "cannot read bucket %s",
		                    bucket->name);
	item.key = qd_nats.natsMsg_GetSubject(message);
	item.key += strnlen(item.key, strlen(prefix.text));
	item.value = qd_nats_payload(message);
	item.time_ns = qd_nats.natsMsg_GetTime(message);
	rc = visit(context, &item, error);
	qd_nats.natsMsg_Destroy(message);
	return rc;
}

int qd_nats_bucket_read(struct qd_nats_bucket *bucket, qd_nats_item_visitor *visit, void *context,
                        struct qd_error *error)
{
	for (;;) {
		uint64_t sequence;
		int rc = find_next(bucket, &sequence, error);

		if (rc != 0 || sequence <= bucket->last_read)
			return rc;
		rc = visit_at(bucket, sequence, visit, context, error);
		if (rc != 0)
			return rc;
		bucket->last_read = sequence;
	}
}

#endif
