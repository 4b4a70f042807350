/* SPDX-License-Identifier: BSD-3-Clause */

/* PCI configuration space, and MSI-X. */
#ifndef SIM_CONFIG_H
#define SIM_CONFIG_H

#include "function.h"
#include "qemu.h"

#define BAR_SIZE (16 << 20)
#define MSIX_TABLE 0x4000
#define NIC_BUS 0xaf
/* RAM that the guest takes for the extended configuration space of the NIC's bus. */
#define EXTENDED_CONFIG 0x40000000

void config_init_nic(struct function *function);
/* A function with a BAR and nothing else. */
void config_init_doorbell(struct function *function);
/* A virtual function that no driver binds. */
void config_init_idle_vf(struct function *function);

uint64_t config_access(struct function *function, const struct access *access);

/* Which byte of the BAR a bus address is. */
uint32_t config_bar_offset(const struct function *function, uint64_t address);

/* `offset` is into the table. */
uint32_t msix_access(struct function *function, uint32_t offset, const struct access *access);
void msix_raise(struct function *function, unsigned int vector);

#endif
