/* SPDX-License-Identifier: BSD-3-Clause */
#include "discover.h"

#include <ctype.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rte_memory.h>
#include <rte_string_fns.h>

#include "os/log.h"
#include "os/netdev.h"
#include "os/netlink.h"

#define REFUSE(errnum, ...) (snprintf(error, RDMAPMD_DISCOVER_ERROR_SIZE, __VA_ARGS__), -(errnum))

struct survey {
	struct rdmapmd_location *ports;
	int count;
	int error; /* the first failure that makes the result wrong */
};

static bool
is_denial(int ret)
{
	return ret == -EACCES || ret == -EPERM;
}

/* A missing file is an answer. A shortage, or a refusal, is not. */
static bool
note(struct survey *survey, int ret)
{
	if (survey->error == 0 && (rdmapmd_is_shortage(ret) || is_denial(ret)))
		survey->error = ret;
	return ret == 0;
}

/* The index of the interface that a sysfs path ends in, or 0. */
static uint32_t
index_of(struct survey *survey, char *path)
{
	uint32_t ifindex = if_nametoindex(basename(path));

	note(survey, ifindex == 0 ? -errno : 0);
	return ifindex;
}

/* In a guest, only its PCI id tells a virtual function. */
static bool
is_vf_id(long long id)
{
	return (id >= 0x1014 && id <= 0x101e && id % 2 == 0) || id == 0xa2d3;
}

static void
describe_function(struct survey *survey, struct rdmapmd_location *at)
{
	long long id = 0, node = SOCKET_ID_ANY;
	char path[PATH_MAX], function[PATH_MAX];

	snprintf(path, sizeof(path), "%s/device", at->sysfs);
	at->numa_node = SOCKET_ID_ANY;
	if (realpath(path, function) == NULL)
		return; /* a software device */
	if (strchr(basename(function), ':') != NULL) {
		rte_strscpy(at->pci, basename(function), sizeof(at->pci));
	} else {
		at->kind = RDMAPMD_HOST_SF; /* an auxiliary device, below its PCI function */
		*strrchr(function, '/') = '\0';
	}
	note(survey, rdmapmd_sysfs_read(&node, "%s/numa_node", function));
	note(survey, rdmapmd_sysfs_read(&id, "%s/device", function));
	snprintf(path, sizeof(path), "%s/device/physfn", at->sysfs);
	if (at->kind != RDMAPMD_HOST_SF && (is_vf_id(id) || access(path, F_OK) == 0))
		at->kind = RDMAPMD_HOST_VF;
	at->is_vf = at->kind != RDMAPMD_HOST_PF;
	at->numa_node = (int)node;
}

static void
list_ports(struct survey *survey)
{
	glob_t found;

	survey->error =
		rdmapmd_sysfs_find(&found, "%s/class/infiniband/*/ports/*", rdmapmd_sysfs_root());
	survey->ports = calloc(found.gl_pathc + 1, sizeof(*survey->ports));
	if (note(survey, survey->ports == NULL ? -ENOMEM : 0) && survey->error == 0)
		survey->count = (int)found.gl_pathc;
	/* Backwards, so that each device's last port comes first and tells how many it has. */
	for (int i = survey->count - 1; i >= 0; i--) {
		struct rdmapmd_location *at = &survey->ports[i];
		uint32_t port = strtoul(basename(found.gl_pathv[i]), NULL, 10);
		char *device = dirname(dirname(found.gl_pathv[i]));

		if (strcmp(device, at[1].sysfs) == 0) {
			*at = at[1];
		} else {
			rte_strscpy(at->sysfs, device, sizeof(at->sysfs));
			rte_strscpy(at->ibdev, basename(device), sizeof(at->ibdev));
			at->ports = port;
			describe_function(survey, at);
		}
		at->port = port;
	}
	globfree(&found);
}

static void
find_nodes(struct survey *survey)
{
	char ibdev[IBV_SYSFS_NAME_MAX];
	glob_t nodes;

	note(survey,
	     rdmapmd_sysfs_find(&nodes, "%s/class/infiniband_verbs/uverbs*", rdmapmd_sysfs_root()));
	for (size_t n = 0; n < nodes.gl_pathc; n++) {
		note(survey,
		     rdmapmd_sysfs_line(ibdev, sizeof(ibdev), "%s/ibdev", nodes.gl_pathv[n]));
		for (int i = 0; i < survey->count; i++)
			if (strcmp(ibdev, survey->ports[i].ibdev) == 0)
				snprintf(survey->ports[i].node, sizeof(survey->ports[i].node),
					 "/dev/infiniband/%s", basename(nodes.gl_pathv[n]));
	}
	globfree(&nodes);
}

