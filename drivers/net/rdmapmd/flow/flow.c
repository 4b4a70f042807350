/* SPDX-License-Identifier: BSD-3-Clause */
#include "flow.h"

#include <search.h>
#include <stdlib.h>

#include <rte_flow_driver.h>

#include "filter.h"
#include "parse.h"
#include "port/rxq.h"
#include "rivals.h"
#include "share.h"

struct rte_flow {
	struct rdmapmd_rules rules;
	struct ibv_counters *counter;
	uint64_t counts[2]; /* as last read: packets and bytes */
	uint64_t baseline[2];
	struct rdmapmd_rss rss;
	uint8_t key[RDMAPMD_RSS_KEY_LEN];
	uint16_t queues[];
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
	if (attr->priority >= RDMAPMD_FLOW_PRIORITIES)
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
compare_handles(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static void
flow_free(struct rdmapmd_port *port, struct rte_flow *flow)
{
	rdmapmd_rules_free(port, &flow->rules);
	rdmapmd_counter_destroy(port->name, flow->counter);
	tdelete(flow, &port->steering.flows, compare_handles);
	free(flow);
}

/* The flow keeps nothing of the application's. */
static struct rte_flow *
flow_alloc(struct rdmapmd_port *port, const struct rdmapmd_flow_actions *actions)
{
	size_t size = actions->rss.queue_count * sizeof(uint16_t);
	struct rte_flow *flow = calloc(1, sizeof(*flow) + size);

	if (flow == NULL || tsearch(flow, &port->steering.flows, compare_handles) == NULL) {
		free(flow);
		return NULL;
	}
	TAILQ_INIT(&flow->rules);
	flow->rss = actions->rss;
	flow->rss.queues = memcpy(flow->queues, actions->rss.queues, size);
	if (actions->rss.key != NULL)
		flow->rss.key = memcpy(flow->key, actions->rss.key, sizeof(flow->key));
	return flow;
}

static int
parse_rule(const struct rdmapmd_port *port, const struct rte_flow_item *pattern,
	   const struct rte_flow_action *list, bool trial, struct rdmapmd_pattern *parsed,
	   struct rdmapmd_flow_actions *actions, struct rte_flow_error *error)
{
	const struct rdmapmd_caps *caps = &port->device->caps;
	uint16_t queues = port->data->nb_rx_queues;
	int ret = rdmapmd_flow_parse_pattern(pattern, parsed, error);

	/* A bond validates its LACP rule before it gives its members their queues. */
	if (!port->running && (trial || queues == 0))
		queues = caps->max_queues;
	ret = ret ?: rdmapmd_flow_parse_actions(list, queues, parsed->tunnel != 0, actions, error);
	if (ret == 0 && parsed->tunnel != 0 &&
	    (caps->tunnels == 0 || (actions->rss.inner && !caps->inner_rss)))
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, pattern,
					  "this NIC cannot look into tunnels");
	return ret;
}

/* The firmware finds a tunnel's inner headers only if it can match the tunnel's own fields. */
static int
check_tunnel(struct rdmapmd_steering *steering, const struct rdmapmd_request *request)
{
	static const uint32_t ids[RDMAPMD_TUNNELS] = {
		[RDMAPMD_TUNNEL(GENEVE)] = HW_GENEVE_VNI,
		[RDMAPMD_TUNNEL(GTPU)] = HW_GTP_TEID,
		[RDMAPMD_TUNNEL(VXLAN_GPE)] = HW_GPE_VNI,
		[RDMAPMD_TUNNEL(MPLS_IN_GRE)] = HW_MPLS_IN_GRE,
		[RDMAPMD_TUNNEL(MPLS_IN_UDP)] = HW_MPLS_IN_UDP,
	};
	const struct rdmapmd_pattern *pattern = &request->pattern;
	struct rdmapmd_rule_key key = {0};
	int ret;

	if (ids[pattern->tunnel] == 0 || steering->parses[pattern->tunnel] ||
	    !(pattern->looks_inside || request->rss->inner))
		return 0;
	rdmapmd_match_field(&key.match, ids[pattern->tunnel], 0);
	ret = rdmapmd_rule_check(&steering->tables, &key, RDMAPMD_DROP, false, true);
	steering->parses[pattern->tunnel] = ret == 0;
	return ret;
}

static int
add_rules(struct rdmapmd_port *port, struct rte_flow *flow, struct rdmapmd_request *request,
	  bool counts, bool trial)
{
	struct rdmapmd_steering *steering = &port->steering;
	uint8_t copy_priority = steering->copy_priority;
	int ret = counts ? rdmapmd_counter_create(port->device, &flow->counter) : 0;
	const char *why;

	steering->tables.why = ret == -ENOTSUP ? "flow counters need Linux 4.18 or later"
					       : "cannot create a flow counter";
	request->actions.counter = flow->counter;
	ret = ret ?: check_tunnel(steering, request);
	ret = ret ?: rdmapmd_share_flow(port, &flow->rules, request, trial);
	if (ret == 0 && TAILQ_EMPTY(&flow->rules)) {
		steering->tables.why = "a range and a later item contradict each other";
		ret = -EINVAL;
	}
	/* The filters' copies move to the port's new table. */
	why = steering->tables.why;
	if (steering->copy_priority != copy_priority)
		ret = rdmapmd_filters_apply(port) ?: ret;
	steering->tables.why = why;
	return ret != 0 || trial ? ret : rdmapmd_rules_install(port, &flow->rules);
}

static struct rte_flow *
make_flow(struct rdmapmd_port *port, const struct rte_flow_attr *attr,
	  const struct rte_flow_item *pattern, const struct rte_flow_action *list, bool trial,
	  struct rte_flow_error *error)
{
	struct rdmapmd_flow_actions actions;
	struct rdmapmd_request request;
	struct rte_flow *flow;
	int ret = check_attributes(attr, error);

