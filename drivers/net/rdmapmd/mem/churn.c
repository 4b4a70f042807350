/* SPDX-License-Identifier: BSD-3-Clause */
#include "churn.h"

#include <rte_cycles.h>

#include "os/log.h"

#define EVICTIONS_PER_SECOND 4u
#define PARTS 8u
/* Pinning less than this costs little more than the system call. */
#define LEAST_TO_DIVIDE (1u << 20)

void
rdmapmd_churn_note(struct rdmapmd_churn *churn, const char *name, uint64_t bytes)
{
	uint64_t now = rte_get_timer_cycles();

	if (bytes < LEAST_TO_DIVIDE && now >= churn->until)
		return;
	if (bytes > churn->largest)
		churn->largest = bytes;
	if (now - churn->since > rte_get_timer_hz()) {
		churn->since = now;
		churn->evictions = 0;
	}
	if (++churn->evictions < EVICTIONS_PER_SECOND)
		return;
	if (churn->until == 0)
		PMD_LOG(WARNING, name,
			"the pools in use do not all fit, so they are pinned in parts, again and "
			"again. That is slow: raise max_pinned or ulimit -l.");
	churn->until = now + rte_get_timer_hz();
}

struct rdmapmd_range
rdmapmd_churn_narrow(const struct rdmapmd_churn *churn, struct rdmapmd_range range, uintptr_t start,
		     uintptr_t end)
{
	uintptr_t size = range.end - range.start;
	uintptr_t part = size / PARTS;

	/* A pool that may never fit as a whole must not push the others out part by part. */
	if (size < LEAST_TO_DIVIDE || size > churn->largest ||
	    rte_get_timer_cycles() >= churn->until)
		return range;
	start -= (start - range.start) % part;
	return (struct rdmapmd_range){start, RTE_MAX(RTE_MIN(start + part, range.end), end)};
}
