/* SPDX-License-Identifier: BSD-3-Clause */
#include "rule.h"

#include <netinet/in.h>

#include <rte_common.h>

#include "destroy.h"

#define MATCH_PART 64u /* bytes: each part of a match has a bit that enables it */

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
write_specs(struct specs *specs, struct rdmapmd_table_id table, const struct rdmapmd_match *match,
	    const struct rdmapmd_rule_actions *actions)
{
	const struct rdmapmd_edit *edits[] = {actions->rewrite, actions->reformat};
	struct ibv_flow_spec_counter_action *count;
	struct ibv_flow_spec_action_handle *handle;
	struct ibv_flow_spec_action_tag *tag;

	*specs = (struct specs){
		.attr = {.size = sizeof(specs->attr),
			 .priority = table.priority,
			 .flags = table.copy ? IBV_FLOW_ATTR_FLAGS_DONT_TRAP : 0},
		.rest = *match,
	};
	/* These come first because they hold pointers, which nothing else keeps aligned. */
	if (actions->counter != NULL) {
		count = add_spec(specs, IBV_FLOW_SPEC_ACTION_COUNT, sizeof(*count));
		count->counters = actions->counter->verbs;
	}
	for (size_t i = 0; i < RTE_DIM(edits); i++) {
		if (edits[i] == NULL)
			continue;
		handle = add_spec(specs, IBV_FLOW_SPEC_ACTION_HANDLE, sizeof(*handle));
		handle->action = edits[i]->verbs;
	}
	/*
	 * Linux puts a rule that starts with a multicast address in a last table, where priorities
	 * mean nothing (flow_is_multicast_only). So no rule starts with its match.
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
	return !table.egress && actions->fate != RDMAPMD_TO_KERNEL &&
	       criteria_of(&specs->rest) == 0;
}

const char *
rdmapmd_rule_obstacle(struct rdmapmd_table_id table, const struct rdmapmd_match *match,
		      const struct rdmapmd_rule_actions *actions)
{
	/* Linux's raw_fs_is_multicast(). */
	bool multicast = rdmapmd_match_demands(match, HW_DST_GROUP, 1) ||
			 (rdmapmd_bits_get(match->mask, HW_IPV4_DST_CLASS) == 0xe &&
			  rdmapmd_bits_get(match->value, HW_IPV4_DST_CLASS) == 0xe);
	struct specs specs;

	if (!(actions->counter != NULL || table.copy || multicast) ||
	    write_specs(&specs, table, match, actions))
		return NULL;
	if (actions->counter != NULL || table.copy)
		return "this needs a matcher rule, which can neither count nor copy frames: match "
		       "only fields that verbs has, on the way in";
	return "this needs a matcher rule, and Linux puts one for a multicast address behind all "
	       "other rules: leave out the destination address";
}

static int
unsupported(struct rdmapmd_tables *tables, const char *why)
{
	tables->why = why;
	return -ENOTSUP;
}

/* In switchdev mode Linux confines a verbs rule to its port's vport, but not a matcher rule. */
static int
match_vport(struct rdmapmd_tables *tables, struct rdmapmd_match *match)
{
	struct mlx5dv_port info = {0};
	int ret = mlx5dv_query_port(tables->device->context, tables->port, &info);

	if (ret == ENOTTY || ret == EPROTONOSUPPORT || ret == EOPNOTSUPP)
		return unsupported(tables, "on this device the rule needs Linux 5.14 or later");
	if (info.flags & MLX5DV_QUERY_PORT_VPORT_REG_C0)
		rdmapmd_match_bits(match, HW_REG_C0, info.reg_c0.value, info.reg_c0.mask);
	else if (info.flags & MLX5DV_QUERY_PORT_VPORT)
		rdmapmd_match_field(match, HW_SOURCE_PORT, info.vport);
	return -ret;
}

#define MAX_MATCHER_ACTIONS 4

static size_t
list_actions(const struct rdmapmd_rule_actions *actions, const struct rdmapmd_hash_qp *tir,
	     struct mlx5dv_flow_action_attr list[MAX_MATCHER_ACTIONS])
{
	typedef struct mlx5dv_flow_action_attr action_t;
	const struct rdmapmd_edit *edits[] = {actions->rewrite, actions->reformat};
	size_t count = 0;

	for (size_t i = 0; i < RTE_DIM(edits); i++)
		if (edits[i] != NULL)
			list[count++] = (action_t){MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION,
						   .action = edits[i]->verbs};
	if (actions->fate == RDMAPMD_TO_TIR) {
		list[count++] = (action_t){MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = tir->qp};
		list[count++] = (action_t){MLX5DV_FLOW_ACTION_TAG, .tag_value = actions->tag};
	} else if (actions->fate == RDMAPMD_DROP) {
		list[count++] = (action_t){.type = MLX5DV_FLOW_ACTION_DROP};
	} else if (actions->fate == RDMAPMD_TO_KERNEL) {
		list[count++] = (action_t){.type = MLX5DV_FLOW_ACTION_DEFAULT_MISS};
	}
	return count;
}