static void
on_port(const char *ibdev, uint32_t port, uint32_t ifindex, void *arg)
{
	struct survey *survey = arg;

	for (int i = 0; i < survey->count; i++)
		if (survey->ports[i].port == port && strcmp(survey->ports[i].ibdev, ibdev) == 0)
			survey->ports[i].ifindex = ifindex;
}

/* Netlink names no InfiniBand interface, and a sandbox may lack it. A lone port needs none. */
static void
find_lone_interface(struct survey *survey, struct rdmapmd_location *at)
{
	char layer[16];
	glob_t found;

	note(survey, rdmapmd_sysfs_line(layer, sizeof(layer), "%s/ports/1/link_layer", at->sysfs));
	if (at->netlink_error == 0 && strcmp(layer, "InfiniBand") != 0)
		return;
	note(survey, rdmapmd_sysfs_find(&found, "%s/device/net/*", at->sysfs));
	for (size_t i = 0; i < found.gl_pathc && at->ifindex == 0; i++)
		at->ifindex = index_of(survey, found.gl_pathv[i]);
	globfree(&found);
}

static bool
is_uplink(struct survey *survey, const struct rdmapmd_location *at)
{
	char iface[IF_NAMESIZE], name[IF_NAMESIZE];

	if (at->ifindex == 0 ||
	    !note(survey, if_indextoname(at->ifindex, iface) == NULL ? -errno : 0) ||
	    !note(survey, rdmapmd_sysfs_line(name, sizeof(name), "%s/device/net/%s/phys_port_name",
					     at->sysfs, iface)))
		return at->port == at->ports && at->ifindex != 0;
	return name[0] == 'p' && isdigit((unsigned char)name[1]);
}

/*
 * When the NIC takes a bond over, the second function loses its verbs device. The first one's is
 * called mlx5_bond_N, unless udev has renamed it.
 */
static bool
is_bonded(struct survey *survey, const struct rdmapmd_location *at)
{
	bool bonded = strstr(at->ibdev, "bond") != NULL;
	glob_t members, devices;

	note(survey, rdmapmd_sysfs_find(&members, "%s/device/../%.*s.[1-7]/net/*", at->sysfs,
					(int)strcspn(at->pci, "."), at->pci));
	for (size_t i = 0; i < members.gl_pathc && !bonded; i++) {
		uint32_t master = 0;

		note(survey,
		     rdmapmd_netlink_master(index_of(survey, members.gl_pathv[i]), &master));
		note(survey,
		     rdmapmd_sysfs_find(&devices, "%s/../../infiniband/*", members.gl_pathv[i]));
		bonded = master == at->master && devices.gl_pathc == 0;
		globfree(&devices);
	}
	globfree(&members);
	return bonded;
}

static void
describe_port(struct survey *survey, struct rdmapmd_location *at)
{
	if (at->ports == 1 && at->ifindex == 0)
		find_lone_interface(survey, at);
	if (at->ports > 1 && at->kind == RDMAPMD_HOST_PF)
		at->kind = is_uplink(survey, at) ? RDMAPMD_HOST_UPLINK : RDMAPMD_HOST_REPRESENTOR;
	if (at->ifindex == 0 || at->is_vf || at->kind == RDMAPMD_HOST_REPRESENTOR)
		return;
	note(survey, rdmapmd_netlink_master(at->ifindex, &at->master));
	at->bonded = at->master != 0 && is_bonded(survey, at);
	if (at->bonded)
		at->ifindex = at->master;
	if (at->bonded && at->kind == RDMAPMD_HOST_PF)
		at->kind = RDMAPMD_HOST_BOND;
}

/* libibverbs reads the same tree, but leaves out a device whose node is missing. */
int
rdmapmd_discover_all(struct rdmapmd_location **ports)
{
	struct survey survey = {0};
	int ret = 0;

	list_ports(&survey);
	if (survey.count != 0) {
		find_nodes(&survey);
		ret = rdmapmd_netlink_rdma_ports(on_port, &survey);
	}
	note(&survey, rdmapmd_is_shortage(ret) ? ret : 0);
	for (int i = 0; i < survey.count; i++) {
		survey.ports[i].netlink_error = -ret;
		describe_port(&survey, &survey.ports[i]);
	}
	*ports = survey.ports;
	return survey.error ?: survey.count;
}

bool
rdmapmd_discover_denied(const struct rdmapmd_location *at)
{
	char path[PATH_MAX], driver[PATH_MAX] = "";

	snprintf(path, sizeof(path), "%s/device/driver", at->sysfs);
	if (readlink(path, driver, sizeof(driver) - 1) < 0)
		return is_denial(-errno);
	return strstr(basename(driver), "mlx5") != NULL;
}

