/* SPDX-License-Identifier: BSD-3-Clause */

/* TIRs and RQTs: from a flow entry to a receive queue. */
#ifndef SIM_TIR_H
#define SIM_TIR_H

#include "function.h"

/* Returns false, with nothing counted, if `may_wait` and the queue has no buffer. */
bool tir_deliver(const struct object *tir, const struct packet *packet, uint32_t tag,
		 uint32_t sender, bool may_wait);

command_handler create_rqt, modify_rqt, create_tir, modify_tir;

#endif
