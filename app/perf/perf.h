/* SPDX-License-Identifier: BSD-3-Clause */

/* rdmapmd-perf: a packet-rate benchmark for any ethdev port. */
#ifndef PERF_H
#define PERF_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <jansson.h>

#include <rte_ethdev.h>

#define MAX_BURST 512
#define MAX_FLOWS 65536
#define MAX_POOLS 512
#define MAX_QUEUES 128
#define MIN_FRAME 60
#define MAX_FRAME 9600
/* As a frame size: the simple IMIX. */
#define IMIX 0
#define MAX_RATE 1e10
#define MAX_COUNT 1e15
#define TICK_US 1000

#define EXIT_USAGE 2

enum mode {
	MODE_SEND,
	MODE_RECEIVE,
	MODE_FORWARD,
	MODE_ROUND_TRIP
};

extern const char *const mode_names[];

static inline bool
mode_sends(enum mode mode)
{
	return mode == MODE_SEND || mode == MODE_ROUND_TRIP;
}

/* Whether a packet's way ends at a port in this mode. */
static inline bool
mode_keeps(enum mode mode)
{
	return mode == MODE_RECEIVE || mode == MODE_ROUND_TRIP;
}

/* options.c */
struct options {
	/* For each port in turn; the last stands for the rest. */
	enum mode modes[RTE_MAX_ETHPORTS];
	unsigned int mode_count;
	unsigned int size;
	unsigned int flows;
	unsigned int queues;
	unsigned int pools;
	unsigned int descriptors;
	/* In these four, 0 means none was given. */
	unsigned int burst;
	double rate;
	double duration;
	uint64_t count;
	bool check;
	bool search;
	bool all_traffic;
	bool has_destination;
	/* For the search, in percent. */
	double resolution;
	double loss;
	struct rte_ether_addr destination;
	const char *json;
};

void complain(const char *format, ...) __rte_format_printf(1, 2);
/* Exits after --help and --version, and on bad usage. */
void options_parse(struct options *options, int argc, char **argv);

/* latency.c: a histogram whose buckets are within 1/64 of their values. */
#define LATENCY_PRECISION_BITS 6
struct latency {
	uint64_t buckets[64 << LATENCY_PRECISION_BITS];
	uint64_t count, least, greatest;
};

void latency_add(struct latency *latency, uint64_t cycles);
void latency_merge(struct latency *total, const struct latency *part);
uint64_t latency_percentile(const struct latency *latency, double percent);

/* A lane's thread writes its counters, and the main thread reads them. */
enum counter {
	RX_PACKETS,
	RX_BYTES,
	TX_PACKETS,
	TX_BYTES,
	/* Inside burst calls that moved a packet. */
	BURST_CYCLES,
	/* Received packets that some rdmapmd-perf sent. Not counted unless they are examined. */
	RECOGNIZED,
	MISSING,
	OUT_OF_ORDER,
	CORRUPT,
	COUNTER_COUNT,
};

struct port {
	uint16_t id;
	enum mode mode;
	/* Where forwarded packets go: another port, or this one. */
	uint16_t peer;
	bool started;
	struct rte_ether_addr address;
	struct rte_ether_addr destination; /* of the packets that it makes */
	struct lane *lanes;
};

/* One queue pair of a port. */
struct __rte_cache_aligned lane {
	const struct run *run;
	const struct port *port;
	uint16_t queue;
	uint16_t burst;
	uint64_t counters[COUNTER_COUNT];

	/* Sending. Lane q has the flows q, q + queues, and so on. */
	uint64_t to_make;
	uint64_t made;
	double cycles_per_packet;
	uint64_t last_sent_at;
	/* A receiving port's next learning frame. */
	uint64_t announce_at;
	/* Round trips that were given up on. */
	uint64_t written_off;
	struct rte_mbuf *unsent[MAX_BURST];
	unsigned int unsent_count;

	/* Receiving: one more than the last sequence number of each flow, or 0. */
	uint64_t next_sequence[MAX_FLOWS];
	/* How many packets each flow was to have, modulo 2^32, or 0 if its sender did not say. */
	uint32_t announced[MAX_FLOWS];
	/* Sound packets that each of the run's own ports sent. */
	uint64_t returned[RTE_MAX_ETHPORTS];
	struct latency latency;
};

enum phase {
	PHASE_RUN,
	PHASE_DRAIN,
	PHASE_END
};

struct run {
	struct options options;
	struct port ports[RTE_MAX_ETHPORTS];
	unsigned int port_count;
	struct rte_mempool *pools[MAX_POOLS];
	uint64_t start;
	enum phase phase;
	/* A packet's IPv4 identification is this plus the index of the port that sent it. */
	uint16_t first_tag;
	/* The run ended for a reason that has been printed. */
	bool failed;
};

static inline bool
port_examines(const struct run *run, const struct port *port)
{
	return run->options.check || run->options.search || port->mode == MODE_ROUND_TRIP;
}

static inline void
lane_count(struct lane *lane, enum counter counter, uint64_t amount)
{
	__atomic_store_n(&lane->counters[counter], lane->counters[counter] + amount,
			 __ATOMIC_RELAXED);
}

/* ports.c. Opening says why it fails, and returns an exit status. Closing accepts what it left. */
int ports_open(struct run *run);
void ports_close(struct run *run);
bool ports_link_up(const struct run *run);
/* Clears what the lanes have counted, and gives them the options' rate and count. */
void ports_reset_lanes(struct run *run);

struct totals {
	uint64_t counters[COUNTER_COUNT];
	/* As the port counts them: missed, and errors each way. */
	uint64_t drops;
};

struct totals port_totals(const struct run *run, const struct port *port);
/*
 * How many of a sending port's packets have not reached a port of this run that keeps them.
 * Unless NULL, *sink becomes the port that got most of the others, or NULL if none got any.
 */
uint64_t port_outstanding(const struct run *run, const struct port *port, const struct port **sink);

/* run.c */
void run_catch_signals(void);
bool run_interrupted(void);
/* Runs the lanes until the options or a signal end it. Returns for how long they sent. */
double run_measure(struct run *run);

/* search.c: prints the trials and the result, and writes them as JSON. Returns the exit status. */
int search_run(struct run *run, FILE *file);

/* lane.c: one turn of the lane's mode. */
void lane_poll(struct lane *lane, bool may_send);

/* packet.c */
/* The test packets go to this address and UDP port, the one for discarding. */
#define TEST_ADDRESS RTE_IPV4(198u, 19, 0, 1)
#define TEST_PORT 9
/* No station has this address. */
#define NOBODY ((struct rte_ether_addr){{2, 0, 0, 0, 0, 0}})

/* Writes a frame that is no test packet, from which switches learn where the port is. */
void packet_write_learning(const struct port *port, struct rte_mbuf *packet);
double packet_mean_size(const struct options *options);
/* Writes the lane's next packet. */
void packet_write(struct lane *lane, struct rte_mbuf *packet, uint64_t now);
/* Checks a received packet and takes its latency, as far as the lane asks for either. */
void packet_examine(struct lane *lane, const struct rte_mbuf *packet, uint64_t now);
/* How many packets were announced to the lane, and never came, at the ends of their flows. */
uint64_t packets_missing_at_end(const struct lane *lane);

/* report.c */
/* Writes the summary to the file, if there is one, and releases it. */
bool report_json(const struct run *run, json_t *summary, FILE *file);
/* Prints each port's rates since the previous call. */
void report_live(const struct run *run, double seconds);
/* Prints the summary, and writes it to the JSON file if any. Returns the exit status. */
int report_final(const struct run *run, double seconds, FILE *json);

#endif
