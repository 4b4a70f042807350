/* SPDX-License-Identifier: BSD-3-Clause */

/* Send and receive queues, and the QPs, work queues and tables that are made of them. */
#ifndef SIM_QUEUE_H
#define SIM_QUEUE_H

#include "cq.h"

#define SEGMENT_SIZE 16
#define BLOCK_SIZE 64

enum queue_state {
	QUEUE_RESET,
	QUEUE_READY,
	QUEUE_ERROR
};

/* What the model noted of a descriptor at its doorbell, while reads are delayed. */
struct sighting {
	uint64_t due;
	uint64_t digest; /* 0: none was taken. */
};

/* Blocks in [done, posted) were announced by a doorbell. Both counters run free and wrap. */
struct send_queue {
	struct ring ring;
	struct cq *cq;
	const struct object *owner;
	const struct object *pd;
	struct doorbell_page *page;
	uint32_t user_index;
	enum queue_state state;
	uint16_t posted;
	uint16_t done;
	bool error_reported;
	struct sighting *sightings;
};

struct receive_queue {
	struct ring ring;
	struct cq *cq;
	const struct object *owner;
	const struct object *pd;
	uint32_t user_index;
	enum queue_state state;
	uint16_t done;
	bool strip_vlan;
	bool keep_crc;

	/* A striding queue packs many frames into each descriptor's buffer. */
	uint32_t strides; /* 0: not striding. */
	uint32_t stride_size;
	uint32_t strides_used;
	uint8_t shift;
};

struct wq {
	struct object object;
	struct receive_queue queue;
	uint32_t state; /* As the kernel knows it: it does not hear of the NIC's errors. */
};

struct table {
	struct object object;
	uint32_t size;
	struct wq *entries[];
};

/* A hash QP has a table and no queues. */
struct qp {
	struct object object;
	uint32_t state;
	struct send_queue send;
	struct receive_queue receive;
	int fixed_register; /* -1 if its page was allocated by ioctl. */
	uint8_t hears_own;
	bool tunnel_offloads;

	struct table *table;
	uint64_t hash_fields;
	uint8_t key[TOEPLITZ_KEY_SIZE];
};

/* Takes what the doorbell record announces. */
void send_queue_ring(struct send_queue *queue);

/* Each returns how many descriptors it handled or still holds. */
unsigned int send_queue_run(struct send_queue *queue);
unsigned int receive_queue_flush(struct receive_queue *queue);

void send_queue_set_state(struct send_queue *queue, enum queue_state state);
void receive_queue_set_state(struct receive_queue *queue, enum queue_state state);

/* Pins a receive ring, whose entries are 1 << shift bytes long. */
int receive_queue_pin(struct receive_queue *queue, uint32_t count, uint32_t shift, uint64_t buffer,
		      uint64_t record);

enum reception {
	RECEIVED,
	RECEPTION_NO_BUFFER,
	RECEPTION_LOST
};

/* Counts every outcome but RECEPTION_NO_BUFFER, after which the caller may try again. */
enum reception qp_receive(struct qp *qp, const struct packet *packet, uint32_t tag);

#endif
