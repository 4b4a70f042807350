/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow.h"

#include <netinet/in.h>

#include <linux/capability.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "flow_action.h"
#include "flow_spec.h"
#include "process.h"
#include "queue_pair.h"

struct flow {
	struct object object;
	uint32_t rules[MAX_PORTS]; /* In each port's tables, or 0. */
	uint32_t unicast_rule;	   /* The second rule of ALL_DEFAULT, or 0. */
};

struct matcher {
	struct object object;
	union match mask;
	uint16_t priority;
	uint8_t idle_criteria;
	bool egress;
};

/* Reads the specifications. Returns the rule's table, or -errno. */
static int
place_rule(const struct ib_uverbs_flow_attr *attributes, struct flow_description *description)
{
	bool dont_trap = attributes->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	bool leftovers = attributes->type == IBV_FLOW_ATTR_ALL_DEFAULT ||
			 attributes->type == IBV_FLOW_ATTR_MC_DEFAULT;

	if (attributes->type > IBV_FLOW_ATTR_SNIFFER || (leftovers && dont_trap))
		return -EINVAL;
	if (attributes->priority >= RULE_PRIORITIES)
		return -ENOMEM;
	if (attributes->flags & ~(IBV_FLOW_ATTR_FLAGS_DONT_TRAP | IBV_FLOW_ATTR_FLAGS_EGRESS))
		return -EINVAL;
	if ((attributes->flags & IBV_FLOW_ATTR_FLAGS_EGRESS) ||
	    attributes->type == IBV_FLOW_ATTR_SNIFFER)
		return -EOPNOTSUPP;
	if (leftovers) {
		/* Linux does not look at the caller's match: it has one for multicast frames. */
		*description = (struct flow_description){.value.words = {0}, .mask.words = {0}};
		description->value.outer.destination_mac[0] =
			description->mask.outer.destination_mac[0] = 1;
		WITNESS("flow.default");
		return TABLE_LEFTOVERS;
	}

	int error = flow_describe(description, (const uint8_t *)(attributes + 1), attributes->size,
				  attributes->num_of_specs);

	if (error != 0)
		return error;
	if (dont_trap && !description->drop && quirk(QUIRK_NO_MULTI_PATH_TIRS))
		return -EOPNOTSUPP;
	WITNESS_IF(dont_trap, "flow.dont-trap");
	if (description->multicast_only && !dont_trap)
		return TABLE_MULTICAST;
	return 2 * attributes->priority + !dont_trap;
}

static bool
is_ip_in_ip(const union match *value)
{
	return value->inner.ip_version != 0 &&
	       (value->outer.protocol == IPPROTO_IPIP || value->outer.protocol == IPPROTO_IPV6);
}

/* What a quirk has the NIC overlook. */
static void
blind(union match *mask, union match *value)
{
	if (quirk(QUIRK_BLIND_VXLAN_GPE))
		mask->misc3.gpe_vni = mask->misc3.gpe_protocol = mask->misc3.gpe_flags = 0;
	if (quirk(QUIRK_BLIND_MPLS))
		mask->misc2.mpls[0] = mask->misc2.mpls_over_gre = mask->misc2.mpls_over_udp = 0;
	if (quirk(QUIRK_BLIND_SECOND_VLAN))
		mask->misc.second_vlan[0] = mask->misc.second_tags = 0;
	if (quirk(QUIRK_BLIND_NO_VLAN)) {
		mask->outer.has_vlan &= value->outer.has_vlan;
		mask->outer.has_service_vlan &= value->outer.has_service_vlan;
	}
	if (quirk(QUIRK_BLIND_IP_IN_IP) && is_ip_in_ip(value))
		memset(&mask->inner, 0, sizeof(mask->inner));
	if (quirk(QUIRK_BLIND_ESP_IN_UDP) && value->outer.protocol == IPPROTO_UDP)
		mask->misc.esp_spi = 0;
	if (quirk(QUIRK_BLIND_SOURCE_SQN))
		match_set_source_sqn(mask, 0);
	for (unsigned int word = 0; word < MATCH_WORDS; word++)
		value->words[word] &= mask->words[word];
}

static int
add_rule(struct flow *flow, struct rule rule, union match mask)
{
	if (!match_is_within(&rule.value, &mask))
		return -EINVAL;
	WITNESS_IF(is_ip_in_ip(&rule.value), "flow.ip-in-ip");
	blind(&mask, &rule.value);

	int number = steering_add(&shared->steering, &rule, &mask);

	flow->rules[rule.port] = number > 0 ? number : 0;
	return number > 0 ? 0 : number;
}

static struct destination
destination_of(const struct qp *qp)
{
	return (struct destination){qp->object.context->id, qp->object.handle, qp->object.serial,
				    site.client, qp->hears_own};
}

