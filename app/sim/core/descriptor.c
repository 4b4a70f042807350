/* SPDX-License-Identifier: BSD-3-Clause */

#include "descriptor.h"

#include <infiniband/mlx5dv.h>

#include "dma.h"

/* Offsets into a descriptor. */
enum {
	CONTROL_MODIFIER = 0,
	CONTROL_INDEX = 1,
	CONTROL_OPCODE = 3,
	CONTROL_QUEUE = 4,
	CONTROL_SEGMENTS = 7,
	CONTROL_FLAGS = 11,
	ETHERNET = 16,
	ETHERNET_MSS = 22,
	ETHERNET_HEADER_SIZE = 28,
	ETHERNET_HEADER = 30,
	/* DPDK's mlx5_wqe_wseg. */
	WAIT_CONDITION = 16,
	WAIT_KEY = 20,
	WAIT_ADDRESS = 24,
	WAIT_TIME = 32,
	WAIT_MASK = 40,
};

#define WAIT_SEGMENTS 3
#define WAIT_ON_TIME 2	      /* The opcode's modifier. */
#define WAIT_CYCLIC_SMALLER 5 /* The condition: the descriptor's time is behind the clock. */

#define MODE_SHIFT 2
#define MODE_MASK 3
#define HEADER_SIZE_MASK 0x3ff
#define LENGTH_SIZE 4

/* The most that net_mlx5 ever uses. */
#define WITNESSED_SEGMENTS 60
#define WITNESSED_EMPW_PACKETS 32
#define WITNESSED_TSO_HEADER 192

#define FNV_BASIS 0xcbf29ce484222325
#define FNV_PRIME 0x100000001b3

static uint32_t
whole_segments(uint32_t bytes)
{
	return (bytes + SEGMENT_SIZE - 1) & -SEGMENT_SIZE;
}

static const char *
read_pieces(struct descriptor *descriptor, uint32_t at)
{
	uint32_t end = descriptor->segments * SEGMENT_SIZE;

	while (at < end) {
		const uint8_t *bytes = descriptor->bytes + at;
		struct piece *piece = &descriptor->pieces[descriptor->piece_count++];
		uint32_t length = load32(bytes) & ~MLX5_INLINE_SEG;

		if (length == 0)
			return "a data segment is empty, which a NIC takes for 2 GiB";
		if (load32(bytes) & MLX5_INLINE_SEG) {
			*piece = (struct piece){bytes + LENGTH_SIZE, {.length = length}};
			at += whole_segments(LENGTH_SIZE + length);
		} else {
			*piece = (struct piece){NULL,
						{load64(bytes + 8), length, load32(bytes + 4)}};
			at += SEGMENT_SIZE;
		}
	}
	return at == end ? NULL : "its inline data runs past its last segment";
}

static const char *
check_offloads(const struct descriptor *descriptor)
{
	const struct offloads *offloads = &descriptor->offloads;
	const struct profile *profile = nic_profile();

	if (descriptor->header_size & ~HEADER_SIZE_MASK)
		return "it asks the NIC to insert a VLAN tag, which verbs cannot tell that it does";
	if (descriptor->opcode == OPCODE_EMPW && !profile->empw)
		return "this NIC has no eMPW";
	if (descriptor->opcode == OPCODE_EMPW && descriptor->header_size != 0)
		return "an eMPW has an inline header";
	if (descriptor->header_size < profile->min_inline)
		return "this NIC needs the first 18 bytes in the inline header";
	if ((descriptor->opcode == MLX5_OPCODE_TSO) != (offloads->mss != 0))
		return "the segment size must be set for TSO, and only then";
	if (!profile->tunnels && ((offloads->checksums & (CHECKSUM_INNER_L3 | CHECKSUM_INNER_L4)) ||
				  offloads->outer_l3 != 0))
		return "this NIC has no tunnel offloads";
	return NULL;
}

