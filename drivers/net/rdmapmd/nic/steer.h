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
	uint8_t tunnel; /* enum rdmapmd_tunnel */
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
	struct rdmapmd_match match;
	uint8_t priority;
	bool copy; /* the frame goes on */
};

struct rdmapmd_rule_actions {
	struct ibv_counters *counter;
	uint32_t tag;
	bool drop;
};

int rdmapmd_rule_create(const char *name, uint8_t port, const struct rdmapmd_rule_key *key,
			const struct rdmapmd_rule_actions *actions,
			const struct rdmapmd_hash_qp *tir, struct ibv_flow **rule);
void rdmapmd_rule_destroy(const char *name, struct ibv_flow *rule);

/* These log nothing. A counter holds packets and bytes, and is readable while a rule uses it. */
int rdmapmd_counter_create(struct rdmapmd_device *device, struct ibv_counters **counter);
int rdmapmd_counter_read(struct ibv_counters *counter, uint64_t counts[2]);
void rdmapmd_counter_destroy(const char *name, struct ibv_counters *counter);

#endif
