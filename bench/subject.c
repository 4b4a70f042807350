/* SPDX-License-Identifier: BSD-3-Clause */

/* Brings a subject's port up and takes it down, the same way for both drivers. */

#include <stdarg.h>

#include <rte_dev.h>
#include <rte_flow.h>
#include <rte_vect.h>
#include <rte_version.h>

#include "bench.h"

#define MAX_FLOWS_TRIED 1024

/* The model has no DevX, which net_mlx5's other flow engines and its shared Tx memory need. */
#if RTE_VERSION >= RTE_VERSION_NUM(25, 7, 0, 0)
#define WITHOUT_DEVX "dv_flow_en=0,txq_mem_algn=0"
#else
#define WITHOUT_DEVX "dv_flow_en=0"
#endif

bool
subject_fail(struct subject *subject, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (subject->error[0] == '\0')
		vsnprintf(subject->error, sizeof(subject->error), format, arguments);
	va_end(arguments);
	return false;
}

static bool
succeeds(struct subject *subject, const char *step, int result)
{
	return result >= 0 || subject_fail(subject, "cannot %s: %s", step, rte_strerror(-result));
}

static bool
probe(struct subject *subject)
{
	const char *comma = subject->settings[0] != '\0' ? "," : "";
	struct rte_eth_dev_info info;
	char name[32], devargs[256];

	if (strcmp(subject->driver, "net_mlx5") == 0) {
		snprintf(name, sizeof(name), "0000:af:00.%u", subject->sim_port);
		snprintf(devargs, sizeof(devargs), "%s," WITHOUT_DEVX "%s%s", name, comma,
			 subject->settings);
	} else {
		snprintf(name, sizeof(name), "%s%u",
			 subject->driver[0] == '/' ? build_load(subject->driver) : "net_rdmapmd",
			 subject->sim_port);
		snprintf(devargs, sizeof(devargs), "%s,iface=sim%u%s%s", name, subject->sim_port,
			 comma, subject->settings);
	}
	if (!succeeds(subject, "probe", rte_dev_probe(devargs)) ||
	    !succeeds(subject, "find the port",
		      rte_eth_dev_get_port_by_name(name, &subject->port)) ||
	    !succeeds(subject, "query the port", rte_eth_dev_info_get(subject->port, &info)))
		return false;
	subject->device = info.device;
	return true;
}

static struct rte_eth_conf
port_configuration(const struct workload *load)
{
	struct rte_eth_conf conf = {.rxmode.mtu = load->mtu};

	if (load->rx_queues > 1) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rxmode.offloads |= load->hash ? RTE_ETH_RX_OFFLOAD_RSS_HASH : 0;
		conf.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP;
	}
	if (load->mtu > load->buffer_size)
		conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_SCATTER;
	if (load->checksum) {
		conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_CHECKSUM;
		conf.txmode.offloads |=
			RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	}
	if (load->vlan) {
		conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
		conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_VLAN_INSERT;
	}
	if (load->timestamp)
		conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_TIMESTAMP;
	if (load->tso)
		conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_TCP_TSO;
	if (load->segments > 1)
		conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	if (load->fast_free && load->program->sends)
		conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	return conf;
}

static bool
start(struct subject *subject)
{
	const struct workload *load = subject->traffic->load;
	struct rte_eth_conf conf = port_configuration(load);
	struct rte_mempool *pool = subject->traffic->pools[0];
	uint16_t port = subject->port;
	int result = rte_eth_dev_configure(port, load->rx_queues, load->tx_queues, &conf);

	if (!succeeds(subject, "configure", result) ||
	    !succeeds(subject, "set the MTU", rte_eth_dev_set_mtu(port, load->mtu)))
		return false;
	for (int queue = 0; result == 0 && queue < load->rx_queues; queue++)
		result = rte_eth_rx_queue_setup(port, queue, RING_SIZE, SOCKET_ID_ANY, NULL, pool);
	for (int queue = 0; result == 0 && queue < load->tx_queues; queue++)
		result = rte_eth_tx_queue_setup(port, queue, RING_SIZE, SOCKET_ID_ANY, NULL);
	return succeeds(subject, "set up a queue", result) &&
	       succeeds(subject, "enable promiscuous mode", rte_eth_promiscuous_enable(port)) &&
	       succeeds(subject, "start", rte_eth_dev_start(port));
}

