/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks one port, in the order that the driver would meet each obstacle. */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>

#include <rte_common.h>

#include "doctor.h"
#include "nic/caps.h"
#include "os/dependence.h"
#include "os/netdev.h"
#include "os/privilege.h"

struct name {
	char text[IF_NAMESIZE];
};

static const struct remedy kernel_log = {"Look for mlx5 messages in dmesg"};

static const struct {
	const char *key;
	const char *description;
} kinds[] = {
	[RDMAPMD_HOST_PF] = {"pf", "physical function"},
	[RDMAPMD_HOST_VF] = {"vf", "virtual function"},
	[RDMAPMD_HOST_SF] = {"sf", "sub-function"},
	[RDMAPMD_HOST_UPLINK] = {"uplink", "uplink of a physical function in switchdev mode"},
	[RDMAPMD_HOST_REPRESENTOR] = {"representor", "representor, in switchdev mode"},
	[RDMAPMD_HOST_BOND] = {"bond", "bond of both physical functions"},
};

static void
set_kind(json_t *subject, const char *key, const char *description)
{
	json_object_set_new(subject, "kind", json_string(key));
	json_object_set_new(subject, "description", json_string(description));
}

static struct name
interface_of(const struct rdmapmd_location *port)
{
	struct name name = {""};

	if_indextoname(port->ifindex, name.text);
	return name;
}

/* Linux allows commas, quotes and dollar signs in an interface's name. */
static bool
is_plain(const char *name)
{
	for (; *name != '\0'; name++)
		if (!isalnum((unsigned char)*name) && strchr("._-", *name) == NULL)
			return false;
	return true;
}

/* The port's interface for a command to paste, or IFACE if a shell would misread its name. */
static struct name
shell_name(const struct rdmapmd_location *port)
{
	struct name name = interface_of(port);

	return is_plain(name.text) ? name : (struct name){"IFACE"};
}

/* Where the host depends on the interface, the port takes only UDP for the discard service. */
static json_t *
vdev_of(const struct rdmapmd_location *port, bool depends)
{
	const char *share = depends ? ",udp=9" : "";

	if (is_plain(interface_of(port).text))
		return json_sprintf("net_rdmapmd0,iface=%s%s", interface_of(port).text, share);
	return json_sprintf("net_rdmapmd0,ibdev=%s,port=%u%s", port->ibdev, port->port, share);
}

static void
check_dependence(json_t *subject, const struct rdmapmd_location *port)
{
	static const struct remedy share = {
		"Share the port, as the --vdev string above does: put your own UDP ports in udp=, "
		"or "
		"use mac= or copy=1. Only exclusive=1 takes the whole interface"};
	const char *name = "host's traffic";
	char reason[RDMAPMD_REASON_SIZE];
	int depends = rdmapmd_host_depends(port->ifindex, reason, sizeof(reason));

	json_object_set_new(subject, "vdev", vdev_of(port, depends != 0));
	if (depends >= 0)
		json_object_set_new(subject, "host_depends", json_boolean(depends));
	if (depends == 0)
		found(subject, name, STATUS_OK, NULL,
		      "the host does not depend on this interface: no default route, no SSH login");
	else if (depends > 0)
		found(subject, name, STATUS_WARN, &share,
		      "the host depends on this interface, which carries %s", reason);
	else
		found(subject, name, STATUS_WARN, &share,
		      "cannot tell whether the host depends on this interface: %s",
		      strerror(-depends));
}

