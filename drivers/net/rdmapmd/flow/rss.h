/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A TIR hashes one combination of headers, so RSS takes a NIC rule for each combination. This
 * finds them, and makes no system call.
 */
#ifndef RDMAPMD_FLOW_RSS_H
#define RDMAPMD_FLOW_RSS_H

#include "rule.h"

#define RDMAPMD_RSS_ONE_SIDED                                                          \
	(RTE_ETH_RSS_L3_SRC_ONLY | RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY | \
	 RTE_ETH_RSS_L4_DST_ONLY)
#define RDMAPMD_RSS_TYPES                                                       \
	(RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_ESP | \
	 RDMAPMD_RSS_ONE_SIDED)

extern const uint8_t rdmapmd_default_rss_key[RDMAPMD_RSS_KEY_LEN];
extern const uint8_t rdmapmd_symmetric_rss_key[RDMAPMD_RSS_KEY_LEN];

/* Why these cannot give both directions of a connection one hash, or NULL. */
const char *rdmapmd_rss_asymmetry(uint64_t types, const uint8_t key[RDMAPMD_RSS_KEY_LEN]);

typedef int rdmapmd_part_t(void *arg, const struct rdmapmd_pattern *part, enum rdmapmd_depth level);

/*
 * Split @whole by what @rss can hash, and call @take for each part until one fails.
 *
 * Usually the parts are few and nest: TCP over IPv4 lies within IPv4, and that within the whole.
 * Each then needs a NIC priority by its level. With @flat there are up to 70 that do not overlap,
 * and so can share one.
 */
int rdmapmd_rss_split(const struct rdmapmd_pattern *whole, const struct rdmapmd_rss *rss, bool flat,
		      rdmapmd_part_t *take, void *arg);

/* What to hash (RDMAPMD_HASH_*) of the frames of @match, which is one of @rule's parts. */
uint32_t rdmapmd_rss_fields(const struct rdmapmd_rule *rule, const struct rdmapmd_match *match);

#endif
