/* SPDX-License-Identifier: BSD-3-Clause */
/* Pinning and unpinning ranges and pools. */
#include <rte_malloc.h>

#include "os/log.h"
#include "os/number.h"
#include "os/privilege.h"
#include "registry.h"

#define FIRST_INDEX_CAPACITY 16u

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

		pthread_mutex_lock(&rdmapmd_registry_mutex);
		if (registry->spare != NULL && registry->region_count < registry->spare->capacity)
			return 0;
		capacity = RTE_MAX(2 * registry->region_count, FIRST_INDEX_CAPACITY);
		pthread_mutex_unlock(&rdmapmd_registry_mutex);

		pair[0] = rdmapmd_index_create(capacity);
		pair[1] = rdmapmd_index_create(capacity);
		allocated = pair[0] != NULL && pair[1] != NULL;
		pthread_mutex_lock(&rdmapmd_registry_mutex);
		if (allocated && (registry->spare == NULL || registry->spare->capacity < capacity))
			replace_indexes(registry, pair);
		pthread_mutex_unlock(&rdmapmd_registry_mutex);
		rdmapmd_index_free(pair[0]);
		rdmapmd_index_free(pair[1]);
		if (!allocated)
			return -ENOMEM;
	}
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

/* A read-only region for the same memory hands its references to the writable one, and goes. */
static void
supersede(struct rdmapmd_registry *registry, struct rdmapmd_region *old,
	  struct rdmapmd_region *region)
{
	if (old == region)
		return;
	region->references[RDMAPMD_HOLDER_USER] = old->references[RDMAPMD_HOLDER_USER];
	rdmapmd_region_kill(registry, old);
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
			rdmapmd_region_kill(registry, region);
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
		ret = rdmapmd_region_create(registry, pin, range, &region);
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
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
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
	bool held = pin->holder != RDMAPMD_HOLDER_NONE;
	int ret;

	if (!held && pin_stretch(registry, pin->name, range))
		return 0;
	/* A reference is to the range itself, which outlives a change to its neighbours. */
	ret = pin_range(registry, pin, range, mapping);
	if (ret == 0 && held)
		pin_stretch(registry, pin->name, range);
	return ret;
}

int
rdmapmd_registry_unpin(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
		       struct rdmapmd_range range)
{
	struct rdmapmd_region *region;
	int ret = -ENOENT;

	pthread_mutex_lock(&rdmapmd_registry_mutex);
	TAILQ_FOREACH (region, &registry->by_age, age_link)
		if (is_region_for(region, pin, range) && region->references[pin->holder] != 0)
			break;
	if (region != NULL) {
		ret = 0;
		region->references[pin->holder]--;
		/* The application may unmap its own memory next, and nothing would tell us. */
		if (pin->pool == NULL && rdmapmd_region_references(region) == 0)
			rdmapmd_region_kill(registry, region);
		if (region->dead)
			rdmapmd_registry_sweep(registry, NULL);
	}
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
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

	pthread_mutex_lock(&rdmapmd_registry_mutex);
	TAILQ_FOREACH (region, &registry->by_age, age_link) {
		if (region->mapping.pool == pin->pool && region->references[pin->holder] != 0) {
			region->references[pin->holder]--;
			ret = 0;
		}
	}
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
	rdmapmd_registry_collect(registry);
	return ret;
}
