/* SPDX-License-Identifier: BSD-3-Clause */

/* The model's end of the mailbox: the agent's notes, and the calls of the guest's processes. */
#ifndef SIM_RELAY_H
#define SIM_RELAY_H

#include "guest/mailbox.h"
#include "options.h"

struct relay {
	struct mailbox *mailbox;
	int bell; /* The guest's second serial port. */
	bool stepped;
	int status; /* The command's, or -1 until it has ended. */
};

extern struct relay relay;

/* Tells the agent what to run, and of the ports. Exits if the command does not fit. */
void relay_init(const struct options *options);

/* Serves the buffer whose number the guest has written to the doorbell. */
void relay_serve(unsigned int buffer);

void relay_send(enum note_kind kind, unsigned int which, const void *bytes, uint32_t length);

/* Call after anything that may have changed a link or a port. */
void relay_update(void);

void relay_request(enum request_kind kind, unsigned int port);

#endif
