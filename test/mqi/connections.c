/* connections.c - connecting, the ways in which a connection ends, threads and fork(2). */
#include "program.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#define THREADS 4
#define MESSAGES_EACH 200

static bool syncs_fail;

/* It takes the place of the C library's, for the store. */
int fdatasync(int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	if (!syncs_fail)
		return (int)syscall(SYS_fdatasync, file);
	errno = EIO;
	return -1;
}

static void in_thread(void *(*work)(void *context), void *context)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, work, context) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

static MQHCONN connected_with(MQLONG options, char *name)
{
	MQCNO cno = { MQCNO_DEFAULT };
	MQHCONN handle;

	cno.Options = options;
	OK(MQCONNX, name, &cno, &handle);
	return handle;
}

TEST(a_thread_has_one_connection_however_it_names_the_queue_manager)
{
	MQCHAR48 padded;
	MQHCONN again;

	FAILS(MQRC_Q_MGR_NAME_ERROR, MQCONN, "", &hconn);
	CHECK_INT(hconn, MQHC_UNUSABLE_HCONN);
	CHECK_CONTAINS(qd_mqi_explanation(), "qctl init");
	start();
	CHECK_OK(qd_create("OTHER", &error));
	SET(padded, "DEFAULT");
	WARNS(MQRC_ALREADY_CONNECTED, MQCONN, padded, &again);
	CHECK_INT(again, hconn);
	SET(padded, "");
	WARNS(MQRC_ALREADY_CONNECTED, MQCONN, padded, &again);
	FAILS(MQRC_ANOTHER_Q_MGR_CONNECTED, MQCONN, "OTHER", &again);
	OK(MQDISC, &hconn);
	OK(MQCONN, "OTHER", &hconn);
	FAILS(MQRC_ANOTHER_Q_MGR_CONNECTED, MQCONN, "", &again);
}

TEST(the_default_handle_connects_by_itself)
{
	MQHCONN own;

	FAILS(MQRC_Q_MGR_NAME_ERROR, MQCMIT, MQHC_DEF_HCONN);
	admin = connected();
	DEFINE(admin, QLOCAL, "Q", { "DESCR", "" });
	hconn = MQHC_DEF_HCONN;
	put_each(open_for("Q", MQOO_OUTPUT), "a", MQPMO_SYNCPOINT);
	WARNS(MQRC_ALREADY_CONNECTED, MQCONN, "", &own);
	OK(MQDISC, &hconn);
	CHECK_TEXT(visible_on("Q"), "a");
	FAILS(MQRC_HCONN_ERROR, MQCMIT, own);
}

TEST(a_client_reaches_a_local_queue_manager_by_name_under_a_name_of_its_own)
{
	MQCSP credentials = { MQCSP_DEFAULT };
	MQCNO cno = { MQCNO_DEFAULT };
	MQHOBJ queue;

	CHECK(setenv("QDECK_QMGR", "./elsewhere/BANK", 1) == 0);
	start();
	OK(MQDISC, &hconn);
	cno.Version = MQCNO_VERSION_7;
	cno.Options = MQCNO_CLIENT_BINDING | MQCNO_RECONNECT;
	cno.SecurityParmsPtr = &credentials;
	SET(cno.ApplName, "teller");
	FAILS(MQRC_Q_MGR_NAME_ERROR, MQCONNX, "BANKS", &cno, &hconn);
	OK(MQCONNX, "*BANK", &cno, &hconn);
	CHECK(memcmp(cno.ConnectionId, MQCONNID_NONE, sizeof(cno.ConnectionId)) != 0);
	queue = open_for("Q", READ_AND_WRITE);
	put_each(queue, "a", 0);
	GETS(queue, 0, "a");
	CHECK_FIELD(seen.md.PutApplName, "teller");
}

/* ---- Ends ---- */

static void leave_work_undone(void)
{
	MQHOBJ queue = open_for("Q", MQOO_INPUT_EXCLUSIVE | MQOO_OUTPUT);

	GETS(queue, MQGMO_SYNCPOINT, "a");
	put_each(queue, "b", MQPMO_SYNCPOINT);
}

static void be_killed(void)
{
	leave_work_undone();
	raise(SIGKILL);
}

static void *end_without_disconnecting(void *unused)
{
	OK(MQCONN, "", &hconn);
	leave_work_undone();
	return unused;
}

TEST(every_end_but_mqdisc_backs_out_and_counts)
{
	start();
	put_each(open_for("Q", MQOO_OUTPUT), "a", 0);
	CHECK_INT(in_child(leave_work_undone), 0);
	CHECK(WIFSIGNALED(in_child(be_killed)));
	in_thread(end_without_disconnecting, NULL);
	CHECK_TEXT(visible_on("Q"), "a");
	leave_work_undone();
	CHECK_INT(seen.md.BackoutCount, 3);
	OK(MQDISC, &hconn);
	CHECK_TEXT(visible_on("Q"), "b");
}

TEST(a_commit_whose_sync_fails_says_that_the_connection_is_broken)
{
	MQHOBJ queue = started();

	put_each(queue, "ab", MQPMO_SYNCPOINT);
	syncs_fail = true;
	FAILS(MQRC_CONNECTION_BROKEN, MQCMIT, hconn);
	syncs_fail = false;
	OK(MQDISC, &hconn);
	qd_disconnect(admin);
	admin = connected();
	CHECK(strlen(visible_on("Q")) % 2 == 0);
}

