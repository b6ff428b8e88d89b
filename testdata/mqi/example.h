/* example.h - what the C examples share.  Like them, it uses nothing but the MQI. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <cmqc.h>
#include <cmqstrc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_BYTES 4096

static MQLONG completion;
static MQLONG reason;

/* Ending without MQDISC backs out whatever is uncommitted. */
static inline void check(const char *verb)
{
	if (completion != MQCC_FAILED)
		return;
	fprintf(stderr, "%s failed with %d %s\n", verb, reason, MQRC_STR(reason));
	exit(EXIT_FAILURE);
}

static inline void expect_arguments(int given, int wanted, const char *usage)
{
	if (given == wanted + 1)
		return;
	fprintf(stderr, "usage: %s\n", usage);
	exit(EXIT_FAILURE);
}

/* Names are padded with blanks, and need no final zero. */
static inline void set_name(MQCHAR48 field, const char *name)
{
	size_t length = strlen(name);

	memset(field, ' ', MQ_OBJECT_NAME_LENGTH);
	memcpy(field, name, length < MQ_OBJECT_NAME_LENGTH ? length : MQ_OBJECT_NAME_LENGTH);
}

/* An empty name stands for the default queue manager. */
static inline MQHCONN connect_to_default(void)
{
	MQCHAR48 name = "";
	MQHCONN connection;

	MQCONN(name, &connection, &completion, &reason);
	check("MQCONN");
	return connection;
}

static inline MQHOBJ open_queue(MQHCONN connection, const char *name, MQLONG options)
{
	MQOD object = { MQOD_DEFAULT };
	MQHOBJ queue;

	set_name(object.ObjectName, name);
	MQOPEN(connection, &object, options | MQOO_FAIL_IF_QUIESCING, &queue, &completion, &reason);
	check("MQOPEN");
	return queue;
}

/* Puts each line of the standard input as a message, all in one unit of work. */
static inline void put_lines(MQHCONN connection, MQHOBJ target)
{
	MQMD descriptor = { MQMD_DEFAULT };
	MQPMO options = { MQPMO_DEFAULT };
	char line[LINE_BYTES];

	memcpy(descriptor.Format, MQFMT_STRING, MQ_FORMAT_LENGTH);
	descriptor.Persistence = MQPER_PERSISTENT;
	options.Options = MQPMO_SYNCPOINT | MQPMO_NEW_MSG_ID | MQPMO_FAIL_IF_QUIESCING;
	while (fgets(line, sizeof(line), stdin)) {
		MQPUT(connection, target, &descriptor, &options, (MQLONG)strcspn(line, "\n"), line,
		      &completion, &reason);
		check("MQPUT");
	}
	MQCMIT(connection, &completion, &reason);
	check("MQCMIT");
}

/* Prints each message, and commits only once it is written.  Stops when none comes in time. */
static inline void print_messages(MQHCONN connection, MQHOBJ source, MQLONG wait_ms)
{
	MQGMO options = { MQGMO_DEFAULT };
	char text[LINE_BYTES];
	MQLONG length;

	options.Options = MQGMO_SYNCPOINT | MQGMO_WAIT | MQGMO_CONVERT | MQGMO_NO_PROPERTIES |
	                  MQGMO_FAIL_IF_QUIESCING;
	options.WaitInterval = wait_ms;
	for (;;) {
		/* A used descriptor would ask for the ids of the last message again. */
		MQMD descriptor = { MQMD_DEFAULT };

		MQGET(connection, source, &descriptor, &options, sizeof(text), text, &length,
		      &completion, &reason);
		if (reason == MQRC_NO_MSG_AVAILABLE)
			return;
		if (reason == MQRC_TRUNCATED_MSG_FAILED)
			completion = MQCC_FAILED;
		check("MQGET");
		if (printf("%.*s\n", length, text) < 0 || fflush(stdout) != 0)
			exit(EXIT_FAILURE);
		MQCMIT(connection, &completion, &reason);
		check("MQCMIT");
	}
}

static inline void close_and_disconnect(MQHCONN connection, MQHOBJ object)
{
	MQCLOSE(connection, &object, MQCO_NONE, &completion, &reason);
	check("MQCLOSE");
	MQDISC(&connection, &completion, &reason);
	check("MQDISC");
}

#endif
