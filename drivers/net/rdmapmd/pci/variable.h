/* SPDX-License-Identifier: BSD-3-Clause */
/* RDMAPMD_PORTS='NAME[,devargs];...' says which PCI functions to take from net_mlx5. */
#ifndef RDMAPMD_PCI_VARIABLE_H
#define RDMAPMD_PCI_VARIABLE_H

#define RDMAPMD_VARIABLE "RDMAPMD_PORTS"

/* Read the variable, once, and report each entry that EAL will bring no device for. */
void rdmapmd_variable_read(void);

/* The devargs of the entry for the function at address @pci, or NULL. */
const char *rdmapmd_variable_find(const char *pci);

#endif
