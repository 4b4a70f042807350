/* SPDX-License-Identifier: BSD-3-Clause */

/* The guest's memory as the NIC is allowed to see it: page lists, UMEMs and memory keys. */
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include "core/ring.h"
#include "function.h"

/* A command's description of a ring: by a page list and an address, or by UMEMs. */
struct ring_place {
	uint32_t pages_at; /* The list's offset in the command. */
	uint32_t page_shift;
	uint32_t page_offset; /* In 64ths of a page. */
	uint64_t record;
	bool has_record;
	bool in_umem;
	bool record_in_umem;
	uint32_t umem;
	uint32_t record_umem;
	uint64_t umem_offset;
};

/* The caller sets the ring's size and stride first. False if part of it is not there. */
bool ring_map(struct ring *ring, const struct command *command, const struct ring_place *place);
void ring_unmap(struct ring *ring);

/* Keeps the ring's UMEMs alive, in the object's last two slots. */
void ring_use_umems(struct object *object, const struct ring_place *place);

/* The number by which the core knows a function's protection domain. */
static inline uint32_t
global_pd(const struct function *function, uint32_t pd)
{
	return function->number << 24 | pd;
}

enum reach mkey_reach(uint32_t pd, const struct segment *segment, uint32_t offset, bool write,
		      bool complain, struct iovec *run);

/* The keys of processes, oldest first. Lists up to `max`, and returns how many there are. */
unsigned int mkey_regions(struct rdmapmd_sim_region *regions, unsigned int max);

command_handler create_mkey, destroy_mkey, create_umem, query_special_contexts;

#endif
