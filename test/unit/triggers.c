/* Triggers as a monitor of one's own sees them, with each race played out step by step. */
#include "client.h"

#include "qdeck-database.h"

#define TRIGGERED                                                                                  \
	{ "TRIGGER", NULL }, { "INITQ", QD_DEFAULT_INITQ },                                        \
	{                                                                                          \
		"PROCESS", "SYSTEM.DEFAULT.PROCESS"                                                \
	}

static struct qd_connection *monitor;
static struct qd_queue *initq;

static void set_up(const char *type, const char *depth)
{
	monitor = connected();
	initq = opened(monitor, QD_DEFAULT_INITQ);
	DEFINE(monitor, QLOCAL, "JOBS", TRIGGERED, { "TRIGTYPE", type }, { "TRIGDPTH", depth });
}

static struct qd_queue *jobs(struct qd_connection *connection, unsigned flags)
{
	struct qd_queue *queue;

	CHECK_OK(qd_open(connection, "JOBS", flags, &queue, &error));
	return queue;
}

/* Takes them all, and counts them. */
static int triggers(void)
{
	const struct qd_get_options options = { .flags = QD_GET_AUTOCOMMIT };
	struct qd_batch batch;
	int rc = qd_get_batch(initq, &options, &batch, &error);

	CHECK(rc == 0 || rc == QD_RC_NO_MSG_AVAILABLE);
	return (int)batch.count;
}

TEST(a_put_that_commits_after_the_reader_has_gone_triggers)
{
	struct qd_connection *putter = connected();
	struct qd_queue *input;

	set_up("FIRST", "1");
	input = jobs(monitor, QD_OPEN_INPUT);
	CHECK_OK(try_put(jobs(putter, QD_OPEN_OUTPUT), "a", 0));
	qd_close(input);
	CHECK_INT(triggers(), 0);
	commit(putter);
	CHECK_INT(triggers(), 1);
	qd_disconnect(putter);
	qd_disconnect(monitor);
}

TEST(a_get_that_is_backed_out_after_its_close_triggers)
{
	struct qd_connection *reader = connected();
	struct qd_queue *input;

	set_up("FIRST", "1");
	input = jobs(reader, QD_OPEN_INPUT | QD_OPEN_OUTPUT);
	put_now(input, "a");
	(void)got(input);
	qd_close(input);
	CHECK_INT(triggers(), 0);
	CHECK_OK(qd_back_out(reader, QD_BACK_OUT_COUNT, &error));
	CHECK_INT(triggers(), 1);
	qd_disconnect(reader);
	qd_disconnect(monitor);
}

TEST(puts_that_were_backed_out_do_not_count_in_the_next_unit)
{
	struct qd_queue *output;

	set_up("DEPTH", "3");
	output = jobs(monitor, QD_OPEN_OUTPUT);
	for (unsigned flags = 0; flags <= QD_BACK_OUT_COUNT; flags++) {
		CHECK_OK(try_put(output, "abc", 0));
		CHECK_OK(qd_back_out(monitor, flags, &error));
	}
	CHECK_OK(try_put(output, "d", 0));
	commit(monitor);
	CHECK_INT(triggers(), 0);
	CHECK_OK(try_put(output, "e", 0));
	CHECK_OK(try_put(output, "f", 0));
	qd_close(output);
	commit(monitor);
	CHECK_INT(triggers(), 1);
	qd_disconnect(monitor);
}

TEST(a_reader_that_sets_trigger_again_triggers_when_it_closes)
{
	struct qd_queue *input;

	set_up("DEPTH", "2");
	put_now(jobs(monitor, QD_OPEN_OUTPUT), "ab");
	CHECK_INT(triggers(), 1);
	input = jobs(monitor, QD_OPEN_INPUT);
	ALTER(monitor, QLOCAL, "JOBS", { "TRIGGER", NULL });
	CHECK_INT(triggers(), 0);
	qd_close(input);
	CHECK_INT(triggers(), 1);
	qd_disconnect(monitor);
}

static void hold_a_job(struct qd_connection *connection)
{
	(void)got(jobs(connection, QD_OPEN_INPUT));
}

TEST(a_renewal_makes_up_for_a_dead_reader_once)
{
	set_up("FIRST", "1");
	put_now(jobs(monitor, QD_OPEN_OUTPUT), "a");
	CHECK_INT(triggers(), 1);
	die_after(hold_a_job);
	CHECK_OK(qd_trigger_renew(initq, "JOBS", 8, &error));
	(void)got(initq);
	CHECK_OK(qd_trigger_renew(initq, "JOBS", 8, &error));
	commit(monitor);
	CHECK_INT(triggers(), 0);
	qd_disconnect(monitor);
}

TEST(a_unit_that_commits_with_a_database_triggers)
{
	struct qd_database *database;

	set_up("EVERY", "1");
	CHECK_OK(qd_database_open(monitor, "books.db", &database, &error));
	CHECK_OK(qd_database_begin(database, &error));
	CHECK_OK(try_put(jobs(monitor, QD_OPEN_OUTPUT), "abc", 0));
	CHECK_OK(qd_database_commit(database, &error));
	CHECK_INT(triggers(), 3);
	qd_database_close(database);
	qd_disconnect(monitor);
}

TEST(a_monitor_learns_of_a_queue_that_is_made_from_a_model)
{
	const struct qd_open_options options = { .name = "MOULD", .dynamic_name = "CAST" };
	struct qd_triggered_queues queues = { 0 };
	struct qd_queue *cast;

	set_up("FIRST", "1");
	DEFINE(monitor, QMODEL, "MOULD", TRIGGERED);
	CHECK_OK(qd_trigger_queues(initq, &queues, &error));
	CHECK_INT(queues.names.count, 1);
	CHECK_OK(qd_open_with(monitor, &options, &cast, &error));
	CHECK_OK(qd_trigger_queues(initq, &queues, &error));
	CHECK_INT(queues.names.count, 2);
	qd_names_free(&queues.names);
	qd_disconnect(monitor);
}

TEST(only_a_reader_of_its_own_initq_may_act_on_a_queue)
{
	set_up("FIRST", "1");
	CHECK_REASON(qd_trigger_rearm(opened(monitor, "OTHER"), "JOBS", &error),
	             QD_RC_UNKNOWN_OBJECT_NAME);
	CHECK_REASON(qd_trigger_withdraw(jobs(monitor, QD_OPEN_OUTPUT), "JOBS", &error),
	             QD_RC_NOT_OPEN_FOR_INPUT);
	qd_disconnect(monitor);
}
