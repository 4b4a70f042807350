/* SPDX-License-Identifier: BSD-3-Clause */

/* What the driver assumes of the NIC's steering. A rule under trial leads to queue 1. */

#include <net/ethernet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/filter.h>
#include <netpacket/packet.h>

#include "neighbour.h"
#include "trial.h"

#define MPLS_PORT 6635
#define GPE_PORT 4790
#define ESP_PORT 4500

static bool
check_arrivals(struct rig *rig, const struct arrivals *arrivals, const char *what,
	       unsigned int on_first, unsigned int on_second)
{
	return (arrivals->on_queue[0] == on_first && arrivals->on_queue[1] == on_second) ||
	       rig_fail(rig, "%s reaches queues 0 and 1 %u and %u times, not %u and %u", what,
			arrivals->on_queue[0], arrivals->on_queue[1], on_first, on_second);
}

static bool
reaches(struct rig *rig, const struct sample *sample, const char *what, unsigned int on_first,
	unsigned int on_second)
{
	struct arrivals arrivals;

	return rig_route(rig, sample, &arrivals) &&
	       check_arrivals(rig, &arrivals, what, on_first, on_second);
}

/* The rule must take the one frame, and leave the other to the rig's rule. */
static bool
tells_apart(struct rig *rig, const struct rule *rule, const struct sample *matching,
	    const struct sample *other)
{
	return rig_rule(rig, rule) && reaches(rig, matching, "a frame that matches", 0, 1) &&
	       reaches(rig, other, "a frame that does not match", 1, 0);
}

static bool
try_dont_trap(struct rig *rig)
{
	const struct rule rule = {
		.after_ip = {UDP_TO(OTHER_PORT)},
		.actions = {{RTE_FLOW_ACTION_TYPE_PASSTHRU}, TO_QUEUE(1)},
	};
	const struct sample sample = rig_sample(rig, OTHER_PORT, MIN_FRAME);

	return rig_rule(rig, &rule) && reaches(rig, &sample, "a copied frame", 1, 1) &&
	       rig_pass(rig, "a rule can copy a frame and let it go on");
}

/*
 * Each rule has a mask of its own, takes one of the frames, and must come before the rig's older
 * rule. Linux gives the first six masks large flow groups, and the others single places.
 */
static bool
try_copy_order(struct rig *rig)
{
	const struct sample other = rig_sample(rig, DISCARD_PORT, MIN_FRAME);

	for (int i = 0; i < 8; i++) {
		const uint16_t port = (i + 1) << 12;
		const struct rule rule = {
			.after_ip = {ITEM(UDP, udp, hdr.dst_port, rte_cpu_to_be_16(port),
					  rte_cpu_to_be_16(UINT16_MAX << i))},
			.actions = {TO_QUEUE(1)},
		};
		const struct sample matching = rig_sample(rig, port, MIN_FRAME);

		if (!tells_apart(rig, &rule, &matching, &other))
			return false;
	}
	return rig_pass(rig, "of a port's copying rules, the first that matches gets the frame");
}

/* A socket for those of the kernel's frames that have the rig's IP address, or a negative errno. */
static int
listen_to_kernel(const struct rig *rig)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, IP_FIELD(dst_addr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, rig->destination, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, MIN_FRAME),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog filter = {RTE_DIM(code), code};
	const struct sockaddr_ll address = {AF_PACKET, RTE_BE16(ETH_P_ALL), rig->target->ifindex};
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), error;

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0 &&
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	error = errno;
	close(fd);
	return -error;
}

static bool
try_default_miss(struct rig *rig)
{
	const struct rule rule = {
		.after_ip = {UDP_TO(OTHER_PORT)},
		.actions = {{RTE_FLOW_ACTION_TYPE_SEND_TO_KERNEL}},
	};
	const struct sample sample = rig_sample(rig, OTHER_PORT, MIN_FRAME);
	struct pollfd kernel = {listen_to_kernel(rig), POLLIN};
	bool passed = rig_step(rig, "listen on the interface", kernel.fd) && rig_rule(rig, &rule) &&
		      reaches(rig, &sample, "a frame for the kernel", 0, 0);

	if (passed && poll(&kernel, 1, PATIENCE_SECONDS * 1000) != 1)
		passed = rig_fail(rig,
				  "a frame that a rule leaves to the kernel does not get there");
	if (kernel.fd >= 0)
		close(kernel.fd);
	return passed && rig_pass(rig, "a rule can leave a frame to the kernel");
}

static struct sample
tunnelled(const struct rig *rig, uint16_t udp_port, const uint8_t *header, size_t size)
{
	const struct sample inner = rig_sample(rig, DISCARD_PORT, MIN_FRAME);
	struct sample sample = rig_sample(rig, udp_port, MIN_FRAME);

	sample_encapsulate(&sample, header, size, &inner);
	return sample;
}

