/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The state that the launcher and every process under it map. One lock guards it, and each
 * process's own objects too. A process may be killed while it holds that lock.
 */
#ifndef SIM_SHARED_H
#define SIM_SHARED_H

#include <limits.h>
#include <net/if.h>
#include <pthread.h>
#include <sched.h>
#include <sys/param.h>

#include "inbox.h"
#include "profile.h"
#include "quirk.h"
#include "rdmapmd_sim.h"
#include "steering.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(text, first) __attribute__((format(printf, text, first)))

#define MAX_CLIENTS 64
#define MAX_ADDRESSES 1024
#define MAX_FLOW_COUNTERS (1 << 16)
#define MAX_FLOW_ACTIONS (1 << 16)
#define MAX_TALLIES 512
#define UVERBS_MAJOR 231
#define UVERBS_FIRST_MINOR 192
#define PCI_ADDRESS_FORMAT "0000:af:00.%u"

enum port_kind {
	PORT_ETHERNET,
	PORT_INFINIBAND,
	PORT_FOREIGN
};
enum function_kind {
	PHYSICAL_FUNCTION,
	TRUSTED_VF,
	UNTRUSTED_VF
};
enum host_kind {
	HOST_PF,
	HOST_TRUSTED_VF, /* Both VFs are in a guest, and have no physfn. */
	HOST_UNTRUSTED_VF,
	HOST_SWITCHDEV,
	HOST_BOND,
	HOST_SF,
	HOST_DUAL_PORT
};
enum direction {
	RX,
	TX
};
enum cast {
	UNICAST,
	MULTICAST,
	BROADCAST,
	CAST_COUNT
};

struct config {
	unsigned int port_count;
	unsigned int profile;
	enum function_kind function;
	enum host_kind host;
	unsigned int representors; /* For each port, in switchdev mode. */
	unsigned int empty_vports; /* Likewise: verbs ports with nothing behind them. */
	uint64_t quirks;
	bool ioctl_interface;
	bool hw_counters;
	bool lossless;
	bool stepped;
	unsigned int max_read_delay;
	unsigned int max_completion_delay;
	unsigned int min_run;
	unsigned int max_run;
	uint64_t seed;
	cpu_set_t cpus;
	char sysfs[PATH_MAX / 2];
};

/* Strikes once, after letting some events pass. */
struct countdown {
	bool armed;
	int value;
	uint64_t after;
};

/* What the launcher last learnt of simN. */
struct interface {
	int index;
	char name[IF_NAMESIZE];
	bool up;
	uint32_t promiscuity; /* How many have asked for promiscuous mode. */
	bool all_multicast;
	uint32_t mtu;
	uint8_t mac[ETH_ALEN];
	unsigned int address_count;
	uint8_t addresses[MAX_ADDRESSES][ETH_ALEN]; /* Its other unicast and multicast addresses. */
};

struct volume {
	uint64_t packets;
	uint64_t bytes;
};

struct port {
	enum port_kind kind;
	int peer;		  /* The port at the cable's other end, or -1 for wireN. */
	int node_error;		  /* What opening the device node gives. */
	unsigned int device;	  /* The port whose verbs device this one belongs to. */
	unsigned int tables;	  /* The port whose rules its frames meet. */
	unsigned int representor; /* 1 + the number of its VF, or 0 for a port of its own. */
	bool solicited;
	bool unplugged;
	bool link_up;
	bool stalled;
	bool removed;
	bool local_loopback;
	bool pause[2];
	uint32_t link_changes;
	uint32_t generation; /* A context opened in an earlier one is dead. */
	struct countdown fail[2];
	struct countdown corrupt;
	struct rdmapmd_sim_counters counters;
	struct volume traffic[2][CAST_COUNT];
	struct interface interface;
	/* What ethtool has set. Zero is each default. */
	struct {
		uint32_t speed;
		uint32_t fec;
		bool fixed;
		uint32_t advertised[4];
	} ethtool;
};

/* A process that is connected to the launcher. */
struct client {
	uint32_t objects[MAX_PORTS][RDMAPMD_SIM_ANY_OBJECT];
	uint32_t loopback_qps[MAX_PORTS];
};

struct tallies {
	unsigned int count;
	struct tally {
		char name[56];
		uint64_t count;
	} entries[MAX_TALLIES];
};

struct shared {
	pthread_mutex_t lock;
	struct config config;
	uint64_t instance; /* Tells this launcher's contexts from those of another. */
	uint32_t contexts_opened;
	uint32_t bond_turn; /* Counts the QPs that were tied to a member. */
	uint64_t boot_time; /* The wall clock in nanoseconds when nic_clock() was 0. */
	unsigned int messages;
	struct countdown fail_command;
	bool spare_teardown;
	struct tallies used;
	struct tallies violations;
	struct port ports[MAX_PORTS];
	struct client clients[MAX_CLIENTS];
	/* What rules refer to. An owner is 1 + the number of a client, or 0 for a free place. */
	struct volume flow_counters[MAX_FLOW_COUNTERS];
	uint8_t counter_owners[MAX_FLOW_COUNTERS];
	struct edit edits[MAX_FLOW_ACTIONS];
	uint8_t edit_owners[MAX_FLOW_ACTIONS];
	struct steering steering;
	struct inbox inboxes[MAX_CLIENTS];
};

extern struct shared *shared;

void shared_lock(void);
void shared_unlock(void);

static inline const struct profile *
nic_profile(void)
{
	return &profiles[shared->config.profile];
}

static inline uint16_t
nic_device_id(void)
{
	return shared->config.function == PHYSICAL_FUNCTION ? nic_profile()->device_id
							    : nic_profile()->vf_device_id;
}

static inline bool
quirk(enum quirk which)
{
	return shared->config.quirks >> which & 1;
}

static inline const struct edit *
edit_at(uint32_t place)
{
	return place != 0 ? &shared->edits[place] : NULL;
}

static inline unsigned int
port_number(const struct port *port)
{
	return port - shared->ports;
}

static inline void
add_frame(struct volume *volume, uint32_t length)
{
	volume->packets++;
	volume->bytes += length;
}

static inline bool
countdown_strikes(struct countdown *countdown)
{
	if (!countdown->armed || countdown->after-- > 0)
		return false;
	countdown->armed = false;
	return true;
}

/* Finds the count of that name, adding it if it is new. */
uint64_t *tally(struct tallies *tallies, const char *name);
uint64_t tally_read(const struct tallies *tallies, const char *name);
uint64_t tally_total(const struct tallies *tallies);

/* Set while the NIC runs a queue of the kernel's own. */
extern bool unwitnessed;

/* Records, for the report, that a program used a command or a format. The name is a constant. */
#define WITNESS(name)                                        \
	do {                                                 \
		static uint64_t *count_;                     \
		if (count_ == NULL)                          \
			count_ = tally(&shared->used, name); \
		*count_ += !unwitnessed;                     \
	} while (0)
#define WITNESS_IF(condition, name)    \
	do {                           \
		if (condition)         \
			WITNESS(name); \
	} while (0)

/* A mistake that fails the run. */
void violation(const char *name, const char *format, ...) PRINTF(2, 3);

/* Explains something that the NIC has answered as hardware would. */
void remark(const char *format, ...) PRINTF(1, 2);

#endif
