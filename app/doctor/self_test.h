/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SELF_TEST_H
#define SELF_TEST_H

#include <stdbool.h>

#include <rte_ethdev.h>

#define TEST_RING_SIZE 256
#define TEST_VLAN 7
#define RSS_KEY_LENGTH 40
/* 198.18.0.0/15 is set aside for benchmarks. */
#define TEST_SOURCE RTE_IPV4(198u, 18, 0, 1)
#define TEST_NETWORK RTE_IPV4(198u, 19, 0, 0)
/* The longest packet built, which is one for TSO. */
#define MAX_PACKET 4096

enum tunnel {
	TUNNEL_NONE,
	TUNNEL_VXLAN,
	TUNNEL_GRE
};

/* One configuration of the port. Its offloads say what is asked of each packet, and checked. */
struct trial {
	const char *name;
	const char *devargs;
	uint64_t rx_offloads;
	uint64_t tx_offloads;
	enum tunnel tunnel;
	/* What the devargs need, as the doctor lists it. */
	const char *capability;
};

/* frames.c: test frames as the wire should carry them, made without the NIC's help. */
struct frame_spec {
	struct rte_ether_addr address;
	uint32_t destination;
	enum tunnel tunnel;
	bool tcp;
	/* Where the payload lies in an endless pattern. For TCP, also the sequence number. */
	uint32_t offset;
	uint16_t payload;
	uint16_t id;
	/* Leaves the checksums zero, for the NIC to fill in. */
	bool blank_checksums;
};

/* As an mbuf's fields of the same names. */
struct frame_layout {
	uint16_t outer_l2_len, outer_l3_len, l2_len, l3_len, l4_len;
	uint16_t headers;
};

struct frame_layout frame_layout(const struct frame_spec *spec);
/* Returns the frame's length. */
unsigned int frame_write(uint8_t *frame, const struct frame_spec *spec);
/* The Toeplitz hash of every untunnelled test frame's addresses and ports. */
uint32_t frame_hash(const uint8_t *key, uint32_t destination);

/* loopback.c */
struct loopback {
	const struct trial *trial;
	uint16_t port;
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint16_t tx_queue; /* the first whose frames came back */
	uint16_t mtu;
	struct rte_ether_addr address;
	uint32_t destination; /* the IPv4 address that tells this test's frames */
	struct rte_mempool *tx_pool;

	bool answered;
	unsigned int frames_checked;
	char error[128];
};

/* Sends frames to the started port's own address, and checks what comes back. */
bool loopback_run(struct loopback *loop);
/* Records the error. Returns false. */
bool loopback_fail(struct loopback *loop, const char *format, ...) __rte_format_printf(2, 3);

#endif
