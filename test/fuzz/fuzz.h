/* SPDX-License-Identifier: BSD-3-Clause */

/* What the libFuzzer targets share. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                              \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                        \
		}                                                                       \
	} while (0)

/* The fuzzer's bytes, followed by zeros without end. */
struct input {
	const uint8_t *data;
	size_t size;
};

static inline void
take_bytes(struct input *input, void *to, size_t size)
{
	size_t have = size < input->size ? size : input->size;

	memset(to, 0, size);
	memcpy(to, input->data, have);
	input->data += have;
	input->size -= have;
}

static inline uint8_t
take_byte(struct input *input)
{
	uint8_t byte;

	take_bytes(input, &byte, 1);
	return byte;
}

#endif
