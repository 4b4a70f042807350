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
	uint64_t out_of_buffer; /* the device's 32-bit counter, widened */
	uint64_t out_of_buffer_base;
	uint64_t missed; /* the part of its growth that is this port's */
	uint64_t dry_at; /* in timer cycles: when a queue was last found to have run dry, or 0 */
	struct rdmapmd_counters released_rx; /* what queues that are gone had counted */
	struct rdmapmd_counters released_tx;
	uint64_t events[RDMAPMD_MAX_EVENTS]; /* those of queues that are gone, less all at the reset
					      */
};

/* See events.h. */
struct rdmapmd_events {
	struct rte_intr_handle *device;
	struct rte_intr_handle *netlink;
	atomic_bool link_up; /* as last reported */
	atomic_bool pending; /* a report is scheduled */
	atomic_bool was_started;
	bool removal_reported;
	struct rte_ether_addr mac_reported;
};

/*
 * A secondary process that lacks this driver lets net_mlx5 attach to a port by its PCI name. If the
 * primary runs net_mlx5 too, its IPC handler then takes the port's private data for its own, with
 * no check [mlx5_mp_os_primary_handle]. From DPDK 22.11 to 26.07 it follows the second word, then a
 * pointer in the first few hundred bytes of that, then one more, and only reads. So each of those
 * leads back here. The name for its reply comes out empty, so DPDK sends none, and the secondary
 * gives the port up.
 */
struct rdmapmd_decoy {
	void *words[2];
	char zeros[64 * 1024]; /* more than a struct mlx5_priv */
	void *loop[512];
};

struct rdmapmd_port {
	struct rdmapmd_decoy decoy;
	struct rte_eth_dev_data *data;
	const char *name;
	pthread_mutex_t control;
	pthread_mutex_t queue_states;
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
 * A call that changes a queue's state or follows the interface also takes queue_states. That is
 * all that a burst needs to reset its failed queue, or the event handler to follow the interface,
 * so calls that only read cannot hold them up. Those two try for a few milliseconds at most, since
 * the call may itself be waiting for them.
 */
void rdmapmd_port_enter_queues(struct rdmapmd_port *port);
bool rdmapmd_port_try_queues(struct rdmapmd_port *port);
void rdmapmd_port_leave_queues(struct rdmapmd_port *port);

/*
 * May the port's filters take their frames from the kernel? They may not if they would lock the
 * host's users out: then this logs why, and returns -EPERM. It surveys the host anew.
 */
int rdmapmd_port_may_take_traffic(struct rdmapmd_port *port);

/* Does the port go by the interface's address, and not by one that its user has chosen? */
static inline bool
rdmapmd_port_has_interface_mac(const struct rdmapmd_port *port)
{
	return rte_is_zero_ether_addr(&port->args.mac) &&
	       rte_is_same_ether_addr(&port->data->mac_addrs[0], &port->host.mac);
}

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
