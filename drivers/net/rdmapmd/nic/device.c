/* SPDX-License-Identifier: BSD-3-Clause */
#include "device.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_malloc.h>
#include <rte_string_fns.h>

#include "destroy.h"
#include "os/log.h"
#include "os/privilege.h"
#include "wqe.h"

#define PCI_ID_CONNECTX4_FIRST 0x1013 /* ConnectX-4, 4 Lx and their virtual functions */
#define PCI_ID_CONNECTX4_LAST 0x1016

void
rdmapmd_verbs_init(void)
{
	static bool done;

	/* Without this, nothing can be destroyed once the device is gone. */
	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
	if (!done && ibv_is_fork_initialized() == IBV_FORK_DISABLED) {
		setenv("RDMAV_HUGEPAGES_SAFE", "1", 1);
		if (ibv_fork_init() != 0)
			PMD_LOG(WARNING, "net_rdmapmd",
				"fork() is unsafe: memory was registered before the driver "
				"started. Set RDMAV_FORK_SAFE=1 if this program forks.");
	}
	done = true;
}

int
rdmapmd_verbs_failure(const char *name, const char *action, int error)
{
	char limit[RDMAPMD_REMEDY_SIZE];
	const char *remedy = "The kernel's log (dmesg) may say more.";

	error = error != 0 ? abs(error) : EIO;
	if (error == EPERM && !rdmapmd_has_capability(CAP_NET_RAW))
		remedy = "Raw packet queues need CAP_NET_RAW: run as root, or grant it "
			 "(setcap cap_net_raw+ep, docker run --cap-add NET_RAW).";
	else if ((error == ENOMEM || error == EPERM) && rdmapmd_memlock_remedy(limit))
		remedy = limit;
	else if (error == EPERM)
		remedy = "It needs CAP_NET_RAW, and CAP_IPC_LOCK or a locked-memory limit "
			 "(ulimit -l) above 0.";
	else if (error == ENOMEM)
		remedy = "Give DPDK more memory (-m, or hugepages), or use fewer descriptors.";
	else if (error == EMFILE)
		remedy = "Raise the limit on open files (ulimit -n).";
	else if (error == EIO)
		remedy = "The device may have been removed: close the port and probe it again.";
	return PMD_FAIL(error, name, "cannot %s: %s. %s", action, strerror(error), remedy);
}

static void *
ring_alloc(struct ibv_pd *pd __rte_unused, void *socket, size_t size, size_t align, uint64_t type)
{
	void *ring;

	if (size == 0)
		return NULL; /* the receive half of a QP that only sends */
	if (type == MLX5DV_RES_TYPE_QP)
		size += RDMAPMD_SEND_SLACK;
	ring = rte_zmalloc_socket("rdmapmd_ring", size, RTE_MAX(align, (size_t)RTE_CACHE_LINE_SIZE),
				  (int)(intptr_t)socket);
	if (ring == NULL)
		errno = ENOMEM;
	return ring;
}

static void
ring_free(struct ibv_pd *pd __rte_unused, void *socket __rte_unused, void *ring,
	  uint64_t type __rte_unused)
{
	rte_free(ring);
}

struct ibv_pd *
rdmapmd_device_domain(struct rdmapmd_device *device, int socket)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = device->pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = ring_alloc,
		.free = ring_free,
		.pd_context = (void *)(intptr_t)socket,
	};

	return ibv_alloc_parent_domain(device->context, &attr);
}

/* No query gives the largest inline size, so ask for less and less until a QP is granted. */
static int
find_max_inline(const char *name, struct rdmapmd_device *device)
{
	struct ibv_cq *cq = ibv_create_cq(device->context, 1, NULL, NULL, 0);
	struct ibv_qp *qp = NULL;
	int error = EINVAL;

	if (cq == NULL)
		return rdmapmd_verbs_failure(name, "create a completion queue", errno);
	for (int size = HW_MAX_INLINE; size > 0 && qp == NULL && error == EINVAL;
	     size -= (int)HW_WQEBB) {
		struct ibv_qp_init_attr attr = {
			.send_cq = cq,
			.recv_cq = cq,
			.cap = {.max_send_wr = 1, .max_send_sge = 1, .max_inline_data = size},
			.qp_type = IBV_QPT_RAW_PACKET,
		};

		qp = ibv_create_qp(device->pd, &attr);
		error = errno;
		device->caps.max_inline = size;
	}
	error = qp != NULL ? 0 : rdmapmd_verbs_failure(name, "create a raw packet queue", error);
	PMD_DESTROY(name, ibv_destroy_qp, qp);
	PMD_DESTROY(name, ibv_destroy_cq, cq);
	return error;
}

