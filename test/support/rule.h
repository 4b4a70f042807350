/* SPDX-License-Identifier: BSD-3-Clause */

/* A short way to write rte_flow rules, and a pattern for every field that can be matched. */
#ifndef RULE_H
#define RULE_H

#include <rte_flow.h>

#include "observe.h"

#define MAX_TERMS 8

/*
 * An item, or a condition on some bytes of its header. Neighbours of one type make one item.
 * Offsets are the same in every DPDK version, unlike the names of the fields.
 */
struct term {
	enum rte_flow_item_type type;
	uint8_t offset;
	uint8_t size;
	uint64_t value;
	uint64_t mask;
	uint64_t last; /* Of a range, or 0. */
};

#define TERM(name, ...) {.type = RTE_FLOW_ITEM_TYPE_##name, __VA_ARGS__}
#define ANY(name) TERM(name, 0)
#define ALL UINT64_MAX

/* The flags that follow these items' headers. */
#define HAS_VLAN(value) TERM(ETH, 14, 1, value, 1)
#define HAS_MORE_VLAN(value) TERM(VLAN, 4, 1, value, 1)
#define HAS_FRAGMENT(value) TERM(IPV6, 40, 1, (value) << 2, 4)

#define ETH_TO(value, mask) TERM(ETH, 0, 6, value, mask)
#define ETH_FROM(value, mask) TERM(ETH, 6, 6, value, mask)
#define ETH_TYPE(value) TERM(ETH, 12, 2, value, ALL)
#define VLAN_TCI(value, mask) TERM(VLAN, 0, 2, value, mask)
#define VLAN_TYPE(value) TERM(VLAN, 2, 2, value, ALL)
#define IPV4_TOS(value, mask) TERM(IPV4, 1, 1, value, mask)
#define IPV4_PROTOCOL(value) TERM(IPV4, 9, 1, value, ALL)
#define IPV4_FROM(value, mask) TERM(IPV4, 12, 4, value, mask)
#define IPV4_TO(value, mask) TERM(IPV4, 16, 4, value, mask)
#define IPV6_CLASS(value) TERM(IPV6, 0, 2, (value) << 4, 0xff0)
#define IPV6_LABEL(value) TERM(IPV6, 0, 4, value, 0xfffff)
#define IPV6_PROTOCOL(value) TERM(IPV6, 6, 1, value, ALL)
#define IPV6_FROM(host, mask) TERM(IPV6, 20, 4, host, mask)
#define IPV6_TO(host, mask) TERM(IPV6, 36, 4, host, mask)
#define UDP_FROM(value, mask) TERM(UDP, 0, 2, value, mask)
#define UDP_TO(value, mask) TERM(UDP, 2, 2, value, mask)
#define TCP_FROM(value, mask) TERM(TCP, 0, 2, value, mask)
#define TCP_TO(value, mask) TERM(TCP, 2, 2, value, mask)
#define VXLAN_VNI(value, mask) TERM(VXLAN, 4, 3, value, mask)
#define GRE_PROTOCOL(value) TERM(GRE, 2, 2, value, ALL)

#define ACTION(name, ...) {RTE_FLOW_ACTION_TYPE_##name, __VA_ARGS__}
#define QUEUE(number) ACTION(QUEUE, &(const struct rte_flow_action_queue){number})
#define MARK(number) ACTION(MARK, &(const struct rte_flow_action_mark){number})
#define COUNT ACTION(COUNT, &(const struct rte_flow_action_count){0})
#define FLAG ACTION(FLAG, NULL)
#define DROP ACTION(DROP, NULL)
#define PASSTHRU ACTION(PASSTHRU, NULL)
#define JUMP(group) ACTION(JUMP, &(const struct rte_flow_action_jump){group})
#define TO_KERNEL ACTION(SEND_TO_KERNEL, NULL)
#define RSS(...) ACTION(RSS, &(const struct rte_flow_action_rss){__VA_ARGS__})
#define OVER(...)                                 \
	.queue = (const uint16_t[]){__VA_ARGS__}, \
	.queue_num = sizeof((uint16_t[]){__VA_ARGS__}) / sizeof(uint16_t)

/* Both lists end with a zeroed element. */
struct rule {
	struct term pattern[MAX_TERMS];
	struct rte_flow_action actions[7];
	uint32_t priority;
	uint32_t group;
	bool egress;
};

#define RULE(...) (&(struct rule){__VA_ARGS__})
/* UDP to this port, over IPv4. */
#define TO_PORT(number) {ANY(ETH), ANY(IPV4), UDP_TO(number, ALL)}
#define FOR_PORT(number) SHAPE(.outer.destination_port = (number))

/* The items last until the next call. */
struct rte_flow_item *pattern_of(const struct rule *rule);
/* Returns NULL, with rte_errno set, if the driver refuses the rule. */
struct rte_flow *rule_try(const struct port *port, const struct rule *rule);
/* Validates and creates it. */
struct rte_flow *rule_add(const struct port *port, const struct rule *rule);
/* Creation fails with this errno, for a reason that has these words, and leaves nothing. */
void assert_rule_refused(const struct port *port, const struct rule *rule, int error,
			 const char *words);
/* Validation foresees that refusal. */
void assert_rule_invalid(const struct port *port, const struct rule *rule, int error,
			 const char *words);
void rule_remove(const struct port *port, struct rte_flow *flow);

struct match_case {
	const char *name;
	struct rule rule; /* Without actions. */
	struct shape hit;
	struct shape misses[2];
};

extern const struct match_case match_cases[];
extern const unsigned int match_case_count;
/* Those that net_mlx5's verbs engine lacks. Most need a matcher rule. */
extern const struct match_case fuller_cases[];
extern const unsigned int fuller_case_count;

#endif
