/* SPDX-License-Identifier: BSD-3-Clause */
#include "netdev.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <netpacket/packet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define LINK_MODE_MAX_WORDS 127
#define LINK_MODE_MASKS 3

static int
request(unsigned int ifindex, unsigned long command, struct ifreq *ifr)
{
	struct ifreq name = {.ifr_ifindex = (int)ifindex};
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int ret;

	if (fd < 0)
		return -errno;
	ret = ioctl(fd, SIOCGIFNAME, &name);
	if (ret == 0) {
		memcpy(ifr->ifr_name, name.ifr_name, sizeof(ifr->ifr_name));
		ret = ioctl(fd, command, ifr);
	}
	ret = ret < 0 ? -errno : 0;
	close(fd);
	return ret;
}

static int
ethtool(unsigned int ifindex, void *command)
{
	struct ifreq ifr = {.ifr_data = command};

	return request(ifindex, SIOCETHTOOL, &ifr);
}

int
rdmapmd_netdev_get_mac(unsigned int ifindex, struct rte_ether_addr *mac)
{
	struct ifreq ifr = {0};
	int ret = request(ifindex, SIOCGIFHWADDR, &ifr);

	memcpy(mac, ifr.ifr_hwaddr.sa_data, sizeof(*mac));
	return ret;
}

int
rdmapmd_netdev_get_mtu(unsigned int ifindex, uint16_t *mtu)
{
	struct ifreq ifr = {0};
	int ret = request(ifindex, SIOCGIFMTU, &ifr);

	if (ret == 0)
		*mtu = ifr.ifr_mtu;
	return ret;
}

int
rdmapmd_netdev_set_mtu(unsigned int ifindex, uint16_t mtu)
{
	struct ifreq ifr = {.ifr_mtu = mtu};

	return request(ifindex, SIOCSIFMTU, &ifr);
}

int
rdmapmd_netdev_get_up(unsigned int ifindex, bool *up)
{
	struct ifreq ifr = {0};
	int ret = request(ifindex, SIOCGIFFLAGS, &ifr);

	*up = ifr.ifr_flags & IFF_UP;
	return ret;
}

int
rdmapmd_netdev_set_up(unsigned int ifindex, bool up)
{
	struct ifreq ifr = {0};
	int ret = request(ifindex, SIOCGIFFLAGS, &ifr);

	if (ret != 0)
		return ret;
	ifr.ifr_flags = (short)(up ? ifr.ifr_flags | IFF_UP : ifr.ifr_flags & ~IFF_UP);
	return request(ifindex, SIOCSIFFLAGS, &ifr);
}

int
rdmapmd_netdev_get_pause(unsigned int ifindex, struct rdmapmd_pause *pause)
{
	struct ethtool_pauseparam param = {.cmd = ETHTOOL_GPAUSEPARAM};
	int ret = ethtool(ifindex, &param);

	*pause = (struct rdmapmd_pause){param.autoneg, param.rx_pause, param.tx_pause};
	return ret;
}

int
rdmapmd_netdev_set_pause(unsigned int ifindex, const struct rdmapmd_pause *pause)
{
	struct ethtool_pauseparam param = {ETHTOOL_SPAUSEPARAM, pause->autoneg, pause->rx,
					   pause->tx};

	return ethtool(ifindex, &param);
}

#define MODE(name) ETHTOOL_LINK_MODE_##name##_Full_BIT

/* Runs of ethtool link modes that share a speed. */
static const struct {
	uint32_t first, last, mbps;
} modes[] = {
	{MODE(100baseT), MODE(100baseT), 100},
	{MODE(1000baseT), MODE(1000baseT), 1000},
	{MODE(1000baseKX), MODE(1000baseKX), 1000},
	{MODE(1000baseX), MODE(1000baseX), 1000},
	{MODE(10000baseT), MODE(10000baseT), 10000},
	{MODE(10000baseKX4), MODE(10000baseKR), 10000},
	{MODE(10000baseCR), MODE(10000baseER), 10000},
	{MODE(20000baseMLD2), MODE(20000baseKR2), 20000},
	{MODE(25000baseCR), MODE(25000baseSR), 25000},
	{MODE(40000baseKR4), MODE(40000baseLR4), 40000},
	{MODE(50000baseCR2), MODE(50000baseKR2), 50000},
	{MODE(50000baseSR2), MODE(50000baseSR2), 50000},
	{MODE(50000baseKR), MODE(50000baseDR), 50000},
	{MODE(56000baseKR4), MODE(56000baseLR4), 56000},
	{MODE(100000baseKR4), MODE(100000baseLR4_ER4), 100000},
	{MODE(100000baseKR2), MODE(100000baseDR2), 100000},
	{MODE(100000baseKR), MODE(100000baseDR), 100000},
	{MODE(200000baseKR4), MODE(200000baseCR4), 200000},
	{MODE(200000baseKR2), MODE(200000baseCR2), 200000},
};

