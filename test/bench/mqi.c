/*
 * mqi QUEUE COUNT UNIT - put COUNT messages and get them back, committing every UNIT.
 *
 * It prints four rates a second: MQPUT, MQGET, qd_put and qd_get.  The two interfaces take turns,
 * so that a change in the disk's mood falls on both.
 */
#include "base/os.h"
#include "qdeck.h"

#include <cmqc.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MESSAGE_BYTES 256
#define TURNS 10

static char body[MESSAGE_BYTES];

static MQHCONN hconn;
static MQHOBJ hobj;
static MQLONG completion;
static MQLONG reason;

static struct qd_connection *connection;
static struct qd_queue *queue;
static struct qd_error error;

static void check_verb(const char *verb)
{
	if (completion != MQCC_OK)
		errx(EXIT_FAILURE, "%s gave reason %d", verb, reason);
}

static void check(int rc)
{
	if (rc != 0)
		errx(EXIT_FAILURE, "%s", error.text);
}

static void mqi_put(void)
{
	static MQPMO options = { MQPMO_DEFAULT };
	static MQMD descriptor = { MQMD_DEFAULT };

	options.Options = MQPMO_SYNCPOINT | MQPMO_NEW_MSG_ID | MQPMO_FAIL_IF_QUIESCING;
	memcpy(descriptor.Format, MQFMT_STRING, sizeof(descriptor.Format));
	MQPUT(hconn, hobj, &descriptor, &options, sizeof(body), body, &completion, &reason);
	check_verb("MQPUT");
}

static void mqi_get(void)
{
	MQGMO options = { MQGMO_DEFAULT };
	MQMD descriptor = { MQMD_DEFAULT };
	MQLONG length;

	options.Options = MQGMO_SYNCPOINT | MQGMO_CONVERT | MQGMO_FAIL_IF_QUIESCING;
	MQGET(hconn, hobj, &descriptor, &options, sizeof(body), body, &length, &completion,
	      &reason);
	check_verb("MQGET");
}

static void mqi_commit(void)
{
	MQCMIT(hconn, &completion, &reason);
	check_verb("MQCMIT");
}

static void native_put(void)
{
	check(qd_put(queue, &(struct qd_message){ .body = { body, sizeof(body) } }, NULL, &error));
}

static void native_get(void)
{
	struct qd_message message;

	check(qd_get(queue, NULL, &message, &error));
	memcpy(body, message.body.data, sizeof(body));
}

static void native_commit(void)
{
	check(qd_commit(connection, &error));
}

static struct work {
	void (*step)(void);
	void (*commit)(void);
	int64_t spent_ns;
} works[] = {
	{ mqi_put, mqi_commit, 0 },
	{ mqi_get, mqi_commit, 0 },
	{ native_put, native_commit, 0 },
	{ native_get, native_commit, 0 },
};

static void take_turn(struct work *work, long count, long unit)
{
	int64_t start_ns = qd_os_monotonic_ns();

	for (long done = 1; done <= count; done++) {
		work->step();
		if (done % unit == 0 || done == count)
			work->commit();
	}
	work->spent_ns += qd_os_monotonic_ns() - start_ns;
}

int main(int argc, char *argv[])
{
	const size_t work_count = sizeof(works) / sizeof(works[0]);
	long count = argc == 4 ? strtol(argv[2], NULL, 10) / TURNS : 0;
	long unit = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	MQOD object = { MQOD_DEFAULT };

	if (count < 1 || unit < 1)
		errx(EXIT_FAILURE, "usage: mqi QUEUE COUNT UNIT");
	memcpy(object.ObjectName, argv[1], strnlen(argv[1], sizeof(object.ObjectName)));
	MQCONN("", &hconn, &completion, &reason);
	MQOPEN(hconn, &object, MQOO_OUTPUT | MQOO_INPUT_SHARED, &hobj, &completion, &reason);
	check_verb("MQOPEN");
	check(qd_connect(NULL, 0, &connection, &error));
	check(qd_open(connection, argv[1], QD_OPEN_OUTPUT | QD_OPEN_INPUT, &queue, &error));
	for (size_t turn = 0; turn < TURNS * work_count; turn++)
		take_turn(&works[turn % work_count], count, unit);
	for (size_t i = 0; i < work_count; i++)
		printf("%.0f%c",
		       (double)(TURNS * count * QD_NS_PER_SECOND) / (double)works[i].spent_ns,
		       i + 1 < work_count ? ' ' : '\n');
	qd_disconnect(connection);
	MQDISC(&hconn, &completion, &reason);
	return EXIT_SUCCESS;
}
