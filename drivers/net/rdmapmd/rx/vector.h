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

/* As take_mini(), for all of ring->run.minis. */
static __rte_always_inline void take_minis(struct rdmapmd_rx_ring *ring, const struct span *span,
					   size_t i, __m256i shared, __m256i *sum,
					   unsigned int features);

/* Post mbufs, a multiple of RX_REFILL_STEP, as post_four() does. */
static __rte_always_inline void post_mbufs(const struct refill *refill, size_t count);

/* Load 16 bytes of a CQE, so that the word at @offset is in lane @lane. */
#define LOAD_WORD(cqe, offset, lane) \
	_mm_loadu_si128(             \
		(const __m128i *)((const char *)(cqe) + (offset) - (lane) * sizeof(uint32_t)))

/* Both halves get the words: header info, byte count, headers and VLAN tag, hash. */
static __rte_always_inline __m256i
gather_words(const struct hw_cqe *cqe, uint32_t header_mask, bool hash)
{
	__m128i words = LOAD_WORD(cqe, offsetof(struct hw_cqe, headers), 2);

	words = _mm_blend_epi32(words, LOAD_WORD(cqe, offsetof(struct hw_cqe, byte_count), 1), 2);
	words = _mm_blend_epi32(words, LOAD_WORD(rx_header_info(cqe, header_mask), 0, 0), 1);
	if (hash)
		words = _mm_blend_epi32(words, LOAD_WORD(cqe, offsetof(struct hw_cqe, hash), 3), 8);
	return _mm256_set_m128i(words, words);
}

static __rte_always_inline void
deliver(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i, __m256i fields,
	rte_be32_t hash, const struct hw_cqe *cqe, unsigned int features)
{
	struct rte_mbuf *mbuf = span->mbufs[i];

	/* A slot that is stale or past the ring's end only wastes the prefetch. */
	__builtin_prefetch(span->mbufs[i + RX_PREFETCH_AHEAD], 1);

	_mm256_storeu_si256(RTE_PTR_ADD(mbuf, FIELDS_OFFSET), fields);
	span->pkts[i] = mbuf;
	if ((features & RX_HASH) && unlikely(hash == 0))
		mbuf->ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
	if (features & (RX_MARK | RX_TIMESTAMP))
		rx_describe_extras(ring, features, cqe, mbuf);
}

/* Take uncompressed packets from position @i on. Returns the position after them. */
static __rte_always_inline size_t
take_plain(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i, __m256i mbuf_template,
	   __m256i *sum, unsigned int features)
{
	const uint32_t header_mask = ring->header_mask;

	for (const struct hw_cqe *cqe = &span->cqes[i]; i < span->count; i++, cqe++) {
		__m256i fields;

		if (cqe_op_own(cqe) != span->plain)
			break;
		/* The rest of the entry must not be read before its owner bit. */
		rte_io_rmb();
		if (unlikely(cqe->tunnel & HW_TUNNEL_PRESENT))
			break;
		fields = plain_fields(cqe, header_mask, features & RX_HASH);
		fields = _mm256_add_epi32(fields, mbuf_template);
		*sum = _mm256_add_epi32(*sum, fields);
		deliver(ring, span, i, fields, cqe->hash, cqe, features);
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
take_mini(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i,
	  const struct hw_mini_cqe *mini, __m256i shared, __m256i *sum, unsigned int features)
{
	const __m256i place = _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z,
					       Z, Z, 7, 6, Z, Z, 7, 6, Z, Z, 3, 2, 1, 0);
	__m256i fields = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)mini));

	fields = _mm256_add_epi32(_mm256_shuffle_epi8(fields, place), shared);
	*sum = _mm256_add_epi32(*sum, fields);
	deliver(ring, span, i, fields, mini->hash, &ring->run.title, features);
	invalidate(span, i);
}

