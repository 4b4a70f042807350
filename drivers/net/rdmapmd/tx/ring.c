/* SPDX-License-Identifier: BSD-3-Clause */
/* How a burst begins and ends, and the rare events: errors, resets, a registry writer's visit. */
#include "ring.h"

#include <rte_ethdev.h>

#include "os/log.h"

#define STUCK_SECONDS 1
#define FREE_POLLS 8
#define MAX_CALLBACKS 16 /* inside one another, which bounds the stack */
#define IDLE_POLLS 32	 /* more than a binary search for the ring's fill takes */

unsigned int rdmapmd_tx_process;

bool
rdmapmd_tx_open_run(struct rdmapmd_tx_ring *ring, const struct rte_mbuf *first)
{
	ptrdiff_t wqebbs =
		RTE_MIN(tx_wqebb_room(ring), tx_until_end(ring->posted, ring->wqebb_mask));
	int slots = tx_until_end(ring->head, ring->mbuf_mask) + (int)TX_MBUF_SLACK;
	struct tx_run *run = &ring->run;

	run->wqe = tx_wqe(ring, ring->posted);
	run->stop = RTE_PTR_ADD(run->wqe, wqebbs * HW_WQEBB);
	run->identity = tx_identity(ring) - tx_as_index(run->wqe);
	run->slot = tx_next_slot(ring);
	run->room = RTE_MIN(tx_mbuf_room(ring), slots);
	run->room = RTE_MIN(run->room, TX_MAX_RUN);
	run->bulk = true;
	/* An empty ring of any size takes the longest chain. */
	if (unlikely(first->nb_segs > run->room) && ring->head == ring->tail)
		run->room = RTE_MIN(first->nb_segs, TX_LONGEST_CHAIN);
	tx_expect_pool(ring, first->pool);
	return wqebbs > 0 && run->room > 0;
}

void
rdmapmd_tx_close_run(struct rdmapmd_tx_ring *ring)
{
	const struct tx_run *run = &ring->run;
	uint8_t *wqes_end = ring->wqes + (ring->wqebb_mask + 1UL) * HW_WQEBB;
	struct rte_mbuf **slots_end = &ring->mbufs[ring->mbuf_mask + 1];

	if (unlikely((uint8_t *)run->wqe > wqes_end))
		memcpy(ring->wqes, wqes_end, RTE_PTR_DIFF(run->wqe, wqes_end));
	if (unlikely(run->slot > slots_end))
		memcpy(ring->mbufs, slots_end, RTE_PTR_DIFF(run->slot, slots_end));
	tx_advance(ring, (int)(RTE_PTR_DIFF(run->wqe, tx_wqe(ring, ring->posted)) / HW_WQEBB),
		   (int)(run->slot - tx_next_slot(ring)), run->bulk);
}

void
rdmapmd_tx_request_completion(struct rdmapmd_tx_ring *ring)
{
	struct hw_wqe_head *nop = tx_wqe(ring, ring->posted);

	if (ring->signalled.posted == ring->posted ||
	    (ring->gate.state & (GATE_FAILED | GATE_STOPPED)))
		return;
	tx_void_memo(ring);
	tx_write_control(nop, tx_identity(ring), HW_OPCODE_NOP, 1);
	ring->posted++;
	if (tx_signal(ring, nop))
		tx_doorbell(ring, nop, 1);
	else
		ring->posted--;
}

/* The application waits for the NIC: say so, once, if a completion is long overdue. */
static void
watch(struct rdmapmd_tx_ring *ring)
{
	uint64_t now;

	if (ring->marks_head == ring->cq.index || ring->awaited != ring->cq.index) {
		ring->awaited = ring->cq.index;
		ring->awaited_polls = 0;
	}
	/* A busy program meets a full ring all the time, and reading the clock is dear. */
	if (ring->awaited_polls < FREE_POLLS) {
		ring->awaited_polls++;
		ring->awaited_since = 0;
		return;
	}
	now = rte_get_timer_cycles();
	if (ring->awaited_since == 0 || tx_is_waiting(ring)) {
		ring->awaited_since = now;
	} else if ((int64_t)(now - ring->awaited_since) >
		   (int64_t)rte_get_timer_hz() * STUCK_SECONDS) {
		/* Each stall is counted once. */
		ring->awaited_since = now + INT64_MAX / 2;
		ring->events[TX_STUCK]++;
		if (tx_first_time(ring, TX_STUCK))
			PMD_LOG(WARNING, ring->name,
				"Tx queue %u has completed nothing for %d s, with %u WQEBBs "
				"posted. Look for pause frames (ethtool -S), a very low rate limit "
				"or a device error (dmesg), or stop and start the queue.",
				ring->queue_id, STUCK_SECONDS, ring->posted - ring->done);
	}
}

