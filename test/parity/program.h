/* SPDX-License-Identifier: BSD-3-Clause */

/* A careless program, made up call by call, and what it sees of one port. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <limits.h>

#include "page.h"
#include "pair.h"

#define QUEUES 4
#define RULES 6
#define RX_POOLS 3
/* A call returns this where it would crash or hang net_mlx5, and is not made. */
#define SPARED INT_MIN

/* Each driver has its own run of the program. Equal seeds give both runs the same next call. */
struct run {
	struct port *port;
	struct rte_mempool *rx_pools[RX_POOLS];
	struct rte_mempool *tx_pool;
	uint64_t seed;
	char call[200]; /* The last one, with its arguments. */

	bool started;
	bool isolated;
	bool listed_a_vlan;
	bool named_no_mtu; /* In the last call, a configuration. */
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint64_t tx_offloads;
	bool old_rx[QUEUES]; /* Not set up since the last configuration. */
	bool old_tx[QUEUES];
	bool tx_stopped[QUEUES + 1];
	uint32_t longest[QUEUES]; /* The longest frame that each Rx queue was set up for. */
	struct {
		struct rte_flow *handle;
		bool live;
		uint32_t match;
	} rules[RULES];
};

uint32_t draw(struct run *run, uint32_t bound);
bool rarely(struct run *run);
#define PICK(run, ...)                                   \
	__extension__({                                  \
		const uint64_t among_[] = {__VA_ARGS__}; \
		among_[draw(run, RTE_DIM(among_))];      \
	})

extern const struct rte_ether_addr addresses[8];
bool rx_queue_exists(const struct run *run, uint16_t queue);
bool tx_queue_exists(const struct run *run, uint16_t queue);

typedef int call_fn(struct run *run);
/* The calls that usually bring a port up, and any call at all. */
call_fn configure, start, stop_port, any_call;
int set_up_rx_queue(struct run *run, uint16_t queue);
int set_up_tx_queue(struct run *run, uint16_t queue);

/* What the getters say, and what becomes of some frames in each direction: a line for each. */
struct view {
	unsigned int count;
	struct {
		char what[96];
		char seen[128];
	} lines[48];
};

/* With `alone`, it also does what only rdmapmd is asked to survive. */
void look(struct run *run, struct view *view, bool alone);

#endif
