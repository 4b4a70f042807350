/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The NIC's state changes only with a verbs command, so a "moment" after each command covers all of
 * a change. Each frame is stamped with its moment and its probe, and is judged when the call has
 * returned: a port that is starting cannot be polled before that.
 */

#include "stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "turns.h"

#define MOMENTS_A_RING 4 /* So many moments' frames fit in any Rx ring. */
#define SAMPLING_STRIDE 61
#define POOL_SIZE 8192

/* Each field is followed by its complement, so that it changes no checksum. */
struct stamp {
	uint16_t moment[2];
	uint16_t probe[2];
};

struct stage *stage;
static struct port *crowd[6];

static void
run_where_ports_are(job_t *job)
{
	bool elsewhere = false;

	for (unsigned int i = 0; i < PORTS; i++)
		elsewhere |= stage->before.world.ports[i].started &&
			     stage->before.ports[i].process != this_process;
	job();
	if (elsewhere)
		run_in(!this_process, job);
}

void
offer_init(void)
{
	samples_init();
	stage = mmap(NULL, sizeof(*stage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	assert_true(stage != MAP_FAILED);
	turns_init();
}

static void
begin(void)
{
	bool tracing = getenv("RDMAPMD_STEERING_TRACE") != NULL;

	log_echo(tracing);
	if (tracing) {
		rte_log_set_global_level(RTE_LOG_DEBUG);
		assert_ok(rte_log_set_level_pattern("pmd.net.rdmapmd", RTE_LOG_DEBUG));
	}
	story_pool = pool_create(POOL_SIZE, 0);
	halves_pool = pool_create(POOL_SIZE, 1024);
	for (unsigned int nic = 0; nic < rdmapmd_sim_port_count(); nic++) {
		rdmapmd_sim_set_kernel_capture(nic, true);
		rdmapmd_sim_set_wire(nic, RDMAPMD_SIM_WIRE_CAPTURE);
	}
}

void
offer_begin(void)
{
	run_in_both(begin);
}

void
offer_end(void)
{
	run_in_both(pools_free_all);
}

void
open_crowd(void)
{
	static char devargs[RTE_DIM(crowd)][32];

	for (unsigned int i = 0; i < RTE_DIM(crowd); i++) {
		struct rte_ether_addr group = {{1, 0, 0x5e, 0x7f, 0, i}};

		snprintf(devargs[i], sizeof(devargs[i]), "ip=203.0.113.%u,udp=60000", i + 1);
		crowd[i] = port_open(&(struct port_config){
			.devargs = devargs[i], .rx_ring = 16, .tx_ring = 16, .pool = story_pool});
		assert_ok(rte_eth_dev_set_mc_addr_list(crowd[i]->id, &group, 1));
	}
}

static void
close_ports(void)
{
	for (unsigned int i = 0; i < RTE_DIM(crowd) && crowd[i] != NULL; i++)
		port_close(crowd[i]);
	memset(crowd, 0, sizeof(crowd));
	for (unsigned int i = 0; i < PORTS; i++)
		if (live_ports[i] != NULL)
			perform_change(&(struct change){CLOSE_PORT, i}, &(const char *){NULL});
	stage->objects += rdmapmd_sim_live_objects(RDMAPMD_SIM_ANY_OBJECT);
	log_clear();
}

unsigned int
close_everything(void)
{
	stage->objects = 0;
	run_in_both(close_ports);
	return stage->objects;
}

/* ---- Watching ---- */

static void
record(struct delivery delivery, uint8_t *bytes, size_t length)
{
	struct sightings *seen;
	struct stamp stamp;
	uint16_t moment;

	memcpy(&stamp, bytes + length - sizeof(stamp), sizeof(stamp));
	memset(bytes + length - sizeof(stamp), 0, sizeof(stamp));
	moment = stamp.moment[0] - stage->first_moment;
	/* The kernel has frames of its own. */
	if ((stamp.moment[0] ^ stamp.moment[1]) != UINT16_MAX || moment >= stage->moment_count)
		return;
	assert_true(stamp.probe[0] < MAX_PROBES);
	seen = &stage->moments[moment].probes[stamp.probe[0]];
	assert_true(seen->count < MAX_SEEN);
	delivery.digest = digest_of(bytes, length);
	seen->deliveries[seen->count++] = delivery;
}

static void
check_packet_type(uint16_t id, uint32_t type)
{
	static uint32_t found_good[61];
	uint32_t *slot = &found_good[type % RTE_DIM(found_good)], listed[64];

	for (uint32_t part = 0xf; part != 0 && *slot != type; part <<= 4) {
		int count = rte_eth_dev_get_supported_ptypes(id, part, listed, RTE_DIM(listed));

		while (count > 0 && listed[count - 1] != (type & part))
			count--;
		if (count > 0 || (type & part) == 0)
			continue;
		if (stage->outcome.fault[0] == '\0')
			complain("The packet type %#x is not advertised", type & part);
		return;
	}
	*slot = type;
}

static void
drain(unsigned int port, uint16_t queue)
{
	struct rte_mbuf *packets[64];
	uint16_t count;

	while ((count = rte_eth_rx_burst(live_ports[port]->id, queue, packets, 64)) != 0) {
		for (struct rte_mbuf **at = packets; at < packets + count; at++) {
			const struct rte_mbuf *packet = *at;
			struct delivery delivery = {port, queue};

			if (packet->ol_flags & RTE_MBUF_F_RX_FDIR)
				delivery.mark = packet->ol_flags & RTE_MBUF_F_RX_FDIR_ID
							? packet->hash.fdir.hi
							: FLAGGED;
			if (packet->ol_flags & RTE_MBUF_F_RX_RSS_HASH)
				delivery.hash = packet->hash.rss;
			check_packet_type(live_ports[port]->id, packet->packet_type);
			record(delivery, rte_pktmbuf_mtod(packet, uint8_t *), packet->data_len);
		}
		rte_pktmbuf_free_bulk(packets, count);
	}
}

static bool
is_up(unsigned int port)
{
	return scene_now()->world.ports[port].started &&
	       (stage->returned || stage->after.world.ports[port].started);
}

static unsigned int
stopped_rx(unsigned int port)
{
	return scene_now()->ports[port].stopped_rx |
	       (stage->returned ? 0 : stage->after.ports[port].stopped_rx);
}

static void
gather(void)
{
	uint8_t bytes[2 * SAMPLE_LENGTH];
	size_t length;

	rdmapmd_sim_settle();
	for (unsigned int port = 0; port < PORTS; port++)
		for (uint16_t queue = 0; queue < RX_QUEUES; queue++)
			if (live_ports[port] != NULL && is_up(port) &&
			    !(stopped_rx(port) >> queue & 1))
				drain(port, queue);
	while ((length = rdmapmd_sim_capture_kernel(0, bytes, sizeof(bytes))) != 0)
		record((struct delivery){THE_KERNEL}, bytes, RTE_MIN(length, sizeof(bytes)));
	/* A bond's queues send by both members. */
	for (unsigned int nic = 0; nic < 2; nic++)
		while ((length = rdmapmd_sim_capture(nic, bytes, sizeof(bytes))) != 0)
			record((struct delivery){THE_WIRE}, bytes, length);
}

/* ---- Offering ---- */

static const uint8_t *
stamped(unsigned int probe, uint8_t bytes[SAMPLE_LENGTH])
{
	uint16_t moment = stage->first_moment + stage->moment_count - 1;
	struct stamp stamp = {{moment, ~moment}, {probe, ~probe}};

	memcpy(bytes, samples[stage->attempt.probes[probe].sample].bytes, SAMPLE_LENGTH);
	memcpy(bytes + SAMPLE_LENGTH - sizeof(stamp), &stamp, sizeof(stamp));
	stage->moments[stage->moment_count - 1].probes[probe].offered = true;
	stage->outcome.frames++;
	return bytes;
}

static bool
can_send(const struct probe *probe)
{
	unsigned int stopped = scene_now()->ports[probe->sender].stopped_tx |
			       (stage->returned ? 0 : stage->after.ports[probe->sender].stopped_tx);

	return live_ports[probe->sender] != NULL && is_up(probe->sender) &&
	       !(stopped >> probe->queue & 1);
}

static void
send_probes(void)
{
	uint8_t bytes[SAMPLE_LENGTH];

	for (unsigned int i = 0; i < stage->attempt.probe_count; i++) {
		const struct probe *probe = &stage->attempt.probes[i];

		if (probe->sender != FROM_THE_WIRE && can_send(probe))
			port_send(live_ports[probe->sender], probe->queue,
				  mbuf_from(story_pool, stamped(i, bytes), SAMPLE_LENGTH));
	}
}

static void
offer_probes(void)
{
	struct moment *moment = &stage->moments[stage->moment_count++];
	uint64_t overflows = rdmapmd_sim_counters(0).rx_out_of_buffer;
	struct rdmapmd_sim_frame frames[MAX_PROBES];
	uint8_t bytes[MAX_PROBES][SAMPLE_LENGTH];
	unsigned int count = 0;

	moment->command = stage->outcome.commands;
	for (unsigned int i = 0; i < stage->attempt.probe_count; i++) {
		moment->probes[i].offered = false;
		moment->probes[i].count = 0;
		if (stage->attempt.probes[i].sender == FROM_THE_WIRE)
			frames[count++] =
				(struct rdmapmd_sim_frame){stamped(i, bytes[i]), SAMPLE_LENGTH};
	}
	rdmapmd_sim_inject(0, frames, count);
	moment->overflowed = rdmapmd_sim_counters(0).rx_out_of_buffer != overflows;
	if (count != stage->attempt.probe_count)
		run_where_ports_are(send_probes);
}

static void
after_command(void *argument __rte_unused)
{
	unsigned int command = ++stage->outcome.commands;

	/* Up to the failing command, an attempt is like the one in which none fails. */
	if ((int)command <= stage->attempt.failing || stage->moment_count == MAX_MOMENTS - 1 ||
	    (command > THOROUGH && command % SAMPLING_STRIDE != 0))
		return;
	offer_probes();
	if (stage->moment_count % MOMENTS_A_RING == 0)
		run_where_ports_are(gather);
}

static unsigned int
count_steering_objects(void)
{
	static const enum rdmapmd_sim_object kinds[] = {RDMAPMD_SIM_FLOW, RDMAPMD_SIM_FLOW_MATCHER,
							RDMAPMD_SIM_FLOW_COUNTERS,
							RDMAPMD_SIM_TABLE, RDMAPMD_SIM_FLOW_ACTION};
	unsigned int count = 0;

	for (unsigned int i = 0; i < RTE_DIM(kinds); i++)
		count += rdmapmd_sim_live_objects(kinds[i]);
	return count;
}

static void
act(void)
{
	struct outcome *outcome = &stage->outcome;
	unsigned int objects = count_steering_objects();
	const char *why;

	if (stage->attempt.failing >= 0)
		rdmapmd_sim_fail_command(stage->attempt.failing, ENOMEM, true);
	if (stage->change.kind != OPEN_PORT)
		rdmapmd_sim_after_command(after_command, NULL);
	outcome->error = -perform_change(&stage->change, &why);
	rdmapmd_sim_after_command(NULL, NULL);
	outcome->struck = stage->attempt.failing >= 0 && rdmapmd_sim_clear_faults() == 0;
	snprintf(outcome->why, sizeof(outcome->why), "%s", why);
	stage->returned = true;
	run_where_ports_are(gather);
	offer_probes();
	run_where_ports_are(gather);
	/*
	 * ethdev frees a queue before it sets it up again. A crowd is many calls, and those that
	 * take it back may make the old rules anew, each as two halves.
	 */
	if (outcome->error != 0 && count_steering_objects() > objects &&
	    stage->change.kind != SET_UP_RX_QUEUE &&
	    !(stage->change.kind == LIST_VLAN && stage->change.value == VLAN_CROWD))
		complain("the failed call left %u more objects",
			 count_steering_objects() - objects);
}

void
attempt_change(const struct attempt *attempt, struct outcome *outcome)
{
	stage->attempt = *attempt;
	stage->before = *attempt->before;
	stage->after = *attempt->after;
	stage->change = *attempt->change;
	stage->outcome = (struct outcome){.culprit = attempt->probes[0]};
	stage->first_moment += stage->moment_count;
	stage->moment_count = 0;
	stage->returned = false;
	run_in(stage->after.ports[stage->change.port].process, act);
	for (unsigned int i = 0; i < attempt->probe_count && stage->outcome.fault[0] == '\0'; i++)
		judge_probe(i);
	*outcome = stage->outcome;
}
