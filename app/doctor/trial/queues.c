/* SPDX-License-Identifier: BSD-3-Clause */

/* What the driver assumes of the NIC's queues. */

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_mbuf_dyn.h>

#include "neighbour.h"
#include "trial.h"

#define LONG_FRAME 1000
#define FLOWS 32

/* The three frames are too few to ask for a completion of their own. */
static bool
try_nop(struct rig *rig)
{
	const struct sample sample = rig_sample(rig, DISCARD_PORT, LONG_FRAME);
	struct arrivals arrivals;

	for (int i = 0; i < 3; i++) {
		double deadline = seconds_now() + PATIENCE_SECONDS;

		if (!rig_route(rig, &sample, &arrivals))
			return false;
		while (!rte_mempool_full(rig->tx_pool)) {
			if (seconds_now() > deadline)
				return rig_fail(rig, "an idle queue's last mbufs do not come back");
			for (uint16_t queue = 0; queue < rig->tx_queues; queue++)
				rte_eth_tx_done_cleanup(rig->port, queue, 0);
			rte_delay_us_sleep(1000);
		}
	}
	return rig_pass(rig, "a NOP's completion brings an idle queue's last mbufs back");
}

/* A low rate keeps the frames in the queue, for up to four seconds. */
static bool
flush_send_queue(struct neighbour *neighbour)
{
	struct ibv_qp_attr slow = {.rate_limit = 256}, failed = {.qp_state = IBV_QPS_ERR};
	struct rig *rig = neighbour->rig;
	unsigned int flushed = 0;

	ibv_modify_qp(neighbour->qp, &slow, IBV_QP_RATE_LIMIT);
	neighbour->frame = rig_sample(rig, DISCARD_PORT, LONG_FRAME);
	for (int i = 0; i < NEIGHBOUR_DEPTH; i++)
		if (!neighbour_post(neighbour, neighbour->region->lkey))
			return false;
	if (!rig_step(rig, "move a QP to its error state",
		      -ibv_modify_qp(neighbour->qp, &failed, IBV_QP_STATE)))
		return false;
	for (int i = 0; i < NEIGHBOUR_DEPTH; i++) {
		int status = neighbour_complete(neighbour);

		if (status < 0)
			return rig_fail(rig, "%d of %d frames get no completion in the error state",
					NEIGHBOUR_DEPTH - i, NEIGHBOUR_DEPTH);
		flushed += status != IBV_WC_SUCCESS;
	}
	if (flushed == 0)
		return rig_skip(rig, "the NIC sent every frame before the queue could be stopped");
	return rig_pass(rig, "a send queue in its error state completes what it did not send");
}

static bool
try_sq_flush(struct rig *rig)
{
	return with_neighbour(rig, flush_send_queue);
}

/* The low byte of an lkey is a tag that the NIC compares, so a changed one names no region. */
static bool
recover_send_queue(struct neighbour *neighbour)
{
	struct rig *rig = neighbour->rig;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	if (!neighbour_post(neighbour, neighbour->region->lkey ^ 0x55))
		return false;
	if (neighbour_complete(neighbour) <= IBV_WC_SUCCESS)
		return rig_fail(rig, "a frame with a wrong lkey gets no error completion");
	return rig_step(rig, "query a QP",
			-ibv_query_qp(neighbour->qp, &attr, IBV_QP_STATE, &init)) &&
	       neighbour_restart(neighbour) &&
	       rig_pass(rig, "after an error, a query and a reset make a send queue work again");
}

static bool
try_sq_recovery(struct rig *rig)
{
	return with_neighbour(rig, recover_send_queue);
}

static bool
recover_receive_queue(struct neighbour *neighbour)
{
	static const enum ibv_wq_state states[] = {IBV_WQS_RESET, IBV_WQS_RDY, IBV_WQS_ERR,
						   IBV_WQS_RESET, IBV_WQS_RDY};
	static const char *const steps[] = {"start a WQ", "move a WQ to its error state",
					    "reset a WQ from its error state", "restart a WQ"};
	struct ibv_wq_init_attr init = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = 16,
		.max_sge = 1,
		.pd = neighbour->pd,
		.cq = neighbour->cq,
	};
	struct ibv_wq *queue = ibv_create_wq(neighbour->context, &init);
	bool passed = true;

	if (queue == NULL)
		return rig_step(neighbour->rig, "create a WQ", -(errno ?: EIO));
	for (size_t i = 0; passed && i < RTE_DIM(steps); i++) {
		struct ibv_wq_attr attr = {
			.attr_mask = IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE,
			.wq_state = states[i + 1],
			.curr_wq_state = states[i],
		};

		passed = rig_step(neighbour->rig, steps[i], -abs(ibv_modify_wq(queue, &attr)));
	}
	ibv_destroy_wq(queue);
	return passed &&
	       rig_pass(neighbour->rig, "a receive queue in its error state can be reset");
}

static bool
try_rq_recovery(struct rig *rig)
{
	return with_neighbour(rig, recover_receive_queue);
}

