/* SPDX-License-Identifier: BSD-3-Clause */
/* What a NIC can do. */
#ifndef RDMAPMD_NIC_CAPS_H
#define RDMAPMD_NIC_CAPS_H

#include <stdbool.h>

#include <infiniband/mlx5dv.h>

#define RDMAPMD_MAX_RETA 512u
#define RDMAPMD_MAX_DESC 32768u /* a doorbell record counts in 16 bits */
#define RDMAPMD_MIN_DESC 16u

/* A dual-port RoCE device has no raw packet queues on either port. */
#define RDMAPMD_DUAL_PORT_REMEDY \
	"Give each port a device of its own (mlxconfig set MULTI_PORT_VHCA_EN=0) and reboot"

struct rdmapmd_log_range {
	uint32_t min;
	uint32_t max;
};

struct rdmapmd_caps {
	char firmware[64];
	uint32_t part_id;
	uint32_t max_desc;
	uint32_t max_wqebbs; /* in a send ring */
	uint32_t max_rx_segs;
	uint32_t max_queues;
	uint32_t reta_size;
	uint32_t max_tso; /* bytes; 0 without TSO */
	uint32_t min_inline;
	uint32_t max_inline; /* only opening the device finds this */
	uint32_t min_rate;   /* kbit/s; both are 0 without packet pacing */
	uint32_t max_rate;
	uint32_t clock_khz;
	uint32_t mini_formats;			  /* 0 without compressed CQEs */
	struct rdmapmd_log_range log_stride_size; /* in bytes */
	struct rdmapmd_log_range log_strides;	  /* in a striding WQE */
	bool mini_hash;				  /* the formats of compressed CQEs */
	bool mini_checksum;
	bool mini_stride;
	bool dual_port;
	bool empw;
	bool checksums;
	bool tunnels; /* it finds the inner headers of some kind itself */
	bool vxlan;
	bool gre;
	bool swp; /* its software parser takes the offsets of any headers */
	bool parser_checksums;
	bool parser_tso;
	bool vlan_strip;
	bool keep_crc;
	bool end_padding;
	bool inner_rss;
	bool timestamps;
	bool clock;	   /* it can be read, too */
	bool wait_on_time; /* a send queue can wait for that clock */
	bool has_striding;
};

/* Fill in zeroed @caps. Returns 0 or a negative errno, and logs nothing. */
int rdmapmd_caps_query(struct ibv_context *context, struct rdmapmd_caps *caps);

#endif
