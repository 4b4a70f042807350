/* SPDX-License-Identifier: BSD-3-Clause */
#include "discover.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>
#include <rte_memory.h>
#include <rte_string_fns.h>

#include "os/log.h"

#define PROBE_DESCRIPTORS 6

int
rdmapmd_sysfs_read(long long *value, const char *format, ...)
{
	char path[PATH_MAX];
	char text[32];
	char *end = text;
	va_list args;
	FILE *file;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args); /* NOLINT(clang-analyzer-valist.*) */
	va_end(args);
	file = fopen(path, "re");
	if (file == NULL)
		return -ENOENT;
	if (fgets(text, sizeof(text), file) != NULL)
		*value = strtoll(text, &end, 0);
	fclose(file);
	return end == text ? -EINVAL : 0;
}

static void
read_pci_function(struct rdmapmd_location *location)
{
	static const char key[] = "PCI_SLOT_NAME=";
	const char *base = location->device->ibdev_path;
	char text[PATH_MAX];
	long long value = 0;
	FILE *file;

	location->pci_device_id =
		rdmapmd_sysfs_read(&value, "%s/device/device", base) == 0 ? value : 0;
	location->numa_node = rdmapmd_sysfs_read(&value, "%s/device/numa_node", base) == 0
				      ? (int)value
				      : SOCKET_ID_ANY;
	snprintf(text, sizeof(text), "%s/device/physfn", base);
	location->is_vf = access(text, F_OK) == 0;

	location->pci[0] = '\0';
	snprintf(text, sizeof(text), "%s/device/uevent", base);
	file = fopen(text, "re");
	if (file == NULL)
		return;
	while (fgets(text, sizeof(text), file) != NULL) {
		text[strcspn(text, "\n")] = '\0';
		if (strncmp(text, key, strlen(key)) == 0)
			rte_strscpy(location->pci, text + strlen(key), sizeof(location->pci));
	}
	fclose(file);
}

/*
 * Find the device's interface called @iface or, if that is empty, the one for location->port.
 * E-switch representors hang off the same PCI function; the port's own interface is the oldest.
 */
static void
find_interface(struct rdmapmd_location *location, const char *iface)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *dir;

	location->ifindex = 0;
	snprintf(path, sizeof(path), "%s/device/net", location->device->ibdev_path);
	dir = opendir(path);
	if (dir == NULL)
		return;
	while ((entry = readdir(dir)) != NULL) {
		long long dev_port = 0;
		unsigned int ifindex;

		if (entry->d_name[0] == '.')
			continue;
		rdmapmd_sysfs_read(&dev_port, "%s/%s/dev_port", path, entry->d_name);
		if (iface[0] != '\0' ? strcmp(iface, entry->d_name) != 0
				     : dev_port + 1 != location->port)
			continue;
		ifindex = if_nametoindex(entry->d_name);
		if (ifindex != 0 && (location->ifindex == 0 || ifindex < location->ifindex)) {
			location->ifindex = ifindex;
			location->port = dev_port + 1;
		}
	}
	closedir(dir);
}

static bool
selects(const struct rdmapmd_selector *selector, struct rdmapmd_location *location)
{
	location->port = selector->port != 0 ? selector->port : 1;
	read_pci_function(location);
	find_interface(location, selector->iface);
	if (selector->iface[0] != '\0')
		return location->ifindex != 0;
	if (selector->pci[0] != '\0')
		return strcmp(selector->pci, location->pci) == 0;
	return strcmp(selector->ibdev, ibv_get_device_name(location->device)) == 0;
}

static int
explain_no_match(const char *name, const struct rdmapmd_selector *selector, bool any_device)
{
	/* libibverbs leaves out a device whose node is missing. */
	const char *remedy = any_device
				     ? "If it should be, pass its node in /dev/infiniband to the "
				       "container; rdmapmd-doctor lists the ports that can be used."
				     : "No RDMA device is visible: load the mlx5_ib module and, in "
				       "a container, pass in /dev/infiniband.";

	if (selector->iface[0] != '\0')
		return PMD_FAIL(ENODEV, name, "interface %s is not an mlx5 port. %s",
				selector->iface, remedy);
	if (selector->pci[0] != '\0')
		return PMD_FAIL(ENODEV, name, "there is no RDMA device at PCI address %s. %s",
				selector->pci, remedy);
	return PMD_FAIL(ENODEV, name, "there is no RDMA device called %s. %s", selector->ibdev,
			remedy);
}

/* Without file descriptors every lookup fails as if its object did not exist, so check first. */
static int
check_descriptors(const char *name)
{
	int fds[PROBE_DESCRIPTORS];
	int opened = 0;
	int ret = 0;

	while (opened < PROBE_DESCRIPTORS && (fds[opened] = eventfd(0, EFD_CLOEXEC)) >= 0)
		opened++;
	if (opened < PROBE_DESCRIPTORS && (errno == EMFILE || errno == ENFILE))
		ret = PMD_FAIL(EMFILE, name, "too many open files. Raise the limit (ulimit -n).");
	while (opened != 0)
		close(fds[--opened]);
	return ret;
}

int
rdmapmd_discover(const char *name, const struct rdmapmd_selector *selector,
		 struct rdmapmd_location *location)
{
	int count = 0;
	int ret = check_descriptors(name);
	int i;

	if (ret != 0)
		return ret;

	if (selector->iface[0] != '\0' && if_nametoindex(selector->iface) == 0)
		return PMD_FAIL(ENODEV, name,
				"there is no interface called %s in this network namespace. "
				"Check the name with \"ip link\" or rdmapmd-doctor.",
				selector->iface);
	location->list = ibv_get_device_list(&count);
	if (location->list == NULL && errno == ENOMEM)
		return PMD_FAIL(ENOMEM, name, "out of memory while listing the RDMA devices.");
	if (location->list == NULL)
		return explain_no_match(name, selector, false);
	for (i = 0; i < count; i++) {
		location->device = location->list[i];
		if (selects(selector, location))
			break;
	}
	if (i == count)
		ret = explain_no_match(name, selector, count != 0);
	else if (!mlx5dv_is_supported(location->device))
		ret = PMD_FAIL(ENOTSUP, name,
			       "RDMA device %s is not an mlx5 device. "
			       "Use a ConnectX-4 or later; rdmapmd-doctor lists them.",
			       ibv_get_device_name(location->device));
	if (ret != 0)
		ibv_free_device_list(location->list);
	return ret;
}