/* Take packets of the current run from position @i on. Returns the position after them. */
static __rte_always_inline size_t
take_run(struct rdmapmd_rx_ring *ring, const struct span *span, size_t i, __m256i mbuf_template,
	 __m256i *sum, unsigned int features)
{
	const __m256i place = _mm256_setr_epi8(Z, Z, Z, Z, Z, Z, Z, Z, 0, 1, Z, Z, Z, Z, Z, Z, 2, 3,
					       Z, Z, Z, Z, Z, Z, Z, Z, 11, 10, Z, Z, Z, Z);
	const __m256i shared = _mm256_add_epi32(
		mbuf_template,
		_mm256_shuffle_epi8(gather_words(&ring->run.title, ring->header_mask, false),
				    place));
	size_t end = i + RTE_MIN(span->count - i, (size_t)ring->run_left);
	uint32_t done = ring->run_done;

	ring->run_left -= end - i;
	ring->run_done += end - i;
	while (i < end) {
		const struct hw_mini_cqe *mini = &ring->run.minis[done % HW_MINIS];
		size_t count = RTE_MIN(end - i, HW_MINIS - done % HW_MINIS);

		rx_run_fetch(ring, ring->cq.index + i, done);
		if (count == HW_MINIS) {
			take_minis(ring, span, i, shared, sum, features);
		} else {
			for (size_t j = 0; j < count; j++)
				take_mini(ring, span, i + j, &mini[j], shared, sum, features);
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
	__m256i mbuf_template = _mm256_loadu_si256((const __m256i *)&ring->mbuf_template);
	__m256i sum = _mm256_setzero_si256();
	size_t i = 0;

	if (features & RX_HASH)
		mbuf_template = _mm256_or_si256(
			mbuf_template, _mm256_setr_epi64x(0, RTE_MBUF_F_RX_RSS_HASH, 0, 0));
	do {
		if (ring->run_left == 0) {
			i = take_plain(ring, span, i, mbuf_template, &sum, features);
			if (i == span->count ||
			    cqe_op_own(&span->cqes[i]) != (span->plain | HW_CQE_COMPRESSED))
				break;
			rte_io_rmb();
			rx_run_begin(ring, &span->cqes[i]);
		}
		if (unlikely(ring->run.title.tunnel & HW_TUNNEL_PRESENT))
			break;
		i = take_run(ring, span, i, mbuf_template, &sum, features);
	} while (i < span->count);
	ring->cq.index += i;
	ring->consumed += i;
	ring->counters.packets += i;
	ring->counters.bytes += (uint32_t)_mm256_extract_epi32(sum, PKT_LEN_LANE);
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
refill_regular(struct rdmapmd_rx_ring *ring)
{
	struct rte_mempool_cache *cache = rdmapmd_pool_cache(ring->pool);
	size_t first = ring->posted & ring->mask;
	size_t count = RTE_MIN((size_t)rx_vacant(ring), ring->mask + 1 - first);
	struct refill refill = {
		.source = (void **)&ring->mbufs[first],
		.slots = &ring->mbufs[first],
		.descriptors = &ring->wqes[first],
	};

	count -= count % RX_REFILL_STEP;
	if (unlikely(count == 0))
		return false;
	if (likely(cache != NULL && cache->len >= count)) {
		cache->len -= count;
		refill.source = &cache->objs[cache->len];
	} else if (get_bulk(ring->pool, refill.source, count) != 0) {
		return false;
	}
	refill.data_offset = _mm256_set1_epi64x(ring->data_offset);
	refill.len_lkey =
		_mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)refill.descriptors));
	post_mbufs(&refill, count);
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
		int got;

		received += taken;
		if (taken == span.count)
			continue;
		got = has_completion(ring) ? rdmapmd_rx_one(ring, &pkts[received]) : -1;
		if (got < 0)
			break;
		received += got;
	}
	return finish(ring, received);
}

static __rte_noinline uint16_t
receive_plain(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(ring, pkts, count, 0);
}

static __rte_noinline uint16_t
receive_hashed(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count)
{
	return receive(ring, pkts, count, RX_HASH);
}

static __rte_noinline uint16_t
receive_any(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count,
	    unsigned int features)
{
	return receive(ring, pkts, count, features);
}

static __rte_always_inline uint16_t
rx_burst(struct rdmapmd_rx_ring *ring, struct rte_mbuf **pkts, uint16_t count)
{
	unsigned int features;

	if (!has_completion(ring))
		return finish(ring, 0);
	features = atomic_load_explicit(&ring->features, memory_order_relaxed);
	if (features == 0)
		return receive_plain(ring, pkts, count);
	if (features == RX_HASH)
		return receive_hashed(ring, pkts, count);
	return receive_any(ring, pkts, count, features);
}

#endif