int
rdmapmd_caps_query(struct ibv_context *context, struct rdmapmd_caps *caps)
{
	struct mlx5dv_context dv = {
		.comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION | MLX5DV_CONTEXT_MASK_STRIDING_RQ |
			     MLX5DV_CONTEXT_MASK_TUNNEL_OFFLOADS,
	};
	struct ibv_values_ex clock = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
	struct ibv_device_attr_ex attr;
	int ret;

	ret = ibv_query_device_ex(context, NULL, &attr);
	if (ret == 0)
		ret = mlx5dv_query_device(context, &dv);
	if (ret != 0)
		return -ret;
	rte_strscpy(caps->firmware, attr.orig_attr.fw_ver, sizeof(caps->firmware));
	caps->ports = attr.orig_attr.phys_port_cnt;
	caps->max_desc = RTE_MIN((uint32_t)attr.orig_attr.max_qp_wr, RDMAPMD_MAX_DESC);
	caps->max_rx_segs = rte_align32prevpow2(attr.orig_attr.max_sge);
	caps->reta_size = RTE_MIN(attr.rss_caps.max_rwq_indirection_table_size, RDMAPMD_MAX_RETA);
	caps->max_queues = RTE_MIN(attr.orig_attr.max_cq / 2, attr.orig_attr.max_qp);
	caps->max_queues = RTE_MIN(caps->max_queues, caps->reta_size);
	if (ibv_is_qpt_supported(attr.tso_caps.supported_qpts, IBV_QPT_RAW_PACKET))
		caps->max_tso = attr.tso_caps.max_tso;
	caps->checksums = attr.device_cap_flags_ex & IBV_DEVICE_RAW_IP_CSUM;
	caps->vlan_strip = attr.raw_packet_caps & IBV_RAW_PACKET_CAP_CVLAN_STRIPPING;
	caps->keep_crc = attr.raw_packet_caps & IBV_RAW_PACKET_CAP_SCATTER_FCS;
	caps->clock = ibv_query_rt_values_ex(context, &clock) == 0;
	caps->empw = (dv.flags & MLX5DV_CONTEXT_FLAGS_MPW_ALLOWED) &&
		     (dv.flags & MLX5DV_CONTEXT_FLAGS_ENHANCED_MPW);
	caps->tunnels = dv.tunnel_offloads_caps;
	if (dv.cqe_comp_caps.max_num != 0)
		caps->mini_formats = dv.cqe_comp_caps.supported_format;
	caps->striding = dv.striding_rq_caps;
	caps->has_striding =
		ibv_is_qpt_supported(dv.striding_rq_caps.supported_qpts, IBV_QPT_RAW_PACKET);
	caps->part_id = attr.orig_attr.vendor_part_id;
	if (caps->part_id >= PCI_ID_CONNECTX4_FIRST && caps->part_id <= PCI_ID_CONNECTX4_LAST)
		caps->min_inline = HW_L2_INLINE;
	return 0;
}

/* With this setting doorbell pages are mapped uncached, so a write to one needs no flush. */
static struct ibv_context *
open_context(struct ibv_device *ibdev)
{
	static const char setting[] = "MLX5_SHUT_UP_BF";
	const char *previous = getenv(setting) != NULL ? strdupa(getenv(setting)) : NULL;
	struct ibv_context *context = setenv(setting, "1", 1) == 0 ? ibv_open_device(ibdev) : NULL;
	int error = errno;

	if (previous != NULL)
		setenv(setting, previous, 1);
	else
		unsetenv(setting);
	errno = error;
	return context;
}

