/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC's packet parser, and the sums that it takes over a frame. */
#ifndef SIM_PACKET_H
#define SIM_PACKET_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <linux/if_ether.h>

#define VLAN_TAG_SIZE 4
#define TOEPLITZ_KEY_SIZE 40

/* Offsets into headers. */
enum {
	ETH_TYPE = 12,
	IPV4_LENGTH = 2,
	IPV4_ID = 4,
	IPV4_FRAGMENT = 6,
	IPV4_PROTOCOL = 9,
	IPV4_CHECKSUM = 10,
	IPV4_SOURCE = 12,
	IPV4_SIZE = 20,
	IPV6_LENGTH = 4,
	IPV6_NEXT = 6,
	IPV6_SOURCE = 8,
	IPV6_SIZE = 40,
	UDP_LENGTH = 4,
	UDP_CHECKSUM = 6,
	UDP_SIZE = 8,
	TCP_SEQUENCE = 4,
	TCP_OFFSET = 12,
	TCP_FLAGS = 13,
	TCP_CHECKSUM = 16,
	TCP_SIZE = 20,
};

/*
 * What a rule can match, as the firmware's fte_match_param lays it out. Numbers are in network
 * byte order, and the bit-fields of a byte are listed from its lowest bit.
 */
struct layer_fields {
	uint8_t source_mac[ETH_ALEN];
	uint16_t ether_type; /* After the VLAN tags. */
	uint8_t destination_mac[ETH_ALEN];
	uint16_t vlan;
	uint8_t protocol;
	uint8_t traffic_class;
	uint8_t tcp_ninth_flag : 1, ip_version : 4, fragment : 1, has_service_vlan : 1,
		has_vlan : 1;
	uint8_t tcp_flags;
	uint16_t tcp_ports[2];
	uint8_t reserved[3];
	uint8_t ttl;
	uint16_t udp_ports[2];
	uint8_t source_ip[16]; /* An IPv4 address is the last four bytes. */
	uint8_t destination_ip[16];
};

#define IPV4_IN_FIELD 12

/* Arrays of two have the outer header's field first, and then the inner one's. */
struct misc_fields {
	uint8_t vhca_port : 4, gre_has_sequence : 1, gre_has_key : 1, : 1, gre_has_checksum : 1;
	uint8_t source_sqn[3];
	uint16_t source_owner;
	uint16_t source_port;
	uint16_t second_vlan[2];
	uint8_t second_tags; /* SECOND_* */
	uint8_t reserved;
	uint16_t gre_protocol;
	uint32_t gre_key;
	uint32_t vxlan_vni;  /* In the upper 24 bits. */
	uint32_t geneve_vni; /* Likewise; the lowest is the OAM bit. */
	uint32_t flow_label[2];
	uint16_t geneve_option_words;
	uint16_t geneve_protocol;
	uint32_t destination_qp;
	uint32_t inner_esp_spi;
	uint32_t esp_spi;
	uint32_t unused[3];
};

/* The inner header's bits are one lower. */
enum {
	SECOND_VLAN = 0x80,
	SECOND_SERVICE_VLAN = 0x20
};

struct misc2_fields {
	uint32_t mpls[2];
	uint32_t mpls_over_gre;
	uint32_t mpls_over_udp;
	uint32_t registers[7];
	uint32_t register_c0; /* In switchdev mode, the tag of the vport that a frame came from. */
	uint32_t unused[4];
};

struct misc3_fields {
	uint32_t tcp_numbers[4];
	uint32_t gpe_vni;
	uint8_t gpe_protocol;
	uint8_t gpe_flags;
	uint16_t reserved;
	uint32_t icmp_data[2]; /* These two have ICMP's first, and then ICMPv6's. */
	uint16_t icmp_type_and_code[2];
	uint32_t geneve_option;
	uint32_t gtp_teid;
	uint8_t gtp_type;
	uint8_t gtp_flags;
	uint8_t unused[18];
};

#define MATCH_WORDS 40

