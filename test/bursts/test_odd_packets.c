/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fast Tx paths take several packets at a time, on the bet that they are alike. Here one packet
 * of a burst is not, in every way and at every position.
 */

#include <stdlib.h>

#include <rte_ip.h>

#include "variants.h"

#define LENGTH 300
#define MOST 36

enum oddity {
	NONE,
	OTHER_POOL,
	SHARED,
	CLONE,
	EXTERNAL,
	CHAIN,
	SMALL,
	LONGEST,
	NO_HEADROOM,
	CHECKSUM,
	VLAN,
	/* These are dropped. */
	TOO_SHORT,
	TOO_LONG,
	UNKNOWN_MEMORY,
	ODDITIES,
};

struct odd {
	struct rte_mbuf *packet;
	struct rte_mbuf *kept; /* The test's own reference. */
	uint8_t wire[2048];
	uint32_t length;
};

static struct rte_mempool *usual, *other;
static unsigned int attached;

static void
detach(void *buffer __rte_unused, void *argument __rte_unused)
{
	attached--;
}

/* Moves the packet's data to a buffer that stays valid until the packet is freed. */
static void
attach(struct rte_mbuf *packet, void *buffer, const struct odd *odd)
{
	static struct rte_mbuf_ext_shared_info shared = {.free_cb = detach};

	rte_mbuf_ext_refcnt_set(&shared, 1);
	attached++;
	rte_pktmbuf_attach_extbuf(packet, buffer, (uintptr_t)buffer, odd->length, &shared);
	packet->pkt_len = 0;
	memcpy(rte_pktmbuf_append(packet, odd->length), odd->wire, odd->length);
}

static void
ask_for_offload(struct odd *odd, enum oddity oddity)
{
	struct rte_mbuf *packet = odd->packet;

	packet->l2_len = RTE_ETHER_HDR_LEN;
	packet->l3_len = sizeof(struct rte_ipv4_hdr);
	if (oddity == CHECKSUM) {
		packet->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;
		rte_pktmbuf_mtod_offset(packet, struct rte_ipv4_hdr *, RTE_ETHER_HDR_LEN)
			->hdr_checksum = 0;
		return;
	}
	packet->ol_flags = RTE_MBUF_F_TX_VLAN;
	packet->vlan_tci = 0x123;
	memmove(odd->wire + 16, odd->wire + 12, odd->length - 12);
	memcpy(odd->wire + 12, (uint8_t[]){0x81, 0, 1, 0x23}, 4);
	odd->length += 4;
}

static void
make_odd(struct odd *odd, enum oddity oddity, uint32_t number)
{
	static uint8_t unknown[LENGTH];
	struct rte_mbuf *packet;

	odd->kept = NULL;
	odd->length = oddity == SMALL	   ? 60
		      : oddity == LONGEST  ? 1518
		      : oddity == TOO_LONG ? 1519
					   : LENGTH;
	frame_numbered(odd->wire, number, odd->length);
	odd->packet = packet = mbuf_from(oddity == OTHER_POOL ? other : usual, odd->wire,
					 oddity == CHAIN       ? 100
					 : oddity == TOO_SHORT ? 13
							       : odd->length);
	switch (oddity) {
	case SHARED:
		rte_mbuf_refcnt_update(packet, 1);
		odd->kept = packet;
		break;
	case CLONE:
		odd->packet = rte_pktmbuf_clone(packet, usual);
		odd->kept = packet;
		break;
	case EXTERNAL:
		/* In the usual region, so that only the flag tells. */
		odd->kept = rte_pktmbuf_alloc(usual);
		attach(packet, odd->kept->buf_addr, odd);
		break;
	case UNKNOWN_MEMORY:
		attach(packet, unknown, odd);
		break;
	case CHAIN:
		rte_pktmbuf_chain(packet, mbuf_from(usual, odd->wire + 100, odd->length - 100));
		break;
	case NO_HEADROOM:
		packet->data_off = 0;
		memcpy(packet->buf_addr, odd->wire, odd->length);
		break;
	case CHECKSUM:
	case VLAN:
		ask_for_offload(odd, oddity);
		break;
	default:
		break;
	}
}

