/* SPDX-License-Identifier: BSD-3-Clause */
/* A port's state. It lives in DPDK memory; pointers to verbs objects serve the primary only. */
#ifndef RDMAPMD_PORT_H
#define RDMAPMD_PORT_H

#include <ethdev_driver.h>

#include "args.h"
#include "mem/queue.h"
#include "nic/device.h"
#include "os/log.h"
#include "os/netdev.h"

#define RDMAPMD_RSS_KEY_LEN 40u
#define RDMAPMD_MAX_MACS 128u
#define RDMAPMD_MAX_MULTICAST 128u
#define RDMAPMD_MAX_VLANS 128u
#define RDMAPMD_MAX_MTU 9978u
#define RDMAPMD_HW_COUNTERS 32u

/* What a frame has beyond the MTU: an Ethernet header and a VLAN tag. */
#define RDMAPMD_FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)

/* Which frames the port takes, and how it spreads them, rte_flow aside. */
struct rdmapmd_filters {
	bool promiscuous;
	bool all_multicast;
	bool isolated;
	bool vlan_filter;
	uint16_t multicast_count;
	uint16_t vlan_count;
	struct rte_ether_addr macs[RDMAPMD_MAX_MACS]; /* zero where unused */
	struct rte_ether_addr multicast[RDMAPMD_MAX_MULTICAST];
	uint16_t vlans[RDMAPMD_MAX_VLANS];
	uint64_t rss_types;
	uint8_t rss_key[RDMAPMD_RSS_KEY_LEN];
	uint16_t reta[RDMAPMD_MAX_RETA];
	uint16_t reta_queues; /* how many queues the table was made for */
};

/* The verbs objects that lead frames to the queues of a started port. */
struct rdmapmd_steering {
	LIST_HEAD(, rdmapmd_rqt) rqts;
	LIST_HEAD(, rdmapmd_tir) tirs;
	void *rules; /* a search.h tree of all rules, by match and priority */
	LIST_HEAD(, rdmapmd_rule) filter_rules;
	void *flows;	/* a search.h tree of the rte_flow handles */
	int membership; /* on a virtual function: see rdmapmd_netdev_membership() */
};

/* The kernel interface's settings from before the driver changed them. */
struct rdmapmd_saved {
	bool has_mtu;
	bool has_up;
	bool has_pause;
	uint16_t mtu;
	bool up;
	struct rdmapmd_pause pause;
};

struct rdmapmd_events {
	struct rte_intr_handle *device;
	struct rte_intr_handle *netlink;
	atomic_bool link_up; /* as last reported */
	bool removal_reported;
};

/* Counters only grow. These are their values at the last reset. */
struct rdmapmd_baseline {
	uint64_t hw_found;
	bool has_out_of_buffer;
	uint64_t hw[RDMAPMD_HW_COUNTERS];
	uint64_t registrations;
	uint64_t deregistrations;
	_Atomic uint64_t out_of_buffer; /* the NIC's 32-bit counter, widened */
	uint64_t out_of_buffer_base;
	struct rdmapmd_counters released_rx; /* what queues that are gone had counted */
	struct rdmapmd_counters released_tx;
};

struct rdmapmd_port {
	struct rte_eth_dev_data *data;
	const char *name;
	struct rdmapmd_device *device;
	struct rdmapmd_args args;
	unsigned int ifindex;
	uint8_t ib_port;
	bool is_vf;
	bool shared; /* bound with mac= */
	atomic_bool running;
	uint8_t rx_burst; /* see burst.h */
	uint8_t tx_burst;
	uint32_t speeds;
	struct rdmapmd_filters filters;
	struct rdmapmd_steering steering;
	struct rdmapmd_saved saved;
	struct rdmapmd_events events;
	struct rdmapmd_baseline baseline;
};

static inline struct rdmapmd_port *
rdmapmd_port(const struct rte_eth_dev *dev)
{
	return dev->data->dev_private;
}

/* List a port of this primary process, or with NULL take it off the list. */
void rdmapmd_port_publish(uint16_t port_id, struct rdmapmd_port *port);

/* For other threads: the port, which cannot close until rdmapmd_port_unlock(), or NULL. */
struct rdmapmd_port *rdmapmd_port_lock(uint16_t port_id);
void rdmapmd_port_unlock(void);

#endif
