/* SPDX-License-Identifier: BSD-3-Clause */
#include "registry.h"

#include <rte_malloc.h>

#include "os/log.h"
#include "os/number.h"

/* Dying memory concerns every device. No burst takes this lock. */
static LIST_HEAD(, rdmapmd_registry) registries = LIST_HEAD_INITIALIZER(registries);
static pthread_rwlock_t registries_lock = PTHREAD_RWLOCK_INITIALIZER;

void
rdmapmd_registry_create(struct rdmapmd_registry *registry, const char *name, rdmapmd_pd_t *pd)
{
	registry->name = name;
	registry->pd = pd;
	registry->budget = UINT64_MAX;
	registry->refused_total = UINT64_MAX;
	pthread_mutex_init(&registry->mutex, NULL);
	TAILQ_INIT(&registry->by_age);
	TAILQ_INIT(&registry->idle);
	TAILQ_INIT(&registry->leaving);
	TAILQ_INIT(&registry->unused);
	pthread_rwlock_wrlock(&registries_lock);
	LIST_INSERT_HEAD(&registries, registry, link);
	pthread_rwlock_unlock(&registries_lock);
}

void
rdmapmd_registry_destroy(struct rdmapmd_registry *registry)
{
	if (registry->pd == NULL)
		return;
	pthread_rwlock_wrlock(&registries_lock);
	LIST_REMOVE(registry, link);
	pthread_rwlock_unlock(&registries_lock);
	while (!TAILQ_EMPTY(&registry->by_age))
		rdmapmd_region_destroy(registry, TAILQ_FIRST(&registry->by_age));
	while (registry->slabs != NULL) {
		void **slab = registry->slabs;

		registry->slabs = *slab;
		rte_free(slab);
	}
	pthread_mutex_destroy(&registry->mutex);
}

int
rdmapmd_registry_limit(struct rdmapmd_registry *registry, const char *name, uint64_t bytes)
{
	char pinned[RDMAPMD_SIZE_TEXT];
	int ret;

	pthread_mutex_lock(&registry->mutex);
	ret = rdmapmd_registry_shrink(registry, bytes, true);
	if (ret == 0)
		registry->budget = RTE_MIN(registry->budget, bytes);
	pthread_mutex_unlock(&registry->mutex);
	if (ret != 0)
		return PMD_FAIL(-ret, name,
				"max_pinned is below the %s that other ports on %s are using. "
				"Raise it: the ports of a device share one budget.",
				rdmapmd_size_text(pinned, registry->pinned_bytes), registry->name);
	return 0;
}

void
rdmapmd_registry_collect(struct rdmapmd_registry *registry)
{
	if (atomic_load_explicit(&registry->leaving_count, memory_order_relaxed) == 0 ||
	    pthread_mutex_trylock(&registry->mutex) != 0)
		return;
	rdmapmd_registry_sweep(registry, NULL, false);
	pthread_mutex_unlock(&registry->mutex);
}

static void
forget_pool(struct rdmapmd_registry *registry, struct rte_mempool *pool, bool in_use)
{
	struct rdmapmd_region *region;
	bool killed = false;

	LIST_FOREACH(region, rdmapmd_regions_of(registry, pool, 0), owner_link) {
		if (region->dead || region->mapping.pool != pool)
			continue;
		if (region->references[RDMAPMD_HOLDER_RX] != 0)
			PMD_LOG(ERR, registry->name,
				"mempool \"%s\" is being freed while a queue receives into it. "
				"Stop the port first.",
				region->owner);
		rdmapmd_region_kill(registry, region);
		killed = true;
	}
	/* A queue can hold the pool's mbufs without a region: clones, inlined packets. */
	if (killed || in_use)
		rdmapmd_registry_sweep(registry, in_use ? pool : NULL, true);
}

void
rdmapmd_registry_forget_pool(struct rte_mempool *pool, bool in_use)
{
	struct rdmapmd_registry *registry;

	pthread_rwlock_rdlock(&registries_lock);
	LIST_FOREACH(registry, &registries, link) {
		pthread_mutex_lock(&registry->mutex);
		forget_pool(registry, pool, in_use);
		pthread_mutex_unlock(&registry->mutex);
	}
	pthread_rwlock_unlock(&registries_lock);
}

static void
kill_entry(struct rdmapmd_index_entry *entry, void *registry)
{
	rdmapmd_region_kill(registry, container_of(entry, struct rdmapmd_region, entry));
}

void
rdmapmd_registry_forget_range(struct rdmapmd_range range)
{
	struct rdmapmd_registry *registry;

	pthread_rwlock_rdlock(&registries_lock);
	LIST_FOREACH(registry, &registries, link) {
		pthread_mutex_lock(&registry->mutex);
		rdmapmd_index_overlaps(&registry->lookup, range.start, range.end, kill_entry,
				       registry);
		rdmapmd_registry_sweep(registry, NULL, true);
		pthread_mutex_unlock(&registry->mutex);
	}
	pthread_rwlock_unlock(&registries_lock);
}

void
rdmapmd_registry_attach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader)
{
	pthread_mutex_lock(&registry->mutex);
	LIST_INSERT_HEAD(&registry->readers, reader, link);
	pthread_mutex_unlock(&registry->mutex);
}

void
rdmapmd_registry_detach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader)
{
	pthread_mutex_lock(&registry->mutex);
	LIST_REMOVE(reader, link);
	/* Its rings counted against the kernel's limit. */
	registry->refused_total = UINT64_MAX;
	rdmapmd_registry_sweep(registry, NULL, true);
	pthread_mutex_unlock(&registry->mutex);
}

void
rdmapmd_registry_list(struct rdmapmd_registry *registry,
		      void (*report)(const struct rdmapmd_region_info *info, void *arg), void *arg)
{
	const struct rdmapmd_region *region;

	rdmapmd_registry_collect(registry);
	pthread_mutex_lock(&registry->mutex);
	TAILQ_FOREACH(region, &registry->by_age, age_link) {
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
	pthread_mutex_unlock(&registry->mutex);
}

int
rdmapmd_registry_inspect(struct rdmapmd_registry *registry, uint32_t id,
			 void (*inspect)(struct rdmapmd_reader *reader, void *arg), void *arg)
{
	struct rdmapmd_round round = {registry->name, id, true, inspect, arg};
	int ret;

	pthread_mutex_lock(&registry->mutex);
	ret = rdmapmd_readers_visit(&registry->readers, &round);
	pthread_mutex_unlock(&registry->mutex);
	return ret;
}
