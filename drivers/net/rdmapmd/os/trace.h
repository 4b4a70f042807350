/* SPDX-License-Identifier: BSD-3-Clause */
/* The trace points. Those of the bursts are compiled out by default. */
#ifndef RDMAPMD_OS_TRACE_H
#define RDMAPMD_OS_TRACE_H

#include <rte_trace_point.h>

#ifdef RDMAPMD_TRACE_BURSTS
#define RDMAPMD_BURST_TRACE_POINT RTE_TRACE_POINT
#else
#define RDMAPMD_BURST_TRACE_POINT RTE_TRACE_POINT_FP
#endif

/* clang-format off */
/* A control operation has returned. */
RTE_TRACE_POINT(rdmapmd_trace_op,
	RTE_TRACE_POINT_ARGS(uint16_t port_id, const char *op, int result),
	rte_trace_point_emit_u16(port_id);
	rte_trace_point_emit_string(op);
	rte_trace_point_emit_int(result);
)

/* What a burst asked of the control path: "pin", "reset_rxq" or "reset_txq". */
RTE_TRACE_POINT(rdmapmd_trace_upcall,
	RTE_TRACE_POINT_ARGS(uint16_t port_id, uint16_t queue_id, const char *call, int result),
	rte_trace_point_emit_u16(port_id);
	rte_trace_point_emit_u16(queue_id);
	rte_trace_point_emit_string(call);
	rte_trace_point_emit_int(result);
)

/* Receive WQEs up to @posted went to the NIC, and CQEs up to @cqes back to it. */
RDMAPMD_BURST_TRACE_POINT(rdmapmd_trace_rx_doorbell,
	RTE_TRACE_POINT_ARGS(uint16_t port_id, uint16_t queue_id, uint32_t posted, uint32_t cqes),
	rte_trace_point_emit_u16(port_id);
	rte_trace_point_emit_u16(queue_id);
	rte_trace_point_emit_u32(posted);
	rte_trace_point_emit_u32(cqes);
)

/* WQEBBs up to @posted went to the NIC, which had completed those up to @done. */
RDMAPMD_BURST_TRACE_POINT(rdmapmd_trace_tx_doorbell,
	RTE_TRACE_POINT_ARGS(uint16_t port_id, uint16_t queue_id, uint32_t posted, uint32_t done),
	rte_trace_point_emit_u16(port_id);
	rte_trace_point_emit_u16(queue_id);
	rte_trace_point_emit_u32(posted);
	rte_trace_point_emit_u32(done);
)
/* clang-format on */

#endif
