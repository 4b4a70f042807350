/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow.h"

#include <search.h>
#include <stdlib.h>

#include "apply.h"
#include "filter.h"
#include "lockout.h"
#include "parse.h"
#include "queued.h"
#include "share.h"
#include "template.h"
#include "tir.h"

#define GROUP_PRIORITIES 21844u	   /* outside group 0, as with net_mlx5 */
#define LOWEST_PRIORITY UINT32_MAX /* net_mlx5's MLX5_FLOW_LOWEST_PRIO_INDICATOR */

struct flow {
	uintptr_t handle;
	struct rdmapmd_rule rule;
	struct rdmapmd_counter counter;
	uint64_t baseline[2];
	struct rdmapmd_rss rss;
	uint8_t key[RDMAPMD_RSS_KEY_LEN];
	uint16_t queues[];
};

/* A handle is a number that is never used again, so a stale one can harm no later rule. */
static _Atomic uintptr_t last_handle;

static int
parse_attributes(const struct rte_flow_attr *attr, struct rdmapmd_rule *rule,
		 struct rte_flow_error *error)
{
	uint32_t priorities;

	if (attr == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ATTR, NULL,
					  "the attributes are missing");
	priorities = attr->group == 0 ? RDMAPMD_FLOW_PRIORITIES : GROUP_PRIORITIES;
	if (attr->priority >= priorities && attr->priority != LOWEST_PRIORITY)
		return rte_flow_error_set(
			error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_PRIORITY, attr,
			"the priorities are 0 to 3 in group 0, and else to 21843");
	if (attr->transfer)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_TRANSFER, attr,
					  "only ingress and egress rules are supported");
	if (attr->ingress && attr->egress)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_EGRESS, attr,
					  "make one rule for ingress, and one for egress");
	if (!attr->ingress && !attr->egress)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ATTR_INGRESS, attr,
					  "a rule needs the ingress or the egress attribute");
	rule->origin = RDMAPMD_FOR_FLOW;
	rule->egress = attr->egress;
	rule->group = attr->group;
	rule->priority = RTE_MIN(attr->priority, priorities - 1);
	return 0;
}

/* Why this port or its NIC can have no such rule, or NULL. */
static const char *
port_obstacle(const struct rdmapmd_port *port, const struct rdmapmd_parsed *parsed)
{
	const struct rdmapmd_caps *caps = &port->device->caps;
	const struct rdmapmd_rule *rule = &parsed->rule;
	bool decap = parsed->reformat.kind != RDMAPMD_EDIT_NONE;

	if (rule->egress)
		return NULL;
	if (rule->pattern.tunnel != 0 &&
	    (caps->tunnels == 0 || (parsed->rss.inner && !caps->inner_rss)))
		return "this NIC cannot look into tunnels";
	if (port->args.copy &&
	    (rule->actions.fate != RDMAPMD_TO_TIR || decap || rule->kind == RDMAPMD_JUMPS ||
	     parsed->rewrite.kind != RDMAPMD_EDIT_NONE))
		return "with copy=1 the kernel gets every frame as it is, so a rule can only "
		       "choose "
		       "queues, mark and count";
	if (decap && (port->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_KEEP_CRC))
		return "the NIC cannot both keep a frame's CRC and decapsulate it";
	return NULL;
}

static int
parse_rule(const struct rdmapmd_port *port, const struct rte_flow_attr *attr,
	   const struct rte_flow_item *pattern, const struct rte_flow_action *actions, bool trial,
	   struct rdmapmd_parsed *parsed, struct rte_flow_error *error)
{
	uint16_t queues = port->data->nb_rx_queues;
	int ret = parse_attributes(attr, &parsed->rule, error);

	/* A bond validates its LACP rule before it gives its members their queues. */
	if (!port->running && (trial || queues == 0))
		queues = port->device->caps.max_queues;
	ret = ret ?: rdmapmd_flow_parse_pattern(pattern, &parsed->rule.pattern, error);
	ret = ret ?: rdmapmd_flow_parse_actions(actions, queues, parsed, error);
	if (ret == 0 && port_obstacle(port, parsed) != NULL)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, pattern,
					  port_obstacle(port, parsed));
	if (ret == 0 && !trial && !port->running && port->steering.was_started &&
	    !port->args.keep_flows)
		return rdmapmd_flow_fail(
			error, ENODEV,
			"the port is stopped: start it first, or bind it with keep_flows=1");
	return ret;
}

static int
compare_handles(const void *left, const void *right)
{
	const uintptr_t *a = left;
	const uintptr_t *b = right;

	return (*a > *b) - (*a < *b);
}

