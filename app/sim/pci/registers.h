/* SPDX-License-Identifier: BSD-3-Clause */

/* The physical port's registers: MTU, state, speed, pause, FEC, counters and the module. */
#ifndef SIM_REGISTERS_H
#define SIM_REGISTERS_H

#include "function.h"

command_handler access_register;

#endif
