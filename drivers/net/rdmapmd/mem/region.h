/* SPDX-License-Identifier: BSD-3-Clause */
/* A device's MRs: making them, and releasing them once no queue can use them. */
#ifndef RDMAPMD_MEM_REGION_H
#define RDMAPMD_MEM_REGION_H

#include <pthread.h>
#include <stdalign.h>

#include "nic/mr.h"
#include "ranges.h"
#include "reader.h"

#define RDMAPMD_OWNER_BUCKETS 1024u

/* Who holds a reference. A region without any can be released to make room. */
enum rdmapmd_holder {
	RDMAPMD_HOLDER_RX,
	RDMAPMD_HOLDER_USER,
	RDMAPMD_HOLDER_DEVICE, /* one reference at most, for as long as the memory lasts */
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

/* In DPDK memory, where a secondary process can search it. Records are reused, never freed. */
struct rdmapmd_region {
	struct rdmapmd_mapping mapping;
	struct rdmapmd_index_entry entry;
	TAILQ_ENTRY(rdmapmd_region) age_link; /* or that of the unused records */
	TAILQ_ENTRY(rdmapmd_region) idle_link;
	TAILQ_ENTRY(rdmapmd_region) leaving_link;
	LIST_ENTRY(rdmapmd_region) owner_link;
	struct rdmapmd_mr mr;
	uint64_t pinned_bytes;
	uint64_t in_flight_at; /* the last sweep that found its lkey in an uncompleted WQE */
	uint32_t references[RDMAPMD_HOLDERS];
	bool writable;
	bool dead;    /* its memory is gone, or a better region replaced it */
	bool leaving; /* out of the index: dead, or picked to make room */
	char owner[RTE_MEMPOOL_NAMESIZE];
};

TAILQ_HEAD(rdmapmd_region_list, rdmapmd_region);
LIST_HEAD(rdmapmd_owner_list, rdmapmd_region);

/*
 * When the pools in use do not all fit the budget, each burst would release some of them to pin
 * the others. While that goes on, bursts pin only the part of a pool that they need.
 */
struct rdmapmd_churn {
	_Atomic uint64_t until;	  /* timer cycles */
	_Atomic uint64_t largest; /* of the evicted MRs: so many bytes are known to fit */
	uint64_t since;
	unsigned int evictions;
};

struct rdmapmd_registry {
	struct rdmapmd_index lookup;
	struct rdmapmd_churn churn;
	_Atomic uint64_t registrations;
	_Atomic uint64_t deregistrations;
	_Atomic uint64_t pinned_bytes;
	_Atomic uint32_t leaving_count;
	_Atomic uintptr_t registering; /* where the range starts that the mutex is held for */
	atomic_bool pins_stretches;    /* a range in DPDK's heap brings all its neighbours along */
	const char *name;
	rdmapmd_pd_t *pd;
	LIST_ENTRY(rdmapmd_registry) link;

	/* Memory callbacks take it with DPDK's heap locked: nothing under it may use that heap. */
	pthread_mutex_t mutex;
	uint64_t budget;
	uint64_t idle_bytes;
	uint64_t sweeps;
	uint64_t refused_total; /* the kernel would not let the process pin this much... */
	uint64_t refused_limit; /* ...under this locked-memory limit */
	struct rdmapmd_region_list by_age;
	struct rdmapmd_region_list idle; /* without references, longest first */
	struct rdmapmd_region_list leaving;
	struct rdmapmd_region_list unused;
	struct rdmapmd_owner_list by_owner[RDMAPMD_OWNER_BUCKETS];
	void *by_lkey; /* a search.h tree */
	void *slabs;   /* of records; each starts with a pointer to the next */
	struct rdmapmd_readers readers;
};

static inline uint32_t
rdmapmd_region_references(const struct rdmapmd_region *region)
{
	return region->references[RDMAPMD_HOLDER_RX] + region->references[RDMAPMD_HOLDER_USER] +
	       region->references[RDMAPMD_HOLDER_DEVICE];
}

/* What a burst pins of a pool's @range, for the data in [@start, @end). It takes no lock. */
struct rdmapmd_range rdmapmd_churn_narrow(const struct rdmapmd_churn *churn,
					  struct rdmapmd_range range, uintptr_t start,
					  uintptr_t end);

/* Everything below needs the registry's mutex. */

/* A list with all the regions of @pool or, if that is NULL, all that begin at @start. */
static inline struct rdmapmd_owner_list *
rdmapmd_regions_of(struct rdmapmd_registry *registry, const struct rte_mempool *pool,
		   uintptr_t start)
{
	return &registry->by_owner[rdmapmd_index_bucket(pool != NULL ? (uintptr_t)pool : start) %
				   RDMAPMD_OWNER_BUCKETS];
}

/* Register @range, releasing other regions if it needs their room. Takes an unused record. */
int rdmapmd_region_create(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
			  struct rdmapmd_range range, struct rdmapmd_region **region);
void rdmapmd_region_destroy(struct rdmapmd_registry *registry, struct rdmapmd_region *region);
void rdmapmd_region_set_references(struct rdmapmd_registry *registry, struct rdmapmd_region *region,
				   enum rdmapmd_holder holder, uint32_t count);

/* No burst may use it again. A sweep destroys it once neither a WQE nor an Rx queue does. */
void rdmapmd_region_kill(struct rdmapmd_registry *registry, struct rdmapmd_region *region);

/* Release regions until at most @goal bytes are pinned. Fails as rdmapmd_registry_pin(). */
int rdmapmd_registry_shrink(struct rdmapmd_registry *registry, uint64_t goal, bool patient);

/*
 * If a region is leaving or a pool is dying, visit each queue between two bursts, and destroy the
 * leaving regions that nothing names. False if a queue stayed in its burst; they then all stay.
 */
bool rdmapmd_registry_sweep(struct rdmapmd_registry *registry, struct rte_mempool *dying_pool,
			    bool patient);

#endif
