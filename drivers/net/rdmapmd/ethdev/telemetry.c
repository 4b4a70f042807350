/* SPDX-License-Identifier: BSD-3-Clause */
/* The telemetry commands under /rdmapmd. */
#include <stdlib.h>

#include <rte_string_fns.h>
#include <rte_telemetry.h>

#include "ethdev.h"
#include "flow/rule.h"
#include "port/rxq.h"
#include "report.h"

/* A reply holds 16 KiB. */
#define REGIONS_PER_REPLY 64u
#define RULES_PER_REPLY 24u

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
	struct rdmapmd_port *port;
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
	port = rdmapmd_port_lock(port_id);
	if (port != NULL)
		rdmapmd_port_enter(port);
	return port;
}

static void
unlock(struct rdmapmd_port *port)
{
	rdmapmd_port_leave(port);
	rdmapmd_port_unlock();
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
	unlock(port);
	return 0;
}

static int
tell_table(const char *command __rte_unused, const char *params, struct rte_tel_data *reply)
{
	unsigned long queue_id;
	struct rdmapmd_port *port = lock_named_port(params, &queue_id);
	struct rdmapmd_mp2mr_report table = {.count = -EINVAL};

	if (port == NULL)
		return -EINVAL;
	if (queue_id < port->data->nb_tx_queues)
		rdmapmd_mp2mr_report(port, queue_id, &table);
	unlock(port);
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

static void
add_indices(struct rte_tel_data *reply, const char *key, const char *const *names,
	    const uint32_t *values, unsigned int count)
{
	struct rte_tel_data *entry = rte_tel_data_alloc();

	if (entry == NULL)
		return;
	rte_tel_data_start_dict(entry);
	for (unsigned int i = 0; i < count; i++)
		RDMAPMD_TEL_ADD_UINT(entry, names[i], values[i]);
	rte_tel_data_add_dict_container(reply, key, entry, 0);
}

static int
tell_queue(const char *command __rte_unused, const char *params, struct rte_tel_data *reply)
{
	unsigned long id;
	struct rdmapmd_port *port = lock_named_port(params, &id);
	uint32_t rx[RDMAPMD_RX_INDICES];
	uint32_t tx[RDMAPMD_TX_INDICES];
	int ret = -EINVAL;

	if (port == NULL)
		return ret;
	rte_tel_data_start_dict(reply);
	if (id <= UINT16_MAX && rdmapmd_rxq(port, id) != NULL) {
		rdmapmd_rxq_indices(rdmapmd_rxq(port, id), rx);
		add_indices(reply, "rx", rdmapmd_rx_index_names, rx, RTE_DIM(rx));
		ret = 0;
	}
	if (id <= UINT16_MAX && rdmapmd_txq(port, id) != NULL) {
		rdmapmd_txq_indices(rdmapmd_txq(port, id), tx);
		add_indices(reply, "tx", rdmapmd_tx_index_names, tx, RTE_DIM(tx));
		ret = 0;
	}
	unlock(port);
	return ret;
}

/* Telemetry's strings are short, so a rule is an array of them, to be joined. */
static void
add_rule(void *arg, const char *text)
{
	struct page *page = arg;
	unsigned int number = page->count++;
	char piece[RTE_TEL_MAX_STRING_LEN];
	struct rte_tel_data *entry;

	if (number < page->first || number - page->first >= RULES_PER_REPLY)
		return;
	entry = rte_tel_data_alloc();
	if (entry == NULL)
		return;
	rte_tel_data_start_array(entry, RTE_TEL_STRING_VAL);
	for (; *text != '\0'; text += strlen(piece)) {
		rte_strscpy(piece, text, sizeof(piece));
		rte_tel_data_add_array_string(entry, piece);
	}
	snprintf(piece, sizeof(piece), "%u", number);
	rte_tel_data_add_dict_container(page->reply, piece, entry, 0);
}

static int
tell_rules(const char *command __rte_unused, const char *params, struct rte_tel_data *reply)
{
	unsigned long first;
	struct rdmapmd_port *port = lock_named_port(params, &first);
	struct page page = {reply, first, 0};

	if (port == NULL)
		return -EINVAL;
	rte_tel_data_start_dict(reply);
	rdmapmd_rules_list(port, add_rule, &page);
	RDMAPMD_TEL_ADD_UINT(reply, "count", page.count);
	unlock(port);
	return 0;
}

static void
register_commands(void)
{
	rte_telemetry_register_cmd(
		"/rdmapmd/queue", tell_queue,
		"The ring indices of an Rx and a Tx queue. Parameters: port,queue");
	rte_telemetry_register_cmd("/rdmapmd/rules", tell_rules,
				   "The steering rules in the NIC. Parameters: port[,first]");
	rte_telemetry_register_cmd("/rdmapmd/regions", tell_regions,
				   "Memory regions, oldest first. Parameters: port[,first]");
	rte_telemetry_register_cmd(
		"/rdmapmd/mp2mr", tell_table,
		"A Tx queue's mp2mr table, oldest first. Parameters: port,queue");
}

void
rdmapmd_telemetry_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_commands);
}