/* The headers carry IPv4, in the networks 5 and 6. */
static bool
try_vxlan_gpe(struct rig *rig)
{
	static const uint8_t five[8] = {0x0c, 0, 0, 1, 0, 0, 5}, six[8] = {0x0c, 0, 0, 1, 0, 0, 6};
	const struct rte_flow_item_vxlan_gpe spec = {.vni = {0, 0, 5}};
	const struct rte_flow_item_vxlan_gpe mask = {.vni = {0xff, 0xff, 0xff}};
	const struct rule rule = {
		.after_ip = {UDP_TO(GPE_PORT), {RTE_FLOW_ITEM_TYPE_VXLAN_GPE, &spec, NULL, &mask}},
		.actions = {TO_QUEUE(1)},
	};
	const struct sample matching = tunnelled(rig, GPE_PORT, five, sizeof(five));
	const struct sample other = tunnelled(rig, GPE_PORT, six, sizeof(six));

	return tells_apart(rig, &rule, &matching, &other) &&
	       rig_pass(rig, "a rule can match a VXLAN-GPE network");
}

/* The labels 1280 and 1536, each at the bottom of its stack. */
static bool
try_mpls(struct rig *rig)
{
	static const uint8_t first[] = {0, 0x50, 0x01, 1}, second[] = {0, 0x60, 0x01, 1};
	const struct rte_flow_item_mpls spec = {.label_tc_s = {0, 0x50, 0}};
	const struct rte_flow_item_mpls mask = {.label_tc_s = {0xff, 0xff, 0xf0}};
	const struct rule rule = {
		.after_ip = {UDP_TO(MPLS_PORT), {RTE_FLOW_ITEM_TYPE_MPLS, &spec, NULL, &mask}},
		.actions = {TO_QUEUE(1)},
	};
	const struct sample matching = tunnelled(rig, MPLS_PORT, first, sizeof(first));
	const struct sample other = tunnelled(rig, MPLS_PORT, second, sizeof(second));

	return tells_apart(rig, &rule, &matching, &other) &&
	       rig_pass(rig, "a rule can match an MPLS label");
}

static bool
try_ip_in_ip(struct rig *rig)
{
	const struct rule rule = {
		.after_ip = {ITEM(IPV4, ipv4, hdr.src_addr, RTE_BE32(TEST_SOURCE), UINT32_MAX)},
		.actions = {TO_QUEUE(1)},
	};
	struct sample matching = rig_sample(rig, DISCARD_PORT, MIN_FRAME), other;

	sample_nest(&matching);
	other = matching;
	other.bytes[sizeof(struct rte_ipv4_hdr) + IP_FIELD(src_addr) + 3]++;
	return tells_apart(rig, &rule, &matching, &other) &&
	       rig_pass(rig, "a rule can match the inner header of IP in IP");
}

static bool
try_esp_in_udp(struct rig *rig)
{
	static const uint8_t first[8] = {0, 0, 5, 0}, second[8] = {0, 0, 6, 0};
	const struct rule rule = {
		.after_ip = {UDP_TO(ESP_PORT),
			     ITEM(ESP, esp, hdr.spi, RTE_BE32(0x500), UINT32_MAX)},
		.actions = {TO_QUEUE(1)},
	};
	const struct sample matching = tunnelled(rig, ESP_PORT, first, sizeof(first));
	const struct sample other = tunnelled(rig, ESP_PORT, second, sizeof(second));

	return tells_apart(rig, &rule, &matching, &other) &&
	       rig_pass(rig, "a rule can match the SPI of ESP in UDP");
}

static bool
try_second_vlan(struct rig *rig)
{
	const struct rule rule = {
		.tags = {VLAN_ID(TEST_VLAN), VLAN_ID(TEST_VLAN + 1)},
		.actions = {TO_QUEUE(1)},
	};
	struct sample samples[2];

	for (int i = 0; i < 2; i++) {
		samples[i] = rig_sample(rig, DISCARD_PORT, MIN_FRAME);
		sample_push_tag(&samples[i], RTE_ETHER_TYPE_VLAN, TEST_VLAN + 1 + i);
		sample_push_tag(&samples[i], RTE_ETHER_TYPE_VLAN, TEST_VLAN);
	}
	return tells_apart(rig, &rule, &samples[0], &samples[1]) &&
	       rig_pass(rig, "a rule can match a second VLAN tag");
}

