/* SPDX-License-Identifier: BSD-3-Clause */
/* From an rte_flow rule to what the NIC is told. These only read their arguments. */
#ifndef RDMAPMD_FLOW_PARSE_H
#define RDMAPMD_FLOW_PARSE_H

#include <rte_flow.h>

#include "rule.h"

#define RDMAPMD_MAX_MARK 0xffffefu

struct rdmapmd_flow_actions {
	struct rdmapmd_rss rss; /* points into the actions */
	struct rdmapmd_verdict verdict;
	bool count;
};

/* With @own_mac, the match is narrowed to frames for that address. */
int rdmapmd_flow_parse_pattern(const struct rte_flow_item *pattern,
			       const struct rte_ether_addr *own_mac, struct rdmapmd_match *match,
			       struct rte_flow_error *error);

int rdmapmd_flow_parse_actions(const struct rte_flow_action *list, uint16_t queue_count,
			       struct rdmapmd_flow_actions *actions, struct rte_flow_error *error);

#endif
