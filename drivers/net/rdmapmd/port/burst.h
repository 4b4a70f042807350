/* SPDX-License-Identifier: BSD-3-Clause */
#define rdmapmd_tx_bursts rdmapmd_tx_variants
