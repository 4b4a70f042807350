/* SPDX-License-Identifier: BSD-3-Clause */
/* A port in a secondary process. It shares the queues, and asks the primary for the rest. */
#ifndef RDMAPMD_SECONDARY_H
#define RDMAPMD_SECONDARY_H

#include "nic/clock.h"
#include "port/port.h"

/* The ethdev has its operations by now. Detaching is its dev_close. */
int rdmapmd_secondary_attach(struct rte_eth_dev *dev);
int rdmapmd_secondary_detach(struct rte_eth_dev *dev);
int rdmapmd_secondary_read_clock(struct rte_eth_dev *dev, uint64_t *ticks);

/* Call after rte_eth_dev_probing_finish(), which sets up a fast path that this replaces. */
void rdmapmd_secondary_finish(struct rte_eth_dev *dev);

/*
 * Borrow a verbs context for the device's clock, from any thread of a secondary. -ENODEV if the
 * port is not rdmapmd's, or the primary has closed it or ended.
 */
int rdmapmd_secondary_context_lock(uint16_t port_id, rdmapmd_context_t **context);
void rdmapmd_secondary_context_unlock(uint16_t port_id);

#endif
