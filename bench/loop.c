/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The loop that every subject runs. Only the functions named measured_* count: the clock is read
 * around them, and callgrind collects inside them.
 */

#include <inttypes.h>
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_mbuf_dyn.h>

#include "bench.h"

/* How often the model may run, with a batch unfinished, before the subject counts as stuck. */
#define MAX_RETRIES 64
#define TSO_HEADERS 54

#define measured __attribute__((noinline)) static unsigned int

/* Where a batch's calls go. */
struct lane {
	uint16_t port;
	uint16_t queue;
	uint16_t burst;
	int size;
	struct rte_mempool *pool;
};

/* Moves up to count packets, and returns how many. The array has room for a burst more. */
typedef unsigned int batch_function(const struct lane *lane, struct rte_mbuf **packets,
				    unsigned int count);

static uint64_t clock_cost;

static inline uint64_t
read_clock(void)
{
	uint64_t now;

	/* On x86 this is lfence: the clock is read neither early nor late. */
	rte_rmb();
	now = rte_rdtsc();
	rte_rmb();
	return now;
}

static int
compare_cycles(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

void
loop_calibrate(void)
{
	uint64_t samples[1001];

	for (size_t i = 0; i < RTE_DIM(samples); i++) {
		uint64_t start = read_clock();

		samples[i] = read_clock() - start;
	}
	qsort(samples, RTE_DIM(samples), sizeof(samples[0]), compare_cycles);
	clock_cost = samples[RTE_DIM(samples) / 2];
}

measured
measured_rx(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int done = 0, got;

	do {
		got = rte_eth_rx_burst(lane->port, lane->queue, packets + done, lane->burst);
		done += got;
	} while (done < count && got != 0);
	return done;
}

measured
measured_tx(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int done = 0, sent;

	do {
		sent = rte_eth_tx_burst(lane->port, lane->queue, packets + done,
					RTE_MIN(count - done, lane->burst));
		done += sent;
	} while (done < count && sent != 0);
	return done;
}

/* As Open vSwitch sends. */
measured
measured_prepared_tx(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int done = 0, sent;

	do {
		sent = rte_eth_tx_prepare(lane->port, lane->queue, packets + done,
					  RTE_MIN(count - done, lane->burst));
		sent = rte_eth_tx_burst(lane->port, lane->queue, packets + done, sent);
		done += sent;
	} while (done < count && sent != 0);
	return done;
}

/* A packet that Tx refuses is missing from the result, which fails the subject. */
measured
measured_forward(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int done = 0, got;

	do {
		got = rte_eth_rx_burst(lane->port, lane->queue, packets, lane->burst);
		done += rte_eth_tx_burst(lane->port, lane->queue, packets, got);
	} while (done < count && got != 0);
	return done;
}

measured
measured_swap(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int done = 0, got;

	do {
		got = rte_eth_rx_burst(lane->port, lane->queue, packets, lane->burst);
		for (unsigned int i = 0; i < got; i++) {
			struct rte_ether_hdr *header =
				rte_pktmbuf_mtod(packets[i], struct rte_ether_hdr *);
			struct rte_ether_addr source = header->src_addr;

			header->src_addr = header->dst_addr;
			header->dst_addr = source;
		}
		done += rte_eth_tx_burst(lane->port, lane->queue, packets, got);
	} while (done < count && got != 0);
	return done;
}

measured
measured_empty(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	unsigned int polls = 0;

	while (polls < count &&
	       rte_eth_rx_burst(lane->port, lane->queue, packets, lane->burst) == 0)
		polls++;
	return polls;
}

measured
measured_floor_rx(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	return floor_rx(lane->pool, packets, count, lane->size);
}

measured
measured_floor_tx(const struct lane *lane __rte_unused, struct rte_mbuf **packets,
		  unsigned int count)
{
	return floor_tx(packets, count);
}

measured
measured_floor_forward(const struct lane *lane, struct rte_mbuf **packets, unsigned int count)
{
	return floor_rx(lane->pool, packets, count, lane->size) != 0 ? floor_tx(packets, count) : 0;
}

static batch_function *const batch_functions[][2] = {
	[MODE_RX] = {measured_rx, measured_floor_rx},
	[MODE_TX] = {measured_tx, measured_floor_tx},
	[MODE_FORWARD] = {measured_forward, measured_floor_forward},
	[MODE_EMPTY] = {measured_empty, measured_empty},
};

static batch_function *
choose_batch_function(const struct subject *subject)
{
	const struct workload *load = subject->traffic->load;

	if (load->swap)
		return measured_swap;
	if (load->prepare)
		return measured_prepared_tx;
	return batch_functions[load->mode][subject->is_floor];
}

static void
expect_on_wire(struct subject *subject, int size)
{
	const struct workload *load = subject->traffic->load;
	int frames = load->tso ? (size - TSO_HEADERS + TSO_SEGMENT - 1) / TSO_SEGMENT : 1;

	subject->wire_frames += frames;
	subject->wire_bytes += size + (frames - 1) * TSO_HEADERS;
	if (load->vlan && load->mode == MODE_TX)
		subject->wire_bytes += RTE_VLAN_HLEN;
}

/* Returns the bytes that the mbufs should hold. */
static uint64_t
inject(struct subject *subject, uint16_t queue, unsigned int count)
{
	const struct workload *load = subject->traffic->load;
	struct rdmapmd_sim_frame frames[MAX_BURST];
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < count; i++) {
		unsigned int which = subject->next_size++ % load->size_count;

		frames[i].data = subject->frames[queue][which];
		frames[i].length = load->sizes[which] + (load->vlan ? RTE_VLAN_HLEN : 0);
		bytes += load->sizes[which];
		if (load->mode == MODE_FORWARD)
			expect_on_wire(subject, load->sizes[which]);
	}
	if (!subject->is_floor && rdmapmd_sim_inject(subject->sim_port, frames, count) != count)
		subject_fail(subject, "the Rx ring had no room");
	return bytes;
}

