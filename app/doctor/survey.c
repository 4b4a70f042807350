/* SPDX-License-Identifier: BSD-3-Clause */

/* Which ports to check. The driver's own discovery finds them, so the two cannot disagree. */

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "doctor.h"

static void
check_no_device(json_t *host)
{
	static const struct remedy no_device = {
		"With a ConnectX NIC: modprobe mlx5_ib. Without one, use the NIC model: "
		"rdmapmd-sim -- rdmapmd-doctor",
		"--network host --device /dev/infiniband",
		"Request an RDMA resource from the SR-IOV or shared RDMA device plugin",
	};

	found(host, "RDMA device", STATUS_FAIL, &no_device, "there is no RDMA device");
}

/* A software device has no PCI function, only the interface that it runs over. */
static void
find_parent(struct rdmapmd_location *port)
{
	char parent[IF_NAMESIZE];

	if (port->ifindex == 0 &&
	    rdmapmd_sysfs_line(parent, sizeof(parent), "%s/parent", port->sysfs) == 0)
		port->ifindex = if_nametoindex(parent);
}

/* Takes the text as a PCI address, a verbs device or else an interface. */
static int
guess_selector(const char *text, struct rdmapmd_selector *selector)
{
	struct rte_pci_addr address;
	char path[PATH_MAX];

	*selector = (struct rdmapmd_selector){0};
	snprintf(path, sizeof(path), "%s/class/infiniband/%s/ports", rdmapmd_sysfs_root(), text);
	if (rte_pci_addr_parse(text, &address) == 0)
		rte_pci_device_name(&address, selector->pci, sizeof(selector->pci));
	else if (if_nametoindex(text) == 0 && access(path, F_OK) == 0)
		rte_strscpy(selector->ibdev, text, sizeof(selector->ibdev));
	else if (rte_strscpy(selector->iface, text, sizeof(selector->iface)) <= 0)
		return -ENODEV;
	return 0;
}

/* Returns the port's index, or records why there is none. */
static int
select_port(json_t *host, const struct rdmapmd_location *ports, int count, const char *name)
{
	static const struct remedy no_interface = {
		"Run rdmapmd-doctor without IFACE to list the ports",
		"--network host, or move the interface into the container",
		"Attach it as a secondary network (Multus), or set hostNetwork: true",
	};
	static const struct remedy not_rdma = {
		"If it is a ConnectX port: modprobe mlx5_ib. Run rdmapmd-doctor without IFACE to "
		"list the ports",
	};
	char error[RDMAPMD_DISCOVER_ERROR_SIZE];
	struct rdmapmd_selector selector;
	int index = guess_selector(name, &selector);
	bool is_interface = selector.pci[0] == '\0' && selector.ibdev[0] == '\0';

	if (index == 0)
		index = rdmapmd_discover_select(ports, count, &selector, error);
	if (index >= 0)
		return index;
	if (index != -ENODEV)
		found(host, "interface", STATUS_FAIL, &(struct remedy){no_interface.host}, "%s",
		      error);
	else if (is_interface && if_nametoindex(name) == 0)
		found(host, "interface", STATUS_FAIL, &no_interface,
		      "there is no interface %s in this network namespace, nor such an RDMA device",
		      name);
	else if (count != 0)
		found(host, "interface", STATUS_FAIL, &not_rdma, "%s belongs to no RDMA device",
		      name);
	return index;
}

/* In switchdev mode most ports stand for functions that do not exist. */
static bool
is_vacant(const struct rdmapmd_location *port)
{
	return port->kind == RDMAPMD_HOST_REPRESENTOR && port->ifindex == 0 &&
	       port->port != port->ports;
}

void
survey(json_t *host, json_t *results, const char *name, const struct wishes *wishes)
{
	static const struct remedy unreadable = {
		"Allow this process to read /sys, and to open more files (ulimit -n)"};
	struct rdmapmd_location *ports;
	int count = rdmapmd_discover_all(&ports), chosen = -1;
	json_t *users = list_verbs_users();

	if (count < 0)
		found(host, "RDMA device", STATUS_FAIL, &unreadable, "cannot list them: %s",
		      strerror(-count));
	else if (count == 0)
		check_no_device(host);
	for (int i = 0; i < count; i++)
		find_parent(&ports[i]);
	if (name != NULL && count >= 0)
		chosen = select_port(host, ports, count, name);
	for (int i = 0; i < count; i++) {
		json_t *subject;

		if (name != NULL ? i != chosen : is_vacant(&ports[i]))
			continue;
		subject = check_port(&ports[i], wishes);
		json_object_set_new(subject, "holders", list_holders(users, &ports[i]));
		json_array_append_new(results, subject);
	}
	json_decref(users);
	free(ports);
}
