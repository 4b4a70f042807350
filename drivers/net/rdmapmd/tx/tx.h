/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The transmit data path. A burst (burst.h) gives each packet to the first tier that takes it:
 *
 *	usual.h   packets that are like the last ones, four at a time
 *	empw.h    any run of unchained packets, in as many eMPWs as it takes
 *	send.h    any one packet, in a WQE of its own; time.c may put a WAIT before it
 *
 * All three go by plan.h, which says whether a packet can be sent and what it needs. Then ring.h
 * rings the doorbell and reads completions, and free.h gives the mbufs back. stall.c deals with a
 * packet that no tier took.
 */
#ifndef RDMAPMD_TX_TX_H
#define RDMAPMD_TX_TX_H

#include "plan.h"
#include "ring.h"

/* Each takes a NULL queue for a stopped one: ethdev leaves that behind when a set-up fails. */
uint16_t rdmapmd_tx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_burst_128(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_burst_avx2(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_burst_avx512(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t count);

/* As the last tier's tx_send(), for a packet with ring->clock.flag. */
enum rdmapmd_tx_event rdmapmd_tx_send_timed(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf);

/* What a burst has tried for the packets that stalled it. It starts zeroed. */
struct tx_retry {
	struct rdmapmd_range refused; /* cannot be pinned, and is not worth another system call */
	unsigned int packet;
	unsigned int attempts; /* to pin that packet's memory */
};

/*
 * Outside the gate: pin the memory of pkts[*@sent], or drop that packet and count it in *@sent.
 * False if the burst must return.
 */
bool rdmapmd_tx_unstall(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int *sent,
			enum rdmapmd_tx_event stall, struct tx_retry *retry);

#endif
