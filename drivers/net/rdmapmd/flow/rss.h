/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Where a rule sends its frames. A TIR hashes one combination of headers, so RSS takes a rule and
 * a TIR for each combination.
 */
#ifndef RDMAPMD_FLOW_RSS_H
#define RDMAPMD_FLOW_RSS_H

#include "port/port.h"

#define RDMAPMD_RSS_TYPES                                                               \
	(RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_L3_SRC_ONLY | \
	 RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY | RTE_ETH_RSS_L4_DST_ONLY)

/* TCP, UDP and the rest over each IP version, and what is not IP. */
#define RDMAPMD_RSS_EXPANSIONS 7u

extern const uint8_t rdmapmd_default_rss_key[RDMAPMD_RSS_KEY_LEN];

/* How deep a pattern goes. Among rules of one rte_flow priority the deepest comes first. */
enum rdmapmd_rank {
	RDMAPMD_RANK_L4,
	RDMAPMD_RANK_L3,
	RDMAPMD_RANK_L2,
	RDMAPMD_RANKS
};

struct rdmapmd_ranked {
	struct rdmapmd_match match;
	uint8_t rank;
};

/* Split @whole by what @rss can hash, deepest first and ending with itself. Returns how many. */
unsigned int rdmapmd_rss_expand(const struct rdmapmd_ranked *whole, const struct rdmapmd_rss *rss,
				struct rdmapmd_ranked parts[RDMAPMD_RSS_EXPANSIONS]);

struct rdmapmd_tir {
	unsigned int users;
	struct rdmapmd_hash_qp nic;
	struct rdmapmd_tir_attr attr;
	struct rdmapmd_rxq *queues[]; /* its RQT */
};

/*
 * Find or create the TIR for frames of @match. Equal TIRs are the same object. Queues that are not
 * set up are left out, and if none is, *@tir is NULL.
 */
int rdmapmd_tir_get(struct rdmapmd_port *port, const struct rdmapmd_match *match, uint8_t tunnel,
		    const struct rdmapmd_rss *rss, struct rdmapmd_tir **tir);
void rdmapmd_tir_put(struct rdmapmd_port *port, struct rdmapmd_tir *tir);

/* Make the TIR's queues do this RX_* work, before a rule sends them frames that need it. */
void rdmapmd_tir_enable(const struct rdmapmd_tir *tir, unsigned int features);

#endif
