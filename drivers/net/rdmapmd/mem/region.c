/* SPDX-License-Identifier: BSD-3-Clause */
#include "region.h"

#include <search.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include "os/log.h"
#include "os/privilege.h"

#define EVICTIONS_PER_SECOND 4u
#define PARTS 8u
/* Pinning less than this costs little more than the system call. */
#define LEAST_TO_DIVIDE (1u << 20)

/* By all devices: the kernel's limit is the process's. */
static _Atomic uint64_t process_pinned_bytes;

/* Whole pages, as the kernel counts. */
static uint64_t
pinned_bytes(struct rdmapmd_range range)
{
	uintptr_t page = getpagesize();

	return RTE_ALIGN_CEIL(range.end, page) - RTE_ALIGN_FLOOR(range.start, page);
}

static rlim_t
memlock_limit(void)
{
	struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

	if (!rdmapmd_has_capability(CAP_IPC_LOCK))
		getrlimit(RLIMIT_MEMLOCK, &limit);
	return limit.rlim_cur;
}

static int
compare_lkeys(const void *a, const void *b)
{
	const struct rdmapmd_mapping *left = a;
	const struct rdmapmd_mapping *right = b;

	return (left->lkey > right->lkey) - (left->lkey < right->lkey);
}

static void
set_idle(struct rdmapmd_registry *registry, struct rdmapmd_region *region, bool idle)
{
	if (idle)
		TAILQ_INSERT_TAIL(&registry->idle, region, idle_link);
	else
		TAILQ_REMOVE(&registry->idle, region, idle_link);
	registry->idle_bytes += idle ? region->pinned_bytes : -region->pinned_bytes;
}

void
rdmapmd_region_set_references(struct rdmapmd_registry *registry, struct rdmapmd_region *region,
			      enum rdmapmd_holder holder, uint32_t count)
{
	bool was_idle = rdmapmd_region_references(region) == 0;

	region->references[holder] = count;
	if (was_idle != (rdmapmd_region_references(region) == 0))
		set_idle(registry, region, !was_idle);
}

static void
set_leaving(struct rdmapmd_registry *registry, struct rdmapmd_region *region, bool leaving)
{
	if (leaving == region->leaving)
		return;
	if (leaving) {
		rdmapmd_index_remove(&registry->lookup, &region->entry);
		TAILQ_INSERT_TAIL(&registry->leaving, region, leaving_link);
	} else {
		TAILQ_REMOVE(&registry->leaving, region, leaving_link);
		rdmapmd_index_add(&registry->lookup, &region->entry);
	}
	registry->leaving_count += leaving ? 1 : -1;
	region->leaving = leaving;
}

static int
try_create(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
	   struct rdmapmd_range range, struct rdmapmd_region **created)
{
	struct rdmapmd_region *region = TAILQ_FIRST(&registry->unused);
	const char *other = pin->holder == RDMAPMD_HOLDER_USER ? "(dma_map)" : "(heap)";
	struct rdmapmd_range pinned = range;
	int ret;

	/* The wider MR would count against a limit, which matters more. */
	if (pin->pool != NULL && registry->budget == UINT64_MAX && memlock_limit() == RLIM_INFINITY)
		pinned = rdmapmd_huge_pages_around(range);
	ret = rdmapmd_mr_create(registry->name, registry->pd, pinned.start,
				pinned.end - pinned.start, pin->writable, &region->mr);
	if (ret != 0)
		return ret;
	region->mapping = (struct rdmapmd_mapping){range.start, range.end, pin->pool,
						   rte_cpu_to_be_32(region->mr.lkey)};
	if (tsearch(region, &registry->by_lkey, compare_lkeys) == NULL) {
		rdmapmd_mr_destroy(registry->name, &region->mr);
		return -ENOMEM;
	}
	region->pinned_bytes = pinned_bytes(pinned);
	region->writable = pin->writable;
	region->dead = false;
	region->leaving = false;
	rte_strscpy(region->owner, pin->pool != NULL ? pin->pool->name : other,
		    sizeof(region->owner));
	TAILQ_REMOVE(&registry->unused, region, age_link);
	TAILQ_INSERT_TAIL(&registry->by_age, region, age_link);
	LIST_INSERT_HEAD(rdmapmd_regions_of(registry, pin->pool, range.start), region, owner_link);
	set_idle(registry, region, true);
	rdmapmd_index_entry_init(&region->entry, &region->mapping);
	rdmapmd_index_add(&registry->lookup, &region->entry);
	registry->registrations++;
	registry->pinned_bytes += region->pinned_bytes;
	process_pinned_bytes += region->pinned_bytes;
	*created = region;
	return 0;
}

