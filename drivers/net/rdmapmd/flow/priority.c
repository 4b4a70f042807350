/* SPDX-License-Identifier: BSD-3-Clause */
#include "priority.h"

#include <rte_bitops.h>

#include "share.h"

#define CONFINED_PRIORITY 8u
#define GATE_PRIORITY 11u
#define WHOLE_PRIORITY 12u
#define STANDBY_PRIORITY 15u

/* What a choice costs: leaving a range is worse than moving rules, which is worse than a wish. */
#define MOVE_COST 32u
#define RANGE_COST 2000u
#define IMPOSSIBLE (1u << 24)

struct lender {
	struct rdmapmd_plan *plan;
	bool confined;
	uint16_t available;
	unsigned int last_for_flows;
};

static bool
has_copies(const struct rdmapmd_place *place)
{
	return place->entries != 0 && (place->site.kind == RDMAPMD_PLACE_COPY ||
				       place->site.kind == RDMAPMD_PLACE_GROUP_COPY);
}

static bool
has_own_table(const struct rdmapmd_place *place)
{
	return rdmapmd_place_table(place).copy && place->priority != RDMAPMD_NO_PRIORITY &&
	       (RDMAPMD_OWN_COPY_PRIORITIES & RTE_BIT32(place->priority));
}

static bool
has_rules(const struct rdmapmd_place *place)
{
	return place->site.kind == RDMAPMD_PLACE_FLOW || place->site.kind == RDMAPMD_PLACE_PASSTHRU;
}

uint16_t
rdmapmd_priorities_held(const struct rdmapmd_plan *plan)
{
	const struct rdmapmd_place *place;
	uint16_t held = 0;

	TAILQ_FOREACH(place, &plan->layout.places, link) {
		if (has_own_table(place))
			held |= RTE_BIT32(place->priority);
		if (has_rules(place) && place->priority >= CONFINED_PRIORITY &&
		    place->priority != RDMAPMD_NO_PRIORITY)
			held |= RTE_BIT32(RDMAPMD_LATE_RULES_BIT);
	}
	return held;
}

bool
rdmapmd_priorities_needed(const struct rdmapmd_plan *plan)
{
	const struct rdmapmd_place *place;

	TAILQ_FOREACH(place, &plan->layout.places, link)
		if (place->priority == RDMAPMD_NO_PRIORITY)
			return true;
	return false;
}

static void
set_priority(struct rdmapmd_place *place, unsigned int priority)
{
	if (place->priority != priority)
		rdmapmd_place_touch(place);
	place->priority = priority;
}

/*
 * The table for a port's copies, passthru aside. It must come before the filters of confined ports,
 * which take frames. Only a standby with the whole interface needs it behind its own rules. Two
 * early tables are kept for ports that cannot do with the shared ones.
 */
static unsigned int
choose_copy_table(const struct lender *lender, bool can_share)
{
	static const uint8_t early[] = {0, 1, 2, 3, 4, 5, 6, 7, RDMAPMD_NO_PRIORITY};
	static const uint8_t spare[] = {7, 6, 5, 4, 3, 2, RDMAPMD_NO_PRIORITY};
	static const uint8_t late[] = {12, 11, 7, 6, 5, 4, 3, 2, 1, 0, RDMAPMD_NO_PRIORITY};
	const uint8_t *at = lender->confined || lender->plan->port->args.copy ? early : late;
	uint16_t available = lender->available & ~rdmapmd_priorities_held(lender->plan);

	if (can_share)
		at = spare;
	while (*at != RDMAPMD_NO_PRIORITY && !(available & RTE_BIT32(*at)))
		at++;
	return *at;
}

/* Broadcast and all multicast have one table. See rdmapmd_group_copy_level. */
static unsigned int
shared_table(const struct rdmapmd_place *place)
{
	return RDMAPMD_SHARED_COPY_PRIORITY + place->site.level -
	       (place->site.level != RDMAPMD_COPY_BROADCAST);
}

