/* SPDX-License-Identifier: BSD-3-Clause */
#include "memory_api.h"

#include <rte_errno.h>

#include "port/port.h"
#include "rte_pmd_rdmapmd.h"
#include "secondary.h"

static void
on_pool_event(enum rte_mempool_event event, struct rte_mempool *pool, void *arg __rte_unused)
{
	if (event != RTE_MEMPOOL_EVENT_DESTROY)
		return;
	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		rdmapmd_registry_forget_pool(pool);
	else
		rdmapmd_secondary_forget_pool(pool);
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
		return PMD_NO_MEMORY(name, "a mempool callback");
	error = rte_mem_event_callback_register("rdmapmd", on_memory_event, NULL) == 0 ? 0
										       : rte_errno;
	if (error != 0 && error != EEXIST && error != ENOTSUP)
		return PMD_NO_MEMORY(name, "a memory callback");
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

int
rdmapmd_dma_map(struct rte_vdev_device *vdev, void *address, uint64_t iova __rte_unused, size_t len)
{
	return rdmapmd_device_dma(&vdev->device, address, len, true);
}

int
rdmapmd_dma_unmap(struct rte_vdev_device *vdev, void *address, uint64_t iova __rte_unused,
		  size_t len)
{
	return rdmapmd_device_dma(&vdev->device, address, len, false);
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
