/* SPDX-License-Identifier: BSD-3-Clause */

/* Linking allocations.c puts a test between its process and the C and DPDK allocators. */
#ifndef ALLOCATIONS_H
#define ALLOCATIONS_H

#include <stdbool.h>
#include <stdint.h>

/* How many allocations this thread has made, through any library. */
uint64_t allocations_made(void);

/* After `after` more allocations by the driver or rdma-core on this thread, the next one fails. */
void allocations_fail(uint64_t after);

/* Returns true if the failure had not yet struck. */
bool allocations_disarm(void);

#endif