static int
lend_to_copies(struct lender *lender)
{
	struct rdmapmd_plan *plan = lender->plan;
	unsigned int table = RDMAPMD_NO_PRIORITY;
	struct rdmapmd_place *place;
	bool can_share = true;
	bool shares = false;

	TAILQ_FOREACH(place, &plan->layout.places, link) {
		if (place->site.kind != RDMAPMD_PLACE_PASSTHRU && has_own_table(place))
			table = place->priority;
		else if (has_copies(place))
			shares |= place->priority != RDMAPMD_NO_PRIORITY;
		can_share &= !has_copies(place) || place->site.kind == RDMAPMD_PLACE_GROUP_COPY;
	}
	if (table == RDMAPMD_NO_PRIORITY && !(shares && can_share))
		table = choose_copy_table(lender, can_share);
	if (table == RDMAPMD_NO_PRIORITY && !can_share)
		return -ENOSPC;
	TAILQ_FOREACH(place, &plan->layout.places, link) {
		if (!has_copies(place))
			continue;
		set_priority(place, table != RDMAPMD_NO_PRIORITY ? table : shared_table(place));
		lender->available &= ~RTE_BIT32(place->priority);
		if (!lender->confined && !plan->port->args.copy)
			lender->last_for_flows =
				RTE_MIN(lender->last_for_flows, RTE_MAX(table, 1u) - 1);
	}
	return 0;
}

static unsigned int
distance(unsigned int a, unsigned int b)
{
	return a > b ? a - b : b - a;
}

static unsigned int
cost_of_flows(const struct rdmapmd_place *place, unsigned int priority)
{
	unsigned int wish = 2 * place->site.flow_priority + (place->site.depth != RDMAPMD_DEPTH_L4);

	if (place->priority == RDMAPMD_NO_PRIORITY)
		return distance(priority, wish);
	return priority == place->priority ? 0 : MOVE_COST + RTE_MIN(place->entries, 1000u);
}

static unsigned int
cost_of(const struct lender *lender, const struct rdmapmd_place *place, unsigned int priority)
{
	unsigned int first = lender->confined ? CONFINED_PRIORITY : GATE_PRIORITY;
	unsigned int filters = lender->confined ? CONFINED_PRIORITY : WHOLE_PRIORITY;
	unsigned int late = priority >= CONFINED_PRIORITY ? RANGE_COST : 0;

	if (has_rules(place) && priority > lender->last_for_flows)
		return IMPOSSIBLE;
	switch (place->site.kind) {
	case RDMAPMD_PLACE_LACP:
		return priority == 0 ? 0 : IMPOSSIBLE;
	case RDMAPMD_PLACE_PASSTHRU:
		/* Copies cannot move without coming twice. */
		if (place->priority != RDMAPMD_NO_PRIORITY)
			return priority == place->priority ? 0 : IMPOSSIBLE;
		if (!(lender->available & RTE_BIT32(priority)))
			return IMPOSSIBLE;
		/* Leave room before it for what the earlier priorities may need. */
		return late + distance(priority, RTE_MIN(3u * place->site.flow_priority,
							 CONFINED_PRIORITY - 1));
	case RDMAPMD_PLACE_FLOW:
		return late + cost_of_flows(place, priority);
	case RDMAPMD_PLACE_GATE:
		return priority == GATE_PRIORITY ? 0 : IMPOSSIBLE;
	case RDMAPMD_PLACE_MARKED_FILTER:
		if (lender->plan->standby || priority < first)
			return IMPOSSIBLE;
		return RANGE_COST * (priority - first);
	case RDMAPMD_PLACE_FILTER:
		if (lender->plan->standby)
			return priority == STANDBY_PRIORITY ? 0 : IMPOSSIBLE;
		if (priority < filters + place->site.level || priority > filters + RDMAPMD_DEPTH_L2)
			return IMPOSSIBLE;
		return 2 * RANGE_COST * (priority - filters - place->site.level);
	default:
		return cost_of_flows(place, priority);
	}
}

/* The passthru rules of one priority share a table, which comes before that of the other rules. */
static bool
can_follow(const struct rdmapmd_place *first, unsigned int at, const struct rdmapmd_place *next,
	   unsigned int next_at)
{
	if (first->site.kind != RDMAPMD_PLACE_PASSTHRU)
		return at < next_at;
	if (next->site.kind != RDMAPMD_PLACE_PASSTHRU)
		return at <= next_at;
	return first->site.flow_priority == next->site.flow_priority ? at == next_at : at < next_at;
}

