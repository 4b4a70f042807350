/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's device arguments. */
#ifndef RDMAPMD_PORT_ARGS_H
#define RDMAPMD_PORT_ARGS_H

#include <rte_ether.h>

#include "nic/discover.h"

#define RDMAPMD_UNSET UINT32_MAX

struct rdmapmd_args {
	struct rdmapmd_selector selector;
	struct rte_ether_addr mac; /* zero: take the whole port */
	uint64_t max_pinned;
	uint32_t mp2mr_size;
	uint32_t mr_mempool_reg_en;
	uint32_t rx_vec_en;
	uint32_t tx_vec_en;
	uint32_t txq_mpw_en;
	uint32_t txq_inline_min;
	uint32_t txq_inline_mpw;
	uint32_t txqs_min_inline;
	uint32_t rxq_cqe_comp_en;
	uint32_t mprq_en;
	uint32_t mprq_log_stride_num;
	uint32_t mprq_log_stride_size;
	uint32_t mprq_max_memcpy_len;
	uint32_t rxqs_min_mprq;
};

/* Parse "key=value,...". On failure, logs the cause and returns a negative errno. */
int rdmapmd_args_parse(const char *name, const char *text, struct rdmapmd_args *args);

#define RDMAPMD_ARGS_HELP                                                                       \
	"iface=<name> pci=<address> ibdev=<name> port=<int> mac=<address> mp2mr_size=<1-64> "   \
	"max_pinned=<size> mr_mempool_reg_en=<0|1> rx_vec_en=<0|1> tx_vec_en=<0|1> "            \
	"txq_mpw_en=<0|1> txq_inline_min=<bytes> txq_inline_mpw=<bytes> txqs_min_inline=<int> " \
	"rxq_cqe_comp_en=<0|1> mprq_en=<0|1> mprq_log_stride_num=<int> "                        \
	"mprq_log_stride_size=<int> mprq_max_memcpy_len=<bytes> rxqs_min_mprq=<int>"

#endif
