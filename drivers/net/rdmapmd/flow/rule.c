/* SPDX-License-Identifier: BSD-3-Clause */
#include "rule.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_bitops.h>

#include "rivals.h"
#include "rx/rx.h"

#define MAX_BLOCKS 4096u
#define LARGE_GROUPS 6u /* Linux gives each rule of a further mask a flow group to itself */
#define LINE_SIZE 512u

struct rdmapmd_rule {
	struct rdmapmd_rule_key key;
	struct rdmapmd_rule_actions actions;
	const struct rdmapmd_rss *rss;
	uint8_t order;
	uint8_t tunnel;
	bool wanted;
	bool standby; /* another port has the key, so this one is at the last priority */
	struct rdmapmd_tir *tir;
	struct rdmapmd_nic_rule nic;
	struct rdmapmd_rules *set;
	TAILQ_ENTRY(rdmapmd_rule) link;
	LIST_ENTRY(rdmapmd_rule) copy_link; /* while a copying rule has a TIR */
};

static bool
is_filter(const struct rdmapmd_rule *rule)
{
	return rule->order >= RDMAPMD_FILTER_ORDER;
}

static const char *
describe(const struct rdmapmd_rule *rule, char text[LINE_SIZE])
{
	static const char *const fates[] = {"queues", "drop", "kernel"};
	const struct rdmapmd_rss *rss = rule->rss;
	uint32_t tag = rule->actions.tag;
	unsigned int shown = rule->tir != NULL ? RTE_MIN(rule->tir->attr.rqt_size, 8) : 1;
	int len = snprintf(text, LINE_SIZE, "%s priority %u%s%s: %s",
			   is_filter(rule) ? "filter" : "rte_flow",
			   rule->standby ? RDMAPMD_LAST_PRIORITY : rule->key.priority,
			   rule->key.copy ? ", copy" : "",
			   rule->nic.flow == NULL ? ", waiting" : "", fates[rule->actions.fate]);

	for (uint32_t i = 0;
	     rule->actions.fate == RDMAPMD_TO_TIR && i < RTE_MIN(shown, rss->queue_count); i++)
		len += snprintf(text + len, LINE_SIZE - len, " %u", rss->queues[i]);
	if (rule->tir != NULL && rule->tir->attr.fields != 0)
		len += snprintf(
			text + len, LINE_SIZE - len, "%s, hash %#x",
			rule->tir->attr.rqt_size > shown && rss->queue_count > shown ? " ..." : "",
			rule->tir->attr.fields);
	if (tag != 0 && tag != RX_TAG_FLAG)
		len += snprintf(text + len, LINE_SIZE - len, ", mark %u", tag - 1);
	snprintf(text + len, LINE_SIZE - len, "%s%s; match", tag == RX_TAG_FLAG ? ", flag" : "",
		 rule->actions.counter != NULL ? ", count" : "");
	rdmapmd_match_format(&rule->key.match, text, LINE_SIZE);
	return text;
}

static void
log_rule(const struct rdmapmd_port *port, const char *change, const struct rdmapmd_rule *rule)
{
	char text[LINE_SIZE];

	if (rule->nic.flow != NULL && rte_log_can_log(rdmapmd_logtype, RTE_LOG_DEBUG))
		PMD_LOG(DEBUG, port->name, "%s %s", change, describe(rule, text));
}

static void
take_out(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	log_rule(port, "removing", rule);
	rdmapmd_rule_destroy(&port->steering.tables, &rule->nic);
}

/*
 * Linux would merge the rule with another port's, and give both the frame. It refuses to if their
 * tags differ, so a trial with a tag that no rule keeps tells whether there is one.
 */
static int
create(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	struct rdmapmd_tables *tables = &port->steering.tables;
	const struct rdmapmd_hash_qp *tir = &rule->tir->nic;
	struct rdmapmd_rule_key key = rule->key;
	bool contested = rule->actions.fate == RDMAPMD_TO_TIR && !key.copy &&
			 !(is_filter(rule) && rdmapmd_match_demands(&key.match, HW_DST_GROUP, 1)) &&
			 rdmapmd_rivals_pause(port);
	int ret = 0;

	key.priority = rule->standby ? RDMAPMD_LAST_PRIORITY : key.priority;
	if (contested)
		ret = rdmapmd_rule_create(tables, &key,
					  &(struct rdmapmd_rule_actions){.tag = RX_TAG_NONE}, tir,
					  &rule->nic);
	rdmapmd_rule_destroy(tables, &rule->nic);
	if (ret == 0)
		ret = rdmapmd_rule_create(tables, &key, &rule->actions, tir, &rule->nic);
	if (contested)
		rdmapmd_rivals_resume(port);
	log_rule(port, "added", rule);
	return ret;
}

