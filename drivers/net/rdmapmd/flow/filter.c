/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A change adds the missing rules before it removes the stale ones, and a frame takes the first
 * rule that it matches, so the frames that both settings accept are neither lost nor doubled.
 *
 * With few addresses and VLAN ids, each pair has its rules. With many, a gate of rules sends the
 * unlisted ids to the kernel, and behind it each address has its rules once.
 */
#include "filter.h"

#include <netpacket/packet.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_bitops.h>

#include "rivals.h"
#include "share.h"

#define MAX_PAIRS 128u
#define BROADCAST UINT64_C(0xffffffffffff)
#define MULTICAST UINT64_C(0x010000000000)
#define ANY_TAG (-1)
#define NO_TAG (-2)
#define LACP (-3)

struct frames {
	uint64_t mac;
	uint64_t mask;
	int32_t vlan; /* an id, or one of the three above */
	uint16_t order;
	uint16_t copy_priority; /* 0 takes the frames */
};

struct rdmapmd_filter {
	struct frames frames;
	bool wanted;
	struct rdmapmd_rules rules;
	LIST_ENTRY(rdmapmd_filter) link;
};

static int
compare_frames(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct frames));
}

static int
want_rules(struct rdmapmd_port *port, struct rdmapmd_filter *filter)
{
	const struct rdmapmd_claims *claims = &port->args.claims;
	const struct frames *frames = &filter->frames;
	struct rdmapmd_request request = {
		.pattern.rank = RDMAPMD_RANK_L2,
		.rss = frames->copy_priority == 0 || port->args.copy ? &port->steering.rss
								     : &port->steering.no_rss,
		.order = frames->order,
		.copy = frames->copy_priority != 0,
		.copy_priority = frames->copy_priority,
	};
	struct rdmapmd_match *match = &request.pattern.match;

	if (frames->vlan >= 0) {
		rdmapmd_match_field(match, HW_CVLAN, 1);
		rdmapmd_match_field(match, HW_VID, frames->vlan);
	} else if (frames->vlan == NO_TAG) {
		rdmapmd_match_field(match, HW_TAGS, 0);
	} else if (frames->vlan == LACP) {
		rdmapmd_match_field(match, HW_ETHER_TYPE, RTE_ETHER_TYPE_SLOW);
		request.pattern.rank = RDMAPMD_RANK_L4;
		request.actions.fate = RDMAPMD_TO_KERNEL;
		request.rss = &port->steering.no_rss;
	}
	if (!rdmapmd_confined(port) || (frames->mac & MULTICAST)) {
		rdmapmd_match_bits(match, HW_DST_MAC, frames->mac, frames->mask);
		return rdmapmd_rules_want(port, &filter->rules, &request);
	}
	if (rdmapmd_args_claim(&port->args))
		request.pattern.rank = claims->udp.count + claims->tcp.count != 0 ? RDMAPMD_RANK_L4
										  : RDMAPMD_RANK_L3;
	return rdmapmd_share_own(port, &filter->rules, &request);
}

static int
want(struct rdmapmd_port *port, struct frames frames)
{
	struct rdmapmd_steering *steering = &port->steering;
	struct rdmapmd_filter **node = tfind(&frames, &steering->filters, compare_frames);
	struct rdmapmd_filter *filter = node != NULL ? *node : calloc(1, sizeof(*filter));
	int ret;

	if (node == NULL && filter != NULL)
		filter->frames = frames;
	if (node == NULL &&
	    (filter == NULL || !tsearch(filter, &steering->filters, compare_frames))) {
		free(filter);
		return PMD_NO_MEMORY(port->name, "a filter");
	}
	if (node == NULL) {
		TAILQ_INIT(&filter->rules);
		LIST_INSERT_HEAD(&steering->filter_list, filter, link);
	}
	filter->wanted = true;
	if (node != NULL && !steering->stale)
		return 0;
	ret = want_rules(port, filter) ?: rdmapmd_rules_install(port, &filter->rules);
	rdmapmd_rules_prune(port, &filter->rules);
	return ret;
}

/* The newest go first, so that a rule which shields others outlasts them. */
static void
sweep(struct rdmapmd_port *port, bool misplaced_copies)
{
	struct rdmapmd_steering *steering = &port->steering;
	struct rdmapmd_filter *next;

	for (struct rdmapmd_filter *filter = LIST_FIRST(&steering->filter_list); filter != NULL;
	     filter = next) {
		unsigned int priority = filter->frames.copy_priority;

		next = LIST_NEXT(filter, link);
		if (misplaced_copies
			    ? priority != 0 && priority != (steering->copy_priority ?: priority)
			    : !filter->wanted) {
			rdmapmd_rules_free(port, &filter->rules);
			tdelete(filter, &steering->filters, compare_frames);
			LIST_REMOVE(filter, link);
			free(filter);
		} else {
			filter->wanted = false;
		}
	}
}

/* Does the kernel have matcher rules with this fate? */
static bool
has_matchers(struct rdmapmd_port *port, enum rdmapmd_fate fate)
{
	struct rdmapmd_rule_key key = {0};

	rdmapmd_match_field(&key.match, HW_TAGS, 0);
	return rdmapmd_rule_check(&port->steering.tables, &key, fate, false, true) != -ENOTSUP;
}

