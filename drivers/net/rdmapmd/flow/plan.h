/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The plan: the NIC rules that say what a port's rules want. It makes no system call.
 *
 * Groups are compiled away. A path is a chain of jumps from group 0, and for each path to its
 * group a rule gets entries in the slots of slot.h, whose match is the intersection.
 *
 * A change adds and removes rules, which touches only their own slots. apply.c then carries the
 * touched slots to the NIC, and rdmapmd_plan_settle() keeps the change or takes it back.
 */
#ifndef RDMAPMD_FLOW_PLAN_H
#define RDMAPMD_FLOW_PLAN_H

#include "slot.h"

struct rdmapmd_plan {
	const struct rdmapmd_port *port; /* only its arguments and MAC address count */
	bool standby;			 /* its filters come behind those of all other ports */
	bool incomplete;		 /* apply.c had to leave a slot out of the NIC */
	const char *why;		 /* the change failed, or NULL if only its errno tells */
	struct rdmapmd_layout layout;
	bool flat; /* priorities are short, so RSS takes one for each rte_flow rule */
	bool settled_flat;
	LIST_HEAD(, rdmapmd_rule) change;
	void *groups; /* a search.h tree */
	uint64_t searches;
	struct rdmapmd_path *roots[2]; /* all frames on their way in, and on their way out */
	struct rdmapmd_rule misses[2];
};

/* NULL without memory. A plan must have no rule when it is destroyed. */
struct rdmapmd_plan *rdmapmd_plan_create(const struct rdmapmd_port *port);
void rdmapmd_plan_destroy(struct rdmapmd_plan *plan);

/* Even if adding fails, the rule is part of the change, which must then be taken back. */
int rdmapmd_plan_add(struct rdmapmd_plan *plan, struct rdmapmd_rule *rule);
void rdmapmd_plan_remove(struct rdmapmd_plan *plan, struct rdmapmd_rule *rule);

/* Compile all rules anew, because the port's address or plan->flat has changed. */
int rdmapmd_plan_recompile(struct rdmapmd_plan *plan);

/* End the change. @release gets each rule that is no longer in the plan. */
typedef void rdmapmd_release_t(void *arg, struct rdmapmd_rule *rule);
void rdmapmd_plan_settle(struct rdmapmd_plan *plan, bool keep, rdmapmd_release_t *release,
			 void *arg);

/* Visit the entries that the plan has because of @rule. */
typedef void rdmapmd_visit_t(void *arg, struct rdmapmd_entry *entry);
void rdmapmd_rule_visit(struct rdmapmd_rule *rule, rdmapmd_visit_t *visit, void *arg);

#endif
