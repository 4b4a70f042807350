/* SPDX-License-Identifier: BSD-3-Clause */
#include "rss.h"

#include <netinet/in.h>
#include <search.h>
#include <stdlib.h>

#include "port/rxq.h"

/* The key that Mellanox NICs have by default, so that flows land where they do with net_mlx5. */
const uint8_t rdmapmd_default_rss_key[RDMAPMD_RSS_KEY_LEN] = {
	0x2c, 0xc6, 0x81, 0xd1, 0x5b, 0xdb, 0xf4, 0xf7, 0xfc, 0xa2, 0x83, 0x19, 0xdb, 0x1a,
	0x3e, 0x94, 0x6b, 0x9e, 0x38, 0xd9, 0x2c, 0x9c, 0x03, 0xd1, 0xad, 0x99, 0x44, 0xa7,
	0xd9, 0x56, 0x3d, 0x59, 0x06, 0x3c, 0x25, 0xf3, 0xfc, 0x1f, 0xdc, 0x2a,
};

static const struct hash_class {
	uint8_t version;
	uint8_t protocol;
	uint64_t types;
} classes[RDMAPMD_RSS_EXPANSIONS - 1] = {
	{4, IPPROTO_TCP, RTE_ETH_RSS_NONFRAG_IPV4_TCP},
	{4, IPPROTO_UDP, RTE_ETH_RSS_NONFRAG_IPV4_UDP},
	{6, IPPROTO_TCP, RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_IPV6_TCP_EX},
	{6, IPPROTO_UDP, RTE_ETH_RSS_NONFRAG_IPV6_UDP | RTE_ETH_RSS_IPV6_UDP_EX},
	{4, 0, RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER},
	{6, 0,
	 RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER |
		 RTE_ETH_RSS_IPV6_EX},
};

unsigned int
rdmapmd_rss_expand(const struct rdmapmd_ranked *whole, const struct rdmapmd_rss *rss,
		   struct rdmapmd_ranked parts[RDMAPMD_RSS_EXPANSIONS])
{
	struct rdmapmd_ranked *next = parts;

	for (const struct hash_class *kind = classes; kind < classes + RTE_DIM(classes); kind++) {
		uint8_t rank = kind->protocol != 0 ? RDMAPMD_RANK_L4 : RDMAPMD_RANK_L3;

		if (!(rss->types & kind->types) || rank >= whole->rank)
			continue;
		*next = (struct rdmapmd_ranked){whole->match, rank};
		next += rdmapmd_match_ip(&next->match, rss->inner, kind->version) &&
			(kind->protocol == 0 ||
			 rdmapmd_match_field(&next->match, HW_INNER(HW_IP_PROTOCOL, rss->inner),
					     kind->protocol));
	}
	*next = *whole;
	return next - parts + 1;
}

/* Of a source field and the next, those that the RTE_ETH_RSS_*_ONLY flags leave. */
static uint64_t
field_pair(uint64_t types, uint64_t source_only, uint64_t dest_only, uint64_t source)
{
	uint64_t only = types & (source_only | dest_only);

	return (only != dest_only ? source : 0) | (only != source_only ? source << 1 : 0);
}

static uint64_t
hash_fields(const struct rdmapmd_match *match, uint64_t types, bool inner)
{
	uint64_t fields = 0;

	for (const struct hash_class *kind = classes; kind < classes + RTE_DIM(classes); kind++) {
		bool ipv4 = kind->version == 4;
		bool tcp = kind->protocol == IPPROTO_TCP;

		if (!(types & kind->types) ||
		    !rdmapmd_match_demands(match, HW_INNER(HW_IP_VERSION, inner), kind->version))
			continue;
		fields |= field_pair(types, RTE_ETH_RSS_L3_SRC_ONLY, RTE_ETH_RSS_L3_DST_ONLY,
				     ipv4 ? IBV_RX_HASH_SRC_IPV4 : IBV_RX_HASH_SRC_IPV6);
		if (kind->protocol != 0 &&
		    rdmapmd_match_demands(match, HW_INNER(HW_IP_PROTOCOL, inner), kind->protocol))
			fields |= field_pair(
				types, RTE_ETH_RSS_L4_SRC_ONLY, RTE_ETH_RSS_L4_DST_ONLY,
				tcp ? IBV_RX_HASH_SRC_PORT_TCP : IBV_RX_HASH_SRC_PORT_UDP);
	}
	return fields | (fields != 0 && inner ? IBV_RX_HASH_INNER : 0);
}

