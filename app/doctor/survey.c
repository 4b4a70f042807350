/* SPDX-License-Identifier: BSD-3-Clause */

/* The ports that the driver's discovery finds. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "doctor.h"
#include "nic/discover.h"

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

unsigned int
survey_ports(struct port ports[MAX_PORTS], const char *iface)
{
	struct rdmapmd_location *all;
	int total = rdmapmd_discover_all(&all);
	unsigned int count = 0;

	for (int i = 0; i < total && count < MAX_PORTS; i++) {
		struct port *port = &ports[count];

		*port = (struct port){.number = all[i].port};
		rte_strscpy(port->ibdev, all[i].ibdev, sizeof(port->ibdev));
		rte_strscpy(port->node, all[i].node, sizeof(port->node));
		rte_strscpy(port->pci, all[i].pci, sizeof(port->pci));
		/* A software device has no PCI function, only the interface that it runs over. */
		if (if_indextoname(all[i].ifindex, port->iface) == NULL)
			read_line(port->iface, sizeof(port->iface), "%s/parent", all[i].sysfs);
		if (iface == NULL || strcmp(iface, port->iface) == 0)
			count++;
	}
	free(all);
	return count;
}
