/* SPDX-License-Identifier: BSD-3-Clause */

/* Pools and packets. None of this is timed. */

#include <stdlib.h>
#include <unistd.h>

#include <rte_ip.h>
#include <rte_malloc.h>
#include <rte_tcp.h>

#include "bench.h"

#define L2_LENGTH sizeof(struct rte_ether_hdr)
#define L3_LENGTH sizeof(struct rte_ipv4_hdr)

static void
free_chunk(struct rte_mempool_memhdr *chunk __rte_unused, void *memory)
{
	rte_free(memory);
}

/*
 * Packs the mbufs as they would be on hugepages. Left to itself under --no-huge, DPDK puts one
 * on each 4 KiB page, where they all compete for one cache set.
 */
static struct rte_mempool *
create_pool(const struct workload *load, unsigned int index, unsigned int mbufs)
{
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = load->buffer_size,
						  .mbuf_priv_size = load->private_size};
	size_t size = sizeof(struct rte_mbuf) + load->private_size + load->buffer_size;
	size_t page = getpagesize(), length;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;
	char *memory;

	snprintf(name, sizeof(name), "bench%u", index);
	pool = rte_mempool_create_empty(name, mbufs, size, load->pool_cache, sizeof(layout),
					SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (pool == NULL)
		return NULL;
	/* With virtual addresses as IOVAs, a packed pool is fit for I/O after all. */
	pool->flags &= ~RTE_MEMPOOL_F_NON_IO;
	rte_pktmbuf_pool_init(pool, &layout);
	length = (size_t)(mbufs + 1) * (pool->header_size + pool->elt_size + pool->trailer_size);
	/* A spare page keeps the pools apart. */
	memory = rte_malloc(NULL, length + page, page);
	if (memory == NULL || rte_mempool_populate_iova(pool, memory, (uintptr_t)memory, length,
							free_chunk, memory) <= 0) {
		rte_free(memory);
		rte_mempool_free(pool);
		return NULL;
	}
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

int
traffic_create(struct traffic *traffic, const struct workload *load, unsigned int subjects)
{
	unsigned int rx_rings = subjects * load->rx_queues * RING_SIZE;
	unsigned int tx_rings = subjects * load->tx_queues * RING_SIZE;
	unsigned int in_hand = MAX_BURST * load->segments;
	unsigned int share =
		(1 + load->clones) * (tx_rings + in_hand) / load->pools + 2 * load->pool_cache + 32;

	*traffic = (struct traffic){.load = load};
	traffic->pools = calloc(load->pools, sizeof(*traffic->pools));
	traffic->held = calloc(load->held + 1, sizeof(*traffic->held));
	if (load->pools < 1 || traffic->pools == NULL || traffic->held == NULL)
		return -ENOMEM;
	for (int i = 0; i < load->pools; i++) {
		/* The first pool also fills the Rx rings. */
		unsigned int extra = i == 0 ? 2 * rx_rings + load->held : 0;

		traffic->pools[i] = create_pool(load, i, share + extra);
		if (traffic->pools[i] == NULL)
			return -ENOMEM;
	}
	for (int i = 0; i < load->held; i++) {
		traffic->held[i] = traffic_tx_packet(traffic, load->sizes[0]);
		if (traffic->held[i] == NULL)
			return -ENOMEM;
	}
	return 0;
}

void
traffic_destroy(struct traffic *traffic)
{
	for (int i = 0; traffic->pools != NULL && i < traffic->load->pools; i++)
		rte_mempool_free(traffic->pools[i]);
	free(traffic->pools);
	free(traffic->held);
}

static void
request_offloads(const struct workload *load, struct rte_mbuf *packet, unsigned int number)
{
	packet->l2_len = L2_LENGTH;
	packet->l3_len = L3_LENGTH;
	if (load->checksum && !(load->mixed && number % 3 == 0))
		packet->ol_flags |=
			RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	if (load->vlan) {
		packet->ol_flags |= RTE_MBUF_F_TX_VLAN;
		packet->vlan_tci = VLAN_ID;
	}
	if (load->tso) {
		packet->ol_flags |=
			RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_TCP_SEG;
		packet->l4_len = sizeof(struct rte_tcp_hdr);
		packet->tso_segsz = TSO_SEGMENT;
	}
}

struct rte_mbuf *
traffic_tx_packet(struct traffic *traffic, int size)
{
	const struct workload *load = traffic->load;
	unsigned int number = traffic->packets_made++;
	struct rte_mempool *pool = traffic->pools[number % load->pools];
	struct rte_mbuf *packet = NULL;
	int left = size;

	/* From the last segment to the first. */
	for (int i = load->segments; i > 0; i--) {
		struct rte_mbuf *segment = rte_pktmbuf_alloc(pool);

		if (segment == NULL) {
			rte_pktmbuf_free(packet);
			return NULL;
		}
		segment->data_len = i > 1 && load->first_segment != 0
					    ? (left - load->first_segment) / (i - 1)
					    : left / i;
		segment->next = packet;
		left -= segment->data_len;
		packet = segment;
	}
	if (packet == NULL)
		return NULL;
	packet->nb_segs = load->segments;
	packet->pkt_len = size;
	frame_write_tx(load, rte_pktmbuf_mtod(packet, void *), size);
	request_offloads(load, packet, number);
	if (load->clones) {
		struct rte_mbuf *clone = rte_pktmbuf_clone(packet, pool);

		rte_pktmbuf_free(packet);
		return clone;
	}
	return packet;
}

void
traffic_age(struct traffic *traffic, struct rte_mbuf **packets, unsigned int count)
{
	for (unsigned int i = 0; traffic->load->held != 0 && i < count; i++) {
		struct rte_mbuf **slot = &traffic->held[traffic->oldest_held];
		struct rte_mbuf *oldest = *slot;

		*slot = packets[i];
		packets[i] = oldest;
		traffic->oldest_held = (traffic->oldest_held + 1) % traffic->load->held;
	}
}
