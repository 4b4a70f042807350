/* SPDX-License-Identifier: BSD-3-Clause */

/* What leaves a port working, but slower. A check is left out where the host does not tell. */

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <linux/pci_regs.h>

#include "doctor.h"
#include "os/netdev.h"

/* With less, the NIC needs several reads for one full frame or one batch of WQEs. */
#define LEAST_READ_REQUEST 1024u
#define MAX_CAPABILITIES 48

bool
parse_cpus(const char *text, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	for (char *end;; text = end + 1) {
		unsigned long first = strtoul(text, &end, 10), last = first;

		if (!isdigit((unsigned char)*text))
			return false;
		if (*end == '-' && isdigit((unsigned char)end[1]))
			last = strtoul(end + 1, &end, 10);
		if (first > last || last >= CPU_SETSIZE)
			return false;
		while (first <= last)
			CPU_SET(first++, cpus);
		if (*end != ',')
			return *end == '\0';
	}
}

/* 0 if it is unknown. */
static double
read_value(const char *function, const char *file)
{
	char text[32];

	rdmapmd_sysfs_line(text, sizeof(text), "%s/%s", function, file);
	return strtod(text, NULL);
}

static void
check_pcie_link(json_t *subject, const char *function)
{
	static const struct remedy remedy = {
		"Move the NIC to a slot with all its lanes and its PCIe generation, and check the "
		"slot's bifurcation and speed in the BIOS"};
	double speed = read_value(function, "current_link_speed");
	double width = read_value(function, "current_link_width");
	double max_speed = read_value(function, "max_link_speed");
	double max_width = read_value(function, "max_link_width");

	if (speed == 0 || width == 0)
		return;
	if (speed < max_speed || width < max_width)
		found(subject, "PCIe link", STATUS_WARN, &remedy,
		      "%g GT/s x%g, but the NIC can do %g GT/s x%g", speed, width, max_speed,
		      max_width);
	else
		found(subject, "PCIe link", STATUS_OK, NULL, "%g GT/s x%g", speed, width);
}

/* In bytes, or 0. Only root may read configuration space beyond its header. */
static unsigned int
max_read_request(const char *function)
{
	uint8_t space[PCI_CFG_SPACE_SIZE + PCI_EXP_DEVCTL + 2] = {0};
	char path[PATH_MAX + sizeof("/config")];
	unsigned int at = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/config", function);
	file = fopen(path, "re");
	if (file == NULL)
		return 0;
	if (fread(space, 1, PCI_CFG_SPACE_SIZE, file) == PCI_CFG_SPACE_SIZE)
		at = space[PCI_CAPABILITY_LIST];
	fclose(file);
	for (int i = 0; at != 0 && i < MAX_CAPABILITIES; i++, at = space[at + PCI_CAP_LIST_NEXT])
		if (space[at] == PCI_CAP_ID_EXP)
			return 128u
			       << ((space[at + PCI_EXP_DEVCTL + 1] << 8 & PCI_EXP_DEVCTL_READRQ) >>
				   12);
	return 0;
}

static void
check_read_request(json_t *subject, const char *function)
{
	unsigned int bytes = max_read_request(function);
	char command[128];

	snprintf(command, sizeof(command), "setpci -s %.16s CAP_EXP+8.w=3000:7000",
		 strrchr(function, '/') + 1);
	if (bytes >= LEAST_READ_REQUEST)
		found(subject, "MaxReadReq", STATUS_OK, NULL, "%u bytes", bytes);
	else if (bytes != 0)
		found(subject, "MaxReadReq", STATUS_WARN, &(struct remedy){command},
		      "%u bytes; sending is faster with %u", bytes, LEAST_READ_REQUEST);
}

static void
check_numa(json_t *subject, const char *function, int node, const cpu_set_t *lcores)
{
	char list[256], advice[sizeof(list) + 128], docker[sizeof(list) + 64];
	cpu_set_t local, near;

	rdmapmd_sysfs_line(list, sizeof(list), "%s/local_cpulist", function);
	if (node < 0 || !parse_cpus(list, &local))
		return;
	CPU_AND(&near, &local, lcores);
	snprintf(advice, sizeof(advice),
		 "Poll from CPUs %s (EAL's -l), with the pools on socket %d", list, node);
	snprintf(docker, sizeof(docker), "--cpuset-cpus %s --cpuset-mems %d", list, node);
	if (CPU_EQUAL(&near, lcores))
		found(subject, "NUMA node", STATUS_OK, NULL, "%d, as are the lcores", node);
	else
		found(subject, "NUMA node", STATUS_WARN,
		      &(struct remedy){advice, docker,
				       "Set the Topology Manager's policy to single-numa-node"},
		      "%d, but %d of the %d lcores are on another", node,
		      CPU_COUNT(lcores) - CPU_COUNT(&near), CPU_COUNT(lcores));
}

static void
check_iommu(json_t *subject, const char *function)
{
	static const struct remedy remedy = {"Boot with iommu=pt (iommu.passthrough=1 on arm64), "
					     "unless the NIC must be confined"};
	char type[32];

	if (rdmapmd_sysfs_line(type, sizeof(type), "%s/iommu_group/type", function) != 0)
		return;
	if (strncmp(type, "DMA", 3) == 0)
		found(subject, "IOMMU", STATUS_WARN, &remedy,
		      "it translates each of the NIC's accesses (%s)", type);
	else
		found(subject, "IOMMU", STATUS_OK, NULL, "%s", type);
}

static void
check_pause(json_t *subject, const struct rdmapmd_location *port, const char *iface)
{
	char command[64];
	uint32_t pause;

	if (rdmapmd_netdev_get(port->ifindex, RDMAPMD_SETTING_PAUSE, &pause) != 0)
		return;
	snprintf(command, sizeof(command), "ethtool -A %s rx off tx off", iface);
	if ((pause & RTE_ETH_FC_FULL) == 0)
		found(subject, "pause frames", STATUS_OK, NULL, "off");
	else
		found(subject, "pause frames", STATUS_WARN,
		      &(struct remedy){port->is_vf ? "On the host: ethtool -A PF rx off tx off"
						   : command},
		      "on, so one slow queue or peer holds up the whole link");
}

void
check_speed(json_t *subject, const struct rdmapmd_location *port, const char *iface,
	    const cpu_set_t *lcores)
{
	char path[PATH_MAX + sizeof("/physfn")], function[PATH_MAX], physical[PATH_MAX];

	snprintf(path, sizeof(path), "%s/device%s", port->sysfs,
		 port->kind == RDMAPMD_HOST_SF ? "/.." : "");
	if (realpath(path, function) == NULL)
		return;
	/* A virtual function uses its physical function's link, which a guest cannot see. */
	snprintf(path, sizeof(path), "%s/physfn", function);
	if (realpath(port->kind == RDMAPMD_HOST_VF ? path : function, physical) != NULL) {
		check_pcie_link(subject, physical);
		check_read_request(subject, physical);
	}
	check_numa(subject, function, port->numa_node, lcores);
	check_iommu(subject, function);
	check_pause(subject, port, iface);
}
