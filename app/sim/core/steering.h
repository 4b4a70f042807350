/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The steering rules of all ports and processes. As in the NIC, a port has a series of tables, a
 * table has groups of entries with one mask each, and a frame hits the first group that matches.
 * Linux gives each of a table's first groups a seventh of it. Once those are taken, every entry
 * that fits none of them gets a group to itself, at the lowest free index of the rest.
 */
#ifndef SIM_STEERING_H
#define SIM_STEERING_H

#include "caps.h"
#include "packet.h"

#define MAX_PORTS 8
#define MAX_RULES (1 << 17)
#define MAX_GROUPS 4096
#define TABLE_ENTRIES 65536
#define LARGE_GROUPS 6
#define LARGE_GROUP_ENTRIES (TABLE_ENTRIES / (LARGE_GROUPS + 1))
#define LONE_ENTRIES (TABLE_ENTRIES - LARGE_GROUPS * LARGE_GROUP_ENTRIES)
#define RULE_BUCKETS (1 << 15)
#define RULE_PRIORITIES 16

/* Table 2p holds the DONT_TRAP rules of priority p, and table 2p + 1 the trapping ones. */
enum {
	TABLE_MULTICAST = 2 * RULE_PRIORITIES,
	TABLE_LEFTOVERS, /* Comes after the kernel's rules. */
	TABLE_EGRESS,	 /* Added to a table's number, it gives that table's twin for sending. */
};

enum {
	HEARS_OWN_UNICAST = 1,
	HEARS_OWN_MULTICAST = 2
};

/* The receive side of a QP, named so that any process can deliver to it. */
struct destination {
	uint32_t context;
	uint32_t handle;
	uint32_t serial;
	uint8_t client;
	uint8_t hears_own;
};

enum edit_kind {
	EDIT_REWRITE,
	EDIT_DECAP,    /* Leaves the inner Ethernet frame. It has no data. */
	EDIT_DECAP_L3, /* Leaves the inner IP packet, behind the data: an Ethernet header. */
	EDIT_ENCAP,    /* Puts the data in front of the frame. */
	EDIT_ENCAP_L3, /* Puts the data in place of the frame's Ethernet header. */
};

struct edit {
	enum edit_kind kind;
	uint32_t size;
	uint8_t data[MAX_ENCAP_HEADER];
};

struct rule {
	union match value;
	struct destination destination;
	uint32_t tag;
	/* Places in the shared state, or 0. */
	uint32_t counter;
	uint32_t reformat;
	uint32_t rewrite;
	uint8_t port;
	uint8_t table;
	uint8_t idle_criteria; /* Parts of the mask that are enabled, though empty. */
	bool has_tag;
	bool drop;
	bool default_miss; /* The frame goes straight to the kernel's tables. */

	/* The table's own. */
	bool live;
	uint16_t group;
	uint16_t lone_index;
	uint32_t next;
};

struct group {
	union match mask;
	uint8_t words[MATCH_WORDS]; /* Those of the mask that are not 0. */
	uint8_t word_count;
	uint8_t idle_criteria; /* Masks that differ only in these are still two groups. */
	uint8_t port;
	uint8_t table;
	uint8_t place;	  /* LARGE_GROUPS: this stands for all the lone entries with the mask. */
	uint32_t rules;	  /* 0: the slot is free. */
	uint32_t entries; /* Equal rules share one. */
};

/* The live rules are the truth; the rest is an index that steering_rebuild() can make again. */
struct steering {
	uint32_t high_water; /* Rule 0 is never used, so that 0 ends a chain. */
	uint32_t free;
	uint16_t group_count[MAX_PORTS];
	uint16_t order[MAX_PORTS][MAX_GROUPS];
	bool lone_taken[MAX_PORTS][2 * TABLE_EGRESS][LONE_ENTRIES];
	uint32_t buckets[RULE_BUCKETS];
	struct group groups[MAX_GROUPS];
	struct rule rules[MAX_RULES];
};

/* Returns the rule's number, -EEXIST if it cannot merge with its equal, or -ENOSPC. */
int steering_add(struct steering *steering, const struct rule *rule, const union match *mask);
void steering_remove(struct steering *steering, uint32_t number);
void steering_remove_client(struct steering *steering, unsigned int client);
void steering_remove_port(struct steering *steering, unsigned int port);
void steering_rebuild(struct steering *steering);

/*
 * Searches a port's tables, from the group at position *at of its order, and returns the first of
 * the equal rules that the fields hit, or NULL. It moves *at past that rule's table.
 */
const struct rule *steering_search(const struct steering *steering, unsigned int port,
				   unsigned int *at, const union match *fields, bool reversed);

/* The next rule of a group that the fields match; `previous` is NULL for the first. */
const struct rule *steering_match(const struct steering *steering, uint16_t group,
				  const union match *fields, const struct rule *previous);

#endif
