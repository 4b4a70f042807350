/* SPDX-License-Identifier: BSD-3-Clause */

#include "rule.h"

#define MAC(last) (&(const struct rte_ether_addr){{2, 0, 0, 0, 9, last}})
#define ARP {.ether_type = RTE_ETHER_TYPE_ARP}
#define V6(...)                                       \
	{                                             \
		.outer = {.ipv6 = true, __VA_ARGS__ } \
	}
#define V4(...)                                        \
	{                                              \
		.outer = {.ipv6 = false, __VA_ARGS__ } \
	}
#define IS_TCP .protocol = IPPROTO_TCP
#define IS_ICMP .protocol = IPPROTO_ICMP
#define TAG(...)                                  \
	{                                         \
		.tags = 1, .tci = { __VA_ARGS__ } \
	}
#define TO_VXLAN ANY(ETH), ANY(IPV4), UDP_TO(VXLAN_PORT, ALL)

/* clang-format off */
const struct match_case match_cases[] = {
	{"destination address", {{ETH_TO(0x020000000901, ALL)}},
	 {MAC(1)}, {{MAC(2)}, {.source = MAC(1)}}},
	{"masked source address", {{ETH_FROM(0x0200000009ff, ~0xfULL)}},
	 {.source = MAC(0xf3)}, {{.source = MAC(0xe3)}, {MAC(0xf3)}}},
	{"EtherType", {{ETH_TYPE(RTE_ETHER_TYPE_ARP)}},
	 ARP, {V4(), {.ether_type = ETHER_TYPE_EXPERIMENTAL}}},
	{"VLAN id", {{ANY(ETH), VLAN_TCI(100, 0xfff)}},
	 TAG(0xe000 | 100), {TAG(101), V4()}},
	{"VLAN priority", {{ANY(ETH), VLAN_TCI(0xa000, 0xe000)}},
	 TAG(0xa007), {TAG(0x8007), V4()}},
	{"type after a VLAN tag", {{ANY(ETH), VLAN_TCI(5, 0xfff), VLAN_TYPE(RTE_ETHER_TYPE_IPV6)}},
	 {.tags = 1, .tci = {5}, .outer.ipv6 = true}, {TAG(5), V6()}},
	{"VLAN and TCP", {{ANY(ETH), VLAN_TCI(5, 0xfff), ANY(IPV4), TCP_TO(80, ALL)}},
	 {.tags = 1, .tci = {5}, .outer = {IS_TCP, .destination_port = 80}},
	 {V4(IS_TCP, .destination_port = 80), TAG(5)}},
	{"any IPv4", {{ANY(ETH), ANY(IPV4)}},
	 V4(IS_ICMP), {V6(), ARP}},
	{"IPv4 without Ethernet", {{ANY(VOID), IPV4_TO(7, ALL), ANY(VOID)}},
	 V4(.destination = 7), {V4(.source = 7), V6(.destination = 7)}},
	{"IPv4 source prefix", {{ANY(ETH), IPV4_FROM(0xc61200ff, 0xffffff00)}},
	 V4(.source = 0xc6120005), {V4(.source = 0xc6120105), V4(.destination = 0xc6120005)}},
	{"IPv4 protocol", {{ANY(ETH), IPV4_PROTOCOL(IPPROTO_ICMP)}},
	 V4(IS_ICMP), {V4(), V6(IS_ICMP)}},
	{"IPv4 type of service", {{ANY(ETH), IPV4_TOS(0xb8, 0xfc)}},
	 V4(.traffic_class = 0xb9), {V4(.traffic_class = 0xbc), V6(.traffic_class = 0xb8)}},
	{"any IPv6", {{ANY(ETH), ANY(IPV6)}},
	 V6(IS_TCP), {V4(), ARP}},
	{"IPv6 addresses", {{ANY(ETH), IPV6_FROM(0x100, 0xff00), IPV6_TO(2, ALL)}},
	 V6(.source = 0x1ab, .destination = 2),
	 {V6(.source = 0x2ab, .destination = 2), V6(.source = 0x1ab, .destination = 3)}},
	{"IPv6 next header", {{ANY(ETH), IPV6_PROTOCOL(IPPROTO_SCTP)}},
	 V6(.protocol = IPPROTO_SCTP), {V6(), V4(.protocol = IPPROTO_SCTP)}},
	{"IPv6 traffic class", {{ANY(ETH), IPV6_CLASS(0xb8)}},
	 V6(.traffic_class = 0xb8, .flow_label = 1), {V6(.traffic_class = 0x8b), V6()}},
	{"IPv6 flow label", {{ANY(ETH), IPV6_LABEL(0xabcde)}},
	 V6(.traffic_class = 1, .flow_label = 0xabcde), {V6(.flow_label = 0xbbcde), V6()}},
	{"any UDP", {{ANY(ETH), ANY(IPV4), ANY(UDP)}},
	 V4(), {V4(IS_TCP), V6()}},
	{"UDP ports", {{ANY(ETH), ANY(IPV4), UDP_FROM(1, ALL), UDP_TO(0x1200, 0xff00)}},
	 V4(.source_port = 1, .destination_port = 0x1234),
	 {V4(.source_port = 1, .destination_port = 0x3412),
	  V4(IS_TCP, .source_port = 1, .destination_port = 0x1234)}},
	{"any TCP", {{ANY(ETH), ANY(IPV6), ANY(TCP)}},
	 V6(IS_TCP), {V4(IS_TCP), V6()}},
	{"TCP ports", {{ANY(ETH), ANY(IPV6), TCP_FROM(0x400, 0xfc00), TCP_TO(443, ALL)}},
	 V6(IS_TCP, .source_port = 0x7ff, .destination_port = 443),
	 {V6(IS_TCP, .source_port = 0x800, .destination_port = 443),
	  V6(.source_port = 0x7ff, .destination_port = 443)}},
	{"VXLAN id", {{TO_VXLAN, VXLAN_VNI(0x123456, ALL)}},
	 {.tunnel = VXLAN, .vni = 0x123456}, {{.tunnel = VXLAN, .vni = 0x563412}, V4()}},
	{"VXLAN without its port", {{ANY(ETH), ANY(IPV4), ANY(UDP), VXLAN_VNI(0x1200, 0xff00)}},
	 {.tunnel = VXLAN, .vni = 0x1234}, {{.tunnel = VXLAN, .vni = 0x1334}, V4()}},
	{"inside VXLAN", {{TO_VXLAN, VXLAN_VNI(9, ALL), ANY(ETH), IPV4_TO(7, ALL), TCP_TO(80, ALL)}},
	 {.tunnel = VXLAN, .vni = 9, .inner = {IS_TCP, .destination = 7, .destination_port = 80}},
	 {{.tunnel = VXLAN, .vni = 9, .outer.destination = 7, .inner = {IS_TCP, .destination_port = 80}},
	  {.tunnel = VXLAN, .vni = 9, .inner = {.destination = 7, .destination_port = 80}}}},
	{"any GRE", {{ANY(ETH), ANY(IPV4), ANY(GRE)}},
	 {.tunnel = GRE}, {V4(), {.tunnel = GRE, .outer.ipv6 = true}}},
	{"GRE protocol", {{ANY(ETH), ANY(IPV6), GRE_PROTOCOL(RTE_ETHER_TYPE_TEB)}},
	 {.tunnel = GRE_ETHERNET, .outer.ipv6 = true}, {{.tunnel = GRE, .outer.ipv6 = true}, V6()}},
	{"inside GRE", {{ANY(ETH), ANY(IPV4), ANY(GRE), IPV6_FROM(3, ALL), UDP_TO(53, ALL)}},
	 {.tunnel = GRE, .inner = {true, .source = 3, .destination_port = 53}},
	 {{.tunnel = GRE, .inner = {true, .source = 4, .destination_port = 53}},
	  V6(.source = 3, .destination_port = 53)}},
};

