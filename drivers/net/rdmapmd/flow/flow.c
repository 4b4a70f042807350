/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow.h"

#include <search.h>

#include <rte_flow_driver.h>

#include "filter.h"
#include "parse.h"

struct rte_flow {
	struct rdmapmd_rule *rules[RDMAPMD_RSS_EXPANSIONS];
	unsigned int rule_count;
	struct ibv_counters *counter;
	uint64_t baseline[2];
};

struct parsed {
	struct rdmapmd_pattern patterns[RDMAPMD_RSS_EXPANSIONS];
	unsigned int count;
	unsigned int level;
	struct rdmapmd_flow_actions actions;
};

static int
fail(struct rte_flow_error *error, int code, const char *reason)
{
	return rte_flow_error_set(error, abs(code), RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL, reason);
}

static int
check_attributes(const struct rte_flow_attr *attr, struct rte_flow_error *error)
{
	if (attr == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ATTR, NULL,
					  "the attributes are missing");
	if (attr->group != 0)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_GROUP, attr,
					  "there is only group 0");
	if (attr->priority >= RDMAPMD_FILTER_LEVEL)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_PRIORITY, attr,
					  "the priorities are 0 to 3");
	if (attr->egress)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_EGRESS, attr,
					  "only ingress rules are supported");
	if (attr->transfer)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_TRANSFER, attr,
					  "only ingress rules are supported");
	if (!attr->ingress)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_ATTR_INGRESS, attr,
					  "a rule needs the ingress attribute");
	return 0;
}

static int
parse_rule(struct rdmapmd_port *port, const struct rte_flow_attr *attr,
	   const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	   struct parsed *parsed, struct rte_flow_error *error)
{
	struct rdmapmd_pattern whole;
	int ret = check_attributes(attr, error);

	if (ret == 0)
		ret = rdmapmd_flow_parse_pattern(pattern, &whole, error);
	if (ret == 0 && port->shared &&
	    !rdmapmd_match_field(&whole.match, HW_DST_MAC, rdmapmd_bits_get(&port->args.mac, 48)))
		ret = rte_flow_error_set(error, EPERM, RTE_FLOW_ERROR_TYPE_ITEM, pattern,
					 "the port is confined to its mac= address");
	if (ret == 0)
		ret = rdmapmd_flow_parse_actions(actions, port->data->nb_rx_queues,
						 &parsed->actions, error);
	if (ret != 0)
		return ret;
	if (whole.tunnel != RDMAPMD_TUNNEL_NONE && port->device->caps.tunnels == 0)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, pattern,
					  "this NIC cannot look into tunnels");
	parsed->level = attr->priority;
	parsed->count = rdmapmd_rss_expand(&whole, parsed->actions.rss.types, parsed->patterns);
	for (unsigned int i = 0; i < parsed->count; i++)
		if (rdmapmd_rule_find(port, &RDMAPMD_RULE_KEY(&parsed->patterns[i], parsed->level)))
			return fail(
				error, EEXIST,
				"another rule has this match and priority: destroy it first, or "
				"use another priority");
	return 0;
}

static int
compare_handles(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static void
flow_free(struct rdmapmd_port *port, struct rte_flow *flow)
{
	while (flow->rule_count != 0)
		rdmapmd_rule_remove(port, flow->rules[--flow->rule_count]);
	rdmapmd_counter_destroy(port->name, flow->counter);
	tdelete(flow, &port->steering.flows, compare_handles);
	free(flow);
}

static int
create_counters(struct rdmapmd_port *port, struct rte_flow *flow, struct rte_flow_error *error)
{
	int ret = rdmapmd_counter_create(port->device, &flow->counter);

	if (ret == -ENOTSUP)
		return fail(error, ret, "flow counters need Linux 4.18 or later");
	return ret == 0 ? 0 : fail(error, ret, "cannot create a flow counter");
}

static int
create_rules(struct rdmapmd_port *port, struct parsed *parsed, struct rte_flow *flow,
	     struct rte_flow_error *error)
{
	int ret = 0;

	parsed->actions.nic.counter = flow->counter;
	for (unsigned int i = 0; i < parsed->count && ret == 0; i++) {
		struct rdmapmd_tir *tir;

		ret = rdmapmd_tir_get(port, &parsed->patterns[i], &parsed->actions.rss, &tir);
		if (ret == 0)
			ret = rdmapmd_rule_add(
				port, &RDMAPMD_RULE_KEY(&parsed->patterns[i], parsed->level), tir,
				&parsed->actions.nic, &flow->rules[i]);
		flow->rule_count += ret == 0;
	}
	return ret == 0 ? 0 : fail(error, ret, "the NIC refused the rule: the log has the cause");
}

static int
flow_validate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	      const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	      struct rte_flow_error *error)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rte_flow trial = {0};
	struct parsed parsed;
	int ret = parse_rule(port, attr, pattern, actions, &parsed, error);

	if (ret == 0 && parsed.actions.count)
		ret = create_counters(port, &trial, error);
	rdmapmd_counter_destroy(port->name, trial.counter);
	return ret;
}

