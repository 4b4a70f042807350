/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * --self-test: runs the driver through each burst variant and offload. As in the kernel's own
 * self-test, the frames go to the port's own address, which the NIC loops back. The port is
 * isolated and takes just one IP address, so the kernel keeps its traffic and no setting changes.
 */

#include <getopt.h>
#include <sched.h>

#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_flow.h>
#include <rte_random.h>
#include <rte_string_fns.h>
#include <rte_vect.h>

#include "doctor.h"
#include "os/simd.h"
#include "self_test.h"

#define VDEV "net_rdmapmd0"

#define RX(offload) RTE_ETH_RX_OFFLOAD_##offload
#define TX(offload) RTE_ETH_TX_OFFLOAD_##offload
#define TSO (TX(IPV4_CKSUM) | TX(TCP_CKSUM) | TX(TCP_TSO) | TX(MULTI_SEGS))

static const struct trial trials[] = {
	{"defaults", ""},
	{"fast free", "", 0, TX(MBUF_FAST_FREE)},
	{"no compression", ",rxq_cqe_comp_en=0"},
	{"no eMPW", ",txq_mpw_en=0"},
	{"inline", ",txqs_min_inline=0"},
	{"striding", ",mprq_en=1,rxqs_min_mprq=1", .capability = "striding-rx"},
	{"segments", "", RX(SCATTER), TX(MULTI_SEGS)},
	{"RSS", "", RX(RSS_HASH)},
	{"UDP checksums", "", RX(CHECKSUM), TX(IPV4_CKSUM) | TX(UDP_CKSUM)},
	{"TCP checksums", "", RX(CHECKSUM), TX(IPV4_CKSUM) | TX(TCP_CKSUM)},
	{"VLAN", "", RX(VLAN_STRIP), TX(VLAN_INSERT)},
	{"keep CRC", "", RX(KEEP_CRC)},
	{"timestamps", "", RX(TIMESTAMP)},
	{"TSO", "", 0, TSO},
	{"VXLAN checksums", "", 0, TX(OUTER_IPV4_CKSUM) | TX(IPV4_CKSUM) | TX(UDP_CKSUM),
	 TUNNEL_VXLAN},
	{"VXLAN TSO", "", 0, TSO | TX(OUTER_IPV4_CKSUM) | TX(VXLAN_TNL_TSO), TUNNEL_VXLAN},
	{"GRE TSO", "", 0, TSO | TX(OUTER_IPV4_CKSUM) | TX(GRE_TNL_TSO), TUNNEL_GRE},
};

struct variant {
	const char *name;
	const char *devargs;
	uint16_t simd;
};

static const struct remedy report_it = {
	"Please report this output to the rdmapmd project, with the driver's messages above it"};

static bool
succeeds(struct loopback *loop, const char *step, int result)
{
	return result >= 0 || loopback_fail(loop, "cannot %s: %s", step, rte_strerror(-result));
}

static struct rte_mempool *
create_pool(const char *name, unsigned int mbufs, unsigned int buffer)
{
	return rte_pktmbuf_pool_create(name, mbufs, 32, 0, RTE_PKTMBUF_HEADROOM + buffer,
				       SOCKET_ID_ANY);
}

static int
take_test_frames(const struct loopback *loop)
{
	uint8_t key[RSS_KEY_LENGTH];
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = sizeof(key)};
	const struct rte_flow_item_eth ethernet = {.hdr.dst_addr = loop->address};
	const struct rte_flow_item_eth ethernet_mask = {
		.hdr.dst_addr.addr_bytes = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
	const struct rte_flow_item_ipv4 ip = {.hdr.dst_addr = rte_cpu_to_be_32(loop->destination)};
	const struct rte_flow_item_ipv4 ip_mask = {.hdr.dst_addr = UINT32_MAX};
	const struct rte_flow_item pattern[] = {
		{RTE_FLOW_ITEM_TYPE_ETH, &ethernet, NULL, &ethernet_mask},
		{RTE_FLOW_ITEM_TYPE_IPV4, &ip, NULL, &ip_mask},
		{RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_action_rss rss = {
		.types = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP,
		.key_len = sizeof(key),
		.queue_num = 2,
		.key = key,
		.queue = (const uint16_t[]){0, 1},
	};
	struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){0}},
		{RTE_FLOW_ACTION_TYPE_END},
	};
	int result = rte_eth_dev_rss_hash_conf_get(loop->port, &conf);

	if (loop->rx_queues > 1)
		actions[0] = (struct rte_flow_action){RTE_FLOW_ACTION_TYPE_RSS, &rss};
	if (result == 0 && rte_flow_create(loop->port, &(struct rte_flow_attr){.ingress = 1},
					   pattern, actions, NULL) == NULL)
		result = -rte_errno;
	return result;
}

