/* SPDX-License-Identifier: BSD-3-Clause */

/* Receive descriptors, completions, compression, striding and interrupts. */

#include <limits.h>
#include <stdio.h>

#include "rig.h"

#define COMPRESSED 3
#define STRIDE 64
#define STRIDES 8

struct mini_cqe {
	uint16_t checksum;
	uint16_t stride_index;
	uint32_t byte_count;
};

static struct mlx5dv_cq_init_attr
compression(uint8_t format)
{
	return (struct mlx5dv_cq_init_attr){MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE, format};
}

static unsigned long
read_out_of_buffer(void)
{
	char path[PATH_MAX];
	char text[32] = "";

	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/out_of_buffer",
		 nic.context->device->ibdev_path);

	FILE *file = fopen(path, "r");

	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtoul(text, NULL, 10);
}

static void
arm(const struct cq *cq, uint32_t sequence)
{
	uint32_t arming = sequence << 28 | cq->index;

	cq->ring.dbrec[1] = htobe32(arming);
	*(volatile uint64_t *)((uint8_t *)cq->ring.cq_uar + MLX5_CQ_DOORBELL) =
		htobe64((uint64_t)arming << 32 | cq->ring.cqn);
	rdmapmd_sim_step();
}

static bool
take_interrupt(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *context;

	if (!readable(channel->fd))
		return false;
	assert_int_equal(ibv_get_cq_event(channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	return true;
}

static void
a_frame_with_no_buffer_is_dropped_and_counted(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});
	unsigned long before = read_out_of_buffer();

	add_rule(&receiver, (struct rule){0});
	post_buffers(&receiver, 2);
	assert_int_equal(inject_to(other_mac, 5), 2);
	assert_int_equal(read_out_of_buffer() - before, 3);
}

static void
a_long_frame_uses_one_descriptor_and_the_queue_runs_on(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){.segments = 4});
	uint8_t frame[101];

	add_rule(&receiver, (struct rule){0});
	for (unsigned int i = 0; i < 2; i++) {
		struct mlx5_wqe_data_seg *segments = post_descriptor(&receiver);

		mlx5dv_set_data_seg(&segments[0], 30, nic.mr->lkey, (uintptr_t)nic.memory);
		mlx5dv_set_data_seg(&segments[1], 70, nic.mr->lkey, (uintptr_t)nic.memory + PAGE);
		mlx5dv_set_data_seg(&segments[2], 0, MLX5_INVALID_LKEY, 0);
	}
	inject_one(fill_frame(frame, 101, other_mac, 1), 101);
	inject_one(fill_frame(frame, 100, other_mac, 2), 100);
	expect_error(&receiver.cq, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR, 0);
	expect_completion(&receiver.cq, MLX5_CQE_RESP_SEND, 1);
	assert_memory_equal(nic.memory, frame, 30);
	assert_memory_equal(nic.memory + PAGE, frame + 30, 70);
}

static void
an_empty_segment_or_a_record_beyond_the_ring_is_a_violation(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});

	add_rule(&receiver, (struct rule){0});
	*receiver.ring.dbrec = htobe32(receiver.ring.wqe_cnt + 1);
	assert_int_equal(inject_to(other_mac, 1), 0);
	assert_int_equal(rdmapmd_sim_take_violations("ring-overrun"), 1);
	mlx5dv_set_data_seg(post_descriptor(&receiver), 0, nic.mr->lkey, (uintptr_t)nic.memory);
	assert_int_equal(inject_to(other_mac, 1), 0);
	assert_int_equal(rdmapmd_sim_take_violations("bad-descriptor"), 1);
}

static void
a_reset_restarts_the_index_and_leaves_old_completions(STATE)
{
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){.entries = 4}, (struct rule){0});

	inject_to(other_mac, 3);
	assert_int_equal(move_wq(receiver.wq, IBV_WQS_ERR), 0);
	rdmapmd_sim_settle();
	assert_int_equal(move_wq(receiver.wq, IBV_WQS_RDY), EINVAL);
	assert_int_equal(move_wq(receiver.wq, IBV_WQS_RESET), 0);
	assert_int_equal(inject_to(other_mac, 1), 0);
	assert_int_equal(move_wq(receiver.wq, IBV_WQS_RDY), 0);
	receiver.index = 0;
	post_buffers(&receiver, 1);
	inject_to(other_mac, 1);
	for (unsigned int i = 0; i < 3; i++)
		expect_completion(&receiver.cq, MLX5_CQE_RESP_SEND, i);
	expect_error(&receiver.cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 3);
	expect_completion(&receiver.cq, MLX5_CQE_RESP_SEND, 0);
}

static void
the_owner_bit_flips_with_each_pass_of_a_cq_of_128_byte_entries(STATE)
{
	struct mlx5dv_cq_init_attr wide = {.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
					   .cqe_size = 128};
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){.cq_entries = 4, .cq_extras = &wide},
			    (struct rule){0});

	assert_int_equal(receiver.cq.ring.cqe_size, 128);
	for (unsigned int i = 0; i < 10; i++) {
		inject_to(other_mac, 3);
		assert_int_equal(drain(&receiver), 3);
	}
}

