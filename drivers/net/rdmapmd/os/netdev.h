/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The kernel's interface for a port. It is named by index, which survives a rename. These return
 * 0 or a negative errno, and log nothing.
 */
#ifndef RDMAPMD_OS_NETDEV_H
#define RDMAPMD_OS_NETDEV_H

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

#include <rte_ethdev.h>

struct rdmapmd_pause {
	bool autoneg;
	bool rx;
	bool tx;
};

int rdmapmd_netdev_get_mac(unsigned int ifindex, struct rte_ether_addr *mac);
int rdmapmd_netdev_get_mtu(unsigned int ifindex, uint16_t *mtu);
int rdmapmd_netdev_set_mtu(unsigned int ifindex, uint16_t mtu);
int rdmapmd_netdev_get_up(unsigned int ifindex, bool *up);
int rdmapmd_netdev_set_up(unsigned int ifindex, bool up);
int rdmapmd_netdev_get_pause(unsigned int ifindex, struct rdmapmd_pause *pause);
int rdmapmd_netdev_set_pause(unsigned int ifindex, const struct rdmapmd_pause *pause);

/* The link, and the port's RTE_ETH_LINK_SPEED_* capabilities. */
int rdmapmd_netdev_get_link(unsigned int ifindex, struct rte_eth_link *link, uint32_t *speeds);

/* Read the ethtool counters called @names. Bit i of *@found says that the i-th exists. */
int rdmapmd_netdev_get_counters(unsigned int ifindex, const char *const *names, unsigned int count,
				uint64_t *values, uint64_t *found);

/* A socket that becomes readable when any interface changes, or a negative errno. */
int rdmapmd_netdev_watch(void);

/*
 * A socket to hold the interface's promiscuous mode and extra addresses, or a negative errno.
 * They need no CAP_NET_ADMIN that way, and end with the socket, even if the process is killed.
 */
int rdmapmd_netdev_membership(void);
int rdmapmd_netdev_join(int membership, unsigned int ifindex, unsigned short packet_mr_type,
			const struct rte_ether_addr *address);

#endif
