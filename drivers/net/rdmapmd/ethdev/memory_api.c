/* SPDX-License-Identifier: BSD-3-Clause */
#include "memory_api.h"

#include <rte_errno.h>

#include "mem/upcalls.h"
#include "rte_pmd_rdmapmd.h"

static void
on_pool_event(enum rte_mempool_event event, struct rte_mempool *pool, void *arg __rte_unused)
{
	bool in_use;

	if (event != RTE_MEMPOOL_EVENT_DESTROY || rdmapmd_upcalls.forget_pool == NULL)
		return;
	in_use = pool->populated_size != 0 && rte_mempool_avail_count(pool) < pool->populated_size;
	rdmapmd_upcalls.forget_pool(pool, in_use);
}

/*
 * The primary hears of pages that a secondary frees too. It hears before they are unmapped, and a
 * stretch that is pinned just then keeps them; so what covers new pages is stale as well.
 */
static void
on_memory_event(enum rte_mem_event event, const void *address, size_t len, void *arg __rte_unused)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list(address);

	if (event == RTE_MEM_EVENT_FREE || (list != NULL && !list->external))
		rdmapmd_registry_forget_range(
			(struct rdmapmd_range){(uintptr_t)address, (uintptr_t)address + len});
}

int
rdmapmd_memory_watch(const char *name)
{
	int error = -rte_mempool_event_callback_register(on_pool_event, NULL);

	if (error != 0 && error != EEXIST)
		return PMD_FAIL(error, name, "cannot watch mempools: %s.", strerror(error));
	error = rte_mem_event_callback_register("rdmapmd", on_memory_event, NULL) == 0 ? 0
										       : rte_errno;
	if (error != 0 && error != EEXIST && error != ENOTSUP)
		return PMD_FAIL(error, name, "cannot watch DPDK's heap: %s.", strerror(error));
	rdmapmd_memory_events = error != ENOTSUP;
	return 0;
}

int
rdmapmd_device_dma(struct rte_device *device, void *address, size_t len, bool mapped)
{
	const char *name = device->name;
	const struct rte_eth_dev *dev = rte_eth_dev_allocated(name);
	struct rdmapmd_port *port = dev != NULL ? rdmapmd_port_lock(dev->data->port_id) : NULL;
	struct rdmapmd_range range = {(uintptr_t)address, (uintptr_t)address + len};
	struct rdmapmd_pin pin = {.name = name, .holder = RDMAPMD_HOLDER_USER};
	int ret;

	if (port == NULL) {
		rte_errno = ENODEV;
		PMD_LOG(ERR, name, "map memory in the primary process, while the port is open.");
		return -1;
	}
	if (mapped)
		ret = rdmapmd_registry_pin(port->registry, &pin, range, NULL);
	else
		ret = rdmapmd_registry_unpin(port->registry, &pin, range);
	rdmapmd_port_unlock();
	if (ret == -ENOENT)
		PMD_LOG(ERR, name, "%zu bytes at %p are not mapped. Unmap just what was mapped.",
			len, address);
	if (ret != 0)
		rte_errno = -ret;
	return ret == 0 ? 0 : -1;
}

struct walk {
	struct rdmapmd_port *port;
	int result;
};

static void
pin_for_good(struct rte_mempool *pool, void *arg)
{
	struct walk *walk = arg;
	struct rdmapmd_pin pin = {walk->port->name, pool, RDMAPMD_HOLDER_DEVICE, false, false};

	if (walk->result >= 0 && pool->populated_size != 0)
		walk->result = rdmapmd_registry_pin_pool(walk->port->registry, &pin, true, NULL);
}

int
rdmapmd_pin_all_pools(struct rdmapmd_port *port)
{
	struct walk walk = {port, 0};

	rte_mempool_walk(pin_for_good, &walk);
	if (walk.result < 0)
		return PMD_FAIL(-walk.result, port->name,
				"pin_all_pools=1 needs room for every mempool. Make that room, or "
				"remove the devarg.");
	return 0;
}

static int
set_registered(uint16_t port_id, struct rte_mempool *pool, uint32_t flags, bool registered)
{
	struct rdmapmd_pin pin = {.pool = pool, .holder = RDMAPMD_HOLDER_USER, .writable = flags};
	struct rdmapmd_port *port = rdmapmd_port_lock(port_id);
	int ret;

	if (port == NULL)
		return -ENODEV;
	pin.name = port->name;
	if (pool == NULL || (flags & ~RTE_PMD_RDMAPMD_RX))
		ret = -EINVAL;
	else if (registered)
		ret = rdmapmd_registry_pin_pool(port->registry, &pin, true, NULL);
	else
		ret = rdmapmd_registry_unpin_pool(port->registry, &pin);
	rdmapmd_port_unlock();
	return RTE_MIN(ret, 0);
}

RTE_EXPORT_SYMBOL(rte_pmd_rdmapmd_register_mempool)
int
rte_pmd_rdmapmd_register_mempool(uint16_t port_id, struct rte_mempool *pool, uint32_t flags)
{
	return set_registered(port_id, pool, flags, true);
}

RTE_EXPORT_SYMBOL(rte_pmd_rdmapmd_unregister_mempool)
int
rte_pmd_rdmapmd_unregister_mempool(uint16_t port_id, struct rte_mempool *pool)
{
	return set_registered(port_id, pool, 0, false);
}
