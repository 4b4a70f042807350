/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The template and asynchronous rte_flow API, as a layer over the ordinary one. A template is a
 * copy of what the application gave. A queued call merges it with the rule's values and creates
 * that rule at once, so only the call's result waits in the queue, for rte_flow_pull().
 */
#ifndef RDMAPMD_FLOW_TEMPLATE_H
#define RDMAPMD_FLOW_TEMPLATE_H

#include <rte_flow_driver.h>

#include "os/compat.h"
#include "port/port.h"

/* Both need the port's lock. Call the first whenever a rule is freed, and the second at close. */
void rdmapmd_template_forget(struct rdmapmd_port *port, const struct rte_flow *flow);
void rdmapmd_templates_free(struct rdmapmd_port *port);

int rdmapmd_template_info(struct rte_eth_dev *dev, struct rte_flow_port_info *port_info,
			  struct rte_flow_queue_info *queue_info, struct rte_flow_error *error);
int rdmapmd_template_configure(struct rte_eth_dev *dev, const struct rte_flow_port_attr *attr,
			       uint16_t count, const struct rte_flow_queue_attr *queue_attrs[],
			       struct rte_flow_error *error);
struct rte_flow_pattern_template *
rdmapmd_pattern_template_create(struct rte_eth_dev *dev,
				const struct rte_flow_pattern_template_attr *attr,
				const struct rte_flow_item items[], struct rte_flow_error *error);
int rdmapmd_pattern_template_destroy(struct rte_eth_dev *dev,
				     struct rte_flow_pattern_template *handle,
				     struct rte_flow_error *error);
struct rte_flow_actions_template *
rdmapmd_actions_template_create(struct rte_eth_dev *dev,
				const struct rte_flow_actions_template_attr *attr,
				const struct rte_flow_action actions[],
				const struct rte_flow_action masks[], struct rte_flow_error *error);
int rdmapmd_actions_template_destroy(struct rte_eth_dev *dev,
				     struct rte_flow_actions_template *handle,
				     struct rte_flow_error *error);
struct rte_flow_template_table *
rdmapmd_template_table_create(struct rte_eth_dev *dev,
			      const struct rte_flow_template_table_attr *attr,
			      struct rte_flow_pattern_template *patterns[], uint8_t pattern_count,
			      struct rte_flow_actions_template *actions[], uint8_t actions_count,
			      struct rte_flow_error *error);
int rdmapmd_template_table_destroy(struct rte_eth_dev *dev, struct rte_flow_template_table *handle,
				   struct rte_flow_error *error);

struct rte_flow *rdmapmd_queued_create(struct rte_eth_dev *dev, uint32_t queue_id,
				       const struct rte_flow_op_attr *attr,
				       struct rte_flow_template_table *handle,
				       const struct rte_flow_item items[], uint8_t pattern_index,
				       const struct rte_flow_action actions[],
				       uint8_t actions_index, void *user_data,
				       struct rte_flow_error *error);
int rdmapmd_queued_destroy(struct rte_eth_dev *dev, uint32_t queue_id,
			   const struct rte_flow_op_attr *attr, struct rte_flow *flow,
			   void *user_data, struct rte_flow_error *error);
int rdmapmd_queued_push(struct rte_eth_dev *dev, uint32_t queue_id, struct rte_flow_error *error);
int rdmapmd_queued_pull(struct rte_eth_dev *dev, uint32_t queue_id,
			struct rte_flow_op_result results[], uint16_t max,
			struct rte_flow_error *error);

/* clang-format off */
#define RDMAPMD_QUEUED_OPS \
	.async_create = rdmapmd_queued_create, \
	.async_destroy = rdmapmd_queued_destroy, \
	.push = rdmapmd_queued_push, \
	.pull = rdmapmd_queued_pull,

/* Since 24.03, the queued operations have a table of their own. */
#if RDMAPMD_DPDK_SINCE(24, 3)
#define RDMAPMD_EARLY_QUEUED_OPS
#else
#define RDMAPMD_EARLY_QUEUED_OPS RDMAPMD_QUEUED_OPS
#endif

/* This layer's part of struct rte_flow_ops. */
#define RDMAPMD_TEMPLATE_OPS \
	RDMAPMD_EARLY_QUEUED_OPS \
	.info_get = rdmapmd_template_info, \
	.configure = rdmapmd_template_configure, \
	.pattern_template_create = rdmapmd_pattern_template_create, \
	.pattern_template_destroy = rdmapmd_pattern_template_destroy, \
	.actions_template_create = rdmapmd_actions_template_create, \
	.actions_template_destroy = rdmapmd_actions_template_destroy, \
	.template_table_create = rdmapmd_template_table_create, \
	.template_table_destroy = rdmapmd_template_table_destroy
/* clang-format on */

#endif
