/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's private dump. */
#include "report.h"

#include <inttypes.h>

#include "ethdev.h"
#include "flow/rule.h"
#include "port/rxq.h"

static void
dump_region(const struct rdmapmd_region_info *info, void *file)
{
	fprintf(file, "  region %s: %#" PRIxPTR "-%#" PRIxPTR ", lkey %#x, %s, %u references%s\n",
		info->owner, info->range.start, info->range.end, info->lkey,
		info->writable ? "writable" : "read-only", info->references,
		info->dead ? ", waiting for the NIC" : "");
}

/* The name comes from the registry, since the pool itself may be freed at any time. */
static void
name_entries(const struct rdmapmd_region_info *info, void *arg)
{
	struct rdmapmd_mp2mr_report *table = arg;

	for (int i = 0; i < table->count; i++)
		if (rte_be_to_cpu_32(table->entries[i].lkey) == info->lkey)
			snprintf(table->owners[i], sizeof(table->owners[i]), "%s", info->owner);
}

void
rdmapmd_mp2mr_report(struct rdmapmd_port *port, uint16_t queue_id,
		     struct rdmapmd_mp2mr_report *table)
{
	memset(table, 0, sizeof(*table));
	table->count = rdmapmd_txq_table(port, queue_id, table->entries);
	rdmapmd_registry_list(port->registry, name_entries, table);
}

static void
dump_indices(FILE *file, const char *const *names, const uint32_t *values, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		fprintf(file, "%s %s %u", i == 0 ? "   " : ",", names[i], values[i]);
	fputc('\n', file);
}

static void
dump_rxq(const struct rdmapmd_rxq *queue, FILE *file)
{
	uint32_t indices[RDMAPMD_RX_INDICES];

	fprintf(file, "  Rx queue %u: %u descriptors posted%s\n", queue->ring.queue_id,
		queue->ring.posted - queue->ring.consumed, queue->ring.failed ? ", failed" : "");
	rdmapmd_rxq_indices(queue, indices);
	dump_indices(file, rdmapmd_rx_index_names, indices, RTE_DIM(indices));
}

static void
dump_rule(void *file, const char *text)
{
	fprintf(file, "  rule %s\n", text);
}

static void
dump_txq(struct rdmapmd_port *port, uint16_t id, FILE *file)
{
	const struct rdmapmd_tx_ring *ring = &rdmapmd_txq(port, id)->ring;
	struct rdmapmd_mp2mr_report table = {0};
	uint32_t indices[RDMAPMD_TX_INDICES];

	fprintf(file, "  Tx queue %u: holds %u of %u mbufs, %u blocks in flight\n", id,
		ring->head - ring->tail, ring->size, ring->posted - ring->done);
	rdmapmd_txq_indices(rdmapmd_txq(port, id), indices);
	dump_indices(file, rdmapmd_tx_index_names, indices, RTE_DIM(indices));
	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		rdmapmd_mp2mr_report(port, id, &table);
	for (int i = 0; i < table.count; i++)
		fprintf(file, "    mp2mr %s: %#" PRIxPTR "-%#" PRIxPTR ", lkey %#x\n",
			table.owners[i], table.entries[i].start, table.entries[i].end,
			rte_be_to_cpu_32(table.entries[i].lkey));
}

int
rdmapmd_op_eth_dev_priv_dump(struct rte_eth_dev *dev, FILE *file)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rdmapmd_device *device = port->device;
	char iface[IF_NAMESIZE] = "gone";

	if_indextoname(port->ifindex, iface);
	fprintf(file, "%s: %s port %u, interface %s%s%s, firmware %s, %" PRIu64 " bytes pinned\n",
		port->name, device->name, port->ib_port, iface,
		port->is_vf ? ", virtual function" : "", port->shared ? ", shared" : "",
		device->caps.firmware, (uint64_t)port->registry->pinned_bytes);
	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		rdmapmd_registry_list(port->registry, dump_region, file);
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++)
		if (rdmapmd_rxq(port, i) != NULL)
			dump_rxq(rdmapmd_rxq(port, i), file);
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		if (rdmapmd_txq(port, i) != NULL)
			dump_txq(port, i, file);
	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		rdmapmd_rules_list(port, dump_rule, file);
	return 0;
}
