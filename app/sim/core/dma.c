/* SPDX-License-Identifier: BSD-3-Clause */

#include "dma.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#define CACHE_LINE ((uintptr_t)64)

enum reach
dma_read(uint32_t pd, const struct segment *segment, bool complain, uint8_t *to)
{
	for (uint32_t done = 0; done < segment->length;) {
		struct iovec run;
		enum reach reach = nic.front_end.reach(pd, segment, done, false, complain, &run);

		if (reach != REACH_GRANTED)
			return reach;

		size_t part = MIN(run.iov_len, segment->length - done);

		memcpy(to + done, run.iov_base, part);
		done += part;
	}
	return REACH_GRANTED;
}

enum reach
dma_write(uint32_t pd, const struct segment *segment, uint32_t offset, const uint8_t *from,
	  uint32_t length)
{
	for (uint32_t done = 0; done < length;) {
		struct iovec run;
		enum reach reach =
			nic.front_end.reach(pd, segment, offset + done, true, true, &run);

		if (reach != REACH_GRANTED)
			return reach;

		size_t part = MIN(run.iov_len, length - done);

		memcpy(run.iov_base, from + done, part);
		dma_touched(run.iov_base, part);
		done += part;
	}
	return REACH_GRANTED;
}

static bool
cpu_demotes(void)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ecx & bit_CLDEMOTE);
#else
	return false;
#endif
}

bool
dma_set_cache(enum rdmapmd_sim_cache cache)
{
	if (cache == RDMAPMD_SIM_CACHE_LAST_LEVEL && !cpu_demotes())
		return false;
	nic.cache = cache;
	return true;
}

void
evict_lines(const void *memory, size_t length)
{
	uintptr_t end = (uintptr_t)memory + length;

	for (uintptr_t line = (uintptr_t)memory & -CACHE_LINE; line < end; line += CACHE_LINE) {
#if defined(__x86_64__)
		if (nic.cache == RDMAPMD_SIM_CACHE_LAST_LEVEL)
			__asm__ volatile("cldemote (%0)" : : "r"(line) : "memory");
		else
			__asm__ volatile("clflushopt (%0)" : : "r"(line) : "memory");
#elif defined(__aarch64__)
		__asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
#else
#error "The model cannot flush this CPU's cache."
#endif
	}
}

void
dma_fence(void)
{
	if (nic.cache == RDMAPMD_SIM_CACHE_HOT)
		return;
#if defined(__x86_64__)
	__asm__ volatile("mfence" : : : "memory");
#else
	__asm__ volatile("dsb sy" : : : "memory");
#endif
}
