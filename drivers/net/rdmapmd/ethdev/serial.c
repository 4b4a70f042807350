/* SPDX-License-Identifier: BSD-3-Clause */
#include "serial.h"

#include "os/trace.h"

typedef struct rte_eth_dev *dev_ptr;

static struct eth_dev_ops plain_ops[2]; /* a secondary's, and the primary's */

static const struct eth_dev_ops *
enter(dev_ptr dev)
{
	rdmapmd_port_enter(rdmapmd_port(dev));
	return &plain_ops[rte_eal_process_type() == RTE_PROC_PRIMARY];
}

static int
leave(dev_ptr dev, const char *op, int result)
{
	rdmapmd_port_leave(rdmapmd_port(dev));
	rdmapmd_trace_op(dev->data->port_id, op, result);
	return result;
}

#define SERIAL(op, params, args)                             \
	static int serial_##op params                        \
	{                                                    \
		return leave(dev, #op, enter(dev)->op args); \
	}
#define SERIAL_VOID(op, params, args)  \
	static void serial_##op params \
	{                              \
		enter(dev)->op args;   \
		leave(dev, #op, 0);    \
	}
#define REPLACE(op) (ops->op = ops->op != NULL ? serial_##op : NULL)

/* clang-format off */
SERIAL(dev_configure, (dev_ptr dev), (dev))
SERIAL(dev_start, (dev_ptr dev), (dev))
SERIAL(dev_stop, (dev_ptr dev), (dev))
SERIAL(dev_set_link_up, (dev_ptr dev), (dev))
SERIAL(dev_set_link_down, (dev_ptr dev), (dev))
SERIAL(promiscuous_enable, (dev_ptr dev), (dev))
SERIAL(promiscuous_disable, (dev_ptr dev), (dev))
SERIAL(allmulticast_enable, (dev_ptr dev), (dev))
SERIAL(allmulticast_disable, (dev_ptr dev), (dev))
SERIAL(stats_reset, (dev_ptr dev), (dev))
SERIAL(xstats_reset, (dev_ptr dev), (dev))
SERIAL(link_update, (dev_ptr dev, int a), (dev, a))
SERIAL(mtu_set, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL(vlan_offload_set, (dev_ptr dev, int a), (dev, a))
SERIAL(rx_queue_start, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL(rx_queue_stop, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL(tx_queue_start, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL(tx_queue_stop, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL(dev_infos_get, (dev_ptr dev, struct rte_eth_dev_info *a), (dev, a))
SERIAL(flow_ctrl_set, (dev_ptr dev, struct rte_eth_fc_conf *a), (dev, a))
SERIAL(mac_addr_set, (dev_ptr dev, struct rte_ether_addr *a), (dev, a))
SERIAL(rss_hash_update, (dev_ptr dev, struct rte_eth_rss_conf *a), (dev, a))
SERIAL(rss_hash_conf_get, (dev_ptr dev, struct rte_eth_rss_conf *a), (dev, a))
SERIAL(eth_dev_priv_dump, (dev_ptr dev, FILE *a), (dev, a))
SERIAL(fec_set, (dev_ptr dev, uint32_t a), (dev, a))
SERIAL(vlan_filter_set, (dev_ptr dev, uint16_t a, int b), (dev, a, b))
SERIAL(set_queue_rate_limit, (dev_ptr dev, uint16_t a, uint32_t b), (dev, a, b))
SERIAL(set_mc_addr_list, (dev_ptr dev, struct rte_ether_addr *a, uint32_t b), (dev, a, b))
SERIAL(reta_update, (dev_ptr dev, struct rte_eth_rss_reta_entry64 *a, uint16_t b), (dev, a, b))
SERIAL(reta_query, (dev_ptr dev, struct rte_eth_rss_reta_entry64 *a, uint16_t b), (dev, a, b))
SERIAL(xstats_get, (dev_ptr dev, struct rte_eth_xstat *a, unsigned int b), (dev, a, b))
SERIAL(xstats_get_names, (dev_ptr dev, struct rte_eth_xstat_name *a, unsigned int b), (dev, a, b))
SERIAL(rx_burst_mode_get, (dev_ptr dev, uint16_t a, struct rte_eth_burst_mode *b), (dev, a, b))
SERIAL(tx_burst_mode_get, (dev_ptr dev, uint16_t a, struct rte_eth_burst_mode *b), (dev, a, b))
SERIAL(mac_addr_add, (dev_ptr dev, struct rte_ether_addr *a, uint32_t b, uint32_t c),
	(dev, a, b, c))
SERIAL(tx_queue_setup, (dev_ptr dev, uint16_t a, uint16_t b, unsigned int c,
	const struct rte_eth_txconf *d),
	(dev, a, b, c, d))
SERIAL(rx_queue_setup, (dev_ptr dev, uint16_t a, uint16_t b, unsigned int c,
	const struct rte_eth_rxconf *d, struct rte_mempool *e),
	(dev, a, b, c, d, e))
SERIAL_VOID(mac_addr_remove, (dev_ptr dev, uint32_t a), (dev, a))
SERIAL_VOID(rx_queue_release, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL_VOID(tx_queue_release, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL_VOID(vlan_strip_queue_set, (dev_ptr dev, uint16_t a, int b), (dev, a, b))
SERIAL_VOID(rxq_info_get, (dev_ptr dev, uint16_t a, struct rte_eth_rxq_info *b), (dev, a, b))
SERIAL_VOID(txq_info_get, (dev_ptr dev, uint16_t a, struct rte_eth_txq_info *b), (dev, a, b))
/* clang-format on */

void
rdmapmd_ops_serialize(struct eth_dev_ops *ops, bool primary)
{
	plain_ops[primary] = *ops;
	REPLACE(dev_configure);
	REPLACE(dev_start);
	REPLACE(dev_stop);
	REPLACE(dev_set_link_up);
	REPLACE(dev_set_link_down);
	REPLACE(promiscuous_enable);
	REPLACE(promiscuous_disable);
	REPLACE(allmulticast_enable);
	REPLACE(allmulticast_disable);
	REPLACE(stats_reset);
	REPLACE(xstats_reset);
	REPLACE(link_update);
	REPLACE(mtu_set);
	REPLACE(vlan_offload_set);
	REPLACE(rx_queue_start);
	REPLACE(rx_queue_stop);
	REPLACE(tx_queue_start);
	REPLACE(tx_queue_stop);
	REPLACE(dev_infos_get);
	REPLACE(flow_ctrl_set);
	REPLACE(mac_addr_set);
	REPLACE(rss_hash_update);
	REPLACE(rss_hash_conf_get);
	REPLACE(eth_dev_priv_dump);
	REPLACE(fec_set);
	REPLACE(vlan_filter_set);
	REPLACE(set_queue_rate_limit);
	REPLACE(set_mc_addr_list);
	REPLACE(reta_update);
	REPLACE(reta_query);
	REPLACE(xstats_get);
	REPLACE(xstats_get_names);
	REPLACE(rx_burst_mode_get);
	REPLACE(tx_burst_mode_get);
	REPLACE(mac_addr_add);
	REPLACE(tx_queue_setup);
	REPLACE(rx_queue_setup);
	REPLACE(mac_addr_remove);
	REPLACE(rx_queue_release);
	REPLACE(tx_queue_release);
	REPLACE(vlan_strip_queue_set);
	REPLACE(rxq_info_get);
	REPLACE(txq_info_get);
}
