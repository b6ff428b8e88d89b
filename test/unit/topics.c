/* topics.c - matching topics, and publishing and subscribing through the public interface. */
#include "client.h"

#include "format/topic.h"
#include "qmgr/connection.h"

#include <pthread.h>
#include <stdatomic.h>

static struct qd_queue *topic(struct qd_connection *connection, const char *string)
{
	struct qd_queue *handle;

	CHECK_OK(qd_open_topic(connection, NULL, string, &handle, &error));
	return handle;
}

static struct qd_subscription *subscribed(struct qd_connection *connection, const char *pattern)
{
	const struct qd_subscribe_options options = { QD_SUBSCRIBE_CREATE, .pattern = pattern };
	struct qd_subscription *subscription;

	CHECK_OK(qd_subscribe(connection, &options, &subscription, &error));
	return subscription;
}

static struct qd_queue *inbox(struct qd_connection *connection, const char *pattern)
{
	return opened(connection, qd_subscription_queue(subscribed(connection, pattern)));
}

static size_t count_of(struct qd_connection *connection, enum qd_object_type type,
                       const char *pattern)
{
	struct qd_names names;
	size_t count;

	CHECK_OK(qd_object_names(connection, type, pattern, &names, &error));
	count = names.count;
	qd_names_free(&names);
	return count;
}

TEST(wildcards_stand_for_whole_levels_anywhere)
{
	static const struct {
		const char *pattern;
		const char *topic;
		bool matches;
	} cases[] = {
		{ "a/#", "a", true },  { "a/#", "a/b/c", true },     { "a/#", "ab", false },
		{ "#/c", "c", true },  { "a/#/d", "a/b/c/d", true }, { "a/#/d", "a/d/e", false },
		{ "a/+", "a", false }, { "a/+", "a/", true },        { "a/+", "a/b/c", false },
		{ "+/+", "/b", true }, { "a#", "ab", false },        { "a+", "a+", true },
		{ "a", "A", false },   { "a", "a/", false },         { "#/+/#", "a", true },
	};

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++)
		if (qd_topic_matches(cases[i].pattern, cases[i].topic) != cases[i].matches)
			FAIL("on %s against %s", cases[i].pattern, cases[i].topic);
	CHECK(qd_topic_matches_characters("a*z?", "a/b/z\xc3\xa9"));
	CHECK(qd_topic_matches_characters("100%%%*", "100%*"));
	CHECK(!qd_topic_matches_characters("a%*", "ab"));
}

enum {
	PATTERNS = 60,
	LEVELS_MOST = 5
};

/* Each level is one of the letters. */
static void random_string(unsigned *seed, const char *letters, char text[2 * LEVELS_MOST])
{
	for (int levels = 1 + rand_r(seed) % LEVELS_MOST; levels > 0; levels--) {
		*text++ = letters[(size_t)rand_r(seed) % strlen(letters)];
		*text++ = levels > 1 ? '/' : '\0';
	}
}

TEST(the_tree_finds_exactly_the_patterns_that_match_as_they_come_and_go)
{
	struct qd_connection *connection = connected();
	struct qd_queue *catalog;
	char patterns[PATTERNS][2 * LEVELS_MOST];
	char names[PATTERNS][QD_NAME_MAX];
	unsigned seed = 1;
	uint64_t depth_at_start;

	CHECK_OK(qd_open(connection, "SYSTEM.QDECK.OBJECTS", 0, &catalog, &error));
	depth_at_start = status_of(catalog).depth;
	for (int i = 0; i < PATTERNS; i++) {
		random_string(&seed, "ab+#", patterns[i]);
		snprintf(names[i], sizeof(names[i]), "%02d", i);
		DEFINE(connection, SUB, names[i], { "TOPICSTR", patterns[i] }, { "DEST", "Q" });
	}
	for (int gone = 0; gone < PATTERNS; gone++) {
		for (int round = 0; round < 20; round++) {
			char string[2 * LEVELS_MOST];
			struct qd_names found;
			size_t next = 0;

			random_string(&seed, "aabb+", string);
			CHECK_OK(qd_topic_subscribers(connection, string, &found, &error));
			for (int i = gone; i < PATTERNS; i++)
				if (qd_topic_matches(patterns[i], string))
					CHECK_TEXT(next < found.count ? found.names[next++] : "",
					           names[i]);
			CHECK_INT(found.count, next);
			qd_names_free(&found);
		}
		CHECK_OK(CHANGE(qd_object_delete, connection, SUB, names[gone], { 0 }));
	}
	CHECK_INT(status_of(catalog).depth, depth_at_start);
	qd_disconnect(connection);
}

