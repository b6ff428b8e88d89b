/*
 * program.h - short ways to be an MQI program in a test.  Any surprise ends the test.
 *
 *	FAILS(MQRC_Q_FULL, MQPUT, hconn, queue, &md, &pmo, 1, "x");
 */
#ifndef QD_TEST_PROGRAM_H
#define QD_TEST_PROGRAM_H

#include "../unit/client.h"

#include "mqi/qdeck-mqi.h"

#define CALL(comp_code, reason, verb, ...)                                                         \
	(verb(__VA_ARGS__, &last.completion, &last.code),                                          \
	 check_outcome(CHECK_HERE(verb), comp_code, reason))
#define YIELDS(...) CALL(__VA_ARGS__)
#define OK(...) YIELDS(MQCC_OK, MQRC_NONE, __VA_ARGS__)
#define WARNS(...) YIELDS(MQCC_WARNING, __VA_ARGS__)
#define FAILS(...) YIELDS(MQCC_FAILED, __VA_ARGS__)

/* A field of blank-padded text. */
#define SET(field, text) set_field(field, text, sizeof(field))
#define CHECK_FIELD(field, text) check_field(CHECK_HERE(field), field, sizeof(field), text)

#define READ_AND_WRITE (MQOO_INPUT_SHARED | MQOO_BROWSE | MQOO_OUTPUT | MQOO_INQUIRE | MQOO_SET)

static _Thread_local struct {
	MQLONG completion;
	MQLONG code;
} last;

static _Thread_local MQHCONN hconn;

/* The library's own connection, which defines objects and sees what other programs would. */
static struct qd_connection *admin;

static inline void check_outcome(struct check_place place, MQLONG comp_code, MQLONG reason)
{
	if (last.completion != comp_code || last.code != reason)
		check_fail(place, "gave %d and %d (%s), not %d and %d", last.completion, last.code,
		           qd_mqi_explanation(), comp_code, reason);
	if ((reason == MQRC_NONE) != (qd_mqi_explanation()[0] == '\0'))
		check_fail(place, "gave %d with the explanation '%s'", reason,
		           qd_mqi_explanation());
}

static inline void set_field(void *field, const char *text, size_t width)
{
	memset(field, ' ', width);
	memcpy(field, text, strnlen(text, width));
}

static inline void check_field(struct check_place place, const char *field, size_t width,
                               const char *text)
{
	char expected[MQ_PROCESS_APPL_ID_LENGTH];

	set_field(expected, text, width);
	if (memcmp(field, expected, width) != 0)
		check_fail(place, "is '%.*s', not '%s'", (int)width, field, text);
}

static inline MQCHARV string_of(const char *text)
{
	MQCHARV string = { MQCHARV_DEFAULT };

	string.VSPtr = (char *)text;
	string.VSLength = MQVS_NULL_TERMINATED;
	return string;
}

/* A new queue manager with the queue Q, and this thread's connection to it. */
static inline void start(void)
{
	admin = connected();
	DEFINE(admin, QLOCAL, "Q", { "DESCR", "for tests" });
	OK(MQCONN, "", &hconn);
}

static inline MQOD object_named(const char *name)
{
	MQOD od = { MQOD_DEFAULT };

	SET(od.ObjectName, name);
	return od;
}

static inline MQHOBJ open_for(const char *name, MQLONG options)
{
	MQOD od = object_named(name);
	MQHOBJ handle;

	OK(MQOPEN, hconn, &od, options, &handle);
	return handle;
}

static inline MQHOBJ started(void)
{
	start();
	return open_for("Q", READ_AND_WRITE);
}

/* Of version 2, for text. */
static inline MQMD new_md(void)
{
	MQMD md = { MQMD_DEFAULT };

	md.Version = MQMD_VERSION_2;
	SET(md.Format, MQFMT_STRING);
	return md;
}

static inline MQPMO pmo_with(MQLONG options)
{
	MQPMO pmo = { MQPMO_DEFAULT };

	pmo.Version = MQPMO_CURRENT_VERSION;
	pmo.Options = options;
	return pmo;
}

static inline MQGMO gmo_with(MQLONG options)
{
	MQGMO gmo = { MQGMO_DEFAULT };

	gmo.Version = MQGMO_CURRENT_VERSION;
	gmo.Options = options;
	return gmo;
}

/* The arguments of an MQPUT of text, for the three macros. */
#define TEXT_PUT(queue, md, options, text)                                                         \
	MQPUT, hconn, queue, md, (MQPMO[]){ pmo_with(options) }, (MQLONG)strlen(text),             \
		(char *)(text)
#define PLAIN_PUT(queue, options, text) TEXT_PUT(queue, (MQMD[]){ new_md() }, options, text)

/* What the last get yielded. */
static _Thread_local struct {
	MQMD md;
	MQGMO gmo;
	MQLONG length;
	_Alignas(MQLONG) char data[32768];
} seen;

/* Likewise for an MQGET into seen: as it has been prepared, or of any message. */
#define PREPARED_GET(queue, room)                                                                  \
	MQGET, hconn, queue, &seen.md, &seen.gmo, room, seen.data, &seen.length
#define PLAIN_GET(queue, options) PREPARED_GET((prepare_get(options), queue), sizeof(seen.data))

static inline void prepare_get(MQLONG options)
{
	seen.md = new_md();
	seen.gmo = gmo_with(options);
}

#define CHECK_DATA(text) CHECK_BYTES(((struct qd_bytes){ seen.data, (size_t)seen.length }), text)
#define GETS(queue, options, text) (OK(PLAIN_GET(queue, options)), CHECK_DATA(text))
#define FINDS_NONE(queue, options) FAILS(MQRC_NO_MSG_AVAILABLE, PLAIN_GET(queue, options))

/* Each letter as a message. */
static inline void put_each(MQHOBJ queue, const char *letters, MQLONG options)
{
	for (; *letters != '\0'; letters++)
		OK(PLAIN_PUT(queue, options, ((char[]){ *letters, '\0' })));
}

/* The bodies that any other program would find on the queue, run together. */
static inline const char *visible_on(const char *name)
{
	struct qd_queue *queue;
	const char *text;

	CHECK_OK(qd_open(admin, name, QD_OPEN_BROWSE, &queue, &error));
	text = contents(queue);
	qd_close(queue);
	return text;
}

/* Runs the work in a child with a connection of its own, and returns its wait status. */
static inline int in_child(void (*work)(void))
{
	pid_t child = fork();
	int status;

	CHECK(child >= 0);
	if (child == 0) {
		OK(MQCONN, "", &hconn);
		work();
		_exit(EXIT_SUCCESS);
	}
	CHECK(waitpid(child, &status, 0) == child);
	return status;
}

#endif
