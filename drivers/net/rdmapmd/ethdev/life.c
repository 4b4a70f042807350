/* SPDX-License-Identifier: BSD-3-Clause */
/* The life of a port: configure, start, stop and close. */
#include "ethdev.h"

#include "flow/flow.h"
#include "memory_api.h"
#include "port/events.h"
#include "port/rxq.h"
#include "port/txq.h"

int
rdmapmd_op_dev_configure(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	uint64_t offloads = dev->data->dev_conf.rxmode.offloads;
	struct rdmapmd_filters filters = port->filters;
	int ret = rdmapmd_rss_configure(port, &filters);

	if (ret == 0)
		ret = rdmapmd_link_configure(port);
	if (ret != 0)
		return ret;
	filters.vlan_filter = offloads & RTE_ETH_RX_OFFLOAD_VLAN_FILTER;
	port->filters = filters;
	rdmapmd_link_adopt_mac(port);
	if ((dev->data->dev_conf.rxmode.mq_mode & ~RTE_ETH_MQ_RX_RSS_FLAG) != 0 ||
	    dev->data->dev_conf.txmode.mq_mode != RTE_ETH_MQ_TX_NONE)
		PMD_LOG(WARNING, port->name,
			"there is no DCB or VMDq, as with net_mlx5. Of mq_mode, only RSS counts.");
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++) {
		struct rdmapmd_rxq *queue = rdmapmd_rxq(port, i);

		if (queue == NULL)
			continue;
		queue->vlan_strip =
			(offloads | queue->conf.offloads) & RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	}
	return 0;
}

/* It also unwinds a start that failed at any step. */
int
rdmapmd_op_dev_stop(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);

	port->running = false;
	rdmapmd_events_stop(dev);
	dev->rx_pkt_burst = rte_eth_pkt_burst_dummy;
	dev->tx_pkt_burst = rte_eth_pkt_burst_dummy;
	/* The last frames leave under their egress rules. */
	rdmapmd_txq_flush(port, 0, dev->data->nb_tx_queues);
	rdmapmd_flow_stop(port);
	rdmapmd_rx_intr_close(dev);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		rdmapmd_txq_close(rdmapmd_txq(port, i));
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		rdmapmd_rxq_close(rdmapmd_rxq(port, i));
	return 0;
}

/*
 * Tx comes first: with receive QPs older than the send QPs, a port can hear its own broadcasts.
 * As with net_mlx5, a program need not set up every queue that it configured.
 */
static int
open_queues(struct rdmapmd_port *port)
{
	int ret = 0;

	for (uint16_t i = 0; i < port->data->nb_tx_queues && ret == 0; i++) {
		struct rdmapmd_txq *queue = rdmapmd_txq(port, i);

		if (queue == NULL)
			continue;
		ret = rdmapmd_txq_open(queue);
		if (ret == 0 && !queue->conf.tx_deferred_start)
			ret = rdmapmd_txq_start(queue);
	}
	port->data->scattered_rx = 0;
	for (uint16_t i = 0; i < port->data->nb_rx_queues && ret == 0; i++) {
		struct rdmapmd_rxq *queue = rdmapmd_rxq(port, i);

		if (queue == NULL)
			continue;
		ret = rdmapmd_rxq_open(queue);
		if (ret == 0 && !queue->conf.rx_deferred_start)
			ret = rdmapmd_rxq_start(queue);
		port->data->scattered_rx |= queue->ring.log_segs != 0;
	}
	return ret;
}

int
rdmapmd_op_dev_start(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	int ret;

	rdmapmd_link_adopt_mac(port);
	rdmapmd_mtu_refresh(port);
	ret = port->filters.isolated ? rdmapmd_host_survey(&port->host)
				     : rdmapmd_port_may_take_traffic(port);
	if (ret != 0)
		return ret;
	ret = open_queues(port);
	if (ret == 0 && port->args.pin_all_pools)
		ret = rdmapmd_pin_all_pools(port);
	if (ret == 0)
		ret = rdmapmd_rx_intr_open(dev);
	if (ret == 0) {
		port->rx_burst = rdmapmd_rxq_choose_burst(port);
		port->tx_burst = rdmapmd_txq_choose_burst(port);
		port->running = true;
		ret = rdmapmd_flow_start(port);
	}
	if (ret != 0) {
		rdmapmd_op_dev_stop(dev);
		return ret;
	}
	dev->rx_pkt_burst = rdmapmd_rxq_bursts[port->rx_burst].run;
	dev->tx_pkt_burst = rdmapmd_tx_variants[port->tx_burst].run;
	rdmapmd_link_start(dev);
	return 0;
}

/* ethdev has stopped the port, which destroys all that the NIC held for it. */
int
rdmapmd_op_dev_reset(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);

	if (port->device->removed)
		return PMD_FAIL(
			EIO, port->name,
			"a reset cannot bring the device back. Close the port and probe it again.");
	rdmapmd_link_adopt_mac(port);
	return 0;
}

/* It also unwinds a probe that failed at any step. */
int
rdmapmd_op_dev_close(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);

	rdmapmd_port_publish(dev->data->port_id, NULL);
	rdmapmd_events_close(port);
	rdmapmd_flow_close(port);
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		dev->dev_ops->rx_queue_release(dev, i);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		dev->dev_ops->tx_queue_release(dev, i);
	rdmapmd_port_unbind(port);
	return 0;
}
