/* seam_memory.c - the seam's allocations, maps, futexes, clocks and identity, simulated. */
#include "machine.h"

#include "base/bytes.h"
#include "trace.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>

#define UNSET_BYTE 0xa5

/* Every block is on its process's list, so that a kill can free it. */
struct allocation {
	alignas(max_align_t) struct allocation *next;
	struct allocation **link;
	size_t bytes;
};

/* ---- Allocations ---- */

static void *enlist(struct allocation *block, size_t bytes)
{
	struct process *process = machine->running;
	struct usage *usage = &process->usage;

	*block = (struct allocation){ process->allocations, &process->allocations, bytes };
	if (block->next)
		block->next->link = &block->next;
	process->allocations = block;
	usage->memory_bytes += bytes;
	usage->peak_memory_bytes = QD_MAX(usage->peak_memory_bytes, usage->memory_bytes);
	return block + 1;
}

static struct allocation *delist(void *memory)
{
	struct allocation *block = (struct allocation *)memory - 1;

	*block->link = block->next;
	if (block->next)
		block->next->link = block->link;
	machine->running->usage.memory_bytes -= block->bytes;
	return block;
}

void *qd_os_allocate(size_t bytes)
{
	if (!call_begin(CALL_NEEDS_MEMORY))
		return NULL;
	return enlist(must_allocate(sizeof(struct allocation) + bytes), bytes);
}

/* The new part is filled, so that a run replays even if the store reads what it never set. */
void *qd_os_resize(void *memory, size_t bytes)
{
	struct allocation *block;
	size_t kept;

	if (!call_begin(CALL_NEEDS_MEMORY))
		return NULL;
	block = memory ? delist(memory) : NULL;
	kept = block ? QD_MIN(block->bytes, bytes) : 0;
	block = must_resize(block, sizeof(*block) + bytes);
	memset((char *)(block + 1) + kept, UNSET_BYTE, bytes - kept);
	return enlist(block, bytes);
}

void qd_os_free(void *memory)
{
	if (memory)
		free(delist(memory));
}

/* ---- Maps ---- */

static struct map *map_at(const void *address)
{
	for (size_t i = 0; i < MAP_MAX; i++)
		if (machine->running->maps[i].address == address)
			return &machine->running->maps[i];
	violation("%s", address ? "there is no map at that address" : "there are too many maps");
}

static void *add_map(struct description *description, size_t length)
{
	struct inode *file = description->inode;
	struct map *map = map_at(NULL);
	void *address = disk_pin(file);

	TRACE("p%d   map %zu bytes of %s", process_number(), length, file->label);
	REQUIRE(length <= file->backed_bytes,
	        "%zu bytes of %s are mapped, but only %zu have blocks", length, file->label,
	        file->backed_bytes);
	if (machine->moves_maps)
		address = mremap(address, 0, length, MREMAP_MAYMOVE);
	if (address == MAP_FAILED)
		abort();
	*map = (struct map){ address, length, description };
	description->references++;
	return address;
}

static void remove_map(struct machine *computer, struct map *map)
{
	if (map->address != map->description->inode->cached.data)
		munmap(map->address, map->length);
	description_release(computer, map->description);
	map->address = NULL;
}

void *qd_os_map(int file, size_t length)
{
	if (!call_begin(CALL_NEEDS_MEMORY))
		return NULL;
	return add_map(description_of(file), length);
}

void *qd_os_remap(void *map, size_t old_length, size_t new_length)
{
	struct map *old = map_at(map);
	void *moved;

	REQUIRE(!machine->moves_maps || old->length == old_length, "a remap has the wrong length");
	if (!call_begin(CALL_NEEDS_MEMORY))
		return NULL;
	moved = add_map(old->description, new_length);
	remove_map(machine, old);
	return moved;
}

void qd_os_unmap(void *map, size_t length)
{
	if (!map)
		return;
	call_begin(0);
	REQUIRE(!machine->moves_maps || map_at(map)->length == length,
	        "an unmap has the wrong length");
	remove_map(machine, map_at(map));
}

void qd_os_shed(void *map, size_t length)
{
	(void)map;
	(void)length;
	call_begin(0);
}

size_t process_free_memory(struct machine *computer, struct process *process)
{
	size_t count = 0;

	for (; process->allocations; count++) {
		struct allocation *block = process->allocations;

		process->allocations = block->next;
		free(block);
	}
	for (size_t i = 0; i < MAP_MAX; i++) {
		if (process->maps[i].address) {
			remove_map(computer, &process->maps[i]);
			count++;
		}
	}
	return count;
}

/* ---- Waiting and time ---- */

/* The one address by which all processes know a word. */
static const void *futex_of(const void *word)
{
	for (size_t i = 0; i < MAP_MAX; i++) {
		const struct map *map = &machine->running->maps[i];
		size_t offset = (uintptr_t)word - (uintptr_t)map->address;

		if (map->address && offset < map->length)
			return map->description->inode->cached.data + offset;
	}
	return word;
}

int qd_os_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns)
{
	struct process *process = machine->running;
	bool timed_out;

	call_begin(0);
	if (*word != expected)
		return 0;
	process->awaited = futex_of((const void *)word);
	process_sleep(timeout_ns);
	timed_out = process->awaited != NULL;
	process->awaited = NULL;
	if (timed_out) {
		process->timed_out_ns = process->wakes_ns;
		errno = ETIMEDOUT;
	}
	return call_end(timed_out ? -1 : 0);
}

void qd_os_wake(_Atomic uint32_t *word, int count)
{
	size_t first = random_below(&machine->random, PROCESS_MAX);
	const void *futex = futex_of((const void *)word);

	call_begin(0);
	for (size_t i = 0; i < PROCESS_MAX && count > 0; i++) {
		struct process *process = &machine->processes[(first + i) % PROCESS_MAX];

		if (process->alive && process->awaited == futex) {
			process->awaited = NULL;
			process->wakes_ns = 0;
			count--;
		}
	}
}

void qd_os_sleep(int64_t duration_ns)
{
	call_begin(0);
	process_sleep(duration_ns);
}

int64_t qd_os_wall_ns(void)
{
	call_begin(0);
	return machine->monotonic_ns + machine->wall_offset_ns;
}

int64_t qd_os_monotonic_ns(void)
{
	call_begin(0);
	return machine->monotonic_ns;
}

/* ---- Identity ---- */

int qd_os_random(void *data, size_t length)
{
	if (!call_begin(CALL_NEEDS_MEMORY))
		return -1;
	random_fill(&machine->random, data, length);
	return 0;
}

int qd_os_boot_id(char id[QD_BOOT_ID_BYTES])
{
	if (!call_begin(CALL_NEEDS_MEMORY))
		return -1;
	memcpy(id, machine->boot_id, QD_BOOT_ID_BYTES);
	return 0;
}
