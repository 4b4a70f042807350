/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include <linux/pci_regs.h>

#define EXPRESS 0x60
#define MSIX 0x9c
#define MSIX_PENDING 0x5000
#define SRIOV 0x100
#define CLASS_ETHERNET 0x020000
#define CLASS_OTHER 0xff0000
#define MULTIFUNCTION 0x80
/* QEMU's own range of ids, in which this one belongs to no driver. */
#define DOORBELL_ID 0x10f01af4
#define DOORBELL_BAR_SIZE 4096
#define LINK_GEN3_X16 (PCI_EXP_LNKSTA_CLS_8_0GB | 16 << PCI_EXP_LNKSTA_NLW_SHIFT)

enum {
	ENTRY_ADDRESS,
	ENTRY_ADDRESS_HIGH,
	ENTRY_DATA,
	ENTRY_CONTROL
};

/* Both ends are little-endian: the guest is x86-64, and runs this machine's programs. */
static void
define(struct function *function, unsigned int offset, size_t size, uint32_t value,
       uint32_t writable)
{
	memcpy(function->config + offset, &value, size);
	memcpy(function->writable + offset, &writable, size);
}

static void
define_header(struct function *function, uint32_t id, uint32_t class, uint32_t bar_size)
{
	define(function, PCI_VENDOR_ID, 4, id, 0);
	define(function, PCI_COMMAND, 2, 0,
	       PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
	define(function, PCI_CLASS_REVISION, 4, class << 8, 0);
	define(function, PCI_HEADER_TYPE, 1, MULTIFUNCTION, 0);
	define(function, PCI_BASE_ADDRESS_0, 4, 0, -bar_size);
	define(function, PCI_SUBSYSTEM_VENDOR_ID, 4, id, 0);
}

/* The proxy has only 256 bytes, so this capability lies in RAM. Its VFs have no BAR. */
static void
define_sriov(const struct function *function)
{
	uint8_t *space = guest_memory(EXTENDED_CONFIG + (function->number << PAGE_SHIFT), 4096);
	uint16_t *words = (uint16_t *)(space + SRIOV);

	memcpy(space, function->config, CONFIG_SIZE);
	words[0] = PCI_EXT_CAP_ID_SRIOV;
	words[1] = 1;
	words[PCI_SRIOV_INITIAL_VF / 2] = shared->config.representors;
	words[PCI_SRIOV_TOTAL_VF / 2] = shared->config.representors;
	words[PCI_SRIOV_FUNC_LINK / 2] = function->number;
	words[PCI_SRIOV_VF_OFFSET / 2] = vport_port(function, 1) - function->number;
	words[PCI_SRIOV_VF_STRIDE / 2] = 1;
	words[PCI_SRIOV_VF_DID / 2] = nic_profile()->vf_device_id;
	words[PCI_SRIOV_SUP_PGSIZE / 2] = 1;
}

void
config_init_nic(struct function *function)
{
	uint32_t device = nic_device_id();

	define_header(function, device << 16 | VENDOR_MELLANOX, CLASS_ETHERNET, BAR_SIZE);
	define(function, PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	define(function, PCI_CAPABILITY_LIST, 1, EXPRESS, 0);

	define(function, EXPRESS, 2, MSIX << 8 | PCI_CAP_ID_EXP, 0);
	define(function, EXPRESS + PCI_EXP_FLAGS, 2, 2, 0);
	define(function, EXPRESS + PCI_EXP_DEVCAP, 4, 2, 0);
	define(function, EXPRESS + PCI_EXP_DEVCTL, 2,
	       PCI_EXP_DEVCTL_READRQ_512B | PCI_EXP_DEVCTL_RELAX_EN, INT16_MAX);
	define(function, EXPRESS + PCI_EXP_LNKCAP, 4, LINK_GEN3_X16, 0);
	define(function, EXPRESS + PCI_EXP_LNKSTA, 2, LINK_GEN3_X16, 0);
	define(function, EXPRESS + PCI_EXP_LNKCAP2, 4,
	       PCI_EXP_LNKCAP2_SLS_2_5GB | PCI_EXP_LNKCAP2_SLS_5_0GB | PCI_EXP_LNKCAP2_SLS_8_0GB,
	       0);

	define(function, MSIX, 2, PCI_CAP_ID_MSIX, 0);
	define(function, MSIX + PCI_MSIX_FLAGS, 2, MSIX_VECTORS - 1,
	       PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	define(function, MSIX + PCI_MSIX_TABLE, 4, MSIX_TABLE, 0);
	define(function, MSIX + PCI_MSIX_PBA, 4, MSIX_PENDING, 0);
	for (unsigned int i = 0; i < MSIX_VECTORS; i++)
		function->msix[i][ENTRY_CONTROL] = PCI_MSIX_ENTRY_CTRL_MASKBIT;
	if (shared->config.host == HOST_SWITCHDEV)
		define_sriov(function);
}

void
config_init_doorbell(struct function *function)
{
	define_header(function, DOORBELL_ID, CLASS_OTHER, DOORBELL_BAR_SIZE);
}

void
config_init_idle_vf(struct function *function)
{
	define_header(function, UINT32_MAX, CLASS_ETHERNET, 0);
}

static void
send_pending(struct function *function)
{
	uint16_t flags;

	memcpy(&flags, function->config + MSIX + PCI_MSIX_FLAGS, sizeof(flags));
	if ((flags & (PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL)) != PCI_MSIX_FLAGS_ENABLE)
		return;
	for (unsigned int vector = 0; vector < MSIX_VECTORS; vector++) {
		const uint32_t *entry = function->msix[vector];

		if (!(function->pending_vectors >> vector & 1) ||
		    (entry[ENTRY_CONTROL] & PCI_MSIX_ENTRY_CTRL_MASKBIT))
			continue;
		function->pending_vectors &= ~(1U << vector);
		qemu_interrupt((uint64_t)entry[ENTRY_ADDRESS_HIGH] << 32 | entry[ENTRY_ADDRESS],
			       entry[ENTRY_DATA]);
	}
}

uint64_t
config_access(struct function *function, const struct access *access)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < access->size && access->address + i < CONFIG_SIZE; i++) {
		uint8_t *byte = &function->config[access->address + i];
		uint8_t mask = access->write ? function->writable[access->address + i] : 0;

		*byte = (*byte & ~mask) | (access->value >> 8 * i & mask);
		value |= (uint64_t)*byte << 8 * i;
	}
	send_pending(function);
	return access->write ? 0 : value;
}

uint32_t
config_bar_offset(const struct function *function, uint64_t address)
{
	uint32_t base;

	memcpy(&base, function->config + PCI_BASE_ADDRESS_0, sizeof(base));
	return address - base;
}

uint32_t
msix_access(struct function *function, uint32_t offset, const struct access *access)
{
	uint32_t *word = &function->msix[offset / PCI_MSIX_ENTRY_SIZE][offset / 4 % 4];

	if (access->write) {
		*word = access->value;
		send_pending(function);
	}
	return *word;
}

void
msix_raise(struct function *function, unsigned int vector)
{
	function->pending_vectors |= 1U << vector;
	send_pending(function);
}