static int
build_flow(struct flow *flow, const struct command *command,
	   const struct ib_uverbs_create_flow *request)
{
	const struct ib_uverbs_flow_attr *attributes = &request->flow_attr;
	struct qp *qp = object_find(command->context, RDMAPMD_SIM_QP, request->qp_handle);
	const struct port *port = context_port(command->context, attributes->port);
	struct flow_description description;

	if (port == NULL || qp == NULL || (qp->table == NULL && qp->receive.ring.size == 0) ||
	    command->in.size < sizeof(*request) + attributes->size)
		return -EINVAL;

	int table = place_rule(attributes, &description);

	if (table < 0)
		return table;

	struct rule rule = {
		.value = description.value,
		.destination = destination_of(qp),
		.tag = description.tag,
		.port = port_number(port),
		.table = table,
		.has_tag = description.has_tag,
		.drop = description.drop,
	};

	int error =
		flow_use_edits(&flow->object, &rule, description.actions, description.action_count);

	if (error == 0 && description.has_counters)
		error = flow_use_counters(&flow->object, &rule, description.counters_handle,
					  command);
	if (error != 0)
		return error;
	object_depend(&flow->object, qp);
	error = add_rule(flow, rule, description.mask);
	if (error != 0 || attributes->type != IBV_FLOW_ATTR_ALL_DEFAULT)
		return error;
	rule.value.outer.destination_mac[0] = 0;

	int second = steering_add(&shared->steering, &rule, &description.mask);

	flow->unicast_rule = MAX(second, 0);
	return MIN(second, 0);
}

static void
release_flow(struct object *object)
{
	struct flow *flow = (struct flow *)object;

	/* A dead context's rules went with it. */
	for (unsigned int port = 0; port < MAX_PORTS; port++)
		if (flow->rules[port] != 0 && context_alive(object->context))
			steering_remove(&shared->steering, flow->rules[port]);
	if (flow->unicast_rule != 0 && context_alive(object->context))
		steering_remove(&shared->steering, flow->unicast_rule);
}

int
create_flow(struct command *command)
{
	if (command->in.size < sizeof(struct ib_uverbs_create_flow))
		return -EINVAL;
	if (!process_capable(CAP_NET_RAW))
		return -EPERM;

	struct flow *flow = command_create(command, RDMAPMD_SIM_FLOW, sizeof(*flow), release_flow);

	if (flow == NULL)
		return -ENOMEM;

	struct ib_uverbs_create_flow_resp response = {.flow_handle = flow->object.handle};
	int error = build_flow(flow, command, command->in.data);

	if (error != 0) {
		object_destroy(&flow->object);
		return error;
	}
	WRITE_PART(command->out, response);
	return 0;
}

int
destroy_flow(struct command *command)
{
	struct ib_uverbs_destroy_flow request;

	READ_PART(request, command->in);
	return object_destroy_handle(command->context, RDMAPMD_SIM_FLOW, request.flow_handle);
}

int
flow_matcher_create(struct context *context, struct bytes mask, uint8_t criteria, uint16_t priority,
		    bool egress)
{
	static const uint8_t nothing[sizeof(struct layer_fields)];
	struct matcher *matcher = object_create(context, object_port_number(&context->object),
						RDMAPMD_SIM_FLOW_MATCHER, sizeof(*matcher), NULL);

	if (matcher == NULL)
		return -ENOMEM;
	READ_PART(matcher->mask, mask);
	matcher->priority = priority;
	matcher->egress = egress;
	for (size_t part = 0; part < sizeof(union match) / sizeof(nothing); part++) {
		bool empty = memcmp((uint8_t *)&matcher->mask + part * sizeof(nothing), nothing,
				    sizeof(nothing)) == 0;

		if (empty)
			matcher->idle_criteria |= criteria & 1 << part;
		else if (!(criteria >> part & 1))
			violation("match-criteria", "part %zu of a matcher's mask is not enabled",
				  part);
	}
	return (int)matcher->object.handle;
}

/* Linux's raw_fs_is_multicast(). */
static bool
matches_multicast(const struct layer_fields *value, const struct layer_fields *mask)
{
	return is_multicast(value->destination_mac) ||
	       (value->destination_ip[IPV4_IN_FIELD] >> 4 == 0xe &&
		mask->destination_ip[IPV4_IN_FIELD] >> 4 == 0xe);
}

