/* SPDX-License-Identifier: BSD-3-Clause */
/* Private to the registry: its regions, and how a change reaches the queues. */
#ifndef RDMAPMD_MEM_REGION_H
#define RDMAPMD_MEM_REGION_H

#include "registry.h"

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
	bool named;	    /* by an uncompleted descriptor, at the last sweep */
	char owner[RTE_MEMPOOL_NAMESIZE];
};

static inline uint32_t
rdmapmd_region_references(const struct rdmapmd_region *region)
{
	return region->references[RDMAPMD_HOLDER_RX] + region->references[RDMAPMD_HOLDER_USER];
}

/* Everything below needs the registry's mutex. */

int rdmapmd_region_create(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
			  struct rdmapmd_range range, struct rdmapmd_region **region);
void rdmapmd_region_destroy(struct rdmapmd_registry *registry, struct rdmapmd_region *region);
void rdmapmd_region_set_deregistering(struct rdmapmd_registry *registry,
				      struct rdmapmd_region *region, bool deregistering);

/* What registering @range counts against the budget: whole pages, as the kernel counts. */
uint64_t rdmapmd_range_pinned_bytes(struct rdmapmd_range range);

/*
 * Publish an index without the deregistering regions, visit each queue between two bursts, and
 * deregister the deregistering regions that nothing names. False if a queue stayed in its burst;
 * they then all stay.
 */
bool rdmapmd_registry_sweep(struct rdmapmd_registry *registry, struct rte_mempool *dying_pool);

/* Claim one queue. */
bool rdmapmd_reader_claim(struct rdmapmd_reader *reader);
void rdmapmd_reader_release(struct rdmapmd_reader *reader);

#endif
