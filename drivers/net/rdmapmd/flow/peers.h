/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a port settles with the other ports on its device, in any process. Each says what it wants
 * by locks on the device's directory in sysfs, which end with its process.
 */
#ifndef RDMAPMD_FLOW_PEERS_H
#define RDMAPMD_FLOW_PEERS_H

#include "rule.h"

int rdmapmd_peers_join(struct rdmapmd_port *port);
void rdmapmd_peers_leave(struct rdmapmd_port *port);

/*
 * Take charge of the frames that the port's filters may want. Returns 0, or 1 if another port is
 * in charge of some, so that this one must stand by, or a logged negative errno.
 */
int rdmapmd_peers_take_charge(struct rdmapmd_port *port);
/* A gate would take frames from a standby. False if there is one; else none can come. */
bool rdmapmd_peers_use_gate(struct rdmapmd_port *port, bool on);
void rdmapmd_peers_resign(struct rdmapmd_port *port);

/*
 * Returns what other ports leave of all that flow/priority.h names. They then wait until this port
 * has said what it holds.
 */
uint16_t rdmapmd_peers_offer(struct rdmapmd_port *port);
void rdmapmd_peers_hold(struct rdmapmd_port *port, uint16_t held);

/*
 * Reserve a table and match, by their hash, so that Linux merges no two rules. With @shared the
 * other ports count too. Returns 0, -EEXIST if another port has it, -EADDRINUSE if this port has it
 * or another might, or -ENOMEM.
 */
int rdmapmd_peers_reserve(struct rdmapmd_port *port, uint64_t hash, bool shared);
void rdmapmd_peers_unreserve(struct rdmapmd_port *port, uint64_t hash, bool shared);

#endif
