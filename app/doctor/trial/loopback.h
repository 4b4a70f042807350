/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef LOOPBACK_H
#define LOOPBACK_H

#include "rig.h"

/*
 * Sends at least that many frames, of mixed sizes and with the offloads of the rig's setup, and
 * compares each byte that comes back with a frame built in software.
 */
bool loopback_run(struct rig *rig, unsigned int frames);

#endif
