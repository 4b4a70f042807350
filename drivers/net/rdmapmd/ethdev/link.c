/* SPDX-License-Identifier: BSD-3-Clause */
/* What belongs to the kernel's interface: link, speed, MTU, flow control, FEC and the module. */
#include "ethdev.h"

#include <linux/ethtool.h>
#include <stdlib.h>

#include "os/privilege.h"
#include "port/events.h"

/* By enum rte_eth_fec_mode. DPDK names the last from 23.07 on. */
static const uint32_t fec_codes[] = {ETHTOOL_FEC_OFF, ETHTOOL_FEC_AUTO, ETHTOOL_FEC_BASER,
				     ETHTOOL_FEC_RS, ETHTOOL_FEC_LLRS};

int
rdmapmd_op_link_update(struct rte_eth_dev *dev, int wait __rte_unused)
{
	return rdmapmd_link_refresh(dev);
}

static int
change(struct rte_eth_dev *dev, enum rdmapmd_setting setting, uint32_t value)
{
	int ret = rdmapmd_host_set(&rdmapmd_port(dev)->host, setting, value);

	rdmapmd_link_refresh(dev);
	return ret;
}

int
rdmapmd_op_dev_set_link_up(struct rte_eth_dev *dev)
{
	return change(dev, RDMAPMD_SETTING_UP, true);
}

int
rdmapmd_op_dev_set_link_down(struct rte_eth_dev *dev)
{
	return change(dev, RDMAPMD_SETTING_UP, false);
}

/* The port is started even if this fails: someone else may bring the interface up. */
void
rdmapmd_link_start(struct rte_eth_dev *dev)
{
	rdmapmd_host_set(&rdmapmd_port(dev)->host, RDMAPMD_SETTING_UP, true);
	rdmapmd_events_start(dev);
}

/* An address that the application or mac= has chosen stays. */
void
rdmapmd_link_adopt_mac(struct rdmapmd_port *port)
{
	struct rte_ether_addr now;

	if (rdmapmd_netdev_get_mac(port->ifindex, &now) != 0)
		return;
	if (rdmapmd_port_has_interface_mac(port)) {
		port->filters.macs[0] = now;
		port->data->mac_addrs[0] = now;
	}
	port->host.mac = now;
}

/* net_mlx5 ignores link_speeds, so programs name speeds that they do not get, and must run on. */
static int
configure_speeds(struct rdmapmd_port *port)
{
	uint32_t asked = port->data->dev_conf.link_speeds;
	uint32_t fixed = asked & RTE_ETH_LINK_SPEED_FIXED;
	uint32_t speeds = asked & port->speeds;
	struct rte_eth_link link = {0};

	if (asked == RTE_ETH_LINK_SPEED_AUTONEG)
		return port->host.settings[RDMAPMD_SETTING_SPEEDS].changed
			       ? rdmapmd_host_set(&port->host, RDMAPMD_SETTING_SPEEDS, port->speeds)
			       : 0;
	if (speeds == 0 || (fixed && !rte_is_power_of_2(speeds)))
		PMD_LOG(WARNING, port->name,
			"the link keeps its speed: link_speeds 0x%x cannot be set. Name speeds "
			"from speed_capa (0x%x), "
			"and just one with RTE_ETH_LINK_SPEED_FIXED.",
			asked, port->speeds);
	else if (!port->shared && !port->is_vf && rdmapmd_has_capability(CAP_NET_ADMIN))
		return rdmapmd_host_set(&port->host, RDMAPMD_SETTING_SPEEDS, speeds | fixed);
	else if (rdmapmd_netdev_get_link(port->ifindex, &link, &port->speeds) != 0 ||
		 (speeds & rte_eth_speed_bitflag(link.link_speed, link.link_duplex)) == 0)
		PMD_LOG(WARNING, port->name,
			"the link keeps its speed: setting it takes a whole physical function and "
			"CAP_NET_ADMIN. Use ethtool.");
	return 0;
}

/* ethdev fills in an MTU of 1500 for an application that names none, so that is no request. */
static int
configure_mtu(struct rdmapmd_port *port)
{
	uint16_t mtu = port->data->dev_conf.rxmode.mtu, now = 0;
	bool asked = mtu != RTE_ETHER_MTU || port->host.settings[RDMAPMD_SETTING_MTU].changed;
	int ret = rdmapmd_netdev_get_mtu(port->ifindex, &now);

	if (ret != 0 || now == mtu)
		return rdmapmd_host_failure(&port->host, "read the MTU", ret);
	if (asked)
		return rdmapmd_host_set(&port->host, RDMAPMD_SETTING_MTU, mtu);
	PMD_LOG(NOTICE, port->name, "the interface keeps its MTU of %u, which is the port's too.",
		now);
	return 0;
}

/* If the speed is refused after the MTU was set, the MTU goes back. */
int
rdmapmd_link_configure(struct rdmapmd_port *port)
{
	struct rdmapmd_host before = port->host;
	uint16_t mtu = 0;
	int ret;

	rdmapmd_netdev_get_mtu(port->ifindex, &mtu);
	ret = configure_mtu(port) ?: configure_speeds(port);
	if (ret != 0 && mtu != 0 && rdmapmd_host_set(&port->host, RDMAPMD_SETTING_MTU, mtu) == 0)
		port->host.settings[RDMAPMD_SETTING_MTU] = before.settings[RDMAPMD_SETTING_MTU];
	rdmapmd_mtu_refresh(port);
	return ret;
}

