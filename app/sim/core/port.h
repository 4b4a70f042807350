/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port's path between the wire and the receive queues: link, MTU, a virtual function's address
 * filter, steering and local loopback. It runs in whichever process has the frame in hand.
 */
#ifndef SIM_PORT_H
#define SIM_PORT_H

#include "shared.h"

/* A sender is a context's number, or one of these. */
enum {
	FROM_WIRE,
	FROM_KERNEL,
	FIRST_CONTEXT
};

/* This process's connections to the rest of the model. */
struct site {
	int client; /* -1 in the launcher. */
	int kernel_taps[MAX_PORTS];
	int wire_taps[MAX_PORTS]; /* -1 for a port that is cabled to another. */
	void (*deliver)(unsigned int port, const struct destination *destination, uint32_t tag,
			const struct packet *packet);
	/* Returns true if it took a frame that is about to go on the cable. */
	bool (*divert)(unsigned int port, const uint8_t *frame, uint32_t length);
};

extern struct site site;

void port_receive(unsigned int number, const uint8_t *frame, uint32_t length);
void port_transmit(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender);

/* Call after the contexts or the self-loopback QPs of a port have changed. */
void port_update_loopback(unsigned int number);

/* Ends every context that is open on the port. */
void port_kill_contexts(unsigned int number);

#endif
