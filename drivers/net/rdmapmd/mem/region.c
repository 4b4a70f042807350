/* SPDX-License-Identifier: BSD-3-Clause */
#include "region.h"

#include <search.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "nic/mr.h"

pthread_mutex_t rdmapmd_registry_mutex = PTHREAD_MUTEX_INITIALIZER;

/* Whole pages, as the kernel counts. */
static uint64_t
pinned_bytes(struct rdmapmd_range range)
{
	uintptr_t page = getpagesize();

	return RTE_ALIGN_CEIL(range.end, page) - RTE_ALIGN_FLOOR(range.start, page);
}

static int
compare_lkeys(const void *a, const void *b)
{
	const struct rdmapmd_mapping *left = a;
	const struct rdmapmd_mapping *right = b;

	return (left->lkey > right->lkey) - (left->lkey < right->lkey);
}

/* Of regions with one start the longest comes first, and of equal ones the newest. */
static void
insert_by_address(struct rdmapmd_registry *registry, struct rdmapmd_region *region)
{
	const struct rdmapmd_mapping *ours = &region->mapping;
	struct rdmapmd_region *next;

	TAILQ_FOREACH (next, &registry->by_address, address_link)
		if (next->mapping.start > ours->start ||
		    (next->mapping.start == ours->start && next->mapping.end <= ours->end))
			break;
	if (next != NULL)
		TAILQ_INSERT_BEFORE(next, region, address_link);
	else
		TAILQ_INSERT_TAIL(&registry->by_address, region, address_link);
}

static int
try_create(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
	   struct rdmapmd_range range, struct rdmapmd_region **created)
{
	struct rdmapmd_region *region = calloc(1, sizeof(*region));
	const char *other = pin->holder == RDMAPMD_HOLDER_USER ? "(dma_map)" : "(heap)";
	int ret;

	if (region == NULL)
		return -ENOMEM;
	ret = rdmapmd_mr_create(registry->pd, range.start, range.end - range.start, pin->writable,
				&region->mr);
	if (ret == 0)
		region->mapping = (struct rdmapmd_mapping){range.start, range.end, pin->pool,
							   rte_cpu_to_be_32(region->mr->lkey)};
	if (ret != 0 || tsearch(region, &registry->by_lkey, compare_lkeys) == NULL) {
		rdmapmd_mr_destroy(registry->name, region->mr);
		free(region);
		return ret != 0 ? ret : -ENOMEM;
	}
	region->pinned_bytes = pinned_bytes(range);
	region->writable = pin->writable;
	rte_strscpy(region->owner, pin->pool != NULL ? pin->pool->name : other,
		    sizeof(region->owner));
	TAILQ_INSERT_TAIL(&registry->by_age, region, age_link);
	insert_by_address(registry, region);
	registry->region_count++;
	registry->registrations++;
	registry->pinned_bytes += region->pinned_bytes;
	*created = region;
	return 0;
}

static void
set_deregistering(struct rdmapmd_registry *registry, struct rdmapmd_region *region,
		  bool deregistering)
{
	registry->deregistering_count += deregistering - region->deregistering;
	region->deregistering = deregistering;
}

void
rdmapmd_region_destroy(struct rdmapmd_registry *registry, struct rdmapmd_region *region)
{
	if (rdmapmd_mr_destroy(registry->name, region->mr) == 0) {
		registry->deregistrations++;
		registry->pinned_bytes -= region->pinned_bytes;
	}
	set_deregistering(registry, region, false);
	tdelete(region, &registry->by_lkey, compare_lkeys);
	TAILQ_REMOVE(&registry->by_age, region, age_link);
	TAILQ_REMOVE(&registry->by_address, region, address_link);
	registry->region_count--;
	free(region);
}

/* Two indexes take turns, because DPDK's allocator is out of reach in a memory callback. */
static void
publish(struct rdmapmd_registry *registry)
{
	struct rdmapmd_index *next = registry->spare;
	const struct rdmapmd_region *region;
	uint32_t count = 0;

	if (next == NULL)
		return;
	TAILQ_FOREACH (region, &registry->by_address, address_link)
		if (!region->deregistering &&
		    (count == 0 || region->mapping.end > next->mappings[count - 1].end))
			next->mappings[count++] = region->mapping;
	next->count = count;
	registry->spare = atomic_exchange(&registry->index, next);
}

