/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * When the pools in use do not all fit the budget, each burst would release some of them to pin
 * the others. While that goes on, bursts pin only the part of a pool that they need.
 */
#ifndef RDMAPMD_MEM_CHURN_H
#define RDMAPMD_MEM_CHURN_H

#include <stdatomic.h>

#include "ranges.h"

/* Empty when zeroed. The first two are read without a lock, in any process. */
struct rdmapmd_churn {
	_Atomic uint64_t until;	  /* timer cycles */
	_Atomic uint64_t largest; /* of the evicted MRs: so many bytes are known to fit */
	uint64_t since;
	unsigned int evictions;
};

/* An MR of @bytes has been released to make room. @name is the device's. */
void rdmapmd_churn_note(struct rdmapmd_churn *churn, const char *name, uint64_t bytes);

/* What to pin of a pool's @range, for the data in [@start, @end). */
struct rdmapmd_range rdmapmd_churn_narrow(const struct rdmapmd_churn *churn,
					  struct rdmapmd_range range, uintptr_t start,
					  uintptr_t end);

#endif
