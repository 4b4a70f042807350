/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Flow actions and the transmit tables, and what a test can see of steering. It runs on both front
 * ends. test/witness compares the edited frames themselves with scapy's.
 */

#include <sys/wait.h>

#include "rig.h"

#define RX MLX5DV_FLOW_TABLE_TYPE_NIC_RX
#define TX MLX5DV_FLOW_TABLE_TYPE_NIC_TX
#define REFORMAT(type) MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_##type
#define COMMAND(type, field, offset, length, value) \
	htobe64((uint64_t)((type) << 28 | (field) << 16 | (offset) << 8 | (length)) << 32 | (value))
#define SET 1
#define ADD 2
#define SOURCE_MAC_LOW 2
#define AT_SOURCE_SQN 64
#define MISC_CRITERIA 2

static struct ibv_flow_action *
try_rewrite(uint64_t command, size_t count, enum mlx5dv_flow_table_type table)
{
	uint64_t commands[17];

	for (size_t i = 0; i < count; i++)
		commands[i] = command;
	return mlx5dv_create_flow_action_modify_header(nic.context, count * sizeof(command),
						       commands, table);
}

/* It sets the last two bytes of the source address. */
static struct ibv_flow_action *
make_rewrite(uint16_t value, enum mlx5dv_flow_table_type table)
{
	return own(RDMAPMD_SIM_FLOW_ACTION,
		   try_rewrite(COMMAND(SET, SOURCE_MAC_LOW, 0, 16, value), 1, table));
}

static struct ibv_flow_action *
try_reformat(size_t size, int type, enum mlx5dv_flow_table_type table)
{
	return mlx5dv_create_flow_action_packet_reformat(
		nic.context, size, size != 0 ? nic.memory : NULL, type, table);
}

static struct ibv_flow *
try_egress_rule(const struct sender *sender, struct mlx5dv_flow_action_attr action)
{
	struct parameters mask = {sizeof(mask.bytes), .bytes[AT_SOURCE_SQN + 1] = 0xff, 0xff, 0xff};
	struct parameters value = {sizeof(value.bytes)};
	uint32_t number = htobe32(sender->qp->qp_num);
	struct mlx5dv_flow_matcher_attr attributes = {
		.match_criteria_enable = MISC_CRITERIA,
		.match_mask = (void *)&mask,
		.comp_mask = MLX5DV_FLOW_MATCHER_MASK_FT_TYPE,
		.ft_type = TX,
	};

	memcpy(&value.bytes[AT_SOURCE_SQN], &number, sizeof(number));
	return mlx5dv_create_flow(
		own(RDMAPMD_SIM_FLOW_MATCHER, mlx5dv_create_flow_matcher(nic.context, &attributes)),
		(void *)&value, 1, &action);
}

static struct mlx5dv_flow_action_attr
doing(struct ibv_flow_action *action)
{
	return (struct mlx5dv_flow_action_attr){MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION,
						.action = action};
}

static uint8_t *
send_frame(struct sender *sender)
{
	uint8_t *frame = fill_frame(nic.memory + DEVICE_MEMORY / 2, FRAME_SIZE, other_mac, 1);

	post_buffer(sender, frame, FRAME_SIZE, nic.mr->lkey);
	ring_and_run(sender);
	return frame;
}

static void
a_rewrite_has_up_to_16_commands_that_stay_within_known_fields(STATE)
{
	uint64_t good = COMMAND(SET, SOURCE_MAC_LOW, 8, 8, 1);

	own(RDMAPMD_SIM_FLOW_ACTION, try_rewrite(good, 16, RX));
	assert_refused(try_rewrite(good, 17, RX), EOPNOTSUPP);
	assert_refused(try_rewrite(COMMAND(SET, SOURCE_MAC_LOW, 9, 8, 1), 1, RX), EINVAL);
	assert_refused(try_rewrite(COMMAND(SET, SOURCE_MAC_LOW, 0, 0, 1), 1, RX), EINVAL);
	assert_refused(try_rewrite(COMMAND(ADD, SOURCE_MAC_LOW, 0, 16, 1), 1, RX), EINVAL);
	assert_refused(try_rewrite(COMMAND(SET, 0x30, 0, 8, 1), 1, RX), EINVAL);
}

static void
tunnels_come_off_on_the_way_in_and_go_on_on_the_way_out(STATE)
{
	own(RDMAPMD_SIM_FLOW_ACTION, try_reformat(0, REFORMAT(L2_TUNNEL_TO_L2), RX));
	own(RDMAPMD_SIM_FLOW_ACTION, try_reformat(18, REFORMAT(L3_TUNNEL_TO_L2), RX));
	own(RDMAPMD_SIM_FLOW_ACTION, try_reformat(132, REFORMAT(L2_TO_L2_TUNNEL), TX));
	assert_refused(try_reformat(0, REFORMAT(L2_TUNNEL_TO_L2), TX), EOPNOTSUPP);
	assert_refused(try_reformat(50, REFORMAT(L2_TO_L3_TUNNEL), RX), EOPNOTSUPP);
	assert_refused(try_reformat(133, REFORMAT(L2_TO_L2_TUNNEL), TX), EINVAL);
	assert_refused(try_reformat(20, REFORMAT(L3_TUNNEL_TO_L2), RX), EINVAL);
}

