/* SPDX-License-Identifier: BSD-3-Clause */

/* Random frames, and random changes to what the ports want. */
#ifndef STORY_H
#define STORY_H

#include "meaning.h"

#define SAMPLES 1024
#define FAVOURITES 8
#define CROWD_SIZE 360

enum change_kind {
	OPEN_PORT,
	START_PORT,
	STOP_PORT,
	CLOSE_PORT,
	SET_PROMISCUOUS,
	SET_ALL_MULTICAST,
	SET_ISOLATED,
	ADD_ADDRESS,
	REMOVE_ADDRESS,
	LIST_GROUPS,
	SET_VLAN_FILTER,
	LIST_VLAN,
	UNLIST_VLAN,
	SET_HASH,
	SET_TABLE,
	STOP_RX_QUEUE,
	SET_UP_RX_QUEUE,
	START_RX_QUEUE,
	STOP_TX_QUEUE,
	SET_UP_TX_QUEUE,
	START_TX_QUEUE,
	CREATE_RULE,
	DESTROY_RULE,
	FLUSH_RULES
};

/* What a port has besides its wishes. A stopped queue is a bit in a mask. */
struct circumstances {
	unsigned int process;
	bool keep_flows;
	bool has_run;
	unsigned int stopped_rx, stopped_tx;
};

struct scene {
	struct world world;
	struct circumstances ports[PORTS];
};

/* Each reads hashes and marks in its own way. */
enum burst {
	USUAL_BURST,
	SCALAR_BURST,
	SCATTERING_BURST
};

enum style {
	PLAIN_CALLS,
	AFTER_VALIDATING,
	WITH_COUNT,
	BY_MODIFY_FIELD,
	BY_TEMPLATE
};

struct change {
	enum change_kind kind;
	unsigned int port;
	unsigned int
		value; /* A flag, an address or a set of them, an id, a queue or a rule's index. */
	bool fail_in_turn; /* First try it with each of its commands failing. */
	uint64_t seed;	   /* For choosing the frames to offer. */

	/* For OPEN_PORT. */
	const struct claims *claims;
	struct circumstances circumstances;
	bool lacp_by_user;
	enum burst burst;

	struct spread spread; /* For that too, and for SET_HASH and SET_TABLE. */
	struct flow_rule rule;
	enum style style;
	char text[400];
};

/* The same in each process, and for each seed. */
extern struct sample samples[SAMPLES];
void samples_init(void);

struct author {
	uint64_t state;
	unsigned int ports, processes;
	unsigned int
		favourites[FAVOURITES]; /* Samples that most rules are about, so they overlap. */
	unsigned int topics;
};

struct author author_of(uint64_t seed);
void draw_change(struct author *author, const struct scene *scene, struct change *change);

bool lists_crowd(const struct wishes *port);
/* Returns false if the change makes no sense here, as after an earlier one was cut out. */
bool apply_change(struct scene *scene, const struct change *change);
/* Whether the manual lets the driver refuse, with this errno, the change that leads here. */
bool may_refuse(const struct scene *after, const struct change *change, int error);

/* This process's ports, or NULL. */
extern struct port *live_ports[PORTS];
extern struct rte_mempool *story_pool,
	*halves_pool; /* A frame may need two of the second's mbufs. */
/* Makes the change through ethdev and rte_flow. Returns 0 or a negative errno. */
int perform_change(const struct change *change, const char **why);

#endif