/* A filter that another port has stands by behind it, and gets the frames once that one is gone. */
static int
create_or_stand_by(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	int ret;

	rule->standby = false;
	ret = create(port, rule);
	if (ret != -EEXIST || !is_filter(rule))
		return ret;
	if (!port->steering.standing_by)
		PMD_LOG(WARNING, port->name,
			"another port already takes the same frames, and keeps them while it runs. "
			"Give each its own mac=, ip=, udp= or tcp=, or give copy=1.");
	port->steering.standing_by = true;
	rule->standby = true;
	ret = create(port, rule);
	return ret == -EEXIST ? 0 : ret;
}

static bool
same_mask(const struct rdmapmd_rule *a, const struct rdmapmd_rule *b)
{
	return memcmp(a->key.match.mask, b->key.match.mask, HW_MATCH_SIZE) == 0;
}

static int
log_refusal(const struct rdmapmd_port *port, int ret)
{
	if (ret == 0 || port->steering.tables.why == NULL)
		return ret == 0 ? 0
				: rdmapmd_verbs_failure(port->name, "create a steering rule", ret);
	return PMD_FAIL(-ret, port->name, "cannot create a steering rule: %s.",
			port->steering.tables.why);
}

/* Within a table, flow groups are searched as they were made. Make all of a table's anew. */
static int
reorder_copies(struct rdmapmd_port *port, uint8_t priority)
{
	struct rdmapmd_steering *steering = &port->steering;
	const struct rdmapmd_rule *masks[LARGE_GROUPS + 1];
	unsigned int count = 0;
	struct rdmapmd_rule *rule;
	int ret = 0;

	for (size_t order = 0; order < RTE_DIM(steering->copies); order++)
		LIST_FOREACH(rule, &steering->copies[order], copy_link)
			if (rule->key.priority == priority)
				take_out(port, rule);
	for (size_t order = 0; order < RTE_DIM(steering->copies); order++) {
		LIST_FOREACH(rule, &steering->copies[order], copy_link) {
			unsigned int at = 0;

			if (rule->key.priority != priority)
				continue;
			while (at < count && !same_mask(masks[at], rule))
				at++;
			if (at == count && count < RTE_DIM(masks))
				masks[count++] = rule;
			ret = ret ?: create(port, rule);
		}
	}
	steering->many_masks &= ~RTE_BIT32(priority);
	steering->many_masks |= count > LARGE_GROUPS ? RTE_BIT32(priority) : 0;
	steering->disordered &= ret == 0 ? ~RTE_BIT32(priority) : UINT32_MAX;
	return log_refusal(port, ret);
}

static int
restore_order(struct rdmapmd_port *port)
{
	int ret = 0;

	while (ret == 0 && port->steering.disordered != 0)
		ret = reorder_copies(port, rte_bsf32(port->steering.disordered));
	return ret;
}

/* It is in order if all of its table are of one order, or if it joins a group that is. */
static bool
copy_is_in_order(const struct rdmapmd_steering *steering, const struct rdmapmd_rule *added)
{
	const struct rdmapmd_rule *rule;

	if (steering->disordered & RTE_BIT32(added->key.priority))
		return false;
	LIST_FOREACH(rule, &steering->copies[added->order], copy_link)
		if (rule->key.priority == added->key.priority &&
		    !(steering->many_masks & RTE_BIT32(added->key.priority)) &&
		    same_mask(rule, added))
			return true;
	for (size_t order = 0; order < RTE_DIM(steering->copies); order++)
		for (rule = LIST_FIRST(&steering->copies[order]);
		     rule != NULL && order != added->order; rule = LIST_NEXT(rule, copy_link))
			if (rule->key.priority == added->key.priority)
				return false;
	return true;
}

