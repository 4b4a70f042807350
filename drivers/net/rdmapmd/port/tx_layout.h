/* SPDX-License-Identifier: BSD-3-Clause */
/* From the NIC's abilities and the program's wishes to what a Tx queue puts in its WQEs. */
#ifndef RDMAPMD_PORT_TX_LAYOUT_H
#define RDMAPMD_PORT_TX_LAYOUT_H

#include "port.h"
#include "tx/tx.h"

/* The RTE_ETH_TX_OFFLOAD_* that this NIC's queues can have. */
uint64_t rdmapmd_tx_offloads(const struct rdmapmd_caps *caps);

/*
 * Fill in the settings of a ring whose size and clock are known. Only a burst with @vectors writes
 * eMPWs. Returns how many WQEBBs the ring needs.
 */
uint32_t rdmapmd_tx_lay_out(struct rdmapmd_tx_ring *ring, const struct rdmapmd_port *port,
			    uint64_t offloads, bool vectors);

#endif
