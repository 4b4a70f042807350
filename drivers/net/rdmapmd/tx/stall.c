/* SPDX-License-Identifier: BSD-3-Clause */
/* Packets that no tier took: their memory is pinned, or they are dropped. Also tx_prepare. */
#include "tx.h"

#include <errno.h>

#include <rte_errno.h>

#include "mem/region.h"
#include "os/log.h"

/* How long a packet waits for the NIC to finish with the regions that fill the budget. */
#define BUDGET_WAIT_SECONDS 1

/* Registering one segment's memory may release another's, so this can go round in circles. */
#define PIN_ATTEMPTS(mbuf) (2U * (mbuf)->nb_segs + 6)

static const char *const advice[] = {
	[TX_TOO_SHORT] = "it is shorter than an Ethernet header",
	[TX_TOO_LONG] = "it is too long. Raise the MTU, or use TSO with a smaller tso_segsz",
	[TX_TOO_MANY_SEGS] = "it has too many segments. Keep to nb_seg_max, or linearize it",
	[TX_BAD_CHAIN] = "its pkt_len or nb_segs disagrees with its segments",
	[TX_BAD_TSO] = "TSO needs a tso_segsz, and header lengths that add up to 19 to 192 bytes",
	[TX_BAD_TUNNEL] = ("the NIC cannot reach its inner headers. Flag it with a kind of tunnel "
			   "that the port offers, and give even header lengths that add up to 510 "
			   "bytes at most"),
	[TX_UNKNOWN_MEMORY] =
		("its data is in unknown memory. Use a mempool or rte_malloc(), or "
		 "announce the memory with rte_extmem_register() and rte_dev_dma_map()"),
	[TX_CANNOT_PIN] = ("its memory cannot be pinned. Raise max_pinned or the locked-memory "
			   "limit, or give pin_all_pools=1 if the program drops CAP_IPC_LOCK"),
};

/* The first segment whose data has no region, or NULL. */
static const struct rte_mbuf *
find_unregistered(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *seg)
{
	if (!rdmapmd_gate_try(&ring->gate) && !rdmapmd_gate_wait(&ring->gate))
		return NULL;
	for (unsigned int left = seg->nb_segs; seg != NULL; seg = --left != 0 ? seg->next : NULL) {
		uintptr_t data = rte_pktmbuf_mtod(seg, uintptr_t);

		if (seg->data_len != 0 &&
		    !rdmapmd_index_find(ring->mp2mr.index, data, data + seg->data_len))
			break;
	}
	rdmapmd_gate_leave(&ring->gate);
	return seg;
}

/*
 * Register one more range for the packet. TX_OK: try it again. TX_NO_ROOM: later. @refused is
 * the last range that failed, which is not worth another system call in this burst.
 */
static enum rdmapmd_tx_event
pin_next(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *seg, struct rdmapmd_range *refused)
{
	const struct rdmapmd_registry *registry =
		container_of(ring->mp2mr.index, const struct rdmapmd_registry, lookup);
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
	if (ret == 0 && pool != NULL)
		range = rdmapmd_churn_narrow(&registry->churn, range, data, data + seg->data_len);
	if (ret == 0)
		ret = rdmapmd_upcalls.pin(ring->port_id, pool, range, ring->logged_pin);
	if (ret == -EBUSY)
		return TX_NO_ROOM;
	if (ret != -EAGAIN) {
		ring->pin_wait_since = 0;
		if (ret == 0)
			return TX_OK;
		ring->logged_pin = true;
		*refused = range;
		return TX_CANNOT_PIN;
	}
	/* The wait starts over whenever the NIC has completed something. */
	if (ring->pin_wait_since == 0 || ring->pin_wait_tail != ring->tail || tx_is_waiting(ring)) {
		ring->pin_wait_since = now;
		ring->pin_wait_tail = ring->tail;
	}
	return now - ring->pin_wait_since < BUDGET_WAIT_SECONDS * rte_get_timer_hz()
		       ? TX_NO_ROOM
		       : TX_CANNOT_PIN;
}

bool
rdmapmd_tx_unstall(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, unsigned int *sent,
		   enum rdmapmd_tx_event stall, struct tx_retry *retry)
{
	struct rte_mbuf *mbuf = pkts[*sent];

