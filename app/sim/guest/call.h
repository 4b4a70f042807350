/* SPDX-License-Identifier: BSD-3-Clause */

/* Calls from a process under a real kernel to the model, which runs outside the guest. */
#ifndef SIM_CALL_H
#define SIM_CALL_H

#include "mailbox.h"

/* True under rdmapmd-sim --kernel. The other functions abort elsewhere. */
bool guest_present(void);

/* Borrows GUEST_CALL_SIZE bytes that the model can read and write. Any thread may. */
void *guest_begin(void);
void guest_end(void *buffer);

/* Has the model serve the request in the buffer. The whole guest stands still meanwhile. */
void guest_call(void *buffer);

/*
 * Waits until the model has every frame sent on wireN and the state of each wireN, and until the
 * kernel has followed every link change, removal and return of a port.
 */
void guest_sync(void);

/* For the agent. */
struct mailbox *guest_mailbox(void);
void guest_ring(unsigned int buffer);

#endif
