/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Each pair of an address and a listed VLAN id is a rule. With very many pairs, a gate of rules
 * turns the unlisted ids away instead, and behind it each address is a rule once. The frames that a
 * port takes and those that it copies each have their own gate.
 */
#include "filter.h"

#include <netpacket/packet.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_bitops.h>

#include "apply.h"
#include "peers.h"
#include "rss.h"
#include "share.h"

/* A change of method replaces every rule, so a gate stays until the pairs are far fewer. */
#define PAIRS_BEFORE_GATE 1024u
#define PAIRS_BEFORE_COPY_GATE 256u
#define PAIRS_AFTER_GATE 64u
#define MAX_ADDRESSES (RDMAPMD_MAX_MACS + RDMAPMD_MAX_MULTICAST + 2)
#define BROADCAST UINT64_C(0xffffffffffff)
#define MULTICAST UINT64_C(0x010000000000)
#define IPV6_MULTICAST UINT64_C(0x333300000000)
#define IPV6_MULTICAST_MASK UINT64_C(0xffff00000000)

enum tagging {
	ANY_TAG,
	NO_TAG,
	THESE_IDS,
	CUSTOMER_TAG,
	NO_CUSTOMER_TAG,
	SERVICE_TAG
};

/* Destinations that the port wants, and how. These are compared as bytes. */
struct address {
	uint64_t mac;
	uint64_t mask;
	uint64_t rss_types;
	uint32_t copy;
	uint32_t tagging; /* with THESE_IDS, it has a rule for each listed id */
};

/* What tells one of the rules from the others. These are compared as bytes too. */
struct frames {
	struct address address;
	uint16_t gate;
	uint16_t tagging;
	uint16_t first_id;
	uint16_t last_id;
};

struct filter {
	struct frames frames;
	struct rdmapmd_rule rule;
};

/* The rules for some settings, in a form in which two sets are quick to compare. */
struct recipe {
	unsigned int count;
	struct address addresses[MAX_ADDRESSES]; /* sorted */
	uint64_t ids[RDMAPMD_VLAN_WORDS];
	bool gated[2]; /* by whether it is for copies */
	uint64_t gate_mask;
};

struct rdmapmd_filter_rules {
	void *filters; /* a search.h tree */
	struct recipe recipe;
	struct rdmapmd_rss rss, no_rss;
	bool contends;	/* it is in charge of its frames, or stands by */
	int membership; /* on a virtual function: see rdmapmd_netdev_membership() */
};

static int
compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct address));
}

static int
compare_frames(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct frames));
}

static bool
has_address(const struct recipe *recipe, const struct address *address)
{
	return bsearch(address, recipe->addresses, recipe->count, sizeof(*address),
		       compare_addresses) != NULL;
}

/* Only one port can take a frame, so a standby gets multicast as a shared port does. */
static void
add_address(const struct rdmapmd_port *port, struct recipe *recipe, uint64_t mac, uint64_t mask)
{
	bool copy = port->args.copy ||
		    ((mac & MULTICAST) && (port->shared || port->steering.plan->standby));
	bool unhashed = copy && rdmapmd_confined(port) && !port->args.copy;

	recipe->addresses[recipe->count++] =
		(struct address){mac, mask, unhashed ? 0 : port->filters.rss_types, copy, ANY_TAG};
}

static void
add_addresses(const struct rdmapmd_port *port, struct recipe *recipe,
	      const struct rte_ether_addr *list, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		bool group = rte_is_multicast_ether_addr(&list[i]);

		if (!rte_is_zero_ether_addr(&list[i]) &&
		    (group ? !port->filters.all_multicast : !rdmapmd_confined(port)))
			add_address(port, recipe, rdmapmd_bits_get(&list[i], 48), BROADCAST);
	}
}

