/* SPDX-License-Identifier: BSD-3-Clause */

/* What each change does to the ports' wishes, and when the driver may refuse it. */

#include <string.h>

#include "story.h"

#define GROUP_ADDRESSES (~0U << OF_EVERYONE)

/* A pattern takes one of the NIC's priorities, and RSS another for each deeper header. */
static unsigned int
priorities_needed(const struct wishes *port, bool egress, bool with_rss)
{
	unsigned int widths[PRIORITIES][DEPTHS] = {{0}}, count = 0, rules = 0;
	bool composed = false;

	EACH_RULE(rule, port) {
		unsigned int *width = &widths[rule->priority % PRIORITIES][rule_depth(rule)];
		unsigned int wanted =
			with_rss && rule->spread.types != 0 ? rule_depth(rule) + 1 : 1;

		if (!rule->exists || rule->egress != egress)
			continue;
		rules++;
		composed |= rule->ending == JUMPS || rule_only_marks(rule) ||
			    (with_rss && rule->passthru);
		if (rule->group == 0 && wanted > *width) {
			count += wanted - *width;
			*width = wanted;
		}
	}
	/* What groups, marking rules and passthru need is only bounded here. */
	return composed ? 2 * DEPTHS * rules : count;
}

/* ---- Changes ---- */

static bool
apply_to_life(struct wishes *port, struct circumstances *state, const struct change *change)
{
	switch (change->kind) {
	case OPEN_PORT:
		*port = (struct wishes){change->claims,
					change->lacp_by_user,
					.promiscuous = change->value,
					.listed = 1 << change->claims->mac,
					.vlan_filter = true,
					.spread = change->spread};
		*state = change->circumstances;
		return true;
	case START_PORT:
		state->has_run = true;
		return !port->started && (port->started = true);
	case STOP_PORT:
		if (!port->started)
			return false;
		port->started = false;
		state->stopped_rx = state->stopped_tx = 0;
		if (!state->keep_flows)
			memset(port->rules, 0, sizeof(port->rules));
		return true;
	default:
		*port = (struct wishes){0};
		return true;
	}
}

/* A port has at most one stopped queue each way. */
static bool
apply_to_queues(unsigned int *stopped, const struct change *change)
{
	unsigned int bit = 1U << change->value % 32, before = *stopped;
	bool stops = change->kind == STOP_RX_QUEUE || change->kind == STOP_TX_QUEUE;

	*stopped = stops ? bit : 0;
	return before == (stops ? 0 : bit);
}

static bool
apply_to_port(struct wishes *port, struct circumstances *state, const struct change *change)
{
	uint64_t vlan = UINT64_C(1) << RTE_MIN(change->value, 63U);
	struct flow_rule *rule = &port->rules[change->value % RULES_A_PORT];

	switch (change->kind) {
	case OPEN_PORT ... CLOSE_PORT:
		return apply_to_life(port, state, change);
	case SET_PROMISCUOUS:
		port->promiscuous = change->value;
		return true;
	case SET_ALL_MULTICAST:
		port->all_multicast = change->value;
		return true;
	case SET_ISOLATED:
		port->isolated = change->value;
		return true;
	case ADD_ADDRESS ... REMOVE_ADDRESS:
		port->listed ^= change->value;
		return !port_is_confined(port) && !port->claims->copy &&
		       !(port->listed & change->value) == (change->kind == REMOVE_ADDRESS);
	case LIST_GROUPS:
		port->listed = (port->listed & ~GROUP_ADDRESSES) | change->value;
		return true;
	case SET_VLAN_FILTER:
		port->vlan_filter = change->value;
		return true;
	case LIST_VLAN ... UNLIST_VLAN:
		port->vlans ^= vlan;
		return port->vlan_filter && !(port->vlans & vlan) == (change->kind == UNLIST_VLAN);
	case SET_HASH:
		port->spread.types = change->spread.types;
		port->spread.key = change->spread.key;
		return true;
	case SET_TABLE:
		port->spread.count = change->spread.count;
		memcpy(port->spread.queues, change->spread.queues, sizeof(port->spread.queues));
		return true;
	case STOP_RX_QUEUE ... START_RX_QUEUE:
		return port->started && apply_to_queues(&state->stopped_rx, change);
	case STOP_TX_QUEUE ... START_TX_QUEUE:
		return port->started && apply_to_queues(&state->stopped_tx, change);
	case CREATE_RULE:
		if (rule->exists || (!port->started && state->has_run && !state->keep_flows))
			return false;
		*rule = change->rule;
		return true;
	case DESTROY_RULE:
		return rule->exists && !(rule->exists = false);
	default:
		memset(port->rules, 0, sizeof(port->rules));
		return true;
	}
}

bool
apply_change(struct scene *scene, const struct change *change)
{
	struct wishes *port = &scene->world.ports[change->port];

	if ((port->claims == NULL) != (change->kind == OPEN_PORT) ||
	    !apply_to_port(port, &scene->ports[change->port], change))
		return false;
	settle_standing(&scene->world, port);
	/* A bond's LACP frames need a priority too. */
	port->had_many_rules |=
		priorities_needed(port, false, true) + (scene->world.host == BONDED_HOST) > 8;
	return true;
}

/* ---- Refusals ---- */

bool
lists_crowd(const struct wishes *port)
{
	return port->vlans >> 63;
}