/*
 * Read back the WQEs from @wqebb on, and return how many packets they hold. With @visit,
 * report their lkeys, and set @wanted if the writer waits for one. A WQE that wraps is still
 * whole in the slack.
 */
static uint32_t
walk_wqes(const struct rdmapmd_tx_ring *ring, uint32_t wqebb, const struct rdmapmd_visit *visit,
	  bool *wanted)
{
	uint32_t packets = 0;

	while ((uint16_t)(wqebb - ring->done) < ring->posted - ring->done) {
		const struct hw_wqe_head *head = tx_wqe(ring, wqebb);
		const struct hw_data_seg *segs = (const struct hw_data_seg *)head;
		uint32_t count = HW_IDENTITY_SEGS(rte_be_to_cpu_64(head->control.identity));
		uint8_t opcode = HW_IDENTITY_OPCODE(rte_be_to_cpu_64(head->control.identity));
		uint32_t seg = tx_inline_segs(rte_be_to_cpu_16(head->ethernet.inline_len));

		packets += opcode == HW_OPCODE_SEND || opcode == HW_OPCODE_TSO;
		for (; seg < count && opcode != HW_OPCODE_WAIT; seg++) {
			uint32_t len = rte_be_to_cpu_32(segs[seg].byte_count);

			packets += opcode == HW_OPCODE_EMPW;
			if (len & HW_INLINE_DATA)
				seg += (sizeof(len) + (len & ~HW_INLINE_DATA) - 1) / HW_SEG;
			else if (visit != NULL && visit->names(visit->registry, segs[seg].lkey))
				*wanted = true;
		}
		wqebb += RTE_MAX(tx_wqebbs(count), 1U);
	}
	return packets;
}

void
rdmapmd_tx_abandon(struct rdmapmd_tx_ring *ring, uint32_t wqebb)
{
	uint32_t packets = walk_wqes(ring, wqebb, NULL, NULL);

	ring->events[ring->gate.state & GATE_STOPPED ? TX_STOPPED : TX_NIC_ERROR] += packets;
	ring->lost += packets;
	ring->done = ring->posted;
}

bool
rdmapmd_tx_poll(struct rdmapmd_tx_ring *ring)
{
	if (tx_take_cqes(ring))
		return true;
	if (atomic_fetch_or(&ring->gate.state, GATE_FAILED) & GATE_FAILED)
		return false;
	/* The rest of the CQE must not be read before its owner bit. */
	rte_io_rmb();
	/* The WQEs before this one were sent, and those from it on never will be. */
	rdmapmd_tx_abandon(ring, rte_be_to_cpu_16(ring->cqe->index));
	if (!(ring->gate.state & GATE_STOPPED) && tx_first_time(ring, TX_NIC_ERROR))
		PMD_LOG(ERR, ring->name,
			"Tx queue %u got an error completion (syndrome 0x%02x) and is being reset. "
			"The packets lost, now and later, are counted in oerrors.",
			ring->queue_id, ring->cqe->syndrome);
	return false;
}

void
rdmapmd_tx_rewind(struct rdmapmd_tx_ring *ring)
{
	while (cq_peek(&ring->cq, ring->cq.index) != NULL)
		ring->cq.index++;
	cq_release(&ring->cq);
	ring->marks_head = ring->cq.index;
	ring->cqe = cq_entry(&ring->cq, ring->cq.index);
	ring->cqe_unwritten = cqe_op_own(ring->cqe);
	tx_void_memo(ring);
	ring->awaited_since = 0;
	ring->clock.waits_until = 0;
	ring->completed = ring->head;
	ring->posted = 0;
	ring->done = 0;
	ring->signalled = (struct rdmapmd_tx_mark){ring->head, 0};
	atomic_fetch_and(&ring->gate.state, ~GATE_FAILED);
}

void
rdmapmd_tx_orphaned(struct rdmapmd_tx_ring *ring)
{
	if ((int32_t)(ring->completed - ring->tail) > 0)
		ring->tail = ring->completed;
	if (ring->posted - ring->done > ring->wqebb_mask + 1)
		ring->done = ring->posted; /* it was rewinding */
	ring->bulk_from = ring->head;
	ring->callbacks = 0;
	atomic_fetch_or(&ring->gate.state, GATE_FAILED | GATE_STALE);
}