static void
witness_matcher_fields(const union match *mask)
{
	const struct misc_fields *misc = &mask->misc;
	const struct misc2_fields *misc2 = &mask->misc2;
	const struct misc3_fields *misc3 = &mask->misc3;

	WITNESS_IF(mask->outer.has_service_vlan || misc->second_tags, "matcher.vlan");
	WITNESS_IF(mask->outer.fragment, "matcher.fragment");
	WITNESS_IF(mask->outer.ttl, "matcher.ttl");
	WITNESS_IF(mask->outer.tcp_flags, "matcher.tcp-flags");
	WITNESS_IF(misc3->icmp_type_and_code[0] || misc3->icmp_type_and_code[1], "matcher.icmp");
	WITNESS_IF(misc->esp_spi, "matcher.esp");
	WITNESS_IF(misc->esp_spi && mask->outer.udp_ports[1], "matcher.esp-in-udp");
	WITNESS_IF(misc->source_sqn[2], "matcher.source-sqn");
	WITNESS_IF(misc->gre_has_key, "matcher.gre-key");
	WITNESS_IF(misc->geneve_vni, "matcher.geneve");
	WITNESS_IF(misc3->gpe_vni, "matcher.vxlan-gpe");
	WITNESS_IF(misc3->gtp_teid, "matcher.gtp");
	WITNESS_IF(misc2->mpls[0] || misc2->mpls_over_gre || misc2->mpls_over_udp, "matcher.mpls");
	WITNESS_IF(misc2->register_c0, "matcher.vport");
}

/* The ports of a device share their tables in the NIC. Here a rule goes to each that it admits. */
static int
add_to_ports(struct flow *flow, struct rule *rule, union match mask)
{
	if (rule->table >= TABLE_EGRESS) {
		rule->port = object_port_number(&flow->object);
		return add_rule(flow, *rule, mask);
	}

	uint32_t tag = be32toh(rule->value.misc2.register_c0);
	uint32_t tag_mask = be32toh(mask.misc2.register_c0);
	bool switchdev = shared->config.host == HOST_SWITCHDEV;
	int error = 0;

	rule->value.misc2.register_c0 = mask.misc2.register_c0 = 0;
	for (unsigned int i = 0; i < shared->config.port_count && error == 0; i++) {
		const struct port *port = &shared->ports[i];

		rule->port = i;
		if (port->device == object_port_number(&flow->object) && port->tables == i &&
		    (((switchdev ? VPORT_TAG(i) : 0) & tag_mask) == tag ||
		     quirk(QUIRK_BLIND_VPORT_TAG)))
			error = add_rule(flow, *rule, mask);
	}
	return error;
}

/* Linux's get_dests(). A frame that is sent can only go on or be dropped, and has no tag. */
static bool
has_one_fate(const struct matcher *matcher, const struct matcher_rule *request)
{
	unsigned int fates = __builtin_popcount(request->flags) + (request->qp != NULL);

	return matcher->egress ? fates <= 1 && request->qp == NULL && request->tag == NULL
			       : fates == 1;
}

static int
build_matcher_flow(struct flow *flow, const struct matcher_rule *request)
{
	struct context *context = flow->object.context;
	struct matcher *matcher = object_find(context, RDMAPMD_SIM_FLOW_MATCHER, request->matcher);
	struct qp *qp = request->qp ? object_find(context, RDMAPMD_SIM_QP, *request->qp) : NULL;
	struct rule rule = {
		.tag = request->tag != NULL ? *request->tag : 0,
		.has_tag = request->tag != NULL,
		.drop = request->flags == MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP,
		.default_miss = request->flags == MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DEFAULT_MISS,
	};

	if (matcher == NULL || rule.tag >= TAG_LIMIT || !has_one_fate(matcher, request) ||
	    (request->qp != NULL && qp == NULL))
		return -EINVAL;
	if (matcher->priority >= RULE_PRIORITIES)
		return -ENOMEM;
	if (rule.default_miss && (matcher->egress || quirk(QUIRK_NO_MULTI_PATH_TIRS)))
		return -EOPNOTSUPP;
	if (!match_is_supported(&matcher->mask, !quirk(QUIRK_NO_FLEX_PARSER)))
		return -EINVAL;
	witness_matcher_fields(&matcher->mask);
	WITNESS_IF(rule.default_miss, "matcher.default-miss");
	WITNESS_IF(matcher->egress, "matcher.egress");
	READ_PART(rule.value, request->value);
	rule.idle_criteria = matcher->idle_criteria;
	rule.table = matches_multicast(&rule.value.outer, &matcher->mask.outer)
			     ? TABLE_MULTICAST
			     : 2 * matcher->priority + 1;
	rule.table += matcher->egress ? TABLE_EGRESS : 0;
	if (qp != NULL)
		rule.destination = destination_of(qp);
	rule.destination.client = site.client;
	object_depend(&flow->object, matcher);
	object_depend(&flow->object, qp);
	return flow_use_edits(&flow->object, &rule, request->actions.data,
			      request->actions.size / sizeof(uint32_t))
		       ?: add_to_ports(flow, &rule, matcher->mask);
}

int
flow_matcher_add_rule(struct context *context, const struct matcher_rule *request)
{
	if (!process_capable(CAP_NET_RAW))
		return -EPERM;

	struct flow *flow = object_create(context, object_port_number(&context->object),
					  RDMAPMD_SIM_FLOW, sizeof(*flow), release_flow);
	int error = flow != NULL ? build_matcher_flow(flow, request) : -ENOMEM;

	if (error == 0)
		return (int)flow->object.handle;
	if (flow != NULL)
		object_destroy(&flow->object);
	return error;
}
