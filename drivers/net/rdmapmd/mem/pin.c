/* SPDX-License-Identifier: BSD-3-Clause */
/* Pinning and unpinning ranges and pools. */
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_malloc.h>

#include "os/log.h"
#include "os/number.h"
#include "os/privilege.h"
#include "registry.h"

#define FIRST_SLAB 32u
#define BURST_PATIENCE_NS 50000000

struct slab {
	void *next;
	struct rdmapmd_region records[];
};

int
rdmapmd_lock_for_burst(pthread_mutex_t *mutex, const _Atomic uintptr_t *wanted, uintptr_t start)
{
	do {
		struct timespec until;

		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_nsec += BURST_PATIENCE_NS;
		until.tv_sec += until.tv_nsec / NS_PER_S;
		until.tv_nsec %= NS_PER_S;
		if (pthread_mutex_timedlock(mutex, &until) == 0)
			return 0;
	} while (*wanted == start);
	return -EBUSY;
}

/* Take the mutex, with an unused record at hand. */
static int
lock_with_record(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin, uintptr_t start)
{
	uint64_t count;
	struct slab *slab;

	if (pin->holder != RDMAPMD_HOLDER_NONE)
		pthread_mutex_lock(&registry->mutex);
	else if (rdmapmd_lock_for_burst(&registry->mutex, &registry->registering, start) != 0)
		return -EBUSY;
	if (!TAILQ_EMPTY(&registry->unused))
		return 0;
	count = RTE_MAX(registry->registrations - registry->deregistrations, (uint64_t)FIRST_SLAB);
	pthread_mutex_unlock(&registry->mutex);
	slab = rte_zmalloc("rdmapmd_regions", sizeof(*slab) + count * sizeof(slab->records[0]), 0);
	if (slab == NULL)
		return -ENOMEM;
	pthread_mutex_lock(&registry->mutex);
	slab->next = registry->slabs;
	registry->slabs = slab;
	for (uint64_t i = 0; i < count; i++)
		TAILQ_INSERT_TAIL(&registry->unused, &slab->records[i], age_link);
	return 0;
}

static int
explain_pin_failure(const struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
		    struct rdmapmd_range range, int error)
{
	const char *cause = strerror(error);
	char remedy[RDMAPMD_REMEDY_SIZE];
	char what[RTE_MEMPOOL_NAMESIZE + 32];
	char size[RDMAPMD_SIZE_TEXT];
	bool late = pin->holder == RDMAPMD_HOLDER_NONE && pin->pool != NULL &&
		    (error == ENOMEM || error == EPERM) && !rdmapmd_has_capability(CAP_IPC_LOCK);

	/* A burst just tries again later. */
	if (pin->quiet ||
	    ((error == EAGAIN || error == EBUSY) && pin->holder == RDMAPMD_HOLDER_NONE))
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
	return PMD_FAIL(
		error, pin->name, "cannot pin %s (%s): %s. %s%s", what,
		rdmapmd_size_text(size, range.end - range.start), cause, remedy,
		late ? " If the program drops CAP_IPC_LOCK after start, give pin_all_pools=1."
		     : "");
}

static bool
is_region_for(const struct rdmapmd_region *region, const struct rdmapmd_pin *pin,
	      struct rdmapmd_range range)
{
	return region->mapping.pool == pin->pool && region->mapping.start == range.start &&
	       region->mapping.end == range.end;
}

struct search {
	struct rdmapmd_registry *registry;
	const struct rdmapmd_pin *pin;
	struct rdmapmd_range range;
	struct rdmapmd_region *found;
};

/* While two regions exist for one range, this finds the read-only one. */
static void
note_match(struct rdmapmd_index_entry *entry, void *arg)
{
	struct rdmapmd_region *region = container_of(entry, struct rdmapmd_region, entry);
	struct search *search = arg;

	if (is_region_for(region, search->pin, search->range) &&
	    (search->found == NULL || !region->writable))
		search->found = region;
}

static struct rdmapmd_region *
find_live(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
	  struct rdmapmd_range range)
{
	struct search search = {registry, pin, range, NULL};

