/* SPDX-License-Identifier: BSD-3-Clause */

#include "edit.h"

#include <assert.h>
#include <netinet/in.h>

#include "layout.h"

/* A rewrite command: set_action_in, add_action_in and copy_action_in of Linux's mlx5_ifc.h. */
enum {
	COMMAND_TYPE = FIELD(0x0, 4),
	COMMAND_FIELD = FIELD(0x4, 12),
	COMMAND_OFFSET = FIELD(0x13, 5),
	COMMAND_LENGTH = FIELD(0x1b, 5),
	COMMAND_VALUE = FIELD(0x20, 32),
	COPY_TO_FIELD = FIELD(0x24, 12),
	COPY_TO_OFFSET = FIELD(0x33, 5),
};

enum {
	COMMAND_SET = 1,
	COMMAND_ADD,
	COMMAND_COPY
};

enum header {
	ETHERNET,
	ETHER_TYPE,
	VLAN,
	IPV4,
	IPV6,
	TCP,
	UDP
};

/* A tunnel's source port is in the dynamic range (RFC 7348). */
#define ENTROPY_PORTS 0xc000

static_assert(MAX_REWRITE_COMMANDS * REWRITE_COMMAND_SIZE <= MAX_ENCAP_HEADER, "they share data");

/* The numbers are Linux's MLX5_ACTION_IN_FIELD_OUT_*. DSCP and ECN serve both IP versions. */
static const struct field {
	uint16_t number;
	enum header header;
	uint16_t offset; /* In bits, as is the width. */
	uint8_t width;
	bool adds;
	const char *witness;
} fields[] = {
	{0x01, ETHERNET, 48, 32, false, "rewrite.mac"},
	{0x02, ETHERNET, 80, 16, false, "rewrite.mac"},
	{0x03, ETHER_TYPE, 0, 16, false, "rewrite.ether-type"},
	{0x04, ETHERNET, 0, 32, false, "rewrite.mac"},
	{0x05, ETHERNET, 32, 16, false, "rewrite.mac"},
	{0x06, IPV4, 8, 6, false, "rewrite.dscp"},
	{0x06, IPV6, 4, 6, false, "rewrite.dscp"},
	{0x07, TCP, 103, 9, false, "rewrite.tcp-flags"},
	{0x08, TCP, 0, 16, false, "rewrite.port"},
	{0x09, TCP, 16, 16, false, "rewrite.port"},
	{0x0a, IPV4, 64, 8, true, "rewrite.ttl"},
	{0x0b, UDP, 0, 16, false, "rewrite.port"},
	{0x0c, UDP, 16, 16, false, "rewrite.port"},
	{0x0d, IPV6, 64, 32, false, "rewrite.ipv6"},
	{0x0e, IPV6, 96, 32, false, "rewrite.ipv6"},
	{0x0f, IPV6, 128, 32, false, "rewrite.ipv6"},
	{0x10, IPV6, 160, 32, false, "rewrite.ipv6"},
	{0x11, IPV6, 192, 32, false, "rewrite.ipv6"},
	{0x12, IPV6, 224, 32, false, "rewrite.ipv6"},
	{0x13, IPV6, 256, 32, false, "rewrite.ipv6"},
	{0x14, IPV6, 288, 32, false, "rewrite.ipv6"},
	{0x15, IPV4, 96, 32, false, "rewrite.ipv4"},
	{0x16, IPV4, 128, 32, false, "rewrite.ipv4"},
	{0x17, VLAN, 4, 12, false, "rewrite.vlan-id"},
	{0x47, IPV6, 56, 8, true, "rewrite.ttl"},
	{0x59, TCP, 32, 32, true, "rewrite.tcp-numbers"},
	{0x5b, TCP, 64, 32, true, "rewrite.tcp-numbers"},
	{0x73, IPV4, 14, 2, false, "rewrite.ecn"},
	{0x73, IPV6, 10, 2, false, "rewrite.ecn"},
};

/* Where a header starts in the frame, or -1 if the frame has none. */
static int
header_start(enum header header, const struct packet *packet)
{
	const struct layer *layer = &packet->outer;
	const struct layer_fields *outer = &packet->fields.outer;

	switch (header) {
	case ETHERNET:
		return 0;
	case ETHER_TYPE:
		return (int)layer->l2_end - 2;
	case VLAN:
		return outer->has_vlan || outer->has_service_vlan ? ETH_HLEN : -1;
	case IPV4:
	case IPV6:
		return layer->ip_version == (header == IPV4 ? 4 : 6) ? (int)layer->l3 : -1;
	default:
		return layer->transport == (header == TCP ? IPPROTO_TCP : IPPROTO_UDP)
			       ? (int)layer->l4
			       : -1;
	}
}

