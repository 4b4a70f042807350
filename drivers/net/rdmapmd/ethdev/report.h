/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's private dump. */
#ifndef RDMAPMD_ETHDEV_REPORT_H
#define RDMAPMD_ETHDEV_REPORT_H

#include "port/txq.h"

struct rdmapmd_mp2mr_report {
	struct rdmapmd_mapping entries[RDMAPMD_MP2MR_MAX];
	char owners[RDMAPMD_MP2MR_MAX][RTE_MEMPOOL_NAMESIZE];
	int count;
};

/* Copy a Tx queue's table, in the primary process. A negative count is an error. */
void rdmapmd_mp2mr_report(struct rdmapmd_port *port, uint16_t queue_id,
			  struct rdmapmd_mp2mr_report *table);

#endif
