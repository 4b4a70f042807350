/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's hold on the kernel's interface: what it changed there, and when to put that back. */
#ifndef RDMAPMD_PORT_HOST_H
#define RDMAPMD_PORT_HOST_H

#include <stdatomic.h>

#include "nic/discover.h"
#include "os/netdev.h"

struct rdmapmd_host {
	const char *name;
	unsigned int ifindex;
	bool shared; /* the kernel uses the interface too, so its settings are not the port's */
	bool bonded; /* the interface is a kernel bond */
	bool holding;
	int hold; /* a descriptor with a shared lock, which each user of the port has */
	struct {
		bool changed;
		uint32_t found;
		uint32_t left;
	} settings[RDMAPMD_SETTINGS];
};

struct rdmapmd_events {
	struct rte_intr_handle *device;
	struct rte_intr_handle *netlink;
	atomic_bool link_up; /* as last reported */
	atomic_bool pending; /* a report is scheduled */
	atomic_bool was_started;
	bool removal_reported;
};

/* These take zeroed memory, and log their failures. Releasing also undoes a hold that failed. */
int rdmapmd_host_hold(struct rdmapmd_host *host, const char *name,
		      const struct rdmapmd_location *location, bool shared);
int rdmapmd_host_set(struct rdmapmd_host *host, enum rdmapmd_setting setting, uint32_t value);
void rdmapmd_host_release(struct rdmapmd_host *host);

/* Log why @action failed with the negative @error, which is returned. 0 passes in silence. */
int rdmapmd_host_failure(const struct rdmapmd_host *host, const char *action, int error);

#endif