static bool
start_port(struct loopback *loop, struct rte_mempool *rx_pool)
{
	struct rte_eth_conf conf = {
		.rxmode = {.mtu = loop->mtu, .offloads = loop->trial->rx_offloads},
		.txmode.offloads = loop->trial->tx_offloads,
		.lpbk_mode = 1,
	};
	int result;

	if (loop->rx_queues > 1) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP;
	}
	result = rte_flow_isolate(loop->port, 1, NULL);
	if (result == 0)
		result = rte_eth_dev_configure(loop->port, loop->rx_queues, loop->tx_queues, &conf);
	/* A scattered frame uses several descriptors. */
	for (uint16_t queue = 0; result == 0 && queue < loop->rx_queues; queue++)
		result = rte_eth_rx_queue_setup(
			loop->port, queue,
			conf.rxmode.offloads & RX(SCATTER) ? 4 * TEST_RING_SIZE : TEST_RING_SIZE,
			SOCKET_ID_ANY, NULL, rx_pool);
	for (uint16_t queue = 0; result == 0 && queue < loop->tx_queues; queue++)
		result = rte_eth_tx_queue_setup(loop->port, queue, TEST_RING_SIZE, SOCKET_ID_ANY,
						NULL);
	return succeeds(loop, "configure the port", result) &&
	       succeeds(loop, "start the port", rte_eth_dev_start(loop->port)) &&
	       succeeds(loop, "create a rule", take_test_frames(loop));
}

static void
test_started_port(json_t *subject, const char *name, struct loopback *loop)
{
	struct rte_eth_burst_mode rx = {0}, tx = {0};

	rte_eth_rx_burst_mode_get(loop->port, 0, &rx);
	rte_eth_tx_burst_mode_get(loop->port, 0, &tx);
	if (loopback_run(loop))
		found(subject, name, STATUS_OK, NULL, "%u frames (Rx %s; Tx %s)",
		      loop->frames_checked, rx.info, tx.info);
	else
		found(subject, name, STATUS_FAIL, &report_it, "%s (Rx %s; Tx %s)", loop->error,
		      rx.info, tx.info);
}

/* Closes the port, before its pools go. Returns false if it could not start. */
static bool
test_port(json_t *subject, const char *name, struct loopback *loop)
{
	unsigned int buffer = RTE_MAX(loop->mtu + 64, RTE_MBUF_DEFAULT_DATAROOM);
	bool scatter = loop->trial->rx_offloads & RX(SCATTER), started;
	struct rte_mempool *rx_pool = create_pool("rx", (scatter ? 6 : 4) * TEST_RING_SIZE,
						  scatter ? buffer / 4 : buffer);

	loop->rx_queues = loop->trial->rx_offloads & RX(RSS_HASH) ? 2 : 1;
	loop->tx_pool = create_pool("tx", 3 * TEST_RING_SIZE, RTE_MBUF_DEFAULT_DATAROOM);
	started = succeeds(loop, "create the pools", rx_pool && loop->tx_pool ? 0 : -ENOMEM) &&
		  start_port(loop, rx_pool);
	if (started)
		test_started_port(subject, name, loop);
	rte_eth_dev_stop(loop->port);
	rte_eth_dev_close(loop->port);
	rte_mempool_free(rx_pool);
	rte_mempool_free(loop->tx_pool);
	return started;
}

static bool
has_capability(const json_t *port, const char *name)
{
	const json_t *names = json_object_get(port, "capabilities");

	for (size_t i = 0; i < json_array_size(names); i++)
		if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
			return true;
	return false;
}

static bool
skip(json_t *subject, const char *name)
{
	return found(subject, name, STATUS_WARN, NULL, "skipped: the NIC lacks this");
}

