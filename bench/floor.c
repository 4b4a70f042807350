/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The floor: a stand-in for a driver and its NIC. Its bursts touch each cache line that no driver
 * can avoid, once, and ask for it as early as a driver could. They decode and encode nothing.
 */

#include <stdlib.h>
#include <sys/uio.h>

#include <rte_malloc.h>

#include "bench.h"

#define WQES_IN_LINE 4
#define MINIS_IN_LINE 8
#define AHEAD 32
/* Packets for each refill, and for each Tx completion. */
#define REFILL 32
#define COMPLETE 64

struct line {
	volatile uint32_t words[RTE_CACHE_LINE_MIN_SIZE / sizeof(uint32_t)];
};

/* The counters run free, and count packets or their places. */
struct floor {
	struct line rx_cqes[RING_SIZE];
	struct line rx_wqes[RING_SIZE / WQES_IN_LINE];
	struct line tx_wqes[RING_SIZE / WQES_IN_LINE];
	struct line tx_cqe;
	struct rte_mbuf *mbufs[RING_SIZE];
	struct rte_mempool *pool;
	uint32_t data_offset;
	bool data_is_used;
	bool sends;
	uint32_t arrived, announced, prefetched, received, refilled;
	uint32_t sent, completed;
};

#define RX_CQE(floor, i) (&(floor)->rx_cqes[(i) % RING_SIZE])
#define WQE(wqes, i) (&(wqes)[(i) % RING_SIZE / WQES_IN_LINE])

static bool
completes(const struct floor *floor, uint16_t count)
{
	return floor->sent % COMPLETE + RTE_ALIGN_CEIL(count, WQES_IN_LINE) >= COMPLETE;
}

static uint16_t
receive(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct floor *floor = queue;
	uint32_t first = floor->received % RING_SIZE;
	uint32_t i = floor->prefetched, end;

	/* Until the first CQE is there, the NIC may still write any of the lines. */
	if (floor->received == floor->announced && RX_CQE(floor, first)->words[0] == 0)
		return 0;
	floor->announced = floor->arrived;
	count = RTE_MIN(RTE_MIN((uint32_t)count, RING_SIZE - first),
			floor->announced - floor->received);
	end = floor->received +
	      RTE_MIN(count + (uint32_t)AHEAD, floor->announced - floor->received);
	for (uint32_t j = RTE_ALIGN_CEIL(i, MINIS_IN_LINE); j < end; j += MINIS_IN_LINE)
		rte_prefetch0(RX_CQE(floor, j));
	for (uint32_t j = i | (WQES_IN_LINE - 1); j < end; j += WQES_IN_LINE)
		rte_prefetch0(WQE(floor->rx_wqes, j));
#pragma GCC unroll 8
	for (i = floor->data_is_used ? i : end; i < end; i++)
		rte_prefetch0(RTE_PTR_ADD(floor->mbufs[i % RING_SIZE], floor->data_offset));
	floor->prefetched = end;
	for (i = 0; floor->sends && i < count; i += WQES_IN_LINE)
		rte_prefetch0(WQE(floor->tx_wqes, floor->sent + i));
	if (floor->sends && completes(floor, count))
		rte_prefetch0(&floor->tx_cqe);

	memcpy(packets, &floor->mbufs[first], count * sizeof(void *));
#pragma GCC unroll 8
	for (i = 0; i < count; i++) {
		packets[i]->packet_type = RTE_PTYPE_L3_IPV4;
		floor->rx_cqes[first + i].words[0] = 0;
	}
	floor->received += count;
	for (; floor->received - floor->refilled >= REFILL; floor->refilled += REFILL) {
		first = floor->refilled % RING_SIZE;
		if (rte_mempool_get_bulk(floor->pool, (void **)&floor->mbufs[first], REFILL) != 0)
			rte_exit(EXIT_FAILURE, "the floor's pool ran out\n");
		for (i = 0; i < REFILL; i += WQES_IN_LINE)
			WQE(floor->rx_wqes, first + i)->words[0] = 0;
	}
	return count;
}

static uint16_t
transmit(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct floor *floor = queue;

	if (completes(floor, count))
		(void)floor->tx_cqe.words[0];
	for (uint32_t i = 0; i < count; i += WQES_IN_LINE)
		WQE(floor->tx_wqes, floor->sent + i)->words[0] = 0;
#pragma GCC unroll 8
	for (uint32_t i = 0; i < count; i++)
		(void)*(volatile uint16_t *)&packets[i]->data_len;
	/* Each burst starts a WQE, and so a line. */
	floor->sent += RTE_ALIGN_CEIL(count, WQES_IN_LINE);
	/* A doorbell follows the WQEs. */
	rte_wmb();
	rte_mempool_put_bulk(floor->pool, (void **)packets, count);
	return count;
}

bool
floor_open(struct subject *subject)
{
	static void *no_callbacks[1];
	struct floor *floor = rte_zmalloc(NULL, sizeof(*floor), RTE_CACHE_LINE_SIZE);
	struct rte_mempool *pool = subject->traffic->pools[0];

	if (floor == NULL || rte_pktmbuf_alloc_bulk(pool, floor->mbufs, RING_SIZE) != 0) {
		rte_free(floor);
		return subject_fail(subject, "no memory for the floor");
	}
	floor->pool = pool;
	floor->sends = subject->traffic->load->program->sends;
	floor->data_is_used = subject->traffic->load->program->uses_data;
	floor->data_offset = rte_pktmbuf_mtod(floor->mbufs[0], char *) - (char *)floor->mbufs[0];
	subject->floor = floor;
	/* An unused port id lets the floor run the very loop that the drivers run. */
	subject->port = RTE_MAX_ETHPORTS - 1;
	rte_eth_fp_ops[subject->port] = (struct rte_eth_fp_ops){
		.rx_pkt_burst = receive,
		.tx_pkt_burst = transmit,
		.rxq = {(void **)&subject->floor, (void *)no_callbacks},
		.txq = {(void **)&subject->floor, (void *)no_callbacks},
	};
	return true;
}

void
floor_close(struct floor *floor)
{
	for (uint32_t i = floor->received; i != floor->refilled + RING_SIZE; i++)
		rte_pktmbuf_free(floor->mbufs[i % RING_SIZE]);
	rte_free(floor);
}

void
floor_inject(struct floor *floor, const struct rdmapmd_sim_frame *frames, unsigned int count)
{
	struct iovec touched[3 * MAX_BURST], *next = touched;

	RX_CQE(floor, floor->arrived)->words[0] = count;
	for (unsigned int i = 0; i < count; i++, floor->arrived++) {
		struct rte_mbuf *mbuf = floor->mbufs[floor->arrived % RING_SIZE];
		void *data = RTE_PTR_ADD(mbuf, floor->data_offset);

		*next++ = (struct iovec){memcpy(data, frames[i].data, frames[i].length),
					 frames[i].length};
		*next++ = (struct iovec){WQE(floor->rx_wqes, floor->arrived), 1};
		if (i == 0 || floor->arrived % MINIS_IN_LINE == 0)
			*next++ = (struct iovec){RX_CQE(floor, floor->arrived), 1};
	}
	rdmapmd_sim_touch(touched, next - touched);
}

void
floor_complete(struct floor *floor)
{
	struct iovec touched[MAX_BURST + 1] = {{&floor->tx_cqe, 1}}, *next = touched + 1;

	for (; floor->completed != floor->sent; floor->completed += WQES_IN_LINE)
		*next++ = (struct iovec){WQE(floor->tx_wqes, floor->completed), 1};
	rdmapmd_sim_touch(touched, next - touched);
}
