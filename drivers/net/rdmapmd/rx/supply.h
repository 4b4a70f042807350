/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeping a ring supplied with buffers, wherever they come from. */
#ifndef RDMAPMD_RX_SUPPLY_H
#define RDMAPMD_RX_SUPPLY_H

#include "rx.h"

/* Give an empty ring its buffers (false: too few), and then hand it to the NIC. */
bool rdmapmd_rx_fill(struct rdmapmd_rx_ring *ring);
void rdmapmd_rx_resume(struct rdmapmd_rx_ring *ring);

/* Refill the ring or, after an error, try to have it reset. */
void rdmapmd_rx_service(struct rdmapmd_rx_ring *ring);

/* With the NIC stopped: count the waiting frames as missed, and then free every buffer. */
void rdmapmd_rx_halt(struct rdmapmd_rx_ring *ring);

/* A process died at any point of a burst. Have the next burst reset the ring. */
void rdmapmd_rx_orphaned(struct rdmapmd_rx_ring *ring);

#endif
