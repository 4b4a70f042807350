/* SPDX-License-Identifier: BSD-3-Clause */
#include "steer.h"

#include <netinet/in.h>

#include <rte_common.h>

#include "destroy.h"

int
rdmapmd_tir_create(const char *name, struct rdmapmd_device *device,
		   const struct rdmapmd_tir_attr *attr, struct ibv_wq **wqs,
		   struct rdmapmd_hash_qp *tir)
{
	struct ibv_rwq_ind_table_init_attr rqt = {rte_log2_u32(attr->rqt_size), wqs, 0};
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = device->pd,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(attr->key),
				 (uint8_t *)(uintptr_t)attr->key, attr->fields},
	};
	struct mlx5dv_qp_init_attr dv = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = (attr->tunnel ? MLX5DV_QP_CREATE_TUNNEL_OFFLOADS : 0) |
				(attr->loopback ? MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC : 0),
	};

	tir->rqt = ibv_create_rwq_ind_table(device->context, &rqt);
	if (tir->rqt == NULL)
		return rdmapmd_verbs_failure(name, "create an indirection table", errno);
	qp.rwq_ind_tbl = tir->rqt;
	tir->qp = mlx5dv_create_qp(device->context, &qp, &dv);
	return tir->qp != NULL ? 0 : rdmapmd_verbs_failure(name, "create a hash QP", errno);
}

void
rdmapmd_tir_destroy(const char *name, struct rdmapmd_hash_qp *tir)
{
	PMD_DESTROY(name, ibv_destroy_qp, tir->qp);
	PMD_DESTROY(name, ibv_destroy_rwq_ind_table, tir->rqt);
}

/* A verbs rule being written. Its specifications start out zeroed, as Linux wants their padding. */
struct specs {
	struct ibv_flow_attr attr;
	uint8_t bytes[10 * sizeof(struct ibv_flow_spec)];
	struct rdmapmd_match rest; /* what they do not say yet */
};

static void *
add_spec(struct specs *specs, uint32_t type, size_t size)
{
	struct ibv_flow_spec_action_drop *header =
		RTE_PTR_ADD(specs->bytes, specs->attr.size - sizeof(specs->attr));

	header->type = type;
	header->size = size;
	specs->attr.size += size;
	specs->attr.num_of_specs++;
	return header;
}

static void
store(uint8_t *to, size_t size, rdmapmd_bits_t bits)
{
	for (; size != 0; bits >>= 8)
		to[--size] = bits;
}

#define SPEC(name, type) \
	struct ibv_flow_spec_##name *spec = add_spec(specs, (type) | inner, sizeof(*spec))
#define MOVE(member, field)                                                   \
	(store((uint8_t *)&spec->val.member, sizeof(spec->val.member),        \
	       rdmapmd_bits_take(specs->rest.value, HW_INNER(field, inner))), \
	 store((uint8_t *)&spec->mask.member, sizeof(spec->val.member),       \
	       rdmapmd_bits_take(specs->rest.mask, HW_INNER(field, inner))))
#define MASKED(field) (rdmapmd_bits_get(specs->rest.mask, HW_INNER(field, inner)) != 0)
#define DEMANDS(field, value) rdmapmd_match_demands(&specs->rest, HW_INNER(field, inner), value)