	ret = ret ?: parse_rule(port, pattern, list, trial, &request.pattern, &actions, error);
	if (ret == 0 && !trial && !port->running && port->steering.was_started &&
	    !port->args.keep_flows)
		ret = fail(error, ENODEV,
			   "the port is stopped: start it first, or bind it with keep_flows=1");
	if (ret != 0)
		return NULL;
	flow = flow_alloc(port, &actions);
	if (flow == NULL) {
		fail(error, ENOMEM, "out of memory for the rule");
		return NULL;
	}
	request.actions = actions.nic;
	request.rss = actions.nic.fate == RDMAPMD_DROP ? &port->steering.no_rss : &flow->rss;
	request.order = request.copy_priority = attr->priority * RDMAPMD_RANKS;
	request.copy = actions.passthru;
	request.ask = trial || !port->running;
	ret = add_rules(port, flow, &request, actions.count, trial);
	if (ret == 0)
		return flow;
	flow_free(port, flow);
	rte_flow_error_set(
		error, -ret,
		ret == -ENOTSUP ? RTE_FLOW_ERROR_TYPE_ITEM : RTE_FLOW_ERROR_TYPE_UNSPECIFIED,
		ret == -ENOTSUP ? pattern : NULL,
		port->steering.tables.why ?: "the NIC refused the rule: the log has the cause");
	return NULL;
}

/* Each operation holds the port's lock between these two. */
static struct rdmapmd_port *
enter(struct rte_eth_dev *dev)
{
	rdmapmd_port_enter(rdmapmd_port(dev));
	return rdmapmd_port(dev);
}

static int
leave(struct rdmapmd_port *port, int ret)
{
	rdmapmd_port_leave(port);
	return ret;
}

static int
flow_validate(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	      const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	      struct rte_flow_error *error)
{
	struct rdmapmd_port *port = enter(dev);
	struct rte_flow *flow = make_flow(port, attr, pattern, actions, true, error);

	if (flow == NULL)
		return leave(port, -rte_errno);
	flow_free(port, flow);
	return leave(port, 0);
}

static struct rte_flow *
flow_create(struct rte_eth_dev *dev, const struct rte_flow_attr *attr,
	    const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
	    struct rte_flow_error *error)
{
	struct rdmapmd_port *port = enter(dev);
	struct rte_flow *flow = make_flow(port, attr, pattern, actions, false, error);

	leave(port, 0);
	return flow;
}

static int
check_handle(struct rdmapmd_port *port, const struct rte_flow *flow, struct rte_flow_error *error)
{
	if (tfind(flow, &port->steering.flows, compare_handles) != NULL)
		return 0;
	return rte_flow_error_set(
		error, ENOENT, RTE_FLOW_ERROR_TYPE_HANDLE, flow,
		"the port has no such rule: without keep_flows=1, a stop flushes its rules");
}

static int
flow_destroy(struct rte_eth_dev *dev, struct rte_flow *flow, struct rte_flow_error *error)
{
	struct rdmapmd_port *port = enter(dev);
	int ret = check_handle(port, flow, error);

	if (ret == 0)
		flow_free(port, flow);
	return leave(port, ret);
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
	rdmapmd_flow_flush(enter(dev));
	return leave(rdmapmd_port(dev), 0);
}

static int
flow_query(struct rte_eth_dev *dev, struct rte_flow *flow, const struct rte_flow_action *action,
	   void *data, struct rte_flow_error *error)
{
	struct rdmapmd_port *port = enter(dev);
	struct rte_flow_query_count *query = data;
	int ret = check_handle(port, flow, error);

	if (ret != 0)
		return leave(port, ret);
	while (action->type == RTE_FLOW_ACTION_TYPE_VOID)
		action++;
	if (action->type != RTE_FLOW_ACTION_TYPE_COUNT || flow->counter == NULL)
		return leave(port,
			     rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ACTION, action,
						"only a rule's count action can be queried"));
	ret = port->running ? rdmapmd_counter_read(flow->counter, flow->counts) : 0;
	if (ret != 0)
		return leave(port, fail(error, ret, "cannot read the flow counter"));
	query->hits_set = 1;
	query->bytes_set = 1;
	query->hits = flow->counts[0] - flow->baseline[0];
	query->bytes = flow->counts[1] - flow->baseline[1];
	if (query->reset)
		memcpy(flow->baseline, flow->counts, sizeof(flow->counts));
	return leave(port, 0);
}

