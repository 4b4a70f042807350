/* SPDX-License-Identifier: BSD-3-Clause */
#include "serial.h"

#include "interlock.h"
#include "os/trace.h"

typedef struct rte_eth_dev *dev_ptr;

static struct eth_dev_ops plain_ops[2]; /* a secondary's, and the primary's */

/* Not from dev->data, which a secondary finds wiped once the primary has closed the port. */
static uint16_t
id_of(const struct rte_eth_dev *dev)
{
	return dev - rte_eth_devices;
}

/* NULL if the port is gone. */
static const struct eth_dev_ops *
enter(const struct rte_eth_dev *dev)
{
	bool primary = rte_eal_process_type() == RTE_PROC_PRIMARY;

	if (!primary &&
	    !rdmapmd_interlock_enter(rdmapmd_interlock(id_of(dev), RDMAPMD_GUARDED_PORT, 0)))
		return NULL;
	rdmapmd_port_enter(rdmapmd_port(dev));
	return &plain_ops[primary];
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

/* After an operation that may have started queues, or failed to stop them. */
static int
admit_and_leave(dev_ptr dev, const char *op, int result)
{
	rdmapmd_interlocks_admit(rdmapmd_port(dev));
	return leave(dev, op, result);
}

/*
 * A burst's free callback may want the port's lock, so the wait for secondaries comes before it.
 * It is repeated inside, since another thread may have admitted them again.
 */
static const struct eth_dev_ops *
enter_to_stop(dev_ptr dev, enum rdmapmd_guarded kind, uint16_t id, uint16_t count)
{
	const struct eth_dev_ops *ops;

	rdmapmd_interlock_bar(id_of(dev), kind, id, count);
	ops = enter(dev);
	rdmapmd_interlock_bar(id_of(dev), kind, id, count);
	return ops;
}

/* The lock is about to be freed, so nothing may wait for it by then. */
static int
serial_dev_close(dev_ptr dev)
{
	rdmapmd_port_publish(id_of(dev), NULL);
	rdmapmd_interlocks_close(id_of(dev));
	return plain_ops[1].dev_close(dev);
}

static struct eth_dev_ops serial_ops = {.dev_close = serial_dev_close};

/* Each of these defines a wrapper, and enters it in serial_ops before any table is filled. */
#define SERIAL_AS(op, params, args, entry, exit)                             \
	static int serial_##op params                                        \
	{                                                                    \
		const struct eth_dev_ops *ops = entry;                       \
		return ops != NULL ? exit(dev, #op, ops->op args) : -ENODEV; \
	}                                                                    \
	RTE_INIT_PRIO(list_##op, CLASS)                                      \
	{                                                                    \
		serial_ops.op = serial_##op;                                 \
	}
#define SERIAL(op, params, args) SERIAL_AS(op, params, args, enter(dev), leave)
#define SERIAL_START(op, params, args) SERIAL_AS(op, params, args, enter(dev), admit_and_leave)
#define SERIAL_STOP(op, kind)                                                              \
	SERIAL_AS(op, (dev_ptr dev, uint16_t a), (dev, a), enter_to_stop(dev, kind, a, 1), \
		  admit_and_leave)
#define SERIAL_VOID(op, params, args)                       \
	static void serial_##op params                      \
	{                                                   \
		const struct eth_dev_ops *ops = enter(dev); \
		if (ops != NULL) {                          \
			ops->op args;                       \
			leave(dev, #op, 0);                 \
		}                                           \
	}                                                   \
	RTE_INIT_PRIO(list_##op, CLASS)                     \
	{                                                   \
		serial_ops.op = serial_##op;                \
	}

/* clang-format off */
SERIAL_AS(dev_stop, (dev_ptr dev), (dev),
	enter_to_stop(dev, RDMAPMD_GUARDED_RXQ, 0, RDMAPMD_ALL_QUEUES), admit_and_leave)
SERIAL(dev_configure, (dev_ptr dev), (dev))
SERIAL_START(dev_start, (dev_ptr dev), (dev))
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
SERIAL_START(rx_queue_start, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL_STOP(rx_queue_stop, RDMAPMD_GUARDED_RXQ)
SERIAL_START(tx_queue_start, (dev_ptr dev, uint16_t a), (dev, a))
SERIAL_STOP(tx_queue_stop, RDMAPMD_GUARDED_TXQ)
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
SERIAL_START(tx_queue_setup, (dev_ptr dev, uint16_t a, uint16_t b, unsigned int c,
	const struct rte_eth_txconf *d),
	(dev, a, b, c, d))
SERIAL_START(rx_queue_setup, (dev_ptr dev, uint16_t a, uint16_t b, unsigned int c,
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
	void (*serial)(void);
	void (*op)(void);

	plain_ops[primary] = *ops;
	/* The table is nothing but function pointers. */
	for (size_t at = 0; at < sizeof(*ops); at += sizeof(op)) {
		memcpy(&op, RTE_PTR_ADD(ops, at), sizeof(op));
		memcpy(&serial, RTE_PTR_ADD(&serial_ops, at), sizeof(op));
		if (op != NULL && serial != NULL)
			memcpy(RTE_PTR_ADD(ops, at), &serial, sizeof(op));
	}
}
