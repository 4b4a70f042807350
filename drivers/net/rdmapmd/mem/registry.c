/* SPDX-License-Identifier: BSD-3-Clause */
#include "registry.h"

#include "os/log.h"
#include "os/number.h"

static LIST_HEAD(, rdmapmd_registry) registries = LIST_HEAD_INITIALIZER(registries);

void
rdmapmd_registry_create(struct rdmapmd_registry *registry, const char *name, struct ibv_pd *pd)
{
	registry->name = name;
	registry->pd = pd;
	registry->budget = UINT64_MAX;
	TAILQ_INIT(&registry->by_age);
	TAILQ_INIT(&registry->by_address);
	pthread_mutex_lock(&rdmapmd_registry_mutex);
	LIST_INSERT_HEAD(&registries, registry, link);
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
}

void
rdmapmd_registry_destroy(struct rdmapmd_registry *registry)
{
	if (registry->pd == NULL)
		return;
	pthread_mutex_lock(&rdmapmd_registry_mutex);
	LIST_REMOVE(registry, link);
	while (!TAILQ_EMPTY(&registry->by_age))
		rdmapmd_region_destroy(registry, TAILQ_FIRST(&registry->by_age));
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
	rdmapmd_index_free(registry->index);
	rdmapmd_index_free(registry->spare);
}

int
rdmapmd_registry_limit(struct rdmapmd_registry *registry, const char *name, uint64_t bytes)
{
	char pinned[RDMAPMD_SIZE_TEXT];
	int ret;

	pthread_mutex_lock(&rdmapmd_registry_mutex);
	ret = rdmapmd_registry_shrink(registry, bytes);
	if (ret == 0)
		registry->budget = RTE_MIN(registry->budget, bytes);
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
	if (ret != 0)
		return PMD_FAIL(ENOSPC, name,
				"max_pinned is below the %s that other ports on %s are using. "
				"Raise it: the ports of a device share one budget.",
				rdmapmd_size_text(pinned, registry->pinned_bytes), registry->name);
	return 0;
}

void
rdmapmd_registry_collect(struct rdmapmd_registry *registry)
{
	pthread_mutex_lock(&rdmapmd_registry_mutex);
	if (registry->deregistering_count != 0)
		rdmapmd_registry_sweep(registry, NULL);
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
}

void
rdmapmd_registry_forget_pool(struct rte_mempool *pool)
{
	struct rdmapmd_registry *registry;
	struct rdmapmd_region *region;

	pthread_mutex_lock(&rdmapmd_registry_mutex);
	LIST_FOREACH (registry, &registries, link) {
		TAILQ_FOREACH (region, &registry->by_age, age_link) {
			if (region->dead || region->mapping.pool != pool)
				continue;
			if (region->references[RDMAPMD_HOLDER_RX] != 0)
				PMD_LOG(ERR, registry->name,
					"mempool \"%s\" is being freed while a queue receives into "
					"it. Stop the port first.",
					pool->name);
			rdmapmd_region_kill(registry, region);
		}
		/* A queue can hold the pool's mbufs without a region: clones, inlined packets. */
		rdmapmd_registry_sweep(registry, pool);
	}
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
}

void
rdmapmd_registry_forget_range(struct rdmapmd_range range)
{
	struct rdmapmd_registry *registry;
	struct rdmapmd_region *region;

	pthread_mutex_lock(&rdmapmd_registry_mutex);
	LIST_FOREACH (registry, &registries, link) {
		TAILQ_FOREACH (region, &registry->by_age, age_link)
			if (region->mapping.start < range.end && region->mapping.end > range.start)
				rdmapmd_region_kill(registry, region);
		if (registry->deregistering_count != 0)
			rdmapmd_registry_sweep(registry, NULL);
	}
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
}

void
rdmapmd_registry_attach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader)
{
	pthread_mutex_lock(&rdmapmd_registry_mutex);
	LIST_INSERT_HEAD(&registry->readers, reader, link);
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
}

void
rdmapmd_registry_detach(struct rdmapmd_registry *registry, struct rdmapmd_reader *reader)
{
	pthread_mutex_lock(&rdmapmd_registry_mutex);
	LIST_REMOVE(reader, link);
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
	rdmapmd_registry_collect(registry);
}

void
rdmapmd_registry_list(struct rdmapmd_registry *registry,
		      void (*report)(const struct rdmapmd_region_info *info, void *arg), void *arg)
{
	const struct rdmapmd_region *region;

	rdmapmd_registry_collect(registry);
	pthread_mutex_lock(&rdmapmd_registry_mutex);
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
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
}

int
rdmapmd_registry_inspect(struct rdmapmd_registry *registry, uint32_t id,
			 void (*inspect)(struct rdmapmd_reader *reader, void *arg), void *arg)
{
	int ret;

	pthread_mutex_lock(&rdmapmd_registry_mutex);
	ret = rdmapmd_readers_visit(&registry->readers, registry->name, id, inspect, arg);
	pthread_mutex_unlock(&rdmapmd_registry_mutex);
	return ret;
}
