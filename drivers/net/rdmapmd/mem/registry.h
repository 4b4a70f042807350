/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The memory registry: one per device, it owns every memory region and keeps the unused ones until
 * their memory dies or the budget needs the room.
 *
 * Bursts only read the index, without a lock. All the functions are for the primary process, and
 * for a thread that is not inside a queue's gate.
 */
#ifndef RDMAPMD_MEM_REGISTRY_H
#define RDMAPMD_MEM_REGISTRY_H

#include "region.h"

void rdmapmd_registry_create(struct rdmapmd_registry *registry, const char *name, rdmapmd_pd_t *pd);
void rdmapmd_registry_destroy(struct rdmapmd_registry *registry);

/* Lower the budget to @bytes, unless it is lower already. */
int rdmapmd_registry_limit(struct rdmapmd_registry *registry, const char *name, uint64_t bytes);

void rdmapmd_registry_attach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader);
void rdmapmd_registry_detach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader);

/*
 * Make sure that @range is registered, and take the holder's reference. -EAGAIN: there will be
 * room once the NIC completes what it was given. -ENOSPC: the budget is too small. Only a holder
 * gets a @mapping. Without one it is a burst that asks, and may get -EBUSY.
 */
int rdmapmd_registry_pin(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
			 struct rdmapmd_range range, struct rdmapmd_mapping *mapping);

/* Drop a reference that the function above took. -ENOENT if there is none. */
int rdmapmd_registry_unpin(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
			   struct rdmapmd_range range);

/*
 * The same for each range of pin->pool, all or nothing. Pinning returns the number of ranges and,
 * if asked, their mappings in DPDK memory.
 */
int rdmapmd_registry_pin_pool(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
			      bool mbufs, struct rdmapmd_mapping **mappings);
int rdmapmd_registry_unpin_pool(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin);

/* Deregister the dead regions whose last WQE has completed by now. It waits for no thread. */
void rdmapmd_registry_collect(struct rdmapmd_registry *registry);

/*
 * This memory is about to go: no device may use its regions again. Neither allocates. @in_use:
 * some of the pool's objects are out, so a queue may hold them.
 */
void rdmapmd_registry_forget_pool(struct rte_mempool *pool, bool in_use);
void rdmapmd_registry_forget_range(struct rdmapmd_range range);

struct rdmapmd_region_info {
	struct rdmapmd_range range;
	const char *owner; /* the pool's name, or what else the memory is */
	uint64_t pinned_bytes;
	uint32_t lkey;
	uint32_t references;
	bool writable;
	bool dead;
};

/* Call @report on each region, oldest first. It must not call DPDK's allocator. */
void rdmapmd_registry_list(struct rdmapmd_registry *registry,
			   void (*report)(const struct rdmapmd_region_info *info, void *arg),
			   void *arg);

/* Call @inspect with the queue of reader @id claimed, if it is attached. 0 or -ETIMEDOUT. */
int rdmapmd_registry_inspect(struct rdmapmd_registry *registry, uint32_t id,
			     void (*inspect)(struct rdmapmd_reader *reader, void *arg), void *arg);

/*
 * Lock @mutex for a burst that needs the range at @start. It waits for long only for a holder
 * that @wanted shows to be at work on the same. 0 or -EBUSY.
 */
int rdmapmd_lock_for_burst(pthread_mutex_t *mutex, const _Atomic uintptr_t *wanted,
			   uintptr_t start);

#endif
