/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The engine behind devtools/bench. A job drives several subjects (a driver with its settings,
 * each on its own port of the stepped model) through one workload, in turns.
 */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_ethdev.h>
#include <rte_mbuf.h>

#include "rdmapmd_sim.h"

#define RING_SIZE 1024
#define MAX_SUBJECTS 8
#define MAX_QUEUES 8
#define MAX_BURST 256
#define MAX_SIZES 12
#define MAX_FRAME 9018
#define TSO_SEGMENT 1460
#define VLAN_ID 7
#define VXLAN_VNI 42
#define MARK_ID 5

/* Where a batch's calls go. */
struct lane {
	uint16_t port;
	uint16_t queue;
	uint16_t burst;
};

struct program {
	const char *name;
	/* Moves up to count packets, and returns how many. The array has room for a burst more. */
	unsigned int (*run)(const struct lane *lane, struct rte_mbuf **packets, unsigned int count);
	bool receives;
	bool sends;
	bool uses_data; /* of the packets that it receives */
};

/* bench/rows.py says what each field means. */
#define WORKLOAD_FIELDS(X) \
	X(burst)           \
	X(waiting)         \
	X(varied)          \
	X(cache)           \
	X(nic_pace)        \
	X(rx_queues)       \
	X(tx_queues)       \
	X(segments)        \
	X(first_segment)   \
	X(mtu)             \
	X(pools)           \
	X(pool_cache)      \
	X(buffer_size)     \
	X(private_size)    \
	X(held)            \
	X(fast_free)       \
	X(checksum)        \
	X(vlan)            \
	X(tso)             \
	X(hash)            \
	X(vxlan)           \
	X(mark)            \
	X(timestamp)       \
	X(mixed)           \
	X(solicited)       \
	X(clones)          \
	X(unregistered)

struct workload {
	const struct program *program;
	int sizes[MAX_SIZES];
	int size_count;
#define DECLARE_FIELD(name) int name;
	WORKLOAD_FIELDS(DECLARE_FIELD)
#undef DECLARE_FIELD
};

/* The mbufs that a job's subjects share, so that memory layout favours none of them. */
struct traffic {
	const struct workload *load;
	struct rte_mempool **pools;
	unsigned int packets_made;
	struct rte_mbuf **held;
	unsigned int oldest_held;
};

struct subject {
	/* "net_mlx5", "rdmapmd", "floor", or the path of another build of rdmapmd. */
	const char *driver;
	const char *settings;
	int simd;
	unsigned int sim_port;

	struct floor *floor; /* NULL for a driver */
	struct rte_device *device;
	uint16_t port;
	struct traffic *traffic;
	/* For each Rx queue, a frame of each size that RSS sends there. */
	uint8_t frames[MAX_QUEUES][MAX_SIZES][MAX_FRAME];
	unsigned int next_size;
	unsigned int batches;

	/* Totals of the last loop_run(). */
	uint64_t packets;
	uint64_t cycles;
	/* What the model's counters should say once the NIC is idle. */
	uint64_t wire_frames;
	uint64_t wire_bytes;
	/* Why the subject left the job; empty while it is sound. */
	char error[160];
};

/* frames.c */
/* Writes the Ethernet, IPv4 and UDP or TCP headers of a frame, without checksums. */
void frame_write_tx(const struct workload *load, void *frame, int size);
/* Writes the frame of sizes[which] bytes. With the vlan workload it is a tag longer than that. */
void frame_write_rx(const struct workload *load, uint8_t *frame, unsigned int which, uint16_t flow);

/* traffic.c */
int traffic_create(struct traffic *traffic, const struct workload *load, unsigned int subjects);
void traffic_destroy(struct traffic *traffic);
struct rte_mbuf *traffic_tx_packet(struct traffic *traffic, int size);
/* Trades each packet for the one that has been held longest, which no cache still holds. */
void traffic_age(struct traffic *traffic, struct rte_mbuf **packets, unsigned int count);

/* programs.c. NULL if there is none. */
const struct program *program_named(const char *name);

/* builds.c. Returns the name that the build's vdevs start with. */
const char *build_load(const char *path);

/* subject.c */
bool subject_open(struct subject *subject);
void subject_close(struct subject *subject);
/* Records the first error. Returns false. */
bool subject_fail(struct subject *subject, const char *format, ...) __rte_format_printf(2, 3);

/* loop.c */
void loop_calibrate(void);
/*
 * Clears the subject's totals, then moves at least that many packets and checks that every one
 * arrived. The model runs between the burst calls, and only those calls are timed.
 */
bool loop_run(struct subject *subject, unsigned int packets);
/* Lets the NIC finish, and checks what reached the wire. */
void loop_drain(struct subject *subject);

/* floor.c. The last two do the NIC's part. */
bool floor_open(struct subject *subject);
void floor_close(struct floor *floor);
void floor_inject(struct floor *floor, const struct rdmapmd_sim_frame *frames, unsigned int count);
void floor_complete(struct floor *floor);

#endif
