/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The plan: the NIC rules that say what a port's rules want. It makes no system call.
 *
 * Groups are compiled away. A path is a chain of jumps from group 0, and for each path to its
 * group a rule gets entries whose match is the intersection. An entry fills a slot, which stands
 * for one NIC rule. Slots whose order among each other does not matter share a place, and the
 * places are in the order in which a frame must meet them.
 *
 * A change adds and removes rules, which touches only their own slots. apply.c then carries the
 * touched slots to the NIC, and rdmapmd_plan_settle() keeps the change or takes it back.
 */
#ifndef RDMAPMD_FLOW_PLAN_H
#define RDMAPMD_FLOW_PLAN_H

#include "rule.h"

#define RDMAPMD_MAX_JUMPS 4u /* in a row */
#define RDMAPMD_MAX_PLACES 128u
#define RDMAPMD_NO_PRIORITY UINT8_MAX

enum rdmapmd_place_kind {
	RDMAPMD_PLACE_LACP,
	RDMAPMD_PLACE_FLOW,
	RDMAPMD_PLACE_PASSTHRU,
	RDMAPMD_PLACE_COPY,
	RDMAPMD_PLACE_GROUP_COPY, /* a filter's copies that are the same for every port */
	RDMAPMD_PLACE_GATE,
	RDMAPMD_PLACE_MARKED_FILTER,
	RDMAPMD_PLACE_FILTER,
	RDMAPMD_PLACE_EGRESS,
};

/* Keys are compared as words in a dictionary are. */
struct rdmapmd_place_key {
	uint32_t length;
	uint32_t steps[RDMAPMD_MAX_JUMPS + 5];
};

TAILQ_HEAD(rdmapmd_slots, rdmapmd_slot);

struct rdmapmd_place {
	struct rdmapmd_place_key key;
	enum rdmapmd_place_kind kind;
	uint8_t flow_priority; /* in group 0 */
	uint8_t depth;	       /* of the pattern in group 0 */
	uint8_t level;	       /* see rdmapmd_rss_split(); for group copies, how narrow they are */
	uint8_t priority;      /* the NIC's, which priority.c lends it */
	uint8_t settled_priority;
	unsigned int entries; /* that are not leaving */
	struct rdmapmd_slots slots;
	struct rdmapmd_slots touched;
	TAILQ_ENTRY(rdmapmd_place) link;

	/* Among copies, slots by the bits that all of them match: only one bucket can overlap. */
	struct rdmapmd_match common;
	LIST_HEAD(, rdmapmd_slot) buckets[256];
};

struct rdmapmd_entry {
	struct rdmapmd_rule *rule;
	struct rdmapmd_slot *slot;
	uint32_t tag;	 /* the rule's, or that of its path */
	uint32_t fields; /* RDMAPMD_HASH_* */
	uint8_t tunnel;
	bool shield; /* it keeps its frames from the later rules for copies */
	bool direct; /* the frame comes by no jump and no marking rule */
	bool leaving;
	TAILQ_ENTRY(rdmapmd_entry) of_slot;
	LIST_ENTRY(rdmapmd_entry) of_rule;
	LIST_ENTRY(rdmapmd_entry) of_path;
};

struct rdmapmd_slot {
	struct rdmapmd_place *place;
	uint64_t hash;
	struct rdmapmd_match match;
	TAILQ_HEAD(, rdmapmd_entry)
	entries; /* the oldest serves, and the others wait for it to go */
	TAILQ_ENTRY(rdmapmd_slot) of_place;
	TAILQ_ENTRY(rdmapmd_slot) of_touched;
	LIST_ENTRY(rdmapmd_slot) of_bucket;
	bool touched;

	/* apply.c's. While @changing, @next is to take the place of @now. Either may be NULL. */
	struct rdmapmd_installed *now;
	struct rdmapmd_installed *next;
	bool changing;
	bool displaced; /* rules that must come before it lie behind it, up to position @behind */
	int behind;
};

struct rdmapmd_plan {
	const struct rdmapmd_port *port; /* only its arguments and MAC address count */
	bool standby;			 /* its filters come behind those of all other ports */
	bool incomplete;		 /* apply.c had to leave a slot out of the NIC */
	const char *why;		 /* the change failed, or NULL if only its errno tells */
	TAILQ_HEAD(rdmapmd_places, rdmapmd_place) places;
	unsigned int place_count;
	LIST_HEAD(, rdmapmd_rule) change;
	void *slots; /* search.h trees */
	void *groups;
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

/* End the change. @release gets each rule that is no longer in the plan. */
typedef void rdmapmd_release_t(void *arg, struct rdmapmd_rule *rule);
void rdmapmd_plan_settle(struct rdmapmd_plan *plan, bool keep, rdmapmd_release_t *release,
			 void *arg);

/* Have apply.c look at slots again, because their queues, key or priority may have changed. */
void rdmapmd_slot_touch(struct rdmapmd_slot *slot);
void rdmapmd_place_touch(struct rdmapmd_place *place);
void rdmapmd_plan_touch(struct rdmapmd_plan *plan);

/* The entry that says what the slot's NIC rule does, or NULL if there is to be none. */
const struct rdmapmd_entry *rdmapmd_slot_entry(const struct rdmapmd_slot *slot);

/* The slots of a place of copies that share frames with @match, from @slot NULL to NULL. */
struct rdmapmd_slot *rdmapmd_next_overlapping(const struct rdmapmd_place *place,
					      const struct rdmapmd_match *match,
					      struct rdmapmd_slot *slot);

/* Visit the entries that the plan has because of @rule. */
typedef void rdmapmd_visit_t(void *arg, struct rdmapmd_entry *entry);
void rdmapmd_rule_visit(struct rdmapmd_rule *rule, rdmapmd_visit_t *visit, void *arg);

static inline struct rdmapmd_table_id
rdmapmd_place_table(const struct rdmapmd_place *place)
{
	return (struct rdmapmd_table_id){place->priority,
					 place->kind == RDMAPMD_PLACE_PASSTHRU ||
						 place->kind == RDMAPMD_PLACE_COPY ||
						 place->kind == RDMAPMD_PLACE_GROUP_COPY,
					 place->kind == RDMAPMD_PLACE_EGRESS};
}

#endif
