/* SPDX-License-Identifier: BSD-3-Clause */
#include "registry.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_malloc.h>

#include "os/log.h"
#include "os/number.h"
#include "region.h"

#define FIRST_INDEX_CAPACITY 16u

/*
 * One mutex for all devices, since dying memory concerns them all. Memory callbacks take it with
 * DPDK's heap locked, so nothing under it may allocate or free DPDK memory.
 */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, rdmapmd_registry) registries = LIST_HEAD_INITIALIZER(registries);

void
rdmapmd_registry_create(struct rdmapmd_registry *registry, const char *name, struct ibv_pd *pd)
{
	registry->name = name;
	registry->pd = pd;
	registry->budget = UINT64_MAX;
	TAILQ_INIT(&registry->by_age);
	TAILQ_INIT(&registry->by_address);
	pthread_mutex_lock(&mutex);
	LIST_INSERT_HEAD(&registries, registry, link);
	pthread_mutex_unlock(&mutex);
}

static void
free_indexes(struct rdmapmd_index *index)
{
	while (index != NULL) {
		struct rdmapmd_index *older = index->retired;

		rte_free(index);
		index = older;
	}
}

void
rdmapmd_registry_destroy(struct rdmapmd_registry *registry)
{
	if (registry->pd == NULL)
		return;
	pthread_mutex_lock(&mutex);
	LIST_REMOVE(registry, link);
	while (!TAILQ_EMPTY(&registry->by_age))
		rdmapmd_region_destroy(registry, TAILQ_FIRST(&registry->by_age));
	pthread_mutex_unlock(&mutex);
	free_indexes(registry->index);
	free_indexes(registry->spare);
}

static struct rdmapmd_index *
index_create(uint32_t capacity)
{
	struct rdmapmd_index *index = rte_zmalloc(
		"rdmapmd_index", sizeof(*index) + capacity * sizeof(index->mappings[0]), 0);

	if (index != NULL)
		index->capacity = capacity;
	return index;
}

/* Swap in two larger indexes, and hand back what is to be freed. */
static void
replace_indexes(struct rdmapmd_registry *registry, struct rdmapmd_index *pair[2])
{
	struct rdmapmd_index *old_spare = registry->spare;
	struct rdmapmd_index *old_index = registry->index;

	registry->spare = pair[0];
	if (!rdmapmd_registry_sweep(registry, NULL)) {
		pair[0]->retired = old_index;
		pair[1]->retired = old_spare;
		old_index = NULL;
		old_spare = NULL;
	}
	registry->spare = pair[1];
	pair[0] = old_index;
	pair[1] = old_spare;
}

/* Take the mutex, with room in the indexes for one more region. */
static int
lock_with_room(struct rdmapmd_registry *registry)
{
	for (;;) {
		struct rdmapmd_index *pair[2];
		uint32_t capacity;
		bool allocated;

		pthread_mutex_lock(&mutex);
		if (registry->spare != NULL && registry->region_count < registry->spare->capacity)
			return 0;
		capacity = RTE_MAX(2 * registry->region_count, FIRST_INDEX_CAPACITY);
		pthread_mutex_unlock(&mutex);

		pair[0] = index_create(capacity);
		pair[1] = index_create(capacity);
		allocated = pair[0] != NULL && pair[1] != NULL;
		pthread_mutex_lock(&mutex);
		if (allocated && (registry->spare == NULL || registry->spare->capacity < capacity))
			replace_indexes(registry, pair);
		pthread_mutex_unlock(&mutex);
		free_indexes(pair[0]);
		free_indexes(pair[1]);
		if (!allocated)
			return -ENOMEM;
	}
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
 * @skip_named, pass over those that the last sweep found in a descriptor.
 */
static void
pick_victims(struct rdmapmd_registry *registry, uint64_t goal, bool skip_named)
{
	uint64_t staying = registry->pinned_bytes;
	struct rdmapmd_region *region;

	TAILQ_FOREACH (region, &registry->by_age, age_link) {
		bool victim = staying > goal && rdmapmd_region_references(region) == 0 &&
			      !(skip_named && region->named);

		if (victim)
			staying -= region->pinned_bytes;
		rdmapmd_region_set_deregistering(registry, region, victim || region->dead);
	}
}

/* Release regions until at most @goal bytes are pinned. Fails as rdmapmd_registry_pin(). */
static int
shrink_to(struct rdmapmd_registry *registry, uint64_t goal)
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
	/* The victims that descriptors still name go back into service. */
	pick_victims(registry, UINT64_MAX, false);
	rdmapmd_registry_sweep(registry, NULL);
	return registry->pinned_bytes <= goal ? 0 : -EAGAIN;
}