/* Called outside the gate. Writers leave a failed ring alone. */
static bool
reset_failed_ring(struct rdmapmd_tx_ring *ring)
{
	if (!rdmapmd_reset_is_due(ring->next_reset))
		return false;
	ring->next_reset = 0;
	if (rdmapmd_upcalls.reset_txq(ring->port_id, ring->queue_id) != 0)
		ring->next_reset = rdmapmd_next_reset();
	return ring->next_reset == 0;
}

/* Pass the gate, resetting a failed ring on the way. False if the queue cannot send. */
static bool
enter(struct rdmapmd_tx_ring *ring)
{
	bool was_reset = false;

	while (rdmapmd_gate_wait(&ring->gate)) {
		unsigned char state = ring->gate.state;

		if (state & GATE_STALE) {
			atomic_fetch_and(&ring->gate.state, ~GATE_STALE);
			rdmapmd_mp2mr_purge(&ring->mp2mr, NULL);
			tx_void_memo(ring);
		}
		if (was_reset) {
			rdmapmd_tx_poll(ring);
			rdmapmd_tx_abandon(ring, ring->done);
			rdmapmd_tx_rewind(ring);
			return true;
		}
		if (!(state & (GATE_STOPPED | GATE_FAILED)) && rdmapmd_tx_poll(ring))
			return true;
		rdmapmd_gate_leave(&ring->gate);
		if (state & GATE_STOPPED)
			break;
		was_reset = reset_failed_ring(ring);
		if (!was_reset)
			break;
	}
	return false;
}

bool
rdmapmd_tx_reap(struct rdmapmd_tx_ring *ring, uint32_t end)
{
	/* A callback that uses the queue may take the tail past @end. */
	for (rdmapmd_tx_free(ring, end);
	     (int32_t)(end - ring->tail) > 0 && ring->callbacks < MAX_CALLBACKS;
	     rdmapmd_tx_free(ring, end)) {
		struct rte_mbuf *external = tx_mbuf_in(ring->mbufs[ring->tail++ & ring->mbuf_mask]);

		/* The callback may free or unmap memory, which waits for every queue's gate. */
		rdmapmd_gate_leave(&ring->gate);
		ring->callbacks++;
		rte_pktmbuf_free_seg(external);
		ring->callbacks--;
		if (!rdmapmd_gate_try(&ring->gate) && !rdmapmd_gate_wait(&ring->gate))
			return false;
	}
	/* A writer may have come by, and found an error or given up. */
	return likely(!(ring->gate.state & (GATE_FAILED | GATE_STALE | GATE_STOPPED))) ||
	       enter(ring);
}

bool
rdmapmd_tx_begin(struct rdmapmd_tx_ring *ring)
{
	if (unlikely(!rdmapmd_gate_try(&ring->gate) || (tx_has_cqe(ring) && !tx_take_cqes(ring))) &&
	    !enter(ring))
		return false;
	if (!tx_free_to_cache(ring) && !rdmapmd_tx_reap(ring, ring->completed))
		return false;
	/* This burst and the next are likely to be as long as the last. */
	tx_prefetch_wqebbs(ring, ring->posted + ring->burst_wqebbs, ring->burst_wqebbs);
	ring->memo.credit = 0;
	ring->burst_posted = ring->posted;
	return true;
}

void
rdmapmd_tx_end(struct rdmapmd_tx_ring *ring, unsigned int sent, enum rdmapmd_tx_event stall)
{
	if (likely(sent != 0)) {
		if (tx_wants_signal(ring) ||
		    ring->posted - ring->signalled.posted >= ring->signal_every.posted)
			tx_signal(ring, ring->last_wqe);
		tx_doorbell(ring, ring->last_wqe, sent);
		ring->burst_wqebbs = RTE_MIN(ring->posted - ring->burst_posted, TX_MAX_PREFETCH);
	} else if (stall == TX_NO_ROOM) {
		ring->burst_wqebbs = 0;
		if (ring->marks_head == ring->cq.index)
			rdmapmd_tx_request_completion(ring);
		watch(ring);
	}
	/* What was copied goes back now. */
	if (ring->tail == ring->completed || rdmapmd_tx_reap(ring, ring->completed))
		rdmapmd_gate_leave(&ring->gate);
}

