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
#define LINK_MODE_MASKS 3 /* supported, advertised, and advertised by the partner */
#define MODE(name) ETHTOOL_LINK_MODE_##name##_Full_BIT
#define SPEED(name) RTE_ETH_LINK_SPEED_##name

/* Later versions of DPDK name these bits. */
#define SPEED_400G RTE_BIT32(16)
#define SPEED_800G RTE_BIT32(17)

union link_settings {
	struct ethtool_link_settings base;
	uint32_t words[sizeof(struct ethtool_link_settings) / sizeof(uint32_t) +
		       (size_t)LINK_MODE_MASKS * LINK_MODE_MAX_WORDS];
};

/* Runs of ethtool link modes that share a speed. Those without a name are newer than Linux 6.1. */
static const struct {
	uint32_t first, last, mbps, flag;
} modes[] = {
	{MODE(100baseT), MODE(100baseT), 100, SPEED(100M)},
	{MODE(1000baseT), MODE(1000baseT), 1000, SPEED(1G)},
	{MODE(1000baseKX), MODE(1000baseKX), 1000, SPEED(1G)},
	{MODE(1000baseX), MODE(1000baseX), 1000, SPEED(1G)},
	{MODE(2500baseT), MODE(2500baseT), 2500, SPEED(2_5G)},
	{MODE(5000baseT), MODE(5000baseT), 5000, SPEED(5G)},
	{MODE(10000baseT), MODE(10000baseT), 10000, SPEED(10G)},
	{MODE(10000baseKX4), MODE(10000baseKR), 10000, SPEED(10G)},
	{MODE(10000baseCR), MODE(10000baseER), 10000, SPEED(10G)},
	{MODE(20000baseMLD2), MODE(20000baseKR2), 20000, SPEED(20G)},
	{MODE(25000baseCR), MODE(25000baseSR), 25000, SPEED(25G)},
	{MODE(40000baseKR4), MODE(40000baseLR4), 40000, SPEED(40G)},
	{MODE(50000baseCR2), MODE(50000baseKR2), 50000, SPEED(50G)},
	{MODE(50000baseSR2), MODE(50000baseSR2), 50000, SPEED(50G)},
	{MODE(50000baseKR), MODE(50000baseDR), 50000, SPEED(50G)},
	{MODE(56000baseKR4), MODE(56000baseLR4), 56000, SPEED(56G)},
	{MODE(100000baseKR4), MODE(100000baseLR4_ER4), 100000, SPEED(100G)},
	{MODE(100000baseKR2), MODE(100000baseDR2), 100000, SPEED(100G)},
	{MODE(100000baseKR), MODE(100000baseDR), 100000, SPEED(100G)},
	{MODE(200000baseKR4), MODE(200000baseCR4), 200000, SPEED(200G)},
	{MODE(200000baseKR2), MODE(200000baseCR2), 200000, SPEED(200G)},
	{103, 108, 200000, SPEED(200G)},
	{MODE(400000baseKR8), MODE(400000baseCR8), 400000, SPEED_400G},
	{MODE(400000baseKR4), MODE(400000baseCR4), 400000, SPEED_400G},
	{109, 114, 400000, SPEED_400G},
	{93, 98, 800000, SPEED_800G},
	{115, 120, 800000, SPEED_800G},
};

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

int
rdmapmd_netdev_ethtool(unsigned int ifindex, void *command)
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

static int
get_link_settings(unsigned int ifindex, union link_settings *link)
{
	int ret;

	/* The first call only learns the size of the masks, negated. */
	*link = (union link_settings){.words = {ETHTOOL_GLINKSETTINGS}};
	ret = rdmapmd_netdev_ethtool(ifindex, link);
	link->base.link_mode_masks_nwords = (int8_t)-link->base.link_mode_masks_nwords;
	return ret ?: rdmapmd_netdev_ethtool(ifindex, link);
}

static uint32_t *
mode_word(union link_settings *link, bool advertised, uint32_t bit)
{
	return &link->words[sizeof(link->base) / sizeof(uint32_t) + bit / 32 +
			    (advertised ? link->base.link_mode_masks_nwords : 0)];
}

