/* SPDX-License-Identifier: BSD-3-Clause */
/* An open verbs device. */
#ifndef RDMAPMD_NIC_DEVICE_H
#define RDMAPMD_NIC_DEVICE_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <infiniband/mlx5dv.h>

#include "discover.h"

#define RDMAPMD_MAX_RETA 512u
#define RDMAPMD_MAX_DESC 32768u /* a doorbell record counts in 16 bits */
#define RDMAPMD_MIN_DESC 16u

struct rdmapmd_caps {
	char firmware[64];
	uint32_t part_id;
	uint32_t max_desc;
	uint32_t max_rx_segs;
	uint32_t max_queues;
	uint32_t reta_size;
	uint32_t max_tso; /* bytes; 0 without TSO */
	uint32_t min_inline;
	uint32_t max_inline;
	uint32_t tunnels;      /* enum mlx5dv_tunnel_offloads */
	uint32_t mini_formats; /* enum mlx5dv_cqe_comp_res_format */
	struct mlx5dv_striding_rq_caps striding;
	uint8_t ports;
	bool empw;
	bool checksums;
	bool vlan_strip;
	bool keep_crc;
	bool clock;
	bool has_striding;
};

/* The verbs pointers mean something only in the process that opened it. */
struct rdmapmd_device {
	atomic_bool removed;
	char name[IBV_SYSFS_NAME_MAX];
	char sysfs[IBV_SYSFS_PATH_MAX];
	struct ibv_context *context;
	struct ibv_pd *pd;
	int command_fd; /* doorbell pages are mapped from it */
	int event_fd;
	struct rdmapmd_caps caps;
};

/* libmlx5 reads its settings from the environment: call this before any verbs function. */
void rdmapmd_verbs_init(void);

/* Open into zeroed memory. Closing also undoes an open that failed half-way. */
int rdmapmd_device_open(const char *name, const struct rdmapmd_location *location,
			struct rdmapmd_device *device);
void rdmapmd_device_close(struct rdmapmd_device *device);
int rdmapmd_caps_query(struct ibv_context *context, struct rdmapmd_caps *caps);
void rdmapmd_device_read_events(struct rdmapmd_device *device);
int rdmapmd_device_clock(const struct rdmapmd_device *device, uint64_t *ticks);

/* Does the device have this port, and is it Ethernet? If not, says why. */
int rdmapmd_device_check_port(const char *name, const struct rdmapmd_device *device, uint32_t port);

/*
 * A protection domain, equal to the device's, whose queues take their rings and doorbell records
 * from DPDK memory on @socket. A send ring is followed by RDMAPMD_SEND_SLACK spare bytes.
 */
#define RDMAPMD_SEND_SLACK 1024u
struct ibv_pd *rdmapmd_device_domain(struct rdmapmd_device *device, int socket);

/* Log that the driver could not @action, with the remedy for @error. Returns it, negative. */
int rdmapmd_verbs_failure(const char *name, const char *action, int error);

#endif
