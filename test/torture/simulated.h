/* simulated.h - tests that run inside a simulated machine. */
#ifndef QD_TORTURE_SIMULATED_H
#define QD_TORTURE_SIMULATED_H

#include "../unit/check.h"
#include "machine.h"

/* A test whose body is the first process of a new machine. */
#define SIMULATED(name)                                                                            \
	static void name(void *context);                                                           \
	TEST(name)                                                                                 \
	{                                                                                          \
		simulate(name);                                                                    \
	}                                                                                          \
	static void name(__attribute__((unused)) void *context)

static void run_and_halt(void *context)
{
	void (*const *body)(void *) = context;

	(*body)(NULL);
	machine_halt();
}

static void simulate(void (*body)(void *))
{
	struct machine *computer = machine_new(disk_new(), (struct random){ 1 });

	machine_spawn(computer, run_and_halt, NULL, (void *)&body);
	machine_run(computer);
	CHECK(computer->halted);
	machine_free(computer);
}

#endif
