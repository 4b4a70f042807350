/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Pinned pages. The model reaches them by their virtual address, so it notes when a program takes
 * that address away from them: a NIC would go on using the old pages.
 */
#ifndef SIM_PIN_H
#define SIM_PIN_H

#include <sys/queue.h>
#include <unistd.h>

#include "core/ring.h"

#define PAGE_BYTES ((uintptr_t)getpagesize())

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

/* The caller sets size and stride first. */
int ring_pin(struct ring *ring, const struct context *context, uint64_t buffer, uint64_t record);
void ring_unpin(struct ring *ring);

/* False if the program has unmapped the ring. */
bool ring_intact(const struct ring *ring);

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
