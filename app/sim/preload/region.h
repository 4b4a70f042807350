/* SPDX-License-Identifier: BSD-3-Clause */

/* Protection domains and memory regions. */
#ifndef SIM_REGION_H
#define SIM_REGION_H

#include "object.h"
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

/* A data segment that points at memory. */
struct segment {
	uint64_t address;
	uint32_t length;
	uint32_t lkey;
};

enum reach {
	REACH_GRANTED,
	REACH_DENIED, /* The NIC answers with a protection error. */
	REACH_STALE,  /* The NIC would use pages that the program no longer sees. */
};

/* Finds the memory that a segment names. With `complain`, explains and counts any refusal. */
enum reach region_reach(const struct object *pd, const struct segment *segment, bool write,
			bool complain, uint8_t **memory);

#endif
