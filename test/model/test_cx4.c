/* SPDX-License-Identifier: BSD-3-Clause */

/* What a ConnectX-4 demands, and what it lacks. */

#include "rig.h"

static void
the_first_18_bytes_must_be_inline(STATE)
{
	uint8_t *frame = fill_frame(nic.memory, FRAME_SIZE, other_mac, 1);

	for (size_t size = 17; size <= 18; size++) {
		struct sender sender = make_sender(&nic, 16);
		struct descriptor descriptor = describe(MLX5_OPCODE_SEND, frame, size);

		add_pointer(&descriptor, frame + size, FRAME_SIZE - size, nic.mr->lkey);
		post(&sender, &descriptor);
		ring_and_run(&sender);
		expect_completion(&sender.cq, size == 18 ? MLX5_CQE_REQ : MLX5_CQE_REQ_ERR, 0);
	}
	expect_on_wire(frame, FRAME_SIZE);
	expect_silence();
	assert_int_equal(rdmapmd_sim_take_violations("bad-descriptor"), 1);
}

static void
there_is_no_empw(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	struct descriptor descriptor = describe(OPCODE_EMPW, NULL, 0);
	struct mlx5dv_context capabilities = {0};

	assert_int_equal(mlx5dv_query_device(nic.context, &capabilities), 0);
	assert_false(capabilities.flags & MLX5DV_CONTEXT_FLAGS_ENHANCED_MPW);
	add_inline(&descriptor, nic.memory, FRAME_SIZE);
	post(&sender, &descriptor);
	ring_and_run(&sender);
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, 0);
	assert_int_equal(rdmapmd_sim_take_violations("bad-descriptor"), 1);
}

static void
there_are_no_tunnel_offloads(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});

	assert_refused(create_hash_qp(&nic, receiver.table, 0, MLX5DV_QP_CREATE_TUNNEL_OFFLOADS),
		       EOPNOTSUPP);
}

static void
rules_cannot_edit_frames(STATE)
{
	assert_refused(mlx5dv_create_flow_action_packet_reformat(
			       nic.context, 0, NULL,
			       MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TUNNEL_TO_L2,
			       MLX5DV_FLOW_TABLE_TYPE_NIC_RX),
		       EOPNOTSUPP);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_first_18_bytes_must_be_inline),
		RIG_TEST(there_is_no_empw),
		RIG_TEST(there_are_no_tunnel_offloads),
		RIG_TEST(rules_cannot_edit_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
