/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the tests of a port share. They are cmocka programs that run under rdmapmd-sim with the NIC
 * stepped. A helper fails the test if it cannot do its job, unless its name says "try".
 *
 *	static void
 *	frames_are_sent(void **state __rte_unused)
 *	{
 *		struct port *port = port_open(&(struct port_config){.devargs = "mp2mr_size=4"});
 *
 *		port_send(port, 0, mbuf_numbered(port->pool, 7, 60));
 *		assert_wire_numbered(port, 7, 60);
 *	}
 *
 *	HARNESS_MAIN(TEST(frames_are_sent))
 *
 * After each test the harness closes its ports and frees its pools, and fails it if an mbuf, a
 * verbs object, a file descriptor or DPDK heap memory is left, or if the model saw a violation.
 * A program's argument, a pattern with * and ?, selects tests; after a "!" it leaves them out.
 */
#ifndef HARNESS_H
#define HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <rte_ethdev.h>
#include <rte_mbuf.h>
#include <rte_version.h>

#include <rdmapmd_sim.h>

/* net_mlx5's devargs on the preloaded model. */
#if RTE_VERSION >= RTE_VERSION_NUM(25, 7, 0, 0)
#define WITHOUT_DEVX "dv_flow_en=0,txq_mem_algn=0"
#else
#define WITHOUT_DEVX "dv_flow_en=0"
#endif

/* ---- Running tests ---- */

/*
 * Starts EAL, on hugepages if with-hugepages provided some, and steps the NIC. The array of
 * further EAL arguments ends with NULL, and may be NULL.
 */
void harness_init(const char *const *eal_arguments);
int harness_setup(void **state);
int harness_teardown(void **state);
void harness_skip(void **state);
int harness_run(int argc, char **argv, const struct CMUnitTest *tests, size_t count);

#define TEST(function) cmocka_unit_test_setup_teardown(function, harness_setup, harness_teardown)

/* The test finds the argument in *state. */
#define TEST_WITH(function, label, argument) TEST_IF(true, function, label, argument)

/* A skip from inside a test would leave behind what it had set up, so the choice comes first. */
#define TEST_IF(runnable, function, label, argument)                 \
	{                                                            \
		.name = #function "[" label "]",                     \
		.test_func = (runnable) ? (function) : harness_skip, \
		.setup_func = harness_setup,                         \
		.teardown_func = harness_teardown,                   \
		.initial_state = (void *)(uintptr_t)(argument),      \
	}

#define HARNESS_MAIN(...)                                              \
	int main(int argc, char **argv)                                \
	{                                                              \
		const struct CMUnitTest tests[] = {__VA_ARGS__};       \
		harness_init(NULL);                                    \
		return harness_run(argc, argv, tests, RTE_DIM(tests)); \
	}

/* For calls that return 0 or a negative errno. */
#define assert_ok(call) assert_int_equal((call), 0)

/* 4, 5 or 6: the ConnectX generation that the model was started with. */
unsigned int nic_generation(void);

/* Seeded from RDMAPMD_SEED (default 1) before each test. */
uint64_t test_seed(void);
uint64_t random_next(uint64_t *state);
uint32_t random_below(uint32_t bound);
uint32_t random_between(uint32_t least, uint32_t most);

double seconds_now(void);

/* Runs a shell command, such as ip, in the model's network namespace. */
void run_command(const char *command);

/* ---- Leaks ---- */

struct resources {
	unsigned int objects;
	unsigned int descriptors;
	uint64_t pinned_bytes;
	size_t heap_bytes;
};

struct resources resources_now(void);
void assert_resources(const struct resources *expected);

/* ---- The log ---- */

/* All that DPDK logged since the test began, or since log_clear(). */
const char *log_text(void);
void log_clear(void);
unsigned int log_count(const char *text);
/* Whether the log is copied to stderr, as it is when a test begins. */
void log_echo(bool echo);
void log_start(void);

#define assert_logged(text)                                                          \
	do {                                                                         \
		if (log_count(text) == 0)                                            \
			fail_msg("\"%s\" is not in the log:\n%s", text, log_text()); \
	} while (0)

/* ---- Pools ---- */

/* A pool without a cache, with `room` bytes after the headroom (0: 2,048). */
struct rte_mempool *pool_create(unsigned int mbufs, uint16_t room);
/* With a cache of 128, which the driver's fast paths use directly. */
struct rte_mempool *pool_create_cached(unsigned int mbufs);
/*
 * Memory that really is unmapped when it is freed, as DPDK's own never is without hugepages.
 * A slot is a fixed range of addresses. It holds up to SLOT_CHUNKS chunks with holes between them.
 */
