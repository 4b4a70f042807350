/* SPDX-License-Identifier: BSD-3-Clause */

/* Ways in which kernels and firmware differ, or might: each has a name and a line of --help. */
#ifndef SIM_QUIRK_H
#define SIM_QUIRK_H

/* What real hosts lack, and readings of the sources with which a driver must cope. */
#define HOST_QUIRKS(X)                                                                           \
	X(NO_RDMA_NETLINK, "no-rdma-netlink", "its socket cannot be opened")                     \
	X(NO_RAW_CLOCK, "no-raw-clock", "the raw clock cannot be mapped, as with 64 KiB pages")  \
	X(FUTURE_NIC, "future-nic", "verbs gives the PCI id of a ConnectX-9")                    \
	X(NO_DEVX, "no-devx", "firmware has no DevX, so even QUERY_HCA_CAP fails")               \
	X(NO_MULTI_PATH_TIRS, "no-multi-path-tirs", "DONT_TRAP and DEFAULT_MISS are refused")    \
	X(NO_FLEX_PARSER, "no-flex-parser", "ICMP, Geneve, GTP, MPLS and GPE are refused")       \
	X(STRICT_SQ_STATE, "strict-sq-state", "after a send error, a reset needs a query first") \
	X(OWN_ADDRESS_LOOPBACK, "own-address-loopback", "only the port's addresses loop back")

/* Each breaks one of the assumptions that doc/witness.md lists. */
#define BREAKING_QUIRKS(X)                                                                       \
	X(SILENT_NOP, "silent-nop", "a NOP gives no completion")                                 \
	X(NO_ERROR_FLUSH, "no-error-flush", "a QP that is moved to ERR flushes nothing")         \
	X(STUCK_SQ_ERROR, "stuck-sq-error", "a QP cannot be reset after a send error")           \
	X(STUCK_WQ_ERROR, "stuck-wq-error", "a work queue in error cannot be reset")             \
	X(DEAD_STOPPED_WQ, "dead-stopped-wq", "a healthy work queue that is reset stays dead")   \
	X(FIXED_VLAN_STRIP, "fixed-vlan-strip", "a change of VLAN stripping is lost")            \
	X(IGNORED_RATE, "ignored-rate", "a send queue's rate limit is not applied")              \
	X(STRICT_SOFTWARE_PARSER, "strict-software-parser", "checksums need IP behind Ethernet") \
	X(DONT_TRAP_TRAPS, "dont-trap-traps", "a DONT_TRAP rule keeps the frame")                \
	X(REVERSED_GROUPS, "reversed-groups", "a table's flow groups are searched last first")   \
	X(MISS_DROPS, "miss-drops", "DEFAULT_MISS drops the frame")                              \
	X(MULTICAST_LAST, "multicast-last", "any multicast spec puts a rule in the last table")  \
	X(BLIND_VXLAN_GPE, "blind-vxlan-gpe", "VXLAN-GPE's fields are not compared")             \
	X(BLIND_MPLS, "blind-mpls", "MPLS labels are not compared")                              \
	X(BLIND_IP_IN_IP, "blind-ip-in-ip", "the inner headers of IP in IP are not compared")    \
	X(BLIND_ESP_IN_UDP, "blind-esp-in-udp", "the SPI of ESP in UDP is not compared")         \
	X(BLIND_SECOND_VLAN, "blind-second-vlan", "a second VLAN tag is not compared")           \
	X(BLIND_NO_VLAN, "blind-no-vlan", "the absence of VLAN tags is not compared")            \
	X(BLIND_VPORT_TAG, "blind-vport-tag", "a matcher rule sees the frames of every vport")   \
	X(BLIND_SOURCE_SQN, "blind-source-sqn", "an egress rule acts on every queue's frames")   \
	X(SKIPPED_COPY, "skipped-copy", "a rewrite does not copy one field to another")          \
	X(WHOLE_PAIR_HASH, "whole-pair-hash", "one address or port of a pair hashes both")       \
	X(NO_SPI_HASH, "no-spi-hash", "ESP's SPI is left out of the hash")                       \
	X(WAIT_OTHER_CLOCK, "wait-other-clock", "WAIT compares a clock that is 2 s ahead")

#define QUIRKS(X) HOST_QUIRKS(X) BREAKING_QUIRKS(X)

enum quirk {
#define QUIRK_ID(id, name, help) QUIRK_##id,
	QUIRKS(QUIRK_ID)
#undef QUIRK_ID
};

#endif
