/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The NIC of this process, and what it needs of a front end. The front end owns the queues: it
 * fills in their fields, tells them of doorbells, and runs them at each step.
 */
#ifndef SIM_NIC_H
#define SIM_NIC_H

#include <sys/uio.h>

#include "shared.h"

struct cq;
struct ring;

/* A data segment that points at memory. */
struct segment {
	uint64_t address;
	uint32_t length;
	uint32_t lkey;
};

enum reach {
	REACH_GRANTED,
	REACH_DENIED, /* The NIC answers with a protection error. */
	REACH_STALE,  /* The NIC would use pages that the program no longer sees. */
};

enum cq_event {
	CQ_COMPLETED,
	CQ_OVERRUN
};

struct front_end {
	/*
	 * Checks a whole segment against its key, and finds the contiguous memory that starts
	 * `offset` bytes into it. With `complain`, explains and counts any refusal.
	 */
	enum reach (*reach)(uint32_t pd, const struct segment *segment, uint32_t offset, bool write,
			    bool complain, struct iovec *run);
	/* Whether a ring still has its memory. NULL if rings cannot lose it. */
	bool (*ring_intact)(const struct ring *ring);
	void (*cq_event)(struct cq *cq, enum cq_event event);
};

struct nic {
	struct front_end front_end;
	uint64_t step;
	uint64_t received; /* Frames written to this process's buffers. */
	unsigned int max_read_delay;
	unsigned int max_completion_delay;
	unsigned int min_run;
	unsigned int max_run;
	uint64_t delay_random;
	uint64_t run_random;
	bool wrap_runs; /* See rdmapmd_sim_set_wrapping_runs(). */
	bool stepped;
	enum rdmapmd_sim_cache cache;
	unsigned int send_budget; /* See rdmapmd_sim_set_send_budget(). */
};

extern struct nic nic;

void nic_init(const struct front_end *front_end);

#define NS_PER_SECOND UINT64_C(1000000000)

uint64_t monotonic_ns(void);

static inline uint64_t
monotonic_ms(void)
{
	return monotonic_ns() / 1000000;
}

/* The free-running clock, in the NIC's own ticks. */
uint64_t nic_clock(void);

/* SplitMix64. It draws nothing when there is no choice. */
static inline uint32_t
random_up_to(uint64_t *state, uint32_t max)
{
	if (max == 0)
		return 0;

	uint64_t value = *state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return (value ^ value >> 31) % ((uint64_t)max + 1);
}

#endif