/* The field of that number which the packet has. Without a packet, any of that number. */
static const struct field *
find_field(uint64_t number, const struct packet *packet)
{
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++)
		if (field->number == number &&
		    (packet == NULL || header_start(field->header, packet) >= 0))
			return field;
	return NULL;
}

static unsigned int
command_length(const uint8_t *command)
{
	return get(command, COMMAND_LENGTH) ?: 32;
}

static const char *
check_command(const uint8_t *command)
{
	const struct field *field = find_field(get(command, COMMAND_FIELD), NULL);
	const struct field *target = find_field(get(command, COPY_TO_FIELD), NULL);
	uint64_t type = get(command, COMMAND_TYPE);
	unsigned int length = command_length(command);

	if (field == NULL || (type == COMMAND_COPY && target == NULL))
		return "a rewrite names a field that the model does not have";
	if (type < COMMAND_SET || type > COMMAND_COPY || (type == COMMAND_ADD && !field->adds))
		return "a rewrite must set, copy, or add to a TTL or a TCP number";
	if ((type != COMMAND_ADD && get(command, COMMAND_OFFSET) + length > field->width) ||
	    (type == COMMAND_COPY && get(command, COPY_TO_OFFSET) + length > target->width))
		return "a rewrite runs past its field";
	++*tally(&shared->used, field->witness);
	WITNESS_IF(type == COMMAND_ADD, "rewrite.add");
	WITNESS_IF(type == COMMAND_COPY, "rewrite.copy");
	WITNESS_IF(type == COMMAND_SET && length < field->width, "rewrite.part");
	return NULL;
}

static const char *
check_data(enum edit_kind kind, const uint8_t *data, size_t size)
{
	const char *mistake = NULL;

	if (kind == EDIT_DECAP_L3 && size != ETH_HLEN && size != ETH_HLEN + VLAN_TAG_SIZE)
		return "a decapsulated packet needs an Ethernet header, with one tag at most";
	if (kind >= EDIT_ENCAP && (size < ETH_HLEN || size > MAX_ENCAP_HEADER))
		return "a tunnel's header is too short or too long";
	if (kind != EDIT_REWRITE)
		return NULL;
	if (size == 0 || size / REWRITE_COMMAND_SIZE > MAX_REWRITE_COMMANDS)
		return "a rewrite has no commands, or too many";
	for (size_t at = 0; at < size && mistake == NULL; at += REWRITE_COMMAND_SIZE)
		mistake = check_command(data + at);
	return mistake;
}

const char *
edit_init(struct edit *edit, enum edit_kind kind, const void *data, size_t size)
{
	const char *mistake = check_data(kind, data, size);

	*edit = (struct edit){.kind = kind};
	if (mistake == NULL && kind != EDIT_DECAP) {
		edit->size = size;
		memcpy(edit->data, data, size);
	}
	return mistake;
}

const char *
edits_check(const struct edit *reformat, const struct edit *rewrite, bool egress, bool drops)
{
	if (drops && (reformat != NULL || rewrite != NULL))
		return "a rule edits the frames that it drops";
	if (reformat == NULL)
		return NULL;
	if (egress != (reformat->kind >= EDIT_ENCAP))
		return "a receive rule encapsulates, or a transmit rule decapsulates";
	WITNESS_IF(reformat->kind == EDIT_DECAP, "reformat.decap");
	WITNESS_IF(reformat->kind == EDIT_DECAP_L3, "reformat.decap-l3");
	WITNESS_IF(reformat->kind == EDIT_ENCAP, "reformat.encap");
	WITNESS_IF(reformat->kind == EDIT_ENCAP_L3, "reformat.encap-l3");
	WITNESS_IF(rewrite != NULL, "reformat.with-rewrite");
	return NULL;
}

/* Some bits of a field, counted from its lowest, as a FIELD() of the whole frame. */
static uint32_t
bits_of(const struct field *field, const struct packet *packet, uint32_t offset, uint32_t length)
{
	uint32_t end = header_start(field->header, packet) * 8 + field->offset + field->width;

	return FIELD(end - offset - length, length);
}

