/* SPDX-License-Identifier: BSD-3-Clause */
/* The ethdev operations, by the file that has them. ethdev.c gathers them in its table. */
#ifndef RDMAPMD_ETHDEV_OPS_H
#define RDMAPMD_ETHDEV_OPS_H

#include "port/port.h"

/* ethdev.c */
extern const struct eth_dev_ops rdmapmd_primary_ops;
int rdmapmd_close(struct rte_eth_dev *dev);

/* ethdev_info.c */
int rdmapmd_info_get(struct rte_eth_dev *dev, struct rte_eth_dev_info *info);
int rdmapmd_firmware_get(struct rte_eth_dev *dev, char *version, size_t size);
const uint32_t *rdmapmd_ptypes_get(struct rte_eth_dev *dev RDMAPMD_PTYPES_COUNT_PARAM);
int rdmapmd_read_clock(struct rte_eth_dev *dev, uint64_t *clock);
int rdmapmd_is_removed(struct rte_eth_dev *dev);
void rdmapmd_rxq_info_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_rxq_info *info);
void rdmapmd_txq_info_get(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_txq_info *info);
int rdmapmd_rx_burst_mode(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_burst_mode *mode);
int rdmapmd_tx_burst_mode(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_burst_mode *mode);
rdmapmd_queue_count_t rdmapmd_rx_queue_count(void *queue);
int rdmapmd_rx_descriptor_status(void *queue, uint16_t offset);
int rdmapmd_tx_descriptor_status(void *queue, uint16_t offset);

/* ethdev_idle.c */
int rdmapmd_rx_intr_open(struct rte_eth_dev *dev);
void rdmapmd_rx_intr_close(struct rte_eth_dev *dev);
int rdmapmd_rx_intr_enable(struct rte_eth_dev *dev, uint16_t id);
int rdmapmd_rx_intr_disable(struct rte_eth_dev *dev, uint16_t id);
int rdmapmd_monitor_addr_get(void *queue, struct rte_power_monitor_cond *condition);

/* ethdev_link.c */
int rdmapmd_link_update(struct rte_eth_dev *dev, int wait);
int rdmapmd_link_up(struct rte_eth_dev *dev);
int rdmapmd_link_down(struct rte_eth_dev *dev);
int rdmapmd_mtu_set(struct rte_eth_dev *dev, uint16_t mtu);
int rdmapmd_flow_ctrl_get(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf);
int rdmapmd_flow_ctrl_set(struct rte_eth_dev *dev, struct rte_eth_fc_conf *conf);
int rdmapmd_link_configure(struct rdmapmd_port *port);
void rdmapmd_link_start(struct rte_eth_dev *dev);
void rdmapmd_link_restore(struct rdmapmd_port *port);

/* ethdev_filter.c */
int rdmapmd_promiscuous_enable(struct rte_eth_dev *dev);
int rdmapmd_promiscuous_disable(struct rte_eth_dev *dev);
int rdmapmd_allmulticast_enable(struct rte_eth_dev *dev);
int rdmapmd_allmulticast_disable(struct rte_eth_dev *dev);
int rdmapmd_mac_add(struct rte_eth_dev *dev, struct rte_ether_addr *mac, uint32_t index,
		    uint32_t pool);
int rdmapmd_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *mac);
void rdmapmd_mac_remove(struct rte_eth_dev *dev, uint32_t index);
int rdmapmd_multicast_set(struct rte_eth_dev *dev, struct rte_ether_addr *list, uint32_t count);
int rdmapmd_vlan_filter_set(struct rte_eth_dev *dev, uint16_t vlan, int on);
int rdmapmd_vlan_offload_set(struct rte_eth_dev *dev, int mask);
void rdmapmd_vlan_strip_queue_set(struct rte_eth_dev *dev, uint16_t id, int on);

/* ethdev_rss.c */
int rdmapmd_rss_configure(struct rdmapmd_port *port, struct rdmapmd_filters *filters);
int rdmapmd_rss_update(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int rdmapmd_rss_get(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int rdmapmd_reta_update(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf,
			uint16_t size);
int rdmapmd_reta_query(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf,
		       uint16_t size);

/* stats.c and xstats.c */
int rdmapmd_stats_get(struct rte_eth_dev *dev,
		      struct rte_eth_stats *stats RDMAPMD_QUEUE_STATS_PARAM);
int rdmapmd_stats_reset(struct rte_eth_dev *dev);
void rdmapmd_stats_release_rxq(struct rdmapmd_port *port, uint16_t id);
void rdmapmd_stats_release_txq(struct rdmapmd_port *port, uint16_t id);
int rdmapmd_out_of_buffer(struct rdmapmd_port *port, uint64_t *count);
int rdmapmd_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size);
int rdmapmd_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			     unsigned int size);
int rdmapmd_xstats_reset(struct rte_eth_dev *dev);
void rdmapmd_xstats_init(struct rdmapmd_port *port);

/* flow.c */
int rdmapmd_flow_ops_get(struct rte_eth_dev *dev, const struct rte_flow_ops **ops);
void rdmapmd_flow_flush(struct rdmapmd_port *port);

/* report.c */
int rdmapmd_dump(struct rte_eth_dev *dev, FILE *file);

/* The operations that only read shared memory or the kernel, and so work in any process. */
#define RDMAPMD_READ_ONLY_OPS                                                                     \
	.dev_infos_get = rdmapmd_info_get, .fw_version_get = rdmapmd_firmware_get,                \
	.dev_supported_ptypes_get = rdmapmd_ptypes_get, .rxq_info_get = rdmapmd_rxq_info_get,     \
	.txq_info_get = rdmapmd_txq_info_get, .rx_burst_mode_get = rdmapmd_rx_burst_mode,         \
	.tx_burst_mode_get = rdmapmd_tx_burst_mode, .get_monitor_addr = rdmapmd_monitor_addr_get, \
	.link_update = rdmapmd_link_update, .flow_ctrl_get = rdmapmd_flow_ctrl_get,               \
	.rss_hash_conf_get = rdmapmd_rss_get, .reta_query = rdmapmd_reta_query,                   \
	.stats_get = rdmapmd_stats_get, .stats_reset = rdmapmd_stats_reset,                       \
	.xstats_get = rdmapmd_xstats_get, .xstats_get_names = rdmapmd_xstats_get_names,           \
	.xstats_reset = rdmapmd_xstats_reset, .is_removed = rdmapmd_is_removed,                   \
	.eth_dev_priv_dump = rdmapmd_dump

#endif
