/* SPDX-License-Identifier: BSD-3-Clause */

#include "frames.h"

#include <rte_gre.h>
#include <rte_tcp.h>
#include <rte_thash.h>
#include <rte_vxlan.h>

struct frame_layout
frame_layout(const struct frame_spec *spec)
{
	struct frame_layout layout = {
		.l2_len = RTE_ETHER_HDR_LEN,
		.l3_len = sizeof(struct rte_ipv4_hdr),
		.l4_len = spec->tcp ? sizeof(struct rte_tcp_hdr) : sizeof(struct rte_udp_hdr),
	};

	if (spec->tunnel != TUNNEL_NONE) {
		layout.outer_l2_len = layout.l2_len;
		layout.outer_l3_len = layout.l3_len;
		layout.l2_len += spec->tunnel == TUNNEL_VXLAN ? RTE_ETHER_VXLAN_HLEN
							      : sizeof(struct rte_gre_hdr);
	}
	layout.headers = layout.outer_l2_len + layout.outer_l3_len + layout.l2_len + layout.l3_len +
			 layout.l4_len;
	return layout;
}

/* Writes an Ethernet and an IPv4 header for a frame that stops at end. Returns what follows. */
static uint8_t *
write_ip(uint8_t *at, const uint8_t *end, const struct frame_spec *spec, uint8_t protocol)
{
	struct rte_ether_hdr ethernet = {spec->address, spec->address,
					 RTE_BE16(RTE_ETHER_TYPE_IPV4)};
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(end - at - sizeof(ethernet)),
		.packet_id = rte_cpu_to_be_16(spec->id),
		.time_to_live = 1,
		.next_proto_id = protocol,
		.src_addr = RTE_BE32(TEST_SOURCE),
		.dst_addr = rte_cpu_to_be_32(spec->destination),
	};

	if (!spec->blank_checksums)
		ip.hdr_checksum = rte_ipv4_cksum(&ip);
	return mempcpy(mempcpy(at, &ethernet, sizeof(ethernet)), &ip, sizeof(ip));
}

static uint8_t *
write_tunnel(uint8_t *at, const uint8_t *end, const struct frame_spec *spec)
{
	struct rte_udp_hdr udp = {RTE_BE16(DISCARD_PORT), RTE_BE16(RTE_VXLAN_DEFAULT_PORT)};
	struct rte_vxlan_hdr vxlan = {.vx_flags = RTE_BE32(0x08000000), .vx_vni = RTE_BE32(1 << 8)};
	struct rte_gre_hdr gre = {.proto = RTE_BE16(RTE_ETHER_TYPE_TEB)};

	if (spec->tunnel == TUNNEL_GRE)
		return mempcpy(write_ip(at, end, spec, IPPROTO_GRE), &gre, sizeof(gre));
	at = write_ip(at, end, spec, IPPROTO_UDP);
	udp.dgram_len = rte_cpu_to_be_16(end - at);
	return mempcpy(mempcpy(at, &udp, sizeof(udp)), &vxlan, sizeof(vxlan));
}

static void
write_transport(uint8_t *at, const uint8_t *end, const struct frame_spec *spec)
{
	struct rte_udp_hdr udp = {RTE_BE16(DISCARD_PORT),
				  rte_cpu_to_be_16(spec->udp_port ?: DISCARD_PORT),
				  rte_cpu_to_be_16(end - at)};
	struct rte_tcp_hdr tcp = {
		.src_port = RTE_BE16(DISCARD_PORT),
		.dst_port = RTE_BE16(DISCARD_PORT),
		.sent_seq = rte_cpu_to_be_32(spec->offset),
		.data_off = sizeof(tcp) << 2,
		.tcp_flags = RTE_TCP_ACK_FLAG,
	};
	size_t field = spec->tcp ? offsetof(struct rte_tcp_hdr, cksum)
				 : offsetof(struct rte_udp_hdr, dgram_cksum);
	struct rte_ipv4_hdr ip;
	uint16_t checksum;

	if (spec->tcp)
		memcpy(at, &tcp, sizeof(tcp));
	else
		memcpy(at, &udp, sizeof(udp));
	if (spec->blank_checksums)
		return;
	memcpy(&ip, at - sizeof(ip), sizeof(ip));
	checksum = rte_ipv4_udptcp_cksum(&ip, at);
	memcpy(at + field, &checksum, sizeof(checksum));
}

unsigned int
frame_write(uint8_t *frame, const struct frame_spec *spec)
{
	uint8_t *payload = frame + frame_layout(spec).headers, *end = payload + spec->payload;
	uint8_t *at = frame;

	/* The period is prime, so data that is out of place does not match. */
	for (unsigned int i = 0; i < spec->payload; i++)
		payload[i] = (spec->offset + i) % 251;
	if (spec->tunnel != TUNNEL_NONE)
		at = write_tunnel(at, end, spec);
	write_transport(write_ip(at, end, spec, spec->tcp ? IPPROTO_TCP : IPPROTO_UDP), end, spec);
	return end - frame;
}

uint32_t
frame_hash(const uint8_t *key, uint32_t destination)
{
	uint32_t tuple[] = {TEST_SOURCE, destination, DISCARD_PORT << 16 | DISCARD_PORT};

	return rte_softrss(tuple, RTE_DIM(tuple), key);
}

void
sample_push_tag(struct sample *sample, uint16_t type, uint16_t id)
{
	const rte_be16_t tag[] = {rte_cpu_to_be_16(type), rte_cpu_to_be_16(id)};
	const size_t addresses = offsetof(struct rte_ether_hdr, ether_type);
	uint8_t *at = sample->bytes + addresses;

	memmove(at + sizeof(tag), at, sample->length - addresses);
	memcpy(at, tag, sizeof(tag));
	sample->length += sizeof(tag);
}

void
sample_encapsulate(struct sample *sample, const void *header, size_t size,
		   const struct sample *inner)
{
	struct rte_ipv4_hdr *ip = (void *)(sample->bytes + RTE_ETHER_HDR_LEN);
	struct rte_udp_hdr *udp = (void *)(ip + 1);
	uint8_t *end = mempcpy(mempcpy(udp + 1, header, size), inner->bytes + RTE_ETHER_HDR_LEN,
			       inner->length - RTE_ETHER_HDR_LEN);

	ip->total_length = rte_cpu_to_be_16(end - (uint8_t *)ip);
	udp->dgram_len = rte_cpu_to_be_16(end - (uint8_t *)udp);
	sample->length = end - sample->bytes;
}

void
sample_nest(struct sample *sample)
{
	struct rte_ipv4_hdr *ip = (void *)(sample->bytes + RTE_ETHER_HDR_LEN);

	memmove(ip + 1, ip, sample->length - RTE_ETHER_HDR_LEN);
	sample->length += sizeof(*ip);
	ip->total_length = rte_cpu_to_be_16(sample->length - RTE_ETHER_HDR_LEN);
	ip->next_proto_id = IPPROTO_IPIP;
}
