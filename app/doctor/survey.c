/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finds RDMA devices in sysfs. libibverbs leaves out those whose device node it cannot see, and
 * "no device" must not be mistaken for "no access".
 */

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "doctor.h"

/* The same tree that libibverbs reads. */
static const char *
sysfs(void)
{
	const char *path = secure_getenv("SYSFS_PATH");

	return path != NULL ? path : "/sys";
}

bool
read_line(char *line, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	bool has_line;
	FILE *file;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	file = fopen(path, "r");
	has_line = file != NULL && fgets(line, size, file) != NULL;
	if (file != NULL)
		fclose(file);
	line[has_line ? strcspn(line, "\n") : 0] = '\0';
	return has_line;
}

struct listing {
	struct dirent **entries;
	int count;
	char path[PATH_MAX];
};

static int
is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Lists a directory below /sys/class. One that is missing is empty. */
static struct listing
list(const char *class, const char *device, const char *below)
{
	struct listing listing = {0};

	snprintf(listing.path, sizeof(listing.path), "%s/class/%s/%s/%s", sysfs(), class, device,
		 below);
	listing.count = scandir(listing.path, &listing.entries, is_visible, versionsort);
	return listing;
}

static void
free_listing(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}

static void
find_node(struct port *port)
{
	struct listing nodes = list("infiniband_verbs", ".", ".");
	char ibdev[sizeof(port->ibdev)];

	for (int i = 0; i < nodes.count; i++) {
		const char *name = nodes.entries[i]->d_name;

		if (read_line(ibdev, sizeof(ibdev), "%s/%s/ibdev", nodes.path, name) &&
		    strcmp(ibdev, port->ibdev) == 0)
			snprintf(port->node, sizeof(port->node), "/dev/infiniband/%s", name);
	}
	free_listing(&nodes);
}

/* A port can have several interfaces; the wanted one, if any, comes first. */
static void
find_iface(struct port *port, const char *wanted)
{
	struct listing ifaces = list("infiniband", port->ibdev, "device/net");
	char number[16];

	for (int i = 0; i < ifaces.count; i++) {
		const char *name = ifaces.entries[i]->d_name;

		read_line(number, sizeof(number), "%s/%s/dev_port", ifaces.path, name);
		if (strtoul(number, NULL, 10) + 1 == port->number &&
		    (port->iface[0] == '\0' || (wanted != NULL && strcmp(name, wanted) == 0)))
			rte_strscpy(port->iface, name, sizeof(port->iface));
	}
	free_listing(&ifaces);
	/* A software device has no PCI function, only the interface that it runs over. */
	if (port->iface[0] == '\0')
		read_line(port->iface, sizeof(port->iface), "%s/class/infiniband/%s/parent",
			  sysfs(), port->ibdev);
}

static void
find_pci(struct port *port)
{
	char path[PATH_MAX], target[PATH_MAX];

	snprintf(path, sizeof(path), "%s/class/infiniband/%s/device", sysfs(), port->ibdev);
	if (realpath(path, target) != NULL && strchr(basename(target), ':') != NULL)
		rte_strscpy(port->pci, basename(target), sizeof(port->pci));
}

unsigned int
survey_ports(struct port ports[MAX_PORTS], const char *iface)
{
	struct listing devices = list("infiniband", ".", ".");
	unsigned int count = 0;

	for (int i = 0; i < devices.count; i++) {
		const char *ibdev = devices.entries[i]->d_name;
		struct listing numbers = list("infiniband", ibdev, "ports");

		for (int n = 1; (n == 1 || n <= numbers.count) && count < MAX_PORTS; n++) {
			struct port *port = &ports[count];

			*port = (struct port){.number = n};
			rte_strscpy(port->ibdev, ibdev, sizeof(port->ibdev));
			find_node(port);
			find_iface(port, iface);
			find_pci(port);
			if (iface == NULL || strcmp(iface, port->iface) == 0)
				count++;
		}
		free_listing(&numbers);
	}
	free_listing(&devices);
	return count;
}