/* A jump or a marking rule may join a matcher's field to what a matcher rule cannot do. */
static bool
joins_matcher(const struct wishes *port)
{
	bool joins = false, matcher = false;

	EACH_RULE(rule, port) {
		joins |= (rule->exists && rule->ending == JUMPS) || rule_only_marks(rule);
		matcher |= rule->exists && rule_needs_matcher(rule);
	}
	return joins && matcher;
}

static bool
is_beyond_nic(const struct wishes *port, const struct change *change)
{
	const struct flow_rule *rule = &change->rule;
	bool takes = false, copies = false, for_group = rule_names_group(rule);

	/* The NIC would leave its checksum wrong. */
	if (rule_has_item(rule, ITEM_TYPE(ICMP6)) &&
	    (rule->edits & (SETS_SOURCE_IP | SETS_DESTINATION_IP)))
		return true;
	if (rule->egress)
		return false;
	for (const struct sample *sample = samples; sample < samples + SAMPLES; sample++) {
		bool reached = rule_reaches(port, rule, sample);

		takes |= reached && port_owns(port, sample) && !port->claims->copy;
		copies |= reached;
	}
	if (port->claims->copy && rule->ending == JUMPS)
		return true;
	if (rule_needs_matcher(rule) && ((rule->passthru && rule->ending == DELIVERS) ||
					 change->style == WITH_COUNT || for_group))
		return true;
	return !takes &&
	       (!copies || rule_needs_matcher(rule) || rule->ending == DROPS || rule->edits != 0);
}

static bool
neighbour_has_rules(const struct scene *scene, unsigned int number)
{
	for (unsigned int port = 0; port < PORTS; port++)
		for (unsigned int i = 0; port != number && i < RULES_A_PORT; i++)
			if (scene->world.ports[port].rules[i].exists)
				return true;
	return false;
}

static bool
neighbour_leaves_no_room(const struct scene *scene, unsigned int number)
{
	for (unsigned int port = 0; port < PORTS; port++)
		if (port != number && (lists_crowd(&scene->world.ports[port]) ||
				       scene->world.ports[port].had_many_rules))
			return true;
	return false;
}

static bool
has_neighbour_in_charge(const struct world *world, const struct wishes *port)
{
	for (const struct wishes *other = world->ports; other < world->ports + PORTS; other++)
		if (other != port && other->standing == IN_CHARGE)
			return true;
	return world->crowded;
}

static bool
claims_a_group(const struct claims *claims)
{
	return IN_MULTICAST(claims->ipv4[0]) || IN_MULTICAST(claims->ipv4[1]);
}

static bool
mark_would_miss_multicast(const struct wishes *port)
{
	if (!port->started || port->isolated ||
	    (port_is_confined(port) ? !claims_a_group(port->claims) : port->promiscuous))
		return false;
	EACH_RULE(rule, port)
		if (rule_only_marks(rule) && mark_needs_matcher(port, rule) &&
		    !rule_names_unicast_ip(rule))
			return true;
	return false;
}

/* Might the change move the port's copies out of a shared table? */
static bool
moves_shared_copies(const struct world *world, const struct change *change)
{
	const struct wishes *port = &world->ports[change->port];

	if (!world->crowded || !port->started || !port_is_confined(port) || port->claims->copy)
		return false;
	switch (change->kind) {
	case SET_ALL_MULTICAST:
		return (port->listed & GROUP_ADDRESSES) || port->vlans != 0 ||
		       claims_a_group(port->claims);
	case LIST_GROUPS:
		return port->vlans != 0 || claims_a_group(port->claims);
	case SET_PROMISCUOUS:
	case SET_VLAN_FILTER:
		return port->vlans != 0;
	case LIST_VLAN ... UNLIST_VLAN:
	case SET_TABLE:
	case CREATE_RULE:
		return true;
	default:
		return false;
	}
}

static bool
lacks_room(const struct world *world, const struct wishes *port, bool egress)
{
	unsigned int room = port->standing == STANDS_BY ? 11 : 12;
	bool needs_table = port->claims->copy || claims_a_group(port->claims) || port->vlans != 0;
	bool marks = false;

	if (!egress && (port_is_confined(port) || has_neighbour_in_charge(world, port)))
		room = 8;
	EACH_RULE(rule, port) {
		marks |= rule_only_marks(rule);
		needs_table |= rule->exists && (rule->passthru || port_is_confined(port));
		/* Such a rule cannot move aside for later ones. */
		if (rule->exists && rule->passthru && rule->ending == DELIVERS)
			room = 3;
	}
	if (world->crowded && needs_table)
		return true;
	/* Each of these multiplies the filters' rules, and the first two compete for a priority. */
	if (marks + (port->standing == STANDS_BY) + lists_crowd(port) >= 2)
		return true;
	return priorities_needed(port, egress, false) + (world->host == BONDED_HOST) > room;
}

bool
may_refuse(const struct scene *after, const struct change *change, int error)
{
	const struct wishes *port = &after->world.ports[change->port];

	if (error == ENOSPC)
		return lacks_room(&after->world, port, change->rule.egress);
	if (error == EBUSY)
		return neighbour_leaves_no_room(after, change->port) ||
		       moves_shared_copies(&after->world, change);
	if (error == EEXIST)
		return change->kind == CREATE_RULE && neighbour_has_rules(after, change->port);
	if (error == ENOTSUP && mark_would_miss_multicast(port))
		return true;
	if (error != ENOTSUP || change->kind != CREATE_RULE)
		return false;
	if (after->world.host == SWITCHDEV_HOST &&
	    (change->rule.edits & (DECAPSULATES | ENCAPSULATES)))
		return true;
	return is_beyond_nic(port, change) || joins_matcher(port);
}
