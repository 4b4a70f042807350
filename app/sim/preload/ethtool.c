/* SPDX-License-Identifier: BSD-3-Clause */

#include "ethtool.h"

#include <errno.h>
#include <stdio.h>

#include <linux/ethtool.h>

#include "process.h"

#define MAX_STATISTICS 32

struct statistics {
	unsigned int count;
	char names[MAX_STATISTICS][ETH_GSTRING_LEN];
	uint64_t values[MAX_STATISTICS];
};

static void
add(struct statistics *statistics, const char *name, uint64_t value)
{
	snprintf(statistics->names[statistics->count], ETH_GSTRING_LEN, "%s", name);
	statistics->values[statistics->count++] = value;
}

static void
add_traffic(struct statistics *statistics, const struct port *port)
{
	static const char *const casts[] = {"unicast", "multicast", "broadcast"};
	char name[ETH_GSTRING_LEN];

	for (int cast = 0; cast < CAST_COUNT; cast++) {
		for (int direction = RX; direction <= TX; direction++) {
			const char *prefix = direction == RX ? "rx" : "tx";

			snprintf(name, sizeof(name), "%s_vport_%s_packets", prefix, casts[cast]);
			add(statistics, name, port->traffic[direction][cast].packets);
			snprintf(name, sizeof(name), "%s_vport_%s_bytes", prefix, casts[cast]);
			add(statistics, name, port->traffic[direction][cast].bytes);
		}
	}
}

static struct statistics
gather_statistics(const struct port *port)
{
	static const struct rdmapmd_sim_counters unread;
	const struct rdmapmd_sim_counters *counters = &port->counters;
	struct statistics statistics = {0};

	/* These two are about the kernel's own queues, which here never fail. */
	add(&statistics, "rx_wqe_err", 0);
	add(&statistics, "rx_out_of_buffer", 0);
	add_traffic(&statistics, port);
	/* The kernel lists the port's counters for a function that cannot read them too. */
	if (shared->config.function != PHYSICAL_FUNCTION)
		counters = &unread;
	add(&statistics, "tx_packets_phy", counters->tx_frames);
	add(&statistics, "rx_packets_phy", counters->rx_frames);
	add(&statistics, "rx_crc_errors_phy", 0);
	add(&statistics, "tx_bytes_phy", counters->tx_bytes + counters->tx_frames * ETH_FCS_LEN);
	add(&statistics, "rx_bytes_phy", counters->rx_bytes + counters->rx_frames * ETH_FCS_LEN);
	add(&statistics, "rx_in_range_len_errors_phy", 0);
	add(&statistics, "rx_oversize_pkts_phy", counters->rx_dropped_oversize);
	add(&statistics, "rx_symbol_err_phy", 0);
	add(&statistics, "rx_discards_phy", counters->rx_dropped_backlog);
	add(&statistics, "tx_discards_phy", counters->tx_dropped);
	add(&statistics, "tx_errors_phy", 0);
	return statistics;
}

static int
get_driver_info(unsigned int number, struct ethtool_drvinfo *info)
{
	const struct port *port = &shared->ports[number];
	const uint16_t *firmware = nic_profile()->firmware;

	*info = (struct ethtool_drvinfo){.cmd = ETHTOOL_GDRVINFO,
					 .n_stats = gather_statistics(port).count};
	snprintf(info->driver, sizeof(info->driver),
		 port->kind == PORT_FOREIGN ? "mlx4_en" : "mlx5_core");
	snprintf(info->version, sizeof(info->version), "rdmapmd-sim");
	snprintf(info->fw_version, sizeof(info->fw_version), "%u.%u.%04u (%s)", firmware[0],
		 firmware[1], firmware[2], nic_profile()->board);
	snprintf(info->bus_info, sizeof(info->bus_info), PCI_ADDRESS_FORMAT, number);
	return 0;
}

static int
get_set_info(const struct port *port, struct ethtool_sset_info *info)
{
	if (info->sset_mask != 1 << ETH_SS_STATS)
		return ETHTOOL_ASK_KERNEL;
	info->data[0] = gather_statistics(port).count;
	return 0;
}

static int
get_strings(const struct port *port, struct ethtool_gstrings *strings)
{
	struct statistics statistics = gather_statistics(port);

	if (strings->string_set != ETH_SS_STATS)
		return ETHTOOL_ASK_KERNEL;
	strings->len = statistics.count;
	memcpy(strings->data, statistics.names, statistics.count * sizeof(statistics.names[0]));
	return 0;
}

static int
get_statistics(const struct port *port, struct ethtool_stats *stats)
{
	struct statistics statistics = gather_statistics(port);

	stats->n_stats = statistics.count;
	memcpy(stats->data, statistics.values, statistics.count * sizeof(statistics.values[0]));
	return 0;
}

int
ethtool_run(unsigned int number, void *request)
{
	struct port *port = &shared->ports[number];

	switch (*(uint32_t *)request) {
	case ETHTOOL_GDRVINFO:
		return get_driver_info(number, request);
	case ETHTOOL_GSSET_INFO:
		return get_set_info(port, request);
	case ETHTOOL_GSTRINGS:
		return get_strings(port, request);
	case ETHTOOL_GSTATS:
		return get_statistics(port, request);
	default:
		return ethtool_link_run(number, request);
	}
}
