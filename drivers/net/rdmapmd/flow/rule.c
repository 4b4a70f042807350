/* SPDX-License-Identifier: BSD-3-Clause */
#include "rule.h"

#include <search.h>

#include "nic/destroy.h"
#include "rx/rx.h"

static int
compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct rdmapmd_rule_key));
}

/* Linux fills in what a deeper header implies, so the key must not tell such matches apart. */
static void
drop_implied(struct rdmapmd_headers *headers)
{
	if (headers->l3 != 0) {
		headers->value.eth.ether_type = 0;
		headers->mask.eth.ether_type = 0;
	}
	if (headers->l4 != 0 && headers->l3 == RTE_ETHER_TYPE_IPV4) {
		headers->value.ipv4.proto = 0;
		headers->mask.ipv4.proto = 0;
	} else if (headers->l4 != 0) {
		headers->value.ipv6.next_hdr = 0;
		headers->mask.ipv6.next_hdr = 0;
	}
}

void
rdmapmd_rule_key_init(struct rdmapmd_rule_key *key, const struct rdmapmd_match *match,
		      unsigned int level)
{
	memset(key, 0, sizeof(*key));
	memcpy(&key->match, match, sizeof(*match));
	drop_implied(&key->match.outer);
	drop_implied(&key->match.inner);
	key->priority = level * RDMAPMD_MATCH_DEPTHS + rdmapmd_match_rank(match);
}

struct rdmapmd_rule *
rdmapmd_rule_find(struct rdmapmd_port *port, const struct rdmapmd_rule_key *key)
{
	struct rdmapmd_rule **found = tfind(key, &port->steering.rules, compare_keys);

	return found != NULL ? *found : NULL;
}

static void
add_verdict(struct rdmapmd_verbs_rule *rule, const struct rdmapmd_verdict *verdict)
{
	struct ibv_flow_spec_action_tag tag = {IBV_FLOW_SPEC_ACTION_TAG, sizeof(tag), verdict->tag};
	struct ibv_flow_spec_action_drop drop = {IBV_FLOW_SPEC_ACTION_DROP, sizeof(drop)};
	struct ibv_flow_spec_counter_action count = {IBV_FLOW_SPEC_ACTION_COUNT, sizeof(count),
						     verdict->counters};

	/* First, because it holds a pointer, and nothing else keeps that aligned. */
	if (verdict->counters != NULL)
		rdmapmd_verbs_rule_add(rule, &count, sizeof(count));
	/*
	 * A tag of 0 is no tag. Linux puts a rule that starts with a multicast address in a last
	 * table, where priorities mean nothing, so no rule may start with its match.
	 */
	if (verdict->drop)
		rdmapmd_verbs_rule_add(rule, &drop, sizeof(drop));
	else
		rdmapmd_verbs_rule_add(rule, &tag, sizeof(tag));
}

int
rdmapmd_rule_create(struct rdmapmd_port *port, const struct rdmapmd_rule_key *key,
		    struct rdmapmd_tir *tir, const struct rdmapmd_verdict *verdict,
		    struct rdmapmd_rule **created)
{
	struct rdmapmd_verbs_rule verbs = {
		.attr = {.priority = key->priority, .port = port->ib_port, .flags = key->flags},
	};
	struct rdmapmd_rule *rule = calloc(1, sizeof(*rule));
	int ret;

	if (rule != NULL)
		memcpy(&rule->key, key, sizeof(*key));
	if (rule == NULL || tsearch(rule, &port->steering.rules, compare_keys) == NULL) {
		free(rule);
		return PMD_NO_MEMORY(port->name, "a steering rule");
	}
	rule->tir = tir;
	tir->users++;
	if (verdict->tag != 0)
		rdmapmd_tir_enable(port, tir, RX_MARK);
	add_verdict(&verbs, verdict);
	rdmapmd_verbs_rule_add_match(&verbs, &key->match);
	verbs.attr.size = sizeof(verbs.attr) + verbs.len;
	rule->flow = ibv_create_flow(tir->qp, &verbs.attr);
	if (rule->flow == NULL) {
		ret = rdmapmd_verbs_failure(port->name, "create a steering rule", errno);
		rdmapmd_rule_destroy(port, rule);
		return ret;
	}
	*created = rule;
	return 0;
}

void
rdmapmd_rule_destroy(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	PMD_DESTROY(port->name, ibv_destroy_flow, rule->flow);
	rdmapmd_tir_put(port, rule->tir);
	tdelete(rule, &port->steering.rules, compare_keys);
	free(rule);
}