/* The plan narrows a rule that takes frames to what a confined port claims. */
static void
list_addresses(const struct rdmapmd_port *port, struct recipe *recipe)
{
	const struct rdmapmd_filters *filters = &port->filters;
	bool confined = rdmapmd_confined(port);
	bool standby = port->steering.plan->standby;

	if (filters->promiscuous && !confined) {
		add_address(port, recipe, 0, standby ? MULTICAST : 0);
		if (standby)
			add_address(port, recipe, MULTICAST, MULTICAST);
		return;
	}
	if (confined)
		add_address(port, recipe, 0, 0);
	/* All-multicast mode ignores the VLAN list for the groups that the port claims too. */
	if (confined && filters->all_multicast && !port->args.copy)
		recipe->addresses[recipe->count++] =
			(struct address){MULTICAST, MULTICAST, filters->rss_types, false, ANY_TAG};
	if (filters->all_multicast)
		add_address(port, recipe, MULTICAST, MULTICAST);
	if (filters->all_multicast ? confined && !port->args.copy
				   : !confined || !rte_is_zero_ether_addr(&port->args.mac))
		add_address(port, recipe, BROADCAST, BROADCAST);
	if (!filters->all_multicast && !confined)
		add_address(port, recipe, IPV6_MULTICAST, IPV6_MULTICAST_MASK);
	add_addresses(port, recipe, filters->multicast, filters->multicast_count);
	add_addresses(port, recipe, filters->macs, RTE_DIM(filters->macs));
}

static bool
ignores_vlans(const struct rdmapmd_port *port, const struct address *address)
{
	return port->filters.all_multicast && (address->mac & MULTICAST);
}

static void
choose_gates(struct rdmapmd_port *port, struct recipe *recipe, unsigned int ids)
{
	const bool *was_gated = port->steering.filter_rules->recipe.gated;
	unsigned int pairs[2] = {0};

	for (unsigned int i = 0; i < recipe->count; i++)
		pairs[recipe->addresses[i].copy] +=
			ignores_vlans(port, &recipe->addresses[i]) ? 0 : ids;
	recipe->gate_mask = port->filters.all_multicast ? MULTICAST : 0;
	recipe->gated[false] =
		pairs[false] > (was_gated[false] ? PAIRS_AFTER_GATE : PAIRS_BEFORE_GATE) &&
		!port->shared && !port->steering.plan->standby &&
		(was_gated[false] || rdmapmd_peers_use_gate(port, true));
	/* Only a matcher rule sees that a frame has no tag, and it cannot copy. */
	recipe->gated[true] = pairs[true] > (recipe->ids[0] & 1 ? 0
					     : was_gated[true]	? PAIRS_AFTER_GATE
								: PAIRS_BEFORE_COPY_GATE);
}

static void
write_recipe(struct rdmapmd_port *port, struct recipe *recipe)
{
	const struct rdmapmd_filters *filters = &port->filters;
	unsigned int listed = 0;
	unsigned int ids = 0;

	list_addresses(port, recipe);
	if (filters->vlan_filter && !filters->promiscuous)
		memcpy(recipe->ids, filters->vlans, sizeof(recipe->ids));
	for (size_t i = 0; i < RTE_DIM(recipe->ids); i++)
		ids += __builtin_popcountll(recipe->ids[i]);
	choose_gates(port, recipe, ids);
	for (struct address *at = recipe->addresses; at < recipe->addresses + recipe->count; at++) {
		if (ids == 0 || ignores_vlans(port, at))
			continue;
		if (!recipe->gated[at->copy])
			at->tagging = THESE_IDS;
		else if (at->copy && !(recipe->ids[0] & 1))
			at->tagging = CUSTOMER_TAG;
	}
	qsort(recipe->addresses, recipe->count, sizeof(struct address), compare_addresses);
	for (unsigned int i = 0; i < recipe->count; i++)
		if (i == 0 || compare_addresses(&recipe->addresses[i - 1], &recipe->addresses[i]))
			recipe->addresses[listed++] = recipe->addresses[i];
	recipe->count = listed;
}

static void
write_rule(struct rdmapmd_filter_rules *state, const struct frames *frames,
	   struct rdmapmd_rule *rule)
{
	struct rdmapmd_match *match = &rule->pattern.match;

