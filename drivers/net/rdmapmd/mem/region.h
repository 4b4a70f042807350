/* SPDX-License-Identifier: BSD-3-Clause */
/* A device's MRs: making them, and releasing them once no queue can use them. */
#ifndef RDMAPMD_MEM_REGION_H
#define RDMAPMD_MEM_REGION_H

#include <pthread.h>
#include <stdalign.h>

#include "ranges.h"
#include "reader.h"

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

struct rdmapmd_region {
	struct rdmapmd_mapping mapping;
	TAILQ_ENTRY(rdmapmd_region) age_link;
	TAILQ_ENTRY(rdmapmd_region) address_link;
	struct ibv_mr *mr;
	uint64_t pinned_bytes;
	uint32_t references[RDMAPMD_HOLDERS];
	bool writable;
	bool dead;	    /* its memory is gone, or a better region replaced it */
	bool deregistering; /* out of the index: dead, or picked to make room */
	bool in_flight;	    /* named by an uncompleted WQE, at the last sweep */
	char owner[RTE_MEMPOOL_NAMESIZE];
};

struct rdmapmd_registry {
	_Atomic(struct rdmapmd_index *) index;
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t registrations;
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
	struct rdmapmd_readers readers;
	LIST_ENTRY(rdmapmd_registry) link;
};

static inline uint32_t
rdmapmd_region_references(const struct rdmapmd_region *region)
{
	return region->references[RDMAPMD_HOLDER_RX] + region->references[RDMAPMD_HOLDER_USER];
}

/*
 * Everything below needs this mutex: one for all devices, since dying memory concerns them all.
 * Memory callbacks take it with DPDK's heap locked, so nothing under it may use that heap.
 */
extern pthread_mutex_t rdmapmd_registry_mutex;

/* Register @range, releasing other regions if it needs their room. */
int rdmapmd_region_create(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
			  struct rdmapmd_range range, struct rdmapmd_region **region);
void rdmapmd_region_destroy(struct rdmapmd_registry *registry, struct rdmapmd_region *region);
void rdmapmd_region_kill(struct rdmapmd_registry *registry, struct rdmapmd_region *region);

/* Release regions until at most @goal bytes are pinned. Fails as rdmapmd_registry_pin(). */
int rdmapmd_registry_shrink(struct rdmapmd_registry *registry, uint64_t goal);

/*
 * Publish an index without the deregistering regions, visit each queue between two bursts, and
 * deregister the deregistering regions that nothing names. False if a queue stayed in its burst;
 * they then all stay.
 */
bool rdmapmd_registry_sweep(struct rdmapmd_registry *registry, struct rte_mempool *dying_pool);

#endif
