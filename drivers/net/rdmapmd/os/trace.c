/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_trace_point_register.h>

#include "trace.h"

RTE_TRACE_POINT_REGISTER(rdmapmd_trace_op, pmd.net.rdmapmd.op)
RTE_TRACE_POINT_REGISTER(rdmapmd_trace_upcall, pmd.net.rdmapmd.upcall)
RTE_TRACE_POINT_REGISTER(rdmapmd_trace_rx_doorbell, pmd.net.rdmapmd.rx_doorbell)
RTE_TRACE_POINT_REGISTER(rdmapmd_trace_tx_doorbell, pmd.net.rdmapmd.tx_doorbell)
