/* SPDX-License-Identifier: BSD-3-Clause */
/* From an rte_flow rule to what the compiler is told. These only read their arguments. */
#ifndef RDMAPMD_FLOW_PARSE_H
#define RDMAPMD_FLOW_PARSE_H

#include <rte_flow.h>

#include "rule.h"

#define RDMAPMD_MAX_MARK 0xffffefu

/* A rule, and what has yet to be copied or created for it. */
struct rdmapmd_parsed {
	struct rdmapmd_rule rule;
	struct rdmapmd_rss rss; /* points into the actions */
	struct rdmapmd_edit_attr rewrite;
	struct rdmapmd_edit_attr reformat;
	bool count;
};

int rdmapmd_flow_parse_pattern(const struct rte_flow_item *item, struct rdmapmd_pattern *parsed,
			       struct rte_flow_error *error);

/* The rule must have its pattern, group and direction. */
int rdmapmd_flow_parse_actions(const struct rte_flow_action *list, uint16_t queue_count,
			       struct rdmapmd_parsed *parsed, struct rte_flow_error *error);

/*
 * Take an action that changes the frame, and refuse any other. Returns 0, or an errno with its
 * reason in *@why. It steps *@action to a second one that belongs to the first.
 */
int rdmapmd_flow_parse_edit(const struct rte_flow_action **action, struct rdmapmd_parsed *parsed,
			    const char **why);

#endif
