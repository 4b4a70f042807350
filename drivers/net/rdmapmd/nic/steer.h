/* SPDX-License-Identifier: BSD-3-Clause */
/* Where rules send frames: a TIR hashes each frame, and looks its RQ up in an RQT. */
#ifndef RDMAPMD_NIC_STEER_H
#define RDMAPMD_NIC_STEER_H

#include "device.h"
#include "rq.h"

#define RDMAPMD_RSS_KEY_LEN 40u

/* A port's way into the NIC's steering tables. */
struct rdmapmd_tables {
	const char *name;
	struct rdmapmd_device *device;
	uint8_t port;
	bool has_vports; /* the device has a verbs port for each */
	const char
		*why; /* the last object was refused, or NULL if its errno is all that is known */
	void *edits;  /* a search.h tree, which nic/action.c keeps */

	/* An RQ that is never started, and so drops all that it is sent. */
	struct {
		unsigned int users;
		struct ibv_cq *cq;
		struct ibv_wq *wq;
	} sink;
};

/* Each destination field has the bit after its source field. */
enum rdmapmd_hash_field {
	RDMAPMD_HASH_IPV4_SRC = IBV_RX_HASH_SRC_IPV4,
	RDMAPMD_HASH_IPV6_SRC = IBV_RX_HASH_SRC_IPV6,
	RDMAPMD_HASH_TCP_SRC = IBV_RX_HASH_SRC_PORT_TCP,
	RDMAPMD_HASH_UDP_SRC = IBV_RX_HASH_SRC_PORT_UDP,
	RDMAPMD_HASH_SPI = IBV_RX_HASH_IPSEC_SPI,
};
#define RDMAPMD_HASH_INNER ((uint32_t)IBV_RX_HASH_INNER)

struct rdmapmd_tir_attr {
	uint32_t fields; /* RDMAPMD_HASH_* */
	uint16_t rqt_size;
	uint8_t tunnel;
	bool loopback;
	uint8_t key[RDMAPMD_RSS_KEY_LEN];
};

/* Verbs calls a TIR a hash QP. */
struct rdmapmd_hash_qp {
	struct ibv_rwq_ind_table *rqt;
	struct ibv_qp *qp;
	bool uses_sink;
};

/* A NULL among @rqs drops its share. Destroying also undoes a creation that failed half-way. */
int rdmapmd_tir_create(struct rdmapmd_tables *tables, const struct rdmapmd_tir_attr *attr,
		       const struct rdmapmd_rq *const *rqs, struct rdmapmd_hash_qp *tir);
void rdmapmd_tir_destroy(struct rdmapmd_tables *tables, struct rdmapmd_hash_qp *tir);

#endif