/* Find the cheapest rising sequence of priorities, by dynamic programming from the last place. */
static int
lend_in_order(const struct lender *lender, bool egress)
{
	struct rdmapmd_place *places[RDMAPMD_MAX_PLACES];
	uint8_t best_next[RDMAPMD_MAX_PLACES][RDMAPMD_PRIORITIES];
	unsigned int costs[2][RDMAPMD_PRIORITIES] = {{0}};
	struct rdmapmd_place *place;
	unsigned int count = 0;
	unsigned int best = 0;

	TAILQ_FOREACH(place, &lender->plan->layout.places, link)
		if (place->entries != 0 && !has_copies(place) &&
		    (place->site.kind == RDMAPMD_PLACE_EGRESS) == egress)
			places[count++] = place;
	for (unsigned int i = count; i-- != 0;) {
		for (unsigned int at = 0; at < RDMAPMD_PRIORITIES; at++) {
			unsigned int rest = i + 1 == count ? 0 : IMPOSSIBLE;

			best_next[i][at] = 0;
			for (unsigned int next = at; i + 1 < count && next < RDMAPMD_PRIORITIES;
			     next++) {
				if (costs[(i + 1) % 2][next] >= rest ||
				    !can_follow(places[i], at, places[i + 1], next))
					continue;
				rest = costs[(i + 1) % 2][next];
				best_next[i][at] = next;
			}
			costs[i % 2][at] = rest + cost_of(lender, places[i], at);
		}
	}
	for (unsigned int at = 1; at < RDMAPMD_PRIORITIES; at++)
		best = costs[0][at] < costs[0][best] ? at : best;
	if (costs[0][best] >= IMPOSSIBLE)
		return -ENOSPC;
	for (unsigned int i = 0; i < count; best = best_next[i++][best])
		set_priority(places[i], best);
	return 0;
}

/* RSS can do with one priority, at the price of many more rules. */
static int
flatten(struct lender *lender)
{
	struct rdmapmd_plan *plan = lender->plan;
	const struct rdmapmd_place *place;
	unsigned int nested = 0;
	unsigned int needed = 0;

	TAILQ_FOREACH(place, &plan->layout.places, link)
		if (place->site.kind == RDMAPMD_PLACE_FLOW)
			++*(place->site.level != RDMAPMD_DEPTH_L2 ? &nested : &needed);
		else
			nested += place->site.kind == RDMAPMD_PLACE_MARKED_FILTER;
	if (nested == 0 || needed > lender->last_for_flows + 1)
		return -ENOSPC;
	plan->flat = true;
	return rdmapmd_plan_recompile(plan) ?: lend_in_order(lender, false);
}

static const char *
why_no_priority(const struct lender *lender)
{
	if (lender->confined)
		return "the NIC has no priority left for the rule: a confined port has 8, and each "
		       "rte_flow priority and depth of pattern in each group takes one; rules that "
		       "only mark may use two rte_flow priorities";
	if (lender->plan->standby)
		return "the NIC has no priority left for the rule: a port that stands by has at "
		       "most 8, and none for a rule that only marks";
	return "the NIC has no priority left for the rule: a port has 12, or 8 beside another, and "
	       "each rte_flow priority and depth of pattern in each group takes one; rules that "
	       "only mark may use three rte_flow priorities";
}

int
rdmapmd_priorities_lend(struct rdmapmd_plan *plan, uint16_t available)
{
	struct lender lender = {plan, rdmapmd_confined(plan->port),
				available & RDMAPMD_OWN_COPY_PRIORITIES, CONFINED_PRIORITY - 1};

	if (!lender.confined && (available & RTE_BIT32(RDMAPMD_LATE_RULES_BIT)))
		lender.last_for_flows = GATE_PRIORITY;
	if (lend_to_copies(&lender) != 0) {
		plan->why = "the NIC's eight tables for copies are in use: each port with copy=1, "
			    "each passthru priority and up to six confined ports have one";
		return -ENOSPC;
	}
	if ((lend_in_order(&lender, false) == 0 || flatten(&lender) == 0) &&
	    lend_in_order(&lender, true) == 0)
		return 0;
	plan->why = why_no_priority(&lender);
	return -ENOSPC;
}
