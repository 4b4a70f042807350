/* SPDX-License-Identifier: BSD-3-Clause */

#include "pair.h"

#include <inttypes.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define EXIT_SKIPPED 77

struct port *ports[DRIVERS];
const char *net_mlx5_devargs;
static struct rte_ether_addr own = {{2, 0, 0, 0, 0xaf, 0}};

static uint16_t
exchange_mtu(unsigned int nic, unsigned long command, uint16_t mtu)
{
	struct ifreq request = {.ifr_mtu = mtu};
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "sim%u", nic);
	assert_ok(ioctl(fd, command, &request));
	close(fd);
	return request.ifr_mtu;
}

uint16_t
interface_mtu(unsigned int nic)
{
	return exchange_mtu(nic, SIOCGIFMTU, 0);
}

void
set_interface_mtu(unsigned int nic, uint16_t mtu)
{
	exchange_mtu(nic, SIOCSIFMTU, mtu);
}

uint16_t
mtu_of(const struct port *port)
{
	uint16_t mtu;

	assert_ok(rte_eth_dev_get_mtu(port->id, &mtu));
	return mtu;
}

void
require_net_mlx5(void)
{
#ifndef RTE_NET_MLX5
	print_message("Skipped: this DPDK was built without net_mlx5.\n");
	exit(EXIT_SKIPPED);
#endif
}

void
open_both(struct port_config config)
{
	require_net_mlx5();
	for (unsigned int i = 0; i < DRIVERS; i++) {
		config.nic = i;
		config.mlx5 = i == 1 || getenv("ONLY_NET_MLX5") != NULL;
		if (config.mlx5 && net_mlx5_devargs != NULL)
			config.devargs = net_mlx5_devargs;
		config.pool = pool_create(4096, 0);
		ports[i] = port_probe(&config);
	}
	net_mlx5_devargs = NULL;
	for (unsigned int i = 0; i < DRIVERS; i++) {
		ports[i]->config.conf.txmode.offloads &=
			port_info(ports[0]).tx_offload_capa & port_info(ports[1]).tx_offload_capa;
		assert_ok(rte_eth_dev_default_mac_addr_set(ports[i]->id, &own));
		port_configure(ports[i]);
		/* net_mlx5 leaves the interface's MTU alone unless it is asked this way. */
		assert_ok(rte_eth_dev_set_mtu(ports[i]->id, config.conf.rxmode.mtu ?: 1500));
		port_start(ports[i]);
	}
}

static void
print_arrival(const char *driver, const struct arrival *arrival)
{
	print_error("%s: queue %u, flags %#" PRIx64 ", type %#x, hash %#x, mark %u, tag %#x, "
		    "%u bytes, digest %#x\n",
		    driver, arrival->queue, arrival->ol_flags, arrival->packet_type, arrival->hash,
		    arrival->mark, arrival->vlan_tci, arrival->length, arrival->digest);
}

/* Without the offload, net_mlx5 sets checksum flags in its vector code only. */
void
forget_listed_flags(const struct port *port, struct arrival *arrivals, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (!(port->config.conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_CHECKSUM))
			arrivals[i].ol_flags &= ~CHECKSUM_FLAGS;
		if (!port->config.mlx5)
			arrivals[i].ol_flags &=
				~(RTE_MBUF_F_RX_IP_CKSUM_BAD | RTE_MBUF_F_RX_L4_CKSUM_BAD);
		if (arrivals[i].hash == 0)
			arrivals[i].ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
	}
}

unsigned int
assert_same_arrivals(const struct shape *shapes, unsigned int count)
{
	static uint8_t bytes[BURST][FRAME_MAX];
	struct rdmapmd_sim_frame frames[BURST];
	struct arrival arrivals[DRIVERS][BURST];
	unsigned int received[DRIVERS];

	for (unsigned int i = 0; i < count; i++) {
		const struct frame *frame = craft(&shapes[i]);

		memcpy(bytes[i], frame->bytes, frame->length);
		frames[i] = (struct rdmapmd_sim_frame){bytes[i], frame->length};
	}
	for (unsigned int i = 0; i < DRIVERS; i++) {
		rdmapmd_sim_inject(i, frames, count);
		received[i] = collect(ports[i], arrivals[i], BURST);
		forget_listed_flags(ports[i], arrivals[i], RTE_MIN(received[i], count));
	}
	assert_int_equal(received[0], received[1]);
	assert_true(received[0] <= count);
	for (unsigned int i = 0; i < received[0]; i++) {
		if (memcmp(&arrivals[0][i], &arrivals[1][i], sizeof(struct arrival)) == 0)
			continue;
		print_arrival("rdmapmd ", &arrivals[0][i]);
		print_arrival("net_mlx5", &arrivals[1][i]);
		fail_msg("mbuf %u of %u differs", i, received[0]);
	}
	return received[0];
}