int
rdmapmd_registry_limit(struct rdmapmd_registry *registry, const char *name, uint64_t bytes)
{
	char pinned[RDMAPMD_SIZE_TEXT];
	int ret;

	pthread_mutex_lock(&mutex);
	ret = shrink_to(registry, bytes);
	if (ret == 0)
		registry->budget = RTE_MIN(registry->budget, bytes);
	pthread_mutex_unlock(&mutex);
	if (ret != 0)
		return PMD_FAIL(ENOSPC, name,
				"max_pinned is below the %s that other ports on %s are using. "
				"Raise it: the ports of a device share one budget.",
				rdmapmd_size_text(pinned, registry->pinned_bytes), registry->name);
	return 0;
}

static int
register_range(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
	       struct rdmapmd_range range, struct rdmapmd_region **region)
{
	uint64_t bytes = rdmapmd_range_pinned_bytes(range);
	int ret;

	if (bytes > registry->budget)
		return -ENOSPC;
	ret = shrink_to(registry, registry->budget - bytes);
	while (ret == 0) {
		uint64_t releasable;

		ret = rdmapmd_region_create(registry, pin, range, region);
		releasable = ret == -ENOMEM ? releasable_bytes(registry) : 0;
		if (releasable == 0)
			break;
		/* The kernel does not say how much is missing; it is at most what we asked for. */
		ret = shrink_to(registry, registry->pinned_bytes - RTE_MIN(bytes, releasable));
		if (ret == -EAGAIN && rdmapmd_region_create(registry, pin, range, region) == 0)
			return 0;
	}
	return ret;
}

static int
explain_pin_failure(const struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
		    struct rdmapmd_range range, int error)
{
	const char *cause = strerror(error);
	char remedy[RDMAPMD_REMEDY_SIZE];
	char what[RTE_MEMPOOL_NAMESIZE + 32];
	char size[RDMAPMD_SIZE_TEXT];

	/* A burst just tries again later. */
	if (pin->quiet || (error == EAGAIN && pin->holder == RDMAPMD_HOLDER_NONE))
		return -error;
	if (pin->pool != NULL)
		snprintf(what, sizeof(what), "mempool \"%s\"", pin->pool->name);
	else
		snprintf(what, sizeof(what), "the memory at %p", (void *)range.start);
	if (error == ENOSPC) {
		cause = "over budget";
		snprintf(remedy, sizeof(remedy), "max_pinned is %s. Raise it, or use less memory.",
			 rdmapmd_size_text(size, registry->budget));
	} else if (error == EAGAIN) {
		cause = "packets in flight hold all the room";
		strcpy(remedy, "Try again once they are sent, or raise max_pinned or ulimit -l.");
	} else if (error == EFAULT) {
		strcpy(remedy, "All of it must be mapped and readable, and writable to receive.");
	} else if (error != ENOMEM && error != EPERM) {
		strcpy(remedy, "The kernel's log (dmesg) may say more.");
	} else if (!rdmapmd_memlock_remedy(remedy)) {
		strcpy(remedy, "Check the free memory and the locked-memory limit (ulimit -l), or "
			       "grant CAP_IPC_LOCK.");
	}
	return PMD_FAIL(error, pin->name, "cannot pin %s (%s): %s. %s", what,
			rdmapmd_size_text(size, range.end - range.start), cause, remedy);
}

static bool
is_region_for(const struct rdmapmd_region *region, const struct rdmapmd_pin *pin,
	      struct rdmapmd_range range)
{
	return region->mapping.pool == pin->pool && region->mapping.start == range.start &&
	       region->mapping.end == range.end;
}

static struct rdmapmd_region *
find_live(const struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
	  struct rdmapmd_range range)
{
	struct rdmapmd_region *region;

	TAILQ_FOREACH (region, &registry->by_age, age_link)
		if (!region->dead && is_region_for(region, pin, range))
			break;
	return region;
}

static void
kill_region(struct rdmapmd_registry *registry, struct rdmapmd_region *region)
{
	region->dead = true;
	region->references[RDMAPMD_HOLDER_USER] = 0;
	rdmapmd_region_set_deregistering(registry, region, true);
}

/* A read-only region for the same memory hands its references to the writable one, and goes. */
static void
supersede(struct rdmapmd_registry *registry, struct rdmapmd_region *old,
	  struct rdmapmd_region *region)
{
	if (old == region)
		return;
	region->references[RDMAPMD_HOLDER_USER] = old->references[RDMAPMD_HOLDER_USER];
	kill_region(registry, old);
}

