/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"

#include <getopt.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include <rte_cycles.h>
#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_mbuf_dyn.h>
#include <rte_random.h>
#include <rte_string_fns.h>
#include <rte_vect.h>

#define VDEV "net_rdmapmd0"
#define MBUF_SEGMENT 600
#define PROBE_INTERVAL 0.1
#define FENCE_ID 0xffff
/* The NIC may complete a frame on one queue a moment after a later one on another. */
#define GRACE_US 10000

#define SET_DETAIL(rig, format)                                                     \
	do {                                                                        \
		va_list arguments;                                                  \
		va_start(arguments, format);                                        \
		vsnprintf((rig)->detail, sizeof((rig)->detail), format, arguments); \
		va_end(arguments);                                                  \
	} while (0)

bool
rig_pass(struct rig *rig, const char *format, ...)
{
	SET_DETAIL(rig, format);
	return true;
}

bool
rig_fail(struct rig *rig, const char *format, ...)
{
	SET_DETAIL(rig, format);
	return false;
}

bool
rig_skip(struct rig *rig, const char *format, ...)
{
	SET_DETAIL(rig, format);
	rig->untried = true;
	return false;
}

bool
rig_step(struct rig *rig, const char *step, int result)
{
	rig->untried |= result == -ENOTSUP;
	return result >= 0 || rig_fail(rig, "cannot %s: %s", step, rte_strerror(-result));
}

double
seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static uint16_t
id_of(const struct rte_mbuf *packet)
{
	const struct rte_ether_hdr *ethernet = rte_pktmbuf_mtod(packet, const void *);
	const struct rte_ipv4_hdr *ip = (const void *)(ethernet + 1);

	return ethernet->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4)
		       ? rte_be_to_cpu_16(ip->packet_id)
		       : 0;
}

bool
is_probe(const struct rte_mbuf *packet)
{
	return id_of(packet) >= PROBE_ID;
}

uint64_t
timestamp_of(const struct rte_mbuf *packet)
{
	uint64_t flag;
	int offset;

	if (rte_mbuf_dyn_rx_timestamp_register(&offset, &flag) != 0 || !(packet->ol_flags & flag))
		return 0;
	return *RTE_MBUF_DYNFIELD(packet, offset, const rte_mbuf_timestamp_t *);
}

static struct sample
make_sample(const struct rig *rig, uint16_t udp_port, unsigned int length, uint16_t id)
{
	struct frame_spec spec = {rig->address, rig->destination, .udp_port = udp_port, .id = id,
				  .blank_checksums = true};
	struct sample sample;

	spec.payload =
		RTE_MIN(length, rig->mtu + 0u + RTE_ETHER_HDR_LEN) - frame_layout(&spec).headers;
	sample.length = frame_write(sample.bytes, &spec);
	return sample;
}

struct sample
rig_sample(const struct rig *rig, uint16_t udp_port, unsigned int length)
{
	return make_sample(rig, udp_port, length, 0);
}

struct rte_mbuf *
rig_mbuf(struct rig *rig, const uint8_t *data, unsigned int length)
{
	bool split = rig->setup->tx_offloads & TX(MULTI_SEGS);
	struct rte_mbuf *packet = NULL;

	for (unsigned int done = 0, size; done < length; done += size) {
		struct rte_mbuf *segment = rte_pktmbuf_alloc(rig->tx_pool);

		if (segment == NULL) {
			rte_pktmbuf_free(packet);
			return NULL;
		}
		size = split ? RTE_MIN(length - done, (unsigned int)MBUF_SEGMENT) : length;
		memcpy(rte_pktmbuf_mtod(segment, void *), data + done, size);
		segment->pkt_len = segment->data_len = size;
		if (packet == NULL)
			packet = segment;
		else
			rte_pktmbuf_chain(packet, segment);
	}
	return packet;
}

static bool
send_on(struct rig *rig, uint16_t queue, struct rte_mbuf *packet)
{
	if (packet != NULL && rte_eth_tx_burst(rig->port, queue, &packet, 1) == 1)
		return true;
	rte_pktmbuf_free(packet);
	return rig_fail(rig, "the Tx queue takes no more frames");
}

bool
rig_send_mbuf(struct rig *rig, struct rte_mbuf *packet)
{
	return send_on(rig, rig->tx_queue, packet);
}

bool
rig_send(struct rig *rig, const struct sample *sample)
{
	return rig_send_mbuf(rig, rig_mbuf(rig, sample->bytes, sample->length));
}

