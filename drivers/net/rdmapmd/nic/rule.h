/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A rule in the NIC: a verbs rule where verbs can say it, and else an mlx5dv matcher rule.
 *
 * Each priority has a table of rules that copy, and then one of rules that take. A frame hits one
 * rule of a table at most. Linux merges equal matches in a table, whoever made them, and then each
 * of their destinations gets the frame.
 */
#ifndef RDMAPMD_NIC_RULE_H
#define RDMAPMD_NIC_RULE_H

#include "action.h"
#include "match.h"

#define RDMAPMD_PRIORITIES 16u

struct rdmapmd_table_id {
	uint8_t priority;
	bool copy; /* the frame goes on to the next table */
	bool egress;
};

enum rdmapmd_fate {
	RDMAPMD_TO_TIR,
	RDMAPMD_DROP,
	RDMAPMD_TO_KERNEL, /* past all later rules, of every process */
	RDMAPMD_TO_WIRE,
};

struct rdmapmd_rule_actions {
	enum rdmapmd_fate fate;
	uint32_t tag;
	struct rdmapmd_counter *counter;
	struct rdmapmd_edit *rewrite;
	struct rdmapmd_edit *reformat;
};

struct rdmapmd_nic_rule {
	struct ibv_flow *flow;
	struct mlx5dv_flow_matcher *matcher;
	struct rdmapmd_counter *counter;
};

/* Why no NIC can have such a rule, or NULL. It makes no system call. */
const char *rdmapmd_rule_obstacle(struct rdmapmd_table_id table, const struct rdmapmd_match *match,
				  const struct rdmapmd_rule_actions *actions);

/*
 * The rest log nothing, and explain a failure in tables->why.
 *
 * Only trying shows which fields the firmware has, and whether a table can reformat. So where that
 * is in doubt, this makes and destroys a rule that no frame hits. A decapsulating one needs a @tir.
 */
int rdmapmd_rule_probe(struct rdmapmd_tables *tables, bool egress,
		       const struct rdmapmd_match *match,
		       const struct rdmapmd_rule_actions *actions,
		       const struct rdmapmd_hash_qp *tir);

/* Verbs wants a TIR even for a rule that drops. Without one, this makes a matcher rule. */
int rdmapmd_rule_create(struct rdmapmd_tables *tables, struct rdmapmd_table_id table,
			const struct rdmapmd_match *match,
			const struct rdmapmd_rule_actions *actions,
			const struct rdmapmd_hash_qp *tir, struct rdmapmd_nic_rule *rule);
void rdmapmd_rule_destroy(const struct rdmapmd_tables *tables, struct rdmapmd_nic_rule *rule);

#endif