static bool
try_no_vlan(struct rig *rig)
{
	const struct rule rule = {
		.ethernet = ITEM(ETH, eth, has_vlan, 0, 1),
		.actions = {TO_QUEUE(1)},
	};
	const struct sample untagged = rig_sample(rig, DISCARD_PORT, MIN_FRAME);
	struct sample customer = untagged, service = untagged;

	sample_push_tag(&customer, RTE_ETHER_TYPE_VLAN, TEST_VLAN);
	sample_push_tag(&service, RTE_ETHER_TYPE_QINQ, TEST_VLAN);
	return tells_apart(rig, &rule, &untagged, &customer) &&
	       reaches(rig, &service, "a frame with an 802.1ad tag", 1, 0) &&
	       rig_pass(rig, "a rule can ask for the absence of both kinds of VLAN tag");
}

/* Does a change to that byte of the frame change its hash, as it should or should not? */
static bool
hashes(struct rig *rig, const struct sample *sample, size_t byte, const char *field, bool should)
{
	struct sample changed = *sample;
	struct arrivals before, after;

	changed.bytes[byte] ^= 0x10;
	if (!rig_route(rig, sample, &before) || !rig_route(rig, &changed, &after))
		return false;
	if (before.frame.length == 0 || after.frame.length == 0)
		return rig_fail(rig, "a frame under the RSS rule is lost");
	return (before.hash != after.hash) == should ||
	       rig_fail(rig, "the hash %s the %s", should ? "leaves out" : "covers", field);
}

static bool
hash_by(struct rig *rig, enum rte_flow_item_type item, uint64_t types)
{
	const struct rte_flow_action_rss rss = {
		.types = types, .queue_num = 2, .queue = (const uint16_t[]){0, 1}};

	if ((types & ~rig->info.flow_type_rss_offloads) != 0)
		return rig_skip(rig, "the NIC lacks this");
	return rig_rule(rig, &(struct rule){.after_ip = {{item}},
					    .actions = {{RTE_FLOW_ACTION_TYPE_RSS, &rss}}});
}

static bool
try_half_hash(struct rig *rig)
{
	const struct sample sample = rig_sample(rig, DISCARD_PORT, MIN_FRAME);

	return hash_by(rig, RTE_FLOW_ITEM_TYPE_UDP,
		       RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_UDP | RTE_ETH_RSS_L3_DST_ONLY |
			       RTE_ETH_RSS_L4_SRC_ONLY) &&
	       hashes(rig, &sample, UDP_FIELD(src_port), "source port", true) &&
	       hashes(rig, &sample, UDP_FIELD(dst_port), "destination port", false) &&
	       hashes(rig, &sample, IP_FIELD(src_addr) + 3, "source address", false) &&
	       rig_pass(rig, "RSS can hash one address and one port of a pair");
}

static bool
try_esp_hash(struct rig *rig)
{
	struct sample sample = rig_sample(rig, DISCARD_PORT, MIN_FRAME);

	sample.bytes[IP_FIELD(next_proto_id)] = IPPROTO_ESP;
	return hash_by(rig, RTE_FLOW_ITEM_TYPE_ESP, RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_ESP) &&
	       hashes(rig, &sample, AFTER_IP + 3, "SPI", true) &&
	       hashes(rig, &sample, AFTER_IP + 7, "sequence number", false) &&
	       rig_pass(rig, "RSS can hash the SPI of ESP");
}

static bool
try_field_copy(struct rig *rig)
{
	const struct rte_flow_action_modify_field copy = {
		.operation = RTE_FLOW_MODIFY_SET,
		.dst.field = RTE_FLOW_FIELD_UDP_PORT_DST,
		.src.field = RTE_FLOW_FIELD_UDP_PORT_SRC,
		.width = 16,
	};
	const struct rule rule = {
		.after_ip = {UDP_TO(OTHER_PORT)},
		.actions = {{RTE_FLOW_ACTION_TYPE_MODIFY_FIELD, &copy}, TO_QUEUE(1)},
	};
	const struct sample sample = rig_sample(rig, OTHER_PORT, MIN_FRAME);
	struct arrivals arrivals;

	if (!rig_rule(rig, &rule) || !rig_route(rig, &sample, &arrivals) ||
	    !check_arrivals(rig, &arrivals, "a rewritten frame", 0, 1))
		return false;
	if (memcmp(arrivals.frame.bytes + UDP_FIELD(dst_port), sample.bytes + UDP_FIELD(src_port),
		   sizeof(rte_be16_t)) != 0)
		return rig_fail(rig, "the source port is not copied to the destination port");
	return rig_pass(rig, "a rule can copy one header field to another");
}

