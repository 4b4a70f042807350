/* SPDX-License-Identifier: BSD-3-Clause */

/* Protection domains and memory regions. */
#ifndef SIM_REGION_H
#define SIM_REGION_H

#include "command.h"
#include "pin.h"

struct region {
	struct object object;
	const struct object *pd;
	struct pin *pin;
	uintptr_t address;
	uint64_t iova; /* Its start, as descriptors name it. */
	uint64_t length;
	uint32_t access;
	uint32_t lkey;
};

command_handler alloc_pd, dealloc_pd, reg_mr, dereg_mr;

/* The front end's reach. */
enum reach region_reach(uint32_t pd_number, const struct segment *segment, uint32_t offset,
			bool write, bool complain, struct iovec *run);

#endif
