/* SPDX-License-Identifier: BSD-3-Clause */
/* The NIC's steering objects: a rule sends frames to a TIR, which hashes them over an RQT of RQs.
 */
#ifndef RDMAPMD_NIC_STEER_H
#define RDMAPMD_NIC_STEER_H

#include "device.h"
#include "match.h"

#define RDMAPMD_RSS_KEY_LEN 40u

struct rdmapmd_tir_attr {
	uint32_t fields; /* enum ibv_rx_hash_fields */
	uint16_t rqt_size;
	uint8_t tunnel;
	bool loopback;
	uint8_t key[RDMAPMD_RSS_KEY_LEN];
};

/* Verbs calls a TIR a hash QP. */
struct rdmapmd_hash_qp {
	struct ibv_rwq_ind_table *rqt;
	struct ibv_qp *qp;
};

/* Destroying also undoes a creation that failed half-way. */
int rdmapmd_tir_create(const char *name, struct rdmapmd_device *device,
		       const struct rdmapmd_tir_attr *attr, struct ibv_wq **wqs,
		       struct rdmapmd_hash_qp *tir);
void rdmapmd_tir_destroy(const char *name, struct rdmapmd_hash_qp *tir);

/* Linux merges rules with one key, and gives each a copy of the frame. */
struct rdmapmd_rule_key {
	uint8_t priority;
	bool copy; /* the frame goes on */
	struct rdmapmd_match match;
};

#define RDMAPMD_LAST_PRIORITY 15u

enum rdmapmd_fate {
	RDMAPMD_TO_TIR,
	RDMAPMD_DROP,
	RDMAPMD_TO_KERNEL /* past all later rules, of every process */
};

struct rdmapmd_rule_actions {
	enum rdmapmd_fate fate;
	uint32_t tag;
	struct ibv_counters *counter;
};

/* A verbs rule where verbs can say it, and else an mlx5dv matcher rule. */
struct rdmapmd_nic_rule {
	struct ibv_flow *flow;
	struct mlx5dv_flow_matcher *matcher;
};

/* Where rules go, and why the last one was refused: NULL if its errno is all that is known. */
struct rdmapmd_tables {
	const char *name;
	struct rdmapmd_device *device;
	uint8_t port;
	bool has_vports; /* the device has a verbs port for each */
	const char *why;
};

/* Can the rule work? If it needs a matcher, @ask tries the firmware with one that takes no frame.
 */
int rdmapmd_rule_check(struct rdmapmd_tables *tables, const struct rdmapmd_rule_key *key,
		       enum rdmapmd_fate fate, bool counts, bool ask);
/* This logs nothing. Without a TIR, it makes a matcher rule. */
int rdmapmd_rule_create(struct rdmapmd_tables *tables, const struct rdmapmd_rule_key *key,
			const struct rdmapmd_rule_actions *actions,
			const struct rdmapmd_hash_qp *tir, struct rdmapmd_nic_rule *rule);
void rdmapmd_rule_destroy(const struct rdmapmd_tables *tables, struct rdmapmd_nic_rule *rule);

/* These log nothing. A counter holds packets and bytes, and is readable while a rule uses it. */
int rdmapmd_counter_create(struct rdmapmd_device *device, struct ibv_counters **counter);
int rdmapmd_counter_read(struct ibv_counters *counter, uint64_t counts[2]);
void rdmapmd_counter_destroy(const char *name, struct ibv_counters *counter);

#endif
