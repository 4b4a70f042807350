/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps a registry writer out of a Tx queue during a burst, at the price of two plain stores.
 *
 * The burst sets @busy and then reads @state; the writer sets GATE_CLAIMED and then reads @busy.
 * One of them must see the other, which takes a full barrier on both sides. A burst pays for one
 * only while @state is not 0. So a writer first sets GATE_WANTED and calls membarrier(), which
 * catches the bursts that are under way. Where that cannot reach (an old kernel, a seccomp filter,
 * another process), GATE_FENCED stays set.
 *
 * GATE_WANTED holds up no burst, and a writer neither sleeps nor calls the kernel with a claim.
 */
#ifndef RDMAPMD_MEM_GATE_H
#define RDMAPMD_MEM_GATE_H

#include <stdatomic.h>
#include <stdbool.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#define GATE_CLAIMED (1u << 0) /* a writer is in the queue, or about to be */
#define GATE_FENCED (1u << 1)
#define GATE_STALE (1u << 2)   /* a writer gave up waiting: the burst must empty its table */
#define GATE_STOPPED (1u << 3) /* the queue has no ring to send on */
#define GATE_FAILED (1u << 4)  /* the ring saw an error and must be reset */
#define GATE_WANTED (1u << 5)

struct rdmapmd_gate {
	atomic_uchar busy;
	atomic_uchar state;
};

/* Mark the queue busy. If this returns false, go on with rdmapmd_gate_wait(). */
static __rte_always_inline bool
rdmapmd_gate_try(struct rdmapmd_gate *gate)
{
	atomic_store_explicit(&gate->busy, 1, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
	return likely(atomic_load_explicit(&gate->state, memory_order_acquire) == 0);
}

static __rte_always_inline void
rdmapmd_gate_leave(struct rdmapmd_gate *gate)
{
	atomic_store_explicit(&gate->busy, 0, memory_order_release);
}

/* Mark the queue busy once no writer claims it. False, and not marked, if the writer is stuck. */
bool rdmapmd_gate_wait(struct rdmapmd_gate *gate);

/* The state that a new gate needs in this process: 0 or GATE_FENCED. */
unsigned char rdmapmd_gate_initial_state(void);

/* The writer's barrier, between setting GATE_WANTED and claiming. If it fails, errno says why. */
bool rdmapmd_gate_barrier(void);

/* Set GATE_CLAIMED, unless a burst is under way and does not end within microseconds. */
bool rdmapmd_gate_claim(struct rdmapmd_gate *gate);

#endif
