/* SPDX-License-Identifier: BSD-3-Clause */
/* The transmit data path, as the layers above see it. */
#ifndef RDMAPMD_TX_TX_H
#define RDMAPMD_TX_TX_H

#include "ring.h"
#include "stall.h"

tx_burst_t rdmapmd_tx_burst_scalar, rdmapmd_tx_burst_avx2, rdmapmd_tx_burst_avx2_offloads,
	rdmapmd_tx_burst_avx2_inline, rdmapmd_tx_burst_avx512, rdmapmd_tx_burst_avx512_offloads;

struct rdmapmd_tx_variant {
	const char *name;
	tx_burst_t *run;
};

/* A port stores an index, which holds in every process. */
extern const struct rdmapmd_tx_variant rdmapmd_tx_variants[];

/* The fastest burst that can serve all these queues, with vectors of up to @width bits. */
uint8_t rdmapmd_tx_choose(void *const *queues, uint16_t count, unsigned int width);

#endif
