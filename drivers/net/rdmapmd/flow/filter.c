/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A change adds the missing rules before it removes the stale ones, and a frame takes the first
 * rule that it matches, so the frames that both settings accept are neither lost nor doubled.
 */
#include "filter.h"

#include <netpacket/packet.h>
#include <unistd.h>

#include "rule.h"

#define VLAN_ID_MASK 0xfff

struct address {
	struct rte_ether_addr value;
	struct rte_ether_addr mask;
};

static const struct address everyone;
static const struct address broadcast = {{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}},
					 {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}}};
static const struct address any_multicast = {{{0x01}}, {{0x01}}};
static const struct address ipv6_multicast = {{{0x33, 0x33}}, {{0xff, 0xff}}};

static void
remove_rule(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	LIST_REMOVE(rule, link);
	rdmapmd_rule_destroy(port, rule);
}

static int
want_rule(struct rdmapmd_port *port, const struct rdmapmd_rule_key *key,
	  const struct rdmapmd_rss *rss)
{
	static const struct rdmapmd_verdict deliver;
	struct rdmapmd_rule *rule = rdmapmd_rule_find(port, key);
	struct rdmapmd_tir *old = NULL;
	struct rdmapmd_tir *tir;
	int ret = rdmapmd_tir_get(port, &key->match, rss, &tir);

	if (ret != 0)
		return ret;
	/*
	 * A replacement beside the old rule would double its frames. In the gap instead, they
	 * fall to the rule for the next shallower header.
	 */
	if (rule != NULL && rule->tir != tir) {
		/* Destroying its TIR can wait until the gap is closed. */
		old = rule->tir;
		old->users++;
		remove_rule(port, rule);
		rule = NULL;
	}
	if (rule == NULL) {
		ret = rdmapmd_rule_create(port, key, tir, &deliver, &rule);
		if (ret == 0)
			LIST_INSERT_HEAD(&port->steering.filter_rules, rule, link);
	}
	if (ret == 0)
		rule->wanted = true;
	if (old != NULL)
		rdmapmd_tir_put(port, old);
	rdmapmd_tir_put(port, tir);
	return ret;
}

/* @vlan is an id, or -1 for any frame. */
static int
want_frames(struct rdmapmd_port *port, const struct address *address, int vlan)
{
	const struct rdmapmd_filters *filters = &port->filters;
	/* A rule that lets its frames go on cannot be split by header: each part would copy them.
	 */
	bool copy = port->shared && rte_is_multicast_ether_addr(&address->value);
	struct rdmapmd_rss rss = {copy ? 0 : filters->rss_types, filters->rss_key, filters->reta,
				  port->device->caps.reta_size};
	struct rdmapmd_match expanded[RDMAPMD_RSS_EXPANSIONS];
	struct rdmapmd_match match;
	unsigned int count;
	int ret = 0;

	memset(&match, 0, sizeof(match));
	memcpy(match.outer.value.eth.dst_mac, &address->value, RTE_ETHER_ADDR_LEN);
	memcpy(match.outer.mask.eth.dst_mac, &address->mask, RTE_ETHER_ADDR_LEN);
	if (vlan >= 0) {
		match.outer.value.eth.vlan_tag = rte_cpu_to_be_16(vlan);
		match.outer.mask.eth.vlan_tag = RTE_BE16(VLAN_ID_MASK);
	}
	count = rdmapmd_rss_expand(&match, rss.types, expanded);
	for (unsigned int i = 0; i < count && ret == 0; i++) {
		struct rdmapmd_rule_key key;

		rdmapmd_rule_key_init(&key, &expanded[i], RDMAPMD_FILTER_LEVEL);
		if (copy) {
			/* At one priority a wider rule would hide another process's narrower one.
			 */
			key.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
			key.priority -= (address == &any_multicast ? 2 : vlan < 0);
		}
		ret = want_rule(port, &key, &rss);
	}
	return ret;
}

/* Verbs cannot match the absence of a tag, so with ids listed only tagged frames pass. */
static int
want_in_vlans(struct rdmapmd_port *port, const struct address *address)
{
	const struct rdmapmd_filters *filters = &port->filters;
	int ret = 0;

	if (!filters->vlan_filter || filters->vlan_count == 0)
		return want_frames(port, address, -1);
	for (unsigned int i = 0; i < filters->vlan_count && ret == 0; i++)
		ret = want_frames(port, address, filters->vlans[i]);
	return ret;
}

static int
want_addresses(struct rdmapmd_port *port, const struct rte_ether_addr *list, unsigned int count)
{
	int ret = 0;

	for (unsigned int i = 0; i < count && ret == 0; i++)
		if (!rte_is_zero_ether_addr(&list[i]) &&
		    !(port->filters.all_multicast && rte_is_multicast_ether_addr(&list[i])))
			ret = want_in_vlans(port, &(struct address){list[i], broadcast.mask});
	return ret;
}

static int
want_all(struct rdmapmd_port *port)
{
	const struct rdmapmd_filters *filters = &port->filters;
	int ret;

	if (filters->promiscuous && !port->shared)
		return want_frames(port, &everyone, -1);
	if (filters->all_multicast)
		ret = want_frames(port, &any_multicast, -1);
	else
		ret = want_in_vlans(port, &broadcast);
	if (ret == 0 && !filters->all_multicast && !port->shared)
		ret = want_in_vlans(port, &ipv6_multicast);
	if (ret == 0)
		ret = want_addresses(port, filters->multicast, filters->multicast_count);
	return ret != 0 ? ret : want_addresses(port, filters->macs, RTE_DIM(filters->macs));
}

/* Shallow rules go first, so that no frame is hashed by the wrong headers on the way out. */
static void
remove_unwanted(struct rdmapmd_port *port)
{
	for (unsigned int rank = RDMAPMD_MATCH_DEPTHS; rank-- != 0;) {
		struct rdmapmd_rule *next;

		for (struct rdmapmd_rule *rule = LIST_FIRST(&port->steering.filter_rules);
		     rule != NULL; rule = next) {
			next = LIST_NEXT(rule, link);
			if (!rule->wanted && rdmapmd_match_rank(&rule->key.match) == rank)
				remove_rule(port, rule);
		}
	}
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

	if (ret == 0 && filters->promiscuous && !port->shared)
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

int
rdmapmd_filters_apply(struct rdmapmd_port *port)
{
	bool receiving = port->running && port->data->nb_rx_queues != 0;
	struct rdmapmd_rule *rule;
	int membership = -1;
	int ret = 0;

	LIST_FOREACH (rule, &port->steering.filter_rules, link)
		rule->wanted = false;
	if (receiving && !port->filters.isolated)
		ret = want_all(port);
	if (ret != 0)
		return ret;
	if (receiving && port->is_vf) {
		membership = open_membership(port);
		if (membership < 0)
			return membership;
	}
	if (port->steering.membership >= 0)
		close(port->steering.membership);
	port->steering.membership = membership;
	remove_unwanted(port);
	return 0;
}

int
rdmapmd_filters_change(struct rdmapmd_port *port, const struct rdmapmd_filters *filters)
{
	struct rdmapmd_filters old;
	int ret;

	/* ethdev repeats the settings at each start. NOLINTNEXTLINE(*-memory-comparison) */
	if (memcmp(filters, &port->filters, sizeof(old)) == 0)
		return 0;
	old = port->filters;
	port->filters = *filters;
	ret = rdmapmd_filters_apply(port);
	if (ret != 0) {
		port->filters = old;
		rdmapmd_filters_apply(port);
	}
	return ret;
}