static void
the_vlan_tag_is_stripped_and_the_crc_kept(STATE)
{
	struct receiver receiver =
		listen_with(&nic,
			    (struct receiver_options){.wq_flags = IBV_WQ_FLAGS_CVLAN_STRIPPING |
								  IBV_WQ_FLAGS_SCATTER_FCS},
			    (struct rule){0});
	uint8_t frame[64] = {[12] = 0x81, 0x00, 0x21, 0x23, 0x88, 0xb5};
	/* The CRC is zlib's crc32() of the frame as it was on the wire. */
	uint8_t expected[64] = {[12] = 0x88, 0xb5, [60] = 0x3, 0x22, 0x3d, 0xa5};

	inject_one(frame, sizeof(frame));

	const struct mlx5_cqe64 *cqe = cq_slot(&receiver.cq, 0);

	assert_int_equal(be32toh(cqe->byte_cnt), sizeof(expected));
	assert_int_equal(be16toh(cqe->vlan_info), 0x2123);
	assert_true(cqe->l4_hdr_type_etc & 1);
	assert_memory_equal(nic.memory, expected, sizeof(expected));
}

static void
a_timestamp_lies_between_two_readings_of_the_clock(STATE)
{
	if (PAGE > 4096)
		skip(); /* Linux cannot map the raw clock there. */

	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	struct ibv_values_ex before = {IBV_VALUES_MASK_RAW_CLOCK};
	struct ibv_values_ex after = before;

	assert_int_equal(ibv_query_rt_values_ex(nic.context, &before), 0);
	inject_to(other_mac, 1);
	assert_int_equal(ibv_query_rt_values_ex(nic.context, &after), 0);
	assert_in_range(be64toh(cq_slot(&receiver.cq, 0)->timestamp), before.raw_clock.tv_nsec + 1,
			after.raw_clock.tv_nsec);
}

static void
a_compressed_run_has_arrays_at_1_8_and_16(STATE)
{
	struct mlx5dv_cq_init_attr extras = compression(MLX5DV_CQE_RES_FORMAT_HASH);
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){.entries = 32, .cq_extras = &extras},
			    (struct rule){0});
	struct mlx5_cqe64 *title = cq_slot(&receiver.cq, 0);

	rdmapmd_sim_set_compression(17, 17, 0);
	inject_to(other_mac, 18);
	assert_int_equal(mlx5dv_get_cqe_format(title), COMPRESSED);
	assert_int_equal(be32toh(title->byte_cnt), 17);
	for (unsigned int i = 0; i < 17; i++) {
		const struct mini_cqe *array =
			(struct mini_cqe *)cq_slot(&receiver.cq, i < 8 ? 1 : i & ~7);

		assert_int_equal(be32toh(array[i % 8].byte_count), FRAME_SIZE + i);
	}
	assert_int_equal(mlx5dv_get_cqe_opcode(cq_slot(&receiver.cq, 2)), MLX5_CQE_INVALID);
	receiver.cq.index = 17;
	expect_completion(&receiver.cq, MLX5_CQE_RESP_SEND, 17);
	assert_int_equal(RISE(rx_completion_bytes), 5 * 64);
}

static void
a_run_ends_at_the_end_of_the_ring(STATE)
{
	struct mlx5dv_cq_init_attr extras = compression(MLX5DV_CQE_RES_FORMAT_HASH);
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){.cq_entries = 8, .cq_extras = &extras},
			    (struct rule){0});

	rdmapmd_sim_set_compression(64, 64, 0);
	inject_to(other_mac, 5);
	receiver.cq.index = 5;
	cq_acknowledge(&receiver.cq);
	inject_to(other_mac, 7);
	assert_int_equal(be32toh(cq_slot(&receiver.cq, 5)->byte_cnt), 3);
	assert_int_equal(be32toh(cq_slot(&receiver.cq, 8)->byte_cnt), 4);
}

static void
a_run_ends_where_the_mark_changes_or_an_error_strikes(STATE)
{
	struct mlx5dv_cq_init_attr extras = compression(MLX5DV_CQE_RES_FORMAT_CSUM);
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){.cq_extras = &extras},
			    (struct rule){.priority = 1});
	uint8_t plain[FRAME_SIZE];
	uint8_t marked[FRAME_SIZE];
	struct rdmapmd_sim_frame frames[8];

	add_rule(&receiver, (struct rule){.mac = other_mac, .tag = 5});
	for (unsigned int i = 0; i < 8; i++)
		frames[i] = (struct rdmapmd_sim_frame){
			i < 2 ? fill_frame(plain, FRAME_SIZE, port_mac, 0)
			      : fill_frame(marked, FRAME_SIZE, other_mac, 0),
			FRAME_SIZE};
	rdmapmd_sim_set_compression(64, 64, 0);
	rdmapmd_sim_fail_rx(0, 5, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR);
	assert_int_equal(rdmapmd_sim_inject(0, frames, 8), 7);
	assert_int_equal(be32toh(cq_slot(&receiver.cq, 0)->byte_cnt), 2);
	assert_int_equal(be32toh(cq_slot(&receiver.cq, 2)->byte_cnt), 3);
	assert_int_equal(be32toh(cq_slot(&receiver.cq, 2)->sop_drop_qpn), 5);
	receiver.cq.index = 5;
	expect_error(&receiver.cq, MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR, 5);
	assert_int_equal(be32toh(cq_slot(&receiver.cq, 6)->byte_cnt), 2);
}

