/* SPDX-License-Identifier: BSD-3-Clause */
#include "region.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_string_fns.h>

#include "nic/destroy.h"
#include "os/log.h"

#define CLAIM_SECONDS 2
#define CLAIM_SPINS 1000
#define CLAIM_SLEEP_US 20

uint64_t
rdmapmd_range_pinned_bytes(struct rdmapmd_range range)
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

/* libibverbs' fork protection meets a hole first, and its madvise() calls that ENOMEM. */
static int
registration_error(struct rdmapmd_range range, int error)
{
	void *first_page = (void *)RTE_ALIGN_FLOOR(range.start, (uintptr_t)getpagesize());

	if (error == ENOMEM && msync(first_page, rdmapmd_range_pinned_bytes(range), MS_ASYNC) != 0)
		return EFAULT;
	return error != 0 ? error : EIO;
}

int
rdmapmd_region_create(struct rdmapmd_registry *registry, const struct rdmapmd_pin *pin,
		      struct rdmapmd_range range, struct rdmapmd_region **created)
{
	struct rdmapmd_region *region = calloc(1, sizeof(*region));
	const char *other = pin->holder == RDMAPMD_HOLDER_USER ? "(dma_map)" : "(heap)";
	int error = ENOMEM;

	if (region == NULL)
		return -ENOMEM;
	/* Completions are still ordered behind the data. Some hosts need this for full bandwidth.
	 */
	region->mr = ibv_reg_mr(registry->pd, (void *)range.start, range.end - range.start,
				IBV_ACCESS_RELAXED_ORDERING |
					(pin->writable ? IBV_ACCESS_LOCAL_WRITE : 0));
	if (region->mr == NULL)
		error = registration_error(range, errno);
	else
		region->mapping = (struct rdmapmd_mapping){range.start, range.end, pin->pool,
							   rte_cpu_to_be_32(region->mr->lkey)};
	if (region->mr == NULL || tsearch(region, &registry->by_lkey, compare_lkeys) == NULL) {
		PMD_DESTROY(registry->name, ibv_dereg_mr, region->mr);
		free(region);
		return -error;
	}
	region->pinned_bytes = rdmapmd_range_pinned_bytes(range);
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

void
rdmapmd_region_set_deregistering(struct rdmapmd_registry *registry, struct rdmapmd_region *region,
				 bool deregistering)
{
	registry->deregistering_count += deregistering - region->deregistering;
	region->deregistering = deregistering;
}

void
rdmapmd_region_destroy(struct rdmapmd_registry *registry, struct rdmapmd_region *region)
{
	if (PMD_DESTROY(registry->name, ibv_dereg_mr, region->mr) == 0) {
		registry->deregistrations++;
		registry->pinned_bytes -= region->pinned_bytes;
	}
	rdmapmd_region_set_deregistering(registry, region, false);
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
note_named(struct rdmapmd_registry *registry, rte_be32_t lkey)
{
	struct rdmapmd_mapping key = {.lkey = lkey};
	struct rdmapmd_region **found = tfind(&key, &registry->by_lkey, compare_lkeys);

	if (found == NULL)
		return false;
	(*found)->named = true;
	return (*found)->deregistering;
}

/* Wait a little for a burst to end. False once @deadline has passed. */
static bool
pause_for_burst(unsigned int *spins, uint64_t deadline)
{
	if (++*spins > CLAIM_SPINS)
		rte_delay_us_sleep(CLAIM_SLEEP_US);
	rte_pause();
	return rte_get_timer_cycles() < deadline;
}

static uint64_t
claim_deadline(void)
{
	return rte_get_timer_cycles() + CLAIM_SECONDS * rte_get_timer_hz();
}

void
rdmapmd_reader_release(struct rdmapmd_reader *reader)
{
	atomic_fetch_and(&reader->gate->state, ~GATE_CLAIMED);
}

bool
rdmapmd_reader_claim(struct rdmapmd_reader *reader)
{
	uint64_t deadline = claim_deadline();
	unsigned int spins = 0;
	bool claimed;

	atomic_fetch_or(&reader->gate->state, GATE_CLAIMED);
	claimed = rdmapmd_gate_barrier();
	while (claimed && atomic_load(&reader->gate->busy))
		claimed = pause_for_burst(&spins, deadline);
	if (!claimed)
		rdmapmd_reader_release(reader);
	return claimed;
}

/* Visit the awaited queues that are between bursts. Returns how many are worth waiting for. */
static unsigned int
visit_idle(struct rdmapmd_registry *registry, const struct rdmapmd_visit *visit)
{
	struct rdmapmd_reader *reader;
	unsigned int left = 0;

	LIST_FOREACH (reader, &registry->readers, link) {
		if (reader->awaited && !atomic_load(&reader->gate->busy)) {
			reader->visit(reader, visit);
			reader->awaited = false;
			rdmapmd_reader_release(reader);
		}
		left += reader->awaited && !(reader->gate->state & GATE_STALE);
	}
	return left;
}

/* One barrier serves all the queues, and a slow one holds up no other. */
static bool
visit_all(struct rdmapmd_registry *registry, const struct rdmapmd_visit *visit)
{
	uint64_t deadline = claim_deadline();
	struct rdmapmd_reader *reader;
	unsigned int spins = 0;
	bool all_visited = true;

	if (LIST_EMPTY(&registry->readers))
		return true;
	LIST_FOREACH (reader, &registry->readers, link) {
		reader->awaited = true;
		atomic_fetch_or(&reader->gate->state, GATE_CLAIMED);
	}
	if (rdmapmd_gate_barrier())
		while (visit_idle(registry, visit) != 0 && pause_for_burst(&spins, deadline))
			;
	LIST_FOREACH (reader, &registry->readers, link) {
		if (!reader->awaited)
			continue;
		all_visited = false;
		if (!(atomic_fetch_or(&reader->gate->state, GATE_STALE) & GATE_STALE))
			PMD_LOG(WARNING, registry->name,
				"a Tx queue has been in one burst for %d s, so no memory can be "
				"unpinned. If its process was killed, stop and start the queue.",
				CLAIM_SECONDS);
		rdmapmd_reader_release(reader);
	}
	return all_visited;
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
		visit.names = note_named;
		TAILQ_FOREACH (region, &registry->by_age, age_link)
			region->named = false;
	}
	if (!visit_all(registry, &visit))
		return false;
	for (region = TAILQ_FIRST(&registry->by_age);
	     region != NULL && registry->deregistering_count != 0; region = next) {
		next = TAILQ_NEXT(region, age_link);
		if (region->deregistering && !region->named &&
		    rdmapmd_region_references(region) == 0)
			rdmapmd_region_destroy(registry, region);
	}
	return true;
}
