/* SPDX-License-Identifier: BSD-3-Clause */

#include "topology.h"

#include <stdio.h>

/* In switchdev mode, verbs port 1 is the host's own vport, and the VFs' follow. */
#define FIRST_VF_PORT 2

void
topology_build(void)
{
	struct config *config = &shared->config;
	unsigned int functions = config->port_count;

	if (config->host == HOST_BOND || config->host == HOST_DUAL_PORT)
		shared->ports[1].device = 0;
	if (config->host == HOST_BOND)
		shared->ports[1].tables = 0;
	if (config->host != HOST_SWITCHDEV)
		return;
	for (unsigned int i = 0; i < functions * config->representors; i++) {
		struct port *port = &shared->ports[config->port_count++];

		port->device = i / config->representors;
		port->representor = 1 + i % config->representors;
	}
}

bool
is_device(unsigned int number)
{
	return number < shared->config.port_count && shared->ports[number].device == number;
}

const char *
device_family(unsigned int device)
{
	return shared->ports[device].kind == PORT_FOREIGN ? "mlx4" : "mlx5";
}

struct name
device_name(unsigned int device)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s_%s%u", device_family(device),
		 is_bonded(device) ? "bond_" : "", device);
	return name;
}

unsigned int
device_port_count(unsigned int device)
{
	if (shared->config.host == HOST_SWITCHDEV)
		return FIRST_VF_PORT + shared->config.representors + shared->config.empty_vports;
	return shared->config.host == HOST_DUAL_PORT && device == 0 ? 2 : 1;
}

struct port *
device_port(unsigned int device, unsigned int verbs_port)
{
	struct port *ports = shared->ports;

	if (is_bonded(device) && verbs_port == 1)
		return &ports[!ports[0].link_up && ports[1].link_up];
	for (struct port *port = ports; port < ports + shared->config.port_count; port++)
		if (port->device == device && verbs_port_of(port) == verbs_port)
			return port;
	return NULL;
}

unsigned int
verbs_port_of(const struct port *port)
{
	if (port->representor > 0)
		return port->representor - 1 + FIRST_VF_PORT;
	if (shared->config.host == HOST_SWITCHDEV || is_bonded(port->device))
		return device_port_count(port->device);
	return 1 + port_number(port) - port->device;
}

bool
device_link_up(unsigned int device, unsigned int verbs_port)
{
	const struct port *port = device_port(device, verbs_port);

	return port != NULL && port->link_up;
}

struct name
interface_name(const char *prefix, unsigned int number)
{
	const struct port *port = &shared->ports[number];
	struct name name;

	if (port->representor > 0)
		snprintf(name.text, sizeof(name.text), "%s%uvf%u", prefix, port->device,
			 port->representor - 1);
	else
		snprintf(name.text, sizeof(name.text), "%s%u", prefix, number);
	return name;
}