unsigned int
compare_reception(unsigned int bursts, uint32_t max_length, void (*adjust)(struct shape *))
{
	struct shape shapes[BURST];
	unsigned int received = 0;

	while (bursts-- > 0) {
		for (unsigned int i = 0; i < BURST; i++) {
			if (i != 0 && random_below(1 + bursts % 8) != 0) {
				shapes[i] = shapes[i - 1];
				shapes[i].sequence++;
				shapes[i].outer.source += random_below(2);
				continue;
			}
			shapes[i] = random_shape(max_length);
			if (adjust != NULL)
				adjust(&shapes[i]);
		}
		received += assert_same_arrivals(shapes, BURST);
	}
	return received;
}

/* Flags that are right for the shape, chosen from the port's offloads. */
static uint64_t
random_tx_flags(const struct shape *shape, uint64_t offloads)
{
	const struct datagram *datagram = innermost(shape);
	bool whole = datagram->fragment == WHOLE && shape->outer.fragment == WHOLE;
	uint64_t flags = 0;

	if ((offloads & RTE_ETH_TX_OFFLOAD_VLAN_INSERT) && shape->tags != 0 && random_below(2))
		flags |= RTE_MBUF_F_TX_VLAN;
	if (!(offloads & TX_CHECKSUMS) || shape->ether_type != 0 || !whole || random_below(4) == 0)
		return flags;
	if (shape->tunnel != NO_TUNNEL) {
		if (!(offloads & RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM))
			return flags;
		flags |= shape->tunnel == VXLAN ? RTE_MBUF_F_TX_TUNNEL_VXLAN
						: RTE_MBUF_F_TX_TUNNEL_GRE;
		flags |= shape->outer.ipv6 ? 0 : RTE_MBUF_F_TX_OUTER_IP_CKSUM;
	}
	flags |= datagram->ipv6 ? 0 : RTE_MBUF_F_TX_IP_CKSUM;
	if (datagram->protocol == IPPROTO_UDP && random_below(4))
		flags |= RTE_MBUF_F_TX_UDP_CKSUM;
	if (datagram->protocol == IPPROTO_TCP)
		flags |= RTE_MBUF_F_TX_TCP_CKSUM;
	if (datagram->protocol == IPPROTO_TCP && (offloads & RTE_ETH_TX_OFFLOAD_TCP_TSO) &&
	    craft(shape)->payload <= 190 && random_below(2))
		flags |= RTE_MBUF_F_TX_TCP_SEG;
	return flags;
}

static void
send_random_burst(unsigned int count, uint64_t offloads, uint32_t max_length)
{
	struct rte_mbuf *packets[DRIVERS][BURST];

	for (unsigned int i = 0; i < count; i++) {
		struct shape shape = random_shape(max_length);
		uint64_t flags = random_tx_flags(&shape, offloads);
		uint16_t mss = random_between(200, 1200), cut = 0;

		shape.length = RTE_MAX(shape.length, 24U);
		if (flags & RTE_MBUF_F_TX_TCP_SEG)
			shape.length = random_between(300, 12000);
		if ((offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS) && random_below(4) == 0)
			cut = 20 + shape.length / random_between(2, 8);
		for (unsigned int driver = 0; driver < DRIVERS; driver++) {
			packets[driver][i] = mbuf_to_send(ports[driver]->pool, &shape, flags, cut);
			packets[driver][i]->tso_segsz = mss;
		}
	}
	for (unsigned int driver = 0; driver < DRIVERS; driver++)
		port_send_all(ports[driver], 0, packets[driver], count);
}

void
compare_sending(unsigned int packets, uint32_t max_length)
{
	uint8_t expected[FRAME_MAX];

	while (packets != 0) {
		unsigned int count = random_between(1, RTE_MIN(packets, BURST)), frames = 0;
		size_t length;

		send_random_burst(count, ports[0]->config.conf.txmode.offloads, max_length);
		for (; (length = rdmapmd_sim_capture(1, expected, sizeof(expected))) != 0; frames++)
			assert_wire_frame(ports[0], expected, length);
		assert_wire_empty(ports[0]);
		assert_true(frames >= count);
		packets -= count;
	}
}

struct rte_mbuf *
mbuf_with_long_l2(struct rte_mempool *pool, const struct shape *shape)
{
	const struct datagram *datagram = innermost(shape);
	uint64_t flags = (datagram->ipv6 ? 0 : RTE_MBUF_F_TX_IP_CKSUM) |
			 (datagram->protocol == IPPROTO_TCP ? RTE_MBUF_F_TX_TCP_CKSUM
							    : RTE_MBUF_F_TX_UDP_CKSUM);
	struct rte_mbuf *packet = mbuf_to_send(
		pool, shape, flags | (shape->tunnel != NO_TUNNEL ? RTE_MBUF_F_TX_TUNNEL_UDP : 0),
		0);

	packet->ol_flags &=
		~(RTE_MBUF_F_TX_TUNNEL_MASK | RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IPV6);
	packet->l2_len += packet->outer_l2_len + packet->outer_l3_len;
	packet->outer_l2_len = packet->outer_l3_len = 0;
	return packet;
}
