/* SPDX-License-Identifier: BSD-3-Clause */

/* A queue's buffer and its doorbell record, in host memory. */
#ifndef SIM_RING_H
#define SIM_RING_H

#include "nic.h"

#define SEGMENT_SIZE 16
#define BLOCK_SIZE 64

enum queue_state {
	QUEUE_RESET,
	QUEUE_READY,
	QUEUE_ERROR
};

struct ring {
	uint8_t *buffer; /* NULL if the ring lies in `pages`. */
	uint8_t **pages;
	uint32_t page_shift;
	uint32_t offset; /* Into the first page: a multiple of BLOCK_SIZE. */
	uint32_t *record;
	uint32_t size; /* In entries: a power of two, or 0 for no ring. */
	uint32_t stride;
	bool lost;
	/* The front end's hold on that memory. */
	void *buffer_hold;
	void *record_hold;
};

/* False, and a violation the first time, if the program has taken the ring's memory away. */
static inline bool
ring_usable(struct ring *ring)
{
	if (nic.front_end.ring_intact == NULL || nic.front_end.ring_intact(ring))
		return true;
	if (!ring->lost)
		violation("stale-pages",
			  "the ring at %p or its doorbell record lost its pages while its queue "
			  "was in use",
			  (void *)ring->buffer);
	ring->lost = true;
	return false;
}

/* A byte of an entry. The memory is contiguous only to the end of its 64-byte block. */
static inline uint8_t *
ring_at(const struct ring *ring, uint32_t index, size_t offset)
{
	size_t at = (size_t)(index & (ring->size - 1)) * ring->stride + offset;

	if (ring->buffer != NULL)
		return ring->buffer + at;
	at += ring->offset;
	return ring->pages[at >> ring->page_shift] + (at & (((size_t)1 << ring->page_shift) - 1));
}

static inline uint32_t
ring_read_record(const struct ring *ring, unsigned int word)
{
	return be32toh(__atomic_load_n(&ring->record[word], __ATOMIC_ACQUIRE));
}

#endif