static const char *
read_packets(struct descriptor *descriptor)
{
	const uint8_t *bytes = descriptor->bytes;

	if (descriptor->segments < 2)
		return "it has no Ethernet segment";
	memcpy(&descriptor->offloads, bytes + ETHERNET, sizeof(descriptor->offloads));
	descriptor->offloads.mss = load16(bytes + ETHERNET_MSS);
	descriptor->header = bytes + ETHERNET_HEADER;
	descriptor->header_size = load16(bytes + ETHERNET_HEADER_SIZE);

	const char *mistake = check_offloads(descriptor);

	if (mistake == NULL)
		mistake = read_pieces(descriptor,
				      whole_segments(ETHERNET_HEADER + descriptor->header_size));
	if (mistake == NULL && descriptor->opcode == OPCODE_EMPW && descriptor->piece_count == 0)
		return "an eMPW holds no packet";
	return mistake;
}

static const char *
check_wait(const struct descriptor *descriptor)
{
	const uint8_t *bytes = descriptor->bytes;
	uint64_t mask = load64(bytes + WAIT_MASK);

	if (!nic_profile()->waits)
		return "this NIC cannot wait for a time";
	if (bytes[CONTROL_MODIFIER] != WAIT_ON_TIME || descriptor->segments != WAIT_SEGMENTS ||
	    load32(bytes + WAIT_CONDITION) != WAIT_CYCLIC_SMALLER)
		return "a WAIT needs modifier 2, three segments and condition 5";
	if (load32(bytes + WAIT_KEY) != 0 || load64(bytes + WAIT_ADDRESS) != 0)
		return "a WAIT for a time has a key or an address";
	return (mask & (mask + 1)) != 0 ? "a WAIT's mask is not a run of low bits" : NULL;
}

/*
 * net_mlx5 takes a clock of 1 GHz, which every NIC that can wait has here, for a real-time one:
 * it has seconds above bit 32 and nanoseconds below (mlx5_rt_timestamp_config). Under the mask,
 * half of all times are past and half are to come.
 */
bool
descriptor_waits(const struct descriptor *descriptor)
{
	if (descriptor->opcode != OPCODE_WAIT)
		return false;

	uint64_t ns = nic_clock() + (quirk(QUIRK_WAIT_OTHER_CLOCK) ? 2 * NS_PER_SECOND : 0);
	uint64_t now = ns / NS_PER_SECOND << 32 | ns % NS_PER_SECOND;
	uint64_t mask = load64(descriptor->bytes + WAIT_MASK);

	return ((now - load64(descriptor->bytes + WAIT_TIME)) & mask) > mask / 2;
}

static void
read_block(uint8_t *to, const struct ring *ring, uint16_t index)
{
	const uint8_t *block = ring_at(ring, index, 0);

	memcpy(to, block, BLOCK_SIZE);
	dma_touched(block, BLOCK_SIZE);
}

const char *
descriptor_read(struct descriptor *descriptor, const struct ring *ring, uint32_t queue_number,
		uint16_t index, uint16_t posted)
{
	uint8_t *bytes = descriptor->bytes;

	read_block(bytes, ring, index);
	descriptor->opcode = bytes[CONTROL_OPCODE];
	descriptor->segments = bytes[CONTROL_SEGMENTS];
	descriptor->mode = bytes[CONTROL_FLAGS] >> MODE_SHIFT & MODE_MASK;
	descriptor->blocks = 1;
	descriptor->piece_count = 0;
	if (descriptor->segments == 0 || descriptor->segments > MAX_SEGMENTS)
		return "it must have 1 to 63 segments";

	uint16_t blocks = (descriptor->segments * SEGMENT_SIZE + BLOCK_SIZE - 1) / BLOCK_SIZE;

	if (blocks > (uint16_t)(posted - index))
		return "the doorbell record ends in the middle of it";
	for (; descriptor->blocks < blocks; descriptor->blocks++)
		read_block(bytes + (size_t)descriptor->blocks * BLOCK_SIZE, ring,
			   index + descriptor->blocks);

	if (load16(bytes + CONTROL_INDEX) != index)
		return "its index is not the one that the NIC expects";
	if (load32(bytes + CONTROL_QUEUE) >> 8 != queue_number)
		return "it names another QP";
	if (descriptor->opcode == OPCODE_WAIT)
		return check_wait(descriptor);
	if (bytes[CONTROL_MODIFIER] != 0)
		return "its opcode modifier is not 0";
	if (descriptor->opcode == MLX5_OPCODE_NOP)
		return NULL;
	if (descriptor->opcode != MLX5_OPCODE_SEND && descriptor->opcode != MLX5_OPCODE_TSO &&
	    descriptor->opcode != OPCODE_EMPW)
		return "a raw packet QP has no such opcode";
	return read_packets(descriptor);
}