/* A member of a bond stands for the bond. */
static int
select_interface(const struct rdmapmd_location *ports, int count, const char *iface, char *error)
{
	uint32_t ifindex = if_nametoindex(iface), master = 0;

	if (ifindex == 0 && errno == ENODEV)
		return REFUSE(
			ENODEV,
			"there is no interface called %s in this network namespace. Check the "
			"name with \"ip link\".",
			iface);
	if (ifindex == 0)
		return REFUSE(errno, "cannot look up interface %s: %s.", iface, strerror(errno));
	rdmapmd_netlink_master(ifindex, &master);
	for (int i = 0; i < count; i++)
		if (ports[i].ifindex == ifindex || (ports[i].bonded && ports[i].ifindex == master))
			return i;
	for (int i = 0; i < count; i++) {
		if (ports[i].master == ifindex)
			return REFUSE(
				ENOTSUP,
				"%s is a bond or bridge that the NIC has not taken over. Name "
				"a member, or bond just the two ports of one NIC, in mode "
				"active-backup, balance-xor or 802.3ad.",
				iface);
		if (ports[i].ports > 1 && ports[i].netlink_error != 0)
			return REFUSE(ports[i].netlink_error,
				      "cannot tell whether %s is a port of %s: RDMA netlink says "
				      "\"%s\". Allow AF_NETLINK sockets of type NETLINK_RDMA.",
				      iface, ports[i].ibdev, strerror(ports[i].netlink_error));
	}
	return REFUSE(ENODEV, "interface %s is not an mlx5 port.", iface);
}

static int
select_device(const struct rdmapmd_location *ports, int count,
	      const struct rdmapmd_selector *selector, char *error)
{
	int first = -1;
	glob_t found;

	for (int i = 0; i < count; i++) {
		if (strcmp(selector->ibdev, ports[i].ibdev) != 0 &&
		    (selector->pci[0] == '\0' || strcmp(selector->pci, ports[i].pci) != 0))
			continue;
		if (selector->port != 0 ? ports[i].port == selector->port
					: ports[i].kind == RDMAPMD_HOST_UPLINK)
			return i;
		first = first < 0 ? i : first;
	}
	if (first >= 0 && selector->port != 0)
		return REFUSE(ENODEV, "%s has no port %u. Give a port= from 1 to %u.",
			      ports[first].ibdev, selector->port, ports[first].ports);
	if (first >= 0)
		return first;
	if (selector->pci[0] == '\0')
		return REFUSE(ENODEV, "there is no RDMA device called %s.", selector->ibdev);
	/* The second function of a bond, or of a dual-port device, is served by the first one's. */
	rdmapmd_sysfs_find(&found, "%s/bus/pci/devices/%s/net/*", rdmapmd_sysfs_root(),
			   selector->pci);
	if (found.gl_pathc != 0)
		first = select_interface(ports, count, basename(found.gl_pathv[0]), error);
	globfree(&found);
	return first >= 0 ? first
			  : REFUSE(ENODEV, "there is no RDMA device at PCI address %s.",
				   selector->pci);
}

int
rdmapmd_discover_select(const struct rdmapmd_location *ports, int count,
			const struct rdmapmd_selector *selector,
			char error[RDMAPMD_DISCOVER_ERROR_SIZE])
{
	if (count < 0)
		return REFUSE(-count, "cannot list the RDMA devices: %s. %s", strerror(-count),
			      is_denial(count)
				      ? "Allow this process to read /sys and to use netlink."
			      : count == -ENOMEM ? "Free some memory."
						 : "Raise the limit on open files (ulimit -n).");
	return selector->iface[0] != '\0' ? select_interface(ports, count, selector->iface, error)
					  : select_device(ports, count, selector, error);
}

int
rdmapmd_discover(const char *name, const struct rdmapmd_selector *selector,
		 struct rdmapmd_location *location)
{
	char error[RDMAPMD_DISCOVER_ERROR_SIZE];
	struct rdmapmd_location *ports;
	int count = rdmapmd_discover_all(&ports);
	int found = rdmapmd_discover_select(ports, count, selector, error);

	if (found >= 0)
		*location = ports[found];
	free(ports);
	if (found >= 0)
		return 0;
	if (count == 0)
		return PMD_FAIL(-found, name,
				"%s No RDMA device is visible: load the mlx5_ib module and, in a "
				"container, pass in /dev/infiniband.",
				error);
	return PMD_FAIL(-found, name, "%s%s", error,
			found == -ENODEV ? " rdmapmd-doctor lists the ports that can be used."
					 : "");
}
