/* SPDX-License-Identifier: BSD-3-Clause */

/* --register: how much memory can be registered? */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_common.h>

#include "doctor.h"

/* The search ends within this fraction of the answer: each trial pins every page. */
#define PRECISION 256

/* Returns 0 or an errno. */
static int
try_to_register(struct ibv_pd *pd, uint64_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct ibv_mr *region;
	int error;

	if (memory == MAP_FAILED)
		return errno;
	region = ibv_reg_mr(pd, memory, bytes, IBV_ACCESS_LOCAL_WRITE);
	error = region != NULL ? ibv_dereg_mr(region) : errno;
	munmap(memory, bytes);
	return error;
}

static uint64_t
read_number(const char *path, uint64_t otherwise)
{
	long long number;

	return rdmapmd_sysfs_read(&number, "%s", path) == 0 ? (uint64_t)number : otherwise;
}

/* Pinning more than this would wake the OOM killer. */
static uint64_t
spare_memory(void)
{
	static const char key[] = "MemAvailable:";
	/* A container sees its own cgroup at the root: version 2, or else version 1. */
	uint64_t limit =
		read_number("/sys/fs/cgroup/memory.max",
			    read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", UINT64_MAX));
	uint64_t used = read_number("/sys/fs/cgroup/memory.current",
				    read_number("/sys/fs/cgroup/memory/memory.usage_in_bytes", 0));
	uint64_t spare = limit - RTE_MIN(used, limit);
	FILE *meminfo = fopen("/proc/meminfo", "r");
	char line[128];

	while (meminfo != NULL && fgets(line, sizeof(line), meminfo) != NULL)
		if (strncmp(line, key, strlen(key)) == 0)
			spare = RTE_MIN(spare, strtoull(line + strlen(key), NULL, 10) * 1024);
	if (meminfo != NULL)
		fclose(meminfo);
	return spare / 10 * 9;
}

/* Bisects between nothing and a size that fails. */
static uint64_t
largest_registration(struct ibv_pd *pd, uint64_t too_much)
{
	uint64_t page = getpagesize(), good = 0, bad = (too_much + page - 1) / page;

	while (bad - good > 1 + good / PRECISION) {
		uint64_t middle = good + (bad - good) / 2;

		if (try_to_register(pd, middle * page) == 0)
			good = middle;
		else
			bad = middle;
	}
	return good * page;
}

void
check_registration(json_t *subject, struct ibv_pd *pd, uint64_t bytes)
{
	static const struct remedy no_memory = {
		"Free some memory, or use smaller pools. Reserved hugepages do not count as free",
		"Raise --memory",
		"Raise resources.limits.memory",
	};
	uint64_t most = RTE_MIN(bytes, spare_memory());
	int error = most != 0 ? try_to_register(pd, most) : 0;
	const char *name = "registration";

	if (error != 0)
		most = largest_registration(pd, most);
	json_object_set_new(subject, "registrable_bytes", json_integer(most));
	if (most == bytes)
		found(subject, name, STATUS_OK, NULL, "%s can be registered",
		      size_text(bytes).text);
	else
		found(subject, name, STATUS_FAIL, error != 0 ? &memlock_remedy : &no_memory,
		      "%s cannot be registered (%s); %s can", size_text(bytes).text,
		      error != 0 ? strerror(error) : "not that much memory is free",
		      size_text(most).text);
}
