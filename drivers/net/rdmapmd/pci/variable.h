/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * RDMAPMD_PORTS='NAME[,devargs];...' says which PCI functions to take from net_mlx5.
 *
 * Either driver takes a function's traffic unless its devargs say otherwise. So after a mistake,
 * neither gets a function that the mistaken entry might have meant.
 */
#ifndef RDMAPMD_PCI_VARIABLE_H
#define RDMAPMD_PCI_VARIABLE_H

#include <stdbool.h>

#include "entries.h"

/* Read the variable and report each mistake. Returns whether it says anything. */
bool rdmapmd_variable_read(void);

/*
 * Who gets the function at address @pci? 0: this driver, with *@devargs. 1: net_mlx5. A negative
 * errno, which is logged: nobody.
 */
int rdmapmd_variable_find(const char *pci, const char **devargs);

/* Is every entry in order, so that what they do not name may go to net_mlx5? */
bool rdmapmd_variable_is_sound(void);

#endif
