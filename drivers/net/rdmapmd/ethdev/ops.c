/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The two tables of operations. A control operation is safe from any thread, since it runs under
 * the port's lock, and from any process, by the interlocks. The data path takes neither here.
 */
#include "ethdev.h"

#include "flow/flow.h"
#include "os/trace.h"
#include "port/rxq.h"
#include "secondary/queue.h"
#include "secondary/secondary.h"

typedef struct rte_eth_dev *dev_ptr;

/* Not from dev->data, which a secondary finds wiped once the primary has closed the port. */
static uint16_t
id_of(const struct rte_eth_dev *dev)
{
	return dev - rte_eth_devices;
}

/* False if the port is gone. */
static bool
enter(const struct rte_eth_dev *dev)
{
	if (rte_eal_process_type() != RTE_PROC_PRIMARY &&
	    !rdmapmd_interlock_enter(rdmapmd_interlock(id_of(dev), RDMAPMD_GUARDED_PORT, 0)))
		return false;
	rdmapmd_port_enter(rdmapmd_port(dev));
	return true;
}

static int
leave(const struct rte_eth_dev *dev, const char *op, int result)
{
	rdmapmd_port_leave(rdmapmd_port(dev));
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		rdmapmd_interlock_leave(rdmapmd_interlock(id_of(dev), RDMAPMD_GUARDED_PORT, 0));
	rdmapmd_trace_op(id_of(dev), op, result);
	return result;
}

/* The primary's operations that change a queue's state, or what the event handler reads. */
static bool
enter_queues(dev_ptr dev)
{
	enter(dev);
	rdmapmd_port_enter_queues(rdmapmd_port(dev));
	return true;
}

static int
leave_queues(dev_ptr dev, const char *op, int result)
{
	rdmapmd_port_leave_queues(rdmapmd_port(dev));
	return leave(dev, op, result);
}

/* After one that may have started queues, or failed to stop them. */
static int
admit_and_leave(dev_ptr dev, const char *op, int result)
{
	rdmapmd_interlocks_admit(rdmapmd_port(dev));
	return leave_queues(dev, op, result);
}

/*
 * A burst's free callback may want the port's lock, so the wait for secondaries comes before it.
 * It is repeated inside, since another thread may have admitted them again.
 */
static bool
enter_to_stop(dev_ptr dev, enum rdmapmd_guarded kind, uint16_t id, uint16_t count)
{
	rdmapmd_interlock_bar(id_of(dev), kind, id, count);
	enter_queues(dev);
	rdmapmd_interlock_bar(id_of(dev), kind, id, count);
	return true;
}

/* The lock is about to be freed, so nothing may wait for it by then. */
static int
serial_dev_close(dev_ptr dev)
{
	rdmapmd_port_publish(id_of(dev), NULL);
	rdmapmd_interlocks_close(id_of(dev));
	return rdmapmd_op_dev_close(dev);
}