static struct rte_flow *
flow_create(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	    const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	    struct rte_flow_error *error)
{
	struct rdmapmd_port *port = rdmapmd_port(dev);
	struct rte_flow *flow;
	struct parsed parsed;
	int ret = parse_rule(port, attr, pattern, actions, &parsed, error);

	if (ret == 0 && !port->running)
		ret = fail(error, ENODEV, "the port is not started: start it first");
	if (ret != 0)
		return NULL;
	flow = calloc(1, sizeof(*flow));
	if (flow == NULL || tsearch(flow, &port->steering.flows, compare_handles) == NULL) {
		free(flow);
		fail(error, ENOMEM, "out of memory for the rule");
		return NULL;
	}
	if (parsed.actions.count)
		ret = create_counters(port, flow, error);
	if (ret == 0)
		ret = create_rules(port, &parsed, flow, error);
	if (ret == 0)
		return flow;
	flow_free(port, flow);
	rte_errno = -ret;
	return NULL;
}

static int
check_handle(struct rdmapmd_port *port, const struct rte_flow *flow, struct rte_flow_error *error)
{
	if (tfind(flow, &port->steering.flows, compare_handles) != NULL)
		return 0;
	return rte_flow_error_set(error, ENOENT, RTE_FLOW_ERROR_TYPE_HANDLE, flow,
				  "the port has no such rule: stopping a port flushes its rules");
}

static int
flow_destroy(struct rte_eth_dev *dev, struct rte_flow *flow, struct rte_flow_error *error)
{
	int ret = check_handle(rdmapmd_port(dev), flow, error);

	if (ret == 0)
		flow_free(rdmapmd_port(dev), flow);
	return ret;
}

void
rdmapmd_flow_flush(struct rdmapmd_port *port)
{
	/* A tree's root points at its key. */
	while (port->steering.flows != NULL)
		flow_free(port, *(struct rte_flow **)port->steering.flows);
}

static int
flow_flush(struct rte_eth_dev *dev, struct rte_flow_error *error __rte_unused)
{
	rdmapmd_flow_flush(rdmapmd_port(dev));
	return 0;
}

static int
flow_query(struct rte_eth_dev *dev, struct rte_flow *flow, const struct rte_flow_action *action,
	   void *data, struct rte_flow_error *error)
{
	struct rte_flow_query_count *query = data;
	uint64_t counts[2];
	int ret = check_handle(rdmapmd_port(dev), flow, error);

	if (ret != 0)
		return ret;
	while (action->type == RTE_FLOW_ACTION_TYPE_VOID)
		action++;
	if (action->type != RTE_FLOW_ACTION_TYPE_COUNT || flow->counter == NULL)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, action,
					  "only a rule's count action can be queried");
	ret = rdmapmd_counter_read(flow->counter, counts);
	if (ret != 0)
		return fail(error, ret, "cannot read the flow counter");
	query->hits_set = 1;
	query->bytes_set = 1;
	query->hits = counts[0] - flow->baseline[0];
	query->bytes = counts[1] - flow->baseline[1];
	if (query->reset)
		memcpy(flow->baseline, counts, sizeof(counts));
	return 0;
}

static int
flow_isolate(struct rte_eth_dev *dev, int on, struct rte_flow_error *error)
{
	int ret = RDMAPMD_FILTERS_SET(rdmapmd_port(dev), isolated, on);

	return ret == 0 ? 0
			: fail(error, ret, "cannot change the port's rules: the log has the cause");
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
	};

	*ops = &flow_ops;
	return 0;
}
