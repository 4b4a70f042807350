/* SPDX-License-Identifier: BSD-3-Clause */
/* The transmit data path, as the layers above see it. */
#ifndef RDMAPMD_TX_TX_H
#define RDMAPMD_TX_TX_H

#include "ring.h"
#include "stall.h"

tx_burst_t rdmapmd_tx_burst_scalar, rdmapmd_tx_burst_128, rdmapmd_tx_burst_avx2,
	rdmapmd_tx_burst_avx512;

struct rdmapmd_tx_variant {
	const char *name;
	tx_burst_t *run;
};

/* By the width of their vectors in bits, over 128. Each serves any queue, in any process. */
extern const struct rdmapmd_tx_variant rdmapmd_tx_variants[];

#endif
