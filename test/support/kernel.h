/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's interface sim0, read and changed behind the driver's back. */
#ifndef KERNEL_H
#define KERNEL_H

#include "harness.h"

struct interface_state {
	uint32_t mtu;
	uint32_t promiscuity;
	struct rte_ether_addr address;
	bool up;
	bool rx_pause;
	bool tx_pause;
};

struct interface_state interface_state(void);
void assert_interface_state(const struct interface_state *expected);
void interface_set_mtu(uint16_t mtu);
void interface_set_pause(bool rx, bool tx);
void interface_set_up(bool up);

#endif
