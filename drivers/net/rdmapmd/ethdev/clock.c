/* SPDX-License-Identifier: BSD-3-Clause */
/* The NIC's clock: reading it, and the public call that converts timestamps. */
#include "ethdev.h"
#include "rte_pmd_rdmapmd.h"
#include "secondary/secondary.h"

int
rdmapmd_op_read_clock(struct rte_eth_dev *dev, uint64_t *clock)
{
	return rdmapmd_clock_read(rdmapmd_port(dev)->device->context, clock);
}

RTE_EXPORT_SYMBOL(rte_pmd_rdmapmd_timestamps_to_ns)
int
rte_pmd_rdmapmd_timestamps_to_ns(uint16_t port_id, const uint64_t *timestamps, uint64_t *ns,
				 unsigned int count)
{
	struct rdmapmd_port *port;
	int ret;

	if (timestamps == NULL || ns == NULL)
		return -EINVAL;
	if (rte_eal_process_type() != RTE_PROC_PRIMARY) {
		rdmapmd_context_t *context;

		ret = rdmapmd_secondary_context_lock(port_id, &context);
		if (ret != 0)
			return ret;
		ret = rdmapmd_clock_to_ns(context, timestamps, ns, count);
		rdmapmd_secondary_context_unlock(port_id);
		return ret;
	}
	port = rdmapmd_port_lock(port_id);
	if (port == NULL)
		return -ENODEV;
	ret = rdmapmd_clock_to_ns(port->device->context, timestamps, ns, count);
	rdmapmd_port_unlock();
	return ret;
}
