/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How ports make up verbs devices on each kind of host. A device goes by the number of its first
 * port, and verbs counts a device's ports from 1.
 */
#ifndef SIM_TOPOLOGY_H
#define SIM_TOPOLOGY_H

#include "core/port.h"

#define BOND_NAME "bond0"
#define GUID_BASE 0x020000fffe00af00

struct name {
	char text[32];
};

/* Ties the ports to their devices, and adds the representors to config.port_count. */
void topology_build(void);

/* Whether that port has a verbs device of its own, removed or not. */
bool is_device(unsigned int number);

const char *device_family(unsigned int device);
struct name device_name(unsigned int device);
unsigned int device_port_count(unsigned int device);

/* The port whose interface Linux names for a verbs port. NULL if it is empty or out of range. */
struct port *device_port(unsigned int device, unsigned int verbs_port);

unsigned int verbs_port_of(const struct port *port);
bool device_link_up(unsigned int device, unsigned int verbs_port);

/* The prefix and the port's number, as in sim0, or in sim0vf1 for a representor. */
struct name interface_name(const char *prefix, unsigned int number);

#endif
