/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Where a rule sends its frames: a hash QP over an indirection table. A QP hashes one combination
 * of headers, so spreading a match over queues takes a rule and a target for each combination.
 */
#ifndef RDMAPMD_FLOW_RSS_H
#define RDMAPMD_FLOW_RSS_H

#include "match.h"
#include "port/port.h"

#define RDMAPMD_RSS_TYPES                                                               \
	(RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_L3_SRC_ONLY | \
	 RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY | RTE_ETH_RSS_L4_DST_ONLY)

/* TCP, UDP and the rest over each IP version, and what is not IP. */
#define RDMAPMD_RSS_EXPANSIONS 7u

extern const uint8_t rdmapmd_default_rss_key[RDMAPMD_RSS_KEY_LEN];

struct rdmapmd_spread {
	uint64_t types; /* RTE_ETH_RSS_*; 0 sends all to the first queue */
	const uint8_t *key;
	const uint16_t *queues;
	uint32_t queue_count;
};

/* Split @match by what @types can hash, deepest first and ending with @match. Returns how many. */
unsigned int rdmapmd_rss_expand(const struct rdmapmd_match *match, uint64_t types,
				struct rdmapmd_match expanded[RDMAPMD_RSS_EXPANSIONS]);

struct rdmapmd_table {
	LIST_ENTRY(rdmapmd_table) link;
	unsigned int users;
	struct ibv_rwq_ind_table *verbs;
	uint32_t size;
	uint16_t queues[];
};

struct rdmapmd_target {
	LIST_ENTRY(rdmapmd_target) link;
	unsigned int users;
	struct ibv_qp *qp;
	struct rdmapmd_table *table;
	uint64_t fields;
	uint32_t tunnel;
	uint8_t key[RDMAPMD_RSS_KEY_LEN];
};

/* Find or create the target for frames of @match. Equal targets are the same object. */
int rdmapmd_target_get(struct rdmapmd_port *port, const struct rdmapmd_match *match,
		       const struct rdmapmd_spread *spread, struct rdmapmd_target **target);
void rdmapmd_target_put(struct rdmapmd_port *port, struct rdmapmd_target *target);

/* Make the target's queues do this RX_* work, before a rule sends them frames that need it. */
void rdmapmd_target_enable(struct rdmapmd_port *port, const struct rdmapmd_target *target,
			   unsigned int features);

#endif
