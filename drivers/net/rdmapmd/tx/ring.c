/* SPDX-License-Identifier: BSD-3-Clause */
/* The rare events of a send ring: wrapping, errors, resets, and a registry writer's visit. */
#include "ring.h"

#include "os/log.h"

unsigned int rdmapmd_tx_process;

void
rdmapmd_tx_wrap(struct rdmapmd_txq *txq, unsigned int blocks, unsigned int mbufs)
{
	size_t ring_size = txq->ring_mask + 1U;
	size_t slots = txq->mbuf_mask + 1U;
	size_t block_end = (txq->posted & txq->ring_mask) + blocks;
	size_t slot_end = (txq->head & txq->mbuf_mask) + mbufs;

	if (block_end > ring_size)
		memcpy(txq->ring, txq->ring + ring_size * HW_BLOCK,
		       (block_end - ring_size) * HW_BLOCK);
	if (slot_end > slots)
		memcpy(txq->mbufs, &txq->mbufs[slots], (slot_end - slots) * sizeof(void *));
}

void
rdmapmd_tx_request_completion(struct rdmapmd_txq *txq)
{
	if (txq->signalled.posted == txq->posted || !tx_can_signal(txq) ||
	    (txq->gate.state & (GATE_FAILED | GATE_STOPPED)))
		return;
	tx_commit(txq, tx_descriptor(txq, txq->posted), MLX5_OPCODE_NOP, 1, 0);
	tx_signal(txq, txq->last);
	tx_doorbell(txq, txq->last);
}

/*
 * Read back the descriptors from @block on, and return how many packets they hold. With @visit,
 * report their lkeys, and set @wanted if the writer waits for one. A descriptor that wraps is still
 * whole in the slack.
 */
static uint32_t
walk_descriptors(const struct rdmapmd_txq *txq, uint32_t block, const struct rdmapmd_visit *visit,
		 bool *wanted)
{
	uint32_t packets = 0;

	while ((uint16_t)(block - txq->done) < txq->posted - txq->done) {
		const struct hw_send_head *head = tx_descriptor(txq, block);
		const struct mlx5_wqe_data_seg *segs = (const struct mlx5_wqe_data_seg *)head;
		uint32_t count = HW_IDENTITY_SEGS(rte_be_to_cpu_64(head->control.identity));
		uint8_t opcode = HW_IDENTITY_OPCODE(rte_be_to_cpu_64(head->control.identity));
		uint32_t seg = tx_inline_segs(
			HW_INLINE_LEN(rte_be_to_cpu_64(head->ethernet.inline_header)));

		packets += opcode == MLX5_OPCODE_SEND || opcode == MLX5_OPCODE_TSO;
		for (; seg < count; seg++) {
			uint32_t len = rte_be_to_cpu_32(segs[seg].byte_count);

			packets += opcode == HW_OPCODE_EMPW;
			if (len & MLX5_INLINE_SEG)
				seg += (sizeof(len) + (len & ~MLX5_INLINE_SEG) - 1) / HW_SEG;
			else if (visit != NULL && visit->names(visit->registry, segs[seg].lkey))
				*wanted = true;
		}
		block += RTE_MAX(tx_blocks(count), 1U);
	}
	return packets;
}

void
rdmapmd_tx_abandon(struct rdmapmd_txq *txq, uint32_t block)
{
	txq->lost += walk_descriptors(txq, block, NULL, NULL);
	txq->done = txq->posted;
}

void
rdmapmd_tx_fail(struct rdmapmd_txq *txq, const struct hw_cqe *cqe)
{
	if (atomic_fetch_or(&txq->gate.state, GATE_FAILED) & GATE_FAILED)
		return;
	/* The descriptors before this one were sent, and those from it on never will be. */
	rdmapmd_tx_abandon(txq, rte_be_to_cpu_16(cqe->index));
	if (!(txq->gate.state & GATE_STOPPED))
		rdmapmd_tx_log_once(txq, TX_NIC_ERROR, cqe->syndrome);
}

void
rdmapmd_tx_rewind(struct rdmapmd_txq *txq)
{
	while (cq_peek(&txq->cq, txq->cq.index) != NULL)
		txq->cq.index++;
	cq_release(&txq->cq);
	txq->marks_head = txq->cq.index;
	txq->completed = txq->head;
	txq->posted = 0;
	txq->done = 0;
	txq->signalled = (struct rdmapmd_tx_mark){txq->head, 0};
	atomic_fetch_and(&txq->gate.state, ~GATE_FAILED);
}

/* Called outside the gate. Writers leave a failed ring alone. */
static bool
reset_failed_ring(struct rdmapmd_txq *txq)
{
	if (!rdmapmd_reset_is_due(txq->next_reset))
		return false;
	txq->next_reset = 0;
	if (rdmapmd_control.reset_txq(txq->port_id, txq->queue_id) == 0)
		return true;
	txq->next_reset = rdmapmd_next_reset();
	return false;
}

bool
rdmapmd_tx_enter(struct rdmapmd_txq *txq)
{
	bool was_reset = false;

	while (rdmapmd_gate_wait(&txq->gate)) {
		unsigned char state = txq->gate.state;

		if (state & GATE_STALE) {
			atomic_fetch_and(&txq->gate.state, ~GATE_STALE);
			rdmapmd_mp2mr_purge(&txq->mp2mr, NULL);
		}
		if (was_reset) {
			rdmapmd_tx_rewind(txq);
			return true;
		}
		if (!(state & (GATE_STOPPED | GATE_FAILED)) && tx_poll(txq))
			return true;
		rdmapmd_gate_leave(&txq->gate);
		if (state & GATE_STOPPED)
			break;
		was_reset = reset_failed_ring(txq);
		if (!was_reset)
			break;
	}
	return false;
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
drop_pool(struct rdmapmd_txq *txq, const struct rte_mempool *pool)
{
	unsigned int found = 0;

	for (uint32_t i = txq->tail; i != txq->head; i++) {
		struct rte_mbuf **slot = &txq->mbufs[i & txq->mbuf_mask];

		if (*slot != NULL)
			*slot = without_pool(*slot, pool, &found);
	}
	if (found == 0)
		return;
	txq->simple = txq->head;
	PMD_LOG(ERR, txq->name,
		"mempool \"%s\" was freed while Tx queue %u still held %u of its mbufs. Call "
		"rte_eth_tx_done_cleanup() until they are back, or stop the queue, first.",
		pool->name, txq->queue_id, found);
}

void
rdmapmd_tx_visit(struct rdmapmd_reader *reader, const struct rdmapmd_visit *visit)
{
	struct rdmapmd_txq *txq = container_of(reader, struct rdmapmd_txq, reader);
	bool wanted = false;

	rdmapmd_mp2mr_purge(&txq->mp2mr, visit->index);
	if (visit->dying_pool != NULL)
		drop_pool(txq, visit->dying_pool);
	if (visit->names == NULL || txq->done == txq->posted || !tx_poll(txq))
		return;
	walk_descriptors(txq, txq->done, visit, &wanted);
	if (wanted)
		rdmapmd_tx_request_completion(txq);
}
