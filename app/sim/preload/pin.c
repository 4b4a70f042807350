/* SPDX-License-Identifier: BSD-3-Clause */

#include "pin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <linux/capability.h>

#include "process.h"

/* Up to here, faulting the pages in is quicker than reading the process's map. */
#define MAX_POPULATED_BYTES (1 << 20)

static LIST_HEAD(, pin) pins;
static uint64_t pinned_bytes;

static struct {
	bool known;
	bool set;
	uint64_t bytes;
} memlock;

bool
memlock_get_override(uint64_t *bytes)
{
	if (!memlock.known) {
		const char *text = getenv(ENV_MEMLOCK);

		memlock_set_override(text != NULL, text != NULL ? strtoull(text, NULL, 10) : 0);
	}
	if (memlock.set)
		*bytes = memlock.bytes;
	return memlock.set;
}

void
memlock_set_override(bool set, uint64_t bytes)
{
	memlock.bytes = bytes;
	memlock.set = set;
	memlock.known = true;
}

static uint64_t
memlock_limit(void)
{
	struct rlimit limit = {0};
	uint64_t bytes;

	if (process_capable(CAP_IPC_LOCK))
		return UINT64_MAX;
	if (memlock_get_override(&bytes))
		return bytes;
	getrlimit(RLIMIT_MEMLOCK, &limit);
	return limit.rlim_cur;
}

/* Reads "start-end rwxp ..." and returns its permissions, or NULL for any other line. */
static const char *
parse_mapping(const char *line, struct span *span)
{
	char *rest;
	uintptr_t start = strtoull(line, &rest, 16);

	if (*rest != '-')
		return NULL;
	*span = (struct span){start, strtoull(rest + 1, &rest, 16)};
	return rest + 1;
}

