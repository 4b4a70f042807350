/* SPDX-License-Identifier: BSD-3-Clause */

/* What a rule can do to a frame: take a tunnel off, rewrite headers, and put a tunnel on. */
#ifndef SIM_EDIT_H
#define SIM_EDIT_H

#include "caps.h"
#include "packet.h"
#include "profile.h"

#define REWRITE_COMMAND_SIZE 8
/* No port carries a longer frame, even after a tunnel was put on it. */
#define MAX_EDITED_FRAME (PORT_MAX_MTU + ETH_HLEN + VLAN_TAG_SIZE + MAX_ENCAP_HEADER)

enum edit_kind {
	EDIT_REWRITE,
	EDIT_DECAP,    /* Leaves the inner Ethernet frame. It has no data. */
	EDIT_DECAP_L3, /* Leaves the inner IP packet, behind the data: an Ethernet header. */
	EDIT_ENCAP,    /* Puts the data in front of the frame. */
	EDIT_ENCAP_L3, /* Puts the data in place of the frame's Ethernet header. */
};

struct edit {
	enum edit_kind kind;
	uint32_t size;
	uint8_t data[MAX_ENCAP_HEADER];
};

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