	rule->origin = frames->gate ? RDMAPMD_FOR_GATE : RDMAPMD_FOR_FILTER;
	/* Unlike the other addresses, that of a confined port is yet to be narrowed. */
	if (frames->address.copy && (frames->gate || frames->address.mask != 0))
		rule->kind = RDMAPMD_COPIES;
	if (frames->gate)
		rule->actions.fate = frames->address.copy ? RDMAPMD_DROP : RDMAPMD_TO_KERNEL;
	else
		rule->rss = frames->address.rss_types != 0 ? &state->rss : &state->no_rss;
	rdmapmd_match_bits(match, HW_DST_MAC, frames->address.mac, frames->address.mask);
	if (frames->tagging == NO_TAG)
		rdmapmd_match_field(match, HW_TAGS, 0);
	else if (frames->tagging == SERVICE_TAG)
		rdmapmd_match_field(match, HW_SVLAN, 1);
	else if (frames->tagging != ANY_TAG)
		rdmapmd_match_field(match, HW_CVLAN, frames->tagging != NO_CUSTOMER_TAG);
	if (frames->tagging == THESE_IDS)
		rule->pattern.ranges[rule->pattern.range_count++] =
			(struct rdmapmd_interval){frames->first_id, frames->last_id, HW_VID};
	/* Verbs can ask for a tag only through a bit of it, so take both values of one. */
	if (frames->tagging == CUSTOMER_TAG)
		rule->pattern.ranges[rule->pattern.range_count++] =
			(struct rdmapmd_interval){0, 1, HW_DEI};
}

typedef int change_t(struct rdmapmd_port *port, struct frames frames);

static int
add_filter(struct rdmapmd_port *port, struct frames frames)
{
	struct rdmapmd_filter_rules *state = port->steering.filter_rules;
	struct filter *filter = calloc(1, sizeof(*filter));

	if (filter != NULL)
		filter->frames = frames;
	if (filter == NULL || tsearch(filter, &state->filters, compare_frames) == NULL) {
		free(filter);
		port->steering.plan->why = "out of memory";
		return -ENOMEM;
	}
	write_rule(state, &frames, &filter->rule);
	return rdmapmd_plan_add(port->steering.plan, &filter->rule);
}

static struct rdmapmd_rule *
find_rule(struct rdmapmd_port *port, struct frames frames)
{
	struct filter **node =
		tfind(&frames, &port->steering.filter_rules->filters, compare_frames);

	return &(*node)->rule;
}

static int
remove_filter(struct rdmapmd_port *port, struct frames frames)
{
	rdmapmd_plan_remove(port->steering.plan, find_rule(port, frames));
	return 0;
}

static void
touch_entry(void *arg __rte_unused, struct rdmapmd_entry *entry)
{
	rdmapmd_slot_touch(entry->slot);
}

static int
touch_filter(struct rdmapmd_port *port, struct frames frames)
{
	rdmapmd_rule_visit(find_rule(port, frames), touch_entry, NULL);
	return 0;
}

static void
release_filter(void *port, struct rdmapmd_rule *rule)
{
	struct filter *filter = container_of(rule, struct filter, rule);

	tdelete(filter, &((struct rdmapmd_port *)port)->steering.filter_rules->filters,
		compare_frames);
	free(filter);
}

/* These three call @change for each rule that recipe @a has, and @b has not. */
static int
each_of_address(struct rdmapmd_port *port, const struct address *address, const struct recipe *a,
		const struct recipe *b, change_t *change)
{
	bool in_both = has_address(b, address);
	int ret = 0;

	if (address->tagging != THESE_IDS)
		return in_both ? 0
			       : change(port,
					(struct frames){*address, .tagging = address->tagging});
	for (unsigned int word = 0; word < RDMAPMD_VLAN_WORDS; word++) {
		uint64_t ids = a->ids[word] & ~(in_both ? b->ids[word] : 0);

		for (; ids != 0 && ret == 0; ids &= ids - 1) {
			uint16_t id = word * 64 + rte_bsf64(ids);

			ret = change(port, (struct frames){*address, false, THESE_IDS, id, id});
			if (id == 0 && ret == 0)
				ret = change(port, (struct frames){*address, .tagging = NO_TAG});
		}
	}
	return ret;
}

