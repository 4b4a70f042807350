/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A started port for one trial. As in the kernel's own self-test, frames go to the port's own MAC
 * address, and the NIC loops them back. The port is isolated and its rules all name one random IP
 * address, so the kernel keeps its traffic and no setting of the interface changes.
 *
 * A function that returns false has put the reason in the rig's detail.
 */
#ifndef RIG_H
#define RIG_H

#include <rte_ethdev.h>
#include <rte_flow.h>

#include "frames.h"

#define RING_SIZE 256
#define MAX_BURST 32
#define RSS_KEY_LENGTH 40
#define PATIENCE_SECONDS 5
/* A frame whose IPv4 identification is this or more is a probe of the rig's own. */
#define PROBE_ID 0xff00

#define RX(offload) RTE_ETH_RX_OFFLOAD_##offload
#define TX(offload) RTE_ETH_TX_OFFLOAD_##offload

/* The port under test. */
struct target {
	char devargs[128]; /* those that name it */
	const char *pci;   /* empty for a sub-function */
	const char *ibdev;
	uint8_t ib_port;
	unsigned int ifindex;
	bool bond;
	double soak_seconds;
};

/* How a trial wants the port. The offloads are also what loopback_run() asks for and checks. */
struct setup {
	const char *devargs; /* each with a comma in front */
	uint64_t rx_offloads;
	uint64_t tx_offloads;
	enum tunnel tunnel;
	uint16_t simd;	    /* EAL's limit in bits; 0 means its default */
	uint16_t ring_size; /* 0 means RING_SIZE */
	bool two_queues;    /* for Rx. With the RSS offload there are always two. */
	bool deferred;	    /* the second of them does not start with the port */
	bool net_mlx5;
};

struct rig {
	const struct target *target;
	const struct setup *setup;
	struct rte_eth_dev_info info;
	uint16_t port;
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint16_t tx_queue; /* the first whose frames came back */
	uint16_t mtu;
	struct rte_ether_addr address;
	uint32_t destination; /* the IPv4 address that tells this trial's frames */
	struct rte_mempool *rx_pool;
	struct rte_mempool *tx_pool;
	uint64_t frames_checked;

	bool untried; /* the trial could not be made, which is no failure */
	char detail[320];
};

/* Starts EAL, with no device. Returns 0 or a negative errno. */
int rig_init(void);
/* Opens and starts the port, and waits until its frames come back. Always call rig_close(). */
bool rig_open(struct rig *rig, const struct target *target, const struct setup *setup);
/* Starts a port that has been stopped. */
bool rig_start(struct rig *rig);
/* Returns how many mbufs did not come back to their pools. */
unsigned int rig_close(struct rig *rig);

/* These set the detail. The first returns true, and the others false. */
bool rig_pass(struct rig *rig, const char *format, ...) __rte_format_printf(2, 3);
bool rig_fail(struct rig *rig, const char *format, ...) __rte_format_printf(2, 3);
bool rig_skip(struct rig *rig, const char *format, ...) __rte_format_printf(2, 3);
/* Takes a step's result, which is negative for an errno. ENOTSUP leaves the trial untried. */
bool rig_step(struct rig *rig, const char *step, int result);

/* A rule for frames to the rig's IP address. The rig's own has priority 1, and leads to queue 0. */
struct rule {
	struct rte_flow_attr attr;     /* ingress, unless it says egress */
	struct rte_flow_item ethernet; /* if left out, the port's own address */
	struct rte_flow_item tags[2];
	struct rte_flow_item after_ip[2];
	struct rte_flow_action actions[2];
};

/* clang-format off */
#define TO_QUEUE(n) {RTE_FLOW_ACTION_TYPE_QUEUE, &(const struct rte_flow_action_queue){n}}
#define ITEM(NAME, name, field, spec, mask) \
	{RTE_FLOW_ITEM_TYPE_##NAME, &(const struct rte_flow_item_##name){.field = spec}, NULL, \
	 &(const struct rte_flow_item_##name){.field = mask}}
#define UDP_TO(port) ITEM(UDP, udp, hdr.dst_port, RTE_BE16(port), UINT16_MAX)
#define VLAN_ID(id) ITEM(VLAN, vlan, hdr.vlan_tci, RTE_BE16(id), RTE_BE16(0xfff))
/* clang-format on */

bool rig_rule(struct rig *rig, const struct rule *rule);

/* A UDP frame from the port to itself. Its checksums are wrong, so that no IP stack answers it. */
struct sample rig_sample(const struct rig *rig, uint16_t udp_port, unsigned int length);
/* A packet from the Tx pool, chained if the setup has that offload. NULL if the pool is empty. */
struct rte_mbuf *rig_mbuf(struct rig *rig, const uint8_t *data, unsigned int length);
bool rig_send_mbuf(struct rig *rig, struct rte_mbuf *packet);
bool rig_send(struct rig *rig, const struct sample *sample);

struct arrivals {
	unsigned int on_queue[2];
	/* Of the last frame: */
	struct sample frame;
	uint32_t hash;
	uint64_t timestamp;
};

/* Collects what has been sent so far. A probe goes behind it, and shows when all is through. */
bool rig_collect(struct rig *rig, struct arrivals *arrivals);
/* Sends one frame, and collects. */
bool rig_route(struct rig *rig, const struct sample *sample, struct arrivals *arrivals);

bool is_probe(const struct rte_mbuf *packet);
/* In the NIC's ticks, or 0. */
uint64_t timestamp_of(const struct rte_mbuf *packet);
double seconds_now(void);

#endif
