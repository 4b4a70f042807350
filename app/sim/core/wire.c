/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire.h"

#include <stdlib.h>

#define FIRST_CAPACITY 65536

/* Bytes [taken, put) of the store are frames, each after its length. */
static struct wire {
	enum rdmapmd_sim_wire mode;
	rdmapmd_sim_sink *sink;
	void *argument;
	uint8_t *store;
	size_t capacity;
	size_t taken;
	size_t put;
} wires[TO_KERNEL(MAX_PORTS)];

void
wire_set(unsigned int port, enum rdmapmd_sim_wire mode, rdmapmd_sim_sink *sink, void *argument)
{
	free(wires[port].store);
	wires[port] = (struct wire){.mode = mode, .sink = sink, .argument = argument};
}

static void
make_room(struct wire *wire, size_t size)
{
	if (wire->taken > 0) {
		memmove(wire->store, wire->store + wire->taken, wire->put - wire->taken);
		wire->put -= wire->taken;
		wire->taken = 0;
	}
	if (wire->put + size <= wire->capacity / 2)
		return;
	wire->capacity = 2 * (wire->put + size) + FIRST_CAPACITY;
	wire->store = realloc(wire->store, wire->capacity);
	if (wire->store == NULL)
		abort();
}

static void
capture(struct wire *wire, const uint8_t *frame, uint32_t length)
{
	if (wire->put + sizeof(length) + length > wire->capacity)
		make_room(wire, sizeof(length) + length);
	memcpy(wire->store + wire->put, &length, sizeof(length));
	memcpy(wire->store + wire->put + sizeof(length), frame, length);
	wire->put += sizeof(length) + length;
}

bool
wire_divert(unsigned int port, const uint8_t *frame, uint32_t length)
{
	struct wire *wire = &wires[port];

	if (wire->sink != NULL)
		wire->sink(wire->argument, frame, length);
	else if (wire->mode == RDMAPMD_SIM_WIRE_CAPTURE)
		capture(wire, frame, length);
	return wire->sink != NULL || wire->mode != RDMAPMD_SIM_WIRE_CABLE;
}

size_t
wire_take(unsigned int port, void *buffer, size_t size)
{
	struct wire *wire = &wires[port];
	uint32_t length;

	if (wire->taken == wire->put)
		return 0;
	memcpy(&length, wire->store + wire->taken, sizeof(length));
	if (size > 0)
		memcpy(buffer, wire->store + wire->taken + sizeof(length),
		       length < size ? length : size);
	wire->taken += sizeof(length) + length;
	if (wire->taken == wire->put)
		wire->taken = wire->put = 0;
	return length;
}