/* The gate for one word of the VLAN ids, or after the last word for frames without an id. */
static int
want_gate(struct rdmapmd_port *port, unsigned int word)
{
	const struct rdmapmd_filters *filters = &port->filters;
	struct rdmapmd_rules *set = &port->steering.gate[word];
	struct rdmapmd_request request = {.actions.fate = RDMAPMD_TO_KERNEL,
					  .rss = &port->steering.no_rss,
					  .order = RDMAPMD_FILTER_ORDER};
	struct rdmapmd_pattern *pattern = &request.pattern;
	int ret = 0;

	rdmapmd_match_bits(&pattern->match, HW_DST_GROUP, 0, filters->all_multicast);
	if (word == RDMAPMD_VLAN_WORDS) {
		rdmapmd_match_field(&pattern->match, filters->vlans[0] & 1 ? HW_SVLAN : HW_CVLAN,
				    filters->vlans[0] & 1);
		ret = rdmapmd_rules_want(port, set, &request);
	} else {
		rdmapmd_match_field(&pattern->match, HW_CVLAN, 1);
		pattern->range_count = 1;
		for (unsigned int first = 0, end; first < 64 && ret == 0; first = end + 1) {
			for (end = first; end < 64 && !(filters->vlans[word] & RTE_BIT64(end));)
				end++;
			pattern->ranges[0] = (struct rdmapmd_interval){word * 64 + first,
								       word * 64 + end - 1, HW_VID};
			ret = end > first ? rdmapmd_rules_want(port, set, &request) : 0;
		}
		port->steering.gate_vlans[word] = filters->vlans[word];
	}
	ret = ret ?: rdmapmd_rules_install(port, set);
	rdmapmd_rules_prune(port, set);
	return ret;
}

/* How the VLAN filter is carried out in one pass over the settings. */
struct plan {
	bool by_pairs;
	bool copies_by_pairs;
	bool untagged;
	bool gate;
};

static int
want_address(struct rdmapmd_port *port, const struct plan *plan, uint64_t mac, uint64_t mask)
{
	struct frames frames = {mac, mask, ANY_TAG, RDMAPMD_FILTER_ORDER + plan->gate, 0};
	bool copy = port->args.copy || (port->shared && (mac & MULTICAST));
	bool by_pairs = (copy ? plan->copies_by_pairs : plan->by_pairs) && mask != MULTICAST;
	int ret = 0;

	/* Ports without a table for copies share three: a wider rule would hide a narrower one. */
	if (copy)
		frames.copy_priority =
			port->steering.copy_priority
				?: RDMAPMD_FILTER_ORDER + (mask != MULTICAST) + by_pairs;
	if (!by_pairs)
		return want(port, frames);
	for (unsigned int word = 0; word < RDMAPMD_VLAN_WORDS; word++) {
		for (uint64_t ids = port->filters.vlans[word]; ids != 0 && ret == 0;
		     ids &= ids - 1) {
			frames.vlan = word * 64 + rte_bsf64(ids);
			ret = want(port, frames);
		}
	}
	frames.vlan = NO_TAG;
	return ret == 0 && plan->untagged ? want(port, frames) : ret;
}

static int
want_addresses(struct rdmapmd_port *port, const struct plan *plan,
	       const struct rte_ether_addr *list, unsigned int count)
{
	int ret = 0;

	for (unsigned int i = 0; i < count && ret == 0; i++)
		if (!rte_is_zero_ether_addr(&list[i]) &&
		    !(port->filters.all_multicast && rte_is_multicast_ether_addr(&list[i])))
			ret = want_address(port, plan, rdmapmd_bits_get(&list[i], 48), BROADCAST);
	return ret;
}

static struct plan
make_plan(struct rdmapmd_port *port)
{
	const struct rdmapmd_filters *filters = &port->filters;
	unsigned int addresses = filters->multicast_count + 2;
	bool untagged = filters->vlans[0] & 1;
	struct plan plan = {0};
	unsigned int ids = 0;

	for (size_t i = 0; i < RTE_DIM(filters->macs); i++)
		addresses += !rte_is_zero_ether_addr(&filters->macs[i]);
	for (size_t i = 0; filters->vlan_filter && i < RTE_DIM(filters->vlans); i++)
		for (uint64_t bits = filters->vlans[i]; bits != 0; bits &= bits - 1)
			ids++;
	if (ids == 0 || (filters->promiscuous && !rdmapmd_confined(port)))
		return plan;
	plan.gate = ids > 1 && addresses * ids > MAX_PAIRS && !port->shared &&
		    (port->steering.gated || has_matchers(port, RDMAPMD_TO_KERNEL));
	plan.by_pairs = !plan.gate;
	/* Only a matcher rule sees that a frame has no tag, and it cannot copy. */
	plan.copies_by_pairs = !untagged && addresses * ids <= MAX_PAIRS;
	plan.untagged =
		untagged && plan.by_pairs && !port->args.copy && has_matchers(port, RDMAPMD_DROP);
	if (untagged && plan.by_pairs && !port->args.copy && !plan.untagged)
		PMD_LOG(WARNING, port->name, "the VLAN filter cannot pass untagged frames: %s.",
			port->steering.tables.why);
	return plan;
}

