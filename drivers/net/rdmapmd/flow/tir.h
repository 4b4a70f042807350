/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's TIRs. Equal ones are the same object. */
#ifndef RDMAPMD_FLOW_TIR_H
#define RDMAPMD_FLOW_TIR_H

#include "rule.h"

struct rdmapmd_tir {
	unsigned int users;
	struct rdmapmd_hash_qp nic;
	struct rdmapmd_tir_attr attr;
	struct rdmapmd_rxq *queues[]; /* its RQT: NULL drops */
};

/*
 * Find or create the TIR that hashes @fields by @rss. A queue that is not set up loses its frames,
 * as a stopped one does. With @rss NULL all frames are dropped. A failure is logged.
 */
int rdmapmd_tir_get(struct rdmapmd_port *port, const struct rdmapmd_rss *rss, uint32_t fields,
		    uint8_t tunnel, struct rdmapmd_tir **tir);
void rdmapmd_tir_put(struct rdmapmd_port *port, struct rdmapmd_tir *tir);

/* Make the TIR's queues do this RX_* work, before a rule sends them frames that need it. */
void rdmapmd_tir_enable(const struct rdmapmd_tir *tir, unsigned int features);

#endif
