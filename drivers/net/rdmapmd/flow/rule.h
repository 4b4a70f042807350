/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's steering rules. It never has two with one key. */
#ifndef RDMAPMD_FLOW_RULE_H
#define RDMAPMD_FLOW_RULE_H

#include "rss.h"

/* rte_flow rules have levels 0 to 3, and the port's filters come after them. */
#define RDMAPMD_FILTER_LEVEL 4u
#define RDMAPMD_RULE_KEY(pattern, level) \
	((struct rdmapmd_rule_key){(pattern)->match, (level)*RDMAPMD_RANKS + (pattern)->rank, 0})

struct rdmapmd_rule {
	struct rdmapmd_rule_key key;
	struct ibv_flow *nic;
	struct rdmapmd_tir *tir;
	LIST_ENTRY(rdmapmd_rule) link; /* for its owner */
	bool wanted;		       /* likewise */
};

struct rdmapmd_rule *rdmapmd_rule_find(struct rdmapmd_port *port,
				       const struct rdmapmd_rule_key *key);

/* The key must be new. The rule takes over the caller's use of @tir, even if this fails. */
int rdmapmd_rule_add(struct rdmapmd_port *port, const struct rdmapmd_rule_key *key,
		     struct rdmapmd_tir *tir, const struct rdmapmd_rule_actions *actions,
		     struct rdmapmd_rule **rule);
void rdmapmd_rule_remove(struct rdmapmd_port *port, struct rdmapmd_rule *rule);

#endif