/* Sends FLOWS frames that differ in their source ports, which RSS spreads over both queues. */
static bool
spread(struct rig *rig, struct arrivals *arrivals)
{
	struct sample sample = rig_sample(rig, OTHER_PORT, MIN_FRAME);

	for (int flow = 0; flow < FLOWS; flow++) {
		sample.bytes[UDP_FIELD(src_port)] = flow;
		if (!rig_send(rig, &sample))
			return false;
	}
	return rig_collect(rig, arrivals);
}

/* Queue 1 starts late, and is then stopped and started twice. */
static bool
try_rq_stop(struct rig *rig)
{
	const struct rte_flow_action_rss rss = {
		.types = RTE_ETH_RSS_UDP, .queue_num = 2, .queue = (const uint16_t[]){0, 1}};
	const struct rule rule = {
		.after_ip = {UDP_TO(OTHER_PORT)},
		.actions = {{RTE_FLOW_ACTION_TYPE_RSS, &rss}},
	};
	struct arrivals stopped, started;

	if (!rig_rule(rig, &rule))
		return false;
	for (int i = 0; i < 3; i++) {
		if (!spread(rig, &stopped) ||
		    !rig_step(rig, "start the queue", rte_eth_dev_rx_queue_start(rig->port, 1)) ||
		    !spread(rig, &started))
			return false;
		if (started.on_queue[1] == 0 || started.on_queue[0] + started.on_queue[1] != FLOWS)
			return rig_fail(rig, "of %d frames, a %s queue gets %u and the other %u",
					FLOWS, i == 0 ? "deferred" : "restarted",
					started.on_queue[1], started.on_queue[0]);
		if (stopped.on_queue[0] < started.on_queue[0])
			return rig_fail(rig, "a stopped queue costs its neighbour frames");
		if (!rig_step(rig, "stop the queue", rte_eth_dev_rx_queue_stop(rig->port, 1)))
			return false;
	}
	return rig_pass(rig, "an Rx queue can be stopped and started inside an RSS table");
}

static bool
try_late_vlan_strip(struct rig *rig)
{
	struct sample sample = rig_sample(rig, DISCARD_PORT, MIN_FRAME);
	struct arrivals arrivals;

	if (!(rig->info.rx_offload_capa & RX(VLAN_STRIP)))
		return rig_skip(rig, "the NIC lacks this");
	sample_push_tag(&sample, RTE_ETHER_TYPE_VLAN, TEST_VLAN);
	if (!rig_step(rig, "stop the queue", rte_eth_dev_rx_queue_stop(rig->port, 0)) ||
	    !rig_step(rig, "switch stripping on",
		      rte_eth_dev_set_vlan_offload(rig->port, RTE_ETH_VLAN_STRIP_OFFLOAD)) ||
	    !rig_step(rig, "start the queue", rte_eth_dev_rx_queue_start(rig->port, 0)) ||
	    !rig_route(rig, &sample, &arrivals))
		return false;
	if (arrivals.frame.length != MIN_FRAME)
		return rig_fail(rig, "a tagged frame %s",
				arrivals.on_queue[0] != 0 ? "keeps its tag" : "is lost");
	return rig_pass(rig, "VLAN stripping can be switched on while a queue is stopped");
}

/* A busy host only makes the frames later, so only frames that come too soon are a failure. */
static bool
try_rate_limit(struct rig *rig)
{
	const struct sample sample = rig_sample(rig, DISCARD_PORT, LONG_FRAME);
	const unsigned int frames = 96, mbps = 1;
	double due = frames * sample.length * 8 / (mbps * 1e6), start, taken;
	struct arrivals arrivals;

	if (!rig_step(rig, "limit the rate",
		      rte_eth_set_queue_rate_limit(rig->port, rig->tx_queue, mbps)))
		return false;
	start = seconds_now();
	for (unsigned int i = 0; i < frames; i++)
		if (!rig_send(rig, &sample))
			return false;
	if (!rig_collect(rig, &arrivals))
		return false;
	taken = seconds_now() - start;
	if (arrivals.on_queue[0] != frames || taken < due / 2)
		return rig_fail(rig,
				"%u of %u frames came in %.2f s, and the limit asks for %.2f s",
				arrivals.on_queue[0], frames, taken, due);
	return rig_pass(rig, "a Tx queue keeps to its rate limit: %.2f s for the %.2f s due", taken,
			due);
}

static bool
send_at(struct rig *rig, uint64_t ticks)
{
	const struct sample sample = rig_sample(rig, DISCARD_PORT, MIN_FRAME);
	struct rte_mbuf *packet = rig_mbuf(rig, sample.bytes, sample.length);
	uint64_t flag;
	int offset;

	if (packet != NULL && rte_mbuf_dyn_tx_timestamp_register(&offset, &flag) == 0) {
		packet->ol_flags |= flag;
		*RTE_MBUF_DYNFIELD(packet, offset, rte_mbuf_timestamp_t *) = ticks;
	}
	return rig_send_mbuf(rig, packet);
}

/*
 * Against another clock, a frame leaves at once or up to four seconds late. Its Rx timestamp tells
 * which. A late one gets two more chances.
 */
