/* SPDX-License-Identifier: BSD-3-Clause */
#include "rss.h"

#include <netinet/in.h>

#include "nic/destroy.h"
#include "port/rxq.h"

/* The key that Mellanox NICs have by default, so that flows land where they do with net_mlx5. */
const uint8_t rdmapmd_default_rss_key[RDMAPMD_RSS_KEY_LEN] = {
	0x2c, 0xc6, 0x81, 0xd1, 0x5b, 0xdb, 0xf4, 0xf7, 0xfc, 0xa2, 0x83, 0x19, 0xdb, 0x1a,
	0x3e, 0x94, 0x6b, 0x9e, 0x38, 0xd9, 0x2c, 0x9c, 0x03, 0xd1, 0xad, 0x99, 0x44, 0xa7,
	0xd9, 0x56, 0x3d, 0x59, 0x06, 0x3c, 0x25, 0xf3, 0xfc, 0x1f, 0xdc, 0x2a,
};

static const struct hash_class {
	uint16_t l3;
	uint16_t l4;
	uint64_t types;
} classes[RDMAPMD_RSS_EXPANSIONS - 1] = {
	{RTE_ETHER_TYPE_IPV4, IPPROTO_TCP, RTE_ETH_RSS_NONFRAG_IPV4_TCP},
	{RTE_ETHER_TYPE_IPV4, IPPROTO_UDP, RTE_ETH_RSS_NONFRAG_IPV4_UDP},
	{RTE_ETHER_TYPE_IPV6, IPPROTO_TCP, RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_IPV6_TCP_EX},
	{RTE_ETHER_TYPE_IPV6, IPPROTO_UDP, RTE_ETH_RSS_NONFRAG_IPV6_UDP | RTE_ETH_RSS_IPV6_UDP_EX},
	{RTE_ETHER_TYPE_IPV4, 0,
	 RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER},
	{RTE_ETHER_TYPE_IPV6, 0,
	 RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER |
		 RTE_ETH_RSS_IPV6_EX},
};

unsigned int
rdmapmd_rss_expand(const struct rdmapmd_match *match, uint64_t types,
		   struct rdmapmd_match expanded[RDMAPMD_RSS_EXPANSIONS])
{
	const struct rdmapmd_headers *outer = &match->outer;
	unsigned int count = 0;

	for (size_t i = 0; i < RTE_DIM(classes) && rdmapmd_match_rank(match) != 0; i++) {
		const struct hash_class *class = &classes[i];

		if (!(types & class->types) || !rdmapmd_headers_allow_l3(outer, class->l3) ||
		    (class->l4 != 0 ? !rdmapmd_headers_allow_l4(outer, class->l4) : outer->l3 != 0))
			continue;
		memcpy(&expanded[count], match, sizeof(*match));
		expanded[count].outer.l3 = class->l3;
		expanded[count++].outer.l4 = class->l4;
	}
	memcpy(&expanded[count], match, sizeof(*match));
	return count + 1;
}

/* Of a pair of fields, those that the two RTE_ETH_RSS_*_ONLY flags leave. */
static uint64_t
field_pair(uint64_t types, uint64_t source_only, uint64_t dest_only, uint64_t source, uint64_t dest)
{
	uint64_t only = types & (source_only | dest_only);

	return (only != dest_only ? source : 0) | (only != source_only ? dest : 0);
}