/* A rule that takes all of the workload's frames to queue 0. */
static bool
add_rule(struct subject *subject)
{
	const struct workload *load = subject->traffic->load;
	const struct rte_flow_item_vxlan vni = {.vni = {0, 0, VXLAN_VNI}};
	const struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH},
		{.type = RTE_FLOW_ITEM_TYPE_IPV4},
		{.type = RTE_FLOW_ITEM_TYPE_UDP},
		{.type = load->vxlan ? RTE_FLOW_ITEM_TYPE_VXLAN : RTE_FLOW_ITEM_TYPE_VOID,
		 .spec = &vni},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_action actions[] = {
		{load->mark ? RTE_FLOW_ACTION_TYPE_MARK : RTE_FLOW_ACTION_TYPE_VOID,
		 &(struct rte_flow_action_mark){MARK_ID}},
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){0}},
		{.type = RTE_FLOW_ACTION_TYPE_END},
	};
	struct rte_flow_error error = {0};

	if (!load->vxlan && !load->mark)
		return true;
	return rte_flow_create(subject->port, &(struct rte_flow_attr){.ingress = 1}, pattern,
			       actions, &error) != NULL ||
	       subject_fail(subject, "cannot add the rule: %s",
			    error.message != NULL ? error.message : rte_strerror(rte_errno));
}

/* Returns the queue that receives the flow, or -1. */
static int
queue_of_flow(struct subject *subject, uint16_t flow)
{
	const struct workload *load = subject->traffic->load;
	uint8_t data[MAX_FRAME];
	struct rdmapmd_sim_frame frame = {data, load->sizes[0] + (load->vlan ? RTE_VLAN_HLEN : 0)};
	struct rte_mbuf *packets[32];

	frame_write_rx(load, data, 0, flow);
	rdmapmd_sim_inject(subject->sim_port, &frame, 1);
	for (int queue = 0; queue < load->rx_queues; queue++) {
		uint16_t count = rte_eth_rx_burst(subject->port, queue, packets, RTE_DIM(packets));

		rte_pktmbuf_free_bulk(packets, count);
		if (count != 0)
			return queue;
	}
	return -1;
}

/* Finds a flow for each queue by trial, so that every queue gets full bursts. */
static bool
write_frames(struct subject *subject)
{
	const struct workload *load = subject->traffic->load;
	unsigned int missing = RTE_BIT32(load->rx_queues) - 1;

	for (uint16_t flow = 0; missing != 0 && flow < MAX_FLOWS_TRIED; flow++) {
		int queue = load->rx_queues == 1 ? 0 : queue_of_flow(subject, flow);

		if (queue < 0)
			return subject_fail(subject, "a frame reached no queue");
		missing &= ~RTE_BIT32(queue);
		for (int i = 0; i < load->size_count; i++)
			frame_write_rx(load, subject->frames[queue][i], i, flow);
	}
	return missing == 0 || subject_fail(subject, "RSS leaves a queue unused");
}

bool
subject_open(struct subject *subject)
{
	if (strcmp(subject->driver, "floor") == 0)
		return floor_open(subject) && write_frames(subject);
	subject->wire_frames = rdmapmd_sim_counters(subject->sim_port).tx_frames;
	subject->wire_bytes = rdmapmd_sim_counters(subject->sim_port).tx_bytes;
	rdmapmd_sim_set_wire(subject->sim_port, RDMAPMD_SIM_WIRE_DISCARD);
	rdmapmd_sim_set_solicited(subject->sim_port, subject->traffic->load->solicited);
	return succeeds(subject, "set the SIMD width",
			rte_vect_set_max_simd_bitwidth(subject->simd)) &&
	       probe(subject) && start(subject) && add_rule(subject) && write_frames(subject);
}

void
subject_close(struct subject *subject)
{
	if (subject->floor != NULL)
		floor_close(subject->floor);
	if (subject->device == NULL)
		return;
	/* Stopping may wait for the NIC. */
	rdmapmd_sim_set_stepped(false);
	succeeds(subject, "stop", rte_eth_dev_stop(subject->port));
	succeeds(subject, "close", rte_eth_dev_close(subject->port));
	succeeds(subject, "remove", rte_dev_remove(subject->device));
	rdmapmd_sim_set_stepped(true);
	subject->device = NULL;
}
