/* SPDX-License-Identifier: BSD-3-Clause */
#include "device.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_malloc.h>
#include <rte_string_fns.h>

#include "clock.h"
#include "destroy.h"
#include "os/log.h"
#include "os/privilege.h"
#include "wqe.h"

#define OPEN_DESCRIPTORS 3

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
	else if (error == EMFILE || error == ENFILE)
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

/* libmlx5 reads from the environment whether to map doorbell pages uncached. */
static struct ibv_context *
open_context(struct ibv_device *ibdev, bool uncached)
{
	static const char setting[] = "MLX5_SHUT_UP_BF";
	const char *found = getenv(setting);
	const char *previous = found != NULL ? strdupa(found) : NULL;
	struct ibv_context *context =
		setenv(setting, uncached ? "1" : "0", 1) == 0 ? ibv_open_device(ibdev) : NULL;
	int error = errno;

	if (previous != NULL)
		setenv(setting, previous, 1);
	else
		unsetenv(setting);
	errno = error;
	return context;
}

/*
 * libibverbs reports a node that it may not open, and a lack of descriptors, as a device that does
 * not exist. So try those first.
 */
static int
check_node(const char *name, const struct rdmapmd_location *at)
{
	int fds[OPEN_DESCRIPTORS] = {open(at->node, O_RDWR | O_CLOEXEC)};
	int opened = 0, error;

	while (fds[opened] >= 0 && ++opened < OPEN_DESCRIPTORS)
		fds[opened] = open("/", O_PATH | O_CLOEXEC);
	error = opened == OPEN_DESCRIPTORS ? 0 : errno;
	while (opened > 0)
		close(fds[--opened]);
	if (error == EACCES || error == EPERM)
		return PMD_FAIL(error, name,
				"no permission to open %s. Give this user read and write access to "
				"it; in a container, pass it in with --device.",
				at->node);
	if (error == ENOENT)
		return PMD_FAIL(ENODEV, name,
				"%s has no node in /dev/infiniband. Load the ib_uverbs module; in "
				"a container, pass it in with --device.",
				at->ibdev);
	return error == 0 ? 0 : rdmapmd_verbs_failure(name, "open the device", error);
}

/* By its node: libibverbs remembers the name that a device had when it first saw it. */
static int
open_device(const char *name, const struct rdmapmd_location *at, struct rdmapmd_device *device)
{
	struct ibv_device **list, **found;
	int ret = 0;

	errno = 0;
	list = ibv_get_device_list(NULL);
	for (found = list; list != NULL && *found != NULL; found++)
		if (strcmp((*found)->dev_name, basename(at->node)) == 0)
			break;
	if (list == NULL && (errno == EACCES || errno == EPERM))
		ret = PMD_FAIL(EACCES, name,
			       "no permission to list the RDMA devices. " RDMAPMD_DENIED_REMEDY
			       ".");
	else if (list == NULL || (*found == NULL && errno == ENOMEM))
		ret = rdmapmd_verbs_failure(name, "list the devices", errno);
	else if (*found == NULL && rdmapmd_discover_denied(at))
		ret = PMD_FAIL(EACCES, name,
			       "libibverbs leaves out %s, as it does without permission to look at "
			       "%s or at sysfs. " RDMAPMD_DENIED_REMEDY ".",
			       at->ibdev, at->node);
	else if (*found == NULL || !mlx5dv_is_supported(*found))
		ret = PMD_FAIL(
			ENOTSUP, name,
			"RDMA device %s is not an mlx5 device that libibverbs knows. Use a "
			"ConnectX-4 or later and a recent rdma-core; rdmapmd-doctor lists them.",
			at->ibdev);
	else
		device->context = open_context(*found, device->db_mode == RDMAPMD_DB_UNCACHED);
	if (ret == 0 && device->context == NULL)
		ret = rdmapmd_verbs_failure(name, "open the device", errno);
	if (list != NULL)
		ibv_free_device_list(list);
	return ret;
}

int
rdmapmd_device_check_port(const char *name, const struct rdmapmd_device *device, uint32_t port)
{
	struct ibv_port_attr attr;
	int ret = ibv_query_port(device->context, port, &attr);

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
	rdmapmd_context_close(device->context);
	PMD_LOG(DEBUG, device->name, "closed the device.");
}

int
rdmapmd_device_open(const char *name, const struct rdmapmd_location *location,
		    struct rdmapmd_device *device)
{
	int ret;

	rte_strscpy(device->name, location->ibdev, sizeof(device->name));
	rte_strscpy(device->sysfs, location->sysfs, sizeof(device->sysfs));
	ret = check_node(name, location) ?: open_device(name, location, device);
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
	if (device->caps.dual_port)
		return PMD_FAIL(ENOTSUP, name,
				"%s is a dual-port RoCE device, which has no raw packet "
				"queues. " RDMAPMD_DUAL_PORT_REMEDY ".",
				device->name);
	if (device->caps.reta_size == 0)
		return PMD_FAIL(ENOTSUP, name,
				"%s offers no receive work queues. Update the kernel and firmware.",
				device->name);
	device->pd = ibv_alloc_pd(device->context);
	if (device->pd == NULL)
		return rdmapmd_verbs_failure(name, "allocate a protection domain", errno);
	PMD_LOG(DEBUG, name, "opened %s (15b3:%04x, firmware %s) and its PD, with sq_db_nc=%u.",
		device->name, device->caps.part_id, device->caps.firmware, device->db_mode);
	return find_max_inline(name, device);
}

void
rdmapmd_device_read_events(struct rdmapmd_device *device)
{
	struct ibv_async_event event;

	while (ibv_get_async_event(device->context, &event) == 0) {
		PMD_LOG(DEBUG, device->name, "event: %s.", ibv_event_type_str(event.event_type));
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