static uint64_t
hash_fields(const struct rdmapmd_headers *headers, uint64_t types)
{
	bool ipv4 = headers->l3 == RTE_ETHER_TYPE_IPV4;
	bool tcp = headers->l4 == IPPROTO_TCP;
	uint64_t fields = 0;

	for (size_t i = 0; i < RTE_DIM(classes); i++) {
		if (classes[i].l3 != headers->l3 || !(types & classes[i].types))
			continue;
		fields |= field_pair(types, RTE_ETH_RSS_L3_SRC_ONLY, RTE_ETH_RSS_L3_DST_ONLY,
				     ipv4 ? IBV_RX_HASH_SRC_IPV4 : IBV_RX_HASH_SRC_IPV6,
				     ipv4 ? IBV_RX_HASH_DST_IPV4 : IBV_RX_HASH_DST_IPV6);
		if (headers->l4 != 0 && classes[i].l4 == headers->l4)
			fields |= field_pair(
				types, RTE_ETH_RSS_L4_SRC_ONLY, RTE_ETH_RSS_L4_DST_ONLY,
				tcp ? IBV_RX_HASH_SRC_PORT_TCP : IBV_RX_HASH_SRC_PORT_UDP,
				tcp ? IBV_RX_HASH_DST_PORT_TCP : IBV_RX_HASH_DST_PORT_UDP);
	}
	return fields;
}

static void
rqt_put(struct rdmapmd_port *port, struct rdmapmd_rqt *rqt)
{
	if (rqt == NULL || --rqt->users != 0)
		return;
	PMD_DESTROY(port->name, ibv_destroy_rwq_ind_table, rqt->verbs);
	LIST_REMOVE(rqt, link);
	free(rqt);
}

static int
rqt_create(struct rdmapmd_port *port, const uint16_t *queues, uint32_t size,
	   struct rdmapmd_rqt **created)
{
	struct rdmapmd_rqt *rqt = calloc(1, sizeof(*rqt) + size * sizeof(*queues));
	struct ibv_wq *wqs[RDMAPMD_MAX_RETA];
	struct ibv_rwq_ind_table_init_attr attr = {rte_log2_u32(size), wqs, 0};

	if (rqt == NULL)
		return PMD_NO_MEMORY(port->name, "an indirection table");
	LIST_INSERT_HEAD(&port->steering.rqts, rqt, link);
	rqt->users = 1;
	rqt->size = size;
	for (uint32_t i = 0; i < size; i++) {
		rqt->queues[i] = queues[i];
		wqs[i] = rdmapmd_rxq(port, queues[i])->wq;
	}
	*created = rqt;
	rqt->verbs = ibv_create_rwq_ind_table(port->device->context, &attr);
	if (rqt->verbs == NULL)
		return rdmapmd_verbs_failure(port->name, "create an indirection table", errno);
	return 0;
}

/* *@found is to be put even if this fails. */
static int
rqt_get(struct rdmapmd_port *port, const uint16_t *list, uint32_t count, struct rdmapmd_rqt **found)
{
	uint32_t size = rte_is_power_of_2(count) ? count : port->device->caps.reta_size;
	uint16_t queues[RDMAPMD_MAX_RETA];
	struct rdmapmd_rqt *rqt;

	for (uint32_t i = 0; i < size; i++)
		queues[i] = list[i % count];
	/* A table whose halves are equal spreads as one of them does. */
	while (size > 1 && memcmp(queues, &queues[size / 2], size / 2 * sizeof(*queues)) == 0)
		size /= 2;
	LIST_FOREACH (rqt, &port->steering.rqts, link) {
		if (rqt->size == size && memcmp(rqt->queues, queues, size * sizeof(*queues)) == 0) {
			rqt->users++;
			*found = rqt;
			return 0;
		}
	}
	return rqt_create(port, queues, size, found);
}

/* A packet type names the tunnel only while all of the queue's tunnel rules are of one kind. */
static void
count_tunnel(struct rdmapmd_port *port, const struct rdmapmd_tir *tir, int change)
{
	for (uint32_t i = 0; tir->tunnel != RDMAPMD_TUNNEL_NONE && i < tir->rqt->size; i++) {
		struct rdmapmd_rxq *queue = rdmapmd_rxq(port, tir->rqt->queues[i]);
		bool vxlan;
		bool gre;

		queue->tunnel_rules[tir->tunnel] += change;
		vxlan = queue->tunnel_rules[RDMAPMD_TUNNEL_VXLAN] != 0;
		gre = queue->tunnel_rules[RDMAPMD_TUNNEL_GRE] != 0;
		queue->ring.tunnel_ptype = vxlan == gre ? 0
					   : vxlan	? RTE_PTYPE_TUNNEL_VXLAN | RTE_PTYPE_L4_UDP
							: RTE_PTYPE_TUNNEL_GRE;
	}
}

