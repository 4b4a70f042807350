/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks one port, in the order that the driver would meet each obstacle. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>

#include <rte_common.h>

#include "doctor.h"
#include "nic/device.h"
#include "os/privilege.h"

static const struct remedy kernel_log = {"Look for mlx5 messages in dmesg"};

static bool
check_node(json_t *subject, const struct port *port)
{
	static const struct remedy no_module = {"modprobe ib_uverbs"};
	static const struct remedy no_node = {
		"Let udev create it: modprobe ib_uverbs; udevadm trigger",
		"--device /dev/infiniband",
		"Request an RDMA resource from the SR-IOV or shared RDMA device plugin",
	};
	static const struct remedy no_permission = {
		"Run as root, or install rdma-core, whose udev rule opens the node to all users",
		"--device /dev/infiniband (a -v mount does not grant access)",
		"Request an RDMA resource from a device plugin (a hostPath does not grant access)",
	};
	const char *name = "device node";
	int fd;

	if (port->node[0] == '\0')
		return found(subject, name, STATUS_FAIL, &no_module,
			     "the kernel offers no verbs interface to %s", port->ibdev);
	fd = open(port->node, O_RDWR | O_CLOEXEC);
	if (fd >= 0) {
		close(fd);
		return found(subject, name, STATUS_OK, NULL, "%s", port->node);
	}
	if (errno == EACCES || errno == EPERM)
		return found(subject, name, STATUS_FAIL, &no_permission, "no permission to open %s",
			     port->node);
	if (errno == ENOENT)
		return found(subject, name, STATUS_FAIL, &no_node,
			     "the device exists, but its node %s is missing", port->node);
	return found(subject, name, STATUS_FAIL, &kernel_log, "cannot open %s: %s", port->node,
		     strerror(errno));
}

static struct ibv_context *
open_device(json_t *subject, const struct port *port)
{
	static const struct remedy no_provider = {
		"If it is a ConnectX-4 or later, install ibverbs-providers"};
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	struct ibv_device *device = NULL;

	for (int i = 0; devices != NULL && devices[i] != NULL; i++)
		if (strcmp(ibv_get_device_name(devices[i]), port->ibdev) == 0)
			device = devices[i];
	if (device != NULL)
		context = ibv_open_device(device);
	if (device == NULL)
		found(subject, "NIC", STATUS_FAIL, &no_provider,
		      "libibverbs has no provider for %s", port->ibdev);
	else if (context == NULL)
		found(subject, "NIC", STATUS_FAIL, &kernel_log, "cannot open %s: %s", port->ibdev,
		      strerror(errno));
	if (devices != NULL)
		ibv_free_device_list(devices);
	return context;
}

static json_t *
list_capabilities(const struct rdmapmd_caps *caps)
{
	const struct {
		const char *name;
		bool present;
	} all[] = {
		{"checksums", caps->checksums},
		{"tso", caps->max_tso != 0},
		{"tunnels", caps->tunnels != 0},
		{"rss", caps->reta_size != 0},
		{"vlan-strip", caps->vlan_strip},
		{"keep-crc", caps->keep_crc},
		{"timestamps", caps->clock},
		{"empw", caps->empw && caps->min_inline == 0},
		{"cqe-compression", caps->mini_formats != 0},
		{"striding-rx", caps->has_striding},
	};
	json_t *names = json_array();

	for (size_t i = 0; i < RTE_DIM(all); i++)
		if (all[i].present)
			json_array_append_new(names, json_string(all[i].name));
	return names;
}

static bool
check_nic(json_t *subject, struct ibv_context *context)
{
	static const struct remedy not_mlx5 = {
		"Use a ConnectX-4 or later, or the NIC model: rdmapmd-sim -- COMMAND"};
	struct rdmapmd_caps caps = {0};
	int error;

	if (!mlx5dv_is_supported(context->device))
		return found(subject, "NIC", STATUS_FAIL, &not_mlx5, "%s is not an mlx5 device",
			     ibv_get_device_name(context->device));
	error = -rdmapmd_caps_query(context, &caps);
	if (error != 0)
		return found(subject, "NIC", STATUS_FAIL, &kernel_log, "cannot query it: %s",
			     strerror(error));
	json_object_set_new(subject, "device_id", json_sprintf("15b3:%04x", caps.part_id));
	json_object_set_new(subject, "firmware", json_string(caps.firmware));
	json_object_set_new(subject, "capabilities", list_capabilities(&caps));
	return found(subject, "NIC", STATUS_OK, NULL, "mlx5");
}

static bool
is_set_down(const char *iface)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = {0};
	bool down;

	memcpy(request.ifr_name, iface, IF_NAMESIZE);
	down = ioctl(fd, SIOCGIFFLAGS, &request) == 0 && !(request.ifr_flags & IFF_UP);
	close(fd);
	return down;
}

