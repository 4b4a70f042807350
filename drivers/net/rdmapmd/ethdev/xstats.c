/* SPDX-License-Identifier: BSD-3-Clause */
/* The extended statistics: the registry, the mp2mr tables, and the port's hardware counters. */
#include "ethdev.h"

#include <stdarg.h>

#include "port/rxq.h"
#include "port/txq.h"

/* The name that net_mlx5 gives each counter, and the kernel's. */
static const char *const hw_names[][2] = {
	{"rx_unicast_packets", "rx_vport_unicast_packets"},
	{"rx_unicast_bytes", "rx_vport_unicast_bytes"},
	{"rx_multicast_packets", "rx_vport_multicast_packets"},
	{"rx_multicast_bytes", "rx_vport_multicast_bytes"},
	{"rx_broadcast_packets", "rx_vport_broadcast_packets"},
	{"rx_broadcast_bytes", "rx_vport_broadcast_bytes"},
	{"tx_unicast_packets", "tx_vport_unicast_packets"},
	{"tx_unicast_bytes", "tx_vport_unicast_bytes"},
	{"tx_multicast_packets", "tx_vport_multicast_packets"},
	{"tx_multicast_bytes", "tx_vport_multicast_bytes"},
	{"tx_broadcast_packets", "tx_vport_broadcast_packets"},
	{"tx_broadcast_bytes", "tx_vport_broadcast_bytes"},
	{"rx_phy_packets", "rx_packets_phy"},
	{"rx_phy_bytes", "rx_bytes_phy"},
	{"rx_phy_discard_packets", "rx_discards_phy"},
	{"rx_phy_crc_errors", "rx_crc_errors_phy"},
	{"rx_phy_in_range_len_errors", "rx_in_range_len_errors_phy"},
	{"rx_phy_symbol_errors", "rx_symbol_err_phy"},
	{"rx_wqe_errors", "rx_wqe_err"},
	{"tx_phy_packets", "tx_packets_phy"},
	{"tx_phy_bytes", "tx_bytes_phy"},
	{"tx_phy_discard_packets", "tx_discards_phy"},
	{"tx_phy_errors", "tx_errors_phy"},
};
static_assert(RTE_DIM(hw_names) <= RDMAPMD_HW_COUNTERS, "each has a baseline");

/* Names and values come from one walk, so they cannot get out of step. */
struct listing {
	struct rte_eth_xstat_name *names;
	struct rte_eth_xstat *values;
	unsigned int size;
	unsigned int count;
};

static void __rte_format_printf(3, 4)
	list_one(struct listing *listing, uint64_t value, const char *name, ...)
{
	unsigned int id = listing->count++;
	va_list args;

	if (id >= listing->size)
		return;
	if (listing->values != NULL)
		listing->values[id] = (struct rte_eth_xstat){id, value};
	va_start(args, name);
	if (listing->names != NULL) /* NOLINTNEXTLINE(clang-analyzer-valist.*) */
		vsnprintf(listing->names[id].name, sizeof(listing->names[id].name), name, args);
	va_end(args);
}

/* Counters that cannot be read keep their latest values. Returns which were read. */
static uint64_t
read_hardware(struct rdmapmd_port *port)
{
	const char *kernel_names[RTE_DIM(hw_names)];
	uint64_t found;

	for (size_t i = 0; i < RTE_DIM(hw_names); i++)
		kernel_names[i] = hw_names[i][1];
	rdmapmd_netdev_get_counters(port->ifindex, kernel_names, RTE_DIM(kernel_names),
				    port->baseline.hw_latest, &found);
	return found;
}

static void
list_hardware(struct rdmapmd_port *port, struct listing *listing)
{
	const struct rdmapmd_baseline *baseline = &port->baseline;
	uint64_t out_of_buffer = 0;

	if (listing->values != NULL) {
		read_hardware(port);
		rdmapmd_out_of_buffer(port, &out_of_buffer);
	}
	if (baseline->has_out_of_buffer)
		list_one(listing, out_of_buffer, "rx_out_of_buffer");
	for (size_t i = 0; i < RTE_DIM(hw_names); i++)
		if (baseline->hw_found & RTE_BIT64(i))
			list_one(listing, baseline->hw_latest[i] - baseline->hw[i], "%s",
				 hw_names[i][0]);
}

static void
list_events(const struct rdmapmd_port *port, struct listing *listing)
{
	uint64_t sums[RDMAPMD_MAX_EVENTS];

	rdmapmd_stats_events(port, sums);
	for (int i = 0; i < RDMAPMD_RX_EVENTS; i++)
		list_one(listing, sums[i], "%s", rdmapmd_rx_event_names[i]);
	for (int i = 0; i < RDMAPMD_TX_EVENTS; i++)
		list_one(listing, sums[RDMAPMD_RX_EVENTS + i], "%s", rdmapmd_tx_event_names[i]);
}

static int
list_all(struct rdmapmd_port *port, struct listing *listing)
{
	const struct rdmapmd_registry *registry = port->registry;

	list_one(listing, registry->registrations - port->baseline.registrations,
		 "mr_registrations");
	list_one(listing, registry->deregistrations - port->baseline.deregistrations,
		 "mr_deregistrations");
	list_one(listing, registry->pinned_bytes, "mr_pinned_bytes");
	list_hardware(port, listing);
	list_events(port, listing);
	for (uint16_t i = 0; i < port->data->nb_tx_queues; i++) {
		const struct rdmapmd_txq *queue = rdmapmd_txq(port, i);

		list_one(listing, queue ? queue->ring.mp2mr.misses - queue->misses_baseline : 0,
			 "tx_q%u_mp2mr_misses", i);
		list_one(listing,
			 queue ? queue->ring.mp2mr.evictions - queue->evictions_baseline : 0,
			 "tx_q%u_mp2mr_evictions", i);
	}
	return (int)listing->count;
}

int
rdmapmd_op_xstats_get(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);

	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		rdmapmd_registry_collect(port->registry);
	return list_all(port, &(struct listing){.values = xstats, .size = size});
}

int
rdmapmd_op_xstats_get_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names,
			    unsigned int size)
{
	return list_all(rdmapmd_port(dev), &(struct listing){.names = names, .size = size});
}

int
rdmapmd_op_xstats_reset(struct rte_eth_dev *dev)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	uint64_t events[RDMAPMD_MAX_EVENTS];

	rdmapmd_stats_events(port, events);
	for (size_t i = 0; i < RTE_DIM(events); i++)
		port->baseline.events[i] -= events[i];
	read_hardware(port);
	memcpy(port->baseline.hw, port->baseline.hw_latest, sizeof(port->baseline.hw));
	port->baseline.registrations = port->registry->registrations;
	port->baseline.deregistrations = port->registry->deregistrations;
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++) {
		struct rdmapmd_txq *queue = rdmapmd_txq(port, i);

		if (queue == NULL)
			continue;
		queue->misses_baseline = queue->ring.mp2mr.misses;
		queue->evictions_baseline = queue->ring.mp2mr.evictions;
	}
	return rdmapmd_op_stats_reset(dev);
}

/* The list of counters is fixed here, so that their ids never move. */
void
rdmapmd_xstats_init(struct rdmapmd_port *port)
{
	struct rdmapmd_baseline *baseline = &port->baseline;
	uint64_t out_of_buffer;

	baseline->hw_found = read_hardware(port);
	memcpy(baseline->hw, baseline->hw_latest, sizeof(baseline->hw));
	baseline->has_out_of_buffer = rdmapmd_out_of_buffer(port, &out_of_buffer) == 0;
	baseline->out_of_buffer_base = out_of_buffer;
}