void
rdmapmd_tir_enable(struct rdmapmd_port *port, const struct rdmapmd_tir *tir, unsigned int features)
{
	for (uint32_t i = 0; i < tir->rqt->size; i++) {
		struct rdmapmd_rx_ring *ring = port->data->rx_queues[tir->rqt->queues[i]];

		ring->features |= features;
	}
}

static int
create_qp(struct rdmapmd_port *port, struct rdmapmd_tir *tir)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = port->device->pd,
		.rwq_ind_tbl = tir->rqt->verbs,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(tir->key), tir->key,
				 tir->fields},
	};
	struct mlx5dv_qp_init_attr dv_attr = {.comp_mask =
						      MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS};

	if (tir->tunnel != RDMAPMD_TUNNEL_NONE)
		dv_attr.create_flags |= MLX5DV_QP_CREATE_TUNNEL_OFFLOADS;
	if (port->data->dev_conf.lpbk_mode != 0)
		dv_attr.create_flags |= MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC;
	tir->qp = mlx5dv_create_qp(port->device->context, &attr, &dv_attr);
	return tir->qp != NULL ? 0 : rdmapmd_verbs_failure(port->name, "create a hash QP", errno);
}

/* Takes over the caller's use of wanted->table if it succeeds. */
static int
tir_create(struct rdmapmd_port *port, const struct rdmapmd_tir *wanted,
	   struct rdmapmd_tir **created)
{
	struct rdmapmd_tir *tir = malloc(sizeof(*tir));
	int ret;

	if (tir == NULL)
		return PMD_NO_MEMORY(port->name, "a hash QP");
	*tir = *wanted;
	ret = create_qp(port, tir);
	if (ret != 0) {
		free(tir);
		return ret;
	}
	LIST_INSERT_HEAD(&port->steering.tirs, tir, link);
	count_tunnel(port, tir, 1);
	rdmapmd_tir_enable(port, tir, tir->fields != 0 ? RX_HASH : 0);
	*created = tir;
	return 0;
}

int
rdmapmd_tir_get(struct rdmapmd_port *port, const struct rdmapmd_match *match,
		const struct rdmapmd_rss *rss, struct rdmapmd_tir **found)
{
	struct rdmapmd_tir wanted = {
		.users = 1,
		.fields = hash_fields(&match->outer, rss->types),
		.tunnel = match->tunnel,
	};
	bool hashes = wanted.fields != 0;
	struct rdmapmd_tir *tir;
	int ret = rqt_get(port, rss->queues, hashes ? rss->queue_count : 1, &wanted.rqt);

	/* Without a hash the key does not matter, so a new key leaves such a TIR alone. */
	memcpy(wanted.key, hashes ? rss->key : rdmapmd_default_rss_key, sizeof(wanted.key));
	LIST_FOREACH (tir, &port->steering.tirs, link)
		if (tir->rqt == wanted.rqt && tir->fields == wanted.fields &&
		    tir->tunnel == wanted.tunnel &&
		    memcmp(tir->key, wanted.key, sizeof(wanted.key)) == 0)
			break;
	if (tir != NULL) {
		tir->users++;
		*found = tir;
	} else if (ret == 0 && wanted.rqt != NULL) {
		ret = tir_create(port, &wanted, found);
		if (ret == 0)
			return 0;
	}
	rqt_put(port, wanted.rqt);
	return ret;
}

void
rdmapmd_tir_put(struct rdmapmd_port *port, struct rdmapmd_tir *tir)
{
	if (--tir->users != 0)
		return;
	PMD_DESTROY(port->name, ibv_destroy_qp, tir->qp);
	count_tunnel(port, tir, -1);
	rqt_put(port, tir->rqt);
	LIST_REMOVE(tir, link);
	free(tir);
}
