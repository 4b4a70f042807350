/* SPDX-License-Identifier: BSD-3-Clause */

/* What firmware says that the NIC can do. */
#ifndef SIM_PCI_CAPS_H
#define SIM_PCI_CAPS_H

#include "function.h"

#define LOG_MAX_UNICAST 8
#define LOG_MAX_MULTICAST 9

command_handler query_hca_cap, query_adapter;

#endif
