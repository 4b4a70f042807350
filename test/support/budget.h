/* SPDX-License-Identifier: BSD-3-Clause */

/* A port whose pinning budget is counted in chunks. */
#ifndef BUDGET_H
#define BUDGET_H

#include <stdio.h>

#include "harness.h"

#define RX_SLOT (SLOTS - 1)
#define RX_CHUNKS 2
#define RX_BYTES (RX_CHUNKS * CHUNK_BYTES)
#define NO_BUDGET 0

/* Room for the Rx pool, and for `chunks` more. */
static inline struct port *
port_open_with_budget(unsigned int chunks, unsigned int table_size, uint16_t tx_queues)
{
	static char devargs[96];
	int length =
		snprintf(devargs, sizeof(devargs), "txqs_min_inline=64,mp2mr_size=%u", table_size);

	if (chunks != NO_BUDGET)
		snprintf(devargs + length, sizeof(devargs) - length, ",max_pinned=%zu",
			 RX_BYTES + chunks * CHUNK_BYTES);
	return port_open(&(struct port_config){
		.devargs = devargs,
		.tx_queues = tx_queues,
		.rx_ring = 16,
		.tx_ring = 64,
		.pool = pool_map(RX_SLOT, RX_CHUNKS, 0),
		.conf.txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS,
	});
}

static inline bool
is_pinned(unsigned int slot)
{
	return regions_covering(chunk_address(slot, 0), NULL) != 0;
}

#endif
