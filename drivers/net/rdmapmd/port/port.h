/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's state. It lives in DPDK memory; pointers to verbs objects serve the primary only. */
#ifndef RDMAPMD_PORT_H
#define RDMAPMD_PORT_H

#include <pthread.h>

#include <ethdev_driver.h>

#include "adapter.h"
#include "args.h"
#include "host.h"
#include "nic/counters.h"
#include "os/compat.h"
#include "os/log.h"
#include "steering.h"

#define RDMAPMD_MAX_MTU 9978u
#define RDMAPMD_HW_COUNTERS 32u
#define RDMAPMD_MAX_EVENTS 32u
#define RDMAPMD_QUEUE_DEFAULTS \
	((struct rte_eth_dev_portconf){.burst_size = 32, .ring_size = 1024, .nb_queues = 1})

/* What a frame has beyond the MTU: an Ethernet header and a VLAN tag. */
#define RDMAPMD_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

/* Counters only grow. These are their values at the last reset. */
struct rdmapmd_baseline {
	uint64_t hw_found;
	bool has_out_of_buffer;
	uint64_t hw[RDMAPMD_HW_COUNTERS];
	uint64_t hw_latest[RDMAPMD_HW_COUNTERS]; /* which stand while a query fails */
	uint64_t registrations;
	uint64_t deregistrations;
	_Atomic uint64_t out_of_buffer; /* the NIC's 32-bit counter, widened */
	uint64_t out_of_buffer_base;
	struct rdmapmd_counters released_rx; /* what queues that are gone had counted */
	struct rdmapmd_counters released_tx;
	uint64_t events[RDMAPMD_MAX_EVENTS]; /* those of queues that are gone, less all at the reset
					      */
};

struct rdmapmd_port {
	struct rte_eth_dev_data *data;
	const char *name;
	pthread_mutex_t control;
	struct rdmapmd_device *device;
	struct rdmapmd_registry *registry;
	struct rdmapmd_args args;
	unsigned int ifindex;
	uint8_t ib_port;
	bool is_vf;
	bool shared; /* see rdmapmd_args_share() */
	atomic_bool running;
	uint8_t rx_burst; /* indices, which hold in every process */
	uint8_t tx_burst;
	uint32_t speeds;
	struct rdmapmd_filters filters;
	struct rdmapmd_steering steering;
	struct rdmapmd_host host;
	struct rdmapmd_events events;
	struct rdmapmd_baseline baseline;
};

static inline struct rdmapmd_port *
rdmapmd_port(const struct rte_eth_dev *dev)
{
	return dev->data->dev_private;
}

/*
 * One control call at a time works on a port, whichever thread or process makes it. The lock is
 * recursive. The data path never takes it.
 */
void rdmapmd_port_init(struct rdmapmd_port *port);
void rdmapmd_port_enter(struct rdmapmd_port *port);
void rdmapmd_port_leave(struct rdmapmd_port *port);

/*
 * May the port's filters take their frames from the kernel? They may not if they would lock the
 * host's users out: then this logs why, and returns -EPERM. It surveys the host anew.
 */
int rdmapmd_port_may_take_traffic(struct rdmapmd_port *port);

/* Find the device at @location, and hold its interface. Unbinding also undoes a bind that failed.
 */
int rdmapmd_port_bind(struct rte_eth_dev *dev, const struct rdmapmd_location *location);
void rdmapmd_port_unbind(struct rdmapmd_port *port);

/* List a port of this primary process, or with NULL take it off the list. */
void rdmapmd_port_publish(uint16_t port_id, struct rdmapmd_port *port);

/* The port, which cannot close until rdmapmd_port_unlock(), or NULL. It excludes nobody else. */
struct rdmapmd_port *rdmapmd_port_lock(uint16_t port_id);
void rdmapmd_port_unlock(void);

#endif
