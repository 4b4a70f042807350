/* SPDX-License-Identifier: BSD-3-Clause */

/* QUERY_HCA_CAP: what firmware says that the NIC can do. */
#ifndef SIM_HCA_CAP_H
#define SIM_HCA_CAP_H

#include <stdint.h>

#define OPCODE_QUERY_HCA_CAP 0x100
/* The sizes of that command and of its answer. */
#define QUERY_HCA_CAP_IN 16
#define QUERY_HCA_CAP_OUT (16 + 4096)

/* Answers it for the function of that port, into zeroed memory. */
void hca_cap_query(unsigned int port, const uint8_t *in, uint8_t *out);

#endif
