/* SPDX-License-Identifier: BSD-3-Clause */
/* Binding as a virtual device: --vdev net_rdmapmd0,iface=NAME. */
#include <bus_vdev_driver.h>

#include "ethdev.h"
#include "memory_api.h"

static int
probe_vdev(struct rte_vdev_device *vdev)
{
	const char *name = rte_vdev_device_name(vdev);
	struct rdmapmd_args args;
	int ret;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return rdmapmd_probe(&vdev->device, NULL);
	ret = rdmapmd_args_parse(name, rte_vdev_device_args(vdev), NULL, &args);
	if (ret == 0 && args.named_mlx5)
		ret = PMD_FAIL(
			EINVAL, name,
			"a vdev cannot change its driver_name. Bind the port with RDMAPMD_PORTS.");
	return ret != 0 ? ret : rdmapmd_probe(&vdev->device, &args);
}

static int
remove_vdev(struct rte_vdev_device *vdev)
{
	return rdmapmd_remove(&vdev->device);
}

static int
dma_map(struct rte_vdev_device *vdev, void *address, uint64_t iova __rte_unused, size_t len)
{
	return rdmapmd_device_dma(&vdev->device, address, len, true);
}

static int
dma_unmap(struct rte_vdev_device *vdev, void *address, uint64_t iova __rte_unused, size_t len)
{
	return rdmapmd_device_dma(&vdev->device, address, len, false);
}

static struct rte_vdev_driver driver = {
	.probe = probe_vdev,
	.remove = remove_vdev,
	.dma_map = dma_map,
	.dma_unmap = dma_unmap,
};

RTE_PMD_REGISTER_VDEV(net_rdmapmd, driver);
RTE_PMD_REGISTER_PARAM_STRING(net_rdmapmd, RDMAPMD_ARGS_HELP);
RTE_PMD_REGISTER_KMOD_DEP(net_rdmapmd, "* ib_uverbs & mlx5_core & mlx5_ib");