static struct flow *
find_flow(struct rdmapmd_port *port, const struct rte_flow *handle)
{
	struct flow **node =
		tfind(&(uintptr_t){(uintptr_t)handle}, &port->steering.flows, compare_handles);

	return node != NULL ? *node : NULL;
}

static void
release_flow(void *arg, struct rdmapmd_rule *rule)
{
	struct flow *flow = container_of(rule, struct flow, rule);
	struct rdmapmd_port *port = arg;

	rdmapmd_template_forget(port, (struct rte_flow *)flow->handle);
	rdmapmd_counter_destroy(&port->steering.tables, &flow->counter);
	rdmapmd_edit_put(&port->steering.tables, rule->actions.rewrite);
	rdmapmd_edit_put(&port->steering.tables, rule->actions.reformat);
	tdelete(flow, &port->steering.flows, compare_handles);
	if (port->steering.flows == NULL)
		port->steering.plan->flat = port->steering.plan->settled_flat = false;
	free(flow);
}

/* The flow keeps nothing of the application's. */
static struct flow *
flow_alloc(struct rdmapmd_port *port, const struct rdmapmd_parsed *parsed)
{
	size_t size = parsed->rss.queue_count * sizeof(uint16_t);
	struct flow *flow = malloc(sizeof(*flow) + size);

	if (flow != NULL)
		*flow = (struct flow){++last_handle, parsed->rule, .rss = parsed->rss};
	if (flow == NULL || tsearch(flow, &port->steering.flows, compare_handles) == NULL) {
		free(flow);
		return NULL;
	}
	if (size != 0) {
		flow->rule.rss = &flow->rss;
		flow->rss.queues = memcpy(flow->queues, parsed->rss.queues, size);
	}
	if (parsed->rss.key != NULL)
		flow->rss.key = memcpy(flow->key, parsed->rss.key, sizeof(flow->key));
	return flow;
}

/* The firmware finds a tunnel's inner headers only if it can match the tunnel's own fields. */
static int
probe_tunnel(struct rdmapmd_steering *steering, const struct flow *flow)
{
	static const uint32_t ids[RDMAPMD_TUNNELS] = {
		[RDMAPMD_TUNNEL(GENEVE)] = HW_GENEVE_VNI,
		[RDMAPMD_TUNNEL(GTPU)] = HW_GTP_TEID,
		[RDMAPMD_TUNNEL(VXLAN_GPE)] = HW_GPE_VNI,
		[RDMAPMD_TUNNEL(MPLS_IN_GRE)] = HW_MPLS_IN_GRE,
		[RDMAPMD_TUNNEL(MPLS_IN_UDP)] = HW_MPLS_IN_UDP,
	};
	uint8_t tunnel = flow->rule.pattern.tunnel;
	struct rdmapmd_match match = {0};
	int ret;

	if (ids[tunnel] == 0 || (steering->parsed_tunnels & RTE_BIT32(tunnel)) ||
	    !(flow->rule.pattern.looks_inside || flow->rss.inner))
		return 0;
	rdmapmd_match_field(&match, ids[tunnel], 0);
	ret = rdmapmd_rule_probe(&steering->tables, false, &match,
				 &(struct rdmapmd_rule_actions){0}, NULL);
	steering->parsed_tunnels |= ret == 0 ? RTE_BIT32(tunnel) : 0;
	return ret;
}

/* A rule that does not go to the NIC now must not fail when it does. */
static int
probe_rule(struct rdmapmd_port *port, const struct rdmapmd_rule *rule)
{
	struct rdmapmd_table_id table = {0, port->args.copy && !rule->egress, rule->egress};
	struct rdmapmd_match match = rdmapmd_pattern_sample(&rule->pattern);
	struct rdmapmd_tir *tir = NULL;
	int ret = 0;

	/* Elsewhere the plan finds this out, for what the port's claims leave of the rule. */
	if (rule->egress || rule->group != 0 || table.copy)
		port->steering.tables.why = rdmapmd_rule_obstacle(table, &match, &rule->actions);
	if (port->steering.tables.why != NULL)
		return -ENOTSUP;
	if (rule->actions.reformat != NULL && !rule->egress)
		ret = rdmapmd_tir_get(port, NULL, 0, 0, &tir);
	if (ret == 0)
		ret = rdmapmd_rule_probe(&port->steering.tables, rule->egress, &match,
					 &rule->actions, tir != NULL ? &tir->nic : NULL);
	rdmapmd_tir_put(port, tir);
	return ret;
}