static bool
make_packets(struct subject *subject, struct rte_mbuf **packets, unsigned int count)
{
	const struct workload *load = subject->traffic->load;

	for (unsigned int i = 0; i < count; i++) {
		int size = load->sizes[subject->next_size++ % load->size_count];

		packets[i] = traffic_tx_packet(subject->traffic, size);
		if (packets[i] == NULL)
			return subject_fail(subject, "a pool ran out of mbufs");
		expect_on_wire(subject, size);
	}
	traffic_age(subject->traffic, packets, count);
	return true;
}

static uint64_t
expected_rx_flags(const struct workload *load)
{
	uint64_t flags = 0;

	if (load->checksum)
		flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	if (load->vlan)
		flags |= RTE_MBUF_F_RX_VLAN_STRIPPED;
	if (load->rx_queues > 1 && load->hash)
		flags |= RTE_MBUF_F_RX_RSS_HASH;
	if (load->mark)
		flags |= RTE_MBUF_F_RX_FDIR_ID;
	if (load->timestamp)
		flags |= RTE_BIT64(
			rte_mbuf_dynflag_lookup(RTE_MBUF_DYNFLAG_RX_TIMESTAMP_NAME, NULL) & 63);
	return flags;
}

static bool
consume(struct subject *subject, struct rte_mbuf **packets, unsigned int count, uint64_t bytes)
{
	const struct workload *load = subject->traffic->load;
	uint64_t flags = expected_rx_flags(load), seen = UINT64_MAX;

	for (unsigned int i = 0; i < count; i++) {
		bytes -= packets[i]->pkt_len;
		seen &= packets[i]->ol_flags;
		if (load->vxlan && (packets[i]->packet_type & RTE_PTYPE_INNER_L4_MASK) == 0)
			subject_fail(subject, "a tunnelled frame has no inner packet type");
	}
	if (load->held != 0) {
		/* Freed without a look, so that the driver is the first to touch them again. */
		traffic_age(subject->traffic, packets, count);
		rte_mempool_put_bulk(subject->traffic->pools[0], (void **)packets, count);
	} else {
		rte_pktmbuf_free_bulk(packets, count);
	}
	if (bytes != 0)
		return subject_fail(subject, "received packets have the wrong length");
	return (seen & flags) == flags || subject_fail(subject, "an Rx offload flag is missing");
}

static bool
run_batch(struct subject *subject, uint16_t queue)
{
	const struct workload *load = subject->traffic->load;
	const struct lane lane = {subject->port, queue, load->burst, load->sizes[0],
				  subject->traffic->pools[0]};
	batch_function *move = choose_batch_function(subject);
	unsigned int count = RTE_MAX(load->burst, load->batch), done = 0;
	struct rte_mbuf *packets[2 * MAX_BURST];
	uint64_t bytes = 0;

	if (load->mode == MODE_RX || load->mode == MODE_FORWARD)
		bytes = inject(subject, queue, count);
	else if (load->mode == MODE_TX && !make_packets(subject, packets, count))
		return false;
	for (int retries = 0; done < count && retries < MAX_RETRIES; retries++) {
		uint64_t start = read_clock();

		done += move(&lane, packets + done, count - done);
		subject->cycles += RTE_MAX(read_clock() - start, clock_cost) - clock_cost;
		rdmapmd_sim_settle();
	}
	if (done != count)
		return subject_fail(subject, "moved %u packets of %u", done, count);
	subject->packets += count;
	if (load->mode == MODE_RX)
		consume(subject, packets, count, bytes);
	return subject->error[0] == '\0';
}

bool
loop_run(struct subject *subject, unsigned int packets)
{
	const struct workload *load = subject->traffic->load;
	int queues = load->mode == MODE_TX ? load->tx_queues : load->rx_queues;
	struct rdmapmd_sim_counters before = rdmapmd_sim_counters(subject->sim_port), after;

	if (subject->error[0] != '\0')
		return false;
	subject->packets = subject->cycles = subject->wire_frames = subject->wire_bytes = 0;
	while (subject->packets < packets)
		for (int queue = 0; queue < queues; queue++)
			if (!run_batch(subject, queue))
				return false;
	after = rdmapmd_sim_counters(subject->sim_port);
	if (subject->is_floor || (after.tx_frames - before.tx_frames == subject->wire_frames &&
				  after.tx_bytes - before.tx_bytes == subject->wire_bytes))
		return true;
	return subject_fail(subject,
			    "the wire saw %" PRIu64 " frames of %" PRIu64 " and %" PRIu64
			    " bytes of %" PRIu64,
			    after.tx_frames - before.tx_frames, subject->wire_frames,
			    after.tx_bytes - before.tx_bytes, subject->wire_bytes);
}
