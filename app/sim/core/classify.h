/* SPDX-License-Identifier: BSD-3-Clause */

/* What the NIC tells of a received frame: its hash, its type and its checksums. */
#ifndef SIM_CLASSIFY_H
#define SIM_CLASSIFY_H

#include "cq.h"

enum {
	CQE_VLAN_STRIPPED = 1
};

enum {
	RSS_SOURCE_IPV4 = 1 << 0,
	RSS_DESTINATION_IPV4 = 1 << 1,
	RSS_SOURCE_IPV6 = 1 << 2,
	RSS_DESTINATION_IPV6 = 1 << 3,
	RSS_SOURCE_TCP = 1 << 4,
	RSS_DESTINATION_TCP = 1 << 5,
	RSS_SOURCE_UDP = 1 << 6,
	RSS_DESTINATION_UDP = 1 << 7,
	RSS_SPI = 1 << 8, /* In place of the ports. */
};

/* How a TIR looks at a frame. */
struct rss {
	uint32_t fields; /* RSS_* */
	bool inner;	 /* The fields are those of the inner headers. */
	bool tunnel_offloads;
	uint8_t key[TOEPLITZ_KEY_SIZE];
};

/* Fills in those fields of a completion, and returns the hash. */
uint32_t classify(struct cqe *cqe, const struct rss *rss, const struct packet *packet);

#endif
