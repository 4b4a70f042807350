/* SPDX-License-Identifier: BSD-3-Clause */

/* What becomes of a frame, as an application and the kernel see it. */
#ifndef OBSERVE_H
#define OBSERVE_H

#include "craft.h"
#include "harness.h"

#define RSS_KEY_SIZE 40
#define RSS_ALL (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)
#define CHECKSUM_FLAGS (RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK)
#define CHECKSUMS_GOOD (RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD)

#define SCALAR "rx_vec_en=0,tx_vec_en=0"
#define INLINE "txqs_min_inline=1"
#define STRIDING "mprq_en=1,rxqs_min_mprq=1"

/* A received mbuf. A field that its flags do not vouch for is 0. */
struct arrival {
	uint64_t ol_flags;
	uint32_t packet_type;
	uint32_t hash;
	uint32_t mark;
	uint32_t length;
	uint32_t digest; /* Of its bytes. */
	uint16_t vlan_tci;
	uint16_t queue;
};

struct fate {
	unsigned int copies; /* That the port received. */
	bool to_kernel;
	struct arrival last;
};

/* The name that meson.build gave to the model under this program. */
bool model_is(const char *name);

/* Any of craft.h's shapes, addressed to sim0. */
struct shape random_shape(uint32_t max_length);
/* A flow with random addresses and ports. */
struct datagram random_flow(bool ipv6, uint8_t protocol);

/*
 * The frame as an application hands it over with these Tx offload flags: header lengths filled
 * in, offloaded checksums wrong, and with RTE_MBUF_F_TX_VLAN the first tag moved to the mbuf.
 * Segments hold at most `cut` bytes (0: as many as fit).
 */
struct rte_mbuf *mbuf_to_send(struct rte_mempool *pool, const struct shape *shape, uint64_t flags,
			      uint16_t cut);

uint32_t digest_of(const void *bytes, uint32_t length);

struct rte_eth_dev_info port_info(const struct port *port);
/* A port with RSS of these types over its queues, not yet probed. */
struct port_config rss_config(uint16_t queues, uint64_t types);
/* Fills in the port's RSS key, and returns its types. */
uint64_t port_rss_key(const struct port *port, uint8_t key[RSS_KEY_SIZE]);

/* A real kernel's filters drop frames for addresses and VLANs that it does not know. */
void let_kernel_hear_all(const char *interface);

/* Puts the frame on the wire. */
void inject(const struct port *port, const struct shape *shape);
bool reaches_kernel(const struct port *port, const struct shape *shape);
/* Empties the Rx queues in turn, and frees the mbufs. Returns how many there were. */
unsigned int collect(struct port *port, struct arrival *arrivals, unsigned int max);
/* Injects, and collects. */
struct fate offer(struct port *port, const struct shape *shape);

/* The frame reaches the port once, and not the kernel. */
#define assert_received(port, shape)                        \
	({                                                  \
		struct fate fate_ = offer((port), (shape)); \
		assert_int_equal(fate_.copies, 1);          \
		assert_false(fate_.to_kernel);              \
		fate_.last;                                 \
	})
#define assert_on_queue(port, shape, number) \
	assert_int_equal(assert_received(port, shape).queue, number)
#define assert_not_received(port, shape) assert_int_equal(offer((port), (shape)).copies, 0)

#define SHAPE(...) (&(struct shape){__VA_ARGS__})
#define TO(address) SHAPE(.destination = (address))

/* The oldest frame sent and not yet looked at has this shape. */
void assert_sent(const struct port *port, const struct shape *shape);

/* What became of the frames that were offered during a control operation. */
struct disturbance {
	unsigned int commands;
	unsigned int offered;
	unsigned int lost;
	unsigned int duplicated;
	unsigned int rehashed; /* Had a hash that the frame had neither before nor after. */
};

/*
 * The NIC's state changes only with a verbs command. Between these two calls, each frame is
 * offered after every command of the calling thread, which covers every moment of the operation.
 */
void traffic_begin(struct port *port, const struct shape *shapes, unsigned int count);
struct disturbance traffic_end(void);

/* The call succeeds, and each frame that arrives meanwhile is received once. */
#define assert_undisturbed(port, shapes, call)                    \
	do {                                                      \
		struct disturbance seen_;                         \
		int error_;                                       \
		traffic_begin((port), (shapes), RTE_DIM(shapes)); \
		error_ = (call);                                  \
		seen_ = traffic_end();                            \
		assert_ok(error_);                                \
		assert_int_equal(seen_.lost, 0);                  \
		assert_int_equal(seen_.duplicated, 0);            \
	} while (0)

/* For what must come, but may be late. A real kernel hands on interrupts from a tasklet. */
#define PATIENCE_MS 20000

/* Waits for another thread, or for the kernel. */
#define assert_eventually(condition)                                  \
	do {                                                          \
		double deadline_ = seconds_now() + PATIENCE_MS / 1e3; \
		while (!(condition)) {                                \
			if (seconds_now() > deadline_)                \
				fail_msg("still false: " #condition); \
			rdmapmd_sim_step();                           \
			rte_delay_us_sleep(1000);                     \
		}                                                     \
	} while (0)

#endif
