/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "apply.h"
#include "filter.h"
#include "flow.h"
#include "install.h"
#include "peers.h"
#include "port/rxq.h"
#include "port/txq.h"
#include "queued.h"
#include "template.h"

/*
 * The NIC's table for sent frames serves the whole function. So a port's egress rules are a group
 * to which only its own Tx queues jump.
 */
struct rdmapmd_txq_rule {
	struct rdmapmd_rule rule;
	uint16_t queue_id;
	uint32_t number;
};

static void
release_txq_rule(void *port, struct rdmapmd_rule *rule)
{
	struct rdmapmd_txq_rule *txq = container_of(rule, struct rdmapmd_txq_rule, rule);

	((struct rdmapmd_port *)port)->steering.txq_rules[txq->queue_id] = NULL;
	free(txq);
}

static uint32_t
txq_number(const struct rdmapmd_port *port, uint16_t queue_id)
{
	return port->running ? rdmapmd_txq_number(rdmapmd_txq(port, queue_id)) : 0;
}

static void
remove_txq_rules(struct rdmapmd_port *port)
{
	struct rdmapmd_txq_rule **rules = port->steering.txq_rules;

	for (uint16_t i = 0; rules != NULL && i < port->data->nb_tx_queues; i++)
		if (rules[i] != NULL && rules[i]->number != txq_number(port, i))
			rdmapmd_plan_remove(port->steering.plan, &rules[i]->rule);
	rdmapmd_apply(port, 0, RDMAPMD_APPLY_FORCED, release_txq_rule);
}

static int
add_txq_rules(struct rdmapmd_port *port)
{
	struct rdmapmd_txq_rule **rules = port->steering.txq_rules;
	struct rdmapmd_plan *plan = port->steering.plan;
	int ret = 0;

	for (uint16_t i = 0; i < port->data->nb_tx_queues && ret == 0; i++) {
		if (rules[i] != NULL || txq_number(port, i) == 0)
			continue;
		rules[i] = malloc(sizeof(*rules[i]));
		if (rules[i] == NULL) {
			ret = PMD_NO_MEMORY(port->name, "a Tx queue's steering");
			break;
		}
		*rules[i] = (struct rdmapmd_txq_rule){
			{.origin = RDMAPMD_FOR_TXQ, .kind = RDMAPMD_JUMPS, .egress = true},
			i,
			txq_number(port, i)};
		rdmapmd_match_field(&rules[i]->rule.pattern.match, HW_SOURCE_SQN, rules[i]->number);
		ret = rdmapmd_plan_add(plan, &rules[i]->rule);
		if (ret != 0)
			PMD_LOG(ERR, port->name, "cannot give Tx queue %u the egress rules: %s.", i,
				plan->why);
	}
	return rdmapmd_apply(port, ret, RDMAPMD_APPLY_WHOLE, release_txq_rule);
}

int
rdmapmd_flow_requeue_tx(struct rdmapmd_port *port)
{
	remove_txq_rules(port);
	return add_txq_rules(port);
}

/* The default redirection table spreads evenly over the queues that are set up, once they are. */
static void
spread_evenly(struct rdmapmd_port *port)
{
	uint16_t *reta = port->filters.reta;
	uint16_t queues[RDMAPMD_MAX_RETA];
	uint16_t count = 0;

	for (uint16_t i = 0; i < port->data->nb_rx_queues && count < RTE_DIM(queues); i++)
		if (rdmapmd_rxq(port, i) != NULL)
			queues[count++] = i;
	if (port->filters.reta_set || count <= port->steering.spread_queues)
		return;
	port->steering.spread_queues = count;
	for (size_t i = 0; i < RDMAPMD_MAX_RETA; i++)
		reta[i] = queues[i % count];
}

/* The second try gets past a failure that does not last, and past a table that is nearly full. */
int
rdmapmd_flow_requeue(struct rdmapmd_port *port)
{
	uint16_t spread_queues = port->steering.spread_queues;
	struct rdmapmd_filters old = port->filters;
	int ret;

	spread_evenly(port);
	rdmapmd_layout_touch(&port->steering.plan->layout);
	if (rdmapmd_apply(port, 0, RDMAPMD_APPLY_WHOLE, NULL) == 0)
		return 0;
	rdmapmd_layout_touch(&port->steering.plan->layout);
	ret = rdmapmd_apply(port, 0, RDMAPMD_APPLY_FORCED, NULL);
	if (ret != 0) {
		port->filters = old;
		port->steering.spread_queues = spread_queues;
	}
	return ret;
}