static int
create_objects(struct rdmapmd_port *port, struct flow *flow, const struct rdmapmd_parsed *parsed,
	       bool trial)
{
	struct rdmapmd_tables *tables = &port->steering.tables;
	struct rdmapmd_rule *rule = &flow->rule;
	int ret = parsed->count ? rdmapmd_counter_create(tables, &flow->counter) : 0;

	rule->actions.counter = parsed->count ? &flow->counter : NULL;
	ret = ret ?: rdmapmd_edit_get(tables, &parsed->rewrite, &rule->actions.rewrite);
	ret = ret ?: rdmapmd_edit_get(tables, &parsed->reformat, &rule->actions.reformat);
	ret = ret ?: probe_tunnel(&port->steering, flow);
	if (ret == 0 &&
	    (trial || !port->running || rule->group != 0 || rule->kind == RDMAPMD_MARKS))
		ret = probe_rule(port, rule);
	return ret;
}

static int
plan_flow(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	struct rdmapmd_plan *plan = port->steering.plan;
	int ret = rdmapmd_plan_add(plan, rule);

	if (ret != 0 || rule->group != 0 || rule->egress || rule->kind >= RDMAPMD_JUMPS ||
	    !LIST_EMPTY(&rule->entries))
		return ret ?: rdmapmd_lockout_check(port);
	if (!rdmapmd_confined(port)) {
		plan->why = "a range and a later item contradict each other";
		return -EINVAL;
	}
	plan->why = "the rule matches nothing that mac=, ip=, udp= and tcp= give the port; of ARP "
		    "and multicast it can get copies, but change and drop none";
	return -ENOTSUP;
}

/* With @handle NULL it only tries. */
static int
make_flow(struct rdmapmd_port *port, const struct rte_flow_attr *attr,
	  const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	  struct rte_flow **handle, struct rte_flow_error *error)
{
	struct rdmapmd_parsed parsed = {0};
	struct flow *flow;
	const char *why;
	int ret = parse_rule(port, attr, pattern, actions, handle == NULL, &parsed, error);

	if (ret != 0)
		return ret;
	flow = flow_alloc(port, &parsed);
	if (flow == NULL)
		return rdmapmd_flow_fail(error, ENOMEM, "out of memory for the rule");
	port->steering.tables.why = NULL;
	ret = create_objects(port, flow, &parsed, handle == NULL);
	why = port->steering.tables.why;
	if (ret != 0) {
		release_flow(port, &flow->rule);
	} else {
		ret = rdmapmd_apply(port, plan_flow(port, &flow->rule),
				    handle == NULL ? RDMAPMD_APPLY_TRIAL : RDMAPMD_APPLY_NEW_RULE,
				    release_flow);
		why = port->steering.plan->why;
	}
	if (ret == -ENOTSUP && why != NULL)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, pattern, why);
	if (ret == 0 && handle != NULL)
		*handle = (struct rte_flow *)flow->handle;
	return ret == 0 ? 0 : rdmapmd_flow_fail(error, ret, why);
}

static int
flow_validate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	      const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	      struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);

	return make_flow(port, attr, pattern, actions, NULL, error);
}

static struct rte_flow *
flow_create(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	    const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	    struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct rte_flow *handle = NULL;

	make_flow(port, attr, pattern, actions, &handle, error);
	return handle;
}

static int
no_such_rule(const struct rte_flow *handle, struct rte_flow_error *error)
{
	return rte_flow_error_set(
		error, ENOENT, RTE_FLOW_ERROR_TYPE_HANDLE, handle,
		"the port has no such rule: without keep_flows=1, a stop flushes its rules");
}

/* A rule that is gone already counts as destroyed: programs keep their handles over a stop. */
static int
flow_destroy(struct rte_eth_dev *dev, struct rte_flow *handle, struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct flow *flow = find_flow(port, handle);
	int ret;

	if (flow == NULL)
		return (uintptr_t)handle > last_handle ? no_such_rule(handle, error) : 0;
	rdmapmd_plan_remove(port->steering.plan, &flow->rule);
	ret = rdmapmd_apply(port, 0, RDMAPMD_APPLY_WHOLE, release_flow);
	return ret == 0 ? 0 : rdmapmd_flow_fail(error, ret, port->steering.plan->why);
}

static void
remove_flow(const void *node, VISIT when, void *plan)
{
	if (when == postorder || when == leaf)
		rdmapmd_plan_remove(plan, &(*(struct flow *const *)node)->rule);
}

void
rdmapmd_flow_flush(struct rdmapmd_port *port)
{
	twalk_r(port->steering.flows, remove_flow, port->steering.plan);
	rdmapmd_apply(port, 0, RDMAPMD_APPLY_FORCED, release_flow);
}

