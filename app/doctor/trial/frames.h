/* SPDX-License-Identifier: BSD-3-Clause */

/* Test frames as the wire should carry them, made without the NIC's help. */
#ifndef FRAMES_H
#define FRAMES_H

#include <stdbool.h>

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_udp.h>

/* 198.18.0.0/15 is set aside for benchmarks. */
#define TEST_SOURCE RTE_IPV4(198u, 18, 0, 1)
#define TEST_NETWORK RTE_IPV4(198u, 19, 0, 0)
#define TEST_VLAN 7
#define DISCARD_PORT 9
#define OTHER_PORT 1021 /* RFC 4727 sets it aside for experiments */
#define MIN_FRAME 60
/* The longest packet built, which is one for TSO. */
#define MAX_PACKET 4096

enum tunnel {
	TUNNEL_NONE,
	TUNNEL_VXLAN,
	TUNNEL_GRE
};

struct frame_spec {
	struct rte_ether_addr address;
	uint32_t destination;
	enum tunnel tunnel;
	bool tcp;
	uint16_t udp_port; /* the destination; 0 means DISCARD_PORT */
	/* Where the payload lies in an endless pattern. For TCP, also the sequence number. */
	uint32_t offset;
	uint16_t payload;
	uint16_t id;
	/* Leaves the checksums zero: the NIC is to fill them in, or the kernel to drop the frame.
	 */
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

/* Where fields lie in an untagged frame. */
#define IP_FIELD(name) (RTE_ETHER_HDR_LEN + offsetof(struct rte_ipv4_hdr, name))
#define AFTER_IP (RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr))
#define UDP_FIELD(name) (AFTER_IP + offsetof(struct rte_udp_hdr, name))

/* A whole frame. */
struct sample {
	uint8_t bytes[RTE_ETHER_MAX_LEN];
	unsigned int length;
};

/* Puts a VLAN tag in front of any that the frame has. */
void sample_push_tag(struct sample *sample, uint16_t type, uint16_t id);
/* Wraps the IP packet of an untagged frame in a second IP header, like its own. */
void sample_nest(struct sample *sample);
/* Makes the payload of an untagged UDP frame a tunnel's header, and then inner's IP packet. */
void sample_encapsulate(struct sample *sample, const void *header, size_t size,
			const struct sample *inner);

#endif
