/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The body of the vector Rx bursts, for descriptors of one segment. A byte shuffle turns a
 * completion into bytes 16 to 47 of its mbuf, which hold every field that a received packet needs,
 * and one store writes them. Anything unusual is left to the scalar code.
 *
 * A file includes this once, and defines the three steps that depend on the vector width.
 */
#ifndef RDMAPMD_RX_VECTOR_H
#define RDMAPMD_RX_VECTOR_H

#include "decode.h"

#define FIELDS_OFFSET 16
#define FIELD(name) (offsetof(struct rte_mbuf, name) - FIELDS_OFFSET)
#define PKT_LEN_LANE 5

static_assert(FIELD(data_off) == 0 && FIELD(ol_flags) == 8 && FIELD(packet_type) == 16 &&
		      FIELD(pkt_len) == PKT_LEN_LANE * sizeof(uint32_t) && FIELD(data_len) == 24 &&
		      FIELD(vlan_tci) == 26 && FIELD(hash.rss) == 28,
	      "the shuffles assume this mbuf layout");

#define Z (-1) /* a shuffle index that gives zero */

struct refill {
	void **source;
	struct rte_mbuf **slots;
	struct mlx5_wqe_data_seg *descriptors;
	__m256i data_offset;
	__m256i len_lkey;
};

/* A stretch over which neither ring wraps. */
struct span {
	struct hw_cqe *cqes;
	struct rte_mbuf **mbufs;
	struct rte_mbuf **pkts;
	size_t count;
	uint8_t plain; /* op_own of an uncompressed packet in this pass */
};

/* An uncompressed packet's share of its mbuf's fields. */
static __rte_always_inline __m256i plain_fields(const struct hw_cqe *cqe, uint32_t header_mask,
						bool hash);

/* As take_mini(), for all of rxq->run.minis. */
static __rte_always_inline void take_minis(struct rdmapmd_rxq *rxq, const struct span *span,
					   size_t i, __m256i shared, __m256i *sum,
					   unsigned int features);

/* Post mbufs, a multiple of RX_REFILL_STEP, as post_four() does. */
static __rte_always_inline void post_mbufs(const struct refill *refill, size_t count);

/* Load 16 bytes of a CQE, so that the word at @offset is in lane @lane. */
#define LOAD_WORD(cqe, offset, lane) \
	_mm_loadu_si128(             \
		(const __m128i *)((const char *)(cqe) + (offset) - (lane) * sizeof(uint32_t)))

/* Both halves get the words: meaning, byte count, headers and VLAN tag, hash. */
static __rte_always_inline __m256i
gather_words(const struct hw_cqe *cqe, uint32_t header_mask, bool hash)
{
	__m128i words = LOAD_WORD(cqe, offsetof(struct hw_cqe, headers), 2);

	words = _mm_blend_epi32(words, LOAD_WORD(cqe, offsetof(struct hw_cqe, byte_count), 1), 2);
	words = _mm_blend_epi32(words, LOAD_WORD(rx_meaning(cqe, header_mask), 0, 0), 1);
	if (hash)
		words = _mm_blend_epi32(words, LOAD_WORD(cqe, offsetof(struct hw_cqe, hash), 3), 8);
	return _mm256_set_m128i(words, words);
}

static __rte_always_inline void
deliver(struct rdmapmd_rxq *rxq, const struct span *span, size_t i, __m256i fields, rte_be32_t hash,
	const struct hw_cqe *cqe, unsigned int features)
{
	struct rte_mbuf *mbuf = span->mbufs[i];

	/* A slot that is stale or past the ring's end only wastes the prefetch. */
	__builtin_prefetch(span->mbufs[i + RX_PREFETCH_AHEAD], 1);

	_mm256_storeu_si256(RTE_PTR_ADD(mbuf, FIELDS_OFFSET), fields);
	span->pkts[i] = mbuf;
	if ((features & RX_HASH) && unlikely(hash == 0))
		mbuf->ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
	if (features & (RX_MARK | RX_TIMESTAMP))
		rx_describe_extras(rxq, features, cqe, mbuf);
}

/* Take uncompressed packets from position @i on. Returns the position after them. */
static __rte_always_inline size_t
take_plain(struct rdmapmd_rxq *rxq, const struct span *span, size_t i, __m256i blank, __m256i *sum,
	   unsigned int features)
{
	const uint32_t header_mask = rxq->header_mask;

	for (const struct hw_cqe *cqe = &span->cqes[i]; i < span->count; i++, cqe++) {
		__m256i fields;

		if (cqe_op_own(cqe) != span->plain)
			break;
		/* The rest of the entry must not be read before its owner bit. */
		rte_io_rmb();
		if (unlikely(cqe->tunnel & HW_TUNNEL_PRESENT))
			break;
		fields = plain_fields(cqe, header_mask, features & RX_HASH);
		fields = _mm256_add_epi32(fields, blank);
		*sum = _mm256_add_epi32(*sum, fields);
		deliver(rxq, span, i, fields, cqe->hash, cqe, features);
	}
	return i;
}

