/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Where a rule sends its frames: a hash QP over an indirection table. A QP hashes one combination
 * of headers, so spreading a match over queues takes a rule and a TIR for each combination.
 */
#ifndef RDMAPMD_FLOW_RSS_H
#define RDMAPMD_FLOW_RSS_H

#include "nic/match.h"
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

/* Split @match by what @types can hash, deepest first and ending with @match. Returns how many. */
unsigned int rdmapmd_rss_expand(const struct rdmapmd_match *match, uint64_t types,
				struct rdmapmd_match expanded[RDMAPMD_RSS_EXPANSIONS]);

struct rdmapmd_rqt {
	LIST_ENTRY(rdmapmd_rqt) link;
	unsigned int users;
	struct ibv_rwq_ind_table *verbs;
	uint32_t size;
	uint16_t queues[];
};

struct rdmapmd_tir {
	LIST_ENTRY(rdmapmd_tir) link;
	unsigned int users;
	struct ibv_qp *qp;
	struct rdmapmd_rqt *rqt;
	uint64_t fields;
	uint32_t tunnel;
	uint8_t key[RDMAPMD_RSS_KEY_LEN];
};

/* Find or create the TIR for frames of @match. Equal TIRs are the same object. */
int rdmapmd_tir_get(struct rdmapmd_port *port, const struct rdmapmd_match *match,
		    const struct rdmapmd_rss *rss, struct rdmapmd_tir **tir);
void rdmapmd_tir_put(struct rdmapmd_port *port, struct rdmapmd_tir *tir);

/* Make the TIR's queues do this RX_* work, before a rule sends them frames that need it. */
void rdmapmd_tir_enable(struct rdmapmd_port *port, const struct rdmapmd_tir *tir,
			unsigned int features);

#endif