TEST(copies_arrive_at_the_commit_each_with_the_topic_and_an_id_of_its_own)
{
	struct qd_connection *publisher = connected();
	struct qd_connection *subscriber = connected();
	struct qd_queue *rates = topic(publisher, "rates/eur");
	struct qd_queue *first = inbox(subscriber, "rates/+");
	struct qd_queue *second = inbox(subscriber, "#");
	struct qd_message one;
	struct qd_message other;

	CHECK_OK(try_put(rates, "x", 0));
	CHECK_OK(qd_back_out(publisher, 0, &error));
	CHECK_OK(try_put(rates, "ab", 0));
	CHECK_TEXT(contents(first), "");
	qd_close(rates);
	commit(publisher);
	CHECK_TEXT(contents(first), "ab");
	one = got(first);
	other = got(second);
	CHECK_TEXT(one.descriptor->topic, "rates/eur");
	CHECK_INT(one.descriptor->persistence, QD_PERSISTENT);
	CHECK(!qd_id_equal(&one.msg_id, &other.msg_id));
	qd_disconnect(publisher);
	qd_disconnect(subscriber);
}

TEST(a_refused_publication_reaches_nobody_and_spares_the_unit)
{
	struct qd_connection *connection = connected();
	struct qd_queue *rates = topic(connection, "rates");
	struct qd_queue *roomy = opened(connection, "ROOMY");

	DEFINE(connection, QLOCAL, "TIGHT", { "MAXDEPTH", "1" });
	DEFINE(connection, SUB, "A", { "TOPICSTR", "rates" }, { "DEST", "ROOMY" });
	DEFINE(connection, SUB, "B", { "TOPICSTR", "rates" }, { "DEST", "TIGHT" });
	ALTER(connection, QMGR, NULL, { "DEADQ", "" });
	CHECK_OK(try_put(rates, "a", 0));
	CHECK_REASON(try_put(rates, "b", QD_PUT_RETAIN), QD_RC_PUBLICATION_FAILURE);
	commit(connection);
	CHECK_REASON(try_put(rates, "c", QD_PUT_AUTOCOMMIT), QD_RC_PUBLICATION_FAILURE);
	CHECK_TEXT(contents(roomy), "a");
	CHECK_INT(status_of(roomy).uncommitted_puts, 0);
	CHECK_TEXT(contents(inbox(connection, "rates")), "");
	qd_disconnect(connection);
}

TEST(a_subscriber_that_leaves_does_not_fail_a_publishers_open_unit)
{
	struct qd_connection *publisher = connected();
	struct qd_connection *subscriber = connected();
	struct qd_subscription *leaving = subscribed(subscriber, "rates");
	struct qd_queue *staying = inbox(subscriber, "rates");
	struct qd_queue *rates = topic(publisher, "rates");

	CHECK_OK(try_put(rates, "a", 0));
	qd_subscription_close(leaving);
	CHECK_OK(try_put(rates, "b", 0));
	commit(publisher);
	CHECK_TEXT(contents(staying), "ab");
	CHECK_TEXT(contents(opened(publisher, DEAD_LETTERS)), "");
	CHECK_INT(count_of(publisher, QD_OBJECT_QLOCAL, "SYSTEM.MANAGED.*"), 1);
	qd_disconnect(publisher);
	qd_disconnect(subscriber);
}

