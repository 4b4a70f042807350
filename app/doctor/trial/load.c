/* SPDX-License-Identifier: BSD-3-Clause */

/* The soak, and packet rates. Neither has more frames in flight than the Rx ring holds. */

#include <inttypes.h>

#include <rte_cycles.h>

#include "loopback.h"
#include "trial.h"

#define SOAK_STARTS 4
#define RATE_RING_SIZE 1024
#define WINDOW (RATE_RING_SIZE / 2)
/* Each rate is measured for this part of the soak's time. */
#define RATE_SHARE 0.1

static bool
check_counters(struct rig *rig)
{
	struct rte_eth_stats stats;

	if (!rig_step(rig, "read the statistics", rte_eth_stats_get(rig->port, &stats)))
		return false;
	/* The rig's probes count too. */
	if (stats.ipackets < rig->frames_checked || stats.opackets < stats.ipackets ||
	    stats.ierrors + stats.oerrors + stats.rx_nombuf != 0)
		return rig_fail(rig,
				"after %" PRIu64 " frames: ipackets %" PRIu64 ", opackets %" PRIu64
				", ierrors %" PRIu64 ", oerrors %" PRIu64 ", rx_nombuf %" PRIu64,
				rig->frames_checked, stats.ipackets, stats.opackets, stats.ierrors,
				stats.oerrors, stats.rx_nombuf);
	return true;
}

/* Leaves frames in both rings for the stop to deal with. */
static bool
stop_under_load(struct rig *rig)
{
	const struct sample sample = rig_sample(rig, DISCARD_PORT, MIN_FRAME);
	unsigned int missing;

	for (int i = 0; i < MAX_BURST; i++)
		if (!rig_send(rig, &sample))
			return false;
	if (!rig_step(rig, "stop the port", rte_eth_dev_stop(rig->port)))
		return false;
	missing = rte_mempool_in_use_count(rig->tx_pool) + rte_mempool_in_use_count(rig->rx_pool);
	return missing == 0 || rig_fail(rig, "%u mbufs are missing after a stop", missing);
}

static bool
try_soak(struct rig *rig)
{
	for (int i = 0; i < SOAK_STARTS; i++) {
		double end = seconds_now() + rig->target->soak_seconds / SOAK_STARTS;

		if (i != 0 && !rig_start(rig))
			return false;
		do {
			if (!loopback_run(rig, RING_SIZE))
				return false;
		} while (seconds_now() < end);
		if (!check_counters(rig) || !stop_under_load(rig))
			return false;
	}
	return rig_pass(rig, "%" PRIu64 " frames and %d stops; every byte and mbuf came back",
			rig->frames_checked, SOAK_STARTS);
}

struct meter {
	uint64_t packets;
	uint64_t cycles; /* inside the bursts that moved any */
};

static void
meter_add(struct meter *meter, uint16_t packets, uint64_t start)
{
	meter->cycles += packets != 0 ? rte_rdtsc() - start : 0;
	meter->packets += packets;
}

static double
nanoseconds_each(const struct meter *meter)
{
	return 1e9 * meter->cycles / rte_get_tsc_hz() / meter->packets;
}

static void
send_burst(struct rig *rig, const struct sample *sample, struct meter *tx)
{
	struct rte_mbuf *packets[MAX_BURST];
	uint64_t start;
	uint16_t sent;

	if (rte_pktmbuf_alloc_bulk(rig->tx_pool, packets, MAX_BURST) != 0)
		return;
	for (int i = 0; i < MAX_BURST; i++) {
		memcpy(rte_pktmbuf_mtod(packets[i], void *), sample->bytes, MIN_FRAME);
		packets[i]->pkt_len = packets[i]->data_len = sample->length;
	}
	start = rte_rdtsc();
	sent = rte_eth_tx_burst(rig->port, rig->tx_queue, packets, MAX_BURST);
	meter_add(tx, sent, start);
	rte_pktmbuf_free_bulk(packets + sent, MAX_BURST - sent);
}

static void
receive_burst(struct rig *rig, struct meter *rx)
{
	struct rte_mbuf *packets[MAX_BURST];
	uint64_t start = rte_rdtsc();
	uint16_t count = rte_eth_rx_burst(rig->port, 0, packets, MAX_BURST);

	meter_add(rx, count, start);
	rte_pktmbuf_free_bulk(packets, count);
}

static bool
measure_rate(struct rig *rig, unsigned int length)
{
	const struct sample sample = rig_sample(rig, DISCARD_PORT, length);
	double start, end, now;
	struct meter tx = {0}, rx = {0};
	struct arrivals arrivals;

	if (!rig_collect(rig, &arrivals))
		return false;
	now = start = seconds_now();
	end = start + RATE_SHARE * rig->target->soak_seconds;
	while (now < end || rx.packets < tx.packets || rx.packets == 0) {
		for (int i = 0; i < WINDOW / MAX_BURST; i++) {
			if ((now < end || tx.packets == 0) && tx.packets - rx.packets < WINDOW)
				send_burst(rig, &sample, &tx);
			receive_burst(rig, &rx);
		}
		now = seconds_now();
		if (now > end + PATIENCE_SECONDS)
			return rig_fail(rig, "%" PRIu64 " of %" PRIu64 " frames came back",
					rx.packets, tx.packets);
	}
	return rig_pass(
		rig,
		"%u bytes at %.2f Mpps round the loop; each costs %.1f ns in Tx, %.1f ns in Rx",
		sample.length, rx.packets / (now - start) / 1e6, nanoseconds_each(&tx),
		nanoseconds_each(&rx));
}

static bool
try_small_frames(struct rig *rig)
{
	return measure_rate(rig, MIN_FRAME);
}

static bool
try_full_frames(struct rig *rig)
{
	return measure_rate(rig, RTE_ETHER_HDR_LEN + RTE_ETHER_MTU);
}

const struct trial soak_trials[] = {
	{"soak", try_soak, {"", RX(CHECKSUM), TX(IPV4_CKSUM) | TX(UDP_CKSUM)}},
	{0},
};

const struct trial rate_trials[] = {
	{"rdmapmd, small frames", try_small_frames, {.ring_size = RATE_RING_SIZE}},
	{"net_mlx5, small frames",
	 try_small_frames,
	 {.ring_size = RATE_RING_SIZE, .net_mlx5 = true}},
	{"rdmapmd, full frames", try_full_frames, {.ring_size = RATE_RING_SIZE}},
	{"net_mlx5, full frames", try_full_frames, {.ring_size = RATE_RING_SIZE, .net_mlx5 = true}},
	{0},
};