static bool
has_mode(union link_settings *link, bool advertised, uint32_t bit)
{
	return (int)bit / 32 < link->base.link_mode_masks_nwords &&
	       (*mode_word(link, advertised, bit) & RTE_BIT32(bit % 32)) != 0;
}

static uint32_t
speeds_of(union link_settings *link, bool advertised)
{
	uint32_t speeds = 0;

	for (size_t i = 0; i < RTE_DIM(modes); i++)
		for (uint32_t bit = modes[i].first; bit <= modes[i].last; bit++)
			speeds |= has_mode(link, advertised, bit) ? modes[i].flag : 0;
	return speeds;
}

static int
set_speeds(unsigned int ifindex, uint32_t speeds)
{
	union link_settings link;
	int ret = get_link_settings(ifindex, &link);

	for (size_t i = 0; ret == 0 && i < RTE_DIM(modes); i++) {
		for (uint32_t bit = modes[i].first; bit <= modes[i].last; bit++) {
			if (!has_mode(&link, false, bit))
				continue;
			*mode_word(&link, true, bit) &= ~RTE_BIT32(bit % 32);
			if (speeds & modes[i].flag) {
				*mode_word(&link, true, bit) |= RTE_BIT32(bit % 32);
				link.base.speed = modes[i].mbps;
			}
		}
	}
	link.base.cmd = ETHTOOL_SLINKSETTINGS;
	link.base.duplex = DUPLEX_FULL;
	link.base.autoneg = speeds & SPEED(FIXED) ? AUTONEG_DISABLE : AUTONEG_ENABLE;
	return ret ?: rdmapmd_netdev_ethtool(ifindex, &link);
}

int
rdmapmd_netdev_get(unsigned int ifindex, enum rdmapmd_setting setting, uint32_t *value)
{
	struct ethtool_pauseparam pause = {ETHTOOL_GPAUSEPARAM};
	struct ethtool_fecparam fec = {ETHTOOL_GFECPARAM};
	union link_settings link;
	struct ifreq ifr = {0};
	uint32_t found;
	int ret;

	switch (setting) {
	case RDMAPMD_SETTING_MTU:
		ret = request(ifindex, SIOCGIFMTU, &ifr);
		found = ifr.ifr_mtu;
		break;
	case RDMAPMD_SETTING_PAUSE:
		ret = rdmapmd_netdev_ethtool(ifindex, &pause);
		found = (pause.rx_pause ? RTE_ETH_FC_RX_PAUSE : 0) |
			(pause.tx_pause ? RTE_ETH_FC_TX_PAUSE : 0) |
			(pause.autoneg ? RDMAPMD_PAUSE_AUTONEG : 0);
		break;
	case RDMAPMD_SETTING_FEC:
		ret = rdmapmd_netdev_ethtool(ifindex, &fec);
		found = fec.fec;
		break;
	case RDMAPMD_SETTING_SPEEDS:
		ret = get_link_settings(ifindex, &link);
		found = speeds_of(&link, true) | (link.base.autoneg ? 0 : SPEED(FIXED));
		break;
	default:
		ret = request(ifindex, SIOCGIFFLAGS, &ifr);
		found = (ifr.ifr_flags & IFF_UP) != 0;
	}
	if (ret == 0)
		*value = found;
	return ret;
}

int
rdmapmd_netdev_set(unsigned int ifindex, enum rdmapmd_setting setting, uint32_t value)
{
	struct ethtool_pauseparam pause = {
		ETHTOOL_SPAUSEPARAM, (value & RDMAPMD_PAUSE_AUTONEG) != 0,
		(value & RTE_ETH_FC_RX_PAUSE) != 0, (value & RTE_ETH_FC_TX_PAUSE) != 0};
	struct ethtool_fecparam fec = {ETHTOOL_SFECPARAM, .fec = value};
	struct ifreq ifr = {.ifr_mtu = (int)value};
	int ret;

	switch (setting) {
	case RDMAPMD_SETTING_MTU:
		return request(ifindex, SIOCSIFMTU, &ifr);
	case RDMAPMD_SETTING_PAUSE:
		return rdmapmd_netdev_ethtool(ifindex, &pause);
	case RDMAPMD_SETTING_FEC:
		return rdmapmd_netdev_ethtool(ifindex, &fec);
	case RDMAPMD_SETTING_SPEEDS:
		return set_speeds(ifindex, value);
	default:
		ret = request(ifindex, SIOCGIFFLAGS, &ifr);
		ifr.ifr_flags = (short)(value ? ifr.ifr_flags | IFF_UP : ifr.ifr_flags & ~IFF_UP);
		return ret ?: request(ifindex, SIOCSIFFLAGS, &ifr);
	}
}

