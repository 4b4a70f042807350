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

#include <stdatomic.h>
#include <sys/queue.h>

#include <infiniband/verbs.h>
#include <rte_bitops.h>

#include "gate.h"
#include "os/privilege.h"
#include "ranges.h"

/* What a descriptor needs to know of a region. */
struct rdmapmd_mapping {
	uintptr_t start;
	uintptr_t end;
	struct rte_mempool *pool; /* for reports only: the data's address decides */
	rte_be32_t lkey;
};

/* Sorted by start. No mapping lies inside another, so they are sorted by end too. */
struct rdmapmd_index {
	struct rdmapmd_index *retired; /* older ones that a stuck burst may still read */
	uint32_t capacity;
	uint32_t count;
	struct rdmapmd_mapping mappings[];
};

struct rdmapmd_registry;

/* What a writer wants from a Tx queue that it has claimed. */
struct rdmapmd_visit {
	const struct rdmapmd_index *index; /* table entries that are not in it must go */
	struct rte_mempool *dying_pool;	   /* if set, its mbufs must go */
	/* If set, call it with each lkey that an uncompleted descriptor names. True: wanted back.
	 */
	bool (*names)(struct rdmapmd_registry *registry, rte_be32_t lkey);
	struct rdmapmd_registry *registry;
};

struct rdmapmd_reader {
	LIST_ENTRY(rdmapmd_reader) link;
	struct rdmapmd_gate *gate;
	void (*visit)(struct rdmapmd_reader *reader, const struct rdmapmd_visit *visit);
	uint32_t id;
	bool awaited;
};

struct rdmapmd_region;

struct rdmapmd_registry {
	_Atomic(struct rdmapmd_index *) index;
	_Atomic uint64_t registrations __rte_cache_aligned;
	_Atomic uint64_t deregistrations;
	_Atomic uint64_t pinned_bytes;
	uint64_t budget;
	atomic_bool pins_stretches; /* a range in DPDK's heap brings all its neighbours along */
	const char *name;
	struct ibv_pd *pd;
	struct rdmapmd_index *spare;
	uint32_t region_count;
	uint32_t deregistering_count;
	TAILQ_HEAD(rdmapmd_region_list, rdmapmd_region) by_age;
	struct rdmapmd_region_list by_address;
	void *by_lkey; /* a search.h tree */
	LIST_HEAD(, rdmapmd_reader) readers;
	LIST_ENTRY(rdmapmd_registry) link;
};

/* The mapping that holds [@start, @end), or NULL. */
static __rte_always_inline const struct rdmapmd_mapping *
rdmapmd_index_find(const struct rdmapmd_index *index, uintptr_t start, uintptr_t end)
{
	const struct rdmapmd_mapping *found;
	size_t step;

	if (unlikely(index == NULL || index->count == 0))
		return NULL;
	/* A binary search without branches. Its first probe leaves a power of two either way. */
	step = sizeof(*found) << (rte_fls_u32((index->count - 1) | 1) - 1);
	found = RTE_PTR_SUB(&index->mappings[index->count], step);
	found = found->start <= start ? found : index->mappings;
	for (step /= 2; step >= sizeof(*found); step /= 2) {
		const struct rdmapmd_mapping *middle = RTE_PTR_ADD(found, step);

		found = middle->start <= start ? middle : found;
	}
	return start >= found->start && end <= found->end ? found : NULL;
}

void rdmapmd_registry_create(struct rdmapmd_registry *registry, const char *name,
			     struct ibv_pd *pd);
void rdmapmd_registry_destroy(struct rdmapmd_registry *registry);

/* Lower the budget to @bytes, unless it is lower already. */
int rdmapmd_registry_limit(struct rdmapmd_registry *registry, const char *name, uint64_t bytes);

void rdmapmd_registry_attach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader);
void rdmapmd_registry_detach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader);

/* Who holds a reference. A region without any can be released to make room. */
enum rdmapmd_holder {
	RDMAPMD_HOLDER_RX,
	RDMAPMD_HOLDER_USER,
	RDMAPMD_HOLDERS,
	RDMAPMD_HOLDER_NONE = RDMAPMD_HOLDERS,
};

struct rdmapmd_pin {
	const char *name; /* of the port, for messages */
	struct rte_mempool *pool;
	enum rdmapmd_holder holder;
	bool writable;
	bool quiet;
};

/*
 * Make sure that @range is registered, and take the holder's reference. -EAGAIN: there will be
 * room once the NIC completes what it was given. -ENOSPC: the budget is too small. Only a holder
 * gets a @mapping.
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

/* Deregister the dead regions whose last descriptor has completed by now. */
void rdmapmd_registry_collect(struct rdmapmd_registry *registry);

/* This memory is about to go: no device may use its regions again. Neither allocates. */
void rdmapmd_registry_forget_pool(struct rte_mempool *pool);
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

/* Call @inspect with the queue of reader @id claimed. -ENOENT if none is attached. */
int rdmapmd_registry_inspect(struct rdmapmd_registry *registry, uint32_t id,
			     void (*inspect)(struct rdmapmd_reader *reader, void *arg), void *arg);

#endif
