/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The NIC says only that a checksum is right. A clear bit may mean "not checked", and no source
 * lists those cases: UDP without a checksum and IPv6's extension headers may be among them. An
 * application drops what is flagged BAD, so that flag needs the CPU's word.
 */
#include <rte_ip.h>
#include <rte_net.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "decode.h"

/* Longer than any frame that the NIC receives. */
#define FRAME_ROOM 10240u

/* A pinned external buffer may lie where the CPU cannot read, as in a GPU. */
static bool
is_readable(const struct rte_mbuf *segment)
{
	while (segment != NULL && !RTE_MBUF_HAS_PINNED_EXTBUF(segment))
		segment = segment->next;
	return segment == NULL;
}

/* Options and extension headers can change the pseudo-header, so packets with them are passed. */
static bool
transport_is_wrong(uint32_t type, const void *ip, const void *l4, uint32_t room)
{
	const struct rte_ipv4_hdr *ipv4 = ip;
	const struct rte_ipv6_hdr *ipv6 = ip;
	const struct rte_udp_hdr *udp = l4;
	bool is_ipv4 = (type & RTE_PTYPE_L3_MASK) == RTE_PTYPE_L3_IPV4;
	bool is_udp = (type & RTE_PTYPE_L4_MASK) == RTE_PTYPE_L4_UDP;
	uint32_t len = is_ipv4 ? rte_be_to_cpu_16(ipv4->total_length) - (uint32_t)sizeof(*ipv4)
			       : rte_be_to_cpu_16(ipv6->payload_len);

	if ((!is_ipv4 && (type & RTE_PTYPE_L3_MASK) != RTE_PTYPE_L3_IPV6) ||
	    (!is_udp && (type & RTE_PTYPE_L4_MASK) != RTE_PTYPE_L4_TCP) || len > room ||
	    len < (is_udp ? sizeof(*udp) : sizeof(struct rte_tcp_hdr)))
		return false;
	if (is_udp && (udp->dgram_cksum == 0 || rte_be_to_cpu_16(udp->dgram_len) != len))
		return false;
	return (is_ipv4 ? rte_ipv4_udptcp_cksum_verify(ipv4, l4)
			: rte_ipv6_udptcp_cksum_verify(ipv6, l4)) != 0;
}

/* Those of the flags in @doubts that the packet deserves. */
static uint64_t
wrong_checksums(const struct rte_mbuf *mbuf, uint64_t doubts)
{
	struct rte_net_hdr_lens lens = {0};
	uint32_t type = rte_net_get_ptype(
		mbuf, &lens, RTE_PTYPE_L2_MASK | RTE_PTYPE_L3_MASK | RTE_PTYPE_L4_MASK);
	uint32_t room = mbuf->pkt_len - lens.l2_len;
	uint8_t copy[FRAME_ROOM];
	uint64_t wrong = 0;
	const uint8_t *ip;

	if (lens.l3_len < sizeof(struct rte_ipv4_hdr) || room < lens.l3_len || room > sizeof(copy))
		return 0;
	ip = rte_pktmbuf_read(mbuf, lens.l2_len, room, copy);
	if (RTE_ETH_IS_IPV4_HDR(type) && rte_raw_cksum(ip, lens.l3_len) != UINT16_MAX)
		wrong |= RTE_MBUF_F_RX_IP_CKSUM_BAD;
	if ((doubts & RTE_MBUF_F_RX_L4_CKSUM_BAD) &&
	    transport_is_wrong(type, ip, ip + lens.l3_len, room - lens.l3_len))
		wrong |= RTE_MBUF_F_RX_L4_CKSUM_BAD;
	return wrong & doubts;
}

void
rdmapmd_rx_verify(struct rte_mbuf *const *pkts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = pkts[i];
		uint64_t doubts = mbuf->ol_flags & RX_DOUBTS;

		mbuf->ol_flags &= ~RX_DOUBTS;
		/* In a tunnel the NIC's bits are about headers that DPDK's parser may not reach. */
		if (doubts != 0 && !(mbuf->packet_type & RTE_PTYPE_INNER_L3_MASK) &&
		    is_readable(mbuf))
			mbuf->ol_flags |= wrong_checksums(mbuf, doubts);
	}
}