/* Each of these defines serial_OP(), which calls rdmapmd_op_OP() between @entry and @exit. */
#define SERIAL_AS(op, params, args, entry, exit)                                 \
	static int serial_##op params                                            \
	{                                                                        \
		return (entry) ? exit(dev, #op, rdmapmd_op_##op args) : -ENODEV; \
	}
#define SERIAL(op, params, args) SERIAL_AS(op, params, args, enter(dev), leave)
#define SERIAL_QUEUES(op, params, args) \
	SERIAL_AS(op, params, args, enter_queues(dev), admit_and_leave)
#define SERIAL_STOP(op, kind)                                                              \
	SERIAL_AS(op, (dev_ptr dev, uint16_t a), (dev, a), enter_to_stop(dev, kind, a, 1), \
		  admit_and_leave)
#define SERIAL_VOID(op, params, args, entry, exit) \
	static void serial_##op params             \
	{                                          \
		if (entry(dev)) {                  \
			rdmapmd_op_##op args;      \
			exit(dev, #op, 0);         \
		}                                  \
	}

/* clang-format off */
SERIAL_AS(dev_stop, (dev_ptr dev), (dev),
	enter_to_stop(dev, RDMAPMD_GUARDED_RXQ, 0, RDMAPMD_ALL_QUEUES), admit_and_leave)
SERIAL_QUEUES(dev_configure, (dev_ptr dev), (dev))
SERIAL_QUEUES(dev_start, (dev_ptr dev), (dev))
SERIAL_QUEUES(dev_reset, (dev_ptr dev), (dev))
SERIAL(dev_set_link_up, (dev_ptr dev), (dev))
SERIAL(dev_set_link_down, (dev_ptr dev), (dev))
SERIAL(promiscuous_enable, (dev_ptr dev), (dev))
SERIAL(promiscuous_disable, (dev_ptr dev), (dev))
SERIAL(allmulticast_enable, (dev_ptr dev), (dev))
SERIAL(allmulticast_disable, (dev_ptr dev), (dev))
SERIAL(stats_reset, (dev_ptr dev), (dev))
SERIAL(xstats_reset, (dev_ptr dev), (dev))
SERIAL(link_update, (dev_ptr dev, int a), (dev, a))
SERIAL_QUEUES(mtu_set, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL_QUEUES(vlan_offload_set, (dev_ptr dev, int a), (dev, a))
SERIAL_QUEUES(rx_queue_start, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL_STOP(rx_queue_stop, RDMAPMD_GUARDED_RXQ)
SERIAL_QUEUES(tx_queue_start, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL_STOP(tx_queue_stop, RDMAPMD_GUARDED_TXQ)
SERIAL(dev_infos_get, (dev_ptr dev, struct rte_eth_dev_info *a), (dev, a))
SERIAL(flow_ctrl_set, (dev_ptr dev, struct rte_eth_fc_conf *a), (dev, a))
SERIAL(mac_addr_set, (dev_ptr dev, struct rte_ether_addr *a), (dev, a))
SERIAL(rss_hash_update, (dev_ptr dev, struct rte_eth_rss_conf *a), (dev, a))
SERIAL(rss_hash_conf_get, (dev_ptr dev, struct rte_eth_rss_conf *a), (dev, a))
SERIAL(eth_dev_priv_dump, (dev_ptr dev, FILE *a), (dev, a))
SERIAL(fec_set, (dev_ptr dev, uint32_t a), (dev, a))
SERIAL(vlan_filter_set, (dev_ptr dev, uint16_t a, int b), (dev, a, b))
SERIAL_QUEUES(set_queue_rate_limit, (dev_ptr dev, uint16_t a, uint32_t b), (dev, a, b))
SERIAL(set_mc_addr_list, (dev_ptr dev, struct rte_ether_addr *a, uint32_t b), (dev, a, b))
SERIAL(reta_update, (dev_ptr dev, struct rte_eth_rss_reta_entry64 *a, uint16_t b), (dev, a, b))
SERIAL(reta_query, (dev_ptr dev, struct rte_eth_rss_reta_entry64 *a, uint16_t b), (dev, a, b))
SERIAL(xstats_get, (dev_ptr dev, struct rte_eth_xstat *a, unsigned int b), (dev, a, b))
SERIAL(xstats_get_names, (dev_ptr dev, struct rte_eth_xstat_name *a, unsigned int b), (dev, a, b))
SERIAL(rx_burst_mode_get, (dev_ptr dev, uint16_t a, struct rte_eth_burst_mode *b), (dev, a, b))
SERIAL(tx_burst_mode_get, (dev_ptr dev, uint16_t a, struct rte_eth_burst_mode *b), (dev, a, b))
SERIAL(mac_addr_add, (dev_ptr dev, struct rte_ether_addr *a, uint32_t b, uint32_t c),
	(dev, a, b, c))
SERIAL_QUEUES(tx_queue_setup, (dev_ptr dev, uint16_t a, uint16_t b, unsigned int c,
	const struct rte_eth_txconf *d),
	(dev, a, b, c, d))
SERIAL_QUEUES(rx_queue_setup, (dev_ptr dev, uint16_t a, uint16_t b, unsigned int c,
	const struct rte_eth_rxconf *d, struct rte_mempool *e),
	(dev, a, b, c, d, e))
SERIAL(stats_get, RDMAPMD_STATS_PARAMS, RDMAPMD_STATS_ARGS)
SERIAL(is_removed, (dev_ptr dev), (dev))
SERIAL(fw_version_get, (dev_ptr dev, char *a, size_t b), (dev, a, b))
SERIAL(flow_ctrl_get, (dev_ptr dev, struct rte_eth_fc_conf *a), (dev, a))
SERIAL(fec_get, (dev_ptr dev, uint32_t *a), (dev, a))
SERIAL(fec_get_capability, (dev_ptr dev, struct rte_eth_fec_capa *a, unsigned int b), (dev, a, b))
SERIAL(get_module_info, (dev_ptr dev, struct rte_eth_dev_module_info *a), (dev, a))
SERIAL(get_module_eeprom, (dev_ptr dev, struct rte_dev_eeprom_info *a), (dev, a))
SERIAL(eth_rx_descriptor_dump, (const struct rte_eth_dev *dev, uint16_t a, uint16_t b, uint16_t c,
	FILE *d),
	(dev, a, b, c, d))
SERIAL(eth_tx_descriptor_dump, (const struct rte_eth_dev *dev, uint16_t a, uint16_t b, uint16_t c,
	FILE *d),
	(dev, a, b, c, d))
SERIAL_VOID(mac_addr_remove, (dev_ptr dev, uint32_t a), (dev, a),
	enter, leave)
SERIAL_VOID(rx_queue_release, (dev_ptr dev, uint16_t a), (dev, a),
	enter_queues, leave_queues)
SERIAL_VOID(tx_queue_release, (dev_ptr dev, uint16_t a), (dev, a),
	enter_queues, leave_queues)
SERIAL_VOID(vlan_strip_queue_set, (dev_ptr dev, uint16_t a, int b), (dev, a, b),
	enter_queues, leave_queues)
SERIAL_VOID(rxq_info_get, (dev_ptr dev, uint16_t a, struct rte_eth_rxq_info *b), (dev, a, b),
	enter, leave)
SERIAL_VOID(txq_info_get, (dev_ptr dev, uint16_t a, struct rte_eth_txq_info *b), (dev, a, b),
	enter, leave)

/* These only read shared memory or ask the kernel, so any process can do them. */
#define ANY_PROCESS_OPS \
	.dev_infos_get = serial_dev_infos_get, \
	.fw_version_get = serial_fw_version_get, \
	.stats_get = serial_stats_get, \
	.stats_reset = serial_stats_reset, \
	.xstats_get = serial_xstats_get, \
	.xstats_get_names = serial_xstats_get_names, \
	.xstats_reset = serial_xstats_reset, \
	.eth_dev_priv_dump = serial_eth_dev_priv_dump, \
	.dev_supported_ptypes_get = rdmapmd_op_dev_supported_ptypes_get, \
	.rxq_info_get = serial_rxq_info_get, \
	.rx_burst_mode_get = serial_rx_burst_mode_get, \
	.eth_rx_descriptor_dump = serial_eth_rx_descriptor_dump, \
	.txq_info_get = serial_txq_info_get, \
	.tx_burst_mode_get = serial_tx_burst_mode_get, \
	.eth_tx_descriptor_dump = serial_eth_tx_descriptor_dump, \
	.link_update = serial_link_update, \
	.flow_ctrl_get = serial_flow_ctrl_get, \
	.fec_get_capability = serial_fec_get_capability, \
	.fec_get = serial_fec_get, \
	.get_module_info = serial_get_module_info, \
	.get_module_eeprom = serial_get_module_eeprom, \
	.is_removed = serial_is_removed, \
	.rss_hash_conf_get = serial_rss_hash_conf_get, \
	.reta_query = serial_reta_query
/* clang-format on */

const struct eth_dev_ops rdmapmd_primary_ops = {
	ANY_PROCESS_OPS,
	.dev_configure = serial_dev_configure,
	.dev_stop = serial_dev_stop,
	.dev_start = serial_dev_start,
	.dev_reset = serial_dev_reset,
	.dev_close = serial_dev_close,
	.rx_metadata_negotiate = rdmapmd_op_rx_metadata_negotiate,
	.udp_tunnel_port_add = rdmapmd_op_udp_tunnel_port_add,
	.promiscuous_enable = serial_promiscuous_enable,
	.promiscuous_disable = serial_promiscuous_disable,
	.allmulticast_enable = serial_allmulticast_enable,
	.allmulticast_disable = serial_allmulticast_disable,
	.mac_addr_add = serial_mac_addr_add,
	.mac_addr_set = serial_mac_addr_set,
	.mac_addr_remove = serial_mac_addr_remove,
	.set_mc_addr_list = serial_set_mc_addr_list,
	.vlan_filter_set = serial_vlan_filter_set,
	.vlan_offload_set = serial_vlan_offload_set,
	.vlan_strip_queue_set = serial_vlan_strip_queue_set,
	.dev_set_link_up = serial_dev_set_link_up,
	.dev_set_link_down = serial_dev_set_link_down,
	.mtu_set = serial_mtu_set,
	.flow_ctrl_set = serial_flow_ctrl_set,
	.fec_set = serial_fec_set,
	.read_clock = rdmapmd_op_read_clock,
	.rss_hash_update = serial_rss_hash_update,
	.reta_update = serial_reta_update,
	.rx_queue_setup = serial_rx_queue_setup,
	.rx_queue_release = serial_rx_queue_release,
	.rx_queue_start = serial_rx_queue_start,
	.rx_queue_stop = serial_rx_queue_stop,
	.rx_queue_intr_disable = rdmapmd_op_rx_queue_intr_disable,
	.rx_queue_intr_enable = rdmapmd_op_rx_queue_intr_enable,
	.tx_queue_setup = serial_tx_queue_setup,
	.tx_queue_release = serial_tx_queue_release,
	.tx_queue_start = serial_tx_queue_start,
	.tx_queue_stop = serial_tx_queue_stop,
	.set_queue_rate_limit = serial_set_queue_rate_limit,
	.tx_done_cleanup = rdmapmd_op_tx_done_cleanup,
	.get_monitor_addr = rdmapmd_rx_monitor_addr,
	.flow_ops_get = rdmapmd_flow_ops_get,
};

const struct eth_dev_ops rdmapmd_secondary_ops = {
	ANY_PROCESS_OPS,
	.dev_close = rdmapmd_secondary_detach,
	.read_clock = rdmapmd_secondary_read_clock,
	.get_monitor_addr = rdmapmd_handle_monitor_addr,
	.tx_done_cleanup = rdmapmd_handle_tx_done_cleanup,
};
