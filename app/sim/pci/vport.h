/* SPDX-License-Identifier: BSD-3-Clause */

/* A function's virtual port and the physical one behind it: addresses, link and counters. */
#ifndef SIM_VPORT_H
#define SIM_VPORT_H

#include "function.h"

/* Leaves the port as firmware has it before a driver loads. */
void vport_reset(struct function *function);

/* Works out each link, and tells the driver of a change. `wires_up` has a bit for each port. */
void vport_update_links(uint32_t wires_up);

command_handler query_vport_context, modify_vport_context, query_vport_state, modify_vport_state;
command_handler query_vport_counter, create_lag, modify_lag, query_lag, destroy_lag;

#endif
