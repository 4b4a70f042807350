/* SPDX-License-Identifier: BSD-3-Clause */

/* The floor: the mempool's get and put, and the mbuf fields that any driver writes or reads. */

#include "bench.h"

/* The 16 bytes at rearm_data, and those at rx_descriptor_fields1: a store each. */
typedef uint64_t mbuf_fields __attribute__((vector_size(16), may_alias));

uint16_t
floor_rx(struct rte_mempool *pool, struct rte_mbuf **packets, uint16_t count, int size)
{
	struct rte_mbuf model = {
		.data_off = RTE_PKTMBUF_HEADROOM,
		.refcnt = 1,
		.nb_segs = 1,
		.pkt_len = size,
		.data_len = size,
	};
	const size_t rearm = offsetof(struct rte_mbuf, data_off);
	const size_t lengths = offsetof(struct rte_mbuf, packet_type);
	const mbuf_fields rearm_fields = *(mbuf_fields *)((char *)&model + rearm);
	const mbuf_fields length_fields = *(mbuf_fields *)((char *)&model + lengths);

	if (rte_mempool_get_bulk(pool, (void **)packets, count) != 0)
		return 0;
#pragma GCC unroll 8
	for (unsigned int i = 0; i < count; i++) {
		char *mbuf = (char *)packets[i];

		*(mbuf_fields *)(mbuf + rearm) = rearm_fields;
		*(mbuf_fields *)(mbuf + lengths) = length_fields;
	}
	return count;
}

uint16_t
floor_tx(struct rte_mbuf **packets, uint16_t count)
{
#pragma GCC unroll 8
	for (unsigned int i = 0; i < count; i++) {
		const struct rte_mbuf *mbuf = packets[i];

		/* Keeps the loads that a descriptor would be made from. */
		__asm__ volatile("" : : "r"(rte_pktmbuf_mtod(mbuf, char *)), "r"(mbuf->data_len));
	}
	rte_mempool_put_bulk(packets[0]->pool, (void **)packets, count);
	return count;
}
