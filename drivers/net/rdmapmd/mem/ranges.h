/* SPDX-License-Identifier: BSD-3-Clause */
/* Which address ranges to register, for a pool or for one buffer. Calls no verbs. */
#ifndef RDMAPMD_MEM_RANGES_H
#define RDMAPMD_MEM_RANGES_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_mbuf.h>

/* This process is told when DPDK unmaps heap memory: not so under --no-huge or --legacy-mem. */
extern bool rdmapmd_memory_events;

struct rdmapmd_range {
	uintptr_t start;
	uintptr_t end;
};

static inline bool
rdmapmd_range_holds(struct rdmapmd_range range, uintptr_t start, uintptr_t end)
{
	return start >= range.start && end <= range.end;
}

/*
 * The ranges that hold a pool's packet data, sorted. @mbufs says that its objects may be mbufs,
 * which may keep their data elsewhere. Returns their number or -ENOMEM; the caller frees *@ranges.
 */
int rdmapmd_pool_ranges(struct rte_mempool *pool, bool mbufs, struct rdmapmd_range **ranges);

/* Does @address lie in the memory of the pool's own objects? */
bool rdmapmd_pool_holds(const struct rte_mempool *pool, const void *address);

/*
 * The range to register for a segment's data, and the pool that owns it (NULL for DPDK's heap).
 * -EFAULT: the driver would not hear of that memory being unmapped, so it must not pin it unasked.
 */
int rdmapmd_segment_range(const struct rte_mbuf *segment, struct rdmapmd_range *range,
			  struct rte_mempool **pool);

/*
 * @range, widened inside the huge pages that it lies in. Behind a translating IOMMU, the alignment
 * of an MR's start bounds the page size of both the IOMMU and the NIC (Linux's iommu_dma_map_sg()
 * and ib_umem_find_best_pgsz()).
 */
struct rdmapmd_range rdmapmd_huge_pages_around(struct rdmapmd_range range);

/* The unbroken stretch of DPDK's own pages around @range. False if it lies in no such stretch. */
bool rdmapmd_heap_stretch(struct rdmapmd_range range, struct rdmapmd_range *stretch);

#endif
