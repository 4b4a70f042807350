/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames of any shape, built byte by byte. It needs DPDK's headers, and no library. */
#ifndef CRAFT_H
#define CRAFT_H

#include <netinet/in.h>
#include <stdbool.h>

#include <rte_ether.h>

#define CRAFT_MAX 66000
#define ETHER_TYPE_EXPERIMENTAL 0x88b5
#define IPV4_CHECKSUM_AT 10
#define VXLAN_PORT 4789

enum {
	OUTER,
	INNER
};
enum tunnel {
	NO_TUNNEL,
	VXLAN,
	GRE,
	GRE_ETHERNET,
	/* The shape's vni is the key, VNI, TEID or label of these. */
	IN_NVGRE,
	IN_GENEVE,
	IN_VXLAN_GPE,
	IN_GTP,
	IN_MPLS_UDP,
	IN_MPLS_GRE,
	IN_IP
};
enum fragment {
	WHOLE,
	FIRST_FRAGMENT,
	LATER_FRAGMENT
};

/* An IP header and the transport header behind it. */
struct datagram {
	bool ipv6;
	uint8_t protocol; /* UDP, unless a tunnel decides. */
	/* An IPv6 address is 2001:db8::, with these as its last four bytes. */
	uint32_t source;
	uint32_t destination;
	uint16_t source_port;
	uint16_t destination_port;
	uint8_t traffic_class;
	uint32_t flow_label;
	uint16_t id;
	uint8_t options; /* IPv4 options or an IPv6 extension header, in units of 8 bytes. */
	enum fragment fragment;
	bool bad_ip_checksum;
	bool bad_l4_checksum;
	bool no_udp_checksum;
	uint8_t ttl; /* 64 */
	/* If either is not 0, the header of another protocol. It may be carried in UDP. */
	uint32_t words[2];
};

/* Zero selects each default: 60 bytes of UDP over IPv4, from wire0 to sim0. */
struct shape {
	const struct rte_ether_addr *destination;
	const struct rte_ether_addr *source;
	uint8_t tags;
	uint16_t tci[2];
	bool service_tag;    /* The first tag is 802.1ad. */
	uint16_t ether_type; /* Something other than IP. */
	struct datagram outer;
	enum tunnel tunnel;
	uint32_t vni;
	const struct rte_ether_addr *inner_destination;
	uint16_t inner_tci; /* No tag. */
	struct datagram inner;
	uint32_t sequence;   /* TCP's. Each payload byte follows from its place in that stream. */
	uint8_t tcp_flags;   /* Besides ACK. */
	uint32_t length;     /* Raised to hold the headers. */
	uint32_t label;	     /* Of MPLS, right after Ethernet. */
	const void *payload; /* In place of the stream's bytes. */
};

struct frame {
	uint32_t length;
	uint16_t l3[2]; /* Offsets, by OUTER and INNER. */
	uint16_t l4[2];
	uint16_t l4_checksum[2]; /* Of TCP or UDP. */
	uint16_t payload;
	uint8_t bytes[CRAFT_MAX];
};

extern const struct rte_ether_addr sim0_address, broadcast_address, inner_address;

/* These return a frame that lasts until the thread's next call. */
struct frame *craft(const struct shape *shape);
/* Pads to 60 bytes, as a sender does. */
struct frame *craft_padded(const struct shape *shape);

/* The headers that the payload belongs to. */
const struct datagram *innermost(const struct shape *shape);

/* The Toeplitz hash of the addresses, and of the ports if asked. */
uint32_t flow_hash(const uint8_t *key, const struct datagram *flow, bool ports);

#endif
