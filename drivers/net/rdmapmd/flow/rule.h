/* SPDX-License-Identifier: BSD-3-Clause */
/* One steering rule in the NIC. */
#ifndef RDMAPMD_FLOW_RULE_H
#define RDMAPMD_FLOW_RULE_H

#include "rss.h"

/* rte_flow rules have levels 0 to 3, and the port's filters come after them. */
#define RDMAPMD_FILTER_LEVEL 4u

/* The NIC would merge two rules with one key and give each a copy, so a port never has two. */
struct rdmapmd_rule_key {
	struct rdmapmd_match match;
	uint32_t priority;
	uint32_t flags; /* enum ibv_flow_flags */
};

struct rdmapmd_verdict {
	struct ibv_counters *counters;
	uint32_t tag;
	bool drop;
};

struct rdmapmd_rule {
	struct rdmapmd_rule_key key;
	struct ibv_flow *flow;
	struct rdmapmd_tir *tir;
	LIST_ENTRY(rdmapmd_rule) link; /* for its owner */
	bool wanted;		       /* likewise */
};

void rdmapmd_rule_key_init(struct rdmapmd_rule_key *key, const struct rdmapmd_match *match,
			   unsigned int level);

struct rdmapmd_rule *rdmapmd_rule_find(struct rdmapmd_port *port,
				       const struct rdmapmd_rule_key *key);

/* The key must be new. The rule becomes one more user of @TIR. */
int rdmapmd_rule_create(struct rdmapmd_port *port, const struct rdmapmd_rule_key *key,
			struct rdmapmd_tir *tir, const struct rdmapmd_verdict *verdict,
			struct rdmapmd_rule **rule);
void rdmapmd_rule_destroy(struct rdmapmd_port *port, struct rdmapmd_rule *rule);

#endif
