/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * rdmapmd on port 0 and net_mlx5 on port 1, with one configuration and the same traffic.
 * With ONLY_NET_MLX5 in the environment net_mlx5 drives both, so the model records it alone.
 */
#ifndef PAIR_H
#define PAIR_H

#include <rte_version.h>

#include "rule.h"

#define DRIVERS 2
/* The release whose net_mlx5 doc/switching.md describes. Later ones have other faults. */
#define IS_REFERENCE_RELEASE (RTE_VERSION < RTE_VERSION_NUM(23, 0, 0, 0))
#define BURST 48U
#define TX_CHECKSUMS                                                    \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM | \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM)

extern struct port *ports[DRIVERS];
/* For net_mlx5 alone, in place of the configuration's, at the next open_both(). */
extern const char *net_mlx5_devargs;

/* Both ports get sim0's address. Tx offloads that either lacks are left out. */
void open_both(struct port_config config);

/* The MTU of simN, as `ip link` shows and sets it. */
uint16_t interface_mtu(unsigned int nic);
void set_interface_mtu(unsigned int nic, uint16_t mtu);
uint16_t mtu_of(const struct port *port);
/* Ends the program as skipped if this DPDK has no net_mlx5. */
void require_net_mlx5(void);

/* The call, with `id` for a port's id, succeeds on both. */
#define assert_both_ok(call)                                        \
	for (unsigned int which_ = 0; which_ < DRIVERS; which_++) { \
		uint16_t id = ports[which_]->id;                    \
		assert_ok(call);                                    \
	}

/* For the rows of doc/switching.md on wrong checksums, and on frames that were not hashed. */
void forget_listed_flags(const struct port *port, struct arrival *arrivals, unsigned int count);
/* Up to BURST frames arrive back to back, and give equal mbufs. Returns how many each got. */
unsigned int assert_same_arrivals(const struct shape *shapes, unsigned int count);
/* The same for bursts of random frames, in runs that get compressed. `adjust` may be NULL. */
unsigned int compare_reception(unsigned int bursts, uint32_t max_length,
			       void (*adjust)(struct shape *));
/* Random packets, with any of the configured offloads, give equal frames on the wire. */
void compare_sending(unsigned int packets, uint32_t max_length);

/*
 * Asks for the innermost checksums as DPDK's mbuf guide shows: with no tunnel flag, and an l2_len
 * that spans all before that IP header.
 */
struct rte_mbuf *mbuf_with_long_l2(struct rte_mempool *pool, const struct shape *shape);

#endif
