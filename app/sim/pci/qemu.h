/* SPDX-License-Identifier: BSD-3-Clause */

/* What QEMU lends a PCI device in another process: accesses, the guest's RAM, and interrupts. */
#ifndef SIM_QEMU_H
#define SIM_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* At this size all of it lies below the PCI hole, so an address is an offset. */
#define GUEST_RAM_MIB 2560

struct access {
	bool config; /* Otherwise memory, at a bus address. */
	bool write;
	uint64_t address;
	uint32_t size;
	uint64_t value;
};

/* `ram` maps the guest's memory, and `qtest` is a socket of QEMU's test protocol. */
void qemu_attach(uint8_t *ram, int qtest);

/* NULL unless the whole range is RAM. */
uint8_t *guest_memory(uint64_t address, uint64_t length);

void qemu_interrupt(uint64_t address, uint32_t data);

/* Reads QEMU's answers. Returns true while an interrupt has not yet reached the guest. */
bool qemu_interrupting(void);

/* Reads one message of an x-pci-proxy-dev. Returns 1 for an access to answer, -1 at its end. */
int proxy_receive(int proxy, struct access *access);
void proxy_answer(int proxy, uint64_t value);

#endif
