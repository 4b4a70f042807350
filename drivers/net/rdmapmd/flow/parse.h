/* SPDX-License-Identifier: BSD-3-Clause */
/* From an rte_flow rule to what the NIC is told. These only read their arguments. */
#ifndef RDMAPMD_FLOW_PARSE_H
#define RDMAPMD_FLOW_PARSE_H

#include <rte_flow.h>

#include "rule.h"

#define RDMAPMD_MAX_MARK 0xffffefu

struct rdmapmd_flow_actions {
	struct rdmapmd_rss rss; /* points into the actions */
	struct rdmapmd_rule_actions nic;
	bool count;
	bool passthru;
};

int rdmapmd_flow_parse_pattern(const struct rte_flow_item *item, struct rdmapmd_pattern *parsed,
			       struct rte_flow_error *error);

int rdmapmd_flow_parse_actions(const struct rte_flow_action *list, uint16_t queue_count,
			       bool tunnel, struct rdmapmd_flow_actions *actions,
			       struct rte_flow_error *error);

#endif