static void
equal_rules_merge_only_if_they_share_their_action(STATE)
{
	struct ibv_flow_action *action = make_rewrite(7, RX);
	struct rule rule = {.mac = other_mac, .action = action};
	struct receiver first = listen_with(&nic, (struct receiver_options){0}, rule);

	listen_with(&nic, (struct receiver_options){0}, rule);
	assert_int_equal(inject_to(other_mac, 1), 2);
	assert_int_equal(nic.memory[11], 7);
	assert_int_equal(destroy(action), EBUSY);
	rule.action = make_rewrite(7, RX);
	assert_refused(create_rule(first.qp, rule), EEXIST);
	rule.action = NULL;
	assert_refused(create_rule(first.qp, rule), EEXIST);
}

static void
an_action_serves_one_direction_and_no_drop(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});
	struct sender sender = make_sender(&nic, 16);

	assert_refused(create_rule(receiver.qp, (struct rule){.action = make_rewrite(1, TX)}),
		       EINVAL);
	assert_refused(try_egress_rule(&sender, doing(make_rewrite(1, RX))), EINVAL);
	assert_refused(create_rule(receiver.qp,
				   (struct rule){.action = make_rewrite(1, RX), .drop = true}),
		       EINVAL);
}

static void
an_egress_rule_has_neither_a_queue_nor_a_default_miss(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});
	struct sender sender = make_sender(&nic, 16);
	struct mlx5dv_flow_action_attr queue = {MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = receiver.qp};
	struct mlx5dv_flow_action_attr miss = {MLX5DV_FLOW_ACTION_DEFAULT_MISS};

	assert_refused(try_egress_rule(&sender, queue), EINVAL);
	assert_refused(try_egress_rule(&sender, miss), EOPNOTSUPP);
}

static void
source_sqn_confines_an_egress_rule_to_one_queue(STATE)
{
	struct sender edited = make_sender(&nic, 16);
	struct sender dropped = make_sender(&nic, 16);
	struct sender untouched = make_sender(&nic, 16);
	struct mlx5dv_flow_action_attr drop = {MLX5DV_FLOW_ACTION_DROP};

	own(RDMAPMD_SIM_FLOW, try_egress_rule(&edited, doing(make_rewrite(0xabcd, TX))));
	own(RDMAPMD_SIM_FLOW, try_egress_rule(&dropped, drop));
	expect_on_wire(send_frame(&untouched), FRAME_SIZE);

	uint8_t *frame = send_frame(&edited);

	frame[10] = 0xab;
	frame[11] = 0xcd;
	expect_on_wire(frame, FRAME_SIZE);
	send_frame(&dropped);
	expect_silence();
	expect_completion(&dropped.cq, MLX5_CQE_REQ, 0);
	assert_int_equal(RISE(tx_dropped_rule), 1);
}

static void
the_queues_of_two_processes_have_different_numbers(STATE)
{
	uint32_t numbers[2];
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(rdmapmd_sim_live_objects(RDMAPMD_SIM_QP), 0);
	numbers[0] = make_sender(&nic, 16).qp->qp_num;
	if (fork() == 0) {
		struct device device = open_device(0);

		numbers[1] = make_sender(&device, 16).qp->qp_num;
		_exit(write(ends[1], &numbers[1], sizeof(numbers[1])) < 0);
	}
	close(ends[1]);
	assert_int_equal(read(ends[0], &numbers[1], sizeof(numbers[1])), sizeof(numbers[1]));
	assert_true(wait(NULL) > 0);
	close(ends[0]);
	assert_int_not_equal(numbers[0], numbers[1]);
}

static void
the_kernel_gets_a_copied_frame_as_the_rule_left_it(STATE)
{
	struct rule rule = {.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP, .action = make_rewrite(9, RX)};
	uint8_t frame[FRAME_SIZE];

	listen_with(&nic, (struct receiver_options){0}, rule);
	rdmapmd_sim_set_kernel_capture(0, true);
	assert_int_equal(inject_to(port_mac, 1), 1);
	assert_int_equal(rdmapmd_sim_capture_kernel(0, frame, sizeof(frame)), FRAME_SIZE);
	assert_memory_equal(frame, nic.memory, FRAME_SIZE);
	assert_int_equal(frame[11], 9);
	assert_int_equal(rdmapmd_sim_capture_kernel(0, NULL, 0), 0);
}

static void
note_arrivals(void *digits)
{
	*(unsigned int *)digits = *(unsigned int *)digits * 10 + 1 + inject_to(other_mac, 1);
}

static void
a_test_can_offer_frames_after_each_command_even_a_failed_one(STATE)
{
	struct receiver receiver = make_receiver(&nic, (struct receiver_options){0});
	unsigned int digits = 0;

	post_buffers(&receiver, 8);
	rdmapmd_sim_after_command(note_arrivals, &digits);
	rdmapmd_sim_fail_command(0, ENOMEM, true);
	assert_refused(create_rule(receiver.qp, (struct rule){0}), ENOMEM);
	assert_int_equal(ibv_destroy_flow(create_rule(receiver.qp, (struct rule){0})), 0);
	rdmapmd_sim_after_command(NULL, NULL);
	assert_int_equal(digits, 121);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_queues_of_two_processes_have_different_numbers),
		RIG_TEST(a_rewrite_has_up_to_16_commands_that_stay_within_known_fields),
		RIG_TEST(tunnels_come_off_on_the_way_in_and_go_on_on_the_way_out),
		RIG_TEST(equal_rules_merge_only_if_they_share_their_action),
		RIG_TEST(an_action_serves_one_direction_and_no_drop),
		RIG_TEST(an_egress_rule_has_neither_a_queue_nor_a_default_miss),
		RIG_TEST(source_sqn_confines_an_egress_rule_to_one_queue),
		RIG_TEST(the_kernel_gets_a_copied_frame_as_the_rule_left_it),
		RIG_TEST(a_test_can_offer_frames_after_each_command_even_a_failed_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