#define TAGS(first, second, service) {.tags = 2, .tci = {first, second}, .service_tag = (service)}
#define IN(kind, id, ...) {.tunnel = IN_##kind, .vni = (id), __VA_ARGS__}
#define WORDS(number, ...) .protocol = (number), .words = {__VA_ARGS__}
#define OVER_UDP ANY(ETH), ANY(IPV4), ANY(UDP)

const struct match_case fuller_cases[] = {
	{"any tag", {{ANY(ETH), ANY(VLAN)}}, TAG(0x1005), {V4(), ARP}},
	{"a tag by its flag", {{HAS_VLAN(1), ANY(IPV4)}}, TAG(0), {V4(), {.tags = 1, .outer.ipv6 = true}}},
	{"a tag by its type", {{ETH_TYPE(RTE_ETHER_TYPE_VLAN)}}, TAG(7), {V4(), TAGS(7, 7, true)}},
	{"a service tag", {{ETH_TYPE(RTE_ETHER_TYPE_QINQ), VLAN_TCI(7, 0xfff)}},
	 TAGS(7, 9, true), {TAGS(7, 9, false), TAGS(9, 7, true)}},
	{"no tag", {{HAS_VLAN(0)}}, V6(), {TAG(0), TAGS(1, 2, true)}},
	{"one tag only", {{ANY(ETH), VLAN_TCI(7, 0xfff), HAS_MORE_VLAN(0)}},
	 TAG(7), {TAGS(7, 9, false), TAG(9)}},
	{"a second tag by its flag", {{ANY(ETH), HAS_MORE_VLAN(1)}}, TAGS(7, 9, false), {TAG(7), V4()}},
	{"both tags", {{ANY(ETH), VLAN_TCI(7, 0xfff), ANY(VOID), VLAN_TCI(0x2009, ALL), ANY(IPV4)}},
	 TAGS(7, 0x2009, true), {TAGS(7, 9, true), TAGS(0x2009, 7, false)}},
	{"a range of VLAN ids", {{ANY(ETH), TERM(VLAN, 0, 2, 100, 0xfff, 199)}},
	 TAG(199), {TAG(99), TAG(200)}},
	{"IPv4 fragments", {{ANY(ETH), TERM(IPV4, 6, 2, 1, 0x3fff, 0x3fff)}},
	 V4(.fragment = LATER_FRAGMENT), {V4(), V6(.fragment = LATER_FRAGMENT)}},
	{"whole IPv4", {{ANY(ETH), TERM(IPV4, 6, 2, 0, 0x3fff)}},
	 V4(), {V4(.fragment = FIRST_FRAGMENT), V4(.fragment = LATER_FRAGMENT)}},
	{"IPv6 fragments by their flag", {{ANY(ETH), HAS_FRAGMENT(1)}},
	 V6(.fragment = FIRST_FRAGMENT), {V6(), V6(.options = 1)}},
	{"IPv6 fragments by their number", {{ANY(ETH), IPV6_PROTOCOL(IPPROTO_FRAGMENT)}},
	 V6(.fragment = LATER_FRAGMENT), {V6(), V4(.fragment = FIRST_FRAGMENT)}},
	{"IPv6 fragments of TCP", {{ANY(IPV6), TERM(IPV6_FRAG_EXT, 0, 1, IPPROTO_TCP, ALL)}},
	 V6(IS_TCP, .fragment = LATER_FRAGMENT), {V6(IS_TCP), V6(.fragment = LATER_FRAGMENT)}},
	{"time to live", {{ANY(ETH), TERM(IPV4, 8, 1, 255, ALL)}}, V4(.ttl = 255), {V4(), V6(.ttl = 255)}},
	{"hop limit", {{ANY(ETH), TERM(IPV6, 7, 1, 1, ALL, 3)}}, V6(.ttl = 3), {V6(.ttl = 4), V4(.ttl = 3)}},
	{"TCP flags", {{ANY(ETH), ANY(IPV4), TERM(TCP, 13, 1, 2, 6)}},
	 {.outer = {IS_TCP}, .tcp_flags = 3}, {V4(IS_TCP), {.outer = {IS_TCP}, .tcp_flags = 6}}},
	{"any ICMP", {{ANY(ETH), ANY(IPV4), ANY(ICMP)}}, V4(IS_ICMP), {V4(), V6(IS_ICMP)}},
	{"ICMP echo", {{ANY(IPV4), TERM(ICMP, 0, 2, 0x0800, ALL), TERM(ICMP, 4, 2, 77, ALL)}},
	 V4(WORDS(1, 0x08000000, 77 << 16 | 5)), {V4(WORDS(1, 0, 77 << 16)), V4(WORDS(1, 0x08000000, 77))}},
	{"ICMPv6 code", {{ANY(IPV6), TERM(ICMP6, 0, 2, 0x0104, ALL)}},
	 V6(WORDS(58, 0x01040000)), {V6(WORDS(58, 0x04010000)), V4(WORDS(1, 0x01040000))}},
	{"ESP", {{ANY(IPV4), TERM(ESP, 0, 4, 0x12345678, ALL)}},
	 V4(WORDS(50, 0x12345678)), {V4(WORDS(50, 1, 0x12345678)), V4(WORDS(51, 0x12345678))}},
	{"GRE key", {{ANY(IPV4), ANY(GRE), TERM(GRE_KEY, 0, 4, 0, ALL)}},
	 IN(NVGRE, 0), {IN(NVGRE, 1), {.tunnel = GRE_ETHERNET}}},
	{"GRE without a key", {{ANY(IPV4), TERM(GRE, 0, 2, 0, 0x2000)}},
	 {.tunnel = GRE}, {IN(NVGRE, 0), V4()}},
	{"NVGRE", {{ANY(IPV4), TERM(NVGRE, 4, 3, 0x123456, ALL), ANY(ETH), IPV4_TO(7, ALL)}},
	 IN(NVGRE, 0x123456, .inner.destination = 7), {IN(NVGRE, 0x123456), IN(NVGRE, 1, .inner.destination = 7)}},
	{"Geneve", {{OVER_UDP, TERM(GENEVE, 4, 3, 0x123456, ALL), TERM(GENEVE, 0, 1, 1, 0x3f), ANY(ETH), ANY(IPV6)}},
	 IN(GENEVE, 0x123456, .inner.ipv6 = true), {IN(GENEVE, 0x123456), IN(GENEVE, 6, .inner.ipv6 = true)}},
	{"VXLAN-GPE", {{OVER_UDP, TERM(VXLAN_GPE, 3, 4, 0x01123456, ALL), IPV4_TO(7, ALL)}},
	 IN(VXLAN_GPE, 0x123456, .inner.destination = 7),
	 {IN(VXLAN_GPE, 6, .inner.destination = 7), {.tunnel = VXLAN, .vni = 0x123456, .inner.destination = 7}}},
	{"GTP", {{OVER_UDP, TERM(GTP, 4, 4, 0x89abcdef, ALL), ANY(IPV4), TCP_TO(80, ALL)}},
	 IN(GTP, 0x89abcdef, .inner = {IS_TCP, .destination_port = 80}),
	 {IN(GTP, 0x89abcdef), IN(GTP, 1, .inner = {IS_TCP, .destination_port = 80})}},
	{"GTP-U data", {{OVER_UDP, TERM(GTPU, 0, 2, 0x04ff, 0x04ff)}},
	 IN(GTP, 1), {V4(.destination_port = 2152), IN(GENEVE, 1)}},
	{"MPLS", {{ANY(ETH), TERM(MPLS, 0, 3, 0xabcde0, 0xfffff0)}},
	 {.label = 0xabcde}, {{.label = 0xabcdf}, IN(MPLS_UDP, 0xabcde)}},
	{"MPLS in UDP", {{OVER_UDP, TERM(MPLS, 0, 3, 0x70, 0xfffff0), ANY(IPV6)}},
	 IN(MPLS_UDP, 7, .inner.ipv6 = true), {IN(MPLS_UDP, 7), IN(MPLS_GRE, 7, .inner.ipv6 = true)}},
	{"MPLS in GRE", {{ANY(IPV4), ANY(GRE), TERM(MPLS, 0, 3, 0x70, 0xfffff0)}},
	 IN(MPLS_GRE, 7), {IN(MPLS_GRE, 8), IN(MPLS_UDP, 7)}},
	{"untagged inside VXLAN", {{OVER_UDP, ANY(VXLAN), HAS_VLAN(0), TERM(IPV4, 8, 1, 9, ALL)}},
	 {.tunnel = VXLAN, .inner.ttl = 9}, {{.tunnel = VXLAN, .outer.ttl = 9}, V4(.ttl = 9)}},
	{"a range of IPv6 addresses", {{ANY(ETH), TERM(IPV6, 24, 4, 0x20010db8, ALL, 0x20010db8), TERM(IPV6, 28, 8, 0, ALL), TERM(IPV6, 36, 4, 5, ALL, 0x300)}},
	 V6(.destination = 0x300), {V6(.destination = 4), V6(.destination = 0x301)}},
};
/* clang-format on */

const unsigned int match_case_count = RTE_DIM(match_cases);
const unsigned int fuller_case_count = RTE_DIM(fuller_cases);