static bool
check_node(json_t *subject, const struct rdmapmd_location *port)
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
open_device(json_t *subject, const struct rdmapmd_location *port)
{
	static const struct remedy no_provider = {
		"If it is a ConnectX-4 or later, install ibverbs-providers"};
	static const struct remedy denied = {RDMAPMD_DENIED_REMEDY};
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	struct ibv_device *device = NULL;

	for (int i = 0; devices != NULL && devices[i] != NULL; i++)
		if (strcmp(ibv_get_device_name(devices[i]), port->ibdev) == 0)
			device = devices[i];
	if (device != NULL)
		context = ibv_open_device(device);
	if (devices == NULL)
		found(subject, "NIC", STATUS_FAIL,
		      errno == EACCES || errno == EPERM ? &denied : &kernel_log,
		      "cannot list the devices: %s", strerror(errno));
	else if (device == NULL && rdmapmd_discover_denied(port))
		found(subject, "NIC", STATUS_FAIL, &denied,
		      "libibverbs leaves out %s, as it does without permission to look at %s or at "
		      "sysfs",
		      port->ibdev, port->node);
	else if (device == NULL)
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
		{"timestamps", caps->timestamps},
		{"raw-clock", caps->clock},
		{"inner-rss", caps->inner_rss},
		{"software-parser", caps->swp != 0},
		{"rate-limit", caps->max_rate != 0},
		{"end-padding", caps->end_padding},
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
is_ethernet(struct ibv_context *context)
{
	struct ibv_port_attr attributes;

	return ibv_query_port(context, 1, &attributes) == 0 &&
	       attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
}

/* By PCI id. Virtual functions of the ConnectX-6 Dx and of all later NICs share one. */
static void
check_generation(json_t *subject, uint32_t id)
{
	static const struct remedy remedy = {"Try it: rdmapmd-doctor --report FILE IFACE"};
	const uint32_t connectx4 = 0x1013, connectx8 = 0x1023;
	const uint32_t bluefield = 0xa2d2, bluefield3 = 0xa2dc;

	if ((id >= connectx4 && id <= connectx8) || (id >= bluefield && id <= bluefield3))
		found(subject, "NIC", STATUS_OK, NULL, "mlx5");
	else
		found(subject, "NIC", STATUS_WARN, &remedy,
		      "it is newer than any that this driver knows (ConnectX-4 to ConnectX-8, and "
		      "BlueField to BlueField-3), and may lack the verbs steering that it needs");
}

static bool
check_nic(json_t *subject, struct ibv_context *context)
{
	static const struct remedy not_mlx5 = {
		"Use a ConnectX-4 to ConnectX-8, or the NIC model: rdmapmd-sim -- COMMAND"};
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
	if (caps.dual_port) {
		set_kind(subject, "dual-port", "port of a dual-port RoCE device");
		return found(subject, "NIC", STATUS_FAIL,
			     &(struct remedy){RDMAPMD_DUAL_PORT_REMEDY},
			     "a dual-port RoCE device has no raw packet queues");
	}
	if (caps.reta_size == 0 && is_ethernet(context))
		return found(subject, "NIC", STATUS_FAIL,
			     &(struct remedy){"Update the kernel and the firmware"},
			     "it offers no receive work queues");
	check_generation(subject, caps.part_id);
	return true;
}

static void
check_link(json_t *subject, const struct rdmapmd_location *port, enum ibv_port_state state)
{
	static const struct remedy no_carrier = {"Check the cable and the port at its far end"};
	static const struct remedy no_interface = {
		"Run in the network namespace that holds the interface",
		"--network host, or move the interface into the container",
		"Attach it as a secondary network (Multus), or set hostNetwork: true",
	};
	static const struct remedy no_netlink = {"Allow AF_NETLINK sockets of type NETLINK_RDMA"};
	struct name iface = interface_of(port);
	char command[32 + IF_NAMESIZE];
	uint32_t up = true;

	snprintf(command, sizeof(command), "ip link set %s up", shell_name(port).text);
	rdmapmd_netdev_get(port->ifindex, RDMAPMD_SETTING_UP, &up);
	if (port->ifindex == 0 && port->ports > 1 && port->netlink_error != 0)
		found(subject, "link", STATUS_FAIL, &no_netlink,
		      "only RDMA netlink can name the port's interface: %s",
		      strerror(port->netlink_error));
	else if (port->ifindex == 0)
		found(subject, "link", STATUS_FAIL, &no_interface,
		      "the port has no interface in this network namespace");
	else if (!up)
		found(subject, "link", STATUS_FAIL, &(struct remedy){command}, "%s is set down",
		      iface.text);
	else if (state != IBV_PORT_ACTIVE)
		found(subject, "link", STATUS_FAIL, &no_carrier, "%s has no carrier", iface.text);
	else
		found(subject, "link", STATUS_OK, NULL, "up");
}

/* Returns whether the port is Ethernet. */
static bool
check_link_layer(json_t *subject, const struct rdmapmd_location *port, struct ibv_context *context)
{
	static const struct remedy infiniband = {"Switch it to Ethernet: mstconfig -d PCI set "
						 "LINK_TYPE_P1=ETH (or P2), then reboot"};
	struct ibv_port_attr attributes;
	int error;

	if (port->port > UINT8_MAX)
		return found(subject, "port number", STATUS_FAIL,
			     &(struct remedy){RDMAPMD_HIGH_PORT_REMEDY}, "%u is above 255",
			     port->port);
	error = ibv_query_port(context, port->port, &attributes);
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
check_open_port(json_t *subject, const struct rdmapmd_location *port, struct ibv_context *context,
		const struct wishes *wishes)
{
	bool suitable = check_nic(subject, context) && check_link_layer(subject, port, context);
	struct ibv_pd *pd = ibv_alloc_pd(context);

	if (pd == NULL) {
		found(subject, "protection domain", STATUS_FAIL, &kernel_log,
		      "cannot be created: %s", strerror(errno));
		return;
	}
	if (suitable && port->ifindex != 0)
		check_dependence(subject, port);
	if (suitable)
		check_raw_queue(subject, pd);
	if (wishes->register_bytes != 0)
		check_registration(subject, pd, wishes->register_bytes);
	if (suitable)
		check_speed(subject, port, shell_name(port).text, &wishes->lcores);
	ibv_dealloc_pd(pd);
}

json_t *
check_port(const struct rdmapmd_location *port, const struct wishes *wishes)
{
	json_t *subject = json_pack("{so si so* so* s[]}", "ibdev", json_text(port->ibdev), "port",
				    port->port, "iface", json_text(interface_of(port).text), "pci",
				    json_text(port->pci), "checks");
	struct ibv_context *context = check_node(subject, port) ? open_device(subject, port) : NULL;

	if (port->ifindex != 0)
		json_object_set_new(subject, "ifindex", json_integer(port->ifindex));
	if (port->pci[0] != '\0' || port->kind == RDMAPMD_HOST_SF)
		set_kind(subject, kinds[port->kind].key, kinds[port->kind].description);
	if (context != NULL) {
		check_open_port(subject, port, context, wishes);
		ibv_close_device(context);
	}
	return subject;
}
