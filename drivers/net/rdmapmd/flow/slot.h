/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The plan's output. A slot stands for one NIC rule. Slots whose order among each other does not
 * matter share a place, and the places are in the order in which a frame must meet them.
 */
#ifndef RDMAPMD_FLOW_SLOT_H
#define RDMAPMD_FLOW_SLOT_H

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

/*
 * Group copies that overlap without being equal need different tables. Only broadcast can share one
 * with all multicast: each port that wants the second makes a rule for the first before it. So a
 * frame hits one rule for each port, and all-multicast mode leaves broadcast where it is.
 */
enum rdmapmd_group_copy_level {
	RDMAPMD_COPY_BROADCAST,
	RDMAPMD_COPY_MULTICAST,
	RDMAPMD_COPY_ADDRESS,
	RDMAPMD_COPY_ADDRESS_AND_ID,
};

/* Keys are compared as words in a dictionary are. */
struct rdmapmd_place_key {
	uint32_t length;
	uint32_t steps[RDMAPMD_MAX_JUMPS + 5];
};

/* What tells a place from the others, and what priority.c needs to know of it. */
struct rdmapmd_site {
	struct rdmapmd_place_key key;
	enum rdmapmd_place_kind kind;
	uint8_t flow_priority; /* in group 0 */
	uint8_t depth;	       /* of the pattern in group 0 */
	uint8_t level;	       /* see rdmapmd_rss_split(); or an rdmapmd_group_copy_level */
};

TAILQ_HEAD(rdmapmd_slots, rdmapmd_slot);

struct rdmapmd_place {
	struct rdmapmd_site site;
	uint8_t priority; /* the NIC's, which priority.c lends it */
	uint8_t settled_priority;
	unsigned int entries; /* that are not leaving */
	struct rdmapmd_slots slots;
	struct rdmapmd_slots touched;
	TAILQ_ENTRY(rdmapmd_place) link;

	/* Among copies, slots by the bits that all of them match: only one bucket can overlap. */
	struct rdmapmd_match common;
	LIST_HEAD(, rdmapmd_slot) buckets[256];
};

/* What one rule wants of a slot. */
struct rdmapmd_entry {
	struct rdmapmd_rule *rule;
	struct rdmapmd_slot *slot;
	uint32_t tag;	 /* the rule's, or that of its path */
	uint32_t fields; /* RDMAPMD_HASH_* */
	uint8_t tunnel;
	bool shield; /* it keeps its frames from the later rules for copies */
	bool direct; /* the frame comes by no jump and no marking rule */
	bool fresh;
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

struct rdmapmd_layout {
	TAILQ_HEAD(rdmapmd_places, rdmapmd_place) places;
	unsigned int place_count;
	void *slots; /* a search.h tree */
};

/*
 * Add a copy of @entry to the slot for @match, in the place that @site names. It makes both if need
 * be, and lists the entry with its rule and in @of_path. Returns 0, -ENOMEM, or -ENOSPC if there
 * are too many places.
 */
int rdmapmd_entry_add(struct rdmapmd_layout *layout, const struct rdmapmd_site *site,
		      const struct rdmapmd_match *match, const struct rdmapmd_entry *entry,
		      struct rdmapmd_entries *of_path);
void rdmapmd_entry_remove(struct rdmapmd_entry *entry);

/* Make the additions, removals and new priorities since the last call final, or take them back. */
void rdmapmd_layout_settle(struct rdmapmd_layout *layout, bool keep);

/* Have apply.c look at slots again, because their queues, key or priority may have changed. */
void rdmapmd_slot_touch(struct rdmapmd_slot *slot);
void rdmapmd_place_touch(struct rdmapmd_place *place);
void rdmapmd_layout_touch(struct rdmapmd_layout *layout);

/* The entry that says what the slot's NIC rule does, or NULL if there is to be none. */
const struct rdmapmd_entry *rdmapmd_slot_entry(const struct rdmapmd_slot *slot);

/* The slots of a place of copies that share frames with @match, from @slot NULL to NULL. */
struct rdmapmd_slot *rdmapmd_next_overlapping(const struct rdmapmd_place *place,
					      const struct rdmapmd_match *match,
					      struct rdmapmd_slot *slot);

static inline bool
rdmapmd_place_copies(enum rdmapmd_place_kind kind)
{
	return kind == RDMAPMD_PLACE_PASSTHRU || kind == RDMAPMD_PLACE_COPY ||
	       kind == RDMAPMD_PLACE_GROUP_COPY;
}

static inline struct rdmapmd_table_id
rdmapmd_place_table(const struct rdmapmd_place *place)
{
	return (struct rdmapmd_table_id){place->priority, rdmapmd_place_copies(place->site.kind),
					 place->site.kind == RDMAPMD_PLACE_EGRESS};
}

#endif
