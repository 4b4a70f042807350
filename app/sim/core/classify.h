/* SPDX-License-Identifier: BSD-3-Clause */

/* What the NIC tells of a received frame: its hash, its type and its checksums. */
#ifndef SIM_CLASSIFY_H
#define SIM_CLASSIFY_H

#include "preload/queue.h"

enum {
	CQE_VLAN_STRIPPED = 1
};

/* Fills in those fields of a completion, and returns the hash. */
uint32_t classify(struct cqe *cqe, const struct qp *qp, const struct packet *packet);

#endif