static void
witness_data(const struct descriptor *descriptor)
{
	unsigned int pointers = 0;

	for (unsigned int i = 0; i < descriptor->piece_count; i++)
		pointers += descriptor->pieces[i].inline_data == NULL;

	bool inline_data = pointers < descriptor->piece_count;

	if (descriptor->opcode == OPCODE_EMPW) {
		WITNESS_IF(pointers > 0, "send.empw.pointer");
		WITNESS_IF(inline_data, "send.empw.inline");
		WITNESS_IF(pointers > 0 && inline_data, "send.empw.mixed");
		WITNESS_IF(descriptor->piece_count > WITNESSED_EMPW_PACKETS,
			   "send.empw.over-32-packets");
	} else if (descriptor->opcode == MLX5_OPCODE_TSO) {
		WITNESS("send.tso");
		WITNESS_IF(pointers > 1, "send.tso.gather");
		WITNESS_IF(inline_data, "send.tso.inline-data");
		WITNESS_IF(descriptor->header_size > WITNESSED_TSO_HEADER,
			   "send.tso.header-over-192");
	} else {
		WITNESS_IF(pointers > 0, "send.plain.pointer");
		WITNESS_IF(pointers > 1, "send.plain.gather");
		WITNESS_IF(inline_data, "send.plain.inline-data");
		WITNESS_IF(descriptor->header_size > 0, "send.plain.inline-header");
	}
}

void
descriptor_witness(const struct descriptor *descriptor)
{
	const struct offloads *offloads = &descriptor->offloads;

	WITNESS_IF(descriptor->mode == COMPLETE_ON_ERROR, "send.complete.on-error");
	WITNESS_IF(descriptor->mode == COMPLETE_ON_FIRST_ERROR, "send.complete.on-first-error");
	WITNESS_IF(descriptor->mode == COMPLETE_ALWAYS, "send.complete.always");
	WITNESS_IF(descriptor->mode > COMPLETE_ALWAYS, "send.complete.with-event");
	WITNESS_IF(descriptor->segments > WITNESSED_SEGMENTS, "send.over-60-segments");
	WITNESS_IF(descriptor->opcode == MLX5_OPCODE_NOP, "send.nop");
	WITNESS_IF(descriptor->opcode == OPCODE_WAIT, "send.wait");
	if (descriptor->opcode == MLX5_OPCODE_NOP || descriptor->opcode == OPCODE_WAIT)
		return;
	witness_data(descriptor);
	WITNESS_IF(offloads->checksums & CHECKSUM_L3, "send.checksum.l3");
	WITNESS_IF(offloads->checksums & CHECKSUM_L4, "send.checksum.l4");
	WITNESS_IF(offloads->checksums & CHECKSUM_INNER_L3, "send.checksum.inner-l3");
	WITNESS_IF(offloads->checksums & CHECKSUM_INNER_L4, "send.checksum.inner-l4");
	WITNESS_IF(offloads->outer_l3 != 0, "send.software-parser");
}

static uint64_t
digest_bytes(uint64_t digest, const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		digest = (digest ^ bytes[i]) * FNV_PRIME;
	return digest;
}

uint64_t
descriptor_digest(const struct descriptor *descriptor, uint32_t pd)
{
	uint64_t digest = digest_bytes(FNV_BASIS, descriptor->bytes,
				       (size_t)descriptor->segments * SEGMENT_SIZE);

	for (unsigned int i = 0; i < descriptor->piece_count; i++) {
		const struct piece *piece = &descriptor->pieces[i];

		if (piece->inline_data != NULL)
			continue;
		for (uint32_t done = 0; done < piece->segment.length;) {
			struct iovec run;

			if (nic.front_end.reach(pd, &piece->segment, done, false, false, &run) !=
			    REACH_GRANTED)
				return 0;

			size_t part = MIN(run.iov_len, piece->segment.length - done);

			digest = digest_bytes(digest, run.iov_base, part);
			done += part;
		}
	}
	return digest | 1;
}