static int
create_by_matcher(struct rdmapmd_tables *tables, struct rdmapmd_table_id table,
		  struct rdmapmd_match match, const struct rdmapmd_rule_actions *actions,
		  const struct rdmapmd_hash_qp *tir, struct rdmapmd_nic_rule *rule)
{
	struct mlx5dv_flow_action_attr list[MAX_MATCHER_ACTIONS];
	struct {
		size_t size;
		uint8_t bytes[HW_MATCH_SIZE];
	} bits = {.size = HW_MATCH_SIZE};
	struct mlx5dv_flow_matcher_attr attr = {
		.priority = table.priority,
		.match_mask = (void *)&bits,
		.comp_mask = table.egress ? MLX5DV_FLOW_MATCHER_MASK_FT_TYPE : 0,
		.ft_type = MLX5DV_FLOW_TABLE_TYPE_NIC_TX,
	};
	int ret = tables->has_vports && !table.egress ? match_vport(tables, &match) : 0;

	if (ret != 0)
		return ret;
	attr.match_criteria_enable = criteria_of(&match);
	memcpy(bits.bytes, match.mask, HW_MATCH_SIZE);
	rule->matcher = mlx5dv_create_flow_matcher(tables->device->context, &attr);
	memcpy(bits.bytes, match.value, HW_MATCH_SIZE);
	if (rule->matcher != NULL)
		rule->flow = mlx5dv_create_flow(rule->matcher, (void *)&bits,
						list_actions(actions, tir, list), list);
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

static const char *
explain(int error, struct rdmapmd_table_id table, const struct rdmapmd_rule_actions *actions)
{
	if (error == ENOSPC)
		return "the NIC's table for this priority is full: it holds 65,536 rules for all "
		       "processes, but only 9,364 beyond those of six masks";
	if (error == EOPNOTSUPP && table.egress)
		return "this NIC or its firmware has no table for frames on their way out";
	if (error == EOPNOTSUPP && (table.copy || actions->fate == RDMAPMD_TO_KERNEL))
		return "the firmware cannot pass a frame on (it lacks nic_rx_multi_path_tirs), as "
		       "mac=, copy=, passthru, send_to_kernel and a bond need: update it";
	return NULL;
}

int
rdmapmd_rule_create(struct rdmapmd_tables *tables, struct rdmapmd_table_id table,
		    const struct rdmapmd_match *match, const struct rdmapmd_rule_actions *actions,
		    const struct rdmapmd_hash_qp *tir, struct rdmapmd_nic_rule *rule)
{
	struct specs specs;
	int ret;

	tables->why = NULL;
	if (tir != NULL && write_specs(&specs, table, match, actions)) {
		specs.attr.port = tables->port;
		rule->flow = ibv_create_flow(tir->qp, &specs.attr);
		ret = rule->flow != NULL ? 0 : -errno;
	} else {
		ret = create_by_matcher(tables, table, *match, actions, tir, rule);
	}
	if ((ret == -EINVAL || ret == -ENOTSUP) && actions->reformat != NULL && tables->has_vports)
		ret = unsupported(tables, "in switchdev mode only the e-switch can add and remove "
					  "tunnels: devlink dev eswitch set DEV encap-mode none");
	if (ret != 0) {
		rdmapmd_rule_destroy(tables, rule);
		tables->why = tables->why ?: explain(-ret, table, actions);
		return ret;
	}
	rule->counter = actions->counter;
	if (rule->counter != NULL)
		rule->counter->rules++;
	return 0;
}

int
rdmapmd_rule_probe(struct rdmapmd_tables *tables, bool egress, const struct rdmapmd_match *match,
		   const struct rdmapmd_rule_actions *actions, const struct rdmapmd_hash_qp *tir)
{
	struct rdmapmd_table_id table = {RDMAPMD_PRIORITIES - 1, false, egress};
	struct rdmapmd_rule_actions fate = {.fate = actions->fate == RDMAPMD_TO_TIR && tir == NULL
							    ? RDMAPMD_DROP
							    : actions->fate,
					    .reformat = actions->reformat};
	struct rdmapmd_match harmless = *match;
	struct rdmapmd_nic_rule rule = {0};
	struct specs specs;
	int ret;

	if (fate.reformat == NULL && write_specs(&specs, table, match, &fate))
		return 0;
	rdmapmd_match_nothing(&harmless);
	ret = rdmapmd_rule_create(tables, table, &harmless, &fate, tir, &rule);
	rdmapmd_rule_destroy(tables, &rule);
	return ret;
}

void
rdmapmd_rule_destroy(const struct rdmapmd_tables *tables, struct rdmapmd_nic_rule *rule)
{
	if (rule->counter != NULL) {
		if (rule->counter->rules == 1)
			rdmapmd_counter_read(rule->counter);
		rule->counter->rules--;
		rule->counter = NULL;
	}
	PMD_DESTROY(tables->name, ibv_destroy_flow, rule->flow);
	PMD_DESTROY(tables->name, mlx5dv_destroy_flow_matcher, rule->matcher);
}
