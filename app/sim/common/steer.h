/* SPDX-License-Identifier: BSD-3-Clause */

/* The flow tables that Linux builds for verbs, walked by whichever process has the frame. */
#ifndef SIM_STEER_H
#define SIM_STEER_H

#include "core/port.h"

/* Takes a frame for a QP of this process. The launcher has none. */
extern void (*steer_deliver)(unsigned int port, const struct destination *destination, uint32_t tag,
			     const struct packet *packet);

/* The preloaded front end's site.steer and site.steer_out. */
void steer(unsigned int number, const uint8_t *frame, uint32_t length, uint32_t sender);
bool steer_out(const struct source *source, struct rdmapmd_sim_frame *frame,
	       uint8_t buffer[MAX_EDITED_FRAME]);

/* Call after the contexts or the self-loopback QPs of a port have changed. */
void port_update_loopback(unsigned int number);

#endif