static void make_a_managed_log(struct qd_connection *connection)
{
	struct qd_store_queue *log;

	CHECK_OK(qd_store_queue_open(connection->store, "SYSTEM.MANAGED.X", true, &log, &error));
}

TEST(the_log_of_a_subscriber_that_dies_before_its_definition_is_removed)
{
	struct qd_connection *connection = connected();
	struct qd_queue *queue;

	die_after(make_a_managed_log);
	CHECK_OK(qd_open(connection, "SYSTEM.MANAGED.X", QD_OPEN_LOG, &queue, &error));
	qd_close(queue);
	CHECK_INT(count_of(connection, QD_OBJECT_QLOCAL, "SYSTEM.MANAGED.*"), 0);
	CHECK_REASON(qd_open(connection, "SYSTEM.MANAGED.X", QD_OPEN_LOG, &queue, &error),
	             QD_RC_UNKNOWN_OBJECT_NAME);
	qd_disconnect(connection);
}

TEST(a_connection_can_publish_to_itself)
{
	struct qd_connection *connection = connected();
	struct qd_queue *own = inbox(connection, "rates");

	put_now(topic(connection, "rates"), "a");
	CHECK_INT(status_of(topic(connection, "rates")).max_body_bytes, 4 * QD_MIB);
	CHECK_REASON(qd_tidy(topic(connection, "rates"), &error), QD_RC_OPTION_NOT_VALID_FOR_TYPE);
	CHECK_INT(count_of(connection, QD_OBJECT_SUB, "SYSTEM.NDURABLE.*"), 1);
	CHECK_TEXT(contents(own), "a");
	qd_disconnect(connection);
}

TEST(the_last_retained_publication_wins_within_a_unit_and_between_units)
{
	struct qd_connection *first = connected();
	struct qd_connection *second = connected();
	struct qd_queue *slow = topic(first, "rates");

	CHECK_OK(try_put(slow, "a", QD_PUT_RETAIN | QD_PUT_AUTOCOMMIT));
	CHECK_OK(try_put(slow, "bc", QD_PUT_RETAIN));
	CHECK_OK(try_put(slow, "de", QD_PUT_RETAIN));
	CHECK_TEXT(contents(inbox(second, "rates")), "a");
	CHECK_OK(try_put(topic(second, "rates"), "f", QD_PUT_RETAIN | QD_PUT_AUTOCOMMIT));
	CHECK_TEXT(contents(inbox(second, "#")), "f");
	commit(first);
	CHECK_TEXT(contents(inbox(second, "+")), "e");
	CHECK_OK(qd_clear_retained(second, "rates", &error));
	CHECK_TEXT(contents(inbox(second, "rates")), "");
	qd_disconnect(first);
	qd_disconnect(second);
}

static atomic_bool publishing = true;

static void *come_and_go(void *unused)
{
	while (publishing) {
		struct qd_connection *connection = connected();

		(void)inbox(connection, "rates/#");
		qd_disconnect(connection);
	}
	return unused;
}

TEST(subscribers_that_come_and_go_cost_a_steady_one_nothing)
{
	struct qd_connection *connection = connected();
	struct qd_queue *steady = inbox(connection, "rates/#");
	struct qd_queue *rates = topic(connection, "rates/eur");
	pthread_t visitors[2];

	for (size_t i = 0; i < QD_COUNT_OF(visitors); i++)
		CHECK(pthread_create(&visitors[i], NULL, come_and_go, NULL) == 0);
	for (int i = 0; i < 500; i++)
		put_now(rates, "a");
	publishing = false;
	for (size_t i = 0; i < QD_COUNT_OF(visitors); i++)
		CHECK(pthread_join(visitors[i], NULL) == 0);
	CHECK_INT(status_of(steady).depth, 500);
	CHECK_INT(status_of(opened(connection, DEAD_LETTERS)).depth, 0);
	CHECK_INT(count_of(connection, QD_OBJECT_QLOCAL, "SYSTEM.MANAGED.*"), 1);
	qd_disconnect(connection);
}