/* A stretch that has grown would otherwise stay pinned at each of its sizes. */
static void
kill_heap_regions_inside(struct rdmapmd_registry *registry, const struct rdmapmd_region *outer)
{
	struct rdmapmd_range range = {outer->mapping.start, outer->mapping.end};
	struct rdmapmd_region *region;

	TAILQ_FOREACH (region, &registry->by_age, age_link)
		if (region != outer && region->mapping.pool == NULL &&
		    rdmapmd_region_references(region) == 0 &&
		    rdmapmd_range_holds(range, region->mapping.start, region->mapping.end))
			kill_region(registry, region);
}

static int
pin_range(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
	  struct rdmapmd_range range, struct rdmapmd_mapping *mapping)
{
	struct rdmapmd_region *region;
	int ret = lock_with_room(registry);

	if (ret != 0)
		return explain_pin_failure(registry, pin, range, -ret);
	region = find_live(registry, pin, range);
	if (region == NULL || (pin->writable && !region->writable)) {
		ret = register_range(registry, pin, range, &region);
		if (ret == 0)
			supersede(registry, find_live(registry, pin, range), region);
	}
	if (ret == 0) {
		if (pin->holder != RDMAPMD_HOLDER_NONE)
			region->references[pin->holder]++;
		else if (pin->pool == NULL)
			kill_heap_regions_inside(registry, region);
		if (mapping != NULL)
			*mapping = region->mapping;
		rdmapmd_registry_sweep(registry, NULL);
	} else {
		explain_pin_failure(registry, pin, range, -ret);
	}
	pthread_mutex_unlock(&mutex);
	return ret;
}

static bool
pin_stretch(struct rdmapmd_registry *registry, const char *name, struct rdmapmd_range range)
{
	struct rdmapmd_pin pin = {.name = name, .holder = RDMAPMD_HOLDER_NONE, .quiet = true};
	char size[RDMAPMD_SIZE_TEXT];
	struct rdmapmd_range stretch;
	int ret;

	if (!registry->pins_stretches || !rdmapmd_heap_stretch(range, &stretch))
		return false;
	ret = pin_range(registry, &pin, stretch, NULL);
	/* Each attempt may empty the registry to make room. EFAULT: the heap has just shrunk. */
	if (ret != 0 && ret != -EAGAIN && ret != -EFAULT &&
	    atomic_exchange(&registry->pins_stretches, false))
		PMD_LOG(WARNING, name,
			"cannot pin %s of DPDK's heap for mr_mempool_reg_en=0, so pools are pinned "
			"one by one. Raise max_pinned or ulimit -l, or give DPDK less memory.",
			rdmapmd_size_text(size, stretch.end - stretch.start));
	return ret == 0;
}

int
rdmapmd_registry_pin(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
		     struct rdmapmd_range range, struct rdmapmd_mapping *mapping)
{
	int ret;

	if (pin->holder == RDMAPMD_HOLDER_NONE)
		return pin_stretch(registry, pin->name, range)
			       ? 0
			       : pin_range(registry, pin, range, NULL);
	/* A reference is to the range itself, which outlives a change to its neighbours. */
	ret = pin_range(registry, pin, range, mapping);
	if (ret == 0)
		pin_stretch(registry, pin->name, range);
	return ret;
}

int
rdmapmd_registry_unpin(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
		       struct rdmapmd_range range)
{
	struct rdmapmd_region *region;
	int ret = -ENOENT;

	pthread_mutex_lock(&mutex);
	TAILQ_FOREACH (region, &registry->by_age, age_link)
		if (is_region_for(region, pin, range) && region->references[pin->holder] != 0)
			break;
	if (region != NULL) {
		ret = 0;
		region->references[pin->holder]--;
		/* The application may unmap its own memory next, and nothing would tell us. */
		if (pin->pool == NULL && rdmapmd_region_references(region) == 0)
			kill_region(registry, region);
		if (region->dead)
			rdmapmd_registry_sweep(registry, NULL);
	}
	pthread_mutex_unlock(&mutex);
	return ret;
}

int
rdmapmd_registry_pin_pool(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
			  bool mbufs, struct rdmapmd_mapping **mappings)
{
	struct rdmapmd_range *ranges = NULL;
	int count = rdmapmd_pool_ranges(pin->pool, mbufs, &ranges);
	struct rdmapmd_mapping *all = count > 0 ? rte_calloc(NULL, count, sizeof(*all), 0) : NULL;
	int pinned = 0;
	int ret = 0;

	if (count == 0)
		ret = PMD_FAIL(EINVAL, pin->name, "mempool \"%s\" is empty. Populate it first.",
			       pin->pool->name);
	else if (all == NULL)
		ret = PMD_NO_MEMORY(pin->name, "a mempool's ranges");
	while (ret == 0 && all != NULL && pinned < count) {
		ret = rdmapmd_registry_pin(registry, pin, ranges[pinned], &all[pinned]);
		pinned += ret == 0;
	}
	while (ret != 0 && pinned != 0)
		rdmapmd_registry_unpin(registry, pin, ranges[--pinned]);
	free(ranges);
	if (ret == 0 && mappings != NULL)
		*mappings = all;
	else
		rte_free(all);
	return ret == 0 ? count : ret;
}