static int
flow_isolate(struct rte_eth_dev *dev, int on, struct rte_flow_error *error)
{
	struct rdmapmd_port *port = enter(dev);
	int ret = RDMAPMD_FILTERS_SET(port, isolated, on);

	return leave(port, ret == 0
				   ? 0
				   : fail(error, ret,
					  "cannot change the port's rules: the log has the cause"));
}

static void
put_line(void *file, const char *text)
{
	fputs(text, file);
	fputc('\n', file);
}

static int
flow_dump(struct rte_eth_dev *dev, struct rte_flow *flow, FILE *file, struct rte_flow_error *error)
{
	struct rdmapmd_port *port = enter(dev);
	int ret = flow != NULL ? check_handle(port, flow, error) : 0;

	if (flow == NULL)
		rdmapmd_rules_list(port, put_line, file);
	else if (ret == 0)
		rdmapmd_rules_describe(&flow->rules, put_line, file);
	if (ret == 0 && (fflush(file) != 0 || ferror(file)))
		ret = fail(error, errno, "cannot write the dump");
	return leave(port, ret);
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
	};

	*ops = &flow_ops;
	return 0;
}

int
rdmapmd_flow_open(struct rdmapmd_port *port, const struct rdmapmd_location *location)
{
	port->steering.tables = (struct rdmapmd_tables){port->name, port->device, port->ib_port,
							location->ports > 1, NULL};
	rdmapmd_filters_init(port);
	port->data->dev_flags |= RTE_ETH_DEV_FLOW_OPS_THREAD_SAFE;
	return rdmapmd_rivals_join(port);
}

void
rdmapmd_flow_close(struct rdmapmd_port *port)
{
	if (port->steering.tables.device == NULL)
		return;
	rdmapmd_flow_flush(port);
	rdmapmd_rivals_leave(port);
	port->steering.tables.device = NULL;
}

static void
find_highest_queue(const void *node, VISIT when __rte_unused, void *highest)
{
	const struct rte_flow *flow = *(const struct rte_flow *const *)node;

	for (uint32_t i = 0; i < flow->rss.queue_count; i++)
		*(int *)highest = RTE_MAX(*(int *)highest, (int)flow->queues[i]);
}

int
rdmapmd_flow_start(struct rdmapmd_port *port)
{
	int highest = -1;
	int ret;

	twalk_r(port->steering.flows, find_highest_queue, &highest);
	if (highest >= port->data->nb_rx_queues)
		return PMD_FAIL(EINVAL, port->name,
				"an rte_flow rule names Rx queue %d, which the port does not have. "
				"Configure more queues, or destroy the rule.",
				highest);
	/* Rules first, so that the filters take no frame that a rule is about to drop or mark. */
	ret = rdmapmd_rules_refresh(port) ?: rdmapmd_filters_apply(port);
	port->steering.was_started |= ret == 0;
	return ret;
}

/* A counter cannot be read while no rule uses it. */
static void
save_counts(const void *node, VISIT when, void *arg __rte_unused)
{
	struct rte_flow *flow = *(struct rte_flow *const *)node;

	if (flow->counter != NULL && (when == postorder || when == leaf))
		rdmapmd_counter_read(flow->counter, flow->counts);
}

void
rdmapmd_flow_stop(struct rdmapmd_port *port)
{
	rdmapmd_filters_apply(port);
	if (port->steering.was_started && !port->args.keep_flows)
		rdmapmd_flow_flush(port);
	twalk_r(port->steering.flows, save_counts, NULL);
	rdmapmd_rules_refresh(port);
	port->steering.standing_by = false;
}

int
rdmapmd_flow_requeue(struct rdmapmd_port *port)
{
	return rdmapmd_rules_refresh(port);
}
