/* SPDX-License-Identifier: BSD-3-Clause */

/* The bytes of the frames that are received and sent. None of this is timed. */

#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>
#include <rte_vxlan.h>

#include "bench.h"

#define DISCARD_PORT 9

struct frame_type {
	bool ipv6;
	uint8_t transport;
	uint16_t port;
};

static const struct frame_type udp4 = {false, IPPROTO_UDP, DISCARD_PORT};
static const struct frame_type tcp4 = {false, IPPROTO_TCP, DISCARD_PORT};
static const struct frame_type udp6 = {true, IPPROTO_UDP, DISCARD_PORT};
static const struct frame_type tcp6 = {true, IPPROTO_TCP, DISCARD_PORT};
static const struct frame_type vxlan4 = {false, IPPROTO_UDP, RTE_VXLAN_DEFAULT_PORT};
static const struct frame_type *const mixture[MAX_SIZES] = {
	&udp4, &tcp4, &tcp4, &tcp6, &udp4, &tcp4, &udp6, &tcp4, &tcp4, &tcp4, &tcp6, &udp4,
};

/* Returns where the transport header goes. */
static uint8_t *
write_ip(const struct frame_type *type, uint8_t *header, int size, uint16_t flow)
{
	/* From the range that RFC 5180 keeps for benchmarks. */
	const rte_be16_t addresses[2][8] = {
		{RTE_BE16(0x2001), RTE_BE16(2), [7] = rte_cpu_to_be_16(flow)},
		{RTE_BE16(0x2001), RTE_BE16(2), [6] = RTE_BE16(1)},
	};

	if (type->ipv6) {
		*(struct rte_ipv6_hdr *)header = (struct rte_ipv6_hdr){
			.vtc_flow = RTE_BE32(6u << 28),
			.payload_len = rte_cpu_to_be_16(size - sizeof(struct rte_ipv6_hdr)),
			.proto = type->transport,
			.hop_limits = 64,
		};
		memcpy(header + offsetof(struct rte_ipv6_hdr, src_addr), addresses,
		       sizeof(addresses));
		return header + sizeof(struct rte_ipv6_hdr);
	}
	*(struct rte_ipv4_hdr *)header = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(size),
		.time_to_live = 64,
		.next_proto_id = type->transport,
		.src_addr = rte_cpu_to_be_32(RTE_IPV4(198u, 18, 0, 0) + flow),
		.dst_addr = RTE_BE32(RTE_IPV4(198u, 19, 0, 1)),
	};
	return header + sizeof(struct rte_ipv4_hdr);
}

/* Leaves the checksums 0. Returns the transport header. */
static uint8_t *
write_headers(const struct frame_type *type, uint8_t *frame, int size, uint16_t flow)
{
	uint8_t *l4 = write_ip(type, frame + RTE_ETHER_HDR_LEN, size - RTE_ETHER_HDR_LEN, flow);

	*(struct rte_ether_hdr *)frame = (struct rte_ether_hdr){
		.dst_addr = {{2, 0, 0, 0, 0, 1}},
		.src_addr = {{2, 0, 0, 0, 0, 2}},
		.ether_type =
			type->ipv6 ? RTE_BE16(RTE_ETHER_TYPE_IPV6) : RTE_BE16(RTE_ETHER_TYPE_IPV4),
	};
	if (type->transport == IPPROTO_TCP)
		*(struct rte_tcp_hdr *)l4 = (struct rte_tcp_hdr){
			.src_port = RTE_BE16(DISCARD_PORT),
			.dst_port = rte_cpu_to_be_16(type->port),
			.data_off = sizeof(struct rte_tcp_hdr) << 2,
			.tcp_flags = RTE_TCP_ACK_FLAG,
		};
	else
		*(struct rte_udp_hdr *)l4 = (struct rte_udp_hdr){
			.src_port = RTE_BE16(DISCARD_PORT),
			.dst_port = rte_cpu_to_be_16(type->port),
			.dgram_len = rte_cpu_to_be_16(frame + size - l4),
		};
	return l4;
}

static void
write_checksums(const struct frame_type *type, uint8_t *frame, uint8_t *l4)
{
	void *ip = frame + RTE_ETHER_HDR_LEN;
	uint16_t sum;

	/* The checksum functions read the headers through other types. */
	rte_compiler_barrier();
	sum = type->ipv6 ? rte_ipv6_udptcp_cksum(ip, l4) : rte_ipv4_udptcp_cksum(ip, l4);
	if (type->transport == IPPROTO_TCP)
		((struct rte_tcp_hdr *)l4)->cksum = sum;
	else
		((struct rte_udp_hdr *)l4)->dgram_cksum = sum;
	if (!type->ipv6)
		((struct rte_ipv4_hdr *)ip)->hdr_checksum = rte_ipv4_cksum(ip);
}

void
frame_write_tx(const struct workload *load, void *frame, int size)
{
	write_headers(load->tso ? &tcp4 : &udp4, frame, size, 0);
}

void
frame_write_rx(const struct workload *load, uint8_t *frame, unsigned int which, uint16_t flow)
{
	const rte_be16_t tag[] = {RTE_BE16(RTE_ETHER_TYPE_VLAN), RTE_BE16(VLAN_ID)};
	const struct frame_type *type = load->mixed ? mixture[which] : &udp4;
	const size_t addresses = 2 * RTE_ETHER_ADDR_LEN;
	int size = load->sizes[which];
	uint8_t *l4;

	memset(frame, 0, size);
	l4 = write_headers(load->vxlan ? &vxlan4 : type, frame, size, flow);
	if (load->vxlan) {
		const rte_be32_t vxlan[] = {RTE_BE32(1u << 27), RTE_BE32(VXLAN_VNI << 8)};
		uint8_t *inner = l4 + RTE_ETHER_VXLAN_HLEN;

		memcpy(inner - sizeof(vxlan), vxlan, sizeof(vxlan));
		write_checksums(type, inner,
				write_headers(type, inner, frame + size - inner, flow));
	}
	write_checksums(load->vxlan ? &vxlan4 : type, frame, l4);
	if (load->vlan) {
		memmove(frame + addresses + sizeof(tag), frame + addresses, size - addresses);
		memcpy(frame + addresses, tag, sizeof(tag));
	}
}