static void
send_with_one_odd(struct port *port, uint16_t count, uint16_t position, enum oddity oddity)
{
	/* The array ends where the burst does, so that ASan sees a vector that reaches beyond it.
	 */
	struct rte_mbuf **packets = malloc(count * sizeof(*packets));
	static struct odd odd;

	/* The queue is to meet the odd packet with its bet already made. */
	port_send(port, 0, mbuf_numbered(usual, 0, LENGTH));
	port_send(port, 0, mbuf_numbered(usual, 0, LENGTH));
	port_reclaim(port, 0);
	assert_wire_numbered(port, 0, LENGTH);
	assert_wire_numbered(port, 0, LENGTH);

	make_odd(&odd, oddity, position);
	for (uint16_t i = 0; i < count; i++)
		packets[i] = i == position ? odd.packet : mbuf_numbered(usual, i, LENGTH + i);
	port_send_all(port, 0, packets, count);
	free(packets);
	for (uint16_t i = 0; i < count; i++) {
		if (i != position)
			assert_wire_numbered(port, i, LENGTH + i);
		else if (oddity < TOO_SHORT)
			assert_wire_frame(port, odd.wire, odd.length);
	}
	port_reclaim(port, 0);
	assert_int_equal(attached, 0);
	assert_int_equal(rte_mempool_in_use_count(usual), odd.kept != NULL);
	assert_int_equal(rte_mempool_in_use_count(other), 0);
	if (odd.kept != NULL)
		assert_int_equal(rte_mbuf_refcnt_read(odd.kept), 1);
	rte_pktmbuf_free(odd.kept);
}

static void
one_odd_packet_is_noticed_wherever_it_stands(void **state)
{
	static const uint16_t counts[] = {1, 3, 4, 9, 32, MOST};
	struct port_config config = variant_config(*state);
	uint64_t dropped = 0;
	struct port *port;

	config.conf.txmode.offloads &= ~FAST_FREE;
	config.conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	port = port_open(&config);
	usual = pool_create_cached(256);
	other = pool_create_cached(256);
	log_echo(false);
	for (enum oddity oddity = NONE; oddity < ODDITIES; oddity++) {
		if ((oddity == CHECKSUM || oddity == VLAN) &&
		    !(config.conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT))
			continue;
		for (unsigned int i = 0; i < RTE_DIM(counts); i++) {
			for (uint16_t position = 0; position < counts[i]; position++)
				send_with_one_odd(port, counts[i], position, oddity);
			dropped += oddity >= TOO_SHORT ? counts[i] : 0;
		}
		assert_int_equal(port_stats(port).oerrors, dropped);
	}
}

/* Bursts alone free the mbufs here, through the pool's cache, and the NIC is late. */
static void
mixed_bursts_return_each_mbuf_to_its_own_pool(void **state)
{
	struct port_config config = variant_config(*state);
	struct rte_mempool *pools[10];
	struct port *port;
	uint32_t number = 0;

	config.conf.txmode.offloads &= ~FAST_FREE;
	config.tx_ring = 128;
	port = port_open(&config);
	for (unsigned int i = 0; i < RTE_DIM(pools); i++)
		pools[i] = pool_create_cached(600);
	rdmapmd_sim_set_delay(2, 2, test_seed());
	for (unsigned int round = 0, pool = 0, spread = 1; round < 2000; round++) {
		uint16_t count = random_between(1, MOST);
		struct rte_mbuf *packets[MOST];

		if (random_below(12) == 0) {
			pool = random_below(RTE_DIM(pools));
			spread = random_below(2) ? 1 : random_between(1, RTE_DIM(pools));
		}
		for (uint16_t i = 0; i < count; i++)
			packets[i] =
				mbuf_numbered(pools[(pool + random_below(spread)) % RTE_DIM(pools)],
					      number + i, 60 + (number + i) % 300);
		number += port_offer(port, 0, packets, count);
	}
	rdmapmd_sim_settle();
	for (uint32_t i = 0; i < number; i++)
		assert_wire_numbered(port, i, 60 + i % 300);
}

/* clang-format off */
HARNESS_MAIN(
	TEST_EACH_VARIANT(one_odd_packet_is_noticed_wherever_it_stands)
	TEST_EACH_VARIANT(mixed_bursts_return_each_mbuf_to_its_own_pool))