int
rdmapmd_netdev_get_link(unsigned int ifindex, struct rte_eth_link *link, uint32_t *speeds)
{
	union {
		struct ethtool_link_settings settings;
		uint32_t room[sizeof(struct ethtool_link_settings) / sizeof(uint32_t) +
			      (size_t)LINK_MODE_MASKS * LINK_MODE_MAX_WORDS];
	} reply = {.room = {ETHTOOL_GLINKSETTINGS}};
	struct ethtool_link_settings *settings = &reply.settings;
	struct ifreq ifr = {0};
	int ret = request(ifindex, SIOCGIFFLAGS, &ifr);

	memset(link, 0, sizeof(*link));
	*speeds = 0;
	if (ret != 0)
		return ret;
	link->link_status = (ifr.ifr_flags & IFF_UP) && (ifr.ifr_flags & IFF_RUNNING);
	link->link_duplex = RTE_ETH_LINK_FULL_DUPLEX;
	link->link_speed = link->link_status ? RTE_ETH_SPEED_NUM_UNKNOWN : RTE_ETH_SPEED_NUM_NONE;

	/* The first call only learns the size of the masks, negated. */
	if (ethtool(ifindex, settings) != 0)
		return 0;
	settings->link_mode_masks_nwords = (int8_t)-settings->link_mode_masks_nwords;
	if (ethtool(ifindex, settings) != 0)
		return 0;
	if (link->link_status && settings->speed != 0)
		link->link_speed = settings->speed;
	link->link_autoneg = settings->autoneg == AUTONEG_ENABLE;
	for (size_t i = 0; i < RTE_DIM(modes); i++)
		for (uint32_t bit = modes[i].first; bit <= modes[i].last; bit++)
			if (reply.room[sizeof(*settings) / 4 + bit / 32] & RTE_BIT32(bit % 32))
				*speeds |= rte_eth_speed_bitflag(modes[i].mbps, 1);
	return 0;
}

int
rdmapmd_netdev_get_counters(unsigned int ifindex, const char *const *names, unsigned int count,
			    uint64_t *values, uint64_t *found)
{
	struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
	struct ethtool_gstrings *strings;
	struct ethtool_stats *stats;
	size_t room;
	int ret = ethtool(ifindex, &info);

	*found = 0;
	if (ret != 0)
		return ret;
	/* The kernel writes as many as it has by then, and ethtool -L can add to them. */
	room = (size_t)info.n_stats * 4 + 4096;
	strings = calloc(1, sizeof(*strings) + room * ETH_GSTRING_LEN);
	stats = calloc(1, sizeof(*stats) + room * sizeof(stats->data[0]));
	ret = -ENOMEM;
	if (strings != NULL && stats != NULL) {
		*strings = (struct ethtool_gstrings){ETHTOOL_GSTRINGS, ETH_SS_STATS, info.n_stats};
		*stats = (struct ethtool_stats){ETHTOOL_GSTATS, info.n_stats};
		ret = ethtool(ifindex, strings);
		if (ret == 0)
			ret = ethtool(ifindex, stats);
	}
	for (size_t i = 0; ret == 0 && strings->len == stats->n_stats && i < strings->len; i++) {
		const char *name = (const char *)&strings->data[i * ETH_GSTRING_LEN];

		for (unsigned int j = 0; j < count; j++) {
			if (strncmp(name, names[j], ETH_GSTRING_LEN) == 0) {
				values[j] = stats->data[i];
				*found |= RTE_BIT64(j);
			}
		}
	}
	free(strings);
	free(stats);
	return ret;
}

int
rdmapmd_netdev_watch(void)
{
	struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);
	int error;

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	error = errno;
	close(fd);
	return -error;
}

int
rdmapmd_netdev_membership(void)
{
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0); /* protocol 0 receives nothing */

	return fd < 0 ? -errno : fd;
}

int
rdmapmd_netdev_join(int membership, unsigned int ifindex, unsigned short packet_mr_type,
		    const struct rte_ether_addr *address)
{
	struct packet_mreq mreq = {.mr_ifindex = (int)ifindex, .mr_type = packet_mr_type};

	if (address != NULL) {
		mreq.mr_alen = sizeof(*address);
		memcpy(mreq.mr_address, address, sizeof(*address));
	}
	if (setsockopt(membership, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &mreq, sizeof(mreq)) != 0)
		return -errno;
	return 0;
}
