/* SPDX-License-Identifier: BSD-3-Clause */

/* Firmware structures are big-endian bit strings. Their layouts are those that Linux sends. */
#ifndef SIM_LAYOUT_H
#define SIM_LAYOUT_H

#include <stdint.h>

/* A field's offset and width, in bits. */
#define FIELD(offset, width) ((offset) << 8 | (width))
/* The byte at which a nested structure starts. */
#define AT(offset) ((offset) / 8)

static inline uint64_t
get(const uint8_t *bytes, uint32_t field)
{
	uint32_t first = field >> 8;
	uint32_t end = first + (field & 0xff);
	uint64_t value = 0;

	for (uint32_t at = first / 8; at < (end + 7) / 8; at++)
		value = value << 8 | bytes[at];
	return value >> (-end % 8) & UINT64_MAX >> (64 - (end - first));
}

static inline void
put(uint8_t *bytes, uint32_t field, uint64_t value)
{
	uint32_t first = field >> 8;

	for (uint32_t bit = first + (field & 0xff); bit-- > first; value >>= 1) {
		uint8_t mask = 0x80 >> bit % 8;

		bytes[bit / 8] = value & 1 ? bytes[bit / 8] | mask : bytes[bit / 8] & ~mask;
	}
}

#endif