	retry->attempts = retry->packet == *sent ? retry->attempts + 1 : 1;
	retry->packet = *sent;
	if (stall == TX_UNREGISTERED && retry->attempts > PIN_ATTEMPTS(mbuf)) {
		stall = mbuf->nb_segs == 1 ? TX_NO_ROOM : TX_CANNOT_PIN;
	} else if (stall == TX_UNREGISTERED) {
		const struct rte_mbuf *seg = find_unregistered(ring, mbuf);

		stall = seg != NULL ? pin_next(ring, seg, &retry->refused) : TX_OK;
	}
	if (stall == TX_OK || stall == TX_NO_ROOM)
		return stall == TX_OK;
	if (tx_first_time(ring, stall))
		PMD_LOG(ERR, ring->name,
			"Tx queue %u dropped a packet of %u bytes: %s. Later ones are only counted "
			"in oerrors.",
			ring->queue_id, mbuf->pkt_len, advice[stall]);
	ring->events[stall]++;
	ring->counters.errors++;
	rte_pktmbuf_free(mbuf);
	++*sent;
	return true;
}

/* Does the packet ask for work that the queue cannot do? A tunnel's kind matters only inside it. */
static __rte_always_inline bool
asks_too_much(const struct rdmapmd_tx_ring *ring, uint64_t flags)
{
	const uint64_t descriptions = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IPV6 |
				      RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IPV6 |
				      RTE_MBUF_F_TX_TUNNEL_MASK;
	uint64_t work = flags & RTE_MBUF_F_TX_OFFLOAD_MASK & ~descriptions;

	if ((work & ~ring->flags) || (work & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_SCTP_CKSUM)
		return true;
	return (flags & RTE_MBUF_F_TX_TUNNEL_MASK) &&
	       (work & ~(RTE_MBUF_F_TX_VLAN | RTE_MBUF_F_TX_OUTER_IP_CKSUM)) &&
	       !(TX_TUNNEL(flags) &
		 (work & RTE_MBUF_F_TX_TCP_SEG ? ring->tunnels.tso : ring->tunnels.checksums));
}

/* Registers the packet's memory, since only that shows whether it can be done. */
static __rte_noinline int
prepare_one(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *mbuf)
{
	struct tx_plan plan;
	enum rdmapmd_tx_event stall = tx_plan(ring, mbuf, 0, &plan);
	struct rdmapmd_range refused = {0};
	const struct rte_mbuf *seg;

	if (stall != TX_OK && stall != TX_BAD_TUNNEL)
		return -EINVAL;
	if (asks_too_much(ring, mbuf->ol_flags))
		return -ENOTSUP;
	for (unsigned int attempts = 0;
	     stall == TX_OK && (seg = find_unregistered(ring, mbuf)) != NULL; attempts++)
		stall = attempts < PIN_ATTEMPTS(mbuf) ? pin_next(ring, seg, &refused)
						      : TX_CANNOT_PIN;
	return stall == TX_OK || stall == TX_NO_ROOM ? 0 : -EINVAL;
}

/* Pass over the leading packets that are unchained, right and registered. */
static __rte_always_inline struct rte_mbuf **
skip_ready(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts, struct rte_mbuf **end)
{
	const struct rdmapmd_mapping *mr;
	struct tx_plan plan;

	if (!rdmapmd_gate_try(&ring->gate) && !rdmapmd_gate_wait(&ring->gate))
		return pkts;
	mr = ring->mp2mr.last;
	while (pkts != end && (*pkts)->nb_segs == 1 && !asks_too_much(ring, (*pkts)->ol_flags) &&
	       !((*pkts)->ol_flags & RTE_MBUF_F_TX_TCP_SEG) &&
	       tx_plan(ring, *pkts, RTE_MBUF_F_TX_TCP_SEG, &plan) == TX_OK) {
		const struct rte_mbuf *mbuf = *pkts;
		const uint64_t all_flags = mbuf->ol_flags;

		do {
			uintptr_t data = rte_pktmbuf_mtod(mbuf, uintptr_t);

			if (unlikely(!mp2mr_holds(mr, data, mbuf->data_len)))
				mr = rdmapmd_index_find(ring->mp2mr.index, data,
							data + mbuf->data_len);
		} while (mr != NULL && ++pkts != end && (mbuf = *pkts)->ol_flags == all_flags &&
			 mbuf->nb_segs == 1 && tx_plan_covers(&plan, mbuf));
		if (mr == NULL)
			break;
	}
	rdmapmd_gate_leave(&ring->gate);
	return pkts;
}

uint16_t
rdmapmd_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rte_mbuf **next = pkts;

	/* As a stopped queue, a missing one leaves it to the burst to refuse the packets. */
	if (queue == NULL)
		return count;
	while ((next = skip_ready(queue, next, pkts + count)) != pkts + count) {
		int ret = prepare_one(queue, *next);

		if (ret != 0) {
			rte_errno = -ret;
			break;
		}
		next++;
	}
	return next - pkts;
}