#define SLOTS 1024
#define SLOT_CHUNKS 16
#define CHUNK_BYTES ((size_t)64 << 10)
void *chunk_address(unsigned int slot, unsigned int chunk);
void *chunk_map(unsigned int slot, unsigned int chunk);
void chunk_unmap(void *chunk);
/* A pool that fills the first chunks of a slot. The try version is neither checked nor adopted. */
struct rte_mempool *pool_map(unsigned int slot, unsigned int chunks, uint16_t room);
struct rte_mempool *pool_try_map(unsigned int slot, unsigned int chunks, uint16_t room);
/* An external DPDK heap of 4 MiB. Returns its socket id. */
int heap_create(void);
void heap_destroy(void);
/* Copies the model's newest region that covers the address. Returns how many cover it. */
unsigned int regions_covering(const void *address, struct rdmapmd_sim_region *newest);
/* Has the harness check and free a pool that the test made. */
struct rte_mempool *pool_adopt(struct rte_mempool *pool);
/* Frees it now, after checking that each of its mbufs is back exactly once. */
void pool_free(struct rte_mempool *pool);
void assert_pool_full(struct rte_mempool *pool);
/* A name that no pool has had. It lasts until the next call. */
const char *pool_name(void);
void pools_free_all(void);
/* Leaves the pool to the test again. */
void pool_disown(struct rte_mempool *pool);

/* ---- Ports ---- */

/* Zero selects each default. */
struct port_config {
	bool mlx5;	     /* net_mlx5 instead of rdmapmd. */
	unsigned int nic;    /* The model's port. */
	const char *devargs; /* Besides those that name the port. */
	uint16_t rx_queues;  /* 1 */
	uint16_t tx_queues;  /* 1 */
	uint16_t rx_ring;    /* 256 */
	uint16_t tx_ring;    /* 256 */
	uint16_t simd;	     /* The SIMD limit in bits: 256. */
	bool filtered;	     /* Leave promiscuous mode off. */
	struct rte_eth_conf conf;
	struct rte_mempool *pool; /* For Rx: a new one, that fills the rings with 1,024 to spare. */
};

struct port {
	uint16_t id;
	unsigned int nic;
	struct rte_mempool *pool;
	struct port_config config; /* With the defaults filled in. */
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_device *device;
};

/* Hot-plugs a vdev with exactly these devargs. Returns NULL on failure. */
struct port *port_try_probe_vdev(const char *devargs);
/* Hot-plugs the port, and captures what it sends. The first returns NULL on failure. */
struct port *port_try_probe(const struct port_config *config);
struct port *port_probe(const struct port_config *config);
/* Configures the port and sets up its queues, as port->config says. */
int port_try_configure(struct port *port);
void port_configure(struct port *port);
int port_try_start(struct port *port);
void port_start(struct port *port);
/* Probes, configures and starts. */
struct port *port_open(const struct port_config *config);
/* These two let the NIC run while the driver waits for it. */
void port_stop(struct port *port);
void port_close(struct port *port);
void ports_close_all(void);
/* Queues share doorbell registers, which are not memory. port_start() calls this. */
void tsan_ignore_device_registers(void);
extern bool harness_used_mlx5;

struct rte_eth_stats port_stats(const struct port *port);
uint64_t port_xstat(const struct port *port, const char *name);

/* Sends one packet, which the queue must take, and runs the NIC until it is idle. */
void port_send(struct port *port, uint16_t queue, struct rte_mbuf *packet);
/* One burst and one step of the NIC. Frees what the queue does not take; returns what it took. */
uint16_t port_offer(struct port *port, uint16_t queue, struct rte_mbuf **packets, uint16_t count);
/* Sends them all, running the NIC whenever a burst returns short, and at the end. */
void port_send_all(struct port *port, uint16_t queue, struct rte_mbuf **packets,
		   unsigned int count);
/* Runs the NIC and tx_done_cleanup until the queue holds no mbuf. Returns how many it freed. */
unsigned int port_reclaim(struct port *port, uint16_t queue);
/* Polls until the queue has nothing more, or `max` have come. */
unsigned int port_receive(struct port *port, uint16_t queue, struct rte_mbuf **packets,
			  unsigned int max);

/* ---- Frames ---- */

#define FRAME_MAX 16384

/* A UDP frame of 60 bytes or more whose every payload byte depends on its number. */
void frame_numbered(void *frame, uint32_t number, uint32_t length);
uint32_t frame_number(const void *frame);
bool frame_is_numbered(const void *frame, uint32_t number, uint32_t length);

/* A packet with these bytes, in as many segments as they need. */
struct rte_mbuf *mbuf_from(struct rte_mempool *pool, const void *data, uint32_t length);
struct rte_mbuf *mbuf_numbered(struct rte_mempool *pool, uint32_t number, uint32_t length);
void assert_mbuf_numbered(const struct rte_mbuf *packet, uint32_t number, uint32_t length);

/* These return how many frames went into receive buffers. */
unsigned int wire_inject(const struct port *port, const void *frame, uint32_t length);
unsigned int wire_inject_numbered(const struct port *port, uint32_t first, unsigned int count,
				  uint32_t length);
/* These look at the oldest frame sent and not yet looked at. */
void assert_wire_frame(const struct port *port, const void *frame, uint32_t length);
void assert_wire_numbered(const struct port *port, uint32_t number, uint32_t length);
void assert_wire_empty(const struct port *port);

/* Checks that a few frames pass each way on queue 0, and leaves the queues empty. */
void assert_traffic_flows(struct port *port);

#endif
