/* SPDX-License-Identifier: BSD-3-Clause */
/* What belongs to the kernel's interface: link, speed, MTU, flow control, FEC and the module. */
#include "ethdev.h"

#include <linux/ethtool.h>
#include <stdlib.h>

#include "nic/clock.h"
#include "os/privilege.h"
#include "port/events.h"
#include "port/rxq.h"
#include "port/txq.h"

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

/* Set the interface's MTU to the port's. A higher one will do if it is not the port's to change. */
static int
confirm_mtu(struct rdmapmd_port *port, bool asked)
{
	uint16_t mtu = port->data->mtu, now = 0;
	int ret = rdmapmd_netdev_get_mtu(port->ifindex, &now);

	if (ret != 0 || now == mtu)
		return rdmapmd_host_failure(&port->host, "read the MTU", ret);
	if (asked && (now < mtu || (!port->shared && rdmapmd_has_capability(CAP_NET_ADMIN))))
		return rdmapmd_host_set(&port->host, RDMAPMD_SETTING_MTU, mtu);
	port->data->mtu = RTE_MIN(mtu, now);
	PMD_LOG(NOTICE, port->name, "the interface keeps its MTU of %u%s", now,
		now < mtu ? ", which is the port's too."
			  : ". Frames too long for the buffers are counted in ierrors.");
	return 0;
}

static int
configure_speeds(struct rdmapmd_port *port)
{
	uint32_t asked = port->data->dev_conf.link_speeds;
	uint32_t speeds = asked & ~RTE_ETH_LINK_SPEED_FIXED;
	bool may_set = !port->shared && !port->is_vf && rdmapmd_has_capability(CAP_NET_ADMIN);
	struct rte_eth_link link = {0};

	if (asked == RTE_ETH_LINK_SPEED_AUTONEG)
		return port->host.settings[RDMAPMD_SETTING_SPEEDS].changed
			       ? rdmapmd_host_set(&port->host, RDMAPMD_SETTING_SPEEDS, port->speeds)
			       : 0;
	if (!may_set && rdmapmd_netdev_get_link(port->ifindex, &link, &port->speeds) == 0 &&
	    (speeds & rte_eth_speed_bitflag(link.link_speed, link.link_duplex)) != 0)
		return 0;
	if ((speeds & port->speeds) == 0 || (speeds != asked && !rte_is_power_of_2(speeds)))
		return PMD_FAIL(
			EINVAL, port->name,
			"link_speeds 0x%x cannot be set. Name speeds from speed_capa (0x%x), "
			"and just one with RTE_ETH_LINK_SPEED_FIXED.",
			asked, port->speeds);
	return rdmapmd_host_set(&port->host, RDMAPMD_SETTING_SPEEDS,
				asked & (port->speeds | RTE_ETH_LINK_SPEED_FIXED));
}

/* ethdev fills in an MTU of 1500 for an application that names none, so that is no request. */
int
rdmapmd_link_configure(struct rdmapmd_port *port)
{
	bool asked = port->data->mtu != RTE_ETHER_MTU ||
		     port->host.settings[RDMAPMD_SETTING_MTU].changed;

	return configure_speeds(port) ?: confirm_mtu(port, asked);
}

int
rdmapmd_op_mtu_set(struct rte_eth_dev *dev, uint16_t mtu)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret = 0;

	for (uint16_t i = 0; i < dev->data->nb_rx_queues && ret == 0; i++) {
		const struct rdmapmd_rxq *queue = rdmapmd_rxq(port, i);

		if (queue != NULL && (port->running || !queue->reconfigured))
			ret = rdmapmd_rxq_check_mtu(queue, mtu);
	}
	if (ret == 0)
		ret = mtu == dev->data->mtu
			      ? confirm_mtu(port, true)
			      : rdmapmd_host_set(&port->host, RDMAPMD_SETTING_MTU, mtu);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues && ret == 0; i++)
		if (rdmapmd_txq(port, i) != NULL)
			rdmapmd_txq(port, i)->ring.max_len = mtu + RDMAPMD_FRAME_OVERHEAD;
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

int
rdmapmd_op_fec_set(struct rte_eth_dev *dev, uint32_t mode)
{
	if (!rte_is_power_of_2(mode) || rte_bsf32(mode) >= RTE_DIM(fec_codes))
		return PMD_FAIL(EINVAL, dev->data->name,
				"FEC modes 0x%x cannot be set. Name just one, or AUTO alone.",
				mode);
	return change(dev, RDMAPMD_SETTING_FEC, fec_codes[rte_bsf32(mode)]);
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
rdmapmd_op_read_clock(struct rte_eth_dev *dev, uint64_t *clock)
{
	return rdmapmd_clock_read(rdmapmd_port(dev)->device->context, clock);
}

int
rdmapmd_op_is_removed(struct rte_eth_dev *dev)
{
	return rdmapmd_port(dev)->device->removed;
}
