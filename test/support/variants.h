/* SPDX-License-Identifier: BSD-3-Clause */

/* The settings that select each pair of burst functions. */
#ifndef VARIANTS_H
#define VARIANTS_H

#include <string.h>

#include <rte_cpuflags.h>

#include "harness.h"

#define SCALAR "rx_vec_en=0,tx_vec_en=0"
#define PLAIN "rxq_cqe_comp_en=0,txq_mpw_en=0"
#define INLINE "txqs_min_inline=1"
#define STRIDING "mprq_en=1,rxqs_min_mprq=1"

#define RX_OFFLOADS \
	(RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_VLAN_STRIP | RTE_ETH_RX_OFFLOAD_TIMESTAMP)
#define TX_OFFLOADS                                                      \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |  \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM | RTE_ETH_TX_OFFLOAD_VLAN_INSERT | \
	 RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_MULTI_SEGS)
#define FAST_FREE RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE

/* Name, SIMD limit, devargs, Rx offloads, Tx offloads. */
#define VARIANTS(X, ...)                                                                 \
	X(__VA_ARGS__, reference, 256, SCALAR "," PLAIN, 0, 0)                           \
	X(__VA_ARGS__, scalar, 256, SCALAR, 0, FAST_FREE)                                \
	X(__VA_ARGS__, scalar_inline, 64, INLINE, RTE_ETH_RX_OFFLOAD_SCATTER, 0)         \
	X(__VA_ARGS__, v128, 128, "", 0, 0)                                              \
	X(__VA_ARGS__, v128_offloads, 128, "", RX_OFFLOADS, TX_OFFLOADS)                 \
	X(__VA_ARGS__, avx2, 256, "", 0, 0)                                              \
	X(__VA_ARGS__, avx2_fast_free, 256, "", 0, FAST_FREE)                            \
	X(__VA_ARGS__, avx2_plain, 256, PLAIN, 0, 0)                                     \
	X(__VA_ARGS__, avx2_inline, 256, INLINE, RTE_ETH_RX_OFFLOAD_CHECKSUM, FAST_FREE) \
	X(__VA_ARGS__, avx2_offloads, 256, "", RX_OFFLOADS, TX_OFFLOADS)                 \
	X(__VA_ARGS__, avx512, 512, "", 0, 0)                                            \
	X(__VA_ARGS__, avx512_offloads, 512, "", RX_OFFLOADS, TX_OFFLOADS)               \
	X(__VA_ARGS__, striding, 256, STRIDING, 0, 0)

struct variant {
	const char *name;
	uint16_t simd;
	const char *devargs;
	uint64_t rx_offloads;
	uint64_t tx_offloads;
};

#define VARIANT_INDEX(unused, name, ...) VARIANT_##name,
#define VARIANT_ENTRY(unused, name, ...) {#name, __VA_ARGS__},
#define VARIANT_TEST(function, name, ...) TEST_VARIANT(function, name),
/* It brings its own trailing comma. */
#define TEST_EACH_VARIANT(function) VARIANTS(VARIANT_TEST, function)
/* Skipped if the driver would fall back on other code. */
#define TEST_VARIANT(function, name)                                           \
	TEST_IF(variant_runs_here(&variants[VARIANT_##name]), function, #name, \
		&variants[VARIANT_##name])

enum {
	VARIANTS(VARIANT_INDEX, ~)
};
static const struct variant variants[] = {VARIANTS(VARIANT_ENTRY, ~)};

static inline bool
variant_runs_here(const struct variant *variant)
{
#ifdef RTE_ARCH_X86_64
	if (variant->simd == 512)
		return rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX512VBMI) > 0;
	if (rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) > 0)
		return true;
#endif
	return strncmp(variant->name, "avx", 3) != 0;
}

static inline struct port_config
variant_config(const struct variant *variant)
{
	return (struct port_config){
		.devargs = variant->devargs,
		.simd = variant->simd,
		.conf.rxmode.offloads = variant->rx_offloads,
		.conf.txmode.offloads = variant->tx_offloads,
	};
}

#endif
