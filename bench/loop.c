/* SPDX-License-Identifier: BSD-3-Clause */

/* The loop that every subject runs: it feeds a program, times it, and checks what it moved. */

#include <inttypes.h>
#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_jhash.h>
#include <rte_mbuf_dyn.h>

#include "bench.h"

/* How often the model may run, with a batch unfinished, before the subject counts as stuck. */
#define MAX_RETRIES 1024
#define TSO_HEADERS 54

static uint64_t clock_cost;

static inline uint64_t
read_clock(void)
{
	uint64_t now;

	/* Stores and prefetches that are in flight must not finish on the model's time. */
	rte_mb();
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

static void
expect_on_wire(struct subject *subject, int size)
{
	const struct workload *load = subject->traffic->load;
	int frames = load->tso ? (size - TSO_HEADERS + TSO_SEGMENT - 1) / TSO_SEGMENT : 1;

	subject->wire_frames += frames;
	subject->wire_bytes += size + (frames - 1) * TSO_HEADERS;
	if (load->vlan && !load->program->receives)
		subject->wire_bytes += RTE_VLAN_HLEN;
}

/* Returns the bytes that the mbufs should hold. */
static uint64_t
inject(struct subject *subject, uint16_t queue, unsigned int count)
{
	const struct workload *load = subject->traffic->load;
	struct rdmapmd_sim_frame frames[MAX_BURST];
	uint64_t bytes = 0;

	if (count == 0)
		return 0;
	for (unsigned int i = 0; i < count; i++) {
		unsigned int which = subject->next_size++ % load->size_count;

		frames[i].data = subject->frames[queue][which];
		frames[i].length = load->sizes[which] + (load->vlan ? RTE_VLAN_HLEN : 0);
		bytes += load->sizes[which];
		if (load->program->sends)
			expect_on_wire(subject, load->sizes[which]);
	}
	if (subject->floor != NULL)
		floor_inject(subject->floor, frames, count);
	else if (rdmapmd_sim_inject(subject->sim_port, frames, count) != count)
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
	if (bytes != 0 && subject->floor == NULL)
		return subject_fail(subject, "received packets have the wrong length");
	return (seen & flags) == flags || subject_fail(subject, "an Rx offload flag is missing");
}

/* Spread evenly, in an order too long for a branch predictor to learn. */
static unsigned int
batch_size(struct subject *subject)
{
	const struct workload *load = subject->traffic->load;

	return load->varied ? 1 + rte_jhash_1word(subject->batches++, 0) % load->waiting
			    : (unsigned int)load->waiting;
}

static void
run_nic(struct subject *subject)
{
	if (subject->floor != NULL)
		floor_complete(subject->floor);
	else if (subject->traffic->load->nic_pace != 0)
		rdmapmd_sim_step();
	else
		rdmapmd_sim_settle();
}

static bool
run_batch(struct subject *subject, uint16_t queue)
{
	const struct program *program = subject->traffic->load->program;
	const struct lane lane = {subject->port, queue, subject->traffic->load->burst};
	unsigned int count = batch_size(subject), done = 0;
	struct rte_mbuf *packets[2 * MAX_BURST];
	uint64_t bytes = 0;

	if (program->receives)
		bytes = inject(subject, queue, count);
	else if (program->sends && !make_packets(subject, packets, count))
		return false;
	for (int retries = 0; done < count && retries < MAX_RETRIES; retries++) {
		uint64_t start = read_clock();

		done += program->run(&lane, packets + done, count - done);
		subject->cycles += RTE_MAX(read_clock() - start, clock_cost) - clock_cost;
		run_nic(subject);
	}
	if (done != count)
		return subject_fail(subject, "moved %u packets of %u", done, count);
	subject->packets += count;
	if (program->receives && !program->sends)
		consume(subject, packets, count, bytes);
	return subject->error[0] == '\0';
}

bool
loop_run(struct subject *subject, unsigned int packets)
{
	const struct workload *load = subject->traffic->load;
	int queues = load->program->receives ? load->rx_queues : load->tx_queues;

	if (subject->error[0] != '\0')
		return false;
	subject->packets = subject->cycles = 0;
	while (subject->packets < packets)
		for (int queue = 0; queue < (load->nic_pace != 0 ? 1 : queues); queue++)
			if (!run_batch(subject, queue))
				return false;
	return true;
}

void
loop_drain(struct subject *subject)
{
	struct rdmapmd_sim_counters seen;

	rdmapmd_sim_settle();
	seen = rdmapmd_sim_counters(subject->sim_port);
	if (subject->floor == NULL &&
	    (seen.tx_frames != subject->wire_frames || seen.tx_bytes != subject->wire_bytes))
		subject_fail(subject,
			     "the wire saw %" PRIu64 " frames of %" PRIu64 " and %" PRIu64
			     " bytes of %" PRIu64,
			     seen.tx_frames, subject->wire_frames, seen.tx_bytes,
			     subject->wire_bytes);
}
