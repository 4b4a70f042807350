/* SPDX-License-Identifier: BSD-3-Clause */
/* What every rte_flow operation needs. */
#ifndef RDMAPMD_FLOW_OP_H
#define RDMAPMD_FLOW_OP_H

#include <rte_flow_driver.h>

#include "port/port.h"

/* The type of an operation's function. */
#define RDMAPMD_FLOW_OP(name) typeof(*((struct rte_flow_ops *)NULL)->name)

static inline void
rdmapmd_flow_leave(struct rdmapmd_port **port)
{
	rdmapmd_port_leave(*port);
}

/* Starts an operation: declares `port`, and holds its lock until the function returns. */
#define RDMAPMD_HOLD_PORT(dev)                                                   \
	struct rdmapmd_port *port __attribute__((cleanup(rdmapmd_flow_leave))) = \
		rdmapmd_port(dev);                                               \
	rdmapmd_port_enter(port)

/* Set @error and rte_errno, and return the negative errno. @code may have either sign. */
static inline int
rdmapmd_flow_fail(struct rte_flow_error *error, int code, const char *reason)
{
	code = code < 0 ? -code : code;
	rte_flow_error_set(error, code, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
			   reason ?: "the NIC refused the change: the log has the cause");
	return -code;
}

/* For the operations that are layers over others. */
static inline const struct rte_flow_ops *
rdmapmd_flow_ops(struct rte_eth_dev *dev)
{
	const struct rte_flow_ops *ops;

	dev->dev_ops->flow_ops_get(dev, &ops);
	return ops;
}

#endif