static int
check_access(struct span pages, bool writable)
{
	/* qemu-user accepts any advice, even for the page at 0. */
	if (pages.end - pages.start <= MAX_POPULATED_BYTES &&
	    madvise(NULL, PAGE_BYTES, MADV_POPULATE_READ) < 0 &&
	    madvise((void *)pages.start, pages.end - pages.start,
		    writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0)
		return 0;

	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL;
	size_t size = 0;
	/* qemu-user shows an empty list when it has no descriptor to read its own with. */
	int error = -EMFILE;

	if (maps == NULL)
		return -errno;
	while (pages.start < pages.end && getline(&line, &size, maps) > 0) {
		struct span mapping;
		const char *permissions = parse_mapping(line, &mapping);

		error = -EFAULT;
		if (permissions == NULL || mapping.end <= pages.start)
			continue;
		if (mapping.start > pages.start || permissions[writable] == '-')
			break;
		pages.start = mapping.end;
	}
	free(line);
	fclose(maps);
	return pages.start >= pages.end ? 0 : error;
}

static struct span
pages_of(uintptr_t address, uint64_t length)
{
	return (struct span){address & -PAGE_BYTES,
			     (address + length + PAGE_BYTES - 1) & -PAGE_BYTES};
}

int
pin_create(struct pin **pin, uintptr_t address, uint64_t length, bool writable)
{
	struct span pages = pages_of(address, length);
	uint64_t bytes = pages.end - pages.start;
	uint64_t limit = memlock_limit();

	if (address + length < address || pages.end < address + length)
		return -EINVAL;
	if (limit == 0)
		return -EPERM;
	if (length == 0)
		return -EINVAL;
	if (bytes > limit || pinned_bytes > limit - bytes)
		return -ENOMEM;

	int error = check_access(pages, writable);

	if (error != 0)
		return error;
	*pin = malloc(sizeof(**pin));
	if (*pin == NULL)
		return -ENOMEM;
	**pin = (struct pin){.pages = pages, .references = 1};
	LIST_INSERT_HEAD(&pins, *pin, link);
	__atomic_store_n(&pinned_bytes, pinned_bytes + bytes, __ATOMIC_RELAXED);
	return 0;
}

void
pin_destroy(struct pin *pin)
{
	if (pin == NULL || --pin->references > 0)
		return;
	__atomic_store_n(&pinned_bytes, pinned_bytes - (pin->pages.end - pin->pages.start),
			 __ATOMIC_RELAXED);
	LIST_REMOVE(pin, link);
	free(pin->holes);
	free(pin);
}

static bool
overlap(struct span a, struct span b)
{
	return a.start < b.end && b.start < a.end;
}

bool
pin_is_stale(const struct pin *pin, uintptr_t address, uint64_t length)
{
	for (unsigned int i = 0; i < pin->hole_count; i++)
		if (overlap(pin->holes[i], (struct span){address, address + length}))
			return true;
	return false;
}

/* Linux pins a page of doorbell records once for all of a context's queues. */
static int
pin_record(struct pin **record_pin, const struct context *context, uintptr_t address)
{
	struct pin *pin;

	LIST_FOREACH(pin, &pins, link) {
		if (pin->records_of == context && pin->pages.start == (address & -PAGE_BYTES)) {
			pin->references++;
			*record_pin = pin;
			return 0;
		}
	}

	int error = pin_create(record_pin, address & -PAGE_BYTES, PAGE_BYTES, false);

	if (error == 0)
		(*record_pin)->records_of = context;
	return error;
}

int
ring_pin(struct ring *ring, const struct context *context, uint64_t buffer, uint64_t record)
{
	/* The NIC's page offset counts 64ths of a page of 4 KiB. */
	if (buffer % BLOCK_SIZE != 0 || record % sizeof(uint64_t) != 0 ||
	    (ring->size & (ring->size - 1)) != 0)
		return -EINVAL;
	ring->buffer = (uint8_t *)(uintptr_t)buffer;
	ring->record = (uint32_t *)(uintptr_t)record;

	struct pin *buffer_pin = NULL;
	struct pin *record_pin = NULL;
	int error = pin_create(&buffer_pin, buffer, (uint64_t)ring->size * ring->stride, true);

	if (error == 0)
		error = pin_record(&record_pin, context, record);
	ring->buffer_hold = buffer_pin;
	ring->record_hold = record_pin;
	return error;
}

void
ring_unpin(struct ring *ring)
{
	pin_destroy(ring->buffer_hold);
	pin_destroy(ring->record_hold);
}

bool
ring_intact(const struct ring *ring)
{
	const struct pin *buffer = ring->buffer_hold;
	const struct pin *record = ring->record_hold;

	return buffer->hole_count == 0 && record->hole_count == 0;
}

bool
pins_exist(void)
{
	return __atomic_load_n(&pinned_bytes, __ATOMIC_RELAXED) != 0;
}

uint64_t
pins_total_bytes(void)
{
	return pinned_bytes;
}

static void
add_hole(struct pin *pin, struct span hole)
{
	for (unsigned int i = 0; i < pin->hole_count; i++)
		if (pin->holes[i].start <= hole.start && hole.end <= pin->holes[i].end)
			return;
	pin->holes = reallocarray(pin->holes, pin->hole_count + 1, sizeof(hole));
	if (pin->holes == NULL)
		abort();
	pin->holes[pin->hole_count++] = hole;
}

void
pins_note_unmap(uintptr_t address, size_t length)
{
	struct span hole = pages_of(address, length);
	struct pin *pin;

	LIST_FOREACH(pin, &pins, link)
		if (overlap(pin->pages, hole))
			add_hole(pin, hole);
}

/*
 * Before Linux 5.12, a parent that writes to a private page after fork() gets a copy, and the NIC
 * keeps the original. ibv_fork_init() prevents that by marking registered pages "do not copy".
 */
void
pins_note_fork(void)
{
	FILE *maps = pins_exist() ? fopen("/proc/self/smaps", "re") : NULL;
	struct span mapping = {0};
	char *line = NULL;
	size_t size = 0;

	if (maps == NULL)
		return;
	while (getline(&line, &size, maps) > 0) {
		if (parse_mapping(line, &mapping) != NULL ||
		    strncmp(line, "VmFlags:", strlen("VmFlags:")) != 0)
			continue;
		if (strstr(line, " wr") != NULL && strstr(line, " ms") == NULL &&
		    strstr(line, " dc") == NULL)
			pins_note_unmap(mapping.start, mapping.end - mapping.start);
	}
	free(line);
	fclose(maps);
}

void
pins_forget(void)
{
	LIST_INIT(&pins);
	pinned_bytes = 0;
}
