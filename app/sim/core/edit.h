/* SPDX-License-Identifier: BSD-3-Clause */

/* What a rule can do to a frame: take a tunnel off, rewrite headers, and put a tunnel on. */
#ifndef SIM_EDIT_H
#define SIM_EDIT_H

#include "shared.h"

#define REWRITE_COMMAND_SIZE 8
/* No port carries a longer frame, even after a tunnel was put on it. */
#define MAX_EDITED_FRAME (PORT_MAX_MTU + ETH_HLEN + VLAN_TAG_SIZE + MAX_ENCAP_HEADER)

/* Returns NULL, or why firmware refuses to make it. */
const char *edit_init(struct edit *edit, enum edit_kind kind, const void *data, size_t size);

/* Returns NULL, or why firmware refuses a rule with these two, of which either may be NULL. */
const char *edits_check(const struct edit *reformat, const struct edit *rewrite, bool egress,
			bool drops);

/*
 * Leaves the packet describing the edited frame, which lies in the buffer. It may lie there
 * already. The NIC decapsulates, then rewrites, then encapsulates.
 */
void edits_apply(const struct edit *reformat, const struct edit *rewrite, struct packet *packet,
		 uint8_t buffer[MAX_EDITED_FRAME]);

#endif
