/* SPDX-License-Identifier: BSD-3-Clause */

/* A send descriptor, read from its ring and taken apart. */
#ifndef SIM_DESCRIPTOR_H
#define SIM_DESCRIPTOR_H

#include "ring.h"

#define MAX_SEGMENTS 63
#define OPCODE_EMPW 0x29
#define OPCODE_WAIT 0x0f

enum completion_mode {
	COMPLETE_ON_ERROR,
	COMPLETE_ON_FIRST_ERROR,
	COMPLETE_ALWAYS
};

enum {
	CHECKSUM_INNER_L3 = 1 << 4,
	CHECKSUM_INNER_L4 = 1 << 5,
	CHECKSUM_L3 = 1 << 6,
	CHECKSUM_L4 = 1 << 7,
};

/* The Ethernet segment, up to its inline header. */
struct offloads {
	/* For the software parser: where the headers start, in units of two bytes. */
	uint8_t outer_l4;
	uint8_t outer_l3;
	uint8_t inner_l4;
	uint8_t inner_l3;
	uint8_t checksums;
	uint8_t parser_flags;
	uint16_t mss; /* In host order. */
};

struct piece {
	const uint8_t *inline_data; /* NULL for a pointer. */
	struct segment segment;
};

struct descriptor {
	uint8_t bytes[(MAX_SEGMENTS + 1) * SEGMENT_SIZE];
	uint8_t opcode;
	uint8_t segments;
	uint16_t blocks; /* At least 1, however malformed it is. */
	enum completion_mode mode;
	struct offloads offloads;
	const uint8_t *header;
	uint16_t header_size;
	unsigned int piece_count;
	struct piece pieces[MAX_SEGMENTS];
};

/* Returns NULL, or what is wrong with the descriptor at that index of that queue's ring. */
const char *descriptor_read(struct descriptor *descriptor, const struct ring *ring,
			    uint32_t queue_number, uint16_t index, uint16_t posted);

/* Whether it is a WAIT whose time is still to come. */
bool descriptor_waits(const struct descriptor *descriptor);

/* Records its format for the report. */
void descriptor_witness(const struct descriptor *descriptor);

/* A digest of it and the data that it points to; 0 if the NIC may not read all of that. */
uint64_t descriptor_digest(const struct descriptor *descriptor, uint32_t pd);

#endif
