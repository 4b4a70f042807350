/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's device arguments. */
#ifndef RDMAPMD_PORT_ARGS_H
#define RDMAPMD_PORT_ARGS_H

#include <rte_ether.h>

#include "nic/discover.h"

#define RDMAPMD_UNSET UINT32_MAX

#define RDMAPMD_MAX_CLAIMS 16u

struct rdmapmd_ip_claim {
	uint8_t version;     /* 4 or 6 */
	uint8_t address[16]; /* in network order, and zero beyond an IPv4 address */
};

struct rdmapmd_port_range {
	uint16_t first;
	uint16_t last;
};

/* Sorted, and no two overlap or touch. */
struct rdmapmd_port_claims {
	uint32_t count;
	struct rdmapmd_port_range ranges[RDMAPMD_MAX_CLAIMS];
};

struct rdmapmd_ip_claims {
	uint32_t count;
	struct rdmapmd_ip_claim addresses[RDMAPMD_MAX_CLAIMS];
};

/* Traffic for one of the addresses, if there are any, and one of the ports, if there are any. */
struct rdmapmd_claims {
	struct rdmapmd_ip_claims ip;
	struct rdmapmd_port_claims udp;
	struct rdmapmd_port_claims tcp;
};

struct rdmapmd_args {
	struct rdmapmd_selector selector;
	struct rte_ether_addr mac; /* zero: none given */
	struct rdmapmd_claims claims;
	uint32_t copy;
	uint32_t exclusive;
	uint32_t lacp_by_user;
	uint32_t keep_flows;
	uint32_t pin_all_pools;
	uint32_t sq_db_nc;
	uint32_t rxq_pkt_pad_en;
	bool named_mlx5; /* driver_name=net_mlx5 */
	uint64_t max_pinned;
	uint32_t mp2mr_size;
	uint32_t mr_mempool_reg_en;
	uint32_t rx_vec_en;
	uint32_t tx_vec_en;
	uint32_t txq_mpw_en;
	uint32_t txq_inline_min;
	uint32_t txq_inline_mpw;
	uint32_t txq_inline_max;
	uint32_t txqs_min_inline;
	uint32_t rxq_cqe_comp_en;
	uint32_t mprq_en;
	uint32_t mprq_log_stride_num;
	uint32_t mprq_log_stride_size;
	uint32_t mprq_max_memcpy_len;
	uint32_t rxqs_min_mprq;
	uint32_t vf_nl_en;
	uint32_t delay_drop;
	int32_t tx_pp;
	int32_t tx_skew; /* ns */
};

static inline bool
rdmapmd_args_claim(const struct rdmapmd_args *args)
{
	return args->claims.ip.count + args->claims.udp.count + args->claims.tcp.count != 0;
}

/* Does the kernel go on using the interface? */
static inline bool
rdmapmd_args_share(const struct rdmapmd_args *args)
{
	return !rte_is_zero_ether_addr(&args->mac) || rdmapmd_args_claim(args) || args->copy;
}

/*
 * Parse "key=value,...", in which net_mlx5's keys count too. @more is NULL, or a second such list.
 * On failure, logs the cause and returns a negative errno.
 */
int rdmapmd_args_parse(const char *name, const char *text, const char *more,
		       struct rdmapmd_args *args);

/* clang-format off */
#define RDMAPMD_ARGS_HELP \
	"iface=<name> pci=<address> ibdev=<name> port=<int> exclusive=<0|1> mac=<address> " \
	"ip=<address> udp=<port[-port]> tcp=<port[-port]> copy=<0|1> keep_flows=<0|1> " \
	"driver_name=<net_mlx5> pin_all_pools=<0|1> max_pinned=<size> mp2mr_size=<1-64> " \
	"mr_mempool_reg_en=<0|1> lacp_by_user=<0|1> vf_nl_en=<0|1> rx_vec_en=<0|1> " \
	"tx_vec_en=<0|1> rxq_cqe_comp_en=<0-4> rxq_pkt_pad_en=<0|1> sq_db_nc=<0-2> " \
	"txq_mpw_en=<0|1> txq_inline_min=<bytes> txq_inline_max=<bytes> txq_inline_mpw=<bytes> " \
	"txqs_min_inline=<int> tx_skew=<ns> mprq_en=<0|1> mprq_log_stride_num=<int> " \
	"mprq_log_stride_size=<int> mprq_max_memcpy_len=<bytes> rxqs_min_mprq=<int>"
/* clang-format on */

#endif
