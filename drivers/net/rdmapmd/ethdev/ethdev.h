/* SPDX-License-Identifier: BSD-3-Clause */
/* The ethdev operations, by the file that has them. ops.c puts each under the port's lock. */
#ifndef RDMAPMD_ETHDEV_H
#define RDMAPMD_ETHDEV_H

#include "port/port.h"

extern const struct eth_dev_ops rdmapmd_primary_ops;
extern const struct eth_dev_ops rdmapmd_secondary_ops;

/*
 * probe.c: make a port of a device on any bus, and remove it. The port takes the device's name. A
 * secondary process attaches to it, and needs no @args.
 */
int rdmapmd_probe(struct rte_device *device, const struct rdmapmd_args *args);
int rdmapmd_remove(struct rte_device *device);

/* Declares rdmapmd_op_NAME(), with the type that this DPDK gives the operation. */
#define RDMAPMD_OP(name) __typeof__(*rdmapmd_primary_ops.name) rdmapmd_op_##name

/* life.c */
RDMAPMD_OP(dev_configure);
RDMAPMD_OP(dev_stop);
RDMAPMD_OP(dev_start);
RDMAPMD_OP(dev_reset);
RDMAPMD_OP(dev_close);

/* info.c */
RDMAPMD_OP(dev_infos_get);
RDMAPMD_OP(fw_version_get);
RDMAPMD_OP(rx_metadata_negotiate);
RDMAPMD_OP(udp_tunnel_port_add);

/* link.c */
RDMAPMD_OP(link_update);
RDMAPMD_OP(flow_ctrl_get);
RDMAPMD_OP(fec_get_capability);
RDMAPMD_OP(fec_get);
RDMAPMD_OP(get_module_info);
RDMAPMD_OP(get_module_eeprom);
RDMAPMD_OP(is_removed);
RDMAPMD_OP(dev_set_link_up);
RDMAPMD_OP(dev_set_link_down);
RDMAPMD_OP(mtu_set);
RDMAPMD_OP(flow_ctrl_set);
RDMAPMD_OP(fec_set);
void rdmapmd_link_start(struct rte_eth_dev *dev);
int rdmapmd_link_configure(struct rdmapmd_port *port);
/* While the port is stopped: take over the interface's MAC address, if that has changed. */
void rdmapmd_link_adopt_mac(struct rdmapmd_port *port);

/* clock.c */
RDMAPMD_OP(read_clock);

/* filter.c */
RDMAPMD_OP(promiscuous_enable);
RDMAPMD_OP(promiscuous_disable);
RDMAPMD_OP(allmulticast_enable);
RDMAPMD_OP(allmulticast_disable);
RDMAPMD_OP(mac_addr_add);
RDMAPMD_OP(mac_addr_set);
RDMAPMD_OP(mac_addr_remove);
RDMAPMD_OP(set_mc_addr_list);
RDMAPMD_OP(vlan_filter_set);
RDMAPMD_OP(vlan_offload_set);
RDMAPMD_OP(vlan_strip_queue_set);

/* rss.c */
RDMAPMD_OP(rss_hash_conf_get);
RDMAPMD_OP(reta_query);
RDMAPMD_OP(rss_hash_update);
RDMAPMD_OP(reta_update);
int rdmapmd_rss_configure(struct rdmapmd_port *port, struct rdmapmd_filters *filters);

/* rx.c */
RDMAPMD_OP(dev_supported_ptypes_get);
RDMAPMD_OP(rxq_info_get);
RDMAPMD_OP(rx_burst_mode_get);
RDMAPMD_OP(eth_rx_descriptor_dump);
RDMAPMD_OP(rx_queue_setup);
RDMAPMD_OP(rx_queue_release);
RDMAPMD_OP(rx_queue_start);
RDMAPMD_OP(rx_queue_stop);
void rdmapmd_rx_describe(const struct rdmapmd_port *port, struct rte_eth_dev_info *info);

/* rx_interrupt.c */
RDMAPMD_OP(rx_queue_intr_disable);
RDMAPMD_OP(rx_queue_intr_enable);
int rdmapmd_rx_intr_open(struct rte_eth_dev *dev);
void rdmapmd_rx_intr_close(struct rte_eth_dev *dev);
/* Have the interrupt of queue @id listen to the CQ that it has now. */
int rdmapmd_rx_intr_watch(struct rte_eth_dev *dev, uint16_t id);

/* tx.c */
RDMAPMD_OP(txq_info_get);
RDMAPMD_OP(tx_burst_mode_get);
RDMAPMD_OP(eth_tx_descriptor_dump);
RDMAPMD_OP(tx_queue_setup);
RDMAPMD_OP(tx_queue_release);
RDMAPMD_OP(tx_queue_start);
RDMAPMD_OP(tx_queue_stop);
RDMAPMD_OP(set_queue_rate_limit);
RDMAPMD_OP(tx_done_cleanup);
void rdmapmd_tx_describe(const struct rdmapmd_port *port, struct rte_eth_dev_info *info);

/* stats.c */
RDMAPMD_OP(stats_get);
RDMAPMD_OP(stats_reset);
void rdmapmd_stats_release_rxq(struct rdmapmd_port *port, uint16_t id);
void rdmapmd_stats_release_txq(struct rdmapmd_port *port, uint16_t id);
/* The drops by cause and the resets of all queues since the last reset: first Rx, then Tx. */
void rdmapmd_stats_events(const struct rdmapmd_port *port, uint64_t sums[RDMAPMD_MAX_EVENTS]);
int rdmapmd_out_of_buffer(struct rdmapmd_port *port, uint64_t *count);

/* xstats.c */
RDMAPMD_OP(xstats_get);
RDMAPMD_OP(xstats_get_names);
RDMAPMD_OP(xstats_reset);
void rdmapmd_xstats_init(struct rdmapmd_port *port);

/* report.c */
RDMAPMD_OP(eth_dev_priv_dump);

/* telemetry.c */
void rdmapmd_telemetry_init(void);

#endif
