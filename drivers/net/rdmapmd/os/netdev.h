/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The kernel's interface for a port. It is named by index, which survives a rename. These return
 * 0 or a negative errno, and log nothing.
 */
#ifndef RDMAPMD_OS_NETDEV_H
#define RDMAPMD_OS_NETDEV_H

#include <errno.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

#include <rte_ethdev.h>

/* What a port may change on its interface, in the order of restoring. */
enum rdmapmd_setting {
	RDMAPMD_SETTING_MTU,
	RDMAPMD_SETTING_PAUSE,	/* enum rte_eth_fc_mode, and RDMAPMD_PAUSE_AUTONEG */
	RDMAPMD_SETTING_FEC,	/* one ETHTOOL_FEC_* bit */
	RDMAPMD_SETTING_SPEEDS, /* RTE_ETH_LINK_SPEED_*: those on offer, and perhaps FIXED */
	RDMAPMD_SETTING_UP,
	RDMAPMD_SETTINGS
};

#define RDMAPMD_PAUSE_AUTONEG 4u

/* Will a call that failed with this negative errno work once something is freed? */
static inline bool
rdmapmd_is_shortage(int ret)
{
	return ret == -EMFILE || ret == -ENFILE || ret == -ENOMEM || ret == -ENOBUFS;
}

int rdmapmd_netdev_get(unsigned int ifindex, enum rdmapmd_setting setting, uint32_t *value);
int rdmapmd_netdev_set(unsigned int ifindex, enum rdmapmd_setting setting, uint32_t value);
int rdmapmd_netdev_get_mac(unsigned int ifindex, struct rte_ether_addr *mac);
int rdmapmd_netdev_get_mtu(unsigned int ifindex, uint16_t *mtu);

/* One ethtool command, such as a struct ethtool_fecparam. */
int rdmapmd_netdev_ethtool(unsigned int ifindex, void *command);

/* Update @link as far as it can be read, and get the port's RTE_ETH_LINK_SPEED_* capabilities. */
int rdmapmd_netdev_get_link(unsigned int ifindex, struct rte_eth_link *link, uint32_t *speeds);

/* As rte_eth_fec_get_capability(). */
int rdmapmd_netdev_get_fec_modes(unsigned int ifindex, struct rte_eth_fec_capa *capa,
				 unsigned int room);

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
