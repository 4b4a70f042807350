/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC's reads and writes of host memory. */
#ifndef SIM_DMA_H
#define SIM_DMA_H

#include "nic.h"

/* Copies a whole segment out. */
enum reach dma_read(uint32_t pd, const struct segment *segment, bool complain, uint8_t *to);

/* Copies `length` bytes in, from `offset` on. The caller knows that they fit. */
enum reach dma_write(uint32_t pd, const struct segment *segment, uint32_t offset,
		     const uint8_t *from, uint32_t length);

/* False if the CPU cannot put lines there. */
bool dma_set_cache(enum rdmapmd_sim_cache cache);

void evict_lines(const void *memory, size_t length);

/* Call after touching a ring or writing a buffer: its lines go where nic.cache says. */
static inline void
dma_touched(const void *memory, size_t length)
{
	if (nic.cache != RDMAPMD_SIM_CACHE_HOT)
		evict_lines(memory, length);
}

/* Waits until the flushes so far are done. */
void dma_fence(void);

#endif
