/* SPDX-License-Identifier: BSD-3-Clause */
/* The transmit data path. */
#ifndef RDMAPMD_TX_H
#define RDMAPMD_TX_H

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "mem/cache.h"
#include "mem/mp2mr.h"
#include "mem/upcalls.h"
#include "nic/counters.h"
#include "nic/cq.h"
#include "nic/wqe.h"

/* What a descriptor has left beside the longest inline header. */
#define TX_MAX_SEGS (HW_MAX_SEGS - HW_HEAD_SEGS - HW_MAX_TSO_HEADER / HW_SEG)
#define TX_MIN_LEN RTE_ETHER_HDR_LEN

/* Both rings are written past their end, and the excess is then moved to their start. */
#define TX_MBUF_SLACK 64u
static_assert(TX_MBUF_SLACK >= TX_MAX_SEGS && TX_MBUF_SLACK >= HW_EMPW_MAX_PACKETS, "slack");

#define TX_CHECKSUM_FLAGS                                                                \
	(RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK | RTE_MBUF_F_TX_OUTER_IP_CKSUM | \
	 RTE_MBUF_F_TX_TUNNEL_MASK)
/* These edit the packet's header, which rules out eMPW. */
#define TX_HEADER_FLAGS (RTE_MBUF_F_TX_TCP_SEG | RTE_MBUF_F_TX_VLAN)

/* Why a packet was not posted. From TX_TOO_SHORT on, it never will be. */
enum rdmapmd_tx_stall {
	TX_POSTED,
	TX_NO_ROOM,
	TX_UNREGISTERED,
	TX_TOO_SHORT,
	TX_TOO_LONG,
	TX_TOO_MANY_SEGS,
	TX_BAD_CHAIN,
	TX_BAD_TSO,
	TX_UNKNOWN_MEMORY,
	TX_CANNOT_PIN,
	TX_NIC_ERROR,
};

/* Where both rings stood when a completion was asked for. */
struct rdmapmd_tx_mark {
	uint32_t head;
	uint32_t posted;
};

/*
 * Blocks in [done, posted) belong to the NIC. Of the held mbufs, a slot for each segment,
 * [tail, completed) can be freed and [completed, head) may still be read. All counters run free.
 *
 * From @simple on, every held mbuf is direct, unshared, unchained and from @simple_pool. A burst
 * sees that in the cache line it reads anyway, and those mbufs later go back without being touched.
 */
struct rdmapmd_tx_ring {
	struct rdmapmd_gate gate;
	_Atomic uint16_t max_len;
	uint32_t head;
	uint32_t completed;
	uint32_t tail;
	uint32_t simple;
	uint32_t mbuf_mask;
	uint32_t posted;
	uint32_t done;
	uint32_t wqebb_mask;
	uint32_t qpn; /* shifted to its place in the control segment */
	uint8_t *wqes;
	struct rte_mbuf **mbufs;
	struct rte_mempool *simple_pool;

	struct rdmapmd_cq cq;
	struct rdmapmd_tx_mark signalled;
	struct rdmapmd_tx_mark signal_every;
	volatile rte_be32_t *doorbell_record;
	void *doorbell[2]; /* by rdmapmd_tx_process */

	struct rdmapmd_tx_mark *marks; /* by CQ index */
	uint32_t marks_head;
	uint32_t max_inline; /* packets up to this long are copied into the descriptor */
	uint64_t offloads;   /* the ol_flags to obey */
	struct rdmapmd_counters counters;
	struct rdmapmd_registry *registry;
	uint32_t max_tso;
	uint32_t tunnels; /* enum mlx5dv_tunnel_offloads */
	uint32_t min_inline;
	bool empw;
	uint8_t stall;
	struct hw_wqe_head *last; /* the newest descriptor */
	struct rdmapmd_mp2mr mp2mr;

	struct rdmapmd_reader reader;
	uint64_t next_reset;
	uint64_t waiting_since; /* for the budget to have room */
	uint32_t waiting_tail;
	bool logged_pin;
	atomic_uint logged;    /* a bit for each enum rdmapmd_tx_stall */
	_Atomic uint64_t lost; /* to error completions, which a registry writer may find too */
	const char *name;
	uint16_t port_id;
	uint16_t queue_id;
} __rte_cache_aligned;

/* 0 in the primary process, 1 in a secondary: each maps the doorbell page for itself. */
extern unsigned int rdmapmd_tx_process __attribute__((visibility("hidden")));

uint16_t rdmapmd_tx_burst_scalar(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_burst_avx2(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_burst_avx2_offloads(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_burst_avx2_inline(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_burst_avx512(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_burst_avx512_offloads(void *queue, struct rte_mbuf **pkts, uint16_t count);
uint16_t rdmapmd_tx_prepare(void *queue, struct rte_mbuf **pkts, uint16_t count);

/* Post packets until one stalls, and say why in ring->stall. */
unsigned int rdmapmd_tx_post_scalar(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts,
				    unsigned int count);

/* Deal with the packet that stalled a burst, outside the gate, and send those behind it. */
uint16_t rdmapmd_tx_unstall(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts,
			    unsigned int count, unsigned int sent);

/* Post any packet in a descriptor of its own. */
enum rdmapmd_tx_stall rdmapmd_tx_send(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf);

/* The same for the leading packets that share a common shape, faster. Returns how many. */
unsigned int rdmapmd_tx_send_run(struct rdmapmd_tx_ring *ring, struct rte_mbuf **pkts,
				 unsigned int count);

/* TX_POSTED if only its memory could keep the packet from being sent. */
enum rdmapmd_tx_stall rdmapmd_tx_check(const struct rdmapmd_tx_ring *ring,
				       const struct rte_mbuf *mbuf);

/* Log a kind of fault, the first time that the queue meets it. */
void rdmapmd_tx_log_once(struct rdmapmd_tx_ring *ring, enum rdmapmd_tx_stall cause,
			 unsigned int value);

/* Pass the gate, resetting a failed ring on the way. False if the queue cannot send. */
bool rdmapmd_tx_enter(struct rdmapmd_tx_ring *ring);

/* The functions below are for the thread that is inside the gate, or has claimed it. */

/* Count the packets from the descriptor at @block on as lost. */
void rdmapmd_tx_abandon(struct rdmapmd_tx_ring *ring, uint32_t block);

/* Handle an error completion. The ring is then GATE_FAILED. */
void rdmapmd_tx_fail(struct rdmapmd_tx_ring *ring, const struct hw_cqe *cqe);

/* Make sure that a completion will come for everything posted. */
void rdmapmd_tx_request_completion(struct rdmapmd_tx_ring *ring);

/* Free the mbufs before @end. It may step outside the gate; false if it could not get back. */
bool rdmapmd_tx_free(struct rdmapmd_tx_ring *ring, uint32_t end);

/* The NIC was reset: every held mbuf is complete, and the ring starts at block 0. */
void rdmapmd_tx_rewind(struct rdmapmd_tx_ring *ring);

void rdmapmd_tx_visit(struct rdmapmd_reader *reader, const struct rdmapmd_visit *visit);

/* As rte_eth_tx_done_cleanup(). */
int rdmapmd_tx_cleanup(void *queue, uint32_t packets);

#endif
