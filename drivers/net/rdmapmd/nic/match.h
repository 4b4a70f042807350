/* SPDX-License-Identifier: BSD-3-Clause */
/* What a steering rule matches, in the terms of verbs. Equal matches have equal bytes. */
#ifndef RDMAPMD_NIC_MATCH_H
#define RDMAPMD_NIC_MATCH_H

#include <stdbool.h>

#include <infiniband/verbs.h>

enum rdmapmd_tunnel {
	RDMAPMD_TUNNEL_NONE,
	RDMAPMD_TUNNEL_VXLAN,
	RDMAPMD_TUNNEL_GRE,
	RDMAPMD_TUNNELS,
};

struct rdmapmd_fields {
	struct ibv_flow_eth_filter eth;
	union {
		struct ibv_flow_ipv6_filter ipv6;
		struct ibv_flow_ipv4_ext_filter ipv4;
	};
	struct ibv_flow_tcp_udp_filter ports;
};

/* The headers on one side of a tunnel. */
struct rdmapmd_headers {
	uint16_t l3; /* 0, or the EtherType of IPv4 or IPv6 */
	uint16_t l4; /* 0, or the protocol number of TCP or UDP */
	struct rdmapmd_fields value;
	struct rdmapmd_fields mask;
};

struct rdmapmd_match {
	struct rdmapmd_headers outer;
	uint32_t tunnel; /* enum rdmapmd_tunnel */
	struct ibv_flow_tunnel_filter vxlan_value;
	struct ibv_flow_tunnel_filter vxlan_mask;
	struct ibv_flow_gre_filter gre_value;
	struct ibv_flow_gre_filter gre_mask;
	struct rdmapmd_headers inner;
};

/* A deeper match comes first among rules of one priority, so each priority takes this many. */
#define RDMAPMD_MATCH_DEPTHS 3u

static inline unsigned int
rdmapmd_match_rank(const struct rdmapmd_match *match)
{
	if (match->tunnel != RDMAPMD_TUNNEL_NONE || match->outer.l4 != 0)
		return 0;
	return match->outer.l3 != 0 ? 1 : 2;
}

/* Could a frame that matches @headers have this EtherType, or this IP protocol? */
bool rdmapmd_headers_allow_l3(const struct rdmapmd_headers *headers, uint16_t ether_type);
bool rdmapmd_headers_allow_l4(const struct rdmapmd_headers *headers, uint8_t protocol);

/* A verbs rule with room for every specification that the driver writes. */
struct rdmapmd_verbs_rule {
	struct ibv_flow_attr attr;
	uint8_t specs[10 * sizeof(struct ibv_flow_spec)];
	size_t len;
};

void rdmapmd_verbs_rule_add(struct rdmapmd_verbs_rule *rule, const void *spec, size_t size);
void rdmapmd_verbs_rule_add_match(struct rdmapmd_verbs_rule *rule,
				  const struct rdmapmd_match *match);

#endif
