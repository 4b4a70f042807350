/* SPDX-License-Identifier: BSD-3-Clause */
#include "stall.h"

#include <errno.h>

#include <rte_errno.h>

#include "encode.h"
#include "os/log.h"

/* How long a packet waits for the NIC to finish with the regions that fill the budget. */
#define BUDGET_WAIT_SECONDS 1

/* Registering one segment's memory may release another's, so this can go round in circles. */
#define PIN_ATTEMPTS(mbuf) (2U * (mbuf)->nb_segs + 6)

static const char *const advice[] = {
	[TX_TOO_SHORT] = "it is shorter than an Ethernet header",
	[TX_TOO_LONG] = "it is too long. Raise the MTU, or use TSO with a smaller tso_segsz",
	[TX_TOO_MANY_SEGS] =
		"it has too many segments. Keep to nb_seg_max and the ring size, or linearize it",
	[TX_BAD_CHAIN] = "its pkt_len or nb_segs disagrees with its segments",
	[TX_BAD_TSO] = "TSO needs a tso_segsz, and header lengths that add up to 19 to 192 bytes",
	[TX_UNKNOWN_MEMORY] =
		("its data is in unknown memory. Use a mempool or rte_malloc(), or "
		 "announce the memory with rte_extmem_register() and rte_dev_dma_map()"),
	[TX_CANNOT_PIN] =
		"its memory cannot be pinned. Raise max_pinned or the locked-memory limit",
};

/* The first segment whose data has no region, or NULL. */
static const struct rte_mbuf *
find_unregistered(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *seg)
{
	const struct rdmapmd_index *index;

	if (!rdmapmd_gate_try(&ring->gate) && !rdmapmd_gate_wait(&ring->gate))
		return NULL;
	index = atomic_load(&ring->registry->index);
	for (unsigned int left = seg->nb_segs; seg != NULL; seg = --left != 0 ? seg->next : NULL) {
		uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t);

		if (seg->data_len != 0 && !rdmapmd_index_find(index, data, data + seg->data_len))
			break;
	}
	rdmapmd_gate_leave(&ring->gate);
	return seg;
}

/*
 * Register one more range for the packet. TX_POSTED: try it again. TX_NO_ROOM: later. @refused is
 * the last range that failed, which is not worth another system call in this burst.
 */
static enum rdmapmd_tx_stall
pin_next(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *seg, struct rdmapmd_range *refused)
{
	uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t);
	uint64_t now = rte_get_timer_cycles();
	struct rdmapmd_range range = {0};
	struct rte_mempool *pool;
	int ret;

	if (rdmapmd_range_holds(*refused, data, data + seg->data_len))
		return TX_CANNOT_PIN;
	ret = rdmapmd_segment_range(seg, &range, &pool);

	if (ret == -EFAULT)
		return TX_UNKNOWN_MEMORY;
	if (ret == 0)
		ret = rdmapmd_upcalls.pin(ring->port_id, pool, range, ring->logged_pin);
	if (ret != -EAGAIN) {
		ring->waiting_since = 0;
		if (ret == 0)
			return TX_POSTED;
		ring->logged_pin = true;
		*refused = range;
		return TX_CANNOT_PIN;
	}
	/* The wait starts over whenever the NIC has completed something. */
	if (ring->waiting_since == 0 || ring->waiting_tail != ring->tail) {
		ring->waiting_since = now;
		ring->waiting_tail = ring->tail;
	}
	return now - ring->waiting_since < BUDGET_WAIT_SECONDS * rte_get_timer_hz() ? TX_NO_ROOM
										    : TX_CANNOT_PIN;
}

enum rdmapmd_tx_stall
rdmapmd_tx_resolve(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf, unsigned int attempts,
		   struct rdmapmd_range *refused)
{
	enum rdmapmd_tx_stall stall = ring->stall;

	if (stall == TX_UNREGISTERED) {
		const struct rte_mbuf *seg = find_unregistered(ring, mbuf);

		if (attempts >= PIN_ATTEMPTS(mbuf))
			stall = mbuf->nb_segs == 1 ? TX_NO_ROOM : TX_CANNOT_PIN;
		else
			stall = seg != NULL ? pin_next(ring, seg, refused) : TX_POSTED;
	}
	if (stall <= TX_NO_ROOM)
		return stall;
	if (tx_first_time(ring, stall))
		PMD_LOG(ERR, ring->name,
			"Tx queue %u dropped a packet of %u bytes: %s. Later ones are only counted "
			"in oerrors.",
			ring->queue_id, mbuf->pkt_len, advice[stall]);
	ring->counters.errors++;
	rte_pktmbuf_free(mbuf);
	return stall;
}

/* Does the packet ask for work that the queue would leave undone? */
static bool
asks_too_much(const struct rdmapmd_tx_ring *ring, uint64_t flags)
{
	const uint64_t descriptions = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IPV6 |
				      RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IPV6 |
				      RTE_MBUF_F_TX_TUNNEL_MASK;
	uint64_t work = flags & RTE_MBUF_F_TX_OFFLOAD_MASK & ~descriptions;
	uint64_t tunnel = flags & RTE_MBUF_F_TX_TUNNEL_MASK;

	if ((work & ~ring->offloads) || (work & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_SCTP_CKSUM)
		return true;
	if (tunnel == 0 || (work & ~RTE_MBUF_F_TX_VLAN) == 0)
		return false;
	return !(tunnel == RTE_MBUF_F_TX_TUNNEL_VXLAN &&
		 (ring->tunnels & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_VXLAN)) &&
	       !(tunnel == RTE_MBUF_F_TX_TUNNEL_GRE &&
		 (ring->tunnels & MLX5DV_RAW_PACKET_CAP_TUNNELED_OFFLOAD_GRE));
}

/* Registers the packet's memory, since only that shows whether it can be done. */
static int
prepare_one(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	enum rdmapmd_tx_stall stall = rdmapmd_tx_check(ring, mbuf);
	struct rdmapmd_range refused = {0};
	const struct rte_mbuf *seg;

	if (stall != TX_POSTED)
		return -EINVAL;
	if (asks_too_much(ring, mbuf->ol_flags))
		return -ENOTSUP;
	for (unsigned int attempts = 0; (seg = find_unregistered(ring, mbuf)) != NULL; attempts++) {
		stall = attempts < PIN_ATTEMPTS(mbuf) ? pin_next(ring, seg, &refused)
						      : TX_CANNOT_PIN;
		if (stall == TX_NO_ROOM)
			break;
		if (stall != TX_POSTED)
			return -EINVAL;
	}
	return 0;
}

uint16_t
rdmapmd_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	for (uint16_t i = 0; i < count; i++) {
		int error = prepare_one(queue, pkts[i]);

		if (error != 0) {
			rte_errno = -error;
			return i;
		}
	}
	return count;
}
