/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "loopback.h"
#include "trial.h"

/* Enough to take both rings round twice. */
#define FRAMES (2 * RING_SIZE + 64)

#define TSO (TX(IPV4_CKSUM) | TX(TCP_CKSUM) | TX(TCP_TSO) | TX(MULTI_SEGS))

static bool
try_format(struct rig *rig)
{
	struct rte_eth_burst_mode rx = {0}, tx = {0};
	bool passed = loopback_run(rig, FRAMES) &&
		      rig_pass(rig, "%" PRIu64 " frames", rig->frames_checked);
	const char *outcome = strdupa(rig->detail);

	rte_eth_rx_burst_mode_get(rig->port, 0, &rx);
	rte_eth_tx_burst_mode_get(rig->port, 0, &tx);
	rig_pass(rig, "%s (Rx %s; Tx %s)", outcome, rx.info, tx.info);
	return passed;
}

const struct trial format_trials[] = {
	{"defaults", try_format},
	{"fast free", try_format, {.tx_offloads = TX(MBUF_FAST_FREE)}},
	{"no compression", try_format, {",rxq_cqe_comp_en=0"}},
	{"no eMPW", try_format, {",txq_mpw_en=0"}},
	{"inline", try_format, {",txqs_min_inline=0"}},
	{"striding", try_format, {",mprq_en=1,rxqs_min_mprq=1"}, .capability = "striding-rx"},
	{"segments", try_format, {"", RX(SCATTER), TX(MULTI_SEGS)}},
	{"RSS", try_format, {"", RX(RSS_HASH)}},
	{"UDP checksums", try_format, {"", RX(CHECKSUM), TX(IPV4_CKSUM) | TX(UDP_CKSUM)}},
	{"TCP checksums", try_format, {"", RX(CHECKSUM), TX(IPV4_CKSUM) | TX(TCP_CKSUM)}},
	{"VLAN", try_format, {"", RX(VLAN_STRIP), TX(VLAN_INSERT)}},
	{"keep CRC", try_format, {"", RX(KEEP_CRC)}},
	{"timestamps", try_format, {"", RX(TIMESTAMP)}},
	{"TSO", try_format, {"", 0, TSO}},
	{"VXLAN checksums",
	 try_format,
	 {"", 0, TX(OUTER_IPV4_CKSUM) | TX(IPV4_CKSUM) | TX(UDP_CKSUM), TUNNEL_VXLAN}},
	{"VXLAN TSO",
	 try_format,
	 {"", 0, TSO | TX(OUTER_IPV4_CKSUM) | TX(VXLAN_TNL_TSO), TUNNEL_VXLAN}},
	{"GRE TSO", try_format, {"", 0, TSO | TX(OUTER_IPV4_CKSUM) | TX(GRE_TNL_TSO), TUNNEL_GRE}},
	{0},
};
