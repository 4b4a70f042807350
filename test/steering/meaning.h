/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An interpreter of "Who gets a frame" in doc/sharing.md. It takes what the ports have asked for
 * and one frame, and lists what may become of the frame. It knows nothing of the NIC's tables.
 */
#ifndef MEANING_H
#define MEANING_H

#include "rule.h"

#define ITEM_TYPE(name) RTE_FLOW_ITEM_TYPE_##name
#define PORTS 3
#define RX_QUEUES 4
#define TX_QUEUES 2
#define RULES_A_PORT 12
#define PRIORITIES 4
#define DEPTHS 3
#define TABLE_SIZE 512
#define SAMPLE_LENGTH 160
#define FLAGGED UINT32_MAX /* In place of a mark, of which 0 is none. */

/* ---- Frames ---- */

/* Every destination MAC address that occurs. A set of them is a bit mask. */
enum address {
	OF_INTERFACE,
	OF_FIRST_PORT,
	OF_SECOND_PORT,
	OF_STRANGER,
	OF_EVERYONE, /* This and those that follow are group addresses. */
	OF_FEED,
	OF_OTHER_FEED,
	OF_IPV6_NODES,
	OF_LACP,
	ADDRESSES
};

extern const struct rte_ether_addr addresses[ADDRESSES];

/* Behind an 802.1ad tag, Ethernet's has_vlan is neither 0 nor 1. */
#define HAS_VLAN_AT 14
#define TTL_AT 8

/* A header as an rte_flow item sees it. */
struct header {
	enum rte_flow_item_type type;
	uint8_t bytes[44];
};

struct sample {
	enum address destination;
	struct shape shape;
	struct header headers[MAX_TERMS + 1]; /* Up to an END. */
	uint32_t digest;
	uint8_t bytes[SAMPLE_LENGTH];
};

/* ---- What is wanted ---- */

enum key {
	DEFAULT_KEY,
	OTHER_KEY,
	SYMMETRIC_KEY,
	KEYS
};

extern const uint8_t keys[KEYS][RSS_KEY_SIZE];

/* The table repeats the queues. A plain QUEUE action has one queue and no types. */
struct spread {
	uint64_t types;
	enum key key;
	bool inner;
	unsigned int count;
	uint16_t queues[8];
};

enum ending {
	GOES_ON, /* The rule only marks, or on the way out only edits. */
	DELIVERS,
	DROPS,
	SENDS_TO_KERNEL,
	JUMPS
};

enum edit {
	SETS_SOURCE_MAC = 1 << 0,
	SETS_DESTINATION_MAC = 1 << 1,
	SETS_SOURCE_IP = 1 << 2,
	SETS_DESTINATION_IP = 1 << 3,
	SETS_TTL = 1 << 4,
	SETS_DSCP = 1 << 5,
	SETS_SOURCE_PORT = 1 << 6,
	DECAPSULATES = 1 << 7,
	ENCAPSULATES = 1 << 8
};

struct flow_rule {
	bool exists;
	bool egress;
	uint32_t group;
	uint32_t priority;
	struct term pattern[MAX_TERMS];
	enum ending ending;
	struct spread spread;
	uint32_t target;
	uint32_t mark;
	bool passthru;
	unsigned int edits;
	uint8_t value; /* What the edits write, in the last byte of an address. */
};

/* The devargs that share a port. An IPv6 address is written as in struct datagram. */
struct claims {
	const char *devargs;
	bool copy;
	enum address mac;
	uint32_t ipv4[2], ipv6;	 /* Groups come last. */
	uint16_t udp[2], tcp[2]; /* From, to. */
};

#define VLAN_CROWD 1000 /* This id stands for many that are listed together. */

enum standing {
	TAKES_NOTHING, /* By its filters. */
	STANDS_BY,
	IN_CHARGE
};

struct wishes {
	const struct claims *claims; /* NULL while the port is closed. */
	bool lacp_by_user;
	bool started;
	bool isolated;
	bool promiscuous;
	bool all_multicast;
	unsigned int listed; /* Addresses. */
	bool vlan_filter;
	uint64_t vlans; /* The ids below 63, and then VLAN_CROWD. */
	struct spread spread;
	struct flow_rule rules[RULES_A_PORT];
	enum standing standing;
	bool had_many_rules; /* They may have kept the priorities of other ports' filters. */
};

#define EACH_RULE(rule, port)                                                                   \
	for (const struct flow_rule *rule = (port)->rules; rule < (port)->rules + RULES_A_PORT; \
	     rule++)

enum host {
	PLAIN_HOST,
	BONDED_HOST,
	SWITCHDEV_HOST,
	TRUSTED_VF,
	UNTRUSTED_VF
};

struct world {
	enum host host;
	bool crowded; /* Six more ports want no frame, but have a table of copies each. */
	struct wishes ports[PORTS];
};

/* ---- What may happen ---- */

enum receiver {
	THE_KERNEL = PORTS, /* The others are the ports. */
	THE_WIRE,
	NOBODY
};

struct delivery {
	uint16_t receiver;
	uint16_t queue;
	uint32_t mark;
	uint32_t hash;
	uint32_t digest; /* Of the bytes, or 0 where they are not defined. */
};

/* A frame has one taker. Beside it, each port may get a copy, and one for each passthru priority.
 */
#define TAKER 0
#define COPY_FOR(port) (1 + (port))
#define PASSTHRU_FOR(port, priority) (1 + PORTS * (1 + (priority)) + (port))
#define ROLES PASSTHRU_FOR(0, PRIORITIES)

struct option {
	unsigned int role;
	struct delivery delivery;
};

/* Of each role's options, exactly one comes true. A role without options delivers nothing. */
struct verdict {
	bool may_vanish; /* A virtual function does not hear the frame. */
	unsigned int count;
	struct option options[128];
};

/* Call it after each change to a port, which may then be in charge or stand by. */
void settle_standing(const struct world *world, struct wishes *port);

void judge_received(const struct world *world, const struct sample *sample,
		    struct verdict *verdict);
void judge_sent(const struct wishes *port, const struct sample *sample, struct verdict *verdict);

bool port_is_confined(const struct wishes *port);
bool port_owns(const struct wishes *port, const struct sample *sample);
/* Whether the rule could take or copy the frame, if it were the port's only one. */
bool rule_reaches(const struct wishes *port, const struct flow_rule *rule,
		  const struct sample *sample);
bool rule_matches(const struct flow_rule *rule, const struct sample *sample);
bool rule_has_item(const struct flow_rule *rule, enum rte_flow_item_type type);
unsigned int rule_depth(const struct flow_rule *rule);
/* Such a rule can neither copy nor count, nor name a group's address. */
bool rule_needs_matcher(const struct flow_rule *rule);
bool mark_needs_matcher(const struct wishes *port, const struct flow_rule *rule);
bool rule_names_unicast_ip(const struct flow_rule *rule);
bool rule_only_marks(const struct flow_rule *rule);
bool rule_names_group(const struct flow_rule *rule);
/* The frame that carries `length` bytes of `inner` for a rule that encapsulates. */
const struct frame *encapsulate(const struct flow_rule *rule, const uint8_t *inner,
				unsigned int length);

#endif
