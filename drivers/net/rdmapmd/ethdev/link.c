/* SPDX-License-Identifier: BSD-3-Clause */
#include "link.h"

#include "port/events.h"
#include "port/rxq.h"
#include "port/txq.h"

static int
explain(const struct rdmapmd_port *port, const char *action, int error)
{
	if (error == -EPERM)
		return PMD_FAIL(EPERM, port->name,
				"cannot %s without CAP_NET_ADMIN. Grant it, or make the change "
				"outside with ip link or ethtool.",
				action);
	return PMD_FAIL(-error, port->name, "cannot %s: %s. Check the interface with ip -d link.",
			action, strerror(-error));
}

static int
refuse_shared(const struct rdmapmd_port *port, const char *action)
{
	return PMD_FAIL(EPERM, port->name,
			"cannot %s: with mac= the port is shared. Make the change with ip link or "
			"ethtool, or bind without mac=.",
			action);
}

static int
link_update(struct rte_eth_dev *dev, int wait __rte_unused)
{
	rdmapmd_link_refresh(dev);
	return 0;
}

static int
set_link(struct rte_eth_dev *dev, bool up)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	const char *action = up ? "set the link up" : "set the link down";
	bool was_up;
	int ret = rdmapmd_netdev_get_up(port->ifindex, &was_up);

	if (ret == 0 && was_up == up)
		return 0;
	if (port->shared)
		return refuse_shared(port, action);
	if (ret == 0)
		ret = rdmapmd_netdev_set_up(port->ifindex, up);
	if (ret != 0)
		return explain(port, action, ret);
	if (!port->saved.has_up)
		port->saved.up = was_up;
	port->saved.has_up = true;
	rdmapmd_link_refresh(dev);
	return 0;
}

static int
link_up(struct rte_eth_dev *dev)
{
	return set_link(dev, true);
}

static int
link_down(struct rte_eth_dev *dev)
{
	return set_link(dev, false);
}

/* The port is started even if this fails: someone else may bring the interface up. */
void
rdmapmd_link_start(struct rte_eth_dev *dev)
{
	set_link(dev, true);
	rdmapmd_link_refresh(dev);
}

/* With @at_least, an interface whose MTU is higher and cannot be changed will do. */
static int
set_kernel_mtu(struct rdmapmd_port *port, uint16_t mtu, bool at_least)
{
	char action[sizeof("change the MTU from 65535 to 65535")];
	uint16_t old = 0;
	int ret = rdmapmd_netdev_get_mtu(port->ifindex, &old);

	if (ret == 0 && old == mtu)
		return 0;
	if (ret == 0)
		ret = port->shared ? -EPERM : rdmapmd_netdev_set_mtu(port->ifindex, mtu);
	if (ret == -EPERM && at_least && old > mtu) {
		PMD_LOG(NOTICE, port->name,
			"the interface keeps its MTU of %u. Frames too long for the buffers are "
			"counted in ierrors.",
			old);
		return 0;
	}
	snprintf(action, sizeof(action), "change the MTU from %u to %u", old, mtu);
	if (ret != 0)
		return port->shared ? refuse_shared(port, action) : explain(port, action, ret);
	if (!port->saved.has_mtu)
		port->saved.mtu = old;
	port->saved.has_mtu = true;
	return 0;
}

/* An application that names no MTU gets 1500, which is no reason to fail on a jumbo interface. */
int
rdmapmd_link_configure(struct rdmapmd_port *port)
{
	return set_kernel_mtu(port, port->data->mtu, true);
}

static int
mtu_set(struct rte_eth_dev *dev, uint16_t mtu)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret = 0;

	for (uint16_t i = 0; i < dev->data->nb_rx_queues && ret == 0; i++) {
		const struct rdmapmd_rxq *queue = rdmapmd_rxq(port, i);

		if (queue != NULL && (port->running || !queue->reconfigured))
			ret = rdmapmd_rxq_check_mtu(queue, mtu);
	}
	if (ret == 0)
		ret = set_kernel_mtu(port, mtu, mtu == dev->data->mtu);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues && ret == 0; i++)
		if (rdmapmd_txq(port, i) != NULL)
			rdmapmd_txq(port, i)->ring.max_len = mtu + RDMAPMD_FRAME_OVERHEAD;
	return ret;
}

static int
flow_ctrl_get(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf)
{
	struct rdmapmd_pause pause;
	int ret = rdmapmd_netdev_get_pause(rdmapmd_port(dev)->ifindex, &pause);

	conf->autoneg = pause.autoneg;
	if (pause.rx)
		conf->mode = pause.tx ? RTE_ETH_FC_FULL : RTE_ETH_FC_RX_PAUSE;
	else
		conf->mode = pause.tx ? RTE_ETH_FC_TX_PAUSE : RTE_ETH_FC_NONE;
	return ret;
}

static int
flow_ctrl_set(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf)
{
	static const char action[] = "change flow control";
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rdmapmd_pause pause = {
		.autoneg = conf->autoneg,
		.rx = conf->mode == RTE_ETH_FC_FULL || conf->mode == RTE_ETH_FC_RX_PAUSE,
		.tx = conf->mode == RTE_ETH_FC_FULL || conf->mode == RTE_ETH_FC_TX_PAUSE,
	};
	struct rdmapmd_pause old;
	int ret = rdmapmd_netdev_get_pause(port->ifindex, &old);

	if (ret == 0 && memcmp(&old, &pause, sizeof(old)) == 0)
		return 0;
	if (port->shared)
		return refuse_shared(port, action);
	if (ret == 0)
		ret = rdmapmd_netdev_set_pause(port->ifindex, &pause);
	if (ret != 0)
		return explain(port, action, ret);
	if (!port->saved.has_pause)
		port->saved.pause = old;
	port->saved.has_pause = true;
	return 0;
}

void
rdmapmd_link_restore(struct rdmapmd_port *port)
{
	const struct rdmapmd_saved *saved = &port->saved;
	int errors[] = {
		saved->has_mtu ? rdmapmd_netdev_set_mtu(port->ifindex, saved->mtu) : 0,
		saved->has_pause ? rdmapmd_netdev_set_pause(port->ifindex, &saved->pause) : 0,
		saved->has_up ? rdmapmd_netdev_set_up(port->ifindex, saved->up) : 0,
	};

	for (size_t i = 0; i < RTE_DIM(errors); i++)
		if (errors[i] != 0 && errors[i] != -ENODEV)
			explain(port, "restore the interface's settings", errors[i]);
}

static int
read_clock(struct rte_eth_dev *dev, uint64_t *clock)
{
	return rdmapmd_device_clock(rdmapmd_port(dev)->device, clock);
}

static int
is_removed(struct rte_eth_dev *dev)
{
	return rdmapmd_port(dev)->device->removed;
}

void
rdmapmd_link_ops(struct eth_dev_ops *ops, bool primary)
{
	ops->link_update = link_update;
	ops->flow_ctrl_get = flow_ctrl_get;
	ops->is_removed = is_removed;
	if (!primary)
		return;
	ops->dev_set_link_up = link_up;
	ops->dev_set_link_down = link_down;
	ops->mtu_set = mtu_set;
	ops->flow_ctrl_set = flow_ctrl_set;
	ops->read_clock = read_clock;
}