/* A packet type names the tunnel only while all of the queue's tunnel rules are of one kind. */
static void
count_tunnel(const struct rdmapmd_tir *tir, int change)
{
	for (uint32_t i = 0; tir->attr.tunnel != 0 && i < tir->attr.rqt_size; i++) {
		struct rdmapmd_rxq *queue = tir->queues[i];
		unsigned int kinds = 0;
		uint32_t type = 0;

		queue->tunnel_rules[tir->attr.tunnel] += change;
		for (uint32_t tunnel = 1; tunnel < RDMAPMD_TUNNELS; tunnel++) {
			kinds += queue->tunnel_rules[tunnel] != 0;
			type |= queue->tunnel_rules[tunnel] != 0 ? tunnel << RDMAPMD_TUNNEL_SHIFT
								 : 0;
		}
		if (type != RTE_PTYPE_TUNNEL_GRE && type != RTE_PTYPE_TUNNEL_NVGRE &&
		    type != RTE_PTYPE_TUNNEL_MPLS_IN_GRE)
			type |= RTE_PTYPE_L4_UDP;
		queue->ring.tunnel_ptype = kinds == 1 ? type : 0;
	}
}

void
rdmapmd_tir_enable(const struct rdmapmd_tir *tir, unsigned int features)
{
	for (uint32_t i = 0; i < tir->attr.rqt_size; i++)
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

/* Returns the RQT's size. A queue that is not set up gives its entries to the one before it. */
static uint32_t
fill_rqt(const struct rdmapmd_port *port, const struct rdmapmd_rss *rss, bool hashes,
	 struct rdmapmd_rxq *queues[RDMAPMD_MAX_RETA])
{
	uint32_t count = hashes ? rss->queue_count : 1;
	uint32_t size = rte_is_power_of_2(count) ? count : port->device->caps.reta_size;
	struct rdmapmd_rxq *queue = NULL;

	for (uint32_t i = 0; i < rss->queue_count && queue == NULL; i++)
		queue = rdmapmd_rxq(port, rss->queues[i]);
	for (uint32_t i = 0; i < size; i++)
		queues[i] = queue = rdmapmd_rxq(port, rss->queues[i % count]) ?: queue;
	/* A table whose halves are equal spreads as one of them does. */
	while (size > 1 && memcmp(queues, &queues[size / 2], size / 2 * sizeof(void *)) == 0)
		size /= 2;
	return queue != NULL ? size : 0;
}

int
rdmapmd_tir_get(struct rdmapmd_port *port, const struct rdmapmd_match *match, uint8_t tunnel,
		const struct rdmapmd_rss *rss, struct rdmapmd_tir **found)
{
	uint32_t fields = hash_fields(match, rss->types, rss->inner);
	struct rdmapmd_rxq *queues[RDMAPMD_MAX_RETA];
	uint32_t size = fill_rqt(port, rss, fields != 0, queues);
	struct ibv_wq *wqs[RDMAPMD_MAX_RETA];
	struct rdmapmd_tir **node = NULL;
	struct rdmapmd_tir *tir;
	int ret;

	*found = NULL;
	if (size == 0)
		return 0;
	tir = calloc(1, sizeof(*tir) + size * sizeof(void *));
	if (tir != NULL) {
		tir->attr = (struct rdmapmd_tir_attr){
			fields, size, tunnel, port->data->dev_conf.lpbk_mode != 0, {0}};
		/* Without a hash the key does not matter, so a new key leaves such a TIR alone. */
		memcpy(tir->attr.key, fields != 0 ? rss->key : rdmapmd_default_rss_key,
		       RDMAPMD_RSS_KEY_LEN);
		memcpy(tir->queues, queues, size * sizeof(void *));
		node = tsearch(tir, &port->steering.tirs, compare_tirs);
	}
	if (node == NULL || *node != tir)
		free(tir);
	if (node == NULL)
		return PMD_NO_MEMORY(port->name, "a TIR");
	*found = tir = *node;
	if (tir->users++ != 0)
		return 0;
	for (uint32_t i = 0; i < tir->attr.rqt_size; i++)
		wqs[i] = tir->queues[i]->wq;
	count_tunnel(tir, 1);
	rdmapmd_tir_enable(tir, tir->attr.fields != 0 ? RX_HASH : 0);
	ret = rdmapmd_tir_create(port->name, port->device, &tir->attr, wqs, &tir->nic);
	if (ret != 0)
		rdmapmd_tir_put(port, tir);
	return ret;
}

void
rdmapmd_tir_put(struct rdmapmd_port *port, struct rdmapmd_tir *tir)
{
	if (tir == NULL || --tir->users != 0)
		return;
	rdmapmd_tir_destroy(port->name, &tir->nic);
	count_tunnel(tir, -1);
	tdelete(tir, &port->steering.tirs, compare_tirs);
	free(tir);
}
