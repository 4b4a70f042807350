/* SPDX-License-Identifier: BSD-3-Clause */

/* When frames leave: WAIT descriptors, rate limits and a slow NIC. It runs on both front ends. */

#include "rig.h"

#define SECOND UINT64_C(1000000000)
#define OPCODE_WAIT 0x0f
#define WAIT_ON_TIME 2
#define CYCLIC_SMALLER 5
#define EIGHT_SECONDS ((UINT64_C(8) << 32) - 1)
#define WAIT_ON_TIME_BIT (0x80 + 0x68c)

/* A ConnectX-7's clock counts nanoseconds. */
static uint64_t
now(void)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	rdmapmd_sim_step();
	assert_int_equal(ibv_query_rt_values_ex(nic.context, &values), 0);
	return values.raw_clock.tv_nsec;
}

static void
post_wait(struct sender *sender, uint32_t condition, uint64_t time, uint64_t mask)
{
	struct descriptor wait = {.opcode = OPCODE_WAIT, .modifier = WAIT_ON_TIME, .segments = 3};
	uint64_t words[] = {htobe64((uint64_t)condition << 32), 0,
			    htobe64(time / SECOND << 32 | time % SECOND), htobe64(mask)};

	memcpy(wait.bytes + sizeof(wait.control), words, sizeof(words));
	post(sender, &wait);
}

static void
send_frames(struct sender *sender, unsigned int count)
{
	struct descriptor descriptor = describe(OPCODE_EMPW, NULL, 0);

	while (count-- > 0)
		add_pointer(&descriptor, nic.memory, FRAME_SIZE, nic.mr->lkey);
	post(sender, &descriptor);
	write_record(sender);
	write_doorbell(sender);
}

/* The clock, read just after that many frames were seen to have left. */
static uint64_t
when_sent(unsigned int count)
{
	while (RISE(tx_frames) < count) {
		usleep(1000);
		rdmapmd_sim_step();
	}
	return now();
}

static void
a_connectx_7_says_that_it_can_wait(STATE)
{
	uint8_t question[16] = {0x01, 0x00, [7] = 1};
	uint8_t answer[16 + 4096];

	assert_int_equal(mlx5dv_devx_general_cmd(nic.context, question, sizeof(question), answer,
						 sizeof(answer)),
			 0);
	assert_true(answer[WAIT_ON_TIME_BIT / 8] & 0x80 >> WAIT_ON_TIME_BIT % 8);
}

static void
a_wait_holds_back_what_follows_until_its_time(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	uint64_t due = now() + SECOND / 5;

	post_wait(&sender, CYCLIC_SMALLER, due, EIGHT_SECONDS);
	send_frames(&sender, 1);
	assert_true(when_sent(1) >= due);
	expect_completion(&sender.cq, MLX5_CQE_REQ, 1);
}

/* A mask of 2^31 seconds leaves no doubt about what is past, however slowly this runs. */
static void
a_past_time_holds_nothing_and_a_waiting_queue_holds_no_other(STATE)
{
	struct sender waiting = make_sender(&nic, 16);
	struct sender late = make_sender(&nic, 16);

	post_wait(&waiting, CYCLIC_SMALLER, now() + 9999 * SECOND, INT64_MAX);
	send_frames(&waiting, 2);
	rdmapmd_sim_settle();
	post_wait(&late, CYCLIC_SMALLER, now() - 1, INT64_MAX);
	send_frames(&late, 1);
	rdmapmd_sim_settle();
	assert_int_equal(RISE(tx_frames), 1);

	assert_int_equal(move_qp(waiting.qp, IBV_QPS_ERR), 0);
	rdmapmd_sim_settle();
	expect_error(&waiting.cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 0);
	expect_error(&waiting.cq, MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 1);
}

static void
times_are_compared_in_a_cycle(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	uint64_t due = now() + SECOND / 5;

	post_wait(&sender, CYCLIC_SMALLER, due + 8000 * SECOND, EIGHT_SECONDS);
	send_frames(&sender, 1);
	assert_in_range(when_sent(1), due, due + 4000 * SECOND);
}

static void
a_wait_with_another_condition_is_a_violation(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	post_wait(&sender, CYCLIC_SMALLER - 1, 0, EIGHT_SECONDS);
	ring_and_run(&sender);
	expect_error(&sender.cq, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR, 0);
	assert_int_equal(rdmapmd_sim_take_violations("bad-descriptor"), 1);
}

/* A frame takes 10 ms at this rate. The first needs no time, and the NIC may be 10 ms ahead. */
static void
a_free_running_nic_keeps_to_a_rate_limit(STATE)
{
	struct sender sender = make_sender(&nic, 16);
	struct ibv_qp_attr rate = {.qp_state = IBV_QPS_RTS, .rate_limit = FRAME_SIZE * 8 / 10};
	uint64_t start = now();

	assert_int_equal(ibv_modify_qp(sender.qp, &rate, IBV_QP_STATE | IBV_QP_RATE_LIMIT), 0);
	rdmapmd_sim_set_stepped(false);
	send_frames(&sender, 12);
	assert_true(when_sent(12) - start >= SECOND / 10);
}

static void
a_slow_nic_completes_a_descriptor_with_its_last_packet(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	rdmapmd_sim_set_send_budget(3);
	send_frames(&sender, 7);
	for (unsigned int sent = 3; sent < 7; sent += 3) {
		assert_int_not_equal(rdmapmd_sim_step(), 0);
		assert_int_equal(RISE(tx_frames), sent);
		assert_null(cq_next(&sender.cq));
	}
	rdmapmd_sim_step();
	expect_completion(&sender.cq, MLX5_CQE_REQ, 0);
	assert_int_equal(RISE(tx_buffer_bytes), 7 * FRAME_SIZE);
	assert_int_equal(RISE(tx_descriptors), 1);
}

#ifdef __x86_64__
static void
every_doorbell_between_two_steps_can_be_counted(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	rdmapmd_sim_count_doorbells(true);
	for (unsigned int i = 0; i < 3; i++)
		send_frames(&sender, 1);
	rdmapmd_sim_count_doorbells(false);
	send_frames(&sender, 1);
	rdmapmd_sim_settle();
	assert_int_equal(RISE(doorbells), 4);
	assert_int_equal(RISE(tx_frames), 4);
}
#endif

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_connectx_7_says_that_it_can_wait),
		RIG_TEST(a_wait_holds_back_what_follows_until_its_time),
		RIG_TEST(a_past_time_holds_nothing_and_a_waiting_queue_holds_no_other),
		RIG_TEST(times_are_compared_in_a_cycle),
		RIG_TEST(a_wait_with_another_condition_is_a_violation),
		RIG_TEST(a_free_running_nic_keeps_to_a_rate_limit),
		RIG_TEST(a_slow_nic_completes_a_descriptor_with_its_last_packet),
#ifdef __x86_64__
		RIG_TEST(every_doorbell_between_two_steps_can_be_counted),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