/* Returns the TIR that the rule had, for the caller to put. */
static struct rdmapmd_tir *
withdraw(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	struct rdmapmd_tir *tir = rule->tir;

	take_out(port, rule);
	if (tir != NULL && rule->key.copy)
		LIST_REMOVE(rule, copy_link);
	rule->tir = NULL;
	return tir;
}

/*
 * A replacement beside the old rule would double its frames. In the gap instead, they fall to the
 * rule for the next shallower header. The old TIR lasts until the gap is closed.
 */
static int
install(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	struct rdmapmd_steering *steering = &port->steering;
	struct rdmapmd_tir *tir = NULL;
	struct rdmapmd_tir *old;
	int ret = 0;

	steering->tables.why = NULL;
	if (port->running)
		ret = rdmapmd_tir_get(port, &rule->key.match, rule->tunnel, rule->rss, &tir);
	if (ret != 0)
		return ret;
	if (tir == rule->tir && rule->nic.flow != NULL) {
		rdmapmd_tir_put(port, tir);
		return 0;
	}
	old = withdraw(port, rule);
	rule->tir = tir;
	if (tir != NULL) {
		bool in_order = !rule->key.copy || copy_is_in_order(steering, rule);

		rdmapmd_tir_enable(tir, rule->actions.tag != 0 ? RX_MARK : 0);
		if (rule->key.copy)
			LIST_INSERT_HEAD(&steering->copies[rule->order], rule, copy_link);
		if (in_order)
			ret = log_refusal(port, create_or_stand_by(port, rule));
		else
			steering->disordered |= RTE_BIT32(rule->key.priority);
	}
	rdmapmd_tir_put(port, old);
	return ret;
}

int
rdmapmd_rules_install(struct rdmapmd_port *port, struct rdmapmd_rules *set)
{
	struct rdmapmd_rule *rule;
	int ret = 0;

	TAILQ_FOREACH(rule, set, link)
		if (ret == 0 && rule->wanted)
			ret = install(port, rule);
	return ret ?: restore_order(port);
}

static int
compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct rdmapmd_rule_key));
}

static int
want_rule(struct rdmapmd_port *port, struct rdmapmd_rules *set,
	  const struct rdmapmd_request *request, const struct rdmapmd_ranked *part)
{
	struct rdmapmd_tables *tables = &port->steering.tables;
	struct rdmapmd_rule *rule = malloc(sizeof(*rule));
	uint8_t order = request->order + part->rank;
	struct rdmapmd_rule **node = NULL;
	int ret = 0;

	tables->why = NULL;
	if (rule == NULL)
		return PMD_NO_MEMORY(port->name, "a steering rule");
	*rule = (struct rdmapmd_rule){
		.key = {request->copy ? request->copy_priority : order, request->copy, part->match},
		.actions = request->actions,
		.rss = request->rss,
		.order = order,
		.tunnel = request->pattern.tunnel,
		.set = set,
	};
	if (!is_filter(rule))
		ret = rdmapmd_rule_check(tables, &rule->key, rule->actions.fate,
					 rule->actions.counter != NULL,
					 request->ask && TAILQ_EMPTY(set));
	if (ret == 0)
		node = tsearch(rule, &port->steering.rules, compare_keys);
	if (node == NULL || *node != rule)
		free(rule);
	if (node == NULL)
		return ret ?: PMD_NO_MEMORY(port->name, "a steering rule");
	if ((*node)->set != set) {
		tables->why = "another rule has this match and priority: destroy it first, or use "
			      "another priority";
		return -EEXIST;
	}
	rule = *node;
	if (rule->link.tqe_prev != NULL)
		TAILQ_REMOVE(set, rule, link);
	TAILQ_INSERT_TAIL(set, rule, link);
	rule->wanted = true;
	return 0;
}

/* The largest aligned block of the range that starts at @at, less one. */
static rdmapmd_bits_t
block_span(const struct rdmapmd_interval *range, rdmapmd_bits_t at)
{
	rdmapmd_bits_t span = ((at & -at) - 1) & RDMAPMD_ONES(HW_WIDTH(range->field)) >> 1;

	while (span > range->last - at)
		span >>= 1;
	return span;
}

