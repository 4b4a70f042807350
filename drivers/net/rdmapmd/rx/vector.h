/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The body of the vector Rx bursts, for WQEs of one segment. A byte shuffle turns a
 * completion into bytes 16 to 47 of its mbuf, which hold every field that a received packet needs,
 * and one store writes them. Anything unusual is left to the scalar code.
 *
 * An instruction set's file includes this last. It defines the type of those bytes (rx_fields), its
 * fields_*() operations, the share of them that each kind of CQE gives, post_mbufs() and RX_BURST.
 */
#ifndef RDMAPMD_RX_VECTOR_H
#define RDMAPMD_RX_VECTOR_H

#include "burst.h"
#include "decode.h"
#include "mbufs.h"
#include "mem/cache.h"
#include "supply.h"

#define FIELDS_OFFSET 16
#define FIELD(name) (offsetof(struct rte_mbuf, name) - FIELDS_OFFSET)
#define PKT_LEN_LANE 5

static_assert(FIELD(data_off) == 0 && FIELD(ol_flags) == 8 && FIELD(packet_type) == 16 &&
		      FIELD(pkt_len) == PKT_LEN_LANE * sizeof(uint32_t) && FIELD(data_len) == 24 &&
		      FIELD(vlan_tci) == 26 && FIELD(hash.rss) == 28,
	      "the shuffles assume this mbuf layout");

/* A stretch over which neither ring wraps. */
struct span {
	struct hw_cqe *cqes;
	struct rte_mbuf **mbufs;
	struct rte_mbuf **pkts;
	size_t count;
	uint8_t plain; /* op_own of an uncompressed packet in this pass */
};

static __rte_always_inline void
deliver(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i, rx_fields fields,
	rte_be32_t hash, const struct hw_cqe *cqe, unsigned int features)
{
	struct rte_mbuf *mbuf = span->mbufs[i];

	/* A slot that is stale or past the ring's end only wastes the prefetch. */
	rte_prefetch0_write(span->mbufs[i + RX_PREFETCH_AHEAD]);
	fields_store(RTE_PTR_ADD(mbuf, FIELDS_OFFSET), fields);
	span->pkts[i] = mbuf;
	if ((features & RX_HASH) && unlikely(hash == 0))
		mbuf->ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
	if (features & (RX_MARK | RX_TIMESTAMP))
		rx_describe_extras(ring, features, cqe, mbuf);
}

/* Take uncompressed packets from position @i on. Returns the position after them. */
static __rte_always_inline size_t
take_plain(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i, rx_fields mbuf_template,
	   rx_fields *sum, unsigned int features)
{
	const uint32_t header_mask = ring->header_mask;

	for (const struct hw_cqe *cqe = &span->cqes[i]; i < span->count; i++, cqe++) {
		rx_fields fields;

		if (cqe_op_own(cqe) != span->plain)
			break;
		/* The rest of the entry must not be read before its owner bit. */
		rte_io_rmb();
		if (unlikely(cqe->tunnel & HW_TUNNEL_PRESENT))
			break;
		fields = plain_fields(cqe, header_mask, features & RX_HASH);
		fields = fields_add(fields, mbuf_template);
		*sum = fields_add(*sum, fields);
		deliver(ring, span, i, fields, cqe->hash, cqe, features);
	}
	return i;
}

static __rte_always_inline void
deliver_mini(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i, size_t mini,
	     rx_fields fields, unsigned int features)
{
	deliver(ring, span, i, fields, ring->minis[mini].hash, &ring->title, features);
	span->cqes[i].op_own = HW_CQE_INVALID; /* as in rx_advance() */
}

/* Take packets of the current run from position @i on. Returns the position after them. */
static __rte_always_inline size_t
take_run(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i, rx_fields mbuf_template,
	 rx_fields *sum, unsigned int features)
{
	const rx_fields shared =
		fields_add(mbuf_template, title_fields(&ring->title, ring->header_mask));
	size_t end = i + RTE_MIN(span->count - i, (size_t)ring->run_left);
	uint32_t done = ring->run_done;

	ring->run_left -= end - i;
	ring->run_done += end - i;
	while (i < end) {
		size_t count = RTE_MIN(end - i, HW_MINIS - done % HW_MINIS);

		rx_run_fetch(ring, ring->cq.index + i, done);
		if (count == HW_MINIS) {
			rx_fields eight[HW_MINIS];

			*sum = fields_add(*sum, minis_fields(ring->minis, shared, eight));
#define DELIVER(j) deliver_mini(ring, span, i + (j), j, eight[j], features)
			DELIVER(0), DELIVER(1), DELIVER(2), DELIVER(3);
			DELIVER(4), DELIVER(5), DELIVER(6), DELIVER(7);
		} else {
			for (size_t j = 0; j < count; j++) {
				size_t mini = done % HW_MINIS + j;
				rx_fields fields =
					fields_add(shared, mini_fields(&ring->minis[mini]));

				*sum = fields_add(*sum, fields);
				deliver_mini(ring, span, i + j, mini, fields, features);
			}
		}
		i += count;
		done += count;
	}
	return i;
}

