/* SPDX-License-Identifier: BSD-3-Clause */
#include "discover.h"

#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rte_memory.h>
#include <rte_string_fns.h>

#include "os/log.h"

#define PROBE_DESCRIPTORS 6

static int
read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	int ret;

	if (file == NULL)
		return -errno;
	ret = fgets(line, size, file) != NULL ? 0 : -ENODATA;
	line[ret == 0 ? strcspn(line, "\n") : 0] = '\0';
	fclose(file);
	return ret;
}

int
rdmapmd_sysfs_read(long long *value, const char *format, ...)
{
	char path[PATH_MAX], text[32];
	va_list args;
	int ret;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args); /* NOLINT(clang-analyzer-valist.*) */
	va_end(args);
	ret = read_line(path, text, sizeof(text));
	if (ret == 0)
		*value = strtoll(text, NULL, 0);
	return ret;
}

static glob_t
find(const char *directory, const char *pattern)
{
	char path[PATH_MAX];
	glob_t found = {0};

	snprintf(path, sizeof(path), "%s/%s", directory, pattern);
	glob(path, 0, NULL, &found);
	return found;
}

/* E-switch representors hang off the same PCI function; the port's own interface is the oldest. */
static void
describe(const char *root, struct rdmapmd_location *at)
{
	glob_t nodes = find(root, "class/infiniband_verbs/uverbs*/ibdev");
	glob_t ifaces = find(at->sysfs, "device/net/*");
	long long value = SOCKET_ID_ANY;
	char text[PATH_MAX], path[PATH_MAX];

	rdmapmd_sysfs_read(&value, "%s/device/numa_node", at->sysfs);
	at->numa_node = (int)value;
	snprintf(path, sizeof(path), "%s/device/physfn", at->sysfs);
	at->is_vf = access(path, F_OK) == 0;
	if (realpath(dirname(path), text) != NULL && strchr(strrchr(text, '/'), ':') != NULL)
		rte_strscpy(at->pci, basename(text), sizeof(at->pci));
	for (size_t i = 0; i < nodes.gl_pathc; i++)
		if (read_line(nodes.gl_pathv[i], text, PATH_MAX) == 0 && !strcmp(text, at->ibdev))
			snprintf(at->node, sizeof(at->node), "/dev/infiniband/%s",
				 basename(dirname(nodes.gl_pathv[i])));
	for (size_t i = 0; i < ifaces.gl_pathc; i++) {
		unsigned int ifindex = if_nametoindex(basename(ifaces.gl_pathv[i]));

		if (rdmapmd_sysfs_read(&value, "%s/dev_port", ifaces.gl_pathv[i]) == 0 &&
		    value + 1 == at->port && ifindex - 1 < at->ifindex - 1)
			at->ifindex = ifindex;
	}
	globfree(&nodes);
	globfree(&ifaces);
}

/* libibverbs reads the same tree, but leaves out a device whose node is missing. */
int
rdmapmd_discover_all(struct rdmapmd_location **ports)
{
	const char *root = secure_getenv("SYSFS_PATH") ?: "/sys";
	glob_t found = find(root, "class/infiniband/*/ports/*");
	int count = (int)found.gl_pathc;

	*ports = calloc(count + 1, sizeof(**ports));
	for (int i = 0; *ports != NULL && i < count; i++) {
		struct rdmapmd_location *at = &(*ports)[i];

		at->port = strtoul(basename(found.gl_pathv[i]), NULL, 10);
		rte_strscpy(at->sysfs, dirname(dirname(found.gl_pathv[i])), sizeof(at->sysfs));
		rte_strscpy(at->ibdev, basename(at->sysfs), sizeof(at->ibdev));
		describe(root, at);
	}
	globfree(&found);
	return *ports != NULL ? count : -ENOMEM;
}

static int
explain_no_match(const char *name, const struct rdmapmd_selector *selector, bool any_device)
{
	const char *remedy = any_device ? "rdmapmd-doctor lists the ports that can be used."
					: "No RDMA device is visible: load the mlx5_ib module and, "
					  "in a container, pass in /dev/infiniband.";

	if (selector->iface[0] != '\0')
		return PMD_FAIL(ENODEV, name, "interface %s is not an mlx5 port. %s",
				selector->iface, remedy);
	return PMD_FAIL(ENODEV, name, "there is no RDMA device %s %s%s. %s",
			selector->pci[0] != '\0' ? "at PCI address" : "called", selector->pci,
			selector->ibdev, remedy);
}

/* Without file descriptors every lookup fails as if its object did not exist, so check first. */
static bool
has_descriptors(int count)
{
	int fd = eventfd(0, EFD_CLOEXEC);
	bool enough = fd < 0 ? errno != EMFILE && errno != ENFILE
			     : count == 1 || has_descriptors(count - 1);

	close(fd);
	return enough;
}

int
rdmapmd_discover(const char *name, const struct rdmapmd_selector *selector,
		 struct rdmapmd_location *location)
{
	unsigned int ifindex = selector->iface[0] != '\0' ? if_nametoindex(selector->iface) : 0;
	struct rdmapmd_location *ports;
	int count, i;

	if (!has_descriptors(PROBE_DESCRIPTORS))
		return PMD_FAIL(EMFILE, name, "too many open files. Raise the limit (ulimit -n).");
	if (selector->iface[0] != '\0' && ifindex == 0)
		return PMD_FAIL(ENODEV, name,
				"there is no interface called %s in this network namespace. "
				"Check the name with \"ip link\" or rdmapmd-doctor.",
				selector->iface);
	count = rdmapmd_discover_all(&ports);
	if (count < 0)
		return PMD_FAIL(ENOMEM, name, "out of memory while listing the RDMA devices.");
	for (i = 0; i < count; i++)
		if ((ifindex != 0 && ifindex == ports[i].ifindex) ||
		    (selector->pci[0] != '\0' && strcmp(selector->pci, ports[i].pci) == 0) ||
		    strcmp(selector->ibdev, ports[i].ibdev) == 0)
			break;
	*location = ports[i];
	location->port = selector->port ?: location->port;
	free(ports);
	return i < count ? 0 : explain_no_match(name, selector, count != 0);
}