int
rdmapmd_netdev_get_mtu(unsigned int ifindex, uint16_t *mtu)
{
	uint32_t value = *mtu;
	int ret = rdmapmd_netdev_get(ifindex, RDMAPMD_SETTING_MTU, &value);

	*mtu = value;
	return ret;
}

int
rdmapmd_netdev_get_link(unsigned int ifindex, struct rte_eth_link *link, uint32_t *speeds)
{
	union link_settings settings;
	struct ifreq ifr = {0};
	int ret = request(ifindex, SIOCGIFFLAGS, &ifr);

	if (ret != 0)
		return ret;
	link->link_status = (ifr.ifr_flags & IFF_UP) && (ifr.ifr_flags & IFF_RUNNING);
	link->link_duplex = RTE_ETH_LINK_FULL_DUPLEX;
	if (!link->link_status || link->link_speed == RTE_ETH_SPEED_NUM_NONE)
		link->link_speed =
			link->link_status ? RTE_ETH_SPEED_NUM_UNKNOWN : RTE_ETH_SPEED_NUM_NONE;
	ret = get_link_settings(ifindex, &settings);
	if (ret != 0)
		return rdmapmd_is_shortage(ret) ? ret : 0; /* not every interface has a speed */
	if (link->link_status && settings.base.speed != 0)
		link->link_speed = settings.base.speed;
	link->link_autoneg = settings.base.autoneg == AUTONEG_ENABLE;
	*speeds = speeds_of(&settings, false);
	return 0;
}

/* The kernel lists the port's codes; IEEE 802.3 says at which speeds each is used. */
int
rdmapmd_netdev_get_fec_modes(unsigned int ifindex, struct rte_eth_fec_capa *capa, unsigned int room)
{
	union link_settings link;
	int ret = get_link_settings(ifindex, &link);
	bool off = has_mode(&link, false, ETHTOOL_LINK_MODE_FEC_NONE_BIT);
	bool baser = has_mode(&link, false, ETHTOOL_LINK_MODE_FEC_BASER_BIT);
	bool rs = has_mode(&link, false, ETHTOOL_LINK_MODE_FEC_RS_BIT);
	uint32_t speeds = speeds_of(&link, false);
	unsigned int count = 0;

	if (ret != 0 || !(off || baser || rs))
		return ret ?: -ENOTSUP;
	for (size_t i = 0; i < RTE_DIM(modes); i++) {
		uint32_t mbps = modes[i].mbps, codes = RTE_ETH_FEC_MODE_CAPA_MASK(AUTO);

		if (!(speeds & modes[i].flag) || mbps < 10000)
			continue;
		speeds &= ~modes[i].flag;
		codes |= off && mbps <= 100000 ? RTE_ETH_FEC_MODE_CAPA_MASK(NOFEC) : 0;
		codes |= baser && mbps <= 56000 ? RTE_ETH_FEC_MODE_CAPA_MASK(BASER) : 0;
		codes |=
			rs && (mbps == 25000 || mbps >= 50000) ? RTE_ETH_FEC_MODE_CAPA_MASK(RS) : 0;
		if (count++ < room)
			capa[count - 1] = (struct rte_eth_fec_capa){mbps, codes};
	}
	return (int)count;
}

int
rdmapmd_netdev_get_counters(unsigned int ifindex, const char *const *names, unsigned int count,
			    uint64_t *values, uint64_t *found)
{
	struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
	struct ethtool_gstrings *strings;
	struct ethtool_stats *stats;
	size_t room;
	int ret = rdmapmd_netdev_ethtool(ifindex, &info);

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
		ret = rdmapmd_netdev_ethtool(ifindex, strings);
		if (ret == 0)
			ret = rdmapmd_netdev_ethtool(ifindex, stats);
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