void
rdmapmd_region_kill(struct rdmapmd_registry *registry, struct rdmapmd_region *region)
{
	region->dead = true;
	rdmapmd_region_set_references(registry, region, RDMAPMD_HOLDER_USER, 0);
	rdmapmd_region_set_references(registry, region, RDMAPMD_HOLDER_DEVICE, 0);
	set_leaving(registry, region, true);
}

void
rdmapmd_region_destroy(struct rdmapmd_registry *registry, struct rdmapmd_region *region)
{
	rdmapmd_region_kill(registry, region);
	rdmapmd_region_set_references(registry, region, RDMAPMD_HOLDER_RX, 0);
	if (rdmapmd_mr_destroy(registry->name, &region->mr) == 0) {
		registry->deregistrations++;
		registry->pinned_bytes -= region->pinned_bytes;
		process_pinned_bytes -= region->pinned_bytes;
	}
	tdelete(region, &registry->by_lkey, compare_lkeys);
	set_idle(registry, region, false);
	LIST_REMOVE(region, owner_link);
	TAILQ_REMOVE(&registry->leaving, region, leaving_link);
	registry->leaving_count--;
	TAILQ_REMOVE(&registry->by_age, region, age_link);
	TAILQ_INSERT_TAIL(&registry->unused, region, age_link);
}

/* An MR of @bytes has been released to make room. */
static void
note_eviction(struct rdmapmd_churn *churn, const char *name, uint64_t bytes)
{
	uint64_t now = rte_get_timer_cycles();

	if (bytes < LEAST_TO_DIVIDE && now >= churn->until)
		return;
	if (bytes > churn->largest)
		churn->largest = bytes;
	if (now - churn->since > rte_get_timer_hz()) {
		churn->since = now;
		churn->evictions = 0;
	}
	if (++churn->evictions < EVICTIONS_PER_SECOND)
		return;
	if (churn->until == 0)
		PMD_LOG(WARNING, name,
			"the pools in use do not all fit, so they are pinned in parts, again and "
			"again. That is slow: raise max_pinned or ulimit -l.");
	churn->until = now + rte_get_timer_hz();
}

struct rdmapmd_range
rdmapmd_churn_narrow(const struct rdmapmd_churn *churn, struct rdmapmd_range range, uintptr_t start,
		     uintptr_t end)
{
	uintptr_t size = range.end - range.start;
	uintptr_t part = size / PARTS;

	/* A pool that may never fit as a whole must not push the others out part by part. */
	if (size < LEAST_TO_DIVIDE || size > churn->largest ||
	    rte_get_timer_cycles() >= churn->until)
		return range;
	start -= (start - range.start) % part;
	return (struct rdmapmd_range){start, RTE_MAX(RTE_MIN(start + part, range.end), end)};
}

static bool
note_in_flight(struct rdmapmd_registry *registry, rte_be32_t lkey)
{
	struct rdmapmd_mapping key = {.lkey = lkey};
	struct rdmapmd_region **found = tfind(&key, &registry->by_lkey, compare_lkeys);

	if (found == NULL)
		return false;
	(*found)->in_flight_at = registry->sweeps;
	return (*found)->leaving;
}

static void
visit_reader(struct rdmapmd_reader *reader, void *visit)
{
	reader->visit(reader, visit);
}

