/* SPDX-License-Identifier: BSD-3-Clause */

/* Joining the model, and leaving it in a forked child. */
#ifndef SIM_ATTACH_H
#define SIM_ATTACH_H

/* Connects to the launcher on first use. Returns 0 or -errno. */
int process_attach(void);

#endif