/* Take packets until the span ends, or a completion is missing or unusual. */
static __rte_always_inline size_t
take_span(struct rdmapmd_rx_ring *ring, const struct span *span, unsigned int features)
{
	static const uint64_t hashed[] = {0, RTE_MBUF_F_RX_RSS_HASH, 0, 0};
	rx_fields mbuf_template = fields_load(&ring->mbuf_template);
	rx_fields sum = {0};
	size_t i = 0;

	if (features & RX_HASH)
		mbuf_template = fields_add(mbuf_template, fields_load(hashed));
	do {
		if (ring->run_left == 0) {
			i = take_plain(ring, span, i, mbuf_template, &sum, features);
			if (i == span->count ||
			    cqe_op_own(&span->cqes[i]) != (span->plain | HW_CQE_COMPRESSED))
				break;
			rte_io_rmb();
			rx_run_begin(ring, &span->cqes[i]);
		}
		if (unlikely(ring->title.tunnel & HW_TUNNEL_PRESENT))
			break;
		i = take_run(ring, span, i, mbuf_template, &sum, features);
	} while (i < span->count);
	ring->cq.index += i;
	ring->consumed += i;
	ring->counters.packets += i;
	ring->counters.bytes += (uint32_t)fields_word(sum, PKT_LEN_LANE);
	return i;
}

/* Fill the vacant WQEs before the ring's end, straight from the cache if it has enough. */
static __rte_always_inline bool
refill_regular(struct rdmapmd_rx_ring *ring)
{
	size_t first = ring->posted & ring->mask;
	size_t count = RTE_MIN((size_t)rx_vacant(ring), ring->mask + 1 - first);
	void **source;

	count -= count % RX_REFILL_STEP;
	if (unlikely(count == 0))
		return false;
	source = rdmapmd_cache_take(rdmapmd_pool_cache(ring->pool), count);
	if (unlikely(source == NULL)) {
		source = (void **)&ring->mbufs[first];
		if (rdmapmd_mbufs_get(ring->pool, &ring->mbufs[first], count) != 0)
			return false;
	}
	post_mbufs(source, &ring->mbufs[first], &ring->wqes[first], count,
		   *(unaligned_uint64_t *)&ring->wqes[first], ring->data_offset);
	ring->posted += count;
	rx_publish(ring);
	return true;
}

static __rte_noinline uint16_t
refill(struct rdmapmd_rx_ring *ring, uint16_t received)
{
	do {
		if (unlikely(ring->data_offset == 0 || ring->failed || !refill_regular(ring))) {
			rdmapmd_rx_service(ring);
			break;
		}
	} while (rx_vacant(ring) >= ring->refill_at);
	return received;
}

static __rte_always_inline bool
has_completion(const struct rdmapmd_rx_ring *ring)
{
	return ring->run_left != 0 || cq_peek(&ring->cq, ring->cq.index) != NULL;
}

static __rte_always_inline uint16_t
finish(struct rdmapmd_rx_ring *ring, uint16_t received)
{
	return rx_vacant(ring) >= ring->refill_at ? refill(ring, received) : received;
}

static __rte_always_inline uint16_t
receive(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, size_t count, unsigned int features)
{
	size_t received = 0;

	while (received < count) {
		size_t cqe = ring->cq.index & ring->cq.mask;
		size_t slot = ring->consumed & ring->mask;
		size_t to_wrap = RTE_MIN(ring->cq.mask - cqe, ring->mask - slot) + 1;
		struct span span = {
			.cqes = &ring->cq.entries[cqe],
			.mbufs = &ring->mbufs[slot],
			.pkts = &pkts[received],
			.count = RTE_MIN(count - received, to_wrap),
			.plain = MLX5_CQE_RESP_SEND << 4 | cq_owner(&ring->cq, ring->cq.index),
		};
		size_t taken = take_span(ring, &span, features);

		received += taken;
		if (taken == span.count)
			continue;
		if (!has_completion(ring) || rdmapmd_rx_burst_scalar(ring, &pkts[received], 1) == 0)
			break;
		received++;
	}
	return finish(ring, received);
}

#define RECEIVE(name, features)                                                                   \
	static __rte_noinline uint16_t name(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, \
					    uint16_t count)                                       \
	{                                                                                         \
		return receive(ring, pkts, count, features);                                      \
	}
RECEIVE(receive_plain, 0)
RECEIVE(receive_hashed, RX_HASH)
RECEIVE(receive_any, ring->features)

uint16_t
RX_BURST(void *queue, struct rte_mbuf **pkts, uint16_t count)
{
	struct rdmapmd_rx_ring *ring = queue;
	unsigned int features;

	if (!has_completion(ring))
		return finish(ring, 0);
	features = atomic_load_explicit(&ring->features, memory_order_relaxed);
	if (features == 0)
		return receive_plain(ring, pkts, count);
	return (features == RX_HASH ? receive_hashed : receive_any)(ring, pkts, count);
}

#endif
