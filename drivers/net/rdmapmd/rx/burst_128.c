/* SPDX-License-Identifier: BSD-3-Clause */
/* The Rx burst for SSE and NEON. */
#include "os/v128.h"

#ifdef RDMAPMD_HAS_V128
#include "decode.h"

typedef struct halves {
	v128 flags; /* and the bytes before them */
	v128 rest;
} rx_fields;

#define Z (-1) /* a shuffle index that gives zero */
#define fields_flags(fields) v128_lane32((fields).flags, 2)
#define fields_word(fields, lane) v128_lane32((fields).rest, (lane) - 4)

static __rte_always_inline rx_fields
fields_load(const void *address)
{
	return (struct halves){v128_load(address), v128_load(RTE_PTR_ADD(address, sizeof(v128)))};
}

static __rte_always_inline void
fields_store(void *address, rx_fields fields)
{
	v128_store(address, fields.flags);
	v128_store(RTE_PTR_ADD(address, sizeof(v128)), fields.rest);
}

static __rte_always_inline rx_fields
fields_add(rx_fields a, rx_fields b)
{
	return (struct halves){v128_add32(a.flags, b.flags), v128_add32(a.rest, b.rest)};
}

static __rte_always_inline rx_fields
fields_or(rx_fields a, rx_fields b)
{
	return (struct halves){a.flags | b.flags, a.rest | b.rest};
}

static __rte_always_inline rx_fields
fields_of(uint64_t ol_flags, uint32_t packet_type, uint16_t vlan)
{
	return (struct halves){v128_from64(0, ol_flags),
			       v128_from64(packet_type, (uint64_t)vlan << 16)};
}

/* The words are: header info, byte count, headers and VLAN tag, hash. */
static __rte_always_inline rx_fields
plain_fields(const struct hw_cqe *cqe, uint32_t header_mask, bool hash)
{
	v128 words = v128_load(rx_header_info(cqe, header_mask));
	uint32_t vlan;

	memcpy(&vlan, &cqe->headers, sizeof(vlan));
	words = v128_with32(v128_with32(words, cqe->byte_count, 1), vlan, 2);
	words = hash ? v128_with32(words, cqe->hash, 3) : words;
	return (struct halves){
		v128_shuffle(words, v128_bytes(Z, Z, Z, Z, Z, Z, Z, Z, 0, 1, Z, Z, Z, Z, Z, Z)),
		v128_shuffle(words,
			     hash ? v128_bytes(2, 3, Z, Z, 7, 6, Z, Z, 7, 6, 11, 10, 15, 14, 13, 12)
				  : v128_bytes(2, 3, Z, Z, 7, 6, Z, Z, 7, 6, 11, 10, Z, Z, Z, Z)),
	};
}

static __rte_always_inline rx_fields
mini_fields(const struct hw_mini_cqe *mini)
{
	return (struct halves){
		.rest = v128_shuffle(v128_load64(mini),
				     v128_bytes(Z, Z, Z, Z, 7, 6, Z, Z, 7, 6, Z, Z, 3, 2, 1, 0))};
}

static __rte_always_inline void
post_two(void **source, struct rte_mbuf **slots, struct hw_data_seg *wqes, v128 len_lkey,
	 v128 data_offset)
{
	v128 mbufs = v128_load(source);
	v128 data = v128_shuffle(v128_add64(mbufs, data_offset),
				 v128_bytes(7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8));

	v128_store(slots, mbufs);
	v128_store(&wqes[0], v128_zip_lo64(len_lkey, data));
	v128_store(&wqes[1], v128_zip_hi64(len_lkey, data));
}

static __rte_always_inline void
post_four(void **source, struct rte_mbuf **slots, struct hw_data_seg *wqes, uint64_t len_lkey,
	  uint64_t data_offset)
{
	post_two(source, slots, wqes, v128_from64(len_lkey, len_lkey),
		 v128_from64(data_offset, data_offset));
	post_two(source + 2, slots + 2, wqes + 2, v128_from64(len_lkey, len_lkey),
		 v128_from64(data_offset, data_offset));
}

#define RX_BURST rdmapmd_rx_burst_128
#include "vector.h"
#endif
