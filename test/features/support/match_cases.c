/* SPDX-License-Identifier: BSD-3-Clause */

#include "rule.h"

#define MAC(last) (&(const struct rte_ether_addr){{2, 0, 0, 0, 9, last}})
#define ARP                                      \
	{                                        \
		.ether_type = RTE_ETHER_TYPE_ARP \
	}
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
/* clang-format on */

const unsigned int match_case_count = RTE_DIM(match_cases);
