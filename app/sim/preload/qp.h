/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for raw packet QPs and hash QPs. */
#ifndef SIM_QP_H
#define SIM_QP_H

#include "command.h"

command_handler create_qp, create_qp_ex, modify_qp, query_qp, destroy_qp;

#endif
