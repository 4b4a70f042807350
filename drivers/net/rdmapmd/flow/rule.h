/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Steering is one compiler, and this is its input.
 *
 *	what is wanted		the plan (no system call)	the NIC
 *	flow.c, filter.c   ->	plan.c, priority.c	   ->	apply.c
 */
#ifndef RDMAPMD_FLOW_RULE_H
#define RDMAPMD_FLOW_RULE_H

#include <sys/queue.h>

#include "nic/rule.h"
#include "port/port.h"

#define RDMAPMD_FLOW_PRIORITIES 4u /* in group 0 */
#define RDMAPMD_MAX_RANGES 8u

/* The NIC has only masks, so a range takes a rule for each aligned block. */
struct rdmapmd_interval {
	rdmapmd_bits_t first;
	rdmapmd_bits_t last;
	uint32_t field;
};

/* Where a pattern ends. Among rules of one priority the deepest comes first. */
enum rdmapmd_depth {
	RDMAPMD_DEPTH_L4,
	RDMAPMD_DEPTH_L3,
	RDMAPMD_DEPTH_L2,
};

struct rdmapmd_pattern {
	struct rdmapmd_match match;
	uint8_t depth;
	uint8_t inner_depth;
	uint8_t tunnel;
	bool looks_inside; /* the tunnel */
	bool esp;
	uint8_t range_count;
	struct rdmapmd_interval ranges[RDMAPMD_MAX_RANGES + 2]; /* a claim and RSS add one each */
};

/* A match with every field of the pattern, which shows what kind of NIC rule its blocks need. */
static inline struct rdmapmd_match
rdmapmd_pattern_sample(const struct rdmapmd_pattern *pattern)
{
	struct rdmapmd_match match = pattern->match;

	for (unsigned int i = 0; i < pattern->range_count; i++)
		rdmapmd_match_field(&match, pattern->ranges[i].field, pattern->ranges[i].first);
	return match;
}

struct rdmapmd_rss {
	uint64_t types; /* RTE_ETH_RSS_*; 0 sends all to the first queue */
	const uint8_t *key;
	const uint16_t *queues;
	uint32_t queue_count;
	bool inner; /* it hashes what the tunnel carries */
};

/* In the order in which a frame meets them. */
enum rdmapmd_origin {
	RDMAPMD_FOR_LACP, /* leaves a kernel bond its LACP frames */
	RDMAPMD_FOR_FLOW, /* an rte_flow rule */
	RDMAPMD_FOR_GATE, /* keeps unlisted VLAN ids from the filters */
	RDMAPMD_FOR_FILTER,
	RDMAPMD_FOR_TXQ, /* leads a Tx queue's frames to the egress rules */
};

enum rdmapmd_rule_kind {
	RDMAPMD_DECIDES, /* the frame's fate */
	RDMAPMD_COPIES,	 /* the frame to its queues, and lets it go on */
	RDMAPMD_JUMPS,
	RDMAPMD_MARKS, /* what later rules deliver */
};

/* What is wanted for some frames. All that it points to must last as long as it is in the plan. */
struct rdmapmd_rule {
	struct rdmapmd_pattern pattern;
	struct rdmapmd_rule_actions actions;
	const struct rdmapmd_rss *rss; /* if frames go to queues */
	enum rdmapmd_origin origin;
	enum rdmapmd_rule_kind kind;
	bool egress;
	uint32_t group;
	uint32_t priority;
	uint32_t target; /* of a jump */

	/* The plan's. */
	struct rdmapmd_group *home;
	TAILQ_ENTRY(rdmapmd_rule) of_group;
	LIST_ENTRY(rdmapmd_rule) of_change;
	LIST_HEAD(, rdmapmd_path) paths;
	LIST_HEAD(rdmapmd_entries, rdmapmd_entry) entries;
	bool leaving;
};

/* Hand over a line of text for each NIC rule of the port, in order, or for each of one rule. */
typedef void rdmapmd_line_t(void *arg, const char *text);
void rdmapmd_rules_list(struct rdmapmd_port *port, rdmapmd_line_t *line, void *arg);
void rdmapmd_rule_list(struct rdmapmd_rule *rule, rdmapmd_line_t *line, void *arg);

#endif
