/* SPDX-License-Identifier: BSD-3-Clause */
/* A completion queue, as a burst sees it. */
#ifndef RDMAPMD_NIC_CQ_H
#define RDMAPMD_NIC_CQ_H

#include <stdbool.h>

#include <rte_atomic.h>

#include "cqe.h"

struct rdmapmd_cq {
	struct hw_cqe *entries;
	volatile rte_be32_t *doorbell_record;
	uint32_t index; /* of the next entry to read; runs free */
	uint32_t mask;
};

static __rte_always_inline struct hw_cqe *
cq_entry(const struct rdmapmd_cq *cq, uint32_t index)
{
	return &cq->entries[index & cq->mask];
}

/* The owner bit that the NIC writes in the pass over the ring that holds @index. */
static __rte_always_inline uint8_t
cq_owner(const struct rdmapmd_cq *cq, uint32_t index)
{
	return (index & (cq->mask + 1)) != 0;
}

static __rte_always_inline uint8_t
cqe_op_own(const struct hw_cqe *cqe)
{
	return *(const volatile uint8_t *)&cqe->op_own;
}

/* The entry at @index if the NIC has written it, or NULL. */
static __rte_always_inline struct hw_cqe *
cq_peek(const struct rdmapmd_cq *cq, uint32_t index)
{
	struct hw_cqe *cqe = cq_entry(cq, index);
	uint8_t op_own = cqe_op_own(cqe) ^ cq_owner(cq, index);

	/* Rotated, a wrong owner bit is above the invalid opcode, so that one branch does. */
	if ((uint8_t)(op_own >> 1 | op_own << 7) >= HW_CQE_INVALID >> 1)
		return NULL;
	/* The rest of the entry must not be read before its owner bit [rdma-core's
	 * mlx5_get_next_cqe]. */
	rte_io_rmb();
	return cqe;
}

/* Give the entries before cq->index back to the NIC. */
static __rte_always_inline void
cq_release(struct rdmapmd_cq *cq)
{
	/* It may overwrite them at once, so our reads and writes come first [mlx5_rx_burst]. */
	rte_io_rmb();
	rte_io_wmb();
	cq->doorbell_record[HW_CQ_RECORD_INDEX] = htobe32(cq->index & HW_CQ_INDEX_MASK);
}

#endif