int
rdmapmd_rules_want(struct rdmapmd_port *port, struct rdmapmd_rules *set,
		   const struct rdmapmd_request *request)
{
	const struct rdmapmd_pattern *pattern = &request->pattern;
	const struct rdmapmd_interval *ranges = pattern->ranges;
	struct rdmapmd_ranked parts[RDMAPMD_RSS_EXPANSIONS];
	rdmapmd_bits_t at[RTE_DIM(pattern->ranges)];
	int ret = 0;

	for (unsigned int i = 0; i < pattern->range_count; i++)
		at[i] = ranges[i].first;
	/* Count through the combinations of blocks, as an odometer does. */
	for (unsigned int blocks = 0; blocks < MAX_BLOCKS; blocks++) {
		struct rdmapmd_ranked block = {
			pattern->match, request->rss->inner ? pattern->inner_rank : pattern->rank};
		bool possible = true;
		bool carry = true;
		unsigned int count;

		for (unsigned int i = 0; i < pattern->range_count; i++) {
			rdmapmd_bits_t span = block_span(&ranges[i], at[i]);

			possible &=
				rdmapmd_match_bits(&block.match, ranges[i].field, at[i],
						   RDMAPMD_ONES(HW_WIDTH(ranges[i].field)) & ~span);
			if (carry) {
				carry = at[i] + span == ranges[i].last;
				at[i] = carry ? ranges[i].first : at[i] + span + 1;
			}
		}
		count = possible ? rdmapmd_rss_expand(&block, request->rss, parts) : 0;
		for (unsigned int i = 0; i < count && ret == 0; i++)
			ret = want_rule(port, set, request, &parts[i]);
		if (carry || ret != 0)
			return ret;
	}
	port->steering.tables.why =
		"the ranges need more than 4,096 masks: align them to powers of two";
	return -ENOSPC;
}

/* Shallow rules go first, so that no frame is hashed by the wrong headers on the way out. */
void
rdmapmd_rules_prune(struct rdmapmd_port *port, struct rdmapmd_rules *set)
{
	struct rdmapmd_rule *next;

	for (struct rdmapmd_rule *rule = TAILQ_LAST(set, rdmapmd_rules); rule != NULL;
	     rule = next) {
		next = TAILQ_PREV(rule, rdmapmd_rules, link);
		if (rule->wanted) {
			rule->wanted = false;
			continue;
		}
		rdmapmd_tir_put(port, withdraw(port, rule));
		TAILQ_REMOVE(set, rule, link);
		tdelete(rule, &port->steering.rules, compare_keys);
		free(rule);
	}
}

void
rdmapmd_rules_free(struct rdmapmd_port *port, struct rdmapmd_rules *set)
{
	const char *why = port->steering.tables.why;

	while (!TAILQ_EMPTY(set))
		rdmapmd_rules_prune(port, set);
	/* If the set is going because it could not be put in order, the others are out too. */
	restore_order(port);
	port->steering.tables.why = why;
}

struct walk {
	struct rdmapmd_port *port;
	rdmapmd_line_t *line; /* NULL to refresh the rules instead */
	void *arg;
	int ret;
};

static void
visit(const void *node, VISIT when, void *arg)
{
	struct rdmapmd_rule *rule = *(struct rdmapmd_rule *const *)node;
	struct walk *walk = arg;
	char text[LINE_SIZE];
	int ret = 0;

	if (when != postorder && when != leaf)
		return;
	if (walk->line != NULL)
		walk->line(walk->arg, describe(rule, text));
	else
		ret = install(walk->port, rule);
	if (ret != 0)
		rdmapmd_tir_put(walk->port, withdraw(walk->port, rule));
	walk->ret = walk->ret ?: ret;
}

int
rdmapmd_rules_refresh(struct rdmapmd_port *port)
{
	struct walk walk = {.port = port};

	twalk_r(port->steering.rules, visit, &walk);
	return restore_order(port) ?: walk.ret;
}

void
rdmapmd_rules_list(struct rdmapmd_port *port, rdmapmd_line_t *line, void *arg)
{
	twalk_r(port->steering.rules, visit, &(struct walk){port, line, arg, 0});
}

void
rdmapmd_rules_describe(const struct rdmapmd_rules *set, rdmapmd_line_t *line, void *arg)
{
	const struct rdmapmd_rule *rule;
	char text[LINE_SIZE];

	TAILQ_FOREACH(rule, set, link)
		line(arg, describe(rule, text));
}
