/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeping a receive ring supplied with buffers, for any pool and any number of segments. */
#include <errno.h>

#include "decode.h"
#include "striding.h"

rte_be32_t
rdmapmd_rx_lkey(const struct rdmapmd_rxq *rxq, uintptr_t address)
{
	const struct rdmapmd_mapping *found = rxq->ranges;

	for (uint32_t count = rxq->range_count; count > 1; count -= count / 2)
		if (found[count / 2].start <= address)
			found += count / 2;
	return found->lkey;
}

static __rte_always_inline void
describe_slot(struct rdmapmd_rxq *rxq, size_t slot, bool first)
{
	uint32_t len = first ? rxq->first_len : rxq->rest_len;
	uintptr_t data = (uintptr_t)rxq->mbufs[slot]->buf_addr + rxq->rest_len - len;

	rxq->ring[slot] = (struct mlx5_wqe_data_seg){
		.byte_count = rte_cpu_to_be_32(len),
		.lkey = likely(rxq->range_count == 1) ? rxq->ranges->lkey
						      : rdmapmd_rx_lkey(rxq, data),
		.addr = rte_cpu_to_be_64(data),
	};
}

static __rte_noinline struct rte_mbuf *
take_from_pool(struct rte_mempool *pool)
{
	return rte_mbuf_raw_alloc(pool);
}

/* Complete the next descriptor, one mbuf at a time. False if the pool ran out. */
static __rte_always_inline bool
post_one(struct rdmapmd_rxq *rxq, struct rte_mempool_cache *cache)
{
	size_t first = (rxq->posted & rxq->mask) << rxq->log_segs;
	size_t end = first + RTE_BIT32(rxq->log_segs);
	struct rte_mbuf **slots = rxq->mbufs;

	if (rxq->log_segs == 0)
		slots[first] = NULL;
	for (size_t slot = first; slot < end; slot++) {
		if (slots[slot] != NULL)
			continue;
		slots[slot] = cache != NULL && cache->len != 0 ? cache->objs[--cache->len]
							       : take_from_pool(rxq->pool);
		if (slots[slot] == NULL)
			return false;
		describe_slot(rxq, slot, slot == first);
	}
	rxq->posted++;
	return true;
}

/* Post up to @count single-segment descriptors, as far as the ring's end. */
static bool
post_bulk(struct rdmapmd_rxq *rxq, uint32_t count)
{
	uint32_t first = rxq->posted & rxq->mask;

	count = RTE_MIN(count, rxq->mask + 1 - first);
	if (rte_mempool_get_bulk(rxq->pool, (void **)&rxq->mbufs[first], count) != 0)
		return false;
	for (uint32_t slot = first; slot < first + count; slot++)
		describe_slot(rxq, slot, true);
	rxq->posted += count;
	return true;
}

/* Returns how many descriptors stay without buffers because the pool ran out. */
static uint32_t
post_vacant(struct rdmapmd_rxq *rxq)
{
	uint32_t target = rxq->posted + rx_vacant(rxq);
	struct rte_mempool_cache *cache = rdmapmd_pool_cache(rxq->pool);
	bool bulk = rxq->log_segs == 0;

	/* Stop where the vector refill can go on. */
	if (rxq->data_offset != 0 && rx_vacant(rxq) >= RX_REFILL_STEP)
		target -= target % RX_REFILL_STEP;
	while (rxq->posted != target) {
		bulk = bulk && post_bulk(rxq, target - rxq->posted);
		if (!bulk && !post_one(rxq, cache))
			break;
	}
	return target - rxq->posted;
}

/* The vector refill finds an mbuf's data without reading the mbuf, if the pool is that regular. */
static uint32_t
constant_data_offset(const struct rdmapmd_rxq *rxq)
{
	uintptr_t offset = RTE_PTR_DIFF(rxq->mbufs[0]->buf_addr, rxq->mbufs[0]);

	if (rxq->log_segs != 0 || rxq->range_count != 1 || offset > rxq->pool->elt_size ||
	    (rxq->blank.ol_flags & RTE_MBUF_F_EXTERNAL))
		return 0;
	for (uint32_t slot = 1; slot <= rxq->mask; slot++)
		if (RTE_PTR_DIFF(rxq->mbufs[slot]->buf_addr, rxq->mbufs[slot]) != offset)
			return 0;
	return offset + rxq->rest_len - rxq->first_len;
}

int
rdmapmd_rx_fill(struct rdmapmd_rxq *rxq)
{
	rxq->consumed = 0;
	rxq->posted = 0;
	rxq->data_offset = 0;
	if (rxq->striding != NULL)
		return rdmapmd_striding_fill(rxq);
	if (post_vacant(rxq) != 0) {
		rdmapmd_rx_empty(rxq);
		return -ENOMEM;
	}
	rxq->data_offset = constant_data_offset(rxq);
	return 0;
}

/* Is the mbuf in @slot ours? */
static bool
slot_is_held(const struct rdmapmd_rxq *rxq, uint32_t slot)
{
	if (rxq->log_segs != 0)
		return rxq->mbufs[slot] != NULL;
	return ((slot - rxq->consumed) & rxq->mask) < rxq->posted - rxq->consumed;
}

void
rdmapmd_rx_empty(struct rdmapmd_rxq *rxq)
{
	if (rxq->striding != NULL) {
		rdmapmd_striding_empty(rxq);
	} else {
		for (uint32_t slot = 0; slot < (rxq->mask + 1) << rxq->log_segs; slot++) {
			if (slot_is_held(rxq, slot))
				rte_mempool_put(rxq->pool, rxq->mbufs[slot]);
			rxq->mbufs[slot] = NULL;
		}
	}
	rxq->consumed = 0;
	rxq->posted = 0;
	rxq->refill_at = RX_REFILL_NEVER;
	rxq->started = false;
}

void
rdmapmd_rx_drain(struct rdmapmd_rxq *rxq)
{
	struct rx_completion completion;
	/* The completion that failed the queue is still the next one. */
	bool counted = rxq->failed;
	enum rx_poll poll;

	while ((poll = rx_poll(rxq, &completion)) != RX_POLL_NONE) {
		rxq->counters.missed +=
			poll == RX_POLL_PACKET && !(completion.byte_count & HW_STRIDING_FILLER);
		rxq->counters.errors += poll == RX_POLL_ERROR && !counted &&
					completion.cqe->syndrome != MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
		counted = false;
		rx_advance(rxq);
	}
	cq_release(&rxq->cq);
}

void
rdmapmd_rx_resume(struct rdmapmd_rxq *rxq)
{
	rxq->failed = false;
	rxq->started = true;
	rxq->refill_at = rxq->refill_threshold;
	rx_publish(rxq);
}

/* A reset leaves the NIC at descriptor 0 with nothing posted, so the ring starts over. */
static bool
recover(struct rdmapmd_rxq *rxq)
{
	if (!rdmapmd_reset_is_due(rxq->next_reset))
		return false;
	if (rdmapmd_control.reset_rxq(rxq->port_id, rxq->queue_id) != 0) {
		rxq->next_reset = rdmapmd_next_reset();
		return false;
	}
	rxq->next_reset = 0;
	rdmapmd_rx_drain(rxq);
	rdmapmd_rx_empty(rxq);
	rdmapmd_rx_resume(rxq);
	return true;
}

void
rdmapmd_rx_service(struct rdmapmd_rxq *rxq)
{
	if (unlikely(rxq->failed) && !recover(rxq))
		return;
	rxq->counters.no_mbuf +=
		rxq->striding != NULL ? rdmapmd_striding_post(rxq) : post_vacant(rxq);
	rx_publish(rxq);
}