static bool
note_in_flight(struct rdmapmd_registry *registry, rte_be32_t lkey)
{
	struct rdmapmd_mapping key = {.lkey = lkey};
	struct rdmapmd_region **found = tfind(&key, &registry->by_lkey, compare_lkeys);

	if (found == NULL)
		return false;
	(*found)->in_flight = true;
	return (*found)->deregistering;
}

static void
visit_reader(struct rdmapmd_reader *reader, void *visit)
{
	reader->visit(reader, visit);
}

bool
rdmapmd_registry_sweep(struct rdmapmd_registry *registry, struct rte_mempool *dying_pool)
{
	struct rdmapmd_visit visit = {.dying_pool = dying_pool, .registry = registry};
	struct rdmapmd_region *region;
	struct rdmapmd_region *next;

	publish(registry);
	visit.index = atomic_load(&registry->index);
	if (registry->deregistering_count != 0) {
		visit.names = note_in_flight;
		TAILQ_FOREACH (region, &registry->by_age, age_link)
			region->in_flight = false;
	}
	if (rdmapmd_readers_visit(&registry->readers, registry->name, RDMAPMD_ALL_READERS,
				  visit_reader, &visit) != 0)
		return false;
	for (region = TAILQ_FIRST(&registry->by_age);
	     region != NULL && registry->deregistering_count != 0; region = next) {
		next = TAILQ_NEXT(region, age_link);
		if (region->deregistering && !region->in_flight &&
		    rdmapmd_region_references(region) == 0)
			rdmapmd_region_destroy(registry, region);
	}
	return true;
}

static uint64_t
releasable_bytes(const struct rdmapmd_registry *registry)
{
	const struct rdmapmd_region *region;
	uint64_t bytes = 0;

	TAILQ_FOREACH (region, &registry->by_age, age_link)
		if (rdmapmd_region_references(region) == 0)
			bytes += region->pinned_bytes;
	return bytes;
}

/*
 * Pick unreferenced regions, oldest first, until at most @goal bytes would stay pinned. With
 * @skip_in_flight, pass over those that the last sweep found in a WQE.
 */
static void
pick_victims(struct rdmapmd_registry *registry, uint64_t goal, bool skip_in_flight)
{
	uint64_t staying = registry->pinned_bytes;
	struct rdmapmd_region *region;

	TAILQ_FOREACH (region, &registry->by_age, age_link) {
		bool victim = staying > goal && rdmapmd_region_references(region) == 0 &&
			      !(skip_in_flight && region->in_flight);

		if (victim)
			staying -= region->pinned_bytes;
		set_deregistering(registry, region, victim || region->dead);
	}
}

int
rdmapmd_registry_shrink(struct rdmapmd_registry *registry, uint64_t goal)
{
	bool swept = true;

	if (registry->pinned_bytes > goal && registry->deregistering_count != 0)
		swept = rdmapmd_registry_sweep(registry, NULL);
	if (registry->pinned_bytes <= goal)
		return 0;
	if (registry->pinned_bytes - releasable_bytes(registry) > goal)
		return -ENOSPC;
	for (int pass = 0; swept && pass < 2 && registry->pinned_bytes > goal; pass++) {
		pick_victims(registry, goal, pass == 1);
		swept = rdmapmd_registry_sweep(registry, NULL);
	}
	/* The victims that WQEs still name go back into service. */
	pick_victims(registry, UINT64_MAX, false);
	rdmapmd_registry_sweep(registry, NULL);
	return registry->pinned_bytes <= goal ? 0 : -EAGAIN;
}

int
rdmapmd_region_create(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
		      struct rdmapmd_range range, struct rdmapmd_region **region)
{
	uint64_t bytes = pinned_bytes(range);
	int ret;

	if (bytes > registry->budget)
		return -ENOSPC;
	ret = rdmapmd_registry_shrink(registry, registry->budget - bytes);
	while (ret == 0) {
		uint64_t releasable;

		ret = try_create(registry, pin, range, region);
		releasable = ret == -ENOMEM ? releasable_bytes(registry) : 0;
		if (releasable == 0)
			break;
		/* The kernel does not say how much is missing; it is at most what we asked for. */
		ret = rdmapmd_registry_shrink(registry,
					      registry->pinned_bytes - RTE_MIN(bytes, releasable));
		if (ret == -EAGAIN && try_create(registry, pin, range, region) == 0)
			return 0;
	}
	return ret;
}

void
rdmapmd_region_kill(struct rdmapmd_registry *registry, struct rdmapmd_region *region)
{
	region->dead = true;
	region->references[RDMAPMD_HOLDER_USER] = 0;
	set_deregistering(registry, region, true);
}