static void
strides_are_packed_and_a_filler_takes_the_rest(STATE)
{
	struct mlx5dv_wq_init_attr striding = {MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ, {6, 3, true}};
	struct receiver receiver =
		make_receiver(&nic, (struct receiver_options){.wq_extras = &striding});
	static const struct {
		uint32_t byte_count;
		uint16_t stride;
	} expected[] = {
		{1 << 16 | 62, 0}, {5 << 16 | 255, 1}, {1U << 31 | 2 << 16, 6}, {3 << 16 | 127, 0}};
	uint8_t frame[255];

	add_rule(&receiver, (struct rule){0});
	for (size_t i = 0; i < 2; i++)
		mlx5dv_set_data_seg(post_descriptor(&receiver) + 1, STRIDES * STRIDE, nic.mr->lkey,
				    (uintptr_t)nic.memory + i * PAGE);
	fill_frame(frame, sizeof(frame), other_mac, 1);
	assert_int_equal(inject_one(frame, 62) + inject_one(frame, 255) + inject_one(frame, 127),
			 3);
	for (unsigned int i = 0; i < 4; i++) {
		expect_completion(&receiver.cq, MLX5_CQE_RESP_SEND, expected[i].stride);
		assert_int_equal(be32toh(cq_slot(&receiver.cq, i)->byte_cnt),
				 expected[i].byte_count);
	}
	assert_memory_equal(nic.memory + STRIDE + 2, frame, 255);
	assert_memory_equal(nic.memory + PAGE + 2, frame, 127);
}

static void
each_arming_gives_one_event_if_its_sequence_number_has_advanced(STATE)
{
	struct ibv_comp_channel *channel =
		own(RDMAPMD_SIM_CHANNEL, ibv_create_comp_channel(nic.context));
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){.channel = channel}, (struct rule){0});

	inject_to(other_mac, 1);
	assert_false(take_interrupt(channel));
	drain(&receiver);
	for (uint32_t sequence = 0; sequence < 6; sequence++) {
		arm(&receiver.cq, sequence % 4);
		assert_false(take_interrupt(channel));
		inject_to(other_mac, 1);
		assert_true(take_interrupt(channel));
		arm(&receiver.cq, sequence % 4);
		inject_to(other_mac, 1);
		assert_false(take_interrupt(channel));
		drain(&receiver);
	}
}

static void
arming_with_libmlx5s_stale_index_fires_at_once(STATE)
{
	struct ibv_comp_channel *channel =
		own(RDMAPMD_SIM_CHANNEL, ibv_create_comp_channel(nic.context));
	struct receiver receiver =
		listen_with(&nic, (struct receiver_options){.channel = channel}, (struct rule){0});

	inject_to(other_mac, 1);
	drain(&receiver);
	assert_int_equal(ibv_req_notify_cq(receiver.cq.verbs, 0), 0);
	rdmapmd_sim_step();
	/* The event stays unread: destroying the CQ must take it back, and not wait for it. */
	assert_true(readable(channel->fd));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_frame_with_no_buffer_is_dropped_and_counted),
		RIG_TEST(a_long_frame_uses_one_descriptor_and_the_queue_runs_on),
		RIG_TEST(an_empty_segment_or_a_record_beyond_the_ring_is_a_violation),
		RIG_TEST(a_reset_restarts_the_index_and_leaves_old_completions),
		RIG_TEST(the_owner_bit_flips_with_each_pass_of_a_cq_of_128_byte_entries),
		RIG_TEST(the_vlan_tag_is_stripped_and_the_crc_kept),
		RIG_TEST(a_timestamp_lies_between_two_readings_of_the_clock),
		RIG_TEST(a_compressed_run_has_arrays_at_1_8_and_16),
		RIG_TEST(a_run_ends_at_the_end_of_the_ring),
		RIG_TEST(a_run_ends_where_the_mark_changes_or_an_error_strikes),
		RIG_TEST(strides_are_packed_and_a_filler_takes_the_rest),
		RIG_TEST(each_arming_gives_one_event_if_its_sequence_number_has_advanced),
		RIG_TEST(arming_with_libmlx5s_stale_index_fires_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
