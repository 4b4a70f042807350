/* SPDX-License-Identifier: BSD-3-Clause */
/* What the ports of one verbs device share: its context and its memory registry. */
#ifndef RDMAPMD_PORT_ADAPTER_H
#define RDMAPMD_PORT_ADAPTER_H

#include "mem/registry.h"
#include "nic/device.h"

/* Open the device at @location, or share it. Both objects live in DPDK memory. */
int rdmapmd_adapter_get(const char *name, const struct rdmapmd_location *location, uint32_t db_mode,
			struct rdmapmd_device **device, struct rdmapmd_registry **registry);
void rdmapmd_adapter_put(struct rdmapmd_device *device);

#endif