	rdmapmd_index_overlaps(&registry->lookup, range.start, range.start + 1, note_match,
			       &search);
	return search.found;
}

/* A read-only region for the same memory hands its references to the writable one, and goes. */
static void
supersede(struct rdmapmd_registry *registry, struct rdmapmd_region *old,
	  struct rdmapmd_region *region)
{
	if (old == region)
		return;
	for (int holder = 0; holder < RDMAPMD_HOLDERS; holder++)
		rdmapmd_region_set_references(registry, region, holder, old->references[holder]);
	rdmapmd_region_kill(registry, old);
}

/* A stretch that has grown would otherwise stay pinned at each of its sizes. */
static void
kill_if_inside(struct rdmapmd_index_entry *entry, void *arg)
{
	struct rdmapmd_region *region = container_of(entry, struct rdmapmd_region, entry);
	const struct search *outer = arg;

	if (region != outer->found && region->mapping.pool == NULL &&
	    rdmapmd_region_references(region) == 0 &&
	    rdmapmd_range_holds(outer->range, region->mapping.start, region->mapping.end))
		rdmapmd_region_kill(outer->registry, region);
}

static int
pin_range(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
	  struct rdmapmd_range range, struct rdmapmd_mapping *mapping)
{
	struct rdmapmd_region *region;
	uint32_t leaving;
	int ret = lock_with_record(registry, pin, range.start);

	if (ret != 0)
		return ret == -EBUSY || pin->quiet ? ret
						   : PMD_NO_MEMORY(pin->name, "the list of MRs");
	registry->registering = range.start;
	region = find_live(registry, pin, range);
	if (region == NULL || (pin->writable && !region->writable))
		ret = rdmapmd_region_create(registry, pin, range, &region);
	leaving = registry->leaving_count;
	if (ret == 0) {
		supersede(registry, find_live(registry, pin, range), region);
		if (pin->holder != RDMAPMD_HOLDER_NONE)
			rdmapmd_region_set_references(registry, region, pin->holder,
						      pin->holder == RDMAPMD_HOLDER_DEVICE
							      ? 1
							      : region->references[pin->holder] +
									1);
		else if (pin->pool == NULL)
			rdmapmd_index_overlaps(&registry->lookup, range.start, range.end,
					       kill_if_inside,
					       &(struct search){registry, pin, range, region});
		if (mapping != NULL)
			*mapping = region->mapping;
		/* What goes here is still valid memory, so a burst need not wait for its end. */
		rdmapmd_registry_sweep(registry, NULL,
				       pin->holder != RDMAPMD_HOLDER_NONE &&
					       registry->leaving_count != leaving);
	} else {
		explain_pin_failure(registry, pin, range, -ret);
	}
	registry->registering = 0;
	pthread_mutex_unlock(&registry->mutex);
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
	if (ret != 0 && ret != -EAGAIN && ret != -EBUSY && ret != -EFAULT &&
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

	pthread_mutex_lock(&registry->mutex);
	LIST_FOREACH(region, rdmapmd_regions_of(registry, pin->pool, range.start), owner_link)
		if (is_region_for(region, pin, range) && region->references[pin->holder] != 0)
			break;
	if (region != NULL) {
		ret = 0;
		rdmapmd_region_set_references(registry, region, pin->holder,
					      region->references[pin->holder] - 1);
		/* The application may unmap its own memory next, and nothing would tell us. */
		if (pin->pool == NULL && rdmapmd_region_references(region) == 0)
			rdmapmd_region_kill(registry, region);
		if (region->dead)
			rdmapmd_registry_sweep(registry, NULL, true);
	}
	pthread_mutex_unlock(&registry->mutex);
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

	pthread_mutex_lock(&registry->mutex);
	LIST_FOREACH(region, rdmapmd_regions_of(registry, pin->pool, 0), owner_link) {
		if (region->mapping.pool == pin->pool && region->references[pin->holder] != 0) {
			rdmapmd_region_set_references(registry, region, pin->holder,
						      region->references[pin->holder] - 1);
			ret = 0;
		}
	}
	rdmapmd_registry_sweep(registry, NULL, true);
	pthread_mutex_unlock(&registry->mutex);
	return ret;
}