/* Returns false if the port does not work at all, which no other trial would change. */
static bool
run_trial(json_t *subject, const json_t *port, const struct variant *variant,
	  const struct trial *trial)
{
	const char *vdev = json_string_value(json_object_get(port, "vdev"));
	char name[64], devargs[256];
	struct loopback loop = {.trial = trial};
	struct rte_eth_dev_info info;
	bool reported = false;

	snprintf(name, sizeof(name), "%s, %s", variant->name, trial->name);
	if (trial->capability != NULL && !has_capability(port, trial->capability))
		return skip(subject, name);
	/* A bond's queues take its members in turn, and only the first function has loopback on. */
	loop.tx_queues =
		strcmp(json_string_value(json_object_get(port, "kind")), "bond") == 0 ? 2 : 1;
	/* Another doctor may be at work on this port. */
	loop.destination = TEST_NETWORK + 1 + rte_rand_max(UINT16_MAX - 1);
	snprintf(devargs, sizeof(devargs), "%s%s%s", strchr(vdev, ',') + 1, variant->devargs,
		 trial->devargs);
	rte_vect_set_max_simd_bitwidth(variant->simd);
	if (!succeeds(&loop, "open the port", rte_eal_hotplug_add("vdev", VDEV, devargs)))
		return found(subject, name, STATUS_FAIL, &report_it, "%s", loop.error);
	if (succeeds(&loop, "find the port", rte_eth_dev_get_port_by_name(VDEV, &loop.port)) &&
	    succeeds(&loop, "query the port", rte_eth_dev_info_get(loop.port, &info)) &&
	    succeeds(&loop, "read its address", rte_eth_macaddr_get(loop.port, &loop.address)) &&
	    succeeds(&loop, "read the MTU", rte_eth_dev_get_mtu(loop.port, &loop.mtu))) {
		if ((trial->rx_offloads & ~info.rx_offload_capa) != 0 ||
		    (trial->tx_offloads & ~info.tx_offload_capa) != 0)
			reported = skip(subject, name);
		else
			reported = test_port(subject, name, &loop);
	}
	if (!reported)
		found(subject, name, STATUS_FAIL, &report_it, "%s", loop.error);
	rte_eal_hotplug_remove("vdev", VDEV);
	return trial != &trials[0] || loop.frames_checked != 0;
}

static bool
start_eal(void)
{
	char line[1024] = "rdmapmd-doctor --no-huge -m 128 --no-pci --no-shconf --no-telemetry "
			  "--log-level=*:warning --lcores=0@(";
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
	optind = 0;
	return rte_eal_init(rte_strsplit(line, sizeof(line), arguments, RTE_DIM(arguments), ' '),
			    arguments) >= 0;
}

void
self_test(json_t *subject, const json_t *port)
{
	const struct variant variants[] = {
		{"scalar", ",rx_vec_en=0,tx_vec_en=0", RTE_VECT_SIMD_DISABLED},
		{"SIMD 128", "", RTE_VECT_SIMD_128},
		{"SIMD 256", "", RTE_VECT_SIMD_256},
		{"SIMD 512", "", RTE_VECT_SIMD_512},
	};
	const char *kind = json_string_value(json_object_get(port, "kind"));
	unsigned int widest;
	bool going = true;

	if (strcmp(kind, "uplink") == 0 || strcmp(kind, "representor") == 0) {
		found(subject, "loopback", STATUS_WARN,
		      &(struct remedy){"Run it on a virtual function or sub-function of this NIC"},
		      "skipped: a port in switchdev mode does not loop frames back");
		return;
	}
	if (!start_eal()) {
		found(subject, "EAL", STATUS_FAIL, &report_it, "cannot start: %s",
		      rte_strerror(rte_errno));
		return;
	}
	rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_512);
	widest = RTE_MAX(rdmapmd_simd_width(), (unsigned int)RTE_VECT_SIMD_DISABLED);
	for (size_t v = 0; v < RTE_DIM(variants) && variants[v].simd <= widest; v++)
		for (size_t t = 0; going && t < RTE_DIM(trials); t++)
			going = run_trial(subject, port, &variants[v], &trials[t]);
	rte_eal_cleanup();
}