/* As in rx_advance(). */
static __rte_always_inline void
invalidate(const struct span *span, size_t i)
{
	span->cqes[i].op_own = HW_CQE_INVALID;
}

/* Take a compressed packet. @shared is what its run has in common. */
static __rte_always_inline void
take_mini(struct rdmapmd_rxq *rxq, const struct span *span, size_t i,
	  const struct hw_mini_cqe *mini, __m256i shared, __m256i *sum, unsigned int features)
{
	const __m256i place = _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z,
					       Z, Z, 7, 6, Z, Z, 7, 6, Z, Z, 3, 2, 1, 0);
	__m256i fields = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)mini));

	fields = _mm256_add_epi32(_mm256_shuffle_epi8(fields, place), shared);
	*sum = _mm256_add_epi32(*sum, fields);
	deliver(rxq, span, i, fields, mini->hash, &rxq->run.title, features);
	invalidate(span, i);
}

/* Take packets of the current run from position @i on. Returns the position after them. */
static __rte_always_inline size_t
take_run(struct rdmapmd_rxq *rxq, const struct span *span, size_t i, __m256i blank, __m256i *sum,
	 unsigned int features)
{
	const __m256i place = _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, 0, 1, Z, Z, Z, Z, Z, Z, 2, 3,
					       Z, Z, Z, Z, Z, Z, Z, Z, 11, 10, Z, Z, Z, Z);
	const __m256i shared = _mm256_add_epi32(
		blank,
		_mm256_shuffle_epi8(gather_words(&rxq->run.title, rxq->header_mask, false), place));
	size_t end = i + RTE_MIN(span->count - i, (size_t)rxq->run_left);
	uint32_t done = rxq->run_done;

	rxq->run_left -= end - i;
	rxq->run_done += end - i;
	while (i < end) {
		const struct hw_mini_cqe *mini = &rxq->run.minis[done % HW_MINIS];
		size_t count = RTE_MIN(end - i, HW_MINIS - done % HW_MINIS);

		rx_run_fetch(rxq, rxq->cq.index + i, done);
		if (count == HW_MINIS) {
			take_minis(rxq, span, i, shared, sum, features);
		} else {
			for (size_t j = 0; j < count; j++)
				take_mini(rxq, span, i + j, &mini[j], shared, sum, features);
		}
		i += count;
		done += count;
	}
	return i;
}

/* Take packets until the span ends, or a completion is missing or unusual. */
static __rte_always_inline size_t
take_span(struct rdmapmd_rxq *rxq, const struct span *span, unsigned int features)
{
	__m256i blank = _mm256_loadu_si256((const __m256i *)&rxq->blank);
	__m256i sum = _mm256_setzero_si256();
	size_t i = 0;

	if (features & RX_HASH)
		blank = _mm256_or_si256(blank, _mm256_setr_epi64x(0, RTE_MBUF_F_RX_RSS_HASH, 0, 0));
	do {
		if (rxq->run_left == 0) {
			i = take_plain(rxq, span, i, blank, &sum, features);
			if (i == span->count ||
			    cqe_op_own(&span->cqes[i]) != (span->plain | HW_CQE_COMPRESSED))
				break;
			rte_io_rmb();
			rx_run_begin(rxq, &span->cqes[i]);
		}
		if (unlikely(rxq->run.title.tunnel & HW_TUNNEL_PRESENT))
			break;
		i = take_run(rxq, span, i, blank, &sum, features);
	} while (i < span->count);
	rxq->cq.index += i;
	rxq->consumed += i;
	rxq->counters.packets += i;
	rxq->counters.bytes += (uint32_t)_mm256_extract_epi32(sum, PKT_LEN_LANE);
	return i;
}

static __rte_noinline int
get_bulk(struct rte_mempool *pool, void **mbufs, unsigned int count)
{
	return rte_mempool_get_bulk(pool, mbufs, count);
}

static __rte_always_inline __m256i
swap_addresses(void)
{
	return _mm256_broadcastsi128_si256(
		_mm_setr_epi8(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8));
}