static int
want_all(struct rdmapmd_port *port, const struct plan *plan)
{
	const struct rdmapmd_filters *filters = &port->filters;
	struct rdmapmd_steering *steering = &port->steering;
	bool only_claims =
		rdmapmd_args_claim(&port->args) && rte_is_zero_ether_addr(&port->args.mac);
	int ret = port->args.copy ? rdmapmd_rivals_reserve_copies(port) : 0;

	for (unsigned int i = 0; plan->gate && i <= RDMAPMD_VLAN_WORDS && ret == 0; i++)
		if (steering->stale || !steering->gated || i == RDMAPMD_VLAN_WORDS ||
		    steering->gate_vlans[i] != filters->vlans[i])
			ret = want_gate(port, i);
	/* Rules come before the kernel's bond, which falls apart without its LACP frames. */
	if (ret == 0 && port->host.bonded && !port->shared &&
	    (filters->promiscuous || filters->all_multicast))
		ret = want(port, (struct frames){.vlan = LACP, .order = RDMAPMD_FILTER_ORDER});
	if (ret != 0 || (filters->promiscuous && !rdmapmd_confined(port)))
		return ret ?: want_address(port, plan, 0, 0);
	if (filters->all_multicast)
		ret = want_address(port, plan, MULTICAST, MULTICAST);
	else if (!only_claims)
		ret = want_address(port, plan, BROADCAST, BROADCAST);
	if (ret == 0 && !filters->all_multicast && !rdmapmd_confined(port))
		ret = want_address(port, plan, 0x333300000000, 0xffff00000000);
	ret = ret ?: want_addresses(port, plan, filters->multicast, filters->multicast_count);
	return ret ?: want_addresses(port, plan, filters->macs, RTE_DIM(filters->macs));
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
open_membership(const struct rdmapmd_port *port)
{
	const struct rdmapmd_filters *filters = &port->filters;
	int membership = rdmapmd_netdev_membership();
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
	if (ret == 0)
		return membership;
	if (membership >= 0)
		close(membership);
	return rdmapmd_verbs_failure(port->name, "set the virtual function's addresses", ret);
}

static int
apply(struct rdmapmd_port *port, bool new_addresses)
{
	struct rdmapmd_steering *steering = &port->steering;
	bool receiving = port->running && port->data->nb_rx_queues != 0;
	struct plan plan = {0};
	int membership = -1;
	int ret = 0;

	steering->rss.types = port->filters.rss_types;
	sweep(port, true);
	if (receiving && !port->filters.isolated) {
		plan = make_plan(port);
		ret = want_all(port, &plan);
	}
	if (ret == 0 && receiving && port->is_vf && new_addresses) {
		membership = open_membership(port);
		ret = RTE_MIN(membership, 0);
	}
	steering->stale = ret != 0;
	if (ret != 0)
		return ret;
	if (new_addresses && steering->membership >= 0)
		close(steering->membership);
	if (new_addresses)
		steering->membership = membership;
	sweep(port, false);
	for (size_t i = 0; !plan.gate && i < RTE_DIM(steering->gate); i++)
		rdmapmd_rules_free(port, &steering->gate[i]);
	steering->gated = plan.gate;
	return 0;
}

void
rdmapmd_filters_init(struct rdmapmd_port *port)
{
	port->steering.no_rss = (struct rdmapmd_rss){0, port->filters.rss_key, port->filters.reta,
						     port->device->caps.reta_size, false};
	port->steering.rss = port->steering.no_rss;
	port->steering.membership = -1;
	for (size_t i = 0; i < RTE_DIM(port->steering.gate); i++)
		TAILQ_INIT(&port->steering.gate[i]);
	memcpy(port->filters.rss_key, rdmapmd_default_rss_key, RDMAPMD_RSS_KEY_LEN);
}

int
rdmapmd_filters_apply(struct rdmapmd_port *port)
{
	return apply(port, true);
}

#define DIFFER(a, b, first, end)                        \
	(memcmp(&(a)->first, &(b)->first,               \
		offsetof(struct rdmapmd_filters, end) - \
			offsetof(struct rdmapmd_filters, first)) != 0)

int
rdmapmd_filters_change(struct rdmapmd_port *port, const struct rdmapmd_filters *filters)
{
	struct rdmapmd_filters old = port->filters;
	bool new_addresses = DIFFER(filters, &old, promiscuous, vlans);
	bool new_rss = DIFFER(filters, &old, rss_types, reta_queues);
	int ret;

	/* ethdev repeats the settings at each start. */
	if (!new_addresses && !new_rss && !DIFFER(filters, &old, vlans, rss_types))
		return 0;
	port->filters = *filters;
	port->steering.stale |= new_rss || filters->all_multicast != old.all_multicast;
	ret = apply(port, new_addresses);
	if (ret != 0) {
		port->filters = old;
		apply(port, new_addresses);
	}
	return ret;
}
