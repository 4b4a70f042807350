/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * rte_flow's templates and their tables, as a layer over the ordinary rules. A template is a copy
 * of what the application gave, and is merged with each rule's values.
 */
#ifndef RDMAPMD_FLOW_TEMPLATE_H
#define RDMAPMD_FLOW_TEMPLATE_H

#include "op.h"

RDMAPMD_FLOW_OP(pattern_template_create) rdmapmd_pattern_template_create;
RDMAPMD_FLOW_OP(pattern_template_destroy) rdmapmd_pattern_template_destroy;
RDMAPMD_FLOW_OP(actions_template_create) rdmapmd_actions_template_create;
RDMAPMD_FLOW_OP(actions_template_destroy) rdmapmd_actions_template_destroy;
RDMAPMD_FLOW_OP(template_table_create) rdmapmd_template_table_create;
RDMAPMD_FLOW_OP(template_table_destroy) rdmapmd_template_table_destroy;

/* These need the port's lock. Call the second whenever a rule is freed, and the third at close. */
struct rte_flow *rdmapmd_table_rule_create(struct rte_eth_dev *dev,
					   const struct rte_flow_template_table *handle,
					   const struct rte_flow_item items[],
					   uint8_t pattern_index,
					   const struct rte_flow_action actions[],
					   uint8_t actions_index, struct rte_flow_error *error);
void rdmapmd_template_forget(struct rdmapmd_port *port, const struct rte_flow *flow);
void rdmapmd_templates_free(struct rdmapmd_port *port);

#endif