bool
rdmapmd_registry_sweep(struct rdmapmd_registry *registry, struct rte_mempool *dying_pool,
		       bool patient)
{
	struct rdmapmd_region *region = TAILQ_FIRST(&registry->leaving);
	struct rdmapmd_visit visit = {&registry->lookup, dying_pool,
				      region != NULL ? note_in_flight : NULL, registry};
	struct rdmapmd_round round = {registry->name, RDMAPMD_ALL_READERS, patient, visit_reader,
				      &visit};

	if (region == NULL && dying_pool == NULL)
		return true;
	registry->sweeps++;
	if (rdmapmd_readers_visit(&registry->readers, &round) != 0)
		return false;
	for (struct rdmapmd_region *next; region != NULL; region = next) {
		next = TAILQ_NEXT(region, leaving_link);
		if (region->in_flight_at == registry->sweeps ||
		    rdmapmd_region_references(region) != 0)
			continue;
		if (!region->dead)
			note_eviction(&registry->churn, registry->name, region->pinned_bytes);
		rdmapmd_region_destroy(registry, region);
	}
	return true;
}

/*
 * Pick idle regions in place of those picked before, until at most @goal bytes would stay pinned.
 * With @skip_in_flight, pass over those that the last sweep found in a WQE.
 */
static void
pick_victims(struct rdmapmd_registry *registry, uint64_t goal, bool skip_in_flight)
{
	struct rdmapmd_region *region = TAILQ_FIRST(&registry->leaving);
	uint64_t staying = registry->pinned_bytes;

	for (struct rdmapmd_region *next; region != NULL; region = next) {
		next = TAILQ_NEXT(region, leaving_link);
		set_leaving(registry, region, region->dead);
	}
	for (region = TAILQ_FIRST(&registry->idle); region != NULL && staying > goal;
	     region = TAILQ_NEXT(region, idle_link)) {
		if (skip_in_flight && region->in_flight_at == registry->sweeps)
			continue;
		staying -= region->pinned_bytes;
		set_leaving(registry, region, true);
	}
}

int
rdmapmd_registry_shrink(struct rdmapmd_registry *registry, uint64_t goal, bool patient)
{
	bool swept =
		registry->pinned_bytes <= goal || rdmapmd_registry_sweep(registry, NULL, patient);

	if (registry->pinned_bytes <= goal)
		return 0;
	if (registry->pinned_bytes - registry->idle_bytes > goal)
		return -ENOSPC;
	for (int pass = 0; swept && pass < 2 && registry->pinned_bytes > goal; pass++) {
		pick_victims(registry, goal, pass == 1);
		swept = rdmapmd_registry_sweep(registry, NULL, patient);
	}
	/* The victims that WQEs still name go back into service. */
	pick_victims(registry, UINT64_MAX, false);
	if (registry->pinned_bytes <= goal)
		return 0;
	return swept || patient ? -EAGAIN : -EBUSY;
}

/*
 * The kernel has refused @bytes more. Might it agree once idle regions are gone? Its limit tells
 * only part, since rings and other libraries count too, so a refusal with none left is remembered.
 */
static bool
releasing_may_help(struct rdmapmd_registry *registry, uint64_t bytes)
{
	uint64_t least = process_pinned_bytes - registry->idle_bytes + bytes;
	rlim_t limit = memlock_limit();

	if (registry->idle_bytes == 0) {
		registry->refused_total = least;
		registry->refused_limit = limit;
		return false;
	}
	return least <= limit &&
	       (least < registry->refused_total || limit != registry->refused_limit);
}

int
rdmapmd_region_create(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
		      struct rdmapmd_range range, struct rdmapmd_region **region)
{
	uint64_t bytes = pinned_bytes(range);
	bool patient = pin->holder != RDMAPMD_HOLDER_NONE; /* a burst waits for no other */
	int ret;

	if (bytes > registry->budget)
		return -ENOSPC;
	ret = rdmapmd_registry_shrink(registry, registry->budget - bytes, patient);
	while (ret == 0) {
		ret = try_create(registry, pin, range, region);
		if (ret != -ENOMEM || !releasing_may_help(registry, bytes))
			break;
		/* The kernel does not say how much is missing; it is at most what we asked for. */
		ret = rdmapmd_registry_shrink(
			registry, registry->pinned_bytes - RTE_MIN(bytes, registry->idle_bytes),
			patient);
		if (ret == -EAGAIN && try_create(registry, pin, range, region) == 0)
			return 0;
	}
	/* Whatever was in the way has gone. */
	if (ret == 0 && process_pinned_bytes >= registry->refused_total)
		registry->refused_total = UINT64_MAX;
	return ret;
}
