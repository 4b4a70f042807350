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

struct rdmapmd_rss {
	uint64_t types; /* RTE_ETH_RSS_*; 0 sends all to the first queue */
	const uint8_t *key;
	const uint16_t *queues;
	uint32_t queue_count;
};

/* How deep a pattern goes. Among rules of one rte_flow priority the deepest comes first. */
enum rdmapmd_rank {
	RDMAPMD_RANK_L4,
	RDMAPMD_RANK_L3,
	RDMAPMD_RANK_L2,
	RDMAPMD_RANKS
};

struct rdmapmd_pattern {
	struct rdmapmd_match match;
	uint8_t rank;
	uint8_t tunnel; /* enum rdmapmd_tunnel */
};

/* Split @pattern by what @types can hash, deepest first and ending with itself. Returns how many.
 */
unsigned int rdmapmd_rss_expand(const struct rdmapmd_pattern *pattern, uint64_t types,
				struct rdmapmd_pattern expanded[RDMAPMD_RSS_EXPANSIONS]);

struct rdmapmd_tir {
	unsigned int users;
	struct rdmapmd_hash_qp nic;
	struct rdmapmd_tir_attr attr;
	struct rdmapmd_rxq *queues[]; /* its RQT */
};

/* Find or create the TIR for frames of @pattern. Equal TIRs are the same object. */
int rdmapmd_tir_get(struct rdmapmd_port *port, const struct rdmapmd_pattern *pattern,
		    const struct rdmapmd_rss *rss, struct rdmapmd_tir **tir);
void rdmapmd_tir_put(struct rdmapmd_port *port, struct rdmapmd_tir *tir);

/* Make the TIR's queues do this RX_* work, before a rule sends them frames that need it. */
void rdmapmd_tir_enable(const struct rdmapmd_tir *tir, unsigned int features);

#endif
