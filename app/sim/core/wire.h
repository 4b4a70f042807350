/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeps the frames that this process sends away from the cable, for a test to look at. */
#ifndef SIM_WIRE_H
#define SIM_WIRE_H

#include "shared.h"

/* In place of a port: the way from that port to the kernel. */
#define TO_KERNEL(port) (MAX_PORTS + (port))

/* A sink, if there is one, takes the place of the mode. */
void wire_set(unsigned int port, enum rdmapmd_sim_wire mode, rdmapmd_sim_sink *sink,
	      void *argument);
bool wire_divert(unsigned int port, const uint8_t *frame, uint32_t length);
size_t wire_take(unsigned int port, void *buffer, size_t size);

#endif
