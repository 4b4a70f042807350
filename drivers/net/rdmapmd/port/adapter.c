/* SPDX-License-Identifier: BSD-3-Clause */
#include "adapter.h"

#include <pthread.h>

#include <rte_malloc.h>

#include "args.h"
#include "os/log.h"

/* As in net_mlx5. */
#ifdef RTE_ARCH_ARM64
#define DEFAULT_DB_MODE RDMAPMD_DB_COMBINING
#else
#define DEFAULT_DB_MODE RDMAPMD_DB_UNCACHED
#endif

struct adapter {
	struct rdmapmd_device device;
	struct rdmapmd_registry registry;
	LIST_ENTRY(adapter) link;
	unsigned int users;
};

static LIST_HEAD(, adapter) adapters = LIST_HEAD_INITIALIZER(adapters);
static pthread_mutex_t adapters_lock = PTHREAD_MUTEX_INITIALIZER;

static void
adapter_destroy(struct adapter *adapter)
{
	rdmapmd_registry_destroy(&adapter->registry);
	rdmapmd_device_close(&adapter->device);
	rte_free(adapter);
}

static int
adapter_create(const char *name, const struct rdmapmd_location *location, uint32_t db_mode,
	       struct adapter **created)
{
	struct adapter *adapter = rte_zmalloc("rdmapmd_device", sizeof(*adapter), 0);
	int ret;

	if (adapter == NULL)
		return PMD_NO_MEMORY(name, "the device");
	adapter->device.db_mode = db_mode != RDMAPMD_UNSET ? db_mode : DEFAULT_DB_MODE;
	ret = rdmapmd_device_open(name, location, &adapter->device);
	if (ret != 0) {
		adapter_destroy(adapter);
		return ret;
	}
	rdmapmd_registry_create(&adapter->registry, adapter->device.name, adapter->device.pd);
	LIST_INSERT_HEAD(&adapters, adapter, link);
	*created = adapter;
	return 0;
}

int
rdmapmd_adapter_get(const char *name, const struct rdmapmd_location *location, uint32_t db_mode,
		    struct rdmapmd_device **device, struct rdmapmd_registry **registry)
{
	struct adapter *found;
	int ret;

	pthread_mutex_lock(&adapters_lock);
	LIST_FOREACH(found, &adapters, link)
		if (!found->device.removed && strcmp(found->device.name, location->ibdev) == 0)
			break;
	ret = found != NULL ? rdmapmd_device_check_port(name, &found->device, location->port)
			    : adapter_create(name, location, db_mode, &found);
	if (ret == 0 && found != NULL) {
		if (db_mode != RDMAPMD_UNSET && db_mode != found->device.db_mode)
			PMD_LOG(WARNING, name, "sq_db_nc stays %u, as the first port of %s set it.",
				found->device.db_mode, found->device.name);
		found->users++;
		*device = &found->device;
		*registry = &found->registry;
	}
	pthread_mutex_unlock(&adapters_lock);
	return ret;
}

void
rdmapmd_adapter_put(struct rdmapmd_device *device)
{
	struct adapter *adapter;

	if (device == NULL)
		return;
	adapter = container_of(device, struct adapter, device);
	pthread_mutex_lock(&adapters_lock);
	if (--adapter->users == 0) {
		LIST_REMOVE(adapter, link);
		adapter_destroy(adapter);
	}
	pthread_mutex_unlock(&adapters_lock);
}