/* libibverbs tries a second path, and reports that one's ENOENT whatever the first said. */
static int
open_device(const char *name, const struct rdmapmd_location *at, struct rdmapmd_device *device)
{
	int fd = open(at->node, O_RDWR | O_CLOEXEC);
	struct ibv_device **list;
	int ret;

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return PMD_FAIL(errno, name,
				"no permission to open %s. Give this user read and write access to "
				"it; in a container, pass it in with --device.",
				at->node);
	if (fd < 0 && errno == ENOENT)
		return PMD_FAIL(ENODEV, name,
				"%s has no node in /dev/infiniband. Load the ib_uverbs module; in "
				"a container, pass it in with --device.",
				at->ibdev);
	list = fd >= 0 && close(fd) == 0 ? ibv_get_device_list(NULL) : NULL;
	if (list == NULL)
		return rdmapmd_verbs_failure(name, "open the device", errno);
	errno = ENOTSUP;
	for (int i = 0; list[i] != NULL; i++)
		if (strcmp(list[i]->name, at->ibdev) == 0 && mlx5dv_is_supported(list[i]))
			device->context = open_context(list[i]);
	ret = device->context != NULL ? 0 : errno;
	ibv_free_device_list(list);
	if (ret == ENOTSUP)
		return PMD_FAIL(ENOTSUP, name,
				"RDMA device %s is not an mlx5 device. "
				"Use a ConnectX-4 or later; rdmapmd-doctor lists them.",
				at->ibdev);
	return ret == 0 ? 0 : rdmapmd_verbs_failure(name, "open the device", ret);
}

int
rdmapmd_device_check_port(const char *name, const struct rdmapmd_device *device, uint32_t port)
{
	struct ibv_port_attr attr;
	int ret;

	if (port > device->caps.ports)
		return PMD_FAIL(ENODEV, name, "%s has no port %u. Give a port= from 1 to %u.",
				device->name, port, device->caps.ports);
	ret = ibv_query_port(device->context, port, &attr);
	if (ret != 0)
		return rdmapmd_verbs_failure(name, "query the port", ret);
	if (attr.link_layer != IBV_LINK_LAYER_ETHERNET)
		return PMD_FAIL(ENOTSUP, name,
				"port %u of %s is InfiniBand. Switch it to Ethernet "
				"(mlxconfig set LINK_TYPE_P1=2) and reboot.",
				port, device->name);
	return 0;
}

void
rdmapmd_device_close(struct rdmapmd_device *device)
{
	PMD_DESTROY(device->name, ibv_dealloc_pd, device->pd);
	if (device->context != NULL)
		ibv_close_device(device->context);
}

int
rdmapmd_device_open(const char *name, const struct rdmapmd_location *location,
		    struct rdmapmd_device *device)
{
	int ret;

	rte_strscpy(device->name, location->ibdev, sizeof(device->name));
	rte_strscpy(device->sysfs, location->sysfs, sizeof(device->sysfs));
	ret = open_device(name, location, device);
	if (ret != 0)
		return ret;
	if (fcntl(device->context->async_fd, F_SETFL, O_NONBLOCK) != 0)
		return rdmapmd_verbs_failure(name, "watch the device's events", errno);
	device->command_fd = device->context->cmd_fd;
	device->event_fd = device->context->async_fd;
	ret = rdmapmd_caps_query(device->context, &device->caps);
	if (ret != 0)
		return rdmapmd_verbs_failure(name, "query the device", ret);
	ret = rdmapmd_device_check_port(name, device, location->port);
	if (ret != 0)
		return ret;
	if (device->caps.reta_size == 0)
		return PMD_FAIL(ENOTSUP, name,
				"%s offers no receive work queues. Update the kernel and firmware.",
				device->name);
	device->pd = ibv_alloc_pd(device->context);
	if (device->pd == NULL)
		return rdmapmd_verbs_failure(name, "allocate a protection domain", errno);
	return find_max_inline(name, device);
}

void
rdmapmd_device_read_events(struct rdmapmd_device *device)
{
	struct ibv_async_event event;

	while (ibv_get_async_event(device->context, &event) == 0) {
		if (event.event_type == IBV_EVENT_DEVICE_FATAL)
			device->removed = true;
		else if (event.event_type == IBV_EVENT_CQ_ERR)
			PMD_LOG(ERR, device->name,
				"a completion queue has failed. Stop and start its port.");
		ibv_ack_async_event(&event);
	}
	if (errno == EIO)
		device->removed = true;
}

int
rdmapmd_device_clock(const struct rdmapmd_device *device, uint64_t *ticks)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
	int ret = ibv_query_rt_values_ex(device->context, &values);

	*ticks = values.raw_clock.tv_nsec; /* whatever the field's name */
	return -ret;
}
