/* SPDX-License-Identifier: BSD-3-Clause */

/* The settings that select each Rx burst. */
#ifndef PATHS_H
#define PATHS_H

#include <string.h>

#include <rte_cpuflags.h>

#include "rule.h"

struct path {
	const char *burst; /* What its name starts with. */
	uint16_t simd;
	const char *devargs;
};

#ifdef RTE_ARCH_X86_64
#define NAME_128 "Vector SSE"
#define HAS_256 (rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) > 0)
#define HAS_512 (rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX512VBMI) > 0)
#else
#define NAME_128 "Vector Neon"
#define HAS_256 false
#define HAS_512 false
#endif

#define PATH(runnable, function, label, ...) \
	TEST_IF(runnable, function, label, (&(const struct path){__VA_ARGS__}))
#define MBUF_PATHS(function)                                             \
	PATH(true, function, "scalar", "Scalar", 64, ""),                \
		PATH(true, function, "128", NAME_128, 128, ""),          \
		PATH(HAS_256, function, "avx2", "Vector AVX2", 256, ""), \
		PATH(HAS_512, function, "avx512", "Vector AVX512", 512, "")
#define STRIDING_PATH(function) PATH(true, function, "striding", "Striding", 256, STRIDING)
#define ALL_PATHS(function) MBUF_PATHS(function), STRIDING_PATH(function)

static inline bool
path_strides(void **state)
{
	return ((const struct path *)*state)->devargs[0] != '\0';
}

static inline struct port *
path_probe(void **state, struct port_config config)
{
	const struct path *path = *state;

	config.devargs = path->devargs;
	config.simd = path->simd;
	return port_probe(&config);
}

/* Also checks that the port runs the path's burst. */
static inline void
path_start(void **state, struct port *port)
{
	const struct path *path = *state;
	struct rte_eth_burst_mode mode;

	port_start(port);
	assert_ok(rte_eth_rx_burst_mode_get(port->id, 0, &mode));
	assert_memory_equal(mode.info, path->burst, strlen(path->burst));
}

static inline struct port *
path_open(void **state, struct port_config config)
{
	struct port *port = path_probe(state, config);

	port_configure(port);
	path_start(state, port);
	return port;
}

/* Exactly these frames wait on queue 0. */
static inline void
assert_arrived(struct port *port, uint32_t first, unsigned int count, uint32_t length)
{
	struct rte_mbuf *packets[257];

	assert_int_equal(port_receive(port, 0, packets, RTE_DIM(packets)), count);
	for (unsigned int i = 0; i < count; i++)
		assert_mbuf_numbered(packets[i], first + i, length);
	rte_pktmbuf_free_bulk(packets, count);
}

#endif
