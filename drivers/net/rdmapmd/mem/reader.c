/* SPDX-License-Identifier: BSD-3-Clause */
#include "reader.h"

#include <rte_cycles.h>

#include "os/log.h"
#include "upcalls.h"

struct rdmapmd_upcalls rdmapmd_upcalls;

#define PATIENCE_SECONDS 2
#define FIRST_RETRY_US 16u
#define LAST_RETRY_US 512u

/* Far longer than any CPU keeps a store to itself. */
#define STORE_DRAIN_US 20000

/* Make every awaited reader take the gate's fenced way. One barrier serves them all. */
static void
announce(struct rdmapmd_readers *readers, const struct rdmapmd_round *round)
{
	struct rdmapmd_reader *reader;
	bool fenced = true;

	LIST_FOREACH(reader, readers, link) {
		reader->awaited = round->id == RDMAPMD_ALL_READERS || round->id == reader->id;
		if (reader->awaited &&
		    !(atomic_fetch_or(&reader->gate->state, GATE_WANTED) & GATE_FENCED))
			fenced = false;
	}
	if (fenced || rdmapmd_gate_barrier())
		return;
	PMD_LOG(WARNING, round->name,
		"membarrier() fails: %s. Tx bursts go on with a fence each, which is slower. Allow "
		"it in the seccomp filter.",
		strerror(errno));
	LIST_FOREACH(reader, readers, link)
		atomic_fetch_or(&reader->gate->state, GATE_FENCED);
	/* A burst that began without a fence may not have shown its mark yet. */
	rte_delay_us_sleep(STORE_DRAIN_US);
}

/* True if a reader is left that is worth waiting for. */
static bool
visit_idle(struct rdmapmd_readers *readers, const struct rdmapmd_round *round)
{
	struct rdmapmd_reader *reader;
	bool left = false;

	LIST_FOREACH(reader, readers, link) {
		if (!reader->awaited)
			continue;
		if (reader->gate->busy && rdmapmd_upcalls.rescue != NULL)
			rdmapmd_upcalls.rescue(reader);
		if (rdmapmd_gate_claim(reader->gate)) {
			round->call(reader, round->arg);
			reader->awaited = false;
			atomic_fetch_and(&reader->gate->state, ~(GATE_CLAIMED | GATE_WANTED));
		}
		left |= reader->awaited && !(reader->gate->state & GATE_STALE);
	}
	return left;
}

int
rdmapmd_readers_visit(struct rdmapmd_readers *readers, const struct rdmapmd_round *round)
{
	struct rdmapmd_reader *reader;
	unsigned int pause_us = FIRST_RETRY_US;
	uint64_t deadline;
	int ret = 0;

	announce(readers, round);
	deadline = rte_get_timer_cycles() + PATIENCE_SECONDS * rte_get_timer_hz();
	while (visit_idle(readers, round) && round->patient && rte_get_timer_cycles() < deadline) {
		rte_delay_us_sleep(pause_us);
		pause_us = RTE_MIN(2 * pause_us, LAST_RETRY_US);
	}
	LIST_FOREACH(reader, readers, link) {
		if (!reader->awaited)
			continue;
		ret = -ETIMEDOUT;
		if (round->patient &&
		    !(atomic_fetch_or(&reader->gate->state, GATE_STALE) & GATE_STALE))
			PMD_LOG(WARNING, round->name,
				"a Tx queue has been in one burst for %d s. No memory can be "
				"unpinned until its thread runs again.",
				PATIENCE_SECONDS);
		atomic_fetch_and(&reader->gate->state, ~GATE_WANTED);
	}
	return ret;
}
