/*
 * fuzz.h - the harness of a fuzz target.  A file gives its seeds, and then what to do with an
 *input:
 *
 *	FUZZ(SEED("30s"), SEED("1h30m"))
 *	{
 *		parse(input.bytes), or parse(input.text), and REQUIRE what must hold;
 *	}
 *
 * Without libFuzzer it is a test that runs each seed, cut and changed at each byte in turn.  Make a
 * seed of any input that has ever failed.
 */
#ifndef QD_TEST_FUZZ_H
#define QD_TEST_FUZZ_H

#include "base/buffer.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct input {
	struct qd_bytes bytes; /* with nothing after them, so that reading on is caught */
	char *text;            /* a copy with a NUL after it, which the target may change */
};

/* clang-format off */
#define SEED(literal) { literal, sizeof(literal) - 1 }
/* clang-format on */

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

/* For a call that was given &error: whether it succeeded.  A failure must say why. */
#define ACCEPTS(call) (error = (struct qd_error){ 0 }, fuzz_accepts(call))

#define FUZZ(...)                                                                                  \
	static const struct qd_bytes *fuzz_seeds(void)                                             \
	{                                                                                          \
		static const struct qd_bytes seeds[] = { __VA_ARGS__, { NULL, 0 } };               \
		return seeds;                                                                      \
	}                                                                                          \
	static void fuzz_one(struct input input)

static struct qd_error error __attribute__((unused));

static const struct qd_bytes *fuzz_seeds(void);
static void fuzz_one(struct input input);

static inline _Noreturn void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "# %s:%d: %s is false; the last error was: %s\n", file, line, condition,
	        error.text);
	abort();
}

static inline bool fuzz_accepts(int reason)
{
	REQUIRE(reason == 0 || (error.reason == reason && error.text[0] != '\0'));
	return reason == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
	struct input input = { { data, length }, calloc(1, length + 1) };

	REQUIRE(input.text);
	memcpy(input.text, data, length);
	fuzz_one(input);
	free(input.text);
	return 0;
}

#ifdef FUZZING

int LLVMFuzzerInitialize(int *argc, char ***argv);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *corpus = getenv("FUZZ_CORPUS");

	(void)argc;
	(void)argv;
	for (const struct qd_bytes *seed = fuzz_seeds(); corpus && seed->data; seed++) {
		char path[PATH_MAX];
		FILE *file;

		snprintf(path, sizeof(path), "%s/seed-%td", corpus, seed - fuzz_seeds());
		file = fopen(path, "w");
		REQUIRE(file && fwrite(seed->data, 1, seed->length, file) == seed->length);
		REQUIRE(fclose(file) == 0);
	}
	return 0;
}

#else

/* A target that is slow sets this, to visit only some of the bytes. */
#ifndef REPLAY_STRIDE
#define REPLAY_STRIDE 1
#endif

static void replay(struct qd_bytes seed, size_t length, size_t changed)
{
	uint8_t *copy = malloc(QD_MAX(length, 1));

	REQUIRE(copy);
	memcpy(copy, seed.data, length);
	if (changed < length)
		copy[changed] ^= (uint8_t)(1 << changed % CHAR_BIT);
	LLVMFuzzerTestOneInput(copy, length);
	free(copy);
}

int main(void)
{
	printf("1..1\n");
	for (const struct qd_bytes *seed = fuzz_seeds(); seed->data; seed++) {
		replay(*seed, seed->length, seed->length);
		for (size_t at = 0; at < seed->length; at += REPLAY_STRIDE) {
			replay(*seed, at, at);
			replay(*seed, seed->length, at);
		}
	}
	printf("ok 1 no seed, whole, cut or changed, breaks the parser\n");
	return 0;
}

#endif

#endif
