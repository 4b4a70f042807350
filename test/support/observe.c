/* SPDX-License-Identifier: BSD-3-Clause */

#include "observe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool
model_is(const char *name)
{
	return strcmp(getenv("MODEL") ?: "", name) == 0;
}

/* A ConnectX-4 has no striding Rx, so those variants of a test do not exist for it. */
RTE_INIT(leave_out_striding)
{
	if (model_is("cx4"))
		cmocka_set_skip_filter("*[striding*");
}

uint32_t
digest_of(const void *bytes, uint32_t length)
{
	uint32_t digest = 2166136261; /* FNV-1a */

	for (uint32_t i = 0; i < length; i++)
		digest = (digest ^ ((const uint8_t *)bytes)[i]) * 16777619;
	return digest;
}

struct rte_eth_dev_info
port_info(const struct port *port)
{
	struct rte_eth_dev_info info;

	assert_ok(rte_eth_dev_info_get(port->id, &info));
	return info;
}

struct port_config
rss_config(uint16_t queues, uint64_t types)
{
	return (struct port_config){
		.rx_queues = queues,
		.rx_ring = 64,
		.conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
		.conf.rxmode.offloads = RTE_ETH_RX_OFFLOAD_RSS_HASH,
		.conf.rx_adv_conf.rss_conf.rss_hf = types,
	};
}

uint64_t
port_rss_key(const struct port *port, uint8_t key[RSS_KEY_SIZE])
{
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = RSS_KEY_SIZE};

	assert_ok(rte_eth_dev_rss_hash_conf_get(port->id, &conf));
	assert_int_equal(conf.rss_key_len, RSS_KEY_SIZE);
	return conf.rss_hf;
}

void
let_kernel_hear_all(const char *interface)
{
	char command[64];

	snprintf(command, sizeof(command), "ip link set %s promisc on", interface);
	run_command(command);
	rdmapmd_sim_sync();
}

void
inject(const struct port *port, const struct shape *shape)
{
	const struct frame *frame = craft(shape);

	wire_inject(port, frame->bytes, frame->length);
}

static struct arrival
describe(const struct rte_mbuf *packet, uint16_t queue)
{
	uint8_t copy[FRAME_MAX];
	const char *reason;

	if (rte_mbuf_check(packet, 1, &reason) != 0)
		fail_msg("a malformed mbuf: %s", reason);
	assert_in_range(packet->pkt_len, 1, FRAME_MAX);
	return (struct arrival){
		.ol_flags = packet->ol_flags & ~RTE_MBUF_F_EXTERNAL,
		.packet_type = packet->packet_type,
		.hash = packet->ol_flags & RTE_MBUF_F_RX_RSS_HASH ? packet->hash.rss : 0,
		.mark = packet->ol_flags & RTE_MBUF_F_RX_FDIR_ID ? packet->hash.fdir.hi : 0,
		.length = packet->pkt_len,
		.digest = digest_of(rte_pktmbuf_read(packet, 0, packet->pkt_len, copy),
				    packet->pkt_len),
		.vlan_tci = packet->ol_flags & RTE_MBUF_F_RX_VLAN ? packet->vlan_tci : 0,
		.queue = queue,
	};
}

unsigned int
collect(struct port *port, struct arrival *arrivals, unsigned int max)
{
	unsigned int total = 0;

	for (uint16_t queue = 0; queue < port->config.rx_queues; queue++) {
		struct rte_mbuf *packets[64];
		unsigned int count;

		while ((count = port_receive(port, queue, packets, RTE_DIM(packets))) != 0) {
			for (unsigned int i = 0; i < count; i++, total++) {
				assert_int_equal(packets[i]->port, port->id);
				if (total < max)
					arrivals[total] = describe(packets[i], queue);
			}
			rte_pktmbuf_free_bulk(packets, count);
		}
	}
	return total;
}

bool
reaches_kernel(const struct port *port, const struct shape *shape)
{
	uint64_t before = rdmapmd_sim_counters(port->nic).rx_to_kernel;

	inject(port, shape);
	return rdmapmd_sim_counters(port->nic).rx_to_kernel != before;
}

struct fate
offer(struct port *port, const struct shape *shape)
{
	struct fate fate = {.to_kernel = reaches_kernel(port, shape)};

	fate.copies = collect(port, &fate.last, 1);
	return fate;
}

void
assert_sent(const struct port *port, const struct shape *shape)
{
	const struct frame *frame = craft_padded(shape);

	assert_wire_frame(port, frame->bytes, frame->length);
}
