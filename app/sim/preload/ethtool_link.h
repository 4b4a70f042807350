/* SPDX-License-Identifier: BSD-3-Clause */

/* The ethtool commands about the physical port: speed, pause frames, FEC and the module. */
#ifndef SIM_ETHTOOL_LINK_H
#define SIM_ETHTOOL_LINK_H

#define ETHTOOL_ASK_KERNEL 1

/* Returns 0, -errno, or ETHTOOL_ASK_KERNEL for any other command. */
int ethtool_link_run(unsigned int number, void *request);

#endif
