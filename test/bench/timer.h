/* timer.h - the things that the benchmark times.  Any failure ends the program. */
#ifndef QD_BENCH_TIMER_H
#define QD_BENCH_TIMER_H

#include "base/buffer.h"
#include "base/os.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define MESSAGE_BYTES 256

/* A way to keep messages.  Each call is durable when it returns. */
struct system {
	const char *name;
	void (*open)(const char *place);
	void (*put)(const char *bodies, size_t count); /* of MESSAGE_BYTES each */
	size_t (*take)(FILE *out);                     /* as many as suits it; 0 when it is empty */
	size_t load_batch;                             /* how many a put it loads fastest with */
};

extern const struct system qdeck_system;
extern const struct system topic_system;
extern const struct system floor_system;
extern const struct system sqlite_system;
extern const struct system redis_system;
extern const struct system beanstalkd_system;

/* Each takes the arguments after its name, and prints its figures on one line. */
void time_commands(char **arguments);
void time_commits(char **arguments);
void time_load(char **arguments);
void time_drain(char **arguments);
void time_wake(char **arguments);
void print_free_port(char **arguments);

/* Sorts them. */
double median(double *values, size_t count);
double now_seconds(void);
size_t number_in(const char *text);

/* Waits for a child, which must have succeeded. */
struct rusage;
void reap(pid_t child, const char *name, struct rusage *usage);

#endif