/* This one frame also leaves on the wire. No bridge forwards its address (IEEE 802.1Q). */
static bool
rank_multicast(struct neighbour *neighbour)
{
	const struct rte_flow_item_eth group = {.hdr.dst_addr = {{0x01, 0x80, 0xc2, 0, 0, 0x0f}}};
	const struct rte_flow_item_eth mask = {
		.hdr.dst_addr = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}}};
	const struct rule first = {
		.ethernet = {RTE_FLOW_ITEM_TYPE_ETH, &group, NULL, &mask},
		.actions = {TO_QUEUE(1)},
	};
	const struct rule last = {
		.attr.priority = 2,
		.ethernet = {RTE_FLOW_ITEM_TYPE_ETH},
		.actions = {TO_QUEUE(0)},
	};
	struct rig *rig = neighbour->rig;
	struct sample sample = rig_sample(rig, DISCARD_PORT, MIN_FRAME);
	struct arrivals arrivals;

	memcpy(sample.bytes, &group.hdr.dst_addr, RTE_ETHER_ADDR_LEN);
	if (!rig_rule(rig, &first) || !rig_rule(rig, &last) ||
	    !neighbour_route(neighbour, &sample, &arrivals))
		return false;
	if (arrivals.frame.length == 0)
		return rig_skip(rig, "the NIC does not loop multicast back to this port");
	return check_arrivals(rig, &arrivals, "a multicast frame", 0, 1) &&
	       rig_pass(rig, "a rule for multicast keeps its priority");
}

static bool
try_multicast_priority(struct rig *rig)
{
	return with_neighbour(rig, rank_multicast);
}

/* The rule names the rig's IP address, so even one that is not confined spares the kernel. */
static bool
confine_egress(struct neighbour *neighbour)
{
	const struct rte_flow_action_set_tp port = {RTE_BE16(OTHER_PORT)};
	const struct rule rule = {
		.attr.egress = 1,
		.after_ip = {UDP_TO(OTHER_PORT)},
		.actions = {{RTE_FLOW_ACTION_TYPE_SET_TP_SRC, &port}},
	};
	struct rig *rig = neighbour->rig;
	const struct sample sample = rig_sample(rig, OTHER_PORT, MIN_FRAME);
	struct arrivals own, foreign;

	if (!rig_rule(rig, &rule) || !rig_route(rig, &sample, &own) ||
	    !check_arrivals(rig, &own, "the port's frame", 1, 0) ||
	    !neighbour_route(neighbour, &sample, &foreign) ||
	    !check_arrivals(rig, &foreign, "another queue's frame", 1, 0))
		return false;
	if (memcmp(own.frame.bytes + UDP_FIELD(src_port), &port.port, sizeof(port.port)) != 0)
		return rig_fail(rig, "an egress rule misses the frames of its own port");
	if (memcmp(foreign.frame.bytes, sample.bytes, sample.length) != 0)
		return rig_fail(rig, "an egress rule changes the frames of other programs");
	return rig_pass(rig, "an egress rule acts on its own port's frames, and on no others");
}

static bool
try_source_sqn(struct rig *rig)
{
	return with_neighbour(rig, confine_egress);
}

const struct trial rule_trials[] = {
	{"dont-trap",
	 try_dont_trap,
	 {.two_queues = true},
	 .avoid = "copy=1, mac= and the passthru action, which would take the kernel's frames"},
	{"copy-order",
	 try_copy_order,
	 {",copy=1", .two_queues = true},
	 .avoid = "rte_flow rules that overlap on a port with copy=1"},
	{"default-miss", try_default_miss,
	 .avoid = "the send_to_kernel action, long VLAN lists, and promiscuous mode on an LACP "
		  "bond"},
	{"vxlan-gpe", try_vxlan_gpe, {.two_queues = true}, .avoid = "the vxlan_gpe item"},
	{"mpls", try_mpls, {.two_queues = true}, .avoid = "the mpls item"},
	{"ip-in-ip", try_ip_in_ip, {.two_queues = true}, .avoid = "an IP item right after another"},
	{"esp-in-udp", try_esp_in_udp, {.two_queues = true}, .avoid = "an esp item after udp"},
	{"second-vlan", try_second_vlan, {.two_queues = true}, .avoid = "a second vlan item"},
	{"no-vlan",
	 try_no_vlan,
	 {.two_queues = true},
	 .avoid = "has_vlan 0 in a rule, and id 0 in the VLAN filter"},
	{"half-hash",
	 try_half_hash,
	 {.rx_offloads = RX(RSS_HASH)},
	 .avoid = "the SRC_ONLY and DST_ONLY types of RSS"},
	{"esp-hash", try_esp_hash, {.rx_offloads = RX(RSS_HASH)}, .avoid = "RTE_ETH_RSS_ESP"},
	{"multicast-priority",
	 try_multicast_priority,
	 {.two_queues = true},
	 .avoid = "rules for multicast addresses that overlap with other rules or filters"},
	{"field-copy",
	 try_field_copy,
	 {.two_queues = true},
	 .avoid = "modify_field from one header field to another"},
	{"source-sqn", try_source_sqn, .avoid = "egress rules", .in_self_test = true},
	{"vport-tag", .obstacle = "it takes two ports in switchdev mode, and a peer for each"},
	{0},
};
