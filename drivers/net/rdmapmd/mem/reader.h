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

/* A round of the readers, each between two of its bursts. */
struct rdmapmd_round {
	const char *name; /* for messages */
	uint32_t id;	  /* of one reader, or RDMAPMD_ALL_READERS */
	bool patient;	  /* wait for a burst whose thread has lost its CPU */
	void (*call)(struct rdmapmd_reader *reader, void *arg);
	void *arg;
};

/* -ETIMEDOUT if a reader stayed in its burst. A patient round has it empty its table after that. */
int rdmapmd_readers_visit(struct rdmapmd_readers *readers, const struct rdmapmd_round *round);

#endif
