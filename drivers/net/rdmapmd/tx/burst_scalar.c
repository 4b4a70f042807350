/* SPDX-License-Identifier: BSD-3-Clause */
/* The reference Tx burst, for any CPU. */
#define TX_BURST rdmapmd_tx_burst_scalar
#include "burst.h"