/* @inner is 0 or IBV_FLOW_SPEC_INNER. */
static void
add_headers(struct specs *specs, uint32_t inner)
{
	bool tcp = DEMANDS(HW_IP_PROTOCOL, IPPROTO_TCP);
	bool udp = DEMANDS(HW_IP_PROTOCOL, IPPROTO_UDP);

	if (!inner || MASKED(HW_HEADER(0, 128))) {
		SPEC(eth, IBV_FLOW_SPEC_ETH);
		MOVE(dst_mac, HW_DST_MAC), MOVE(src_mac, HW_SRC_MAC);
		MOVE(ether_type, HW_ETHER_TYPE), MOVE(vlan_tag, HW_TCI);
	}
	if (DEMANDS(HW_IP_VERSION, 4)) {
		SPEC(ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT);
		MOVE(src_ip, HW_IPV4_SRC), MOVE(dst_ip, HW_IPV4_DST);
		MOVE(proto, HW_IP_PROTOCOL), MOVE(tos, HW_TOS);
	} else if (DEMANDS(HW_IP_VERSION, 6)) {
		SPEC(ipv6, IBV_FLOW_SPEC_IPV6);
		MOVE(src_ip, HW_IPV6_SRC), MOVE(dst_ip, HW_IPV6_DST);
		MOVE(next_hdr, HW_IP_PROTOCOL), MOVE(traffic_class, HW_TOS);
		MOVE(flow_label, HW_FLOW_LABEL);
	}
	if (tcp || udp) {
		SPEC(tcp_udp, tcp ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP);
		MOVE(src_port, tcp ? HW_TCP_SRC : HW_UDP_SRC);
		MOVE(dst_port, tcp ? HW_TCP_DST : HW_UDP_DST);
	}
	if (!inner && MASKED(HW_VXLAN_VNI)) {
		SPEC(tunnel, IBV_FLOW_SPEC_VXLAN_TUNNEL);
		MOVE(tunnel_id, HW_VXLAN_VNI);
	} else if (!inner && MASKED(HW_GRE_PROTOCOL)) {
		SPEC(gre, IBV_FLOW_SPEC_GRE);
		MOVE(protocol, HW_GRE_PROTOCOL);
	}
}

int
rdmapmd_rule_create(const char *name, uint8_t port, const struct rdmapmd_rule_key *key,
		    const struct rdmapmd_rule_actions *actions, const struct rdmapmd_hash_qp *tir,
		    struct ibv_flow **rule)
{
	struct specs specs = {
		.attr = {.size = sizeof(specs.attr),
			 .priority = key->priority,
			 .port = port,
			 .flags = key->copy ? IBV_FLOW_ATTR_FLAGS_DONT_TRAP : 0},
		.rest = key->match,
	};
	struct ibv_flow_spec_counter_action *count;
	struct ibv_flow_spec_action_tag *tag;

	/* First, because it holds a pointer, and nothing else keeps that aligned. */
	if (actions->counter != NULL) {
		count = add_spec(&specs, IBV_FLOW_SPEC_ACTION_COUNT, sizeof(*count));
		count->counters = actions->counter;
	}
	/*
	 * A tag of 0 is no tag. Linux puts a rule that starts with a multicast address in a last
	 * table, where priorities mean nothing, so no rule may start with its match.
	 */
	if (actions->drop) {
		add_spec(&specs, IBV_FLOW_SPEC_ACTION_DROP,
			 sizeof(struct ibv_flow_spec_action_drop));
	} else {
		tag = add_spec(&specs, IBV_FLOW_SPEC_ACTION_TAG, sizeof(*tag));
		tag->tag_id = actions->tag;
	}
	add_headers(&specs, 0);
	add_headers(&specs, IBV_FLOW_SPEC_INNER);
	*rule = ibv_create_flow(tir->qp, &specs.attr);
	return *rule != NULL ? 0 : rdmapmd_verbs_failure(name, "create a steering rule", errno);
}

void
rdmapmd_rule_destroy(const char *name, struct ibv_flow *rule)
{
	PMD_DESTROY(name, ibv_destroy_flow, rule);
}

int
rdmapmd_counter_create(struct rdmapmd_device *device, struct ibv_counters **counter)
{
	struct ibv_counter_attach_attr packets = {IBV_COUNTER_PACKETS, 0, 0};
	struct ibv_counter_attach_attr bytes = {IBV_COUNTER_BYTES, 1, 0};
	int ret;

	*counter = ibv_create_counters(device->context, &(struct ibv_counters_init_attr){0});
	if (*counter == NULL)
		return errno == ENOTTY || errno == EPROTONOSUPPORT ? -ENOTSUP : -errno;
	ret = ibv_attach_counters_point_flow(*counter, &packets, NULL);
	return ret != 0 ? -ret : -ibv_attach_counters_point_flow(*counter, &bytes, NULL);
}

int
rdmapmd_counter_read(struct ibv_counters *counter, uint64_t counts[2])
{
	return -ibv_read_counters(counter, counts, 2, 0);
}

void
rdmapmd_counter_destroy(const char *name, struct ibv_counters *counter)
{
	PMD_DESTROY(name, ibv_destroy_counters, counter);
}
