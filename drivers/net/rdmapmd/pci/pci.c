/* SPDX-License-Identifier: BSD-3-Clause */
/* Binding as a PCI device, in net_mlx5's place. A function that is not ours is passed on to it. */
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include <bus_driver.h>
#include <bus_pci_driver.h>
#include <bus_vdev_driver.h>
#include <rte_devargs.h>
#include <rte_memzone.h>

#include "ethdev/ethdev.h"
#include "ethdev/memory_api.h"
#include "variable.h"

#define PCI_VENDOR_MELLANOX 0x15b3

/* A port's driver_name is its PCI driver's, so there is one driver for each name. */
static struct rte_pci_driver drivers[2];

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
	/* The variable's devargs come last, so that they count. */
	int ret = rdmapmd_args_parse(device->name,
				     device->devargs != NULL ? device->devargs->args : NULL,
				     devargs, &args);

	if (ret == 0 && driver != &drivers[args.named_mlx5])
		return 1;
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
	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		return rdmapmd_variable_find(device->name, &devargs)
			       ?: probe_primary(driver, device, devargs);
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

static void
register_drivers(void)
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
}

static int
has_name(const struct rte_device *device, const void *name)
{
	return strcmp(device->name, name);
}

/* net_mlx5 finds sub-functions on the auxiliary bus, which may have been scanned already, or not.
 */
static void
block_sub_functions(void)
{
	struct rte_bus *bus = rte_bus_find_by_name("auxiliary");
	struct rte_devargs *devargs;
	char name[RTE_DEV_NAME_MAX_LEN + sizeof("auxiliary:")];
	glob_t found;

	rdmapmd_sysfs_find(&found, "%s/bus/auxiliary/devices/mlx5_core.sf.*", rdmapmd_sysfs_root());
	for (size_t i = 0; bus != NULL && i < found.gl_pathc; i++) {
		snprintf(name, sizeof(name), "auxiliary:%s", basename(found.gl_pathv[i]));
		rte_devargs_add(RTE_DEVTYPE_BLOCKED, name);
	}
	globfree(&found);
	RTE_EAL_DEVARGS_FOREACH("auxiliary", devargs) {
		struct rte_device *device =
			RDMAPMD_FIND_DEVICE(devargs->bus, has_name, devargs->name);

		if (strncmp(devargs->name, "mlx5_core.", strlen("mlx5_core.")) != 0)
			continue;
		devargs->policy = RTE_DEV_BLOCKED;
		if (device != NULL)
			device->devargs = devargs;
	}
}

/*
 * A secondary follows its primary, whose memory it cannot see yet. So the primary leaves a file in
 * their runtime directory.
 */
static bool
is_wanted(void)
{
	char path[PATH_MAX];
	int file;

	snprintf(path, sizeof(path), "%s/rdmapmd_ports", rte_eal_get_runtime_dir());
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return access(path, F_OK) == 0;
	if (!rdmapmd_variable_read()) {
		unlink(path);
		return false;
	}
	if (!rdmapmd_variable_is_sound())
		block_sub_functions();
	file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (file >= 0) /* Without shared files there are no secondaries either. */
		close(file);
	return true;
}

/* The vdev bus calls this as EAL starts, when logs and devargs are ready and nothing is probed. */
static void
on_scan(void *arg __rte_unused)
{
	static bool done;

	if (!done && is_wanted())
		register_drivers();
	done = true;
}

RTE_INIT(rdmapmd_await_scan)
{
	rte_vdev_add_custom_scan(on_scan, NULL);
}
