/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory regions. */
#ifndef RDMAPMD_NIC_MR_H
#define RDMAPMD_NIC_MR_H

#include <stdbool.h>

#include <infiniband/verbs.h>

typedef struct ibv_pd rdmapmd_pd_t;

struct rdmapmd_mr {
	struct ibv_mr *verbs;
	uint32_t lkey;
};

/* Register memory for local access only. Returns 0 or a negative errno. */
int rdmapmd_mr_create(const char *name, rdmapmd_pd_t *pd, uintptr_t start, size_t len,
		      bool writable, struct rdmapmd_mr *mr);
int rdmapmd_mr_destroy(const char *name, struct rdmapmd_mr *mr);

/* Is this a CPU that relaxed PCIe ordering slows down? @signature is EAX of CPUID leaf 1. */
bool rdmapmd_relaxed_ordering_is_slow(bool intel, uint32_t signature);

#endif
