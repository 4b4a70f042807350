/* SPDX-License-Identifier: BSD-3-Clause */

/* A receive queue at work: from a steered frame to the buffers and the completion. */
#ifndef SIM_RECEIVE_H
#define SIM_RECEIVE_H

#include "classify.h"

struct receive_queue {
	/* The front end sets these, and zeroes the rest. */
	struct ring ring;
	struct cq *cq;
	struct port *port;
	uint32_t number;
	uint32_t pd;
	uint32_t user_index;
	bool strip_vlan;
	bool keep_crc;
	bool pad_end;
	bool sums_frames; /* Its reader uses the completion's checksum even without compression. */
	/* A striding queue packs many frames into each descriptor's buffer. */
	uint32_t strides; /* 0: not striding. */
	uint32_t stride_size;
	uint8_t shift;

	enum queue_state state;
	uint16_t done;
	uint32_t strides_used;
};

/* Where steering sends a frame. A direct TIR is a table of one queue. */
struct tir {
	struct rss rss;
	struct receive_queue **queues; /* The RQT. */
	uint32_t size;		       /* A power of two. */
};

enum reception {
	RECEIVED,
	RECEPTION_NO_BUFFER,
	RECEPTION_LOST
};

/* Counts every outcome but RECEPTION_NO_BUFFER, after which the caller may try again. */
enum reception tir_receive(const struct tir *tir, const struct packet *packet, uint32_t tag);

/* Returns how many descriptors it flushed. */
unsigned int receive_queue_flush(struct receive_queue *queue);

void receive_queue_set_state(struct receive_queue *queue, enum queue_state state);

#endif
