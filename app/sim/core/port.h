/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port's path between the wire and the receive queues: link, MTU, a virtual function's address
 * filter and local loopback. It runs in whichever process has the frame in hand.
 */
#ifndef SIM_PORT_H
#define SIM_PORT_H

#include "edit.h"

/* A sender is a transport domain's number, or one of these. */
enum {
	FROM_WIRE,
	FROM_KERNEL,
	FIRST_CONTEXT
};

/* Where a frame comes from, on its way out. */
struct source {
	unsigned int function; /* By its port. */
	uint32_t queue_number;
	uint32_t sender;
};

/* This process's connections to the rest of the model. */
struct site {
	int client; /* -1 in the launcher. */
	int kernel_taps[MAX_PORTS];
	int wire_taps[MAX_PORTS]; /* -1 for a port that is cabled to another. */
	/* The front end's flow tables. */
	void (*steer)(unsigned int port, const uint8_t *frame, uint32_t length, uint32_t sender);
	/* Those for sending. Returns false to drop the frame, and may edit it into the buffer. */
	bool (*steer_out)(const struct source *source, struct rdmapmd_sim_frame *frame,
			  uint8_t buffer[MAX_EDITED_FRAME]);
	/* If set, takes the place of writing to wire_taps. */
	void (*to_wire)(unsigned int port, const uint8_t *frame, uint32_t length);
};

extern struct site site;

/* With --host bond, ports 0 and 1 are the members of bond0. */
static inline bool
is_bonded(unsigned int number)
{
	return shared->config.host == HOST_BOND && number < 2;
}

void port_receive(unsigned int number, const uint8_t *frame, uint32_t length);

/* Through the transmit tables, then local loopback, then the wire. */
void port_send(const struct source *source, unsigned int number, const uint8_t *frame,
	       uint32_t length);

/* Whether the interface's address lists, or if `trusted` its modes, let that destination in. */
bool interface_accepts(const struct interface *interface, const uint8_t *mac, bool trusted);

void write_tap(int tap, const uint8_t *frame, uint32_t length);

/* Ends every context that is open on the port's device. */
void port_kill_contexts(unsigned int number);

#endif
