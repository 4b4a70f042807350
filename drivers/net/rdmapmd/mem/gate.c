/* SPDX-License-Identifier: BSD-3-Clause */
#include "gate.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_pause.h>

#define SPINS_BEFORE_YIELD 1000
#define CLAIM_SPINS 200
#define WAIT_SECONDS 1

bool
rdmapmd_gate_wait(struct rdmapmd_gate *gate)
{
	uint64_t deadline = 0;

	for (;;) {
		atomic_store(&gate->busy, 1);
		if (!(atomic_load(&gate->state) & GATE_CLAIMED))
			return true;
		rdmapmd_gate_leave(gate);
		if (deadline == 0)
			deadline = rte_get_timer_cycles() + WAIT_SECONDS * rte_get_timer_hz();
		for (unsigned int spins = 0; atomic_load(&gate->state) & GATE_CLAIMED; spins++) {
			if (rte_get_timer_cycles() > deadline)
				return false;
			/* The writer may be a control thread that shares this core. */
			if (spins > SPINS_BEFORE_YIELD)
				sched_yield();
			rte_pause();
		}
	}
}

unsigned char
rdmapmd_gate_initial_state(void)
{
	return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0
		       ? 0
		       : GATE_FENCED;
}

bool
rdmapmd_gate_barrier(void)
{
	return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

bool
rdmapmd_gate_claim(struct rdmapmd_gate *gate)
{
	atomic_fetch_or(&gate->state, GATE_CLAIMED);
	for (unsigned int spins = 0; spins < CLAIM_SPINS; spins++) {
		if (!atomic_load(&gate->busy))
			return true;
		rte_pause();
	}
	atomic_fetch_and(&gate->state, ~GATE_CLAIMED);
	return false;
}
