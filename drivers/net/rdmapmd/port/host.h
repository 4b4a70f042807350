/* SPDX-License-Identifier: BSD-3-Clause */
/* The part of a port that follows the kernel's interface. */
#ifndef RDMAPMD_PORT_HOST_H
#define RDMAPMD_PORT_HOST_H

#include <stdatomic.h>

#include "os/netdev.h"

/* The kernel interface's settings from before the driver changed them. */
struct rdmapmd_saved {
	bool has_mtu;
	bool has_up;
	bool has_pause;
	uint16_t mtu;
	bool up;
	struct rdmapmd_pause pause;
};

struct rdmapmd_host {
	bool bonded; /* the port's interface is a kernel bond */
};

struct rdmapmd_events {
	struct rte_intr_handle *device;
	struct rte_intr_handle *netlink;
	atomic_bool link_up; /* as last reported */
	bool removal_reported;
};

#endif