/* A command for a header that the frame lacks does nothing. */
static void
run_command(const uint8_t *command, const struct packet *packet, uint8_t *frame)
{
	const struct field *field = find_field(get(command, COMMAND_FIELD), packet);
	const struct field *target = find_field(get(command, COPY_TO_FIELD), packet);
	uint64_t type = get(command, COMMAND_TYPE);
	uint32_t length = command_length(command);

	if (field == NULL)
		return;

	uint32_t bits = type == COMMAND_ADD
				? bits_of(field, packet, 0, field->width)
				: bits_of(field, packet, get(command, COMMAND_OFFSET), length);

	if (type == COMMAND_SET)
		put(frame, bits, get(command, COMMAND_VALUE));
	else if (type == COMMAND_ADD)
		put(frame, bits, get(frame, bits) + get(command, COMMAND_VALUE));
	else if (target != NULL && !quirk(QUIRK_SKIPPED_COPY))
		put(frame, bits_of(target, packet, get(command, COPY_TO_OFFSET), length),
		    get(frame, bits));
}

/* Makes up for a change of what a checksum covers (RFC 1624), so a wrong one stays wrong. */
static void
mend_checksum(uint8_t *checksum, uint16_t before, uint16_t after, uint16_t zero)
{
	uint16_t mended = checksum_fold((uint64_t)load16(checksum) + before + (uint16_t)~after);

	if (before != after)
		store16(checksum, mended == UINT16_MAX ? zero : mended);
}

static void
rewrite_headers(const struct edit *edit, struct packet *packet, uint8_t *frame)
{
	const struct layer *layer = &packet->outer;
	bool udp = layer->transport == IPPROTO_UDP;
	uint8_t *checksum = frame + layer->l4 + (udp ? UDP_CHECKSUM : TCP_CHECKSUM);
	bool has_checksum = layer->transport != 0 && !(udp && load16(checksum) == 0);
	uint16_t network = layer->ip_version == 4 ? checksum_ipv4(frame, layer) : 0;
	uint16_t transport = has_checksum ? checksum_transport(frame, layer) : 0;

	for (uint32_t at = 0; at < edit->size; at += REWRITE_COMMAND_SIZE)
		run_command(edit->data + at, packet, frame);
	if (layer->ip_version == 4)
		mend_checksum(frame + layer->l3 + IPV4_CHECKSUM, network,
			      checksum_ipv4(frame, layer), 0);
	if (has_checksum)
		mend_checksum(checksum, transport, checksum_transport(frame, layer),
			      udp ? UINT16_MAX : 0);
	packet_parse(packet, frame, packet->length, 0);
}

/* Puts the edit's data in place of the frame's first bytes. Returns the new length. */
static uint32_t
replace_front(const struct edit *edit, uint8_t *frame, uint32_t length, uint32_t removed)
{
	memmove(frame + edit->size, frame + removed, length - removed);
	memcpy(frame, edit->data, edit->size);
	return length - removed + edit->size;
}

/* A frame that is not in such a tunnel stays as it is. */
static void
decapsulate(const struct edit *edit, struct packet *packet, uint8_t *frame)
{
	const struct layer *inner = packet_inner(packet);
	uint32_t removed = edit->kind == EDIT_DECAP ? inner->l2 : inner->l3;

	if (removed != 0)
		packet_parse(packet, frame, replace_front(edit, frame, packet->length, removed), 0);
}

/* The NIC fills in the lengths, IPv4's checksum, and a UDP source port that was left at 0. */
static void
encapsulate(const struct edit *edit, struct packet *packet, uint8_t *frame)
{
	const struct layer *outer = &packet->outer;
	const struct layer_fields *flow = &packet->fields.outer;
	uint16_t entropy = ENTROPY_PORTS | checksum_bytes((const uint8_t *)flow, sizeof(*flow));
	uint32_t length = replace_front(edit, frame, packet->length,
					edit->kind == EDIT_ENCAP_L3 ? outer->l2_end : 0);

	packet_parse(packet, frame, length, PARSE_TO_END);
	layer_store_lengths(frame, outer, length);
	if (outer->transport == IPPROTO_UDP && load16(frame + outer->l4) == 0)
		store16(frame + outer->l4, entropy);
	layer_store_ipv4_checksum(frame, outer);
}

void
edits_apply(const struct edit *reformat, const struct edit *rewrite, struct packet *packet,
	    uint8_t buffer[MAX_EDITED_FRAME])
{
	if ((reformat == NULL && rewrite == NULL) ||
	    packet->length > MAX_EDITED_FRAME - MAX_ENCAP_HEADER)
		return;
	packet->data = memmove(buffer, packet->data, packet->length);
	if (reformat != NULL && reformat->kind < EDIT_ENCAP)
		decapsulate(reformat, packet, buffer);
	if (rewrite != NULL)
		rewrite_headers(rewrite, packet, buffer);
	if (reformat != NULL && reformat->kind >= EDIT_ENCAP)
		encapsulate(reformat, packet, buffer);
}
