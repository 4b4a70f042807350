/* SPDX-License-Identifier: BSD-3-Clause */
/* Binding as a PCI device, in net_mlx5's place. A function that is not ours is passed on to it. */
#include <bus_pci_driver.h>
#include <bus_vdev_driver.h>
#include <rte_devargs.h>
#include <rte_kvargs.h>
#include <rte_memzone.h>

#include "ethdev/ethdev.h"
#include "ethdev/memory_api.h"
#include "variable.h"

#define PCI_VENDOR_MELLANOX 0x15b3

/* A port's driver_name is its PCI driver's, so there is one driver for each name. */
static struct rte_pci_driver drivers[2];

/* Would the application get something else than it asks for without this devarg of net_mlx5's? */
static bool
is_essential(const char *key, const char *value)
{
	static const char *const keys[] = {"representor", "cmd_fd", "pd_handle", "tx_pp"};

	for (size_t i = 0; i < RTE_DIM(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return strcmp(key, "class") == 0 && strcmp(value, "eth") != 0;
}

static int
check_mlx5_devargs(const struct rte_device *device)
{
	const char *text = device->devargs != NULL ? device->devargs->args : NULL;
	struct rte_kvargs *list;
	int ret = 0;

	if (text == NULL || *text == '\0')
		return 0;
	list = rte_kvargs_parse(text, NULL);
	if (list == NULL)
		return PMD_FAIL(EINVAL, device->name,
				"cannot parse the devargs \"%s\". Write key=value,key=value.",
				text);
	for (unsigned int i = 0; i < list->count && ret == 0; i++)
		if (is_essential(list->pairs[i].key, list->pairs[i].value ?: ""))
			ret = PMD_FAIL(ENOTSUP, device->name,
				       "only net_mlx5 can obey the devarg %s. Remove it, or take "
				       "the function out of " RDMAPMD_VARIABLE ".",
				       list->pairs[i].key);
	rte_kvargs_free(list);
	if (ret == 0)
		PMD_LOG(NOTICE, device->name,
			"net_mlx5's devargs \"%s\" are ignored. rdmapmd takes its own "
			"from " RDMAPMD_VARIABLE ".",
			text);
	return ret;
}

/* A memzone tells secondary processes which driver has the function. */
static const struct rte_memzone *
find_marker(const struct rte_driver *driver, const struct rte_device *device, bool create)
{
	char name[RTE_MEMZONE_NAMESIZE];
	const struct rte_memzone *marker;

	snprintf(name, sizeof(name), "rdmapmd%d_%s", driver == &drivers[1].driver, device->name);
	marker = rte_memzone_lookup(name);
	return marker == NULL && create ? rte_memzone_reserve(name, 1, SOCKET_ID_ANY, 0) : marker;
}

static int
probe_primary(const struct rte_pci_driver *driver, struct rte_device *device, const char *devargs)
{
	struct rdmapmd_args args;
	int ret = rdmapmd_args_parse(device->name, devargs, &args);

	if (ret == 0 && driver != &drivers[args.named_mlx5])
		return 1;
	if (ret == 0)
		ret = check_mlx5_devargs(device);
	if (ret != 0)
		return ret;
	if (rte_eth_dev_allocated(device->name) != NULL)
		return -EEXIST;
	if (find_marker(&driver->driver, device, true) == NULL)
		return PMD_NO_MEMORY(device->name, "the port");
	ret = rdmapmd_probe(device, &args);
	if (ret != 0)
		rte_memzone_free(find_marker(&driver->driver, device, false));
	else
		PMD_LOG(NOTICE, device->name, "driven by rdmapmd, as " RDMAPMD_VARIABLE " says.");
	return ret;
}

/* A positive result passes the function on to the next driver. */
static int
probe_pci(struct rte_pci_driver *driver, struct rte_pci_device *pci)
{
	struct rte_device *device = &pci->device;
	const char *devargs;
	uint16_t id;

	/* An interface may have got a listed name after net_mlx5 took its function. */
	if (device->driver != NULL && device->driver != &driver->driver)
		return 1;
	if (rte_eal_process_type() == RTE_PROC_PRIMARY) {
		devargs = rdmapmd_variable_find(device->name);
		return devargs != NULL ? probe_primary(driver, device, devargs) : 1;
	}
	if (find_marker(&driver->driver, device, false) == NULL)
		return 1;
	RTE_ETH_FOREACH_DEV_OF(id, device)
		return -EEXIST;
	return rdmapmd_probe(device, NULL);
}

static int
remove_pci(struct rte_pci_device *pci)
{
	rdmapmd_remove(&pci->device);
	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		rte_memzone_free(find_marker(pci->device.driver, &pci->device, false));
	return 0;
}

static int
dma_map(struct rte_pci_device *pci, void *address, uint64_t iova __rte_unused, size_t len)
{
	return rdmapmd_device_dma(&pci->device, address, len, true);
}

static int
dma_unmap(struct rte_pci_device *pci, void *address, uint64_t iova __rte_unused, size_t len)
{
	return rdmapmd_device_dma(&pci->device, address, len, false);
}

/* The vdev bus calls this as EAL starts, when logs and devargs are ready and nothing is probed. */
static void
on_scan(void *arg __rte_unused)
{
	rdmapmd_variable_read();
}

/* The bus asks drivers in the order of their registration, so net_mlx5's must register again. */
static void
overtake_mlx5(void)
{
	TAILQ_HEAD(list, rdmapmd_pci_link);
	struct rdmapmd_pci_link *link = RDMAPMD_PCI_LINK(&drivers[0]);

	while ((link = TAILQ_PREV(link, list, next)) != NULL) {
		struct rte_pci_driver *other = RDMAPMD_PCI_DRIVER(link);

		if (strcmp(other->driver.name, "mlx5_pci") == 0) {
			rte_pci_unregister(other);
			rte_pci_register(other);
			return;
		}
	}
}

RTE_INIT(rdmapmd_register_pci)
{
	static const struct rte_pci_id ids[2] = {
		{RTE_PCI_DEVICE(PCI_VENDOR_MELLANOX, RTE_PCI_ANY_ID)}};

	for (size_t i = 0; i < RTE_DIM(drivers); i++) {
		drivers[i] = (struct rte_pci_driver){
			.driver.name = i == 0 ? "net_rdmapmd" : "net_mlx5",
			.probe = probe_pci,
			.remove = remove_pci,
			.dma_map = dma_map,
			.dma_unmap = dma_unmap,
			.id_table = ids,
			/* Without this, the bus would stop net_mlx5's own second probes here. */
			.drv_flags = RTE_PCI_DRV_PROBE_AGAIN,
		};
		rte_pci_register(&drivers[i]);
	}
	overtake_mlx5();
	rte_vdev_add_custom_scan(on_scan, NULL);
}
