/* SPDX-License-Identifier: BSD-3-Clause */
#include "ops.h"

#include "ethdev.h"
#include "filter.h"
#include "flow/flow.h"
#include "info.h"
#include "link.h"
#include "report.h"
#include "rss.h"
#include "rx.h"
#include "rx_interrupt.h"
#include "serial.h"
#include "stats.h"
#include "tx.h"
#include "xstats.h"

struct eth_dev_ops rdmapmd_primary_ops;

void
rdmapmd_ops_fill(struct eth_dev_ops *ops, bool primary)
{
	rdmapmd_info_ops(ops);
	rdmapmd_stats_ops(ops);
	rdmapmd_xstats_ops(ops);
	rdmapmd_report_ops(ops);
	rdmapmd_rx_ops(ops, primary);
	rdmapmd_tx_ops(ops, primary);
	rdmapmd_rx_interrupt_ops(ops, primary);
	rdmapmd_link_ops(ops, primary);
	rdmapmd_rss_ops(ops, primary);
	if (primary) {
		rdmapmd_life_ops(ops);
		rdmapmd_filter_ops(ops);
		ops->flow_ops_get = rdmapmd_flow_ops_get;
	}
	rdmapmd_ops_serialize(ops, primary);
}

RTE_INIT(rdmapmd_fill_primary_ops)
{
	rdmapmd_ops_fill(&rdmapmd_primary_ops, true);
}