int
rdmapmd_tx_cleanup(void *queue, uint32_t packets)
{
	struct rdmapmd_tx_ring *ring = queue;
	uint32_t wanted = packets != 0 ? packets : UINT32_MAX;
	uint32_t freed = 0;

	if (!enter(ring))
		return 0;
	/* Count as far as a callback at a time, since that may free those behind it. */
	for (uint32_t completed = ring->completed; (int32_t)(completed - ring->tail) > 0 &&
						   freed < wanted &&
						   ring->callbacks < MAX_CALLBACKS;) {
		uint32_t end = ring->tail;

		for (bool more = true; more && end != completed && freed < wanted; end++) {
			struct rte_mbuf *slot = ring->mbufs[end & ring->mbuf_mask];

			freed += slot == tx_mbuf_in(slot);
			more = !RTE_MBUF_HAS_EXTBUF(tx_mbuf_in(slot));
		}
		if (!rdmapmd_tx_reap(ring, end))
			return (int)freed;
	}
	if (freed < wanted)
		rdmapmd_tx_request_completion(ring);
	watch(ring);
	rdmapmd_gate_leave(&ring->gate);
	return (int)freed;
}

/* Offset 0 is the slot that the next packet will take, so the newest packet's is the last. */
int
rdmapmd_tx_descriptor_status(void *queue, uint16_t offset)
{
	struct rdmapmd_tx_ring *ring = queue;
	uint32_t in_flight;

	if (ring == NULL || offset >= ring->size)
		return -EINVAL;
	if (!rdmapmd_tx_begin(ring))
		return ring->gate.state & GATE_STOPPED ? RTE_ETH_TX_DESC_DONE
						       : RTE_ETH_TX_DESC_UNAVAIL;
	/* A completion for the last packets costs a doorbell, so wait until the queue idles. */
	ring->idle_polls = ring->idle_head == ring->head ? ring->idle_polls + 1 : 0;
	ring->idle_head = ring->head;
	if (ring->idle_polls >= IDLE_POLLS && ring->completed != ring->head)
		rdmapmd_tx_request_completion(ring);
	watch(ring);
	in_flight = ring->head - ring->completed;
	rdmapmd_gate_leave(&ring->gate);
	return offset + in_flight >= ring->size ? RTE_ETH_TX_DESC_FULL : RTE_ETH_TX_DESC_DONE;
}

/* What to hold in place of @mbuf, so that freeing it will not touch @pool. */
static struct rte_mbuf *
without_pool(struct rte_mbuf *mbuf, const struct rte_mempool *pool, unsigned int *found)
{
	struct rte_mbuf *direct = RTE_MBUF_CLONED(mbuf) ? rte_mbuf_from_indirect(mbuf) : NULL;
	bool data_dies = direct != NULL ? direct->pool == pool
					: RTE_MBUF_HAS_EXTBUF(mbuf) &&
						  rdmapmd_pool_holds(pool, mbuf->shinfo);

	if (mbuf->pool != pool && !data_dies)
		return mbuf;
	++*found;
	if (mbuf->pool != pool) {
		rte_pktmbuf_detach(mbuf);
		return mbuf;
	}
	/* The last holder of a dying clone inherits its reference to the data. */
	return !data_dies && rte_mbuf_refcnt_update(mbuf, -1) == 0 ? direct : NULL;
}

static void
drop_pool(struct rdmapmd_tx_ring *ring, const struct rte_mempool *pool)
{
	uint32_t kept = ring->head;
	unsigned int found = 0;

	/* Gaps close towards the head, so that no mbuf is freed sooner than it would have been. */
	for (uint32_t i = ring->head; i != ring->tail;) {
		struct rte_mbuf *slot = ring->mbufs[--i & ring->mbuf_mask];
		struct rte_mbuf *mbuf = without_pool(tx_mbuf_in(slot), pool, &found);

		if (mbuf != NULL)
			ring->mbufs[--kept & ring->mbuf_mask] =
				mbuf == tx_mbuf_in(slot) ? slot : mbuf;
	}
	ring->tail = kept;
	if (found == 0)
		return;
	ring->bulk_from = ring->head;
	PMD_LOG(ERR, ring->name,
		"mempool \"%s\" was freed while Tx queue %u still held %u of its mbufs. Call "
		"rte_eth_tx_done_cleanup() until they are back, or stop the queue, first.",
		pool->name, ring->queue_id, found);
}

void
rdmapmd_tx_visit(struct rdmapmd_reader *reader, const struct rdmapmd_visit *visit)
{
	struct rdmapmd_tx_ring *ring = container_of(reader, struct rdmapmd_tx_ring, reader);
	bool wanted = false;

	rdmapmd_mp2mr_purge(&ring->mp2mr, visit->index);
	tx_void_memo(ring);
	if (visit->dying_pool != NULL)
		drop_pool(ring, visit->dying_pool);
	if (visit->names == NULL || ring->done == ring->posted || !rdmapmd_tx_poll(ring))
		return;
	walk_wqes(ring, ring->done, visit, &wanted);
	if (wanted)
		rdmapmd_tx_request_completion(ring);
}
