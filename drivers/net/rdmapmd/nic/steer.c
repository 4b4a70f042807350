/* SPDX-License-Identifier: BSD-3-Clause */
#include "steer.h"

#include <netinet/in.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "destroy.h"

#define OLD_KERNEL_LAST_PRIORITY 7
#define MATCH_PART 64u /* bytes: each part of a match has a bit that enables it */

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
	if (tir->qp == NULL)
		return rdmapmd_verbs_failure(name, "create a hash QP", errno);
	PMD_LOG(DEBUG, name, "created a TIR that hashes %#x over an RQT of %u.", attr->fields,
		attr->rqt_size);
	return 0;
}

void
rdmapmd_tir_destroy(const char *name, struct rdmapmd_hash_qp *tir)
{
	PMD_LOG(DEBUG, name, "destroying a TIR and its RQT.");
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

/* Move a field of the match to a specification's members of @size bytes. */
static void
move(struct specs *specs, uint32_t field, uint8_t *value, uint8_t *mask, size_t size)
{
	rdmapmd_bits_t mask_bits = rdmapmd_bits_take(specs->rest.mask, field);
	rdmapmd_bits_t value_bits =
		mask_bits != 0 ? rdmapmd_bits_take(specs->rest.value, field) : 0;

	for (; mask_bits != 0; mask_bits >>= 8, value_bits >>= 8) {
		mask[--size] = mask_bits;
		value[size] = value_bits;
	}
}

#define SPEC(name, type) \
	struct ibv_flow_spec_##name *spec = add_spec(specs, (type) | inner, sizeof(*spec))
#define MOVE(member, field)                                               \
	move(specs, HW_INNER(field, inner), (uint8_t *)&spec->val.member, \
	     (uint8_t *)&spec->mask.member, sizeof(spec->val.member))
#define MASKED(field) (rdmapmd_bits_get(specs->rest.mask, HW_INNER(field, inner)) != 0)
#define DEMANDS(field, value) rdmapmd_match_demands(&specs->rest, HW_INNER(field, inner), value)

/* @inner is 0 or IBV_FLOW_SPEC_INNER. */
static void
add_headers(struct specs *specs, uint32_t inner)
{
	bool ipv4 = DEMANDS(HW_IP_VERSION, 4);
	bool ipv6 = DEMANDS(HW_IP_VERSION, 6);
	bool tcp = DEMANDS(HW_IP_PROTOCOL, IPPROTO_TCP);
	bool udp = DEMANDS(HW_IP_PROTOCOL, IPPROTO_UDP);

	/* Linux derives these two from the specifications. */
	if (DEMANDS(HW_CVLAN, 1) && MASKED(HW_TCI))
		rdmapmd_match_forget(&specs->rest, HW_INNER(HW_CVLAN, inner));
	rdmapmd_match_forget(&specs->rest, HW_INNER(HW_IP_VERSION, inner));
	if (!inner || MASKED(HW_HEADER(0, 128))) {
		SPEC(eth, IBV_FLOW_SPEC_ETH);
		MOVE(dst_mac, HW_DST_MAC);
		MOVE(src_mac, HW_SRC_MAC);
		MOVE(ether_type, HW_ETHER_TYPE);
		MOVE(vlan_tag, HW_TCI);
	}
	if (ipv4) {
		SPEC(ipv4_ext, IBV_FLOW_SPEC_IPV4_EXT);
		MOVE(src_ip, HW_IPV4_SRC);
		MOVE(dst_ip, HW_IPV4_DST);
		MOVE(proto, HW_IP_PROTOCOL);
		MOVE(tos, HW_TOS);
	} else if (ipv6) {
		SPEC(ipv6, IBV_FLOW_SPEC_IPV6);
		MOVE(src_ip, HW_IPV6_SRC);
		MOVE(dst_ip, HW_IPV6_DST);
		MOVE(next_hdr, HW_IP_PROTOCOL);
		MOVE(traffic_class, HW_TOS);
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

/* A bit for each part of the match that has a mask. */
static uint8_t
criteria_of(const struct rdmapmd_match *match)
{
	static const uint8_t nothing[MATCH_PART];
	uint8_t criteria = 0;

	for (size_t part = 0; part < HW_MATCH_SIZE / MATCH_PART; part++)
		criteria |= (memcmp(&match->mask[part * MATCH_PART], nothing, MATCH_PART) != 0)
			    << part;
	return criteria;
}

/* False if verbs cannot say the rule. */
static bool
write_specs(struct specs *specs, uint8_t port, const struct rdmapmd_rule_key *key,
	    const struct rdmapmd_rule_actions *actions)
{
	struct ibv_flow_spec_counter_action *count;
	struct ibv_flow_spec_action_tag *tag;

	*specs = (struct specs){
		.attr = {.size = sizeof(specs->attr),
			 .priority = key->priority,
			 .port = port,
			 .flags = key->copy ? IBV_FLOW_ATTR_FLAGS_DONT_TRAP : 0},
		.rest = key->match,
	};
	/* First, because it holds a pointer, and nothing else keeps that aligned. */
	if (actions->counter != NULL) {
		count = add_spec(specs, IBV_FLOW_SPEC_ACTION_COUNT, sizeof(*count));
		count->counters = actions->counter;
	}
	/*
	 * A tag of 0 is no tag. Linux puts a rule that starts with a multicast address in a last
	 * table, where priorities mean nothing, so no rule may start with its match.
	 */
	if (actions->fate == RDMAPMD_DROP) {
		add_spec(specs, IBV_FLOW_SPEC_ACTION_DROP,
			 sizeof(struct ibv_flow_spec_action_drop));
	} else {
		tag = add_spec(specs, IBV_FLOW_SPEC_ACTION_TAG, sizeof(*tag));
		tag->tag_id = actions->tag;
	}
	add_headers(specs, 0);
	if (criteria_of(&specs->rest) != 0)
		add_headers(specs, IBV_FLOW_SPEC_INNER);
	return actions->fate != RDMAPMD_TO_KERNEL && criteria_of(&specs->rest) == 0;
}

static int
unsupported(struct rdmapmd_tables *tables, const char *why)
{
	tables->why = why;
	return -ENOTSUP;
}

/* No frame comes from the broadcast address. */
static struct rdmapmd_rule_key
harmless(const struct rdmapmd_rule_key *key, uint8_t priority)
{
	struct rdmapmd_rule_key trial = {priority, false, key->match};

	rdmapmd_match_forget(&trial.match, HW_SRC_MAC);
	rdmapmd_match_field(&trial.match, HW_SRC_MAC, RDMAPMD_ONES(48));
	return trial;
}

static bool
has_priority(const struct rdmapmd_tables *tables, const struct rdmapmd_rule_key *key,
	     uint8_t priority, struct ibv_qp *qp)
{
	struct rdmapmd_rule_key trial = harmless(key, priority);
	struct ibv_flow *flow;
	struct specs specs;

	write_specs(&specs, tables->port, &trial, &(struct rdmapmd_rule_actions){0});
	flow = ibv_create_flow(qp, &specs.attr);
	return flow != NULL && PMD_DESTROY(tables->name, ibv_destroy_flow, flow) == 0;
}

/* In switchdev mode Linux confines a verbs rule to its port's vport, but not a matcher rule. */
static int
match_vport(struct rdmapmd_tables *tables, struct rdmapmd_match *match)
{
	struct mlx5dv_port info = {0};
	int ret = 0;

	if (tables->has_vports)
		ret = mlx5dv_query_port(tables->device->context, tables->port, &info);
	if (ret == ENOTTY || ret == EPROTONOSUPPORT || ret == EOPNOTSUPP)
		return unsupported(tables, "on this device the rule needs Linux 5.14 or later");
	if (info.flags & MLX5DV_QUERY_PORT_VPORT_REG_C0)
		rdmapmd_match_bits(match, HW_REG_C0, info.reg_c0.value, info.reg_c0.mask);
	else if (info.flags & MLX5DV_QUERY_PORT_VPORT)
		rdmapmd_match_field(match, HW_SOURCE_PORT, info.vport);
	return -ret;
}

static int
create_by_matcher(struct rdmapmd_tables *tables, struct rdmapmd_rule_key key,
		  const struct rdmapmd_rule_actions *actions, struct ibv_qp *qp,
		  struct rdmapmd_nic_rule *rule)
{
	static const enum mlx5dv_flow_action_type fates[] = {
		[RDMAPMD_TO_TIR] = MLX5DV_FLOW_ACTION_DEST_IBV_QP,
		[RDMAPMD_DROP] = MLX5DV_FLOW_ACTION_DROP,
		[RDMAPMD_TO_KERNEL] = MLX5DV_FLOW_ACTION_DEFAULT_MISS,
	};
	struct mlx5dv_flow_action_attr list[] = {
		{.type = fates[actions->fate], .qp = qp},
		{.type = MLX5DV_FLOW_ACTION_TAG, .tag_value = actions->tag},
	};
	struct {
		size_t size;
		uint8_t bytes[HW_MATCH_SIZE];
	} bits = {.size = HW_MATCH_SIZE};
	struct mlx5dv_flow_matcher_attr attr = {.priority = key.priority,
						.match_mask = (void *)&bits};
	int ret = match_vport(tables, &key.match);

	if (ret != 0)
		return ret;
	attr.match_criteria_enable = criteria_of(&key.match);
	memcpy(bits.bytes, key.match.mask, HW_MATCH_SIZE);
	rule->matcher = mlx5dv_create_flow_matcher(tables->device->context, &attr);
	memcpy(bits.bytes, key.match.value, HW_MATCH_SIZE);
	if (rule->matcher != NULL)
		rule->flow = mlx5dv_create_flow(rule->matcher, (void *)&bits,
						actions->fate == RDMAPMD_TO_TIR ? 2 : 1, list);
	if (rule->flow != NULL)
		return 0;
	ret = errno;
	if (ret == ENOTTY || ret == EPROTONOSUPPORT || (ret == EOPNOTSUPP && rule->matcher == NULL))
		return unsupported(
			tables,
			"verbs cannot say this rule, and matcher rules need Linux 5.8 or later");
	if (ret == EINVAL)
		return unsupported(
			tables,
			"the firmware cannot match these fields: ICMP, Geneve, VXLAN-GPE, GTP and "
			"MPLS each need their FLEX_PARSER_PROFILE_ENABLE (mlxconfig)");
	return -ret;
}

int
rdmapmd_rule_create(struct rdmapmd_tables *tables, const struct rdmapmd_rule_key *key,
		    const struct rdmapmd_rule_actions *actions, const struct rdmapmd_hash_qp *tir,
		    struct rdmapmd_nic_rule *rule)
{
	struct specs specs;
	int ret;

	tables->why = NULL;
	if (tir != NULL && write_specs(&specs, tables->port, key, actions)) {
		rule->flow = ibv_create_flow(tir->qp, &specs.attr);
		ret = rule->flow != NULL ? 0 : -errno;
		if (ret == -ENOMEM && key->priority > OLD_KERNEL_LAST_PRIORITY &&
		    !has_priority(tables, key, key->priority, tir->qp) &&
		    has_priority(tables, key, OLD_KERNEL_LAST_PRIORITY, tir->qp))
			return unsupported(tables, "this kernel has only 8 rule priorities: the "
						   "port's filters need Linux 4.17 or later");
	} else {
		ret = create_by_matcher(tables, *key, actions, tir != NULL ? tir->qp : NULL, rule);
	}
	if (ret != 0)
		rdmapmd_rule_destroy(tables, rule);
	if (ret == -ENOSPC)
		tables->why = "the NIC's table for this priority is full: it holds 65,536 rules "
			      "for all processes, but only 9,364 beyond those of six masks";
	if (ret == -EEXIST)
		tables->why = "another port or process has a rule with this match and priority";
	if (ret == -EOPNOTSUPP && tables->why == NULL &&
	    (key->copy || actions->fate == RDMAPMD_TO_KERNEL))
		tables->why =
			"the firmware cannot pass a frame on (it lacks nic_rx_multi_path_tirs), as "
			"mac=, copy=, passthru and a bond need: update it";
	return ret;
}

int
rdmapmd_rule_check(struct rdmapmd_tables *tables, const struct rdmapmd_rule_key *key,
		   enum rdmapmd_fate fate, bool counts, bool ask)
{
	/* Linux's raw_fs_is_multicast(). */
	bool multicast = rdmapmd_match_demands(&key->match, HW_DST_GROUP, 1) ||
			 (rdmapmd_bits_get(key->match.mask, HW_IPV4_DST) >> 28 == 0xe &&
			  rdmapmd_bits_get(key->match.value, HW_IPV4_DST) >> 28 == 0xe);
	struct rdmapmd_rule_actions actions = {.fate = fate == RDMAPMD_TO_TIR ? RDMAPMD_DROP
									      : fate};
	struct rdmapmd_nic_rule rule = {0};
	struct rdmapmd_rule_key trial;
	struct specs specs;
	int ret;

	if (!(counts || key->copy || multicast || ask) ||
	    write_specs(&specs, tables->port, key, &actions))
		return 0;
	if (counts || key->copy)
		return unsupported(tables,
				   "this pattern needs a matcher rule, which can neither count nor "
				   "copy frames: match only fields that verbs has");
	if (multicast)
		return unsupported(
			tables,
			"this pattern needs a matcher rule, and Linux puts one for a multicast "
			"address behind all other rules: leave out the destination MAC");
	trial = harmless(key, RDMAPMD_LAST_PRIORITY);
	ret = rdmapmd_rule_create(tables, &trial, &actions, NULL, &rule);
	rdmapmd_rule_destroy(tables, &rule);
	return ret;
}

void
rdmapmd_rule_destroy(const struct rdmapmd_tables *tables, struct rdmapmd_nic_rule *rule)
{
	PMD_DESTROY(tables->name, ibv_destroy_flow, rule->flow);
	PMD_DESTROY(tables->name, mlx5dv_destroy_flow_matcher, rule->matcher);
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
