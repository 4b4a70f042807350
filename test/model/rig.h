/* SPDX-License-Identifier: BSD-3-Clause */

/* Bare queues over libmlx5, with which a test can break one rule at a time on the stepped model. */
#ifndef TEST_MODEL_RIG_H
#define TEST_MODEL_RIG_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>
#include <infiniband/mlx5dv.h>

#include "rdmapmd_sim.h"

#define PAGE ((size_t)getpagesize())
#define BUFFER_SIZE 2048
#define DEVICE_MEMORY (256 * PAGE)
#define FRAME_SIZE 60
#define OPCODE_EMPW 0x29
#define COMPLETE_ON_FIRST_ERROR (1 << 2)

#define STATE void **state __attribute__((unused))
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

/* The call must return NULL and set that errno. */
#define assert_refused(call, error)             \
	do {                                    \
		errno = 0;                      \
		assert_null(call);              \
		assert_int_equal(errno, error); \
	} while (0)

/* How far one of port 0's counters has risen during this test. */
#define RISE(counter) (rdmapmd_sim_counters(0).counter - counters_at_start.counter)

extern struct rdmapmd_sim_counters counters_at_start;

/* A context with a PD, and memory that is registered for writing. */
struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	uint8_t *memory;
};

/* Port 0's. Each test starts with it open, and with that port's frames captured. */
extern struct device nic;

/* The verbs port on which QPs start and rules are made. Each test starts with 1. */
extern uint8_t rig_port;

int rig_setup(void **state);

/* Destroys what the test owns, and fails it if an object or a violation is left. */
int rig_teardown(void **state);

struct ibv_context *open_context(unsigned int port);
struct device open_device(unsigned int port);

/* Hands an object to the teardown, and returns it. It must not be NULL. */
void *own(enum rdmapmd_sim_object kind, void *object);

/* Destroys an owned object now. Returns 0 or the errno. */
int destroy(void *object);

void *map_pages(size_t count, int protection);

struct cq {
	struct ibv_cq *verbs;
	struct mlx5dv_cq ring;
	uint32_t index;
};

struct cq make_cq(const struct device *device, int entries, struct ibv_comp_channel *channel,
		  struct mlx5dv_cq_init_attr *extras);
struct mlx5_cqe64 *cq_slot(const struct cq *cq, uint32_t index);

/* The next completion, or NULL. It does not tell the NIC: cq_acknowledge() does. */
struct mlx5_cqe64 *cq_next(struct cq *cq);
void cq_acknowledge(const struct cq *cq);
void expect_completion(struct cq *cq, uint8_t opcode, uint16_t wqe_counter);
void expect_error(struct cq *cq, uint8_t syndrome, uint16_t wqe_counter);

struct sender {
	const struct device *device;
	struct cq cq;
	struct ibv_qp *qp;
	struct mlx5dv_qp ring;
	uint16_t index;
	uint64_t doorbell;
};

struct ibv_qp *create_send_qp(const struct device *device, struct ibv_cq *cq);
struct sender make_sender(const struct device *device, int cq_entries);
int move_qp(struct ibv_qp *qp, enum ibv_qp_state state);
void start_qp(struct ibv_qp *qp);

struct descriptor {
	union {
		struct {
			struct mlx5_wqe_ctrl_seg control;
			struct mlx5_wqe_eth_seg ethernet;
		};
		uint8_t bytes[1024];
	};
	unsigned int segments;
	uint8_t opcode;
	uint8_t modifier;
};

/* A descriptor that asks for a completion, with that inline header. */
struct descriptor describe(uint8_t opcode, const void *header, size_t header_size);
void add_pointer(struct descriptor *descriptor, const void *data, uint32_t length, uint32_t lkey);
void add_inline(struct descriptor *descriptor, const void *data, uint32_t length);

/* The three steps of sending. */
void post(struct sender *sender, struct descriptor *descriptor);
void write_record(const struct sender *sender);
void write_doorbell(const struct sender *sender);

/* Posts a SEND of one buffer. */
void post_buffer(struct sender *sender, const void *data, uint32_t length, uint32_t lkey);

/* The record, the doorbell, and the NIC until it is idle. */
void ring_and_run(const struct sender *sender);
void expect_on_wire(const void *frame, size_t length);
void expect_silence(void);

struct receiver_options {
	unsigned int entries; /* Default 16. */
	unsigned int segments;
	unsigned int cq_entries; /* Default 64. */
	struct ibv_comp_channel *channel;
	struct mlx5dv_cq_init_attr *cq_extras;
	struct mlx5dv_wq_init_attr *wq_extras;
	uint32_t wq_flags;
	uint32_t qp_flags;
	uint64_t hash_fields;
};

/* A work queue that is ready and empty, a table of one entry, and a hash QP. */
struct receiver {
	const struct device *device;
	struct cq cq;
	struct ibv_wq *wq;
	struct mlx5dv_rwq ring;
	struct ibv_rwq_ind_table *table;
	struct ibv_qp *qp;
	uint16_t index;
};

extern uint8_t rss_key[40];

struct receiver make_receiver(const struct device *device, struct receiver_options options);
struct ibv_qp *create_hash_qp(const struct device *device, struct ibv_rwq_ind_table *table,
			      uint64_t fields, uint32_t flags);
int move_wq(struct ibv_wq *wq, enum ibv_wq_state state);

/* Announces one more descriptor and returns its segments, for the caller to fill in. */
struct mlx5_wqe_data_seg *post_descriptor(struct receiver *receiver);

/* Descriptor i gets the device's buffer i. */
void post_buffers(struct receiver *receiver, unsigned int count);

/* A rule on the destination address, or on everything if that is NULL. */
struct rule {
	const uint8_t *mac;
	uint16_t priority;
	uint32_t flags;
	enum ibv_flow_attr_type type;
	uint32_t tag;
	bool drop;
	struct ibv_counters *counters;
	struct ibv_flow_action *action;
};

struct ibv_flow *create_rule(struct ibv_qp *qp, struct rule rule);
struct ibv_flow *add_rule(const struct receiver *receiver, struct rule rule);

/* A mask or a value in the firmware's layout, in which the source address comes first. */
struct parameters {
	size_t size;
	uint8_t bytes[320];
};

/* A receiver with every buffer posted, and a rule. */
struct receiver listen_with(const struct device *device, struct receiver_options options,
			    struct rule rule);

/* Takes every completion, and returns how many there were. */
unsigned int drain(struct receiver *receiver);

extern const uint8_t other_mac[6];
extern const uint8_t port_mac[6];
extern const uint8_t group_mac[6];

/* A frame of a type that nothing parses, whose payload depends on the seed. */
uint8_t *fill_frame(uint8_t *frame, size_t length, const uint8_t *destination, unsigned int seed);
unsigned int inject_one(const void *frame, uint32_t length);
unsigned int inject_to(const uint8_t *destination, unsigned int count);

bool readable(int fd);
void expect_event(struct ibv_context *context, enum ibv_event_type type);

#endif
