/* SPDX-License-Identifier: BSD-3-Clause */
#include "reader.h"

#include <rte_cycles.h>

#include "os/log.h"

#define CLAIM_SECONDS 2
#define CLAIM_SPINS 1000
#define CLAIM_SLEEP_US 20

/* One barrier serves all the queues, and a slow one holds up no other. */
int
rdmapmd_readers_visit(struct rdmapmd_readers *readers, const char *name, uint32_t id,
		      void (*call)(struct rdmapmd_reader *reader, void *arg), void *arg)
{
	uint64_t deadline = rte_get_timer_cycles() + CLAIM_SECONDS * rte_get_timer_hz();
	struct rdmapmd_reader *reader;
	bool waiting;
	int ret = 0;

	LIST_FOREACH (reader, readers, link) {
		reader->awaited = id == RDMAPMD_ALL_READERS || id == reader->id;
		if (reader->awaited)
			atomic_fetch_or(&reader->gate->state, GATE_CLAIMED);
	}
	waiting = !LIST_EMPTY(readers) && rdmapmd_gate_barrier();
	for (unsigned int spins = 0; waiting; spins++) {
		if (spins > CLAIM_SPINS)
			rte_delay_us_sleep(CLAIM_SLEEP_US);
		waiting = false;
		LIST_FOREACH (reader, readers, link) {
			if (reader->awaited && !atomic_load(&reader->gate->busy)) {
				call(reader, arg);
				reader->awaited = false;
				atomic_fetch_and(&reader->gate->state, ~GATE_CLAIMED);
			}
			waiting |= reader->awaited && !(reader->gate->state & GATE_STALE) &&
				   rte_get_timer_cycles() < deadline;
		}
		rte_pause();
	}
	LIST_FOREACH (reader, readers, link) {
		if (!reader->awaited)
			continue;
		ret = -ETIMEDOUT;
		if (!(atomic_fetch_or(&reader->gate->state, GATE_STALE) & GATE_STALE))
			PMD_LOG(WARNING, name,
				"a Tx queue has been in one burst for %d s, so no memory can be "
				"unpinned. If its process was killed, stop and start the queue.",
				CLAIM_SECONDS);
		atomic_fetch_and(&reader->gate->state, ~GATE_CLAIMED);
	}
	return ret;
}