/* ---- Threads and children ---- */

static void *be_refused(void *handle)
{
	FAILS(MQRC_HCONN_ERROR, MQCMIT, *(MQHCONN *)handle);
	return NULL;
}

static MQHCONN parents_handle;

static void use_parents_handle_and_then_its_own(void)
{
	CHECK(hconn != parents_handle);
	FAILS(MQRC_HCONN_ERROR, MQCMIT, parents_handle);
	FAILS(MQRC_HCONN_ERROR, MQDISC, &parents_handle);
	put_each(open_for("Q", MQOO_OUTPUT), "c", MQPMO_SYNCPOINT);
	OK(MQDISC, &hconn);
}

TEST(a_connection_is_of_no_use_to_another_thread_or_to_a_child)
{
	put_each(started(), "p", MQPMO_SYNCPOINT);
	parents_handle = hconn;
	in_thread(be_refused, &parents_handle);
	CHECK_INT(in_child(use_parents_handle_and_then_its_own), 0);
	CHECK_TEXT(visible_on("Q"), "c");
	OK(MQCMIT, hconn);
	CHECK_TEXT(visible_on("Q"), "cp");
}

static atomic_int times_got[THREADS * MESSAGES_EACH];

struct worker {
	pthread_t thread;
	int first;
	MQHCONN shared; /* or 0, for a connection of its own */
};

static void *put_and_get(void *context)
{
	const struct worker *worker = context;
	MQHOBJ queue;

	hconn = worker->shared;
	queue = open_for("Q", READ_AND_WRITE);
	for (int number = worker->first; number < worker->first + MESSAGES_EACH; number++) {
		MQMD md = new_md();

		md.Persistence = MQPER_NOT_PERSISTENT;
		md.Feedback = number;
		OK(TEXT_PUT(queue, &md, MQPMO_SYNCPOINT, ""));
		OK(MQCMIT, hconn);
		OK(PLAIN_GET(queue, MQGMO_SYNCPOINT));
		OK(MQCMIT, hconn);
		times_got[seen.md.Feedback]++;
	}
	return NULL;
}

TEST(threads_with_their_own_connections_or_one_shared_get_each_message_once)
{
	struct worker workers[THREADS];
	MQHCONN shared;

	start();
	shared = connected_with(MQCNO_HANDLE_SHARE_BLOCK, "");
	CHECK(shared != hconn);
	for (int i = 0; i < THREADS; i++) {
		workers[i] =
			(struct worker){ .first = i * MESSAGES_EACH, .shared = i % 2 * shared };
		CHECK(pthread_create(&workers[i].thread, NULL, put_and_get, &workers[i]) == 0);
	}
	for (int i = 0; i < THREADS; i++)
		CHECK(pthread_join(workers[i].thread, NULL) == 0);
	for (size_t i = 0; i < QD_COUNT_OF(times_got); i++)
		CHECK_INT(times_got[i], 1);
	OK(MQDISC, &shared);
}

static void *wait_on_shared(void *handle)
{
	MQHOBJ queue = ((MQLONG *)handle)[1];

	hconn = ((MQLONG *)handle)[0];
	do {
		prepare_get(MQGMO_WAIT);
		seen.gmo.WaitInterval = MQWI_UNLIMITED;
		MQGET(hconn, queue, &seen.md, &seen.gmo, 1, seen.data, &seen.length,
		      &last.completion, &last.code);
	} while (last.code == MQRC_CALL_IN_PROGRESS);
	CHECK_DATA("a");
	return NULL;
}

static atomic_int reason_in_handler;

static void disconnect_in_handler(int number)
{
	int cause = errno;
	MQLONG completion;
	MQLONG reason;

	(void)number;
	MQDISC(&hconn, &completion, &reason);
	reason_in_handler = reason;
	errno = cause;
}

TEST(a_connection_that_is_in_a_call_refuses_a_thread_that_will_not_wait_and_a_signal_handler)
{
	MQLONG handles[2];
	pthread_t thread;

	start();
	hconn = connected_with(MQCNO_HANDLE_SHARE_NO_BLOCK, "");
	handles[0] = hconn;
	handles[1] = open_for("Q", MQOO_INPUT_SHARED);
	CHECK(pthread_create(&thread, NULL, wait_on_shared, handles) == 0);
	do {
		usleep(1000);
		MQCMIT(hconn, &last.completion, &last.code);
	} while (last.code == MQRC_NONE);
	CHECK_INT(last.code, MQRC_CALL_IN_PROGRESS);
	CHECK(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = disconnect_in_handler },
	                NULL) == 0);
	CHECK(pthread_kill(thread, SIGUSR1) == 0);
	while (reason_in_handler == 0)
		usleep(1000);
	CHECK_INT(reason_in_handler, MQRC_CALL_IN_PROGRESS);
	put_now(opened(admin, "Q"), "a");
	CHECK(pthread_join(thread, NULL) == 0);
	OK(MQDISC, &hconn);
}
