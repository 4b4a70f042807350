/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A port's hold on the kernel's interface: what the port may take from the host, what it changed
 * there, and when to put that back.
 */
#ifndef RDMAPMD_PORT_HOST_H
#define RDMAPMD_PORT_HOST_H

#include "args.h"
#include "os/dependence.h"
#include "os/netdev.h"
#include "os/ssh.h"

struct rdmapmd_host {
	const char *name;
	unsigned int ifindex;
	bool shared;	/* the kernel uses the interface too, so its settings are not the port's */
	bool bonded;	/* the interface is a kernel bond */
	bool exclusive; /* the user gives the interface up, whatever the host needs it for */
	bool holding;
	struct rte_ether_addr mac;	      /* the interface's, as last read */
	char dependence[RDMAPMD_REASON_SIZE]; /* why the host needed it at the last survey, or empty
					       */
	struct rdmapmd_ssh_ports ssh;	      /* filled in if it did */
	int hold; /* a descriptor with a shared lock, which each user of the port has */
	struct {
		bool changed;
		uint32_t found;
		uint32_t left;
	} settings[RDMAPMD_SETTINGS];
};

/* These take zeroed memory, and log their failures. Releasing also undoes a hold that failed. */
int rdmapmd_host_hold(struct rdmapmd_host *host, const char *name,
		      const struct rdmapmd_location *location, const struct rdmapmd_args *args);
int rdmapmd_host_set(struct rdmapmd_host *host, enum rdmapmd_setting setting, uint32_t value);
void rdmapmd_host_release(struct rdmapmd_host *host);

/* The TCP segments that a filter or rule takes, from any source. A field counts under its mask. */
struct rdmapmd_taken {
	struct rte_ether_addr mac, mac_mask;
	uint8_t ip_version;	     /* 0: either */
	uint8_t ip[16], ip_mask[16]; /* in network order, and IPv4 in the first four */
	uint16_t tcp_port, tcp_port_mask;
};

/* Find out anew whether the host depends on the interface. A failure is logged. */
int rdmapmd_host_survey(struct rdmapmd_host *host);

/* By the last survey: 0, or a logged -EPERM if nobody could log in without these segments. */
int rdmapmd_host_may_take(const struct rdmapmd_host *host, const struct rdmapmd_taken *taken);

/* Log why @action failed with the negative @error, which is returned. 0 passes in silence. */
int rdmapmd_host_failure(const struct rdmapmd_host *host, const char *action, int error);

#endif
