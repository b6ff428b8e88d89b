/* random.h - seeded choices (SplitMix64).  Nothing in the simulation has any other source. */
#ifndef QD_TORTURE_RANDOM_H
#define QD_TORTURE_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct random {
	uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
	uint64_t value = random->state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static inline struct random random_fork(struct random *random)
{
	return (struct random){ random_next(random) };
}

static inline unsigned random_below(struct random *random, size_t limit)
{
	return (unsigned)((random_next(random) >> 32) * limit >> 32);
}

static inline unsigned random_between(struct random *random, unsigned least, unsigned most)
{
	return least + random_below(random, most - least + 1);
}

/* Never, if odds is 0. */
static inline bool one_in(struct random *random, unsigned odds)
{
	return odds > 0 && random_below(random, odds) == 0;
}

#define RANDOM_PICK(random, array) ((array)[random_below(random, sizeof(array) / sizeof(*(array)))])

static inline void random_fill(struct random *random, void *data, size_t length)
{
	for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
		uint64_t value = random_next(random);
		size_t left = length - done;

		memcpy((char *)data + done, &value, left < sizeof(value) ? left : sizeof(value));
	}
}

#endif
