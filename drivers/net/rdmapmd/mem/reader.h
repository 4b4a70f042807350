/* SPDX-License-Identifier: BSD-3-Clause */
/* How a change to the MRs reaches the Tx queues, which hold lkeys. */
#ifndef RDMAPMD_MEM_READER_H
#define RDMAPMD_MEM_READER_H

#include "gate.h"
#include "index.h"

struct rdmapmd_registry;

/* What a writer wants from a Tx queue that it has claimed. */
struct rdmapmd_visit {
	const struct rdmapmd_index *index; /* table entries that are not in it must go */
	struct rte_mempool *dying_pool;	   /* if set, its mbufs must go */
	/* If set, call it with each lkey that an uncompleted WQE names. True: wanted back. */
	bool (*names)(struct rdmapmd_registry *registry, rte_be32_t lkey);
	struct rdmapmd_registry *registry;
};

struct rdmapmd_reader {
	LIST_ENTRY(rdmapmd_reader) link;
	struct rdmapmd_gate *gate;
	void (*visit)(struct rdmapmd_reader *reader, const struct rdmapmd_visit *visit);
	uint32_t id;
	bool awaited;
};

LIST_HEAD(rdmapmd_readers, rdmapmd_reader);

#define RDMAPMD_ALL_READERS UINT32_MAX

/* Call @call on reader @id, or on all, between two bursts. -ETIMEDOUT if one stayed in its burst.
 */
int rdmapmd_readers_visit(struct rdmapmd_readers *readers, const char *name, uint32_t id,
			  void (*call)(struct rdmapmd_reader *reader, void *arg), void *arg);

#endif