static bool
send_probe(struct rig *rig, uint16_t queue, uint16_t id)
{
	struct sample probe = make_sample(rig, DISCARD_PORT, MIN_FRAME, id);

	return send_on(rig, queue, rig_mbuf(rig, probe.bytes, probe.length));
}

static void
note_arrival(struct arrivals *arrivals, uint16_t queue, const struct rte_mbuf *packet)
{
	arrivals->on_queue[queue]++;
	arrivals->frame.length = RTE_MIN(packet->data_len, sizeof(arrivals->frame.bytes));
	memcpy(arrivals->frame.bytes, rte_pktmbuf_mtod(packet, void *), arrivals->frame.length);
	arrivals->hash = packet->ol_flags & RTE_MBUF_F_RX_RSS_HASH ? packet->hash.rss : 0;
	arrivals->timestamp = timestamp_of(packet);
}

/* Sleeps, and empties the Rx queues. Returns the highest id of any probe in them, or 0. */
static uint16_t
poll_after(struct rig *rig, unsigned int microseconds, struct arrivals *arrivals)
{
	struct rte_mbuf *packets[MAX_BURST];
	uint16_t probe = 0, count;

	rte_delay_us_sleep(microseconds);
	for (uint16_t queue = 0; queue < rig->rx_queues; queue++) {
		while ((count = rte_eth_rx_burst(rig->port, queue, packets, MAX_BURST)) != 0) {
			for (unsigned int i = 0; i < count; i++)
				if (is_probe(packets[i]))
					probe = RTE_MAX(probe, id_of(packets[i]));
				else
					note_arrival(arrivals, queue, packets[i]);
			rte_pktmbuf_free_bulk(packets, count);
		}
	}
	return probe;
}

bool
rig_collect(struct rig *rig, struct arrivals *arrivals)
{
	double deadline = seconds_now() + PATIENCE_SECONDS;

	*arrivals = (struct arrivals){0};
	if (!send_probe(rig, rig->tx_queue, FENCE_ID))
		return false;
	while (poll_after(rig, 500, arrivals) != FENCE_ID)
		if (seconds_now() > deadline)
			return rig_fail(rig, "plain frames no longer come back");
	poll_after(rig, GRACE_US, arrivals);
	return true;
}

bool
rig_route(struct rig *rig, const struct sample *sample, struct arrivals *arrivals)
{
	return rig_send(rig, sample) && rig_collect(rig, arrivals);
}

/* Loopback may take a moment to come on, so probes are sent until one returns. */
static bool
await_loopback(struct rig *rig)
{
	double start = seconds_now(), next = start;
	struct arrivals others = {0};
	uint16_t probe;

	do {
		if (seconds_now() > start + PATIENCE_SECONDS)
			return rig_fail(rig, "no frame for the port's own address comes back");
		if (seconds_now() >= next) {
			for (uint16_t queue = 0; queue < rig->tx_queues; queue++)
				send_probe(rig, queue, PROBE_ID + queue);
			next = seconds_now() + PROBE_INTERVAL;
		}
		probe = poll_after(rig, 500, &others);
	} while (probe < PROBE_ID || probe >= PROBE_ID + rig->tx_queues);
	rig->tx_queue = probe - PROBE_ID;
	return true;
}

/* An item or action that was left out is of type END, which is zero. */
static struct rte_flow_item *
add_items(struct rte_flow_item *at, const struct rte_flow_item items[2])
{
	for (int i = 0; i < 2 && items[i].type != RTE_FLOW_ITEM_TYPE_END; i++)
		*at++ = items[i];
	return at;
}

