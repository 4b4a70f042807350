/* SPDX-License-Identifier: BSD-3-Clause */
/* What a queue counts. */
#ifndef RDMAPMD_NIC_COUNTERS_H
#define RDMAPMD_NIC_COUNTERS_H

#include <stdint.h>

/* Written by the queue's burst alone. A reset of the statistics moves a baseline instead. */
struct rdmapmd_counters {
	uint64_t packets;
	uint64_t bytes;
	uint64_t errors;
	uint64_t no_mbuf;
	uint64_t missed;
};

#endif
