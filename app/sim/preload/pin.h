/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Pinned pages. The model reaches them by their virtual address, so it notes when a program takes
 * that address away from them: a NIC would go on using the old pages.
 */
#ifndef SIM_PIN_H
#define SIM_PIN_H

#include <sys/queue.h>

#include "core/shared.h"

#define PAGE_BYTES ((uintptr_t)4096)

struct context;

struct span {
	uintptr_t start;
	uintptr_t end;
};

struct pin {
	struct span pages;
	unsigned int references;
	const struct context *records_of; /* Set for a page of doorbell records. */
	unsigned int hole_count;
	struct span *holes; /* What was unmapped or replaced since. */
	LIST_ENTRY(pin) link;
};

/* Fails as Linux's ib_umem_get() does. */
int pin_create(struct pin **pin, uintptr_t address, uint64_t length, bool writable);

/* Accepts NULL. */
void pin_destroy(struct pin *pin);

bool pin_is_stale(const struct pin *pin, uintptr_t address, uint64_t length);

/* A queue's buffer and its doorbell record. */
struct ring {
	uint8_t *buffer;
	uint32_t *record;
	uint32_t size; /* In entries: a power of two, or 0 for no ring. */
	uint32_t stride;
	struct pin *buffer_pin;
	struct pin *record_pin;
	bool lost;
};

/* The caller sets size and stride first. */
int ring_pin(struct ring *ring, const struct context *context, uint64_t buffer, uint64_t record);
void ring_unpin(struct ring *ring);

/* False, and a violation the first time, if the program has unmapped the ring. */
bool ring_usable(struct ring *ring);

static inline uint8_t *
ring_entry(const struct ring *ring, uint32_t index)
{
	return ring->buffer + (size_t)(index & (ring->size - 1)) * ring->stride;
}

static inline uint32_t
ring_read_record(const struct ring *ring, unsigned int word)
{
	return be32toh(__atomic_load_n(&ring->record[word], __ATOMIC_ACQUIRE));
}

/* Needs no lock. */
bool pins_exist(void);
uint64_t pins_total_bytes(void);
void pins_note_unmap(uintptr_t address, size_t length);
void pins_note_fork(void);
void pins_forget(void);

/* The limit that stands in for RLIMIT_MEMLOCK, which a process may be unable to raise. */
bool memlock_get_override(uint64_t *bytes);
void memlock_set_override(bool set, uint64_t bytes);

#endif
