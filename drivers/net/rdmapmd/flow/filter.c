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
#define BROADCAST UINT64_C(0xffffffffffff)
#define MULTICAST UINT64_C(0x010000000000)

struct address {
	uint64_t value;
	uint64_t mask;
};

static const struct address everyone;
static const struct address broadcast = {BROADCAST, BROADCAST};
static const struct address any_multicast = {MULTICAST, MULTICAST};
static const struct address ipv6_multicast = {0x333300000000, 0xffff00000000};

static void
remove_rule(struct rdmapmd_port *port, struct rdmapmd_rule *rule)
{
	LIST_REMOVE(rule, link);
	rdmapmd_rule_remove(port, rule);
}

static int
want_rule(struct rdmapmd_port *port, const struct rdmapmd_rule_key *key, struct rdmapmd_tir *tir)
{
	struct rdmapmd_rule *rule = rdmapmd_rule_find(port, key);
	struct rdmapmd_tir *old = rule != NULL ? rule->tir : NULL;
	int ret = 0;

	/*
	 * A replacement beside the old rule would double its frames. In the gap instead, they
	 * fall to the rule for the next shallower header. The old TIR lasts until it is closed.
	 */
	if (old != NULL && old != tir) {
		old->users++;
		remove_rule(port, rule);
	}
	if (old != tir)
		ret = rdmapmd_rule_add(port, key, tir, &(struct rdmapmd_rule_actions){0}, &rule);
	if (old != tir && ret == 0)
		LIST_INSERT_HEAD(&port->steering.filter_rules, rule, link);
	if (ret == 0)
		rule->wanted = true;
	rdmapmd_tir_put(port, old);
	return ret;
}

/* @vlan is an id, or -1 for any frame. */
static int
want_frames(struct rdmapmd_port *port, const struct address *address, int vlan)
{
	const struct rdmapmd_filters *filters = &port->filters;
	/* A rule that lets its frames go on cannot be split by header: each part copies them. */
	bool copy = port->shared && (address->value & MULTICAST);
	struct rdmapmd_rss rss = {copy ? 0 : filters->rss_types, filters->rss_key, filters->reta,
				  port->device->caps.reta_size};
	struct rdmapmd_pattern expanded[RDMAPMD_RSS_EXPANSIONS];
	struct rdmapmd_pattern pattern = {.rank = RDMAPMD_RANK_L2};
	unsigned int count;
	int ret = 0;

	rdmapmd_match_bits(&pattern.match, HW_DST_MAC, address->value, address->mask);
	rdmapmd_match_bits(&pattern.match, HW_CVLAN, 1, vlan >= 0);
	rdmapmd_match_bits(&pattern.match, HW_TCI, vlan, vlan >= 0 ? VLAN_ID_MASK : 0);
	count = rdmapmd_rss_expand(&pattern, rss.types, expanded);
	for (unsigned int i = 0; i < count && ret == 0; i++) {
		struct rdmapmd_rule_key key = RDMAPMD_RULE_KEY(&expanded[i], RDMAPMD_FILTER_LEVEL);
		struct rdmapmd_tir *tir;

		/* At one priority a wider copy would hide another process's narrower one. */
		key.copy = copy;
		key.priority -= !copy ? 0 : address == &any_multicast ? 2 : vlan < 0;
		ret = rdmapmd_tir_get(port, &expanded[i], &rss, &tir);
		if (ret == 0)
			ret = want_rule(port, &key, tir);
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
			ret = want_in_vlans(
				port, &(struct address){rdmapmd_bits_get(&list[i], 48), BROADCAST});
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
	for (unsigned int rank = RDMAPMD_RANKS; rank-- != 0;) {
		struct rdmapmd_rule *next;

		for (struct rdmapmd_rule *rule = LIST_FIRST(&port->steering.filter_rules);
		     rule != NULL; rule = next) {
			next = LIST_NEXT(rule, link);
			if (!rule->wanted && rule->key.priority % RDMAPMD_RANKS == rank)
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
