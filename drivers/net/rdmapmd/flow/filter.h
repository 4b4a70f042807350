/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the NIC's rules equal to a port's MAC, VLAN and RSS settings. */
#ifndef RDMAPMD_FLOW_FILTER_H
#define RDMAPMD_FLOW_FILTER_H

#include "port/port.h"

void rdmapmd_filters_init(struct rdmapmd_port *port);

/* Bring the rules in line with port->filters; a port that is not running has none. */
int rdmapmd_filters_apply(struct rdmapmd_port *port);

/* Make @filters the port's settings. If that fails, the old ones stay in force. */
int rdmapmd_filters_change(struct rdmapmd_port *port, const struct rdmapmd_filters *filters);
#define RDMAPMD_FILTERS_SET(port, member, value)                   \
	__extension__({                                            \
		struct rdmapmd_filters changed_ = (port)->filters; \
		changed_.member = (value);                         \
		rdmapmd_filters_change(port, &changed_);           \
	})

#endif
