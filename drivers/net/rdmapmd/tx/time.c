/* SPDX-License-Identifier: BSD-3-Clause */
/* Sending at a given time: a WAIT before the packet holds back all that follows in the queue. */
#include <rte_mbuf_dyn.h>

#include "send.h"

/*
 * The NIC compares times under a mask of 8 s, so it takes one that is more than 4 s ahead for past,
 * and the reverse. Such times must not reach it. The margin covers the error of tx_clock_now().
 */
#define MASK_SECONDS UINT64_C(8)
#define MARGIN(clock) ((int64_t)(clock)->hz / 10)
#define WINDOW(clock) ((int64_t)((clock)->hz * MASK_SECONDS / 2) - MARGIN(clock))

static void
add_wait(struct rdmapmd_tx_ring *ring, uint64_t ticks)
{
	struct hw_wait_wqe *wait = (struct hw_wait_wqe *)ring->run.wqe;
	uint64_t mask = rte_align64pow2(MASK_SECONDS * ring->clock.hz) - 1;

	/* As for net_mlx5's mlx5_rt_timestamp_config(), a clock of 1 GHz is a real-time one. */
	if (ring->clock.hz == NS_PER_S) {
		ticks = ticks / NS_PER_S << 32 | ticks % NS_PER_S;
		mask = (MASK_SECONDS << 32) - 1;
	}
	*wait = (struct hw_wait_wqe){.condition = RTE_BE32(HW_WAIT_CYCLIC_SMALLER),
				     .time = rte_cpu_to_be_64(ticks),
				     .mask = rte_cpu_to_be_64(mask)};
	tx_add_wqe(ring, HW_OPCODE_WAIT | HW_WAIT_ON_TIME, wait + 1);
}

enum rdmapmd_tx_event
rdmapmd_tx_send_timed(struct rdmapmd_tx_ring *ring, struct rte_mbuf *mbuf)
{
	struct tx_clock *clock = &ring->clock;
	struct hw_wqe_head *last_wqe = ring->last_wqe;
	uint64_t due = *RTE_MBUF_DYNFIELD(mbuf, clock->field, uint64_t *) - clock->skew;
	int64_t ahead = (int64_t)(due - tx_clock_now(clock));
	/* Behind a later WAIT it needs none, and by then its time might look like the future. */
	bool waits = ahead > -MARGIN(clock) && ahead <= WINDOW(clock) &&
		     (clock->waits_until == 0 || (int64_t)(due - clock->waits_until) > 0);
	enum rdmapmd_tx_event event = TX_NO_ROOM;

	if ((void *)ring->run.wqe >= ring->run.stop)
		return TX_NO_ROOM;
	if (waits)
		add_wait(ring, due);
	/* The WAIT may have taken the ring's last WQEBB. */
	rdmapmd_tx_close_run(ring);
	if (rdmapmd_tx_open_run(ring, mbuf))
		event = tx_send(ring, mbuf, 0);
	if (event == TX_OK) {
		ring->events[TX_TOO_FAR_AHEAD] += ahead > WINDOW(clock);
		clock->waits_until = waits ? due : clock->waits_until;
	} else if (waits) {
		/* The NIC has not heard of the WAIT, which must not go without its packet. */
		ring->posted--;
		ring->last_wqe = last_wqe;
		rdmapmd_tx_open_run(ring, mbuf);
	}
	return event;
}
