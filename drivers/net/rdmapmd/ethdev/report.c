/* SPDX-License-Identifier: BSD-3-Clause */
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>

#include <rte_telemetry.h>

#include "port/rxq.h"
#include "port/txq.h"

/* A telemetry reply holds 16 KiB. */
#define REGIONS_PER_REPLY 64u

static void
dump_region(const struct rdmapmd_region_info *info, void *file)
{
	fprintf(file, "  region %s: %#" PRIxPTR "-%#" PRIxPTR ", lkey %#x, %s, %u references%s\n",
		info->owner, info->range.start, info->range.end, info->lkey,
		info->writable ? "writable" : "read-only", info->references,
		info->dead ? ", waiting for the NIC" : "");
}

struct table {
	struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX];
	char owners[RDMAPMD_MP2MR_MAX][RTE_MEMPOOL_NAMESIZE];
	int count;
};

/* The name comes from the registry, since the pool itself may be freed at any time. */
static void
name_entries(const struct rdmapmd_region_info *info, void *arg)
{
	struct table *table = arg;

	for (int i = 0; i < table->count; i++)
		if (rte_be_to_cpu_32(table->entries[i].lkey) == info->lkey)
			snprintf(table->owners[i], sizeof(table->owners[i]), "%s", info->owner);
}

static void
read_table(struct rdmapmd_port *port, uint16_t queue_id, struct table *table)
{
	memset(table, 0, sizeof(*table));
	table->count = rdmapmd_txq_table(port, queue_id, table->entries);
	rdmapmd_registry_list(port->registry, name_entries, table);
}

static void
dump_txq(struct rdmapmd_port *port, uint16_t id, FILE *file)
{
	const struct rdmapmd_tx_ring *ring = &rdmapmd_txq(port, id)->ring;
	struct table table = {0};

	fprintf(file, "  Tx queue %u: holds %u of %u mbufs, %u blocks in flight\n", id,
		ring->head - ring->tail, ring->mbuf_mask + 1, ring->posted - ring->done);
	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		read_table(port, id, &table);
	for (int i = 0; i < table.count; i++)
		fprintf(file, "    mp2mr %s: %#" PRIxPTR "-%#" PRIxPTR ", lkey %#x\n",
			table.owners[i], table.entries[i].start, table.entries[i].end,
			rte_be_to_cpu_32(table.entries[i].lkey));
}

static int
dump(struct rte_eth_dev *dev, FILE *file)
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
	for (uint16_t i = 0; i < dev->data->nb_rx_queues; i++) {
		const struct rdmapmd_rxq *queue = rdmapmd_rxq(port, i);

		if (queue != NULL)
			fprintf(file, "  Rx queue %u: %u descriptors posted%s\n", i,
				queue->ring.posted - queue->ring.consumed,
				queue->ring.failed ? ", failed" : "");
	}
	for (uint16_t i = 0; i < dev->data->nb_tx_queues; i++)
		if (rdmapmd_txq(port, i) != NULL)
			dump_txq(port, i, file);
	return 0;
}

/* Add a dictionary under the key @number. NULL without memory. */
static struct rte_tel_data *
add_mapping(struct rte_tel_data *reply, unsigned int number, const char *owner,
	    struct rdmapmd_range range, uint32_t lkey)
{
	struct rte_tel_data *entry = rte_tel_data_alloc();
	char key[16];

	if (entry == NULL)
		return NULL;
	snprintf(key, sizeof(key), "%u", number);
	rte_tel_data_start_dict(entry);
	rte_tel_data_add_dict_string(entry, "pool", owner);
	RDMAPMD_TEL_ADD_UINT(entry, "start", range.start);
	RDMAPMD_TEL_ADD_UINT(entry, "end", range.end);
	RDMAPMD_TEL_ADD_UINT(entry, "lkey", lkey);
	rte_tel_data_add_dict_container(reply, key, entry, 0);
	return entry;
}

struct page {
	struct rte_tel_data *reply;
	unsigned int first;
	unsigned int count;
};

static void
add_region(const struct rdmapmd_region_info *info, void *arg)
{
	struct page *page = arg;
	unsigned int number = page->count++;
	struct rte_tel_data *entry = NULL;

	if (number >= page->first && number - page->first < REGIONS_PER_REPLY)
		entry = add_mapping(page->reply, number, info->owner, info->range, info->lkey);
	if (entry == NULL)
		return;
	RDMAPMD_TEL_ADD_UINT(entry, "pinned_bytes", info->pinned_bytes);
	RDMAPMD_TEL_ADD_UINT(entry, "references", info->references);
	RDMAPMD_TEL_ADD_UINT(entry, "writable", info->writable);
	RDMAPMD_TEL_ADD_UINT(entry, "dead", info->dead);
}

/* Lock the port that "PORT" or "PORT,NUMBER" names. */
static struct rdmapmd_port *
lock_named_port(const char *params, unsigned long *number)
{
	unsigned long port_id;
	char *end;

	*number = 0;
	if (params == NULL)
		return NULL;
	port_id = strtoul(params, &end, 10);
	if (end != params && *end == ',')
		*number = strtoul(end + 1, &end, 10);
	if (end == params || *end != '\0' || port_id >= RTE_MAX_ETHPORTS || *number > UINT32_MAX)
		return NULL;
	return rdmapmd_port_lock(port_id);
}

static int
tell_regions(const char *command __rte_unused, const char *params, struct rte_tel_data *reply)
{
	unsigned long first;
	struct rdmapmd_port *port = lock_named_port(params, &first);
	struct page page = {reply, first, 0};

	if (port == NULL)
		return -EINVAL;
	rte_tel_data_start_dict(reply);
	rdmapmd_registry_list(port->registry, add_region, &page);
	RDMAPMD_TEL_ADD_UINT(reply, "count", page.count);
	RDMAPMD_TEL_ADD_UINT(reply, "pinned_bytes", port->registry->pinned_bytes);
	rdmapmd_port_unlock();
	return 0;
}

static int
tell_table(const char *command __rte_unused, const char *params, struct rte_tel_data *reply)
{
	unsigned long queue_id;
	struct rdmapmd_port *port = lock_named_port(params, &queue_id);
	struct table table = {.count = -EINVAL};

	if (port == NULL)
		return -EINVAL;
	if (queue_id < port->data->nb_tx_queues)
		read_table(port, queue_id, &table);
	rdmapmd_port_unlock();
	if (table.count < 0)
		return table.count;
	rte_tel_data_start_dict(reply);
	RDMAPMD_TEL_ADD_UINT(reply, "count", table.count);
	for (int i = 0; i < table.count; i++)
		add_mapping(reply, i, table.owners[i],
			    (struct rdmapmd_range){table.entries[i].start, table.entries[i].end},
			    rte_be_to_cpu_32(table.entries[i].lkey));
	return 0;
}

RTE_INIT(rdmapmd_register_telemetry)
{
	rte_telemetry_register_cmd("/rdmapmd/regions", tell_regions,
				   "Memory regions, oldest first. Parameters: port[,first]");
	rte_telemetry_register_cmd(
		"/rdmapmd/mp2mr", tell_table,
		"A Tx queue's mp2mr table, oldest first. Parameters: port,queue");
}

void
rdmapmd_report_ops(struct eth_dev_ops *ops)
{
	ops->eth_dev_priv_dump = dump;
}
