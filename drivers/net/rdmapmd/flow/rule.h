/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's steering rules. It never has two with one key, and they can wait outside the NIC. */
#ifndef RDMAPMD_FLOW_RULE_H
#define RDMAPMD_FLOW_RULE_H

#include "rss.h"

/* rte_flow's priorities take RDMAPMD_RANKS of the NIC's each, and the port's filters come next. */
#define RDMAPMD_FLOW_PRIORITIES 4u
#define RDMAPMD_FILTER_ORDER (RDMAPMD_FLOW_PRIORITIES * RDMAPMD_RANKS)
#define RDMAPMD_MAX_RANGES 8u

/* The NIC has only masks, so a range takes a rule for each aligned block, and at least two. */
struct rdmapmd_interval {
	rdmapmd_bits_t first;
	rdmapmd_bits_t last;
	uint32_t field;
};

struct rdmapmd_pattern {
	struct rdmapmd_match match;
	uint8_t rank;
	uint8_t inner_rank;
	uint8_t tunnel;
	bool looks_inside; /* the tunnel */
	uint8_t range_count;
	struct rdmapmd_interval ranges[RDMAPMD_MAX_RANGES + 1]; /* and one for udp= or tcp= */
};

/* What to do with some frames. */
struct rdmapmd_request {
	struct rdmapmd_pattern pattern;
	struct rdmapmd_rule_actions actions;
	const struct rdmapmd_rss *rss; /* it must outlive the rules */
	uint8_t order;		       /* plus its rank, a rule's place among the port's */
	bool copy;
	uint8_t copy_priority; /* a copy would come again at each priority, so these rules share one
				*/
	bool ask;	       /* see rdmapmd_rule_check() */
};

/*
 * Put the rules for @request in @set, but not yet in the NIC. Pruning removes those that were not
 * asked for since the last time. A failure is explained in steering.tables.why.
 */
int rdmapmd_rules_want(struct rdmapmd_port *port, struct rdmapmd_rules *set,
		       const struct rdmapmd_request *request);
void rdmapmd_rules_prune(struct rdmapmd_port *port, struct rdmapmd_rules *set);
void rdmapmd_rules_free(struct rdmapmd_port *port, struct rdmapmd_rules *set);

/* Make the NIC hold the wanted rules, with TIRs for today's settings and queues. Logs a failure. */
int rdmapmd_rules_install(struct rdmapmd_port *port, struct rdmapmd_rules *set);

/* The same for every rule; a port that is not running has none in the NIC. */
int rdmapmd_rules_refresh(struct rdmapmd_port *port);

/* Hand over a line of text for each rule: of a set, or of the port by priority. */
typedef void rdmapmd_line_t(void *arg, const char *text);
void rdmapmd_rules_describe(const struct rdmapmd_rules *set, rdmapmd_line_t *line, void *arg);
void rdmapmd_rules_list(struct rdmapmd_port *port, rdmapmd_line_t *line, void *arg);

#endif
