/* SPDX-License-Identifier: BSD-3-Clause */

/* Each power of two is split into 64 buckets; values below 128 have a bucket each. */

#include "perf.h"

#define BITS LATENCY_PRECISION_BITS

static unsigned int
bucket_of(uint64_t value)
{
	unsigned int shift = RTE_MAX((int)rte_fls_u64(value) - (BITS + 1), 0);

	return (shift << BITS) + (value >> shift);
}

static uint64_t
top_of(unsigned int bucket)
{
	unsigned int shift = RTE_MAX((int)(bucket >> BITS) - 1, 0);

	return ((uint64_t)(bucket - (shift << BITS) + 1) << shift) - 1;
}

void
latency_add(struct latency *latency, uint64_t cycles)
{
	latency->least = latency->count == 0 ? cycles : RTE_MIN(latency->least, cycles);
	latency->greatest = RTE_MAX(latency->greatest, cycles);
	latency->buckets[bucket_of(cycles)]++;
	latency->count++;
}

void
latency_merge(struct latency *total, const struct latency *part)
{
	if (part->count == 0)
		return;
	total->least = total->count == 0 ? part->least : RTE_MIN(total->least, part->least);
	total->greatest = RTE_MAX(total->greatest, part->greatest);
	for (size_t i = 0; i < RTE_DIM(total->buckets); i++)
		total->buckets[i] += part->buckets[i];
	total->count += part->count;
}

uint64_t
latency_percentile(const struct latency *latency, double percent)
{
	uint64_t seen = 0;

	if (percent == 0)
		return latency->least;
	for (unsigned int i = 0; i < RTE_DIM(latency->buckets); i++) {
		seen += latency->buckets[i];
		if (100.0 * seen >= percent * latency->count)
			return RTE_MIN(top_of(i), latency->greatest);
	}
	return latency->greatest;
}