static void
release_lacp_rule(void *port, struct rdmapmd_rule *rule)
{
	((struct rdmapmd_port *)port)->steering.lacp_rule = NULL;
	free(rule);
}

/* Rules come before the kernel's bond, which falls apart without its LACP frames. */
static int
add_lacp_rule(struct rdmapmd_port *port)
{
	struct rdmapmd_rule *rule = port->steering.lacp_rule = malloc(sizeof(*rule));

	if (rule == NULL)
		return -ENOMEM;
	*rule = (struct rdmapmd_rule){.origin = RDMAPMD_FOR_LACP,
				      .actions.fate = RDMAPMD_TO_KERNEL};
	rdmapmd_match_field(&rule->pattern.match, HW_ETHER_TYPE, RTE_ETHER_TYPE_SLOW);
	return rdmapmd_apply(port, rdmapmd_plan_add(port->steering.plan, rule), RDMAPMD_APPLY_WHOLE,
			     release_lacp_rule);
}

int
rdmapmd_flow_open(struct rdmapmd_port *port, const struct rdmapmd_location *location)
{
	struct rdmapmd_steering *steering = &port->steering;
	int ret;

	steering->tables = (struct rdmapmd_tables){port->name, port->device, port->ib_port,
						   .has_vports = location->ports > 1};
	port->data->dev_flags |= RTE_ETH_DEV_FLOW_OPS_THREAD_SAFE;
	ret = rdmapmd_peers_join(port);
	if (ret != 0)
		return ret;
	steering->plan = rdmapmd_plan_create(port);
	if (steering->plan == NULL || rdmapmd_installer_create(port) != 0 ||
	    rdmapmd_filters_open(port) != 0 ||
	    (location->bonded && !port->shared && !port->args.lacp_by_user &&
	     add_lacp_rule(port) != 0))
		return PMD_NO_MEMORY(port->name, "steering");
	return 0;
}

void
rdmapmd_flow_close(struct rdmapmd_port *port)
{
	struct rdmapmd_steering *steering = &port->steering;

	if (steering->tables.device == NULL)
		return;
	if (steering->flows != NULL)
		rdmapmd_flow_flush(port);
	rdmapmd_templates_free(port);
	rdmapmd_flow_queues_free(steering->flow_queues);
	if (steering->lacp_rule != NULL) {
		rdmapmd_plan_remove(steering->plan, steering->lacp_rule);
		rdmapmd_apply(port, 0, RDMAPMD_APPLY_FORCED, release_lacp_rule);
	}
	rdmapmd_filters_close(port);
	rdmapmd_installer_destroy(port);
	rdmapmd_plan_destroy(steering->plan);
	rdmapmd_peers_leave(port);
	*steering = (struct rdmapmd_steering){0};
}

/* The filters come last, so that they take no frame that a rule is about to drop or mark. */
int
rdmapmd_flow_start(struct rdmapmd_port *port)
{
	struct rdmapmd_steering *steering = &port->steering;
	int ret = 0;

	steering->txq_rules = calloc(port->data->nb_tx_queues + 1, sizeof(void *));
	if (steering->txq_rules == NULL)
		return PMD_NO_MEMORY(port->name, "steering");
	steering->spread_queues = 0;
	spread_evenly(port);
	/* Waiting rules may have been narrowed to an address that the interface no longer has. */
	if (rdmapmd_args_claim(&port->args))
		ret = rdmapmd_plan_recompile(steering->plan);
	if (ret != 0)
		PMD_LOG(ERR, port->name, "cannot restore the rules: %s.", steering->plan->why);
	rdmapmd_layout_touch(&steering->plan->layout);
	ret = rdmapmd_apply(port, ret ?: rdmapmd_flow_check_waiting(port), RDMAPMD_APPLY_WHOLE,
			    NULL);
	ret = ret ?: add_txq_rules(port);
	ret = ret ?: rdmapmd_filters_apply(port);
	steering->was_started |= ret == 0;
	steering->started = ret == 0;
	return ret;
}

void
rdmapmd_flow_stop(struct rdmapmd_port *port)
{
	struct rdmapmd_steering *steering = &port->steering;

	/* One change takes out all rules, in order. The rest only forgets them. */
	rdmapmd_layout_touch(&steering->plan->layout);
	remove_txq_rules(port);
	free(steering->txq_rules);
	steering->txq_rules = NULL;
	rdmapmd_filters_apply(port);
	if (steering->started && !port->args.keep_flows)
		rdmapmd_flow_flush(port);
	steering->started = false;
}