static bool
try_wait_clock(struct rig *rig)
{
	const double delay = 0.3;
	double start = seconds_now(), error = 0;
	struct arrivals arrivals;
	uint64_t first, now;

	if (!rig_step(rig, "read the NIC's clock", rte_eth_read_clock(rig->port, &first)))
		return false;
	rte_delay_us_sleep(100000);
	for (int i = 0; i < 3; i++) {
		double hz;
		uint64_t due;

		rte_eth_read_clock(rig->port, &now);
		hz = (now - first) / (seconds_now() - start);
		due = now + (uint64_t)(delay * hz);
		if (!send_at(rig, due) || !rig_collect(rig, &arrivals))
			return false;
		if (arrivals.timestamp == 0)
			return rig_fail(rig, "a timed frame is lost");
		error = (int64_t)(arrivals.timestamp - due) / hz;
		if (error < -0.001)
			return rig_fail(rig, "a timed frame leaves %.3f s early", -error);
		if (error < delay)
			return rig_pass(rig,
					"a timed frame waits for the clock that the port reads");
	}
	return rig_fail(rig, "a timed frame leaves %.3f s late", error);
}

/* The header has PPPoE's length, but an EtherType for experiments, which the host does not use. */
static bool
try_long_l2(struct rig *rig)
{
	const unsigned int shim = 8, payload = 100;
	const rte_be16_t type = RTE_BE16(0x88b6);
	const struct rte_flow_item pattern[] = {
		{RTE_FLOW_ITEM_TYPE_ETH,
		 &(struct rte_flow_item_eth){.hdr = {rig->address, rig->address, type}}},
		{0}};
	const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){0}}, {0}};
	struct sample frames[2] = {0}; /* as it should arrive, and as it is sent */
	struct rte_flow_error error;
	struct arrivals arrivals;
	struct rte_mbuf *packet;

	for (size_t i = 0; i < RTE_DIM(frames); i++) {
		struct frame_spec spec = {rig->address, rig->destination, .payload = payload,
					  .blank_checksums = i == 1};

		frames[i].length = shim + frame_write(frames[i].bytes + shim, &spec);
		*(struct rte_ether_hdr *)frames[i].bytes =
			(struct rte_ether_hdr){rig->address, rig->address, type};
	}
	if (rte_flow_create(rig->port, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
			    &error) == NULL)
		return rig_step(rig, "make a rule", -rte_errno);
	packet = rig_mbuf(rig, frames[1].bytes, frames[1].length);
	if (packet == NULL)
		return rig_fail(rig, "the pool is empty");
	packet->ol_flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	packet->l2_len = RTE_ETHER_HDR_LEN + shim;
	packet->l3_len = sizeof(struct rte_ipv4_hdr);
	if (rte_eth_tx_prepare(rig->port, rig->tx_queue, &packet, 1) == 0) {
		rte_pktmbuf_free(packet);
		return rig_skip(rig, "the NIC lacks this");
	}
	if (!rig_send_mbuf(rig, packet) || !rig_collect(rig, &arrivals))
		return false;
	if (arrivals.frame.length != frames[0].length ||
	    memcmp(arrivals.frame.bytes, frames[0].bytes, frames[0].length) != 0)
		return rig_fail(rig, "a frame with a long l2_len %s",
				arrivals.on_queue[0] != 0 ? "has wrong checksums" : "is lost");
	return rig_pass(rig, "checksums are filled in behind a header that is not IP");
}

const struct trial queue_trials[] = {
	{"nop", try_nop,
	 .avoid = "rte_eth_tx_done_cleanup and rte_eth_tx_descriptor_status on an idle queue"},
	{"sq-flush", try_sq_flush,
	 .avoid = "stopping a Tx queue while a rate limit or pause frames hold it up"},
	{"sq-recovery", try_sq_recovery,
	 .avoid = "relying on a Tx queue's reset after an error: probe the port again"},
	{"rq-recovery", try_rq_recovery,
	 .avoid = "relying on an Rx queue's reset after an error: probe the port again"},
	{"rq-stop",
	 try_rq_stop,
	 {.two_queues = true, .deferred = true},
	 .avoid = "rte_eth_dev_rx_queue_stop and rx_deferred_start"},
	{"late-vlan-strip", try_late_vlan_strip,
	 .avoid = "switching VLAN stripping while a queue is stopped"},
	{"long-l2",
	 try_long_l2,
	 {"", 0, TX(IPV4_CKSUM) | TX(UDP_CKSUM)},
	 .avoid = "checksum offload behind PPPoE or another header that only l2_len describes"},
	{"rate-limit", try_rate_limit, .avoid = "rte_eth_set_queue_rate_limit"},
	{"wait-clock",
	 try_wait_clock,
	 {"", RX(TIMESTAMP), TX(SEND_ON_TIMESTAMP)},
	 .avoid = "RTE_ETH_TX_OFFLOAD_SEND_ON_TIMESTAMP",
	 .in_self_test = true},
	{0},
};