int
rdmapmd_registry_unpin_pool(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin)
{
	struct rdmapmd_region *region;
	int ret = -ENOENT;

	pthread_mutex_lock(&mutex);
	TAILQ_FOREACH (region, &registry->by_age, age_link) {
		if (region->mapping.pool == pin->pool && region->references[pin->holder] != 0) {
			region->references[pin->holder]--;
			ret = 0;
		}
	}
	pthread_mutex_unlock(&mutex);
	rdmapmd_registry_collect(registry);
	return ret;
}

void
rdmapmd_registry_collect(struct rdmapmd_registry *registry)
{
	pthread_mutex_lock(&mutex);
	if (registry->deregistering_count != 0)
		rdmapmd_registry_sweep(registry, NULL);
	pthread_mutex_unlock(&mutex);
}

void
rdmapmd_registry_forget_pool(struct rte_mempool *pool)
{
	struct rdmapmd_registry *registry;
	struct rdmapmd_region *region;

	pthread_mutex_lock(&mutex);
	LIST_FOREACH (registry, &registries, link) {
		TAILQ_FOREACH (region, &registry->by_age, age_link) {
			if (region->dead || region->mapping.pool != pool)
				continue;
			if (region->references[RDMAPMD_HOLDER_RX] != 0)
				PMD_LOG(ERR, registry->name,
					"mempool \"%s\" is being freed while a queue receives into "
					"it. Stop the port first.",
					pool->name);
			kill_region(registry, region);
		}
		/* A queue can hold the pool's mbufs without a region: clones, inlined packets. */
		rdmapmd_registry_sweep(registry, pool);
	}
	pthread_mutex_unlock(&mutex);
}

void
rdmapmd_registry_forget_range(struct rdmapmd_range range)
{
	struct rdmapmd_registry *registry;
	struct rdmapmd_region *region;

	pthread_mutex_lock(&mutex);
	LIST_FOREACH (registry, &registries, link) {
		TAILQ_FOREACH (region, &registry->by_age, age_link)
			if (region->mapping.start < range.end && region->mapping.end > range.start)
				kill_region(registry, region);
		if (registry->deregistering_count != 0)
			rdmapmd_registry_sweep(registry, NULL);
	}
	pthread_mutex_unlock(&mutex);
}

void
rdmapmd_registry_attach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader)
{
	pthread_mutex_lock(&mutex);
	LIST_INSERT_HEAD(&registry->readers, reader, link);
	pthread_mutex_unlock(&mutex);
}

void
rdmapmd_registry_detach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader)
{
	pthread_mutex_lock(&mutex);
	LIST_REMOVE(reader, link);
	pthread_mutex_unlock(&mutex);
	rdmapmd_registry_collect(registry);
}

void
rdmapmd_registry_list(struct rdmapmd_registry *registry,
		      void (*report)(const struct rdmapmd_region_info *info, void *arg), void *arg)
{
	const struct rdmapmd_region *region;

	rdmapmd_registry_collect(registry);
	pthread_mutex_lock(&mutex);
	TAILQ_FOREACH (region, &registry->by_age, age_link) {
		struct rdmapmd_region_info info = {
			.range = {region->mapping.start, region->mapping.end},
			.owner = region->owner,
			.pinned_bytes = region->pinned_bytes,
			.lkey = rte_be_to_cpu_32(region->mapping.lkey),
			.references = rdmapmd_region_references(region),
			.writable = region->writable,
			.dead = region->dead,
		};

		report(&info, arg);
	}
	pthread_mutex_unlock(&mutex);
}

int
rdmapmd_registry_inspect(struct rdmapmd_registry *registry, uint32_t id,
			 void (*inspect)(struct rdmapmd_reader *reader, void *arg), void *arg)
{
	struct rdmapmd_reader *reader;
	int ret = -ENOENT;

	pthread_mutex_lock(&mutex);
	LIST_FOREACH (reader, &registry->readers, link) {
		if (reader->id != id)
			continue;
		ret = rdmapmd_reader_claim(reader) ? 0 : -ETIMEDOUT;
		if (ret == 0) {
			inspect(reader, arg);
			rdmapmd_reader_release(reader);
		}
	}
	pthread_mutex_unlock(&mutex);
	return ret;
}