/* An Rx queue's set-up is checked against the MTU that the application last asked for. */
int
rdmapmd_op_mtu_set(struct rte_eth_dev *dev, uint16_t mtu)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret = rdmapmd_host_set(&port->host, RDMAPMD_SETTING_MTU, mtu);

	if (ret == 0)
		dev->data->dev_conf.rxmode.mtu = mtu;
	rdmapmd_mtu_refresh(port);
	return ret;
}

int
rdmapmd_op_flow_ctrl_get(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf)
{
	uint32_t pause = 0;
	int ret = rdmapmd_netdev_get(rdmapmd_port(dev)->ifindex, RDMAPMD_SETTING_PAUSE, &pause);

	conf->autoneg = (pause & RDMAPMD_PAUSE_AUTONEG) != 0;
	conf->mode = pause & RTE_ETH_FC_FULL;
	return ret;
}

int
rdmapmd_op_flow_ctrl_set(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf)
{
	return change(dev, RDMAPMD_SETTING_PAUSE,
		      (conf->mode & RTE_ETH_FC_FULL) | (conf->autoneg ? RDMAPMD_PAUSE_AUTONEG : 0));
}

int
rdmapmd_op_fec_get_capability(struct rte_eth_dev *dev, struct rte_eth_fec_capa *capa,
			      unsigned int room)
{
	return rdmapmd_netdev_get_fec_modes(rdmapmd_port(dev)->ifindex, capa, room);
}

/* The code in use while the link is up, and else the configured one. */
int
rdmapmd_op_fec_get(struct rte_eth_dev *dev, uint32_t *mode)
{
	struct ethtool_fecparam fec = {ETHTOOL_GFECPARAM};
	int ret = rdmapmd_netdev_ethtool(rdmapmd_port(dev)->ifindex, &fec);

	rdmapmd_link_refresh(dev);
	*mode = 0;
	for (size_t i = 0; i < RTE_DIM(fec_codes); i++)
		if (fec_codes[i] & (rdmapmd_link_is_up(dev) ? fec.active_fec : fec.fec))
			*mode |= RTE_ETH_FEC_MODE_TO_CAPA(i);
	return ret;
}

/* The modes of the link's present speed or, while it has none, of the highest. */
static uint32_t
usable_fec_modes(struct rte_eth_dev *dev)
{
	struct rte_eth_fec_capa
		capa[sizeof(uint32_t) * CHAR_BIT]; /* one for each bit of speed_capa */
	int count = rdmapmd_op_fec_get_capability(dev, capa, RTE_DIM(capa));
	struct rte_eth_link link = {0};
	uint32_t speeds;
	int i = 0;

	rdmapmd_netdev_get_link(rdmapmd_port(dev)->ifindex, &link, &speeds);
	while (i < count - 1 && capa[i].speed != link.link_speed)
		i++;
	return count > 0 ? capa[i].capa : 0;
}

/*
 * Several modes allow any of them. Linux sets just one, so the NIC chooses if all are allowed, and
 * otherwise the strongest is taken.
 */
int
rdmapmd_op_fec_set(struct rte_eth_dev *dev, uint32_t modes)
{
	const uint32_t automatic = RTE_ETH_FEC_MODE_CAPA_MASK(AUTO);
	uint32_t chosen = modes;

	if (!rte_is_power_of_2(modes)) {
		uint32_t usable = usable_fec_modes(dev);

		chosen = (usable & ~modes) == 0 ? automatic
						: rte_align32prevpow2(modes & usable & ~automatic);
	}
	if (chosen == 0 || modes >= RTE_BIT32(RTE_DIM(fec_codes)))
		return PMD_FAIL(EINVAL, dev->data->name,
				"none of the FEC modes 0x%x suits the link. "
				"rte_eth_fec_get_capability() lists those that do.",
				modes);
	return change(dev, RDMAPMD_SETTING_FEC, fec_codes[rte_bsf32(chosen)]);
}

/* DPDK's numbers for the kinds of module are ethtool's. */
int
rdmapmd_op_get_module_info(struct rte_eth_dev *dev, struct rte_eth_dev_module_info *info)
{
	struct ethtool_modinfo module = {ETHTOOL_GMODULEINFO};
	int ret = rdmapmd_netdev_ethtool(rdmapmd_port(dev)->ifindex, &module);

	*info = (struct rte_eth_dev_module_info){module.type, module.eeprom_len};
	return rdmapmd_host_failure(&rdmapmd_port(dev)->host, "read the module", ret);
}

int
rdmapmd_op_get_module_eeprom(struct rte_eth_dev *dev, struct rte_dev_eeprom_info *info)
{
	struct rte_eth_dev_module_info module;
	struct ethtool_eeprom *eeprom;
	int ret = rdmapmd_op_get_module_info(dev, &module);

	if (ret != 0)
		return ret;
	if ((uint64_t)info->offset + info->length > module.eeprom_len)
		return PMD_FAIL(EINVAL, dev->data->name,
				"the module's EEPROM has %u bytes. Read no further.",
				module.eeprom_len);
	eeprom = calloc(1, sizeof(*eeprom) + info->length);
	if (eeprom == NULL)
		return PMD_NO_MEMORY(dev->data->name, "the module's EEPROM");
	*eeprom = (struct ethtool_eeprom){ETHTOOL_GMODULEEEPROM, 0, info->offset, info->length};
	ret = rdmapmd_netdev_ethtool(rdmapmd_port(dev)->ifindex, eeprom);
	memcpy(info->data, eeprom->data, info->length);
	free(eeprom);
	return rdmapmd_host_failure(&rdmapmd_port(dev)->host, "read the module", ret);
}

int
rdmapmd_op_is_removed(struct rte_eth_dev *dev)
{
	return rdmapmd_port(dev)->device->removed;
}