/* The length of the run of unlisted ids that starts at a bit of one word, or 0. */
static unsigned int
gap_at(uint64_t ids, unsigned int bit)
{
	if (bit != 0 && !(ids & RTE_BIT64(bit - 1)))
		return 0;
	return ids >> bit != 0 ? rte_bsf64(ids >> bit) : 64 - bit;
}

static int
each_of_gate(struct rdmapmd_port *port, bool copy, const struct recipe *a, const struct recipe *b,
	     change_t *change)
{
	struct address gate = {.mask = a->gate_mask, .copy = copy};
	bool in_both = b->gated[copy] && b->gate_mask == a->gate_mask;
	bool untagged = a->ids[0] & 1;
	int ret = 0;

	if (!a->gated[copy])
		return 0;
	if (!copy && (!in_both || untagged != (b->ids[0] & 1)))
		ret = change(port,
			     (struct frames){gate, true,
					     .tagging = untagged ? SERVICE_TAG : NO_CUSTOMER_TAG});
	for (unsigned int word = 0; word < RDMAPMD_VLAN_WORDS; word++) {
		if (in_both && a->ids[word] == b->ids[word])
			continue;
		for (unsigned int bit = 0, id = word * 64; bit < 64 && ret == 0; bit++, id++) {
			unsigned int gap = gap_at(a->ids[word], bit);

			if (gap != 0 && !(in_both && gap == gap_at(b->ids[word], bit)))
				ret = change(port, (struct frames){gate, true, THESE_IDS, id,
								   id + gap - 1});
		}
	}
	return ret;
}

static int
each_rule(struct rdmapmd_port *port, const struct recipe *a, const struct recipe *b,
	  change_t *change)
{
	int ret = each_of_gate(port, false, a, b, change) ?: each_of_gate(port, true, a, b, change);

	for (unsigned int i = 0; i < a->count && ret == 0; i++)
		ret = each_of_address(port, &a->addresses[i], a, b, change);
	return ret;
}

static int
join_addresses(const struct rdmapmd_port *port, int membership, const struct rte_ether_addr *list,
	       unsigned int count)
{
	int ret = 0;

	for (unsigned int i = 0; i < count && ret == 0; i++)
		if (!rte_is_zero_ether_addr(&list[i]))
			ret = rdmapmd_netdev_join(membership, port->ifindex,
						  rte_is_multicast_ether_addr(&list[i])
							  ? PACKET_MR_MULTICAST
							  : PACKET_MR_UNICAST,
						  &list[i]);
	return ret;
}

/* The e-switch sends a virtual function only what its kernel interface has asked for. */
static int
open_membership(const struct rdmapmd_port *port, int *opened)
{
	const struct rdmapmd_filters *filters = &port->filters;
	int membership = *opened = rdmapmd_netdev_membership();
	int ret = RTE_MIN(membership, 0);

	if (ret == 0 && filters->promiscuous && !rdmapmd_confined(port))
		ret = rdmapmd_netdev_join(membership, port->ifindex, PACKET_MR_PROMISC, NULL);
	if (ret == 0 && filters->all_multicast)
		ret = rdmapmd_netdev_join(membership, port->ifindex, PACKET_MR_ALLMULTI, NULL);
	if (ret == 0)
		ret = join_addresses(port, membership, filters->macs, RTE_DIM(filters->macs));
	if (ret == 0)
		ret = join_addresses(port, membership, filters->multicast,
				     filters->multicast_count);
	if (ret != 0)
		rdmapmd_verbs_failure(port->name, "set the virtual function's addresses", ret);
	return ret;
}

