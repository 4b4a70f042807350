/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns a port's MAC, VLAN and RSS settings into the rules that it wants. */
#ifndef RDMAPMD_FLOW_FILTER_H
#define RDMAPMD_FLOW_FILTER_H

#include "port/port.h"

/* Closing also undoes an open that failed. The port must not be running. */
int rdmapmd_filters_open(struct rdmapmd_port *port);
void rdmapmd_filters_close(struct rdmapmd_port *port);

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
