/* SPDX-License-Identifier: BSD-3-Clause */
/* The choice of burst functions. A port stores indices, which hold in every process. */
#ifndef RDMAPMD_PORT_BURST_H
#define RDMAPMD_PORT_BURST_H

#include "port.h"

struct rdmapmd_burst {
	const char *name;
	uint16_t (*run)(void *queue, struct rte_mbuf **pkts, uint16_t count);
};

#define rdmapmd_rx_bursts rdmapmd_rxq_bursts
extern const struct rdmapmd_burst rdmapmd_tx_bursts[];

/* Pick the fastest ones that can serve all of the port's open queues. */
void rdmapmd_burst_choose(struct rdmapmd_port *port);

#endif