static void
check_link(json_t *subject, const struct port *port, enum ibv_port_state state)
{
	static const struct remedy no_carrier = {"Check the cable and the port at its far end"};
	static const struct remedy no_interface = {
		"Run in the network namespace that holds the interface",
		"--network host, or move the interface into the container",
		"Attach it as a secondary network (Multus), or set hostNetwork: true",
	};
	char command[32 + IF_NAMESIZE];

	snprintf(command, sizeof(command), "ip link set %s up", port->iface);
	if (if_nametoindex(port->iface) == 0)
		found(subject, "link", STATUS_FAIL, &no_interface,
		      "the port has no interface in this network namespace");
	else if (is_set_down(port->iface))
		found(subject, "link", STATUS_FAIL, &(struct remedy){command}, "%s is set down",
		      port->iface);
	else if (state != IBV_PORT_ACTIVE)
		found(subject, "link", STATUS_FAIL, &no_carrier, "%s has no carrier", port->iface);
	else
		found(subject, "link", STATUS_OK, NULL, "up");
}

/* Returns whether the port is Ethernet. */
static bool
check_link_layer(json_t *subject, const struct port *port, struct ibv_context *context)
{
	static const struct remedy infiniband = {"Switch it to Ethernet: mstconfig -d PCI set "
						 "LINK_TYPE_P1=ETH (or P2), then reboot"};
	struct ibv_port_attr attributes;
	int error = ibv_query_port(context, port->number, &attributes);

	if (error != 0)
		return found(subject, "link layer", STATUS_FAIL, &kernel_log,
			     "cannot query the port: %s", strerror(error));
	if (attributes.link_layer != IBV_LINK_LAYER_ETHERNET)
		return found(subject, "link layer", STATUS_FAIL, &infiniband,
			     "InfiniBand; the driver needs Ethernet");
	found(subject, "link layer", STATUS_OK, NULL, "Ethernet");
	check_link(subject, port, attributes.state);
	return true;
}

/* Capabilities held only in a user namespace do not count, and only a trial shows that. */
static void
check_raw_queue(json_t *subject, struct ibv_pd *pd)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr attributes = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {.max_send_wr = 1, .max_send_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
	};
	struct ibv_qp *qp = cq != NULL ? ibv_create_qp(pd, &attributes) : NULL;
	const char *name = "raw packet queue";

	if (qp != NULL)
		found(subject, name, STATUS_OK, NULL, "can be created");
	else if (cq != NULL && errno == EPERM)
		found(subject, name, STATUS_FAIL, &net_raw_remedy, "%s",
		      rdmapmd_has_capability(CAP_NET_RAW)
			      ? "not permitted: CAP_NET_RAW is held only inside a user namespace"
			      : "not permitted without CAP_NET_RAW");
	else if (errno == ENOMEM || errno == EPERM)
		found(subject, name, STATUS_FAIL, &memlock_remedy, "cannot pin its rings");
	else
		found(subject, name, STATUS_FAIL, &kernel_log, "cannot be created: %s",
		      strerror(errno));
	if (qp != NULL)
		ibv_destroy_qp(qp);
	if (cq != NULL)
		ibv_destroy_cq(cq);
}

static void
check_open_port(json_t *subject, const struct port *port, struct ibv_context *context,
		uint64_t register_bytes)
{
	bool suitable = check_nic(subject, context) && check_link_layer(subject, port, context);
	struct ibv_pd *pd = ibv_alloc_pd(context);

	if (pd == NULL) {
		found(subject, "protection domain", STATUS_FAIL, &kernel_log,
		      "cannot be created: %s", strerror(errno));
		return;
	}
	if (suitable && port->iface[0] != '\0')
		json_object_set_new(subject, "vdev",
				    json_sprintf("net_rdmapmd0,iface=%s", port->iface));
	if (suitable)
		check_raw_queue(subject, pd);
	if (register_bytes != 0)
		check_registration(subject, pd, register_bytes);
	ibv_dealloc_pd(pd);
}

json_t *
check_port(const struct port *port, uint64_t register_bytes)
{
	json_t *subject = json_pack("{ss si ss* ss* s[]}", "ibdev", port->ibdev, "port",
				    port->number, "iface", port->iface[0] ? port->iface : NULL,
				    "pci", port->pci[0] ? port->pci : NULL, "checks");
	struct ibv_context *context = check_node(subject, port) ? open_device(subject, port) : NULL;

	if (context != NULL) {
		check_open_port(subject, port, context, register_bytes);
		ibv_close_device(context);
	}
	return subject;
}