union match {
	struct {
		struct layer_fields outer;
		struct misc_fields misc;
		struct layer_fields inner;
		struct misc2_fields misc2;
		struct misc3_fields misc3;
	};
	uint64_t words[MATCH_WORDS];
};

/* Where one layer's headers lie in the frame. */
struct layer {
	uint32_t l2; /* With l2_end, 0 if a tunnel carries no Ethernet header. */
	uint32_t l2_end;
	uint32_t l3;
	uint32_t l4;
	uint32_t end;	    /* Of the IP datagram: padding may follow. */
	uint8_t ip_version; /* 0: not IP. */
	uint8_t transport;  /* IPPROTO_TCP or IPPROTO_UDP if that whole header is there, else 0. */
	bool esp;
	bool fragment;
	bool options;
	bool truncated; /* The IP header claims more than the frame holds. */
};

struct packet {
	const uint8_t *data;
	uint32_t length;
	bool tunneled; /* In VXLAN or GRE. */
	struct layer outer;
	struct layer inner;
	/* In Geneve, VXLAN-GPE, GTP, MPLS or IP, which only the receive side's flex parser knows.
	 */
	bool flex_tunneled;
	struct layer flex_inner;
	union match fields;
};

static inline const struct layer *
packet_inner(const struct packet *packet)
{
	return packet->flex_tunneled ? &packet->flex_inner : &packet->inner;
}

enum {
	PARSE_TO_END = 1,     /* As for TSO: each datagram runs to the frame's end. */
	PARSE_BEHIND_MPLS = 2 /* As for offloads on sending: Linux's mlx5e sets mpls_features. */
};

void packet_parse(struct packet *packet, const uint8_t *data, uint32_t length, unsigned int flags);

/* False if the value has bits outside the mask. */
bool match_is_within(const union match *value, const union match *mask);

/* False if the firmware would refuse a flow group with this mask. */
bool match_is_supported(const union match *mask, bool flex_parser);

/* Ones' complement sums, folded. A header or segment whose checksum is right sums to 0xffff. */
uint16_t checksum_fold(uint64_t sum);
uint16_t checksum_bytes(const uint8_t *data, size_t length);
uint16_t checksum_ipv4(const uint8_t *frame, const struct layer *layer);
uint16_t checksum_transport(const uint8_t *frame, const struct layer *layer);

/* Makes a layer's IP and UDP headers say that it runs to the end of a frame of that length. */
void layer_store_lengths(uint8_t *frame, const struct layer *layer, uint32_t length);

/* Does nothing unless the layer is IPv4. */
void layer_store_ipv4_checksum(uint8_t *frame, const struct layer *layer);

uint32_t ethernet_crc(const uint8_t *data, size_t length);

/* The input is at most 36 bytes long. */
uint32_t toeplitz(const uint8_t key[TOEPLITZ_KEY_SIZE], const uint8_t *input, size_t length);

static inline uint16_t
load16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static inline uint32_t
load32(const uint8_t *at)
{
	return (uint32_t)load16(at) << 16 | load16(at + 2);
}

static inline uint64_t
load64(const uint8_t *at)
{
	return (uint64_t)load32(at) << 32 | load32(at + 4);
}

static inline void
store16(uint8_t *at, uint16_t value)
{
	at[0] = value >> 8;
	at[1] = value;
}

static inline void
store32(uint8_t *at, uint32_t value)
{
	store16(at, value >> 16);
	store16(at + 2, value);
}

static inline void
match_set_source_sqn(union match *fields, uint32_t number)
{
	fields->misc.source_sqn[0] = number >> 16;
	store16(fields->misc.source_sqn + 1, number);
}

static inline bool
is_multicast(const uint8_t *mac)
{
	return mac[0] & 1;
}

static inline bool
is_broadcast(const uint8_t *mac)
{
	return memcmp(mac, "\xff\xff\xff\xff\xff\xff", ETH_ALEN) == 0;
}

#endif
