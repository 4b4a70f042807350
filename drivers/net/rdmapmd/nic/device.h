/* SPDX-License-Identifier: BSD-3-Clause */
/* An open verbs device. */
#ifndef RDMAPMD_NIC_DEVICE_H
#define RDMAPMD_NIC_DEVICE_H

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "caps.h"
#include "discover.h"

/* How doorbell registers are mapped: the values of sq_db_nc. */
enum {
	RDMAPMD_DB_COMBINING,
	RDMAPMD_DB_UNCACHED,
	RDMAPMD_DB_COMBINING_LAZY, /* no flush after a burst that is a multiple of 64 */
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
	uint8_t db_mode;
	struct rdmapmd_caps caps;
};

/* libmlx5 reads its settings from the environment: call this before any verbs function. */
void rdmapmd_verbs_init(void);

/* Open into zeroed memory, with db_mode set. Closing also undoes an open that failed. */
int rdmapmd_device_open(const char *name, const struct rdmapmd_location *location,
			struct rdmapmd_device *device);
void rdmapmd_device_close(struct rdmapmd_device *device);

/* Take the events that wait on event_fd. They can mark the device as removed. */
void rdmapmd_device_read_events(struct rdmapmd_device *device);

/* Is this port Ethernet? If not, says why. */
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