bool
rig_rule(struct rig *rig, const struct rule *rule)
{
	const struct rte_flow_item_eth own = {.hdr.dst_addr = rig->address};
	const struct rte_flow_item_eth own_mask = {
		.hdr.dst_addr.addr_bytes = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
	const struct rte_flow_item_ipv4 ip = {.hdr.dst_addr = rte_cpu_to_be_32(rig->destination)};
	const struct rte_flow_item_ipv4 ip_mask = {.hdr.dst_addr = UINT32_MAX};
	const struct rte_flow_action actions[3] = {rule->actions[0], rule->actions[1]};
	struct rte_flow_item pattern[7] = {{RTE_FLOW_ITEM_TYPE_ETH, &own, NULL, &own_mask}}, *at;
	struct rte_flow_attr attr = rule->attr;
	struct rte_flow_error error = {0};

	attr.ingress = !attr.egress;
	if (rule->ethernet.type != RTE_FLOW_ITEM_TYPE_END)
		pattern[0] = rule->ethernet;
	at = add_items(pattern + 1, rule->tags);
	*at++ = (struct rte_flow_item){RTE_FLOW_ITEM_TYPE_IPV4, &ip, NULL, &ip_mask};
	add_items(at, rule->after_ip);
	/* A rule that is refused in the open misleads nobody. */
	if (rte_flow_validate(rig->port, &attr, pattern, actions, &error) != 0)
		return rig_skip(rig, "the rule is refused: %s",
				error.message ?: "no reason is given");
	if (rte_flow_create(rig->port, &attr, pattern, actions, &error) != NULL)
		return true;
	rig->untried |= rte_errno == ENOTSUP;
	return rig_fail(rig, "cannot create the rule: %s",
			error.message ?: rte_strerror(rte_errno));
}

static bool
take_test_frames(struct rig *rig)
{
	uint8_t key[RSS_KEY_LENGTH];
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = sizeof(key)};
	const struct rte_flow_action_rss rss = {
		.types = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP,
		.key_len = sizeof(key),
		.queue_num = 2,
		.key = key,
		.queue = (const uint16_t[]){0, 1},
	};
	struct rule rule = {
		.attr.priority = 1,
		.actions = {TO_QUEUE(0)},
	};

	if (!(rig->setup->rx_offloads & RX(RSS_HASH)))
		return rig_rule(rig, &rule);
	rule.actions[0] = (struct rte_flow_action){RTE_FLOW_ACTION_TYPE_RSS, &rss};
	return rig_step(rig, "read the RSS key", rte_eth_dev_rss_hash_conf_get(rig->port, &conf)) &&
	       rig_rule(rig, &rule);
}

bool
rig_start(struct rig *rig)
{
	return rig_step(rig, "start the port", rte_eth_dev_start(rig->port)) &&
	       take_test_frames(rig) && await_loopback(rig);
}

static struct rte_mempool *
create_pool(const char *name, unsigned int rings, unsigned int ring_size, unsigned int buffer)
{
	return rte_pktmbuf_pool_create(name, rings * ring_size, ring_size / 4, 0,
				       RTE_PKTMBUF_HEADROOM + buffer, SOCKET_ID_ANY);
}

static int
set_up_queues(struct rig *rig)
{
	const struct setup *setup = rig->setup;
	unsigned int buffer = RTE_MAX(rig->mtu + 64, RTE_MBUF_DEFAULT_DATAROOM);
	/* A scattered frame takes up to this many mbufs. */
	unsigned int parts = setup->rx_offloads & RX(SCATTER) ? 4 : 1;
	uint16_t size = setup->ring_size ?: RING_SIZE;
	int result = 0;

	rig->rx_pool = create_pool("rx", 3 + parts, size, buffer / parts);
	rig->tx_pool = create_pool("tx", 3, size, RTE_MBUF_DEFAULT_DATAROOM);
	if (rig->rx_pool == NULL || rig->tx_pool == NULL)
		return -ENOMEM;
	for (uint16_t queue = 0; result == 0 && queue < rig->rx_queues; queue++) {
		struct rte_eth_rxconf conf = {.rx_deferred_start = setup->deferred && queue == 1};

		result = rte_eth_rx_queue_setup(rig->port, queue, parts * size, SOCKET_ID_ANY,
						&conf, rig->rx_pool);
	}
	for (uint16_t queue = 0; result == 0 && queue < rig->tx_queues; queue++)
		result = rte_eth_tx_queue_setup(rig->port, queue, size, SOCKET_ID_ANY, NULL);
	return result;
}

static bool
configure(struct rig *rig)
{
	const struct setup *setup = rig->setup;
	struct rte_eth_conf conf = {
		.rxmode = {.mtu = rig->mtu, .offloads = setup->rx_offloads},
		.txmode.offloads = setup->tx_offloads,
		.lpbk_mode = 1,
	};

	if ((setup->rx_offloads & ~rig->info.rx_offload_capa) != 0 ||
	    (setup->tx_offloads & ~rig->info.tx_offload_capa) != 0)
		return rig_skip(rig, "the NIC lacks this");
	if (setup->rx_offloads & RX(RSS_HASH)) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP;
	}
	rig->rx_queues = setup->two_queues || (setup->rx_offloads & RX(RSS_HASH)) ? 2 : 1;
	/* A bond's queues take its members in turn, and only the first function has loopback on. */
	rig->tx_queues = rig->target->bond ? 2 : 1;
	return rig_step(rig, "isolate the port", rte_flow_isolate(rig->port, 1, NULL)) &&
	       rig_step(rig, "configure the port",
			rte_eth_dev_configure(rig->port, rig->rx_queues, rig->tx_queues, &conf)) &&
	       rig_step(rig, "set up the queues", set_up_queues(rig));
}