/* Post four mbufs without touching them. */
static __rte_always_inline void
post_four(const struct refill *refill, size_t i)
{
	__m256i mbufs = _mm256_loadu_si256((const __m256i *)&refill->source[i]);
	__m256i data = _mm256_shuffle_epi8(mbufs + refill->data_offset, swap_addresses());
	__m256i *descriptors = (__m256i *)&refill->descriptors[i];

	data = _mm256_permute4x64_epi64(data, _MM_SHUFFLE(3, 1, 2, 0));
	_mm256_storeu_si256((__m256i *)&refill->slots[i], mbufs);
	_mm256_storeu_si256(&descriptors[0], _mm256_unpacklo_epi64(refill->len_lkey, data));
	_mm256_storeu_si256(&descriptors[1], _mm256_unpackhi_epi64(refill->len_lkey, data));
}

/* Fill the vacant descriptors before the ring's end, straight from the cache if it has enough. */
static __rte_always_inline bool
refill_regular(struct rdmapmd_rxq *rxq)
{
	struct rte_mempool_cache *cache = rdmapmd_pool_cache(rxq->pool);
	size_t first = rxq->posted & rxq->mask;
	size_t count = RTE_MIN((size_t)rx_vacant(rxq), rxq->mask + 1 - first);
	struct refill refill = {
		.source = (void **)&rxq->mbufs[first],
		.slots = &rxq->mbufs[first],
		.descriptors = &rxq->ring[first],
	};

	count -= count % RX_REFILL_STEP;
	if (unlikely(count == 0))
		return false;
	if (likely(cache != NULL && cache->len >= count)) {
		cache->len -= count;
		refill.source = &cache->objs[cache->len];
	} else if (get_bulk(rxq->pool, refill.source, count) != 0) {
		return false;
	}
	refill.data_offset = _mm256_set1_epi64x(rxq->data_offset);
	refill.len_lkey =
		_mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)refill.descriptors));
	post_mbufs(&refill, count);
	rxq->posted += count;
	rx_publish(rxq);
	return true;
}

static __rte_noinline uint16_t
refill(struct rdmapmd_rxq *rxq, uint16_t received)
{
	do {
		if (unlikely(rxq->data_offset == 0 || rxq->failed || !refill_regular(rxq))) {
			rdmapmd_rx_service(rxq);
			break;
		}
	} while (rx_vacant(rxq) >= rxq->refill_at);
	return received;
}

static __rte_always_inline bool
has_completion(const struct rdmapmd_rxq *rxq)
{
	return rxq->run_left != 0 || cq_peek(&rxq->cq, rxq->cq.index) != NULL;
}

static __rte_always_inline uint16_t
finish(struct rdmapmd_rxq *rxq, uint16_t received)
{
	return rx_vacant(rxq) >= rxq->refill_at ? refill(rxq, received) : received;
}

static __rte_always_inline uint16_t
receive(struct rdmapmd_rxq *rxq, struct rte_mbuf **pkts, size_t count, unsigned int features)
{
	size_t received = 0;

	while (received < count) {
		size_t cqe = rxq->cq.index & rxq->cq.mask;
		size_t slot = rxq->consumed & rxq->mask;
		size_t to_wrap = RTE_MIN(rxq->cq.mask - cqe, rxq->mask - slot) + 1;
		struct span span = {
			.cqes = &rxq->cq.entries[cqe],
			.mbufs = &rxq->mbufs[slot],
			.pkts = &pkts[received],
			.count = RTE_MIN(count - received, to_wrap),
			.plain = MLX5_CQE_RESP_SEND << 4 | cq_owner(&rxq->cq, rxq->cq.index),
		};
		size_t taken = take_span(rxq, &span, features);
		int got;

		received += taken;
		if (taken == span.count)
			continue;
		got = has_completion(rxq) ? rdmapmd_rx_one(rxq, &pkts[received]) : -1;
		if (got < 0)
			break;
		received += got;
	}
	return finish(rxq, received);
}

static __rte_noinline uint16_t
receive_plain(struct rdmapmd_rxq *rxq, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(rxq, pkts, count, 0);
}

static __rte_noinline uint16_t
receive_hashed(struct rdmapmd_rxq *rxq, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(rxq, pkts, count, RX_HASH);
}

static __rte_noinline uint16_t
receive_any(struct rdmapmd_rxq *rxq, struct rte_mbuf **pkts, uint16_t count, unsigned int features)
{
	return receive(rxq, pkts, count, features);
}

static __rte_always_inline uint16_t
rx_burst(struct rdmapmd_rxq *rxq, struct rte_mbuf **pkts, uint16_t count)
{
	unsigned int features;

	if (!has_completion(rxq))
		return finish(rxq, 0);
	features = atomic_load_explicit(&rxq->features, memory_order_relaxed);
	if (features == 0)
		return receive_plain(rxq, pkts, count);
	if (features == RX_HASH)
		return receive_hashed(rxq, pkts, count);
	return receive_any(rxq, pkts, count, features);
}

#endif
