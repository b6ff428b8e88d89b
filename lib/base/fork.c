/*
 * fork.c - keep the kernel's locks from passing to a child of fork(2).
 *
 * A lock belongs to an open file description, which a child shares.  One that never calls exec
 * would keep its parent's locks, and so hide its parent's death, for as long as it lived.
 */
#include "base/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define VACANT (-1)

/* Places are used again but never freed, so that the list needs no mutex. */
struct place {
	atomic_int file;
	struct place *next;
};

static struct place *_Atomic places;
static uint32_t depth;
static int watch_failure;

/* The number stays taken, so that closing it later cannot close anything else. */
static void disarm(int file)
{
	int harmless;

	close(file);
	harmless = open("/", O_PATH | O_CLOEXEC);
	if (harmless < 0 || harmless == file)
		return;
	(void)dup3(harmless, file, O_CLOEXEC);
	close(harmless);
}

static void enter_child(void)
{
	depth++;
	for (struct place *place = atomic_load(&places); place; place = place->next) {
		int file = atomic_exchange(&place->file, VACANT);

		if (file != VACANT)
			disarm(file);
	}
}

static void watch_for_forks(void)
{
	watch_failure = pthread_atfork(NULL, NULL, enter_child);
}

static struct place *find(int file)
{
	struct place *place = atomic_load(&places);

	while (place && atomic_load(&place->file) != file)
		place = place->next;
	return place;
}

int qd_fork_withhold(int file)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct place *place;

	if (find(file))
		return 0;
	while ((place = find(VACANT)))
		if (atomic_compare_exchange_strong(&place->file, &(int){ VACANT }, file))
			return 0;
	pthread_once(&once, watch_for_forks);
	place = watch_failure == 0 ? malloc(sizeof(*place)) : NULL;
	if (!place) {
		errno = ENOMEM;
		return -1;
	}
	atomic_init(&place->file, file);
	do
		place->next = atomic_load(&places);
	while (!atomic_compare_exchange_weak(&places, &place->next, place));
	return 0;
}

void qd_fork_forget(int file)
{
	struct place *place = find(file);

	if (place)
		atomic_store(&place->file, VACANT);
}

uint32_t qd_fork_depth(void)
{
	return depth;
}