static int
flow_flush(struct rte_eth_dev *dev, struct rte_flow_error *error __rte_unused)
{
	RDMAPMD_HOLD_PORT(dev);

	rdmapmd_flow_flush(port);
	return 0;
}

static int
query_count(struct flow *flow, const struct rte_flow_action *action,
	    struct rte_flow_query_count *query, struct rte_flow_error *error)
{
	const uint64_t *counts = flow->counter.counts;
	int ret;

	while (action->type == RTE_FLOW_ACTION_TYPE_VOID)
		action++;
	if (action->type != RTE_FLOW_ACTION_TYPE_COUNT || flow->rule.actions.counter == NULL)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, action,
					  "only a rule's count action can be queried");
	ret = rdmapmd_counter_read(&flow->counter);
	if (ret != 0)
		return rdmapmd_flow_fail(error, ret, "cannot read the flow counter");
	query->hits_set = 1;
	query->bytes_set = 1;
	query->hits = counts[0] - flow->baseline[0];
	query->bytes = counts[1] - flow->baseline[1];
	if (query->reset)
		memcpy(flow->baseline, counts, sizeof(flow->baseline));
	return 0;
}

static int
flow_query(struct rte_eth_dev *dev, struct rte_flow *handle, const struct rte_flow_action *action,
	   void *data, struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct flow *flow = find_flow(port, handle);

	return flow != NULL ? query_count(flow, action, data, error) : no_such_rule(handle, error);
}

static int
flow_isolate(struct rte_eth_dev *dev, int on, struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	int ret = 0;

	if (port->running && port->filters.isolated && !on)
		ret = rdmapmd_port_may_take_traffic(port);
	ret = ret ?: RDMAPMD_FILTERS_SET(port, isolated, on);
	return ret == 0 ? 0 : rdmapmd_flow_fail(error, ret, NULL);
}

static void
put_line(void *file, const char *text)
{
	fputs(text, file);
	fputc('\n', file);
}

static int
flow_dump(struct rte_eth_dev *dev, struct rte_flow *handle, FILE *file,
	  struct rte_flow_error *error)
{
	RDMAPMD_HOLD_PORT(dev);
	struct flow *flow = find_flow(port, handle);

	if (handle == NULL)
		rdmapmd_rules_list(port, put_line, file);
	else if (flow != NULL)
		rdmapmd_rule_list(&flow->rule, put_line, file);
	else
		return no_such_rule(handle, error);
	if (fflush(file) != 0 || ferror(file))
		return rdmapmd_flow_fail(error, errno, "cannot write the dump");
	return 0;
}

int
rdmapmd_flow_ops_get(struct rte_eth_dev *dev __rte_unused, const struct rte_flow_ops **ops)
{
	static const struct rte_flow_ops flow_ops = {
		.validate = flow_validate,
		.create = flow_create,
		.destroy = flow_destroy,
		.flush = flow_flush,
		.query = flow_query,
		.isolate = flow_isolate,
		.dev_dump = flow_dump,
		.info_get = rdmapmd_flow_info,
		.configure = rdmapmd_flow_configure,
		.pattern_template_create = rdmapmd_pattern_template_create,
		.pattern_template_destroy = rdmapmd_pattern_template_destroy,
		.actions_template_create = rdmapmd_actions_template_create,
		.actions_template_destroy = rdmapmd_actions_template_destroy,
		.template_table_create = rdmapmd_template_table_create,
		.template_table_destroy = rdmapmd_template_table_destroy,
#if !RDMAPMD_DPDK_SINCE(24, 3)
		RDMAPMD_QUEUED_OPS,
#endif
	};

	*ops = &flow_ops;
	return 0;
}

static void
find_highest_queue(const void *node, VISIT when __rte_unused, void *highest)
{
	const struct flow *flow = *(const struct flow *const *)node;

	for (uint32_t i = 0; i < flow->rss.queue_count; i++)
		*(int *)highest = RTE_MAX(*(int *)highest, (int)flow->queues[i]);
}

int
rdmapmd_flow_check_waiting(struct rdmapmd_port *port)
{
	int highest = -1;

	twalk_r(port->steering.flows, find_highest_queue, &highest);
	if (highest >= port->data->nb_rx_queues)
		return PMD_FAIL(EINVAL, port->name,
				"an rte_flow rule names Rx queue %d, which the port does not have. "
				"Configure more queues, or destroy the rule.",
				highest);
	return rdmapmd_lockout_check(port);
}
