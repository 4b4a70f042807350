/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow tables, their groups and their entries, as the driver builds them. */
#ifndef SIM_TABLES_H
#define SIM_TABLES_H

#include "function.h"

enum {
	ACTION_DROP = 1 << 1,
	ACTION_FORWARD = 1 << 2,
	ACTION_COUNT = 1 << 3,
	ACTION_REFORMAT = 1 << 4,
	ACTION_DECAP = 1 << 5,
	ACTION_MODIFY_HEADER = 1 << 6,
};

enum destination_type {
	TO_VPORT = 0,
	TO_TABLE = 1,
	TO_TIR = 2,
	TO_UPLINK = 8,
	TO_COUNTER = 0x100, /* The model's own: a command lists counters after the others. */
};

struct flow_entry {
	union match value;
	uint32_t index;
	uint32_t actions;
	uint32_t tag;
	uint32_t metadata; /* What ACTION_MODIFY_HEADER puts in register C0. */
	const struct edit *reformat;
	const struct edit *rewrite;
	struct object *contexts[2]; /* Those that hold the two, or NULL. */
	unsigned int destination_count;
	struct flow_destination {
		enum destination_type type;
		uint32_t number;
		struct object *object; /* A TIR or a counter. */
	} destinations[];
};

struct flow_table {
	struct object object;
	uint32_t type;
	uint32_t level;
	uint32_t size;
	uint32_t tunnel_actions; /* Which of ACTION_REFORMAT and ACTION_DECAP it was made for. */
	uint32_t miss;		 /* The next table's number, or 0. */
	/* It parts a bond's frames: the first port's go to `miss`, the other's to that port's root.
	 */
	bool parts_bond;
	unsigned int group_count;
	struct flow_group **groups; /* In the order of their entries. */
};

struct firmware_counter {
	struct object object;
	struct volume volume;
};

const struct flow_entry *table_lookup(const struct flow_table *table, const union match *fields);

/* How many rules processes have made: each of an entry's TIRs is one, and so is a drop, and an
 * entry for sending. */
unsigned int tables_count_rules(const struct function *function);

/* Those of the e-switch do not count, and a plain decapsulation is no object of the firmware. */
unsigned int tables_count_edits(const struct function *function);

command_handler create_flow_table, modify_flow_table, destroy_flow_table, set_flow_table_root;
command_handler create_flow_group, destroy_flow_group, set_flow_entry, delete_flow_entry;
command_handler alloc_flow_counter, query_flow_counter, alloc_modify_header, alloc_reformat;

#endif