static int
contend(struct rdmapmd_port *port)
{
	int ret;

	if (port->steering.filter_rules->contends || port->args.copy)
		return 0;
	ret = rdmapmd_peers_take_charge(port);
	port->steering.filter_rules->contends = ret >= 0;
	port->steering.plan->standby = ret > 0;
	if (ret > 0)
		PMD_LOG(WARNING, port->name,
			"another port already takes the same frames, and keeps them while it runs. "
			"Give each its own mac=, ip=, udp= or tcp=, or give copy=1.");
	return RTE_MIN(ret, 0);
}

static int
change_rules(struct rdmapmd_port *port, bool wanted, bool new_spread)
{
	static const struct recipe nothing;
	struct rdmapmd_filter_rules *state = port->steering.filter_rules;
	struct rdmapmd_plan *plan = port->steering.plan;
	struct recipe recipe = nothing;
	int ret = wanted ? contend(port) : 0;
	bool gated;

	if (ret != 0)
		return ret;
	if (wanted)
		write_recipe(port, &recipe);
	gated = recipe.gated[false] || state->recipe.gated[false];
	state->rss.types = port->filters.rss_types;
	if (new_spread)
		each_rule(port, &state->recipe, &nothing, touch_filter);
	each_rule(port, &state->recipe, &recipe, remove_filter);
	ret = each_rule(port, &recipe, &state->recipe, add_filter);
	if (ret != 0)
		PMD_LOG(ERR, port->name, "cannot change the port's filters: %s.", plan->why);
	ret = rdmapmd_apply(port, ret, RDMAPMD_APPLY_WHOLE, release_filter);
	if (ret == 0)
		state->recipe = recipe;
	if (gated && !state->recipe.gated[false])
		rdmapmd_peers_use_gate(port, false);
	if (state->recipe.count == 0 && state->contends) {
		rdmapmd_peers_resign(port);
		state->contends = plan->standby = false;
	}
	return ret;
}

static int
apply(struct rdmapmd_port *port, bool new_addresses, bool new_spread)
{
	struct rdmapmd_filter_rules *state = port->steering.filter_rules;
	bool receiving = port->running && port->data->nb_rx_queues != 0;
	int membership = -1;
	int ret = 0;

	if (receiving && port->is_vf && port->args.vf_nl_en && new_addresses)
		ret = open_membership(port, &membership);
	ret = ret ?: change_rules(port, receiving && !port->filters.isolated, new_spread);
	if (ret == 0 && new_addresses)
		RTE_SWAP(state->membership, membership);
	if (membership >= 0)
		close(membership);
	return ret;
}

int
rdmapmd_filters_apply(struct rdmapmd_port *port)
{
	return apply(port, true, false);
}

#define DIFFER(a, b, first, end)                        \
	(memcmp(&(a)->first, &(b)->first,               \
		offsetof(struct rdmapmd_filters, end) - \
			offsetof(struct rdmapmd_filters, first)) != 0)

int
rdmapmd_filters_change(struct rdmapmd_port *port, const struct rdmapmd_filters *filters)
{
	struct rdmapmd_filters old = port->filters;
	int ret;

	port->filters = *filters;
	ret = apply(port, DIFFER(filters, &old, promiscuous, vlans),
		    DIFFER(filters, &old, rss_key, reta_set));
	if (ret != 0) {
		port->filters = old;
		port->steering.filter_rules->rss.types = old.rss_types;
	}
	return ret;
}

int
rdmapmd_filters_open(struct rdmapmd_port *port)
{
	struct rdmapmd_filter_rules *state = calloc(1, sizeof(*state));

	port->steering.filter_rules = state;
	if (state == NULL)
		return -ENOMEM;
	state->rss = state->no_rss = (struct rdmapmd_rss){
		0, port->filters.rss_key, port->filters.reta, port->device->caps.reta_size, false};
	state->membership = -1;
	memcpy(port->filters.rss_key, rdmapmd_default_rss_key, RDMAPMD_RSS_KEY_LEN);
	return 0;
}

void
rdmapmd_filters_close(struct rdmapmd_port *port)
{
	free(port->steering.filter_rules);
}
