/* SPDX-License-Identifier: BSD-3-Clause */
/* The objects that a rule's actions name: counters, and edits of the frame. They log nothing. */
#ifndef RDMAPMD_NIC_ACTION_H
#define RDMAPMD_NIC_ACTION_H

#include "steer.h"

struct rdmapmd_counter {
	struct ibv_counters *verbs;
	unsigned int rules; /* Linux reads it only while one uses it */
	uint64_t counts[2]; /* packets and bytes, as last read */
};

/* Destroying also undoes a creation that failed. */
int rdmapmd_counter_create(struct rdmapmd_tables *tables, struct rdmapmd_counter *counter);
int rdmapmd_counter_read(struct rdmapmd_counter *counter);
void rdmapmd_counter_destroy(const struct rdmapmd_tables *tables, struct rdmapmd_counter *counter);

/* The fields that a rewrite can change: Linux's MLX5_ACTION_IN_FIELD_OUT_*. */
enum hw_rewrite_field {
	HW_SET_SRC_MAC = 0x1, /* its first four bytes; the next field has the other two */
	HW_SET_DST_MAC = 0x4,
	HW_SET_DSCP = 0x6,
	HW_SET_TCP_SRC = 0x8,
	HW_SET_TCP_DST = 0x9,
	HW_SET_TTL = 0xa,
	HW_SET_UDP_SRC = 0xb,
	HW_SET_UDP_DST = 0xc,
	HW_SET_IPV6_SRC = 0xd, /* its first four bytes; three more fields follow */
	HW_SET_IPV6_DST = 0x11,
	HW_SET_IPV4_SRC = 0x15,
	HW_SET_IPV4_DST = 0x16,
	HW_SET_HOP_LIMIT = 0x47,
};

/* net_mlx5's MLX5_ROOT_TBL_MODIFY_NUM and MLX5_ENCAP_MAX_LEN. */
#define RDMAPMD_MAX_REWRITES 16u
#define RDMAPMD_MAX_ENCAP 132u

enum rdmapmd_edit_kind {
	RDMAPMD_EDIT_NONE,
	RDMAPMD_REWRITE,
	RDMAPMD_DECAP_L2, /* leave the frame that the tunnel carries */
	RDMAPMD_DECAP_L3, /* leave the packet that it carries, behind the given Ethernet header */
	RDMAPMD_ENCAP_L2, /* put the given headers before the frame */
	RDMAPMD_ENCAP_L3, /* put them in place of its Ethernet header */
};

/* What an edit does. Start from zeroes. */
struct rdmapmd_edit_attr {
	uint8_t kind;
	bool egress;
	uint8_t size;
	uint8_t bytes[RDMAPMD_MAX_ENCAP];
};

enum rdmapmd_rewrite_op {
	RDMAPMD_SET_FIELD = 1,
	RDMAPMD_ADD_TO_FIELD, /* the whole of it */
	RDMAPMD_COPY_FIELD,
};

/* One command of a rewrite. It works on the @width bits below bit @end of a field. */
struct rdmapmd_rewrite {
	enum rdmapmd_rewrite_op op;
	struct rdmapmd_rewrite_bits {
		uint32_t field;
		uint32_t end;
	} to, from;
	uint32_t width;
	uint32_t value;
};

/* False if the rewrite is full. */
bool rdmapmd_rewrite_append(struct rdmapmd_edit_attr *attr, const struct rdmapmd_rewrite *command);

struct rdmapmd_edit {
	struct rdmapmd_edit_attr attr;
	unsigned int users;
	struct ibv_flow_action *verbs;
};

/* Equal edits are one object. RDMAPMD_EDIT_NONE gives NULL. */
int rdmapmd_edit_get(struct rdmapmd_tables *tables, const struct rdmapmd_edit_attr *attr,
		     struct rdmapmd_edit **edit);
void rdmapmd_edit_put(struct rdmapmd_tables *tables, struct rdmapmd_edit *edit);

#endif