static const char *
bus_of(const struct rig *rig)
{
	return rig->setup->net_mlx5 ? "pci" : "vdev";
}

static const char *
device_of(const struct rig *rig)
{
	return rig->setup->net_mlx5 ? rig->target->pci : VDEV;
}

/*
 * With its default steering, net_mlx5 probes by a rule that drops every frame, the kernel's too
 * (mlx5_flow_discover_dr_action_support). With vf_nl_en it would change a VF's interface.
 */
static int
plug(struct rig *rig)
{
	char devargs[256];

	snprintf(devargs, sizeof(devargs), "%s%s",
		 rig->setup->net_mlx5 ? "dv_flow_en=0,vf_nl_en=0" : rig->target->devargs,
		 rig->setup->devargs ?: "");
	return rte_eal_hotplug_add(bus_of(rig), device_of(rig), devargs);
}

bool
rig_open(struct rig *rig, const struct target *target, const struct setup *setup)
{
	*rig = (struct rig){target, setup, .port = RTE_MAX_ETHPORTS};
	/* Another doctor may be at work on this port. */
	rig->destination = TEST_NETWORK + 2 + rte_rand_max(UINT16_MAX - 2);
	rte_vect_set_max_simd_bitwidth(setup->simd ?: RTE_VECT_DEFAULT_SIMD_BITWIDTH);
	if (device_of(rig)[0] == '\0')
		return rig_skip(rig, "the port is not a PCI function");
	if (!rig_step(rig, "open the port", plug(rig)))
		return false;
	rig->port = rte_eth_find_next(0);
	return rig_step(rig, "query the port", rte_eth_dev_info_get(rig->port, &rig->info)) &&
	       rig_step(rig, "read its address", rte_eth_macaddr_get(rig->port, &rig->address)) &&
	       rig_step(rig, "read the MTU", rte_eth_dev_get_mtu(rig->port, &rig->mtu)) &&
	       configure(rig) && rig_start(rig);
}

static unsigned int
free_pool(struct rte_mempool *pool)
{
	unsigned int missing = pool != NULL ? rte_mempool_in_use_count(pool) : 0;

	rte_mempool_free(pool);
	return missing;
}

unsigned int
rig_close(struct rig *rig)
{
	if (rte_eth_dev_is_valid_port(rig->port)) {
		rte_eth_dev_stop(rig->port);
		rte_eth_dev_close(rig->port);
		rte_eal_hotplug_remove(bus_of(rig), device_of(rig));
	}
	return free_pool(rig->rx_pool) + free_pool(rig->tx_pool);
}

int
rig_init(void)
{
	/* No device has that address, so the PCI bus works, for net_mlx5, and takes nothing. */
	char line[1024] = "rdmapmd-doctor --no-huge -m 128 -a ffff:ff:1f.7 --iova-mode=va "
			  "--no-shconf --no-telemetry --log-level=*:warning --lcores=0@(";
	const char *separator = "";
	char *arguments[16];
	cpu_set_t cpus;

	/* Stay on the CPUs that we were given, but be pinned to none of them. */
	CPU_ZERO(&cpus);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	for (int cpu = 0, taken = 0; cpu < CPU_SETSIZE && taken < 64; cpu++)
		if (CPU_ISSET(cpu, &cpus)) {
			sprintf(strchr(line, '\0'), "%s%d", separator, cpu);
			separator = ",";
			taken++;
		}
	memcpy(strchr(line, '\0'), ")", 2);
	unsetenv("RDMAPMD_PORTS");
	optind = 0;
	if (rte_eal_init(rte_strsplit(line, sizeof(line), arguments, RTE_DIM(arguments), ' '),
			 arguments) < 0)
		return -rte_errno;
	/* A driver looks for this field when a port starts. */
	return rte_mbuf_dyn_tx_timestamp_register(NULL, NULL) == 0 ? 0 : -rte_errno;
}
