/* SPDX-License-Identifier: BSD-3-Clause */
#include "tir.h"

#include <search.h>
#include <stdlib.h>

#include "port/rxq.h"
#include "rss.h"

/* A packet type names the tunnel only while all of the queue's tunnel rules are of one kind. */
static void
count_tunnel(struct rdmapmd_rxq *queue, uint8_t counted, int change)
{
	unsigned int kinds = 0;
	uint32_t type = 0;

	queue->tunnel_rules[counted] += change;
	for (uint32_t tunnel = 1; tunnel < RDMAPMD_TUNNELS; tunnel++) {
		kinds += queue->tunnel_rules[tunnel] != 0;
		type |= queue->tunnel_rules[tunnel] != 0 ? tunnel << RDMAPMD_TUNNEL_SHIFT : 0;
	}
	if (type != RTE_PTYPE_TUNNEL_GRE && type != RTE_PTYPE_TUNNEL_NVGRE &&
	    type != RTE_PTYPE_TUNNEL_MPLS_IN_GRE && type != RTE_PTYPE_TUNNEL_IP)
		type |= RTE_PTYPE_L4_UDP;
	queue->ring.tunnel_ptype = kinds == 1 ? type : 0;
}

static void
count_tunnels(const struct rdmapmd_tir *tir, int change)
{
	for (uint32_t i = 0; tir->attr.tunnel != 0 && i < tir->attr.rqt_size; i++)
		if (tir->queues[i] != NULL)
			count_tunnel(tir->queues[i], tir->attr.tunnel, change);
}

void
rdmapmd_tir_enable(const struct rdmapmd_tir *tir, unsigned int features)
{
	for (uint32_t i = 0; i < tir->attr.rqt_size; i++)
		if (tir->queues[i] != NULL)
			tir->queues[i]->ring.features |= features;
}

static int
compare_tirs(const void *left, const void *right)
{
	const struct rdmapmd_tir *a = left;
	const struct rdmapmd_tir *b = right;
	int order = memcmp(&a->attr, &b->attr, sizeof(a->attr));

	return order != 0 ? order : memcmp(a->queues, b->queues, a->attr.rqt_size * sizeof(void *));
}

/* Returns the RQT's size. */
static uint32_t
fill_rqt(const struct rdmapmd_port *port, const struct rdmapmd_rss *rss, bool hashes,
	 struct rdmapmd_rxq *queues[RDMAPMD_MAX_RETA])
{
	uint32_t count = hashes ? rss->queue_count : 1;
	uint32_t size = rte_is_power_of_2(count) ? count : port->device->caps.reta_size;

	for (uint32_t i = 0; i < size; i++)
		queues[i] = rss != NULL ? rdmapmd_rxq(port, rss->queues[i % count]) : NULL;
	/* A table whose halves are equal spreads as one of them does. */
	while (size > 1 && memcmp(queues, &queues[size / 2], size / 2 * sizeof(void *)) == 0)
		size /= 2;
	return size;
}

static int
create(struct rdmapmd_port *port, struct rdmapmd_tir *tir)
{
	const struct rdmapmd_rq *rqs[RDMAPMD_MAX_RETA];

	for (uint32_t i = 0; i < tir->attr.rqt_size; i++)
		rqs[i] = tir->queues[i] != NULL ? &tir->queues[i]->rq : NULL;
	count_tunnels(tir, 1);
	rdmapmd_tir_enable(tir, tir->attr.fields != 0 ? RX_HASH : 0);
	return rdmapmd_tir_create(&port->steering.tables, &tir->attr, rqs, &tir->nic);
}

int
rdmapmd_tir_get(struct rdmapmd_port *port, const struct rdmapmd_rss *rss, uint32_t fields,
		uint8_t tunnel, struct rdmapmd_tir **found)
{
	bool hashes = rss != NULL && fields != 0;
	struct rdmapmd_rxq *queues[RDMAPMD_MAX_RETA];
	uint32_t size = fill_rqt(port, rss, hashes, queues);
	struct rdmapmd_tir *tir = calloc(1, sizeof(*tir) + size * sizeof(void *));
	struct rdmapmd_tir **node = NULL;
	int ret = 0;

	if (tir != NULL) {
		tir->attr = (struct rdmapmd_tir_attr){
			fields, size, tunnel, port->data->dev_conf.lpbk_mode != 0, {0}};
		/* Without a hash the key does not matter, so a new key leaves such a TIR alone. */
		memcpy(tir->attr.key, hashes ? rss->key : rdmapmd_default_rss_key,
		       RDMAPMD_RSS_KEY_LEN);
		memcpy(tir->queues, queues, size * sizeof(void *));
		node = tsearch(tir, &port->steering.tirs, compare_tirs);
	}
	if (node == NULL || *node != tir)
		free(tir);
	if (node == NULL)
		return PMD_NO_MEMORY(port->name, "a TIR");
	tir = *node;
	if (tir->users++ == 0)
		ret = create(port, tir);
	if (ret == 0)
		*found = tir;
	else
		rdmapmd_tir_put(port, tir);
	return ret;
}

void
rdmapmd_tir_put(struct rdmapmd_port *port, struct rdmapmd_tir *tir)
{
	if (tir == NULL || --tir->users != 0)
		return;
	rdmapmd_tir_destroy(&port->steering.tables, &tir->nic);
	count_tunnels(tir, -1);
	tdelete(tir, &port->steering.tirs, compare_tirs);
	free(tir);
}
